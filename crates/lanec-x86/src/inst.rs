//! A selected instruction, before it has registers.
//!
//! Its operands follow the row's arguments, with these additions: a tied row has its overwritten source second; a
//! memory argument stands as its base and index registers, if it has them; then come the write mask, and last any
//! operands that are not encoded.

use crate::table::Code;
use lanec_lir::{CallId, SlotId, SymbolId};

pub const RAX: u8 = 0;
pub const RDX: u8 = 2;
pub const RSP: u8 = 4;
pub const RBP: u8 = 5;
pub const R11: u8 = 11;

/// What the flags must say. The first sixteen have the processor's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const SIGN: Self = Self(8);
    pub const PARITY: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const GREATER_OR_EQUAL: Self = Self(13);
    pub const LESS_OR_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);
    /// Equal and no parity, which takes two instructions to test, as does its negation.
    pub const ORDERED_EQUAL: Self = Self(16);
    pub const UNORDERED_OR_UNEQUAL: Self = Self(17);

    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub fn name(self) -> &'static str {
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"][usize::from(self.0)]
    }
}

/// How an instruction becomes code once its registers are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// As its row says.
    Plain,
    /// A scalar operation whose upper lanes come from its first source, which must therefore stay first.
    Ordered,
    /// A scalar operation whose upper lanes don't matter: the destination also stands as the first source.
    Unmerged,
    /// An `add` if the destination is one of the sources, and otherwise a `lea`.
    Sum,
    /// A `test` of a register against itself, needless if the instruction that made it has set the flags.
    TestResult,
    /// `vpermt2` or `vpermi2`, by whether a table or the indices are overwritten.
    PermuteTwo,
    /// Operands: the divisor, then `rax` and `rdx`.
    Divide,
    /// Operands: the destination, what it holds if the condition in the immediate fails, and what it holds otherwise.
    MoveIf,
    /// Operands: the data, a scratch mask, the address, the mask unless it is all ones, and for a gather the lanes
    /// that stay where the mask is off.
    Indexed {
        has_mask: bool,
    },
    /// An indivisible change of memory. The operand before the address is the instruction's other one.
    Locked,
    /// The number whose low half is the immediate and whose high half is the displacement.
    Number,
    Zeros,
    Ones,
    /// Operands: the address of the new stack, and its size. The immediate is its alignment.
    StackAllocate,
    StackSave,
    StackRestore,
    Branch,
    Call,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    None,
    Register,
    Slot(SlotId),
    Incoming,
    Outgoing,
    Pool,
    Symbol(SymbolId),
    /// The symbol's entry in the global offset table.
    Got(SymbolId),
}

impl Base {
    /// Whether the address is relative to the instruction, and so can have no index.
    pub fn is_relative(self) -> bool {
        matches!(self, Self::Pool | Self::Symbol(_) | Self::Got(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Masking {
    None,
    Merge,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub code: Code,
    pub form: Form,
    pub width: u8,
    pub masking: Masking,
    /// EVEX's rounding control, if it overrides the environment's.
    pub rounding: Option<u8>,
    /// Where among the operands the memory argument stands, or [`Inst::NO_MEMORY`].
    pub memory_at: u8,
    pub broadcast: bool,
    /// Zero if there is no index.
    pub scale: u8,
    pub base: Base,
    pub displacement: i32,
    pub immediate: i32,
}

impl Inst {
    pub const NO_MEMORY: u8 = u8::MAX;

    #[inline]
    pub fn new(code: Code, width: u8) -> Self {
        Self {
            code,
            form: Form::Plain,
            width,
            masking: Masking::None,
            rounding: None,
            memory_at: Self::NO_MEMORY,
            broadcast: false,
            scale: 0,
            base: Base::None,
            displacement: 0,
            immediate: 0,
        }
    }

    pub fn formed(form: Form, code: Code, width: u8) -> Self {
        Self { form, ..Self::new(code, width) }
    }

    /// An instruction whose one source is memory at a fixed place.
    pub fn reading(code: Code, width: u8, base: Base, displacement: i32) -> Self {
        Self { memory_at: 1, base, displacement, ..Self::new(code, width) }
    }

    pub fn number(number: i64) -> Self {
        Self {
            immediate: number as i32,
            displacement: (number >> 32) as i32,
            ..Self::formed(Form::Number, Code::Mov, 8)
        }
    }

    pub fn call(call: CallId) -> Self {
        Self { immediate: call.0 as i32, ..Self::formed(Form::Call, Code::CallIndirect, 8) }
    }
}

/// The instruction that loads 4 to 64 bytes into a vector register and zeroes the rest, with its width.
#[inline]
pub fn vector_load(bytes: u8) -> (Code, u8) {
    match bytes {
        4 => (Code::MovssLoad, 16),
        8 => (Code::MovsdLoad, 16),
        _ => (Code::Movups, bytes),
    }
}

#[inline]
pub fn vector_store(bytes: u8) -> (Code, u8) {
    match bytes {
        1 => (Code::Pextrb, 16),
        2 => (Code::PextrwStore, 16),
        4 => (Code::MovssStore, 16),
        8 => (Code::MovsdStore, 16),
        _ => (Code::MovupsStore, bytes),
    }
}

/// The instruction that repeats `bytes` across `width`. From 16 bytes up, they must come from memory.
pub fn broadcast(bytes: u8, width: u8) -> Code {
    match bytes {
        1 => Code::Pbroadcastb,
        2 => Code::Pbroadcastw,
        4 => Code::Broadcastss,
        8 if width == 16 => Code::Movddup,
        8 => Code::Broadcastsd,
        16 => Code::Broadcast128,
        _ => Code::Broadcast256,
    }
}

/// The one of four things, for lanes of 1, 2, 4 and 8 bytes, that goes with `bytes`.
#[inline]
pub fn by_size<T: Copy>(bytes: impl Into<u32>, choices: [T; 4]) -> T {
    choices[bytes.into().trailing_zeros() as usize]
}

/// `vpmovzx` or `vpmovsx` between lanes of these sizes.
pub fn extension(from: u8, to: u8, is_signed: bool) -> Code {
    use Code::*;
    let choices = match (from, to) {
        (1, 2) => [Pmovzxbw, Pmovsxbw],
        (1, 4) => [Pmovzxbd, Pmovsxbd],
        (1, _) => [Pmovzxbq, Pmovsxbq],
        (2, 4) => [Pmovzxwd, Pmovsxwd],
        (2, _) => [Pmovzxwq, Pmovsxwq],
        _ => [Pmovzxdq, Pmovsxdq],
    };
    choices[usize::from(is_signed)]
}

/// `vpmov` to lanes of a smaller size.
pub fn truncation(from: u8, to: u8) -> Code {
    match (from, to) {
        (2, _) => Code::Pmovwb,
        (4, 1) => Code::Pmovdb,
        (4, _) => Code::Pmovdw,
        (_, 1) => Code::Pmovqb,
        (_, 2) => Code::Pmovqw,
        _ => Code::Pmovqd,
    }
}
