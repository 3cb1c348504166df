//! Drops loops that are sure to end and leave nothing behind.

use crate::edit::{redefine, terminator};
use lanec_ir::{Body, Module, Op, Value};
use lanec_loops::alias::is_volatile;
use lanec_loops::{Evolution, Exit, Nest};

pub fn drop_idle_loops(module: &Module, body: &mut Body, nest: &Nest) -> bool {
    let is_idle = |inst: Value| {
        matches!(body[inst].op, Op::Jump(_) | Op::Branch(_))
            || !body[inst].op.properties().has_effect() && !is_volatile(body, inst)
    };
    let quiet: Vec<_> = nest.ids().filter(|&id| nest[id].is_innermost() && nest[id].insts(body).all(is_idle)).collect();
    if quiet.is_empty() || !nest.has_only_natural_cycles() {
        return false;
    }
    let live_outs = nest.live_outs(body);
    let mut evolution = Evolution::new(&module.types, body, nest);
    let idle = quiet.into_iter().filter(|&id| live_outs[id.index()].is_empty() && evolution.trips(id).is_some());
    let exits: Vec<Exit> = idle.filter_map(|id| nest[id].sole_exit()).collect();
    for exit in &exits {
        let branch = terminator(body, exit.from);
        redefine(&mut body[branch], Op::Jump(exit.to), &[]);
    }
    !exits.is_empty()
}
