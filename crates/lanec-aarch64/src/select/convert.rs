//! Changes of a lane's width or kind.

use super::{Selection, by_sign, size_of};
use crate::isa::Code::*;
use lanec_codegen::VReg;
use lanec_lir::{Binary, Class, Convert, Lane, Op as Lir, Rounding, Ty, Unary, Value};

impl Selection<'_, '_> {
    pub(super) fn convert(&mut self, how: Convert, from: Ty, ty: Ty, operand: Value) -> VReg {
        use Convert::*;
        let signed = matches!(how, SignExtend | SignedToFloat | FloatToSigned | FloatToSignedSat);
        match how {
            ZeroExtend | SignExtend if ty.class == Class::Int => self.extend_integer(signed, from, ty, operand),
            ZeroExtend | SignExtend => self.extend_lanes(signed, size_of(from.lane), size_of(ty.lane), operand),
            SignedToFloat | UnsignedToFloat if from.class == Class::Int => {
                self.integer_to_float(signed, from, ty, operand)
            }
            SignedToFloat | UnsignedToFloat => self.apply(by_sign(signed, [Scvtf, Ucvtf]).lanes(ty), [operand]),
            FloatToSigned | FloatToUnsigned | FloatToSignedSat | FloatToUnsignedSat => {
                self.float_to_integer(signed, from, ty, operand)
            }
            FloatToFloat if ty == Ty::F64 => self.apply(FcvtToDouble.sized(2), [operand]),
            FloatToFloat if ty == Ty::F32 => self.apply(FcvtToSingle.sized(2), [operand]),
            _ if from.lane.bytes() > ty.lane.bytes() => self.apply(Fcvtn.sized(size_of(ty.lane)), [operand]),
            _ => {
                let upper = self.upper_half(operand);
                self.apply(Fcvtl.at(size_of(from.lane), upper.is_some()), [upper.unwrap_or(operand)])
            }
        }
    }

    fn extend_integer(&mut self, signed: bool, from: Ty, ty: Ty, operand: Value) -> VReg {
        let (size, made) = (size_of(from.lane), &self.function[operand]);
        if signed && let Some(result) = self.load_as(operand, Ldrs.sized(size), ty) {
            return result;
        }
        match made.op {
            Lir::Extract(lane, index) if signed && size_of(lane) >= size && self.selector.can_fold(operand) => {
                let index = index << (size_of(lane) - size);
                self.apply(Smov.at(size, ty == Ty::I64).aux(index), [made.args[0]])
            }
            _ if signed => self.apply(Sbfx.scalar(ty).imm(8 << size), [operand]),
            Lir::Load(memory) if memory.bytes <= 1 << size => self.register(operand),
            Lir::Extract(lane, _) if size_of(lane) <= size => self.register(operand),
            // Each of these ends in an instruction that writes a `w` register, which clears the rest.
            Lir::Binary(_) | Lir::ShiftBy(..) | Lir::Unary(_) | Lir::Select | Lir::ICmp(..) | Lir::FCmp(..)
                if (from, made.ty) == (Ty::I32, Ty::I32) && !self.adds_zero(operand) =>
            {
                self.register(operand)
            }
            _ if from.lane == Lane::I32 => self.apply(MovGpr.sized(2), [operand]),
            _ => self.apply(Ubfx.sized(2).imm(8 << size), [operand]),
        }
    }

    /// Such an addition takes no instruction.
    fn adds_zero(&self, value: Value) -> bool {
        matches!(self.made_as(value, Ty::I32), Some((Lir::Binary(Binary::Add), args)) if self.int(args[1], Ty::I32) == Some(0))
    }

    fn extend_lanes(&mut self, signed: bool, from: u8, to: u8, operand: Value) -> VReg {
        let (code, upper) = (by_sign(signed, [Sshll, Ushll]), self.upper_half(operand));
        let doubled = match self.distance(operand, from).filter(|_| !signed) {
            Some(long) => self.long(None, [Sabdl, Uabdl], &long),
            None => self.apply(code.at(from, upper.is_some()), [upper.unwrap_or(operand)]),
        };
        (from + 1..to).fold(doubled, |lanes, size| self.make(code.sized(size), &[lanes]))
    }

    fn integer_to_float(&mut self, signed: bool, from: Ty, ty: Ty, operand: Value) -> VReg {
        let is_short = from.lane.bytes() < 4;
        let number =
            if is_short { self.extend_integer(signed, from, Ty::I32, operand) } else { self.register(operand) };
        self.make(by_sign(signed, [ScvtfGpr, UcvtfGpr]).at(size_of(ty.lane), from.lane == Lane::I64), &[number])
    }

    /// The instructions saturate, and can round in any direction first.
    fn float_to_integer(&mut self, signed: bool, from: Ty, ty: Ty, operand: Value) -> VReg {
        let (rounding, operand) = match self.foldable(operand, from) {
            Some((Lir::Unary(Unary::Round(rounding)), args)) if rounding != Rounding::Current => (rounding, args[0]),
            _ => (Rounding::TowardZero, operand),
        };
        let (to_gpr, to_lanes) = match rounding {
            Rounding::Down => ([FcvtmsGpr, FcvtmuGpr], [Fcvtms, Fcvtmu]),
            Rounding::Up => ([FcvtpsGpr, FcvtpuGpr], [Fcvtps, Fcvtpu]),
            Rounding::NearestEven => ([FcvtnsGpr, FcvtnuGpr], [Fcvtns, Fcvtnu]),
            Rounding::NearestAway => ([FcvtasGpr, FcvtauGpr], [Fcvtas, Fcvtau]),
            Rounding::TowardZero | Rounding::Current => ([FcvtzsGpr, FcvtzuGpr], [Fcvtzs, Fcvtzu]),
        };
        let inst = match ty.class {
            Class::Int => by_sign(signed, to_gpr).at(size_of(from.lane), ty == Ty::I64),
            _ => by_sign(signed, to_lanes).lanes(ty),
        };
        self.apply(inst, [operand])
    }
}
