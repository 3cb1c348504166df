//! The integer intrinsics, on whole values.

use super::register::top_bit;
use crate::Lowering;
use crate::ops::Ops;
use crate::shape::{Parts, Shape, Values};
use lanec_ir::{Inst, Intrinsic};
use lanec_lir::{Binary, IntPredicate, Lane, Op, Shift, Ty, Unary, Value, low_bits};

impl Lowering<'_> {
    pub(crate) fn int_intrinsic(&self, intrinsic: Intrinsic, inst: &Inst, shape: Shape) -> Parts {
        use Intrinsic::*;
        if intrinsic == Abs
            && let Some(distance) = self.distance_idiom(inst.args[0])
        {
            return distance;
        }
        let first = self.get(inst.args[0]);
        let operand = |index: usize| self.ops.as_integers(&self.get_as(inst.args[index], first.shape));
        let a = self.ops.as_integers(&first);
        let (bits, spare) = (a.shape.bits, a.shape.lane().bits() - a.shape.bits);
        let on_exact =
            |signed, op| self.ops.each_op(op, &self.ops.exact(signed, &a), &self.ops.exact(signed, &operand(1)));
        // At the top of their lanes, loose integers overflow as the lanes do.
        let raised = |parts: &Parts| parts.map(|ty, part| self.ops.shift_by(Shift::Left, ty, part, spare));
        let lowered = |parts: Parts| parts.map(|ty, part| self.ops.shift_by(Shift::Logical, ty, part, spare));
        let saturating = |op| {
            if a.shape.is_vector || spare == 0 {
                return lowered(self.ops.each_op(op, &raised(&a), &raised(&operand(1))));
            }
            // A scalar has room for the whole sum.
            let signed = matches!(op, Binary::SAddSat | Binary::SSubSat);
            match (signed, matches!(op, Binary::SAddSat | Binary::UAddSat)) {
                (false, false) => {
                    self.ops.each_op(Binary::SMax, &on_exact(false, Binary::Sub), &self.ops.numbers(a.shape, 0))
                }
                (_, adds) => self.ops.clamped(
                    &on_exact(signed, if adds { Binary::Add } else { Binary::Sub }),
                    signed,
                    signed,
                    bits,
                ),
            }
        };
        let on_bits = |op, parts: &Parts| parts.map(|ty, part| self.ops.bit_op(op, ty, part));
        self.ops.settled(match intrinsic {
            Abs => self.ops.exact(true, &a).map(|ty, part| self.ops.absolute(ty, part)),
            SMin => on_exact(true, Binary::SMin),
            SMax => on_exact(true, Binary::SMax),
            UMin => on_exact(false, Binary::UMin),
            UMax => on_exact(false, Binary::UMax),
            SAddSat => saturating(Binary::SAddSat),
            UAddSat => saturating(Binary::UAddSat),
            SSubSat => saturating(Binary::SSubSat),
            USubSat => saturating(Binary::USubSat),
            SShlSat | UShlSat => lowered(raised(&a).zip(&self.ops.exact(false, &operand(1)), |ty, part, counts| {
                self.ops.saturating_shift(intrinsic == SShlSat, ty, part, counts)
            })),
            SCmp | UCmp => {
                let below = if intrinsic == SCmp { IntPredicate::Slt } else { IntPredicate::Ult };
                let ones = |predicate| self.ops.resized(true, self.ops.each_compare(predicate, &a, &operand(1)), shape);
                self.ops.each_op(Binary::Sub, &ones(below), &ones(below.swapped()))
            }
            SAverage => on_exact(true, Binary::SAverage),
            UAverage => on_exact(false, Binary::UAverage),
            SMulHigh | UMulHigh if 2 * bits <= a.shape.lane().bits() => on_exact(intrinsic == SMulHigh, Binary::Mul)
                .map(|ty, part| self.ops.shift_by(Shift::Logical, ty, part, bits)),
            SMulHigh => self.ops.each_op(Binary::SMulHigh, &raised(&a), &self.ops.exact(true, &operand(1))),
            UMulHigh => self.ops.each_op(Binary::UMulHigh, &raised(&a), &self.ops.exact(false, &operand(1))),
            ClMul => a.zip(&operand(1), |ty, left, right| self.ops.carryless_product(ty, left, right)),
            CtPop => on_bits(Unary::CountOnes, &self.ops.exact(false, &a)),
            Ctlz => {
                let zeros = on_bits(Unary::LeadingZeros, &self.ops.exact(false, &a));
                self.ops.each_op(Binary::Sub, &zeros, &self.ops.numbers(a.shape, spare.into()))
            }
            Cttz => {
                let stop = self.ops.numbers(a.shape, if spare > 0 { 1 << bits } else { 0 });
                on_bits(Unary::TrailingZeros, &self.ops.each_op(Binary::Or, &a, &stop))
            }
            BSwap => lowered(on_bits(Unary::ByteSwap, &a)),
            BitReverse => lowered(on_bits(Unary::BitReverse, &a)),
            Fshl | Fshr => self.ops.funnel_shift(intrinsic == Fshl, &a, &operand(1), &operand(2)),
            _ => unreachable!("`{}` is no lane-wise integer intrinsic", intrinsic.name()),
        })
    }
}

