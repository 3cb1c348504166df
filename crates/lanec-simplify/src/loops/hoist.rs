//! Moves what is the same on every trip out of a loop: arithmetic, whole matrix expressions, and loads of memory
//! that the loop does not write.

use super::find_loops;
use crate::alias::{Aliases, Footprint, is_volatile};
use crate::edit::{insert_before_terminator, is_long, is_pure, phi_count, terminator};
use lanec_ir::cfg::{Cfg, Loops};
use lanec_ir::{BinaryOp, Block, Body, Builder, Intrinsic, Module, Op, Signature, Value};
use smallvec::SmallVec;

/// A loop that writes more objects than this counts as writing all of them.
const MAX_WRITTEN_OBJECTS: usize = 16;

#[derive(Clone, Default)]
struct Summary {
    preheader: Option<Block>,
    /// The last block that every complete trip passes.
    every_trip: Option<Block>,
    /// The last block that is passed whenever the loop is entered.
    first_trip: Option<Block>,
    /// Whether something in it may never return, or shows how far the loop has come.
    may_stop: bool,
    writes: SmallVec<[Footprint; 2]>,
}

pub fn hoist(module: &Module, signature: &Signature, body: &mut Body, mut cfg: Cfg) {
    let Some(mut loops) = find_loops(&cfg) else { return };
    if add_preheaders(body, &cfg, &loops) {
        cfg = body.cfg();
        loops = cfg.loops();
    }
    let aliases = Aliases::new(module, signature, body);
    let summaries = summarize(body, &cfg, &loops, &aliases);
    let mut homes = vec![Block(0); body.values.len()];
    for block in body.block_ids() {
        body[block].insts.iter().for_each(|inst| homes[inst.index()] = block);
    }
    for &block in cfg.order.iter().filter(|&&block| loops.depth(block) > 0) {
        let mut insts = std::mem::take(&mut body[block].insts);
        insts.retain(|&inst| {
            let mut home = block;
            while let Some(header) = loops.innermost(home)
                && body[inst].args.iter().all(|arg| !loops.contains(header, homes[arg.index()]))
                && let summary = &summaries[header.index()]
                && let Some(preheader) = summary.preheader
                && may_leave(body, &cfg, &aliases, summary, inst, home, home != block)
            {
                home = preheader;
            }
            if home != block {
                homes[inst.index()] = home;
                insert_before_terminator(body, home, inst);
            }
            home == block
        });
        body[block].insts = insts;
    }
}

/// Whether an instruction in `block`, with invariant arguments, may and should run before the loop instead.
fn may_leave(
    body: &Body,
    cfg: &Cfg,
    aliases: &Aliases,
    summary: &Summary,
    value: Value,
    block: Block,
    left_inner_loop: bool,
) -> bool {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    let inst = &body[value];
    let precedes = |last: Option<Block>| last.is_some_and(|last| cfg.dominates(block, last));
    let is_sure_to_run = precedes(summary.first_trip) && !summary.may_stop;
    match inst.op {
        Op::Binary(SDiv | SRem | UDiv | URem) => is_sure_to_run,
        Op::Load(_) | Op::Intrinsic(Intrinsic::MatrixLoad | Intrinsic::MaskedLoad) => {
            let Footprint::At(location) = aliases.reads(body, value) else { return false };
            is_sure_to_run
                && !is_volatile(body, value)
                && summary.writes.len() <= MAX_WRITTEN_OBJECTS
                && !summary.writes.iter().any(|write| aliases.may_touch(write, &location))
        }
        _ => is_pure(&inst.op) && (precedes(summary.every_trip) || left_inner_loop && !is_long(inst.ty)),
    }
}

/// One entry for each block, which means something for headers.
fn summarize(body: &Body, cfg: &Cfg, loops: &Loops, aliases: &Aliases) -> Vec<Summary> {
    let mut summaries = vec![Summary::default(); body.blocks.len()];
    let lift = |common: &mut Option<Block>, block: Block| {
        let common = common.get_or_insert(block);
        while !cfg.dominates(*common, block) {
            *common = cfg.dominator(*common);
        }
    };
    for &block in &cfg.order {
        if loops.is_header(block) {
            summaries[block.index()].preheader = Some(cfg.dominator(block));
        }
        for header in std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner)) {
            let summary = &mut summaries[header.index()];
            for &next in body.successors(block) {
                if next == header {
                    lift(&mut summary.every_trip, block);
                }
                if next == header || !loops.contains(header, next) {
                    lift(&mut summary.first_trip, block);
                }
            }
            for &inst in &body[block].insts {
                summary.may_stop |= body[inst].op.properties().may_stop() || is_volatile(body, inst);
                let write = match aliases.writes(body, inst) {
                    Footprint::Nothing => continue,
                    Footprint::At(location) => Footprint::At(location.anywhere_in_object()),
                    escaped => escaped,
                };
                let is_same = |known: &Footprint| match (known, &write) {
                    (Footprint::At(known), Footprint::At(write)) => known.object == write.object,
                    _ => *known == write,
                };
                if summary.writes.len() <= MAX_WRITTEN_OBJECTS && !summary.writes.iter().any(is_same) {
                    summary.writes.push(write);
                }
            }
        }
    }
    summaries
}

/// Gives each loop one way in, from a block that leads nowhere else.
fn add_preheaders(body: &mut Body, cfg: &Cfg, loops: &Loops) -> bool {
    let mut preheaders = Vec::new();
    for &header in cfg.order.iter().filter(|&&block| loops.is_header(block)) {
        let mut entries = cfg.predecessors(header).iter().filter(|&&from| !loops.contains(header, from));
        if entries.next().is_some_and(|&from| body.successors(from).len() == 1) && entries.next().is_none() {
            continue;
        }
        let preheader = body.add_block();
        preheaders.resize(body.blocks.len(), None);
        preheaders[header.index()] = Some(preheader);
        for position in 0..phi_count(body, header) {
            let phi = body[header].insts[position];
            let Op::Phi(blocks) = std::mem::replace(&mut body[phi].op, Op::Phi(Vec::new())) else { continue };
            let edges = blocks.into_iter().zip(std::mem::take(&mut body[phi].args));
            let (back, mut entering): (Vec<_>, Vec<_>) = edges.partition(|edge| loops.contains(header, edge.0));
            let mut builder = Builder { at: body[phi].at, body, block: preheader };
            let mut start = entering[0].1;
            if entering.iter().any(|edge| edge.1 != start) {
                start = builder.phi(builder.ty(phi));
                entering.drain(..).for_each(|(from, value)| builder.add_incoming(start, from, value));
            }
            builder.add_incoming(phi, preheader, start);
            back.into_iter().for_each(|(from, value)| builder.add_incoming(phi, from, value));
        }
        Builder::new(body, preheader).jump(header);
    }
    if preheaders.is_empty() {
        return false;
    }
    for &block in &cfg.order {
        let last = terminator(body, block);
        for next in body[last].op.successors_mut() {
            if let Some(preheader) = preheaders[next.index()].filter(|_| !loops.contains(*next, block)) {
                *next = preheader;
            }
        }
    }
    true
}
