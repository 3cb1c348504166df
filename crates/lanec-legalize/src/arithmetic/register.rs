//! Integer operations on one register.

use crate::ops::Ops;
use crate::shape::{Parts, as_ints, scalar_register};
use lanec_lir::{Binary, Class, IntPredicate, Lane, Op, Origin, Pick, Shift, Ty, Unary, Value, low_bits};
use lanec_target::Arch;

/// The same register in lanes twice as wide.
pub fn paired(ty: Ty) -> Ty {
    Ty::vector(Lane::int(2 * ty.lane.bytes()), ty.bytes())
}

pub fn top_bit(ty: Ty) -> u64 {
    1 << (ty.lane.bits() - 1)
}

macro_rules! always_present {
    ($($name:ident = $op:ident,)*) => {$(
        #[inline]
        pub(crate) fn $name(&self, ty: Ty, left: Value, right: Value) -> Value {
            self.b.binary(Binary::$op, ty, left, right)
        }
    )*};
}

impl Ops<'_> {
    always_present! { add = Add, sub = Sub, and = And, or = Or, xor = Xor, }

    pub(crate) fn not(&self, ty: Ty, operand: Value) -> Value {
        self.b.unary(Unary::Not, ty, operand)
    }

    pub(crate) fn masked(&self, ty: Ty, operand: Value, bits: u64) -> Value {
        self.and(ty, operand, self.number(ty, bits))
    }

    pub(crate) fn compare(&self, predicate: IntPredicate, ty: Ty, left: Value, right: Value) -> Value {
        use IntPredicate::*;
        let test = self.registers.test(ty);
        // AVX2 lacks these, and a negation in the open can vanish in its user.
        if self.arch == Arch::X86 && test.class == Class::Vector && matches!(predicate, Ne | Sge | Sle) {
            return self.not(test, self.b.icmp(predicate.negated(), ty, test, left, right));
        }
        self.b.icmp(predicate, ty, test, left, right)
    }

    pub(crate) fn is_negative(&self, ty: Ty, operand: Value) -> Value {
        self.compare(IntPredicate::Slt, ty, operand, self.number(ty, 0))
    }

    /// `test` is a condition for a scalar and a lane mask for a vector.
    pub(crate) fn choose(&self, ty: Ty, test: Value, if_true: Value, if_false: Value) -> Value {
        if ty.count == 1 {
            return self.b.select(ty, test, if_true, if_false);
        }
        let (test_ty, def) = (self.registers.test(ty), self.b.def(test));
        if def.op == Op::Unary(Unary::Not) && def.ty == test_ty {
            return self.choose(ty, def.args[0], if_false, if_true);
        }
        if if_true == if_false || self.b.op(if_false) == Op::Undefined {
            return if_true;
        }
        if let Some(lanes) = self.b.lanes_of(test, test_ty) {
            let pick = |lane: u8| Origin::Lane(if lanes[usize::from(lane)] != 0 { if_true } else { if_false }, lane);
            return self.shuffle_by(ty, ty.count, pick);
        }
        match (self.b.splat_of(if_true, as_ints(ty)), self.b.splat_of(if_false, as_ints(ty))) {
            _ if self.registers.has_masks => self.b.pure(Op::Blend, ty, &[test, if_true, if_false]),
            (_, Some(0)) => self.and(ty, test, if_true),
            (Some(0), _) => self.b.binary(Binary::AndNot, ty, if_false, test),
            (Some(bits), _) if bits == low_bits(ty.lane.bits()) => self.or(ty, test, if_false),
            _ => self
                .masked_sum(ty, test, if_true, if_false)
                .unwrap_or_else(|| self.b.pure(Op::Blend, ty, &[test, if_true, if_false])),
        }
    }

    /// The even lanes of one vector and the odd lanes of another.
    pub(super) fn alternate(&self, ty: Ty, even: Value, odd: Value) -> Value {
        if ty.lane == Lane::I8 {
            return self.or(ty, self.masked(paired(ty), even, 0xFF), self.masked(paired(ty), odd, 0xFF00));
        }
        self.shuffle_by(ty, ty.count, |lane| Origin::Lane(if lane % 2 == 0 { even } else { odd }, lane))
    }

    /// Extends the low `bits` of each lane over the rest of it.
    pub(crate) fn extend_in_place(&self, signed: bool, ty: Ty, bits: u32, operand: Value) -> Value {
        let spare = ty.lane.bits() - bits;
        if spare == 0 || signed && self.b.sign_bits(operand, ty) > spare {
            operand
        } else if ty.class == Class::Int && matches!(bits, 8 | 16 | 32) {
            self.b.extend(signed, Ty { lane: Lane::int(bits / 8), ..ty }, ty, operand)
        } else if !signed {
            self.masked(ty, operand, low_bits(bits))
        } else if bits == 1 && ty.class == Class::Int {
            self.b.unary(Unary::Neg, ty, self.masked(ty, operand, 1))
        } else if bits > 1 && !self.supports(Op::ShiftBy(Shift::Arithmetic, 1), ty) {
            let sign = self.number(ty, 1 << (bits - 1));
            self.sub(ty, self.xor(ty, self.masked(ty, operand, low_bits(bits)), sign), sign)
        } else {
            self.shift_by(Shift::Arithmetic, ty, self.shift_by(Shift::Left, ty, operand, spare), spare)
        }
    }

    pub(crate) fn shift_by(&self, shift: Shift, ty: Ty, operand: Value, count: u32) -> Value {
        let bits = ty.lane.bits();
        let is_trivial = count == 0 || ty.class == Class::Int && shift != Shift::Rotate || self.b.is_constant(operand);
        if is_trivial || self.supports(Op::ShiftBy(shift, count as u8), ty) {
            return self.b.shift_by(shift, ty, operand, count);
        }
        match shift {
            Shift::Rotate if ty.class != Class::Int && count.is_multiple_of(8) => {
                let (bytes, size) = (Ty::vector(Lane::I8, ty.bytes()), bits / 8);
                let from = |byte: u32| byte - byte % size + (byte + size - count / 8) % size;
                self.shuffle_by(bytes, bytes.count, |byte| Origin::Lane(operand, from(byte.into()) as _))
            }
            Shift::Rotate => {
                let wrapped = self.shift_by(Shift::Logical, ty, operand, bits - count);
                self.or(ty, self.shift_by(Shift::Left, ty, operand, count), wrapped)
            }
            Shift::Arithmetic if count == bits - 1 => self.test_to_lanes(ty, self.is_negative(ty, operand)),
            Shift::Arithmetic => {
                let sign = self.number(ty, top_bit(ty) >> count);
                self.sub(ty, self.xor(ty, self.shift_by(Shift::Logical, ty, operand, count), sign), sign)
            }
            Shift::Left if count == 1 => self.add(ty, operand, operand),
            _ if bits == 64 => self.lane_by_lane(ty, [operand], |ty, [lane]| self.shift_by(shift, ty, lane, count)),
            _ => {
                let kept = if shift == Shift::Left { low_bits(bits) << count } else { low_bits(bits) >> count };
                self.masked(ty, self.shift_by(shift, paired(ty), operand, count), kept)
            }
        }
    }

    pub(super) fn shift(&self, shift: Shift, ty: Ty, operand: Value, counts: Value) -> Value {
        let bits = ty.lane.bits();
        if let Some(count) = self.b.splat_of(counts, ty) {
            return self.shift_by(shift, ty, operand, count as u32 % bits);
        }
        if ty.class == Class::Int && shift != Shift::Rotate || self.supports(Op::Binary(Binary::Shift(shift)), ty) {
            return self.b.binary(Binary::Shift(shift), ty, operand, counts);
        }
        if let Some(shifted) = self.uniform_shift(shift, ty, operand, counts) {
            return shifted;
        }
        match (shift, self.b.lanes_of(counts, ty)) {
            (Shift::Rotate, _) => unreachable!("a rotation by a variable is expanded as a funnel shift"),
            (Shift::Left, Some(counts)) => {
                self.multiply(ty, operand, self.b.constant_lanes(ty, |lane| 1 << (counts[lane] % u64::from(bits))))
            }
            (Shift::Arithmetic, _) => {
                let sign = self.shift(Shift::Logical, ty, self.number(ty, top_bit(ty)), counts);
                self.sub(ty, self.xor(ty, self.shift(Shift::Logical, ty, operand, counts), sign), sign)
            }
            _ if bits == 64 => {
                self.lane_by_lane(ty, [operand, counts], |ty, [lane, by]| self.shift(shift, ty, lane, by))
            }
            _ => {
                // Even and odd lanes apart, in lanes twice as wide. An odd count must not spoil its even neighbour.
                let (wide, low) = (paired(ty), low_bits(bits));
                let (even, odd) = match shift {
                    Shift::Left => (operand, self.masked(wide, operand, low << bits)),
                    _ => (self.masked(wide, operand, low), operand),
                };
                let even = self.shift(shift, wide, even, self.masked(wide, counts, low));
                let odd = self.shift(shift, wide, odd, self.shift_by(Shift::Logical, wide, counts, bits));
                self.alternate(ty, even, odd)
            }
        }
    }

    /// A shift of 8-bit or 16-bit lanes, if all have the same count.
    fn uniform_shift(&self, shift: Shift, ty: Ty, operand: Value, counts: Value) -> Option<Value> {
        let def = self.b.def(counts);
        let is_uniform = match def.op {
            Op::Splat => def.ty.lane == ty.lane,
            Op::Shuffle(id) => {
                let shuffle = &self.b.function().shuffles[id.index()];
                let first = shuffle.picks[0];
                u32::from(shuffle.lane_bytes) == ty.lane.bytes()
                    && first != Pick::Any
                    && shuffle.picks.iter().all(|&pick| pick == first)
            }
            _ => false,
        };
        let words = Ty::vector(Lane::I16, ty.bytes());
        let suits = ty.lane == Lane::I16 || ty.lane == Lane::I8 && shift != Shift::Arithmetic;
        if !is_uniform || !suits || !self.supports(Op::ShiftAll(shift), words) {
            return None;
        }
        let count = self.masked(Ty::vector(Lane::I64, 16), counts, low_bits(8));
        let shifted = |operand| self.b.pure(Op::ShiftAll(shift), words, &[operand, count]);
        if ty.lane == Lane::I16 {
            return Some(shifted(operand));
        }
        let kept = self.masked(words, shifted(self.number(words, 0xFF)), 0xFF);
        Some(self.and(ty, shifted(operand), self.or(words, kept, self.shift_by(Shift::Left, words, kept, 8))))
    }

    /// Any operation but a division.
    pub(crate) fn int_op(&self, op: Binary, ty: Ty, left: Value, right: Value) -> Value {
        use Binary::*;
        let pick = |predicate| self.choose(ty, self.compare(predicate, ty, left, right), left, right);
        let distance = |max, min| self.sub(ty, self.int_op(max, ty, left, right), self.int_op(min, ty, left, right));
        match op {
            Add if ty.class == Class::Vector => match (self.counted_mask(ty, left), self.counted_mask(ty, right)) {
                (_, Some(mask)) => self.sub(ty, left, mask),
                (Some(mask), _) => self.sub(ty, right, mask),
                _ => self.add(ty, left, right),
            },
            Sub => match self.counted_mask(ty, right) {
                Some(mask) => self.add(ty, left, mask),
                None => self.distance(ty, left, right).unwrap_or_else(|| self.sub(ty, left, right)),
            },
            Add | And | Or | Xor | AndNot => self.b.binary(op, ty, left, right),
            Mul => self.multiply(ty, left, right),
            Shift(shift) => self.shift(shift, ty, left, right),
            _ if self.supports(Op::Binary(op), ty) => self.b.binary(op, ty, left, right),
            SMin => pick(IntPredicate::Slt),
            SMax => pick(IntPredicate::Sgt),
            UMin => pick(IntPredicate::Ult),
            UMax => pick(IntPredicate::Ugt),
            UAddSat => self.add(ty, self.int_op(UMin, ty, left, self.not(ty, right)), right),
            USubSat => self.sub(ty, self.int_op(UMax, ty, left, right), right),
            SAddSat | SSubSat => {
                let (wrapped, overflows) = self.signed_sum(op == SSubSat, ty, left, right);
                self.choose(ty, overflows, self.xor(ty, self.signs(ty, wrapped), self.number(ty, top_bit(ty))), wrapped)
            }
            SMulHigh | UMulHigh => self.expand_high_product(op == SMulHigh, ty, left, right),
            SAverage if self.supports(Op::Binary(UAverage), ty) => {
                let flipped = |value| self.xor(ty, value, self.number(ty, top_bit(ty)));
                flipped(self.b.binary(UAverage, ty, flipped(left), flipped(right)))
            }
            SAverage | UAverage => {
                let down = if op == SAverage { lanec_lir::Shift::Arithmetic } else { lanec_lir::Shift::Logical };
                self.sub(ty, self.or(ty, left, right), self.shift_by(down, ty, self.xor(ty, left, right), 1))
            }
            SAbsDiff => distance(SMax, SMin),
            UAbsDiff => distance(UMax, UMin),
            _ => unreachable!("{op:?} is a division or works on floats"),
        }
    }

    /// The lanes of all ones or all zeros that `value` has as 1 or 0, and so is the negation of.
    fn counted_mask(&self, ty: Ty, value: Value) -> Option<Value> {
        let def = self.b.def(value);
        let is_low_bit =
            def.op == Op::Binary(Binary::And) && def.ty == ty && self.b.splat_of(def.args[1], ty) == Some(1);
        (ty.class == Class::Vector && is_low_bit && self.b.sign_bits(def.args[0], ty) == ty.lane.bits())
            .then_some(def.args[0])
    }

    /// A choice between `base + term` and `base`, as `base` plus the lanes of `term` that are chosen.
    fn masked_sum(&self, ty: Ty, test: Value, sum: Value, base: Value) -> Option<Value> {
        let def = self.b.def(sum);
        if def.op != Op::Binary(Binary::Add) || def.ty != ty || ty.lane.is_float() || !self.is_exclusive(sum) {
            return None;
        }
        let term = def.args[1 - def.args[..2].iter().position(|&arg| arg == base)?];
        Some(self.int_op(Binary::Add, ty, base, self.and(ty, test, term)))
    }

    /// One operation for the larger of two values less the smaller.
    fn distance(&self, ty: Ty, larger: Value, smaller: Value) -> Option<Value> {
        let (larger, smaller) = (self.b.def(larger), self.b.def(smaller));
        let op = match (larger.op, smaller.op) {
            (Op::Binary(Binary::SMax), Op::Binary(Binary::SMin)) => Binary::SAbsDiff,
            (Op::Binary(Binary::UMax), Op::Binary(Binary::UMin)) => Binary::UAbsDiff,
            _ => return None,
        };
        let [left, right, _] = larger.args;
        let is_same = [[left, right], [right, left]].iter().any(|pair| *pair == smaller.args[..2]);
        (is_same && [larger.ty, smaller.ty] == [ty; 2] && self.supports(Op::Binary(op), ty))
            .then(|| self.b.binary(op, ty, left, right))
    }

    /// Each lane's top bit in all its bits.
    pub(crate) fn signs(&self, ty: Ty, operand: Value) -> Value {
        self.shift_by(Shift::Arithmetic, ty, operand, ty.lane.bits() - 1)
    }

    /// The wrapped sum or difference, and the test of whether it overflowed.
    pub(super) fn signed_sum(&self, subtracts: bool, ty: Ty, left: Value, right: Value) -> (Value, Value) {
        let wrapped = if subtracts { self.sub(ty, left, right) } else { self.add(ty, left, right) };
        let saturating = if subtracts { Binary::SSubSat } else { Binary::SAddSat };
        if self.supports(Op::Binary(saturating), ty) {
            return (wrapped, self.compare(IntPredicate::Ne, ty, wrapped, self.b.binary(saturating, ty, left, right)));
        }
        let other = self.xor(ty, if subtracts { left } else { wrapped }, right);
        (wrapped, self.is_negative(ty, self.and(ty, self.xor(ty, wrapped, left), other)))
    }

    pub(super) fn absolute(&self, ty: Ty, operand: Value) -> Value {
        if self.supports(Op::Unary(Unary::Abs), ty) {
            return self.b.unary(Unary::Abs, ty, operand);
        }
        self.choose(ty, self.is_negative(ty, operand), self.b.unary(Unary::Neg, ty, operand), operand)
    }

    /// Does with scalars what has no vector instruction.
    pub(super) fn lane_by_lane<const N: usize>(
        &self,
        ty: Ty,
        args: [Value; N],
        lane: impl Fn(Ty, [Value; N]) -> Value,
    ) -> Value {
        let shape = self.registers.vector(ty.lane, ty.count.into());
        let scalars = |index| args.map(|arg| self.lane(&Parts::one(shape, arg), index));
        self.build(shape, |index| lane(scalar_register(ty.lane), scalars(index)))[0]
    }
}
