//! Float arithmetic on one lane.
//!
//! Narrower formats compute in `f64` and round once more, which for `+ - * /` and square roots gives the correctly
//! rounded result. Fast-math flags never change the bits chosen here, only how firmly they are fixed.

use crate::fault::{Fault, Result};
use crate::lane::{Lane, State, mask};
use lanec_ir::{BinaryOp, Flags, FloatPredicate, Intrinsic, Scalar};
use rustc_apfloat::{Float, FloatConvert, Round, ieee};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

impl Format {
    pub fn of(element: Scalar) -> Result<Self> {
        match element {
            Scalar::Half | Scalar::Float | Scalar::Double => Ok(Self::with_width(element.bits())),
            Scalar::BFloat => Ok(Self::BFloat),
            _ => Err(Fault::cannot_run("float arithmetic on types other than half, bfloat, float and double")),
        }
    }

    pub fn with_width(width: u32) -> Self {
        match width {
            16 => Self::Half,
            32 => Self::Single,
            _ => Self::Double,
        }
    }

    pub fn width(self) -> u32 {
        [16, 16, 32, 64][self as usize]
    }

    /// Significant bits, the hidden one included.
    pub fn precision(self) -> u32 {
        [11, 8, 24, 53][self as usize]
    }

    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::BFloat => f32::from_bits((bits as u32) << 16).into(),
            Self::Half => {
                let exponent = (bits >> 10 & 31) as i32;
                let fraction = (bits & 1023) as f64;
                let magnitude = match exponent {
                    0 => fraction * power_of_two(-24),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    _ => (fraction + 1024.0) * power_of_two(exponent - 25),
                };
                if bits & self.sign() == 0 { magnitude } else { -magnitude }
            }
        }
    }

    pub fn encode(self, number: f64) -> u64 {
        match self {
            Self::Double => number.to_bits(),
            Self::Single => (number as f32).to_bits().into(),
            Self::BFloat if number.is_nan() => 0x7fc0,
            Self::BFloat => {
                let rounded: ieee::BFloat = ieee::Double::from_bits(number.to_bits().into()).convert(&mut false).value;
                rounded.to_bits() as u64
            }
            Self::Half if number.is_nan() => 0x7e00,
            Self::Half => {
                let magnitude = number.abs().min(65536.0);
                let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(-14);
                // A carry out of the fraction moves into the exponent, up to infinity.
                let steps = (magnitude * power_of_two(10 - exponent)).round_ties_even() as u64;
                u64::from(number.is_sign_negative()) << 15 | ((((exponent + 14) as u64) << 10) + steps)
            }
        }
    }

    pub fn round(self, number: f64) -> f64 {
        self.decode(self.encode(number))
    }

    pub fn is_signalling(self, bits: u64) -> bool {
        bits & 1 << (self.precision() - 2) == 0 && self.decode(bits).is_nan()
    }

    /// Whether `a * b` needs no rounding, so that fusing it changes nothing.
    pub fn is_exact_product(self, a: f64, b: f64) -> bool {
        let product = self.round(a * b);
        match self {
            _ if a == 0.0 || b == 0.0 || !a.is_finite() || !b.is_finite() => true,
            Self::Double => product.abs() > power_of_two(-900) && a.mul_add(b, -product) == 0.0,
            _ => product == a * b,
        }
    }

    /// Whether this is a whole number with so much room to spare that no order of a few operations rounds it.
    pub fn is_small_whole(self, number: f64) -> bool {
        number.trunc() == number && number.abs() < power_of_two(self.precision() as i32 - 4)
    }

    pub fn fused(self, [a, b, c]: [f64; 3], round: Round) -> f64 {
        fn soft<F: Float>(bits: [u64; 3], round: Round) -> u64 {
            let [a, b, c] = bits.map(|bits| F::from_bits(bits.into()));
            a.mul_add_r(b, c, round).value.to_bits() as u64
        }
        let bits = || [a, b, c].map(|number| self.encode(number));
        match (self, round) {
            (Self::Single, Round::NearestTiesToEven) => (a as f32).mul_add(b as f32, c as f32).into(),
            (Self::Double, Round::NearestTiesToEven) => a.mul_add(b, c),
            (Self::Half, _) => self.decode(soft::<ieee::Half>(bits(), round)),
            (Self::BFloat, _) => self.decode(soft::<ieee::BFloat>(bits(), round)),
            (Self::Single, _) => self.decode(soft::<ieee::Single>(bits(), round)),
            (Self::Double, _) => self.decode(soft::<ieee::Double>(bits(), round)),
        }
    }
}

pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A lane under the promises of `nnan`, `ninf` and `nsz`.
pub(crate) fn assume(format: Format, flags: Flags, lane: Lane) -> Lane {
    if !flags.intersects(Flags::NNAN | Flags::NINF | Flags::NSZ) {
        return lane;
    }
    let number = format.decode(lane.bits);
    let lane = if flags.contains(Flags::NSZ) && number == 0.0 { lane.loosened(State::AnyZero) } else { lane };
    lane.poison_if(
        flags.contains(Flags::NNAN) && number.is_nan() || flags.contains(Flags::NINF) && number.is_infinite(),
    )
}

/// Runs `operation` for each sign that the loose zeros and NaNs among `inputs` may have, and merges what it gives.
/// `result` is the result's format, if it is a float.
pub(crate) fn for_all_signs<const N: usize>(
    format: Format,
    flags: Flags,
    inputs: [Lane; N],
    result: Option<Format>,
    operation: impl Fn([u64; N]) -> Lane,
) -> Lane {
    let inputs = inputs.map(|lane| assume(format, flags, lane));
    let mut merged = operation(inputs.map(|lane| lane.bits));
    let loosest = inputs.iter().fold(State::Exact, |state, lane| state.max(lane.state));
    if loosest >= State::Arbitrary {
        return merged.loosened(loosest);
    }
    for flips in 1..if loosest > State::Fusable { 1 << N } else { 0 } {
        let flip = |index: usize| if flips >> index & 1 == 1 && !inputs[index].is_exact() { format.sign() } else { 0 };
        let other = operation(std::array::from_fn(|index| inputs[index].bits ^ flip(index)));
        let numbers = result.map(|format| [merged, other].map(|lane| format.decode(lane.bits)));
        merged = merged.loosened(other.state).loosened(match numbers {
            Some([a, b]) if a.is_nan() && b.is_nan() && loosest == State::AnyNan => State::AnyNan,
            _ if merged.bits == other.bits => State::Exact,
            Some([a, b]) if a == b => State::AnyZero,
            Some([a, b]) if a.is_nan() && b.is_nan() && merged.state == State::AnyNan => State::AnyNan,
            _ => State::Arbitrary,
        });
    }
    result.map_or(merged, |format| assume(format, flags, merged))
}

/// An operation on the sign bit, which keeps a NaN's payload.
pub(crate) fn on_bits<const N: usize>(
    format: Format,
    flags: Flags,
    inputs: [Lane; N],
    operation: impl Fn([u64; N]) -> u64,
) -> Lane {
    let lane = for_all_signs(format, flags, inputs, Some(format), |bits| Lane::exact(operation(bits)));
    if inputs[0].state == State::Fusable { lane.loosened(State::Fusable) } else { lane }
}

/// An operation on numbers, whose result is rounded to `result`.
pub(crate) fn converting<const N: usize>(
    format: Format,
    result: Format,
    flags: Flags,
    inputs: [Lane; N],
    operation: impl Fn([f64; N]) -> f64,
) -> Lane {
    for_all_signs(format, flags, inputs, Some(result), |bits| {
        let number = operation(bits.map(|bits| format.decode(bits)));
        let state = match () {
            // A signalling NaN may be treated as a quiet one, or pass through unchanged.
            _ if bits.iter().any(|&bits| format.is_signalling(bits)) => State::Arbitrary,
            _ if number.is_nan() => State::AnyNan,
            _ => State::Exact,
        };
        Lane { bits: result.encode(number), state }
    })
}

pub(crate) fn arithmetic<const N: usize>(
    format: Format,
    flags: Flags,
    inputs: [Lane; N],
    operation: impl Fn([f64; N]) -> f64,
) -> Lane {
    converting(format, format, flags, inputs, operation)
}

/// Loosens a result that `reassoc` lets the compiler reach in another order.
pub(crate) fn reordered(format: Format, flags: Flags, result: Lane, inputs: &[Lane]) -> Lane {
    if !flags.contains(Flags::REASSOC) {
        result
    } else if inputs.iter().chain([&result]).all(|lane| format.is_small_whole(format.decode(lane.bits))) {
        assume(format, Flags::NSZ, result)
    } else {
        result.loosened(State::Arbitrary)
    }
}

