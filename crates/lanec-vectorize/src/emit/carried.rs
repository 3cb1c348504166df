//! What goes from one vector trip to the next, and how it starts from and ends in the scalar loop's phis.
//!
//! The state is a list: a vector for each total; for each selection, the trips' numbers and then its members' vectors;
//! the last vector of each recurrence, or its last lane throughout; and a scalar for each phi of the lane-by-lane
//! chain.

use super::Scene;
use super::trip::Trip;
use crate::counters::TripNumbers;
use crate::facts::lane_bits;
use crate::lanes::{Phrases, Values, widened};
use crate::survey::Anatomy;
use crate::survey::carried::{Carried, Choice, Total};
use crate::survey::scans::Scan;
use lanec_ir::{BinaryOp, Builder, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Scalar, Type, Value};
use lanec_loops::carried::{Fold, Member};
use lanec_loops::{Atom, Polynomial};
use rustc_hash::FxHashMap;

/// One part of the state.
#[derive(Clone, Copy)]
enum Part<'a> {
    Total(&'a Total),
    Choice(&'a Choice),
    Recurrence(Value),
    Serial(Value),
}

impl Choice {
    /// The members that have vectors.
    fn kept(&self) -> impl Iterator<Item = &Member> {
        self.selection
            .members
            .iter()
            .zip(&self.by_trip)
            .filter(|(_, by_trip)| by_trip.is_none())
            .map(|(member, _)| member)
    }
}

impl Carried {
    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let serial = self.cycles.iter().map(|cycle| cycle.phi).filter(|phi| self.serial.contains(phi));
        (self.totals.iter().map(Part::Total))
            .chain(self.selections.iter().map(Part::Choice))
            .chain(self.recurrences.iter().copied().map(Part::Recurrence))
            .chain(serial.map(Part::Serial))
    }

    /// Each part with its values in a state.
    fn split<'a>(&'a self, mut state: &'a [Value]) -> impl Iterator<Item = (Part<'a>, &'a [Value])> {
        self.parts().map(move |part| {
            let own;
            (own, state) = state.split_at(if let Part::Choice(choice) = part { 1 + choice.kept().count() } else { 1 });
            (part, own)
        })
    }

    fn start(&self, phi: Value) -> Value {
        self.cycles.iter().find(|cycle| cycle.phi == phi).expect("a phi of the header").start
    }
}

pub fn fold(builder: &mut Builder, fold: Fold, flags: Flags, operands: [Value; 2]) -> Value {
    let ty = builder.ty(operands[0]);
    builder.emit(fold.op(), ty, if ty.is_float() { flags & Flags::FAST } else { Flags::empty() }, &operands)
}

/// Writes what comes before, between and after the loops of a route.
pub struct Carrier<'a, 'b> {
    pub builder: &'a mut Builder<'b>,
    pub scene: &'a Scene<'a>,
    pub anatomy: &'a Anatomy,
    pub trips: &'a TripNumbers,
}

impl Carrier<'_, '_> {
    pub fn begin(&mut self, lanes: u32) -> Values {
        let carried = &self.anatomy.carried;
        let mut state = Values::new();
        for part in carried.parts() {
            match part {
                Part::Total(Total { reduction, partial }) => {
                    let ty = partial
                        .as_ref()
                        .map_or(widened(self.builder.ty(reduction.phi), lanes), |partial| partial.ty(lanes));
                    state.push(match ty.element().and_then(|element| reduction.fold.identity(element)) {
                        Some(identity) => self.builder.bits(ty, identity),
                        None => self.builder.repeat(carried.start(reduction.phi), lanes),
                    });
                }
                Part::Choice(choice) => {
                    state.push(self.builder.bits(Type::Vector(Scalar::Int(choice.trip_bits as u16), lanes), u64::MAX));
                    state.extend(choice.kept().map(|member| self.builder.repeat(carried.start(member.phi), lanes)));
                }
                Part::Recurrence(phi) => state.push(self.builder.repeat(carried.start(phi), lanes)),
                Part::Serial(phi) => state.push(carried.start(phi)),
            }
        }
        state
    }

    /// The same state in fewer lanes, of which `from` is a multiple.
    pub fn narrow(&mut self, state: &[Value], from: u32, to: u32) -> Values {
        let mut narrow = Values::new();
        for (part, own) in self.anatomy.carried.split(state) {
            match part {
                Part::Total(total) => narrow.push(self.fold_pieces(total, own[0], from / to)),
                Part::Choice(choice) => narrow.extend(self.best_of_pieces(choice, own.into(), to)),
                Part::Recurrence(_) => narrow.push(self.builder.slice(own[0], from - to, to)),
                Part::Serial(_) => narrow.push(own[0]),
            }
        }
        narrow
    }

    fn fold_pieces(&mut self, total: &Total, mut vector: Value, mut pieces: u32) -> Value {
        while pieces > 1 {
            let half = self.builder.ty(vector).lanes() / 2;
            let halves = [0, half].map(|first| self.builder.slice(vector, first, half));
            vector = fold(self.builder, total.reduction.fold, total.reduction.flags, halves);
            pieces /= 2;
        }
        vector
    }

