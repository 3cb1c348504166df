//! Integer and bitwise operations on vectors.

use super::{Selection, VECTOR, by_sign, size_of};
use crate::intrinsics;
use crate::isa::Code::*;
use crate::isa::immediate::shifted_byte;
use crate::isa::{Code, Inst};
use lanec_codegen::VReg;
use lanec_lir::{Binary, Convert, Lane, Op as Lir, Shift, Ty, Unary, Value};
use smallvec::SmallVec;

/// Two halves of vectors, as an instruction that doubles their lanes reads them.
pub(super) struct Long {
    signed: bool,
    size: u8,
    left: Value,
    right: Value,
}

impl Selection<'_, '_> {
    pub(super) fn lanes_unary(&mut self, op: Unary, ty: Ty, operand: Value) -> VReg {
        if op == Unary::Not {
            let (mask, is_inverted) = self.either_mask(operand);
            return if is_inverted { mask } else { self.make(Mvn.bytes(ty), &[mask]) };
        }
        if let (Unary::Abs, Some((Lir::Binary(Binary::Sub), args))) = (op, self.foldable(operand, ty))
            && let Some(long) = self.both_extended(ty, args[0], args[1])
        {
            return self.long(None, [Sabdl, Uabdl], &long);
        }
        let (mut lanes, size) = (self.register(operand), size_of(ty.lane));
        match op {
            Unary::Neg => self.make(Neg.lanes(ty), &[lanes]),
            Unary::Abs => self.make(Abs.lanes(ty), &[lanes]),
            Unary::LeadingZeros => self.make(Clz.lanes(ty), &[lanes]),
            Unary::CountOnes => {
                let counts = self.make(Cnt.bytes(ty), &[lanes]);
                (0..size).fold(counts, |counts, size| self.make(Uaddlp.at(size, ty.bytes() == 16), &[counts]))
            }
            Unary::ByteSwap | Unary::BitReverse | Unary::TrailingZeros => {
                if size > 0 {
                    lanes = self.make([Rev16, Rev32, Rev64][usize::from(size) - 1].bytes(ty), &[lanes]);
                }
                if op != Unary::ByteSwap {
                    lanes = self.make(Rbit.bytes(ty), &[lanes]);
                }
                if op == Unary::TrailingZeros { self.make(Clz.lanes(ty), &[lanes]) } else { lanes }
            }
            _ => unreachable!("{op:?} is for floats"),
        }
    }

    pub(super) fn vector_binary(&mut self, op: Binary, ty: Ty, left: Value, right: Value) -> VReg {
        if let Some(result) = self.pairwise(op, ty, left, right) {
            return result;
        }
        let code = match op {
            Binary::And | Binary::Or | Binary::Xor | Binary::AndNot => return self.bitwise(op, ty, left, right),
            _ if ty.lane.is_float() => return self.float_binary(op, ty, left, right),
            Binary::Add | Binary::Sub => return self.add_lanes(op == Binary::Add, ty, left, right),
            Binary::Mul => return self.multiply_lanes(ty, left, right),
            Binary::SMulHigh | Binary::UMulHigh => return self.multiply_high(op == Binary::SMulHigh, ty, left, right),
            Binary::Shift(Shift::Left) => Ushl,
            Binary::Shift(shift) => {
                let (left, right) = (self.register(left), self.apply(Neg.lanes(ty), [right]));
                return self.make(by_sign(shift == Shift::Arithmetic, [Sshl, Ushl]).lanes(ty), &[left, right]);
            }
            Binary::SMin => Smin,
            Binary::SMax => Smax,
            Binary::UMin => Umin,
            Binary::UMax => Umax,
            Binary::SAddSat => Sqadd,
            Binary::UAddSat => Uqadd,
            Binary::SSubSat => Sqsub,
            Binary::USubSat => Uqsub,
            Binary::UAverage => Urhadd,
            Binary::SAverage => Srhadd,
            Binary::SAbsDiff => Sabd,
            Binary::UAbsDiff => Uabd,
            _ => unreachable!("{op:?} is not supported on integer lanes"),
        };
        self.apply(code.lanes(ty), [left, right])
    }

