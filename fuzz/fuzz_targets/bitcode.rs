//! Any bytes as bitcode. What translates goes on through the reader and everything behind it.
#![no_main]

use lanec_check::Platform;
use lanec_check::stress::survive;
use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = lanec_bitcode::to_text(bytes) {
        survive(&text, [Platform::Avx2, Platform::Avx512, Platform::Neon][text.len() % 3]);
    }
});
