//! Memory that is first writable and then executable, never both.
//!
//! Each system has a module with the same few functions: `unit`, `page_size`, `map`, `make_writable`, `writing`,
//! `make_executable`, `discard` and `guard_forks`. This one keeps the blocks, whose sizes are powers of two.
//!
//! Mapping a page and touching it costs several times more than changing its protection, so small blocks are mapped in
//! batches, and some freed ones are kept ready. Other freed blocks give back their memory but keep their addresses and
//! their protection, so that freeing never splits a mapping: a process may have only so many.

#![allow(unsafe_code)]

#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "macos")]
use macos as system;
#[cfg(all(unix, not(target_os = "macos")))]
use unix as system;
#[cfg(windows)]
use windows as system;

pub(super) use system::page_size;

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A block of class n has 2^n of the system's units.
const CLASSES: usize = usize::BITS as usize;
/// The classes that are mapped in batches and kept ready.
const SMALL_CLASSES: usize = 4;
const BATCH_BLOCKS: usize = 16;
/// For each small class.
const READY_UNITS: usize = 128;

/// The addresses of free blocks, by class.
pub(super) struct Pool {
    /// Writable, and so not executable: a stale call faults.
    ready: [Vec<usize>; SMALL_CLASSES],
    discarded: [Vec<usize>; CLASSES],
}

/// `fork` waits for this lock, so a child never finds it taken.
pub(super) fn lock() -> MutexGuard<'static, Pool> {
    system::guard_forks();
    lock_unguarded()
}

fn lock_unguarded() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> =
        Mutex::new(Pool { ready: [const { Vec::new() }; SMALL_CLASSES], discarded: [const { Vec::new() }; CLASSES] });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes that nothing else owns: an executable part, and perhaps a part after it that stays writable.
pub(super) struct CodeBlock {
    start: usize,
    class: usize,
    code_bytes: usize,
    writable_bytes: usize,
    is_reused: bool,
}

impl CodeBlock {
    /// `align` is at most a page.
    pub fn new(code_bytes: usize, writable_bytes: usize, align: usize) -> io::Result<Self> {
        let unit = system::unit();
        if writable_bytes > 0 && unit < page_size() {
            let message = "this system can't keep a variable within a constant's distance of the code";
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        let bytes = (code_bytes.next_multiple_of(unit) + writable_bytes).max(align);
        let class = bytes.div_ceil(unit).next_power_of_two().ilog2() as usize;
        let start = take(class, unit << class)?;
        Ok(Self { start, class, code_bytes, writable_bytes, is_reused: true })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn writable_start(&self) -> usize {
        self.start + self.code_bytes.next_multiple_of(system::unit())
    }

    /// Lets `write` fill the two parts, which begin as zeros, and then makes the first one executable. It is called
    /// once, and `write` must run no JIT code.
    pub fn fill<T>(&mut self, write: impl FnOnce(&mut [u8], &mut [u8]) -> T) -> io::Result<T> {
        let part = |start, len| {
            // SAFETY: the two parts are within the block and apart, and are writable while `writing` runs.
            let bytes = unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(start), len) };
            bytes.fill(0);
            bytes
        };
        let result = system::writing(|| {
            write(part(self.start, self.code_bytes), part(self.writable_start(), self.writable_bytes))
        });
        // SAFETY: the range is this block's, and no slice of it is left.
        unsafe { system::make_executable(self.start, self.writable_start() - self.start) }?;
        Ok(result)
    }

    /// Keeps later code away from these addresses, for which a profiler has names.
    pub fn retire_on_drop(&mut self) {
        self.is_reused = false;
    }
}

/// The address of a writable block.
fn take(class: usize, bytes: usize) -> io::Result<usize> {
    let mut pool = lock();
    if let Some(start) = pool.ready.get_mut(class).and_then(Vec::pop) {
        return Ok(start);
    }
    if let Some(&start) = pool.discarded[class].last() {
        // SAFETY: a free block has no other owner.
        unsafe { system::make_writable(start, bytes) }?;
        pool.discarded[class].pop();
        return Ok(start);
    }
    let Some(ready) = pool.ready.get_mut(class) else { return system::map(bytes, false) };
    let batch = system::map(BATCH_BLOCKS * bytes, class == 0)?;
    // Systems hand out addresses downward. In the same order, each new block's protection joins its neighbour's.
    ready.extend((0..BATCH_BLOCKS - 1).map(|index| batch + index * bytes));
    Ok(batch + (BATCH_BLOCKS - 1) * bytes)
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        let (start, class) = (self.start, self.class);
        let bytes = system::unit() << class;
        let is_wanted =
            self.is_reused && lock().ready.get(class).is_some_and(|ready| ready.len() << class < READY_UNITS);
        // SAFETY: the block is this one's, and nothing uses it any more.
        if is_wanted && unsafe { system::make_writable(start, bytes) }.is_ok() {
            return lock().ready[class].push(start);
        }
        // SAFETY: as above.
        unsafe { system::discard(start, bytes) };
        if self.is_reused {
            lock().discarded[class].push(start);
        }
    }
}

/// Zeroed bytes on the heap, which compiled code reads and writes by their addresses.
pub(super) struct Variables {
    allocation: *mut [u8],
    align: usize,
}

// SAFETY: it owns its bytes, and a shared one gives no way to them.
unsafe impl Send for Variables {}
// SAFETY: as above.
unsafe impl Sync for Variables {}

impl Variables {
    pub fn new(bytes: usize, align: usize) -> Self {
        // With no alignment to keep, the allocator leaves large arrays of zeros untouched.
        let padded = if bytes == 0 { 0 } else { bytes + align - 1 };
        Self { allocation: Box::into_raw(vec![0; padded].into_boxed_slice()), align }
    }

    /// Only for use before any of the module's code has run.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the allocation is this one's, and no code is using it yet.
        let all = unsafe { &mut *self.allocation };
        let padding = all.as_ptr().align_offset(self.align).min(all.len());
        &mut all[padding..]
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        // SAFETY: it came from `Box::into_raw`, and the code that used it is going too.
        drop(unsafe { Box::from_raw(self.allocation) });
    }
}
