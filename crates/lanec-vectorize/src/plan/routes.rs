//! The numbers of lanes for one loop, and the way that it ends.

use super::pressure::Pressure;
use super::vector::Model;
use super::{Plan, Route, Tail};
use crate::facts::{Facts, lane_bits};
use crate::survey::exits::Ending;
use crate::survey::groups::{Group, Pattern};
use crate::survey::schedule::Needs;
use crate::survey::{Step, Survey};
use lanec_ir::{Class, Op, Value};
use lanec_loops::{Evolution, split_address};

const MAX_LANES: u32 = 256;
/// More lanes must take no more than this share of the time for each.
const REQUIRED_SHARE: f32 = 0.96;
/// Above this many steps, a second copy of a trip costs more time to compile than it is likely to save.
const MAX_STEPS_TO_COPY: usize = 96;
/// A load that straddles a store fewer vectors back than this waits for it to reach the cache.
const STORES_IN_FLIGHT: u32 = 6;

/// `trips` has an estimate for each loop of the function.
pub fn plan(facts: &Facts, evolution: &Evolution, survey: Survey, trips: &[f32]) -> Option<Plan> {
    let needs = Needs::new(facts, &evolution.derivations, &survey.anatomy, &survey.groups);
    let model = Model::new(facts, &survey, Pressure::new(facts, &needs, &survey), trips);
    let planner = Planner::new(&model)?;
    let (main, trip_cycles) = planner.best_lanes()?;
    let routes = planner.routes(main);

    let id = survey.anatomy.id;
    let carried = &survey.anatomy.carried;
    let finishing = 3.0 + 4.0 * carried.totals.len() as f32 + 12.0 * carried.selections.len() as f32;
    let checking = 0.5 * (survey.conditions.len() + survey.dependences.windows.len()) as f32;
    let cycles = trips[id.index()] * trip_cycles / main as f32 + finishing + checking;
    let groups = survey.groups.list.iter().enumerate();
    let gathers = groups
        .filter(|(_, group)| group.pattern.is_by_lane() && model.gathers(group))
        .map(|(index, _)| index)
        .collect();
    let words =
        survey.groups.list.iter().filter(|group| model.takes_words(group)).map(|group| group.members[0].inst).collect();
    let inner = survey.steps.iter().filter_map(|step| if let Step::Enter(inner) = *step { Some(inner) } else { None });
    let live_outs = inner.chain([id]).map(|inner| (inner, facts.live_outs(inner).to_vec())).collect();
    let register_bits = facts.target.vector_bytes() * 8;
    let mask_bits = (register_bits / planner.narrow_lanes).min(64);
    Some(Plan { survey, routes, gathers, words, live_outs, mask_bits, register_bits, cycles })
}

struct Planner<'a> {
    model: &'a Model<'a>,
    facts: &'a Facts<'a>,
    survey: &'a Survey,
    /// The lanes with which the narrowest vector in memory fills a register, and the widest of all.
    narrow_lanes: u32,
    wide_lanes: u32,
    least: u32,
    most: u32,
    known_trips: Option<u64>,
}