    fn bitwise(&mut self, op: Binary, ty: Ty, left: Value, right: Value) -> VReg {
        let (code, with_byte) = match op {
            Binary::And => (And, self.pattern(right).map(|pattern| (BicByte, !pattern))),
            Binary::Or => (Orr, self.pattern(right).map(|pattern| (OrrByte, pattern))),
            Binary::Xor => (Eor, None),
            _ => (Bic, None),
        };
        if let Some(inst) = with_byte.and_then(|(code, pattern)| shifted_byte(code, pattern, ty.bytes() == 16))
            && self.selector.use_count(left) == 1
        {
            return self.apply(inst, [left]);
        }
        for (left, right) in [(left, right), (right, left)].into_iter().filter(|_| op == Binary::Or) {
            match (self.foldable(left, ty), self.foldable(right, ty)) {
                (
                    Some((Lir::Binary(Binary::And), &[first, second])),
                    Some((Lir::Binary(Binary::AndNot), &[other, mask])),
                ) if first == mask || second == mask => {
                    return self.apply(Bsl.bytes(ty), [mask, if first == mask { second } else { first }, other]);
                }
                (Some((Lir::ShiftBy(Shift::Left, up), _)), Some((Lir::ShiftBy(Shift::Logical, down), args)))
                    if u32::from(up + down) >= ty.lane.bits() =>
                {
                    return self.apply(Usra.lanes(ty).imm(down.into()), [left, args[0]]);
                }
                (_, Some((Lir::Unary(Unary::Not), args))) => return self.apply(Orn.bytes(ty), [left, args[0]]),
                _ => {}
            }
        }
        self.apply(code.bytes(ty), [left, right])
    }

    /// Whether `value` is the signed extension of lanes half as wide as those of `ty`, or the unsigned one, and of
    /// what.
    pub(super) fn extended(&self, value: Value, ty: Ty) -> Option<(bool, Value)> {
        match self.made_as(value, ty)? {
            (Lir::Convert { how: how @ (Convert::SignExtend | Convert::ZeroExtend), from }, args)
                if 2 * from.lane.bytes() == ty.lane.bytes() && self.selector.is_local(value) =>
            {
                Some((how == Convert::SignExtend, args[0]))
            }
            _ => None,
        }
    }

    fn both_extended(&self, ty: Ty, left: Value, right: Value) -> Option<Long> {
        let ((signed, left), (other, right)) = (self.extended(left, ty)?, self.extended(right, ty)?);
        (signed == other).then(|| Long { signed, size: size_of(ty.lane) - 1, left, right })
    }

    /// The operands of `value`, if it is the absolute difference of lanes of this size and has one user.
    pub(super) fn distance(&self, value: Value, size: u8) -> Option<Long> {
        match self.foldable(value, Ty::vector(Lane::int(1 << size), 8))? {
            (Lir::Binary(op @ (Binary::SAbsDiff | Binary::UAbsDiff)), &[left, right]) => {
                Some(Long { signed: op == Binary::SAbsDiff, size, left, right })
            }
            _ => None,
        }
    }

    /// `codes` holds the signed and the unsigned instruction.
    pub(super) fn long(&mut self, accumulator: Option<Value>, codes: [Code; 2], long: &Long) -> VReg {
        let Long { signed, size, left, right } = *long;
        let (mut code, mut lane) = (by_sign(signed, codes), 0);
        let by_element = [(Smull, SmullElement), (Umull, UmullElement), (Smlal, SmlalElement), (Umlal, UmlalElement)]
            .into_iter()
            .chain([(Smlsl, SmlslElement), (Umlsl, UmlslElement)])
            .find(|&(whole, _)| whole == code && size > 0)
            .zip(self.by_element(Ty::vector(Lane::int(1 << size), 8), left, right));
        let (upper, left, right) = match (by_element, self.upper_half(left), self.upper_half(right)) {
            (Some(((_, with_element), (whole, vector, index))), ..) => {
                (code, lane) = (with_element, index);
                self.upper_half(whole).map_or((false, whole, vector), |whole| (true, whole, vector))
            }
            (None, Some(left), Some(right)) => (true, left, right),
            (None, upper, None) if self.pattern(right).is_some() => {
                // One whole register of the constant serves both halves.
                let mut registers: SmallVec<[VReg; 3]> =
                    accumulator.into_iter().chain([upper.unwrap_or(left)]).map(|arg| self.register(arg)).collect();
                registers.extend(self.pattern(right).map(|pattern| self.pattern_constant(VECTOR, pattern)));
                return self.make(code.at(size, upper.is_some()), &registers);
            }
            (None, Some(left), None)
                if self.function[right].op == Lir::Splat && self.function[right].ty.bytes() == 16 =>
            {
                (true, left, right)
            }
            _ => (false, left, right),
        };
        self.accumulated(code.at(size, upper).aux(lane), accumulator, [left, right])
    }

