//! The x86-64 back end. Internal to lanec.

use lanec_codegen::Compiled;
use lanec_lir::{Block, Function, Op, Ty, Value};
use lanec_target::Target;

pub struct Backend {
    pub target: Target,
}

impl Backend {
    pub fn new(target: Target) -> Self {
        Self { target }
    }

    pub fn compile(&mut self, _function: &Function, _assembly_prefix: Option<&str>) -> lanec_ir::Result<Compiled> {
        Err(lanec_ir::Error::new(lanec_ir::Position::NONE, "x86 code generation is not written yet"))
    }
}

impl lanec_lir::Capabilities for Backend {
    fn supports(&self, _op: &Op, _ty: Ty) -> bool {
        false
    }

    fn intrinsic(
        &self,
        _name: &str,
        _args: &[(Value, Ty)],
        _results: &[Ty],
        _function: &mut Function,
        _block: Block,
    ) -> Option<smallvec::SmallVec<[Value; 4]>> {
        None
    }
}
