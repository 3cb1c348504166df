//! Memory for large temporaries. Each thread keeps one piece, as large as its most demanding call so far.

use crate::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::mem::MaybeUninit;

#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only compiled code reads it")] [u8; 64]);

const _: () = assert!(align_of::<Line>() as u64 == lanec_driver::WORKSPACE_ALIGN);

thread_local! {
    /// Only its capacity is used.
    static KEPT: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// Lends `call` this many uninitialised bytes, which start on a cache line.
#[inline]
pub(crate) fn lend<T>(bytes: usize, call: impl FnOnce(*mut u8) -> T) -> Result<T> {
    if bytes == 0 {
        return Ok(call(std::ptr::dangling_mut::<Line>().cast()));
    }
    // A thread that is ending has nothing kept, and keeps nothing.
    let mut lines = KEPT.try_with(Cell::take).unwrap_or_default();
    if lines.capacity() * size_of::<Line>() < bytes {
        drop(lines);
        lines = allocate(bytes)?;
    }
    let result = call(lines.as_mut_ptr().cast());
    let _ = KEPT.try_with(|kept| kept.set(lines));
    Ok(result)
}

#[cold]
fn allocate(bytes: usize) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    match lines.try_reserve_exact(bytes.div_ceil(size_of::<Line>())) {
        Ok(()) => Ok(lines),
        Err(_) => Err(Error::new(ErrorKind::Call, format!("can't get {bytes} bytes of memory for the temporaries"))),
    }
}

/// Lends `call` an uninitialised table of this many words, and a workspace as [`lend`] does.
#[inline]
pub(crate) fn lend_with_table<T>(words: usize, bytes: usize, call: impl FnOnce(*mut usize, *mut u8) -> T) -> Result<T> {
    let mut small = MaybeUninit::<[usize; 64]>::uninit();
    let table_bytes = if words <= 64 { 0 } else { (8 * words).next_multiple_of(size_of::<Line>()) };
    lend(bytes.saturating_add(table_bytes), |memory| {
        let table = if table_bytes == 0 { small.as_mut_ptr().cast() } else { memory.cast() };
        call(table, memory.wrapping_add(table_bytes))
    })
}
