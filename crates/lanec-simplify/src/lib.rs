//! Target-neutral rewrites of IR, which run before matrices are planned. Internal to lanec.

pub mod alias;

use lanec_ir::{Module, Result};

/// Rewrites every function of a verified module into a cheaper one with the same meaning.
pub fn simplify(_module: &mut Module) -> Result<()> {
    Ok(())
}
