//! Integers of over 64 bits, as far as front ends use them to carry bytes: no sums and no orders.

use crate::Lowering;
use crate::shape::{Parts, Shape};
use lanec_ir::{BinaryOp, Result, Type};
use lanec_lir::{Binary, IntPredicate, Shift, Ty, Value};

impl Lowering<'_> {
    /// The words of an integer of any width, and then words of its sign or of zeros without end.
    fn extended_words(&self, signed: bool, parts: &Parts) -> impl Fn(usize) -> Value + use<> {
        let mut words = parts.values.clone();
        let top = words.len() - 1;
        words[top] = self.extend_in_place(signed, Ty::I64, parts.shape.bits - 64 * top as u32, words[top]);
        let fill = if signed { self.signs(Ty::I64, words[top]) } else { self.number(Ty::I64, 0) };
        move |index| words.get(index).copied().unwrap_or(fill)
    }

    pub(super) fn wide_resized(&self, signed: bool, parts: &Parts, to: Shape) -> Parts {
        if to.bits <= parts.shape.bits {
            return Parts::each(to, |_, index| parts[index]);
        }
        let word = self.extended_words(signed, parts);
        Parts::each(to, |_, index| word(index))
    }

    pub(super) fn wide_binary(&self, op: BinaryOp, left: &Parts, right: &Parts) -> Result<Parts> {
        let (shape, ty) = (left.shape, Ty::I64);
        if op == BinaryOp::Mul
            && shape.parts == 2
            && let Some(product) = self.product_of_words(left, right)
        {
            return Ok(product);
        }
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr);
        let Some(count) = self.b.splat_of(right[0], ty).filter(|_| is_shift) else {
            return self.refuse(format_args!("`{}` on `i{}`, which is over 64 bits", op.name(), shape.bits));
        };
        let word = self.extended_words(op == BinaryOp::AShr, left);
        let word = |index: i64| if index < 0 { self.number(ty, 0) } else { word(index as usize) };
        let count = (count % u64::from(shape.bits)) as i64;
        Ok(Parts::each(shape, |_, index| {
            let start = 64 * index as i64 + if op == BinaryOp::Shl { -count } else { count };
            match (start >> 6, start as u32 & 63) {
                (first, 0) => word(first),
                (first, skipped) => {
                    let high = self.shift_by(Shift::Left, ty, word(first + 1), 64 - skipped);
                    self.or(ty, self.shift_by(Shift::Logical, ty, word(first), skipped), high)
                }
            }
        }))
    }

    /// The product of two extended words, which is how C and Rust spell the upper half of one.
    fn product_of_words(&self, left: &Parts, right: &Parts) -> Option<Parts> {
        let ty = Ty::I64;
        let fill = |signed, low| if signed { self.signs(ty, low) } else { self.number(ty, 0) };
        let signed = [false, true]
            .into_iter()
            .find(|&signed| [left, right].iter().all(|factor| factor[1] == fill(signed, factor[0])))?;
        let high = self.int_op(if signed { Binary::SMulHigh } else { Binary::UMulHigh }, ty, left[0], right[0]);
        Some(Parts::new(left.shape, &[self.multiply(ty, left[0], right[0]), high]))
    }

    pub(super) fn wide_compare(&self, predicate: IntPredicate, left: &Parts, right: &Parts) -> Result<Parts> {
        let (bits, ty) = (left.shape.bits, Ty::I64);
        if !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) {
            return self.refuse(format_args!("`icmp {}` on `i{bits}`, which is over 64 bits", predicate.name()));
        }
        let word = self.extended_words(false, &left.zip(right, |ty, left, right| self.xor(ty, left, right)));
        let differences = (1..left.values.len()).fold(word(0), |all, index| self.or(ty, all, word(index)));
        Ok(Parts::one(self.registers.shape(Type::I1), self.compare(predicate, ty, differences, self.number(ty, 0))))
    }
}
