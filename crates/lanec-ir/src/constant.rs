//! Constants. Their type is kept beside them, by the instruction or global that holds them.

use crate::{Flags, Op, SymbolId, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A scalar of up to 64 bits, zero-extended; for a vector, the same in every lane. Floats are their bits in
    /// their own format. `null` and the `zeroinitializer` of a scalar or vector are `Bits(0)`.
    Bits(u64),
    /// A vector whose lanes are each [`Constant::Bits`], `Undef`, `Poison` or, rarely, something else; or the
    /// members of an array or a struct.
    Members(Box<[Constant]>),
    /// The `zeroinitializer` of an array or a struct.
    Zero,
    Undef,
    Poison,
    /// An array of `i8`.
    Bytes(Box<[u8]>),
    /// A scalar wider than 64 bits, least significant word first.
    Wide(Box<[u64]>),
    /// The address of a function or a global.
    Symbol(SymbolId),
    Expr(Box<ConstantExpr>),
    /// What lanec only passes through, as it is spelled: metadata, inline assembly, `blockaddress`, `none`.
    Opaque(Box<str>),
}

/// A cast, a `getelementptr` or arithmetic, on constants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstantExpr {
    pub op: Op,
    pub flags: Flags,
    pub args: Box<[(Type, Constant)]>,
}

impl Constant {
    /// One lane of a vector constant. Anything that is the same in all lanes gives itself.
    pub fn lane(&self, index: usize) -> &Constant {
        if let Self::Members(lanes) = self { &lanes[index] } else { self }
    }

    /// The bits of a scalar, or of a vector whose defined lanes all agree.
    pub fn splat(&self) -> Option<u64> {
        match self {
            Self::Bits(bits) => Some(*bits),
            Self::Members(lanes) => {
                let mut defined = lanes.iter().filter(|lane| !lane.is_undefined());
                let first = defined.next()?;
                let Self::Bits(bits) = first else { return None };
                defined.all(|lane| lane == first).then_some(*bits)
            }
            _ => None,
        }
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undef | Self::Poison)
    }
}

/// Negates a two's complement number whose least significant word comes first.
pub(crate) fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}
