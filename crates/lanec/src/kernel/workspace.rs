//! Memory for a call's large temporaries and long tables. Each thread keeps as much as its most demanding call took.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::thread::LocalKey;

#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only compiled code reads it")] [u8; 64]);

const _: () = assert!(align_of::<Line>() as u64 == lanec_driver::WORKSPACE_ALIGN);

/// A table of up to this many words is on the stack.
const SHORT_TABLE: usize = 64;

thread_local! {
    // Only their capacity is used.
    static WORKSPACE: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
    static TABLE: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// Lends `call` this many uninitialised bytes, which start on a cache line, if there is that much memory.
#[inline]
pub(crate) fn lend<T>(bytes: usize, call: impl FnOnce(*mut u8) -> T) -> Option<T> {
    let mut lines = if bytes == 0 { Vec::new() } else { take(&WORKSPACE, bytes)? };
    let result = call(lines.as_mut_ptr().cast());
    give_back(&WORKSPACE, lines);
    Some(result)
}

/// As [`lend`], for a table of this many words.
#[inline]
pub(crate) fn lend_table<T>(words: usize, call: impl FnOnce(*mut i64) -> T) -> Option<T> {
    let mut short = MaybeUninit::<[i64; SHORT_TABLE]>::uninit();
    let is_short = words <= SHORT_TABLE;
    let mut lines = if is_short { Vec::new() } else { take(&TABLE, 8 * words)? };
    let result = call(if is_short { short.as_mut_ptr().cast() } else { lines.as_mut_ptr().cast() });
    give_back(&TABLE, lines);
    Some(result)
}

/// A thread that is ending has nothing kept, and keeps nothing.
fn take(kept: &'static LocalKey<Cell<Vec<Line>>>, bytes: usize) -> Option<Vec<Line>> {
    let mut lines = kept.try_with(Cell::take).unwrap_or_default();
    let needed = bytes.div_ceil(size_of::<Line>());
    if lines.capacity() < needed {
        lines = Vec::new();
        lines.try_reserve_exact(needed).ok()?;
    }
    Some(lines)
}

#[inline]
fn give_back(kept: &'static LocalKey<Cell<Vec<Line>>>, lines: Vec<Line>) {
    if lines.capacity() > 0 {
        let _ = kept.try_with(|kept| kept.set(lines));
    }
}
