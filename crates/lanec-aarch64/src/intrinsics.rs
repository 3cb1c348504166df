//! The `llvm.aarch64.neon.*` intrinsics.
//!
//! One that means the same as an op of the low-level IR becomes that op, so that it folds like any other. The rest
//! name a row of the instruction table, whose fields say what the arguments must be.

use crate::isa::Code::{self, *};
use crate::isa::{Field, Inst, View};
use lanec_lir::{Binary, Block, Class, Convert, Function, Lane, Memory, Op, Ty, Value};
use lanec_target::{Features, Target};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 4]>;

pub struct Call<'a> {
    pub target: &'a Target,
    pub args: &'a [(Value, Ty)],
    pub results: &'a [Ty],
    pub function: &'a mut Function,
    pub block: Block,
}

/// The instruction in an [`Op::Native`].
pub fn unpacked(code: u16, immediate: u32) -> Inst {
    let [size, q, aux, imm] = immediate.to_le_bytes();
    Code::rows()[usize::from(code)].code.at(size, q == 1).aux(aux).imm(imm.into())
}

fn packed(inst: Inst, touches_memory: bool) -> Op {
    let immediate = u32::from_le_bytes([inst.size, inst.q.into(), inst.aux, inst.imm as u8]);
    Op::Native { code: inst.code as u16, immediate, touches_memory }
}

#[rustfmt::skip]
const SAME_AS_BINARY: &[(&str, Binary)] = &[
    ("smin", Binary::SMin), ("smax", Binary::SMax), ("umin", Binary::UMin), ("umax", Binary::UMax),
    ("sabd", Binary::SAbsDiff), ("uabd", Binary::UAbsDiff), ("urhadd", Binary::UAverage),
    ("fmin", Binary::Minimum), ("fmax", Binary::Maximum), ("fminnm", Binary::MinNum), ("fmaxnm", Binary::MaxNum),
];

#[rustfmt::skip]
const REDUCTIONS: &[(&str, Binary)] = &[
    ("saddv", Binary::Add), ("uaddv", Binary::Add), ("faddv", Binary::Add),
    ("sminv", Binary::SMin), ("smaxv", Binary::SMax), ("uminv", Binary::UMin), ("umaxv", Binary::UMax),
    ("fminv", Binary::Minimum), ("fmaxv", Binary::Maximum), ("fminnmv", Binary::MinNum), ("fmaxnmv", Binary::MaxNum),
];

/// Those named after their mnemonic.
const ROWS: &[Code] = &[
    Abs, Addp, Sqadd, Uqadd, Sqsub, Uqsub, Suqadd, Usqadd, Sqabs, Sqneg, Sshl, Ushl, Sqshl, Uqshl, Srshl, Urshl,
    Sqrshl, Uqrshl, Shadd, Uhadd, Srhadd, Shsub, Uhsub, Smaxp, Umaxp, Sminp, Uminp, Pmul, Pmull, Sqdmulh, Sqrdmulh,
    Sqdmull, Cls, Urecpe, Ursqrte, Sdot, Udot, Saddlp, Uaddlp, Sqxtn, Uqxtn, Sqxtun, Addhn, Subhn, Raddhn, Rsubhn,
    Rshrn, Sqshrn, Sqrshrn, Uqshrn, Uqrshrn, Sqshrun, Sqrshrun, Sqshlu, Fmulx, Fabd, Faddp, Fmaxp, Fminp, Fmaxnmp,
    Fminnmp, Facge, Facgt, Frecps, Frsqrts, Frecpe, Frsqrte, Frintn, Fcvtzs, Fcvtzu, Fcvtns, Fcvtnu, Fcvtms, Fcvtmu,
    Fcvtps, Fcvtpu, Fcvtas, Fcvtau, Fcvtxn,
];

#[rustfmt::skip]
const RENAMED_ROWS: &[(&str, Code)] = &[
    ("vsli", Sli), ("vsri", Sri), ("vcvtfp2hf", Fcvtn), ("vcvthf2fp", Fcvtl),
    ("tbl1", Tbl1), ("tbl2", Tbl2), ("tbl3", Tbl3), ("tbl4", Tbl4),
    ("tbx1", Tbx1), ("tbx2", Tbx2), ("tbx3", Tbx3), ("tbx4", Tbx4),
];

/// The forms for a result in a general register.
const TO_GPR: &[Code] =
    &[FcvtzsGpr, FcvtzuGpr, FcvtnsGpr, FcvtnuGpr, FcvtmsGpr, FcvtmuGpr, FcvtpsGpr, FcvtpuGpr, FcvtasGpr, FcvtauGpr];

fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

fn by_mnemonic(codes: &[Code], name: &str) -> Option<Code> {
    codes.iter().copied().find(|code| code.row().mnemonic == name)
}

