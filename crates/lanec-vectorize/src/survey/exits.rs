//! How a loop is left, and how much of it vector code may therefore do.

use super::Anatomy;
use super::groups::{Groups, Pattern};
use super::masks::ALL;
use crate::facts::Facts;
use crate::refusal::Refusal;
use lanec_ir::{Op, Value};
use lanec_loops::{Assumptions, Atom, Conditions, Evolution, Exit, LoopId, Polynomial, is_countable, split_address};

pub struct Exits {
    /// The number of a trip before which no counted exit is taken.
    pub last: Option<Polynomial>,
    /// Whether that trip is run to its end, and is the last.
    is_exact: bool,
    pub assumptions: Assumptions,
    /// Those that depend on data.
    pub early: Vec<Exit>,
}

pub enum Ending {
    /// Vector code can do every trip. Live values that aren't carried are these functions of the last trip's number.
    Whole { trips: Polynomial, results: Vec<(Value, Polynomial)> },
    /// It can do this many, and the scalar loop must do at least one more.
    Partial { trips: Polynomial },
    /// It only skips trips that would not leave.
    Search,
}

impl Exits {
    pub fn new(facts: &Facts, evolution: &mut Evolution, id: LoopId) -> Result<Self, Refusal> {
        let (body, nest) = (facts.body, facts.nest);
        let is_plain = |exit: &Exit| {
            let branch = body[exit.from].insts.last().map(|&last| &body[last].op);
            nest.innermost(exit.from) == Some(id) && matches!(branch, Some(Op::Branch(_)))
        };
        if nest[id].preheader.is_none() || nest[id].latch.is_none() || !nest[id].exits.iter().all(is_plain) {
            return Err(Refusal::Tangled);
        }
        let mut exits = Self { last: None, is_exact: false, assumptions: Assumptions::new(), early: Vec::new() };
        for &exit in &nest[id].exits {
            let Some(passes) = evolution.passes(id, exit) else {
                exits.early.push(exit);
                continue;
            };
            exits.is_exact = passes.is_exact && nest[id].sole_exit().is_some();
            exits.assumptions.extend(passes.assumptions);
            exits.last = Some(match exits.last {
                Some(earlier) => evolution.derivations.least(earlier, passes.count),
                None => passes.count,
            });
        }
        let only_reads =
            || nest[id].is_innermost() && !nest[id].insts(body).any(|inst| matches!(body[inst].op, Op::Store(_)));
        match exits.early.first() {
            None if exits.last.is_none() => Err(Refusal::Uncounted),
            Some(_) if !only_reads() => Err(exits.refusal(facts)),
            _ => Ok(exits),
        }
    }

    fn refusal(&self, facts: &Facts) -> Refusal {
        let branch = self.early.first().and_then(|exit| facts.body[exit.from].insts.last());
        branch.filter(|_| self.last.is_some()).map_or(Refusal::Uncounted, |&branch| Refusal::EarlyExit(branch))
    }
}

impl Ending {
    /// `reads_ahead` says that vector loads take in bytes of the trip after their last.
    pub fn of(facts: &Facts, evolution: &mut Evolution, anatomy: &Anatomy, reads_ahead: bool) -> Result<Self, Refusal> {
        let (id, exits) = (anatomy.id, &anatomy.exits);
        if !exits.early.is_empty() {
            return Ok(Self::Search);
        }
        let last = exits.last.clone().ok_or(Refusal::Uncounted)?;
        let uncarried = facts.live_outs(id).iter().filter(|&&value| anatomy.carried.phi_before(value).is_none());
        let results: Option<Vec<_>> = uncarried.map(|&value| Some((value, by_trip(evolution, id, value)?))).collect();
        Ok(match results {
            Some(results) if exits.is_exact && !reads_ahead => Self::Whole { trips: last.plus(1), results },
            _ => Self::Partial { trips: last },
        })
    }

    pub fn trips(&self) -> Option<&Polynomial> {
        match self {
            Self::Whole { trips, .. } | Self::Partial { trips } => Some(trips),
            Self::Search => None,
        }
    }
}

/// A value of the loop, if nothing in it changes but the number of the trip.
pub fn by_trip(evolution: &mut Evolution, id: LoopId, value: Value) -> Option<Polynomial> {
    let (body, nest) = (evolution.body, evolution.nest);
    if !is_countable(body[value].ty) {
        return None;
    }
    let number = evolution.of(value, if nest.loop_of(value) == Some(id) { nest.home(value) } else { nest[id].header });
    let changes = evolution
        .derivations
        .any(&number, &mut |atom| atom != Atom::Trip(id) && !evolution.is_invariant_atom(id, atom));
    (!changes && (!body[value].ty.is_pointer() || split_address(body, &number).is_some())).then_some(number)
}

/// A search may read beyond the trip that leaves, so it must carry nothing, trap on nothing, and read only forwards.
pub fn check_search(facts: &Facts, anatomy: &Anatomy, groups: &Groups, conditions: &Conditions) -> Result<(), Refusal> {
    let body = facts.body;
    let may_trap = |inst: Value| matches!(body[inst].op, Op::Binary(_)) && super::schedule::may_trap(body, inst);
    let is_forward = |pattern: &Pattern| matches!(pattern, Pattern::Consecutive { is_reversed: false });
    let is_sound = anatomy.carried.has_only_counters()
        && conditions.is_empty()
        && anatomy.streams.assumptions.is_empty()
        && !facts.nest[anatomy.id].insts(body).any(may_trap)
        && groups.list.iter().any(|group| is_forward(&group.pattern))
        && groups.list.iter().all(|group| {
            let is_always_read = group.members.iter().all(|member| member.mask == ALL);
            is_always_read && (is_forward(&group.pattern) || matches!(group.pattern, Pattern::Uniform))
        });
    if is_sound { Ok(()) } else { Err(anatomy.exits.refusal(facts)) }
}
