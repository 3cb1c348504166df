//! Arithmetic, with the identities that expansions and address computations leave behind.

use super::{Builder, Def, low_bits, sign_extended};
use crate::{Binary, Class, Convert, IntPredicate, Lane, Op, Shift, Ty, Unary, Value};

impl Builder {
    pub fn unary(&self, op: Unary, ty: Ty, operand: Value) -> Value {
        let def = self.def(operand);
        if matches!(op, Unary::Neg | Unary::Not) && def.op == Op::Unary(op) && def.ty == ty {
            return def.args[0];
        }
        let top = 1 << (ty.lane.bits() - 1);
        match (op, self.lanes_of(operand, ty)) {
            (Unary::Neg, Some(lanes)) if ty.lane.is_float() => self.constant_lanes(ty, |index| lanes[index] ^ top),
            (Unary::Neg, Some(lanes)) => self.constant_lanes(ty, |index| lanes[index].wrapping_neg()),
            (Unary::Not, Some(lanes)) => self.constant_lanes(ty, |index| lanes[index] ^ low_bits(ty.lane.bits())),
            _ => self.pure(Op::Unary(op), ty, &[operand]),
        }
    }

    /// Puts a constant on the right where the operation commutes.
    pub fn binary(&self, op: Binary, ty: Ty, mut left: Value, mut right: Value) -> Value {
        use Binary::*;
        let is_bitwise = matches!(op, And | Or | Xor | AndNot);
        if ty.lane.is_float() && !is_bitwise {
            return self.emit(Op::Binary(op), ty, &[left, right]);
        }
        if matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax) && self.is_constant(left) {
            (left, right) = (right, left);
        }
        if self.is_constant(right) {
            if let Some(folded) = self.with_constant(op, ty, left, right) {
                return folded;
            }
        } else if op == Sub && self.splat_of(left, ty) == Some(0) {
            return self.unary(Unary::Neg, ty, right);
        } else if let (And | Or, Some([left, right])) = (op, self.both_negated(ty, left, right)) {
            return self.unary(Unary::Not, ty, self.binary(if op == And { Or } else { And }, ty, left, right));
        } else if op == And {
            for (kept, other) in [(left, right), (right, left)] {
                let def = self.def(other);
                if def.op == Op::Unary(Unary::Not) && def.ty == ty {
                    return self.pure(Op::Binary(AndNot), ty, &[kept, def.args[0]]);
                }
            }
        }
        self.pure(Op::Binary(op), ty, &[left, right])
    }

    fn both_negated(&self, ty: Ty, left: Value, right: Value) -> Option<[Value; 2]> {
        let negated = |value| Some(self.def(value)).filter(|def| def.op == Op::Unary(Unary::Not) && def.ty == ty);
        Some([negated(left)?.args[0], negated(right)?.args[0]])
    }

    fn with_constant(&self, op: Binary, ty: Ty, left: Value, right: Value) -> Option<Value> {
        use Binary::*;
        let (bits, ones) = (ty.lane.bits(), low_bits(ty.lane.bits()));
        if let Some(lefts) = self.lanes_of(left, ty) {
            let rights = self.lanes_of(right, ty)?;
            let apply: fn(u64, u64) -> u64 = match op {
                Add => u64::wrapping_add,
                Sub => u64::wrapping_sub,
                Mul => u64::wrapping_mul,
                And => |a, b| a & b,
                Or => |a, b| a | b,
                Xor => |a, b| a ^ b,
                AndNot => |a, b| a & !b,
                _ => return None,
            };
            return Some(self.constant_lanes(ty, |index| apply(lefts[index], rights[index])));
        }
        if op == AndNot {
            return Some(self.binary(And, ty, left, self.unary(Unary::Not, ty, right)));
        }
        let number = self.splat_of(right, ty)?;
        Some(match op {
            Add | Sub | Or | Xor if number == 0 => left,
            And | Mul if number == 0 => right,
            Mul if number == 1 => left,
            Or if number == ones => right,
            Xor if number == ones && !ty.lane.is_float() => self.unary(Unary::Not, ty, left),
            And if number == ones => left,
            And if ty.class != Class::Mask && number.trailing_ones() + self.leading_zeros(left, ty) >= bits => left,
            Sub if ty.class == Class::Int => self.binary(Add, ty, left, self.int(ty, number.wrapping_neg() as i64)),
            Add if ty.class == Class::Int => {
                let (base, offset) = self.without_offset(left, ty);
                if base == left {
                    return None;
                }
                self.binary(Add, ty, base, self.int(ty, offset.wrapping_add(number as i64)))
            }
            _ => return None,
        })
    }

    /// A scalar integer as another one plus a constant.
    #[inline]
    pub fn without_offset(&self, value: Value, ty: Ty) -> (Value, i64) {
        let function = self.function();
        let inst = &function[value];
        if matches!(inst.op, Op::Binary(Binary::Add))
            && inst.ty == ty
            && let Some(offset) = function.int(inst.args[1])
            && !self.is_pinned(value)
        {
            return (inst.args[0], offset);
        }
        (value, 0)
    }

    /// `count` is below the lane's width.
    pub fn shift_by(&self, shift: Shift, ty: Ty, operand: Value, count: u32) -> Value {
        let bits = ty.lane.bits();
        if count == 0 {
            return operand;
        }
        if let Some(lanes) = self.lanes_of(operand, ty) {
            return self.constant_lanes(ty, |index| match shift {
                Shift::Left => lanes[index] << count,
                Shift::Logical => lanes[index] >> count,
                Shift::Arithmetic => (sign_extended(lanes[index], bits) >> count) as u64,
                Shift::Rotate => lanes[index] << count | lanes[index] >> (bits - count),
            });
        }
        match self.def(operand) {
            Def { op: Op::ShiftBy(earlier, by), ty: earlier_ty, args }
                if (earlier, earlier_ty) == (shift, ty) && u32::from(by) + count < bits && !self.is_pinned(operand) =>
            {
                self.pure(Op::ShiftBy(shift, by + count as u8), ty, &args[..1])
            }
            _ => self.pure(Op::ShiftBy(shift, count as u8), ty, &[operand]),
        }
    }

    /// Widens each lane of `operand`, read as `from`, to a lane of `ty`.
    pub fn extend(&self, signed: bool, from: Ty, ty: Ty, operand: Value) -> Value {
        let (from_bits, how) = (from.lane.bits(), if signed { Convert::SignExtend } else { Convert::ZeroExtend });
        if let Some(lanes) = self.lanes_of(operand, from) {
            let lane = |index: usize| if signed { sign_extended(lanes[index], from_bits) as u64 } else { lanes[index] };
            return self.constant_lanes(ty, lane);
        }
        if ty.class == Class::Int {
            let spare = ty.lane.bits() - from_bits;
            if if signed { self.sign_bits(operand, ty) > spare } else { self.leading_zeros(operand, ty) >= spare } {
                return operand;
            }
            match self.def(operand) {
                Def { op: Op::Convert { how: earlier, from: first }, ty: middle, args }
                    if (earlier == how || earlier == Convert::ZeroExtend)
                        && first.lane.bits() < from_bits
                        && middle.lane.bits() >= from_bits =>
                {
                    return self.pure(Op::Convert { how: earlier, from: first }, ty, &args[..1]);
                }
                Def { op: Op::Extract(lane, index), args, .. } if !signed && lane.bits() <= from_bits => {
                    return self.pure(Op::Extract(lane, index), ty, &args[..1]);
                }
                _ => {}
            }
        }
        self.pure(Op::Convert { how, from }, ty, &[operand])
    }

    /// The opposite of a condition or a lane mask of type `ty`.
    pub fn invert(&self, ty: Ty, test: Value) -> Value {
        let def = self.def(test);
        // Other vector compares cost more in one sense than in the other.
        match def.op {
            Op::ICmp(predicate, compared) if ty.class != Class::Vector && def.ty == ty => {
                self.pure(Op::ICmp(predicate.negated(), compared), ty, &def.args[..2])
            }
            Op::FCmp(predicate, compared) if ty.class != Class::Vector && def.ty == ty => {
                self.pure(Op::FCmp(predicate.negated(), compared), ty, &def.args[..2])
            }
            _ if ty.class == Class::Int => self.binary(Binary::Xor, ty, test, self.int(ty, 1)),
            _ => self.unary(Unary::Not, ty, test),
        }
    }

    /// Gives a `result`, which is a condition or a lane mask, and puts a constant on the right.
    pub fn icmp(&self, predicate: IntPredicate, ty: Ty, result: Ty, left: Value, right: Value) -> Value {
        let Some(lefts) = self.lanes_of(left, ty) else {
            let def = self.def(left);
            if matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) && def.ty == ty && self.is_constant(right) {
                let unchanged = |constant| self.pure(Op::ICmp(predicate, ty), result, &[def.args[0], constant]);
                match def.op {
                    Op::Unary(Unary::Not) if ty.class == Class::Int => {
                        return unchanged(self.unary(Unary::Not, ty, right));
                    }
                    Op::Binary(Binary::Xor) if ty.class == Class::Int && self.is_constant(def.args[1]) => {
                        return unchanged(self.binary(Binary::Xor, ty, right, def.args[1]));
                    }
                    _ => {}
                }
            }
            return self.pure(Op::ICmp(predicate, ty), result, &[left, right]);
        };
        let Some(rights) = self.lanes_of(right, ty) else {
            return self.pure(Op::ICmp(predicate.swapped(), ty), result, &[right, left]);
        };
        let on = if result.class == Class::Int { 1 } else { u64::MAX };
        self.constant_lanes(
            result,
            |index| if predicate.holds(lefts[index], rights[index], ty.lane.bits()) { on } else { 0 },
        )
    }

    pub fn select(&self, ty: Ty, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.op(condition) {
            Op::Int(0) => if_false,
            Op::Int(_) => if_true,
            _ if if_true == if_false => if_true,
            _ => self.pure(Op::Select, ty, &[condition, if_true, if_false]),
        }
    }

    /// The low bits of an integer in lane 0 of `ty`.
    pub fn int_to_lane(&self, ty: Ty, int: Value) -> Value {
        match self.def(int) {
            Def { op: Op::Int(number), .. } => self.constant_lanes(ty, |_| number as u64),
            Def { op: Op::Extract(lane, 0), args, .. } if lane.bytes() >= ty.lane.bytes() => args[0],
            Def { op: Op::Load(memory), .. }
                if u32::from(memory.bytes) == ty.lane.bytes() && ty.lane.bytes() >= 4 && self.is_fresh(int) =>
            {
                self.emit(Op::Load(memory), ty, &self.def(int).args[..1])
            }
            _ => self.pure(Op::FromInt, ty, &[int]),
        }
    }

    /// One lane of a vector as an integer, from the earliest value that holds it.
    pub fn extract(&self, lane: Lane, vector: Value, index: u8) -> Value {
        let (lane, ty) = (lane.as_int(), if lane.bytes() == 8 { Ty::I64 } else { Ty::I32 });
        match self.earliest(vector, lane.bytes(), index) {
            super::Origin::Any => self.undefined(ty),
            super::Origin::Bits(bits) => self.int(ty, bits as i64),
            super::Origin::Lane(vector, index) => self.pure(Op::Extract(lane, index), ty, &[vector]),
        }
    }
}
