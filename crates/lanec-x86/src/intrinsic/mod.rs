//! The `llvm.x86.*` intrinsics.
//!
//! One becomes a portable operation where there is an exact one, so that later passes see through it. The rest become
//! [`Native`] instructions, whose types are checked against their rows.

mod fused;
mod memory;

use crate::inst::Condition;
use crate::native::Native;
use crate::select::shift_code;
use crate::support::has;
use crate::table::Code::{self, *};
use crate::table::{Immediate, Traits};
use lanec_lir::{Binary, Block, Class, ConstantId, FloatPredicate, Function, Lane, Op, Shift, Ty, Unary, Value};
use lanec_target::{Features, Target};
use smallvec::{SmallVec, smallvec};

/// Instructions whose intrinsic, less its dots, has their name, and takes their sources and then their immediate.
const NAMESAKES: &[Code] = &[
    Addsubps, Addsubpd, Haddps, Haddpd, Hsubps, Hsubpd, Dpps, Dppd, Rcpps, Rsqrtps, Roundps, Roundpd, Roundss, Roundsd,
    Cmpps, Cmppd, Cmpss, Cmpsd, Minss, Minsd, Maxss, Maxsd, Addss, Addsd, Subss, Subsd, Mulss, Mulsd, Divss, Divsd,
    Blendvps, Blendvpd, Pblendvb, Insertps, Movmskps, Movmskpd, Pmovmskb, Cvtps2dq, Cvttps2dq, Cvtpd2dq, Cvttpd2dq,
    Cvtpd2ps, Cvtps2pd, Cvtdq2ps, Cvtdq2pd, Cvtsd2ss, Cvtss2sd, Cvtss2si, Cvtsd2si, Cvttss2si, Cvttsd2si, Cvtph2ps,
    Cvtps2ph, Pshufb, Packsswb, Packuswb, Packssdw, Packusdw, Pmaddwd, Pmaddubsw, Psadbw, Mpsadbw, Phminposuw, Pmulhw,
    Pmulhuw, Pmulhrsw, Pmuldq, Pmuludq, Pavgb, Pavgw, Phaddw, Phaddd, Phaddsw, Phsubw, Phsubd, Phsubsw, Psignb, Psignw,
    Psignd, Psllw, Pslld, Psllq, Psrlw, Psrld, Psrlq, Psraw, Psrad, Psraq, Psllvw, Psllvd, Psllvq, Psrlvw, Psrlvd,
    Psrlvq, Psravw, Psravd, Psravq, Paddsb, Paddsw, Paddusb, Paddusw, Psubsb, Psubsw, Psubusb, Psubusw, Pminsb, Pminsw,
    Pminsd, Pminub, Pminuw, Pminud, Pmaxsb, Pmaxsw, Pmaxsd, Pmaxub, Pmaxuw, Pmaxud, Pabsb, Pabsw, Pabsd, Pternlogd,
    Pternlogq, Pdpbusd, Pdpwssd,
];

const FAMILIES: [&str; 10] = ["bmi", "sse", "sse2", "sse3", "ssse3", "sse41", "avx", "avx2", "avx512", "fma"];

/// The argument that leaves rounding to the environment.
const CURRENT_ROUNDING: i64 = 4;

pub type Argument = (Value, Ty);

pub struct Call<'a> {
    pub target: &'a Target,
    pub args: &'a [Argument],
    pub result: Ty,
    pub function: &'a mut Function,
    pub block: Block,
}

impl<'a> Call<'a> {
    /// `None` if the intrinsic is unknown or the call does not fit it.
    pub fn lower(mut self, name: &str) -> Option<SmallVec<[Value; 4]>> {
        let name = name.strip_prefix("llvm.x86.")?;
        let (family, name) = name.split_once('.').filter(|(family, _)| FAMILIES.contains(family)).unwrap_or(("", name));
        if family == "avx512" && !self.has_evex() {
            return None;
        }
        let name = [".128", ".256", ".512"].iter().find_map(|width| name.strip_suffix(width)).unwrap_or(name);
        let key = name.replace('.', "");
        if self.result == Ty::VOID {
            return self.store(&key).map(|()| SmallVec::new());
        }
        let value = match () {
            () if name.contains("vfm") || name.contains("vfnm") => self.fused(name),
            () if key.starts_with("gather") || key.starts_with("maskload") || key == "ldudq" => self.load(&key),
            () => self.arithmetic(key.strip_prefix('v').unwrap_or(&key)),
        };
        Some(smallvec![value?])
    }

