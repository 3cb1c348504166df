//! The `llvm.aarch64.neon.*` intrinsics.
//!
//! One that means the same as an op of the low-level IR becomes that op, so that it folds like any other. The rest
//! name a row of the instruction table, whose fields say what the arguments must be.

use crate::isa::Code::{self, *};
use crate::isa::{Field, Inst, View};
use lanec_ir::{NeonOp, NeonTransfer, TargetOp, TransferForm};
use lanec_lir::{Binary, Block, Class, Convert, Function, Lane, Memory, Op, Ty, Value};
use lanec_target::Features;
use smallvec::SmallVec;

type Values = SmallVec<[Value; 4]>;

pub struct IntrinsicCall<'a> {
    /// Those that the call may use.
    pub features: Features,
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

/// What an intrinsic becomes.
#[derive(Clone, Copy)]
enum Meaning {
    Binary(Binary),
    Reduce {
        how: Binary,
        signed: bool,
    },
    MulLong {
        signed: bool,
    },
    SumLong {
        signed: bool,
    },
    Row(Code),
    /// The rows for a result in lanes and for one in a general register.
    ToInteger(Code, Code),
    Checksum(Code),
    /// An instruction with an effect, and a number for its only operand.
    Numbered(Code),
}

macro_rules! meanings {
    (rows: $($row:ident)*; $($op:ident => $meaning:expr,)*) => {
        fn meaning(op: NeonOp) -> Meaning {
            use Meaning::{Checksum, MulLong, Numbered, Reduce, Row, SumLong, ToInteger};
            match op { $(NeonOp::$row => Row(Code::$row),)* $(NeonOp::$op => $meaning,)* }
        }
    };
}

meanings! {
    rows: Abs Addp Sqadd Uqadd Sqsub Uqsub Suqadd Usqadd Sqabs Sqneg Sshl Ushl Sqshl Uqshl Srshl Urshl Sqrshl Uqrshl
        Shadd Uhadd Srhadd Shsub Uhsub Smaxp Umaxp Sminp Uminp Pmul Pmull Pmull64 Sqdmulh Sqrdmulh Sqdmull Cls Urecpe
        Ursqrte Sdot Udot Usdot Bfdot Saddlp Uaddlp Sqxtn Uqxtn Sqxtun Addhn Subhn Raddhn Rsubhn Rshrn Sqshrn Sqrshrn
        Uqshrn Uqrshrn Sqshrun Sqrshrun Sqshlu Fmulx Fabd Faddp Fmaxp Fminp Fmaxnmp Fminnmp Facge Facgt Frecps Frsqrts
        Frecpe Frsqrte Frintn Fcvtxn Tbl1 Tbl2 Tbl3 Tbl4 Tbx1 Tbx2 Tbx3 Tbx4;
    Vsli => Row(Sli), Vsri => Row(Sri), Vcvtfp2hf => Row(Fcvtn), Vcvthf2fp => Row(Fcvtl),

    Smin => Meaning::Binary(Binary::SMin), Smax => Meaning::Binary(Binary::SMax),
    Umin => Meaning::Binary(Binary::UMin), Umax => Meaning::Binary(Binary::UMax),
    Sabd => Meaning::Binary(Binary::SAbsDiff), Uabd => Meaning::Binary(Binary::UAbsDiff),
    Fmin => Meaning::Binary(Binary::Minimum), Fmax => Meaning::Binary(Binary::Maximum),
    Fminnm => Meaning::Binary(Binary::MinNum), Fmaxnm => Meaning::Binary(Binary::MaxNum),
    Urhadd => Meaning::Binary(Binary::UAverage),
    Smull => MulLong { signed: true }, Umull => MulLong { signed: false },
    Saddlv => SumLong { signed: true }, Uaddlv => SumLong { signed: false },

    Saddv => Reduce { how: Binary::Add, signed: true }, Uaddv => Reduce { how: Binary::Add, signed: false },
    Sminv => Reduce { how: Binary::SMin, signed: true }, Uminv => Reduce { how: Binary::UMin, signed: false },
    Smaxv => Reduce { how: Binary::SMax, signed: true }, Umaxv => Reduce { how: Binary::UMax, signed: false },
    Faddv => Reduce { how: Binary::Add, signed: true },
    Fminv => Reduce { how: Binary::Minimum, signed: true }, Fminnmv => Reduce { how: Binary::MinNum, signed: true },
    Fmaxv => Reduce { how: Binary::Maximum, signed: true }, Fmaxnmv => Reduce { how: Binary::MaxNum, signed: true },

    Fcvtzs => ToInteger(Fcvtzs, FcvtzsGpr), Fcvtzu => ToInteger(Fcvtzu, FcvtzuGpr),
    Fcvtns => ToInteger(Fcvtns, FcvtnsGpr), Fcvtnu => ToInteger(Fcvtnu, FcvtnuGpr),
    Fcvtms => ToInteger(Fcvtms, FcvtmsGpr), Fcvtmu => ToInteger(Fcvtmu, FcvtmuGpr),
    Fcvtps => ToInteger(Fcvtps, FcvtpsGpr), Fcvtpu => ToInteger(Fcvtpu, FcvtpuGpr),
    Fcvtas => ToInteger(Fcvtas, FcvtasGpr), Fcvtau => ToInteger(Fcvtau, FcvtauGpr),

    Crc32b => Checksum(Crc32b), Crc32h => Checksum(Crc32h), Crc32w => Checksum(Crc32w), Crc32x => Checksum(Crc32x),
    Crc32cb => Checksum(Crc32cb), Crc32ch => Checksum(Crc32ch), Crc32cw => Checksum(Crc32cw),
    Crc32cx => Checksum(Crc32cx),
    Hint => Numbered(NumberedHint), Isb => Numbered(Isb), Dmb => Numbered(Dmb),
}

