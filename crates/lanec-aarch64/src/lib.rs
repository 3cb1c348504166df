//! The AArch64 back end. Internal to lanec.

use lanec_codegen::Compiled;
use lanec_lir::{Block, Capabilities, Function, Op, Ty, Value};
use lanec_target::Target;
use smallvec::SmallVec;

pub struct Backend {
    pub target: Target,
}

impl Backend {
    pub fn new(target: Target) -> Self {
        Self { target }
    }

    /// With a prefix for its labels, the function is also printed as assembly.
    pub fn compile(&mut self, _function: &Function, _assembly_prefix: Option<&str>) -> lanec_ir::Result<Compiled> {
        Err(lanec_ir::Error::new(lanec_ir::Position::NONE, "the AArch64 back end is not written yet"))
    }
}

impl Capabilities for Backend {
    fn supports(&self, _: &Op, _: Ty) -> bool {
        false
    }

    fn intrinsic(
        &self,
        _: &str,
        _: &[(Value, Ty)],
        _: &[Ty],
        _: &mut Function,
        _: Block,
    ) -> Option<SmallVec<[Value; 4]>> {
        None
    }
}
