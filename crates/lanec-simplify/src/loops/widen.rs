//! Gives a loop's `int` counter a 64-bit twin, from which indices need no extension.
//!
//! An index that is linear in a 64-bit variable can be strength-reduced later. `nsw` is what allows the extension to
//! move through arithmetic.

use crate::edit::{Replacements, insert_before_terminator};
use lanec_ir::{BinaryOp, Body, Builder, CastOp, Flags, Inst, IntPredicate, Op, Type, Value};
use lanec_loops::{Counter, LoopId, Nest};

/// How many operations may lie between a counter and its extension.
const MAX_DEPTH: u32 = 5;

struct Widener {
    /// For each counter and for its next value.
    twins: Vec<Option<Value>>,
}

fn is_exact_arithmetic(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    inst.flags.contains(Flags::NSW)
        && match inst.op {
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) => true,
            Op::Binary(BinaryOp::Shl) => body.splat(inst.args[1]).is_some_and(|count| count < 31),
            _ => false,
        }
}

fn reaches_phi(body: &Body, value: Value, depth: u32) -> bool {
    matches!(body[value].op, Op::Phi(_))
        || depth > 0
            && is_exact_arithmetic(body, value)
            && body[value].args.iter().any(|&arg| reaches_phi(body, arg, depth - 1))
}

/// Gives whether anything changed. Twins that prove useless are left unused.
pub fn widen_counters(body: &mut Body, nest: &Nest) -> bool {
    let is_extension = |body: &Body, value: Value| {
        body[value].op == Op::Cast(CastOp::SExt)
            && body[value].ty == Type::I64
            && body[body[value].args[0]].ty == Type::I32
    };
    let in_loops = || nest.ids().filter(|&id| nest[id].parent.is_none()).flat_map(|id| nest[id].insts(body));
    if !in_loops().any(|inst| is_extension(body, inst) && reaches_phi(body, body[inst].args[0], MAX_DEPTH)) {
        return false;
    }
    let mut widener = Widener { twins: vec![None; body.values.len()] };
    if nest.ids().map(|id| widener.add_twins(body, nest, id)).sum::<usize>() == 0 {
        return false;
    }
    let mut replacements = Replacements::default();
    for &block in &nest.cfg.order {
        for inst in std::mem::take(&mut body[block].insts) {
            let mut builder = Builder { at: body[inst].at, body, block };
            let (op, args) = (builder.body[inst].op.clone(), builder.body[inst].args.clone());
            if is_extension(builder.body, inst) && widener.reaches_counter(builder.body, args[0], MAX_DEPTH) {
                replacements.set(inst, widener.extended(&mut builder, args[0], MAX_DEPTH));
            } else if let Op::ICmp(predicate) = op
                && (predicate.is_signed() || matches!(predicate, IntPredicate::Eq | IntPredicate::Ne))
                && widener.twin(args[0]).is_some()
            {
                let wide = [0, 1].map(|side| widener.extended(&mut builder, args[side], 0));
                body[inst].args = wide[..].into();
            }
            body[block].insts.push(inst);
            if let Some(twin) = widener.twin(inst) {
                body[block].insts.push(twin);
            }
        }
    }
    replacements.apply(body);
    true
}

impl Widener {
    fn twin(&self, value: Value) -> Option<Value> {
        *self.twins.get(value.index())?
    }

    /// Counts the counters. Their twins are in no block yet.
    fn add_twins(&mut self, body: &mut Body, nest: &Nest, id: LoopId) -> usize {
        let header = nest[id].header;
        let &[entry, latch] = nest.cfg.predecessors(header) else { return 0 };
        let mut count = 0;
        for phi in nest[id].phis(body).filter(|&phi| body[phi].ty == Type::I32).collect::<Vec<_>>() {
            let Some(counter) = Counter::of(body, nest, id, phi).filter(|counter| counter.is_signed) else { continue };
            let Some(step) = counter.constant_step(body) else { continue };
            let Counter { start, next, .. } = counter;
            let start = body.add(Inst::new(Op::Cast(CastOp::SExt), Type::I64, &[start]));
            insert_before_terminator(body, entry, start);
            let step = Builder::new(body, header).bits(Type::I64, step as u64);
            let wide = body.add(Inst::new(Op::Phi(vec![entry, latch]), Type::I64, &[start]));
            let wide_next = body.add(Inst::new(Op::Binary(BinaryOp::Add), Type::I64, &[wide, step]));
            body[wide].args.push(wide_next);
            (self.twins[phi.index()], self.twins[next.index()]) = (Some(wide), Some(wide_next));
            count += 1;
        }
        count
    }

    fn reaches_counter(&self, body: &Body, value: Value, depth: u32) -> bool {
        self.twin(value).is_some()
            || depth > 0
                && is_exact_arithmetic(body, value)
                && body[value].args.iter().any(|&arg| self.reaches_counter(body, arg, depth - 1))
    }

    fn extended(&self, builder: &mut Builder, value: Value, depth: u32) -> Value {
        if let Some(twin) = self.twin(value) {
            return twin;
        }
        if !self.reaches_counter(builder.body, value, depth) {
            return builder.cast(CastOp::SExt, value, Type::I64);
        }
        let operands = [0, 1].map(|side| self.extended(builder, builder.body[value].args[side], depth - 1));
        builder.emit(builder.body[value].op.clone(), Type::I64, Flags::empty(), &operands)
    }
}
