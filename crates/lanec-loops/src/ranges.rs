//! The least and the greatest value of each integer, or of all the lanes of a vector, from one forward walk.
//!
//! Only a counter's range rests on a flag. So the others hold for whatever bits an operation gives when it
//! overflows, and an operation may be run where its result would be poison.

use crate::{Counter, LoopId, Nest, Test};
use lanec_ir::bits::sign_extended;
use lanec_ir::{BinaryOp, Body, CastOp, Constant, IntPredicate, Intrinsic, Op, Scalar, Value};
use smallvec::SmallVec;

const MAX_VARIABLES: usize = 4;
const MAX_BLEND_DEPTH: u32 = 4;

/// Both ends are included, and are read as signed numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    /// Every signed number of this width.
    pub fn full(bits: u32) -> Self {
        let high = i64::MAX >> (64 - bits.clamp(1, 64));
        Self { low: -high - 1, high }
    }

    fn of(number: i64) -> Self {
        Self { low: number, high: number }
    }

    /// The range of some exact results, if they fit the width.
    fn spanning(results: &[i128], bits: u32) -> Option<Self> {
        let full = Self::full(bits);
        let low = i64::try_from(*results.iter().min()?).ok()?;
        let high = i64::try_from(*results.iter().max()?).ok()?;
        (full.low <= low && high <= full.high).then_some(Self { low, high })
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn signed_bits(self) -> u32 {
        65 - (self.low ^ (self.low >> 63)).max(self.high ^ (self.high >> 63)).leading_zeros()
    }

    /// The width that holds it: as unsigned if it is never negative, and otherwise as signed.
    pub fn bits(self) -> u32 {
        if self.is_natural() { self.signed_bits() - 1 } else { self.signed_bits() }
    }

    /// The outcome of a comparison, if all its numbers agree on that.
    pub fn decides(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        use IntPredicate::*;
        match predicate {
            Eq | Ne => (self.high < other.low || other.high < self.low).then_some(predicate == Ne),
            Ult | Ule | Ugt | Uge if !self.is_natural() || !other.is_natural() => None,
            Sgt | Sge | Ugt | Uge => other.decides(predicate.swapped(), self),
            Slt | Ult if self.high < other.low => Some(true),
            Sle | Ule if self.high <= other.low => Some(true),
            Slt | Ult => (self.low >= other.high).then_some(false),
            Sle | Ule => (self.low > other.high).then_some(false),
        }
    }
}

pub struct Ranges(Vec<Option<Range>>);

impl Ranges {
    pub fn new(body: &Body, nest: &Nest) -> Self {
        let mut ranges = Self(vec![None; body.values.len()]);
        for &block in &nest.cfg.order {
            for &value in &body[block].insts {
                if matches!(body[value].ty.element(), Some(Scalar::Int(2..=64))) {
                    ranges.0[value.index()] = match (&body[value].op, nest.headed_by(block)) {
                        (Op::Phi(_), Some(id)) => ranges.of_counter(body, nest, id, value),
                        _ => ranges.of_result(body, value),
                    };
                }
            }
        }
        ranges
    }

    /// For an integer of up to 64 bits.
    pub fn get(&self, body: &Body, value: Value) -> Range {
        let bits = lane_bits(body, value);
        let of_lane = |lane: &Constant| match *lane {
            Constant::Bits(constant) if bits <= 64 => Range::of(sign_extended(constant, bits)),
            _ => Range::full(bits),
        };
        match (self.0.get(value.index()), body.constant(value)) {
            (Some(&Some(range)), _) => range,
            (_, Some(Constant::Members(lanes))) => {
                lanes.iter().map(of_lane).reduce(Range::union).unwrap_or(Range::full(bits))
            }
            (_, Some(constant)) => of_lane(constant),
            _ => Range::full(bits),
        }
    }

    fn of_counter(&self, body: &Body, nest: &Nest, id: LoopId, phi: Value) -> Option<Range> {
        use IntPredicate::*;
        let counter = Counter::of(body, nest, id, phi)?;
        let step = counter.constant_step(body)?;
        let start = self.get(body, counter.start);
        let full = Range::full(body[phi].ty.bits() as u32);
        let stays = Test::on_edge(body, nest[id].latch?, nest[id].header).filter(|test| test.left == counter.next);
        let bound = stays.map(|test| (test.predicate, self.get(body, test.right)));
        match bound {
            Some((Ult, bound)) if bound.is_natural() && start.is_natural() => {
                Some(Range { low: 0, high: start.high.max(bound.high - 1) })
            }
            _ if !counter.is_signed => None,
            Some((Slt, bound)) if step > 0 => Some(start.union(Range::of(bound.high.saturating_sub(1).max(start.low)))),
            Some((Sle, bound)) if step > 0 => Some(start.union(Range::of(bound.high.max(start.low)))),
            Some((Sgt | Sge, bound)) if step < 0 => Some(start.union(Range::of(bound.low.min(start.high)))),
            _ if step > 0 => Some(Range { low: start.low, ..full }),
            _ => Some(Range { high: start.high, ..full }),
        }
    }

