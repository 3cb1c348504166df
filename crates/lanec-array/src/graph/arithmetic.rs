//! The operations on elements that take several instructions: those whose edge cases the IR leaves undefined.

use super::{Binary, Graph, Mode, Node, Outcome, Unary};
use crate::{DType, FailureKind};
use Binary::*;
use lanec_ir::{BinaryOp, IntPredicate, Op};

impl Graph {
    pub(super) fn power(&mut self, base: Node, exponent: Node) -> Outcome {
        let dtype = self.dtype(base);
        // Each product rounds, so only the first few powers are as accurate as `pow`.
        let most_factors = match self.mode {
            _ if dtype.is_integer() => 1e9,
            Mode::Strict => 2.0,
            _ => 4.0,
        };
        match self.number(exponent) {
            Some(known) if known.fract() == 0.0 && (0.0..=most_factors).contains(&known) => {
                Ok(self.whole_power(base, known as u64))
            }
            Some(-1.0) if dtype.is_float() => {
                let one = self.like(base, 1.0);
                Ok(self.plain(Divide, one, base))
            }
            _ if dtype.is_float() => Ok(self.plain(Power, base, exponent)),
            _ => Ok(self.integer_power(base, exponent)),
        }
    }

    fn whole_power(&mut self, base: Node, exponent: u64) -> Node {
        match exponent {
            0 => self.like(base, 1.0),
            1 => base,
            _ => {
                let root = self.whole_power(base, exponent / 2);
                let square = self.plain(Multiply, root, root);
                if exponent % 2 == 1 { self.plain(Multiply, square, base) } else { square }
            }
        }
    }

    fn integer_power(&mut self, base: Node, exponent: Node) -> Node {
        let dtype = self.dtype(base);
        if dtype.is_signed() {
            let is_negative = self.with_number(Less, exponent, 0.0);
            self.fail_where(is_negative, FailureKind::NegativePower);
        }
        let (mut power, mut square) = (self.like(base, 1.0), base);
        for bit in 0..dtype.scalar().bits() {
            let mask = self.bits_like(exponent, 1 << bit);
            let masked = self.plain(And, exponent, mask);
            let is_set = self.plain(Equal, masked, mask);
            let product = self.plain(Multiply, power, square);
            power = self.choose(is_set, product, power);
            square = self.plain(Multiply, square, square);
        }
        power
    }

    /// Whether a truncated division's remainder isn't zero, and differs from the divisor in sign.
    fn rounded_up(&mut self, remainder: Node, divisor: Node) -> Node {
        let [own_sign, wanted_sign] = [remainder, divisor].map(|number| self.with_number(Less, number, 0.0));
        let signs_differ = self.plain(Xor, own_sign, wanted_sign);
        let is_inexact = self.with_number(NotEqual, remainder, 0.0);
        self.plain(And, signs_differ, is_inexact)
    }

    pub(super) fn divide_floats(&mut self, operation: Binary, x: Node, y: Node) -> Outcome {
        let remainder = self.plain(Remainder, x, y);
        let rounded_up = self.rounded_up(remainder, y);
        if operation == Modulo {
            let raised = self.plain(Add, remainder, y);
            let modulus = self.choose(rounded_up, raised, remainder);
            return Ok(self.plain(CopySign, modulus, y));
        }
        // Less its remainder, the dividend is a multiple of the divisor to within rounding.
        let multiple = self.plain(Subtract, x, remainder);
        let truncated = self.plain(Divide, multiple, y);
        let lowered = self.with_number(Subtract, truncated, 1.0);
        let nearly_whole = self.choose(rounded_up, lowered, truncated);
        let whole = self.unary(Unary::Rint, nearly_whole)?;
        let quotient = self.plain(Divide, x, y);
        let signed = self.plain(CopySign, whole, quotient);
        let is_by_zero = self.with_number(Equal, y, 0.0);
        Ok(self.choose(is_by_zero, quotient, signed))
    }

    pub(super) fn divide_integers(&mut self, operation: Binary, x: Node, y: Node) -> Node {
        let dtype = self.dtype(x);
        let divide = Op::Binary(if dtype.is_signed() { BinaryOp::SDiv } else { BinaryOp::UDiv });
        let is_by_zero = self.with_number(Equal, y, 0.0);
        let is_safe = self.number(y).is_some_and(|known| known != 0.0 && known != -1.0);
        let quotient = if is_safe {
            self.map(divide, &[x, y], dtype)
        } else {
            // The machine traps on 0, and may on -1. For both, the product is the answer.
            let is_by_minus_one = self.with_number(Equal, y, if dtype.is_signed() { -1.0 } else { 0.0 });
            let may_trap = self.plain(Or, is_by_zero, is_by_minus_one);
            let one = self.like(y, 1.0);
            let divisor = self.choose(may_trap, one, y);
            let quotient = self.map(divide, &[x, divisor], dtype);
            let product = self.plain(Multiply, x, y);
            self.choose(may_trap, product, quotient)
        };
        let multiple = self.plain(Multiply, quotient, y);
        let difference = self.plain(Subtract, x, multiple);
        let remainder = self.choose(is_by_zero, y, difference);
        let (truncated, adjusted) = match operation {
            Divide => return quotient,
            Remainder => return remainder,
            FloorDivide => (quotient, self.with_number(Subtract, quotient, 1.0)),
            _ => (remainder, self.plain(Add, remainder, y)),
        };
        let rounded_up = self.rounded_up(remainder, y);
        self.choose(rounded_up, adjusted, truncated)
    }

    pub(super) fn shift(&mut self, operation: Binary, x: Node, count: Node) -> Node {
        let dtype = self.dtype(x);
        let most = f64::from(dtype.scalar().bits() - 1);
        let op = Op::Binary(match operation {
            ShiftLeft => BinaryOp::Shl,
            _ if dtype.is_signed() => BinaryOp::AShr,
            _ => BinaryOp::LShr,
        });
        if self.number(count).is_some_and(|known| (0.0..=most).contains(&known)) {
            return self.map(op, &[x, count], dtype);
        }
        let most = self.like(count, most);
        let is_too_far = self.map(Op::ICmp(IntPredicate::Ugt), &[count, most], DType::Bool);
        let count = self.choose(is_too_far, most, count);
        let keeps_sign = op == Op::Binary(BinaryOp::AShr);
        let shifted = self.map(op, &[x, count], dtype);
        let zero = self.like(x, 0.0);
        if keeps_sign { shifted } else { self.choose(is_too_far, zero, shifted) }
    }
}
