//! Turns scalar loops and straight lines into vector code. Internal to lanec.
//!
//! It plans before it writes. `nests` first reorders and jams the loops of a regular nest. `survey` then finds what it
//! would take to run each loop across the lanes, `plan` costs that and picks one loop of each nest, and `emit` writes
//! plain, wide IR, which the scalar optimiser cleans up. `pack` joins neighbouring scalars in what is left.
//!
//! The scalar loop always stays behind the vector code, for short counts and for when a check fails.

mod bins;
mod copied;
mod counters;
mod emit;
mod facts;
mod lanes;
mod nests;
mod pack;
mod plan;
mod refusal;
mod survey;
mod wraps;

use counters::TripNumbers;
use facts::{Facts, Setting};
use lanec_ir::{Block, Body, Module, Op, Position, Signature, Type};
use lanec_loops::{Evolution, LoopId, Nest};
use lanec_target::Target;
use nests::Marks;
use plan::Plan;
use refusal::Refusal;
use rustc_hash::FxHashSet;

/// What became of one loop.
#[derive(Clone, Debug)]
pub struct LoopReport {
    pub at: Position,
    /// Its plan, or why it stayed scalar.
    pub text: String,
    /// The instructions or loops that the text is about.
    pub causes: Vec<Position>,
}

/// `signature` is that of the function whose simplified `body` this is.
pub fn vectorize(
    module: &Module,
    signature: &Signature,
    body: &mut Body,
    target: &Target,
    reports: Option<&mut Vec<LoopReport>>,
) {
    let attributes = &signature.attributes;
    let is_banned = attributes.ban_on_vector_registers().is_some() || attributes.has("noimplicitfloat");
    if is_banned || !has_scalar_work(body) || !lanec_simplify::is_understood(body) {
        return;
    }
    let nest = Nest::new(body, body.cfg());
    Vectorizer { setting: Setting { module, signature, target }, body, nest, unrolled: Vec::new(), reports }.run();
}

/// Code that touches only whole vectors and matrices is left alone at no cost.
fn has_scalar_work(body: &Body) -> bool {
    let is_small = |ty: Type| (1..=128).contains(&ty.bits());
    body.insts().any(|inst| match body[inst].op {
        Op::Load(_) => is_small(body[inst].ty),
        Op::Store(_) => is_small(body[body[inst].args[0]].ty),
        Op::InsertElement => true,
        Op::Return => body.blocks.len() > 1 && !body[inst].args.is_empty(),
        _ => false,
    })
}

struct Vectorizer<'a> {
    setting: Setting<'a>,
    body: &'a mut Body,
    nest: Nest,
    /// The new headers of the scalar loops that were unrolled.
    unrolled: Vec<Block>,
    reports: Option<&'a mut Vec<LoopReport>>,
}

impl Vectorizer<'_> {
    fn run(mut self) {
        let is_open = |id: LoopId| !facts::hints(self.setting.module, self.body, &self.nest, id).is_vectorized;
        let has_work = self.nest.ids().any(is_open) || self.nest.has_loops() && self.reports.is_some();
        let plans = if has_work { self.vectorize_loops() } else { Vec::new() };

        let widened: FxHashSet<LoopId> = plans.iter().map(|plan| plan.survey.anatomy.id).collect();
        let is_scalar = |&block: &Block| !self.nest.outward(self.nest.innermost(block)).any(|id| widened.contains(&id));
        let scalar: Vec<Block> =
            self.nest.cfg.order.iter().copied().filter(is_scalar).chain(self.unrolled.iter().copied()).collect();
        let has_packed = pack::pack_blocks(self.setting, self.body, &scalar);
        if has_packed || !plans.is_empty() || !self.unrolled.is_empty() {
            self.nest = lanec_simplify::clean_up_finally(self.setting.module, self.setting.signature, self.body);
        }
        if plans.iter().any(|plan| !plan.survey.dependences.rereads.is_empty()) {
            lanec_simplify::forward_stores(self.setting.module, self.setting.signature, self.body, &self.nest);
        }
    }

    fn clean_up(&mut self) {
        self.nest = lanec_simplify::clean_up(self.setting.module, self.setting.signature, self.body);
    }

    /// Gives the plans that it has written. The nest is left as it was when they were made.
    fn vectorize_loops(&mut self) -> Vec<Plan> {
        lanec_loops::normalize(self.body, &mut self.nest);
        if pack::pack_whole_trips(self.setting, self.body, &self.nest) {
            self.clean_up();
        }
        let marks = nests::restructure(self.setting, self.body, &self.nest, self.reports.as_deref_mut());
        if marks.is_some() {
            self.clean_up();
        }
        let marks = marks.unwrap_or_default();
        self.widen(&marks, true).unwrap_or_else(|| {
            self.clean_up();
            self.widen(&marks, false).unwrap_or_default()
        })
    }

    /// `None` if it has only cut loops over rings, which must then be planned again.
    fn widen(&mut self, marks: &Marks, cuts_rings: bool) -> Option<Vec<Plan>> {
        let types = &self.setting.module.types;
        let facts = Facts::new(self.setting, self.body, &self.nest);
        let mut evolution = Evolution::new(types, self.body, &self.nest);
        let outcomes = plan::choose(&facts, &mut evolution, marks);
        let candidates = outcomes.iter().flatten().filter(|_| cuts_rings);
        let rings: Vec<_> = candidates.filter_map(|plan| wraps::ring(&mut evolution, plan)).collect();
        let is_left = |id: &LoopId| {
            outcomes[id.index()].as_ref().is_err_and(|why| !matches!(why, Refusal::Outer(_) | Refusal::Rare))
        };
        let copyings: Vec<_> =
            self.nest.ids().filter(is_left).filter_map(|id| copied::plan(&facts, &mut evolution, id)).collect();
        if let Some(reports) = self.reports.as_mut().filter(|_| rings.is_empty()) {
            let first = reports.len();
            reports.extend(self.nest.ids().zip(&outcomes).map(|(id, outcome)| LoopReport::new(&facts, id, outcome)));
            for copying in &copyings {
                reports[first + copying.id.index()].text += &copying.describe();
            }
            reports.sort_by_key(|report| report.at);
        }
        let derivations = evolution.derivations;
        drop(facts);

        let scene = emit::Scene { types, nest: &self.nest, derivations: &derivations };
        if !rings.is_empty() {
            wraps::cut_into_stretches(self.body, &scene, &rings);
            return None;
        }
        let plans: Vec<Plan> = outcomes.into_iter().flatten().collect();
        let mut counters = TripNumbers::default();
        for copying in &copyings {
            counters.provide(self.body, &self.nest, self.nest[copying.id].parent);
            self.unrolled.push(copied::write(self.body, &scene, copying, &counters.around(&self.nest, copying.id)));
        }
        emit::emit(self.body, &scene, &plans, counters);
        Some(plans)
    }
}

impl LoopReport {
    fn new(facts: &Facts, id: LoopId, outcome: &Result<Plan, Refusal>) -> Self {
        let (text, causes) = match outcome {
            Ok(plan) => (plan.describe(facts), Vec::new()),
            Err(refusal) => (refusal.describe(facts), refusal.places(facts)),
        };
        Self { at: facts.place(id), text, causes }
    }
}
