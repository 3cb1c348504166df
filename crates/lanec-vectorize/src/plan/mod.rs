//! Which loop of each nest goes across the lanes, how many at a time, and how its last trips are done.

mod describe;
mod pressure;
mod routes;
mod scalar;
mod vector;
pub mod work;

pub use scalar::scalar_copies;

use crate::facts::{Facts, back_branch};
use crate::nests::Independent;
use crate::refusal::Refusal;
use crate::survey::{self, Survey};
use lanec_ir::{BinaryOp, Intrinsic, Op, Value};
use lanec_loops::{Evolution, LoopId};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a loop of unknown length is taken to run for.
const USUAL_TRIPS: f32 = 256.0;
/// Vector code must promise to take no more than this share of the time.
const REQUIRED_SHARE: f32 = 0.9;

/// An outer loop must promise more than those inside it, as it more often has too few trips to fill its lanes.
const REQUIRED_SHARE_OF_VECTORS: f32 = 0.65;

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
    /// The values that are used after the loop, and after each inner one.
    pub live_outs: FxHashMap<LoopId, Vec<Value>>,
    /// The width of the lanes that most of its masks are applied to.
    pub mask_bits: u32,
    pub register_bits: u32,
    /// Estimated, for all the trips.
    cycles: f32,
}

/// A plan or a refusal for each loop. No planned loop is inside another.
pub fn choose(facts: &Facts, evolution: &mut Evolution, independent: &Independent) -> Vec<Result<Plan, Refusal>> {
    let nest = facts.nest;
    let trips: Vec<f32> =
        nest.ids().map(|id| evolution.constant_trips(id).map_or(USUAL_TRIPS, |trips| trips as f32)).collect();
    let mut outcomes: Vec<Result<Plan, Refusal>> = nest.ids().map(|_| Err(Refusal::Inner)).collect();
    let mut cycles = vec![0.0; trips.len()];
    for id in nest.ids().rev() {
        let inside: f32 = nest[id].children.iter().map(|child| cycles[child.index()]).sum();
        cycles[id.index()] = trips[id.index()] * (scalar::trip_cycles(facts, id) + inside);
        let hints = facts.hints(id);
        let is_asked = hints.vectorize == Some(true) || hints.vectorize.is_none() && hints.width.is_some();
        // A loop that only streams through its inner loops has nothing to gain over them.
        let streams = |child: &LoopId| {
            outcomes[child.index()]
                .as_ref()
                .map_or_else(|why| matches!(why, Refusal::Inner), |plan| plan.only_streams())
        };
        let obeys_child =
            |child: &LoopId| outcomes[child.index()].is_ok() && facts.hints(*child).vectorize == Some(true);
        let children = &nest[id].children;
        let has_planned_child = children.iter().any(|child| outcomes[child.index()].is_ok());
        let share = if has_planned_child { REQUIRED_SHARE_OF_VECTORS } else { REQUIRED_SHARE };
        let outcome = match () {
            () if hints.is_vectorized => Err(Refusal::AlreadyVectorized),
            () if hints.vectorize == Some(false) => Err(Refusal::Forbidden),
            () if !is_asked
                && (!children.is_empty() && children.iter().all(streams) || children.iter().any(obeys_child)) =>
            {
                Err(Refusal::Inner)
            }
            () => {
                let is_independent =
                    back_branch(facts.body, nest, id).is_some_and(|branch| independent.contains(&branch));
                survey::survey(facts, evolution, id, is_independent).and_then(|survey| {
                    let refusal = unprofitable(facts, &survey);
                    let plan = routes::plan(facts, evolution, survey, &trips);
                    plan.filter(|plan| is_asked || plan.cycles < share * cycles[id.index()]).ok_or(refusal)
                })
            }
        };
        if let Ok(plan) = &outcome {
            cycles[id.index()] = plan.cycles;
            for inner in nest[id].blocks[1..].iter().filter_map(|&block| nest.headed_by(block)) {
                outcomes[inner.index()] = Err(Refusal::Outer(id));
            }
        }
        outcomes[id.index()] = outcome.map_err(|refusal| if has_planned_child { Refusal::Inner } else { refusal });
    }
    outcomes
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
    /// Whether it carries nothing, and reaches memory only in whole vectors.
    fn only_streams(&self) -> bool {
        self.survey.anatomy.carried.has_only_counters()
            && self.survey.groups.list.iter().all(|group| group.pattern.is_dense())
    }
}
