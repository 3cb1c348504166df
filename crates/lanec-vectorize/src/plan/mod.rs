//! Which loop of each nest goes across the lanes, how many at a time, and how its last trips are done.

mod describe;
mod pressure;
mod routes;
mod scalar;
mod vector;
pub mod work;

pub use scalar::scalar_copies;

use crate::facts::{Facts, back_branch};
use crate::nests::Marks;
use crate::pack;
use crate::refusal::Refusal;
use crate::survey::groups::Group;
use crate::survey::{self, Premises, Survey};
use lanec_ir::{BinaryOp, Intrinsic, Op, Value};
use lanec_loops::{Evolution, LoopId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;

/// What a loop of unknown length is taken to run for.
const USUAL_TRIPS: f32 = 256.0;
/// Vector code must promise to take no more than this share of the time.
const REQUIRED_SHARE: f32 = 0.9;

/// An outer loop must promise more than those inside it, as it more often has too few trips to fill its lanes.
const REQUIRED_SHARE_OF_VECTORS: f32 = 0.65;

/// A plan for any strides that needs more than this share gives way to one for strides of one element.
const SMALL_GAIN: f32 = 0.6;

/// What a route does about the trips that don't fill a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// Leaves them to the scalar loop.
    Scalar,
    /// Moves its last vector back, over trips that are done already.
    Overlapped,
    Masked,
}

/// Vector code for a whole loop. The first route whose checks pass is taken, or else the scalar loop.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The lanes of a wider loop that goes first.
    pub main: Option<u32>,
    pub lanes: u32,
    pub tail: Tail,
    /// Whether the last vector is written apart from the loop of whole ones, which saves time on short rows.
    pub has_last_apart: bool,
}

pub struct Plan {
    pub survey: Survey,
    pub routes: Vec<Route>,
    /// The groups that use the target's gather or scatter, and not one access for each lane.
    pub gathers: FxHashSet<usize>,
    /// The first loads of the groups whose records are loaded as words, which shifts then take apart.
    words: FxHashSet<Value>,
    /// The values that are used after the loop, and after each inner one.
    pub live_outs: FxHashMap<LoopId, Vec<Value>>,
    /// The width of the lanes that most of its masks are applied to.
    pub mask_bits: u32,
    pub register_bits: u32,
    /// Estimated, for all the trips.
    cycles: f32,
}

/// A plan or a refusal for each loop. No planned loop is inside another.
pub fn choose(facts: &Facts, evolution: &mut Evolution, marks: &Marks) -> Vec<Result<Plan, Refusal>> {
    let nest = facts.nest;
    let trips = nest.ids().map(|id| evolution.constant_trips(id).map_or(USUAL_TRIPS, |trips| trips as f32)).collect();
    let outcomes = nest.ids().map(|_| Err(Refusal::Inner)).collect();
    let mut chooser = Chooser {
        facts,
        evolution,
        marks,
        trips,
        outcomes,
        cycles: vec![0.0; nest.ids().len()],
        uses: OnceCell::new(),
    };
    nest.ids().rev().for_each(|id| chooser.choose(id));
    chooser.outcomes
}

/// Its lists have an entry for each loop.
struct Chooser<'a, 'b> {
    facts: &'a Facts<'a>,
    evolution: &'a mut Evolution<'b>,
    marks: &'a Marks,
    trips: Vec<f32>,
    outcomes: Vec<Result<Plan, Refusal>>,
    /// For all its trips, as it is planned so far.
    cycles: Vec<f32>,
    uses: OnceCell<Vec<u32>>,
}

impl Chooser<'_, '_> {
    /// The loops inside it have been chosen for.
    fn choose(&mut self, id: LoopId) {
        let nest = self.facts.nest;
        let inside: f32 = nest[id].children.iter().map(|child| self.cycles[child.index()]).sum();
        let as_it_is = self.trips[id.index()] * (scalar::trip_cycles(self.facts, id) + inside);
        let has_planned_child = nest[id].children.iter().any(|child| self.outcomes[child.index()].is_ok());
        let mut outcome =
            self.outcome(id, as_it_is * if has_planned_child { REQUIRED_SHARE_OF_VECTORS } else { REQUIRED_SHARE });
        let mut cycles = outcome.as_ref().map_or(as_it_is, |plan| plan.cycles);
        if outcome.as_ref().map_or_else(
            |why| matches!(why, Refusal::Unprofitable | Refusal::Carried(_)),
            |plan| !plan.only_streams() && !self.is_asked(id),
        ) && let Some(packed) = self.packed_cycles(id, as_it_is).filter(|&packed| packed <= cycles)
        {
            (outcome, cycles) = (Err(Refusal::Packed), packed);
        }
        self.cycles[id.index()] = cycles;
        for inner in nest[id].blocks[1..].iter().filter_map(|&block| nest.headed_by(block)).filter(|_| outcome.is_ok())
        {
            self.outcomes[inner.index()] = Err(Refusal::Outer(id));
        }
        self.outcomes[id.index()] = outcome.map_err(|refusal| if has_planned_child { Refusal::Inner } else { refusal });
    }

