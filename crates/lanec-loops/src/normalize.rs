//! Gives each loop a preheader and one latch of its own.

use crate::{LoopId, Nest};
use lanec_ir::{Block, Body, Builder, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A loop that an exception enters is left without either.
pub fn normalize(body: &mut Body, nest: &mut Nest) {
    // The block that now stands between a header and its entries, or its latches.
    let mut between = FxHashMap::default();
    for id in nest.ids() {
        let header = nest[id].header;
        if body[header].insts.iter().any(|&inst| matches!(body[inst].op, Op::LandingPad { .. })) {
            continue;
        }
        if nest[id].preheader.is_none() {
            between.insert((header, false), gather_edges(body, nest, id, false));
        }
        if nest[id].latch.is_none_or(|latch| nest.innermost(latch) != Some(id)) {
            let latch = gather_edges(body, nest, id, true);
            move_hints(body, nest, id, latch);
            between.insert((header, true), latch);
        }
    }
    if between.is_empty() {
        return;
    }
    for &block in &nest.cfg.order {
        let last = terminator(body, block);
        for next in body[last].op.successors_mut() {
            let is_back_edge = nest.headed_by(*next).is_some_and(|id| nest.contains(id, block));
            *next = between.get(&(*next, is_back_edge)).copied().unwrap_or(*next);
        }
    }
    *nest = Nest::new(body, body.cfg());
}

fn terminator(body: &Body, block: Block) -> Value {
    *body[block].insts.last().expect("a block ends in a terminator")
}

/// Makes a block that leads to the header, and takes over its phis' values from inside the loop, or from outside.
fn gather_edges(body: &mut Body, nest: &Nest, id: LoopId, from_inside: bool) -> Block {
    let block = body.add_block();
    for phi in nest[id].phis(body).collect::<SmallVec<[Value; 8]>>() {
        let Op::Phi(sources) = std::mem::replace(&mut body[phi].op, Op::Phi(Vec::new())) else { continue };
        let edges = sources.into_iter().zip(std::mem::take(&mut body[phi].args));
        let (taken, kept): (Vec<_>, Vec<_>) = edges.partition(|&(from, _)| nest.contains(id, from) == from_inside);
        let mut builder = Builder { at: body[phi].at, body, block };
        let mut joined = taken[0].1;
        if taken.iter().any(|&(_, value)| value != joined) {
            joined = builder.phi(builder.ty(phi));
            taken.into_iter().for_each(|(from, value)| builder.add_incoming(joined, from, value));
        }
        builder.add_incoming(phi, block, joined);
        kept.into_iter().for_each(|(from, value)| builder.add_incoming(phi, from, value));
    }
    Builder::new(body, block).jump(nest[id].header);
    block
}

fn move_hints(body: &mut Body, nest: &Nest, id: LoopId, latch: Block) {
    let latches = nest.cfg.predecessors(nest[id].header).iter().filter(|&&from| nest.innermost(from) == Some(id));
    if let Some(hints) = latches.copied().find_map(|from| body[terminator(body, from)].attachment("llvm.loop")) {
        let jump = terminator(body, latch);
        body[jump].attach("llvm.loop", hints);
    }
}

/// Puts a new block on the one edge between two blocks. It must not be one that an exception takes.
pub fn split_edge(body: &mut Body, from: Block, to: Block) -> Block {
    let between = body.add_block();
    Builder::new(body, between).jump(to);
    let last = terminator(body, from);
    body[last].op.successors_mut().iter_mut().filter(|next| **next == to).for_each(|next| *next = between);
    for position in 0..body[to].insts.len() {
        let inst = body[to].insts[position];
        let Op::Phi(sources) = &mut body[inst].op else { break };
        sources.iter_mut().filter(|source| **source == from).for_each(|source| *source = between);
    }
    between
}
