//! The inverses of the circular functions.

use crate::code::{Float, Mask};
use crate::coefficients::{ASIN, ATAN, NARROW_ATAN};
use crate::numbers::Format;
use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

/// `asin |x|` up to 1/2. Where the mask says that `|x|` is greater, half of `acos |x|`.
fn folded_asin(x: Float) -> (Mask, Float) {
    let a = x.abs();
    let is_steep = a.above(0.5);
    let square = (a * a).at_most(a.fma(-0.5, 0.5));
    let s = is_steep.select(square.sqrt(), a);
    (is_steep, (s * square).fma(square.polynomial(&ASIN), s))
}

pub fn asin(x: Float) -> Float {
    let (is_steep, angle) = folded_asin(x);
    is_steep.select(angle.fma(-2.0, FRAC_PI_2), angle).flipped_by(x.sign())
}

pub fn acos(x: Float) -> Float {
    let (is_steep, angle) = folded_asin(x);
    let angle = angle.flipped_by(x.sign());
    is_steep.select(angle.fma(2.0, x.below(0.0).select(PI, 0.0)), FRAC_PI_2 - angle)
}

/// The angle of a slope up to 1, from the axis that `is_steep` chooses.
fn first_quadrant<'c>(slope: Float<'c>, is_steep: Mask<'c>) -> Float<'c> {
    let square = slope * slope;
    let angle = (slope * square).fma(square.polynomial(&ATAN), slope);
    is_steep.select(FRAC_PI_2 - angle, angle)
}

pub fn atan(x: Float) -> Float {
    let a = x.abs();
    if x.format() == Format::Float {
        return first_quadrant(a.at_most(1.0 / a), a.above(1.0)).flipped_by(x.sign());
    }
    // Doubles measure from the nearest of 0, 45 and 90 degrees, which saves eight terms for a few masks and sums.
    let (is_rising, is_steep) = (x.reaches(0.5), x.reaches(2.0));
    let slope =
        (is_steep.select(0.0, a) - is_rising.select(1.0, 0.0)) / (is_steep.select(0.0, 1.0) + is_rising.select(a, 0.0));
    let square = slope * slope;
    let start = is_rising.select(FRAC_PI_4, 0.0) + is_steep.select(FRAC_PI_4, 0.0);
    (start + (slope * square).fma(square.polynomial(&NARROW_ATAN), slope)).flipped_by(x.sign())
}

pub fn atan2<'c>(y: Float<'c>, x: Float<'c>) -> Float<'c> {
    let (rise, run) = (y.abs(), x.abs());
    let slope = rise.at_most(run) / run.at_least(rise);
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let [slope] =
        slope.is_nan().rarely([slope], || [rise.equals(run).select(rise.equals(0.0).select(0.0, 1.0), slope)]);
    let angle = first_quadrant(slope, rise.above(run));
    x.bits().is_negative().select(PI - angle, angle).flipped_by(y.sign())
}
