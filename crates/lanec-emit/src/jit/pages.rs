//! Pages that are first writable and then executable, never both.
//!
//! Mapping a page and touching it costs several times more than changing its protection, so small blocks are mapped
//! in batches and kept for reuse. A kept block is writable, zeroed and not executable: a stale call faults.

#![allow(unsafe_code)]

use std::io;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Blocks of 1, 2, 4 and 8 pages are pooled.
const CLASSES: usize = 4;
const BATCH_PAGES: usize = 16;
/// For each class; more than this go back to the system.
const KEPT_PAGES: usize = 128;

static POOL: Mutex<[Vec<Block>; CLASSES]> = Mutex::new([const { Vec::new() }; CLASSES]);

fn pool() -> MutexGuard<'static, [Vec<Block>; CLASSES]> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whole pages that nothing else owns. Dropping them unmaps them.
struct Block {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a block is plain memory with one owner, and a shared block gives out nothing but its address.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    fn map(len: usize, flags: i32) -> io::Result<Self> {
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags);
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, protection, flags, -1, 0) };
        match NonNull::new(start.cast()) {
            Some(pointer) if start != libc::MAP_FAILED => Ok(Self { start: pointer, len }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Takes the last `len` bytes, which are whole pages, as a block of their own.
    fn split_off(&mut self, len: usize) -> Self {
        self.len -= len;
        // SAFETY: the address is within the mapping.
        Self { start: unsafe { self.start.add(self.len) }, len }
    }

    fn protect(&mut self, len: usize, protection: i32) -> io::Result<()> {
        assert!(len <= self.len);
        // SAFETY: the pages are this block's, and `&mut self` shows that no slice of them is borrowed.
        match unsafe { libc::mprotect(self.start.as_ptr().cast(), len, protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: the pages are this block's, and nothing uses them after it.
            unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
        }
    }
}

/// The pool's class for a block of this many bytes, if it has one.
fn class_of(len: usize) -> Option<usize> {
    Some(len.div_ceil(page_size()).next_power_of_two().ilog2() as usize).filter(|&class| class < CLASSES)
}

pub(super) struct Writable(Block);

impl Writable {
    /// At least `len` zeroed bytes.
    pub fn new(len: usize) -> io::Result<Self> {
        let Some(class) = class_of(len) else { return Block::map(len.next_multiple_of(page_size()), 0).map(Self) };
        if let Some(block) = pool()[class].pop() {
            return Ok(Self(block));
        }
        let len = page_size() << class;
        let mut batch = Block::map(BATCH_PAGES * page_size(), libc::MAP_POPULATE)?;
        let free = &mut pool()[class];
        while batch.len > len {
            free.push(batch.split_off(len));
        }
        Ok(Self(batch))
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are mapped, writable and owned by `self`.
        unsafe { std::slice::from_raw_parts_mut(self.0.start.as_ptr(), self.0.len) }
    }

    /// Makes the first `len` bytes, which are whole pages, executable and no longer writable.
    pub fn seal(mut self, len: usize) -> io::Result<Sealed> {
        self.0.protect(len, libc::PROT_READ | libc::PROT_EXEC)?;
        flush_instruction_cache(self.0.start.as_ptr(), len);
        Ok(Sealed { block: self.0, executable_len: len })
    }
}

pub(super) struct Sealed {
    block: Block,
    executable_len: usize,
}

impl Sealed {
    pub fn start(&self) -> *const u8 {
        self.block.start.as_ptr()
    }
}

impl Drop for Sealed {
    fn drop(&mut self) {
        let Some(class) = class_of(self.block.len) else { return };
        let mut block = self.block.split_off(self.block.len);
        if block.protect(self.executable_len, libc::PROT_READ | libc::PROT_WRITE).is_ok() {
            let mut spare = Writable(block);
            spare.bytes().fill(0);
            let free = &mut pool()[class];
            if free.len() << class < KEPT_PAGES {
                free.push(spare.0);
            }
        }
    }
}

/// Arm's instruction caches don't see stores. x86's do.
#[cfg(target_arch = "aarch64")]
fn flush_instruction_cache(start: *mut u8, len: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: *mut u8, end: *mut u8);
    }
    /// From `linux/membarrier.h`.
    const SYNC_CORE: i32 = 1 << 5;
    const REGISTER_SYNC_CORE: i32 = 1 << 6;
    // SAFETY: the range is mapped and readable, and `membarrier` touches no memory.
    unsafe {
        __clear_cache(start, start.add(len));
        // Other threads' cores may still hold instructions that they fetched from these pages' last use.
        if libc::syscall(libc::SYS_membarrier, SYNC_CORE, 0, 0) != 0 {
            libc::syscall(libc::SYS_membarrier, REGISTER_SYNC_CORE, 0, 0);
            libc::syscall(libc::SYS_membarrier, SYNC_CORE, 0, 0);
        }
    }
}

#[cfg(not(target_arch = "aarch64"))]
fn flush_instruction_cache(_start: *mut u8, _len: usize) {}
