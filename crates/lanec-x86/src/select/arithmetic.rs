//! Arithmetic in vector registers.

use super::operand::{Operation, Source};
use super::{Selection, lane_bytes, width};
use crate::inst::{Form, Masking, by_size};
use crate::native::Native;
use crate::table::Code::{self, *};
use lanec_lir::{Binary, Class, Lane, Op, Rounding, Shift, Ty, Unary, Value};
use smallvec::SmallVec;

/// The one of `ps`, `pd`, `ss` and `sd` that goes with a float type.
#[inline]
pub fn by_format(ty: Ty, codes: [Code; 4]) -> Code {
    codes[usize::from(ty.lane == Lane::F64) + 2 * usize::from(ty.count == 1)]
}

/// The instruction for a unary operation on vectors, whatever features it needs.
pub fn unary_code(op: Unary, ty: Ty) -> Option<Code> {
    let size = lane_bytes(ty);
    match op {
        Unary::Sqrt => Some(by_format(ty, [Sqrtps, Sqrtpd, Sqrtss, Sqrtsd])),
        Unary::Round(Rounding::NearestAway) => None,
        Unary::Round(_) => Some(by_format(ty, [Roundps, Roundpd, Roundss, Roundsd])),
        Unary::Abs if !ty.lane.is_float() => Some(by_size(size, [Pabsb, Pabsw, Pabsd, Pabsq])),
        Unary::LeadingZeros => by_size(size, [None, None, Some(Plzcntd), Some(Plzcntq)]),
        Unary::CountOnes => Some(by_size(size, [Popcntb, Popcntw, Popcntd, Popcntq])),
        _ => None,
    }
}

/// The instruction for a binary operation on vectors, whatever features it needs. `AndNot`'s negates its first source.
pub fn binary_code(op: Binary, ty: Ty) -> Option<Code> {
    let size = lane_bytes(ty);
    if ty.lane.is_float() {
        let codes = match op {
            Binary::Add => [Addps, Addpd, Addss, Addsd],
            Binary::Sub => [Subps, Subpd, Subss, Subsd],
            Binary::Mul => [Mulps, Mulpd, Mulss, Mulsd],
            Binary::Div => [Divps, Divpd, Divss, Divsd],
            Binary::PickLess => [Minps, Minpd, Minss, Minsd],
            Binary::PickGreater => [Maxps, Maxpd, Maxss, Maxsd],
            Binary::And => [Andps, Andpd, Andps, Andpd],
            Binary::Or => [Orps, Orpd, Orps, Orpd],
            Binary::Xor => [Xorps, Xorpd, Xorps, Xorpd],
            Binary::AndNot => [Andnps, Andnpd, Andnps, Andnpd],
            _ => return None,
        };
        return Some(by_format(ty, codes));
    }
    // The first is for lanes of this many bytes, and the others for each next size.
    let (first, codes): (u8, &[Code]) = match op {
        Binary::Add => (1, &[Paddb, Paddw, Paddd, Paddq]),
        Binary::Sub => (1, &[Psubb, Psubw, Psubd, Psubq]),
        Binary::Mul => (2, &[Pmullw, Pmulld, Pmullq]),
        Binary::And => (1, &[Pandd, Pandd, Pandd, Pandq]),
        Binary::Or => (1, &[Pord, Pord, Pord, Porq]),
        Binary::Xor => (1, &[Pxord, Pxord, Pxord, Pxorq]),
        Binary::AndNot => (1, &[Pandnd, Pandnd, Pandnd, Pandnq]),
        Binary::Shift(Shift::Left) => (2, &[Psllvw, Psllvd, Psllvq]),
        Binary::Shift(Shift::Logical) => (2, &[Psrlvw, Psrlvd, Psrlvq]),
        Binary::Shift(Shift::Arithmetic) => (2, &[Psravw, Psravd, Psravq]),
        Binary::Shift(Shift::Rotate) => (4, &[Prolvd, Prolvq]),
        Binary::SMin => (1, &[Pminsb, Pminsw, Pminsd, Pminsq]),
        Binary::SMax => (1, &[Pmaxsb, Pmaxsw, Pmaxsd, Pmaxsq]),
        Binary::UMin => (1, &[Pminub, Pminuw, Pminud, Pminuq]),
        Binary::UMax => (1, &[Pmaxub, Pmaxuw, Pmaxud, Pmaxuq]),
        Binary::SAddSat => (1, &[Paddsb, Paddsw]),
        Binary::UAddSat => (1, &[Paddusb, Paddusw]),
        Binary::SSubSat => (1, &[Psubsb, Psubsw]),
        Binary::USubSat => (1, &[Psubusb, Psubusw]),
        Binary::SMulHigh => (2, &[Pmulhw]),
        Binary::UMulHigh => (2, &[Pmulhuw]),
        Binary::UAverage => (1, &[Pavgb, Pavgw]),
        _ => return None,
    };
    codes.get((size / first).checked_ilog2()? as usize).copied()
}

