//! Which way branches are expected to go, from `!prof` and from what their targets do.

use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Callee, Inst, Module, Op};

/// An edge is rare if its branch takes it no more than once in this many times.
const RARE: u64 = 64;

/// Whether a branch's weights favour its second successor.
pub fn favours_second(module: &Module, branch: &Inst) -> bool {
    branch.notes.is_some()
        && matches!(module.metadata.branch_weights(branch).as_deref(), Some([first, second]) if second / 2 > *first)
}

/// What a select's condition nearly always is, if its weights say so.
pub fn usual_condition(module: &Module, select: &Inst) -> Option<bool> {
    let weights = select.notes.as_ref().and_then(|_| module.metadata.branch_weights(select))?;
    let &[yes, no] = &weights[..] else { return None };
    (u64::from(yes.min(no)) * RARE < u64::from(yes) + u64::from(no)).then_some(yes > no)
}

fn is_cold_by_itself(module: &Module, body: &Body, block: Block) -> bool {
    body[block].insts.iter().any(|&value| match body[value].op {
        Op::Unreachable | Op::LandingPad { .. } => true,
        Op::Call(Callee::Symbol(symbol)) => {
            module.function(symbol).is_some_and(|callee| callee.signature.attributes.has("cold"))
                || body[value].call_site().is_some_and(|site| site.signature.attributes.has("cold"))
        }
        _ => false,
    })
}

/// Calls `mark` for each block that only rare edges and cold blocks lead to, or that is cold by what it does.
pub fn find_cold_blocks(module: &Module, body: &Body, cfg: &Cfg, mut mark: impl FnMut(Block)) {
    let mut is_warm = vec![false; body.blocks.len()];
    is_warm[0] = true;
    let loops = std::cell::OnceCell::new();
    for &block in &cfg.order {
        if !is_warm[block.index()] || block != Block(0) && is_cold_by_itself(module, body, block) {
            mark(block);
            continue;
        }
        let terminator = &body[*body[block].insts.last().expect("a block has a terminator")];
        let weights =
            terminator.notes.as_ref().and_then(|_| module.metadata.branch_weights(terminator)).unwrap_or_default();
        let total: u64 = weights.iter().map(|&weight| u64::from(weight)).sum();
        for (index, &to) in terminator.op.successors().iter().enumerate() {
            let is_rare = weights.get(index).is_some_and(|&weight| u64::from(weight) * RARE < total);
            // However rarely a trip takes it, the way out of a loop is taken as often as the way in.
            let leaves_loop = || {
                let loops = loops.get_or_init(|| cfg.loops());
                loops.innermost(block).is_some_and(|header| !loops.contains(header, to))
            };
            is_warm[to.index()] |= !is_rare || leaves_loop();
        }
    }
}