    fn arithmetic(&mut self, key: &str) -> Option<Value> {
        let (stem, format) = key.split_at_checked(key.len().checked_sub(2)?)?;
        let is_packed =
            format == if self.result.lane == Lane::F64 { "pd" } else { "ps" } && self.result.lane.is_float();
        let by_format = |codes: [Code; 2]| codes[usize::from(format.ends_with('d'))];
        match (stem, self.args) {
            ("add", _) if is_packed => self.rounded(Op::Binary(Binary::Add), by_format([Addps, Addpd]), 2),
            ("sub", _) if is_packed => self.rounded(Op::Binary(Binary::Sub), by_format([Subps, Subpd]), 2),
            ("mul", _) if is_packed => self.rounded(Op::Binary(Binary::Mul), by_format([Mulps, Mulpd]), 2),
            ("div", _) if is_packed => self.rounded(Op::Binary(Binary::Div), by_format([Divps, Divpd]), 2),
            ("sqrt", _) if is_packed => self.rounded(Op::Unary(Unary::Sqrt), by_format([Sqrtps, Sqrtpd]), 1),
            ("min" | "max", _) if is_packed => {
                let op = if stem == "min" { Binary::PickLess } else { Binary::PickGreater };
                self.portable(Op::Binary(op), self.without_exception_control(2)?)
            }
            ("sqrt", &[only]) => self.native(by_format([Sqrtss, Sqrtsd]), &[only; 2]),
            ("rcp", &[only]) if format == "ss" => self.native(Rcpss, &[only; 2]),
            ("rsqrt", &[only]) if format == "ss" => self.native(Rsqrtss, &[only; 2]),
            ("rcp14" | "rsqrt14", &[operand, background, mask]) if is_packed => {
                let code = by_format(if stem == "rcp14" { [Rcp14ps, Rcp14pd] } else { [Rsqrt14ps, Rsqrt14pd] });
                let estimate = self.native(code, &[operand])?;
                self.blended(mask, estimate, background)
            }
            ("maskrndscale", _) if is_packed => {
                let args = self.without_exception_control(4)?;
                (self.int(args[1])? < 16).then_some(())?;
                let rounded = self.native(by_format([Roundps, Roundpd]), &args[..2])?;
                self.blended(args[3], rounded, args[2])
            }
            ("maskcmp", _) => {
                let args = self.without_exception_control(4)?;
                let compared = self.native(by_format([CmppsMask, CmppdMask]), &args[..3])?;
                Some(self.mask(args[3])?.map_or(compared, |mask| self.emit(Op::Binary(Binary::And), &[mask, compared])))
            }
            ("maskcvtps2" | "maskcvttps2", _) if format == "dq" => {
                let args = self.without_exception_control(3)?;
                let converted = self.native(if stem == "maskcvtps2" { Cvtps2dq } else { Cvttps2dq }, &args[..1])?;
                self.blended(args[2], converted, args[1])
            }
            ("permilvar", _) if is_packed => self.native(by_format([Permilps, Permilpd]), self.args),
            ("pdep", _) => self.native(Pdep, self.args),
            ("pext", _) => self.native(Pext, self.args),
            _ if key.starts_with("perm") => self.permute(key),
            _ if key.contains("comi") => self.scalar_compare(stem, format),
            _ if key.starts_with("ptest") => self.test(Ptest, &key[5..]),
            _ if key.starts_with("test") => self.test(by_format([Testps, Testpd]), stem.get(4..)?),
            _ if matches!(key.get(..5), Some("pslli" | "psrli" | "psrai")) => self.shift(key),
            _ => {
                let key = key.strip_suffix("64").unwrap_or(key);
                self.native(*NAMESAKES.iter().find(|code| code.row().name[1..] == *key)?, self.args)
            }
        }
    }

    fn permute(&mut self, key: &str) -> Option<Value> {
        let size = self.result.lane.bytes();
        match *self.args {
            [data, indices] if matches!(key, "permd" | "permps") || key.starts_with("permvar") => {
                self.native(crate::inst::by_size(size, [Permb, Permw, Permps, Permpd]), &[indices, data])
            }
            [_, _, _] if key.starts_with("permi2var") => {
                self.native(crate::inst::by_size(size, [Permt2b, Permt2w, Permt2ps, Permt2pd]), self.args)
            }
            _ => None,
        }
    }

    fn scalar_compare(&mut self, stem: &str, format: &str) -> Option<Value> {
        let predicate = match stem.strip_prefix('u').unwrap_or(stem).strip_prefix("comi")? {
            "eq" => FloatPredicate::Oeq,
            "lt" => FloatPredicate::Olt,
            "le" => FloatPredicate::Ole,
            "gt" => FloatPredicate::Ogt,
            "ge" => FloatPredicate::Oge,
            "neq" => FloatPredicate::Une,
            _ => return None,
        };
        let ty = if format == "sd" { Ty::F64 } else { Ty::F32 };
        let &[(left, left_ty), (right, right_ty)] = self.args else { return None };
        (self.result == Ty::I32 && [left_ty, right_ty] == [Ty::vector(ty.lane, 16); 2])
            .then(|| self.emit(Op::FCmp(predicate, ty), &[left, right]))
    }

    fn test(&mut self, code: Code, flags: &str) -> Option<Value> {
        let condition = match flags {
            "z" => Condition::EQUAL,
            "c" => Condition::BELOW,
            "nzc" => Condition::ABOVE,
            _ => return None,
        };
        let &[(left, ty), (right, right_ty)] = self.args else { return None };
        let native = Native { immediate: condition.0, ..Native::new(code, ty.bytes() as u8) };
        (self.result == Ty::I32 && ty == right_ty && matches!(ty.bytes(), 16 | 32))
            .then(|| self.emit(native.op(), &[left, right]))
    }

    /// A shift by an integer, which may be past the lane's width.
    fn shift(&mut self, key: &str) -> Option<Value> {
        let (ty, &[operand, count @ (_, Ty::I32)]) = (self.result, self.args) else { return None };
        let shift = [Shift::Left, Shift::Logical, Shift::Arithmetic]
            [["psll", "psrl", "psra"].iter().position(|&name| name == &key[..4])?];
        (operand.1 == ty && has(self.target, shift_code(shift, ty)?)).then_some(())?;
        match self.int(count).map(|count| count as u32) {
            Some(0) => Some(operand.0),
            Some(count) if count < ty.lane.bits() || shift == Shift::Arithmetic => {
                self.portable(Op::ShiftBy(shift, count.min(ty.lane.bits() - 1) as u8), &[operand])
            }
            Some(_) => Some(self.constant(ty, |_| 0)),
            None => {
                let block = Ty::vector(Lane::I32, 16);
                let count = self.function.append(self.block, Native::new(MovdFromInt, 16).op(), block, &[count.0]);
                let name = format!("v{}{}", &key[..4], &key[5..]);
                self.native(*NAMESAKES.iter().find(|code| code.row().name == name)?, &[operand, (count, block)])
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
        let is_right = has(self.target, code)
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
