//! The `llvm.x86.*` intrinsics.
//!
//! One becomes a portable operation where there is an exact one, so that later passes see through it. The rest become
//! [`Native`] instructions, whose types are checked against their rows.

mod fused;
mod memory;

use crate::inst::{Condition, by_size};
use crate::native::Native;
use crate::select::shift_code;
use crate::support::{first_present, has};
use crate::table::Code::{self, *};
use crate::table::{Immediate, Traits};
use lanec_ir::{TargetOp, X86Op};
use lanec_lir::{Binary, Block, Class, ConstantId, FloatPredicate, Function, Lane, Op, Shift, Ty, Unary, Value};
use lanec_target::{Features, Target};
use smallvec::{SmallVec, smallvec};

/// Declares which instructions have their intrinsic's name, and take its sources and then its immediate.
macro_rules! namesakes {
    ($($name:ident),* $(,)?) => {
        fn namesake(op: X86Op) -> Option<Code> {
            match op { $(X86Op::$name => Some(Code::$name),)* _ => None }
        }
    };
}

namesakes! {
    Addsubps, Addsubpd, Haddps, Haddpd, Hsubps, Hsubpd, Dpps, Dppd, Rcpps, Rsqrtps, Roundps, Roundpd, Roundss, Roundsd,
    Cmpps, Cmppd, Cmpss, Cmpsd, Minss, Minsd, Maxss, Maxsd, Addss, Addsd, Subss, Subsd, Mulss, Mulsd, Divss, Divsd,
    Blendvps, Blendvpd, Pblendvb, Insertps, Movmskps, Movmskpd, Pmovmskb, Cvtps2dq, Cvttps2dq, Cvtpd2dq, Cvttpd2dq,
    Cvtpd2ps, Cvtps2pd, Cvtdq2ps, Cvtdq2pd, Cvtsd2ss, Cvtss2sd, Cvtss2si, Cvtsd2si, Cvttss2si, Cvttsd2si, Cvtph2ps,
    Cvtps2ph, Pshufb, Packsswb, Packuswb, Packssdw, Packusdw, Pmaddwd, Pmaddubsw, Psadbw, Mpsadbw, Phminposuw, Pmulhw,
    Pmulhuw, Pmulhrsw, Pmuldq, Pmuludq, Pavgb, Pavgw, Phaddw, Phaddd, Phaddsw, Phsubw, Phsubd, Phsubsw, Psignb, Psignw,
    Psignd, Psllw, Pslld, Psllq, Psrlw, Psrld, Psrlq, Psraw, Psrad, Psraq, Psllvw, Psllvd, Psllvq, Psrlvw, Psrlvd,
    Psrlvq, Psravw, Psravd, Psravq, Paddsb, Paddsw, Paddusb, Paddusw, Psubsb, Psubsw, Psubusb, Psubusw, Pminsb, Pminsw,
    Pminsd, Pminub, Pminuw, Pminud, Pmaxsb, Pmaxsw, Pmaxsd, Pmaxub, Pmaxuw, Pmaxud, Pabsb, Pabsw, Pabsd, Pternlogd,
    Pternlogq, Dpbf16ps, Pdep, Pext, Bextr, Bzhi,
}

/// The argument that leaves rounding to the environment.
const CURRENT_ROUNDING: i64 = 4;

pub type Argument = (Value, Ty);

pub struct IntrinsicCall<'a> {
    /// Its features are those that the call may use.
    pub target: Target,
    pub args: &'a [Argument],
    pub result: Ty,
    pub function: &'a mut Function,
    pub block: Block,
}

impl<'a> IntrinsicCall<'a> {
    /// `None` if the call does not fit the intrinsic, or needs a feature that is missing.
    pub fn lower(mut self, op: TargetOp) -> Option<SmallVec<[Value; 4]>> {
        let value = match op {
            TargetOp::X86Fma(form) => self.fused(form),
            // These have the same names in their VEX forms.
            TargetOp::X86 { op: X86Op::Pdpbusd, .. } => self.first_of(&[Pdpbusd, PdpbusdVex]),
            TargetOp::X86 { op: X86Op::Pdpbusds, .. } => self.first_of(&[Pdpbusds, PdpbusdsVex]),
            TargetOp::X86 { op: X86Op::Pdpwssd, .. } => self.first_of(&[Pdpwssd, PdpwssdVex]),
            TargetOp::X86 { op: X86Op::Pdpwssds, .. } => self.first_of(&[Pdpwssds, PdpwssdsVex]),
            TargetOp::X86 { is_avx512: true, .. } if !self.has_evex() => None,
            TargetOp::X86 { op, .. } if self.result == Ty::VOID => return self.effect(op).map(|()| SmallVec::new()),
            TargetOp::X86 { op, .. } => self.value(op),
            TargetOp::Neon(_) | TargetOp::NeonTransfer(_) => None,
        };
        Some(smallvec![value?])
    }

