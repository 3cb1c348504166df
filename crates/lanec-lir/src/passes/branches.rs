//! Turns a loop's selects into branches where one side is rare, which takes the compare off the critical path.
//!
//! A side is rare if `!prof` says so, or if it sets a new record for a running minimum or maximum: unless the data is
//! sorted, which predicts as well, the nth value does that one time in n.

use super::inner_loop::{InnerLoop, MAX_VARIABLES};
use super::{Editor, may_run_elsewhere};
use crate::{Block, BlockData, Class, IntPredicate, Op, Ty, Value};
use smallvec::{SmallVec, smallvec};

/// The most selects that one loop gives up, since each takes a walk over its block.
const MAX_BRANCHES: usize = 32;

/// A select, with its arms by how often they are chosen.
#[derive(Clone, Copy)]
struct Choice {
    select: Value,
    usual: Value,
    rare: Value,
}

/// What holds when the rare arm is chosen.
#[derive(Clone, Copy)]
enum Trigger {
    /// `rare predicate usual`
    Record(IntPredicate, Ty),
    Condition {
        holds: bool,
    },
}

pub(super) fn prefer_branches(code: &mut Editor, inner: &InnerLoop) {
    let mut found = records(code, inner);
    for &(select, is_usually_true) in &code.function.biased_selects {
        if code[select].op == Op::Select && code.uses[select.index()] > 0 && inner.contains(code.home(select)) {
            let [yes, no] = [1, 2].map(|arm| code[select].args[arm]);
            let (usual, rare) = if is_usually_true { (yes, no) } else { (no, yes) };
            found.push((Choice { select, usual, rare }, Trigger::Condition { holds: !is_usually_true }));
        }
    }
    for (choice, trigger) in found.into_iter().take(MAX_BRANCHES) {
        // It may have gone with an earlier one.
        if code[choice.select].op == Op::Select {
            branch_around(code, choice, trigger);
        }
    }
}

/// How a compare orders `left` and `right`, if it is of those two.
fn order_of(code: &Editor, condition: Value, [left, right]: [Value; 2]) -> Option<(IntPredicate, Ty)> {
    let Op::ICmp(predicate, ty) = code[condition].op else { return None };
    match code[condition].args[..] {
        _ if ty.class != Class::Int => None,
        [a, b] if [a, b] == [left, right] => Some((predicate, ty)),
        [a, b] if [a, b] == [right, left] => Some((predicate.swapped(), ty)),
        _ => None,
    }
}

/// The strict order under which `select` takes its argument `new`, if it gives the lesser or the greater of two.
fn record_order(code: &Editor, select: Value, new: usize) -> Option<(IntPredicate, Ty)> {
    use IntPredicate::*;
    let args = Some(&code[select].args).filter(|_| code[select].op == Op::Select)?;
    let (predicate, ty) = order_of(code, args[0], [args[new], args[3 - new]])?;
    let strict = match if new == 1 { predicate } else { predicate.negated() } {
        Slt | Sle => Slt,
        Sgt | Sge => Sgt,
        Ult | Ule => Ult,
        Ugt | Uge => Ugt,
        Eq | Ne => return None,
    };
    (ty.bytes() >= code[select].ty.bytes()).then_some((strict, ty))
}

/// The selects by which a phi keeps the extreme of loaded values.
fn records(code: &Editor, inner: &InnerLoop) -> SmallVec<[(Choice, Trigger); 8]> {
    let back = inner.back_edge(code);
    let chain = |phi: Value| {
        let (mut steps, mut select) = (SmallVec::<[(Choice, Trigger); 8]>::new(), code[phi].args[back]);
        while select != phi {
            let args =
                Some(&code[select].args).filter(|_| code[select].op == Op::Select && steps.len() < MAX_BRANCHES)?;
            let new = [1, 2].into_iter().find(|&arm| matches!(code[args[arm]].op, Op::Load(_)))?;
            let (predicate, ty) = record_order(code, select, new).filter(|_| inner.contains(code.home(select)))?;
            steps.push((Choice { select, usual: args[3 - new], rare: args[new] }, Trigger::Record(predicate, ty)));
            select = args[3 - new];
        }
        Some(steps)
    };
    let phis = code.insts(inner.header).iter().copied().take_while(|&phi| code[phi].op == Op::Phi);
    phis.take(MAX_VARIABLES).filter_map(chain).flatten().collect()
}

