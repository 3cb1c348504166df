//! Finds the stages that can share a loop: those where each trip needs only what the same trip wrote.

use super::product::shared_factor_bytes;
use crate::Poly;
use crate::stages::{Access, BufferId, Program, SHARED_OPERAND_BYTES, Stage, Var, Work};
use rustc_hash::FxHashMap;

/// Bounds the search, and the code of one loop.
const MAX_LOOKAHEAD: usize = 96;

/// The axis of a buffer that a loop runs along, and the position there in terms of `Poly::axis(0)`.
pub(super) type Tie = (usize, Poly);

pub(super) fn tie(access: &Access, var: Var) -> Option<Tie> {
    let mut axes = access.index.iter().enumerate().filter(|(_, position)| position.mentions(var.symbol()));
    let (Some((axis, position)), None) = (axes.next(), axes.next()) else { return None };
    let trip = Poly::axis(0);
    let position = position.substitute(|symbol| (symbol == var.symbol()).then_some(&trip));
    let is_alone = position.vars().next().is_none();
    is_alone.then_some((axis, position))
}

#[derive(Clone)]
pub(super) struct Touch {
    /// `None` unless all accesses have the same.
    pub tie: Option<Tie>,
    pub is_written: bool,
    pub stages: usize,
}

#[derive(Default)]
pub(super) struct Group {
    /// Each stage's place in the list, and its variable for the shared loop.
    pub members: Vec<(usize, Var)>,
    /// Stages in between that don't depend on the members before them, and so can run first.
    pub hoisted: Vec<usize>,
    pub touched: FxHashMap<BufferId, Touch>,
}

impl Group {
    /// The longest group that starts with the first stage and this variable of it.
    pub fn grow(program: &Program, stages: &[Stage], var: Var, is_free: &dyn Fn(Var) -> bool) -> Self {
        let mut group = Self::default();
        let mut passed = Vec::new();
        for (place, stage) in stages.iter().enumerate().take(MAX_LOOKAHEAD) {
            if let Work::Repeat { .. } = stage.work {
                break;
            }
            let is_independent = group.is_independent(stage);
            // A stage that nothing ties to the group joins by its longest loop only.
            let longest = stage.vars.iter().map(|&own| program[own].estimate()).fold(0.0, f64::max);
            let may_join = |own: Var| match place {
                0 => own == var,
                _ => {
                    program[own] == program[var]
                        && is_free(own)
                        && (!is_independent || program[own].estimate() == longest)
                }
            };
            let is_large = |own| shared_factor_bytes(program, stage, own).is_some_and(|x| x > SHARED_OPERAND_BYTES);
            if let Some(&own) =
                stage.vars.iter().find(|&&own| may_join(own) && !is_large(own) && group.admit(stage, own))
            {
                group.members.push((place, own));
                group.hoisted.append(&mut passed);
            } else if is_independent && place > 0 {
                passed.push(place);
            } else {
                break;
            }
        }
        group
    }

    fn is_independent(&self, stage: &Stage) -> bool {
        stage.reads().all(|read| self.touched.get(&read.buffer).is_none_or(|touch| !touch.is_written))
            && stage.writes().iter().all(|write| !self.touched.contains_key(&write.buffer))
    }

    /// Records the stage's accesses, unless one could then reach what another trip writes.
    fn admit(&mut self, stage: &Stage, var: Var) -> bool {
        let mut changed: FxHashMap<BufferId, Touch> = FxHashMap::default();
        let writes = stage.writes().into_iter().map(|access| (access, true));
        for (access, is_write) in stage.reads().map(|access| (access, false)).chain(writes) {
            let own = tie(access, var);
            let touch = changed.entry(access.buffer).or_insert_with(|| match self.touched.get(&access.buffer) {
                Some(known) => Touch { stages: known.stages + 1, ..known.clone() },
                None => Touch { tie: own.clone(), is_written: false, stages: 1 },
            });
            touch.is_written |= is_write;
            touch.tie.take_if(|known| Some(&*known) != own.as_ref());
        }
        if changed.values().any(|touch| touch.is_written && touch.tie.is_none()) {
            return false;
        }
        self.touched.extend(changed);
        true
    }
}
