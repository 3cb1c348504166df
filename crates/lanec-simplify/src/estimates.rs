//! Divides by a square root with an estimate and one step of Newton's method, where the flags allow that.
//!
//! Only AVX-512 does so: its divider is slow for whole registers, and its estimate is right for subnormals too.

use crate::edit::redefine;
use lanec_ir::{BinaryOp, Body, Builder, Flags, Intrinsic, Op, Scalar, Type, Value};
use lanec_target::{Features, Target};

const APPROXIMATE: Flags = Flags::AFN.union(Flags::NINF);

/// Gives whether anything changed; the roots are then left unused.
pub fn estimate_roots(body: &mut Body, target: &Target) -> bool {
    let is_division = |body: &Body, value: Value| {
        let inst = &body[value];
        inst.op == Op::Binary(BinaryOp::FDiv)
            && inst.flags.contains(APPROXIMATE | Flags::ARCP)
            && matches!(inst.ty, Type::Vector(Scalar::Float, 8..))
    };
    if !target.has(Features::AVX512) || !body.insts().any(|inst| is_division(body, inst)) {
        return false;
    }
    let uses = body.use_counts();
    let mut has_changed = false;
    for block in body.block_ids() {
        for inst in std::mem::take(&mut body[block].insts) {
            if is_division(body, inst) {
                has_changed |= rewrite(&mut Builder { at: body[inst].at, body, block }, &uses, inst).is_some();
            }
            body[block].insts.push(inst);
        }
    }
    has_changed
}

fn rewrite(builder: &mut Builder, uses: &[u32], division: Value) -> Option<()> {
    let body = &*builder.body;
    let &[dividend, divisor] = &body[division].args[..] else { return None };
    let squared = |root: Value| {
        let is_root = body[root].op == Op::Intrinsic(Intrinsic::Sqrt) && body[root].flags.contains(APPROXIMATE);
        (is_root && uses[root.index()] == 1).then(|| body[root].args[0])
    };
    // The divisor is the root of `square`, perhaps times a factor.
    let (square, factor) = match (&body[divisor].op, &body[divisor].args[..]) {
        (Op::Binary(BinaryOp::FMul), &[left, right])
            if (body[divisor].flags & body[division].flags).contains(Flags::REASSOC) && uses[divisor.index()] == 1 =>
        {
            [(left, right), (right, left)]
                .into_iter()
                .find_map(|(root, factor)| Some((squared(root)?, Some(factor))))?
        }
        _ => (squared(divisor)?, None),
    };
    let reciprocal = reciprocal_root(builder, square);
    let mut product = |left: Value, right: Value| builder.binary(BinaryOp::FMul, Flags::empty(), left, right);
    let (op, args) = match factor {
        None => (BinaryOp::FMul, [dividend, reciprocal]),
        Some(factor) if factor == square => {
            (BinaryOp::FMul, [product(dividend, reciprocal), product(reciprocal, reciprocal)])
        }
        Some(factor) => (BinaryOp::FDiv, [product(dividend, reciprocal), factor]),
    };
    redefine(&mut builder.body[division], Op::Binary(op), &args);
    Some(())
}

/// `e * (1.5 - 0.5 * x * e * e)`, which doubles the 14 bits of the estimate `e`.
fn reciprocal_root(builder: &mut Builder, square: Value) -> Value {
    let ty = builder.ty(square);
    let [three, half] = [-3f32, -0.5].map(|number| builder.bits(ty, number.to_bits().into()));
    let estimate = builder.intrinsic(Intrinsic::ReciprocalRootEstimate, ty, Flags::empty(), &[square]);
    let root = builder.binary(BinaryOp::FMul, Flags::empty(), square, estimate);
    let error = builder.intrinsic(Intrinsic::Fma, ty, Flags::empty(), &[root, estimate, three]);
    let scaled = builder.binary(BinaryOp::FMul, Flags::empty(), estimate, half);
    builder.binary(BinaryOp::FMul, Flags::empty(), scaled, error)
}
