//! What becomes of each phi of the loop's header.

use super::exits::by_trip;
use super::masks::{ALL, Mask, Masks};
use super::scans::Scan;
use super::schedule::may_trap;
use super::sums::{self, PartialSum};
use crate::facts::{Facts, lane_bits};
use crate::refusal::Refusal;
use lanec_ir::{Op, Value};
use lanec_loops::carried::{Finder, Reduction, Selection};
use lanec_loops::{Atom, Evolution, LoopId, Polynomial};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many phis may be neither counters, totals nor selections. Each has a bit of a `u64`.
const MAX_RECURRENCES: usize = 64;

/// A phi's value before the loop, and at the end of a trip.
#[derive(Clone, Copy)]
pub struct Cycle {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
}

#[derive(Clone)]
pub struct Counted {
    /// As a function of the trip's number.
    pub number: Polynomial,
    pub step: Polynomial,
}

pub struct Total {
    pub reduction: Reduction,
    /// Present if neighbouring narrow terms are added before they are widened.
    pub partial: Option<PartialSum>,
}

/// Each lane selects by itself, and notes in which trip it last did.
pub struct Choice {
    pub selection: Selection,
    /// For each member whose offer follows from the trip's number, how. Such a one needs no vector.
    pub by_trip: Vec<Option<Polynomial>>,
    pub trip_bits: u32,
}

#[derive(Default)]
pub struct Carried {
    /// Every phi, in order.
    pub cycles: Vec<Cycle>,
    pub counters: FxHashMap<Value, Counted>,
    pub totals: Vec<Total>,
    pub selections: Vec<Choice>,
    /// The phis that only hand on a value: the lanes of its vector, moved up by one. Those of scans are among them.
    pub recurrences: Vec<Value>,
    /// By their next values.
    pub scans: FxHashMap<Value, Scan>,
    /// What must be done lane after lane, in order, the phis first.
    pub serial: Vec<Value>,
    nexts: FxHashMap<Value, Value>,
    phis: FxHashMap<Value, Value>,
}

impl Carried {
    pub fn new(facts: &Facts, evolution: &mut Evolution, id: LoopId, masks: &Masks) -> Result<Self, Refusal> {
        let (body, own) = (facts.body, &facts.nest[id]);
        let finder = Finder { body, nest: facts.nest, users: &facts.users, id };
        let mut carried = Self::default();
        let mut rest = Vec::new();
        for phi in own.phis(body) {
            let (start, next) = own.start_and_next(body, phi).ok_or(Refusal::Tangled)?;
            carried.cycles.push(Cycle { phi, start, next });
            if let Some(counted) = counted(evolution, id, phi) {
                carried.counters.insert(phi, counted);
                continue;
            }
            carried.nexts.insert(phi, next);
            carried.phis.insert(next, phi);
            match finder.reduction(phi) {
                Some(reduction) => {
                    carried.totals.push(Total { partial: sums::partial_sum(facts, id, &reduction), reduction })
                }
                None => rest.push(phi),
            }
        }
        let mut selections: Vec<Selection> = rest.iter().filter_map(|&phi| finder.contest(phi)).collect();
        let selected = |selections: &[Selection]| -> FxHashSet<Value> {
            selections.iter().flat_map(|selection| &selection.members).map(|member| member.phi).collect()
        };
        let contested = selected(&selections);
        selections.extend(rest.iter().filter(|phi| !contested.contains(phi)).filter_map(|&phi| finder.last_match(phi)));
        let selected = selected(&selections);
        rest.retain(|phi| !selected.contains(phi));
        carried.selections =
            selections.into_iter().map(|selection| Choice::new(facts, evolution, id, selection)).collect();
        if let Some(&phi) = rest.first() {
            if !own.is_innermost() || rest.len() > MAX_RECURRENCES || rest.iter().any(|&phi| body[phi].ty.is_vector()) {
                return Err(Refusal::Carried(carried.next(phi)));
            }
            carried.untangle(facts, id, masks, &rest)?;
        }
        Ok(carried)
    }

    /// For a phi that is no counter.
    pub fn next(&self, phi: Value) -> Value {
        self.nexts[&phi]
    }

    /// The phi, if it is no counter, that has this value after a trip.
    pub fn phi_before(&self, next: Value) -> Option<Value> {
        self.phis.get(&next).copied()
    }

    pub fn has_only_counters(&self) -> bool {
        self.nexts.is_empty()
    }

