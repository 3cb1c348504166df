//! Arithmetic in general registers.

use super::{Selection, ZERO, by_sign, size_of};
use crate::isa::immediate::{arithmetic, bitmask};
use crate::isa::{Code, Condition, Extend, Inst};
use lanec_codegen::VReg;
use lanec_lir::{Binary, Convert, Lane, Op as Lir, Shift, Ty, Unary, Value};

impl Selection<'_, '_> {
    pub(super) fn integer_unary(&mut self, op: Unary, ty: Ty, operand: Value) -> VReg {
        if let Unary::Neg | Unary::Not = op {
            if op == Unary::Neg && ty == Ty::I32 && self.is_compare(operand) {
                let condition = self.flags(operand);
                return self.make(Code::Csetm.scalar(ty).aux(condition as u8), &[]);
            }
            let (inst, operand) = self.shifted(if op == Unary::Neg { Code::NegGpr } else { Code::MvnGpr }, ty, operand);
            return self.apply(inst, [operand]);
        }
        let (operand, is_long) = (self.register(operand), ty == Ty::I64);
        match op {
            Unary::Abs => {
                self.emit(Code::CmpImm.scalar(ty), &[operand]);
                self.make(Code::Csneg.scalar(ty).aux(Condition::Pl as u8), &[operand, operand])
            }
            Unary::LeadingZeros => self.make(Code::ClzGpr.scalar(ty), &[operand]),
            Unary::BitReverse => self.make(Code::RbitGpr.scalar(ty), &[operand]),
            Unary::ByteSwap => self.make(if is_long { Code::RevX } else { Code::RevW }.scalar(ty), &[operand]),
            Unary::TrailingZeros => {
                let reversed = self.make(Code::RbitGpr.scalar(ty), &[operand]);
                self.make(Code::ClzGpr.scalar(ty), &[reversed])
            }
            Unary::CountOnes => {
                let bytes = self.make(Code::FmovFromGpr.at(size_of(ty.lane), is_long), &[operand]);
                let counts = self.make(Code::Cnt.at(0, false), &[bytes]);
                let sum = self.make(Code::Addv.at(0, false), &[counts]);
                self.make(Code::FmovToGpr.sized(2), &[sum])
            }
            _ => unreachable!("{op:?} is for floats"),
        }
    }

    pub(super) fn integer_binary(&mut self, op: Binary, ty: Ty, left: Value, right: Value) -> VReg {
        let code = match op {
            Binary::Add => return self.add(ty, left, right),
            Binary::Sub => {
                return self.with_folded(false, ty, left, right).unwrap_or_else(|| self.subtract(ty, left, right));
            }
            Binary::Mul => return self.multiply(ty, left, right, None),
            Binary::And | Binary::Or | Binary::Xor | Binary::AndNot => return self.logical(op, ty, left, right),
            Binary::Shift(shift) => return self.variable_shift(shift, ty, left, right),
            Binary::Div | Binary::SRem => Code::Sdiv,
            Binary::UDiv | Binary::URem => Code::Udiv,
            Binary::SMulHigh => Code::Smulh,
            Binary::UMulHigh => Code::Umulh,
            _ => unreachable!("{op:?} is not supported on scalars"),
        };
        let [left, right] = [left, right].map(|operand| self.register(operand));
        let result = self.make(code.scalar(ty), &[left, right]);
        if let Binary::SRem | Binary::URem = op {
            self.make(Code::Msub.scalar(ty), &[result, right, left])
        } else {
            result
        }
    }

