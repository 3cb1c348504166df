//! The steps of a vector trip: those that its stores, carried values and exits need, in the program's order.
//!
//! A recurrence needs its next value before it has its own, so that is computed early.

use super::Anatomy;
use super::groups::{Grouping, Groups, Pattern};
use super::masks::{Mask, MaskId};
use super::sums::Term;
use crate::facts::{Facts, lane_bits};
use lanec_ir::bits::low_bits;
use lanec_ir::{BinaryOp, Body, Op, Value};
use lanec_loops::{Atom, Derivations, Evolution, LoopId, Polynomial};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Value(Value),
    Group(usize),
    /// Computed where it is first used. It stands here only so that it can be counted.
    Mask(MaskId),
    /// All that is done lane after lane.
    Serial,
    Enter(LoopId),
    Leave(LoopId),
}

/// Whether an operation without side effects can fault on values that the program would not have given it.
pub fn may_trap(body: &Body, value: Value) -> bool {
    use BinaryOp::*;
    let inst = &body[value];
    let divisor = || body.splat(inst.args[1]).filter(|&divisor| divisor != 0);
    match inst.op {
        Op::Binary(UDiv | URem) => divisor().is_none(),
        Op::Binary(SDiv | SRem) => divisor().is_none_or(|divisor| divisor == low_bits(lane_bits(inst.ty).min(64))),
        _ => false,
    }
}

impl Anatomy {
    pub fn partial_term(&self, link: Value) -> Option<(&Term, u32)> {
        let mut sums = self.carried.totals.iter().filter_map(|total| total.partial.as_ref());
        sums.find_map(|sum| Some((sum.terms.get(&link)?, sum.narrow_bits)))
    }
}

/// What each step needs.
pub struct Needs<'a> {
    pub facts: &'a Facts<'a>,
    pub derivations: &'a Derivations,
    pub anatomy: &'a Anatomy,
    pub groups: &'a Groups,
    serial: FxHashSet<Value>,
}

impl<'a> Needs<'a> {
    pub fn new(facts: &'a Facts, derivations: &'a Derivations, anatomy: &'a Anatomy, groups: &'a Groups) -> Self {
        Self { facts, derivations, anatomy, groups, serial: anatomy.carried.serial.iter().copied().collect() }
    }

    /// The step that gives a value, unless it comes from outside the loop.
    pub fn step_of(&self, value: Value) -> Option<Step> {
        match self.facts.body[value].op {
            _ if self.facts.nest.is_invariant(self.anatomy.id, value) => None,
            Op::Load(_) | Op::Store(_) => Some(Step::Group(self.groups.of_access(value))),
            _ if self.serial.contains(&value) => Some(Step::Serial),
            _ => Some(Step::Value(value)),
        }
    }

    fn add_values(&self, values: impl IntoIterator<Item = Value>, needs: &mut Vec<Step>) {
        needs.extend(values.into_iter().filter_map(|value| self.step_of(value)));
    }

    fn add_atoms(&self, polynomial: &Polynomial, needs: &mut Vec<Step>) {
        self.derivations.any(polynomial, &mut |atom| {
            if let Atom::Value(value, _) = atom {
                needs.extend(self.step_of(value));
            }
            false
        });
    }

    /// Adds what must come before a step. What an inner loop's phi gets from its latch is not among that.
    pub fn add(&self, step: Step, needs: &mut Vec<Step>) {
        let (body, nest, masks) = (self.facts.body, self.facts.nest, &self.anatomy.masks);
        match step {
            Step::Value(value) => self.add_operands(value, needs),
            Step::Group(group) => self.add_to_access(group, needs),
            Step::Mask(mask) => {
                let (parts, condition) = masks.parts(body, mask);
                needs.extend(parts.iter().copied().map(Step::Mask));
                self.add_values(condition, needs);
            }
            Step::Serial => {
                let operands = self.anatomy.carried.serial.iter().flat_map(|&value| body[value].args.iter().copied());
                self.add_values(operands.filter(|operand| !self.serial.contains(operand)), needs);
            }
            Step::Enter(id) => {
                needs.push(Step::Mask(masks.of_loop(id).entry));
                self.anatomy.inner_trips.get(&id).inspect(|trips| self.add_atoms(trips, needs));
            }
            Step::Leave(id) if self.anatomy.variance.diverges(id) => {
                needs
                    .extend(self.facts.live_outs(id).iter().map(|&value| Step::Mask(masks.of_result(nest, id, value))));
                needs.extend(masks.iter().filter_map(|(_, mask)| match *mask {
                    Mask::Left { id: own, edge } if own == id => Some(Step::Mask(edge)),
                    _ => None,
                }));
                needs.push(Step::Mask(masks.of_loop(id).again));
            }
            Step::Leave(id) if self.anatomy.inner_trips.contains_key(&id) => {}
            Step::Leave(id) => {
                self.add_values(crate::facts::back_branch(body, nest, id).map(|branch| body[branch].args[0]), needs)
            }
        }
    }

