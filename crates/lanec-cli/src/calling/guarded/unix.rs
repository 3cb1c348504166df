//! Pages, signals and the C library on Linux and macOS.

use super::{Fault, report};
use std::ffi::{CStr, c_int, c_void};
use std::io;

/// Addresses that can't be read or written yet.
pub fn reserve(len: usize) -> io::Result<*mut u8> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping touches no existing memory.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), len, libc::PROT_NONE, flags, -1, 0) };
    if base == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(base.cast()) }
}

/// # Safety
///
/// The range must be whole pages of a reservation.
pub unsafe fn make_writable(start: *mut u8, len: usize) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    let status = unsafe { libc::mprotect(start.cast(), len, libc::PROT_READ | libc::PROT_WRITE) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// # Safety
///
/// The range must be a whole reservation that is no longer used.
pub unsafe fn release(base: *mut u8, len: usize) {
    // SAFETY: the caller owns the pages.
    unsafe { libc::munmap(base.cast(), len) };
}

pub fn find_in_c_library(name: &CStr) -> Option<*const ()> {
    // SAFETY: the name ends in a zero byte.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address.cast_const().cast())
}

pub fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

pub fn exit_with(message: [&str; 3]) -> ! {
    for part in message {
        // SAFETY: the pointer and length are those of a string.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(1) }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    report(match signal {
        libc::SIGFPE => Fault::Division,
        libc::SIGILL | libc::SIGTRAP => Fault::Trap,
        libc::SIGABRT => Fault::Abort,
        // SAFETY: under `SA_SIGINFO` the kernel passes a valid record, and these signals fill in its address.
        _ => Fault::Memory { address: unsafe { (*info).si_addr() }.addr() },
    })
}

/// Runs `work`, and ends the process with a message if it faults.
pub fn reporting_faults<T>(work: impl FnOnce() -> T) -> T {
    const SIGNALS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGABRT];
    // SAFETY: zeros are a valid `sigaction`, and `handle` has the signature for `SA_SIGINFO`. It runs on the spare
    // stack that Rust gives each thread.
    let before = SIGNALS.map(|signal| unsafe {
        let (mut action, mut before): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, &mut before);
        before
    });
    let result = work();
    for (signal, action) in SIGNALS.into_iter().zip(before) {
        // SAFETY: it puts back the action that was there.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
    result
}
