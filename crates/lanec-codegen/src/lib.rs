//! What the back ends share: selection order, register allocation, frames. Internal to lanec.
//!
//! A back end implements [`Machine`]. [`lower`] walks a function, asks it to select each instruction that is
//! needed, allocates registers, and gives back the [`Step`]s to encode.

mod allocate;
mod arrange;
mod check;
mod code;
mod compiled;
mod frame;
mod layout;
mod machine;
mod options;
mod select;
mod steps;
mod unwind;

pub use compiled::{CodePoint, Compiled, Invoke, Relocation, RelocationKind, RelocationTarget, quoted_symbol};
pub use frame::{Frame, MAX_FRAME_BYTES};
pub use machine::{Available, Machine, Operand, VReg, members};
pub use options::{Canary, CanarySource, FrameOptions, When};
pub use select::Selector;
pub use steps::{Allocated, Home, Label, Step};
pub use unwind::{DwarfRule, PrologueStep, Unwind};

pub fn lower<M: Machine>(
    machine: &mut M,
    function: &lanec_lir::Function,
    available: Available,
) -> lanec_ir::Result<Allocated<M::Op>> {
    let cfg = function.cfg();
    let files = available.files(function);
    let mut code = select::select(machine, function, &cfg);
    let mut allocated = allocate::allocate(&code, &cfg, files, function)?;
    if cfg!(debug_assertions) {
        check::check(&code, &files, &allocated);
    }
    arrange::arrange(&mut allocated, &code, function);
    allocated.pool = std::mem::take(&mut code.pool);
    Ok(allocated)
}