    fn add_operands(&self, value: Value, needs: &mut Vec<Step>) {
        let (body, nest, carried) = (self.facts.body, self.facts.nest, &self.anatomy.carried);
        let block = nest.home(value);
        if let Some(scan) = carried.scans.get(&value) {
            return self.add_values(scan.terms().iter().map(|term| term.value), needs);
        }
        if let Some((term, _)) = self.anatomy.partial_term(value) {
            return self.add_values(term.operands.iter().copied().chain([term.before]), needs);
        }
        match (&body[value].op, nest.headed_by(block)) {
            (Op::Phi(_), Some(_)) => {
                self.add_values(carried.recurrences.contains(&value).then(|| carried.next(value)), needs)
            }
            (Op::Phi(sources), None) => {
                self.add_values(body[value].args.iter().copied(), needs);
                let masks = &self.anatomy.masks;
                let chosen = masks.arrivals_by_cost(sources, block).into_iter().skip(1);
                needs.extend(chosen.map(|edge| Step::Mask(masks.of_arrival(sources[edge], block))));
            }
            _ => {
                self.add_values(body[value].args.iter().copied(), needs);
                needs.extend(may_trap(body, value).then(|| Step::Mask(self.anatomy.masks.of_block(block))));
            }
        }
    }

    fn add_to_access(&self, group: usize, needs: &mut Vec<Step>) {
        let body = self.facts.body;
        let group = &self.groups.list[group];
        self.add_atoms(&group.address, needs);
        match group.pattern {
            Pattern::Indexed { index: value, .. } | Pattern::Pointed(value) => self.add_values([value], needs),
            Pattern::Table(table) => self.add_values([table.index], needs),
            Pattern::Private { varies: true, .. } => {
                self.add_values(body[group.members[0].inst].args.last().copied(), needs)
            }
            _ => {}
        }
        for (place, member) in group.members.iter().enumerate() {
            let overwrites =
                group.is_write && group.members[..place].iter().any(|earlier| earlier.field == member.field);
            needs.extend((!group.is_unmasked || overwrites).then_some(Step::Mask(member.mask)));
            self.add_values(group.is_write.then(|| body[member.inst].args[0]), needs);
        }
    }

    /// The values that the next vector trip needs, or that decide whether there is one.
    pub fn results(&self) -> Vec<Step> {
        let carried = &self.anatomy.carried;
        let mut results = Vec::new();
        let totals = carried.totals.iter().map(|total| total.reduction.phi);
        self.add_values(totals.chain(carried.recurrences.iter().copied()).map(|phi| carried.next(phi)), &mut results);
        for choice in &carried.selections {
            let kept = choice.selection.members.iter().zip(&choice.by_trip).filter(|(_, by_trip)| by_trip.is_none());
            self.add_values(kept.map(|(member, _)| member.next).chain([choice.selection.condition]), &mut results);
        }
        results.extend(carried.serial.first().map(|_| Step::Serial));
        let early = self.anatomy.exits.early.iter();
        results.extend(early.map(|exit| Step::Mask(self.anatomy.masks.of_arrival(exit.from, exit.to))));
        results
    }

    /// Every step that there could be, in the program's order.
    fn in_order(&self) -> Vec<Step> {
        let (body, nest, id) = (self.facts.body, self.facts.nest, self.anatomy.id);
        let mut steps = Vec::new();
        for &block in &nest[id].blocks {
            steps.extend(nest.headed_by(block).filter(|&inner| inner != id).map(Step::Enter));
            for &value in &body[block].insts {
                let is_in_place = match body[value].op {
                    Op::Store(_) => self.groups.list[self.groups.of_access(value)]
                        .members
                        .last()
                        .is_some_and(|last| last.inst == value),
                    Op::Phi(_) if block == nest[id].header => false,
                    _ => true,
                };
                steps.extend(self.step_of(value).filter(|_| is_in_place));
            }
            let ending = nest
                .outward(nest.innermost(block))
                .take_while(|&inner| inner != id && nest[inner].blocks.last() == Some(&block));
            steps.extend(ending.map(Step::Leave));
        }
        steps
    }
}

pub fn schedule(
    facts: &Facts,
    evolution: &Evolution,
    anatomy: &Anatomy,
    groups: &Groups,
    grouping: Grouping,
) -> Vec<Step> {
    let (body, nest) = (facts.body, facts.nest);
    let needs = Needs::new(facts, &evolution.derivations, anatomy, groups);
    let mut in_order = needs.in_order();
    if grouping == Grouping::LoadsFirst {
        in_order.sort_by_key(|step| matches!(*step, Step::Group(group) if groups.list[group].is_write));
    }
    let results = needs.results();

    let is_root = |step: &Step| match *step {
        Step::Group(group) => groups.list[group].is_write,
        _ => matches!(step, Step::Enter(_) | Step::Leave(_)),
    };
    let mut work: Vec<Step> = in_order.iter().copied().filter(is_root).chain(results.iter().copied()).collect();
    let mut needed = FxHashSet::default();
    while let Some(step) = work.pop() {
        if !needed.insert(step) {
            continue;
        }
        needs.add(step, &mut work);
        if let Step::Value(phi) = step
            && matches!(body[phi].op, Op::Phi(_))
            && nest.headed_by(nest.home(phi)).is_some_and(|inner| inner != anatomy.id)
        {
            needs.add_values(body[phi].args.iter().copied(), &mut work);
        }
    }

    // An inner loop's steps can't be put off until they are used, so there the loop's own phis come first.
    let phis = nest[anatomy.id].phis(body).filter(|_| !nest[anatomy.id].is_innermost()).map(Step::Value);
    let mut steps = Vec::with_capacity(needed.len());
    let mut stack = Vec::new();
    for root in phis.chain(in_order).chain(results) {
        stack.push((root, false));
        while let Some((step, is_ready)) = stack.pop() {
            if is_ready {
                steps.push(step);
            } else if needed.remove(&step) {
                stack.push((step, true));
                needs.add(step, &mut work);
                stack.extend(work.drain(..).rev().map(|need| (need, false)));
            }
        }
    }
    steps
}
