//! Logarithms. Each splits its argument into `2^e m`, with `m` within a factor of the root of 2 from 1.

use crate::code::{Float, Mask};
use crate::coefficients::{LOG, LOG_OF_RATIO, LOG10_2_PARTS};
use crate::numbers::{Format, two_to};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

/// `e` and `m`. For any other `x` than a positive normal one, they are meaningless but finite.
pub fn split_normal(x: Float) -> [Float; 2] {
    let format = x.format();
    let least = format.bits_of(FRAC_1_SQRT_2);
    let excess = x.bits() - least;
    let significand = (excess & ((1 << format.fraction_bits()) - 1)) + least;
    [excess.signed_exponent(), significand.float()]
}

pub fn is_unusual(x: Float) -> Mask {
    x.bits().is_outside(x.format().least_normal(), f64::INFINITY)
}

/// `e`, or the logarithm itself where that isn't finite. It then passes through the sum with the logarithm of `m`.
fn or_limit<'c>(exponent: Float<'c>, x: Float<'c>) -> Float<'c> {
    let otherwise = x.equals(0.0).select(f64::NEG_INFINITY, x.above(0.0).select(x, f64::NAN));
    (x.above(0.0) & x.below(f64::INFINITY)).select(exponent, otherwise)
}

/// `e` and `m` for any `x`.
pub fn split_any(x: Float) -> [Float; 2] {
    let precision = x.format().precision();
    let is_tiny = x.below(x.format().least_normal());
    let [exponent, significand] = split_normal(is_tiny.select(x * two_to(precision), x));
    [or_limit(exponent - is_tiny.select(f64::from(precision), 0.0), x), significand]
}

/// `ln(1 + f)`
fn log_near_one(f: Float) -> Float {
    match f.format() {
        Format::Float => (f * f).fma(f.polynomial(&LOG), f),
        Format::Double => {
            // As `2s = f - s f`, the rounding of `s` reaches only the smaller term.
            let s = f / (f + 2.0);
            let square = s * s;
            s.fma(square.fma(square.polynomial(&LOG_OF_RATIO), -f), f)
        }
    }
}

/// `e` and `ln m`.
fn reduce(x: Float) -> (Float, Float) {
    let [exponent, significand] = is_unusual(x).rarely(split_normal(x), || split_any(x));
    (exponent, log_near_one(significand - 1.0))
}

pub fn log(x: Float) -> Float {
    let (exponent, rest) = reduce(x);
    exponent.fma(LN_2, rest)
}

pub fn log2(x: Float) -> Float {
    let (exponent, rest) = reduce(x);
    rest.fma(LOG2_E, exponent)
}

pub fn log10(x: Float) -> Float {
    let (exponent, rest) = reduce(x);
    let [high, low] = x.format().array(&LOG10_2_PARTS);
    exponent.fma(high, rest.fma(LOG10_E, exponent * low))
}

/// `e` and `m - 1` for `1 + x`. Only `e` comes from the rounded sum.
fn split_successor<'c>(x: Float<'c>, sum: Float<'c>) -> [Float<'c>; 2] {
    let [exponent, significand] = split_normal(sum);
    let inverse_power = (significand.bits() - sum.bits() + x.format().bits_of(1.0)).float();
    [exponent, x.fma(inverse_power, inverse_power - 1.0)]
}

pub fn log1p(x: Float) -> Float {
    let format = x.format();
    let sum = x + 1.0;
    let usual = split_successor(x, sum);
    // From here on, `2^-e` might not be normal, and the 1 is lost anyway.
    let is_rare = sum.bits().is_outside(format.least_normal(), two_to(format.bias() - 2));
    let [exponent, f] = is_rare.rarely(usual, || {
        let significand = split_normal(sum)[1];
        [or_limit(usual[0], sum), is_rare.select(significand - 1.0, usual[1])]
    });
    (exponent.fma(LN_2, log_near_one(f)).bits() | x.sign()).float()
}