    pub(super) fn carry_chain(&mut self, value: Value, subtracts: bool) {
        let args = &self.function[value].args;
        let words = (args.len() / 2) as u8;
        let last = (0..=words).rfind(|&index| self.selector.is_result_wanted(value, index)).expect("some is wanted");
        let codes = if subtracts { [Code::Subs, Code::Sbcs] } else { [Code::Adds, Code::Adcs] };
        for (index, pair) in (0..=last).zip(args.chunks(2)) {
            let word = self.selector.nth_result(value, index, Ty::I64);
            let registers = [word, self.register_or_zero(pair[0]), self.register_or_zero(pair[1])];
            self.emit(codes[usize::from(index > 0)].x(), &registers);
        }
        if last == words {
            // A borrow clears the carry flag.
            let condition = if subtracts { Condition::Lo } else { Condition::Hs };
            let carry = self.selector.nth_result(value, words, Ty::I32);
            self.emit(Code::Cset.sized(2).aux(condition as u8), &[carry]);
        }
    }

    /// `code` with whatever shift made its last operand, and what is left of that operand.
    pub(super) fn shifted(&self, code: Code, ty: Ty, operand: Value) -> (Inst, Value) {
        let (inst, made) = (code.scalar(ty), &self.function[operand]);
        let (kind, count) = match made.op {
            _ if made.ty != ty || !self.selector.is_local(operand) => return (inst, operand),
            // A short shift to the left costs an addition nothing.
            Lir::ShiftBy(Shift::Left, count @ ..=4) => (0, count),
            _ if self.selector.use_count(operand) > 1 => return (inst, operand),
            Lir::ShiftBy(Shift::Left, count) => (0, count),
            Lir::ShiftBy(Shift::Logical, count) => (1, count),
            Lir::ShiftBy(Shift::Arithmetic, count) => (2, count),
            _ => return (inst, operand),
        };
        (inst.aux(kind).imm(count.into()), made.args[0])
    }

    /// Whether `value` is the signed extension of a 32-bit integer, or the unsigned one, and of which.
    pub(super) fn extended_word(&self, value: Value) -> Option<(bool, Value)> {
        match self.made_as(value, Ty::I64)? {
            (Lir::Convert { how: how @ (Convert::SignExtend | Convert::ZeroExtend), from: Ty::I32 }, args) => {
                Some((how == Convert::SignExtend, args[0]))
            }
            _ => None,
        }
    }

    pub(super) fn plus(&mut self, ty: Ty, base: Value, number: i64) -> VReg {
        if let (Some(area), Ok(offset), Ty::I64) = (self.area(base), i32::try_from(number), ty) {
            return self.local_address(area, offset);
        }
        let base = self.register(base);
        match arithmetic(number, Code::AddImm, Code::SubImm, size_of(ty.lane)) {
            _ if number == 0 => base,
            Some(inst) => self.make(inst, &[base]),
            None => {
                let number = self.number(number as u64 & lanec_lir::low_bits(ty.lane.bits()));
                self.make(Code::AddGpr.scalar(ty), &[base, number])
            }
        }
    }

    fn add(&mut self, ty: Ty, left: Value, right: Value) -> VReg {
        if let Some(number) = self.int(right, ty) {
            return self.plus(ty, left, number);
        }
        let folded = self.with_folded(true, ty, left, right).or_else(|| self.with_folded(true, ty, right, left));
        folded.unwrap_or_else(|| self.commutative(Code::AddGpr, ty, left, right))
    }

    fn subtract(&mut self, ty: Ty, left: Value, right: Value) -> VReg {
        let (inst, right) = self.shifted(Code::SubGpr, ty, right);
        self.apply(inst, [left, right])
    }

    fn commutative(&mut self, code: Code, ty: Ty, left: Value, right: Value) -> VReg {
        let (left, right) = if self.shifted(code, ty, right).1 == right { (right, left) } else { (left, right) };
        let (inst, unshifted) = self.shifted(code, ty, right);
        self.apply(inst, if unshifted == right { [right, left] } else { [left, unshifted] })
    }

