//! The A64 instructions that lanec uses.
//!
//! Each row of one table names a [`Form`], which lists the instruction's fields. The encoder, the printer, the
//! register constraints and the peephole pass all walk that list, so they cannot disagree.

mod encode;
mod form;
pub mod immediate;
mod print;
mod table;
#[cfg(test)]
mod tests;

pub use form::{Field, Form, View};
pub use table::Code;

/// The operands' registers: the written ones first, then the rest in the order of the fields.
pub type Registers = [u8; 9];

/// The stack pointer or the zero register, as the field has it.
pub const SP: u8 = 31;
pub const ZR: u8 = 31;

/// An instruction without its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub code: Code,
    /// The log2 of the bytes in a lane, register or access; the narrow side where there are two.
    pub size: u8,
    /// All 16 bytes of a vector; the upper half in a long or narrow form; `x` beside a float register.
    pub q: bool,
    /// A lane, a condition or a kind of shift.
    pub aux: u8,
    pub mode: Mode,
    pub imm: i32,
}

/// How an address is formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Offset,
    PreIndex,
    PostIndex,
    /// The low bits of a symbol's address, which a relocation supplies.
    Symbol,
    /// One more register, scaled by the size if `imm` is 1.
    Index(Extend),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extend {
    Uxtb,
    Uxth,
    Uxtw,
    Uxtx,
    Sxtb,
    Sxth,
    Sxtw,
}

impl Extend {
    /// From a byte, a halfword or a word.
    pub fn of(signed: bool, size: u8) -> Self {
        use self::Extend::*;
        [[Uxtb, Uxth, Uxtw], [Sxtb, Sxth, Sxtw]][usize::from(signed)][usize::from(size)]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
}

impl Condition {
    pub fn negated(self) -> Self {
        use Condition::*;
        [Ne, Eq, Lo, Hs, Pl, Mi, Vc, Vs, Ls, Hi, Lt, Ge, Le, Gt][self as usize]
    }

    /// NZCV flags under which it holds.
    pub fn satisfying_flags(self) -> u8 {
        use Condition::*;
        match self {
            Eq | Le => 4,
            Hs | Hi => 2,
            Mi | Lt => 8,
            Vs => 1,
            Ne | Lo | Pl | Vc | Ls | Ge | Gt => 0,
        }
    }
}

impl Code {
    pub const fn at(self, size: u8, q: bool) -> Inst {
        Inst { code: self, size, q, aux: 0, mode: Mode::Offset, imm: 0 }
    }

    pub const fn sized(self, size: u8) -> Inst {
        self.at(size, false)
    }

    /// The instruction that does two of these loads or stores.
    pub fn paired(self) -> Option<Self> {
        match self {
            Self::Ldr => Some(Self::Ldp),
            Self::Str => Some(Self::Stp),
            Self::LdrVector => Some(Self::LdpVector),
            Self::StrVector => Some(Self::StpVector),
            _ => None,
        }
    }

    /// On `x` registers, or without any size.
    pub const fn x(self) -> Inst {
        self.sized(3)
    }
}

impl Inst {
    pub const fn imm(self, imm: i32) -> Self {
        Self { imm, ..self }
    }

    pub const fn aux(self, aux: u8) -> Self {
        Self { aux, ..self }
    }

    pub const fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    pub fn form(self) -> &'static Form {
        self.code.row().form
    }

    /// Whether the row has this size.
    pub fn exists(self) -> bool {
        self.code.row().shapes >> (self.size * 2 + u8::from(self.q)) & 1 == 1
    }

    /// Each field with the position of its first operand.
    pub fn fields(self) -> impl Iterator<Item = (Field, usize)> {
        self.form().fields.iter().scan(0, move |next, &field| {
            let first = *next;
            *next += field.operands(self);
            Some((field, first))
        })
    }

    pub fn operand_count(self) -> usize {
        self.form().fields.iter().map(|field| field.operands(self)).sum()
    }

    /// The bits in a lane or register.
    fn bits(self) -> u32 {
        8 << self.size
    }

    /// The bytes that a structure load or store moves, which is what it post-indexes by.
    pub fn structure_bytes(self) -> i32 {
        match self.form().fields[0] {
            Field::List(_, count, form::View::Same) => i32::from(count) * (8 << u8::from(self.q)),
            Field::List(_, count, _) | Field::LaneList(count) => i32::from(count) << self.size,
            _ => 0,
        }
    }
}