    fn value(&mut self, op: X86Op) -> Option<Value> {
        use X86Op as X;
        let format = self.args.first()?.1.lane;
        let by_format = |codes: [Code; 2]| codes[usize::from(format == Lane::F64)];
        let floats = format.is_float().then_some(());
        match (op, self.args) {
            (X::Addps | X::Addpd, _) => self.rounded(Op::Binary(Binary::Add), by_format([Addps, Addpd]), 2),
            (X::Subps | X::Subpd, _) => self.rounded(Op::Binary(Binary::Sub), by_format([Subps, Subpd]), 2),
            (X::Mulps | X::Mulpd, _) => self.rounded(Op::Binary(Binary::Mul), by_format([Mulps, Mulpd]), 2),
            (X::Divps | X::Divpd, _) => self.rounded(Op::Binary(Binary::Div), by_format([Divps, Divpd]), 2),
            (X::Sqrtps | X::Sqrtpd, _) => self.rounded(Op::Unary(Unary::Sqrt), by_format([Sqrtps, Sqrtpd]), 1),
            (X::Minps | X::Minpd | X::Maxps | X::Maxpd, _) => {
                let pick = if matches!(op, X::Minps | X::Minpd) { Binary::PickLess } else { Binary::PickGreater };
                floats.and_then(|()| self.portable(Op::Binary(pick), self.without_exception_control(2)?))
            }
            (X::Sqrtss, &[only]) => self.native(Sqrtss, &[only; 2]),
            (X::Sqrtsd, &[only]) => self.native(Sqrtsd, &[only; 2]),
            (X::Rcpss, &[only]) => self.native(Rcpss, &[only; 2]),
            (X::Rsqrtss, &[only]) => self.native(Rsqrtss, &[only; 2]),
            (X::Rcp14ps | X::Rcp14pd | X::Rsqrt14ps | X::Rsqrt14pd, &[operand, background, mask]) => {
                let codes =
                    if matches!(op, X::Rcp14ps | X::Rcp14pd) { [Rcp14ps, Rcp14pd] } else { [Rsqrt14ps, Rsqrt14pd] };
                let estimate = self.native(by_format(codes), &[operand])?;
                self.blended(mask, estimate, background)
            }
            (X::MaskRndscale, _) => {
                let args = self.without_exception_control(4)?;
                self.int(args[1]).filter(|&control| control < 16)?;
                let rounded = self.native(by_format([Roundps, Roundpd]), &args[..2])?;
                self.blended(args[3], rounded, args[2])
            }
            (X::MaskCmp, _) => {
                let args = self.without_exception_control(4)?;
                let compared = self.native(by_format([CmppsMask, CmppdMask]), &args[..3])?;
                Some(self.mask(args[3])?.map_or(compared, |mask| self.emit(Op::Binary(Binary::And), &[mask, compared])))
            }
            (X::MaskCvtps2dq | X::MaskCvttps2dq, _) => {
                let args = self.without_exception_control(3)?;
                let converted = self.native(if op == X::MaskCvtps2dq { Cvtps2dq } else { Cvttps2dq }, &args[..1])?;
                self.blended(args[2], converted, args[1])
            }
            (X::Permilvarps, _) => self.native(Permilps, self.args),
            (X::Permilvarpd, _) => self.native(Permilpd, self.args),
            (X::Permvar, &[data, indices]) => {
                self.native(by_size(format.bytes(), [Permb, Permw, Permps, Permpd]), &[indices, data])
            }
            (X::Permi2var, _) => {
                self.native(by_size(format.bytes(), [Permt2b, Permt2w, Permt2ps, Permt2pd]), self.args)
            }
            (X::ComiEq, _) => self.scalar_compare(FloatPredicate::Oeq),
            (X::ComiLt, _) => self.scalar_compare(FloatPredicate::Olt),
            (X::ComiLe, _) => self.scalar_compare(FloatPredicate::Ole),
            (X::ComiGt, _) => self.scalar_compare(FloatPredicate::Ogt),
            (X::ComiGe, _) => self.scalar_compare(FloatPredicate::Oge),
            (X::ComiNeq, _) => self.scalar_compare(FloatPredicate::Une),
            (X::Ptestz, _) => self.test(Ptest, Condition::EQUAL),
            (X::Ptestc, _) => self.test(Ptest, Condition::BELOW),
            (X::Ptestnzc, _) => self.test(Ptest, Condition::ABOVE),
            (X::Testz, _) => self.test(by_format([Testps, Testpd]), Condition::EQUAL),
            (X::Testc, _) => self.test(by_format([Testps, Testpd]), Condition::BELOW),
            (X::Testnzc, _) => self.test(by_format([Testps, Testpd]), Condition::ABOVE),
            (X::Pslli, _) => self.shift(Shift::Left, [Psllw, Pslld, Psllq]),
            (X::Psrli, _) => self.shift(Shift::Logical, [Psrlw, Psrld, Psrlq]),
            (X::Psrai, _) => self.shift(Shift::Arithmetic, [Psraw, Psrad, Psraq]),
            (X::Crc32, &[(sum, sum_ty), (data, ty)])
                if [sum_ty.class, ty.class, self.result.class] == [Class::Int; 3] =>
            {
                let code = if ty == Ty::I64 { Crc32Quad } else { Crc32 };
                Some(self.emit(Native::new(code, ty.bytes() as u8).op(), &[sum, data]))
            }
            (X::Pclmulqdq, _) if self.result.bytes() > 16 && !self.target.has(Features::VPCLMULQDQ) => None,
            (X::Pclmulqdq, _) => self.first_of(&[Pclmulqdq, PclmulqdqWide]),
            (X::Lddqu | X::MaskLoad | X::GatherD | X::GatherQ, _) => self.load(op),
            _ => self.native(namesake(op)?, self.args),
        }
    }

