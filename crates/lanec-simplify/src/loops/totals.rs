//! Adds a vector's lanes once, after a loop, where the loop adds them to a total on every trip.
//!
//! That is what a nest is left with when its inner loop was just one vector long.

use crate::edit::{Replacements, lane_bits, redefine};
use lanec_ir::{BinaryOp, Body, Builder, CastOp, Flags, Inst, Intrinsic, Op, Value};
use lanec_loops::{LoopId, Nest, split_edge};

struct Total {
    id: LoopId,
    phi: Value,
    start: Value,
    next: Value,
    /// The `vector.reduce.add` of a trip.
    lanes: Value,
}

pub fn defer_totals(body: &mut Body, nest: &Nest) -> bool {
    let is_open = |id: LoopId| nest[id].sole_exit().is_some();
    let mut totals: Vec<Total> = nest
        .ids()
        .filter(|&id| is_open(id))
        .flat_map(|id| nest[id].phis(body).map(move |phi| (id, phi)))
        .filter_map(|(id, phi)| total(body, nest, id, phi))
        .collect();
    if totals.is_empty() {
        return false;
    }
    let users = lanec_loops::Users::new(body);
    totals.retain(|total| {
        let inside = users.of(total.next).iter().filter(|&&user| !nest.is_invariant(total.id, user));
        users.of(total.phi) == [total.next] && inside.eq(&[total.phi])
    });
    let mut replacements = Replacements::default();
    for same_loop in totals.chunk_by(|first, second| first.id == second.id) {
        let Some(exit) = nest[same_loop[0].id].sole_exit() else { continue };
        let after = split_edge(body, exit.from, exit.to);
        for total in same_loop {
            let result = crate::edit::before_terminator(body, after, |builder| defer(builder, nest, total));
            replacements.set(total.next, result);
        }
    }
    replacements.apply(body);
    !totals.is_empty()
}

fn total(body: &Body, nest: &Nest, id: LoopId, phi: Value) -> Option<Total> {
    let (start, next) = nest[id].start_and_next(body, phi)?;
    let (Op::Binary(BinaryOp::Add), &[left, right]) = (&body[next].op, &body[next].args[..]) else { return None };
    let term = if left == phi { right } else { Some(left).filter(|_| right == phi)? };
    let lanes = if body[term].op == Op::Cast(CastOp::Trunc) { body[term].args[0] } else { term };
    let is_total = body[lanes].op == Op::Intrinsic(Intrinsic::ReduceAdd) && body[body[lanes].args[0]].ty.bits() <= 512;
    (is_total && nest.loop_of(next) == Some(id) && lane_bits(body[lanes].ty) <= 64).then_some(Total {
        id,
        phi,
        start,
        next,
        lanes,
    })
}

/// The phi becomes the vector of sums. The builder is after the loop.
fn defer(builder: &mut Builder, nest: &Nest, total: &Total) -> Value {
    let (vector, wide) = (builder.body[total.lanes].args[0], builder.ty(total.lanes));
    let (narrow, ty) = (builder.ty(total.phi), builder.ty(vector));
    let zero = builder.bits(ty, 0);
    let sums = builder.body.add(Inst::new(Op::Binary(BinaryOp::Add), ty, &[total.phi, vector]));
    let block = &mut builder.body[nest.home(total.next)];
    block.insts.iter_mut().filter(|inst| **inst == total.next).for_each(|inst| *inst = sums);
    let phi = &mut builder.body[total.phi];
    let args: Vec<Value> = phi.args.iter().map(|&arg| if arg == total.next { sums } else { zero }).collect();
    redefine(phi, phi.op.clone(), &args);
    phi.ty = ty;

    let all = builder.intrinsic(Intrinsic::ReduceAdd, wide, Flags::empty(), &[sums]);
    let all = if wide == narrow { all } else { builder.cast(CastOp::Trunc, all, narrow) };
    builder.binary(BinaryOp::Add, Flags::empty(), total.start, all)
}
