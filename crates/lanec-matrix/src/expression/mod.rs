//! Finds the expressions of a function: which values are computed together, and which memory can be read in place.

pub mod chain;
mod graph;
mod role;
mod timeline;

pub use graph::{Fate, Graph};
pub use role::{Role, is_long, needs_planning};

use lanec_ir::{Body, Value};

/// The constant rows, depth or columns at the end of a matrix intrinsic's arguments.
pub fn dimensions<const N: usize>(body: &Body, intrinsic: Value) -> [u32; N] {
    let args = &body[intrinsic].args;
    std::array::from_fn(|index| body.splat(args[args.len() - N + index]).expect("a verified dimension") as u32)
}