    fn first_of(&mut self, codes: &[Code]) -> Option<Value> {
        self.native(first_present(self.target.features, self.result.bytes(), codes)?, self.args)
    }

    fn scalar_compare(&mut self, predicate: FloatPredicate) -> Option<Value> {
        let &[(left, ty), (right, right_ty)] = self.args else { return None };
        (self.result == Ty::I32 && ty == right_ty && ty.lane.is_float() && ty.bytes() == 16)
            .then(|| self.emit(Op::FCmp(predicate, Ty { count: 1, ..ty }), &[left, right]))
    }

    fn test(&mut self, code: Code, condition: Condition) -> Option<Value> {
        let &[(left, ty), (right, right_ty)] = self.args else { return None };
        let native = Native { immediate: condition.0, ..Native::new(code, ty.bytes() as u8) };
        (self.result == Ty::I32 && ty == right_ty && ty.class == Class::Vector && matches!(ty.bytes(), 16 | 32))
            .then(|| self.emit(native.op(), &[left, right]))
    }

    /// A shift by an integer, which may be past the lane's width. `codes` take the count from a vector.
    fn shift(&mut self, shift: Shift, codes: [Code; 3]) -> Option<Value> {
        let (ty, &[operand, count @ (_, Ty::I32)]) = (self.result, self.args) else { return None };
        if operand.1 != ty || !has(self.target.features, shift_code(shift, ty)?) {
            return None;
        }
        match self.int(count).map(|count| count as u32) {
            Some(0) => Some(operand.0),
            Some(count) if count < ty.lane.bits() || shift == Shift::Arithmetic => {
                self.portable(Op::ShiftBy(shift, count.min(ty.lane.bits() - 1) as u8), &[operand])
            }
            Some(_) => Some(self.constant(ty, |_| 0)),
            None => {
                let block = Ty::vector(Lane::I32, 16);
                let count = self.function.append(self.block, Native::new(MovdFromInt, 16).op(), block, &[count.0]);
                self.native(codes[ty.lane.bytes().ilog2() as usize - 1], &[operand, (count, block)])
            }
        }
    }

    fn has_evex(&self) -> bool {
        self.target.has(Features::AVX512)
    }

    fn int(&self, (value, ty): Argument) -> Option<i64> {
        self.function.int(value).filter(|_| ty.class == Class::Int)
    }

    fn emit(&mut self, op: Op, args: &[Value]) -> Value {
        self.function.append(self.block, op, self.result, args)
    }