pub(crate) fn binary(op: BinaryOp, format: Format, flags: Flags, a: Lane, b: Lane) -> Lane {
    let result = arithmetic(format, flags, [a, b], |[a, b]| match op {
        BinaryOp::FAdd => a + b,
        BinaryOp::FSub => a - b,
        BinaryOp::FMul => a * b,
        BinaryOp::FDiv => a / b,
        _ => a % b,
    });
    let may_fuse = flags.contains(Flags::CONTRACT);
    let state = match op {
        BinaryOp::FMul if may_fuse && !format.is_exact_product(format.decode(a.bits), format.decode(b.bits)) => {
            if result.is_exact() {
                State::Fusable
            } else {
                State::Arbitrary
            }
        }
        BinaryOp::FAdd | BinaryOp::FSub if may_fuse && [a.state, b.state].contains(&State::Fusable) => State::Arbitrary,
        BinaryOp::FDiv if flags.intersects(Flags::ARCP | Flags::AFN | Flags::REASSOC) => State::Arbitrary,
        _ => State::Exact,
    };
    // A step that only passes a product on or negates it, such as `-0.0 - x`, may vanish and leave it to be fused.
    let is_passed_on = |lane: &Lane| lane.state == State::Fusable && (lane.bits ^ result.bits) & !format.sign() == 0;
    let state = if [a, b].iter().any(is_passed_on) { state.max(State::Fusable) } else { state };
    reordered(format, flags, result.loosened(state), &[a, b])
}

/// The sum or the product of `start` and all the lanes.
pub(crate) fn reduce(op: BinaryOp, format: Format, flags: Flags, start: Lane, lanes: &[Lane]) -> Lane {
    let result = lanes.iter().fold(start, |total, &lane| binary(op, format, flags, total, lane));
    // An early zero hides that the other factors, taken first, would overflow.
    let largest = || lanes.iter().chain([&start]).map(|lane| format.decode(lane.bits).abs().max(1.0)).product();
    let may_overflow = op == BinaryOp::FMul && flags.contains(Flags::REASSOC) && format.round(largest()).is_infinite();
    if may_overflow { result.loosened(State::Arbitrary) } else { result }
}

pub(crate) fn compare(predicate: FloatPredicate, format: Format, flags: Flags, a: Lane, b: Lane) -> Lane {
    for_all_signs(format, flags, [a, b], None, |[a, b]| {
        let outcome = match format.decode(a).partial_cmp(&format.decode(b)) {
            Some(Ordering::Equal) => 0,
            Some(Ordering::Greater) => 1,
            Some(Ordering::Less) => 2,
            None => 3,
        };
        Lane::exact(predicate as u64 >> outcome & 1)
    })
}

/// Any of the six minimum and maximum intrinsics.
pub(crate) fn extremum(intrinsic: Intrinsic, format: Format, flags: Flags, a: Lane, b: Lane) -> Lane {
    use Intrinsic::*;
    let result = arithmetic(format, flags, [a, b], |[a, b]| match () {
        _ if matches!(intrinsic, Minimum | Maximum) && (a.is_nan() || b.is_nan()) => f64::NAN,
        _ if a.is_nan() => b,
        _ if b.is_nan() || a.total_cmp(&b).is_lt() == matches!(intrinsic, MinNum | Minimum | MinimumNum) => a,
        _ => b,
    });
    let are_zeros = [a, b].iter().all(|lane| format.decode(lane.bits) == 0.0);
    if matches!(intrinsic, MinNum | MaxNum) && are_zeros && (a.bits != b.bits || !a.is_exact() || !b.is_exact()) {
        return result.loosened(State::AnyZero);
    }
    result
}

/// `llvm.fmuladd`, which is firm only where fusing makes no difference.
pub(crate) fn multiply_add(format: Format, flags: Flags, inputs: [Lane; 3]) -> Lane {
    let fused = arithmetic(format, flags, inputs, |numbers| format.fused(numbers, Round::NearestTiesToEven));
    let apart = arithmetic(format, flags, inputs, |[a, b, c]| format.round(a * b) + c);
    let agree = fused == apart || fused.state == State::AnyNan && apart.state == State::AnyNan;
    if agree { fused } else { fused.loosened(State::Arbitrary) }
}

/// `llvm.is.fpclass`.
pub(crate) fn is_in_class(format: Format, lane: Lane, classes: u64) -> Lane {
    for_all_signs(format, Flags::empty(), [lane], None, |[bits]| {
        let number = format.decode(bits);
        let size = match bits & !format.sign() {
            0 => 0,
            magnitude if magnitude <= mask(format.precision() - 1) => 1,
            _ if number.is_finite() => 2,
            _ => 3,
        };
        let class = match () {
            _ if number.is_nan() => u32::from(!format.is_signalling(bits)),
            _ if number.is_sign_negative() => 5 - size,
            _ => 6 + size,
        };
        Lane::exact(classes >> class & 1)
    })
}