    /// In `x * w + y * (255 - w)`, the products can't both be large. A sum of products that is linear in each of its
    /// variables has its extremes where they have theirs.
    fn of_blend(&self, body: &Body, sum: Value) -> Option<Range> {
        if !body[sum].args.iter().any(|&arg| body[arg].op == Op::Binary(BinaryOp::Mul)) {
            return None;
        }
        let mut variables = SmallVec::<[Value; MAX_VARIABLES]>::new();
        linear_variables(body, sum, MAX_BLEND_DEPTH, &mut variables)?;
        let ranges: SmallVec<[Range; MAX_VARIABLES]> =
            variables.iter().map(|&variable| self.get(body, variable)).collect();
        if ranges.iter().any(|range| range.bits() > 32) {
            return None;
        }
        let at_corner = |corner: u32| {
            evaluate(body, sum, MAX_BLEND_DEPTH, &|value| {
                let index = variables.iter().position(|&variable| variable == value);
                let range = index.map_or_else(|| self.get(body, value), |index| ranges[index]);
                if index.is_some_and(|index| corner >> index & 1 == 1) { range.high } else { range.low }
            })
        };
        let results: SmallVec<[i128; 16]> = (0..1 << variables.len()).map(at_corner).collect::<Option<_>>()?;
        Range::spanning(&results, lane_bits(body, sum))
    }

