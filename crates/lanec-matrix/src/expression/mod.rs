//! Finds the expressions of a function: which values are computed together, and which memory can be read in place.

pub mod chain;
mod graph;
mod role;
mod timeline;

pub use graph::{Fate, Graph};
pub use role::{Role, is_long, needs_planning};

use crate::plan::{Grouping, Narrow};
use lanec_ir::{BinaryOp, Body, CastOp, Op, Scalar, Type, Value};
use lanec_target::Target;

/// The constant rows, depth or columns at the end of a matrix intrinsic's arguments.
pub fn dimensions<const N: usize>(body: &Body, intrinsic: Value) -> [u32; N] {
    let args = &body[intrinsic].args;
    std::array::from_fn(|index| body.splat(args[args.len() - N + index]).expect("a verified dimension") as u32)
}

/// What a product reads.
pub struct Inputs {
    /// Its operands, or what they are extended from if a dot instruction can take that.
    pub values: [Value; 2],
    pub grouping: Option<Grouping>,
    /// The left one is in groups already.
    pub is_left_grouped: bool,
}

/// What an operand is extended from.
pub fn extended(body: &Body, operand: Value) -> Option<(Value, Narrow)> {
    let Op::Cast(extension @ (CastOp::SExt | CastOp::ZExt)) = body[operand].op else { return None };
    let source = body[operand].args[0];
    Some((source, Narrow { element: body[source].ty.element()?, is_signed: extension == CastOp::SExt }))
}

/// The upper halves of floats whose lower halves are zero, which is how an extended `bfloat` comes here.
fn bfloat_bits(body: &Body, operand: Value) -> Option<Value> {
    let argument = |value: Value, op: Op| (body[value].op == op).then(|| body[value].args[0]);
    let raised = argument(operand, Op::Cast(CastOp::Bitcast))?;
    let (bits, narrow) = extended(body, argument(raised, Op::Binary(BinaryOp::Shl))?)?;
    let are_words =
        [operand, raised].map(|value| body[value].ty.element()) == [Scalar::Float, Scalar::Int(32)].map(Some);
    (are_words && narrow.element == Scalar::Int(16) && body.splat(body[raised].args[1]) == Some(16)).then_some(bits)
}

impl Inputs {
    pub fn of(body: &Body, target: &Target, product: Value) -> Self {
        let values = [body[product].args[0], body[product].args[1]];
        Self::narrow(body, target, product).unwrap_or(Self { values, grouping: None, is_left_grouped: false })
    }

    fn narrow(body: &Body, target: &Target, product: Value) -> Option<Self> {
        let inst = &body[product];
        if let [Some(left), Some(right)] = [0, 1].map(|side| bfloat_bits(body, inst.args[side])) {
            let grouping = Some(Grouping::of_bfloats(target, inst.flags)?);
            return Some(Self { values: [left, right], grouping, is_left_grouped: false });
        }
        let (left, left_type) = extended(body, inst.args[0])?;
        let (right, right_type) = extended(body, inst.args[1])?;
        let grouping = Grouping::choose(target, inst.ty.element()?, [left_type, right_type])?;
        let [rows, depth, _] = dimensions(body, product);
        let grouped_type = Type::Vector(grouping.term, rows * depth.next_multiple_of(grouping.terms()));
        let is_left_grouped = matches!(&body[left].op, Op::Shuffle(mask) if body[body[left].args[0]].ty == grouped_type
            && grouping.places(rows, depth).map(|place| place as i32).eq(mask.iter().copied()));
        let left = if is_left_grouped { body[left].args[0] } else { left };
        Some(Self { values: [left, right], grouping: Some(grouping), is_left_grouped })
    }
}