impl Ops<'_> {
    fn saturating_shift(&self, signed: bool, ty: Ty, operand: Value, counts: Value) -> Value {
        let shifted = self.shift(Shift::Left, ty, operand, counts);
        let back = self.shift(if signed { Shift::Arithmetic } else { Shift::Logical }, ty, shifted, counts);
        let bound = match signed {
            true => self.xor(ty, self.signs(ty, operand), self.number(ty, top_bit(ty) - 1)),
            false => self.number(ty, u64::MAX),
        };
        self.choose(ty, self.compare(IntPredicate::Eq, ty, back, operand), shifted, bound)
    }

    fn funnel_shift(&self, is_left: bool, high: &Parts, low: &Parts, counts: &Parts) -> Parts {
        let (shape, bits) = (high.shape, high.shape.bits);
        if bits == 1 {
            return if is_left { high } else { low }.clone();
        }
        if high.values == low.values && bits.is_power_of_two() {
            return self
                .exact(false, high)
                .zip(counts, |ty, part, counts| self.rotate(is_left, ty, bits, part, counts));
        }
        let counts = self.division().divide(Binary::URem, false, counts, &self.numbers(shape, bits.into()));
        let low = self.exact(false, low);
        Parts::each(shape, |ty, index| {
            let (high, low, counts) = (high[index], low[index], counts[index]);
            // In two steps, since the whole width is too far for one.
            let rest = self.sub(ty, self.number(ty, (bits - 1).into()), counts);
            let by_rest = |way, part| self.shift(way, ty, self.shift_by(way, ty, part, 1), rest);
            match is_left {
                true => self.or(ty, self.shift(Shift::Left, ty, high, counts), by_rest(Shift::Logical, low)),
                false => self.or(ty, by_rest(Shift::Left, high), self.shift(Shift::Logical, ty, low, counts)),
            }
        })
    }

    /// Rotates the low `bits` of each lane, above which are zeros.
    fn rotate(&self, is_left: bool, ty: Ty, bits: u32, operand: Value, counts: Value) -> Value {
        let [forth, back] =
            [counts, self.b.unary(Unary::Neg, ty, counts)].map(|counts| self.masked(ty, counts, (bits - 1).into()));
        let (left, right) = if is_left { (forth, back) } else { (back, forth) };
        let is_direct =
            self.b.splat_of(left, ty).is_some() || self.supports(Op::Binary(Binary::Shift(Shift::Rotate)), ty);
        if is_direct && bits == ty.lane.bits() {
            return self.shift(Shift::Rotate, ty, operand, left);
        }
        self.or(ty, self.shift(Shift::Left, ty, operand, left), self.shift(Shift::Logical, ty, operand, right))
    }

    /// The registers of the wrapped result, and then those of the overflow flags.
    pub(crate) fn with_overflow(&self, intrinsic: Intrinsic, operands: &[Parts; 2]) -> Values {
        use IntPredicate::{Ne, Ugt, Ult};
        use Intrinsic::*;
        let signed = matches!(intrinsic, SAddOverflow | SSubOverflow | SMulOverflow);
        let op = match intrinsic {
            SAddOverflow | UAddOverflow => Binary::Add,
            SSubOverflow | USubOverflow => Binary::Sub,
            _ => Binary::Mul,
        };
        let [left, right] = operands.each_ref().map(|parts| self.exact(signed, &self.as_integers(parts)));
        let (shape, wrapped) = (left.shape, self.each_op(op, &left, &right));
        let flags = Parts::each(self.registers.tests(shape), |test, index| {
            let (ty, left, right, wrapped) = (shape.part(index), left[index], right[index], wrapped[index]);
            let is_loose = shape.bits < ty.lane.bits();
            let leaves_width = || match signed {
                true => self.compare(Ne, ty, wrapped, self.extend_in_place(true, ty, shape.bits, wrapped)),
                false => self.compare(Ugt, ty, wrapped, self.number(ty, low_bits(shape.bits))),
            };
            match op {
                Binary::Mul if 2 * shape.bits > ty.lane.bits() => {
                    let high = self.int_op(if signed { Binary::SMulHigh } else { Binary::UMulHigh }, ty, left, right);
                    let leaves_lane =
                        self.compare(Ne, ty, high, if signed { self.signs(ty, wrapped) } else { self.number(ty, 0) });
                    if is_loose { self.or(test, leaves_lane, leaves_width()) } else { leaves_lane }
                }
                _ if is_loose => leaves_width(),
                _ if signed => self.signed_sum(op == Binary::Sub, ty, left, right).1,
                Binary::Add => self.compare(Ult, ty, wrapped, left),
                _ => self.compare(Ult, ty, left, right),
            }
        });
        let usual = self.registers.with_int(shape, 1);
        let wrapped = if shape.bits == 1 { self.conformed(self.settled(wrapped), usual) } else { wrapped };
        wrapped.values.into_iter().chain(self.conformed(flags, usual).values).collect()
    }

    /// The mask of the lanes for which `start + lane < end`.
    pub(crate) fn active_lanes(&self, start: &Parts, end: &Parts, lanes: u32) -> Parts {
        let ty = start.shape.full;
        let remaining = self.int_op(Binary::USubSat, ty, self.exact(false, end)[0], self.exact(false, start)[0]);
        let remaining = self.int_op(Binary::UMin, ty, remaining, self.number(ty, lanes.into()));
        let shape = self.registers.vector(Lane::I32, lanes);
        let numbers = self.constant_from(shape, |lane| Some(lane.into()));
        self.each_compare(IntPredicate::Slt, &numbers, &self.splat(shape, remaining))
    }
}
