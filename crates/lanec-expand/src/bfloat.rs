//! `bfloat`, which is the upper half of a `float`. It is moved as `i16`, computed as `float`, and rounded after each
//! operation. A `float` has more than twice the digits, so that rounding is the correct one for `+ - * /` and roots.
//!
//! Only parameters, results, phis and members of aggregates keep the type, since conventions need to see it.

use crate::writer::{Writer, integers_like, lane_bits};
use crate::{is_bfloat, lanes};
use lanec_ir::{
    BinaryOp, CastOp, Class, Flags, FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Scalar, Type, Value,
};

const SIGN: i64 = 0x8000;

pub fn expand(writer: &mut Writer, inst: &Inst) -> Option<Value> {
    use CastOp::*;
    let args = &inst.args[..];
    Some(match inst.op {
        Op::Binary(_) | Op::FCmp(_) | Op::Cast(FpToSi | FpToUi) => as_floats(writer, inst),
        Op::FNeg => with_bits(writer, BinaryOp::Xor, args[0], SIGN),
        Op::Cast(FpExt) => {
            let floats = widened(writer, args[0]);
            writer.cast(FpExt, floats, inst.ty)
        }
        Op::Cast(FpTrunc) if lane_bits(writer.ty(args[0])) <= 64 => rounded(writer, args[0], inst.flags),
        Op::Cast(op @ (SiToFp | UiToFp)) => from_integers(writer, args[0], op == SiToFp),
        Op::Load(_) | Op::Store(_) | Op::AtomicLoad(_) | Op::AtomicStore(_) => as_integers(writer, inst),
        Op::Select | Op::Freeze | Op::Splat => as_integers(writer, inst),
        Op::ExtractElement | Op::InsertElement | Op::Shuffle(_) => as_integers(writer, inst),
        Op::Intrinsic(intrinsic) => return expand_intrinsic(writer, intrinsic, inst),
        _ => return None,
    })
}

fn expand_intrinsic(writer: &mut Writer, intrinsic: Intrinsic, inst: &Inst) -> Option<Value> {
    use Intrinsic::*;
    let args = &inst.args[..];
    Some(match intrinsic {
        FAbs => with_bits(writer, BinaryOp::And, args[0], SIGN - 1),
        CopySign => {
            let size = with_bits(writer, BinaryOp::And, args[0], SIGN - 1);
            let sign = with_bits(writer, BinaryOp::And, args[1], SIGN);
            let [size, sign] = [size, sign].map(|part| bits_of(writer, part));
            let joined = writer.binary(BinaryOp::Or, size, sign);
            writer.bitcast(joined, inst.ty)
        }
        Fma => fused(writer, args),
        FMulAdd => {
            let product = writer.emit(Op::Binary(BinaryOp::FMul), inst.ty, inst.flags, &args[..2]);
            writer.emit(Op::Binary(BinaryOp::FAdd), inst.ty, inst.flags, &[product, args[2]])
        }
        MatrixMultiply => return lanes::multiply_matrices(writer, inst),
        ReduceFAdd | ReduceFMul if !inst.flags.contains(Flags::REASSOC) => {
            return lanes::reduce_in_order(writer, intrinsic, inst);
        }
        _ => match intrinsic.class() {
            Class::Float | Class::Math | Class::FloatPair | Class::Reduction => as_floats(writer, inst),
            Class::Matrix | Class::Lanes | Class::Masked => as_integers(writer, inst),
            _ => return None,
        },
    })
}

fn bits_of(writer: &mut Writer, value: Value) -> Value {
    writer.bitcast(value, integers_like(writer.ty(value), 16))
}

fn with_bits(writer: &mut Writer, op: BinaryOp, value: Value, number: i64) -> Value {
    let bits = bits_of(writer, value);
    let changed = writer.with_number(op, bits, number);
    writer.bitcast(changed, writer.ty(value))
}

fn widened(writer: &mut Writer, value: Value) -> Value {
    let ty = writer.ty(value);
    let bits = bits_of(writer, value);
    let bits = writer.resized(bits, integers_like(ty, 32), false);
    let raised = writer.with_number(BinaryOp::Shl, bits, 16);
    writer.bitcast(raised, ty.with_element(Scalar::Float))
}

/// The nearest `bfloat` to a `float` or a `double`. A tie goes to the even one.
fn rounded(writer: &mut Writer, value: Value, flags: Flags) -> Value {
    let ty = writer.ty(value);
    let floats = if lane_bits(ty) == 64 { narrowed_to_odd(writer, value) } else { value };
    let bits = writer.bitcast(floats, integers_like(ty, 32));
    let upper = writer.with_number(BinaryOp::LShr, bits, 16);
    let is_odd = writer.with_number(BinaryOp::And, upper, 1);
    let biased = writer.with_number(BinaryOp::Add, bits, 0x7fff);
    let mut nearest = writer.binary(BinaryOp::Add, biased, is_odd);
    if !flags.contains(Flags::NNAN) {
        let is_nan = writer.compare_floats(FloatPredicate::Uno, floats, floats);
        let quiet = writer.with_number(BinaryOp::Or, bits, 0x40_0000);
        nearest = writer.select(is_nan, quiet, nearest);
    }
    let nearest = writer.with_number(BinaryOp::LShr, nearest, 16);
    let short = writer.resized(nearest, integers_like(ty, 16), false);
    writer.bitcast(short, ty.with_element(Scalar::BFloat))
}

