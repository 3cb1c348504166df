//! The scalar optimiser: rewrites of IR that need to know nothing of the target. Internal to lanec.
//!
//! Optimised input needs almost none of this, and a front end's raw output needs all of it. So each pass runs only
//! where a quick look finds work for it, and the few that feed each other repeat a bounded number of times.
//!
//! [`simplify`] leaves loops in the form that the vectoriser reads, and [`finish`] does what would spoil that form.

mod accumulate;
mod bounds;
mod copies;
mod dead;
mod edit;
mod estimates;
mod flow;
mod fuse;
mod inline;
mod loops;
mod markers;
mod rewrite;
mod selects;
mod slots;
mod threading;
mod x86_fma;

pub use edit::{Replacements, before_terminator, duplicate};

use lanec_ir::{Body, Callee, Module, Op, Result, Signature};
use lanec_loops::Nest;
use lanec_target::{Machine, Target};
use loops::Unrolling;
use slots::Untyped;

/// Promoting a slot can reveal constants, which fold branches and make more slots promotable.
const MAX_ROUNDS: usize = 24;
/// Inlining can show which function an indirect call calls, and that may then be inlined.
const MAX_INLINING_ROUNDS: usize = 3;
/// Each unswitching can free more to leave its loop.
const MAX_LOOP_ROUNDS: usize = 12;
/// How many instructions copies of loops may add to a function, besides its own size.
const COPYING_ALLOWANCE: usize = 6000;

/// Rewrites every function of a verified module into a cheaper one with the same meaning.
///
/// Symbols keep their numbers. A local function that nothing refers to any more becomes a declaration.
pub fn simplify(module: &mut Module) -> Result<()> {
    x86_fma::make_portable(module)?;
    let mut inliner = inline::Inliner::new(module);
    let mut waiting = Vec::new();
    for index in inliner.callees_first() {
        let Some(mut body) = module.functions[index].body.take() else { continue };
        if is_understood(&body) {
            let may_be_inlined = inliner.has_callers(index);
            for _ in 0..MAX_INLINING_ROUNDS {
                inliner.inline_calls(module, index, &mut body);
                let unknown = indirect_calls(&body);
                Simplifier::new(module, &module.functions[index].signature, &mut body).simplify(may_be_inlined);
                if unknown == 0 || indirect_calls(&body) >= unknown {
                    break;
                }
            }
            waiting.extend((may_be_inlined && slots::has_copies(&body)).then_some(index));
            inliner.offer(module, index, &body);
        }
        module.functions[index].body = Some(body);
    }
    dead::drop_unused_functions(module);
    for index in waiting {
        let Some(mut body) = module.functions[index].body.take() else { continue };
        Simplifier::new(module, &module.functions[index].signature, &mut body).simplify(false);
        module.functions[index].body = Some(body);
    }
    Ok(())
}

fn indirect_calls(body: &Body) -> usize {
    body.insts().filter(|&inst| body[inst].op == Op::Call(Callee::Indirect)).count()
}

/// Rewrites the reductions in loops that came vectorised, to suit each function's target.
pub fn regroup_reductions(module: &mut Module, machine: &Machine) {
    for index in 0..module.functions.len() {
        let Some(mut body) = module.functions[index].body.take_if(|body| accumulate::has_work(body)) else { continue };
        let attributes = &module.functions[index].signature.attributes;
        let target = machine.for_function(attributes.text("target-cpu"), attributes.text("target-features"));
        if is_understood(&body) && accumulate::regroup(&target, module, index, &mut body) {
            dead::sweep(&mut body);
            clean_up(module, &module.functions[index].signature, &mut body);
        }
        module.functions[index].body = Some(body);
    }
}

/// Folds, shares and hoists what another pass has written plainly. Loops are left with preheaders.
pub fn clean_up(module: &Module, signature: &Signature, body: &mut Body) -> Nest {
    let mut simplifier = Simplifier::new(module, signature, body);
    simplifier.fold();
    simplifier.hoist();
    simplifier.nest
}

