//! Moves a loop's test from its top to its bottom, behind a copy that guards the first trip.
//!
//! The body then runs whenever the loop is entered, so its loads may be hoisted, and each trip has one branch.

use crate::copies::{Split, is_short, split_blocks};
use crate::edit::terminator;
use lanec_ir::{Block, Body, Op};
use lanec_loops::{LoopId, Nest};

const MAX_HEADER_LENGTH: usize = 20;

fn tests_at_top(body: &Body, nest: &Nest, id: LoopId) -> bool {
    let header = nest[id].header;
    let leaves = |block: &Block| nest[id].exits.iter().any(|exit| exit.from == *block);
    matches!(body[terminator(body, header)].op, Op::Branch(_))
        && leaves(&header)
        && !nest.cfg.predecessors(header).iter().any(leaves)
        && is_short(body, &nest.cfg, header, MAX_HEADER_LENGTH)
}

pub fn rotate(body: &mut Body, nest: &Nest) -> bool {
    let mut splits = Vec::new();
    let mut hints = Vec::new();
    let mut has_skipped = false;
    for id in nest.ids().filter(|&id| tests_at_top(body, nest, id)).collect::<Vec<_>>() {
        let header = nest[id].header;
        if let &[_, latch] = &nest[id].blocks[..]
            && let &[jump] = &body[latch].insts[..]
            && body[jump].op == Op::Jump(header)
        {
            skip_latch(body, header, latch);
            hints.extend(body[jump].attachment("llvm.loop").map(|own| (header, own)));
            has_skipped = true;
            continue;
        }
        let edges = || nest.cfg.predecessors(header).iter().copied();
        splits.push(Split { block: header, sources: edges().filter(|&from| !nest.contains(id, from)).collect() });
        let latches = edges().filter(|&from| nest.innermost(from) == Some(id));
        hints.extend(latches.filter_map(|from| Some((header, body[terminator(body, from)].attachment("llvm.loop")?))));
    }
    if !splits.is_empty() {
        split_blocks(body, &splits);
    }
    for (latch, hints) in hints {
        let branch = terminator(body, latch);
        body[branch].attach("llvm.loop", hints);
    }
    has_skipped || !splits.is_empty()
}

/// With nothing after it, the test is at the bottom already.
fn skip_latch(body: &mut Body, header: Block, latch: Block) {
    for position in 0..body[header].insts.len() {
        let inst = body[header].insts[position];
        let named = match &mut body[inst].op {
            Op::Phi(sources) => sources,
            op => op.successors_mut(),
        };
        named.iter_mut().filter(|block| **block == latch).for_each(|block| *block = header);
    }
}
