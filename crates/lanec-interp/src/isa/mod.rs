//! The intrinsics that stand for one x86 or NEON instruction, by the definitions in the vendors' manuals.
//!
//! The verifier doesn't know their types, so each is checked here before it is run.

mod neon;
mod scalar;
mod x86;
mod x86_fma;
mod x86_table;

pub use x86_table::{X86Intrinsic, x86_intrinsics};

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::integer::{number, saturate};
use crate::lane::{Lane, mask};
use crate::operation::Operand;
use lanec_ir::Inst;

impl Machine<'_> {
    /// `None` for a name that is none of them.
    pub(crate) fn isa_intrinsic(&mut self, name: &str, inst: &Inst, args: &[Operand]) -> Result<Option<Vec<Lane>>> {
        if let Some(operation) = name.strip_prefix("llvm.aarch64.neon.") {
            let fits = args.iter().all(|arg| arg.width().is_ok());
            return if fits { self.neon(operation, inst, args) } else { Ok(None) };
        }
        let Some(intrinsic) = x86_table::find(name) else { return Ok(None) };
        if inst.ty != intrinsic.result
            || !args.iter().map(|arg| arg.ty).eq(intrinsic.params.iter().map(|param| param.0))
        {
            return Err(Fault::undefined(format!("the call's types are not those of @{name}")));
        }
        self.x86(intrinsic.operation, inst.ty, args).map(Some)
    }
}

/// How the lanes of an integer vector are read or written.
#[derive(Clone, Copy)]
struct Integers {
    width: u32,
    is_signed: bool,
}

impl Integers {
    fn signed(width: u32) -> Self {
        Self { width, is_signed: true }
    }

    fn unsigned(width: u32) -> Self {
        Self { width, is_signed: false }
    }

    fn read(self, lane: Lane) -> i128 {
        number(lane, self.width, self.is_signed)
    }

    fn wrapped(self, number: i128, inputs: &[Lane]) -> Lane {
        Lane::derived(number as u64 & mask(self.width), inputs)
    }

    fn saturated(self, number: i128, inputs: &[Lane]) -> Lane {
        self.wrapped(saturate(number, self.width, self.is_signed), inputs)
    }
}

fn zip(left: &[Lane], right: &[Lane], operation: impl Fn(Lane, Lane) -> Lane) -> Vec<Lane> {
    left.iter().zip(right).map(|(&a, &b)| operation(a, b)).collect()
}
