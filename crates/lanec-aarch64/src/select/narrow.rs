//! Instructions that halve their lanes. Each has a second form that fills the upper half of its result.

use super::{Selection, by_sign, size_of};
use crate::intrinsics;
use crate::isa::{Code::*, Inst};
use lanec_codegen::VReg;
use lanec_lir::{Binary, Convert, Op as Lir, Shift, Ty, Value};
use smallvec::SmallVec;

/// An instruction in its form for the lower half, and its operands.
pub(super) type Narrowing<'f> = (Inst, &'f [Value]);

fn saturating(from: Ty, from_signed: bool, to_signed: bool) -> Inst {
    if to_signed { Sqxtn } else { by_sign(from_signed, [Sqxtun, Uqxtn]) }.sized(size_of(from.lane) - 1)
}

impl<'f> Selection<'_, 'f> {
    /// Emits it for the upper half if the lower one is given.
    pub(super) fn narrow(&mut self, lower: Option<VReg>, (inst, operands): Narrowing<'_>) -> VReg {
        let mut registers: SmallVec<[VReg; 3]> = lower.into_iter().collect();
        registers.extend(operands.iter().map(|&operand| self.register(operand)));
        self.make(Inst { q: lower.is_some(), ..inst }, &registers)
    }

    /// The arithmetic shift or the logical one to the right that made `value` in lanes twice this size, if it is by no
    /// more than half a lane.
    fn short_shift(&self, value: Value, size: u8) -> Option<(u8, &'f [Value])> {
        let ty = self.function[value].ty;
        let (Lir::ShiftBy(Shift::Logical | Shift::Arithmetic, count), args) = self.foldable(value, ty)? else {
            return None;
        };
        (size_of(ty.lane) == size + 1 && count <= 8 << size).then_some((count, args))
    }

    /// One instruction that makes `value` and keeps the low half, of this size, of each lane.
    pub(super) fn truncated(&self, value: Value, size: u8) -> Option<Narrowing<'f>> {
        let ((count, shifted), ty) = (self.short_shift(value, size)?, self.function[value].ty);
        let rounds = |addend| self.splat_bits(addend, ty) == Some(1 << (count - 1));
        let (code, operands) = match self.foldable(shifted[0], ty) {
            Some((Lir::Binary(Binary::Add), terms)) if rounds(terms[1]) => (Rshrn, &terms[..1]),
            Some((Lir::Binary(Binary::Add), terms)) if count == 8 << size => (Addhn, terms),
            Some((Lir::Binary(Binary::Sub), terms)) if count == 8 << size => (Subhn, terms),
            _ => (Shrn, shifted),
        };
        Some((code.sized(size).imm(count.into()), operands))
    }

    /// The low halves of the lanes of two vectors, if both were shifted for that.
    pub(super) fn truncate_both(&mut self, size: u8, low: Value, high: Value) -> Option<VReg> {
        let (low, high) = (self.truncated(low, size)?, self.truncated(high, size)?);
        if [low.0, high.0] == [Shrn.sized(size).imm(8 << size); 2] {
            return Some(self.apply(Uzp2.at(size, true), [low.1[0], high.1[0]]));
        }
        let lower = self.narrow(None, low);
        Some(self.narrow(Some(lower), high))
    }

    /// The narrowing instruction that makes the first eight bytes of `value`, for its only user.
    pub(super) fn narrowing(&self, value: Value) -> Option<Narrowing<'f>> {
        let (made, args) = (&self.function[value], &self.function[value].args[..]);
        let inst = match made.op {
            _ if !self.selector.can_fold(value) => return None,
            Lir::Convert { how: Convert::FloatToFloat | Convert::ToHalf, from }
                if from.lane.bytes() > made.ty.lane.bytes() =>
            {
                Fcvtn.sized(size_of(made.ty.lane))
            }
            Lir::NarrowSaturating { from, from_signed, to_signed } if args.len() == 1 => {
                saturating(from, from_signed, to_signed)
            }
            Lir::Native { code, immediate, .. } => intrinsics::unpacked(code, immediate),
            _ => return None,
        };
        inst.form().narrows().then_some((inst, args))
    }

    pub(super) fn saturate(&mut self, from: Ty, args: &[Value], from_signed: bool, to_signed: bool) -> VReg {
        let inst = saturating(from, from_signed, to_signed);
        if let (&[low, high], 8) = (args, from.bytes()) {
            let joined = self.apply(Zip1.at(3, true), [low, high]);
            return self.make(inst, &[joined]);
        }
        let with_shift = if to_signed { Sqshrn } else { by_sign(from_signed, [Sqshrun, Uqshrn]) };
        let own_shift = if from_signed { Shift::Arithmetic } else { Shift::Logical };
        let halves = args.chunks(1).fold(None, |lower, half| {
            let shift = self.short_shift(half[0], inst.size);
            let narrowing =
                match shift.filter(|&(count, _)| self.function[half[0]].op == Lir::ShiftBy(own_shift, count)) {
                    Some((count, shifted)) => (with_shift.sized(inst.size).imm(count.into()), shifted),
                    None => (inst, half),
                };
            Some(self.narrow(lower, narrowing))
        });
        halves.expect("one or two vectors")
    }
}
