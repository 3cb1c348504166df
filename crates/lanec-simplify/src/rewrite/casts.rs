//! Casts of casts.

use super::Rewriter;
use crate::edit::lane_bits;
use lanec_ir::bits::low_bits;
use lanec_ir::{BinaryOp, CastOp, Op, Value};

impl Rewriter<'_> {
    pub(super) fn cast(&mut self, op: CastOp, value: Value) -> Option<Value> {
        use CastOp::*;
        let (operand, to) = (self.arg(value, 0), self.ty(value));
        if op == Bitcast && self.ty(operand) == to {
            return Some(operand);
        }
        let Op::Cast(first) = self.body[operand].op else {
            return match op {
                Bitcast => self.sign_flip(operand, to),
                FpTrunc => self.rounded_to_single(value),
                Trunc if !to.is_vector() => self.narrow_total(operand, to),
                Trunc => self.truncated_join(operand, to).or_else(|| self.narrow_truncation(operand, to)),
                _ => None,
            };
        };
        let source = self.arg(operand, 0);
        let from = self.ty(source);
        let both = match (first, op) {
            (Bitcast, Bitcast) | (Trunc, Trunc) | (ZExt, ZExt | SExt) | (SExt, SExt) => first,
            (ZExt | SExt, Trunc) if lane_bits(to) < lane_bits(from) => Trunc,
            (ZExt | SExt, Trunc) => first,
            (Trunc, ZExt) if from == to && to.is_vector() && lane_bits(to) <= 64 => {
                let kept = self.make_bits(to, low_bits(lane_bits(self.ty(operand))));
                return Some(self.make_binary(BinaryOp::And, source, kept));
            }
            (Trunc, SExt) if from == to && to.is_vector() && lane_bits(to) <= 32 => {
                return Some(self.sign_extended_in_place(source, lane_bits(to) - lane_bits(self.ty(operand))));
            }
            (FpExt, FpTrunc) if from == to => return Some(source),
            (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) if from == to && lane_bits(self.ty(operand)) == 64 => {
                return (lane_bits(to) == 64).then_some(source);
            }
            _ => return None,
        };
        Some(self.make_cast(both, source, to))
    }

    /// The top `excess` bits become copies of the one below them.
    fn sign_extended_in_place(&mut self, value: Value, excess: u32) -> Value {
        let places = self.make_bits(self.ty(value), excess.into());
        let raised = match self.binary(BinaryOp::LShr, value) {
            Some([word, lowered]) if self.is(lowered, excess.into()) => word,
            _ => self.make_binary(BinaryOp::Shl, value, places),
        };
        self.make_binary(BinaryOp::AShr, raised, places)
    }
}
