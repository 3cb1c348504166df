//! Conversions.

use super::operand::{Operation, Source};
use super::{Selection, lane_bytes, width};
use crate::inst::{Form, extension};
use crate::table::Code::{self, *};
use lanec_lir::{Class, Convert, Lane, Op, Ty, Value};

/// The instruction for a conversion between vectors.
pub fn vector_conversion(how: Convert, from: Lane, to: Lane) -> Option<Code> {
    use {Convert::*, Lane::*};
    Some(match (how, from, to) {
        (ZeroExtend | SignExtend, ..) => extension(from.bytes() as u8, to.bytes() as u8, how == SignExtend),
        (SignedToFloat, I32, F32) => Cvtdq2ps,
        (SignedToFloat, I32, F64) => Cvtdq2pd,
        (SignedToFloat, I64, F32) => Cvtqq2ps,
        (SignedToFloat, I64, F64) => Cvtqq2pd,
        (UnsignedToFloat, I32, F32) => Cvtudq2ps,
        (UnsignedToFloat, I32, F64) => Cvtudq2pd,
        (UnsignedToFloat, I64, F32) => Cvtuqq2ps,
        (UnsignedToFloat, I64, F64) => Cvtuqq2pd,
        (FloatToSigned, F32, I32) => Cvttps2dq,
        (FloatToSigned, F32, I64) => Cvttps2qq,
        (FloatToSigned, F64, I32) => Cvttpd2dq,
        (FloatToSigned, F64, I64) => Cvttpd2qq,
        (FloatToUnsigned, F32, I32) => Cvttps2udq,
        (FloatToUnsigned, F32, I64) => Cvttps2uqq,
        (FloatToUnsigned, F64, I32) => Cvttpd2udq,
        (FloatToUnsigned, F64, I64) => Cvttpd2uqq,
        (FloatToFloat, F32, F64) => Cvtps2pd,
        (FloatToFloat, F64, F32) => Cvtpd2ps,
        (FromHalf, ..) => Cvtph2ps,
        (ToHalf, ..) => Cvtps2ph,
        _ => return None,
    })
}

impl Selection<'_, '_> {
    pub fn convert_to_integer(&mut self, how: Convert, from: Ty, ty: Ty, operand: Value) -> Operation {
        let code = match (how, from.lane) {
            (Convert::ZeroExtend, _) => {
                let code = crate::inst::by_size(lane_bytes(from), [Movzb, Movzw, Mov, Mov]);
                return Operation::new(code, 4, [operand]);
            }
            (Convert::SignExtend, Lane::I8) => Movsb,
            (Convert::SignExtend, Lane::I16) => Movsw,
            (Convert::SignExtend, _) => Movsl,
            (Convert::FloatToSigned, Lane::F32) => Cvttss2si,
            (Convert::FloatToSigned, _) => Cvttsd2si,
            (Convert::FloatToUnsigned, Lane::F32) => Cvttss2usi,
            (Convert::FloatToUnsigned, _) => Cvttsd2usi,
            _ => unreachable!("{how:?} is not offered on scalars"),
        };
        Operation::new(code, width(ty), [operand])
    }

    /// A conversion whose result is in a vector register, if it is one instruction.
    pub fn conversion(&mut self, how: Convert, from: Ty, ty: Ty, operand: Value) -> Option<Operation> {
        if from.class == Class::Int {
            return (from.bytes() >= 4).then(|| self.integer_to_float(how, width(from), ty, operand.into()));
        }
        if how == Convert::FloatToFloat && ty.count == 1 {
            return Some(self.unmerged(if ty == Ty::F64 { Cvtss2sd } else { Cvtsd2ss }, operand));
        }
        let wider = if lane_bytes(from) > lane_bytes(ty) { from } else { ty };
        let operation = Operation::new(vector_conversion(how, from.lane, ty.lane)?, width(wider), [operand]);
        // It rounds as the environment says.
        Some(if how == Convert::ToHalf { operation.immediate(4) } else { operation })
    }

