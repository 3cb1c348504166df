//! Turns short branches into selects, which can't be mispredicted, and in which minimum and maximum can be seen.

use crate::edit::{insert_before_terminator, is_long, phi_count, redefine, terminator};
use lanec_ir::cfg::Cfg;
use lanec_ir::{BinaryOp, Block, Body, Inst, Intrinsic, Metadata, Op, Value};
use lanec_loops::Nest;

const MAX_ARM_LENGTH: usize = 4;
const MAX_SELECTS: usize = 4;
/// A branch that goes one way this many times as often as the other is better predicted.
const PREDICTABLE_ODDS: u64 = 50;
const MAX_JOINED_EDGES: usize = 8;

fn is_cheap(inst: &Inst) -> bool {
    use {BinaryOp::*, Intrinsic::*};
    !is_long(inst.ty)
        && match inst.op {
            Op::Binary(op) => !matches!(op, UDiv | SDiv | URem | SRem | FDiv | FRem),
            Op::Intrinsic(intrinsic) => {
                matches!(intrinsic, SMin | SMax | UMin | UMax | Abs | FAbs | FMulAdd | MinNum | MaxNum)
            }
            Op::Gep(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select => true,
            _ => false,
        }
}

/// Where a block jumps to, if it may as well run always.
fn end_of_arm(body: &Body, cfg: &Cfg, arm: Block) -> Option<Block> {
    let (&last, work) = body[arm].insts.split_last()?;
    let Op::Jump(join) = body[last].op else { return None };
    let is_short = work.len() <= MAX_ARM_LENGTH && work.iter().all(|&inst| is_cheap(&body[inst]));
    (is_short && cfg.predecessors(arm).len() == 1).then_some(join)
}

/// Gives whether anything changed; the arms are then left unreachable.
pub fn flatten_branches(metadata: &Metadata, body: &mut Body, nest: &Nest) -> bool {
    let cfg = &nest.cfg;
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        let branch = terminator(body, block);
        let Op::Branch(arms) = body[branch].op else { continue };
        let join = match arms.map(|arm| end_of_arm(body, cfg, arm)) {
            [Some(first), Some(second)] if first == second => first,
            [Some(join), _] if join == arms[1] => join,
            [_, Some(join)] if join == arms[0] => join,
            _ => continue,
        };
        let phis: Vec<Value> = body[join].insts[..phi_count(body, join)].into();
        if phis.len() > MAX_SELECTS
            || cfg.predecessors(join).len() > MAX_JOINED_EDGES
            || is_predictable(metadata, &body[branch])
            || cfg.rank(join) <= cfg.rank(block)
            || phis.iter().any(|&phi| is_long(body[phi].ty) || body[phi].ty.element().is_none())
        {
            continue;
        }
        for arm in arms.into_iter().filter(|&arm| arm != join) {
            let work = body[arm].insts.len() - 1;
            for inst in body[arm].insts.drain(..work).collect::<Vec<_>>() {
                insert_before_terminator(body, block, inst);
            }
        }
        let (condition, at) = (body[branch].args[0], body[branch].at);
        for phi in phis {
            let [if_true, if_false] =
                arms.map(|arm| take_incoming(&mut body[phi], if arm == join { block } else { arm }));
            let select = body.add(Inst {
                at,
                flags: body[phi].flags,
                ..Inst::new(Op::Select, body[phi].ty, &[condition, if_true, if_false])
            });
            insert_before_terminator(body, block, select);
            lanec_ir::Builder::new(body, join).add_incoming(phi, block, select);
        }
        redefine(&mut body[branch], Op::Jump(join), &[]);
        changed = true;
    }
    changed
}

fn is_predictable(metadata: &Metadata, branch: &Inst) -> bool {
    let Some(&[first, second]) = metadata.branch_weights(branch).as_deref() else { return false };
    u64::from(first.max(second)) > PREDICTABLE_ODDS * u64::from(first.min(second))
}

fn take_incoming(phi: &mut Inst, from: Block) -> Value {
    let Op::Phi(blocks) = &mut phi.op else { unreachable!("not a phi") };
    let index = blocks.iter().position(|&block| block == from).expect("a phi has a value for each edge");
    blocks.remove(index);
    phi.args.remove(index)
}
