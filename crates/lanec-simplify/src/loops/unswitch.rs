//! Tests an invariant condition once, before its loop, and has a copy of the loop for each outcome.
//!
//! Folding then knows the condition in both. Above all this removes the guards of inner loops, which leaves the
//! vectoriser a nest without branches.

use crate::copies::{Copy, NewSlots, demote_results, is_copyable};
use crate::edit::{before_terminator, redefine, terminator};
use lanec_ir::{Block, Body, Builder, Flags, IntPredicate, Module, Op, Type, Value};
use lanec_loops::{LoopId, Nest, Test};

/// The most instructions in a loop that is copied.
const MAX_SIZE: usize = 400;
/// The most that both copies may keep in common. The rest is only moved.
const MAX_SHARED_SIZE: usize = 120;
const MAX_CASES: usize = 6;

/// Turns a small switch on an invariant into a chain of branches, which can then leave the loop one by one.
pub fn split_invariant_switches(body: &mut Body, nest: &Nest) -> bool {
    let mut has_changed = false;
    for &block in &nest.cfg.order {
        let switch = terminator(body, block);
        let Op::Switch(targets) = &body[switch].op else { continue };
        let is_invariant = nest.innermost(block).is_some_and(|id| nest.is_invariant(id, body[switch].args[0]));
        let is_distinct = (1..targets.len()).all(|case| case > MAX_CASES || !targets[..case].contains(&targets[case]));
        if !is_invariant || !is_distinct || targets.len() > MAX_CASES + 1 {
            continue;
        }
        let (targets, args) = (targets.clone(), body[switch].args.clone());
        let ways: Vec<Block> = targets.into_iter().map(|to| lanec_loops::split_edge(body, block, to)).collect();
        body[block].insts.pop();
        let mut builder = Builder { at: body[switch].at, body, block };
        for (&way, &case) in ways.iter().zip(&args).skip(1) {
            let matches = builder.icmp(IntPredicate::Eq, args[0], case);
            let next = builder.body.add_block();
            builder.branch(matches, way, next);
            builder.block = next;
        }
        builder.jump(ways[0]);
        has_changed = true;
    }
    has_changed
}

pub fn unswitch(module: &Module, body: &mut Body, nest: &Nest, budget: &mut usize) -> bool {
    let mut regions = vec![None; body.blocks.len()];
    let mut chosen = Vec::new();
    for id in nest.ids() {
        let size = nest[id].size(body);
        let Some(preheader) = nest[id].preheader else { continue };
        if regions[nest[id].header.index()].is_some() || size > MAX_SIZE.min(*budget) || nest.is_rare(body, id) {
            continue;
        }
        if let Some(condition) = best_condition(module, body, nest, id)
            && nest[id].insts(body).all(|inst| is_copyable(module, &body[inst]))
        {
            *budget -= size;
            nest[id].blocks.iter().for_each(|block| regions[block.index()] = Some(nest[id].header));
            let skipping = skipping_side(body, nest, id, condition);
            // The loop may never have tested it. This use must exist before results are demoted: it may be one.
            let frozen = before_terminator(body, preheader, |builder| {
                builder.emit(Op::Freeze, Type::I1, Flags::empty(), &[condition])
            });
            chosen.push((id, preheader, frozen, skipping));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    let mut slots = NewSlots::default();
    demote_results(body, &regions, &mut slots);
    slots.place(body);
    for (id, preheader, condition, skipping) in chosen {
        let copy = Copy::of(body, &nest[id].blocks);
        copy.join_successors(body, &nest[id].blocks);
        let headers = [nest[id].header, copy.block(nest[id].header)];
        if let Some(side) = skipping {
            body[headers[side]].is_rare = true;
        }
        let jump = terminator(body, preheader);
        redefine(&mut body[jump], Op::Branch(headers), &[condition]);
        // Each side gets a block that only its own outcome leads to.
        for header in headers {
            lanec_loops::split_edge(body, preheader, header);
        }
    }
    true
}

/// If the condition guards an inner loop against having no trips, the side of its branch that skips that loop.
fn skipping_side(body: &Body, nest: &Nest, id: LoopId, condition: Value) -> Option<usize> {
    nest[id].blocks[1..].iter().filter_map(|&block| nest.headed_by(block)).find_map(|inner| {
        let preheader = nest[inner].preheader?;
        let &[guard] = nest.cfg.predecessors(preheader) else { return None };
        let branch = &body[terminator(body, guard)];
        let bound = Test::on_edge(body, nest[inner].latch?, nest[inner].header)?.right;
        let is_guard =
            branch.args[..] == [condition] && body.constant(bound).is_none() && body[condition].args.contains(&bound);
        branch.op.successors().iter().position(|&side| is_guard && side != preheader)
    })
}

/// The invariant condition that leaves the two copies least in common.
fn best_condition(module: &Module, body: &Body, nest: &Nest, id: LoopId) -> Option<Value> {
    let latch = &body[terminator(body, nest[id].latch?)];
    if module.metadata.loop_hints(latch).is_vectorized {
        return None;
    }
    let size_under = |side: Block| -> usize {
        if nest.cfg.predecessors(side).len() > 1 {
            return 0;
        }
        nest[id]
            .blocks
            .iter()
            .filter(|&&block| nest.cfg.dominates(side, block))
            .map(|&block| body[block].insts.len())
            .sum()
    };
    let candidates = nest[id].blocks.iter().filter_map(|&block| {
        let branch = &body[terminator(body, block)];
        let (Op::Branch(sides), &[condition]) = (&branch.op, &branch.args[..]) else { return None };
        if !nest.is_invariant(id, condition) || body.constant(condition).is_some() {
            return None;
        }
        // A copy that leaves at once keeps only what comes before the test.
        let leaves = sides.iter().any(|&side| !nest.contains(id, side));
        let shared = if leaves {
            0
        } else {
            nest[id].size(body).saturating_sub(sides.iter().map(|&side| size_under(side)).sum())
        };
        Some((shared, condition))
    });
    candidates.min().filter(|&(shared, _)| shared <= MAX_SHARED_SIZE).map(|(_, condition)| condition)
}
