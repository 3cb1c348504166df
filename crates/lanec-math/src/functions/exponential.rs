//! Exponentials and hyperbolic functions. Each writes its result with `2^n` for a whole `n`, and a polynomial in a
//! small remainder `r`.

use crate::code::Float;
use crate::coefficients::{COSH, EXP, EXP2, EXP10, EXPM1, LN_2_PARTS, LOG10_2_PARTS, SINH};
use crate::numbers::Format;
use std::f64::consts::{LOG2_10, LOG2_E};

/// A whole number near a product.
#[derive(Clone, Copy)]
pub struct Exponent<'c> {
    pub n: Float<'c>,
    /// `n` plus the format's rounder, so its low bits are `n`.
    pub sum: Float<'c>,
}

impl<'c> Exponent<'c> {
    pub fn from_sum(sum: Float<'c>) -> Self {
        Self { n: sum - sum.format().rounder(), sum }
    }

    pub fn nearest(x: Float<'c>, factor: f64) -> Self {
        Self::from_sum(x.fma(factor, x.format().rounder()))
    }

    /// `number * 2^n`, where both are normal.
    pub fn scale(self, number: Float<'c>) -> Float<'c> {
        (number.bits() + self.sum.bits().as_exponent()).float()
    }

    /// `2^(n + offset)`, where that is normal.
    fn power(self, offset: f64) -> Float<'c> {
        self.scale(self.sum.like(offset.exp2()))
    }

    /// `number * 2^n` in two steps, so that it overflows and underflows as it should. `n` may be almost twice the
    /// greatest exponent.
    pub fn scale_widely(self, number: Float<'c>) -> Float<'c> {
        let half = Self::nearest(self.n, 0.5);
        let rest = Self { sum: self.sum - half.n, ..self };
        number * half.power(0.0) * rest.power(0.0)
    }

    /// `number * 2^n` for any `n`, and a number near 1. Far out of range, that is meaningless, and isn't used.
    pub fn scale_anywhere(self, number: Float<'c>) -> Float<'c> {
        let format = number.format();
        let far = f64::from(format.bias() + format.precision() + 3);
        let (overflows, vanishes) = (self.n.above(far), self.n.below(-far));
        // A product that underflows is slow, and the masked scores of a softmax all would.
        let near = Self::from_sum((overflows | vanishes).select(format.rounder(), self.sum));
        overflows.select(f64::INFINITY, vanishes.select(0.0, near.scale_widely(number)))
    }
}

/// Below this, `2^n` and `2^-n` are normal, even if halved or multiplied by a number near 1.
pub fn usual_exponents(format: Format) -> f64 {
    f64::from(format.bias() - 3)
}

/// `x = n ln 2 + r`
fn reduce(x: Float) -> (Exponent, Float) {
    let exponent = Exponent::nearest(x, LOG2_E);
    let [high, low] = x.format().array(&LN_2_PARTS);
    (exponent, exponent.n.fma(-low, exponent.n.fma(-high, x)))
}

/// `number * 2^n`, where `n` is near `x * factor`.
fn scaled<'c>(number: Float<'c>, exponent: Exponent<'c>, x: Float<'c>, factor: f64) -> Float<'c> {
    let is_rare = x.reaches(usual_exponents(x.format()) / factor);
    let [result] = is_rare.rarely([exponent.scale(number)], || [exponent.scale_anywhere(number)]);
    result
}

pub fn exp(x: Float) -> Float {
    let (exponent, r) = reduce(x);
    scaled(r.polynomial(&EXP).fma(r, 1.0).fma(r, 1.0), exponent, x, LOG2_E)
}

pub fn exp2(x: Float) -> Float {
    let exponent = Exponent::from_sum(x + x.format().rounder());
    scaled(exp2_near_zero(x - exponent.n), exponent, x, 1.0)
}

pub fn exp2_near_zero(r: Float) -> Float {
    r.polynomial(&EXP2).fma(r, 1.0)
}

pub fn exp10(x: Float) -> Float {
    let exponent = Exponent::nearest(x, LOG2_10);
    let [high, low] = x.format().array(&LOG10_2_PARTS);
    let r = exponent.n.fma(-low, exponent.n.fma(-high, x));
    scaled(r.polynomial(&EXP10).fma(r, 1.0), exponent, x, LOG2_10)
}

pub fn expm1_near_zero(r: Float) -> Float {
    r.plus_higher_terms(r, r.polynomial(&EXPM1))
}

/// `2^n (1 + small) - 1`, which keeps the sign of a zero.
fn less_one<'c>(exponent: Exponent<'c>, small: Float<'c>) -> Float<'c> {
    let power = exponent.power(0.0);
    small.fma(power, -(1.0 - power))
}

pub fn expm1(x: Float) -> Float {
    let (exponent, r) = reduce(x);
    let small = expm1_near_zero(r);
    let usual = less_one(exponent, small);
    let is_rare = x.reaches(usual_exponents(x.format()) / LOG2_E);
    let [result] = is_rare.rarely([usual], || [is_rare.select(exponent.scale_anywhere(small + 1.0) - 1.0, usual)]);
    result
}

#[derive(Clone, Copy, PartialEq)]
enum Hyperbolic {
    Sine,
    Cosine,
}

/// The formula for a sum of angles, on `n ln 2 + r`. It needs no division.
fn hyperbolic(magnitude: Float, function: Hyperbolic) -> Float {
    let (exponent, r) = reduce(magnitude);
    let square = r * r;
    let [odd, even] = square.polynomials([&SINH, &COSH]);
    let sinh_r = (r * square).fma(odd, r);
    let cosh_r_less_one = square * even;
    let shift = exponent.sum.bits().as_exponent();
    let half = r.like(0.5).bits();
    let (rising, falling) = ((half + shift).float(), (half - shift).float());
    let (sinh_n, cosh_n) = (rising - falling, rising + falling);
    let (own, other) = if function == Hyperbolic::Sine { (sinh_n, cosh_n) } else { (cosh_n, sinh_n) };
    let usual = own + other.fma(sinh_r, own * cosh_r_less_one);
    let is_rare = magnitude.not_below(usual_exponents(r.format()) / LOG2_E);
    let [result] = is_rare.rarely([usual], || {
        let half_exp_r = (sinh_r + cosh_r_less_one).fma(0.5, 0.5);
        [is_rare.select(exponent.scale_anywhere(half_exp_r), usual)]
    });
    result
}

pub fn sinh(x: Float) -> Float {
    hyperbolic(x.abs(), Hyperbolic::Sine).flipped_by(x.sign())
}

pub fn cosh(x: Float) -> Float {
    hyperbolic(x.abs(), Hyperbolic::Cosine)
}

pub fn tanh(x: Float) -> Float {
    let saturated = x.abs().at_most(x.format().choose(10.0, 20.0));
    let (exponent, r) = reduce(saturated + saturated);
    let grown = less_one(exponent, expm1_near_zero(r));
    (grown / (grown + 2.0)).flipped_by(x.sign())
}
