//! Sine, cosine and tangent. Each takes from its angle the nearest multiple of `pi / 2`.
//!
//! A lone sine could do with one longer polynomial over a half turn, but would then differ from that of `sincos`.

use super::huge_angle;
use crate::code::{Bits, Float};
use crate::coefficients::{COS, PI_PARTS, SIN, TAN, TAN_DIVISOR};
use crate::numbers::two_to;
use std::f64::consts::FRAC_2_PI;

/// The low bits of the number of quadrants, and the remainder.
fn reduce(x: Float) -> (Bits, Float) {
    let format = x.format();
    let sum = x.fma(FRAC_2_PI, format.rounder());
    let quadrants = sum - format.rounder();
    let r = format.list(&PI_PARTS).iter().fold(x, |r, part| quadrants.fma(-part / 2.0, r));
    // Three parts of pi are enough up to here, even for the angles that are nearest to a quadrant.
    let is_huge = x.reaches(two_to(format.choose(16, 36)));
    let [sum, r] = is_huge.rarely([sum, r], || {
        let (quadrants, remainder) = huge_angle::reduce(x);
        [is_huge.select(quadrants + format.rounder(), sum), is_huge.select(remainder, r)]
    });
    (sum.bits(), r)
}

/// The sine of the angle plus each of these numbers of quadrants.
fn waves<const N: usize>(x: Float, phases: [u64; N]) -> [Float; N] {
    let (quadrants, r) = reduce(x);
    let square = r * r;
    let [odd, even] = square.polynomials([&SIN, &COS]);
    let sine = r.plus_higher_terms(square, odd);
    let cosine = even.fma(square, 1.0);
    phases.map(|phase| {
        let quadrants = if phase == 0 { quadrants } else { quadrants + phase };
        // The bit for half a turn comes to the place of the sign.
        let turns = quadrants << u64::from(x.format().width() - 2);
        (turns + turns).is_negative().select(cosine, sine).flipped_by(turns.float().sign())
    })
}

pub fn sin(x: Float) -> Float {
    waves(x, [0])[0]
}

pub fn cos(x: Float) -> Float {
    waves(x, [1])[0]
}

pub fn sin_cos(x: Float) -> [Float; 2] {
    waves(x, [0, 1])
}

pub fn tan(x: Float) -> Float {
    let (quadrants, r) = reduce(x);
    let square = r * r;
    let [dividend, divisor] = square.polynomials([&TAN, &TAN_DIVISOR]);
    let above = r.plus_higher_terms(square, dividend);
    let below = divisor.fma(square, 1.0);
    let parity = quadrants << u64::from(x.format().width() - 1);
    let is_odd = parity.is_negative();
    (is_odd.select(below, above) / is_odd.select(above, below)).flipped_by(parity)
}
