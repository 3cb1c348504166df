//! Names JIT functions for Linux's `perf`, which looks for them in `/tmp/perf-PID.map`.

use crate::image::Image;
use std::io::Write;

pub(super) fn is_wanted() -> bool {
    cfg!(target_os = "linux")
        && std::env::var_os("LANEC_PERF_MAP").is_some_and(|value| !value.is_empty() && value != "0")
}

/// `addresses` has those of the image's symbols.
pub(super) fn announce(image: &Image, addresses: &[Option<usize>]) {
    let mut lines = String::new();
    for routine in &image.routines {
        let (start, size) = (addresses[routine.symbol].unwrap_or(0), image.region(routine.symbol).size);
        lines += &format!("{start:x} {size:x} {}\n", image.linked_name(routine.symbol).replace(char::is_control, " "));
    }
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut options = std::fs::OpenOptions::new();
    options.create(true).append(true);
    // Anyone may have put a link at this path.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW);
    // The code works without its name, so this is no reason to fail.
    if let Err(error) = options.open(&path).and_then(|mut file| file.write_all(lines.as_bytes())) {
        eprintln!("lanec: can't write {path}: {error}");
    }
}
