//! Which way branches are expected to go, from `!prof` and from what their targets do.

use lanec_ir::cfg::{Cfg, Loops};
use lanec_ir::{Block, Body, Callee, Inst, IntPredicate, Module, Op, Value};
use std::cell::OnceCell;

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

/// Whether this side of a branch is a block that a loop's trips will mostly pass by. With it out of line, they take one
/// branch each and not two.
fn is_rare_in_loop(body: &Body, cfg: &Cfg, loops: &OnceCell<Loops>, from: Block, side: usize) -> bool {
    let branch = &body[*body[from].insts.last().expect("a block has a terminator")];
    let Op::Branch(sides) = branch.op else { return false };
    let (taken, skipped, test) = (sides[side], sides[1 - side], &body[branch.args[0]]);
    if cfg.predecessors(taken).len() > 1 || !body.successors(taken).contains(&skipped) {
        return false;
    }
    let loops = loops.get_or_init(|| cfg.loops());
    let Some(header) = loops.innermost(from).filter(|&header| loops.contains(header, taken)) else { return false };
    let is_on_match = test.op == Op::ICmp([IntPredicate::Eq, IntPredicate::Ne][side]);
    let may_leave = body.successors(taken).iter().any(|&to| !loops.contains(header, to));
    // A value that beats what is in memory, and then takes its place, gets ever harder to beat.
    let replaces_loser = |&inst: &Value| {
        let is_loser = |&arg: &Value| {
            let loaded = &body[if matches!(body[arg].op, Op::Cast(_)) { body[arg].args[0] } else { arg }];
            matches!(loaded.op, Op::Load(_)) && loaded.args[0] == body[inst].args[1]
        };
        matches!(body[inst].op, Op::Store(_)) && test.args.iter().any(is_loser)
    };
    let is_contest =
        matches!(test.op, Op::ICmp(_) | Op::FCmp(_)) && test.args.iter().all(|&arg| body.constant(arg).is_none());
    is_on_match && may_leave || is_contest && body[taken].insts.iter().any(replaces_loser)
}

/// Calls `mark` for each block that only rare edges and cold blocks lead to, or that is cold by what it does.
pub fn find_cold_blocks(module: &Module, body: &Body, cfg: &Cfg, mut mark: impl FnMut(Block)) {
    let mut is_warm = vec![false; body.blocks.len()];
    is_warm[0] = true;
    let loops = OnceCell::new();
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
            let is_guessed_rare = || weights.is_empty() && is_rare_in_loop(body, cfg, &loops, block, index);
            is_warm[to.index()] |= !is_rare && !is_guessed_rare() || is_rare && leaves_loop();
        }
    }
}