    fn of_result(&self, body: &Body, value: Value) -> Option<Range> {
        use Intrinsic::*;
        let inst = &body[value];
        let bits = lane_bits(body, value);
        let operand = |index: usize| self.get(body, inst.args[index]);
        let source_bits = inst.args.first().map_or(0, |&arg| lane_bits(body, arg));
        match inst.op {
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)) => {
                self.of_blend(body, value).or_else(|| arithmetic(op, operand(0), operand(1), bits))
            }
            Op::Binary(BinaryOp::Mul) if inst.args[0] == inst.args[1] => {
                arithmetic(BinaryOp::Mul, operand(0), operand(0), bits)
                    .map(|range| Range { low: range.low.max(0), ..range })
            }
            Op::Binary(op) => arithmetic(op, operand(0), operand(1), bits),
            Op::Cast(CastOp::SExt) => Some(operand(0)),
            Op::Cast(CastOp::ZExt) if operand(0).is_natural() => Some(operand(0)),
            Op::Cast(CastOp::ZExt) => Some(Range { low: 0, high: Range::full(source_bits + 1).high }),
            Op::Cast(CastOp::Trunc) if source_bits <= 64 => {
                Some(operand(0)).filter(|range| range.signed_bits() <= bits)
            }
            Op::Splat => Some(operand(0)),
            Op::Select => Some(operand(1).union(operand(2))),
            Op::Phi(_) => (0..inst.args.len()).map(operand).reduce(Range::union),
            Op::Intrinsic(Abs) => {
                let Range { low, high } = operand(0);
                Range::spanning(&[0, i128::from(low).abs(), i128::from(high).abs()], bits)
            }
            Op::Intrinsic(CtPop | Ctlz | Cttz) => Range::spanning(&[0, bits.into()], bits),
            Op::Intrinsic(intrinsic @ (SMin | SMax | UMin | UMax)) => {
                let (left, right) = (operand(0), operand(1));
                let is_ordered = matches!(intrinsic, SMin | SMax) || left.is_natural() && right.is_natural();
                match intrinsic {
                    SMin | UMin if is_ordered => {
                        Some(Range { low: left.low.min(right.low), high: left.high.min(right.high) })
                    }
                    _ if is_ordered => Some(Range { low: left.low.max(right.low), high: left.high.max(right.high) }),
                    UMin => at_most_either(left, right),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// Adds the leaves that aren't constants, and gives a bit for each that this value depends on.
fn linear_variables(
    body: &Body,
    value: Value,
    depth: u32,
    variables: &mut SmallVec<[Value; MAX_VARIABLES]>,
) -> Option<u32> {
    match body[value].op {
        Op::Constant(Constant::Bits(_)) => Some(0),
        Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)) if depth > 0 => {
            let left = linear_variables(body, body[value].args[0], depth - 1, variables)?;
            let right = linear_variables(body, body[value].args[1], depth - 1, variables)?;
            (op != BinaryOp::Mul || left & right == 0).then_some(left | right)
        }
        _ => {
            let index = variables.iter().position(|&known| known == value).unwrap_or(variables.len());
            variables.extend((index == variables.len()).then_some(value));
            (index < MAX_VARIABLES).then(|| 1 << index)
        }
    }
}

/// Without wrapping.
fn evaluate(body: &Body, value: Value, depth: u32, leaf: &impl Fn(Value) -> i64) -> Option<i128> {
    let operand = |index: usize| evaluate(body, body[value].args[index], depth - 1, leaf);
    match body[value].op {
        Op::Binary(BinaryOp::Add) if depth > 0 => operand(0)?.checked_add(operand(1)?),
        Op::Binary(BinaryOp::Sub) if depth > 0 => operand(0)?.checked_sub(operand(1)?),
        Op::Binary(BinaryOp::Mul) if depth > 0 => operand(0)?.checked_mul(operand(1)?),
        _ => Some(leaf(value).into()),
    }
}

fn lane_bits(body: &Body, value: Value) -> u32 {
    body[value].ty.element().map_or(64, Scalar::bits)
}

/// The range of a result that is, as an unsigned number, no larger than either operand.
fn at_most_either(left: Range, right: Range) -> Option<Range> {
    let highs = [left, right].into_iter().filter(|range| range.is_natural()).map(|range| range.high);
    Some(Range { low: 0, high: highs.min()? })
}

fn arithmetic(op: BinaryOp, left: Range, right: Range, bits: u32) -> Option<Range> {
    use BinaryOp::*;
    let corners = |op: fn(i128, i128) -> i128| {
        let pairs = [(left.low, right.low), (left.low, right.high), (left.high, right.low), (left.high, right.high)];
        Range::spanning(&pairs.map(|(a, b)| op(a.into(), b.into())), bits)
    };
    let is_count = right.is_natural() && right.high < bits.into();
    match op {
        Add => corners(|a, b| a + b),
        Sub => corners(|a, b| a - b),
        Mul => corners(|a, b| a * b),
        Shl if is_count => corners(|a, b| a << b),
        AShr if is_count => corners(|a, b| a >> b),
        LShr if is_count && left.is_natural() => corners(|a, b| a >> b),
        LShr if is_count && right.low > 0 => Some(Range { low: 0, high: Range::full(bits).high >> (right.low - 1) }),
        SDiv if right.low > 0 => corners(|a, b| a / b),
        UDiv if right.low > 0 && left.is_natural() => corners(|a, b| a / b),
        UDiv if right.low > 1 => Some(Range { low: 0, high: ((Range::full(bits).high / right.low) << 1) + 1 }),
        URem if right.low > 0 => at_most_either(left, Range { low: 0, high: right.high - 1 }),
        SRem if right.low > 0 => {
            Some(Range { low: left.low.clamp(1 - right.high, 0), high: left.high.clamp(0, right.high - 1) })
        }
        And if left.is_natural() || right.is_natural() => at_most_either(left, right),
        Or | Xor if left.is_natural() && right.is_natural() => {
            Some(Range { low: 0, ..Range::full(left.union(right).signed_bits()) })
        }
        And | Or | Xor => Some(Range::full(left.union(right).signed_bits())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On four bits, for every pair of ranges and every pair of numbers in them.
    #[test]
    fn arithmetic_stays_in_its_range() {
        use BinaryOp::*;
        let ranges = || (-8..8).flat_map(|low| (low..8).step_by(2).map(move |high| Range { low, high }));
        let result = |op, a: i64, b: i64| match op {
            Add => Some(a + b),
            Sub => Some(a - b),
            Mul => Some(a * b),
            Shl => (0..4).contains(&b).then(|| a << b),
            AShr => (0..4).contains(&b).then(|| a >> b),
            LShr => (0..4).contains(&b).then(|| (a & 15) >> b),
            SDiv => a.checked_div(b),
            SRem => a.checked_rem(b),
            UDiv => (a & 15).checked_div(b & 15),
            URem => (a & 15).checked_rem(b & 15),
            And => Some(a & b),
            Or => Some(a | b),
            _ => Some(a ^ b),
        };
        for op in [Add, Sub, Mul, Shl, AShr, LShr, SDiv, SRem, UDiv, URem, And, Or, Xor] {
            for (left, right) in ranges().flat_map(|left| ranges().map(move |right| (left, right))) {
                let Some(range) = arithmetic(op, left, right, 4) else { continue };
                for (a, b) in (left.low..=left.high).flat_map(|a| (right.low..=right.high).map(move |b| (a, b))) {
                    let Some(got) = result(op, a, b).map(|got| sign_extended(got as u64 & 15, 4)) else { continue };
                    assert!((range.low..=range.high).contains(&got), "{op:?} of {a} and {b} is outside {range:?}");
                }
            }
        }
    }
}
