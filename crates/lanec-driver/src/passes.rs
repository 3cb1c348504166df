//! The passes from verified IR to optimised low-level IR, as one table.
//!
//! A row is all that a new pass needs: the pipeline times it, prints its result on request, and verifies that result
//! in debug builds. Neighbouring rows may share a name, and are then one stage to the user.

use crate::Report;
use lanec_ir::{Body, Function, Module, Result};
use lanec_target::{Machine, Target};

/// One function, as a pass sees it. `function.body` is empty while `body` is out.
pub(crate) struct Unit<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub body: &'a mut Body,
    pub target: &'a Target,
    /// Present if the user wants to know what the passes decide.
    pub report: Option<&'a mut Report>,
}

pub(crate) enum Pass {
    Module(fn(&mut Module, &Machine) -> Result<()>),
    /// Runs on each defined function.
    Function(fn(Unit) -> Result<()>),
}

pub(crate) const IR_PASSES: &[(&str, Pass)] = &[
    ("expand", Pass::Module(|module, _| lanec_expand::check_input(module))),
    ("expand", Pass::Module(|module, _| lanec_expand::expand(module))),
    ("simplify", Pass::Module(|module, _| lanec_simplify::simplify(module))),
    ("simplify", Pass::Module(|module, _| lanec_expand::check_calls(module))),
    ("simplify", Pass::Module(regroup_reductions)),
    ("vectorize", Pass::Function(vectorize)),
    ("vectorize", Pass::Function(finish_loops)),
    ("matrix", Pass::Module(pack_weights)),
    ("matrix", Pass::Function(plan_matrices)),
    ("matrix", Pass::Module(crate::workspace::move_temporaries)),
    ("math", Pass::Module(expand_math)),
];

pub(crate) type LowPass = fn(&mut lanec_lir::Function, &Target);

/// These follow the legaliser, one function at a time.
pub(crate) const LOW_PASSES: &[(&str, LowPass)] = &[("optimize", lanec_lir::passes::optimize)];

fn regroup_reductions(module: &mut Module, machine: &Machine) -> Result<()> {
    lanec_simplify::regroup_reductions(module, machine);
    Ok(())
}

fn vectorize(Unit { module, function, body, target, report }: Unit) -> Result<()> {
    lanec_vectorize::vectorize(module, &function.signature, body, target, report.map(|report| &mut report.loops));
    Ok(())
}

fn finish_loops(Unit { module, function, body, target, .. }: Unit) -> Result<()> {
    lanec_simplify::finish(module, &function.signature, body, target);
    Ok(())
}

fn expand_math(module: &mut Module, machine: &Machine) -> Result<()> {
    lanec_math::expand(module, machine);
    Ok(())
}

fn pack_weights(module: &mut Module, machine: &Machine) -> Result<()> {
    lanec_matrix::pack_weights(module, machine);
    Ok(())
}

fn plan_matrices(Unit { module, function, body, target, report }: Unit) -> Result<()> {
    lanec_matrix::lower(module, function, body, target, report.map(|report| &mut report.expressions))
}

/// The names of the stages whose results can be printed, in order.
pub fn printable_stages() -> Vec<&'static str> {
    let mut names = vec!["parse"];
    names.extend(IR_PASSES.iter().map(|(name, _)| name));
    names.push("legalize");
    names.extend(LOW_PASSES.iter().map(|(name, _)| name));
    names.push("codegen");
    names.dedup();
    names
}
