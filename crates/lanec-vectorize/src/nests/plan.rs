//! The new order of a regular nest, and the checks that allow it.
//!
//! Each loop must either *spread*, by moving every written address, or *sum*, by moving none; at most one sums. If
//! whatever touches a written array does so at the written address, and no two trips of the spreading loops share
//! that, then only trips of the summing loop depend on each other. Any order of the loops keeps theirs.

use super::regular::{Level, Regular};
use crate::facts::Facts;
use crate::survey::carried::Cycle;
use lanec_ir::{Type, Value};
use lanec_loops::{Condition, Conditions, Evolution, LoopId, Polynomial, Stream};
use rustc_hash::FxHashMap;

/// With three or four registers of sums for each, four rows fill the register file.
const JAMMED_TRIPS: u32 = 4;
/// The most instructions in an innermost loop that is jammed.
const MAX_JAMMED_SIZE: usize = 40;
const MAX_CONDITIONS: usize = 16;

/// A written place that stays in a register.
pub struct Cell {
    pub address: Polynomial,
    pub ty: Type,
    /// Those in the innermost loop.
    pub accesses: Vec<Value>,
}

pub struct NestPlan {
    pub root: LoopId,
    /// In their new order.
    pub levels: Vec<Level>,
    pub carried: Vec<Cycle>,
    pub counters: FxHashMap<Value, Polynomial>,
    pub addresses: FxHashMap<Value, Polynomial>,
    /// How many trips of the outermost loop are done together.
    pub jam: u32,
    pub summing: Option<LoopId>,
    /// They are kept through the innermost loop if that sums, and otherwise through the jammed trips.
    pub cells: Vec<Cell>,
    pub conditions: Conditions,
    pub is_permuted: bool,
    /// Whether one loop makes the trips of all, in their old order. Nothing is then known of their dependences.
    pub is_merged: bool,
}

pub fn plan(facts: &Facts, regular: Regular, evolution: &mut Evolution) -> Option<NestPlan> {
    let height = regular.levels.len();
    let mut summing = None;
    for level in 0..height {
        let moved = regular.writes().filter(|write| !regular.step(write, level).is_zero()).count();
        if moved < regular.writes().count() && (moved > 0 || summing.replace(level).is_some()) {
            return None;
        }
    }
    regular.writes().next()?;
    let (order, jams) = Chooser { facts, regular: &regular, summing }.choose()?;
    let cells =
        if summing.is_some() && (jams || summing == order.last().copied()) { cells(&regular) } else { Vec::new() };
    let is_permuted = !order.is_sorted();
    if cells.is_empty() && !jams && !is_permuted {
        return None;
    }
    let conditions = conditions(facts, evolution, &regular, summing)?;

    let Regular { levels, carried, counters, streams } = regular;
    let mut ordered: Vec<Level> = order.iter().map(|&level| levels[level].clone()).collect();
    if is_permuted {
        // All the work moves to the new innermost loop, and what is invariant there is hoisted again later.
        ordered.iter_mut().for_each(|level| (level.before, level.after) = Default::default());
        ordered[height - 1].before = levels.iter().flat_map(|level| level.before.iter().copied()).collect();
    }
    Some(NestPlan {
        root: levels[0].id,
        summing: summing.map(|level| levels[level].id),
        levels: ordered,
        carried,
        counters,
        addresses: streams.list.iter().map(|stream| (stream.inst, streams.address(stream))).collect(),
        jam: if jams { JAMMED_TRIPS } else { 1 },
        cells,
        conditions,
        is_permuted,
        is_merged: false,
    })
}

struct Chooser<'a> {
    facts: &'a Facts<'a>,
    regular: &'a Regular,
    summing: Option<usize>,
}