/// Of the two floats around an inexact result, the one whose last bit is set. A second rounding of that gives what
/// one rounding of the exact result would.
fn made_odd(writer: &mut Writer, nearest: Value, is_inexact: Value, has_overshot: Value) -> Value {
    let ty = writer.ty(nearest);
    let integers = integers_like(ty, lane_bits(ty));
    let bits = writer.bitcast(nearest, integers);
    let [sticky, excess] = [is_inexact, has_overshot].map(|flag| writer.resized(flag, integers, false));
    let toward_zero = writer.binary(BinaryOp::Sub, bits, excess);
    let odd = writer.binary(BinaryOp::Or, toward_zero, sticky);
    writer.bitcast(odd, ty)
}

fn narrowed_to_odd(writer: &mut Writer, doubles: Value) -> Value {
    let ty = writer.ty(doubles);
    let nearest = writer.cast(CastOp::FpTrunc, doubles, ty.with_element(Scalar::Float));
    let restored = writer.cast(CastOp::FpExt, nearest, ty);
    let [found, exact] = [restored, doubles].map(|value| writer.intrinsic(Intrinsic::FAbs, &[value]));
    let is_inexact = writer.compare_floats(FloatPredicate::One, found, exact);
    let has_overshot = writer.compare_floats(FloatPredicate::Ogt, found, exact);
    made_odd(writer, nearest, is_inexact, has_overshot)
}

/// In `double`, the product is exact, and so is the error of the sum.
fn fused(writer: &mut Writer, args: &[Value]) -> Value {
    use BinaryOp::{FAdd, FMul, FSub};
    let ty = writer.ty(args[0]).with_element(Scalar::Double);
    let [left, right, addend] = [0, 1, 2].map(|index| writer.cast(CastOp::FpExt, args[index], ty));
    let product = writer.binary(FMul, left, right);
    let sum = writer.binary(FAdd, product, addend);
    let addend_part = writer.binary(FSub, sum, product);
    let product_part = writer.binary(FSub, sum, addend_part);
    let addend_error = writer.binary(FSub, addend, addend_part);
    let product_error = writer.binary(FSub, product, product_part);
    let error = writer.binary(FAdd, product_error, addend_error);
    // Negative if the error points toward zero. The range of `bfloat` keeps this from underflowing.
    let direction = writer.binary(FMul, error, sum);
    let zero = writer.number(ty, 0);
    let is_inexact = writer.compare_floats(FloatPredicate::One, direction, zero);
    let has_overshot = writer.compare_floats(FloatPredicate::Olt, direction, zero);
    let odd = made_odd(writer, sum, is_inexact, has_overshot);
    rounded(writer, odd, Flags::empty())
}

fn from_integers(writer: &mut Writer, value: Value, is_signed: bool) -> Value {
    let ty = writer.ty(value);
    let to = ty.with_element(Scalar::Float);
    if lane_bits(ty) <= f32::MANTISSA_DIGITS {
        let floats = writer.cast(if is_signed { CastOp::SiToFp } else { CastOp::UiToFp }, value, to);
        return rounded(writer, floats, Flags::NNAN);
    }
    let magnitude = if is_signed { writer.total(Intrinsic::Abs, value) } else { value };
    let excess = writer.excess_bits(magnitude, f32::MANTISSA_DIGITS);
    let digits = writer.shifted_to_odd(magnitude, excess);
    let representable = writer.shifted(BinaryOp::Shl, digits, excess);
    let mut floats = writer.cast(CastOp::UiToFp, representable, to);
    if is_signed {
        let is_negative = writer.compare(IntPredicate::Slt, value, 0);
        let negated = writer.plain(Op::FNeg, to, &[floats]);
        floats = writer.select(is_negative, negated, floats);
    }
    rounded(writer, floats, Flags::NNAN)
}

fn as_floats(writer: &mut Writer, inst: &Inst) -> Value {
    let narrowed = |writer: &mut Writer, floats| rounded(writer, floats, inst.flags);
    in_other_lanes(writer, inst, Scalar::Float, widened, narrowed)
}

fn as_integers(writer: &mut Writer, inst: &Inst) -> Value {
    let restored = |writer: &mut Writer, bits| writer.bitcast(bits, writer.ty(bits).with_element(Scalar::BFloat));
    in_other_lanes(writer, inst, Scalar::Int(16), bits_of, restored)
}

/// The same instruction with `element` in place of every `bfloat`.
fn in_other_lanes(
    writer: &mut Writer,
    inst: &Inst,
    element: Scalar,
    convert: fn(&mut Writer, Value) -> Value,
    restore: impl Fn(&mut Writer, Value) -> Value,
) -> Value {
    let changed = |ty: Type| if is_bfloat(ty) { ty.with_element(element) } else { ty };
    let members: Vec<Type> = (0..).map_while(|index| writer.module.types.member_at(inst.ty, &[index])).collect();
    let ty = match members[..] {
        [] => changed(inst.ty),
        _ => writer.struct_type(&members.iter().copied().map(changed).collect::<Vec<_>>()),
    };
    let args =
        inst.args.iter().map(|&arg| if is_bfloat(writer.ty(arg)) { convert(writer, arg) } else { arg }).collect();
    let flags = if element.is_float() { inst.flags } else { Flags::empty() };
    let result = writer.emit_copy(Inst { ty, args, flags, ..inst.clone() });
    let restored = |writer: &mut Writer, value, ty| if is_bfloat(ty) { restore(writer, value) } else { value };
    if members.is_empty() {
        return restored(writer, result, inst.ty);
    }
    let mut parts = Vec::new();
    for (index, ty) in (0..).zip(members) {
        let part = writer.member(result, index);
        parts.push(restored(writer, part, ty));
    }
    writer.aggregate(inst.ty, &parts)
}
