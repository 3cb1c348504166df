//! Arithmetic, branches and loops on sizes. What is fixed is worked out here, and leaves no code.

use crate::data::Extent::{self, Fixed, Given};
use crate::emitter::Emitter;
use lanec_ir::{BinaryOp, Block, Flags, FloatPredicate, IntPredicate, Op, Scalar, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    Known(bool),
    Tested(Value),
}

/// A part of a length.
#[derive(Clone, Copy)]
pub struct Piece {
    pub first: Extent,
    pub length: Extent,
}

impl Emitter<'_> {
    pub(super) fn number(&mut self, extent: Extent) -> Value {
        match extent {
            Fixed(number) => self.ir.bits(Type::I64, number as u64),
            Given(value) => value,
        }
    }

    fn computed(&mut self, op: BinaryOp, left: Extent, right: Extent) -> Extent {
        let [left, right] = [left, right].map(|extent| self.number(extent));
        Given(self.ir.binary(op, Flags::empty(), left, right))
    }

    pub(super) fn plus(&mut self, left: Extent, right: Extent) -> Extent {
        match (left, right) {
            (Fixed(left), Fixed(right)) => Fixed(left.wrapping_add(right)),
            (Fixed(0), other) | (other, Fixed(0)) => other,
            _ => self.computed(BinaryOp::Add, left, right),
        }
    }

    pub(super) fn minus(&mut self, left: Extent, right: Extent) -> Extent {
        match right {
            Fixed(right) => self.plus(left, Fixed(right.wrapping_neg())),
            Given(_) => self.computed(BinaryOp::Sub, left, right),
        }
    }

    pub(super) fn times(&mut self, left: Extent, right: Extent) -> Extent {
        match (left, right) {
            (Fixed(left), Fixed(right)) => Fixed(left.wrapping_mul(right)),
            (Fixed(0), _) | (_, Fixed(0)) => Fixed(0),
            (Fixed(1), other) | (other, Fixed(1)) => other,
            (Fixed(factor @ 2..), other) | (other, Fixed(factor @ 2..)) if factor.count_ones() == 1 => {
                self.computed(BinaryOp::Shl, other, Fixed(factor.ilog2().into()))
            }
            _ => self.computed(BinaryOp::Mul, left, right),
        }
    }

    /// Of a count, rounded down. The divisor is a power of two.
    pub(super) fn divided(&mut self, count: Extent, divisor: u32) -> Extent {
        match count {
            Fixed(count) => Fixed(count / i64::from(divisor)),
            Given(_) if divisor == 1 => count,
            Given(_) => self.computed(BinaryOp::LShr, count, Fixed(divisor.ilog2().into())),
        }
    }

    pub(super) fn divided_up(&mut self, count: Extent, divisor: u32) -> Extent {
        let raised = self.plus(count, Fixed(i64::from(divisor) - 1));
        self.divided(raised, divisor)
    }

    pub(super) fn rounded_down(&mut self, count: Extent, multiple: u32) -> Extent {
        let quotient = self.divided(count, multiple);
        self.times(quotient, multiple.into())
    }

    pub(super) fn least(&mut self, left: Extent, right: Extent) -> Extent {
        let is_less = self.is_less(left, right);
        self.chosen(is_less, left, right)
    }

    pub(super) fn chosen(&mut self, condition: Truth, if_true: Extent, if_false: Extent) -> Extent {
        match condition {
            Truth::Known(false) => if_false,
            Truth::Tested(condition) if if_true != if_false => {
                let [if_true, if_false] = [if_true, if_false].map(|extent| self.number(extent));
                Given(self.ir.select(condition, if_true, if_false))
            }
            _ => if_true,
        }
    }

    pub(super) fn chosen_value(&mut self, condition: Truth, if_true: Value, if_false: Value) -> Value {
        match condition {
            Truth::Known(true) => if_true,
            Truth::Known(false) => if_false,
            Truth::Tested(condition) => self.ir.select(condition, if_true, if_false),
        }
    }

    /// An address plus `count` things of `size` bytes.
    pub(super) fn stepped(&mut self, address: Value, count: Extent, size: u32) -> Value {
        match self.times(count, size.into()) {
            Fixed(bytes) => self.ir.offset(address, bytes),
            Given(bytes) => self.ir.advance(address, bytes),
        }
    }

    fn compared(&mut self, predicate: IntPredicate, left: Extent, right: Extent) -> Truth {
        let [left, right] = [left, right].map(|extent| self.number(extent));
        Truth::Tested(self.ir.icmp(predicate, left, right))
    }

    pub(super) fn is_less(&mut self, left: Extent, right: Extent) -> Truth {
        match (left, right) {
            (Fixed(left), Fixed(right)) => Truth::Known(left < right),
            _ if left == right => Truth::Known(false),
            _ => self.compared(IntPredicate::Slt, left, right),
        }
    }

    pub(super) fn is_within(&mut self, extent: Extent, least: i64, most: i64) -> Truth {
        match extent {
            Fixed(number) => Truth::Known((least..=most).contains(&number)),
            Given(_) if least == most => self.compared(IntPredicate::Eq, extent, Fixed(least)),
            Given(_) if most == i64::MAX => self.compared(IntPredicate::Sge, extent, Fixed(least)),
            Given(_) => {
                let above = self.minus(extent, Fixed(least));
                self.compared(IntPredicate::Ule, above, Fixed(most - least))
            }
        }
    }

    /// Of an integer or a float. A NaN is not zero.
    pub(super) fn is_nonzero(&mut self, scalar: Value) -> Truth {
        let ty = self.ir.ty(scalar);
        if let Some(bits) = self.ir.body.splat(scalar) {
            let sign = if ty.is_float() { 1 << (ty.bits() - 1) } else { 0 };
            return Truth::Known(bits & !sign != 0);
        }
        let zero = self.ir.bits(ty, 0);
        let op = if ty.is_float() { Op::FCmp(FloatPredicate::Une) } else { Op::ICmp(IntPredicate::Ne) };
        Truth::Tested(self.ir.emit(op, Type::Scalar(Scalar::Int(1)), Flags::empty(), &[scalar, zero]))
    }

    pub(super) fn both(&mut self, left: Truth, right: Truth) -> Truth {
        self.combined(BinaryOp::And, left, right)
    }

    pub(super) fn any(&mut self, left: Truth, right: Truth) -> Truth {
        self.combined(BinaryOp::Or, left, right)
    }

    pub(super) fn negated(&mut self, truth: Truth) -> Truth {
        match truth {
            Truth::Known(known) => Truth::Known(!known),
            Truth::Tested(value) => {
                let set = self.ir.bits(self.ir.ty(value), 1);
                Truth::Tested(self.ir.binary(BinaryOp::Xor, Flags::empty(), value, set))
            }
        }
    }

    fn combined(&mut self, op: BinaryOp, left: Truth, right: Truth) -> Truth {
        match (left, right) {
            (Truth::Tested(left), Truth::Tested(right)) => {
                Truth::Tested(self.ir.binary(op, Flags::empty(), left, right))
            }
            (Truth::Known(known), other) | (other, Truth::Known(known)) => {
                if known == (op == BinaryOp::And) {
                    other
                } else {
                    Truth::Known(known)
                }
            }
        }
    }

    /// Runs `body` if the condition holds. Either way, `carried` has the latest values afterwards.
    pub(super) fn only_if(
        &mut self,
        condition: Truth,
        carried: &mut [Value],
        body: impl FnOnce(&mut Self, &mut [Value]),
    ) {
        let condition = match condition {
            Truth::Known(true) => return body(self, carried),
            Truth::Known(false) => return,
            Truth::Tested(condition) => condition,
        };
        let (skipping, unchanged) = (self.ir.block, carried.to_vec());
        let (taken, after) = (self.ir.body.add_block(), self.ir.body.add_block());
        self.ir.branch(condition, taken, after);
        self.ir.block = taken;
        body(self, carried);
        let taking = self.ir.block;
        self.go_on_in(after);
        for (value, old) in carried.iter_mut().zip(unchanged) {
            *value = self.ir.emit(Op::Phi(vec![skipping, taking]), self.ir.ty(old), Flags::empty(), &[old, *value]);
        }
    }

    pub(super) fn either(
        &mut self,
        condition: Truth,
        if_true: impl FnOnce(&mut Self),
        if_false: impl FnOnce(&mut Self),
    ) {
        let condition = match condition {
            Truth::Known(true) => return if_true(self),
            Truth::Known(false) => return if_false(self),
            Truth::Tested(condition) => condition,
        };
        let [first, second, after] = [(); 3].map(|()| self.ir.body.add_block());
        self.ir.branch(condition, first, second);
        self.ir.block = first;
        if_true(self);
        self.ir.jump(after);
        self.ir.block = second;
        if_false(self);
        self.go_on_in(after);
    }

    fn go_on_in(&mut self, block: Block) {
        self.ir.jump(block);
        self.ir.block = block;
    }

    /// Runs `body` at `first`, `first + step` and so on up to `end`, which is no less than `first` and one of those.
    pub(super) fn for_range(
        &mut self,
        [first, end]: [Extent; 2],
        step: u32,
        carried: &mut [Value],
        body: impl FnOnce(&mut Self, Extent, &mut [Value]),
    ) {
        if let (Fixed(start), Fixed(end)) = (first, end)
            && start + i64::from(step) == end
        {
            return body(self, first, carried);
        }
        let has_trips = self.is_less(first, end);
        self.only_if(has_trips, carried, |out, carried| {
            out.advancing([first, end], carried, |out, index, carried| {
                body(out, index, carried);
                step.into()
            });
        });
    }

    /// A loop of at least one trip. `body` says how far the index moves on.
    fn advancing(
        &mut self,
        [first, end]: [Extent; 2],
        carried: &mut [Value],
        body: impl FnOnce(&mut Self, Extent, &mut [Value]) -> Extent,
    ) {
        let mut state = vec![self.number(first)];
        state.extend_from_slice(carried);
        let end = self.number(end);
        self.loop_until(end, &mut state, |out, state| {
            let index = Given(state[0]);
            let step = body(out, index, &mut state[1..]);
            let next = out.plus(index, step);
            state[0] = out.number(next);
        });
        carried.copy_from_slice(&state[1..]);
    }

    /// Cuts a positive length into as few pieces of at most `limit` as will do. The last is no shorter than `last`,
    /// unless it is the only one; the one before gives way, and keeps more than `limit - last`.
    pub(super) fn for_pieces(
        &mut self,
        length: Extent,
        (limit, last): (Extent, u32),
        carried: &mut [Value],
        body: impl FnOnce(&mut Self, Piece, &mut [Value]),
    ) {
        let is_even = match (length, limit) {
            (_, Fixed(i64::MAX)) => return body(self, Piece { first: Fixed(0), length }, carried),
            (Fixed(whole), Fixed(limit)) if whole <= limit => {
                return body(self, Piece { first: Fixed(0), length }, carried);
            }
            (Fixed(whole), Fixed(limit)) => whole % limit == 0,
            (_, limit) => limit == Fixed(1),
        };
        self.advancing([Fixed(0), length], carried, |out, first, carried| {
            let length = if is_even { limit } else { out.next_piece(length, first, limit, last) };
            body(out, Piece { first, length }, carried);
            length
        });
    }

    fn next_piece(&mut self, length: Extent, first: Extent, limit: Extent, last: u32) -> Extent {
        let rest = self.minus(length, first);
        if last <= 1 {
            return self.least(rest, limit);
        }
        let has_more = self.is_less(limit, rest);
        let before_last = self.minus(rest, last.into());
        let longest = self.least(before_last, limit);
        self.chosen(has_more, longest, rest)
    }
}

impl From<u32> for Extent {
    fn from(number: u32) -> Self {
        Fixed(number.into())
    }
}
