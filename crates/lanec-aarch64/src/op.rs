//! What selection hands to the register allocator, and the registers that have fixed roles.

use crate::isa::Inst;
use lanec_lir::{Atomic, CallId, SlotId, SymbolId};

/// Holds a number or a page for the very next instruction.
pub const SCRATCH: u8 = 16;
/// Holds an address whose offset did not fit its instruction.
pub const FAR_BASE: u8 = 17;
pub const FRAME_POINTER: u8 = 29;
pub const LINK: u8 = 30;

/// A part of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Slot(SlotId),
    Incoming,
    Outgoing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `zeros` has a bit for each position that is register 31, and so has no operand. An offset may be of any size.
    Inst {
        inst: Inst,
        zeros: u8,
    },
    /// A load, a store or an `AddImm` whose last register is 31 and stands for the start of `area`.
    Local {
        inst: Inst,
        zeros: u8,
        area: Area,
    },
    Number(u64),
    /// A `dup` or an `fmov` of a number.
    FromNumber {
        inst: Inst,
        number: u64,
    },
    Pool {
        offset: u32,
        size: u8,
    },
    Address(SymbolId),
    /// A loop around an exclusive load and store of `1 << size` bytes. Operands: the old value, then the arguments.
    Exclusive {
        access: Atomic,
        size: u8,
    },
    /// Operands: the address of the new stack, and its size.
    StackAllocate {
        align: u32,
    },
    StackSave,
    StackRestore,
    /// Without a symbol, the address is the last operand.
    Call(CallId),
    Return,
}
