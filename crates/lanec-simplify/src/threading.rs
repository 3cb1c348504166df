//! Leads an edge past a branch that its own constant decides.
//!
//! Front ends write `&&`, `break` and `return` as a phi of constants that the next branch tests again. Those edges get
//! a copy of the block, in which folding then removes the branch.

use crate::copies::{Split, is_short, split_blocks};
use crate::edit::terminator;
use lanec_ir::{Block, Body, CastOp, Op, Value};
use lanec_loops::Nest;

const MAX_BLOCK_LENGTH: usize = 4;
/// How many copies one block may get.
const MAX_OUTCOMES: usize = 4;

/// Gives whether anything changed.
pub fn thread_jumps(body: &mut Body, nest: &Nest) -> bool {
    let cfg = &nest.cfg;
    let mut splits = Vec::new();
    for &block in &cfg.order {
        let Some(phi) = deciding_phi(body, block) else { continue };
        // A second way into a loop would make it no loop.
        let is_header = cfg.predecessors(block).iter().any(|&from| cfg.rank(from) >= cfg.rank(block));
        if is_header || !is_short(body, cfg, block, MAX_BLOCK_LENGTH) {
            continue;
        }
        let Op::Phi(sources) = &body[phi].op else { continue };
        let mut outcomes: Vec<(u64, Split)> = Vec::new();
        for (&from, &value) in sources.iter().zip(&body[phi].args) {
            let Some(bits) = body.splat(value) else { continue };
            match outcomes.iter().position(|(known, _)| *known == bits) {
                Some(index) => outcomes[index].1.sources.push(from),
                None if outcomes.len() < MAX_OUTCOMES => {
                    outcomes.push((bits, Split { block, sources: [from][..].into() }))
                }
                None => {}
            }
        }
        splits.extend(outcomes.into_iter().map(|(_, split)| split));
    }
    if !splits.is_empty() {
        split_blocks(body, &splits);
    }
    !splits.is_empty()
}

/// The block's phi that alone says where it leads.
fn deciding_phi(body: &Body, block: Block) -> Option<Value> {
    let branch = &body[terminator(body, block)];
    let selector = *branch.args.first().filter(|_| matches!(branch.op, Op::Branch(_) | Op::Switch(_)))?;
    let phi = match (&body[selector].op, &body[selector].args[..]) {
        (Op::ICmp(_), &[left, right]) if body.splat(right).is_some() => left,
        (Op::Cast(CastOp::Trunc), &[wide]) => wide,
        _ => selector,
    };
    let is_folded = body[phi].ty.bits() <= 64;
    (is_folded && matches!(body[phi].op, Op::Phi(_)) && body[block].insts.contains(&phi)).then_some(phi)
}
