//! The half of the legaliser that never sees the IR: it takes registers, and appends operations that the back end has.
//!
//! [`Ops`] does integers, constants and lanes, on which everything else stands. Each other job is a small type that
//! borrows it and nothing more.

use crate::abi::Convention;
use crate::shape::{Parts, Registers};
use lanec_ir::{Error, Position, Result};
use lanec_lir::{Block, Builder, Capabilities, Op, SlotId, SymbolId, Ty, Value};
use lanec_target::{Arch, Target};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub struct Ops<'a> {
    pub b: Builder,
    pub backend: &'a dyn Capabilities,
    pub target: &'a Target,
    pub arch: Arch,
    pub registers: Registers,
    /// The system's convention, which calls follow unless they name another.
    pub usual_convention: Convention,
    /// The place of what is being lowered.
    pub at: Position,
    /// Whether a low-level value stands for an IR value with several uses.
    pub shared: Vec<bool>,
    pub symbols: RefCell<FxHashMap<Arc<str>, SymbolId>>,
    /// The last mask that got other lanes, after and before, so that changing it back in that block costs nothing.
    pub last_relaned: Cell<Option<(Block, Box<[Parts; 2]>)>>,
    pub scratch: Cell<Option<SlotId>>,
}

macro_rules! jobs {
    ($($(#[$note:meta])* $method:ident: $job:ident,)*) => {$(
        $(#[$note])*
        #[derive(Clone, Copy)]
        pub struct $job<'a> {
            pub ops: &'a Ops<'a>,
        }

        impl Ops<'_> {
            #[inline]
            pub fn $method(&self) -> $job<'_> {
                $job { ops: self }
            }
        }
    )*};
}

jobs! {
    /// Arithmetic on floats, their conversions, and their intrinsics.
    floats: Floats,
    /// Integer quotients and remainders.
    division: Division,
    /// Scalar integers of over 64 bits.
    wide: Wide,
    /// Sums of the narrow lanes in each wide one.
    groups: Groups,
    reductions: Reductions,
    /// Logic on scalar conditions, and the selects and branches on it.
    conditions: Conditions,
    /// Loads, stores, copies and the stack.
    memory: Memory,
    atomics: Atomics,
    /// Compressing and expanding under a mask.
    packing: Packing,
    /// Moving values to and from where a convention wants them.
    passing: Passing,
}

impl<'a> Ops<'a> {
    pub fn new(
        b: Builder,
        target: &'a Target,
        backend: &'a dyn Capabilities,
        usual_convention: Convention,
        at: Position,
    ) -> Self {
        Self {
            b,
            backend,
            target,
            arch: target.arch,
            registers: Registers::of(target),
            usual_convention,
            at,
            shared: Vec::new(),
            symbols: RefCell::default(),
            last_relaned: Cell::new(None),
            scratch: Cell::new(None),
        }
    }

    pub fn refuse<T>(&self, construct: impl std::fmt::Display) -> Result<T> {
        Err(Error::new(self.at, format!("lanec can't compile {construct}")))
    }

    #[inline]
    pub fn supports(&self, op: Op, ty: Ty) -> bool {
        self.backend.supports(&op, ty)
    }

    /// Whether folding `value` into the instruction being lowered would leave it with no other use.
    pub fn is_exclusive(&self, value: Value) -> bool {
        self.b.is_local(value) && self.shared.get(value.index()) != Some(&true)
    }
}
