//! Scalar integers of over 64 bits, as lists of words, lowest first. Like any other, the top word is loose.

use crate::ops::Wide;
use crate::shape::{Parts, Shape, Values};
use lanec_ir::{BinaryOp, Result, Type};
use lanec_lir::{Binary, IntPredicate, Op, Shift, Ty, Value};

/// The longest integer for arithmetic. A product's code grows with the square of this.
const MAX_WORDS: u32 = 128;

const WORD: Ty = Ty::I64;

impl Wide<'_> {
    /// The words of an integer of any width, and then words of its sign or of zeros without end.
    fn extended_words(&self, signed: bool, parts: &Parts) -> impl Fn(usize) -> Value + use<> {
        let words = self.exact_words(signed, parts);
        let fill = if signed { self.ops.signs(WORD, words[words.len() - 1]) } else { self.ops.number(WORD, 0) };
        move |index| words.get(index).copied().unwrap_or(fill)
    }

    pub(super) fn exact_words(&self, signed: bool, parts: &Parts) -> Values {
        let mut words = parts.values.clone();
        let top = words.len() - 1;
        words[top] = self.ops.extend_in_place(signed, WORD, parts.shape.bits - 64 * top as u32, words[top]);
        words
    }

    pub(super) fn wide_resized(&self, signed: bool, parts: &Parts, to: Shape) -> Parts {
        if to.bits <= parts.shape.bits {
            return Parts::each(to, |_, index| parts[index]);
        }
        let word = self.extended_words(signed, parts);
        Parts::each(to, |_, index| word(index))
    }

    pub(super) fn check_words(&self, shape: Shape) -> Result<()> {
        if shape.parts > MAX_WORDS {
            return self.ops.refuse(format_args!(
                "arithmetic on `i{}`, past the limit of {} bits",
                shape.bits,
                64 * MAX_WORDS
            ));
        }
        Ok(())
    }

    pub(super) fn wide_binary(&self, op: BinaryOp, left: &Parts, right: &Parts) -> Result<Parts> {
        let shape = left.shape;
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr);
        if let Some(count) = self.ops.b.splat_of(right[0], WORD).filter(|_| is_shift) {
            return Ok(self.wide_shift_by(op, left, (count % u64::from(shape.bits)) as u32));
        }
        self.check_words(shape)?;
        let values = match op {
            BinaryOp::Add | BinaryOp::Sub => self.chain(op == BinaryOp::Sub, &left.values, &right.values).0,
            BinaryOp::Mul => self.wide_product(&left.values, &right.values),
            _ if is_shift => self.wide_shift(op, left, right[0]),
            _ => return self.ops.refuse(format_args!("`{}` on `i{}` in a constant", op.name(), shape.bits)),
        };
        Ok(Parts { shape, values })
    }

    /// The words of a sum or a difference, and the carry or borrow as a condition.
    pub(crate) fn chain(&self, subtracts: bool, left: &[Value], right: &[Value]) -> (Values, Value) {
        let is_zero = |word: &Value| self.ops.b.splat_of(*word, WORD) == Some(0);
        let zeros = |words: &[Value]| words.iter().take_while(|word| is_zero(word)).count();
        let constants = |words: &[Value]| words.iter().filter(|&&word| self.ops.b.is_constant(word)).count();
        let swaps = !subtracts && (zeros(left), constants(left)) > (zeros(right), constants(right));
        let (left, right) = if swaps { (right, left) } else { (left, right) };
        let (skipped, count) = (zeros(right), left.len());
        let mut words = Values::from_slice(&left[..skipped]);
        if skipped == count {
            return (words, self.ops.number(Ty::I32, 0));
        }
        if skipped + 1 == count {
            let (left, right) = (left[skipped], right[skipped]);
            let word = if subtracts { self.ops.sub(WORD, left, right) } else { self.ops.add(WORD, left, right) };
            words.push(word);
            return (words, self.ops.compare(IntPredicate::Ult, WORD, if subtracts { left } else { word }, right));
        }
        let args: Values = (skipped..count).flat_map(|index| [left[index], right[index]]).collect();
        let (chain, length) = (self.ops.b.emit(Op::CarryChain { subtracts }, Ty::VOID, &args), (count - skipped) as u8);
        words.extend((0..length).map(|index| self.ops.b.emit(Op::Result(index), WORD, &[chain])));
        (words, self.ops.b.emit(Op::Result(length), Ty::I32, &[chain]))
    }

    /// The low and the high word of an unsigned product.
    fn full_product(&self, left: Value, right: Value) -> [Value; 2] {
        let room = |word| self.ops.b.leading_zeros(word, WORD);
        if room(left) + room(right) >= 64 {
            return [self.ops.multiply(WORD, left, right), self.ops.number(WORD, 0)];
        }
        if !self.ops.supports(Op::WideProduct, WORD) {
            return [self.ops.multiply(WORD, left, right), self.ops.int_op(Binary::UMulHigh, WORD, left, right)];
        }
        let product = self.ops.b.emit(Op::WideProduct, Ty::VOID, &[left, right]);
        [0, 1].map(|index| self.ops.b.emit(Op::Result(index), WORD, &[product]))
    }

    fn wide_product(&self, left: &[Value], right: &[Value]) -> Values {
        // This is how C and Rust spell the upper half of a signed product of words.
        if let (&[a, a_high], &[b, b_high]) = (left, right)
            && [a_high, b_high] == [a, b].map(|low| self.ops.signs(WORD, low))
        {
            return Values::from_slice(&[self.ops.multiply(WORD, a, b), self.ops.int_op(Binary::SMulHigh, WORD, a, b)]);
        }
        let count = left.len();
        let mut total = Values::from_elem(self.ops.number(WORD, 0), count);
        for (row, &factor) in left.iter().enumerate() {
            let (&last, rest) = right[..count - row].split_last().expect("a row has a word");
            let (mut lows, highs): (Values, Values) =
                rest.iter().map(|&word| <(Value, Value)>::from(self.full_product(factor, word))).unzip();
            lows.push(self.ops.multiply(WORD, factor, last));
            for (start, terms) in [(row, lows), (row + 1, highs)] {
                let (sum, _) = self.chain(false, &total[start..], &terms);
                total[start..].copy_from_slice(&sum);
            }
        }
        total
    }

    pub(super) fn wide_shift_by(&self, op: BinaryOp, operand: &Parts, count: u32) -> Parts {
        let word = self.extended_words(op == BinaryOp::AShr, operand);
        let word = |index: i64| if index < 0 { self.ops.number(WORD, 0) } else { word(index as usize) };
        let distance = if op == BinaryOp::Shl { -i64::from(count) } else { count.into() };
        Parts::each(operand.shape, |_, index| {
            let start = 64 * index as i64 + distance;
            match (start >> 6, start as u32 & 63) {
                (first, 0) => word(first),
                (first, skipped) => {
                    let high = self.ops.shift_by(Shift::Left, WORD, word(first + 1), 64 - skipped);
                    self.ops.or(WORD, self.ops.shift_by(Shift::Logical, WORD, word(first), skipped), high)
                }
            }
        })
    }

    /// Shifts by the count's low six bits, and then by whole words for each further bit.
    fn wide_shift(&self, op: BinaryOp, operand: &Parts, count: Value) -> Values {
        let (is_left, length) = (op == BinaryOp::Shl, operand.values.len());
        let (forth, back) = if is_left { (Shift::Left, Shift::Logical) } else { (Shift::Logical, Shift::Left) };
        // Each word takes bits from the next in this order.
        let mut words = self.exact_words(op == BinaryOp::AShr, operand);
        if is_left {
            words.reverse();
        }
        let fill =
            if op == BinaryOp::AShr { self.ops.signs(WORD, words[length - 1]) } else { self.ops.number(WORD, 0) };
        let [bits, rest] = [count, self.ops.not(WORD, count)].map(|count| self.ops.masked(WORD, count, 63));
        for index in 0..length {
            words[index] = match words.get(index + 1) {
                // In two steps, since the whole width is too far for one.
                Some(&next) => {
                    let taken = self.ops.shift(back, WORD, self.ops.shift_by(back, WORD, next, 1), rest);
                    self.ops.or(WORD, self.ops.shift(forth, WORD, words[index], bits), taken)
                }
                None => self.ops.shift(
                    if op == BinaryOp::AShr { Shift::Arithmetic } else { forth },
                    WORD,
                    words[index],
                    bits,
                ),
            };
        }
        for step in (0..).map(|log| 1 << log).take_while(|&step| step < length) {
            let bit = self.ops.masked(WORD, count, 64 * step as u64);
            let moves = self.ops.compare(IntPredicate::Ne, WORD, bit, self.ops.number(WORD, 0));
            for index in 0..length {
                words[index] =
                    self.ops.b.select(WORD, moves, words.get(index + step).copied().unwrap_or(fill), words[index]);
            }
        }
        if is_left {
            words.reverse();
        }
        words
    }

    pub(super) fn wide_compare(&self, predicate: IntPredicate, left: &Parts, right: &Parts) -> Result<Parts> {
        use IntPredicate::*;
        let zero = self.ops.number(WORD, 0);
        let ordered = |parts: &Parts| {
            let mut words = self.exact_words(predicate.is_signed(), parts);
            let top = words.len() - 1;
            words[top] = self.ops.xor(WORD, words[top], self.ops.number(WORD, u64::from(predicate.is_signed()) << 63));
            words
        };
        let holds = match predicate {
            Eq | Ne => {
                let differences =
                    self.exact_words(false, &left.zip(right, |ty, left, right| self.ops.xor(ty, left, right)));
                self.ops.compare(
                    predicate,
                    WORD,
                    differences.into_iter().fold(zero, |all, word| self.ops.or(WORD, all, word)),
                    zero,
                )
            }
            Slt | Sge if right.values.iter().all(|&word| word == zero) => {
                self.ops.compare(predicate, WORD, self.exact_words(true, left)[left.values.len() - 1], zero)
            }
            Sgt | Sle | Ugt | Ule => return self.wide_compare(predicate.swapped(), right, left),
            _ => {
                self.check_words(left.shape)?;
                let (_, is_less) = self.chain(true, &ordered(left), &ordered(right));
                if matches!(predicate, Slt | Ult) { is_less } else { self.ops.b.invert(Ty::I32, is_less) }
            }
        };
        Ok(Parts::one(self.ops.registers.shape(Type::I1), holds))
    }
}