    fn accumulated(&mut self, inst: Inst, accumulator: Option<Value>, [left, right]: [Value; 2]) -> VReg {
        match accumulator {
            Some(accumulator) => self.apply(inst, [accumulator, left, right]),
            None => self.apply(inst, [left, right]),
        }
    }

    fn add_lanes(&mut self, adds: bool, ty: Ty, left: Value, right: Value) -> VReg {
        let orders = &[(left, right), (right, left)][..1 + usize::from(adds)];
        if let Some(sum) = orders.iter().find_map(|&(left, right)| self.accumulate(adds, ty, left, right)) {
            return sum;
        }
        if let Some(long) = self.both_extended(ty, left, right) {
            return self.long(None, if adds { [Saddl, Uaddl] } else { [Ssubl, Usubl] }, &long);
        }
        for &(wide, other) in orders {
            if let Some((signed, narrow)) = self.extended(other, ty) {
                let (code, upper) =
                    (by_sign(signed, if adds { [Saddw, Uaddw] } else { [Ssubw, Usubw] }), self.upper_half(narrow));
                return self.apply(code.at(size_of(ty.lane) - 1, upper.is_some()), [wide, upper.unwrap_or(narrow)]);
            }
        }
        self.apply(if adds { Add } else { Sub }.lanes(ty), [left, right])
    }

    /// One instruction that makes `term` and adds it to `sum`, or subtracts it.
    fn accumulate(&mut self, adds: bool, ty: Ty, sum: Value, term: Value) -> Option<VReg> {
        let (op, args) = self.foldable(term, ty)?;
        let products = if adds { [Smlal, Umlal] } else { [Smlsl, Umlsl] };
        let (codes, long) = match op {
            Lir::MulLong { signed, from } => {
                (products, Long { signed, size: size_of(from.lane), left: args[0], right: args[1] })
            }
            Lir::Binary(Binary::Mul) => match self.both_extended(ty, args[0], args[1]) {
                Some(long) => (products, long),
                None if ty.lane == Lane::I64 => return None,
                None => {
                    let codes = if adds { [Mla, MlaElement] } else { [Mls, MlsElement] };
                    return Some(self.product(codes, ty, Some(sum), args[0], args[1]));
                }
            },
            _ if !adds => return None,
            Lir::ShiftBy(shift @ (Shift::Arithmetic | Shift::Logical), count) => {
                let code = by_sign(shift == Shift::Arithmetic, [Ssra, Usra]);
                return Some(self.apply(code.lanes(ty).imm(count.into()), [sum, args[0]]));
            }
            Lir::Binary(op @ (Binary::SAbsDiff | Binary::UAbsDiff)) => {
                return Some(
                    self.apply(by_sign(op == Binary::SAbsDiff, [Saba, Uaba]).lanes(ty), [sum, args[0], args[1]]),
                );
            }
            Lir::Convert { how: Convert::ZeroExtend, .. } => {
                ([Sabal, Uabal], self.distance(self.extended(term, ty)?.1, size_of(ty.lane) - 1)?)
            }
            Lir::Dot { left_signed, right_signed, .. } if left_signed == right_signed && self.is_zero(args[0]) => {
                return Some(self.apply(by_sign(left_signed, [Sdot, Udot]).lanes(ty), [sum, args[1], args[2]]));
            }
            Lir::AddHalves { signed } => {
                return Some(self.apply(by_sign(signed, [Sadalp, Uadalp]).halves(ty), [sum, args[0]]));
            }
            Lir::Native { code, immediate, .. } if self.function[term].ty == ty => {
                let inst = intrinsics::unpacked(code, immediate);
                let (code, operands) = match inst.code {
                    Saddlp => (Sadalp, args),
                    Uaddlp => (Uadalp, args),
                    Sdot | Udot if self.is_zero(args[0]) => (inst.code, &args[1..]),
                    _ => return None,
                };
                let registers: SmallVec<[VReg; 3]> =
                    [sum].iter().chain(operands).map(|&arg| self.register(arg)).collect();
                return Some(self.make(Inst { code, ..inst }, &registers));
            }
            Lir::Unary(Unary::Abs) => match self.foldable(args[0], ty)? {
                (Lir::Binary(Binary::Sub), args) => ([Sabal, Uabal], self.both_extended(ty, args[0], args[1])?),
                _ => return None,
            },
            _ => return None,
        };
        Some(self.long(Some(sum), codes, &long))
    }

