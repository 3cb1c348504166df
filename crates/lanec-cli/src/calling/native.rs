//! Calls of compiled code in this process.

#![allow(unsafe_code)]

use super::guarded::{self, Buffer};
use super::{Call, Slot};
use crate::failure::Result;
use lanec::Compiler;
use lanec::dynamic::{Callable, Flops};
use std::ffi::CString;
use std::time::{Duration, Instant};

/// Room for the largest frames that the compiler allows, a few calls deep.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a thread whose stack suits any kernel.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| format!("can't get a stack for the function: {error}"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

extern "C" fn never_returns() {
    guarded::fail("the function called a handler that never returns, such as a panic or a failed assertion");
}

/// Lets the code use the C library, with a stand-in for each missing function that would end the program anyway.
fn with_c_library(compiler: Compiler, call: &Call) -> Compiler {
    let endings: Vec<_> = call.entry.endings().map(str::to_owned).collect();
    compiler.find_symbols(move |name| {
        let stand_in = endings.iter().any(|ending| ending == name).then_some(never_returns as *const ());
        guarded::find_in_c_library(&CString::new(name).ok()?).or(stand_in)
    })
}

/// Guarded copies of a call's slots.
struct Buffers(Vec<Buffer>);

impl Buffers {
    fn new(call: &Call, align: usize) -> Result<Self> {
        let buffer = |slot: &Slot| {
            Buffer::new(&slot.name, &slot.array.bytes, slot.align.max(align))
                .map_err(|error| format!("can't get memory for {}: {error}", slot.name).into())
        };
        call.slots.iter().map(buffer).collect::<Result<_>>().map(Self)
    }

    /// Gives `work` their table, and ends the process with a message if it faults.
    fn lend<T>(&mut self, work: impl FnOnce(&[*mut u8]) -> T) -> T {
        let table: Vec<_> = self.0.iter().map(Buffer::start).collect();
        let result = guarded::reporting_faults(|| work(&table));
        // What the function printed must come before our own output.
        guarded::flush_c_streams();
        result
    }
}

/// A compiled function with its buffers.
pub struct Native {
    callable: Callable,
    buffers: Buffers,
}

impl Native {
    /// Each buffer is aligned to at least `align`.
    pub fn new(call: &Call, compiler: Compiler, align: usize) -> Result<Self> {
        let callable = call.source.locate(call.entry.compile(&with_c_library(compiler, call)))?;
        Ok(Self { callable, buffers: Buffers::new(call, align)? })
    }

    pub fn run(&mut self, calls: u64) -> Duration {
        self.buffers.lend(|table| {
            let start = Instant::now();
            // SAFETY: each slot fits its parameter. What the function itself does is the user's to answer for.
            unsafe { self.callable.call_repeatedly(table, calls) };
            start.elapsed()
        })
    }

    /// What each of the call's slots holds now.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.buffers.0.iter().map(Buffer::bytes)
    }
}

pub fn count_flops(call: &Call, compiler: Compiler) -> Result<Flops> {
    let mut counter = call.source.locate(call.entry.flop_counter(&with_c_library(compiler, call)))?;
    // SAFETY: as in `Native::run`.
    Ok(Buffers::new(call, 1)?.lend(|table| unsafe { counter.count(table) }))
}
