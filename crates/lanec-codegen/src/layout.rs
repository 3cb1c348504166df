//! The order of blocks in the code: reverse postorder, with each loop's blocks together.

use lanec_ir::cfg::Cfg;
use lanec_lir::{Block, Function};

pub(crate) fn block_order(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let order = loops_together(cfg, function.blocks.len());
    if function.blocks.iter().any(|block| block.is_cold) { cold_paths_last(function, cfg, order) } else { order }
}

/// The first edge into a block decides where values are there, so a cold one waits for the warm ones.
fn cold_paths_last(function: &Function, cfg: &Cfg, order: Vec<Block>) -> Vec<Block> {
    let mut waiting = vec![Vec::new(); function.blocks.len()];
    let mut changed = Vec::with_capacity(order.len());
    for block in order {
        let data = &function.blocks[block.index()];
        match data.successors[..] {
            [next] if data.is_cold && !function.blocks[next.index()].is_cold && cfg.rank(next) > cfg.rank(block) => {
                waiting[next.index()].push(block);
            }
            _ => changed.extend(waiting[block.index()].drain(..).chain([block])),
        }
    }
    changed
}

fn loops_together(cfg: &Cfg, block_count: usize) -> Vec<Block> {
    let jumps_far_back = |&block: &Block| cfg.predecessors(block).iter().any(|&from| cfg.rank(from) > cfg.rank(block));
    if !cfg.order.iter().any(jumps_far_back) {
        return cfg.order.clone();
    }
    let loops = cfg.loops();
    let around = |block| if loops.is_header(block) { loops.parent(block) } else { loops.innermost(block) };
    // For a header, first the number of blocks in its loop, then the place of the next one.
    let mut cursor = vec![1; block_count];
    for &block in cfg.order.iter().rev() {
        if let Some(header) = around(block) {
            cursor[header.index()] += cursor[block.index()];
        }
    }
    let mut order = cfg.order.clone();
    let mut outermost = 0;
    for &block in &cfg.order {
        let size = cursor[block.index()];
        let next = around(block).map_or(&mut outermost, |header| &mut cursor[header.index()]);
        let place = std::mem::replace(next, *next + size);
        order[place] = block;
        cursor[block.index()] = place + 1;
    }
    order
}
