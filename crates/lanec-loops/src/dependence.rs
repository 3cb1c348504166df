//! Whether several trips of a loop may run side by side, each access for all of them before the next.
//!
//! Two accesses that move by the same constant step meet at a fixed distance, which limits how many trips that can
//! be. Two in the rows or the columns of one array never meet, if its stride is large enough. Any others must keep to
//! separate stretches of memory. What can't be decided now becomes a condition.

use crate::alias::Aliases;
use crate::{Atom, Condition, Conditions, Evolution, LoopId, Polynomial, Ranges, Stream, Streams, split_address};
use lanec_ir::Value;

/// Beyond this, the checks would cost more than they are likely to gain.
const MAX_CHECKS: usize = 48;

/// Distances between two addresses at which trips that run side by side would disturb each other.
#[derive(Clone, Debug)]
pub struct Window {
    distance: Polynomial,
    step: i64,
    low: i64,
    /// For one trip. Each further one adds the step.
    high: i64,
}

impl Window {
    pub fn condition(&self, trips: u32) -> Condition {
        let width = self.high + self.step * i64::from(trips - 1) - self.low;
        Condition::unsigned(self.distance.clone().plus(-self.low), width.max(0).into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Dependences {
    /// How many trips may run side by side, and the accesses that set that limit.
    pub limit: Option<(u32, Conflict)>,
    pub conditions: Conditions,
    pub windows: Vec<Window>,
    /// After how many trips some loads read what was stored.
    pub rereads: Vec<u32>,
    /// Whether the loop may both read and write a place, so that doing its last trips again could change the result.
    pub revisits: bool,
}

/// Two accesses that may touch the same bytes in different trips.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub write: Value,
    pub other: Value,
    /// Whether they go through one pointer, so that no promise about aliasing would help.
    pub is_one_array: bool,
}

struct Tester<'a, 'b> {
    evolution: &'a mut Evolution<'b>,
    ranges: &'a Ranges,
    streams: &'a Streams,
    id: LoopId,
    last: &'a Polynomial,
    turns: &'a [u32],
    found: Dependences,
}

impl Evolution<'_> {
    /// `last` is the number of the last trip that takes part. `turns` has the order in which the streams would run.
    /// Those with the same turn keep their order within a trip.
    pub fn dependences(
        &mut self,
        id: LoopId,
        last: &Polynomial,
        streams: &Streams,
        (aliases, ranges): (&Aliases, &Ranges),
        turns: &[u32],
    ) -> Result<Dependences, Conflict> {
        let mut tester = Tester { evolution: self, ranges, streams, id, last, turns, found: Dependences::default() };
        let writes = |family: &usize| streams.members(*family).any(|stream| stream.is_write);
        for written in (0..streams.families.len()).filter(writes) {
            for other in (0..streams.families.len()).filter(|other| *other >= written || !writes(other)) {
                tester.test_families(written, other, aliases)?;
            }
        }
        Ok(tester.found)
    }
}

impl Streams {
    /// The pairs from two families that may share memory, of which at least one writes.
    fn pairs<'a>(&'a self, families: [usize; 2], aliases: &'a Aliases) -> impl Iterator<Item = [usize; 2]> + 'a {
        let [first, second] = families.map(|family| &self.families[family].members);
        let pairs = first.iter().flat_map(move |&left| second.iter().map(move |&right| [left, right]));
        pairs.filter(move |&[left, right]| {
            let is_new = families[0] != families[1] || left <= right;
            let (left, right) = (&self.list[left], &self.list[right]);
            is_new && (left.is_write || right.is_write) && aliases.may_overlap(&left.location, &right.location)
        })
    }

    /// Whether the two would change places, and may touch the same bytes within a trip.
    fn is_disturbed(&self, turns: &[u32], pair: [usize; 2]) -> bool {
        let [left, right] = pair.map(|stream| &self.list[stream]);
        let (low, high) = overlapping_distances(left, right, 1);
        is_swapped(turns, pair) && (left.family != right.family || (low..high).contains(&0))
    }

    /// Whether each trip by itself would give the same with these turns. That is all it takes if trips are independent.
    pub fn keep_order(&self, turns: &[u32], aliases: &Aliases) -> bool {
        turns.is_sorted()
            || self
                .pairs_of_families()
                .all(|families| !self.pairs(families, aliases).any(|pair| self.is_disturbed(turns, pair)))
    }

    fn has_read(&self, pair: [usize; 2]) -> bool {
        pair.iter().any(|&stream| !self.list[stream].is_write)
    }

