//! Spells out short loops of a known length.
//!
//! A front end fills and reads small matrices and arrays in such loops. Once the indices are constants, those can
//! leave memory.

use crate::copies::Copy;
use crate::edit::{incoming, redefine, terminator};
use lanec_ir::{BinaryOp, Block, Body, CastOp, Class, Intrinsic, Module, Op, Value};
use lanec_loops::{Atom, Evolution, Loop, LoopId, Nest};
use std::cell::LazyCell;

/// The most instructions that a loop may become.
const MAX_SIZE: usize = 128;
/// The same for one that indexes a stack slot or a vector, or that asks for it.
const MAX_WANTED_SIZE: usize = 1000;
/// A loop with this many trips may fill a vector.
const VECTOR_TRIPS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Unrolling {
    /// Leaves the loops that the vectoriser may want, and those whose vector sums may be regrouped.
    BeforeVectors,
    Last,
}

/// `budget` is how many instructions may yet be added to the function.
pub fn unroll(module: &Module, body: &mut Body, nest: &Nest, unrolling: Unrolling, budget: &mut usize) -> bool {
    let mut evolution = Evolution::new(&module.types, body, nest);
    let mut chosen: Vec<(LoopId, usize)> = Vec::new();
    // A loop waits for the next round if one inside it is spelled out in this.
    let mut must_wait = vec![false; nest.ids().len()];
    // An array whose life starts in a loop does best as scalars, with that loop across the lanes.
    let has_temporaries =
        LazyCell::new(|| body.insts().any(|inst| body[inst].op == Op::Intrinsic(Intrinsic::LifetimeStart)));
    for id in nest.ids().rev() {
        let Some(trips) = evolution.constant_trips(id).filter(|_| !must_wait[id.index()]) else { continue };
        let trips = usize::try_from(trips).unwrap_or(usize::MAX);
        let size = nest[id]
            .insts(body)
            .filter(|&inst| !folds_away(body, inst))
            .count()
            .max(nest[id].size(body) / 3)
            .max(1)
            .saturating_mul(trips);
        if unrolling == Unrolling::BeforeVectors && accumulates_vectors(&mut evolution, id, trips) && !*has_temporaries
        {
            continue;
        }
        if trips == 1 || size <= most_size(module, body, &nest[id], trips, unrolling).min(*budget) {
            *budget = budget.saturating_sub(size);
            nest.outward(Some(id)).for_each(|outer| must_wait[outer.index()] = true);
            chosen.push((id, trips));
        }
    }
    for &(id, trips) in &chosen {
        spell_out(body, &nest[id], trips);
    }
    !chosen.is_empty()
}

fn most_size(module: &Module, body: &Body, own: &Loop, trips: usize, unrolling: Unrolling) -> usize {
    let is_early = unrolling == Unrolling::BeforeVectors;
    // Two trips of the vectoriser's widest loop may be all that keeps an array on the stack.
    let most_bits = if !is_early && trips == 2 { 1024 } else { 512 };
    let Some(latch) = own.latch.filter(|_| own.insts(body).all(|inst| is_light(body, inst, most_bits))) else {
        return 0;
    };
    let hints = module.metadata.loop_hints(&body[terminator(body, latch)]);
    if hints.unroll == Some(false) || hints.is_vectorized || is_early && hints.vectorize == Some(true) {
        0
    } else if hints.unroll == Some(true) || own.insts(body).any(|inst| indexes_local(body, inst)) {
        MAX_WANTED_SIZE
    } else if !own.is_innermost()
        || is_early && (may_fill_vector(body, own, trips) || own.phis(body).any(|phi| body[phi].ty.is_vector()))
    {
        0
    } else {
        MAX_SIZE
    }
}

/// Whether it updates an array on the stack in whole vectors, which then go from trip to trip of the loops around it.
/// A few scalars in a loop of one block are packed as well, and leave that loop more ways to go across the lanes.
fn accumulates_vectors(evolution: &mut Evolution, id: LoopId, trips: usize) -> bool {
    let Evolution { body, nest, .. } = *evolution;
    let (own, Some(parent)) = (&nest[id], nest[id].parent) else { return false };
    let would_be_packed = trips < 4 * VECTOR_TRIPS && nest[parent].parent.is_none() && nest[parent].blocks.len() <= 3;
    if would_be_packed || !trips.is_multiple_of(VECTOR_TRIPS) || own.blocks.len() > 1 || own.phis(body).count() > 1 {
        return false;
    }
    let (mut loaded, mut updates) = (Vec::new(), false);
    let is_consecutive = own.insts(body).all(|inst| {
        let (address, ty, is_load) = match (&body[inst].op, &body[inst].args[..]) {
            (Op::Load(_), &[address]) => (address, body[inst].ty, true),
            (Op::Store(_), &[value, address]) => (address, body[value].ty, false),
            _ => return !body[inst].ty.is_vector(),
        };
        if indexes_local(body, address) {
            updates |= !is_load && loaded.contains(&address);
            loaded.push(address);
        }
        let (start, step) = evolution.of(address, own.header).split(Atom::Trip(id));
        let is_shared = is_load && step.is_zero() && evolution.is_invariant(id, &start);
        !ty.is_vector() && (is_shared || step.as_constant() == Some(ty.bits() as i64 / 8))
    });
    is_consecutive && updates
}

