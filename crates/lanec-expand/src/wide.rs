//! What the legaliser doesn't do with a scalar of over 64 bits: division, and conversion to and from floats.
//! None of it calls a run-time library, which a JIT's host need not have.

use crate::writer::{Writer, lane_bits};
use crate::{division, is_wide};
use lanec_ir::{BinaryOp, CastOp, Class, FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Scalar, Type, Value};

/// The code for a carry-less product grows fourfold with each doubling of the width.
const MAX_CARRYLESS_BITS: u32 = 1024;

pub fn expand(writer: &mut Writer, inst: &Inst) -> Option<Value> {
    use {BinaryOp::*, CastOp::*, Intrinsic::*};
    let args = &inst.args[..];
    let is_long_float = |ty: Type| ty.is_float() && lane_bits(ty) > 64;
    if is_long_float(inst.ty) || args.iter().any(|&arg| is_long_float(writer.ty(arg))) {
        return None;
    }
    Some(match inst.op {
        Op::Binary(op @ (UDiv | SDiv | URem | SRem)) => division::expand(writer, op, args[0], args[1]),
        Op::Cast(op @ (SiToFp | UiToFp)) => to_float(writer, args[0], inst.ty, op == SiToFp),
        Op::Cast(FpToSi | FpToUi) => from_float(writer, args[0], inst.ty),
        Op::Cast(PtrToInt | PtrToAddr) => {
            let address = writer.cast(PtrToInt, args[0], Type::I64);
            writer.resized(address, inst.ty, false)
        }
        Op::Intrinsic(intrinsic @ (FpToSiSat | FpToUiSat)) => {
            saturated(writer, args[0], inst.ty, intrinsic == FpToSiSat)
        }
        Op::Intrinsic(intrinsic @ (LRint | LLRint | LRound | LLRound)) => {
            let whole = writer.intrinsic(if matches!(intrinsic, LRint | LLRint) { Rint } else { Round }, args);
            from_float(writer, whole, inst.ty)
        }
        Op::Intrinsic(ClMul) if lane_bits(inst.ty) <= MAX_CARRYLESS_BITS => carryless_product(writer, args[0], args[1]),
        Op::Cast(IntToPtr) | Op::Gep(_) | Op::Alloca { .. } => with_short_counts(writer, inst),
        Op::ExtractElement | Op::InsertElement => with_short_counts(writer, inst),
        Op::Intrinsic(intrinsic) if intrinsic.class() == Class::Bulk => with_short_counts(writer, inst),
        _ => return None,
    })
}

/// An address, an index or a size means nothing beyond its low 64 bits.
fn with_short_counts(writer: &mut Writer, inst: &Inst) -> Value {
    let shortened = |&arg: &Value| if is_wide(writer.ty(arg)) { writer.resized(arg, Type::I64, false) } else { arg };
    let args = inst.args.iter().map(shortened).collect();
    writer.emit_copy(Inst { args, ..inst.clone() })
}

/// Converts the top 64 bits, and scales the result.
fn to_float(writer: &mut Writer, value: Value, to: Type, is_signed: bool) -> Value {
    // A `float` rounds only what is too large for a `half` anyway.
    let (working, integers, bias, fraction_bits) =
        if to == Type::F64 { (Type::F64, Type::I64, 1023, 52) } else { (Type::F32, Type::I32, 127, 23) };
    let magnitude = if is_signed { writer.total(Intrinsic::Abs, value) } else { value };
    let excess = writer.excess_bits(magnitude, 64);
    let top = writer.shifted_to_odd(magnitude, excess);
    let top = writer.resized(top, Type::I64, false);
    let digits = writer.cast(CastOp::UiToFp, top, working);

    let largest = writer.number(Type::I32, bias);
    let exponent = writer.intrinsic(Intrinsic::UMin, &[excess, largest]);
    let exponent = writer.resized(exponent, integers, false);
    let biased = writer.with_number(BinaryOp::Add, exponent, bias);
    let scale = writer.with_number(BinaryOp::Shl, biased, fraction_bits);
    let scale = writer.bitcast(scale, working);
    let mut result = writer.binary(BinaryOp::FMul, digits, scale);
    if is_signed {
        let is_negative = writer.compare(IntPredicate::Slt, value, 0);
        let negated = writer.plain(Op::FNeg, working, &[result]);
        result = writer.select(is_negative, negated, result);
    }
    writer.cast(CastOp::FpTrunc, result, to)
}

