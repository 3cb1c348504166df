//! The reference interpreter for LLVM IR. Internal to lanec.
//!
//! It says what a program means, so it shares no code with any lowering and prefers plain to fast. Where the IR
//! leaves a choice, as with poison, a NaN's payload or a product that may be fused, it makes one permitted choice and
//! records in the lane's [`State`] that compiled code may make another.
//!
//! A value is a list of [`Lane`]s: one for a scalar, one for each lane of a vector, those of all members in order for
//! an array or a struct, and one for each 64 bits of a wider scalar.

mod across;
mod atomic;
mod cast;
mod constant;
mod control;
mod fault;
mod float;
mod integer;
mod intrinsic;
mod isa;
mod lane;
mod layout;
mod library;
mod masked;
mod matrix;
mod memory;
mod operation;
mod wide;

pub use fault::{Fault, FaultKind};
pub use isa::{X86Intrinsic, x86_intrinsics};
pub use lane::{Lane, State};
pub use memory::{Footprint, Snapshot};

use fault::Result;
use lanec_ir::{Module, Type};

/// How far a run may go before it is stopped.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For each call from outside. An instruction is one step, and one more for every two lanes that it works on.
    pub steps: u64,
    /// Calls in progress at once.
    pub depth: usize,
    /// Bytes in buffers, globals and the stack, plus eight for each lane of a live value.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 10_000_000, depth: 10_000, memory: 64 << 20 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub limits: Limits,
    /// Matrix intrinsics lay rows out one after another, and their strides run between rows.
    pub row_major: bool,
}

/// A module with its globals and the buffers given to it. The module must have passed the verifier.
pub struct Machine<'m> {
    module: &'m Module,
    options: Options,
    memory: memory::Memory,
    layouts: layout::Layouts,
    /// The address of each function and global, by symbol.
    addresses: Vec<u64>,
    steps: u64,
    guessed: bool,
}

impl<'m> Machine<'m> {
    pub fn new(module: &'m Module, options: Options) -> Result<Self> {
        let memory = memory::Memory::new(options.limits.memory);
        let layouts = layout::Layouts::default();
        let mut machine = Self { module, options, memory, layouts, addresses: Vec::new(), steps: 0, guessed: false };
        machine.place_symbols()?;
        Ok(machine)
    }

    /// Makes a page-aligned buffer with these contents and gives its address. Errors call it by `name`.
    pub fn allocate(&mut self, name: &str, contents: &[u8]) -> Result<u64> {
        let address = self.memory.allocate(name.to_owned().into(), contents.len() as u64, 4096)?;
        for (byte, &bits) in self.memory.whole_mut(address).iter_mut().zip(contents) {
            *byte = memory::Byte::exact(bits);
        }
        Ok(address)
    }

    /// Runs a function that the module defines, and gives the lanes of its result.
    pub fn call(&mut self, name: &str, arguments: &[Vec<Lane>]) -> Result<Vec<Lane>> {
        let function = self.module.function_named(name).filter(|function| function.body.is_some());
        let function = function.ok_or_else(|| Fault::unsupported(format!("no function @{name} is defined")))?;
        let mut wanted = Vec::new();
        for (ty, _) in &function.signature.params {
            wanted.push(self.lane_count(*ty)?);
        }
        let given: Vec<_> = arguments.iter().map(Vec::len).collect();
        if given != wanted {
            return Err(Fault::unsupported(format!("@{name} takes arguments of {wanted:?} lanes, not {given:?}")));
        }
        self.steps = 0;
        Ok(self.run(function, arguments.iter().map(|lanes| lanes[..].into()).collect())?.to_vec())
    }

    /// Reads a value from memory, as a load would.
    pub fn read(&mut self, address: u64, ty: Type) -> Result<Vec<Lane>> {
        self.load(Lane::exact(address), ty, 1)
    }

    /// Writes a value to memory, as a store would.
    pub fn write(&mut self, address: u64, ty: Type, lanes: &[Lane]) -> Result<()> {
        self.store(lanes, Lane::exact(address), ty, 1)
    }

    /// The whole of the buffer that [`Machine::allocate`] gave this address for, as it is now.
    pub fn snapshot(&self, buffer: u64) -> Snapshot {
        self.memory.snapshot(buffer)
    }

    pub fn footprint(&self, buffer: u64) -> Footprint {
        self.memory.footprint(buffer)
    }

    /// Whether a branch, an address or a divisor has depended on a choice that compiled code may make otherwise.
    pub fn has_guessed(&self) -> bool {
        self.guessed
    }

    fn spend(&mut self, steps: u64) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        let limit = self.options.limits.steps;
        if self.steps > limit {
            return Err(Fault::limit(format!("the run exceeds the interpreter's limit of {limit} steps")));
        }
        Ok(())
    }

    /// The bits of a lane that steers the run, for which poison is undefined behaviour.
    fn decide(&mut self, lane: Lane, role: &str) -> Result<u64> {
        if lane.is_poison() {
            return Err(Fault::undefined(format!("{role} is poison")));
        }
        self.guessed |= !lane.is_exact();
        Ok(lane.bits)
    }
}
