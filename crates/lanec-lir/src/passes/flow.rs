//! Joins blocks and brings compares to their branches, since selection folds only within a block.

use super::Editor;
use crate::{Block, BlockData, Class, Function, Op, Value};
use lanec_ir::cfg::Cfg;

/// Afterwards unreachable blocks are empty, and no phi has the same value on every edge.
pub(super) fn tidy(function: &mut Function) -> Cfg {
    (0..function.blocks.len()).for_each(|block| fold_branch(function, Block::new(block)));
    let cfg = function.cfg();
    for block in (0..function.blocks.len()).map(Block::new) {
        if cfg.is_reachable(block) {
            drop_edges(function, block, |from| !cfg.is_reachable(from));
        } else {
            function.blocks[block.index()] = BlockData::default();
        }
    }
    drop_needless_phis(function, &cfg);
    if merge_straight_lines(function, &cfg) { function.cfg() } else { cfg }
}

fn fold_branch(function: &mut Function, block: Block) {
    let Some(&last) = function.blocks[block.index()].insts.last() else { return };
    if function[last].op == Op::Branch
        && let Some(condition) = function.int(function[last].args[0])
    {
        let never = function.blocks[block.index()].successors.remove(usize::from(condition != 0));
        function[last].op = Op::Jump;
        function[last].args.clear();
        drop_edges(function, never, |from| from == block);
    }
}

fn drop_edges(function: &mut Function, block: Block, is_gone: impl Fn(Block) -> bool) {
    let data = &mut function.blocks[block.index()];
    if !data.incoming.iter().any(|&from| is_gone(from)) {
        return;
    }
    for value in &data.insts {
        let (phi, mut edges) = (&mut function.values[value.index()], data.incoming.iter());
        if phi.op != Op::Phi {
            break;
        }
        phi.args.retain(|_| edges.next().is_some_and(|&from| !is_gone(from)));
    }
    data.incoming.retain(|from| !is_gone(*from));
}

/// Splitting a long vector leaves these where a loop changes only some of its parts.
fn drop_needless_phis(function: &mut Function, cfg: &Cfg) {
    let mut stand_ins: Vec<Option<Value>> = Vec::new();
    let resolve = |stand_ins: &[Option<Value>], mut value: Value| {
        while let Some(&Some(other)) = stand_ins.get(value.index()) {
            value = other;
        }
        value
    };
    for &block in &cfg.order {
        for &phi in function.blocks[block.index()].insts.iter().take_while(|&&phi| function[phi].op == Op::Phi) {
            let mut others = function[phi].args.iter().map(|&arg| resolve(&stand_ins, arg)).filter(|&arg| arg != phi);
            // A shuffle may name any lane of the phi, so its stand-in must be as wide.
            let only = others.next().filter(|&first| others.all(|arg| arg == first));
            if let Some(only) = only.filter(|&only| function[only].ty.bytes() >= function[phi].ty.bytes()) {
                stand_ins.resize(function.values.len(), None);
                stand_ins[phi.index()] = Some(only);
            }
        }
    }
    if stand_ins.is_empty() {
        return;
    }
    for block in &mut function.blocks {
        block.insts.retain(|value| stand_ins[value.index()].is_none());
        for value in &block.insts {
            function.values[value.index()].args.iter_mut().for_each(|arg| *arg = resolve(&stand_ins, *arg));
        }
    }
}

fn merge_straight_lines(function: &mut Function, cfg: &Cfg) -> bool {
    let mut merged_into: Vec<Block> = Vec::new();
    for &block in &cfg.order {
        while let [next] = function.blocks[block.index()].successors[..]
            && cfg.predecessors(next).len() == 1
            && function[function.blocks[next.index()].insts[0]].op != Op::Phi
        {
            let moved = std::mem::take(&mut function.blocks[next.index()]);
            let data = &mut function.blocks[block.index()];
            data.insts.pop();
            data.insts.extend(moved.insts);
            data.successors = moved.successors;
            merged_into.extend((merged_into.len()..function.blocks.len()).map(Block::new));
            merged_into[next.index()] = block;
        }
    }
    if merged_into.is_empty() {
        return false;
    }
    function.blocks.iter_mut().flat_map(|block| &mut block.incoming).for_each(|from| *from = merged_into[from.index()]);
    true
}

/// Comparing again is cheaper than keeping a condition in a register and testing that.
pub(super) fn localize_conditions(code: &mut Editor) {
    if code.function.blocks.len() == 1 {
        return;
    }
    let remote_compare = |code: &Editor, user: Value, block: Block| {
        let condition = *code[user].args.first().filter(|_| matches!(code[user].op, Op::Branch | Op::Select))?;
        let is_scalar = matches!(code[condition].op, Op::ICmp(_, compared) if compared.class == Class::Int);
        // Two operands would take more registers on the way than the condition does.
        let is_light = || code[condition].args.iter().any(|&arg| code.function.int(arg).is_some());
        (is_scalar && code.home(condition) != block && is_light()).then_some(condition)
    };
    for block in (0..code.function.blocks.len()).map(Block::new) {
        if !code.insts(block).iter().any(|&user| remote_compare(code, user, block).is_some()) {
            continue;
        }
        let mut latest = None;
        for user in std::mem::take(code.insts_mut(block)) {
            if let Some(condition) = remote_compare(code, user, block) {
                let copy = match latest {
                    Some((original, copy)) if original == condition => copy,
                    _ => {
                        let compare = code[condition].clone();
                        let copy = code.add(block, compare.op, compare.ty, &compare.args);
                        code.insts_mut(block).push(copy);
                        copy
                    }
                };
                latest = Some((condition, copy));
                code.function[user].args[0] = copy;
            }
            code.insts_mut(block).push(user);
        }
    }
}
