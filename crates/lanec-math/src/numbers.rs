//! The two formats of floats, and constants that differ between them.

use lanec_ir::Scalar;

pub struct Numbers {
    pub float: &'static [f32],
    pub double: &'static [f64],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Float,
    Double,
}

impl Format {
    pub fn choose<T>(self, float: T, double: T) -> T {
        if self == Self::Float { float } else { double }
    }

    pub fn scalar(self) -> Scalar {
        self.choose(Scalar::Float, Scalar::Double)
    }

    pub fn width(self) -> u32 {
        self.choose(32, 64)
    }

    pub fn fraction_bits(self) -> u32 {
        self.choose(23, 52)
    }

    pub fn precision(self) -> i32 {
        self.fraction_bits() as i32 + 1
    }

    /// Also the greatest exponent.
    pub fn bias(self) -> i32 {
        self.choose(127, 1023)
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn least_normal(self) -> f64 {
        two_to(1 - self.bias())
    }

    /// Adding this to a small number rounds it to a whole one, and leaves that in the low bits of the sum.
    pub fn rounder(self) -> f64 {
        1.5 * two_to(self.fraction_bits() as i32)
    }

    pub fn bits_of(self, number: f64) -> u64 {
        self.choose((number as f32).to_bits().into(), number.to_bits())
    }

    pub fn number_of(self, bits: u64) -> f64 {
        self.choose(f32::from_bits(bits as u32).into(), f64::from_bits(bits))
    }

    pub fn list(self, numbers: &Numbers) -> Vec<f64> {
        match self {
            Self::Float => numbers.float.iter().map(|&number| number.into()).collect(),
            Self::Double => numbers.double.into(),
        }
    }

    pub fn array<const N: usize>(self, numbers: &Numbers) -> [f64; N] {
        self.list(numbers).try_into().expect("a table of this length")
    }
}

/// For the exponent of a normal double.
pub fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
