//! Moves what only an exit of an innermost loop needs to that exit, so that it runs once.

use super::inner_loop::InnerLoop;
use super::{Editor, NOWHERE, may_run_elsewhere};
use crate::{Block, Op, Value};
use lanec_ir::cfg::Cfg;
use smallvec::SmallVec;

pub(super) fn sink(code: &mut Editor, cfg: &Cfg, inner: &InnerLoop) {
    for &(block, _) in &inner.blocks {
        for exit in code.function.blocks[block.index()].successors.clone() {
            if !inner.contains(exit) && cfg.predecessors(exit).len() == 1 {
                sink_into(code, block, exit);
            }
        }
    }
}

fn sink_into(code: &mut Editor, block: Block, exit: Block) {
    let mut counts = std::mem::take(&mut code.counts);
    counts.resize(code.function.values.len(), 0);
    let phis = code.insts(exit).iter().take_while(|&&value| code[value].op == Op::Phi).count();
    let mut counted = SmallVec::<[Value; 16]>::new();
    let mut count_args = |counts: &mut [u32], user: Value| {
        for &arg in code[user].args.iter().filter(|&&arg| code.home(arg) == block) {
            counts[arg.index()] += 1;
            counted.push(arg);
        }
    };
    code.insts(exit)[phis..].iter().for_each(|&user| count_args(&mut counts, user));
    let mut moved = SmallVec::<[Value; 8]>::new();
    for &value in code.insts(block).iter().rev() {
        // More operands would take more registers than the result does, and a phi would outlive its next value.
        let is_light = || {
            let mut operands = code[value].args.iter().filter(|&&arg| code.home(arg) != NOWHERE);
            operands.next().is_some_and(|&only| code[only].op != Op::Phi) && operands.next().is_none()
        };
        let uses = counts[value.index()];
        if uses > 0 && uses == code.uses[value.index()] && may_run_elsewhere(&code[value]) && is_light() {
            count_args(&mut counts, value);
            moved.push(value);
        }
    }
    counted.iter().for_each(|value| counts[value.index()] = 0);
    code.counts = counts;
    if moved.is_empty() {
        return;
    }
    moved.iter().for_each(|value| code.homes[value.index()] = exit);
    code.function.blocks[block.index()].insts.retain(|value| code.homes[value.index()] == block);
    code.insts_mut(exit).splice(phis..phis, moved.into_iter().rev());
}