    /// Whether any load may touch what a store does.
    pub fn may_interfere(&self, aliases: &Aliases) -> bool {
        self.pairs_of_families().any(|families| self.pairs(families, aliases).any(|pair| self.has_read(pair)))
    }

    fn pairs_of_families(&self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.families.len()).flat_map(|first| (0..=first).map(move |second| [first, second]))
    }
}

impl Tester<'_, '_> {
    fn test_families(&mut self, written: usize, other: usize, aliases: &Aliases) -> Result<(), Conflict> {
        let streams = self.streams;
        let Some(sample) = streams.pairs([written, other], aliases).next() else { return Ok(()) };
        let (first, second) = (&streams.families[written], &streams.families[other]);
        let base = |address| split_address(self.evolution.body, address).map(|(base, _)| base);
        let is_one_array =
            written == other || base(&first.address).is_some_and(|own| Some(own) == base(&second.address));
        let conflict = |[left, right]: [usize; 2]| {
            let [write, other] = if streams.list[left].is_write { [left, right] } else { [right, left] };
            Conflict { write: streams.list[write].inst, other: streams.list[other].inst, is_one_array }
        };
        let is_alone = |[left, right]: [usize; 2]| left == right && first.home == self.id;
        if streams.pairs([written, other], aliases).all(is_alone) {
            return Ok(());
        }
        let distance = second.address.clone() - &first.address;
        let is_in_step = first.step.is_some() && first.step == second.step;
        let is_flat = [first, second]
            .iter()
            .all(|family| self.evolution.is_invariant(self.id, &family.address.split(Atom::Trip(self.id)).0));
        match first.constant_step().filter(|&step| step != 0 && is_in_step && is_flat) {
            Some(step) => {
                let mut hulls = (!distance.is_zero()).then_some([None; 2]);
                for pair in streams.pairs([written, other], aliases) {
                    self.measure(pair, step, hulls.as_mut(), conflict(pair))?;
                }
                for (hull, direction) in hulls.into_iter().flatten().zip([1, -1]) {
                    let Some((low, high)) = hull else { continue };
                    self.add_window(Window {
                        distance: distance.clone().scaled(direction),
                        step: step.abs(),
                        low,
                        high,
                    });
                }
            }
            None if is_one_array && is_in_step && first.constant_step() != Some(0) => {
                self.found.revisits |= streams.pairs([written, other], aliases).any(|pair| streams.has_read(pair));
                if let Some(pair) =
                    streams.pairs([written, other], aliases).find(|&pair| streams.is_disturbed(self.turns, pair))
                {
                    return Err(conflict(pair));
                }
                let is_apart = self.in_columns(written, other) || self.in_rows(written, other).is_some();
                is_apart.then_some(()).ok_or(conflict(sample))?;
            }
            None if written == other => return Err(conflict(sample)),
            None => self.in_stretches(written, other).ok_or(conflict(sample))?,
        }
        if self.found.conditions.len() + self.found.windows.len() > MAX_CHECKS {
            return Err(conflict(sample));
        }
        Ok(())
    }

    /// If the two families are some distance apart, `hulls` gathers the bounds of the window for that distance, from
    /// the left one's to the right one's, and for its opposite.
    fn measure(
        &mut self,
        pair: [usize; 2],
        step: i64,
        mut hulls: Option<&mut [Option<(i64, i64)>; 2]>,
        conflict: Conflict,
    ) -> Result<(), Conflict> {
        let [left, right] = pair;
        let is_nested =
            pair.iter().all(|&stream| self.streams.families[self.streams.list[stream].family].home != self.id);
        // Which one runs first, and the least number of trips by which it then overtakes the other.
        let turns = self.turns;
        let mut overtakes = [(is_nested || left != right && turns[left] == turns[right]).then_some(1); 2];
        if turns[left] != turns[right] {
            overtakes[usize::from(turns[left] > turns[right])] = Some(i64::from(!is_swapped(turns, pair)));
        }
        self.found.revisits |= self.streams.has_read(pair);
        for (side, least) in overtakes.into_iter().enumerate() {
            let Some(least) = least else { continue };
            let (first, second) = (&self.streams.list[pair[side]], &self.streams.list[pair[1 - side]]);
            let is_mirrored = (side == 1) != (step < 0);
            let (low, high) = overlapping_distances(first, second, step);
            if let Some(hulls) = &mut hulls {
                let low = low + least * step.abs();
                let (lowest, highest) = hulls[usize::from(is_mirrored)].get_or_insert((low, high));
                *lowest = low.min(*lowest);
                *highest = high.max(*highest);
                continue;
            }
            // They meet `trips` apart if `low + trips * step <= 0 < high + trips * step`.
            let trips = ((-high).div_euclid(step.abs()) + 1).max(least);
            if low + trips * step.abs() > 0 {
                continue;
            }
            if trips < 2 {
                return Err(conflict);
            }
            let trips = u32::try_from(trips).unwrap_or(u32::MAX);
            if self.found.limit.is_none_or(|(limit, _)| trips < limit) {
                self.found.limit = Some((trips, conflict));
            }
            if second.is_write && !first.is_write && !self.found.rereads.contains(&trips) {
                self.found.rereads.push(trips);
            }
        }
        Ok(())
    }

