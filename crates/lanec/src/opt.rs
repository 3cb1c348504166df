//! Lowers matrix intrinsics to vector IR for another back end, as `opt -passes=lower-matrix-intrinsics` does.
//!
//! ```
//! let module = lanec::Gemm::<f32>::options(2, 2, 2).module("gemm")?;
//! let (lowered, _) = lanec::opt::lower(module, &lanec::opt::Options::default())?;
//! assert!(lowered.to_string().contains("shufflevector"));
//! # Ok::<(), lanec::Error>(())
//! ```

pub use lanec_opt::{Options, PASS, Remark, Report};

use crate::{Module, Result};

/// What `opt` writes into a module as it reads it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// For a module that names no source file.
    pub file: Option<&'a str>,
    /// In place of the module's own. Any of LLVM's triples may be given.
    pub triple: Option<&'a str>,
    /// For each function that names no CPU.
    pub cpu: Option<&'a str>,
    /// Added to each function's own.
    pub features: &'a str,
}

/// Writes the context into the module, and states the alignment of each access.
pub fn prepare(module: &mut Module, context: &Context) {
    let ir = &mut module.ir;
    ir.source_filename = ir.source_filename.take().or(context.file.map(Box::from));
    ir.triple = context.triple.map(Box::from).or(ir.triple.take());
    lanec_opt::set_function_targets(ir, context.cpu, context.features);
    lanec_opt::state_alignments(ir);
}

/// Runs the pass once.
pub fn lower(mut module: Module, options: &Options) -> Result<(Module, Report)> {
    let report = lanec_opt::lower(&mut module.ir, options).map_err(|error| module.refusal(error))?;
    Ok((module, report))
}
