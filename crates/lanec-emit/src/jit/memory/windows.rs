//! Executable memory on Windows.
//!
//! The unsafe functions need a range of whole pages that came from one call of `map`, and that nothing else is using.

use std::ffi::c_void;
use std::io;
use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_READWRITE, VirtualAlloc, VirtualFree, VirtualProtect,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

pub(in crate::jit) fn page_size() -> usize {
    4096
}

pub(super) use page_size as unit;

fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

fn checked(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub(super) fn map(bytes: usize, _is_used_soon: bool) -> io::Result<usize> {
    // SAFETY: new pages touch no existing memory.
    let start = unsafe { VirtualAlloc(std::ptr::null(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    checked(!start.is_null()).map(|()| start.expose_provenance())
}

/// Committing brings discarded pages back.
pub(super) unsafe fn make_writable(start: usize, bytes: usize) -> io::Result<()> {
    let mut earlier = 0;
    // SAFETY: the caller owns the pages.
    unsafe {
        checked(!VirtualAlloc(pointer(start), bytes, MEM_COMMIT, PAGE_READWRITE).is_null())?;
        checked(VirtualProtect(pointer(start), bytes, PAGE_READWRITE, &mut earlier) != 0)
    }
}

pub(super) fn writing<T>(write: impl FnOnce() -> T) -> T {
    write()
}

pub(super) unsafe fn make_executable(start: usize, bytes: usize) -> io::Result<()> {
    let mut earlier = 0;
    // SAFETY: the caller owns the pages.
    unsafe {
        checked(VirtualProtect(pointer(start), bytes, PAGE_EXECUTE_READ, &mut earlier) != 0)?;
        checked(FlushInstructionCache(GetCurrentProcess(), pointer(start), bytes) != 0)
    }
}

/// Gives the pages' memory back. If that fails, the memory is merely kept.
pub(super) unsafe fn discard(start: usize, bytes: usize) {
    // SAFETY: the caller owns the pages.
    unsafe { VirtualFree(pointer(start), bytes, MEM_DECOMMIT) };
}

/// Windows has no `fork`.
pub(super) fn guard_forks() {}
