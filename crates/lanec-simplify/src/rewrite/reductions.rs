//! Recognises a reduction that is spelled as a ladder of shuffles.
//!
//! It follows which lanes reach the result, one rung at a time, so halving, pairwise and narrowing ladders are all
//! found, in any order of operands.

use super::Rewriter;
use super::fold::sign_bit;
use crate::edit::MAX_SPELLED_LANES;
use lanec_ir::{BinaryOp, Constant, Flags, Inst, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

type Lanes = SmallVec<[i32; 16]>;

/// The reduction that may stand for this way of combining two values.
fn reduction_of(inst: &Inst) -> Option<Intrinsic> {
    use Intrinsic::*;
    Some(match inst.op {
        Op::Binary(BinaryOp::Add) => ReduceAdd,
        Op::Binary(BinaryOp::Mul) => ReduceMul,
        Op::Binary(BinaryOp::And) => ReduceAnd,
        Op::Binary(BinaryOp::Or) => ReduceOr,
        Op::Binary(BinaryOp::Xor) => ReduceXor,
        Op::Binary(BinaryOp::FAdd) if inst.flags.contains(Flags::REASSOC) => ReduceFAdd,
        Op::Intrinsic(SMin) => ReduceSMin,
        Op::Intrinsic(SMax) => ReduceSMax,
        Op::Intrinsic(UMin) => ReduceUMin,
        Op::Intrinsic(UMax) => ReduceUMax,
        Op::Intrinsic(MinNum) => ReduceFMin,
        Op::Intrinsic(MaxNum) => ReduceFMax,
        _ => return None,
    })
}

impl Rewriter<'_> {
    pub(super) fn reduction_ending_in_lane(&mut self, vector: Value, lane: usize) -> Option<Value> {
        self.climb(vector, vector, Lanes::from_slice(&[lane as i32]))
    }

    pub(super) fn reduction_ending_in_scalars(&mut self, value: Value) -> Option<Value> {
        let [[vector, first], [other, second]] = [
            self.made_by(Op::ExtractElement, self.arg(value, 0))?,
            self.made_by(Op::ExtractElement, self.arg(value, 1))?,
        ];
        let lanes = [self.lane_index(vector, first)? as i32, self.lane_index(other, second)? as i32];
        (vector == other && lanes[0] != lanes[1]).then(|| self.climb(value, vector, Lanes::from_slice(&lanes)))?
    }

    /// `last` combines these lanes of `vector`.
    fn climb(&mut self, last: Value, mut vector: Value, mut lanes: Lanes) -> Option<Value> {
        let (reduction, mut flags) = (reduction_of(&self.body[last])?, self.body[last].flags & Flags::FAST);
        while reduction_of(&self.body[vector]) == Some(reduction)
            && lanes.len() < MAX_SPELLED_LANES as usize
            && let Some(above) = self.rung(vector, &lanes)
        {
            flags &= self.body[vector].flags;
            (vector, lanes) = above;
        }
        if lanes.len() < 4 {
            return None;
        }
        let element = self.ty(vector).element()?;
        if lanes.len() != self.ty(vector).lanes() as usize {
            let (ty, unused) =
                (Type::Vector(element, lanes.len() as u32), self.make_constant(self.ty(vector), Constant::Poison));
            vector = self.make(Op::Shuffle(lanes[..].into()), ty, Flags::empty(), &[vector, unused]);
        }
        let ty = Type::Scalar(element);
        if reduction == Intrinsic::ReduceFAdd {
            let negative_zero = self.make_bits(ty, sign_bit(ty));
            return Some(self.make(Op::Intrinsic(reduction), ty, flags, &[negative_zero, vector]));
        }
        Some(self.make(Op::Intrinsic(reduction), ty, flags, &[vector]))
    }

    /// The one vector from which both operands take these lanes, and the distinct lanes that they take.
    fn rung(&self, combined: Value, lanes: &[i32]) -> Option<(Value, Lanes)> {
        let operands: [Value; 2] = self.args(combined);
        [[true, true], [false, true], [true, false]].into_iter().find_map(|through| {
            let [first, second] = [0, 1].map(|side| {
                if through[side] {
                    self.unshuffled(operands[side], lanes)
                } else {
                    Some((operands[side], lanes.into()))
                }
            });
            let ((source, mut all), (other, more)) = (first?, second?);
            all.extend(more);
            all.sort_unstable();
            (source == other && all.windows(2).all(|pair| pair[0] != pair[1])).then_some((source, all))
        })
    }

    fn unshuffled(&self, shuffle: Value, lanes: &[i32]) -> Option<(Value, Lanes)> {
        let Op::Shuffle(mask) = &self.body[shuffle].op else { return None };
        let [source, second] = self.args(shuffle);
        let count = self.ty(source).lanes() as i32;
        let from = |&lane: &i32| {
            Some(mask[lane as usize])
                .filter(|&from| from >= 0 && (from < count || second == source))
                .map(|from| from % count)
        };
        Some((source, lanes.iter().map(from).collect::<Option<_>>()?))
    }
}
