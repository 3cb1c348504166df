//! What the back ends share: selection order, register allocation, frames. Internal to lanec.
//!
//! A back end implements [`Machine`]. [`lower`] walks a function, asks it to select each instruction that is
//! needed, allocates registers, and gives back the [`Step`]s to encode.

mod compiled;
mod frame;
mod machine;
mod select;
mod steps;

pub use compiled::{Compiled, Relocation, RelocationKind, RelocationTarget, Unwind, quoted_symbol};
pub use frame::Frame;
pub use machine::{Machine, Operand, RegisterFile, VReg};
pub use select::Selector;
pub use steps::{Allocated, Label, Place, Step};

pub fn lower<M: Machine>(_machine: &mut M, _function: &lanec_lir::Function) -> lanec_ir::Result<Allocated<M::Op>> {
    Err(lanec_ir::Error::new(lanec_ir::Position::NONE, "register allocation is not written yet"))
}
