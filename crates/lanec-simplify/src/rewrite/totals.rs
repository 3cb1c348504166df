//! Integer sums across lanes. A vectoriser feeds each total into lane 0 of the next, which makes every one wait for
//! the last. Here the vectors are added first, and summed once.

use super::Rewriter;
use lanec_ir::{BinaryOp, CastOp, Constant, Flags, Intrinsic, Op, Type, Value};

/// How many additions may lie between a start and its total.
const MAX_DEPTH: u32 = 4;
const TOTAL: Op = Op::Intrinsic(Intrinsic::ReduceAdd);

impl Rewriter<'_> {
    /// The scalar of a vector that is otherwise zero.
    fn lone_lane(&self, vector: Value) -> Option<Value> {
        let [rest, scalar, index] = self.made_by(Op::InsertElement, vector)?;
        let written = self.lane_index(rest, index)?;
        let is_zero = match self.body.constant(rest)? {
            Constant::Members(lanes) => (0..).zip(lanes).all(|(at, lane)| at == written || *lane == Constant::Bits(0)),
            other => *other == Constant::Bits(0),
        };
        is_zero.then_some(scalar)
    }

    /// Splits a sum of vectors into such a scalar and the rest.
    fn without_start(&mut self, sum: Value, depth: u32) -> Option<(Value, Value)> {
        let [a, b] = self.binary(BinaryOp::Add, sum).filter(|_| depth > 0 && self.is_used_once(sum))?;
        [(a, b), (b, a)].into_iter().find_map(|(side, other)| {
            if let Some(start) = self.lone_lane(side) {
                return Some((start, other));
            }
            let (start, rest) = self.without_start(side, depth - 1)?;
            Some((start, self.make_binary(BinaryOp::Add, rest, other)))
        })
    }

    pub(super) fn total_with_start(&mut self, total: Value) -> Option<Value> {
        let (start, rest) = self.without_start(self.arg(total, 0), MAX_DEPTH)?;
        let rest = self.make(TOTAL, self.ty(total), Flags::empty(), &[rest]);
        Some(self.make_binary(BinaryOp::Add, start, rest))
    }

    /// `total(a) + total(b)`, or `(x + total(a)) + total(b)`. The totals may be truncated.
    pub(super) fn sum_of_totals(&mut self, sum: Value) -> Option<Value> {
        let [x, y] = self.binary(BinaryOp::Add, sum)?;
        let summed = |total: Value| {
            let whole = self.made_by(Op::Cast(CastOp::Trunc), total).map_or(total, |[whole]| whole);
            self.made_by(TOTAL, whole).filter(|_| self.is_used_once(total) && self.is_used_once(whole)).map(|[all]| all)
        };
        let (last, other) = summed(y).map(|last| (last, x)).or_else(|| Some((summed(x)?, y)))?;
        let (first, start) = summed(other).map(|first| (first, None)).or_else(|| {
            let [x, y] = self.binary(BinaryOp::Add, other).filter(|_| self.is_used_once(other))?;
            summed(y).map(|first| (first, Some(x))).or_else(|| Some((summed(x)?, Some(y))))
        })?;
        let both = (self.ty(first) == self.ty(last)).then(|| self.make_binary(BinaryOp::Add, first, last))?;
        let total = self.make(TOTAL, Type::Scalar(self.ty(both).element()?), Flags::empty(), &[both]);
        let total = self.make_cast(CastOp::Trunc, total, self.ty(sum));
        Some(start.map_or(total, |start| self.make_binary(BinaryOp::Add, start, total)))
    }
}
