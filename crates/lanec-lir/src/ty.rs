//! What an instruction makes.

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Int,
    /// Vectors, and scalar floats in lane 0.
    Vector,
    /// AVX-512's `k` registers, a bit for each lane.
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Lane {
    pub fn bytes(self) -> u32 {
        1 << self.log_bytes()
    }

    #[inline]
    fn log_bytes(self) -> u32 {
        match self {
            Self::I8 => 0,
            Self::I16 => 1,
            Self::I32 | Self::F32 => 2,
            Self::I64 | Self::F64 => 3,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// The integer lane of the same size.
    pub fn as_int(self) -> Self {
        Self::int(self.bytes())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer lane of 1, 2, 4 or 8 bytes.
    pub fn int(bytes: u32) -> Self {
        [Self::I8, Self::I16, Self::I32, Self::I64][bytes.ilog2() as usize]
    }
}

/// - [`Class::Int`]: one `I32` or `I64`. Narrower integers ride in an `I32`.
/// - [`Class::Vector`]: one float, or 16, 32 or 64 bytes of lanes on x86 and 8 or 16 bytes on AArch64.
/// - [`Class::Mask`]: the lanes of the vector that it governs. Bits past `count` are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub class: Class,
    pub lane: Lane,
    pub count: u8,
}

impl Ty {
    pub const VOID: Self = Self { class: Class::Int, lane: Lane::I8, count: 0 };
    pub const I32: Self = Self { class: Class::Int, lane: Lane::I32, count: 1 };
    pub const I64: Self = Self { class: Class::Int, lane: Lane::I64, count: 1 };
    pub const F32: Self = Self { class: Class::Vector, lane: Lane::F32, count: 1 };
    pub const F64: Self = Self { class: Class::Vector, lane: Lane::F64, count: 1 };

    pub fn vector(lane: Lane, bytes: u32) -> Self {
        Self { class: Class::Vector, lane, count: (bytes >> lane.log_bytes()) as u8 }
    }

    pub fn bytes(self) -> u32 {
        self.lane.bytes() * u32::from(self.count)
    }

    pub fn is_scalar_float(self) -> bool {
        self.count == 1 && self.lane.is_float()
    }
}
