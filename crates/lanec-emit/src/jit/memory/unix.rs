//! Executable memory by `mmap` and `mprotect`, for Linux and its like.
//!
//! The unsafe functions need a range of whole pages that came from `map`, and that nothing else is using.

#![cfg_attr(target_os = "macos", allow(dead_code))]

use super::Pool;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering};

pub(in crate::jit) fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub(super) fn unit() -> usize {
    page_size()
}

pub(super) fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

pub(super) fn map_with(bytes: usize, protection: c_int, flags: c_int) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags;
    // SAFETY: a new anonymous mapping touches no existing memory.
    match unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.expose_provenance()),
    }
}

/// New writable pages. It is quicker to have them all made at once if all are soon to be used.
#[cfg(not(target_os = "macos"))]
pub(super) fn map(bytes: usize, is_used_soon: bool) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    const POPULATE: c_int = libc::MAP_POPULATE;
    #[cfg(not(target_os = "linux"))]
    const POPULATE: c_int = 0;
    map_with(bytes, libc::PROT_READ | libc::PROT_WRITE, if is_used_soon { POPULATE } else { 0 })
}

unsafe fn protect(start: usize, bytes: usize, protection: c_int) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    match unsafe { libc::mprotect(pointer(start), bytes, protection) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub(super) unsafe fn make_writable(start: usize, bytes: usize) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    unsafe { protect(start, bytes, libc::PROT_READ | libc::PROT_WRITE) }
}

pub(super) fn writing<T>(write: impl FnOnce() -> T) -> T {
    write()
}

pub(super) unsafe fn make_executable(start: usize, bytes: usize) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    unsafe { protect(start, bytes, libc::PROT_READ | libc::PROT_EXEC) }?;
    #[cfg(all(target_arch = "aarch64", target_os = "linux"))]
    flush_instruction_cache(start, bytes);
    Ok(())
}

/// Arm's instruction caches don't see stores. x86's do.
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
fn flush_instruction_cache(start: usize, bytes: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: *mut c_void, end: *mut c_void);
    }
    /// From `linux/membarrier.h`.
    const SYNC_CORE: i32 = 1 << 5;
    const REGISTER_SYNC_CORE: i32 = 1 << 6;
    // SAFETY: the range is mapped and readable, and `membarrier` touches no memory.
    unsafe {
        __clear_cache(pointer(start), pointer(start + bytes));
        // Other threads' cores may still hold instructions that they fetched from these pages' last use.
        if libc::syscall(libc::SYS_membarrier, SYNC_CORE, 0, 0) != 0 {
            libc::syscall(libc::SYS_membarrier, REGISTER_SYNC_CORE, 0, 0);
            libc::syscall(libc::SYS_membarrier, SYNC_CORE, 0, 0);
        }
    }
}

/// Gives the pages' memory back. If that fails, the memory is merely kept.
pub(super) unsafe fn discard(start: usize, bytes: usize) {
    let advice = if cfg!(target_os = "linux") { libc::MADV_DONTNEED } else { libc::MADV_FREE };
    // SAFETY: the caller owns the pages.
    unsafe { libc::madvise(pointer(start), bytes, advice) };
}

/// Has `fork` hold the pool's lock while it copies the process.
pub(super) fn guard_forks() {
    // A `Once` would itself be a lock. Threads that race here each add the handlers, which is harmless.
    static IS_GUARDED: AtomicBool = AtomicBool::new(false);
    thread_local!(static HELD: Cell<Option<MutexGuard<'static, Pool>>> = const { Cell::new(None) });
    unsafe extern "C" fn before() {
        let _ = HELD.try_with(|held| held.set(held.take().or_else(|| Some(super::lock_unguarded()))));
    }
    unsafe extern "C" fn after() {
        let _ = HELD.try_with(Cell::take);
    }
    if !IS_GUARDED.load(Ordering::Acquire) {
        // SAFETY: the handlers only take and release a lock.
        unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
        IS_GUARDED.store(true, Ordering::Release);
    }
}
