//! Buffers between unreachable pages, and the handler that turns a fault into an error message.

#![allow(unsafe_code)]

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{find_in_c_library, flush_c_streams, reporting_faults};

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
    base: *mut u8,
    reserved: usize,
    start: *mut u8,
    len: usize,
}

impl Buffer {
    /// A copy of `bytes` that ends as close to a guard as its alignment allows.
    pub fn new(name: &str, bytes: &[u8], align: usize) -> io::Result<Self> {
        let padded = bytes.len().next_multiple_of(align.min(PAGE_BYTES));
        let usable = padded.next_multiple_of(PAGE_BYTES);
        let reserved = usable + 2 * GUARD_BYTES;
        let base = system::reserve(reserved)?;
        let start = base.wrapping_add(GUARD_BYTES + usable - padded);
        let buffer = Self { base, reserved, start, len: bytes.len() };
        if usable > 0 {
            // SAFETY: both ranges lie in the reservation, and the copy follows only once its pages are writable.
            unsafe {
                system::make_writable(base.add(GUARD_BYTES), usable)?;
                start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
        }
        let message = format!("the function reached outside the buffer for {name}, which has {} bytes", bytes.len());
        MESSAGES.lock().expect("no holder panics").push((base.addr()..base.addr() + reserved, message));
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
        MESSAGES.lock().expect("no holder panics").retain(|(range, _)| range.start != self.base.addr());
        // SAFETY: the reservation is this buffer's, and nothing uses it afterwards.
        unsafe { system::release(self.base, self.reserved) };
    }
}

/// What the system found wrong with running code.
enum Fault {
    Division,
    Trap,
    Abort,
    Memory { address: usize },
}

fn report(fault: Fault) -> ! {
    let messages = MESSAGES.try_lock();
    let around = |address| messages.iter().flat_map(|list| list.iter()).find(|(range, _)| range.contains(&address));
    fail(match fault {
        Fault::Division => "the function divided an integer by zero, or its quotient overflowed",
        Fault::Trap => "the function trapped, or reached `unreachable`",
        Fault::Abort => "the function aborted",
        Fault::Memory { address } => match around(address) {
            Some((_, message)) => message,
            None => "the function used a wild or misaligned address, or overflowed the stack",
        },
    })
}

/// Ends the process with an error. It neither allocates nor locks, so a signal handler may call it.
pub fn fail(message: &str) -> ! {
    system::exit_with(["lanec: error: ", message, "; --interpret shows the place\n"])
}