/// The same once no loop will be vectorised any more. It spares [`finish`] a round of its own.
pub fn clean_up_finally(module: &Module, signature: &Signature, body: &mut Body) -> Nest {
    let mut simplifier = Simplifier::new(module, signature, body);
    loops::widen_counters(simplifier.body, &simplifier.nest);
    simplifier.fold();
    simplifier.hoist();
    simplifier.nest
}

/// For a loop that was just cleaned up, and whose vectors are loaded one trip after they are stored.
pub fn forward_stores(module: &Module, signature: &Signature, body: &mut Body, nest: &Nest) {
    if loops::forward_stores(module, signature, body, nest) {
        dead::sweep(body);
    }
}

/// The last rewrites of a simplified function, which prepare it for a back end.
pub fn finish(module: &Module, signature: &Signature, body: &mut Body, target: &Target) {
    if !is_understood(body) {
        return;
    }
    if body.blocks.len() > 1 {
        Simplifier::new(module, signature, body).finish_loops(target);
    }
    if estimates::estimate_roots(body, target) {
        dead::sweep(body);
    }
    if fuse::fuse_multiply_adds(body) {
        dead::sweep(body);
    }
}

/// What can't be compiled stays as it is, so that its refusal describes what the user wrote.
pub fn is_understood(body: &Body) -> bool {
    !body.insts().any(|inst| matches!(body[inst].op, Op::Other(_)))
}

/// One function, and its control flow, which each method leaves up to date.
struct Simplifier<'a> {
    module: &'a Module,
    signature: &'a Signature,
    body: &'a mut Body,
    nest: Nest,
    /// How many more instructions copies of loops may add.
    budget: usize,
    untyped: Untyped,
}

impl<'a> Simplifier<'a> {
    fn new(module: &'a Module, signature: &'a Signature, body: &'a mut Body) -> Self {
        let cfg = flow::tidy(body);
        let nest = Nest::new(body, cfg);
        Self {
            module,
            signature,
            budget: COPYING_ALLOWANCE + body.values.len(),
            body,
            nest,
            untyped: Untyped::IsCutIntoWords,
        }
    }

    fn simplify(mut self, may_be_inlined: bool) {
        self.untyped = Untyped::Waits;
        markers::drop_scopes_declared_in_loops(self.body, &self.nest);
        if loops::rotate(self.body, &self.nest) {
            self.tidy();
        }
        // Most of a front end's slots need no folding first, and this spares a round.
        self.promote();
        self.settle(Unrolling::BeforeVectors);
        if !may_be_inlined {
            self.untyped = Untyped::IsCutIntoWords;
            if slots::has_copies(self.body) && self.promote() {
                self.settle(Unrolling::BeforeVectors);
            }
        }
        for _ in 0..MAX_LOOP_ROUNDS {
            if !self.nest.has_loops() {
                break;
            }
            self.hoist();
            if self.has_only_finished_loops() || !self.improve_loops() {
                break;
            }
            self.tidy();
            self.settle(Unrolling::BeforeVectors);
        }
    }

    /// Whoever vectorised a loop has already done what [`Self::improve_loops`] would look for.
    fn has_only_finished_loops(&self) -> bool {
        let is_finished =
            |latch| self.module.metadata.loop_hints(&self.body[edit::terminator(self.body, latch)]).is_vectorized;
        self.nest.ids().all(|id| self.nest[id].latch.is_some_and(is_finished))
    }

