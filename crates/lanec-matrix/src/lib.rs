//! Tile plans and loops for matrix expressions. Internal to lanec.

use lanec_ir::{Body, Function, Module, Position, Result};
use lanec_target::Target;

/// How one matrix expression was compiled, in words.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub at: Position,
    pub expression: String,
    pub plan: Vec<String>,
    pub fused: Vec<String>,
    pub advice: Vec<String>,
    pub flops: u64,
}

pub fn lower(_: &Module, _: &Function, _: &mut Body, _: &Target, _: Option<&mut Vec<Explanation>>) -> Result<()> {
    Ok(())
}
