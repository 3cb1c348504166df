//! Vector compares, and the blends that use their lane masks.

use super::{Selection, VECTOR};
use crate::isa::Code;
use lanec_codegen::VReg;
use lanec_lir::{Binary, FloatPredicate, IntPredicate, Op as Lir, Ty, Unary, Value};

impl Selection<'_, '_> {
    /// A vector compare's lanes, and whether they are the opposite of what it asks.
    pub(super) fn lane_mask(&mut self, compare: Value) -> (VReg, bool) {
        let inst = &self.function[compare];
        let (left, right) = (inst.args[0], inst.args[1]);
        match inst.op {
            Lir::ICmp(predicate, ty) => self.integer_mask(predicate, ty, left, right),
            Lir::FCmp(predicate, ty) if holds_for_nan(predicate) => {
                (self.float_mask(predicate.negated(), ty, left, right), true)
            }
            Lir::FCmp(predicate, ty) => (self.float_mask(predicate, ty, left, right), false),
            _ => unreachable!("a compare"),
        }
    }

    fn integer_mask(&mut self, predicate: IntPredicate, ty: Ty, left: Value, right: Value) -> (VReg, bool) {
        use {Code::*, IntPredicate::*};
        let bits = self.splat_bits(right, ty).map(|bits| lanec_lir::sign_extended(bits, ty.lane.bits()));
        let with_zero = match (predicate, bits, self.foldable(left, ty)) {
            (Eq | Ne, Some(0), Some((Lir::Binary(Binary::And), args))) => {
                return (self.apply(Cmtst.lanes(ty), [args[0], args[1]]), predicate == Eq);
            }
            (Ne | Ugt, Some(0), _) => return (self.apply(Cmtst.lanes(ty), [left, left]), false),
            (Eq, Some(0), _) => CmeqZero,
            (Sgt, Some(0), _) => CmgtZero,
            (Slt, Some(0), _) => CmltZero,
            (Sge, Some(0), _) | (Sgt, Some(-1), _) => CmgeZero,
            (Sle, Some(0), _) | (Slt, Some(1), _) => CmleZero,
            _ => {
                let operands = if matches!(predicate, Slt | Sle | Ult | Ule) { [right, left] } else { [left, right] };
                let code = match predicate {
                    Eq | Ne => Cmeq,
                    Sgt | Slt => Cmgt,
                    Sge | Sle => Cmge,
                    Ugt | Ult => Cmhi,
                    Uge | Ule => Cmhs,
                };
                return (self.apply(code.lanes(ty), operands), predicate == Ne);
            }
        };
        (self.apply(with_zero.lanes(ty), [left]), false)
    }

    /// For a predicate that is false of a NaN.
    fn float_mask(&mut self, predicate: FloatPredicate, ty: Ty, left: Value, right: Value) -> VReg {
        use {Code::*, FloatPredicate::*};
        let (code, with_zero, operands) = match predicate {
            Oeq => (Fcmeq, FcmeqZero, [left, right]),
            Ogt => (Fcmgt, FcmgtZero, [left, right]),
            Oge => (Fcmge, FcmgeZero, [left, right]),
            Olt => (Fcmgt, FcmltZero, [right, left]),
            Ole => (Fcmge, FcmleZero, [right, left]),
            Ord if left == right || self.is_zero(right) => return self.apply(Fcmeq.lanes(ty), [left, left]),
            One | Ord => {
                let sides =
                    [if predicate == One { Ogt } else { Oge }, Olt].map(|side| self.float_mask(side, ty, left, right));
                return self.make(Orr.bytes(ty), &sides);
            }
            _ => return self.pattern_constant(VECTOR, 0),
        };
        if self.is_zero(right) { self.apply(with_zero.lanes(ty), [left]) } else { self.apply(code.lanes(ty), operands) }
    }

    pub(super) fn compare_lanes(&mut self, compare: Value) -> VReg {
        let (mask, is_inverted) = self.lane_mask(compare);
        if is_inverted { self.make(Code::Mvn.bytes(self.function[compare].ty), &[mask]) } else { mask }
    }

    /// A lane mask or its opposite, whichever comes cheaper, and whether it is the opposite.
    pub(super) fn either_mask(&mut self, mask: Value) -> (VReg, bool) {
        match self.function[mask].op {
            Lir::ICmp(..) | Lir::FCmp(..) if self.selector.can_fold(mask) => self.lane_mask(mask),
            Lir::Unary(Unary::Not) => (self.register(self.function[mask].args[0]), true),
            _ => (self.register(mask), false),
        }
    }

    pub(super) fn blend(&mut self, ty: Ty, mask: Value, if_true: Value, if_false: Value) -> VReg {
        let (mask, is_inverted) = self.either_mask(mask);
        let (if_true, if_false) = if is_inverted { (if_false, if_true) } else { (if_true, if_false) };
        let (code, other) = match (self.pattern(if_true), self.pattern(if_false)) {
            (_, Some(0)) => (Code::And, if_true),
            (_, Some(u64::MAX)) => (Code::Orn, if_true),
            (Some(0), _) => (Code::Bic, if_false),
            (Some(u64::MAX), _) => (Code::Orr, if_false),
            _ => {
                let registers = [mask, self.register(if_true), self.register(if_false)];
                return self.make(Code::Bsl.bytes(ty), &registers);
            }
        };
        let other = self.register(other);
        self.make(code.bytes(ty), &[other, mask])
    }
}

pub(super) fn holds_for_nan(predicate: FloatPredicate) -> bool {
    use FloatPredicate::*;
    matches!(predicate, Uno | Ueq | Ugt | Uge | Ult | Ule | Une | True)
}
