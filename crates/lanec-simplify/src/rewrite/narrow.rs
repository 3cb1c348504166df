//! Does vector arithmetic in the narrow lanes that C's integer promotion widened, so that more fit a register.

use super::Rewriter;
use super::fold::{all_ones, sign_bit, signed};
use crate::edit::lane_bits;
use lanec_ir::{BinaryOp, CastOp, Flags, IntPredicate, Intrinsic, Op, Scalar, Type, Value};

/// How deep an expression under a truncation may be.
const MAX_DEPTH: u32 = 6;

/// Two operands that were widened alike; the second may be a constant that could have been.
#[derive(Clone, Copy)]
struct Widened {
    extension: CastOp,
    narrow: Type,
    operands: [Value; 2],
}

impl Rewriter<'_> {
    fn widened(&self, operands: [Value; 2]) -> Option<Widened> {
        let Op::Cast(extension @ (CastOp::ZExt | CastOp::SExt)) = self.body[operands[0]].op else { return None };
        let narrow = self.ty(self.arg(operands[0], 0));
        let fits = match (self.made_by(Op::Cast(extension), operands[1]), extension) {
            (Some([source]), _) => self.ty(source) == narrow,
            (None, CastOp::ZExt) => self.bits(operands[1])? <= all_ones(narrow),
            (None, _) => self.signed(operands[1]).is_some_and(|number| signed(number as u64, narrow) == number),
        };
        // A scalar gains nothing by itself, but a phi that stays narrow can be a reduction.
        let has_phi =
            operands.iter().any(|&wide| self.body[wide].args.first().is_some_and(|&source| self.is_phi(source)));
        (fits && (narrow.is_vector() || has_phi) && matches!(lane_bits(narrow), 8 | 16 | 32)).then_some(Widened {
            extension,
            narrow,
            operands,
        })
    }

    /// The same, if the wide operands then go away.
    fn widened_only_for_this(&self, operands: [Value; 2]) -> Option<Widened> {
        let goes_away = |&arg: &Value| self.is_constant(arg) || self.is_used_once(arg) || !self.ty(arg).is_vector();
        self.widened(operands).filter(|_| operands.iter().all(goes_away))
    }

    fn narrowed(&mut self, widened: Widened) -> [Value; 2] {
        widened.operands.map(|operand| self.make_cast(CastOp::Trunc, operand, widened.narrow))
    }

    pub(super) fn narrow_compare(&mut self, predicate: IntPredicate, value: Value) -> Option<Value> {
        use IntPredicate::*;
        let widened = self.widened_only_for_this(self.args(value))?;
        let predicate = match (widened.extension, predicate) {
            (CastOp::ZExt, Sgt) => Ugt,
            (CastOp::ZExt, Sge) => Uge,
            (CastOp::ZExt, Slt) => Ult,
            (CastOp::ZExt, Sle) => Ule,
            _ => predicate,
        };
        let operands = self.narrowed(widened);
        Some(self.make(Op::ICmp(predicate), self.ty(value), Flags::empty(), &operands))
    }

    pub(super) fn narrow_min_max(&mut self, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
        let widened = self.widened_only_for_this([a, b])?;
        let intrinsic = match (widened.extension, intrinsic) {
            (CastOp::ZExt, Intrinsic::SMin) => Intrinsic::UMin,
            (CastOp::ZExt, Intrinsic::SMax) => Intrinsic::UMax,
            _ => intrinsic,
        };
        Some(self.in_narrow_lanes(intrinsic, widened))
    }

    fn in_narrow_lanes(&mut self, intrinsic: Intrinsic, widened: Widened) -> Value {
        let operands = self.narrowed(widened);
        let result = self.make_intrinsic(intrinsic, &operands);
        self.make_cast(widened.extension, result, self.ty(widened.operands[0]))
    }

    /// `abs(a - b)` of widened operands is their maximum less their minimum.
    pub(super) fn narrow_distance(&mut self, value: Value) -> Option<Value> {
        use Intrinsic::*;
        let widened = self
            .widened(self.binary(BinaryOp::Sub, self.arg(value, 0))?)
            .filter(|widened| widened.narrow.is_vector())?;
        let operands = self.narrowed(widened);
        let extremes = if widened.extension == CastOp::ZExt { [UMax, UMin] } else { [SMax, SMin] };
        let [high, low] = extremes.map(|extreme| self.make_intrinsic(extreme, &operands));
        let distance = self.make_binary(BinaryOp::Sub, high, low);
        Some(self.make_cast(CastOp::ZExt, distance, self.ty(value)))
    }

    /// A sum or difference of widened operands, clamped to their range by `intrinsic(clamped, bound)`.
    pub(super) fn saturation(&mut self, intrinsic: Intrinsic, clamped: Value, bound: Value) -> Option<Value> {
        use {BinaryOp::*, Intrinsic::*};
        let bound = self.signed(bound)?;
        let (sum, range) = match (intrinsic, &self.body[clamped].op) {
            (SMin, Op::Intrinsic(SMax)) => (self.arg(clamped, 0), (self.signed(self.arg(clamped, 1)), Some(bound))),
            (SMax, Op::Intrinsic(SMin)) => (self.arg(clamped, 0), (Some(bound), self.signed(self.arg(clamped, 1)))),
            (SMin | UMin, _) => (clamped, (None, Some(bound))),
            (SMax, _) => (clamped, (Some(bound), None)),
            _ => return None,
        };
        if sum != clamped && (range.0.is_none() || range.1.is_none()) {
            return None;
        }
        let Op::Binary(op @ (Add | Sub)) = self.body[sum].op else { return None };
        let widened =
            self.widened(self.args(sum)).filter(|widened| lane_bits(widened.narrow) + 1 < lane_bits(self.ty(sum)))?;
        let (half, top) = (sign_bit(widened.narrow) as i64, all_ones(widened.narrow) as i64);
        let saturating = match (widened.extension, op, range) {
            (CastOp::SExt, _, _) if range != (Some(-half), Some(half - 1)) => return None,
            (CastOp::SExt, Add, _) => SAddSat,
            (CastOp::SExt, _, _) => SSubSat,
            (_, Add, (None | Some(0), Some(high))) if high == top => UAddSat,
            (_, Sub, (Some(0), high)) if high.is_none_or(|high| high >= top) => USubSat,
            _ => return None,
        };
        Some(self.in_narrow_lanes(saturating, widened))
    }

    /// An index is sign-extended anyway, and a gather takes twice as many of 32 bits.
    pub(super) fn narrow_indices(&mut self, gep: Value) {
        let last = self.body[gep].args.len() - 1;
        let (index, ty) = (self.arg(gep, last), self.ty(self.arg(gep, last)));
        let Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) = self.body[index].op else { return };
        let (source, sign) = (self.arg(index, 0), u32::from(op == CastOp::ZExt));
        if ty.is_vector() && lane_bits(ty) == 64 && lane_bits(self.ty(source)) + sign <= 32 {
            self.body[gep].args[last] = self.make_cast(op, source, ty.with_element(Scalar::Int(32)));
        }
    }

    /// Narrows two vectors before they are joined, which moves fewer bytes and lets each be computed narrowly.
    pub(super) fn truncated_join(&mut self, joined: Value, to: Type) -> Option<Value> {
        let Op::Shuffle(mask) = &self.body[joined].op else { return None };
        let halves: [Value; 2] = self.args(joined);
        let is_join = to.lanes() == 2 * self.ty(halves[0]).lanes() && (0..).zip(mask).all(|(lane, &from)| from == lane);
        let is_arithmetic = |&half: &Value| self.is_used_once(half) && matches!(self.body[half].op, Op::Binary(_));
        if !is_join || !self.is_used_once(joined) || !halves.iter().all(is_arithmetic) {
            return None;
        }
        let (op, half) = (self.body[joined].op.clone(), self.ty(halves[0]).with_element(to.element()?));
        let halves = halves.map(|wide| self.make_cast(CastOp::Trunc, wide, half));
        Some(self.make(op, to, Flags::empty(), &halves))
    }

    /// The low bits of a sum or product depend only on the low bits of its operands.
    pub(super) fn narrow_truncation(&mut self, wide: Value, to: Type) -> Option<Value> {
        if !to.is_vector() || !self.is_used_once(wide) || lane_bits(self.ty(wide)) > 64 {
            return None;
        }
        let (tree, shift) = match self.body[wide].op {
            Op::Binary(BinaryOp::LShr | BinaryOp::AShr) => (self.arg(wide, 0), self.bits(self.arg(wide, 1))?.min(64)),
            Op::Binary(_) | Op::Select => (wide, 0),
            _ => return None,
        };
        let needed = (lane_bits(to) + shift as u32).next_power_of_two().max(8);
        let bits = self.narrowest(tree, MAX_DEPTH)?.max(needed);
        if bits >= lane_bits(self.ty(wide)) {
            return None;
        }
        let ty = to.with_element(Scalar::Int(bits as u16));
        let (narrow, shift) = (self.evaluate_in(tree, ty), self.make_bits(ty, shift));
        let shifted = self.make_binary(BinaryOp::LShr, narrow, shift);
        Some(self.make_cast(CastOp::Trunc, shifted, to))
    }

    /// The narrowest lane that is good for an expression of constants and widened values.
    fn narrowest(&self, value: Value, depth: u32) -> Option<u32> {
        use BinaryOp::*;
        let (operands, least) = match self.body[value].op {
            Op::Constant(_) | Op::Cast(CastOp::ZExt | CastOp::SExt) => return Some(8),
            _ if depth == 0 || !self.is_used_once(value) => return None,
            Op::Binary(Add | Sub | And | Or | Xor) => (0..2, 8),
            // x86 neither multiplies nor shifts bytes.
            Op::Binary(Mul) => (0..2, 16),
            Op::Binary(Shl) => (0..1, (self.bits(self.arg(value, 1))?.min(64) as u32 + 1).next_power_of_two().max(16)),
            Op::Select => (1..3, 8),
            _ => return None,
        };
        operands
            .into_iter()
            .try_fold(least, |bits, index| Some(bits.max(self.narrowest(self.arg(value, index), depth - 1)?)))
    }

    fn evaluate_in(&mut self, value: Value, ty: Type) -> Value {
        match self.body[value].op {
            Op::Binary(op) => {
                let [left, right] = self.args(value).map(|operand| self.evaluate_in(operand, ty));
                self.make_binary(op, left, right)
            }
            Op::Select => {
                let [condition, yes, no] = self.args(value);
                let args = [condition, self.evaluate_in(yes, ty), self.evaluate_in(no, ty)];
                self.make(Op::Select, ty, Flags::empty(), &args)
            }
            _ => self.make_cast(CastOp::Trunc, value, ty),
        }
    }
}
