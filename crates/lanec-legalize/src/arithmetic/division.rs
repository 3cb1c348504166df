//! Quotients and remainders. A constant divisor becomes a product, by Granlund and Montgomery's method.

use crate::ops::Division;
use crate::shape::{Parts, scalar_register};
use lanec_ir::{BinaryOp, Scalar};
use lanec_lir::{Binary, Op, Shift, Ty, Unary, Value, low_bits, sign_extended};
use lanec_target::Arch;

/// A multiplier below `2^room` and a shift, such that `x * multiplier >> (bits + shift)` is `x / divisor` for every
/// `x` up to `largest`.
fn short_multiplier(divisor: u64, bits: u32, room: u32, largest: u64) -> Option<(u64, u32)> {
    (0..bits).find_map(|shift| {
        let scale = 1u128 << (bits + shift);
        let multiplier = scale.div_ceil(divisor.into());
        let error = multiplier * u128::from(divisor) - scale;
        (multiplier >> room == 0 && error * u128::from(largest) < scale).then_some((multiplier as u64, shift))
    })
}

fn ceil_log2(number: u64) -> u32 {
    64 - (number - 1).leading_zeros()
}

impl Division<'_> {
    pub(super) fn divide(&self, op: Binary, is_exact: bool, dividend: &Parts, divisor: &Parts) -> Parts {
        let signed = matches!(op, Binary::Div | Binary::SRem);
        let (dividend, divisor) = (self.ops.exact(signed, dividend), self.ops.exact(signed, divisor));
        let shape = dividend.shape;
        if divisor.all(|_, part| self.ops.b.is_constant(part)) {
            return dividend
                .zip(&divisor, |ty, dividend, divisor| self.by_constant(op, is_exact, ty, dividend, divisor));
        }
        if let Some(quotient) = self.quotient_by_floats(signed, &dividend, &divisor) {
            return match op {
                Binary::Div | Binary::UDiv => quotient,
                _ => self.ops.each_op(Binary::Sub, &dividend, &self.ops.each_op(Binary::Mul, &quotient, &divisor)),
            };
        }
        let ty = scalar_register(shape.lane());
        self.ops.build(shape, |lane| {
            let whole = |parts| self.ops.extend_in_place(signed, ty, shape.lane().bits(), self.ops.lane(parts, lane));
            self.ops.b.emit(Op::Binary(op), ty, &[whole(&dividend), whole(&divisor)])
        })
    }

    /// A quotient of short integers is never so near the next whole number that a float would round up to it.
    fn quotient_by_floats(&self, signed: bool, dividend: &Parts, divisor: &Parts) -> Option<Parts> {
        let shape = dividend.shape;
        let is_natural = |parts: &Parts| parts.all(|ty, part| self.ops.b.leading_zeros(part, ty) > 0);
        let is_signed_word = signed || shape.bits < 32 || is_natural(dividend) && is_natural(divisor);
        let element = match shape.bits {
            _ if shape.lanes < 4 => return None,
            ..=16 => Scalar::Float,
            // Elsewhere, unsigned words are converted lane by lane.
            17..=32 if is_signed_word || self.ops.registers.has_masks || self.ops.arch == Arch::AArch64 => {
                Scalar::Double
            }
            _ => return None,
        };
        let (words, floats) = (self.ops.registers.with_int(shape, 32), self.ops.registers.with_element(shape, element));
        let [dividend, divisor] = [dividend, divisor].map(|parts| {
            self.ops.floats().int_to_float(is_signed_word, self.ops.resized(signed, parts.clone(), words), floats)
        });
        let quotient = self.ops.floats().float_binary(BinaryOp::FDiv, &dividend, &divisor);
        Some(self.ops.resized(signed, self.ops.floats().float_to_int(is_signed_word, quotient, words), shape))
    }

    fn by_constant(&self, op: Binary, is_exact: bool, ty: Ty, dividend: Value, divisor: Value) -> Value {
        // Dividing by zero is undefined, so any divisor will do in its place.
        let divisors: Vec<u64> =
            self.ops.b.lanes_of(divisor, ty).into_iter().flatten().map(|lane| lane.max(1)).collect();
        if op == Binary::URem && divisors.iter().all(|divisor| divisor.is_power_of_two()) {
            return self.ops.and(ty, dividend, self.ops.b.constant_lanes(ty, |lane| divisors[lane] - 1));
        }
        let quotient = match op {
            Binary::UDiv | Binary::URem => self.unsigned_quotient(ty, dividend, &divisors),
            _ => self.signed_quotient(is_exact, ty, dividend, &divisors),
        };
        match op {
            Binary::Div | Binary::UDiv => quotient,
            _ => self.ops.sub(ty, dividend, self.ops.multiply(ty, quotient, divisor)),
        }
    }

    fn shift_lanes(&self, shift: Shift, ty: Ty, operand: Value, count: impl Fn(usize) -> u32) -> Value {
        self.ops.shift(shift, ty, operand, self.ops.b.constant_lanes(ty, |lane| count(lane).into()))
    }

    fn unsigned_quotient(&self, ty: Ty, dividend: Value, divisors: &[u64]) -> Value {
        let bits = ty.lane.bits();
        if divisors.iter().all(|divisor| divisor.is_power_of_two()) {
            return self.shift_lanes(Shift::Logical, ty, dividend, |lane| divisors[lane].ilog2());
        }
        let largest = low_bits(bits).checked_shr(self.ops.b.leading_zeros(dividend, ty)).unwrap_or(0);
        let shorts: Option<Vec<_>> = divisors.iter().map(|&by| short_multiplier(by, bits, bits, largest)).collect();
        let high = |multiplier: &dyn Fn(usize) -> u64| {
            self.ops.int_op(Binary::UMulHigh, ty, dividend, self.ops.b.constant_lanes(ty, multiplier))
        };
        if let Some(shorts) = shorts {
            return self.shift_lanes(Shift::Logical, ty, high(&|lane| shorts[lane].0), |lane| shorts[lane].1);
        }
        // The multiplier needs one more bit than a lane has, so its top bit is added separately.
        let log = |lane: usize| ceil_log2(divisors[lane]);
        let estimate = high(&|lane| {
            let divisor = u128::from(divisors[lane]);
            ((((1 << log(lane)) - divisor) << bits) / divisor + 1) as u64
        });
        let half_rest =
            self.shift_lanes(Shift::Logical, ty, self.ops.sub(ty, dividend, estimate), |lane| log(lane).min(1));
        self.shift_lanes(Shift::Logical, ty, self.ops.add(ty, half_rest, estimate), |lane| log(lane).saturating_sub(1))
    }

    fn signed_quotient(&self, is_exact: bool, ty: Ty, dividend: Value, divisors: &[u64]) -> Value {
        let bits = ty.lane.bits();
        let size = |lane: usize| sign_extended(divisors[lane], bits).unsigned_abs();
        let is_uniform = (0..divisors.len()).all(|lane| size(lane) == size(0));
        let plus_sign = |floor| self.ops.add(ty, floor, self.ops.shift_by(Shift::Logical, ty, dividend, bits - 1));
        let high = |multiplier: &dyn Fn(usize) -> u64| {
            self.ops.int_op(Binary::SMulHigh, ty, dividend, self.ops.b.constant_lanes(ty, multiplier))
        };
        let quotient = if is_uniform && size(0).is_power_of_two() {
            let log = size(0).ilog2();
            let biased = match log {
                _ if is_exact || log == 0 || self.ops.b.leading_zeros(dividend, ty) > 0 => dividend,
                1 => plus_sign(dividend),
                _ => self.ops.add(
                    ty,
                    dividend,
                    self.ops.shift_by(Shift::Logical, ty, self.ops.signs(ty, dividend), bits - log),
                ),
            };
            self.ops.shift_by(Shift::Arithmetic, ty, biased, log)
        } else if is_uniform
            && let Some((multiplier, shift)) = short_multiplier(size(0), bits, bits - 1, 1 << (bits - 1))
        {
            plus_sign(self.ops.shift_by(Shift::Arithmetic, ty, high(&|_| multiplier), shift))
        } else {
            let log = |lane: usize| ceil_log2(size(lane)).max(1);
            let estimate = high(&|lane| ((1u128 << (bits + log(lane) - 1)) / u128::from(size(lane)) + 1) as u64);
            plus_sign(
                self.shift_lanes(Shift::Arithmetic, ty, self.ops.add(ty, estimate, dividend), |lane| log(lane) - 1),
            )
        };
        let signs = self.ops.b.constant_lanes(ty, |lane| (sign_extended(divisors[lane], bits) >> 63) as u64);
        if self.ops.b.splat_of(signs, ty) == Some(low_bits(bits)) {
            return self.ops.b.unary(Unary::Neg, ty, quotient);
        }
        self.ops.sub(ty, self.ops.xor(ty, quotient, signs), signs)
    }
}
