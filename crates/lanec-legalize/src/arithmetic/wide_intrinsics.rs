//! The integer intrinsics on scalars of over 64 bits. Most are spelled in the arithmetic of a still wider integer.

use crate::ops::Wide;
use crate::shape::{Parts, Shape, Values};
use lanec_ir::{BinaryOp, Flags, Intrinsic, Result};
use lanec_lir::{IntPredicate, Ty, Unary, Value};

impl Wide<'_> {
    fn wide_op(&self, op: BinaryOp, left: &Parts, right: &Parts) -> Result<Parts> {
        self.ops.int_binary(op, Flags::empty(), left, right)
    }

    fn widened(&self, signed: bool, parts: &Parts, bits: u32) -> Parts {
        self.ops.resized(signed, parts.clone(), self.ops.registers.with_int(parts.shape, bits))
    }

    /// A wide integer whose lowest word is this, with zeros above.
    fn promoted_word(&self, shape: Shape, word: Value) -> Parts {
        Parts::each(shape, |ty, index| if index == 0 { word } else { self.ops.number(ty, 0) })
    }

    fn is_wide_negative(&self, parts: &Parts) -> Result<Parts> {
        self.ops.int_compare(IntPredicate::Slt, parts, &self.ops.numbers(parts.shape, 0))
    }

    /// The end of the range on the side that `is_low` says.
    fn bound(&self, signed: bool, shape: Shape, is_low: &Parts) -> Parts {
        let ones = self.ops.numbers(shape, u64::MAX);
        let highest = self.wide_shift_by(BinaryOp::LShr, &ones, signed.into());
        self.ops.select(is_low, &highest.map(|ty, word| self.ops.not(ty, word)), &highest)
    }

    pub(crate) fn wide_intrinsic(&self, intrinsic: Intrinsic, args: &[Parts], shape: Shape) -> Result<Parts> {
        use IntPredicate::{Eq, Sgt, Slt, Ugt, Ult};
        use Intrinsic::*;
        let a = &args[0];
        self.check_words(a.shape)?;
        let (bits, spare) = (a.shape.bits, 64 * a.shape.parts - a.shape.bits.min(64 * a.shape.parts));
        let truth = |holds| self.ops.numbers(self.ops.registers.tests(a.shape), holds);
        let pick = |predicate| Ok(self.ops.select(&self.ops.int_compare(predicate, a, &args[1])?, a, &args[1]));
        let signed = matches!(intrinsic, SAddSat | SSubSat | SShlSat | SMulHigh | SAverage | SCmp);
        let both = |bits| [a, &args[1]].map(|parts| self.widened(signed, parts, bits));
        let upper = |wide: &Parts, from| self.ops.resized(false, self.wide_shift_by(BinaryOp::LShr, wide, from), shape);
        Ok(match intrinsic {
            SMin => pick(Slt)?,
            SMax => pick(Sgt)?,
            UMin => pick(Ult)?,
            UMax => pick(Ugt)?,
            Abs => self.ops.select(
                &self.is_wide_negative(a)?,
                &self.wide_op(BinaryOp::Sub, &self.ops.numbers(shape, 0), a)?,
                a,
            ),
            SCmp | UCmp => {
                let below = if signed { Slt } else { Ult };
                let ones = |predicate| {
                    self.ops.int_compare(predicate, a, &args[1]).map(|holds| self.ops.resized(true, holds, shape))
                };
                self.wide_op(BinaryOp::Sub, &ones(below)?, &ones(below.swapped())?)?
            }
            SAddSat | UAddSat | SSubSat | USubSat => {
                let op = if matches!(intrinsic, SAddSat | UAddSat) { BinaryOp::Add } else { BinaryOp::Sub };
                let (wrapped, overflows) = self.wide_overflow(op, signed, a, &args[1])?;
                let is_low = if signed { self.is_wide_negative(a)? } else { truth((op == BinaryOp::Sub).into()) };
                self.ops.select(&overflows, &self.bound(signed, shape, &is_low), &wrapped)
            }
            SShlSat | UShlSat => {
                let shifted = self.wide_op(BinaryOp::Shl, a, &args[1])?;
                let back = self.wide_op(if signed { BinaryOp::AShr } else { BinaryOp::LShr }, &shifted, &args[1])?;
                let is_low = if signed { self.is_wide_negative(a)? } else { truth(0) };
                self.ops.select(&self.ops.int_compare(Eq, &back, a)?, &shifted, &self.bound(signed, shape, &is_low))
            }
            SMulHigh | UMulHigh => {
                let [left, right] = both(2 * bits);
                upper(&self.wide_op(BinaryOp::Mul, &left, &right)?, bits)
            }
            SAverage | UAverage => {
                let [left, right] = both(bits + 1);
                // Subtracting the complement adds one more.
                upper(&self.wide_op(BinaryOp::Sub, &left, &right.map(|ty, word| self.ops.not(ty, word)))?, 1)
            }
            CtPop | Ctlz | Cttz => self.promoted_word(shape, self.wide_count(intrinsic, a, spare)),
            BSwap | BitReverse => {
                let op = if intrinsic == BSwap { Unary::ByteSwap } else { Unary::BitReverse };
                let whole = self.ops.registers.with_int(shape, bits + spare);
                upper(&Parts::each(whole, |ty, index| self.ops.bit_op(op, ty, a[a.values.len() - 1 - index])), spare)
            }
            Fshl | Fshr => {
                let [high, low] = both(2 * bits);
                let joined = self.wide_op(BinaryOp::Or, &self.wide_shift_by(BinaryOp::Shl, &high, bits), &low)?;
                let count = self.promoted_word(joined.shape, self.remainder_of_words(&args[2], bits));
                match intrinsic {
                    Fshl => upper(&self.wide_op(BinaryOp::Shl, &joined, &count)?, bits),
                    _ => upper(&self.wide_op(BinaryOp::LShr, &joined, &count)?, 0),
                }
            }
            _ => {
                return self
                    .ops
                    .refuse(format_args!("`llvm.{}` on `i{bits}`, which is over 64 bits", intrinsic.name()));
            }
        })
    }

    fn wide_count(&self, intrinsic: Intrinsic, operand: &Parts, spare: u32) -> Value {
        let (ty, mut words) = (Ty::I64, self.exact_words(false, operand));
        let number = |number: u32| self.ops.number(ty, number.into());
        if intrinsic == Intrinsic::CtPop {
            return words
                .iter()
                .fold(number(0), |sum, &word| self.ops.add(ty, sum, self.ops.bit_op(Unary::CountOnes, ty, word)));
        }
        let op = if intrinsic == Intrinsic::Ctlz { Unary::LeadingZeros } else { Unary::TrailingZeros };
        if op == Unary::TrailingZeros {
            let top = words.len() - 1;
            words[top] = self.ops.or(ty, words[top], self.ops.number(ty, !(u64::MAX >> spare)));
            words.reverse();
        }
        // The word where the count begins comes last.
        let zeros = words[1..].iter().fold(self.ops.bit_op(op, ty, words[0]), |beyond, &word| {
            let is_empty = self.ops.compare(IntPredicate::Eq, ty, word, number(0));
            self.ops.b.select(ty, is_empty, self.ops.add(ty, beyond, number(64)), self.ops.bit_op(op, ty, word))
        });
        self.ops.sub(ty, zeros, number(if op == Unary::LeadingZeros { spare } else { 0 }))
    }

    /// The remainder of a wide integer by a number of under 16 bits, from those of its words.
    fn remainder_of_words(&self, dividend: &Parts, divisor: u32) -> Value {
        let (ty, shape) = (Ty::I64, self.ops.registers.with_int(dividend.shape, 64));
        let by = self.ops.numbers(shape, divisor.into());
        let remainder =
            |word| self.ops.division().divide(lanec_lir::Binary::URem, false, &Parts::one(shape, word), &by)[0];
        let base = self.ops.number(ty, ((1u128 << 64) % u128::from(divisor)) as u64);
        let step = |above, &word| remainder(self.ops.add(ty, self.ops.multiply(ty, above, base), remainder(word)));
        self.exact_words(false, dividend).iter().rev().fold(self.ops.number(ty, 0), step)
    }

    /// The wrapped result, and whether it differs from the true one.
    fn wide_overflow(&self, op: BinaryOp, signed: bool, left: &Parts, right: &Parts) -> Result<(Parts, Parts)> {
        let shape = left.shape;
        self.check_words(shape)?;
        if !signed && op != BinaryOp::Mul && shape.bits.is_multiple_of(64) {
            let (values, carry) = self.chain(op == BinaryOp::Sub, &left.values, &right.values);
            return Ok((Parts { shape, values }, Parts::one(self.ops.registers.tests(shape), carry)));
        }
        let bits = if op == BinaryOp::Mul { 2 * shape.bits } else { shape.bits + 1 };
        let exact = self.wide_op(op, &self.widened(signed, left, bits), &self.widened(signed, right, bits))?;
        let wrapped = self.ops.resized(false, exact.clone(), shape);
        let overflows = self.ops.int_compare(IntPredicate::Ne, &exact, &self.widened(signed, &wrapped, bits))?;
        Ok((wrapped, overflows))
    }

    /// The registers of the wrapped result, and then the overflow flag.
    pub(crate) fn wide_with_overflow(&self, intrinsic: Intrinsic, [left, right]: &[Parts; 2]) -> Result<Values> {
        use Intrinsic::*;
        let op = match intrinsic {
            SAddOverflow | UAddOverflow => BinaryOp::Add,
            SSubOverflow | USubOverflow => BinaryOp::Sub,
            _ => BinaryOp::Mul,
        };
        let signed = matches!(intrinsic, SAddOverflow | SSubOverflow | SMulOverflow);
        let (wrapped, overflows) = self.wide_overflow(op, signed, left, right)?;
        Ok(wrapped.values.into_iter().chain(overflows.values).collect())
    }
}
