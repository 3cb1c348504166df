//! What a loop costs as it is.

use super::work::{Work, latency};
use crate::facts::Facts;
use lanec_ir::{Op, Value};
use lanec_loops::{Counter, LoopId};
use rustc_hash::FxHashMap;

/// How often a branch on data is taken to be mispredicted.
const MISPREDICTED_SHARE: f32 = 0.05;

/// For one trip, without its inner loops.
pub fn trip_cycles(facts: &Facts, id: LoopId) -> f32 {
    let Facts { body, nest, target, .. } = *facts;
    let mut always = Work::default();
    let mut sometimes = Work::default();
    let mut forks = 0.0;
    for &block in nest[id].blocks.iter().filter(|&&block| nest.innermost(block) == Some(id)) {
        let work = if nest.is_on_every_trip(id, block) { &mut always } else { &mut sometimes };
        body[block].insts.iter().for_each(|&inst| work.add_scalar(target, body, inst));
        let ways = body.successors(block).iter().filter(|&&to| nest.contains(id, to)).count();
        forks += f32::from(ways > 1);
    }
    let throughput = always.cycles(target, 1.0).max(1.0) + 0.5 * sometimes.cycles(target, 1.0);
    throughput.max(chain_cycles(facts, id, |_| true))
        + forks * MISPREDICTED_SHARE * f32::from(target.tuning.mispredict_latency)
}

/// How many trips of an innermost loop to do in one, so that its own counting is a small part of it.
pub fn scalar_copies(facts: &Facts, id: LoopId) -> u32 {
    let mut work = Work::default();
    facts.nest[id].insts(facts.body).for_each(|inst| work.add_scalar(facts.target, facts.body, inst));
    let is_waiting = chain_cycles(facts, id, |_| true) > 2.0 * work.cycles(facts.target, 1.0);
    match work.operations() {
        _ if is_waiting || work.divider_cycles + work.stalls > 0.0 => 1,
        ..=10.0 => 4,
        ..=20.0 => 2,
        _ => 1,
    }
}

/// The longest way from some phis of the header to their next values.
pub fn chain_cycles(facts: &Facts, id: LoopId, is_counted: impl Fn(Value) -> bool) -> f32 {
    let Facts { body, nest, target, .. } = *facts;
    let phis = nest[id].phis(body).filter(|&phi| is_counted(phi) && Counter::of(body, nest, id, phi).is_none());
    let mut depths: FxHashMap<Value, f32> = phis.map(|phi| (phi, 0.0)).collect();
    if depths.is_empty() {
        return 0.0;
    }
    let nexts: Vec<Value> = depths.keys().filter_map(|&phi| Some(nest[id].start_and_next(body, phi)?.1)).collect();
    for value in nest[id]
        .insts(body)
        .filter(|&value| !matches!(body[value].op, Op::Phi(_)) || nest.home(value) != nest[id].header)
    {
        if let Some(ready) = body[value].args.iter().filter_map(|arg| depths.get(arg).copied()).reduce(f32::max) {
            depths.insert(value, ready + latency(target, &body[value]));
        }
    }
    nexts.iter().filter_map(|next| depths.get(next).copied()).fold(0.0, f32::max)
}
