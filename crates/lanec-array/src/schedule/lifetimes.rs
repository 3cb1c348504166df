//! Says where each temporary is needed. One that lives within a trip of a loop over blocks holds only that block.

use super::{Action, Step};
use crate::stages::{Access, BufferId, Program, Storage, Var};
use std::collections::BTreeMap;

pub(super) fn assign(program: &Program, steps: &mut [Step]) {
    let mut is_placed: Vec<_> = program.buffers.iter().map(|x| !matches!(x.storage, Storage::Temporary(_))).collect();
    assign_within(steps, &mut Vec::new(), &mut is_placed);
}

impl Action {
    fn for_each_access(&self, visit: &mut impl FnMut(&Access)) {
        match self {
            Self::Stage(stage) => stage.accesses().for_each(visit),
            Self::Lanes(lanes) => {
                lanes.records.iter().filter(|x| x.is_loaded || x.is_stored).for_each(|record| visit(&record.home));
                lanes.stages.iter().flat_map(|(stage, _)| stage.accesses()).for_each(visit);
            }
            Self::Blocks(blocks) => blocks.body.iter().for_each(|step| step.action.for_each_access(visit)),
            Self::Repeat(stage, body) => {
                stage.accesses().for_each(&mut *visit);
                body.iter().for_each(|step| step.action.for_each_access(visit));
            }
        }
    }
}

struct Span {
    first: usize,
    last: usize,
    /// By axis: the enclosing loop whose variable is the position in every access.
    windows: Vec<Option<Var>>,
}

fn assign_within(steps: &mut [Step], blocked: &mut Vec<Var>, is_placed: &mut [bool]) {
    let mut spans: BTreeMap<BufferId, Span> = BTreeMap::new();
    for (place, step) in steps.iter().enumerate() {
        step.action.for_each_access(&mut |access| {
            if is_placed[access.buffer.index()] {
                return;
            }
            let window =
                |position: &crate::Poly| blocked.iter().copied().find(|x| position.as_symbol() == Some(x.symbol()));
            let windows: Vec<_> = access.index.iter().map(window).collect();
            let span =
                spans.entry(access.buffer).or_insert(Span { first: place, last: place, windows: windows.clone() });
            span.last = place;
            for (known, own) in span.windows.iter_mut().zip(windows) {
                *known = known.filter(|_| *known == own);
            }
        });
    }
    for (buffer, Span { first, last, windows }) in spans {
        let is_inside = first == last
            && match &steps[first].action {
                Action::Blocks(_) => true,
                Action::Repeat(stage, _) => !stage.touches(buffer),
                _ => false,
            };
        if !is_inside {
            is_placed[buffer.index()] = true;
            steps[first].born.push((buffer, windows));
            steps[last].dead.push(buffer);
        }
    }
    for step in steps {
        match &mut step.action {
            Action::Blocks(blocks) => {
                blocked.push(blocks.var);
                assign_within(&mut blocks.body, blocked, is_placed);
                blocked.pop();
            }
            Action::Repeat(_, body) => assign_within(body, blocked, is_placed),
            _ => {}
        }
    }
}