    fn add_window(&mut self, new: Window) {
        match self.found.windows.iter_mut().find(|old| old.step == new.step && old.distance == new.distance) {
            Some(old) => {
                old.low = old.low.min(new.low);
                old.high = old.high.max(new.high);
            }
            None => self.found.windows.push(new),
        }
    }

    /// Each trip keeps to its own column, if the inner loops move by whole rows and the trips fit in one row.
    fn in_columns(&mut self, written: usize, other: usize) -> bool {
        let streams = self.streams;
        let Some(step) = streams.families[written].constant_step().map(i64::abs) else { return false };
        let is_inner = |atom: Atom| atom != Atom::Trip(self.id) && !self.evolution.is_invariant_atom(self.id, atom);
        let address = &streams.families[written].address;
        let Some(inner @ Atom::Trip(_)) = address.atoms().find(|&atom| is_inner(atom)) else { return false };
        let (origin, row) = address.split(inner);
        if !self.evolution.is_invariant(self.id, &row) || origin.atoms().any(is_inner) {
            return false;
        }
        let mut columns = Vec::new();
        for family in [written, other] {
            let mut beyond = streams.families[family].address.clone() - &origin;
            let trip = beyond.atoms().find(|&atom| matches!(atom, Atom::Trip(_)) && is_inner(atom));
            if let Some((rest, slope)) = trip.map(|trip| beyond.split(trip)) {
                if !slope.remainder(&row).is_zero() {
                    return false;
                }
                beyond = rest;
            }
            for stream in streams.members(family) {
                let Some(column) = beyond.clone().plus(stream.offset).remainder(&row).as_constant() else {
                    return false;
                };
                columns.push((column, column.saturating_add(stream.bytes)));
            }
        }
        let (first, end) = columns.iter().fold(columns[0], |all, own| (all.0.min(own.0), all.1.max(own.1)));
        let is_wide = row.as_constant().is_none_or(|row| row.unsigned_abs() > step as u64);
        is_wide && end.saturating_sub(first) <= step && self.reaches(&row, self.last.clone().plus(1).scaled(step))
    }

    /// Each trip keeps to its own row, if the step is at least as long as all that a trip touches.
    fn in_rows(&mut self, written: usize, other: usize) -> Option<()> {
        let step = self.streams.families[written].step.as_ref()?;
        let first = self.evolution.extent_of_trip(self.id, self.streams, written, self.ranges)?;
        let second = self.evolution.extent_of_trip(self.id, self.streams, other, self.ranges)?;
        for length in [first.high - &second.low, second.high - &first.low] {
            if !self.evolution.is_invariant(self.id, &length) || !self.reaches(step, length) {
                return None;
            }
        }
        Some(())
    }

    fn reaches(&mut self, stride: &Polynomial, length: Polynomial) -> bool {
        self.found.conditions.require(Condition::spans(&mut self.evolution.derivations, stride, length))
    }

    fn in_stretches(&mut self, written: usize, other: usize) -> Option<()> {
        let first = self.evolution.extent(self.id, self.last, self.streams, written, self.ranges)?;
        let second = self.evolution.extent(self.id, self.last, self.streams, other, self.ranges)?;
        first.apart_from(&second).into_iter().all(|condition| self.found.conditions.require(condition)).then_some(())
    }
}

/// Whether the two would run in the other order than they do within a trip.
fn is_swapped(turns: &[u32], [left, right]: [usize; 2]) -> bool {
    turns[left] != turns[right] && (turns[left] < turns[right]) != (left < right)
}

/// The distances from the first one's family to the second's, in the direction of the step, at which the two overlap
/// within a trip: from `low` up to, and without, `high`.
fn overlapping_distances(first: &Stream, second: &Stream, step: i64) -> (i64, i64) {
    let (behind, ahead) = if step > 0 { (first, second) } else { (second, first) };
    let lead = ahead.offset - behind.offset;
    (1 - ahead.bytes - lead, behind.bytes - lead)
}