    /// Sorts the remaining phis by whether they depend on themselves.
    fn untangle(&mut self, facts: &Facts, id: LoopId, masks: &Masks, phis: &[Value]) -> Result<(), Refusal> {
        let (body, nest) = (facts.body, facts.nest);
        let sources = sources(facts, id, masks, phis);
        let within_trip = |value: Value| sources.get(&value).copied().unwrap_or(0);
        let bits = |set: u64| (0..phis.len()).filter(move |index| set >> index & 1 == 1);
        let mut reach: Vec<u64> = phis.iter().map(|&phi| within_trip(self.next(phi))).collect();
        for between in 0..phis.len() {
            let beyond = reach[between];
            reach.iter_mut().filter(|own| **own >> between & 1 == 1).for_each(|own| *own |= beyond);
        }
        let ever = |value: Value| bits(within_trip(value)).fold(within_trip(value), |all, index| all | reach[index]);

        let mut cyclic = 0;
        let mut scans = Vec::new();
        for (index, &phi) in phis.iter().enumerate().filter(|&(index, _)| reach[index] >> index & 1 == 1) {
            match Scan::of(body, phi, self.next(phi), |value| ever(value) >> index & 1 == 1) {
                Some(scan) => scans.push(scan),
                None => cyclic |= 1 << index,
            }
        }

        // What both follows from a phi that depends on itself, and leads back to one.
        let mut serial = FxHashSet::default();
        let mut work: Vec<Value> = bits(cyclic).map(|index| phis[index]).collect();
        while let Some(value) = work.pop() {
            if ever(value) & cyclic == 0 || !serial.insert(value) {
                continue;
            }
            let is_own_phi = phis.contains(&value);
            let may_run = body[value].op.properties().is_pure()
                && !body[value].ty.is_vector()
                && (!may_trap(body, value) || masks.of_block(nest.home(value)) == ALL);
            if !is_own_phi && !may_run {
                return Err(Refusal::Carried(value));
            }
            work.extend_from_slice(&body[value].args);
        }
        self.serial = nest[id].insts(body).filter(|value| serial.contains(value)).collect();
        self.recurrences = phis.iter().copied().filter(|phi| !serial.contains(phi)).collect();
        self.scans = scans
            .into_iter()
            .filter(|scan| !serial.contains(&scan.phi()))
            .map(|scan| (self.next(scan.phi()), scan))
            .collect();
        Ok(())
    }
}

fn counted(evolution: &mut Evolution, id: LoopId, phi: Value) -> Option<Counted> {
    evolution.counter(phi)?;
    let number = by_trip(evolution, id, phi)?;
    let (_, step) = number.split(Atom::Trip(id));
    evolution.is_invariant(id, &step).then_some(Counted { number, step })
}

/// For each value, a bit for each of these phis that it depends on within a trip.
fn sources(facts: &Facts, id: LoopId, masks: &Masks, phis: &[Value]) -> FxHashMap<Value, u64> {
    let (body, nest) = (facts.body, facts.nest);
    let mut sources: FxHashMap<Value, u64> = phis.iter().zip(0..).map(|(&phi, index)| (phi, 1 << index)).collect();
    // Every branch so far counts as deciding what is loaded, divided or joined under a mask.
    let mut control = 0;
    for &block in &nest[id].blocks {
        let is_masked = *masks.get(masks.of_block(block)) != Mask::All;
        for &value in &body[block].insts {
            let inst = &body[value];
            let from_args = inst.args.iter().fold(0, |all, arg| all | sources.get(arg).copied().unwrap_or(0));
            let own = match inst.op {
                Op::Phi(_) if block == nest[id].header => continue,
                Op::Branch(_) | Op::Switch(_) => {
                    control |= from_args;
                    continue;
                }
                Op::Phi(_) => from_args | control,
                _ if is_masked && !inst.op.properties().may_speculate() => from_args | control,
                _ => from_args,
            };
            if own != 0 {
                sources.insert(value, own);
            }
        }
    }
    sources
}

impl Choice {
    fn new(facts: &Facts, evolution: &mut Evolution, id: LoopId, selection: Selection) -> Self {
        let is_key = |index: usize| index == 0 && selection.contest.is_some();
        let members = selection.members.iter().enumerate();
        let by_trip =
            members.map(|(index, member)| by_trip(evolution, id, member.offer).filter(|_| !is_key(index))).collect();
        let tested = facts.body[selection.condition].args.first().map_or(0, |&arg| lane_bits(facts.body[arg].ty));
        Self { selection, by_trip, trip_bits: tested.max(32) }
    }
}
