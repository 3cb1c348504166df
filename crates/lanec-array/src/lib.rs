//! Whole programs on arrays, fused and written as IR. Internal to lanec.
//!
//! `graph` says what is computed. `stages` decides which values pass through memory, and gives a loop nest for each.
//! `schedule` puts nests into shared loops: over blocks that fit the cache, or with a batch across the lanes. `emit`
//! writes that as target-neutral IR. `interface` is what a caller must know.

mod dtype;
mod emit;
mod entry;
mod graph;
mod interface;
mod poly;
mod schedule;
mod stages;

pub use dtype::DType;
pub use emit::mark_as_scheduled;
pub use graph::{Binary, Graph, Layout, Mode, Node, Outcome, Reduction, Slice, Triangle, Unary};
pub use interface::{Argument, Failure, FailureKind, Given, Interface, Role};
pub use poly::Poly;

use lanec_ir::{Class, Module, Op};
use lanec_target::Target;

/// A size or a stride: fixed, or in terms of numbers that come with each call.
pub type Extent = Poly;

/// The name of a program's entry, which [`Interface`] describes.
pub const ENTRY: &str = "kernel";

/// Writes a program as a module. `workspace` is the attribute that marks the parameter for its large temporaries.
pub fn lower(graph: &Graph, target: &Target, workspace: &str) -> Outcome<(Module, Interface)> {
    let (program, steps) = plan(graph, target)?;
    let mut interface = graph.interface.clone();
    let mut module = emit::write(program, &steps, &mut interface, target, workspace);
    entry::add_entry(&mut module, ENTRY, 0);
    Ok((module, interface))
}

/// The loops that a program would get, in words.
pub fn explain(graph: &Graph, target: &Target) -> Outcome<String> {
    let (mut program, steps) = plan(graph, target)?;
    Ok(schedule::explain(&mut program, &steps, &graph.interface, target))
}

fn plan(graph: &Graph, target: &Target) -> Outcome<(stages::Program, Vec<schedule::Step>)> {
    graph.check_outside_loops("compile")?;
    if graph.interface.checks.len() >= (1 << (63 - Interface::INDEX_BITS)) {
        return Err("a program is limited to 524,287 operations that can fail".into());
    }
    let (mut program, stages) = stages::build(graph);
    let steps = schedule::schedule(&mut program, stages, target);
    Ok((program, steps))
}

/// Whether it is one of the math library's functions, which take dozens of instructions.
fn is_math(op: &Op) -> bool {
    op.properties().class == Class::Math
}
