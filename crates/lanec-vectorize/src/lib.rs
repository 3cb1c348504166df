//! Turns scalar loops and straight lines into vector code. Internal to lanec.
//!
//! It plans before it writes. `nests` first reorders and jams the loops of a regular nest. `survey` then finds what it
//! would take to run each loop across the lanes, `plan` costs that and picks one loop of each nest, and `emit` writes
//! plain, wide IR, which the scalar optimiser cleans up. `pack` joins neighbouring scalars in what is left.
//!
//! The scalar loop always stays behind the vector code, for short counts and for when a check fails.

mod counters;
mod emit;
mod facts;
mod lanes;
mod nests;
mod pack;
mod plan;
mod refusal;
mod survey;

use facts::{Facts, Setting};
use lanec_ir::{Block, Body, Module, Position, Signature};
use lanec_loops::{Evolution, LoopId, Nest};
use lanec_target::Target;
use nests::Independent;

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
    mut reports: Option<&mut Vec<LoopReport>>,
) {
    let is_banned =
        signature.attributes.ban_on_vector_registers().is_some() || signature.attributes.has("noimplicitfloat");
    if is_banned || !has_scalar_work(body) || !lanec_simplify::is_understood(body) {
        return;
    }
    let setting = Setting { module, signature, target };
    let mut nest = Nest::new(body, body.cfg());
    let is_open = |id: LoopId| !facts::hints(module, body, &nest, id).is_vectorized;
    let mut has_changed = false;
    let mut straight: Vec<Block> = nest.cfg.order.clone();
    if nest.ids().any(is_open) || reports.is_some() {
        lanec_loops::normalize(body, &mut nest);
        if pack::pack_whole_trips(setting, body, &nest) {
            nest = lanec_simplify::clean_up(module, signature, body);
        }
        let independent = nests::restructure(setting, body, &nest, reports.as_deref_mut());
        if independent.is_some() {
            nest = lanec_simplify::clean_up(module, signature, body);
        }
        let widened = widen_loops(setting, body, &nest, &independent.unwrap_or_default(), reports);
        straight = nest.cfg.order.clone();
        straight.retain(|&block| !nest.outward(nest.innermost(block)).any(|id| widened.binary_search(&id).is_ok()));
        has_changed = !widened.is_empty();
    }
    has_changed |= pack::pack_blocks(setting, body, &straight);
    if has_changed {
        lanec_simplify::clean_up(module, signature, body);
    }
}

/// Code that touches only whole vectors and matrices is left alone at no cost.
fn has_scalar_work(body: &Body) -> bool {
    let is_small = |ty: lanec_ir::Type| (1..=128).contains(&ty.bits());
    body.insts().any(|inst| match body[inst].op {
        lanec_ir::Op::Load(_) => is_small(body[inst].ty),
        lanec_ir::Op::Store(_) => is_small(body[body[inst].args[0]].ty),
        lanec_ir::Op::InsertElement | lanec_ir::Op::Return => {
            body[inst].args.len() > usize::from(body.blocks.len() == 1)
        }
        _ => false,
    })
}

/// Gives the loops that got vector code, in order.
fn widen_loops(
    setting: Setting,
    body: &mut Body,
    nest: &Nest,
    independent: &Independent,
    reports: Option<&mut Vec<LoopReport>>,
) -> Vec<LoopId> {
    if !nest.has_loops() {
        return Vec::new();
    }
    let facts = Facts::new(setting, body, nest);
    let mut evolution = Evolution::new(&setting.module.types, body, nest);
    let outcomes = plan::choose(&facts, &mut evolution, independent);
    if let Some(reports) = reports {
        reports.extend(nest.ids().zip(&outcomes).map(|(id, outcome)| match outcome {
            Ok(plan) => LoopReport { at: facts.place(id), text: plan.describe(&facts), causes: Vec::new() },
            Err(refusal) => LoopReport {
                at: facts.place(id),
                text: format!("scalar: {}", refusal.describe(&facts)),
                causes: refusal.places(&facts),
            },
        }));
        reports.sort_by_key(|report| report.at);
    }
    let plans: Vec<plan::Plan> = outcomes.into_iter().flatten().collect();
    let derivations = evolution.derivations;
    drop(facts);
    emit::emit(body, &emit::Scene { types: &setting.module.types, nest, derivations: &derivations }, &plans);
    plans.iter().map(|plan| plan.survey.anatomy.id).collect()
}
