//! Takes the multiplication off a sum that a small loop waits for, where an addition is quicker than a fused one.

use crate::edit::redefine;
use lanec_ir::{BinaryOp, Body, Flags, Inst, Intrinsic, Op, Value};
use lanec_loops::Nest;
use lanec_target::Target;

/// A loop with more sums than this keeps the ports busy as it is.
const MAX_SUMS: usize = 2;

pub fn shorten_chains(body: &mut Body, nest: &Nest, target: &Target) {
    let tuning = &target.tuning;
    if tuning.add_latency >= tuning.fma_latency {
        return;
    }
    for id in nest.ids().filter(|&id| nest[id].blocks.len() == 1) {
        let block = nest[id].header;
        let sum_of = |phi: Value| {
            let (_, next) = nest[id].start_and_next(body, phi)?;
            let is_sum = body[next].op == Op::Intrinsic(Intrinsic::FMulAdd) && body[next].args[2] == phi;
            (is_sum && !body[next].ty.is_vector() && !body[next].args[..2].contains(&phi)).then_some(next)
        };
        let sums: Vec<Value> = nest[id].phis(body).filter_map(sum_of).collect();
        let is_waiting = body[block].insts.len() <= usize::from(tuning.issue_width * tuning.add_latency);
        if sums.len() > MAX_SUMS || !is_waiting {
            continue;
        }
        for sum in sums {
            let Some(position) = body[block].insts.iter().position(|&inst| inst == sum) else { continue };
            let Inst { ty, flags, at, ref args, .. } = body[sum];
            let total = args[2];
            let flags = flags - Flags::CONTRACT;
            let product = Inst { flags, at, ..Inst::new(Op::Binary(BinaryOp::FMul), ty, &args[..2]) };
            let product = body.add(product);
            body[block].insts.insert(position, product);
            redefine(&mut body[sum], Op::Binary(BinaryOp::FAdd), &[total, product]);
            body[sum].flags = flags;
        }
    }
}
