//! What it would take to run a loop's trips across the lanes, whatever their number.
//!
//! The loop may have others inside it. Its body becomes one list of [`Step`]s, each done for all lanes before the next.

pub mod carried;
mod conversions;
pub mod exits;
pub mod groups;
pub mod masks;
pub mod scans;
pub mod schedule;
pub mod sums;
pub mod variance;
pub mod widths;

use crate::facts::{Facts, is_lane_type};
use crate::refusal::Refusal;
use carried::Carried;
use exits::{Ending, Exits};
use groups::{Grouping, Groups};
use lanec_ir::{CastOp, Intrinsic, Op, Value};
use lanec_loops::alias::is_volatile;
use lanec_loops::{Condition, Conditions, Dependences, Evolution, LoopId, Polynomial, Streams};
use masks::Masks;
use rustc_hash::FxHashMap;
pub use schedule::Step;
use variance::Variance;
use widths::Widths;

const MAX_INSTRUCTIONS: usize = 4000;
const MAX_BLOCKS: usize = 256;
const MAX_PHIS: usize = 128;
const MAX_ACCESSES: usize = 1024;
const MAX_FAMILIES: usize = 96;

/// The parts of a survey that the order of steps is found from.
pub struct Anatomy {
    pub id: LoopId,
    pub exits: Exits,
    pub masks: Masks,
    pub variance: Variance,
    pub streams: Streams,
    pub carried: Carried,
    /// The number of trips of each inner loop for which that is known, and the same in all lanes.
    pub inner_trips: FxHashMap<LoopId, Polynomial>,
}

pub struct Survey {
    pub anatomy: Anatomy,
    pub groups: Groups,
    pub steps: Vec<Step>,
    pub widths: Widths,
    pub dependences: Dependences,
    /// All that is tested at run time, apart from the windows of the dependences.
    pub conditions: Conditions,
    pub ending: Ending,
}

impl Survey {
    /// Whether a value holds a widening sum, which has fewer lanes than the others.
    pub fn is_partial(&self, value: Value) -> bool {
        let mut totals = self.anatomy.carried.totals.iter();
        self.anatomy.partial_term(value).is_some()
            || totals.any(|total| total.partial.is_some() && total.reduction.phi == value)
    }

    /// The bits that a lane of a condition takes in a vector register.
    pub fn mask_bits(&self, facts: &Facts, condition: Value) -> u32 {
        let compared = facts.body[condition].args.first().map_or(0, |&arg| self.widths.held(facts, arg));
        if facts.target.has_masks() {
            0
        } else if compared > 1 {
            compared
        } else {
            32
        }
    }
}

#[derive(Clone, Copy)]
pub struct Premises {
    /// No trip touches memory that another writes.
    pub is_independent: bool,
    /// Each stride that is given at run time is one element. That is then checked.
    pub has_unit_strides: bool,
}

pub fn survey(facts: &Facts, evolution: &mut Evolution, id: LoopId, premises: Premises) -> Result<Survey, Refusal> {
    let mut anatomy = dissect(facts, evolution, id)?;
    let mut conditions = Conditions::default();
    if premises.has_unit_strides && !anatomy.streams.assume_unit_strides(&mut conditions) {
        return Err(Refusal::Unprofitable);
    }
    let hints = facts.hints(id);
    let is_marked = |inst: Value| facts.module.metadata.is_in_groups(&facts.body[inst], &hints.parallel_groups);
    let is_independent = premises.is_independent
        || anatomy.streams.list.iter().all(|stream| is_marked(stream.inst) || anatomy.variance.is_private(stream));

    let mut attempt = |grouping: Grouping| {
        let groups = Groups::new(facts, evolution, &anatomy, grouping);
        let steps = schedule::schedule(facts, evolution, &anatomy, &groups, grouping);
        let dependences = dependences(facts, evolution, &anatomy, &groups.turns(&steps), is_independent)?;
        Ok((groups, steps, dependences))
    };
    let may_move_loads = facts.nest[id].is_innermost() && anatomy.variance.private.is_empty();
    let (groups, steps, dependences) = attempt(Grouping::Joined)
        .or_else(|refusal: Refusal| if may_move_loads { attempt(Grouping::LoadsFirst) } else { Err(refusal) })
        .or_else(|_| attempt(Grouping::Apart))?;

    conditions.extend(&dependences.conditions);
    if let Some(last) = &anatomy.exits.last {
        let wraps = anatomy.exits.assumptions.iter().chain(&anatomy.streams.assumptions);
        let mut needed: Vec<Condition> = wraps.map(|assumption| evolution.condition_for(assumption, last)).collect();
        if anatomy.carried.selections.iter().any(|selection| selection.trip_bits < 64) {
            needed.push(Condition::unsigned(i64::from(i32::MAX).into(), last.clone()));
        }
        if !needed.into_iter().all(|condition| conditions.require(condition)) {
            return Err(Refusal::Uncounted);
        }
    }
    let ending = Ending::of(facts, evolution, &anatomy, groups.reads_ahead)?;
    if matches!(ending, Ending::Search) {
        exits::check_search(facts, &anatomy, &groups, &conditions)?;
    }
    let small = conversions::of_small_counts(facts, evolution, &anatomy, &mut conditions);
    let widths = Widths::new(facts, &anatomy, &groups, &steps, &small);
    Ok(Survey { anatomy, groups, steps, widths, dependences, conditions, ending })
}

