//! Intrinsics that are a few ordinary instructions on every CPU.

use crate::writer::{Writer, integers_like, lane_bits};
use lanec_ir::{Access, BinaryOp, CastOp, Flags, Inst, IntPredicate, Intrinsic, Op, Scalar, Type, Value};

/// The most lanes that a rewrite spells out.
pub const MAX_LANES: u32 = 4096;

pub fn expand(writer: &mut Writer, inst: &Inst) -> Option<Value> {
    use Intrinsic::*;
    let Op::Intrinsic(intrinsic) = inst.op else { return None };
    let args = &inst.args[..];
    let is_long = args.iter().any(|&arg| writer.ty(arg).lanes() > MAX_LANES);
    Some(match intrinsic {
        PartialReduceAdd | PartialReduceFAdd | CttzElements | ExtractLastActive if is_long => {
            return writer.refuse(format!("`llvm.{}` on more than {MAX_LANES} lanes", intrinsic.name()));
        }
        PartialReduceAdd => {
            let grouped = grouped_terms(writer, args[0], args[1]);
            grouped.unwrap_or_else(|| add_slices(writer, BinaryOp::Add, inst.flags, args[0], args[1]))
        }
        PartialReduceFAdd => add_slices(writer, BinaryOp::FAdd, inst.flags, args[0], args[1]),
        CttzElements => {
            let is_set = writer.compare(IntPredicate::Ne, args[0], 0);
            let bits = mask_bits(writer, is_set);
            let count = writer.total(Cttz, bits);
            writer.resized(count, inst.ty, false)
        }
        ExtractLastActive => last_active(writer, inst),
        LoadRelative => {
            let entry = writer.plain(Op::Gep(Type::I8), inst.ty, args);
            let offset = writer.builder.load(Type::I32, entry, Access::aligned(1));
            writer.builder.advance(args[0], offset)
        }
        MaskedUDiv => masked_division(writer, BinaryOp::UDiv, args),
        MaskedSDiv => masked_division(writer, BinaryOp::SDiv, args),
        MaskedURem => masked_division(writer, BinaryOp::URem, args),
        MaskedSRem => masked_division(writer, BinaryOp::SRem, args),
        _ => return None,
    })
}

fn mask_bits(writer: &mut Writer, mask: Value) -> Value {
    writer.bitcast(mask, Type::int(writer.ty(mask).lanes() as u16))
}

fn last_active(writer: &mut Writer, inst: &Inst) -> Value {
    let bits = mask_bits(writer, inst.args[1]);
    // With no lane on, this names lane 0, which the select then drops.
    let with_first = writer.with_number(BinaryOp::Or, bits, 1);
    let index = writer.excess_bits(with_first, 1);
    let last = writer.plain(Op::ExtractElement, inst.ty, &[inst.args[0], index]);
    let is_any_on = writer.compare(IntPredicate::Ne, bits, 0);
    writer.select(is_any_on, last, inst.args[2])
}

fn masked_division(writer: &mut Writer, op: BinaryOp, args: &[Value]) -> Value {
    let one = writer.number(writer.ty(args[1]), 1);
    let divisors = writer.select(args[2], args[1], one);
    writer.binary(op, args[0], divisors)
}

/// The terms are summed first, so that a loop's sums wait for only one addition.
fn add_slices(writer: &mut Writer, op: BinaryOp, flags: Flags, sums: Value, terms: Value) -> Value {
    let ty = writer.ty(sums);
    let starts = (0..writer.ty(terms).lanes()).step_by(ty.lanes() as usize);
    let slices: Vec<Value> = starts.map(|start| writer.slice(terms, start..start + ty.lanes())).collect();
    let add = |total, slice| writer.emit(Op::Binary(op), ty, flags, &[total, slice]);
    slices.into_iter().chain([sums]).reduce(add).expect("the sums are there")
}

/// The operand of an extension from bytes or half-words, and whether it is signed.
fn narrow_operand(writer: &Writer, value: Value) -> Option<(Value, bool)> {
    let inst = writer.inst(value);
    let Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)) = inst.op else { return None };
    matches!(lane_bits(writer.ty(inst.args[0])), 8 | 16).then_some((inst.args[0], op == CastOp::SExt))
}

