//! Reads and writes some of the bytes of a value, as a load or a store at an offset would.

use super::Span;
use crate::edit::lane_bits;
use lanec_ir::{Builder, CastOp, Scalar, Type, Value};

/// The same bits as another type.
fn reinterpret(builder: &mut Builder, mut value: Value, to: Type) -> Value {
    let from = builder.ty(value);
    if from == to {
        return value;
    }
    if from.is_pointer() {
        value = builder.cast(CastOp::PtrToInt, value, from.with_element(Scalar::Int(64)));
    }
    let bits = if to.is_pointer() { to.with_element(Scalar::Int(64)) } else { to };
    if builder.ty(value) != bits {
        value = builder.cast(CastOp::Bitcast, value, bits);
    }
    if bits == to { value } else { builder.cast(CastOp::IntToPtr, value, to) }
}

/// The lanes of `whole` that the span covers.
fn covered(whole: Type, span: Span) -> std::ops::Range<i32> {
    let lane_bytes = u64::from(lane_bits(whole) / 8);
    (span.offset / lane_bytes) as i32..(span.end() / lane_bytes) as i32
}

pub fn read(builder: &mut Builder, whole: Value, span: Span) -> Value {
    let ty = builder.ty(whole);
    if ty.bits() == span.ty.bits() {
        return reinterpret(builder, whole, span.ty);
    }
    let lanes = covered(ty, span);
    let taken =
        if lanes.len() == 1 { builder.extract(whole, lanes.start as u32) } else { builder.permute(whole, lanes) };
    reinterpret(builder, taken, span.ty)
}

/// `whole` with `value` in place of the span.
pub fn write(builder: &mut Builder, whole: Value, span: Span, value: Value) -> Value {
    let ty = builder.ty(whole);
    let (Type::Vector(element, count), true) = (ty, ty.bits() != span.ty.bits()) else {
        return reinterpret(builder, value, ty);
    };
    let (lanes, count) = (covered(ty, span), count as i32);
    if lanes.len() == 1 {
        let scalar = reinterpret(builder, value, Type::Scalar(element));
        return builder.insert(whole, scalar, lanes.start as u32);
    }
    let part = reinterpret(builder, value, Type::Vector(element, lanes.len() as u32));
    let placed =
        builder.permute(part, (0..count).map(|lane| if lanes.contains(&lane) { lane - lanes.start } else { -1 }));
    builder.shuffle(whole, placed, (0..count).map(|lane| if lanes.contains(&lane) { count + lane } else { lane }))
}