/// One that shifts bits into a value is better spelled out, so that the loop around it can go across the lanes.
fn may_fill_vector(body: &Body, own: &Loop, trips: usize) -> bool {
    let shifts_phi = |inst: Value| {
        matches!(body[inst].op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr))
            && own.phis(body).any(|phi| phi == body[inst].args[0] && !is_stepped(body, own, phi))
    };
    trips > VECTOR_TRIPS || trips == VECTOR_TRIPS && !own.insts(body).any(shifts_phi)
}

fn is_stepped(body: &Body, own: &Loop, phi: Value) -> bool {
    own.start_and_next(body, phi).is_some_and(|(_, next)| body[next].args.first() == Some(&phi))
}

/// With a constant counter, addresses and the loop's own control mostly cost nothing.
fn folds_away(body: &Body, value: Value) -> bool {
    matches!(
        body[value].op,
        Op::Phi(_) | Op::Gep(_) | Op::Cast(CastOp::SExt | CastOp::ZExt) | Op::Jump(_) | Op::Branch(_)
    )
}

fn indexes_local(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    let varies = |index: &Value| body.constant(*index).is_none();
    match inst.op {
        Op::ExtractElement | Op::InsertElement => inst.args.last().is_some_and(varies),
        Op::Gep(_) => {
            let mut bases = std::iter::successors(Some(value), |&gep| {
                matches!(body[gep].op, Op::Gep(_)).then(|| body[gep].args[0])
            });
            inst.args[1..].iter().any(varies)
                && bases.by_ref().take(4).any(|base| matches!(body[base].op, Op::Alloca { .. }))
        }
        _ => false,
    }
}

/// Work on whole matrices outweighs its loop, and copies of it only cost time to compile.
fn is_light(body: &Body, value: Value, most_bits: u64) -> bool {
    match &body[value].op {
        Op::Call(_) | Op::Invoke(..) | Op::Alloca { .. } | Op::Switch(_) => false,
        Op::Phi(_) | Op::InsertElement => true,
        op => op.properties().class != Class::Matrix && body[value].ty.bits() <= most_bits,
    }
}

/// The loop itself becomes the last trip, so that what follows needs no change.
fn spell_out(body: &mut Body, own: &Loop, trips: usize) {
    let Some(exit) = own.sole_exit() else { return };
    let phis: Vec<Value> = own.phis(body).collect();
    let Some(Op::Phi(sources)) = phis.first().map(|&phi| &body[phi].op) else { return };
    let Some(mut previous) = sources.iter().copied().find(|&from| from != exit.from) else { return };
    let mut current: Vec<Value> = phis.iter().map(|&phi| incoming(body, phi, previous)).collect();
    let carried: Vec<Value> = phis.iter().map(|&phi| incoming(body, phi, exit.from)).collect();
    let enter =
        |body: &mut Body, header: Block, phis: &mut dyn Iterator<Item = Value>, from: Block, values: &[Value]| {
            let last = terminator(body, from);
            body[last].op.successors_mut().iter_mut().filter(|to| **to == own.header).for_each(|to| *to = header);
            phis.zip(values).for_each(|(phi, &value)| redefine(&mut body[phi], Op::Phi(vec![from]), &[value]));
        };
    for _ in 1..trips {
        let copy = Copy::of(body, &own.blocks);
        enter(body, copy.block(own.header), &mut phis.iter().map(|&phi| copy.value(phi)), previous, &current);
        previous = copy.block(exit.from);
        let last = terminator(body, previous);
        redefine(&mut body[last], Op::Jump(own.header), &[]);
        current = carried.iter().map(|&value| copy.value(value)).collect();
    }
    enter(body, own.header, &mut phis.iter().copied(), previous, &current);
    let last = terminator(body, exit.from);
    redefine(&mut body[last], Op::Jump(exit.to), &[]);
}
