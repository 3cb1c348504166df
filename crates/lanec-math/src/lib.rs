//! Math functions, expanded in line as IR. Internal to lanec.
//!
//! A call with `afn` becomes a formula that is written once for all widths and targets. It fuses with its loop, keeps
//! its constants outside, and costs no call. Rare arguments take a cold path, which calls nothing either.

mod code;
#[rustfmt::skip]
mod coefficients;
mod expand;
mod functions;
mod numbers;
mod table;

use lanec_ir::{Intrinsic, Module, Scalar};
use lanec_target::Machine;

/// About how many vector operations the expansion of an intrinsic takes under `afn`, or `None` if it has none.
pub fn cost(intrinsic: Intrinsic, element: Scalar) -> Option<u32> {
    let (float, double) = table::formula(intrinsic)?.operations;
    match element {
        Scalar::Float => Some(float),
        Scalar::Double => Some(double),
        _ => None,
    }
}

/// Expands every call of a math intrinsic that has `afn`.
pub fn expand(module: &mut Module, machine: &Machine) {
    let mut weights = None;
    for function in &mut module.functions {
        if let Some(mut body) = function.body.take_if(|body| expand::has_calls(body)) {
            let add_weights = || module.metadata.add(|_| "!{!\"branch_weights\", i32 1, i32 2000}".into());
            let attributes = &function.signature.attributes;
            let target = machine.for_function(attributes.text("target-cpu"), attributes.text("target-features"));
            expand::expand_calls(&mut body, &target, *weights.get_or_insert_with(add_weights));
            function.body = Some(body);
        }
    }
}