/// The instruction that shifts vectors by a constant, whatever features it needs.
pub fn shift_code(shift: Shift, ty: Ty) -> Option<Code> {
    let choices = match shift {
        Shift::Left => [None, Some(PsllwImm), Some(PslldImm), Some(PsllqImm)],
        Shift::Logical => [None, Some(PsrlwImm), Some(PsrldImm), Some(PsrlqImm)],
        Shift::Arithmetic => [None, Some(PsrawImm), Some(PsradImm), Some(PsraqImm)],
        Shift::Rotate => [None, None, Some(ProldImm), Some(ProlqImm)],
    };
    by_size(lane_bytes(ty), choices)
}

pub fn fma_code(ty: Ty, negate_product: bool, negate_addend: bool) -> Code {
    let codes = match (negate_product, negate_addend) {
        (false, false) => [Fmaddps, Fmaddpd, Fmaddss, Fmaddsd],
        (false, true) => [Fmsubps, Fmsubpd, Fmsubss, Fmsubsd],
        (true, false) => [Fnmaddps, Fnmaddpd, Fnmaddss, Fnmaddsd],
        (true, true) => [Fnmsubps, Fnmsubpd, Fnmsubss, Fnmsubsd],
    };
    by_format(ty, codes)
}

pub fn alternating_fma_code(ty: Ty, subtract_even: bool) -> Code {
    [[Fmsubaddps, Fmsubaddpd], [Fmaddsubps, Fmaddsubpd]][usize::from(subtract_even)][usize::from(ty.lane == Lane::F64)]
}

pub fn sign_bit(ty: Ty) -> u64 {
    1 << (ty.lane.bits() - 1)
}

impl Selection<'_, '_> {
    /// The one instruction that makes `value`, if there is one. Nothing is emitted, so a user may add a mask to it.
    pub fn single_operation(&mut self, value: Value) -> Option<Operation> {
        let inst = &self.function[value];
        let (ty, args, width) = (inst.ty, &inst.args[..], width(inst.ty));
        let plain = |code| Operation::new(code, width, args.iter().copied());
        Some(match inst.op {
            Op::Fma { negate_product, negate_addend } => {
                self.with_negations_folded(plain(fma_code(ty, negate_product, negate_addend)), ty)
            }
            Op::FmaAlternating { subtract_even } => {
                self.with_negations_folded(plain(alternating_fma_code(ty, subtract_even)), ty)
            }
            Op::Binary(Binary::And) if args.iter().any(|&arg| self.is_inverted_compare(arg)) => return None,
            Op::Binary(op) => match self.ternary_logic(value) {
                Some(operation) => operation,
                None if op == Binary::AndNot => Operation::new(binary_code(op, ty)?, width, [args[1], args[0]]),
                None => plain(binary_code(op, ty)?),
            },
            Op::Unary(Unary::ReciprocalEstimate | Unary::ReciprocalRootEstimate) => self.lanes_operation(value)?,
            Op::Unary(op) => self.ternary_logic(value).or_else(|| self.unary(op, ty, args[0]))?,
            // More ports add than shift.
            Op::ShiftBy(Shift::Left, 1) if self.loaded_bytes(args[0]) == 0 => {
                Operation::new(binary_code(Binary::Add, ty)?, width, [args[0]; 2])
            }
            Op::ShiftBy(shift, count) => plain(shift_code(shift, ty)?).immediate(count),
            Op::Convert { how, from } => self.conversion(how, from, ty, args[0])?,
            Op::MulHalves { signed } => plain(if signed { Pmuldq } else { Pmuludq }),
            Op::MulAddPairs => plain(Pmaddwd),
            Op::MaskToLanes => plain(by_size(lane_bytes(ty), [Pmovm2b, Pmovm2w, Pmovm2d, Pmovm2q])),
            Op::Native { .. } => self.native(value),
            _ => self.lanes_operation(value)?,
        })
    }

