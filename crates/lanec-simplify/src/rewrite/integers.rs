//! Identities of integer arithmetic and comparisons.

use super::Rewriter;
use super::fold::compare;
use crate::edit::lane_bits;
use lanec_ir::{BinaryOp, CastOp, Flags, IntPredicate, Intrinsic, Op, Scalar, Type, Value};

impl Rewriter<'_> {
    pub(super) fn int_binary(&mut self, op: BinaryOp, value: Value) -> Option<Value> {
        use BinaryOp::*;
        let ([left, right], ty) = (self.args(value), self.ty(value));
        match op {
            And | Or if left == right => return Some(left),
            // An address can absorb a sum.
            Or if self.body[value].flags.contains(Flags::DISJOINT) && !ty.is_vector() && self.is_constant(right) => {
                return Some(self.make(Op::Binary(Add), ty, Flags::NUW | Flags::NSW, &[left, right]));
            }
            Or if !self.is_constant(right) => return self.rotation(left, right).or_else(|| self.rotation(right, left)),
            Sub | Xor if left == right => return Some(self.make_bits(ty, 0)),
            Sub if ty.is_vector() => {
                let maximum = self.made_by(Op::Intrinsic(Intrinsic::UMax), left);
                if let Some([a, b]) = maximum.filter(|operands| operands.contains(&right)) {
                    return Some(self.make_intrinsic(Intrinsic::USubSat, &[if a == right { b } else { a }, right]));
                }
            }
            _ => {}
        }
        let number = self.signed(right)?;
        match (op, number) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | SDiv | UDiv, 1) | (And, -1) => Some(left),
            (Mul | And, 0) | (Or, -1) => Some(right),
            (UDiv | URem, 2..) if (number as u64).is_power_of_two() => {
                let (op, operand) = if op == UDiv { (LShr, number.ilog2().into()) } else { (And, number as u64 - 1) };
                let operand = self.make_bits(ty, operand);
                Some(self.make_binary(op, left, operand))
            }
            (Xor, -1) if self.is_used_once(left) && matches!(self.body[left].op, Op::ICmp(_) | Op::FCmp(_)) => {
                self.opposite_compare(left)
            }
            (Add | Mul | And | Or | Xor, _) if self.is_used_once(left) => {
                let [inner, first] = self.binary(op, left).filter(|args| self.bits(args[1]).is_some())?;
                let both = self.make_binary(op, first, right);
                let kept = self.body[value].flags & self.body[left].flags & Flags::NSW;
                let is_exact = op == Add && self.signed(first)?.checked_add(number) == self.signed(both);
                Some(self.make(Op::Binary(op), ty, if is_exact { kept } else { Flags::empty() }, &[inner, both]))
            }
            _ => None,
        }
    }

    /// `x << n | x >> (bits - n)`, where either count may also be taken modulo the bits.
    fn rotation(&mut self, raised: Value, lowered: Value) -> Option<Value> {
        use BinaryOp::*;
        let ([number, up], [same, down]) = (self.binary(Shl, raised)?, self.binary(LShr, lowered)?);
        let bits = u64::from(lane_bits(self.ty(number)));
        if number != same || !matches!(bits, 8 | 16 | 32 | 64) || !self.is_used_once(raised) {
            return None;
        }
        let unmasked =
            |count| self.binary(And, count).filter(|&[_, mask]| self.is(mask, bits - 1)).map_or(count, |[own, _]| own);
        let is_rest = |count, other| {
            let difference = self.binary(Sub, unmasked(count));
            difference.is_some_and(|[whole, own]| {
                unmasked(own) == unmasked(other) && self.bits(whole).is_some_and(|whole| whole % bits == 0)
            })
        };
        let add_up = self.bits(up).zip(self.bits(down)).is_some_and(|(up, down)| up.checked_add(down) == Some(bits));
        (add_up || is_rest(up, down) || is_rest(down, up))
            .then(|| self.make_intrinsic(Intrinsic::Fshl, &[number, number, up]))
    }

    fn opposite_compare(&mut self, value: Value) -> Option<Value> {
        let op = match self.body[value].op {
            Op::ICmp(predicate) => Op::ICmp(predicate.negated()),
            Op::FCmp(predicate) => Op::FCmp(predicate.negated()),
            _ => return None,
        };
        Some(self.make(op, self.ty(value), self.body[value].flags, &self.args::<2>(value)))
    }

    pub(super) fn int_compare(&mut self, predicate: IntPredicate, value: Value) -> Option<Value> {
        use IntPredicate::{Eq, Ne};
        let ([left, right], ty) = (self.args(value), self.ty(value));
        if left == right && !self.is_constant(left) {
            return Some(self.make_bits(ty, compare(predicate, ty, 0, 0).into()));
        }
        if self.is_constant(left) && !self.is_constant(right) {
            return Some(self.make(Op::ICmp(predicate.swapped()), ty, Flags::empty(), &[right, left]));
        }
        if let (Eq | Ne, Some(aliases), Type::PTR) = (predicate, &self.aliases, self.ty(left)) {
            let [first, second] = [left, right].map(|pointer| aliases.location(self.body, pointer, None));
            if first.base == second.base {
                return Some(self.make_bits(ty, ((first.offset == second.offset) == (predicate == Eq)).into()));
            }
        }
        // C widens each truth value to an `int`, and tests it again.
        if let (Eq | Ne, Op::Cast(CastOp::ZExt | CastOp::SExt)) = (predicate, &self.body[left].op)
            && let truth = self.arg(left, 0)
            && self.ty(truth).element() == Some(Scalar::Int(1))
            && self.is(right, 0)
        {
            let flip = self.make_bits(ty, (predicate == Eq).into());
            return Some(self.make_binary(BinaryOp::Xor, truth, flip));
        }
        self.known_comparison(predicate, left, right).or_else(|| self.narrow_compare(predicate, value))
    }
}
