//! Matrix intrinsics lowered to vector IR, as opt does. Internal to lanec.
//!
//! The output is meant to be that of LLVM 19's `lower-matrix-intrinsics`, instruction for instruction, wherever that
//! is right. So the order of steps, and some choices that look arbitrary, are part of the interface. `docs/opt.md`
//! lists the differences. Native code never passes through this crate.

mod editor;
mod emit;
mod fold;
mod lowering;
mod remarks;
mod shapes;
mod target;
mod transposes;

pub use remarks::Remark;
pub use target::{set_function_targets, state_alignments};

use editor::Editor;
use lanec_ir::{Function, Module, Result};
use shapes::Shapes;
use std::num::NonZeroU32;

/// The name of the pass, in pipelines and remarks.
pub const PASS: &str = "lower-matrix-intrinsics";

/// How many instructions the pass may add to a module. Long masks and constants count as several.
pub const OUTPUT_LIMIT: u64 = 2_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Leaves out the transpose algebra, fusion and remarks.
    pub minimal: bool,
    pub allow_contract: bool,
    pub row_major: bool,
    pub fuse: bool,
    /// Fuses whatever the cost.
    pub force_fusion: bool,
    pub tile_size: NonZeroU32,
    pub tile_loops: bool,
    /// Fails where a value is used with two shapes.
    pub verify_shapes: bool,
    pub print_after_transposes: bool,
    pub remarks: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            minimal: false,
            allow_contract: false,
            row_major: false,
            fuse: true,
            force_fusion: false,
            tile_size: NonZeroU32::new(4).expect("not zero"),
            tile_loops: false,
            verify_shapes: false,
            print_after_transposes: false,
            remarks: false,
        }
    }
}

/// What the options asked to be told.
#[derive(Debug, Default)]
pub struct Report {
    pub remarks: Vec<Remark>,
    /// The functions as they were after the transpose algebra.
    pub dumps: String,
}

/// Lowers each function of a verified module. After an error, the module is incomplete.
pub fn lower(module: &mut Module, options: &Options) -> Result<Report> {
    let mut report = Report::default();
    let mut room = OUTPUT_LIMIT;
    let layout = target::DataLayout::of(module);
    let mut remarks = (options.remarks && !options.minimal).then(|| remarks::Writer::new(module));
    let mut hints = lowering::UnrollNodes::new(module);
    for index in 0..module.functions.len() {
        let Some(body) = module.functions[index].body.take_if(|body| shapes::has_matrices(body)) else { continue };
        let mut shapes = Shapes::infer(&body, options.verify_shapes)?;
        let mut editor = Editor::new(body, room);
        if !options.minimal {
            transposes::optimize(&mut editor, &mut shapes)?;
            if options.print_after_transposes {
                let function = Function { body: Some(editor.body.clone()), ..module.functions[index].clone() };
                report.dumps += "Dump after matrix transpose optimization:\n";
                report.dumps += &lanec_ir::print_function(module, &function);
            }
        }
        let context = lowering::Context { module, index, options, layout: &layout, hints: &mut hints };
        let mut lowering = lowering::Lowering::new(context, editor, shapes);
        lowering.run()?;
        if let Some(remarks) = &mut remarks {
            report.remarks.extend(remarks.describe(&lowering)?);
        }
        let editor = lowering.finish()?;
        room = editor.room();
        module.functions[index].body = Some(editor.body);
    }
    Ok(report)
}
