//! Hands what one trip stores to the load of the next in a register.
//!
//! That takes the way through memory off a recurrence's critical path, and shows the vectoriser a running sum.

use super::first_trip::{as_in_first_trip, can_compute_before};
use super::summary::Summary;
use crate::edit::Replacements;
use lanec_ir::{Body, Inst, Module, Op, Signature, Value};
use lanec_loops::alias::{Aliases, Footprint};
use lanec_loops::{Atom, Evolution, Nest, Stream, Streams};

const MAX_ACCESSES: usize = 64;
/// Eight registers of the narrowest kind.
const MAX_BYTES: i64 = 128;

pub fn forward_stores(module: &Module, signature: &Signature, body: &mut Body, nest: &Nest) -> bool {
    let aliases = Aliases::new(module, signature, body);
    let mut evolution = Evolution::new(&module.types, body, nest);
    let mut handovers = Vec::new();
    for id in nest.ids().filter(|&id| nest.has_acyclic_trips(id) && nest[id].preheader.is_some()) {
        let mut writers =
            nest[id].insts(body).filter(|&inst| aliases.writes(body, inst) != Footprint::Nothing).peekable();
        if writers.peek().is_none() || !writers.all(|inst| matches!(body[inst].op, Op::Store(_))) {
            continue;
        }
        let streams = evolution.streams(id, &aliases);
        if streams.list.len() > MAX_ACCESSES || !streams.assumptions.is_empty() {
            continue;
        }
        let summary = Summary::of(body, nest, id, &aliases);
        for (index, load) in streams.list.iter().enumerate().filter(|(_, stream)| !stream.is_write) {
            let family = &streams.families[load.family];
            if let Some(store) = store_of_last_trip(&streams, index, &aliases)
                && evolution.is_invariant(id, &family.address.split(Atom::Trip(id)).0)
                && summary.is_sure_to_run(nest, nest.home(load.inst))
                && nest.is_on_every_trip(id, nest.home(store))
                && can_compute_before(body, nest, id, load.inst)
            {
                handovers.push((id, load.inst, store));
            }
        }
    }
    let mut replacements = Replacements::default();
    for &(id, load, store) in &handovers {
        let (Some(preheader), Some(latch)) = (nest[id].preheader, nest[id].latch) else { continue };
        let first = as_in_first_trip(body, nest, id, preheader, load);
        let phi = Inst::new(Op::Phi(vec![preheader, latch]), body[load].ty, &[first, body[store].args[0]]);
        let phi = body.add(Inst { at: body[load].at, ..phi });
        body[nest[id].header].insts.insert(0, phi);
        replacements.set(load, phi);
    }
    replacements.apply(body);
    !handovers.is_empty()
}

/// The store that wrote what a load reads, one trip earlier, if nothing between them may have written there.
fn store_of_last_trip(streams: &Streams, index: usize, aliases: &Aliases) -> Option<Value> {
    let load = &streams.list[index];
    let step = streams.families[load.family].constant_step().filter(|_| load.bytes <= MAX_BYTES)?;
    let is_source = |store: &Stream| {
        store.is_write && store.family == load.family && store.ty == load.ty && store.offset - step == load.offset
    };
    let source = streams.list.iter().rposition(is_source)?;
    let disturbs = |other: &Stream, lag: i64| {
        let start = other.offset - lag;
        let is_clear =
            other.family == load.family && (start + other.bytes <= load.offset || load.offset + load.bytes <= start);
        other.is_write && !is_clear && aliases.may_overlap(&other.location, &load.location)
    };
    let is_disturbed = streams.list[source + 1..].iter().any(|other| disturbs(other, step))
        || streams.list[..index].iter().any(|other| disturbs(other, 0));
    (!is_disturbed).then_some(streams.list[source].inst)
}
