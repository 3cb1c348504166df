//! Identities of floating point. All are exact, the sign of zero included, unless a flag allows more.

use super::Rewriter;
use super::fold::{from_float, regroup, sign_bit, to_float};
use crate::edit::lane_bits;
use lanec_ir::{BinaryOp, CastOp, Constant, Flags, Op, Scalar, Type, Value};

impl Rewriter<'_> {
    fn negated(&self, value: Value) -> Option<Value> {
        self.made_by(Op::FNeg, value).map(|[operand]| operand)
    }

    fn make_negation(&mut self, value: Value, flags: Flags) -> Value {
        self.make(Op::FNeg, self.ty(value), flags, &[value])
    }

    pub(super) fn number(&self, value: Value) -> Option<f64> {
        to_float(self.bits(value)?, self.ty(value))
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, value: Value) -> Option<Value> {
        use BinaryOp::*;
        let ([left, right], ty, flags) = (self.args(value), self.ty(value), self.body[value].flags);
        let is_zero = |zero: Value, sign: u64| {
            self.bits(zero).is_some_and(|bits| bits == sign || flags.contains(Flags::NSZ) && bits & !sign_bit(ty) == 0)
        };
        let (op, args) = match (op, self.negated(left), self.negated(right)) {
            (FAdd, ..) if is_zero(right, sign_bit(ty)) => return Some(left),
            (FSub, ..) if is_zero(right, 0) => return Some(left),
            (FSub, ..) if is_zero(left, sign_bit(ty)) => return Some(self.make_negation(right, flags)),
            (FMul | FDiv, ..) if self.number(right) == Some(1.0) => return Some(left),
            (FMul, ..) if self.number(right) == Some(-1.0) => return Some(self.make_negation(left, flags)),
            (FAdd, _, Some(right)) => (FSub, [left, right]),
            (FAdd, Some(left), _) => (FSub, [right, left]),
            (FSub, _, Some(right)) => (FAdd, [left, right]),
            (FMul | FDiv, Some(left), Some(right)) => (op, [left, right]),
            (FMul | FDiv, Some(left), _) if self.bits(right).is_some() => {
                (op, [left, self.make_negation(right, Flags::empty())])
            }
            (FDiv, ..) => (FMul, [left, self.reciprocal(right, flags)?]),
            _ => return None,
        };
        Some(self.make(Op::Binary(op), ty, flags, &args))
    }

    /// That of a power of two is exact.
    fn reciprocal(&mut self, divisor: Value, flags: Flags) -> Option<Value> {
        let (ty, number) = (self.ty(divisor), self.number(divisor)?);
        let is_power_of_two = number.to_bits() << 12 == 0;
        let is_moderate = (1e-30..1e30).contains(&number.abs());
        let bits =
            from_float(1.0 / number, ty).filter(|_| is_moderate && (is_power_of_two || flags.contains(Flags::ARCP)))?;
        Some(self.make_bits(ty, bits))
    }

    pub(super) fn negation(&mut self, value: Value) -> Option<Value> {
        let operand = self.arg(value, 0);
        if let Some(original) = self.negated(operand) {
            return Some(original);
        }
        let (ty, flags) = (self.ty(value), self.body[operand].flags);
        let Op::Binary(op) = self.body[operand].op else { return None };
        let [left, right] = self.args(operand);
        let absorbs = |factor: Value| self.bits(factor).is_some() || self.negated(factor).is_some();
        let args = match op {
            _ if !self.is_used_once(operand) => return None,
            BinaryOp::FSub if (flags | self.body[value].flags).contains(Flags::NSZ) => [right, left],
            BinaryOp::FMul | BinaryOp::FDiv if absorbs(right) => [left, self.make_negation(right, Flags::empty())],
            BinaryOp::FMul | BinaryOp::FDiv if absorbs(left) => [self.make_negation(left, Flags::empty()), right],
            _ => return None,
        };
        Some(self.make(Op::Binary(op), ty, flags, &args))
    }

    pub(super) fn multiply_add(&mut self, value: Value) -> Option<Value> {
        let ([a, b, c], ty, flags) = (self.args(value), self.ty(value), self.body[value].flags);
        if !matches!(ty.element(), Some(Scalar::Float | Scalar::Double)) {
            return None;
        }
        let (a, b) = if self.is_constant(a) { (b, a) } else { (a, b) };
        if let Some(one) = self.number(b).filter(|number| number.abs() == 1.0) {
            let op = if one < 0.0 { BinaryOp::FSub } else { BinaryOp::FAdd };
            return Some(self.make(Op::Binary(op), ty, flags, &[c, a]));
        }
        let (a, b) = (self.negated(a)?, self.negated(b)?);
        Some(self.make(self.body[value].op.clone(), ty, flags, &[a, b, c]))
    }

    /// For a bitcast to floats of integers whose sign bits were flipped, a negation.
    pub(super) fn sign_flip(&mut self, integers: Value, to: Type) -> Option<Value> {
        let lane = to.element().filter(|lane| lane.is_float() && lane.bits() <= 64)?;
        let unflipped = self.unflipped(integers, lane, 0, false)?;
        let unflipped = self.unflipped(unflipped, lane, 0, true)?;
        let floats = self.make_cast(CastOp::Bitcast, unflipped, to);
        Some(self.make_negation(floats, Flags::empty()))
    }

    /// The value before an `xor` flipped the sign of each `lane` in it, looking through a vector built from flipped
    /// scalars. Unless `build` is set, it only checks, and gives the value itself.
    fn unflipped(&mut self, value: Value, lane: Scalar, depth: u32, build: bool) -> Option<Value> {
        let ty = self.ty(value);
        match self.body[value].op {
            Op::Constant(Constant::Undef | Constant::Poison) if depth > 0 => Some(value),
            Op::Binary(BinaryOp::Xor) if lane_bits(ty) <= 64 && ty.bits().is_multiple_of(lane.bits().into()) => {
                let ([operand, mask], lanes) = (self.args(value), ty.bits() / u64::from(lane.bits()));
                let (mask, floats) = (self.body.constant(mask)?, Type::Vector(lane, lanes as u32));
                let mask = if lane_bits(ty) == lane.bits() { mask.splat() } else { regroup(mask, ty, floats)?.splat() };
                (mask? == sign_bit(floats)).then_some(if build { operand } else { value })
            }
            Op::InsertElement if depth < 16 => {
                let [vector, scalar, index] = self.args(value);
                let args = [
                    self.unflipped(vector, lane, depth + 1, build)?,
                    self.unflipped(scalar, lane, depth + 1, build)?,
                    index,
                ];
                Some(if build { self.make(Op::InsertElement, ty, Flags::empty(), &args) } else { value })
            }
            _ => None,
        }
    }
}
