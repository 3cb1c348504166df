//! `x^y = 2^(y log2 x)`. The product can reach the greatest exponent, and its absolute error is the result's relative
//! one, so the logarithm is kept as the sum of two floats.

use super::exponential::{Exponent, exp2, exp2_near_zero, exp10, usual_exponents};
use super::logarithm::{is_unusual, split_any, split_normal};
use crate::code::Float;
use crate::coefficients::{POW_LOG, POW_LOG_CUBIC_PARTS, POW_LOG_LINEAR_PARTS};
use crate::numbers::Format;

/// `high + low`, where `low` is about as small as the rounding error of `high`.
#[derive(Clone, Copy)]
struct Pair<'c> {
    high: Float<'c>,
    low: Float<'c>,
}

impl<'c> Pair<'c> {
    /// `a * b + addend`, where the product is at most half of an addend that isn't zero.
    fn multiply_add(a: Float<'c>, b: Float<'c>, addend: Float<'c>) -> Self {
        let high = a.fma(b, addend);
        Self { high, low: a.fma(b, addend - high) }
    }

    /// The same for pairs.
    fn times_plus(self, other: Self, addend: Float<'c>) -> Self {
        let Self { high, low } = Self::multiply_add(self.high, other.high, addend);
        Self { high, low: self.high.fma(other.low, self.low.fma(other.high, low)) }
    }

    fn plus_tiny(self, tiny: f64) -> Self {
        Self { low: self.low + tiny, ..self }
    }
}

/// `e + log2 m`, by the series in `s = (m - 1) / (m + 1)`.
fn precise_log2<'c>(exponent: Float<'c>, significand: Float<'c>) -> Pair<'c> {
    let f = significand - 1.0;
    let inverse = 1.0 / (significand + 1.0);
    let high = f * inverse;
    let s = Pair { high, low: (-high).fma(f, high.fma(-2.0, f)) * inverse };
    let high = s.high * s.high;
    let square = Pair { high, low: (s.high + s.high).fma(s.low, s.high.fma(s.high, -high)) };

    let [cubic, cubic_low] = f.format().array(&POW_LOG_CUBIC_PARTS);
    let [linear, linear_low] = f.format().array(&POW_LOG_LINEAR_PARTS);
    let series = Pair::multiply_add(square.high, square.high.polynomial(&POW_LOG), f.like(cubic)).plus_tiny(cubic_low);
    let series = square.times_plus(series, f.like(linear)).plus_tiny(linear_low);
    s.times_plus(series, exponent)
}

pub fn pow<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    let format = x.format();
    let is_unusual = is_unusual(x);
    let [exponent, significand] = is_unusual.rarely(split_normal(x), || split_any(x.abs()));
    let log = precise_log2(exponent, significand);
    let exponent = Exponent::from_sum(y.fma(log.high, format.rounder()));
    let near_one = exp2_near_zero(y.fma(log.low, y.fma(log.high, -exponent.n)));
    let is_rare = is_unusual | exponent.n.reaches(usual_exponents(format));
    let [result] = is_rare.rarely([exponent.scale(near_one)], || [special(x, y, exponent.scale_anywhere(near_one))]);
    result
}

/// C's rules for a negative base, and for what is 1 even beside an infinity or a NaN.
fn special<'c>(x: Float<'c>, y: Float<'c>, magnitude: Float<'c>) -> Float<'c> {
    let is_whole = y.round().equals(y);
    let half = y * 0.5;
    let is_odd = is_whole & !half.round().equals(half);
    let is_one = y.equals(0.0) | x.equals(1.0) | x.equals(-1.0) & is_whole;
    let signed = is_one.select(1.0, magnitude).flipped_by(is_odd.select(x, 0.0).sign());
    (x.below(0.0) & x.above(f64::NEG_INFINITY) & !is_whole).select(f64::NAN, signed)
}

/// A cheaper form for this exponent, if there is one.
pub fn with_constant_exponent(x: Float, y: f64) -> Option<Float> {
    /// Whole powers of a float up to here are exact enough in doubles, and take fewer operations than a logarithm.
    const GREATEST_WHOLE: f64 = 64.0;
    // A fractional power of minus zero or minus infinity is that of its magnitude.
    let base = || x.equals(f64::NEG_INFINITY).select(f64::INFINITY, x + 0.0);
    Some(match y {
        0.0 => x.like(1.0),
        1.0 | 2.0 | 3.0 | 4.0 => whole_power(x, y as u32),
        -1.0 | -2.0 => whole_power(1.0 / x, -y as u32),
        0.5 | 1.5 | 2.5 => {
            let base = base();
            (0..y as u32).fold(base.sqrt(), |product, _| product * base)
        }
        -0.5 => 1.0 / base().sqrt(),
        -1.5 => {
            let base = base();
            1.0 / base / base.sqrt()
        }
        _ if x.format() == Format::Float && y.fract() == 0.0 && y.abs() <= GREATEST_WHOLE => {
            let power = whole_power(x.to(Format::Double), y.abs() as u32);
            if y < 0.0 { 1.0 / power } else { power }.to(Format::Float)
        }
        _ => return None,
    })
}

/// A cheaper form for this base, if there is one.
pub fn with_constant_base(x: f64, y: Float) -> Option<Float> {
    match x {
        2.0 => Some(exp2(y)),
        10.0 => Some(exp10(y)),
        _ => None,
    }
}

fn whole_power(x: Float, exponent: u32) -> Float {
    (0..exponent.ilog2()).rev().fold(x, |power, bit| {
        let square = power * power;
        if exponent >> bit & 1 == 1 { square * x } else { square }
    })
}
