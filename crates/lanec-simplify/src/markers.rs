//! Markers that say for how long a promise holds.

use lanec_ir::{Block, Body, Intrinsic, Op};
use lanec_loops::Nest;

/// Scopes that a loop declares anew on each trip say nothing of two trips, so then none are kept.
pub fn drop_scopes_declared_in_loops(body: &mut Body, nest: &Nest) {
    // Where a cycle is no natural loop, any block but the entry may be in it.
    let is_regular = nest.has_only_natural_cycles();
    let may_repeat = |&block: &Block| if is_regular { nest.innermost(block).is_some() } else { block != Block(0) };
    let declares =
        |block: Block| body[block].insts.iter().any(|&inst| body[inst].op == Op::Intrinsic(Intrinsic::NoAliasScope));
    if body.block_ids().filter(may_repeat).any(declares) {
        body.values.iter_mut().for_each(|inst| inst.detach("noalias"));
    }
}

/// Gives whether there was any.
pub fn drop_lifetimes(body: &mut Body) -> bool {
    let mut has_dropped = false;
    for block in &mut body.blocks {
        let count = block.insts.len();
        block.insts.retain(|inst| body.values[inst.index()].op != Op::Intrinsic(Intrinsic::LifetimeStart));
        has_dropped |= block.insts.len() < count;
    }
    has_dropped
}
