//! Joins multiplications and additions that allow it into `llvm.fma`, as it does each `llvm.fmuladd`.
//!
//! It runs last, on exact use counts: fusing pays only when the multiplication goes away. Negations move onto the
//! operands, where they are exact, and back ends absorb them.

use crate::edit::redefine;
use lanec_ir::{BinaryOp, Body, Builder, Flags, Inst, Intrinsic, Op, Scalar, Value};

fn is_contractible_sum(inst: &Inst) -> bool {
    matches!(inst.op, Op::Binary(BinaryOp::FAdd | BinaryOp::FSub))
        && inst.flags.contains(Flags::CONTRACT)
        && matches!(inst.ty.element(), Some(Scalar::Float | Scalar::Double))
}

/// Whether `-(a * b + c)` may become `-a * b - c`, which differs when the sum is an exact zero.
fn negates_sum_freely(body: &Body, inst: &Inst) -> bool {
    matches!(inst.op, Op::FNeg) && (inst.flags | body[inst.args[0]].flags).contains(Flags::NSZ)
}

/// The value under any negation, and whether there was one.
fn unnegated(body: &Body, value: Value) -> (Value, bool) {
    if matches!(body[value].op, Op::FNeg) { (body[value].args[0], true) } else { (value, false) }
}

fn negated_if(builder: &mut Builder, negate: bool, value: Value) -> Value {
    match unnegated(builder.body, value) {
        _ if !negate => value,
        (operand, true) => operand,
        _ => builder.emit(Op::FNeg, builder.ty(value), Flags::empty(), &[value]),
    }
}

/// Gives whether anything changed; the multiplications are then left unused.
pub fn fuse_multiply_adds(body: &mut Body) -> bool {
    for inst in &mut body.values {
        if inst.op == Op::Intrinsic(Intrinsic::FMulAdd)
            && matches!(inst.ty.element(), Some(Scalar::Float | Scalar::Double))
        {
            inst.op = Op::Intrinsic(Intrinsic::Fma);
        }
    }
    if !body.insts().any(|inst| is_contractible_sum(&body[inst]) || negates_sum_freely(body, &body[inst])) {
        return false;
    }
    let uses = body.use_counts();
    // For each value, its uses by anything but such a sum in its own block.
    let mut other_uses = uses.clone();
    let mut home = vec![u32::MAX; uses.len()];
    for block in body.block_ids() {
        for &inst in &body[block].insts {
            home[inst.index()] = block.0;
            if !is_contractible_sum(&body[inst]) {
                continue;
            }
            for &arg in &body[inst].args {
                let (operand, is_negated) = unnegated(body, arg);
                if home[operand.index()] == block.0 && (!is_negated || uses[arg.index()] == 1) {
                    other_uses[operand.index()] -= 1;
                }
            }
        }
    }
    let fuser = Fuser { uses, other_uses };
    for block in body.block_ids() {
        for inst in std::mem::take(&mut body[block].insts) {
            let mut builder = Builder { at: body[inst].at, body, block };
            if let Some((args, flags)) = fuser.fused_operands(&mut builder, inst) {
                redefine(&mut body[inst], Op::Intrinsic(Intrinsic::Fma), &args);
                body[inst].flags = flags;
            }
            body[block].insts.push(inst);
        }
    }
    true
}

struct Fuser {
    uses: Vec<u32>,
    other_uses: Vec<u32>,
}

impl Fuser {
    fn fused_operands(&self, builder: &mut Builder, value: Value) -> Option<([Value; 3], Flags)> {
        let (body, inst) = (&*builder.body, &builder.body[value]);
        let ([a, b, c], negate_product, negate_addend, flags) = if negates_sum_freely(body, inst) {
            let sum = inst.args[0];
            if !matches!(body[sum].op, Op::Intrinsic(Intrinsic::Fma)) || self.uses.get(sum.index()) != Some(&1) {
                return None;
            }
            (body[sum].args[..].try_into().ok()?, true, true, body[sum].flags | Flags::NSZ)
        } else if is_contractible_sum(inst) {
            // The planner adds into the product's accumulators, which is cheaper still.
            if inst.args.iter().any(|&arg| matches!(body[arg].op, Op::Intrinsic(Intrinsic::MatrixMultiply))) {
                return None;
            }
            let subtracts = matches!(inst.op, Op::Binary(BinaryOp::FSub));
            let (side, (product, is_negated)) = (0..2)
                .map(|side| (side, unnegated(body, inst.args[side])))
                .filter(|(_, (product, _))| self.is_fusable_product(body, *product))
                .min_by_key(|(_, (product, _))| self.uses[product.index()])?;
            let operands = [body[product].args[0], body[product].args[1], inst.args[1 - side]];
            (operands, is_negated != (subtracts && side == 1), subtracts && side == 0, inst.flags & body[product].flags)
        } else {
            return None;
        };
        let (a, b) = if unnegated(body, b).1 { (b, a) } else { (a, b) };
        Some(([negated_if(builder, negate_product, a), b, negated_if(builder, negate_addend, c)], flags))
    }

    fn is_fusable_product(&self, body: &Body, value: Value) -> bool {
        matches!(body[value].op, Op::Binary(BinaryOp::FMul))
            && body[value].flags.contains(Flags::CONTRACT)
            && self.other_uses[value.index()] == 0
            && self.uses[value.index()] <= 2
    }
}