    fn finish_loops(mut self, target: &Target) {
        if markers::drop_lifetimes(self.body) {
            dead::sweep(self.body);
        }
        if !self.nest.has_loops() {
            return;
        }
        let mut has_changed = loops::unroll(self.module, self.body, &self.nest, Unrolling::Last, &mut self.budget);
        if has_changed {
            self.tidy();
            self.settle(Unrolling::Last);
        }
        if !self.has_only_finished_loops() {
            has_changed |= self.keep_vectors_in_registers(has_changed);
        }
        self.nest.find_homes(self.body);
        if loops::defer_totals(self.body, &self.nest) {
            self.tidy();
            dead::sweep(self.body);
        }
        if loops::widen_counters(self.body, &self.nest) {
            self.fold();
            has_changed = true;
        }
        if has_changed {
            self.hoist();
        }
        if loops::shorten_chains(self.module, self.body, &self.nest, target) {
            dead::sweep(self.body);
        }
    }

    /// Where a short loop has become a few vectors, the places that it went through are fixed ones now.
    fn keep_vectors_in_registers(&mut self, was_unrolled: bool) -> bool {
        if was_unrolled {
            self.hoist();
        }
        self.nest.find_homes(self.body);
        if loops::promote_cells(self.module, self.signature, self.body, &self.nest) {
            self.tidy();
        }
        let has_promoted = self.promote();
        if has_promoted {
            self.settle(Unrolling::Last);
        }
        has_promoted
    }

    fn promote(&mut self) -> bool {
        slots::promote(self.module, self.body, &self.nest.cfg, self.untyped)
    }

    fn tidy(&mut self) {
        let cfg = flow::tidy(self.body);
        self.nest = Nest::new(self.body, cfg);
    }

    /// Gives whether an edge went.
    fn fold(&mut self) -> bool {
        let has_cut_edge = rewrite::rewrite(self.module, self.signature, self.body, &self.nest);
        if has_cut_edge {
            self.tidy();
        }
        dead::sweep(self.body);
        has_cut_edge
    }

    /// Folds, promotes slots and reshapes control flow, until none of them finds more to do.
    fn settle(&mut self, unrolling: Unrolling) {
        for _ in 0..MAX_ROUNDS {
            let has_cut_edge = self.fold();
            if self.promote() || has_cut_edge {
                continue;
            }
            if self.body.blocks.len() == 1 || !self.reshape(unrolling) {
                return;
            }
            self.tidy();
            self.promote();
        }
    }

    /// Runs the first of these passes that has work, since each spoils the analyses.
    fn reshape(&mut self, unrolling: Unrolling) -> bool {
        self.nest.find_homes(self.body);
        let passes: [fn(&mut Self, Unrolling) -> bool; 5] = [
            |own, _| threading::thread_jumps(own.body, &own.nest),
            |own, _| selects::flatten_branches(&own.module.metadata, own.body, &own.nest),
            |own, _| loops::rotate(own.body, &own.nest),
            |own, _| loops::drop_idle_loops(own.module, own.body, &own.nest),
            |own, unrolling| loops::unroll(own.module, own.body, &own.nest, unrolling, &mut own.budget),
        ];
        passes.iter().any(|pass| pass(self, unrolling))
    }

    /// The same for the passes that need invariants to be outside their loops.
    fn improve_loops(&mut self) -> bool {
        let passes: [fn(&mut Self) -> bool; 8] = [
            |own| loops::split_invariant_switches(own.body, &own.nest),
            |own| loops::unswitch(own.module, own.body, &own.nest, &mut own.budget),
            |own| bounds::apply_ranges(own.body, &own.nest),
            |own| loops::promote_cells(own.module, own.signature, own.body, &own.nest),
            |own| loops::carry_chosen_elements(own.module, own.signature, own.body, &own.nest),
            |own| loops::hoist_reciprocals(own.body, &own.nest),
            |own| loops::split_off_borders(own.module, own.body, &own.nest, &mut own.budget),
            |own| loops::forward_stores(own.module, own.signature, own.body, &own.nest),
        ];
        passes.iter().any(|pass| pass(self))
    }

    fn hoist(&mut self) {
        if self.nest.has_loops() {
            self.nest.find_homes(self.body);
            lanec_loops::normalize(self.body, &mut self.nest);
            loops::hoist(self.module, self.signature, self.body, &mut self.nest);
        }
    }
}