    /// `codes` holds the instruction for two vectors and the one for a vector and a lane.
    fn product(&mut self, codes: [Code; 2], ty: Ty, accumulator: Option<Value>, left: Value, right: Value) -> VReg {
        match self.by_element(ty, left, right).filter(|_| ty.lane != Lane::I8) {
            Some((whole, vector, lane)) => self.accumulated(codes[1].lanes(ty).aux(lane), accumulator, [whole, vector]),
            None => self.accumulated(codes[0].lanes(ty), accumulator, [left, right]),
        }
    }

    fn multiply_lanes(&mut self, ty: Ty, left: Value, right: Value) -> VReg {
        if let Some(factor @ 2..) = self.splat_bits(right, ty).filter(|factor| factor.is_power_of_two()) {
            return self.lanes_shift(Shift::Left, ty, left, factor.ilog2() as u8);
        }
        if let Some(long) = self.both_extended(ty, left, right) {
            return self.long(None, [Smull, Umull], &long);
        }
        if ty.lane != Lane::I64 {
            return self.product([Mul, MulElement], ty, None, left, right);
        }
        // The two crossed products of the halves, shifted up, plus the whole product of the low halves.
        let [left, right] = [left, right].map(|factor| self.register(factor));
        let swapped = self.make(Rev64.at(2, true), &[right]);
        let crossed = self.make(Mul.at(2, true), &[left, swapped]);
        let sums = self.make(Uaddlp.at(2, true), &[crossed]);
        let high = self.make(Shl.at(3, true).imm(32), &[sums]);
        let [left, right] = [left, right].map(|factor| self.make(Xtn.at(2, false), &[factor]));
        self.make(Umlal.at(2, false), &[high, left, right])
    }

    pub(super) fn multiply_long(&mut self, signed: bool, size: u8, left: Value, right: Value) -> VReg {
        self.long(None, [Smull, Umull], &Long { signed, size, left, right })
    }

    fn multiply_high(&mut self, signed: bool, ty: Ty, left: Value, right: Value) -> VReg {
        let (code, size) = (by_sign(signed, [Smull, Umull]), size_of(ty.lane));
        let low = self.apply(code.at(size, false), [left, right]);
        let high = if ty.bytes() == 16 { self.apply(code.at(size, true), [left, right]) } else { low };
        self.make(Uzp2.at(size, true), &[low, high])
    }

    pub(super) fn lanes_shift(&mut self, shift: Shift, ty: Ty, operand: Value, count: u8) -> VReg {
        let (size, bits) = (size_of(ty.lane), ty.lane.bits() as u8);
        let code = match (shift, self.extended(operand, ty).filter(|_| 2 * count <= bits)) {
            (Shift::Left, Some((signed, narrow))) => {
                let upper = self.upper_half(narrow);
                let code = if 2 * count == bits { Shll } else { by_sign(signed, [Sshll, Ushll]) };
                return self.apply(code.at(size - 1, upper.is_some()).imm(count.into()), [upper.unwrap_or(narrow)]);
            }
            (Shift::Rotate, _) if 2 * count == bits && size > 0 => {
                return self
                    .apply([Rev16, Rev32, Rev64][usize::from(size) - 1].at(size - 1, ty.bytes() == 16), [operand]);
            }
            (Shift::Rotate, _) => {
                let registers = [self.apply(Shl.lanes(ty).imm(count.into()), [operand]), self.register(operand)];
                return self.make(Sri.lanes(ty).imm((bits - count).into()), &registers);
            }
            (Shift::Arithmetic, _) if count + 1 == bits => return self.apply(CmltZero.lanes(ty), [operand]),
            (Shift::Left, _) => Shl,
            (Shift::Logical, _) => Ushr,
            (Shift::Arithmetic, _) => Sshr,
        };
        self.apply(code.lanes(ty).imm(count.into()), [operand])
    }
}
