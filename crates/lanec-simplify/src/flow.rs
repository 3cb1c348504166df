//! Tidies control flow: skips empty blocks, merges straight lines and deletes what can't be reached.

use crate::edit::{Replacements, phi_count, redefine, terminator};
use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Inst, Op};

/// Afterwards every block is reachable, and each phi has one argument for each edge. Passes that remove edges leave
/// both to this.
pub fn tidy(body: &mut Body) -> Cfg {
    let mut cfg = body.cfg();
    if body.blocks.len() == 1 {
        return cfg;
    }
    drop_stale_phi_arguments(body, &cfg);
    if skip_empty_blocks(body, &cfg) {
        cfg = body.cfg();
    }
    let merged_into = merge_straight_lines(body, &cfg);
    let is_kept = |block: Block| cfg.is_reachable(block) && merged_into[block.index()] == block;
    if body.block_ids().all(is_kept) {
        return cfg;
    }
    let mut numbers = vec![Block(0); body.blocks.len()];
    for (number, block) in body.block_ids().filter(|&block| is_kept(block)).enumerate() {
        numbers[block.index()] = Block::new(number);
    }
    let mut blocks = body.block_ids();
    body.blocks.retain(|_| blocks.next().is_some_and(is_kept));
    for inst in body.blocks.iter().flat_map(|block| &block.insts) {
        let named = match &mut body.values[inst.index()].op {
            Op::Phi(blocks) => blocks,
            op => op.successors_mut(),
        };
        for block in named {
            *block = numbers[merged_into[block.index()].index()];
        }
    }
    body.cfg()
}

fn drop_stale_phi_arguments(body: &mut Body, cfg: &Cfg) {
    let mut edges = Vec::new();
    for &block in &cfg.order {
        for position in 0..phi_count(body, block) {
            let phi = body[block].insts[position];
            let Inst { op: Op::Phi(blocks), args, .. } = &mut body[phi] else { continue };
            if blocks.len() == cfg.predecessors(block).len() {
                continue;
            }
            edges.resize(cfg.order.len(), 0u32);
            for &from in cfg.predecessors(block) {
                edges[cfg.rank(from) as usize] += 1;
            }
            let mut kept = 0;
            for index in 0..blocks.len() {
                if let Some(left @ 1..) = edges.get_mut(cfg.rank(blocks[index]) as usize) {
                    *left -= 1;
                    (blocks[kept], args[kept]) = (blocks[index], args[index]);
                    kept += 1;
                }
            }
            blocks.truncate(kept);
            args.truncate(kept);
        }
    }
}

/// An empty block before a phi stays: it is where the register allocator will put its copies.
fn skip_empty_blocks(body: &mut Body, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        let last = terminator(body, block);
        for index in 0..body[last].op.successors().len() {
            let next = body[last].op.successors()[index];
            if let [only] = body[next].insts[..]
                && let Op::Jump(beyond) = body[only].op
                && cfg.rank(beyond) > cfg.rank(next)
                && !matches!(body[body[beyond].insts[0]].op, Op::Phi(_))
            {
                body[last].op.successors_mut()[index] = beyond;
                changed = true;
            }
        }
        if let Op::Branch([first, second]) = body[last].op
            && first == second
            && phi_count(body, first) == 0
        {
            redefine(&mut body[last], Op::Jump(first), &[]);
            changed = true;
        }
    }
    changed
}

/// Gives the block that holds each block's instructions now.
fn merge_straight_lines(body: &mut Body, cfg: &Cfg) -> Vec<Block> {
    let mut merged_into: Vec<Block> = body.block_ids().collect();
    let mut replacements = Replacements::default();
    for &block in &cfg.order {
        if merged_into[block.index()] != block {
            continue;
        }
        while let Op::Jump(next) = body[terminator(body, block)].op
            && cfg.predecessors(next).len() == 1
        {
            let phis = phi_count(body, next);
            let moved = std::mem::take(&mut body[next].insts);
            for &phi in &moved[..phis] {
                replacements.set(phi, body[phi].args[0]);
            }
            body[block].insts.pop();
            body[block].insts.extend_from_slice(&moved[phis..]);
            merged_into[next.index()] = block;
        }
    }
    replacements.apply(body);
    merged_into
}
