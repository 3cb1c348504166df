//! Brings what a phi accumulates into the forms that can be recognised as reductions.

use super::Rewriter;
use crate::edit::lane_bits;
use lanec_ir::{BinaryOp, CastOp, Flags, FloatPredicate, Intrinsic, Op, Scalar, Type, Value};
use lanec_loops::carried::Fold;

/// How many operations may lie between a narrow phi and its truncated next value.
const MAX_DEPTH: u32 = 4;

impl Rewriter<'_> {
    pub(super) fn is_phi(&self, value: Value) -> bool {
        matches!(self.body[value].op, Op::Phi(_))
    }

    /// C computes a `short` total as an `int`, and truncates it again on each trip.
    pub(super) fn narrow_total(&mut self, wide: Value, to: Type) -> Option<Value> {
        use BinaryOp::*;
        if to.is_vector() || lane_bits(to) < 8 || !self.is_used_once(wide) || !self.reaches_phi(wide, to, MAX_DEPTH) {
            return None;
        }
        match self.body[wide].op {
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)) => {
                let [left, right] = self.args(wide).map(|operand| self.make_cast(CastOp::Trunc, operand, to));
                Some(self.make_binary(op, left, right))
            }
            Op::Select => {
                let [condition, yes, no] = self.args(wide);
                let [yes, no] = [yes, no].map(|side| self.make_cast(CastOp::Trunc, side, to));
                Some(self.make(Op::Select, to, Flags::empty(), &[condition, yes, no]))
            }
            _ => None,
        }
    }

    fn reaches_phi(&self, value: Value, ty: Type, depth: u32) -> bool {
        match self.body[value].op {
            Op::Cast(CastOp::ZExt | CastOp::SExt) => {
                self.is_phi(self.arg(value, 0)) && self.ty(self.arg(value, 0)) == ty
            }
            Op::Binary(_) | Op::Select => {
                depth > 0 && self.body[value].args.iter().any(|&arg| self.reaches_phi(arg, ty, depth - 1))
            }
            _ => false,
        }
    }

    /// `c ? total + x : total` becomes `total + (c ? x : 0)`, which doesn't make the choice wait for the total.
    pub(super) fn conditional_total(&mut self, select: Value) -> Option<Value> {
        let [condition, yes, no] = self.args(select);
        let (total, sum) = if self.is_phi(no) { (no, yes) } else { (yes, no) };
        let Op::Binary(op) = self.body[sum].op else { return None };
        let [left, right] = self.args(sum);
        let term = if left == total { right } else { Some(left).filter(|_| right == total && op.is_commutative())? };
        let ty = self.ty(select);
        let identity = match (op, ty) {
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor, Type::Scalar(Scalar::Int(8..=64))) => 0,
            (BinaryOp::FAdd, Type::F32 | Type::F64) => Fold::Binary(op).identity(ty.element()?)?,
            (BinaryOp::FSub, Type::F32 | Type::F64) => 0,
            _ => return None,
        };
        // Adding zero would make a signalling NaN quiet, and only the first value could be one.
        let is_quiet = |&arg: &Value| arg == select || self.number(arg).is_some_and(|number| !number.is_nan());
        let is_exact =
            !ty.is_float() || self.body[sum].flags.contains(Flags::NNAN) || self.body[total].args.iter().all(is_quiet);
        if !self.is_phi(total) || !self.is_used_once(sum) || !is_exact {
            return None;
        }
        let identity = self.make_bits(ty, identity);
        let sides = if total == no { [term, identity] } else { [identity, term] };
        let term = self.make(Op::Select, ty, Flags::empty(), &[condition, sides[0], sides[1]]);
        let flags = self.body[sum].flags & (Flags::REASSOC | Flags::CONTRACT | Flags::NSW | Flags::NUW);
        Some(self.make(Op::Binary(op), ty, flags, &[total, term]))
    }

    /// `a ? (b ? x : y) : y` becomes `a && b ? x : y`.
    pub(super) fn nested_select(&mut self, select: Value) -> Option<Value> {
        let [outer, yes, no] = self.args(select);
        let [inner, value, other] = self.made_by(Op::Select, yes)?;
        if other != no || !self.is_phi(no) || !self.is_used_once(yes) || self.ty(outer) != self.ty(inner) {
            return None;
        }
        let never = self.make_bits(self.ty(outer), 0);
        let both = self.make(Op::Select, self.ty(outer), Flags::empty(), &[outer, inner, never]);
        Some(self.make(Op::Select, self.ty(select), Flags::empty(), &[both, value, no]))
    }

    /// `a < b ? a : b` is a minimum where there are no NaNs, and the sign of zero doesn't matter.
    pub(super) fn float_extreme(&mut self, select: Value) -> Option<Value> {
        use FloatPredicate::*;
        let [test, yes, no] = self.args(select);
        let Op::FCmp(predicate) = self.body[test].op else { return None };
        let ignores_sign = self.body[select].flags.contains(Flags::NSZ)
            || self.signature.attributes.text("no-signed-zeros-fp-math") == Some("true");
        let is_common = matches!(self.ty(select).element(), Some(Scalar::Float | Scalar::Double));
        if !self.body[test].flags.contains(Flags::NNAN) || !ignores_sign || !is_common {
            return None;
        }
        let extreme = match if self.args(test) == [yes, no] {
            predicate
        } else {
            Some(predicate.swapped()).filter(|_| self.args(test) == [no, yes])?
        } {
            Olt | Ole | Ult | Ule => Intrinsic::MinNum,
            Ogt | Oge | Ugt | Uge => Intrinsic::MaxNum,
            _ => return None,
        };
        Some(self.make(Op::Intrinsic(extreme), self.ty(select), Flags::NNAN | Flags::NSZ, &[yes, no]))
    }
}
