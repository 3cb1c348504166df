//! The types of the values that a call can pass.

use lanec_ir::{Scalar, Type};
use std::fmt;

/// The type of a number, or of each number in a vector or a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// An integer of 1 to 64 bits. The IR doesn't say whether it is signed.
    Int(u16),
    /// IEEE 754's binary16.
    Half,
    /// The upper half of a `Float`.
    BFloat,
    /// `f32`.
    Float,
    /// `f64`.
    Double,
    /// A pointer as a number.
    Address,
}

impl Lane {
    pub(crate) fn of(scalar: Scalar) -> Option<Self> {
        match scalar {
            Scalar::Int(bits @ ..=64) => Some(Self::Int(bits)),
            Scalar::Half => Some(Self::Half),
            Scalar::BFloat => Some(Self::BFloat),
            Scalar::Float => Some(Self::Float),
            Scalar::Double => Some(Self::Double),
            Scalar::Ptr(_) => Some(Self::Address),
            _ => None,
        }
    }

    /// The bits that count.
    pub fn bits(self) -> u16 {
        match self {
            Self::Int(bits) => bits,
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double | Self::Address => 64,
        }
    }

    /// The bytes that one takes in a call's buffer: 1, 2, 4 or 8.
    pub fn size(self) -> usize {
        usize::from(self.bits().next_power_of_two().max(8) / 8)
    }

    /// Whether it is one of the four floating-point types.
    pub fn is_float(self) -> bool {
        !matches!(self, Self::Int(_) | Self::Address)
    }

    /// The type in which it lies in a call's buffer.
    pub(crate) fn stored(self) -> Scalar {
        match self {
            Self::Int(_) | Self::Address => Scalar::Int(8 * self.size() as u16),
            Self::Half => Scalar::Half,
            Self::BFloat => Scalar::BFloat,
            Self::Float => Scalar::Float,
            Self::Double => Scalar::Double,
        }
    }
}

/// As the IR spells it.
impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Half => f.write_str("half"),
            Self::BFloat => f.write_str("bfloat"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Address => f.write_str("ptr"),
        }
    }
}

/// How a parameter or a result is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The address of a buffer. Only a parameter has this kind.
    Pointer,
    /// One number, by value.
    Number(Lane),
    /// This many numbers, by value.
    Vector(Lane, usize),
}

impl Kind {
    pub(crate) fn of_result(ty: Type) -> Option<Self> {
        let lane = Lane::of(ty.element()?)?;
        Some(if ty.is_vector() { Self::Vector(lane, ty.lanes() as usize) } else { Self::Number(lane) })
    }

    pub(crate) fn of_param(ty: Type) -> Option<Self> {
        match ty {
            Type::PTR => Some(Self::Pointer),
            _ if ty.is_pointer() => None,
            _ => Self::of_result(ty),
        }
    }

    /// The type and the count of the numbers that are passed by value.
    pub fn numbers(self) -> Option<(Lane, usize)> {
        match self {
            Self::Pointer => None,
            Self::Number(lane) => Some((lane, 1)),
            Self::Vector(lane, count) => Some((lane, count)),
        }
    }
}

/// As the IR spells it.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pointer => f.write_str("ptr"),
            Self::Number(lane) => lane.fmt(f),
            Self::Vector(lane, count) => write!(f, "<{count} x {lane}>"),
        }
    }
}