    /// If like operations within each trip would be packed.
    fn packed_cycles(&mut self, id: LoopId, as_it_is: f32) -> Option<f32> {
        let Facts { body, nest, .. } = self.facts;
        let &[block] = &nest[id].blocks[..] else { return None };
        pack::may_have_seeds(body, block).then_some(())?;
        let share = pack::share_left(self.facts, self.evolution, self.uses.get_or_init(|| body.use_counts()), block);
        let waiting = self.trips[id.index()] * scalar::chain_cycles(self.facts, id, |_| true);
        (share < 1.0).then_some(waiting.max(as_it_is * share))
    }

    fn is_asked(&self, id: LoopId) -> bool {
        let hints = self.facts.hints(id);
        hints.vectorize == Some(true) || hints.vectorize.is_none() && hints.width.is_some()
    }

    fn outcome(&mut self, id: LoopId, most_cycles: f32) -> Result<Plan, Refusal> {
        let (hints, is_asked) = (self.facts.hints(id), self.is_asked(id));
        let branch = back_branch(self.facts.body, self.facts.nest, id);
        let is_marked = |marked: &FxHashSet<Value>| branch.is_some_and(|branch| marked.contains(&branch));
        if hints.is_vectorized {
            return Err(Refusal::AlreadyVectorized);
        }
        if hints.vectorize == Some(false) {
            return Err(Refusal::Forbidden);
        }
        if self.facts.nest.is_rare(self.facts.body, id) {
            return Err(Refusal::Rare);
        }
        if !is_asked && (is_marked(&self.marks.fallbacks) || self.leaves_it_to_children(id)) {
            return Err(Refusal::Inner);
        }
        let is_independent = is_marked(&self.marks.independent);
        let mut attempt = |has_unit_strides: bool| {
            let survey = survey::survey(self.facts, self.evolution, id, Premises { is_independent, has_unit_strides })?;
            let refusal = unprofitable(self.facts, &survey);
            let plan = routes::plan(self.facts, self.evolution, survey, &self.trips);
            plan.filter(|plan| is_asked || plan.cycles < most_cycles).ok_or(refusal)
        };
        // In a nest, a stride is more often the length of a row.
        let is_alone = self.facts.nest[id].is_innermost() && self.facts.nest[id].parent.is_none();
        let outcome = attempt(false);
        let gains_little = match &outcome {
            Ok(plan) => plan.cycles > SMALL_GAIN * most_cycles && plan.has_given_strides(),
            Err(refusal) => matches!(refusal, Refusal::Unprofitable | Refusal::Conflict(_)),
        };
        if is_alone && gains_little { attempt(true).or(outcome) } else { outcome }
    }

    /// A loop that only streams through its inner loops has nothing to gain over them.
    fn leaves_it_to_children(&self, id: LoopId) -> bool {
        let children = &self.facts.nest[id].children;
        let streams = |child: &LoopId| {
            self.outcomes[child.index()].as_ref().map_or_else(|why| matches!(why, Refusal::Inner), Plan::only_streams)
        };
        let insists =
            |child: &LoopId| self.outcomes[child.index()].is_ok() && self.facts.hints(*child).vectorize == Some(true);
        !children.is_empty() && children.iter().all(streams) || children.iter().any(insists)
    }
}

/// What is most to blame if vectors don't pay.
fn unprofitable(facts: &Facts, survey: &Survey) -> Refusal {
    let serial = &survey.anatomy.carried.serial;
    let is_sum = |&&step: &&Value| {
        matches!(
            facts.body[step].op,
            Op::Phi(_)
                | Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul)
                | Op::Intrinsic(Intrinsic::FMulAdd)
        )
    };
    match (serial.last(), survey.dependences.limit) {
        (Some(&last), _)
            if serial.len() == 2
                && serial.iter().filter(is_sum).count() == 2
                && facts.users.of(serial[0]).len() == 1 =>
        {
            Refusal::Ordered(last)
        }
        (Some(&last), _) => Refusal::Carried(last),
        (None, Some((_, conflict))) => Refusal::Conflict(conflict),
        (None, None) => Refusal::Unprofitable,
    }
}

impl Plan {
    pub fn takes_words(&self, group: &Group) -> bool {
        self.words.contains(&group.members[0].inst)
    }

    /// Whether it has strides that come at run time, and are no lengths of rows, as those that reach neighbours are.
    fn has_given_strides(&self) -> bool {
        let streams = &self.survey.anatomy.streams;
        let mut strided =
            (0..streams.families.len()).filter(|&family| streams.families[family].constant_step().is_none()).peekable();
        let is_one_place =
            |family| streams.members(family).all(|own| streams.members(family).all(|other| own.offset == other.offset));
        strided.peek().is_some() && strided.all(is_one_place)
    }

    /// Whether it carries nothing, and reaches memory only in whole vectors.
    fn only_streams(&self) -> bool {
        self.survey.anatomy.carried.has_only_counters()
            && self.survey.groups.list.iter().all(|group| group.pattern.is_dense())
    }
}