/// Shifts the digits into place. What doesn't fit gives some number, and never poison.
fn from_float(writer: &mut Writer, value: Value, to: Type) -> Value {
    /// The biased exponent of a `double` whose last digit is worth one.
    const WHOLE: i64 = 1075;
    let double = writer.cast(CastOp::FpExt, value, Type::F64);
    let bits = writer.bitcast(double, Type::I64);
    let exponent = writer.with_number(BinaryOp::LShr, bits, 52);
    let exponent = writer.with_number(BinaryOp::And, exponent, 0x7ff);
    let fraction = writer.with_number(BinaryOp::And, bits, (1 << 52) - 1);
    let digits = writer.with_number(BinaryOp::Or, fraction, 1 << 52);

    let whole = writer.number(Type::I64, WHOLE);
    let mut distance = |from, to, most: u32| {
        let count = writer.intrinsic(Intrinsic::USubSat, &[from, to]);
        let most = writer.number(Type::I64, most.into());
        writer.intrinsic(Intrinsic::UMin, &[count, most])
    };
    let down = distance(whole, exponent, 63);
    let up = distance(exponent, whole, lane_bits(to) - 1);
    let digits = writer.binary(BinaryOp::LShr, digits, down);
    let digits = writer.resized(digits, to, false);
    let magnitude = writer.shifted(BinaryOp::Shl, digits, up);
    let is_negative = writer.compare(IntPredicate::Slt, bits, 0);
    writer.negated_if(is_negative, magnitude)
}

fn saturated(writer: &mut Writer, value: Value, to: Type, is_signed: bool) -> Value {
    let double = writer.cast(CastOp::FpExt, value, Type::F64);
    let fitting = from_float(writer, double, to);
    let past_largest = 2f64.powi((lane_bits(to) - u32::from(is_signed)) as i32);
    let [high, low] = [past_largest, if is_signed { -past_largest } else { 0.0 }]
        .map(|bound| writer.number(Type::Scalar(Scalar::Double), bound.to_bits() as i64));
    let [zero, ones] = [0, -1].map(|number| writer.number(to, number));
    let largest = writer.with_number(BinaryOp::LShr, ones, is_signed.into());
    let smallest = writer.binary(BinaryOp::Xor, largest, ones);
    let cases = [
        (FloatPredicate::Oge, high, largest),
        (FloatPredicate::Ole, low, smallest),
        (FloatPredicate::Uno, double, zero),
    ];
    cases.into_iter().fold(fitting, |otherwise, (predicate, bound, result)| {
        let holds = writer.compare_floats(predicate, double, bound);
        writer.select(holds, result, otherwise)
    })
}

/// By halves. The upper part of the low halves' product is the low part of that of their reversals, reversed.
fn carryless_product(writer: &mut Writer, left: Value, right: Value) -> Value {
    let ty = writer.ty(left);
    let half_bits = lane_bits(ty).next_power_of_two() / 2;
    let half = Type::int(half_bits as u16);
    let lows = [left, right].map(|factor| writer.resized(factor, half, false));
    let highs = [left, right].map(|factor| {
        let high = writer.with_number(BinaryOp::LShr, factor, half_bits.into());
        writer.resized(high, half, false)
    });
    let reversals = lows.map(|low| writer.intrinsic(Intrinsic::BitReverse, &[low]));
    let reversed = writer.intrinsic(Intrinsic::ClMul, &reversals);
    let upper = writer.intrinsic(Intrinsic::BitReverse, &[reversed]);
    let mut upper = writer.with_number(BinaryOp::LShr, upper, 1);
    for factors in [[lows[0], highs[1]], [highs[0], lows[1]]] {
        let cross = writer.intrinsic(Intrinsic::ClMul, &factors);
        upper = writer.binary(BinaryOp::Xor, upper, cross);
    }
    let lower = writer.intrinsic(Intrinsic::ClMul, &lows);
    let [lower, upper] = [lower, upper].map(|part| writer.resized(part, ty, false));
    let upper = writer.with_number(BinaryOp::Shl, upper, half_bits.into());
    writer.binary(BinaryOp::Or, lower, upper)
}
