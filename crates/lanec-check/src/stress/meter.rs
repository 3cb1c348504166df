//! Measures the time and the memory of a piece of work.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;
use std::time::Duration;

/// The stack that Rust gives a new thread. Nothing in lanec may need more.
const STACK_BYTES: usize = 2 << 20;
/// Past this, allocation fails and the process ends, rather than the machine running out.
const CAP_BYTES: isize = 2 << 30;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// On the CPU, so that other programs change it little.
    pub time: Duration,
    /// The most that was allocated at one time.
    pub peak_bytes: usize,
    /// All that was ever allocated. It follows the work done, and unlike time it is the same on every run.
    pub total_bytes: usize,
}

thread_local! {
    /// Bytes now allocated by this thread, their peak, and their total.
    static COUNTS: Cell<[isize; 3]> = const { Cell::new([0; 3]) };
}

/// A program that calls [`measure`] makes this its `#[global_allocator]`.
pub struct Meter;

/// Whether the thread stays within the cap.
fn record(change: isize) -> bool {
    let [now, peak, total] = COUNTS.get();
    let now = now.saturating_add(change);
    COUNTS.set([now, peak.max(now), total.saturating_add(change.max(0))]);
    now <= CAP_BYTES
}

#[allow(unsafe_code)]
// SAFETY: each request goes to the system's allocator unchanged, or is refused with a null pointer.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has made the promises that this asks for.
        if record(layout.size() as isize) { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let fits = record(size as isize - layout.size() as isize);
        // SAFETY: as above.
        if fits { unsafe { System.realloc(block, layout, size) } } else { std::ptr::null_mut() }
    }
}

#[allow(unsafe_code)]
fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Does the work on a new thread with a 2 MiB stack, under a 2 GiB cap.
pub fn measure<T: Send>(work: impl FnOnce() -> T + Send) -> (T, Cost) {
    let measured = || {
        let start = thread_time();
        let result = work();
        let time = thread_time() - start;
        let [_, peak, total] = COUNTS.get();
        assert!(total > 0, "the program must allocate through `Meter`");
        (result, Cost { time, peak_bytes: peak as usize, total_bytes: total as usize })
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, measured);
        thread.expect("a thread").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
