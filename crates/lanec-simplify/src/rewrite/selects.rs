//! Selects, and the minimum, maximum, absolute value and saturation that they spell.

use super::Rewriter;
use super::fold::{all_ones, compare, sign_bit};
use crate::edit::{MAX_SPELLED_LANES, lane_bits};
use lanec_ir::{BinaryOp, CastOp, Constant, Flags, IntPredicate, Intrinsic, Op, Scalar, Type, Value};

/// What `a predicate b ? a : b` computes.
fn extreme(predicate: IntPredicate) -> Option<Intrinsic> {
    use IntPredicate::*;
    Some(match predicate {
        Slt | Sle => Intrinsic::SMin,
        Sgt | Sge => Intrinsic::SMax,
        Ult | Ule => Intrinsic::UMin,
        Ugt | Uge => Intrinsic::UMax,
        Eq | Ne => return None,
    })
}

impl Rewriter<'_> {
    pub(super) fn select(&mut self, value: Value) -> Option<Value> {
        let ([condition, yes, no], ty) = (self.args(value), self.ty(value));
        if let Some(bits) = self.known_truth(condition) {
            return Some(if bits == 0 { no } else { yes });
        }
        if yes == no {
            return Some(yes);
        }
        if self.ty(condition) == ty && self.is(yes, 1) && self.is(no, 0) {
            return Some(condition);
        }
        if let Some(opposite) = self.complemented(condition) {
            return Some(self.make(Op::Select, ty, self.body[value].flags, &[opposite, no, yes]));
        }
        if let Some(Constant::Members(lanes)) = self.body.constant(condition)
            && ty.lanes() <= MAX_SPELLED_LANES
        {
            let pick = |(lane, taken): (i32, &Constant)| match taken {
                Constant::Bits(0) => Some(lane + ty.lanes() as i32),
                Constant::Bits(_) | Constant::Undef | Constant::Poison => Some(lane),
                _ => None,
            };
            let mask = (0..).zip(lanes).map(pick).collect::<Option<_>>()?;
            return Some(self.make(Op::Shuffle(mask), ty, Flags::empty(), &[yes, no]));
        }
        self.integer_idiom(value)
            .or_else(|| self.float_extreme(value))
            .or_else(|| self.nested_select(value))
            .or_else(|| self.conditional_total(value))
    }

    fn integer_idiom(&mut self, value: Value) -> Option<Value> {
        let ([condition, yes, no], ty) = (self.args(value), self.ty(value));
        if let (Type::Scalar(Scalar::Int(2..=64)), true) = (ty, self.is(yes, 1) && self.is(no, 0)) {
            return Some(self.make_cast(CastOp::ZExt, condition, ty));
        }
        if let (Type::Scalar(Scalar::Int(2..=64)), true) = (ty, self.is(yes, 0) && self.is(no, 1)) {
            let on = self.make_bits(Type::I1, 1);
            let opposite = self.make_binary(BinaryOp::Xor, condition, on);
            return Some(self.make_cast(CastOp::ZExt, opposite, ty));
        }
        let (&Op::ICmp(predicate), Some(Scalar::Int(2..=64))) = (&self.body[condition].op, ty.element()) else {
            return None;
        };
        let [a, b] = self.args(condition);
        if self.ty(a) != ty {
            return None;
        }
        let spellings = [
            (predicate, [a, b, yes, no]),
            (predicate.negated(), [a, b, no, yes]),
            (predicate.swapped(), [b, a, yes, no]),
            (predicate.swapped().negated(), [b, a, no, yes]),
        ];
        spellings.into_iter().find_map(|(predicate, operands)| self.select_idiom(predicate, operands))
    }

    /// For `a predicate b ? yes : no`.
    fn select_idiom(&mut self, predicate: IntPredicate, [a, b, yes, no]: [Value; 4]) -> Option<Value> {
        use IntPredicate::*;
        let (ty, extreme) = (self.ty(a), extreme(predicate)?);
        if yes == a && (no == b || self.is_same_bound(predicate, b, no)) {
            return Some(self.make_intrinsic(extreme, &[a, no]));
        }
        // `a < high ? max(a, low) : high`, and its mirror image.
        if let Some([inner, first]) = self.made_by(Op::Intrinsic(self::extreme(predicate.swapped())?), yes)
            && inner == a
            && (no == b || self.is_same_bound(predicate, b, no))
            && compare(predicate, ty, self.bits(first)?, self.bits(no)?)
        {
            return Some(self.make_intrinsic(extreme, &[yes, no]));
        }
        let is_negation = |value| self.binary(BinaryOp::Sub, value).is_some_and(|[zero, x]| x == a && self.is(zero, 0));
        if let (Slt, Some(0 | 1)) | (Sle, Some(-1 | 0)) = (predicate, self.signed(b))
            && (no == a && is_negation(yes) || yes == a && is_negation(no))
        {
            let poison_at_minimum = self.make_bits(Type::I1, 0);
            let (magnitude, zero) =
                (self.make_intrinsic(Intrinsic::Abs, &[a, poison_at_minimum]), self.make_bits(ty, 0));
            return Some(if no == a { magnitude } else { self.make_binary(BinaryOp::Sub, zero, magnitude) });
        }
        if !ty.is_vector() {
            return None;
        }
        if matches!(predicate, Ugt | Uge) && self.is(no, 0) && self.binary(BinaryOp::Sub, yes) == Some([a, b]) {
            return Some(self.make_intrinsic(Intrinsic::USubSat, &[a, b]));
        }
        if matches!(predicate, Ugt | Uge | Sgt | Sge)
            && self.binary(BinaryOp::Sub, yes) == Some([a, b])
            && self.binary(BinaryOp::Sub, no) == Some([b, a])
        {
            let least = self::extreme(predicate.swapped())?;
            let (high, low) = (self.make_intrinsic(extreme, &[a, b]), self.make_intrinsic(least, &[a, b]));
            return Some(self.make_binary(BinaryOp::Sub, high, low));
        }
        let addends = self.binary(BinaryOp::Add, a).filter(|addends| addends.contains(&b))?;
        (predicate == Ult && no == a && self.is_all_ones(yes))
            .then(|| self.make_intrinsic(Intrinsic::UAddSat, &addends))
    }

    /// Whether `x predicate tested` holds for all `x` on one side of `bound`, as `x < 8` does for 7.
    fn is_same_bound(&self, predicate: IntPredicate, tested: Value, bound: Value) -> bool {
        use IntPredicate::*;
        let (ty, Some(tested), Some(bound)) = (self.ty(bound), self.bits(tested), self.bits(bound)) else {
            return false;
        };
        let (low, high) = if matches!(predicate, Slt | Ult | Sge | Uge) { (bound, tested) } else { (tested, bound) };
        let least = if predicate.is_signed() { sign_bit(ty) } else { 0 };
        high != least && low.wrapping_add(1) & all_ones(ty) == high
    }

    pub(super) fn min_max(&mut self, intrinsic: Intrinsic, value: Value) -> Option<Value> {
        if self.is_constant(self.arg(value, 0)) {
            self.body[value].args.swap(0, 1);
        }
        let ([a, b], ty) = (self.args(value), self.ty(value));
        if a == b {
            return Some(a);
        }
        if lane_bits(ty) > 64 {
            return None;
        }
        let saturated = if ty.is_vector() { self.saturation(intrinsic, a, b) } else { None };
        saturated.or_else(|| self.narrow_min_max(intrinsic, a, b))
    }
}
