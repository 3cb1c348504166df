//! Loads, before a loop, what a load in it will find in the first trip.

use crate::edit::{duplicate, incoming, insert_before_terminator};
use lanec_ir::{Block, Body, Op, Value};
use lanec_loops::{LoopId, Nest};

/// How many operations may lie between an address and the loop's phis.
const MAX_ADDRESS_DEPTH: u32 = 8;

/// Whether the load's address follows from the header's phis and invariants alone.
pub fn can_compute_before(body: &Body, nest: &Nest, id: LoopId, load: Value) -> bool {
    follows_from_phis(body, nest, id, body[load].args[0], MAX_ADDRESS_DEPTH)
}

fn follows_from_phis(body: &Body, nest: &Nest, id: LoopId, value: Value, depth: u32) -> bool {
    match body[value].op {
        _ if nest.is_invariant(id, value) => true,
        Op::Phi(_) => nest.home(value) == nest[id].header,
        ref op => {
            depth > 0
                && op.properties().may_speculate()
                && body[value].args.iter().all(|&arg| follows_from_phis(body, nest, id, arg, depth - 1))
        }
    }
}

pub fn as_in_first_trip(body: &mut Body, nest: &Nest, id: LoopId, preheader: Block, value: Value) -> Value {
    if nest.is_invariant(id, value) {
        return value;
    }
    if matches!(body[value].op, Op::Phi(_)) {
        return incoming(body, value, preheader);
    }
    let mut inst = duplicate(&body[value]);
    inst.args.iter_mut().for_each(|arg| *arg = as_in_first_trip(body, nest, id, preheader, *arg));
    let copy = body.add(inst);
    insert_before_terminator(body, preheader, copy);
    copy
}
