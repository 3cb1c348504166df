//! The last word on the order of the code, once registers are allocated and any order is as correct as another.
//!
//! Cold blocks go to the end. The moves on a loop's way back go before its head, so that a trip takes one branch.

use crate::code::Selected;
use crate::{Allocated, Label, Step};
use lanec_lir::Function;
use std::ops::Range;

/// Steps that run one after the other, apart from a branch.
struct Run {
    label: Label,
    starts_loop: bool,
    steps: Range<usize>,
    /// Where it goes on, unless it leaves the function.
    next: Option<Label>,
}

pub(crate) fn arrange<O: Copy>(allocated: &mut Allocated<O>, code: &Selected<O>, function: &Function) {
    let is_cold = |label: Label| {
        code.blocks.get(label.index()).is_some_and(|block| function.blocks[block.source.index()].is_cold)
    };
    let has_jumps = code.blocks.len() > 1 && allocated.steps.iter().any(|step| matches!(step, Step::Jump(_)));
    if !has_jumps && !(0..code.blocks.len()).map(Label::new).any(is_cold) {
        return;
    }
    let mut steps = std::mem::take(&mut allocated.steps);
    let mut runs = split(&steps, code);
    // Only a table refers to a landing pad, and would miss it.
    let is_skipped = if function.calls.iter().any(|call| call.landing.is_some()) {
        vec![false; runs.len()]
    } else {
        skip_empty_runs(&mut runs, &mut steps, code.blocks.len())
    };
    let mut approaches: Vec<Option<Run>> = code.blocks.iter().map(|_| None).collect();
    for index in 0..code.blocks.len() {
        let Some(head) = runs[index].next.filter(|head| head.index() <= index && runs[head.index()].starts_loop) else {
            continue;
        };
        let label = Label(allocated.label_count);
        if !is_cold(runs[index].label)
            && let Some(approach) = take_way_back(&mut runs[index], &mut steps, label)
        {
            allocated.label_count += 1;
            runs[head.index()].starts_loop = false;
            approaches[head.index()] = Some(approach);
        }
    }
    let (cold, warm): (Vec<&Run>, Vec<&Run>) = runs
        .iter()
        .zip(is_skipped)
        .filter(|(_, is_skipped)| !is_skipped)
        .map(|(run, _)| run)
        .partition(|run| is_cold(run.label));
    let approach = |run: &Run| approaches.get(run.label.index()).and_then(Option::as_ref);
    let order: Vec<&Run> =
        warm.into_iter().chain(cold).flat_map(|run| approach(run).into_iter().chain([run])).collect();
    allocated.steps = join(&order, &steps);
}

/// One run for each label, in order. The blocks come first, and their labels are their numbers.
fn split<O>(steps: &[Step<O>], code: &Selected<O>) -> Vec<Run> {
    let mut runs = vec![Run { label: Label(0), starts_loop: false, steps: 0..0, next: None }];
    for (index, step) in steps.iter().enumerate() {
        let run = runs.last_mut().expect("the entry has one");
        match *step {
            Step::Jump(to) => run.next = Some(to),
            Step::Label { label, starts_loop } => {
                if code.blocks.get(run.label.index()).is_some_and(|block| !block.edges.is_empty()) {
                    run.next.get_or_insert(label);
                }
                runs.push(Run { label, starts_loop, steps: index + 1..index + 1, next: None });
            }
            _ => run.steps.end = index + 1,
        }
    }
    runs
}

/// Leads past each block that was to hold moves and needed none. Gives, for each run, whether it is now unused.
fn skip_empty_runs<O>(runs: &mut [Run], steps: &mut [Step<O>], blocks: usize) -> Vec<bool> {
    let is_empty = |run: &Run| run.steps.is_empty() && !run.starts_loop;
    let beyond = |run: &Run| {
        run.next.filter(|next| is_empty(run) && runs[..blocks].get(next.index()).is_some_and(|next| !is_empty(next)))
    };
    let mut beyond: Vec<Option<Label>> = runs.iter().map(beyond).collect();
    beyond[0] = None;
    beyond[blocks..].fill(None);
    let branches = steps.iter_mut().filter_map(|step| if let Step::Branch { to, .. } = step { Some(to) } else { None });
    for to in branches.chain(runs.iter_mut().filter_map(|run| run.next.as_mut())) {
        *to = beyond.get(to.index()).copied().flatten().unwrap_or(*to);
    }
    beyond.iter().map(Option::is_some).collect()
}

/// Cuts off the moves that follow a latch's branch, as a run that the branch now leads to.
fn take_way_back<O>(latch: &mut Run, steps: &mut [Step<O>], label: Label) -> Option<Run> {
    let branch = latch.steps.clone().rfind(|&index| matches!(steps[index], Step::Branch { .. }))?;
    let moves = branch + 1..latch.steps.end;
    let Step::Branch { negated, to, .. } = &mut steps[branch] else { return None };
    if moves.is_empty() {
        return None;
    }
    *negated = !*negated;
    latch.steps.end = moves.start;
    let head = latch.next.replace(std::mem::replace(to, label));
    Some(Run { label, starts_loop: true, steps: moves, next: head })
}

fn join<O: Copy>(order: &[&Run], steps: &[Step<O>]) -> Vec<Step<O>> {
    let mut joined = Vec::with_capacity(steps.len() + order.len());
    for (index, run) in order.iter().enumerate() {
        if index > 0 {
            joined.push(Step::Label { label: run.label, starts_loop: run.starts_loop });
        }
        joined.extend_from_slice(&steps[run.steps.clone()]);
        let following = order.get(index + 1).map(|run| run.label);
        match (run.next, joined.last_mut()) {
            (next, _) if next == following => {}
            (Some(next), Some(Step::Branch { negated, to, .. })) if Some(*to) == following => {
                (*negated, *to) = (!*negated, next);
            }
            (next, _) => joined.extend(next.map(Step::Jump)),
        }
    }
    joined
}