    /// An addition or subtraction that also does the product, the extension or the compare that made `right`.
    fn with_folded(&mut self, adds: bool, ty: Ty, left: Value, right: Value) -> Option<VReg> {
        let (shift, (op, args)) = match self.foldable(right, ty)? {
            (Lir::Binary(Binary::Mul), &[factor, other])
                if self.int(other, ty).is_none_or(|by| by.count_ones() > 1) =>
            {
                if adds {
                    return Some(self.multiply(ty, factor, other, Some(left)));
                }
                return Some(self.apply(Code::Msub.scalar(ty), [factor, other, left]));
            }
            (Lir::ICmp(..) | Lir::FCmp(..), _) if adds => {
                let (left, condition) = (self.register(left), self.flags(right));
                return Some(self.make(Code::Csinc.scalar(ty).aux(condition.negated() as u8), &[left, left]));
            }
            (Lir::ShiftBy(Shift::Left, count @ ..=4), args) if self.function[right].ty == ty => {
                (count, self.foldable(args[0], ty)?)
            }
            made => (0, made),
        };
        let Lir::Convert { how: how @ (Convert::SignExtend | Convert::ZeroExtend), from } = op else { return None };
        let size = size_of(from.lane);
        if self.movable_load(args[0], size).is_some() {
            return None;
        }
        let extend = Extend::of(how == Convert::SignExtend, size) as u8;
        let code = if adds { Code::AddExtended } else { Code::SubExtended };
        Some(self.apply(code.scalar(ty).aux(extend).imm(shift.into()), [left, args[0]]))
    }

    fn multiply(&mut self, ty: Ty, left: Value, right: Value, addend: Option<Value>) -> VReg {
        let factor = self.int(right, ty).filter(|&factor| factor > 1 && addend.is_none()).map(|factor| factor as u64);
        match factor {
            Some(factor) if factor.is_power_of_two() => {
                return self.integer_shift(Shift::Left, ty, left, factor.ilog2() as u8);
            }
            Some(factor) if (factor - 1).is_power_of_two() => {
                return self.apply(Code::AddGpr.scalar(ty).imm(factor.ilog2() as i32), [left, left]);
            }
            _ => {}
        }
        let addend = addend.map_or(ZERO, |addend| self.register(addend));
        let word = |value: Value, signed: bool| match (self.extended_word(value), self.int(value, Ty::I64)) {
            (Some((is_signed, word)), _) => (is_signed == signed && self.selector.is_local(value)).then_some(word),
            (_, Some(number)) if signed => i32::try_from(number).ok().map(|_| value),
            (_, number) => u32::try_from(number?).ok().map(|_| value),
        };
        let long = [true, false].into_iter().filter(|_| ty.lane == Lane::I64).find_map(|signed| {
            Some((by_sign(signed, [Code::Smaddl, Code::Umaddl]), word(left, signed)?, word(right, signed)?))
        });
        let (code, left, right) = long.unwrap_or((Code::Madd, left, right));
        let [left, right] = [left, right].map(|factor| self.register(factor));
        match code {
            Code::Madd if addend == ZERO => self.make(Code::MulGpr.scalar(ty), &[left, right]),
            _ => self.make(code.scalar(ty), &[left, right, addend]),
        }
    }

