//! From LLVM IR to the low-level IR. Internal to lanec.

use lanec_ir::{Body, Error, Function, Module, Result};
use lanec_lir::Capabilities;
use lanec_target::Target;

/// Lowers `body`, which has been taken out of `function`.
pub fn legalize(
    module: &Module,
    function: &Function,
    _body: &Body,
    _target: &Target,
    _backend: &dyn Capabilities,
) -> Result<lanec_lir::Function> {
    Err(Error::new(module[function.symbol].at, "legalisation is not written yet"))
}
