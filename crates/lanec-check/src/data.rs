//! The random contents of buffers and arguments.

use fastrand::Rng;
use lanec_interp::Lane;
use lanec_ir::Scalar;
use lanec_ir::bits::low_bits;
use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Data {
    /// Random bits, with the extremes of every width among them.
    Int,
    Float(Scalar),
    /// Whole numbers near zero, for which fusing and reordering change nothing.
    Small(Scalar),
    /// Integers of this many bytes.
    Range(usize, RangeInclusive<i64>),
}

impl std::str::FromStr for Data {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let float = |name| match name {
            "f16" => Some(Scalar::Half),
            "bf16" => Some(Scalar::BFloat),
            "f32" => Some(Scalar::Float),
            "f64" => Some(Scalar::Double),
            _ => None,
        };
        let range = || {
            let (ty, bounds) = word.split_once(':').unwrap_or(("i64", word));
            let bytes = 1 << ["i8", "i16", "i32", "i64"].iter().position(|&name| name == ty)?;
            let (low, high) = bounds.split_once("..")?;
            let range = low.parse().ok()?..=high.parse().ok()?;
            (!range.is_empty()).then_some(Self::Range(bytes, range))
        };
        let data = match word.strip_prefix("small-") {
            Some(name) => float(name).map(Self::Small),
            None if word == "int" => Some(Self::Int),
            None => float(word).map(Self::Float).or_else(range),
        };
        data.ok_or_else(|| format!("`{word}` is no kind of data"))
    }
}

impl std::fmt::Display for Data {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Int => f.write_str("int"),
            Self::Float(Scalar::BFloat) => f.write_str("bf16"),
            Self::Small(Scalar::BFloat) => f.write_str("small-bf16"),
            Self::Float(element) => write!(f, "f{}", element.bits()),
            Self::Small(element) => write!(f, "small-f{}", element.bits()),
            Self::Range(bytes, range) => write!(f, "i{}:{}..{}", bytes * 8, range.start(), range.end()),
        }
    }
}

impl Data {
    /// At least `size` bytes. Only `wild` floats include NaNs, infinities, denormals and huge numbers.
    pub fn bytes(&self, rng: &mut Rng, size: usize, wild: bool) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(size + 8);
        while bytes.len() < size {
            let (bits, count) = match self {
                Self::Int => {
                    let count = 1 << rng.u32(0..=5).min(3).min(bytes.len().trailing_zeros());
                    (integer(rng, count as u32 * 8), count)
                }
                Self::Float(element) => (float(rng, *element, wild), element.bits() as usize / 8),
                Self::Small(element) => (encode(*element, rng.i8(-2..=2).into()), element.bits() as usize / 8),
                Self::Range(count, range) => (rng.i64(range.clone()) as u64, *count),
            };
            bytes.extend(&bits.to_le_bytes()[..count]);
        }
        bytes
    }
}

fn encode(element: Scalar, number: f64) -> u64 {
    Lane::from_f64(element, number).expect("a float type").bits
}

pub(crate) fn integer(rng: &mut Rng, width: u32) -> u64 {
    let bits = match rng.u8(0..12) {
        0 => rng.i64(-2..=2) as u64,
        1 => (1u64 << (width - 1)).wrapping_sub(rng.u64(0..=1)),
        2 => (1u64 << rng.u32(0..width)).wrapping_sub(rng.u64(0..=1)),
        3 => (rng.i64(..) >> rng.u32(0..64)) as u64,
        _ => rng.u64(..),
    };
    bits & low_bits(width)
}

pub(crate) fn float(rng: &mut Rng, element: Scalar, wild: bool) -> u64 {
    let width = element.bits();
    let sign = u64::from(rng.bool()) << (width - 1);
    let infinity = encode(element, f64::INFINITY);
    let smallest_normal = 1 << infinity.trailing_zeros();
    let magnitude = match rng.u8(if wild { 0..24 } else { 8..24 }) {
        0 => infinity | (smallest_normal / 2) | rng.u64(0..2),
        1 => infinity,
        2 => rng.u64(1..smallest_normal) >> rng.u32(0..8),
        3 => [1, smallest_normal, infinity - 1][rng.usize(0..3)],
        4 | 5 => rng.u64(0..infinity),
        // At the edges of the integer types, where conversions go wrong.
        6 => {
            encode(element, 2f64.powi([7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 100, 127, 128][rng.usize(0..15)]))
                - rng.u64(0..2)
        }
        7 => encode(element, rng.f64() * 2f64.powi(rng.i32(0..66))),
        8 | 9 => 0,
        10..=13 => encode(element, rng.u8(1..=3).into()),
        14 => encode(element, f64::from(rng.u8(0..6)) + 0.5),
        15 => encode(element, rng.f64() * 300.0),
        _ => encode(element, rng.f64() * 4.0),
    };
    sign | magnitude
}
