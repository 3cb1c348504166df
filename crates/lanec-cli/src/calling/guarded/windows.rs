//! Pages, exceptions and the C library on Windows.

use super::{Fault, report};
use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation as status;
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS, RemoveVectoredExceptionHandler,
};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// Addresses that can't be read or written yet.
pub fn reserve(len: usize) -> io::Result<*mut u8> {
    // SAFETY: a new reservation touches no existing memory.
    let base = unsafe { VirtualAlloc(null(), len, MEM_RESERVE, PAGE_NOACCESS) };
    if base.is_null() { Err(io::Error::last_os_error()) } else { Ok(base.cast()) }
}

/// # Safety
///
/// The range must be whole pages of a reservation.
pub unsafe fn make_writable(start: *mut u8, len: usize) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    let start = unsafe { VirtualAlloc(start.cast(), len, MEM_COMMIT, PAGE_READWRITE) };
    if start.is_null() { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
///
/// The range must be a whole reservation that is no longer used.
pub unsafe fn release(base: *mut u8, _len: usize) {
    // SAFETY: the caller owns the pages, and a size of zero stands for all of them.
    unsafe { VirtualFree(base.cast(), 0, MEM_RELEASE) };
}

/// Looks in whichever C libraries this program has loaded.
pub fn find_in_c_library(name: &CStr) -> Option<*const ()> {
    [c"ucrtbase.dll", c"vcruntime140.dll", c"msvcrt.dll"].into_iter().find_map(|library| {
        // SAFETY: both names end in a zero byte, and the C library is never unloaded.
        unsafe {
            let library = GetModuleHandleA(library.as_ptr().cast());
            if library.is_null() { None } else { Some(GetProcAddress(library, name.as_ptr().cast())? as *const ()) }
        }
    })
}

pub fn flush_c_streams() {
    let Some(fflush) = find_in_c_library(c"fflush") else { return };
    // SAFETY: that is its signature, and a null stream means all of them.
    unsafe { std::mem::transmute::<*const (), unsafe extern "C" fn(*mut c_void) -> c_int>(fflush)(null_mut()) };
}

pub fn exit_with(message: [&str; 3]) -> ! {
    for part in message {
        // SAFETY: the pointer and length are those of a string.
        unsafe { WriteFile(GetStdHandle(STD_ERROR_HANDLE), part.as_ptr(), part.len() as u32, &mut 0, null_mut()) };
    }
    // SAFETY: a process may always end itself.
    unsafe { TerminateProcess(GetCurrentProcess(), 1) };
    std::process::abort()
}

unsafe extern "system" fn handle(pointers: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes valid records.
    let record = unsafe { &*(*pointers).ExceptionRecord };
    report(match record.ExceptionCode {
        status::EXCEPTION_INT_DIVIDE_BY_ZERO | status::EXCEPTION_INT_OVERFLOW => Fault::Division,
        status::EXCEPTION_ILLEGAL_INSTRUCTION | status::EXCEPTION_BREAKPOINT => Fault::Trap,
        status::EXCEPTION_ACCESS_VIOLATION => Fault::Memory { address: record.ExceptionInformation[1] },
        status::EXCEPTION_STACK_OVERFLOW => Fault::Memory { address: 0 },
        _ => return EXCEPTION_CONTINUE_SEARCH,
    })
}

extern "C" fn handle_abort(_: c_int) {
    report(Fault::Abort)
}

/// Runs `work`, and ends the process with a message if it faults.
pub fn reporting_faults<T>(work: impl FnOnce() -> T) -> T {
    const SIGABRT: c_int = 22;
    type Signal = unsafe extern "C" fn(c_int, *const ()) -> *const ();
    // SAFETY: that is the signature of `signal`, and each handler has the one that is asked of it.
    let (handler, abort) = unsafe {
        let signal = find_in_c_library(c"signal").map(|signal| std::mem::transmute::<*const (), Signal>(signal));
        let abort = signal.map(|signal| (signal, signal(SIGABRT, handle_abort as *const ())));
        (AddVectoredExceptionHandler(1, Some(handle)), abort)
    };
    let result = work();
    // SAFETY: it puts back what was there.
    unsafe {
        RemoveVectoredExceptionHandler(handler);
        abort.map(|(signal, before)| signal(SIGABRT, before));
    }
    result
}
