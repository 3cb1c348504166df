//! The remainder of an angle of any size, after Payne and Hanek, in doubles.
//!
//! The angle is multiplied by `1 / (2 pi)`, digit by digit. The leading digits give whole turns and are skipped, and
//! the next five give the fraction of a turn to 140 bits. The nearest that a double comes to a quadrant is 2^-64 turns.

use crate::code::Float;
use crate::coefficients::{PI_PARTS, TURNS_PER_RADIAN};
use crate::numbers::{Format, two_to};

const DIGIT_BITS: i32 = 48;
const WINDOW: usize = 5;
/// From here on, a double times 2^48 is whole.
const LEAST_EXPONENT: i32 = 4;

/// The digits that matter, and the angle scaled to the first of them. Selects shift the digits, so no table is needed.
fn window(mut x: Float, greatest_exponent: i32) -> (Float, Vec<Float>) {
    let most_skipped = ((greatest_exponent - LEAST_EXPONENT) / DIGIT_BITS) as usize;
    let mut digits: Vec<_> =
        TURNS_PER_RADIAN[..most_skipped + WINDOW].iter().map(|&digit| x.like(digit as f64)).collect();
    for skipped in (0..=most_skipped.ilog2()).rev().map(|bit| 1 << bit) {
        let bits = DIGIT_BITS * skipped as i32;
        let skips = x.abs().not_below(two_to(LEAST_EXPONENT + bits));
        x = skips.select(x * two_to(-bits), x);
        let shifted = |index: usize| match digits.get(index + skipped) {
            Some(&later) => skips.select(later, digits[index]),
            None => digits[index],
        };
        digits = (0..skipped - 1 + WINDOW).map(shifted).collect();
    }
    (x, digits)
}

/// A sum, with the rounding errors of its additions beside it.
struct Turns<'c> {
    high: Float<'c>,
    low: Float<'c>,
}

/// The rounded sum, and exactly what it lacks.
fn two_sum<'c>(a: Float<'c>, b: Float<'c>) -> (Float<'c>, Float<'c>) {
    let sum = a + b;
    let b_share = sum - a;
    (sum, (a - (sum - b_share)) + (b - b_share))
}

fn fraction(x: Float) -> Float {
    x - x.round()
}

/// The number of quadrants, less some whole turns, and the remainder. For `|x|` of 16 and more.
pub fn reduce(x: Float) -> (Float, Float) {
    let (scaled, digits) = window(x.to(Format::Double), x.format().bias());
    let product = |place: usize| {
        let factor = scaled * two_to(-DIGIT_BITS * place as i32);
        let high = factor * digits[place];
        (high, factor.fma(digits[place], -high))
    };
    let [first, second, third, fourth, fifth] = std::array::from_fn(product);

    // The terms that can cancel come first. Their errors are added once the quadrants are gone, and so count in full.
    let (high, second_error) = two_sum(fraction(first.0) + fraction(first.1), fraction(second.0));
    let (high, second_low_error) = two_sum(high, second.1);
    let (high, third_error) = two_sum(high, third.0);
    let quadrants = (high * 4.0).round();
    let mut turns = Turns { high: quadrants.fma(-0.25, high), low: fourth.1 + fifth.0 };
    for term in [second_error + second_low_error, third_error, third.1, fourth.0] {
        let (high, error) = two_sum(turns.high, term);
        turns = Turns { high, low: turns.low + error };
    }

    let [pi, pi_low, _] = Format::Double.array(&PI_PARTS);
    let remainder = turns.high.fma(2.0 * pi, turns.high.fma(2.0 * pi_low, turns.low * (2.0 * pi)));
    (quadrants.to(x.format()), remainder.to(x.format()))
}