    /// A tournament, in which equal keys are decided by the trips that they come from.
    fn best_of_pieces(&mut self, choice: &Choice, mut own: Values, lanes: u32) -> Values {
        while self.builder.ty(own[0]).lanes() > lanes {
            let half = self.builder.ty(own[0]).lanes() / 2;
            let [low, high]: [Values; 2] =
                [0, half].map(|first| own.iter().map(|&vector| self.builder.slice(vector, first, half)).collect());
            let later_wins = choice.selection.contest.as_ref().is_none_or(|contest| contest.later_wins_ties);
            let mut wins =
                self.builder.icmp(if later_wins { IntPredicate::Sgt } else { IntPredicate::Slt }, high[0], low[0]);
            if let Some(contest) = &choice.selection.contest {
                let equals = if self.builder.ty(low[1]).is_float() {
                    Op::FCmp(FloatPredicate::Oeq)
                } else {
                    Op::ICmp(IntPredicate::Eq)
                };
                let [beats, ties] = [contest.beats.clone(), equals]
                    .map(|test| self.builder.emit(test, self.builder.ty(wins), Flags::empty(), &[high[1], low[1]]));
                let wins_tie = self.builder.binary(BinaryOp::And, Flags::empty(), ties, wins);
                wins = self.builder.either(beats, wins_tie);
            }
            own = high.into_iter().zip(low).map(|(high, low)| self.builder.select(wins, high, low)).collect();
        }
        own
    }

    /// The scalar for each phi that is no counter.
    pub fn end(&mut self, state: &[Value], lanes: u32) -> FxHashMap<Value, Value> {
        let mut values = FxHashMap::default();
        for (part, own) in self.anatomy.carried.split(state) {
            match part {
                Part::Total(total) => drop(values.insert(total.reduction.phi, self.end_total(total, own[0], lanes))),
                Part::Choice(choice) => self.end_choice(choice, own, &mut values),
                Part::Recurrence(phi) => drop(values.insert(phi, self.builder.extract(own[0], lanes - 1))),
                Part::Serial(phi) => drop(values.insert(phi, own[0])),
            }
        }
        values
    }

    fn end_total(&mut self, total: &Total, vector: Value, lanes: u32) -> Value {
        let reduction = &total.reduction;
        let start = self.anatomy.carried.start(reduction.phi);
        let ty = self.builder.ty(start);
        let element = self.builder.ty(vector).element().expect("a vector");
        let flags = if ty.is_float() { reduction.flags } else { Flags::empty() };
        let all = match reduction.fold.across_lanes() {
            _ if ty.is_vector() => self.fold_pieces(total, vector, lanes),
            across @ (Intrinsic::ReduceFAdd | Intrinsic::ReduceFMul) => {
                return self.builder.intrinsic(across, ty, flags, &[start, vector]);
            }
            across => self.builder.intrinsic(across, Type::Scalar(element), flags, &[vector]),
        };
        let all = self.builder.resize(all, lane_bits(ty), CastOp::ZExt);
        if reduction.fold.identity(element).is_some() {
            fold(self.builder, reduction.fold, flags, [start, all])
        } else {
            all
        }
    }

    fn end_choice(&mut self, choice: &Choice, own: &[Value], values: &mut FxHashMap<Value, Value>) {
        let best = self.best_of_pieces(choice, own.into(), 1);
        let best: Values = best.into_iter().map(|vector| self.builder.extract(vector, 0)).collect();
        values.extend(choice.kept().map(|member| member.phi).zip(best[1..].iter().copied()));
        let never = self.builder.bits(self.builder.ty(best[0]), u64::MAX);
        let was_replaced = self.builder.icmp(IntPredicate::Ne, best[0], never);
        let trips = self.trips.with(self.anatomy.id, self.builder.resize(best[0], 64, CastOp::ZExt));
        for (member, by_trip) in choice.selection.members.iter().zip(&choice.by_trip) {
            let Some(number) = by_trip else { continue };
            let ty = self.builder.ty(member.phi);
            let offer = self.scene.expander(&trips).value(self.builder, number, ty);
            values.insert(member.phi, self.builder.select(was_replaced, offer, self.anatomy.carried.start(member.phi)));
        }
    }
}

impl Trip<'_, '_> {
    pub fn take_state(&mut self, state: &[Value]) {
        for (part, own) in self.anatomy.carried.split(state) {
            match part {
                Part::Total(total) => drop(self.vectors.insert(total.reduction.phi, own[0])),
                Part::Choice(choice) => {
                    self.vectors.extend(choice.kept().map(|member| member.phi).zip(own[1..].iter().copied()))
                }
                Part::Recurrence(phi) | Part::Serial(phi) => drop(self.previous.insert(phi, own[0])),
            }
        }
    }

