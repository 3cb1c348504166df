//! `cbrt` and `hypot`. Arguments whose powers would leave the normal range are scaled on the cold path.

use crate::code::Float;
use crate::numbers::{Format, two_to};

/// The least number whose rounding errors are normal.
fn least_usual(format: Format) -> f64 {
    format.least_normal() * two_to(format.precision())
}

/// `a^(-1/3)` within 3.5%. The bits of a float are nearly its logarithm, and their third is taken as a float's.
fn estimate_inverse_cube_root(a: Float) -> Float {
    /// Centres the error of reading bits as a logarithm.
    const OFFSET: f64 = 0.0496;
    let format = a.format();
    let dropped = format.width() - format.fraction_bits() + 1;
    let unit = two_to(format.fraction_bits() as i32);
    let one = two_to((format.fraction_bits() - dropped) as i32) * (f64::from(format.bias()) - OFFSET);
    let logarithm = (a.bits() >> u64::from(dropped) | format.bits_of(unit)).float();
    (logarithm.fma(-1.0 / 3.0, (unit + one) * 4.0 / 3.0).bits() << u64::from(dropped)).float()
}

fn usual_cube_root(a: Float) -> Float {
    // The series of `(1 - miss)^(-1/3)` gives 16 bits, and then Newton's step doubles them.
    let steps: &[&[f64]] = &[&[1.0 / 3.0, 2.0 / 9.0, 14.0 / 81.0], &[1.0 / 3.0]];
    let mut inverse = estimate_inverse_cube_root(a);
    for series in &steps[..a.format().choose(1, 2)] {
        let miss = (-(a * inverse)).fma(inverse * inverse, 1.0);
        inverse = (inverse * miss).fma(miss.horner(series), inverse);
    }
    let inverse_square = inverse * inverse;
    let root = a * inverse_square;
    (-(root * root)).fma(root, a).fma(inverse_square * (1.0 / 3.0), root)
}

pub fn cbrt(x: Float) -> Float {
    let format = x.format();
    let a = x.abs();
    let usual = usual_cube_root(a);
    let [root] = a.bits().is_outside(least_usual(format), f64::INFINITY).rarely([usual], || {
        let tiny = usual_cube_root(a * two_to(3 * format.precision())) * two_to(-format.precision());
        let is_own_root = a.equals(0.0) | a.not_below(f64::INFINITY);
        [is_own_root.select(a + a, a.below(least_usual(format)).select(tiny, usual))]
    });
    root.flipped_by(x.sign())
}

pub fn hypot<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    let format = x.format();
    let sum = x.fma(x, y * y);
    let usual = sum.sqrt();
    let is_rare = sum.bits().is_outside(least_usual(format), f64::INFINITY);
    let [result] = is_rare.rarely([usual], || {
        let step = format.bias() * 3 / 4;
        let scale = sum.below(1.0).select(two_to(step), two_to(-step));
        let (a, b) = (x * scale, y * scale);
        // An infinity outweighs a NaN.
        let is_infinite = x.abs().equals(f64::INFINITY) | y.abs().equals(f64::INFINITY);
        [is_infinite.select(f64::INFINITY, is_rare.select(a.fma(a, b * b).sqrt() / scale, usual))]
    });
    result
}