    pub fn short_integer_to_float(&mut self, how: Convert, from: Ty, ty: Ty, operand: Value) -> Operation {
        let extend = if how == Convert::SignedToFloat { Convert::SignExtend } else { Convert::ZeroExtend };
        let extension = self.convert_to_integer(extend, from, Ty::I32, operand);
        let extended = self.make(extension);
        self.integer_to_float(Convert::SignedToFloat, 4, ty, extended.into())
    }

    fn integer_to_float(&mut self, how: Convert, width: u8, ty: Ty, operand: Source) -> Operation {
        let codes = if how == Convert::SignedToFloat { [Cvtsi2ss, Cvtsi2sd] } else { [Cvtusi2ss, Cvtusi2sd] };
        let code = codes[usize::from(ty.lane == Lane::F64)];
        match self.selector.loop_depth() {
            0 => Operation::new(code, width, [operand]).form(Form::Unmerged),
            _ => Operation::new(code, width, [self.zeros().into(), operand]),
        }
    }

    /// A scalar operation on one float. Its upper lanes come from another register, and in a loop that must not be
    /// the last turn's result.
    pub fn unmerged(&self, code: Code, operand: Value) -> Operation {
        match self.selector.loop_depth() {
            0 => Operation::new(code, 16, [operand]).form(Form::Unmerged),
            _ => Operation::new(code, 16, [operand; 2]),
        }
    }

    /// Two rounds of packing four registers, which need only one permute between them.
    fn quarters_to_bytes(&mut self, width: u8, to_signed: bool, args: &[Value]) -> Option<Operation> {
        let first_round = |half: Value| match self.function[half].op {
            Op::NarrowSaturating { from, from_signed: true, to_signed }
                if from == Ty::vector(Lane::I32, width.into()) && self.selector.can_fold(half) =>
            {
                let &[low, high] = &self.function[half].args[..] else { return None };
                Some(Operation::new(if to_signed { Packssdw } else { Packusdw }, width, [low, high]))
            }
            _ => None,
        };
        let (&[low, high], 32..) = (args, width) else { return None };
        let halves = [first_round(low)?, first_round(high)?].map(|half| self.make(half));
        let packed = self.make(Operation::new(if to_signed { Packsswb } else { Packuswb }, width, halves));
        // Each block now holds four bytes of every source.
        let blocks = usize::from(width / 16);
        let order = self.lanes_constant(4, width, |index| (index % blocks * 4 + index / blocks) as u64);
        Some(Operation::new(Permps, width, [order, packed]))
    }

    pub fn narrow_saturating(&mut self, from: Ty, from_signed: bool, to_signed: bool, args: &[Value]) -> Operation {
        let (width, is_words) = (width(from), from.lane == Lane::I16);
        if from_signed
            && is_words
            && let Some(quarters) = self.quarters_to_bytes(width, to_signed, args)
        {
            return quarters;
        }
        let mut sources = [Source::from(args[0]), args[args.len() - 1].into()];
        if !from_signed {
            let most = self.lanes_constant(lane_bytes(from), width, |_| if is_words { 0xFF } else { 0xFFFF });
            for source in &mut sources[..args.len()] {
                *source = self
                    .make(Operation::new(if is_words { Pminuw } else { Pminud }, width, [*source, most.into()]))
                    .into();
            }
            sources[1] = sources[args.len() - 1];
        }
        let code = [[Packusdw, Packssdw], [Packuswb, Packsswb]][usize::from(is_words)][usize::from(to_signed)];
        if width == 32 && args.len() == 1 {
            let upper = self.make(Operation::new(Extract128, width, [sources[0]]).immediate(1));
            return Operation::new(code, 16, [sources[0], upper.into()]);
        }
        let packed = Operation::new(code, width, sources);
        // Each block holds half a block of either source.
        match width {
            16 => packed,
            32 => Operation::new(PermpdImm, width, [self.make(packed)]).immediate(0xD8),
            _ => {
                let order = self.lanes_constant(8, width, |index| (index % 4 * 2 + index / 4) as u64);
                Operation::new(Permpd, width, [order, self.make(packed)])
            }
        }
    }
}
