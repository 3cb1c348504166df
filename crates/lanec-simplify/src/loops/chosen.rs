//! Carries the element at a chosen index along with that index.
//!
//! `if (x[i] < x[best]) best = i` reads `x[best]` again on every trip. As a second phi, it waits for no load, and the
//! vectoriser sees a minimum with its index.

use super::first_trip::{as_in_first_trip, can_compute_before};
use super::summary::Summary;
use crate::edit::{Replacements, insert_before_terminator};
use lanec_ir::{Body, Inst, Module, Op, Signature, Value};
use lanec_loops::alias::{Aliases, Footprint, is_volatile};
use lanec_loops::{LoopId, Nest};

const MAX_LOADS: usize = 16;
const MAX_ADDRESS_DEPTH: u32 = 6;

/// A phi that a select may replace by an offer.
#[derive(Clone, Copy)]
struct Index {
    phi: Value,
    select: Value,
    offer: Value,
}

pub fn carry_chosen_elements(module: &Module, signature: &Signature, body: &mut Body, nest: &Nest) -> bool {
    let mut aliases = None;
    let mut found = Vec::new();
    for id in nest.ids().filter(|&id| nest[id].is_innermost() && nest[id].preheader.is_some()) {
        let is_plain_load = |&inst: &Value| {
            matches!(body[inst].op, Op::Load(_))
                && !is_volatile(body, inst)
                && nest.is_on_every_trip(id, nest.home(inst))
        };
        for index in nest[id].phis(body).filter_map(|phi| chosen_index(body, nest, id, phi)).take(MAX_LOADS) {
            let loads: Vec<Value> = nest[id].insts(body).filter(is_plain_load).take(MAX_LOADS).collect();
            let pairs = loads.iter().flat_map(|&kept| loads.iter().map(move |&offered| (kept, offered)));
            for (kept, offered) in pairs.filter(|&(kept, offered)| {
                kept != offered && is_same_but_for(body, nest, id, index, [kept, offered], MAX_ADDRESS_DEPTH)
            }) {
                let aliases = aliases.get_or_insert_with(|| Aliases::new(module, signature, body));
                let summary = Summary::of(body, nest, id, aliases);
                let is_unwritten = |load: Value| matches!(aliases.reads(body, load), Footprint::At(place) if !summary.may_write(aliases, &place.anywhere_in_object()));
                if is_unwritten(kept)
                    && is_unwritten(offered)
                    && summary.is_sure_to_run(nest, nest.home(kept))
                    && can_compute_before(body, nest, id, kept)
                {
                    found.push((id, index, kept, offered));
                }
            }
        }
    }
    found.dedup_by_key(|&mut (_, _, kept, _)| kept);
    let mut replacements = Replacements::default();
    for &(id, index, kept, offered) in &found {
        let (Some(preheader), Some(latch)) = (nest[id].preheader, nest[id].latch) else { continue };
        let first = as_in_first_trip(body, nest, id, preheader, kept);
        let Inst { ty, at, .. } = body[kept];
        let phi = body.add(Inst { at, ..Inst::new(Op::Phi(vec![preheader, latch]), ty, &[first]) });
        let [condition, yes, _] = body[index.select].args[..] else { continue };
        let args = if yes == index.offer { [condition, offered, phi] } else { [condition, phi, offered] };
        let next = body.add(Inst { at, ..Inst::new(Op::Select, ty, &args) });
        body[phi].args.push(next);
        body[nest[id].header].insts.insert(0, phi);
        insert_before_terminator(body, latch, next);
        replacements.set(kept, phi);
    }
    replacements.apply(body);
    !found.is_empty()
}

fn chosen_index(body: &Body, nest: &Nest, id: LoopId, phi: Value) -> Option<Index> {
    let (_, select) = nest[id].start_and_next(body, phi)?;
    let (Op::Select, &[_, yes, no]) = (&body[select].op, &body[select].args[..]) else { return None };
    ((yes == phi) != (no == phi) && !body[phi].ty.is_vector()).then_some(Index {
        phi,
        select,
        offer: if yes == phi { no } else { yes },
    })
}

/// Whether the second is computed from the offer just as the first is from the phi, and otherwise from invariants.
fn is_same_but_for(
    body: &Body,
    nest: &Nest,
    id: LoopId,
    index: Index,
    [kept, offered]: [Value; 2],
    depth: u32,
) -> bool {
    if kept == index.phi || nest.is_invariant(id, kept) {
        return offered == if kept == index.phi { index.offer } else { kept };
    }
    let (first, second) = (&body[kept], &body[offered]);
    let is_step = first.op.properties().may_speculate() || depth == MAX_ADDRESS_DEPTH;
    let is_alike = |(&own, &other): (&Value, &Value)| is_same_but_for(body, nest, id, index, [own, other], depth - 1);
    depth > 0
        && is_step
        && first.op == second.op
        && first.ty == second.ty
        && first.args.len() == second.args.len()
        && first.args.iter().zip(&second.args).all(is_alike)
}
