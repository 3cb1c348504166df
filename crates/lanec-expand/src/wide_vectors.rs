//! Vectors whose lanes are wider than 64 bits. No CPU computes with them, so each operation is done lane by lane.
//!
//! [`expand`] leaves such a vector only where it is carried whole: in loads, stores, phis, calls and bitcasts.
//! [`crate::carriers`] does the rest.

use crate::carriers::{MAX_BITS, carrier};
use crate::writer::{Writer, integers_like, lane_bits, lane_type};
use crate::{is_wide, lanes};
use lanec_ir::{
    BinaryOp, CastOp, Class, Constant, Flags, Inst, IntPredicate, Intrinsic, Op, Scalar, Type, Types, Value,
};

fn is_wide_vector(ty: Type) -> bool {
    ty.is_vector() && is_wide(ty)
}

fn too_long(types: &Types, ty: Type) -> Option<String> {
    (is_wide_vector(ty) && ty.bits() > MAX_BITS)
        .then(|| format!("`{}`, a vector of wide lanes with over {MAX_BITS} bits,", types.display(ty)))
}

pub fn expand(writer: &mut Writer, inst: &Inst) -> Option<Value> {
    let mut types = inst.args.iter().map(|&arg| writer.ty(arg)).chain([inst.ty]);
    if let Some(construct) = types.find_map(|ty| too_long(&writer.module.types, ty)) {
        return writer.refuse(construct);
    }
    let args = &inst.args[..];
    let lanes = match &inst.op {
        Op::Cast(CastOp::Bitcast) => return None,
        Op::Select if !writer.ty(args[0]).is_vector() => return None,
        Op::Splat => vec![args[0]; inst.ty.lanes() as usize],
        Op::Shuffle(mask) => {
            let both = [lanes_of(writer, args[0]), lanes_of(writer, args[1])].concat();
            mask.iter().map(|&lane| both[lane.max(0) as usize]).collect()
        }
        Op::ExtractElement => return Some(extract(writer, args[0], args[1])),
        Op::InsertElement => {
            let old = lanes_of(writer, args[0]);
            (0..).zip(old).map(|(at, old)| pick(writer, args[2], at, args[1], old)).collect()
        }
        Op::Gep(_) => {
            let short = |&arg: &Value| {
                let ty = writer.ty(arg);
                if is_wide(ty) { writer.resized(arg, integers_like(ty, 64), false) } else { arg }
            };
            let args = args.iter().map(short).collect();
            return Some(writer.emit_copy(Inst { args, ..inst.clone() }));
        }
        op if op.properties().is_lanewise() => by_lane(writer, inst, lane_type(inst.ty)),
        Op::Intrinsic(intrinsic) => return expand_intrinsic(writer, *intrinsic, inst),
        _ => return None,
    };
    Some(joined(writer, inst.ty, lanes))
}

fn expand_intrinsic(writer: &mut Writer, intrinsic: Intrinsic, inst: &Inst) -> Option<Value> {
    use Intrinsic::*;
    let args = &inst.args[..];
    let count = inst.ty.lanes() as usize;
    let last_number = args.last().and_then(|&last| writer.builder.body.splat(last)).unwrap_or(0);
    let vectors: Vec<Value> = args.iter().copied().filter(|&arg| is_wide_vector(writer.ty(arg))).collect();
    let mut all: Vec<Value> = vectors.into_iter().flat_map(|vector| lanes_of(writer, vector)).collect();
    let lanes = match intrinsic {
        _ if intrinsic.class() == Class::Reduction => return lanes::reduce_in_order(writer, intrinsic, inst),
        _ if intrinsic.class() == Class::Overflow => return Some(with_overflow(writer, inst)),
        _ if matches!(intrinsic.class(), Class::Hint | Class::Identity) => return None,
        IsConstant => return None,
        MatrixMultiply => return lanes::multiply_matrices(writer, inst),
        _ if (intrinsic.class() == Class::Masked || intrinsic == Compress)
            && lane_bits(accessed(writer, inst)).is_multiple_of(64) =>
        {
            return Some(by_words(writer, inst));
        }
        StepVector => (0..count).map(|lane| writer.number(lane_type(inst.ty), lane as i64)).collect(),
        Reverse => all.into_iter().rev().collect(),
        Splice => all[(last_number as i32).rem_euclid(count as i32) as usize..][..count].to_vec(),
        VectorExtract => all[last_number as usize..][..count].to_vec(),
        VectorInsert => {
            let part = all.split_off(count);
            all[last_number as usize..][..part.len()].copy_from_slice(&part);
            all
        }
        MatrixTranspose => {
            let columns = last_number as usize;
            (0..count).map(|at| all[at % columns * (count / columns) + at / columns]).collect()
        }
        _ => match (intrinsic.interleave_factor().map(usize::from), intrinsic.deinterleave_factor().map(usize::from)) {
            (Some(factor), _) => (0..count).map(|at| all[at % factor * (count / factor) + at / factor]).collect(),
            (_, Some(factor)) => {
                let ty = writer.module.types.member_at(inst.ty, &[0])?;
                let part = |first| joined(writer, ty, all.iter().copied().skip(first).step_by(factor).collect());
                let parts: Vec<Value> = (0..factor).map(part).collect();
                return Some(writer.aggregate(inst.ty, &parts));
            }
            _ => return writer.refuse(format!("`llvm.{}` on lanes of over 64 bits", intrinsic.name())),
        },
    };
    Some(joined(writer, inst.ty, lanes))
}