impl<'a> Planner<'a> {
    fn new(model: &'a Model<'a>) -> Option<Self> {
        let Model { facts, survey, .. } = *model;
        let (body, anatomy) = (facts.body, &survey.anatomy);
        let register_bits = facts.target.vector_bytes() * 8;
        // A record of three floats fills whole registers as soon as a single float does.
        let filling =
            |bits: u32, value: Value| (register_bits >> (bits * body[value].ty.lanes()).trailing_zeros()).max(1);
        let is_data = |&value: &Value| {
            anatomy.variance.varies(value) && lane_bits(body[value].ty) > 1 && !survey.is_partial(value)
        };
        let values =
            survey.steps.iter().filter_map(|step| if let Step::Value(value) = *step { Some(value) } else { None });
        let computed = values.clone().filter(is_data).map(|value| filling(survey.widths.held(facts, value), value));
        let groups = survey
            .steps
            .iter()
            .filter_map(|step| if let Step::Group(group) = *step { Some(&survey.groups.list[group]) } else { None });
        let stored = groups
            .filter(|group| !matches!(group.pattern, Pattern::Uniform))
            .map(
                |group| {
                    if let Pattern::Table(table) = group.pattern { table.piece_bits.into() } else { group.ty.bits() }
                },
            )
            .map(|bits| (register_bits >> bits.trailing_zeros()).max(1));
        let wide_lanes = computed.chain(stored.clone()).min()?;
        let narrow_lanes = stored.max().unwrap_or(wide_lanes);

        let partials = anatomy.carried.totals.iter().filter_map(|total| total.partial.as_ref());
        let least = partials.map(|partial| 64 / partial.narrow_bits).max().unwrap_or(2);
        let has_math =
            values.clone().any(|value| matches!(body[value].op, Op::Intrinsic(own) if own.class() == Class::Math));
        let is_irregular = survey
            .groups
            .list
            .iter()
            .any(|group| !group.pattern.is_dense() && group.period.is_none() && !group.is_spanned(narrow_lanes));
        let own = &facts.nest[anatomy.id];
        let is_waiting = !anatomy.carried.totals.is_empty() || !own.is_innermost();
        let registers = match () {
            () if !anatomy.carried.serial.is_empty()
                || is_irregular && !is_waiting && survey.steps.len() > MAX_STEPS_TO_COPY / 8
                || survey.steps.len() > MAX_STEPS_TO_COPY =>
            {
                1
            }
            () if has_math || is_irregular || matches!(survey.ending, Ending::Search) => 2,
            // Rows are often short, and each ends by folding all its registers.
            () if is_waiting && (own.parent.is_none() || !own.is_innermost()) => 8,
            () => 4,
        };
        let known_trips = survey.ending.trips().and_then(|trips| trips.as_constant()).map(|trips| trips as u64);
        let limits = [
            (wide_lanes * registers).max(narrow_lanes.min(8 * wide_lanes)),
            if matches!(survey.ending, Ending::Search) { 64 } else { MAX_LANES },
            survey.dependences.limit.map_or(MAX_LANES, |(limit, _)| limit),
            known_trips.map_or(MAX_LANES, |trips| trips.min(MAX_LANES.into()) as u32),
        ];
        Some(Self {
            model,
            facts,
            survey,
            narrow_lanes,
            wide_lanes,
            least,
            most: limits.into_iter().min()?,
            known_trips,
        })
    }

    fn is_allowed(&self, lanes: u32) -> bool {
        let per_store = lanes.min(self.narrow_lanes);
        let stalls = |&distance: &u32| distance % per_store != 0 && distance < STORES_IN_FLIGHT * per_store;
        (self.least..=self.most).contains(&lanes) && !self.survey.dependences.rereads.iter().any(stalls)
    }

    /// With the cycles of a trip.
    fn best_lanes(&self) -> Option<(u32, f32)> {
        let hints = self.facts.hints(self.survey.anatomy.id);
        let limit = self.survey.dependences.limit.map_or(MAX_LANES, |(limit, _)| limit.min(MAX_LANES));
        let asked = hints
            .width
            .or(hints.interleave.map(|_| self.wide_lanes))
            .map(|width| width.saturating_mul(hints.interleave.unwrap_or(1)));
        let asked = asked.filter(|&lanes| {
            lanes.is_power_of_two()
                && (self.least..=limit).contains(&lanes)
                && (lanes <= 64 || !matches!(self.survey.ending, Ending::Search))
        });
        if let Some(found) =
            asked.map(|lanes| (lanes, self.model.trip_cycles(lanes))).filter(|(_, cycles)| cycles.is_finite())
        {
            return Some(found);
        }
        // Three registers of sums, for each of several rows, may be all that there is room for.
        let has_tiles =
            !self.facts.nest[self.survey.anatomy.id].is_innermost() && self.survey.anatomy.carried.has_only_counters();
        let mut candidates: Vec<u32> = (1..=MAX_LANES.ilog2()).map(|power| 1 << power).collect();
        candidates.extend(has_tiles.then_some(3 * self.narrow_lanes));
        candidates.sort_unstable();
        candidates.retain(|&lanes| self.is_allowed(lanes) && lanes >= self.wide_lanes.min(self.most) / 2);
        let costed = candidates
            .into_iter()
            .map(|lanes| (lanes, self.model.trip_cycles(lanes)))
            .filter(|(_, cycles)| cycles.is_finite());
        costed.reduce(
            |best, next| if next.1 / (next.0 as f32) < REQUIRED_SHARE * best.1 / best.0 as f32 { next } else { best },
        )
    }

