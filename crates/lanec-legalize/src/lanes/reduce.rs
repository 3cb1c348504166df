//! Reductions: whole registers are combined first, and then the lanes of the one that is left.

use crate::Lowering;
use crate::arithmetic::Fit;
use crate::ops::Reductions;
use crate::shape::{Kind, Parts, Shape, int_register, scalar_register};
use lanec_ir::{self as ir, BinaryOp, CastOp, Flags, Inst, Intrinsic, Scalar};
use lanec_lir::{Binary, IntPredicate, Lane, Op, Origin, Ty, Unary, Value, low_bits};
use lanec_target::Arch;

impl Lowering<'_> {
    pub(crate) fn reduce_instruction(&self, intrinsic: Intrinsic, inst: &Inst) -> Parts {
        use Intrinsic::*;
        let op = match intrinsic {
            ReduceAdd | ReduceFAdd => Binary::Add,
            ReduceMul | ReduceFMul => Binary::Mul,
            ReduceAnd => Binary::And,
            ReduceOr => Binary::Or,
            ReduceXor => Binary::Xor,
            ReduceSMin => Binary::SMin,
            ReduceSMax => Binary::SMax,
            ReduceUMin => Binary::UMin,
            ReduceUMax => Binary::UMax,
            ReduceFMin => Binary::MinNum,
            ReduceFMax => Binary::MaxNum,
            ReduceFMinimum => Binary::Minimum,
            _ => Binary::Maximum,
        };
        let (shape, last) = (self.ops.registers.shape(inst.ty), inst.args[inst.args.len() - 1]);
        if intrinsic == ReduceAdd
            && let Some(sum) = self.sum_of_extended(last, shape)
        {
            return sum;
        }
        let vector = self.get(last);
        match (shape.kind, op) {
            (Kind::Int, _) if shape.bits == 1 => Parts::one(shape, self.ops.reductions().reduce_mask(op, &vector)),
            (Kind::Int, Binary::SMin | Binary::SMax) => {
                self.ops.reductions().reduce(op, inst.flags, &self.ops.exact(true, &vector))
            }
            (Kind::Int, Binary::UMin | Binary::UMax) => {
                self.ops.reductions().reduce(op, inst.flags, &self.ops.exact(false, &vector))
            }
            (Kind::Int, _) => self.ops.reductions().reduce(op, inst.flags, &vector),
            (_, Binary::Add | Binary::Mul) => {
                self.ops.reductions().accumulate(op, inst.flags, self.get(inst.args[0]), &vector)
            }
            _ => self.ops.floats().float_resized(
                self.ops.reductions().reduce(op, inst.flags, &self.ops.floats().computable(&vector)),
                shape,
            ),
        }
    }

    /// The sum of an extended vector, from its narrow lanes.
    fn sum_of_extended(&self, value: ir::Value, to: Shape) -> Option<Parts> {
        let inst = &self.body[value];
        let ir::Op::Cast(cast @ (CastOp::SExt | CastOp::ZExt)) = inst.op else { return None };
        let (signed, narrow) = (cast == CastOp::SExt, self.get(inst.args[0]));
        let shape = narrow.shape;
        if shape.kind == Kind::Mask && self.ops.arch == Arch::X86 && shape.lanes <= 64 {
            let ty = int_register(shape.lanes.max(to.bits));
            let bits = self.ops.extend_in_place(false, ty, shape.lanes, self.ops.words(&narrow)[0]);
            let count = self.ops.bit_op(Unary::CountOnes, ty, bits);
            return Some(Parts::one(to, if signed { self.ops.b.unary(Unary::Neg, ty, count) } else { count }));
        }
        let op = |from| Op::SumLong { signed, from };
        let long = self.ops.registers.fitting(Lane::int((2 * shape.lane_bytes()).min(8)), 1);
        if !shape.is_plain()
            || shape.has_padding()
            || shape.parts > 2
            || !narrow.all(|from, _| self.ops.supports(op(from), long))
        {
            return None;
        }
        let sum = self.ops.registers.shape(ir::Type::Scalar(Scalar::Int(long.lane.bits() as u16)));
        let sums = narrow.values.iter().enumerate().map(|(index, &part)| {
            let total = self.ops.b.extract(long.lane, self.ops.b.pure(op(shape.part(index)), long, &[part]), 0);
            self.ops.resized(signed, Parts::one(sum, total), to)
        });
        sums.reduce(|left, right| self.ops.each_op(Binary::Add, &left, &right))
    }
}