/// The instruction for each lane, where it gives a `result`.
fn by_lane(writer: &mut Writer, inst: &Inst, result: Type) -> Vec<Value> {
    let count = inst.args.iter().map(|&arg| writer.ty(arg).lanes()).max().unwrap_or(1) as usize;
    let operands: Vec<Vec<Value>> = inst.args.iter().map(|&arg| lanes_of(writer, arg)).collect();
    let lane = |at: usize| {
        let args: Vec<Value> = operands.iter().map(|lanes| lanes[at.min(lanes.len() - 1)]).collect();
        writer.emit(inst.op.clone(), result, inst.flags, &args)
    };
    (0..count).map(lane).collect()
}

fn with_overflow(writer: &mut Writer, inst: &Inst) -> Value {
    let ty = writer.ty(inst.args[0]);
    let pair = writer.struct_type(&[lane_type(ty), Type::I1]);
    let pairs = by_lane(writer, inst, pair);
    let members = [(0, ty), (1, integers_like(ty, 1))].map(|(index, ty)| {
        let lanes = pairs.iter().map(|&pair| writer.member(pair, index)).collect();
        joined(writer, ty, lanes)
    });
    writer.aggregate(inst.ty, &members)
}

/// What a masked operation gives or stores.
fn accessed(writer: &Writer, inst: &Inst) -> Type {
    if inst.ty == Type::Void { writer.ty(inst.args[0]) } else { inst.ty }
}

/// A masked operation on the words of the lanes, with each bit of the mask repeated.
fn by_words(writer: &mut Writer, inst: &Inst) -> Value {
    let ty = accessed(writer, inst);
    let per_lane = lane_bits(ty) / 64;
    let words = Type::Vector(Scalar::Int(64), (ty.bits() / 64) as u32);
    let argument = |&arg: &Value| match writer.ty(arg) {
        Type::Vector(Scalar::Int(1), _) => writer.permute(arg, (0..words.lanes()).map(|at| at / per_lane)),
        Type::Vector(Scalar::Ptr(_), _) => {
            let starts = writer.permute(arg, (0..words.lanes()).map(|at| at / per_lane));
            let places = (0..words.lanes()).map(|at| Constant::Bits((at % per_lane).into())).collect();
            let places = writer.builder.body.add_constant(words, Constant::Members(places));
            writer.plain(Op::Gep(Type::I64), writer.ty(starts), &[starts, places])
        }
        Type::Vector(..) => writer.bitcast(arg, words),
        _ => arg,
    };
    let args: Vec<Value> = inst.args.iter().map(argument).collect();
    if inst.ty == Type::Void {
        return writer.plain(inst.op.clone(), Type::Void, &args);
    }
    let result = writer.plain(inst.op.clone(), words, &args);
    writer.bitcast(result, ty)
}

/// `if_equal` where `index` is `lane`.
fn pick(writer: &mut Writer, index: Value, lane: u32, if_equal: Value, otherwise: Value) -> Value {
    if let Some(index) = writer.builder.body.splat(index) {
        return if index == lane.into() { if_equal } else { otherwise };
    }
    let index = writer.resized(index, Type::I64, false);
    let is_equal = writer.compare(IntPredicate::Eq, index, lane.into());
    writer.select(is_equal, if_equal, otherwise)
}

fn extract(writer: &mut Writer, vector: Value, index: Value) -> Value {
    let lanes = lanes_of(writer, vector);
    (1..).zip(&lanes[1..]).fold(lanes[0], |otherwise, (at, &lane)| pick(writer, index, at, lane, otherwise))
}

/// A scalar is its own only lane.
fn lanes_of(writer: &mut Writer, vector: Value) -> Vec<Value> {
    let ty = writer.ty(vector);
    if !ty.is_vector() {
        return vec![vector];
    }
    if !is_wide(ty) {
        return (0..ty.lanes()).map(|lane| writer.builder.extract(vector, lane)).collect();
    }
    if let Some(lanes) = writer.lanes.get(&vector) {
        return lanes.clone();
    }
    let lanes: Vec<Value> = match writer.builder.body.constant(vector).cloned() {
        Some(constant) if !matches!(constant, Constant::Expr(_)) => (0..ty.lanes() as usize)
            .map(|lane| writer.builder.body.add_constant(lane_type(ty), constant.lane(lane).clone()))
            .collect(),
        _ => {
            let whole = writer.bitcast(vector, carrier(ty));
            let lane = |at: u32| {
                let lowered = writer.with_number(BinaryOp::LShr, whole, (at * lane_bits(ty)).into());
                writer.resized(lowered, lane_type(ty), false)
            };
            (0..ty.lanes()).map(lane).collect()
        }
    };
    writer.lanes.insert(vector, lanes.clone());
    lanes
}

/// If only its lanes are used, the vector is dead code.
fn joined(writer: &mut Writer, ty: Type, lanes: Vec<Value>) -> Value {
    if !is_wide(ty) {
        let empty = writer.builder.poison(ty);
        return (0..).zip(lanes).fold(empty, |vector, (at, lane)| writer.builder.insert(vector, lane, at));
    }
    let mut whole = writer.number(carrier(ty), 0);
    for (at, &lane) in (0..).zip(&lanes) {
        // Poison in one lane must not spread to the others.
        let lane = writer.builder.emit(Op::Freeze, lane_type(ty), Flags::empty(), &[lane]);
        let lane = writer.resized(lane, carrier(ty), false);
        let raised = writer.with_number(BinaryOp::Shl, lane, at * i64::from(lane_bits(ty)));
        whole = writer.binary(BinaryOp::Or, whole, raised);
    }
    let vector = writer.builder.cast(CastOp::Bitcast, whole, ty);
    writer.lanes.insert(vector, lanes);
    vector
}
