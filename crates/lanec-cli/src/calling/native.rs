//! Calls of compiled code in this process.

#![allow(unsafe_code)]

use super::guarded::{self, Buffer};
use super::{Call, Slot};
use crate::failure::Result;
use lanec_driver::{Executable, Pipeline};
use lanec_ir::{Module, SymbolId};
use lanec_target::Machine;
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

/// A symbol of the C library, or a stand-in for a missing function that would end the program anyway.
fn resolve(name: &str, endings: &[String]) -> Option<usize> {
    let text = CString::new(name).ok()?;
    // SAFETY: the name ends in a zero byte.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, text.as_ptr()) } as usize;
    let ends = || endings.iter().any(|ending| ending == name).then_some(never_returns as *const () as usize);
    (address != 0).then_some(address).or_else(ends)
}

/// A compiled wrapper with its buffers.
pub struct Native {
    code: Executable,
    wrapper: SymbolId,
    buffers: Vec<Buffer>,
}

impl Native {
    /// `module` holds the call's wrapper. Each buffer is aligned to at least `align`.
    pub fn new(
        call: &Call,
        mut module: Module,
        (pipeline, machine): (&mut Pipeline, &Machine),
        align: usize,
    ) -> Result<Self> {
        let endings = module.functions.iter().filter(|function| function.signature.attributes.has("noreturn"));
        let endings: Vec<_> = endings.map(|function| module[function.symbol].name.to_string()).collect();
        let code = pipeline.jit(&mut module, machine, &|name| resolve(name, &endings));
        let buffer = |slot: &Slot| {
            Buffer::new(&slot.name, &slot.array.bytes, slot.align.max(align))
                .map_err(|error| format!("can't get memory for {}: {error}", slot.name).into())
        };
        Ok(Self {
            code: code.map_err(|error| call.source.failure(error))?,
            wrapper: call.wrapper,
            buffers: call.slots.iter().map(buffer).collect::<Result<_>>()?,
        })
    }

    /// Calls the function this many times, and at least once.
    pub fn run(&mut self, calls: u64) -> Duration {
        let table: Vec<_> = self.buffers.iter().map(Buffer::start).collect();
        let address = self.code.address(self.wrapper).expect("the wrapper is defined");
        // SAFETY: the wrapper has this signature.
        let wrapper = unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn(*const *mut u8, u64)>(address) };
        let mut time = Duration::ZERO;
        guarded::reporting_faults(|| {
            let start = Instant::now();
            // SAFETY: the table is as the wrapper expects. What the function itself does is the user's to answer for.
            unsafe { wrapper(table.as_ptr(), calls.max(1)) };
            time = start.elapsed();
        });
        // SAFETY: a null stream means all of them. What the function printed must come before our own output.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        time
    }

    /// What each of the call's slots holds now.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.buffers.iter().map(Buffer::bytes)
    }

    /// The value of a global `i64` of the module.
    pub fn counter(&self, global: SymbolId) -> u64 {
        let address = self.code.address(global).expect("a defined global");
        // SAFETY: the caller defined it with this type, and no code is running.
        unsafe { address.cast::<u64>().read() }
    }
}