impl Reductions<'_> {
    /// A sum or a product of floats: in order, unless the flags allow another.
    fn accumulate(&self, op: Binary, flags: Flags, start: Parts, vector: &Parts) -> Parts {
        let shape = start.shape;
        let step = |total: Option<Parts>, term: Parts| match total {
            Some(total) => self.ops.floats().float_binary(
                if op == Binary::Add { BinaryOp::FAdd } else { BinaryOp::FMul },
                &total,
                &term,
            ),
            None => term,
        };
        let bits = self.ops.b.splat_of(start[0], shape.full);
        let is_neutral = match op {
            Binary::Add => bits == Some(1 << (shape.bits - 1)) || bits == Some(0) && flags.contains(Flags::NSZ),
            _ => shape.kind == Kind::Float && start[0] == self.ops.real(shape.full, 1.0),
        };
        let start = (!is_neutral).then_some(start);
        if flags.contains(Flags::REASSOC) {
            return step(
                start,
                self.ops.floats().float_resized(self.reduce(op, flags, &self.ops.floats().computable(vector)), shape),
            );
        }
        (1..vector.shape.lanes).fold(step(start, self.ops.element(vector, 0)), |total, lane| {
            step(Some(total), self.ops.element(vector, lane))
        })
    }

    fn reduce(&self, op: Binary, flags: Flags, vector: &Parts) -> Parts {
        let (shape, lane) = (vector.shape, vector.shape.lane());
        let combine = |count: u32, left, right| match self.ops.registers.fitting(lane, count) {
            _ if lane.is_float() && count == 1 => {
                self.ops.floats().float_op(op, flags, scalar_register(lane), left, right)
            }
            ty if lane.is_float() => self.ops.floats().float_op(op, flags, ty, left, right),
            ty => self.ops.int_op(op, ty, left, right),
        };
        let mut whole = vector.values.clone();
        let mut count = u32::from(shape.full.count);
        // A shorter last part joins when the others have been halved to its length.
        let mut rest = Some(self.padded_last(op, vector));
        whole.pop();
        if whole.is_empty() || rest.is_some_and(|(_, length)| length == count) {
            let (part, length) = rest.take().expect("just made");
            count = length;
            whole.push(part);
        }
        while whole.len() > 1 {
            whole = whole
                .chunks(2)
                .map(|pair| pair[1..].iter().fold(pair[0], |left, &right| combine(count, left, right)))
                .collect();
        }
        let mut total = whole[0];
        while count > 1 {
            let ty = self.ops.registers.fitting(lane, count);
            if rest.is_none() && u32::from(ty.count) == count && self.ops.supports(Op::Reduce(op, ty), ty) {
                total = self.ops.b.pure(Op::Reduce(op, ty), ty, &[total]);
                break;
            }
            if (op, lane, count, rest) == (Binary::Add, Lane::I8, 8, None)
                && let Some(sum) = self.ops.groups().byte_sums(ty, total)
            {
                total = sum;
                break;
            }
            count /= 2;
            let upper = self.ops.shuffle_by(self.ops.registers.fitting(lane, count), count as u8, |lane| {
                Origin::Lane(total, count as u8 + lane)
            });
            total = combine(count, total, upper);
            if let Some((part, _)) = rest.take_if(|(_, length)| *length == count) {
                total = combine(count, total, part);
            }
        }
        self.ops.element(&Parts::one(self.ops.registers.with_lanes(shape, 1), total), 0)
    }

    /// The last part with its lanes made up to a power of two, by ones that change nothing, and their number.
    fn padded_last(&self, op: Binary, vector: &Parts) -> (Value, u32) {
        let (last, ty) = (vector.values.len() - 1, vector.shape.last);
        let (part, lanes) = (vector[last], vector.shape.lanes_in(last) as u8);
        let neutral = match op {
            Binary::Add if ty.lane.is_float() => Origin::Bits(1 << (ty.lane.bits() - 1)),
            Binary::Mul if ty.lane.is_float() => Origin::Lane(self.ops.real(ty, 1.0), 0),
            Binary::Add | Binary::Xor => Origin::Bits(0),
            Binary::Mul => Origin::Bits(1),
            _ => Origin::Lane(part, lanes - 1),
        };
        let count = lanes.next_power_of_two();
        (
            self.ops.shuffle_by(ty, count, |lane| if lane < lanes { Origin::Lane(part, lane) } else { neutral }),
            count.into(),
        )
    }

    fn reduce_mask(&self, op: Binary, mask: &Parts) -> Value {
        let op = match op {
            Binary::And | Binary::Mul | Binary::UMin | Binary::SMax => Binary::And,
            Binary::Or | Binary::UMax | Binary::SMin => Binary::Or,
            _ => Binary::Xor,
        };
        if self.ops.arch != Arch::X86 && (op == Binary::Xor || mask.shape.has_padding()) {
            let across = match op {
                Binary::And => Binary::UMin,
                Binary::Or => Binary::UMax,
                _ => Binary::Add,
            };
            let lanes = self.ops.mask_lanes(mask);
            // Either half of a 64-bit lane tells as much as the whole.
            let lanes =
                if lanes.shape.lane() == Lane::I64 { self.ops.narrowed(lanes, Lane::I32, Fit::Signed) } else { lanes };
            let whole = self.ops.registers.vector(lanes.shape.lane(), lanes.shape.lanes);
            return self.ops.masked(Ty::I32, self.reduce(across, Flags::empty(), &lanes.viewed(whole))[0], 1);
        }
        // AVX2 has no instruction for the top bits of 16-bit lanes, but those of their bytes tell as much.
        let in_bytes = mask.shape.lane() == Lane::I16 && !self.ops.registers.has_masks && op != Binary::Xor;
        let shape = if in_bytes { self.ops.registers.mask(Lane::I8, 2 * mask.shape.lanes) } else { mask.shape };
        let mask = &mask.clone().viewed(shape);
        let whole = (0..mask.values.len()).filter(|&part| shape.lanes_in(part) == shape.full.count.into()).count();
        let mut folded = mask.clone();
        if whole > 1 {
            folded.values[0] =
                mask.values[1..whole].iter().fold(mask[0], |all, &part| self.ops.b.binary(op, shape.full, all, part));
        }
        let answer = |part: usize| {
            let ty = int_register(shape.part(part).count.into());
            let all = low_bits(shape.lanes_in(part));
            let bits = self.ops.masked(ty, self.ops.mask_bits(ty, &folded, part), all);
            match op {
                Binary::And => self.ops.compare(IntPredicate::Eq, ty, bits, self.ops.number(ty, all)),
                Binary::Or => self.ops.compare(IntPredicate::Ne, ty, bits, self.ops.number(ty, 0)),
                _ => self.ops.masked(Ty::I32, self.ops.bit_op(Unary::CountOnes, ty, bits), 1),
            }
        };
        (whole.max(1)..mask.values.len()).fold(answer(0), |all, part| self.ops.b.binary(op, Ty::I32, all, answer(part)))
    }
}
