//! Makes one loop of a nest whose rows adjoin, so that short rows fill whole vectors.

use super::plan::NestPlan;
use super::regular::{Level, Regular};
use crate::facts::Facts;
use lanec_ir::{Op, Value};
use lanec_loops::{Atom, Conditions, Polynomial, Stream};
use rustc_hash::FxHashSet;

/// For a nest that goes through its arrays row after row, and has no other use for its counters.
pub fn merge(facts: &Facts, regular: &Regular) -> Option<NestPlan> {
    let Regular { levels, streams, .. } = regular;
    let (innermost, outer) = levels.split_last().filter(|(_, outer)| !outer.is_empty())?;
    let rows_adjoin = |stream: &Stream| {
        let row = |level: usize| regular.step(stream, level).times(&levels[level].trips);
        regular.is_innermost(stream) && (1..levels.len()).all(|level| regular.step(stream, level - 1) == row(level))
    };
    if !regular.carried.is_empty() || !streams.list.iter().all(rows_adjoin) || stores_counter(facts, regular) {
        return None;
    }
    // A row that reads the one before does better by itself, where its vectors are loaded as they were stored.
    let is_elsewhere = |write: &Stream, other: &Stream| {
        regular.base(facts, write) == regular.base(facts, other) && !regular.is_same_place(write, other)
    };
    if regular.writes().any(|write| streams.list.iter().any(|other| is_elsewhere(write, other))) {
        return None;
    }
    let in_first_row =
        |number: &Polynomial| outer.iter().fold(number.clone(), |number, level| number.split(Atom::Trip(level.id)).0);
    let whole = Level {
        id: innermost.id,
        trips: outer.iter().fold(innermost.trips.clone(), |trips, level| trips.times(&level.trips)),
        before: levels.iter().flat_map(|level| level.before.iter().copied()).collect(),
        after: Vec::new(),
    };
    Some(NestPlan {
        root: levels[0].id,
        levels: vec![whole],
        carried: Vec::new(),
        counters: regular.counters.iter().map(|(&phi, number)| (phi, in_first_row(number))).collect(),
        addresses: streams.list.iter().map(|stream| (stream.inst, in_first_row(&streams.address(stream)))).collect(),
        jam: 1,
        summing: None,
        cells: Vec::new(),
        conditions: Conditions::default(),
        is_permuted: false,
        is_merged: true,
    })
}

/// Whether a counter goes into a stored value, other than through an address.
fn stores_counter(facts: &Facts, regular: &Regular) -> bool {
    let body = facts.body;
    let mut counted: FxHashSet<Value> = regular.counters.keys().copied().collect();
    for &value in regular.levels.iter().flat_map(|level| &level.before) {
        if !matches!(body[value].op, Op::Load(_)) && body[value].args.iter().any(|arg| counted.contains(arg)) {
            counted.insert(value);
        }
    }
    regular.writes().any(|write| counted.contains(&body[write.inst].args[0]))
}
