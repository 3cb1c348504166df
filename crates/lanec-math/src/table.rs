//! Each intrinsic's formula, and what it takes.

use crate::code::Float;
use crate::functions::{circular, error, exponential, inverse, logarithm, power, roots};
use lanec_ir::Intrinsic;
use lanec_target::Target;

#[derive(Clone, Copy)]
pub enum Formula {
    Unary(fn(Float) -> Float),
    Binary(for<'c> fn(Float<'c>, Float<'c>) -> Float<'c>),
    /// One argument and two results.
    Pair(fn(Float) -> [Float; 2]),
}

pub struct Row {
    pub formula: Formula,
    /// The vector operations of the hot path, for `float` and for `double`.
    pub operations: (u32, u32),
    /// About how many vectors the hot path keeps at once.
    live: u32,
}

impl Row {
    /// How many registers to compute side by side.
    pub fn registers(&self, target: &Target) -> u32 {
        if 4 * self.live <= target.vector_registers() { 4 } else { 2 }
    }
}

pub fn formula(intrinsic: Intrinsic) -> Option<Row> {
    use Formula::*;
    let (formula, operations, live) = match intrinsic {
        Intrinsic::Exp => (Unary(exponential::exp), (15, 21), 5),
        Intrinsic::Exp2 => (Unary(exponential::exp2), (14, 20), 5),
        Intrinsic::Exp10 => (Unary(exponential::exp10), (15, 21), 5),
        Intrinsic::Expm1 => (Unary(exponential::expm1), (17, 23), 5),
        Intrinsic::Sinh => (Unary(exponential::sinh), (25, 29), 6),
        Intrinsic::Cosh => (Unary(exponential::cosh), (23, 27), 6),
        Intrinsic::Tanh => (Unary(exponential::tanh), (23, 31), 5),
        Intrinsic::Log => (Unary(logarithm::log), (20, 24), 5),
        Intrinsic::Log2 => (Unary(logarithm::log2), (20, 24), 5),
        Intrinsic::Log10 => (Unary(logarithm::log10), (22, 26), 5),
        Intrinsic::Log1p => (Unary(logarithm::log1p), (26, 30), 6),
        Intrinsic::Pow => (Binary(power::pow), (54, 68), 10),
        Intrinsic::Cbrt => (Unary(roots::cbrt), (23, 28), 5),
        Intrinsic::Hypot => (Binary(roots::hypot), (10, 14), 3),
        Intrinsic::Sin => (Unary(circular::sin), (16, 21), 5),
        Intrinsic::Cos => (Unary(circular::cos), (18, 23), 5),
        Intrinsic::SinCos => (Pair(circular::sin_cos), (24, 30), 5),
        Intrinsic::Tan => (Unary(circular::tan), (20, 26), 5),
        Intrinsic::Asin => (Unary(inverse::asin), (20, 32), 6),
        Intrinsic::Acos => (Unary(inverse::acos), (23, 35), 6),
        Intrinsic::Atan => (Unary(inverse::atan), (22, 36), 6),
        Intrinsic::Atan2 => (Binary(inverse::atan2), (28, 42), 7),
        Intrinsic::Erf => (Unary(error::erf), (28, 38), 5),
        Intrinsic::Erfc => (Unary(error::erfc), (50, 73), 7),
        _ => return None,
    };
    Some(Row { formula, operations, live })
}