    fn logical(&mut self, op: Binary, ty: Ty, left: Value, right: Value) -> VReg {
        let (code, with_mask) = match op {
            Binary::And => (Code::AndGpr, Code::AndImm),
            Binary::Or => (Code::OrrGpr, Code::OrrImm),
            Binary::Xor => (Code::EorGpr, Code::EorImm),
            _ => {
                let (inst, right) = self.shifted(Code::BicGpr, ty, right);
                return self.apply(inst, [left, right]);
            }
        };
        if op == Binary::Or
            && let Some(packed) = self.packed_masks(ty, left, right)
        {
            return packed;
        }
        let bits = ty.lane.bits();
        let shift_of = |value| match self.foldable(value, ty)? {
            (Lir::ShiftBy(shift, count), args) if self.function[value].ty == ty => Some((shift, count, args[0])),
            _ => None,
        };
        if let Some(number) = self.int(right, ty) {
            if let (Binary::And, Some((Shift::Logical | Shift::Arithmetic, from, whole))) = (op, shift_of(left))
                && let width @ 1.. = number.trailing_ones()
                && width == number.count_ones()
                && u32::from(from) + width <= bits
            {
                return self.apply(Code::Ubfx.scalar(ty).aux(from).imm(width as i32), [whole]);
            }
            if let Some(fields) = bitmask(number as u64, size_of(ty.lane)) {
                return self.apply(with_mask.scalar(ty).imm(fields), [left]);
            }
        }
        for (left, right) in [(left, right), (right, left)].into_iter().filter(|_| op == Binary::Or) {
            if let (Some((Shift::Left, up, high)), Some((Shift::Logical, down, low))) =
                (shift_of(left), shift_of(right))
                && u32::from(up + down) == bits
            {
                return self.apply(funnel(ty, down), [high, low]);
            }
            if let Some((Lir::Unary(Unary::Not), args)) = self.foldable(right, ty) {
                return self.apply(Code::OrnGpr.scalar(ty), [left, args[0]]);
            }
        }
        self.commutative(code, ty, left, right)
    }

    fn variable_shift(&mut self, shift: Shift, ty: Ty, operand: Value, count: Value) -> VReg {
        // The instructions ignore the count's upper bits anyway.
        let keeps_count = |mask: i64| mask.trailing_ones() >= ty.lane.bits().ilog2();
        let count = match self.made_as(count, Ty::I32).or(self.made_as(count, Ty::I64)) {
            Some((Lir::Binary(Binary::And), &[whole, mask])) if self.function.int(mask).is_some_and(keeps_count) => {
                whole
            }
            _ => count,
        };
        let (operand, count) = (self.register(operand), self.register(count));
        let (code, count) = match shift {
            Shift::Left => (Code::Lsl, count),
            Shift::Logical => (Code::Lsr, count),
            Shift::Arithmetic => (Code::Asr, count),
            Shift::Rotate => (Code::Ror, self.make(Code::NegGpr.scalar(ty), &[count])),
        };
        self.make(code.scalar(ty), &[operand, count])
    }

    pub(super) fn integer_shift(&mut self, shift: Shift, ty: Ty, operand: Value, count: u8) -> VReg {
        let bits = ty.lane.bits() as u8;
        let code = match (shift, self.foldable(operand, ty).filter(|_| self.function[operand].ty == ty)) {
            (Shift::Rotate, _) => return self.apply(funnel(ty, bits - count), [operand; 2]),
            (
                Shift::Left,
                Some((Lir::Convert { how: how @ (Convert::SignExtend | Convert::ZeroExtend), from }, args)),
            ) => {
                let code = by_sign(how == Convert::SignExtend, [Code::Sbfiz, Code::Ubfiz]);
                let width = (from.lane.bits() as u8).min(bits - count);
                return self.apply(code.scalar(ty).aux(count).imm(width.into()), [args[0]]);
            }
            (Shift::Logical | Shift::Arithmetic, Some((Lir::ShiftBy(Shift::Left, up), args))) if up <= count => {
                let code = by_sign(shift == Shift::Arithmetic, [Code::Sbfx, Code::Ubfx]);
                return self.apply(code.scalar(ty).aux(count - up).imm((bits - count).into()), [args[0]]);
            }
            (Shift::Left, _) => Code::LslImm,
            (Shift::Logical, _) => Code::LsrImm,
            (Shift::Arithmetic, _) => Code::AsrImm,
        };
        self.apply(code.scalar(ty).imm(count.into()), [operand])
    }
}

/// Two registers, joined and shifted right.
fn funnel(ty: Ty, count: u8) -> Inst {
    if ty == Ty::I64 { Code::ExtrX } else { Code::ExtrW }.scalar(ty).imm(count.into())
}
