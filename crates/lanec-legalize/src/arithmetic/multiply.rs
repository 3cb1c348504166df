//! Integer products on one register, in the narrowest form that the operands' known bits allow.

use super::register::paired;
use crate::ops::Ops;
use lanec_lir::{Binary, Class, Convert, Lane, Op, Origin, Shift, Ty, Unary, Value, low_bits, sign_extended};

impl Ops<'_> {
    pub(crate) fn multiply(&self, ty: Ty, left: Value, right: Value) -> Value {
        let (left, right) = if self.b.is_constant(left) { (right, left) } else { (left, right) };
        let factor = self.b.splat_of(right, ty);
        let shifted = |factor: u64| self.shift_by(Shift::Left, ty, left, factor.ilog2());
        match factor {
            Some(factor) if factor.is_power_of_two() => return shifted(factor),
            Some(factor) if factor == low_bits(ty.lane.bits()) => return self.b.unary(Unary::Neg, ty, left),
            _ => {}
        }
        if ty.class == Class::Int || factor == Some(0) || self.b.is_constant(left) {
            return self.b.binary(Binary::Mul, ty, left, right);
        }
        if let Some(product) = self.widening_product(ty, left, right) {
            return product;
        }
        match factor {
            _ if self.supports(Op::Binary(Binary::Mul), ty) => self.b.binary(Binary::Mul, ty, left, right),
            Some(factor) if factor.count_ones() == 2 => {
                self.add(ty, shifted(factor), shifted(factor & factor.wrapping_neg()))
            }
            Some(factor) if (factor + 1).is_power_of_two() => self.sub(ty, shifted(factor + 1), left),
            _ if ty.lane != Lane::I64 => {
                let (wide, bits) = (paired(ty), ty.lane.bits());
                let odd_left = self.shift_by(Shift::Logical, wide, left, bits);
                let odd = self.multiply(wide, odd_left, self.masked(wide, right, low_bits(bits) << bits));
                self.or(wide, self.masked(wide, self.multiply(wide, left, right), low_bits(bits)), odd)
            }
            _ if self.supports(Op::MulHalves { signed: false }, ty) => {
                let halves = |left, right| self.b.pure(Op::MulHalves { signed: false }, ty, &[left, right]);
                let cross = |high, low| match self.b.leading_zeros(high, ty) {
                    32.. => self.number(ty, 0),
                    _ => halves(self.shift_by(Shift::Logical, ty, high, 32), low),
                };
                let upper = self.shift_by(Shift::Left, ty, self.add(ty, cross(left, right), cross(right, left)), 32);
                self.add(ty, halves(left, right), upper)
            }
            _ => self.lane_by_lane(ty, [left, right], |ty, [left, right]| self.multiply(ty, left, right)),
        }
    }

    /// The low half of the product without carries. Factors that keep only every fourth bit leave room between the
    /// bits of an ordinary product for its carries.
    pub(super) fn carryless_product(&self, ty: Ty, left: Value, right: Value) -> Value {
        let every_fourth = |value, first: u32| self.masked(ty, value, (u64::MAX / 15) << (first % 4));
        let place = |place: u32| {
            let term = |first| self.multiply(ty, every_fourth(left, first), every_fourth(right, 4 + place - first));
            every_fourth((1..4).fold(term(0), |sum, first| self.xor(ty, sum, term(first))), place)
        };
        (1..4).fold(place(0), |all, first| self.or(ty, all, place(first)))
    }

    /// A product whose factors fit half a lane.
    fn widening_product(&self, ty: Ty, left: Value, right: Value) -> Option<Value> {
        let half = ty.lane.bits() / 2;
        let fits = |signed: bool, value| {
            if signed { self.b.sign_bits(value, ty) > half } else { self.b.leading_zeros(value, ty) >= half }
        };
        let signed =
            [false, true].into_iter().find(|&signed| half >= 8 && fits(signed, left) && fits(signed, right))?;
        let from = self.registers.fitting(Lane::int(half / 8), ty.count.into());
        let long = Op::MulLong { signed, from };
        if 2 * from.bytes() == ty.bytes()
            && self.supports(long, ty)
            && let (Some(left), Some(right)) = (self.unextended(ty, from, left), self.unextended(ty, from, right))
        {
            return Some(self.b.pure(long, ty, &[left, right]));
        }
        if half == 32 && self.supports(Op::MulHalves { signed }, ty) {
            return Some(self.b.pure(
                Op::MulHalves { signed },
                ty,
                &[self.low_half(ty, left), self.low_half(ty, right)],
            ));
        }
        if half != 16 || !fits(true, left) || !fits(true, right) || !self.supports(Op::MulAddPairs, ty) {
            return None;
        }
        // With one upper half zero, the second product of each pair is zero too.
        let zeroed = |value| match self.b.def(value) {
            _ if fits(false, value) || self.b.is_constant(value) => Some(self.masked(ty, value, 0xFFFF)),
            def if def.op == Op::Convert { how: Convert::SignExtend, from } && self.is_exclusive(value) => {
                Some(self.b.extend(false, from, ty, def.args[0]))
            }
            _ => None,
        };
        let pair = zeroed(right).map(|right| [left, right]).or_else(|| Some([zeroed(left)?, right]));
        Some(self.b.pure(Op::MulAddPairs, ty, &pair.unwrap_or_else(|| [left, self.masked(ty, right, 0xFFFF)])))
    }

    /// The low halves of the lanes of `value`, packed as `from`, where that pays.
    fn unextended(&self, ty: Ty, from: Ty, value: Value) -> Option<Value> {
        if let Some(lanes) = self.b.lanes_of(value, ty) {
            return Some(self.b.constant_lanes(from, |lane| lanes[lane]));
        }
        let def = self.b.def(value);
        match def.op {
            Op::Convert { how: Convert::ZeroExtend | Convert::SignExtend, from: narrow }
                if narrow.lane == from.lane =>
            {
                Some(def.args[0])
            }
            Op::Splat => Some(self.b.pure(Op::Splat, from, &def.args[..1])),
            _ if ty.lane == Lane::I64 => Some(self.shuffle_by(from, ty.count, |lane| Origin::Lane(value, 2 * lane))),
            _ => None,
        }
    }

    /// Anything with the same low 32 bits in each lane.
    fn low_half(&self, ty: Ty, value: Value) -> Value {
        let def = self.b.def(value);
        let is_masked = def.op == Op::Binary(Binary::And) && self.b.splat_of(def.args[1], ty) == Some(low_bits(32));
        if is_masked { def.args[0] } else { value }
    }

    pub(super) fn expand_high_product(&self, signed: bool, ty: Ty, left: Value, right: Value) -> Value {
        let bits = ty.lane.bits();
        let down = if signed { Shift::Arithmetic } else { Shift::Logical };
        if ty == Ty::I32 {
            let [left, right] = [left, right].map(|factor| self.b.extend(signed, ty, Ty::I64, factor));
            return self.shift_by(down, Ty::I64, self.multiply(Ty::I64, left, right), 32);
        }
        if ty == Ty::I64 {
            let split = |value| (self.masked(ty, value, low_bits(32)), self.shift_by(down, ty, value, 32));
            let ((a0, a1), (b0, b1)) = (split(left), split(right));
            let carry = self.shift_by(Shift::Logical, ty, self.multiply(ty, a0, b0), 32);
            let (low, high) = split(self.add(ty, self.multiply(ty, a1, b0), carry));
            let carry = self.shift_by(down, ty, self.add(ty, self.multiply(ty, a0, b1), low), 32);
            return self.add(ty, self.add(ty, self.multiply(ty, a1, b1), high), carry);
        }
        if bits == 64 {
            let op = if signed { Binary::SMulHigh } else { Binary::UMulHigh };
            return self.lane_by_lane(ty, [left, right], |ty, [left, right]| self.int_op(op, ty, left, right));
        }
        let (long, from) = (Ty::vector(paired(ty).lane, 16), Ty::vector(ty.lane, 8));
        if self.registers.narrowest == 8 && self.supports(Op::MulLong { signed, from }, long) {
            let product = |start: u8| {
                let half = |factor| self.shuffle_by(from, from.count, |lane| Origin::Lane(factor, start + lane));
                self.b.pure(Op::MulLong { signed, from }, long, &[half(left), half(right)])
            };
            let products: Vec<Value> = (0..ty.count).step_by(from.count.into()).map(product).collect();
            let upper = |lane: u8| Origin::Lane(products[usize::from(lane / from.count)], lane % from.count * 2 + 1);
            return self.shuffle_by(ty, ty.count, upper);
        }
        let wide = paired(ty);
        let has_halves = bits == 32 && self.supports(Op::MulHalves { signed }, wide);
        let product = |is_odd: bool| {
            let [left, right] = [left, right].map(|factor| match self.b.splat_of(factor, ty) {
                Some(number) => self.number(wide, if signed { sign_extended(number, bits) as u64 } else { number }),
                _ if has_halves => self.shift_by(Shift::Logical, wide, factor, u32::from(is_odd) * bits),
                _ if is_odd => self.shift_by(down, wide, factor, bits),
                _ => self.extend_in_place(signed, wide, bits, factor),
            });
            if has_halves {
                self.b.pure(Op::MulHalves { signed }, wide, &[left, right])
            } else {
                self.multiply(wide, left, right)
            }
        };
        self.alternate(ty, self.shift_by(Shift::Logical, wide, product(false), bits), product(true))
    }
}