fn dissect(facts: &Facts, evolution: &mut Evolution, id: LoopId) -> Result<Anatomy, Refusal> {
    let (body, own) = (facts.body, &facts.nest[id]);
    if own.blocks.len() > MAX_BLOCKS || own.size(body) > MAX_INSTRUCTIONS || own.phis(body).count() > MAX_PHIS {
        return Err(Refusal::TooLarge);
    }
    if let Some(inst) = own.insts(body).find(|&inst| !can_run(facts, inst)) {
        return Err(Refusal::Instruction(inst));
    }
    let exits = Exits::new(facts, evolution, id)?;
    let mut masks = Masks::new(facts, id)?;
    let streams = evolution.streams(id, &facts.aliases);
    if streams.list.len() > MAX_ACCESSES || streams.families.len() > MAX_FAMILIES {
        return Err(Refusal::TooLarge);
    }
    let variance = Variance::new(facts, id, &masks, &streams);
    masks.settle(&variance);
    if let Some(inst) = own.insts(body).find(|&inst| variance.varies(inst) && !can_widen(facts, inst)) {
        return Err(Refusal::Instruction(inst));
    }
    let mut inner_trips = FxHashMap::default();
    for inner in own.blocks[1..].iter().filter_map(|&block| facts.nest.headed_by(block)) {
        inner_trips.extend(evolution.trips(inner).filter(|_| !variance.diverges(inner)).map(|trips| (inner, trips)));
    }
    let carried = Carried::new(facts, evolution, id, &masks)?;
    Ok(Anatomy { id, exits, masks, variance, streams, carried, inner_trips })
}

/// Whether an instruction can be in a vector loop at all.
fn can_run(facts: &Facts, value: Value) -> bool {
    let (body, inst) = (facts.body, &facts.body[value]);
    let is_in_memory = |ty| is_lane_type(ty) && crate::facts::lane_bits(ty) >= 8;
    match inst.op {
        Op::Load(_) => is_in_memory(inst.ty) && !is_volatile(body, value),
        Op::Store(_) => is_in_memory(body[inst.args[0]].ty) && !is_volatile(body, value),
        Op::Phi(_) | Op::Jump(_) | Op::Branch(_) | Op::Switch(_) => true,
        Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::Prefetch) => true,
        ref op => op.properties().is_pure() && op.properties().class != lanec_ir::Class::Matrix,
    }
}

/// Whether it can give each lane a value of its own.
fn can_widen(facts: &Facts, value: Value) -> bool {
    let (body, inst) = (facts.body, &facts.body[value]);
    let properties = inst.op.properties();
    let is_scalar = |&arg: &Value| !body[arg].ty.is_vector();
    let has_form = match inst.op {
        Op::Load(_) | Op::Phi(_) | Op::Shuffle(_) | Op::Splat | Op::Cast(CastOp::Bitcast) => true,
        Op::Gep(_) => inst.args.iter().all(is_scalar),
        Op::ExtractElement | Op::InsertElement => inst
            .args
            .last()
            .is_some_and(|&index| body.splat(index).is_some_and(|lane| lane < body[inst.args[0]].ty.lanes().into())),
        _ => properties.is_lanewise(),
    };
    let is_fixed = |(index, &arg): (usize, &Value)| !properties.stays_scalar(index) || body.constant(arg).is_some();
    has_form
        && is_lane_type(inst.ty)
        && inst.args.iter().all(|&arg| is_lane_type(body[arg].ty))
        && inst.args.iter().enumerate().all(is_fixed)
}

fn dependences(
    facts: &Facts,
    evolution: &mut Evolution,
    anatomy: &Anatomy,
    turns: &[u32],
    is_independent: bool,
) -> Result<Dependences, Refusal> {
    let Some(last) = &anatomy.exits.last else { return Ok(Dependences::default()) };
    // Each lane has its own copy of a private array, so only a load that a carried value needs early can disturb it.
    if let Some(&phi) = anatomy.carried.serial.first().or(anatomy.carried.recurrences.first()) {
        let private = anatomy.streams.filtered(|index, stream| turns[index] > 0 && anatomy.variance.is_private(stream));
        if !private.keep_order(turns, &facts.aliases) {
            return Err(Refusal::Carried(anatomy.carried.next(phi)));
        }
    }
    let streams = anatomy.streams.filtered(|index, stream| turns[index] > 0 && !anatomy.variance.is_private(stream));
    if is_independent && streams.keep_order(turns, &facts.aliases) {
        return Ok(Dependences { revisits: streams.may_interfere(&facts.aliases), ..Dependences::default() });
    }
    evolution.dependences(anatomy.id, last, &streams, (&facts.aliases, &facts.ranges), turns).map_err(Refusal::Conflict)
}