/// Sums extended lanes, or their products, where they lie, as a dot product instruction does.
fn grouped_terms(writer: &mut Writer, sums: Value, terms: Value) -> Option<Value> {
    let ty = writer.ty(sums);
    let inst = writer.inst(terms);
    let (left, right) = match inst.op {
        Op::Binary(BinaryOp::Mul) => {
            (narrow_operand(writer, inst.args[0])?, Some(narrow_operand(writer, inst.args[1])?))
        }
        _ => (narrow_operand(writer, terms)?, None),
    };
    let narrow = writer.ty(left.0);
    if lane_bits(ty) != 32 || !narrow.bits().is_multiple_of(ty.bits()) {
        return None;
    }
    let grouped = Type::Vector(Scalar::Int(32), (narrow.bits() / 32) as u32);
    let (intrinsic, operands) = match (left, right) {
        (_, Some((right, _))) if writer.ty(right) != narrow => return None,
        ((left, is_signed), None) => {
            let ones = writer.number(integers_like(narrow, lane_bits(narrow)), 1);
            (if is_signed { Intrinsic::SDot } else { Intrinsic::UDot }, [left, ones])
        }
        ((left, true), Some((right, true))) => (Intrinsic::SDot, [left, right]),
        ((left, false), Some((right, false))) => (Intrinsic::UDot, [left, right]),
        ((unsigned, false), Some((signed, true))) | ((signed, true), Some((unsigned, false))) => {
            (Intrinsic::USDot, [unsigned, signed])
        }
    };
    if grouped == ty {
        return Some(writer.intrinsic(intrinsic, &[sums, operands[0], operands[1]]));
    }
    let zeros = writer.number(grouped, 0);
    let groups = writer.intrinsic(intrinsic, &[zeros, operands[0], operands[1]]);
    Some(add_slices(writer, BinaryOp::Add, Flags::empty(), sums, groups))
}

/// A matrix product as a sum of outer products, in the order of its terms.
pub fn multiply_matrices(writer: &mut Writer, inst: &Inst) -> Option<Value> {
    let [rows, depth] = [2, 3].map(|index| writer.builder.body.splat(inst.args[index]).unwrap_or(1) as u32);
    let ty = inst.ty;
    let count = inst.ty.lanes();
    if u64::from(count) * u64::from(depth) > 64 * u64::from(MAX_LANES) {
        let lane = ty.element().expect("a matrix");
        return writer.refuse(format!("a product of `{lane}` matrices with over {} multiplications", 64 * MAX_LANES));
    }
    let (multiply, add) = if ty.is_float() { (BinaryOp::FMul, BinaryOp::FAdd) } else { (BinaryOp::Mul, BinaryOp::Add) };
    let mut total = None;
    for term in 0..depth {
        let left = writer.permute(inst.args[0], (0..count).map(|at| term * rows + at % rows));
        let right = writer.permute(inst.args[1], (0..count).map(|at| at / rows * depth + term));
        let product = writer.emit(Op::Binary(multiply), ty, inst.flags, &[left, right]);
        total = Some(total.map_or(product, |total| writer.emit(Op::Binary(add), ty, inst.flags, &[total, product])));
    }
    total
}

/// A reduction, one lane after another.
pub fn reduce_in_order(writer: &mut Writer, intrinsic: Intrinsic, inst: &Inst) -> Option<Value> {
    let (&vector, start) = inst.args.split_last()?;
    if writer.ty(vector).lanes() > MAX_LANES {
        return writer.refuse(format!("`llvm.{}` on more than {MAX_LANES} lanes of this type", intrinsic.name()));
    }
    let step = intrinsic.reduction_step()?;
    let lanes: Vec<Value> = (0..writer.ty(vector).lanes()).map(|lane| writer.extract(vector, lane)).collect();
    start
        .iter()
        .copied()
        .chain(lanes)
        .reduce(|total, lane| writer.emit(step.clone(), inst.ty, inst.flags, &[total, lane]))
}