/// `other` as a choice that the same branch can make.
fn joining(code: &Editor, leader: Choice, trigger: Trigger, other: Value) -> Option<Choice> {
    let args = Some(&code[other].args).filter(|_| code[other].op == Op::Select)?;
    let is_rare_if_true = match trigger {
        _ if other == leader.select => return Some(leader),
        Trigger::Condition { holds } => (args[0] == code[leader.select].args[0]).then_some(holds)?,
        Trigger::Record(predicate, ty) => match order_of(code, args[0], [leader.rare, leader.usual])? {
            order if order == (predicate, ty) => true,
            order if order == (predicate.negated(), ty) => false,
            _ => return None,
        },
    };
    let (rare, usual) = if is_rare_if_true { (args[1], args[2]) } else { (args[2], args[1]) };
    Some(Choice { select: other, usual, rare })
}

/// The choices around `leader` that can all be made at the place of the last, and that place.
fn gather(code: &Editor, leader: Choice, trigger: Trigger) -> (SmallVec<[Choice; 4]>, usize) {
    let (mut group, mut last) = (SmallVec::<[Choice; 4]>::new(), 0);
    for (place, &value) in code.insts(code.home(leader.select)).iter().enumerate() {
        if group.iter().any(|choice| code[value].args.contains(&choice.select)) {
            if group.iter().any(|choice| choice.select == leader.select) {
                break;
            }
            group.retain(|choice| !code[value].args.contains(&choice.select));
        }
        if let Some(choice) = joining(code, leader, trigger, value) {
            group.push(choice);
            last = place;
        }
    }
    (group, last)
}

fn branch_around(code: &mut Editor, leader: Choice, trigger: Trigger) {
    let (block, (group, last)) = (code.home(leader.select), gather(code, leader, trigger));
    let [rare, join] = [0, 1].map(|more| Block::new(code.function.blocks.len() + more));
    let rest = code.insts_mut(block).split_off(last + 1);
    let is_only_rare = |code: &Editor, value: Value| {
        code.home(value) == block && code.uses[value.index()] == 1 && may_run_elsewhere(&code[value])
    };
    let mut rare_insts: Vec<Value> =
        group.iter().map(|choice| choice.rare).filter(|&value| is_only_rare(code, value)).collect();
    code.insts_mut(block)
        .retain(|value| !rare_insts.contains(value) && group.iter().all(|choice| choice.select != *value));
    rare_insts.push(code.add(rare, Op::Jump, Ty::VOID, &[]));

    let (condition, successors) = match trigger {
        Trigger::Condition { holds } => (code[leader.select].args[0], if holds { [rare, join] } else { [join, rare] }),
        Trigger::Record(predicate, ty) => {
            let compare = code.add(block, Op::ICmp(predicate, ty), Ty::I32, &[leader.rare, leader.usual]);
            code.insts_mut(block).push(compare);
            (compare, [rare, join])
        }
    };
    let branch = code.add(block, Op::Branch, Ty::VOID, &[condition]);
    code.insts_mut(block).push(branch);
    for choice in &group {
        code.function[choice.select].op = Op::Phi;
        code.function[choice.select].args = smallvec![choice.usual, choice.rare];
    }
    let insts: Vec<Value> = group.iter().map(|choice| choice.select).chain(rest).collect();
    rare_insts.iter().for_each(|value| code.homes[value.index()] = rare);
    insts.iter().for_each(|value| code.homes[value.index()] = join);

    let blocks = &mut code.function.blocks;
    let onward = std::mem::replace(&mut blocks[block.index()].successors, successors.into());
    for to in &onward {
        blocks[to.index()].incoming.iter_mut().filter(|from| **from == block).for_each(|from| *from = join);
    }
    let is_cold = blocks[block.index()].is_cold;
    blocks.push(BlockData {
        insts: rare_insts,
        successors: smallvec![join],
        incoming: smallvec![block],
        is_cold: true,
    });
    blocks.push(BlockData { insts, successors: onward, incoming: smallvec![block, rare], is_cold });
}
