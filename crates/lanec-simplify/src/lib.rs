//! Rewrites of IR that run before matrices are planned. Internal to lanec.
//!
//! Optimised input needs almost none of this, and a front end's raw output needs all of it. So each pass runs only
//! where a quick look finds work for it, and the few that feed each other repeat a bounded number of times.

mod accumulate;
pub mod alias;
mod dead;
mod edit;
mod flow;
mod fuse;
mod inline;
mod loops;
mod rewrite;
mod selects;
mod slots;
mod x86_fma;

use lanec_ir::{Body, Module, Op, Result, Signature};
use lanec_target::Machine;

/// Promoting a slot can reveal constants, which fold branches and make more slots promotable.
const MAX_ROUNDS: usize = 12;
/// How many instructions unrolling may add to a function.
const UNROLLING_BUDGET: usize = 6000;

/// Rewrites every function of a verified module into a cheaper one with the same meaning.
///
/// Symbols keep their numbers. A local function that nothing refers to any more becomes a declaration.
pub fn simplify(module: &mut Module) -> Result<()> {
    x86_fma::make_portable(module)?;
    let mut inliner = inline::Inliner::new(module);
    for index in inliner.callees_first() {
        let Some(mut body) = module.functions[index].body.take() else { continue };
        if is_understood(&body) {
            inliner.inline_calls(module, index, &mut body);
            simplify_body(module, &module.functions[index].signature, &mut body);
            inliner.offer(module, index, &body);
        }
        module.functions[index].body = Some(body);
    }
    dead::drop_unused_functions(module);
    Ok(())
}

/// Rewrites the reductions in the loops of a simplified module to suit each function's target.
pub fn regroup_reductions(module: &mut Module, machine: &Machine) {
    for index in 0..module.functions.len() {
        let Some(mut body) = module.functions[index].body.take_if(|body| accumulate::has_work(body)) else { continue };
        let attributes = &module.functions[index].signature.attributes;
        let target = machine.for_function(attributes.text("target-cpu"), attributes.text("target-features"));
        if is_understood(&body) && accumulate::regroup(&target, module, index, &mut body) {
            dead::sweep(&mut body);
            simplify_body(module, &module.functions[index].signature, &mut body);
        }
        module.functions[index].body = Some(body);
    }
}

/// What can't be compiled stays as it is, so that its refusal describes what the user wrote.
fn is_understood(body: &Body) -> bool {
    !body.insts().any(|inst| matches!(body[inst].op, Op::Other(_) | Op::Invoke(..) | Op::Resume))
}

fn simplify_body(module: &Module, signature: &Signature, body: &mut Body) {
    let mut cfg = flow::tidy(body);
    if loops::rotate(body, &cfg) {
        cfg = flow::tidy(body);
    }
    let (mut is_raw, mut budget) = (false, UNROLLING_BUDGET);
    for _ in 0..MAX_ROUNDS {
        let mut flow_changed = rewrite::rewrite(module, signature, body, &cfg);
        if flow_changed {
            cfg = flow::tidy(body);
        }
        dead::sweep(body);
        let promoted = slots::promote(module, body, &cfg);
        is_raw |= promoted;
        // An optimiser that left a branch or a loop had its reasons.
        if is_raw && !promoted && (selects::flatten_branches(body, &cfg) || loops::unroll(body, &cfg, &mut budget)) {
            (cfg, flow_changed) = (flow::tidy(body), true);
        }
        if !promoted && !flow_changed {
            break;
        }
    }
    if is_raw && loops::widen_counters(body, &cfg) {
        if rewrite::rewrite(module, signature, body, &cfg) {
            cfg = flow::tidy(body);
        }
        dead::sweep(body);
    }
    if fuse::fuse_multiply_adds(body) {
        dead::sweep(body);
    }
    loops::hoist(module, signature, body, cfg);
}
