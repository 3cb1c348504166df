//! The integer instructions, on whole values.

use crate::ops::Ops;
use crate::shape::{Kind, Parts};
use lanec_ir::{BinaryOp, Flags, Result};
use lanec_lir::{Binary, IntPredicate, Op, Shift};

impl Ops<'_> {
    /// Fills the rest of each lane of a loose integer with its sign, or with zeros.
    #[inline]
    pub(crate) fn exact(&self, signed: bool, parts: &Parts) -> Parts {
        match parts.shape.bits {
            1 if !signed && !parts.shape.is_vector => parts.clone(),
            bits => parts.map(|ty, part| self.extend_in_place(signed, ty, bits, part)),
        }
    }

    /// A mask as loose integers; anything else as it is.
    pub(crate) fn as_integers(&self, parts: &Parts) -> Parts {
        if parts.shape.kind == Kind::Mask { self.mask_lanes(parts) } else { parts.clone() }
    }

    /// Makes a condition or a mask of a loose `i1`; anything else stays as it is.
    pub(crate) fn settled(&self, parts: Parts) -> Parts {
        match parts.shape {
            shape if shape.bits != 1 || shape.kind == Kind::Mask => parts,
            shape if shape.is_vector => self.mask_from_low_bits(&parts),
            _ => parts.map(|ty, part| self.masked(ty, part, 1)),
        }
    }

    pub(crate) fn each_op(&self, op: Binary, left: &Parts, right: &Parts) -> Parts {
        left.zip(right, |ty, left, right| self.int_op(op, ty, left, right))
    }

    pub(crate) fn int_binary(&self, op: BinaryOp, flags: Flags, left: &Parts, right: &Parts) -> Result<Parts> {
        use BinaryOp::*;
        let shape = left.shape;
        let each = |op| self.each_op(op, left, right);
        let shift = |shift, operand: &Parts| self.each_op(Binary::Shift(shift), operand, &self.exact(false, right));
        let divide = |op| self.division().divide(op, flags.contains(Flags::EXACT), left, right);
        Ok(match op {
            Xor | Add | Sub if shape.bits == 1 => left.zip(right, |ty, left, right| match self.b.op(right) {
                Op::Int(number) if number == if shape.is_vector { -1 } else { 1 } => self.b.invert(ty, left),
                _ => self.xor(ty, left, right),
            }),
            And | Or if shape.bits == 1 && !shape.is_vector => Parts::one(
                shape,
                self.conditions().logic(if op == And { Binary::And } else { Binary::Or }, left[0], right[0]),
            ),
            Mul if shape.bits == 1 => each(Binary::And),
            And => each(Binary::And),
            Or => each(Binary::Or),
            Xor => each(Binary::Xor),
            _ if shape.is_wide_int() => self.wide().wide_binary(op, left, right)?,
            // The one shift count and the one divisor that an `i1` can have leave it as it is.
            URem | SRem if shape.bits == 1 => self.numbers(shape, 0),
            _ if shape.bits == 1 => left.clone(),
            Add => each(Binary::Add),
            Sub => each(Binary::Sub),
            Mul => each(Binary::Mul),
            Shl => shift(Shift::Left, left),
            LShr => shift(Shift::Logical, &self.exact(false, left)),
            AShr => shift(Shift::Arithmetic, &self.exact(true, left)),
            UDiv => divide(Binary::UDiv),
            SDiv => divide(Binary::Div),
            URem => divide(Binary::URem),
            SRem => divide(Binary::SRem),
            _ => unreachable!("`{}` works on floats", op.name()),
        })
    }

    pub(crate) fn int_compare(&self, predicate: IntPredicate, left: &Parts, right: &Parts) -> Result<Parts> {
        if left.shape.is_wide_int() {
            return self.wide().wide_compare(predicate, left, right);
        }
        Ok(self.each_compare(predicate, left, right))
    }

    pub(crate) fn each_compare(&self, predicate: IntPredicate, left: &Parts, right: &Parts) -> Parts {
        let [left, right] = [left, right].map(|parts| self.exact(predicate.is_signed(), &self.as_integers(parts)));
        let shape = left.shape;
        Parts::each(self.registers.tests(shape), |_, index| {
            self.compare(predicate, shape.part(index), left[index], right[index])
        })
    }
}
