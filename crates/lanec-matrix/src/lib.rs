//! Tile plans and loops for matrix expressions. Internal to lanec.
//!
//! [`lower`] rewrites the matrix intrinsics, and element-wise work on vectors too long for the registers, as plain IR
//! on vectors of one register. `expression` finds what is computed together, `plan` chooses a product's tiles,
//! `kernel` writes the loops, `data` moves elements between memory and registers, and `lower` joins them.
//!
//! [`emit_gemm`] writes a product that no intrinsic can hold: a large one, or one whose sizes come at run time.

mod blocked;
mod data;
mod emitter;
mod explain;
mod expression;
mod kernel;
mod lower;
mod plan;
mod signs;
mod weights;

pub use blocked::{Factor, Gemm, emit_gemm};
pub use data::Extent;
pub use explain::Explanation;
pub use weights::pack_weights;

use expression::{Graph, chain, needs_planning};
use lanec_ir::{Body, Function, Module, Result};
use lanec_loops::alias::Aliases;
use lanec_target::Target;

/// `body` is that of `function`, verified, with no unreachable block.
pub fn lower(
    module: &Module,
    function: &Function,
    body: &mut Body,
    target: &Target,
    explanations: Option<&mut Vec<Explanation>>,
) -> Result<()> {
    if needs_planning(body, target) {
        let reordered = chain::reorder(body, target);
        let cfg = body.cfg();
        let graph = Graph::new(body, &cfg, Aliases::new(module, &function.signature, body), target)?;
        lower::Rewriter::new(body, target, &cfg, &graph, &reordered, explanations).run();
    }
    Ok(())
}
