//! Uses the ranges of integers to decide comparisons and checks for overflow, and to make divisions cheaper.

use crate::edit::{Replacements, lane_bits, redefine};
use lanec_ir::{BinaryOp, Body, Builder, CastOp, Flags, Intrinsic, Op, Scalar, Type, Value};
use lanec_loops::{Nest, Range, Ranges};
use rustc_hash::FxHashSet;

/// Gives whether anything changed.
pub fn apply_ranges(body: &mut Body, nest: &Nest) -> bool {
    let ranges = Ranges::new(body, nest);
    let mut replacements = Replacements::default();
    let mut has_changed = false;
    let flags = body.insts().filter(|&inst| matches!(body[inst].op, Op::ExtractValue(_)) && body[inst].ty == Type::I1);
    let heeded: FxHashSet<Value> = flags.map(|flag| body[flag].args[0]).collect();
    for &block in &nest.cfg.order {
        for inst in std::mem::take(&mut body[block].insts) {
            let mut builder = Builder { at: body[inst].at, body, block };
            let outcome = match builder.body[inst].op {
                Op::ExtractValue(_) => {
                    without_check(&mut builder, &ranges, &heeded, inst).map(|plain| replacements.set(inst, plain))
                }
                _ => apply(&mut builder, &ranges, inst, &mut replacements),
            };
            has_changed |= outcome.is_some();
            body[block].insts.push(inst);
        }
    }
    replacements.apply(body);
    has_changed
}

fn apply(builder: &mut Builder, ranges: &Ranges, value: Value, replacements: &mut Replacements) -> Option<()> {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    if let (Op::Cast(CastOp::UiToFp), &[number]) = (&builder.body[value].op, &builder.body[value].args[..]) {
        // Targets convert signed numbers more readily.
        let is_signed =
            matches!(builder.ty(number), Type::I32 | Type::I64) && ranges.get(builder.body, number).is_natural();
        builder.body[value].op = Op::Cast(is_signed.then_some(CastOp::SiToFp)?);
        builder.body[value].flags = Flags::empty();
        return Some(());
    }
    if let (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[narrow]) =
        (&builder.body[value].op, &builder.body[value].args[..])
    {
        let (Op::Cast(CastOp::Trunc), &[wide]) = (&builder.body[narrow].op, &builder.body[narrow].args[..]) else {
            return None;
        };
        let range = ranges.get(builder.body, wide);
        let needed = if *op == CastOp::SExt {
            range.signed_bits()
        } else {
            Some(range.bits()).filter(|_| range.is_natural())?
        };
        let is_whole = builder.ty(wide) == builder.ty(value)
            && needed <= lane_bits(builder.ty(narrow))
            && lane_bits(builder.ty(wide)) <= 64;
        return is_whole.then(|| replacements.set(value, wide));
    }
    let &[left, right] = &builder.body[value].args[..] else { return None };
    if !matches!(builder.ty(left), Type::Scalar(Scalar::Int(2..=64))) {
        return None;
    }
    let operands = [left, right].map(|operand| ranges.get(builder.body, operand));
    let are_natural = operands.iter().all(|range| range.is_natural());
    match builder.body[value].op {
        Op::ICmp(predicate) => {
            let outcome = operands[0].decides(predicate, operands[1])?;
            replacements.set(value, builder.bits(Type::I1, outcome.into()));
        }
        Op::Binary(op @ (SDiv | SRem)) if are_natural => {
            builder.body[value].op = Op::Binary(if op == SDiv { UDiv } else { URem });
        }
        Op::Binary(op @ (UDiv | URem)) if are_natural && builder.ty(value) == Type::I64 => {
            if operands.iter().any(|range| range.bits() > 32) {
                return None;
            }
            let [left, right] = [left, right].map(|operand| builder.cast(CastOp::Trunc, operand, Type::I32));
            let narrow = builder.binary(op, Flags::empty(), left, right);
            redefine(&mut builder.body[value], Op::Cast(CastOp::ZExt), &[narrow]);
            builder.body[value].flags = Flags::empty();
        }
        _ => return None,
    }
    Some(())
}

/// A member of the result of checked arithmetic that can't overflow, or whose check is not `heeded`.
fn without_check(builder: &mut Builder, ranges: &Ranges, heeded: &FxHashSet<Value>, member: Value) -> Option<Value> {
    use Intrinsic::*;
    let pair = builder.body[member].args[0];
    let checked = &builder.body[pair];
    let (&Op::Intrinsic(intrinsic), &[left, right]) = (&checked.op, &checked.args[..]) else { return None };
    let Type::Scalar(Scalar::Int(bits @ 2..=64)) = builder.ty(left) else { return None };
    let (op, exact): (_, fn(i128, i128) -> i128) = match intrinsic {
        SAddOverflow | UAddOverflow => (BinaryOp::Add, |a, b| a + b),
        SSubOverflow | USubOverflow => (BinaryOp::Sub, |a, b| a - b),
        SMulOverflow | UMulOverflow => (BinaryOp::Mul, |a, b| a * b),
        _ => return None,
    };
    let [first, second] = [left, right].map(|operand| ranges.get(builder.body, operand));
    let is_signed = matches!(intrinsic, SAddOverflow | SSubOverflow | SMulOverflow);
    let Range { low, high } = Range::full(bits.into());
    let room = i128::from(if is_signed { low } else { 0 })..=i128::from(high);
    let ends = |range: Range| [range.low, range.high].map(i128::from);
    let fits = ends(first).iter().all(|&a| ends(second).iter().all(|&b| room.contains(&exact(a, b))));
    let are_as_read = is_signed || first.is_natural() && second.is_natural();
    if !(fits && are_as_read) {
        return (!heeded.contains(&pair)).then(|| builder.binary(op, Flags::empty(), left, right));
    }
    Some(if builder.ty(member) == Type::I1 {
        builder.bits(Type::I1, 0)
    } else {
        builder.binary(op, Flags::NSW, left, right)
    })
}