    /// Emits all but the last of the instructions that make `value`, and gives that.
    pub fn vector_sequence(&mut self, value: Value) -> Operation {
        let inst = &self.function[value];
        match inst.op {
            Op::Convert { how, from } => self.short_integer_to_float(how, from, inst.ty, inst.args[0]),
            Op::NarrowSaturating { from, from_signed, to_signed } => {
                self.narrow_saturating(from, from_signed, to_signed, &inst.args)
            }
            Op::ICmp(..) | Op::FCmp(..) => self.lane_compare(value),
            Op::Binary(Binary::And) => self.and_with_inverted_compare(inst.ty, &inst.args),
            op => unreachable!("{op:?} is not offered on {:?}", inst.ty),
        }
    }

    pub fn native(&mut self, value: Value) -> Operation {
        let (op, mut args) = (self.function[value].op, &self.function[value].args[..]);
        let native = Native::of(op).expect("it is a native instruction");
        let mask = (native.masking != Masking::None).then(|| args.split_off_last()).flatten();
        let mut operation = Operation::new(native.code, native.width, args.iter().copied()).immediate(native.immediate);
        (operation.inst.rounding, operation.kept) = (native.rounding, native.kept.map(usize::from));
        if native.code.row().is(crate::table::Traits::FMA) {
            let ty = self.function[value].ty;
            operation =
                self.with_negations_folded(operation, if native.kept.is_some() { Ty { count: 1, ..ty } } else { ty });
        } else if native.kept.is_some() {
            operation.inst.form = Form::Ordered;
        }
        match mask {
            Some(&mask) => operation.masked(native.masking, self.register(mask)),
            None => operation,
        }
    }

    /// Lets a fused multiply-add negate its own sources.
    #[inline]
    fn with_negations_folded(&self, mut operation: Operation, ty: Ty) -> Operation {
        for position in (0..3).filter(|&position| operation.kept != Some(position)) {
            let (code, source) = (&mut operation.inst.code, &mut operation.sources[position]);
            if let Source::Value(value) = *source
                && let (plain, true) = self.without_negation(value, ty)
                && let Some(negating) = if position == 2 { code.negating_addend() } else { code.negating_product() }
            {
                (*code, *source) = (negating, plain.into());
            }
        }
        operation
    }

    /// A float of type `ty` as another one, and whether it is that one's negation.
    #[inline]
    pub fn without_negation(&self, value: Value, ty: Ty) -> (Value, bool) {
        let inst = &self.function[value];
        let is_negation = match inst.op {
            Op::Unary(Unary::Neg) => inst.ty.lane == ty.lane,
            Op::Binary(Binary::Xor) => self.is_splat_of(inst.args[1], ty, sign_bit(ty)),
            _ => false,
        };
        if is_negation { (inst.args[0], true) } else { (value, false) }
    }