impl Chooser<'_> {
    /// The levels from the outside in, and whether to jam the first.
    fn choose(&self) -> Option<(Vec<usize>, bool)> {
        let is_perfect = self.is_perfect();
        match (self.regular.levels.len(), self.summing) {
            // A product of matrices: a tile of sums stays in registers while the summing loop runs.
            (3, Some(depth)) => {
                let across = (0..3).rev().find(|&level| level != depth && self.is_dense(level))?;
                let order = vec![3 - depth - across, across, depth];
                (self.gains_by_jam(order[0]) && (order.is_sorted() || is_perfect)).then_some((order, true))
            }
            (2, Some(1)) => Some((vec![0, 1], !self.is_dense(0) && self.gains_by_jam(0))),
            (2, Some(_)) => (is_perfect && self.is_dense(1) && self.may_jam(0)).then(|| (vec![0, 1], true)),
            (2, None) => (is_perfect && self.is_dense(0) && !self.is_dense(1)).then(|| (vec![1, 0], false)),
            (1, Some(_)) => Some((vec![0], false)),
            _ => None,
        }
    }

    /// Whether the outer loops only prepare what the innermost does.
    fn is_perfect(&self) -> bool {
        let regular = self.regular;
        let is_written = |stream: &Stream| regular.writes().any(|write| regular.is_same_place(write, stream));
        regular.carried.is_empty()
            && regular.levels.iter().all(|level| self.facts.live_outs(level.id).is_empty())
            && regular.streams.list.iter().all(|stream| regular.is_innermost(stream) || !is_written(stream))
            && regular
                .levels
                .iter()
                .flat_map(|level| &level.after)
                .all(|inst| regular.streams.list.iter().all(|stream| stream.inst != *inst))
    }

    /// Whether its neighbouring trips reach neighbouring elements, or the same one, wherever that matters.
    fn is_dense(&self, level: usize) -> bool {
        let regular = self.regular;
        let mut busy = regular.streams.list.iter().filter(|stream| stream.is_write || regular.is_innermost(stream));
        busy.all(|stream| {
            regular
                .step(stream, level)
                .as_constant()
                .is_some_and(|step| step == 0 || step.unsigned_abs() == stream.bytes as u64)
        })
    }

    fn may_jam(&self, level: usize) -> bool {
        let levels = &self.regular.levels;
        levels[level].trips.as_constant().is_none_or(|trips| trips >= JAMMED_TRIPS.into())
            && levels[levels.len() - 1].before.len() <= MAX_JAMMED_SIZE
    }

    /// Whether its trips would share a load, or fill each other's waits for a float.
    fn gains_by_jam(&self, level: usize) -> bool {
        let regular = self.regular;
        let shares = |stream: &Stream| regular.is_innermost(stream) && regular.step(stream, level).is_zero();
        let waits = regular.carried.iter().any(|cycle| self.facts.body[cycle.phi].ty.is_float());
        self.may_jam(level) && (waits || regular.streams.list.iter().any(shares))
    }
}

fn cells(regular: &Regular) -> Vec<Cell> {
    let mut cells: Vec<Cell> = Vec::new();
    for write in regular.writes().filter(|write| regular.is_innermost(write)) {
        if cells.iter().all(|cell| !cell.accesses.contains(&write.inst)) {
            let same = regular
                .streams
                .list
                .iter()
                .filter(|other| regular.is_innermost(other) && regular.is_same_place(write, other));
            cells.push(Cell {
                address: regular.streams.address(write),
                ty: write.ty,
                accesses: same.map(|other| other.inst).collect(),
            });
        }
    }
    cells
}

fn conditions(
    facts: &Facts,
    evolution: &mut Evolution,
    regular: &Regular,
    summing: Option<usize>,
) -> Option<Conditions> {
    let (streams, root) = (&regular.streams, &regular.levels[0]);
    let last = root.trips.clone().plus(-1);
    let mut needed = Vec::new();
    for write in regular.writes() {
        needed.extend(own_cells(evolution, regular, write, summing)?);
        for other in streams.list.iter().filter(|other| !regular.is_same_place(write, other)) {
            if !facts.aliases.may_overlap(&write.location, &other.location) {
                continue;
            }
            if regular.base(facts, write) == regular.base(facts, other) {
                return None;
            }
            let [first, second] =
                [write, other].map(|stream| evolution.extent(root.id, &last, streams, stream.family, &facts.ranges));
            needed.extend(first?.apart_from(&second?));
        }
    }
    let mut conditions = Conditions::default();
    (needed.into_iter().all(|condition| conditions.require(condition)) && conditions.len() <= MAX_CONDITIONS)
        .then_some(conditions)
}

/// That no two trips of the spreading loops write the same bytes: each step clears all that the shorter ones cover.
fn own_cells(
    evolution: &mut Evolution,
    regular: &Regular,
    write: &Stream,
    summing: Option<usize>,
) -> Option<Vec<Condition>> {
    let spreading = (0..regular.levels.len()).filter(|&level| Some(level) != summing);
    let mut steps: Vec<(Polynomial, &Polynomial)> =
        spreading.map(|level| (regular.step(write, level), &regular.levels[level].trips)).collect();
    steps.sort_by_key(|(step, _)| step.as_constant().map_or(u64::MAX, i64::unsigned_abs));
    let mut covered = Some(Polynomial::from(write.bytes));
    let mut conditions = Vec::new();
    for (step, trips) in steps {
        conditions.push(Condition::spans(&mut evolution.derivations, &step, covered?));
        covered = step.as_constant().and_then(i64::checked_abs).map(|step| trips.clone().scaled(step));
    }
    Some(conditions)
}

impl NestPlan {
    pub fn describe(&self) -> String {
        let changes = [
            self.is_merged.then(|| "its loops run as one".to_string()),
            self.is_permuted.then(|| "its loops change places".to_string()),
            (self.jam > 1).then(|| format!("{} trips of the outermost run together", self.jam)),
            (!self.cells.is_empty()).then(|| "totals stay in registers".into()),
            (!self.conditions.is_empty()).then(|| format!("{} bounds are checked first", self.conditions.len())),
        ];
        format!("nest: {}", changes.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}
