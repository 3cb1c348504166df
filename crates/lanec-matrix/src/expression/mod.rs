//! Finds the expressions of a function: which values are computed together, and which memory can be read in place.

pub mod chain;
mod graph;
mod role;
mod timeline;

pub use graph::{Fate, Graph};
pub use role::{Role, is_long, needs_planning};

use crate::plan::{Grouping, Narrow};
use lanec_ir::{Body, CastOp, Op, Value};
use lanec_target::Target;

/// The constant rows, depth or columns at the end of a matrix intrinsic's arguments.
pub fn dimensions<const N: usize>(body: &Body, intrinsic: Value) -> [u32; N] {
    let args = &body[intrinsic].args;
    std::array::from_fn(|index| body.splat(args[args.len() - N + index]).expect("a verified dimension") as u32)
}

/// What a product reads: its operands, or what they are extended from if a dot instruction can take that as it is.
pub fn factors(body: &Body, target: &Target, product: Value) -> ([Value; 2], Option<Grouping>) {
    let inst = &body[product];
    let operands = [inst.args[0], inst.args[1]];
    let narrow = |operand: Value| {
        let Op::Cast(extension @ (CastOp::SExt | CastOp::ZExt)) = body[operand].op else { return None };
        let source = body[operand].args[0];
        Some((source, Narrow { element: body[source].ty.element()?, is_signed: extension == CastOp::SExt }))
    };
    if let [Some((left, left_type)), Some((right, right_type))] = operands.map(narrow)
        && let Some(grouping) = inst.ty.element().and_then(|sum| Grouping::choose(target, sum, [left_type, right_type]))
    {
        return ([left, right], Some(grouping));
    }
    (operands, None)
}