    /// Whether an innermost loop stores where it loads, or where the next row may.
    fn is_in_place(&self) -> bool {
        let groups = &self.survey.groups.list;
        let own = &self.facts.nest[self.survey.anatomy.id];
        let base = |group: &Group| split_address(self.facts.body, &group.address).map(|(base, _)| base);
        let meets = |read: &Group, written: &Group| {
            read.address == written.address
                || own.parent.is_some() && base(read).is_some_and(|own| Some(own) == base(written))
        };
        let is_read = |written: &Group| groups.iter().any(|group| !group.is_write && meets(group, written));
        own.is_innermost() && groups.iter().any(|group| group.is_write && is_read(group))
    }

    fn tail(&self) -> Tail {
        let Survey { anatomy, groups, dependences, .. } = self.survey;
        let carried = &anatomy.carried;
        let has_instruction = |group: &Group| lane_bits(group.ty) >= 32 && self.model.gathers(group);
        let can_mask = groups.list.iter().all(|group| match group.pattern {
            Pattern::Uniform => !group.is_write,
            Pattern::Consecutive { .. } | Pattern::Private { varies: false, .. } | Pattern::Table(_) => true,
            Pattern::Interleaved { .. } | Pattern::Transposed => false,
            _ => has_instruction(group),
        });
        // Lanes that are done again must store nothing new, and may have stale indices.
        let can_blend = groups.list.iter().all(|group| match group.pattern {
            Pattern::Consecutive { .. } | Pattern::Private { varies: false, .. } | Pattern::Table(_) => true,
            Pattern::Uniform | Pattern::Interleaved { .. } | Pattern::Transposed | Pattern::Strided => !group.is_write,
            _ => false,
        });
        match () {
            () if !carried.recurrences.is_empty() || !carried.serial.is_empty() => Tail::Scalar,
            () if can_mask && self.facts.target.has_masks() => Tail::Masked,
            // Such a load would straddle the last store and wait for it, for longer than a few scalar trips take.
            () if self.is_in_place() && self.narrow_lanes <= 8 && self.survey.steps.len() <= MAX_STEPS_TO_COPY / 3 => {
                Tail::Scalar
            }
            () if can_blend || !dependences.revisits => Tail::Overlapped,
            () => Tail::Scalar,
        }
    }

    fn routes(&self, best: u32) -> Vec<Route> {
        let whole = |lanes: u32| Route { main: None, lanes, tail: Tail::Scalar, has_last_apart: false };
        if matches!(self.survey.ending, Ending::Search)
            || self.known_trips.is_some_and(|trips| trips % u64::from(best) == 0)
        {
            return vec![whole(best)];
        }
        let tail = self.tail();
        let steps = self.survey.steps.len();
        let is_usable = |lanes: u32| self.is_allowed(lanes) && self.model.trip_cycles(lanes).is_finite();
        let mut lanes = self.narrow_lanes.min(1 << best.ilog2());
        if !is_usable(lanes) || steps > MAX_STEPS_TO_COPY {
            lanes = best;
        }
        // A trip of its own keeps the handling of the end out of the main loop.
        let is_small = steps <= MAX_STEPS_TO_COPY / 3;
        let nest = &self.facts.nest[self.survey.anatomy.id];
        let has_last_apart =
            tail != Tail::Scalar && is_small && (lanes == best || nest.parent.is_some() && nest.is_innermost());
        let mut routes = vec![Route { main: (lanes < best).then_some(best), lanes, tail, has_last_apart }];
        let has_short_rows = tail == Tail::Overlapped || tail == Tail::Scalar && nest.parent.is_some();
        if has_short_rows && self.known_trips.is_none() {
            let is_row = nest.parent.is_some() && self.narrow_lanes > 8;
            let count =
                if is_small && (nest.is_innermost() || nest.parent.is_none()) { 1 + usize::from(is_row) } else { 0 };
            let shorter = (1..).map(|halvings| lanes >> halvings).take_while(|&lanes| lanes >= 4 && is_usable(lanes));
            routes.extend(shorter.take(count).map(|lanes| Route { main: None, lanes, tail, has_last_apart: false }));
        }
        routes
    }
}
