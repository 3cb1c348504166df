//! The types of elements.

use lanec_ir::Scalar;
use std::fmt;

/// An element's type. A `Bool` takes a byte in memory, of which any but zero is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl DType {
    pub const fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether it holds negative numbers.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::F32 | Self::F64)
    }

    /// Its type in a register.
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::Int(1),
            Self::F32 => Scalar::Float,
            Self::F64 => Scalar::Double,
            _ => Scalar::Int(8 * self.bytes() as u16),
        }
    }

    /// Its type in memory.
    pub(crate) fn stored(self) -> Scalar {
        if self == Self::Bool { Scalar::Int(8) } else { self.scalar() }
    }

    /// The bits that hold a value.
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.scalar().bits())
    }

    /// The bits of a number, which must be whole unless this is a float.
    pub fn bits_of(self, number: f64) -> u64 {
        match self {
            Self::F32 => (number as f32).to_bits().into(),
            Self::F64 => number.to_bits(),
            _ => number as i64 as u64 & self.mask(),
        }
    }

    /// The number that these bits hold, or the nearest to it.
    pub(crate) fn number_of(self, bits: u64) -> f64 {
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            _ if self.is_signed() => lanec_ir::bits::sign_extended(bits, self.scalar().bits()) as f64,
            _ => bits as f64,
        }
    }

    /// The bits of the least and the greatest value.
    pub(crate) fn bounds(self) -> [u64; 2] {
        match self {
            Self::F32 | Self::F64 => [f64::NEG_INFINITY, f64::INFINITY].map(|bound| self.bits_of(bound)),
            _ if self.is_signed() => [self.mask() / 2 + 1, self.mask() / 2],
            _ => [0, self.mask()],
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
