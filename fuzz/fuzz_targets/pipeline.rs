//! Any text, through the reader and everything behind it.
#![no_main]

use lanec_check::Platform;
use lanec_check::stress::{garble, survive};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|bytes: &[u8]| {
    let platform = [Platform::Avx2, Platform::Avx512, Platform::Neon][bytes.len() % 3];
    survive(&String::from_utf8_lossy(bytes), platform);
});

// Changes of bytes test the reader, and changes of words get past it.
fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let text = (!seed.is_multiple_of(3)).then(|| garble(&String::from_utf8_lossy(&bytes[..size]), seed.into()));
    match text.filter(|text| text.len() <= max_size) {
        Some(text) => {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(bytes, size, max_size),
    }
});