    pub fn next_state(&mut self, state: &[Value]) -> Values {
        let carried = &self.anatomy.carried;
        let mut next = Values::new();
        for (part, own) in carried.split(state) {
            match part {
                Part::Total(Total { reduction, partial: Some(_) }) => {
                    next.push(self.vectors[&carried.next(reduction.phi)])
                }
                Part::Total(Total { reduction, .. }) => {
                    let may_repeat = reduction.fold.identity(Scalar::Double).is_none();
                    let new = self.vector(carried.next(reduction.phi));
                    next.push(self.where_on(if may_repeat { self.guarded_lanes() } else { self.fresh }, new, own[0]));
                }
                Part::Choice(choice) => {
                    let numbers = Polynomial::from(Atom::Trip(self.anatomy.id));
                    let numbers = self.progression(&numbers, &1.into(), Type::int(choice.trip_bits as u16));
                    let condition = self.vector(choice.selection.condition);
                    let [yes, no] = if choice.selection.when { [numbers, own[0]] } else { [own[0], numbers] };
                    let mut new = Values::from_slice(&[self.builder.select(condition, yes, no)]);
                    new.extend(choice.kept().map(|member| self.vector(member.next)));
                    next.extend(new.into_iter().zip(own).map(|(new, &old)| self.where_on(self.fresh, new, old)));
                }
                Part::Recurrence(phi) => next.push(
                    self.float_totals
                        .get(&phi)
                        .map(|total| total.after)
                        .unwrap_or_else(|| self.vector(carried.next(phi))),
                ),
                Part::Serial(phi) => next.push(self.previous[&phi]),
            }
        }
        next
    }

    fn where_on(&mut self, mask: Option<Value>, new: Value, old: Value) -> Value {
        mask.map_or(new, |mask| self.choose(mask, new, old))
    }

    /// `None` for a phi that has its value already.
    pub fn header_phi(&mut self, phi: Value) -> Option<Value> {
        let carried = &self.anatomy.carried;
        if let Some(counted) = carried.counters.get(&phi) {
            return Some(self.progression(&counted.number, &counted.step, self.held_type(phi)));
        }
        if let Some(total) = self.float_totals.get(&phi) {
            return Some(total.before);
        }
        let previous = *self.previous.get(&phi)?;
        let current = self.vector(carried.next(phi));
        let last = self.lanes as i32 - 1;
        Some(self.builder.shuffle(previous, current, last..2 * last + 1))
    }

    /// For a step of a scan or of a widening sum.
    pub fn carried_step(&mut self, value: Value) -> Option<Value> {
        if let Some(scan) = self.anatomy.carried.scans.get(&value) {
            return Some(match scan {
                Scan::Running(total) => self.running_total(total, self.builder.body[value].flags),
                Scan::Affine(step) => self.leap_ahead(*step),
            });
        }
        let (term, bits) = self.anatomy.partial_term(value)?;
        let before = self.vectors[&term.before];
        let operand = |&operand: &Value| {
            let narrow = self.in_lanes_of(operand, bits);
            let zero = self.builder.bits(self.ty(narrow), 0);
            self.where_on(self.fresh, narrow, zero)
        };
        let mut args: Values = term.operands.iter().map(operand).collect();
        let ty = self.ty(before);
        let mut intrinsic = term.intrinsic;
        if matches!(intrinsic, Intrinsic::SDot | Intrinsic::UDot | Intrinsic::USDot) {
            let words = Type::Vector(Scalar::Int(32), ty.bits() as u32 / 32);
            args.insert(0, if ty == words { before } else { self.builder.bits(words, 0) });
            let sums = self.builder.intrinsic(intrinsic, words, Flags::empty(), &args);
            if ty == words {
                return Some(sums);
            }
            args = Values::from_slice(&[sums]);
            intrinsic = if term.is_natural { Intrinsic::USumGroups } else { Intrinsic::SSumGroups };
        }
        let sums = self.builder.intrinsic(intrinsic, ty, Flags::empty(), &args);
        Some(self.builder.binary(BinaryOp::Add, Flags::empty(), before, sums))
    }

    pub fn lane_after_lane(&mut self) {
        let carried = &self.anatomy.carried;
        let mut lanes: FxHashMap<Value, Values> = FxHashMap::default();
        let mut current: FxHashMap<Value, Value> = FxHashMap::default();
        let (phis, work): (Values, Values) =
            carried.serial.iter().copied().partition(|value| self.previous.contains_key(value));
        for lane in 0..self.lanes {
            current.extend(phis.iter().map(|phi| (*phi, self.previous[phi])));
            for &value in &work {
                let inst = self.builder.body[value].clone();
                let args: Values = inst
                    .args
                    .iter()
                    .map(|arg| current.get(arg).copied().unwrap_or_else(|| self.lane(*arg, lane)))
                    .collect();
                current.insert(value, self.builder.emit(inst.op, inst.ty, inst.flags, &args));
            }
            for &phi in &phis {
                let next = carried.next(phi);
                let next = current.get(&next).copied().unwrap_or_else(|| self.lane(next, lane));
                self.previous.insert(phi, next);
            }
            carried.serial.iter().for_each(|value| lanes.entry(*value).or_default().push(current[value]));
        }
        for value in &carried.serial {
            self.vectors.insert(*value, self.builder.assemble(&lanes[value]));
        }
    }
}