fn needed_features(op: NeonOp) -> Features {
    match (op, meaning(op)) {
        (NeonOp::Sdot | NeonOp::Udot, _) => Features::DOT_PRODUCT,
        (NeonOp::Usdot, _) => Features::I8MM,
        (NeonOp::Bfdot, _) => Features::BF16,
        (NeonOp::Pmull64, _) => Features::AES,
        (_, Meaning::Checksum(_)) => Features::CRC,
        _ => Features::empty(),
    }
}

/// Whether the first argument has float lanes. Halves are held as integers, so this also keeps them out.
fn takes_floats(op: NeonOp) -> bool {
    use NeonOp::*;
    match meaning(op) {
        Meaning::Row(code) => code.row().mnemonic.starts_with('f') && op != Vcvthf2fp || op == Bfdot,
        Meaning::ToInteger(..) => true,
        _ => matches!(op, Fmin | Fmax | Fminnm | Fmaxnm | Faddv | Fminv | Fmaxv | Fminnmv | Fmaxnmv),
    }
}

fn log2(number: u32) -> u8 {
    number.ilog2() as u8
}

impl IntrinsicCall<'_> {
    /// `None` if the call does not fit the intrinsic, or needs a feature that is missing.
    pub fn lower(mut self, op: TargetOp) -> Option<Values> {
        let op = match op {
            TargetOp::Neon(op) if self.features.contains(needed_features(op)) => op,
            TargetOp::NeonTransfer(transfer) => return self.structure(transfer),
            _ => return None,
        };
        let &(first, from) = self.args.first()?;
        // `addp` once served for floats too.
        let op = if op == NeonOp::Addp && from.lane.is_float() { NeonOp::Faddp } else { op };
        if from.lane.is_float() != takes_floats(op) {
            return None;
        }
        if let (Meaning::Numbered(code), []) = (meaning(op), self.results) {
            let limit = if code == NumberedHint { 128 } else { 16 };
            let number = self.function.int(first).filter(|number| (0..limit).contains(number))?;
            self.append(packed(code.x().imm(number as i32), true), Ty::VOID, &[]);
            return Some(Values::new());
        }
        let &[ty] = self.results else { return None };
        let types = || self.args.iter().map(|&(_, ty)| ty);
        let result = match meaning(op) {
            Meaning::Binary(op) if types().eq([ty; 2]) && ty.class == Class::Vector && ty.lane != Lane::I64 => {
                self.with_args(Op::Binary(op), ty)
            }
            Meaning::MulLong { signed } if self.shaped(Smull).is_some() => {
                self.with_args(Op::MulLong { signed, from }, ty)
            }
            Meaning::Reduce { how, signed } if crate::select::reduces(how, from) => {
                self.across(Op::Reduce(how, from), from.lane, signed)?
            }
            Meaning::SumLong { signed } if from.lane != Lane::I64 => {
                self.across(Op::SumLong { signed, from }, Lane::int(2 * from.lane.bytes()), signed)?
            }
            Meaning::ToInteger(_, code) if ty.class == Class::Int => {
                let inst = code.at(log2(from.lane.bytes()), ty == Ty::I64);
                (self.args.len() == 1 && from.count == 1).then(|| self.with_args(packed(inst, false), ty))?
            }
            Meaning::Checksum(code) => {
                let data = if code.x().exists() { Ty::I64 } else { Ty::I32 };
                let inst = code.sized(log2(data.bytes()));
                (types().eq([Ty::I32, data]) && ty == Ty::I32).then(|| self.with_args(packed(inst, false), ty))?
            }
            Meaning::Row(Pmull64) if types().eq([Ty::I64; 2]) && ty.bytes() == 16 => {
                let words = [first, self.args[1].0].map(|word| self.append(Op::FromInt, Ty::F64, &[word]));
                self.append(packed(Pmull64.x(), false), ty, &words)
            }
            Meaning::Row(code) | Meaning::ToInteger(code, _) => self.row(code)?,
            _ => return None,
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
        let reads_neighbours = code.row().mnemonic.ends_with('p') || matches!(code, Sdot | Udot | Usdot | Bfdot);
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

    fn structure(&mut self, NeonTransfer { is_store, registers, form }: NeonTransfer) -> Option<Values> {
        use TransferForm::{Consecutive, Interleaved, Replicated};
        let (loads, count, is_lane) = (!is_store, usize::from(registers), form == TransferForm::Lane);
        let (&(address, Ty::I64), mut inputs) = self.args.split_last()? else { return None };
        let mut lane = 0;
        if is_lane {
            let (&(index, _), rest) = inputs.split_last()?;
            (lane, inputs) = (u8::try_from(self.function.int(index)?).ok()?, rest);
        }
        let ty = self.results.first().copied().or(inputs.first().map(|input| input.1))?;
        let is_alike = self.results.iter().chain(inputs.iter().map(|input| &input.1)).all(|&other| other == ty);
        let counts = [loads, !loads || is_lane].map(|has| usize::from(has) * count);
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
        let op = match (form, loads) {
            (Consecutive | Interleaved, _) if form == Consecutive || ty.count == 1 => {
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
            (Interleaved, true) => Op::LoadInterleaved(count as u8),
            (Interleaved, false) => Op::StoreInterleaved,
            (Replicated, true) => packed(pick([Ld2r, Ld3r, Ld4r]).at(size, ty.bytes() == 16), true),
            (TransferForm::Lane, true) => packed(pick([Ld2Lane, Ld3Lane, Ld4Lane]).sized(size).aux(lane), true),
            (TransferForm::Lane, false) => packed(pick([St2Lane, St3Lane, St4Lane]).sized(size).aux(lane), true),
            _ => return None,
        };
        let made = self.append(op, ty, &args);
        Some((0..self.results.len() as u8).map(|index| self.append(Op::Result(index), ty, &[made])).collect())
    }
}