fn log2(number: u32) -> u8 {
    number.ilog2() as u8
}

impl Call<'_> {
    pub fn lower(mut self, name: &str) -> Option<Values> {
        let name = name.strip_prefix("llvm.aarch64.neon.")?.split('.').next()?;
        if let Some(form) = name.strip_prefix("ld") {
            return self.structure(true, form);
        }
        if let Some(form) = name.strip_prefix("st") {
            return self.structure(false, form);
        }
        let &[ty] = self.results else { return None };
        let &(_, from) = self.args.first()?;
        // A name that begins with an `f` is for floats; `addp` once served for both.
        let name = if name == "addp" && from.lane.is_float() { "faddp" } else { name };
        if from.lane.is_float() != (name.starts_with('f') || name == "vcvtfp2hf") {
            return None;
        }
        let result = if let Some(op) = named(SAME_AS_BINARY, name) {
            let fits = matches!(self.args, [(_, left), (_, right)] if *left == ty && *right == ty);
            (fits && ty.class == Class::Vector && ty.lane != Lane::I64).then(|| self.with_args(Op::Binary(op), ty))?
        } else if let "smull" | "umull" = name {
            self.shaped(Smull)?;
            self.with_args(Op::MulLong { signed: name == "smull", from }, ty)
        } else if let Some(how) = named(REDUCTIONS, name) {
            crate::select::reduces(how, from).then_some(())?;
            self.across(Op::Reduce(how, from), from.lane, name.starts_with('s'))?
        } else if let "saddlv" | "uaddlv" = name {
            let (signed, lane) =
                (name == "saddlv", (from.lane != Lane::I64).then(|| Lane::int(2 * from.lane.bytes()))?);
            self.across(Op::SumLong { signed, from }, lane, signed)?
        } else if let Some(code) = by_mnemonic(TO_GPR, name).filter(|_| ty.class == Class::Int) {
            let inst = code.at(log2(from.lane.bytes()), ty == Ty::I64);
            (self.args.len() == 1 && from.count == 1).then(|| self.with_args(packed(inst, false), ty))?
        } else {
            self.row(by_mnemonic(ROWS, name).or_else(|| named(RENAMED_ROWS, name))?)?
        };
        Some(SmallVec::from_slice(&[result]))
    }

    fn append(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.function.append(self.block, op, ty, args)
    }

    fn with_args(&mut self, op: Op, ty: Ty) -> Value {
        let args: Values = self.args.iter().map(|&(value, _)| value).collect();
        self.append(op, ty, &args)
    }

    /// `op` leaves its result in the first `lane` of a vector.
    fn across(&mut self, op: Op, lane: Lane, signed: bool) -> Option<Value> {
        let (&[(_, from)], ty) = (self.args, self.results[0]) else { return None };
        let fits =
            if lane.is_float() { ty.lane == lane } else { ty.class == Class::Int && ty.lane.bytes() >= lane.bytes() };
        if !fits || ty.count != 1 || from.count < 2 {
            return None;
        }
        let vector = self.with_args(op, if lane.is_float() { ty } else { Ty::vector(lane, 8) });
        if lane.is_float() {
            return Some(vector);
        }
        let number = self.append(Op::Extract(lane, 0), if lane == Lane::I64 { Ty::I64 } else { Ty::I32 }, &[vector]);
        let how = if signed { Convert::SignExtend } else { Convert::ZeroExtend };
        Some(if ty.lane == lane {
            number
        } else {
            self.append(Op::Convert { how, from: Ty { lane, ..ty } }, ty, &[number])
        })
    }

    /// The instruction of this row whose fields have the types of the result and the arguments, in order. A scalar
    /// stands for the first lane.
    fn shaped(&self, code: Code) -> Option<Inst> {
        let types = || self.results.iter().copied().chain(self.args.iter().map(|&(_, ty)| ty));
        let reads_neighbours = code.row().mnemonic.ends_with('p') || matches!(code, Sdot | Udot);
        let is_scalar = self.results[0].count == 1 && !reads_neighbours;
        let has_upper_form = code.row().form.has_upper_form();
        let shapes = (0..8).map(|shape| code.at(shape / 2, shape % 2 == 1));
        shapes.filter(|inst| inst.exists() && !(has_upper_form && inst.q)).find(|&inst| {
            let mut types = types();
            let mut first = View::Same;
            let all_fit = inst.fields().all(|(field, position)| {
                let view = match field {
                    Field::Vector(_, view) | Field::List(_, _, view) => view,
                    Field::Tied(_) => first,
                    Field::LaneShiftLeft | Field::LaneShiftRight => return types.next().is_some(),
                    _ => return true,
                };
                first = if position == 0 { view } else { first };
                let (lane, whole) = view.shape(inst);
                let fits =
                    |ty: Ty| ty.lane.bytes() == lane && if is_scalar { ty.count == 1 } else { ty.bytes() == whole };
                (0..field.operands(inst)).all(|_| types.next().is_some_and(fits))
            });
            all_fit && types.next().is_none()
        })
    }

    fn row(&mut self, code: Code) -> Option<Value> {
        let (mut inst, ty, mut args) = (self.shaped(code)?, self.results[0], self.args);
        if matches!(code, Sdot | Udot) && !self.target.has(Features::DOT_PRODUCT) {
            return None;
        }
        if let Some(&shift @ (Field::LaneShiftLeft | Field::LaneShiftRight)) = inst.form().fields.last() {
            let (&(count, _), rest) = args.split_last()?;
            let least = i64::from(shift == Field::LaneShiftRight);
            let count =
                self.count(count, inst.size).filter(|count| (least..least + (8 << inst.size)).contains(count))?;
            (inst, args) = (inst.imm(count as i32), rest);
        }
        let as_vector = |ty: Ty| if ty.class == Class::Int { Ty::vector(ty.lane, 8) } else { ty };
        let args = args.iter().map(|&(value, ty)| match ty.class {
            Class::Int => self.append(Op::FromInt, as_vector(ty), &[value]),
            _ => value,
        });
        let args: Values = args.collect();
        let result = self.append(packed(inst, false), as_vector(ty), &args);
        Some(if ty.class == Class::Int { self.append(Op::Extract(ty.lane, 0), ty, &[result]) } else { result })
    }

    /// A constant integer, or the small one that each lane of a constant vector holds.
    fn count(&self, value: Value, size: u8) -> Option<i64> {
        let Some(bytes) = self.function.constant(value) else { return self.function.int(value) };
        let is_splat =
            bytes.chunks(1 << size).all(|lane| lane[0] == bytes[0] && lane[1..].iter().all(|&byte| byte == 0));
        is_splat.then(|| bytes[0].into())
    }

    /// `form` is what follows `ld` or `st`: `2`, `3lane`, `4r` or `1x2`.
    fn structure(&mut self, loads: bool, form: &str) -> Option<Values> {
        let (is_plain, form) = form.strip_prefix("1x").map_or((false, form), |rest| (true, rest));
        let (count, kind) = form.split_at_checked(1)?;
        let count = count.parse().ok().filter(|count| (2..=4).contains(count))?;
        let (&(address, Ty::I64), mut inputs) = self.args.split_last()? else { return None };
        let mut lane = 0;
        if kind == "lane" {
            let (&(index, _), rest) = inputs.split_last()?;
            (lane, inputs) = (u8::try_from(self.function.int(index)?).ok()?, rest);
        }
        let ty = self.results.first().copied().or(inputs.first().map(|input| input.1))?;
        let is_alike = self.results.iter().chain(inputs.iter().map(|input| &input.1)).all(|&other| other == ty);
        let counts = [loads, !loads || kind == "lane"].map(|has| usize::from(has) * count);
        if !is_alike
            || [self.results.len(), inputs.len()] != counts
            || ty.class != Class::Vector
            || ty.bytes() < 8
            || lane >= ty.count
        {
            return None;
        }
        let args: SmallVec<[Value; 5]> = inputs.iter().map(|input| input.0).chain([address]).collect();
        let (size, pick) = (log2(ty.lane.bytes()), |codes: [Code; 3]| codes[count - 2]);
        let op = match (kind, loads) {
            ("", _) if is_plain || ty.count == 1 => {
                let access = |index: usize| {
                    let memory =
                        Memory { offset: index as i32 * ty.bytes() as i32, bytes: ty.bytes() as u8, volatile: false };
                    match loads {
                        true => self.append(Op::Load(memory), ty, &[address]),
                        false => self.append(Op::Store(memory), ty, &[args[index], address]),
                    }
                };
                return Some((0..count).map(access).filter(|_| loads).collect());
            }
            _ if is_plain => return None,
            ("", true) => Op::LoadInterleaved(count as u8),
            ("", false) => Op::StoreInterleaved,
            ("r", true) => packed(pick([Ld2r, Ld3r, Ld4r]).at(size, ty.bytes() == 16), true),
            ("lane", true) => packed(pick([Ld2Lane, Ld3Lane, Ld4Lane]).sized(size).aux(lane), true),
            ("lane", false) => packed(pick([St2Lane, St3Lane, St4Lane]).sized(size).aux(lane), true),
            _ => return None,
        };
        let made = self.append(op, ty, &args);
        Some((0..self.results.len() as u8).map(|index| self.append(Op::Result(index), ty, &[made])).collect())
    }
}
