//! Sine, cosine and tangent. Each takes from its angle the nearest point of a grid, which leaves a small remainder.

use super::huge_angle;
use crate::code::{Bits, Float};
use crate::coefficients::{COS, PI_PARTS, SIN, TAN, TAN_DIVISOR, WIDE_SIN};
use crate::numbers::{Format, two_to};
use std::f64::consts::PI;

/// The angles `(n - offset) * step * pi`, for whole `n`.
#[derive(Clone, Copy)]
pub struct Grid {
    pub step: f64,
    offset: f64,
}

const ZEROS_OF_SINE: Grid = Grid { step: 1.0, offset: 0.0 };
const ZEROS_OF_COSINE: Grid = Grid { step: 1.0, offset: 0.5 };
const QUADRANTS: Grid = Grid { step: 0.5, offset: 0.0 };

impl Grid {
    /// For the point nearest to `x * factor` steps: `n` plus the format's rounder, and `n - offset`.
    pub fn nearest(self, x: Float, factor: f64) -> [Float; 2] {
        let rounder = x.format().rounder();
        if self.offset == 0.0 {
            let sum = x.fma(factor, rounder);
            [sum, sum - rounder]
        } else {
            let sum = x.fma(factor, self.offset) + rounder;
            [sum, sum - rounder - self.offset]
        }
    }

    /// The low bits of `n`, and the remainder.
    fn reduce(self, x: Float) -> (Bits, Float) {
        let format = x.format();
        let [sum, steps] = self.nearest(x, 1.0 / (self.step * PI));
        let r = format.list(&PI_PARTS).iter().fold(x, |r, part| steps.fma(-part * self.step, r));
        // Three parts of pi are enough up to here, even for the angles that are nearest to the grid.
        let is_huge = x.reaches(two_to(format.choose(16, 36)));
        let [sum, r] = is_huge.rarely([sum, r], || {
            let (n, remainder) = huge_angle::reduce(x, self);
            [is_huge.select(n + format.rounder(), sum), is_huge.select(remainder, r)]
        });
        (sum.bits(), r)
    }
}

fn wave(x: Float, zeros: Grid) -> Float {
    let (n, r) = zeros.reduce(x);
    let square = r * r;
    let mut sine = r.plus_higher_terms(square, square.polynomial(&WIDE_SIN));
    // Past 1, `acos` and `sqrt(1 - x * x)` would give NaN. The coefficients for floats never get there.
    if x.format() == Format::Double {
        sine = sine.at_most(1.0).at_least(-1.0);
    }
    sine.flipped_by(n.parity())
}

pub fn sin(x: Float) -> Float {
    wave(x, ZEROS_OF_SINE)
}

pub fn cos(x: Float) -> Float {
    wave(x, ZEROS_OF_COSINE)
}

pub fn sin_cos(x: Float) -> [Float; 2] {
    let (quadrant, r) = QUADRANTS.reduce(x);
    let square = r * r;
    let sine = r.plus_higher_terms(square, square.polynomial(&SIN));
    let cosine = square.polynomial(&COS).fma(square, 1.0);
    let parity = quadrant.parity();
    let is_odd = parity.is_negative();
    let half_turn = (quadrant << u64::from(x.format().width() - 2)).float().sign();
    [is_odd.select(cosine, sine).flipped_by(half_turn), is_odd.select(sine, cosine).flipped_by(half_turn ^ parity)]
}

pub fn tan(x: Float) -> Float {
    let (quadrant, r) = QUADRANTS.reduce(x);
    let square = r * r;
    let above = r.plus_higher_terms(square, square.polynomial(&TAN));
    let below = square.polynomial(&TAN_DIVISOR).fma(square, 1.0);
    let parity = quadrant.parity();
    let is_odd = parity.is_negative();
    (is_odd.select(below, above) / is_odd.select(above, below)).flipped_by(parity)
}
