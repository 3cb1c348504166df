//! Vector operations that the IR can only spell in wider lanes.

use crate::Lowering;
use crate::shape::{Parts, Shape};
use lanec_ir::{self as ir, BinaryOp, CastOp};
use lanec_lir::{Binary, Op, low_bits, sign_extended};

impl Lowering<'_> {
    /// The `narrow` vector that `value` extends, or could have.
    fn before_extension(&self, signed: bool, value: ir::Value, narrow: Shape) -> Option<Parts> {
        if let Some(bits) = self.body.splat(value) {
            let number = sign_extended(bits, self.body[value].ty.element()?.bits());
            let fits = if signed { number == sign_extended(bits, narrow.bits) } else { bits <= low_bits(narrow.bits) };
            return fits.then(|| self.ops.numbers(narrow, bits));
        }
        let [operand] = self.made_by(ir::Op::Cast(if signed { CastOp::SExt } else { CastOp::ZExt }), value)?;
        (self.ops.registers.shape(self.body[operand].ty) == narrow).then(|| self.get(operand))
    }

    /// `op` on what both `operands` extend, if the back end has it.
    fn on_narrow(&self, op: Binary, signed: bool, operands: [ir::Value; 2], narrow: Shape) -> Option<Parts> {
        if !narrow.is_plain() || !self.ops.supports(Op::Binary(op), narrow.last) {
            return None;
        }
        let [left, right] = operands.map(|operand| self.before_extension(signed, operand, narrow));
        Some(self.ops.each_op(op, &left?, &right?))
    }

    /// The truncation of a high product or of a rounded average.
    pub(crate) fn narrowing_idiom(&self, wide: ir::Value, to: Shape) -> Option<Parts> {
        let binary = |op, value| self.made_by::<2>(ir::Op::Binary(op), value);
        let [shifted, count] = binary(BinaryOp::LShr, wide).or_else(|| binary(BinaryOp::AShr, wide))?;
        let count = self.body.splat(count).filter(|_| to.is_vector)?;
        if count == to.bits.into() && self.body[wide].ty.element()?.bits() >= 2 * to.bits {
            let factors = binary(BinaryOp::Mul, shifted)?;
            let signed = self.on_narrow(Binary::SMulHigh, true, factors, to);
            return signed.or_else(|| self.on_narrow(Binary::UMulHigh, false, factors, to));
        }
        let [left, right] = binary(BinaryOp::Add, shifted).filter(|_| count == 1)?;
        let mut terms = match binary(BinaryOp::Add, left) {
            Some([first, second]) => [first, second, right],
            None => binary(BinaryOp::Add, right).map(|[first, second]| [first, second, left])?,
        };
        let one = terms.iter().position(|&term| self.body.splat(term) == Some(1))?;
        terms.swap(one, 2);
        self.on_narrow(Binary::UAverage, false, [terms[0], terms[1]], to)
    }

    /// The absolute value of `difference`, if that is the distance between two extended vectors.
    pub(super) fn distance_idiom(&self, difference: ir::Value) -> Option<Parts> {
        let operands = self.made_by::<2>(ir::Op::Binary(BinaryOp::Sub), difference)?;
        let first = &self.body[operands[0]];
        let (op, signed) = match first.op {
            ir::Op::Cast(CastOp::SExt) => (Binary::SAbsDiff, true),
            ir::Op::Cast(CastOp::ZExt) => (Binary::UAbsDiff, false),
            _ => return None,
        };
        let distance = self.on_narrow(op, signed, operands, self.ops.registers.shape(self.body[first.args[0]].ty))?;
        Some(self.ops.resized(false, distance, self.ops.registers.shape(first.ty)))
    }
}
