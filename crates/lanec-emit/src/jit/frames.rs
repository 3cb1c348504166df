//! Shows a module's unwind tables to the process's unwinder, which finds only those of files by itself.

#![allow(unsafe_code)]

use super::memory::{self, CodeBlock};

/// The addresses that the unwinder has been given. They are taken back on drop, which must come before the block's.
pub(super) struct RegisteredFrames(Vec<usize>);

impl RegisteredFrames {
    /// The block is filled, and has the table whose bytes are `table` at `offset`.
    pub fn new(block: &CodeBlock, offset: usize, table: &[u8]) -> Self {
        let entries: Vec<usize> = unwinder::entries(table).map(|entry| block.start() + offset + entry).collect();
        // The unwinder has a lock of its own.
        let _no_fork = memory::lock();
        for &entry in &entries {
            // SAFETY: the table is linked, and stays until it has been taken back.
            unsafe { unwinder::register(std::ptr::with_exposed_provenance(entry), table.len(), block.start()) };
        }
        Self(entries)
    }
}

impl Drop for RegisteredFrames {
    fn drop(&mut self) {
        let _no_fork = memory::lock();
        for &entry in self.0.iter().rev() {
            // SAFETY: it was registered once, and is still mapped.
            unsafe { unwinder::deregister(std::ptr::with_exposed_provenance(entry)) };
        }
    }
}

#[cfg(unix)]
mod unwinder {
    unsafe extern "C" {
        fn __register_frame(entry: *const u8);
        fn __deregister_frame(entry: *const u8);
    }

    /// GCC's unwinder takes a whole `.eh_frame`. LLVM's, which macOS and Rust's musl targets have, takes one function's
    /// entry at a time.
    pub fn entries(table: &[u8]) -> impl Iterator<Item = usize> {
        let takes_each = cfg!(any(target_vendor = "apple", target_env = "musl"));
        let word = move |at: usize| table[at..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes) as usize);
        let records =
            std::iter::successors(Some(0), move |&at| Some(at + 4 + word(at)).filter(|&next| word(next) != 0));
        // A record's second word is zero if it holds what several functions share.
        records.filter(move |&at| if takes_each { word(at + 4) != 0 } else { at == 0 })
    }

    pub unsafe fn register(entry: *const u8, _table_bytes: usize, _base: usize) {
        // SAFETY: the caller vouches for the table.
        unsafe { __register_frame(entry) }
    }

    pub unsafe fn deregister(entry: *const u8) {
        // SAFETY: as above.
        unsafe { __deregister_frame(entry) }
    }
}

#[cfg(windows)]
mod unwinder {
    use windows_sys::Win32::System::Diagnostics::Debug::{
        IMAGE_RUNTIME_FUNCTION_ENTRY, RtlAddFunctionTable, RtlDeleteFunctionTable,
    };

    pub fn entries(_table: &[u8]) -> impl Iterator<Item = usize> {
        std::iter::once(0)
    }

    pub unsafe fn register(table: *const u8, table_bytes: usize, base: usize) {
        let count = table_bytes / size_of::<IMAGE_RUNTIME_FUNCTION_ENTRY>();
        // SAFETY: the caller vouches for the table, whose offsets count from `base`.
        let is_added = unsafe { RtlAddFunctionTable(table.cast(), count as u32, base as u64) };
        assert!(is_added, "Windows has no memory for a table of functions");
    }

    pub unsafe fn deregister(table: *const u8) {
        // SAFETY: as above.
        unsafe { RtlDeleteFunctionTable(table.cast()) };
    }
}
