//! Executable memory on macOS, after Apple's "Porting just-in-time compilers to Apple silicon".
//!
//! A hardened program may run only code in memory that is mapped with `MAP_JIT`, and may map that once. So all blocks
//! come from one region. On Intel, its pages change their protection as on Linux. On Apple silicon they can't: each
//! thread instead sees the whole region as either writable or executable, and blocks needn't be whole pages.

pub(super) use super::unix::guard_forks;
pub(in crate::jit) use super::unix::page_size;
#[cfg(target_arch = "x86_64")]
pub(super) use super::unix::{discard, make_executable, make_writable, unit, writing};
#[cfg(target_arch = "aarch64")]
pub(super) use apple_silicon::*;

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Only addresses, until they are used.
const REGION_BYTES: usize = 1 << 30;

/// The caller holds the pool's lock.
pub(super) fn map(bytes: usize, _is_used_soon: bool) -> io::Result<usize> {
    static START: AtomicUsize = AtomicUsize::new(0);
    static USED: AtomicUsize = AtomicUsize::new(0);
    if START.load(Ordering::Relaxed) == 0 {
        let execute = if cfg!(target_arch = "aarch64") { libc::PROT_EXEC } else { 0 };
        let mapped = super::unix::map_with(REGION_BYTES, libc::PROT_READ | libc::PROT_WRITE | execute, libc::MAP_JIT);
        let explained = |error: io::Error| {
            let hint = "a hardened program needs the entitlement com.apple.security.cs.allow-jit";
            io::Error::new(error.kind(), format!("{error}; {hint}"))
        };
        START.store(mapped.map_err(explained)?, Ordering::Relaxed);
    }
    let offset = USED.load(Ordering::Relaxed).next_multiple_of(bytes.min(page_size()));
    if bytes > REGION_BYTES - offset {
        return Err(io::Error::other(format!("all compiled code must fit in {} MiB", REGION_BYTES >> 20)));
    }
    USED.store(offset + bytes, Ordering::Relaxed);
    Ok(START.load(Ordering::Relaxed) + offset)
}

#[cfg(target_arch = "aarch64")]
mod apple_silicon {
    use crate::jit::memory::unix::{self, page_size, pointer};
    use std::ffi::{c_int, c_void};
    use std::io;

    unsafe extern "C" {
        safe fn pthread_jit_write_protect_np(is_protected: c_int);
        fn sys_icache_invalidate(start: *mut c_void, bytes: usize);
    }

    pub fn unit() -> usize {
        512
    }

    pub unsafe fn make_writable(_start: usize, _bytes: usize) -> io::Result<()> {
        Ok(())
    }

    pub fn writing<T>(write: impl FnOnce() -> T) -> T {
        struct Reprotect;
        impl Drop for Reprotect {
            fn drop(&mut self) {
                pthread_jit_write_protect_np(1);
            }
        }
        pthread_jit_write_protect_np(0);
        let _even_after_a_panic = Reprotect;
        write()
    }

    pub unsafe fn make_executable(start: usize, bytes: usize) -> io::Result<()> {
        // SAFETY: the range is mapped.
        unsafe { sys_icache_invalidate(pointer(start), bytes) };
        Ok(())
    }

    pub unsafe fn discard(start: usize, bytes: usize) {
        // A smaller block shares its page.
        if bytes >= page_size() {
            // SAFETY: the caller owns the block, which is whole pages.
            unsafe { unix::discard(start, bytes) }
        }
    }
}