    fn constant(&mut self, ty: Ty, byte: impl Fn(u32) -> u8) -> Value {
        self.function.constants.push((0..ty.bytes()).map(byte).collect());
        self.function.add(Op::Constant(ConstantId::new(self.function.constants.len() - 1)), ty, &[])
    }

    /// An operation whose arguments all have the result's type.
    fn portable(&mut self, op: Op, args: &[Argument]) -> Option<Value> {
        let values: SmallVec<[Value; 4]> = args.iter().map(|arg| arg.0).collect();
        (self.result.class == Class::Vector && args.iter().all(|arg| arg.1 == self.result))
            .then(|| self.emit(op, &values))
    }

    /// The rounding control that an optional last argument asks for.
    fn rounding(&self, rest: &[Argument]) -> Option<Option<u8>> {
        match *rest {
            [] => Some(None),
            [last] => match self.int(last)? {
                CURRENT_ROUNDING => Some(None),
                control @ 8..=11 => Some(Some(control as u8 & 3)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The first `count` arguments. One more may say whether exceptions are suppressed, which changes no result.
    fn without_exception_control(&self, count: usize) -> Option<&'a [Argument]> {
        let (args, rest) = self.args.split_at_checked(count)?;
        self.rounding(rest)?.is_none_or(|control| control == 0).then_some(args)
    }

    /// An operation on `count` arguments, which a rounding mode may follow.
    fn rounded(&mut self, op: Op, code: Code, count: usize) -> Option<Value> {
        let (args, rest) = self.args.split_at_checked(count)?;
        match self.rounding(rest)? {
            _ if !self.result.lane.is_float() => None,
            None => self.portable(op, args),
            _ if self.result.bytes() != 64 => None,
            rounding => self.portable(Native { rounding, ..Native::new(code, 64) }.op(), args),
        }
    }

    /// A mask for the result's lanes, from an integer or a vector of bits. `None` within if all lanes are on.
    fn mask(&mut self, (value, ty): Argument) -> Option<Option<Value>> {
        let (mask, all) = (Ty { class: Class::Mask, ..self.result }, lanec_lir::low_bits(self.result.count.into()));
        match (self.function.int(value), ty.class) {
            (_, Class::Vector) => None,
            (Some(bits), _) if bits as u64 & all == all => Some(None),
            (Some(bits), _) => Some(Some(self.function.add(Op::Int(bits), mask, &[]))),
            (_, Class::Int) => Some(Some(self.function.append(self.block, Op::BitsToMask, mask, &[value]))),
            _ => Some(Some(value)),
        }
    }

    fn blended(&mut self, mask: Argument, on: Value, off: Argument) -> Option<Value> {
        (off.1 == self.result).then_some(())?;
        Some(self.mask(mask)?.map_or(on, |mask| self.emit(Op::Blend, &[mask, on, off.0])))
    }

    /// An instruction on `args`: its sources, then its immediate.
    fn native(&mut self, code: Code, mut args: &[Argument]) -> Option<Value> {
        let row = code.row();
        let mut immediate = if row.immediate == Immediate::Byte { self.int(*args.split_off_last()?)? as u8 } else { 0 };
        if matches!(code, Roundps | Roundpd | Roundss | Roundsd) {
            // EVEX reads a scale from the upper bits, which VEX ignores.
            immediate &= 15;
        }
        let vectors = args.iter().map(|arg| arg.1).chain([self.result]).filter(|ty| ty.class == Class::Vector);
        let width = if row.is(Traits::SIZED) { self.result.bytes() } else { vectors.map(Ty::bytes).max()? } as u8;
        let fits = |arg: &crate::table::Arg, ty: Ty| {
            arg.class == ty.class && (ty.class != Class::Vector || ty.bytes() == arg.register_bytes(width).into())
        };
        let sources = &row.args[usize::from(!row.is(Traits::TIED))..];
        let is_right = has(self.target.features, code)
            && row.widths & width != 0
            && fits(&row.args[0], self.result)
            && sources.len() == args.len()
            && sources.iter().zip(args).all(|(source, arg)| fits(source, arg.1));
        let kept = (row.widths == 16 && args.len() == 2).then_some(0);
        let native = Native { immediate, kept, ..Native::new(code, width) };
        let values: SmallVec<[Value; 4]> = args.iter().map(|arg| arg.0).collect();
        is_right.then(|| self.emit(native.op(), &values))
    }
}
