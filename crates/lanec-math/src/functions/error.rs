//! The error function and its complement. One formula covers the whole domain of each, with no choice of ranges.

use super::exponential::{Exponent, expm1_near_zero};
use crate::code::Float;
use crate::coefficients::{ERF_END, ERFC, ERFC_END, HALF_ERF, HALF_ERF_DIVISOR, LN_2_PARTS};
use std::f64::consts::LOG2_E;

pub fn erf(x: Float) -> Float {
    let format = x.format();
    let [end] = format.array(&ERF_END);
    let a = x.abs().at_most(end);
    // A plain quotient of polynomials would lose several bits near 1. There, the error in `v` counts only by its
    // square.
    let square = a * a;
    let [dividend, divisor] = square.polynomials([&HALF_ERF, &HALF_ERF_DIVISOR]);
    let v = a.fma(dividend / divisor.fma(square, 1.0), a);
    // Sums leave the multipliers free.
    let twice = v + v;
    ((twice + twice) / v.fma(v, 4.0)).flipped_by(x.sign())
}

pub fn erfc(x: Float) -> Float {
    let format = x.format();
    let [end] = format.array(&ERFC_END);
    let a = x.abs().at_most(end);
    let divisor = a + 2.0;
    let w = 1.0 / divisor;
    // `w` is exact for a slightly different `a`. This is the difference, relative to the divisor.
    let miss = (a - (divisor - 2.0)).fma(w, divisor.fma(w, -1.0));
    // How the logarithm of `e^(a^2) erfc a` falls with that of the divisor, roughly: from 2.26 at 0 to 1 far out.
    let slope = w.horner(&[1.0, 2.8, -0.6]);
    let smooth = w.fma(-4.0, 1.0).polynomial(&ERFC);

    // The square is large, so it is never rounded before the multiple of `ln 2` is taken from it.
    let exponent = Exponent::nearest((-a).fma(a, smooth), LOG2_E);
    let [high, low] = format.array(&LN_2_PARTS);
    let r = (-a).fma(a, exponent.n * -high) + smooth;
    let r = r - exponent.n.fma(low, miss * slope);
    let tail = exponent.scale_widely(w.fma(expm1_near_zero(r), w));
    x.below(0.0).select(2.0 - tail, tail)
}
