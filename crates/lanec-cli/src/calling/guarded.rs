//! Buffers between unreachable pages, and the handler that turns a fault into an error message.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;
use std::sync::Mutex;

/// Costs only address space, and is wide so that a stride can't easily step over it.
const GUARD_BYTES: usize = 16 << 20;
/// A multiple of every page size.
const PAGE_BYTES: usize = 64 << 10;

/// For the addresses around each live buffer, the message for a fault there.
static MESSAGES: Mutex<Vec<(Range<usize>, String)>> = Mutex::new(Vec::new());

pub struct Buffer {
    mapping: Range<usize>,
    start: *mut u8,
    len: usize,
}

impl Buffer {
    /// A copy of `bytes` that ends as close to a guard as its alignment allows.
    pub fn new(name: &str, bytes: &[u8], align: usize) -> io::Result<Self> {
        let padded = bytes.len().next_multiple_of(align.min(PAGE_BYTES));
        let usable = padded.next_multiple_of(PAGE_BYTES);
        let total = usable + 2 * GUARD_BYTES;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), total, libc::PROT_NONE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = base.cast::<u8>().wrapping_add(GUARD_BYTES + usable - padded);
        let buffer = Self { mapping: base as usize..base as usize + total, start, len: bytes.len() };
        // SAFETY: both ranges lie in the mapping, and the copy follows only once its pages are writable.
        unsafe {
            if libc::mprotect(base.byte_add(GUARD_BYTES), usable, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return Err(io::Error::last_os_error());
            }
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        let message = format!("the function reached outside the buffer for {name}, which has {} bytes", bytes.len());
        MESSAGES.lock().expect("no holder panics").push((buffer.mapping.clone(), message));
        Ok(buffer)
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes are mapped, and compiled code only runs while its caller holds the buffers mutably.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        MESSAGES.lock().expect("no holder panics").retain(|(range, _)| *range != self.mapping);
        // SAFETY: the mapping is this buffer's, and nothing uses it afterwards.
        unsafe { libc::munmap(self.mapping.start as *mut c_void, self.mapping.len()) };
    }
}

/// Ends the process with an error. It neither allocates nor locks, so a signal handler may call it.
pub fn fail(message: &str) -> ! {
    for part in ["lanec: error: ", message, "; --interpret shows the place\n"] {
        // SAFETY: the pointer and length are those of a string.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(1) }
}

extern "C" fn report(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: under `SA_SIGINFO` the kernel passes a valid record, and these signals fill in its address.
    let address = unsafe { (*info).si_addr() } as usize;
    let messages = MESSAGES.try_lock();
    let known = messages.iter().flat_map(|list| list.iter()).find(|(range, _)| range.contains(&address));
    fail(match (signal, known) {
        (libc::SIGFPE, _) => "the function divided an integer by zero, or its quotient overflowed",
        (libc::SIGILL | libc::SIGTRAP, _) => "the function trapped, or reached `unreachable`",
        (libc::SIGABRT, _) => "the function aborted",
        (_, Some((_, message))) => message,
        (_, None) => "the function used a wild or misaligned address, or overflowed the stack",
    })
}

/// Runs `work`, and ends the process with a message if it faults.
pub fn reporting_faults(work: impl FnOnce()) {
    const SIGNALS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGABRT];
    // SAFETY: zeros are a valid `sigaction`, and `report` has the signature for `SA_SIGINFO`. It runs on the spare
    // stack that Rust gives each thread.
    let before = SIGNALS.map(|signal| unsafe {
        let (mut action, mut before): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        action.sa_sigaction = report as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, &mut before);
        before
    });
    work();
    for (signal, action) in SIGNALS.into_iter().zip(before) {
        // SAFETY: it puts back the action that was there.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
}
