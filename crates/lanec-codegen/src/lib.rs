//! What the back ends share: selection order, register allocation, frames. Internal to lanec.
//!
//! A back end implements [`Machine`]. [`lower`] walks a function, asks it to select each instruction that is
//! needed, allocates registers, and gives back the [`Step`]s to encode.

mod allocate;
mod check;
mod code;
mod compiled;
mod frame;
mod layout;
mod machine;
mod select;
mod steps;

pub use compiled::{Compiled, Relocation, RelocationKind, RelocationTarget, Unwind, quoted_symbol};
pub use frame::{Frame, MAX_FRAME_BYTES};
pub use machine::{Machine, Operand, RegisterFile, VReg};
pub use select::Selector;
pub use steps::{Allocated, Label, Place, Step};

pub fn lower<M: Machine>(machine: &mut M, function: &lanec_lir::Function) -> lanec_ir::Result<Allocated<M::Op>> {
    let cfg = function.cfg();
    let files = code::CLASSES.map(|class| machine.registers(class));
    let mut code = select::select(machine, function, &cfg);
    let mut allocated = allocate::allocate(&code, &cfg, files, function)?;
    if cfg!(debug_assertions) {
        check::check(&code, &files, &allocated);
    }
    allocated.pool = std::mem::take(&mut code.pool);
    Ok(allocated)
}
