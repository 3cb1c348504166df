//! Rewrites a regular nest of up to three loops, still in scalars, into the shape that vectors do best on.
//!
//! The loops may run as one. Or they may change places, the outermost may do several trips in each of its own, and a
//! total in memory may stay in a register. All of that rests on checks made once, before the nest, which otherwise runs
//! as it was written.

mod merge;
mod plan;
mod regular;
mod write;

use crate::LoopReport;
use crate::counters::TripNumbers;
use crate::emit::Scene;
use crate::facts::{Facts, Setting};
use lanec_ir::{Body, Op, Value};
use lanec_loops::{Evolution, LoopId, Nest};
use rustc_hash::FxHashSet;

const MAX_HEIGHT: usize = 3;

/// What is known of some loops, by the branches that end their trips.
#[derive(Default)]
pub struct Marks {
    /// No trip of these touches memory that another writes.
    pub independent: FxHashSet<Value>,
    /// These outer loops run only where the checks for their nest have failed.
    pub fallbacks: FxHashSet<Value>,
}

/// `None` if nothing changed.
pub fn restructure(
    setting: Setting,
    body: &mut Body,
    nest: &Nest,
    reports: Option<&mut Vec<LoopReport>>,
) -> Option<Marks> {
    let has_cell = |id: LoopId| {
        nest[id]
            .insts(body)
            .any(|inst| matches!(body[inst].op, Op::Store(_)) && nest.is_invariant(id, body[inst].args[1]))
    };
    let innermost: Vec<LoopId> = nest
        .ids()
        .filter(|&id| nest[id].is_innermost() && !nest.is_rare(body, id) && (nest[id].parent.is_some() || has_cell(id)))
        .collect();
    if innermost.is_empty() {
        return None;
    }
    let facts = Facts::new(setting, body, nest);
    let mut evolution = Evolution::new(&setting.module.types, body, nest);
    let mut plans = Vec::new();
    for id in innermost {
        let mut chain: Vec<LoopId> =
            nest.outward(Some(id)).take_while(|&outer| nest[outer].children.len() <= 1).take(MAX_HEIGHT).collect();
        chain.reverse();
        let planned = |first: usize| {
            let regular = regular::Regular::of(&facts, &mut evolution, &chain[first..])?;
            merge::merge(&facts, &regular).or_else(|| plan::plan(&facts, regular, &mut evolution))
        };
        plans.extend((0..chain.len()).find_map(planned));
    }
    if let Some(reports) = reports {
        reports.extend(plans.iter().map(|plan| LoopReport {
            at: facts.place(plan.root),
            text: plan.describe(),
            causes: Vec::new(),
        }));
    }
    let derivations = evolution.derivations;
    drop(facts);

    let scene = Scene { types: &setting.module.types, nest, derivations: &derivations };
    let mut counters = TripNumbers::default();
    let mut marks = Marks::default();
    for plan in &plans {
        counters.provide(body, nest, nest[plan.root].parent);
        write::write(body, &scene, plan, &counters.around(nest, plan.root), &mut marks);
    }
    (!plans.is_empty()).then_some(marks)
}
