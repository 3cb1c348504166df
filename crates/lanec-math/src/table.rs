//! Each intrinsic's formula, and what it takes.

use crate::code::Float;
use crate::functions::{circular, error, exponential, inverse, logarithm, power, roots};
use lanec_ir::Intrinsic;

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
}

pub fn formula(intrinsic: Intrinsic) -> Option<Row> {
    use Formula::*;
    let (formula, operations) = match intrinsic {
        Intrinsic::Exp => (Unary(exponential::exp), (15, 21)),
        Intrinsic::Exp2 => (Unary(exponential::exp2), (14, 20)),
        Intrinsic::Exp10 => (Unary(exponential::exp10), (15, 21)),
        Intrinsic::Expm1 => (Unary(exponential::expm1), (17, 23)),
        Intrinsic::Sinh => (Unary(exponential::sinh), (25, 29)),
        Intrinsic::Cosh => (Unary(exponential::cosh), (23, 27)),
        Intrinsic::Tanh => (Unary(exponential::tanh), (23, 31)),
        Intrinsic::Log => (Unary(logarithm::log), (20, 24)),
        Intrinsic::Log2 => (Unary(logarithm::log2), (20, 24)),
        Intrinsic::Log10 => (Unary(logarithm::log10), (22, 26)),
        Intrinsic::Log1p => (Unary(logarithm::log1p), (26, 30)),
        Intrinsic::Pow => (Binary(power::pow), (54, 68)),
        Intrinsic::Cbrt => (Unary(roots::cbrt), (23, 28)),
        Intrinsic::Hypot => (Binary(roots::hypot), (10, 14)),
        Intrinsic::Sin => (Unary(circular::sin), (21, 27)),
        Intrinsic::Cos => (Unary(circular::cos), (22, 28)),
        Intrinsic::SinCos => (Pair(circular::sin_cos), (27, 33)),
        Intrinsic::Tan => (Unary(circular::tan), (20, 26)),
        Intrinsic::Asin => (Unary(inverse::asin), (20, 32)),
        Intrinsic::Acos => (Unary(inverse::acos), (23, 35)),
        Intrinsic::Atan => (Unary(inverse::atan), (22, 36)),
        Intrinsic::Atan2 => (Binary(inverse::atan2), (28, 42)),
        Intrinsic::Erf => (Unary(error::erf), (22, 40)),
        Intrinsic::Erfc => (Unary(error::erfc), (50, 73)),
        _ => return None,
    };
    Some(Row { formula, operations })
}
