//! Loops: testing at the bottom, spelling out short ones, widening counters, and moving invariants out.

mod hoist;
mod rotate;
mod unroll;
mod widen;

pub use hoist::hoist;
pub use rotate::rotate;
pub use unroll::unroll;
pub use widen::widen_counters;

use lanec_ir::cfg::{Cfg, Loops};

/// Questions about a nest take time in its depth, so deeper ones are left as they are.
const MAX_DEPTH: u32 = 16;

fn find_loops(cfg: &Cfg) -> Option<Loops> {
    let has_back_edge =
        |&block: &_| cfg.predecessors(block).last().is_some_and(|&from| cfg.rank(from) >= cfg.rank(block));
    let loops = cfg.order.iter().any(has_back_edge).then(|| cfg.loops())?;
    cfg.order.iter().all(|&block| loops.depth(block) <= MAX_DEPTH).then_some(loops)
}
