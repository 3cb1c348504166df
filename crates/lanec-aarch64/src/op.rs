//! What selection hands to the register allocator, and the registers that it may use.

use crate::isa::Inst;
use lanec_codegen::RegisterFile;
use lanec_lir::{Atomic, SlotId, SymbolId};

/// Holds a number or a page for the very next instruction.
pub const SCRATCH: u8 = 16;
/// Holds an address whose offset did not fit its instruction.
pub const FAR_BASE: u8 = 17;
pub const FRAME_POINTER: u8 = 29;
pub const LINK: u8 = 30;

/// `x0` to `x15` and `x19` to `x28`. Some platforms keep `x18` for themselves.
pub const GPRS: RegisterFile = RegisterFile { allocatable: 0x1ff8_ffff, callee_saved: 0x1ff8_0000, saved_bytes: 8 };
/// A callee preserves only the low halves of `v8` to `v15`.
pub const VECTORS: RegisterFile = RegisterFile { allocatable: u32::MAX, callee_saved: 0xff00, saved_bytes: 8 };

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
    Call(Option<SymbolId>),
    Return,
}