    fn unary(&mut self, op: Unary, ty: Ty, operand: Value) -> Option<Operation> {
        let (size, width) = (lane_bytes(ty), width(ty));
        let (binary, bits) = match op {
            Unary::Not => (Binary::Xor, u64::MAX),
            Unary::Neg if ty.lane.is_float() => (Binary::Xor, sign_bit(ty)),
            Unary::Abs if ty.lane.is_float() => (Binary::And, sign_bit(ty) - 1),
            Unary::Neg => {
                let sources = [Source::from(self.zeros()), operand.into()];
                return Some(Operation::new(binary_code(Binary::Sub, ty)?, width, sources));
            }
            _ => {
                let code = unary_code(op, ty)?;
                let operation =
                    if ty.count == 1 { self.unmerged(code, operand) } else { Operation::new(code, width, [operand]) };
                // The 8 keeps an inexact result from raising its flag.
                return Some(operation.immediate(match op {
                    Unary::Round(Rounding::NearestEven) => 8,
                    Unary::Round(Rounding::Down) => 9,
                    Unary::Round(Rounding::Up) => 10,
                    Unary::Round(Rounding::TowardZero) => 11,
                    Unary::Round(_) => 12,
                    _ => 0,
                }));
            }
        };
        let sources = [Source::from(operand), self.lanes_constant(size, width, |_| bits).into()];
        Some(Operation::new(binary_code(binary, ty)?, width, sources))
    }

    /// `vpternlog` for several bitwise operations on up to three values.
    fn ternary_logic(&self, value: Value) -> Option<Operation> {
        let inst = &self.function[value];
        if !self.has_evex || !is_bitwise(inst.op) || !inst.args.iter().any(|&arg| self.is_inner_logic(arg)) {
            return None;
        }
        let mut leaves = SmallVec::new();
        let depth = (2..=3).rev().find(|&depth| {
            leaves.clear();
            self.truth_table(value, depth, &mut leaves).is_some()
        })?;
        // The first is overwritten, and the last may be in memory.
        leaves.sort_by_key(|&leaf| match self.function[leaf].op {
            Op::Constant(_) | Op::Load(_) => 2,
            _ => u8::from(!self.selector.can_fold(leaf)),
        });
        let table = self.truth_table(value, depth, &mut leaves)?;
        let sources = [0, 1, 2].map(|index| leaves[index.min(leaves.len() - 1)]);
        let code = if lane_bytes(inst.ty) == 8 { Pternlogq } else { Pternlogd };
        Some(Operation::new(code, width(inst.ty), sources).immediate(table))
    }

    fn is_inner_logic(&self, value: Value) -> bool {
        let inst = &self.function[value];
        is_bitwise(inst.op) && inst.ty.class == Class::Vector && self.selector.can_fold(value)
    }

    fn truth_table(&self, value: Value, depth: u8, leaves: &mut SmallVec<[Value; 4]>) -> Option<u8> {
        let inst = &self.function[value];
        let mut arg = |index: usize| match inst.args[index] {
            inner if depth > 1 && self.is_inner_logic(inner) => self.truth_table(inner, depth - 1, leaves),
            leaf => {
                if !leaves.contains(&leaf) {
                    leaves.push(leaf);
                }
                [0xF0, 0xCC, 0xAA].get(leaves.iter().position(|&known| known == leaf)?).copied()
            }
        };
        Some(match inst.op {
            Op::Binary(Binary::And) => arg(0)? & arg(1)?,
            Op::Binary(Binary::Or) => arg(0)? | arg(1)?,
            Op::Binary(Binary::Xor) => arg(0)? ^ arg(1)?,
            Op::Binary(Binary::AndNot) => arg(0)? & !arg(1)?,
            _ => !arg(0)?,
        })
    }
}

fn is_bitwise(op: Op) -> bool {
    matches!(op, Op::Unary(Unary::Not) | Op::Binary(Binary::And | Binary::Or | Binary::Xor | Binary::AndNot))
}
