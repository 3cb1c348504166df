//! Input that is malformed, huge or deep, for which every outcome must be code or a clear refusal.

mod garble;
mod growth;
mod limits;
mod loops;
mod meter;

pub use garble::garble;
pub use growth::{GROWTH_BOUND, SHAPES, Shape};
pub use limits::{PROBES, Probe};
pub use meter::{Cost, Meter, measure};

use crate::Platform;
use crate::compile::{compiler_for, read};
use lanec_driver::Excerpt;
use lanec_interp::{Limits, Machine, Options};
use lanec_ir::{Error, Module, Type};

/// Small, so that a fuzzer gets through many inputs.
const INTERPRETER_LIMITS: Limits = Limits { steps: 5_000, depth: 50, memory: 1 << 20 };

/// Takes any text as far as it goes: through the reader, the printer, the interpreter, `lanec opt` and the compiler.
/// Gives whether it compiled. It panics only where lanec is at fault.
pub fn survive(text: &str, platform: Platform) -> bool {
    let assert_is_clear = |error: Error| {
        assert!(!error.message.is_empty());
        assert!(Excerpt::new(text, error.at).is_none_or(|excerpt| excerpt.to_string().contains('^')));
    };
    let Ok(module) = read(text).map_err(assert_is_clear) else { return false };
    let printed = lanec_ir::print(&module);
    if let Err(error) = read(&printed) {
        assert!(error.message.contains("limit"), "the printer's text can't be read: {error}\n{printed}");
    }
    let _ = interpret(&module, INTERPRETER_LIMITS);
    // Large matrices unroll into more instructions than a fuzzer can wait for.
    let is_small = |body: &lanec_ir::Body| body.values.iter().all(|inst| inst.ty.lanes() <= 256);
    if module.functions.iter().filter_map(|function| function.body.as_ref()).all(is_small) {
        let [force_fusion, tile_loops, row_major, remarks] = [1, 2, 4, 8].map(|bit| (text.len() / 2) & bit != 0);
        let options = lanec_opt::Options { force_fusion, tile_loops, row_major, remarks, ..Default::default() };
        let mut lowered = module.clone();
        if lanec_opt::lower(&mut lowered, &options).map_err(assert_is_clear).is_ok() {
            lanec_ir::verify(&lowered).expect("what `lanec opt` writes verifies");
        }
    }
    let compiler = compiler_for(platform);
    let module = lanec::Module::parse(text).expect("it was read before");
    let outcome = match text.len() % 2 {
        0 => compiler.object(module).map(drop),
        _ => compiler.assembly(module).map(drop),
    };
    outcome.inspect_err(|error| assert!(!error.message().is_empty())).is_ok()
}

fn interpret(module: &Module, limits: Limits) -> Result<(), lanec_interp::Fault> {
    let mut machine = Machine::new(module, Options { limits, row_major: false })?;
    let buffer = machine.allocate("the buffer", &[0; 4096])?;
    for function in module.functions.iter().filter(|function| function.body.is_some()).rev().take(2) {
        let argument = |&(ty, _): &(Type, _)| match ty {
            Type::PTR => Ok(vec![lanec_interp::Lane::exact(buffer)]),
            _ => machine.read(buffer, ty),
        };
        let arguments: Vec<_> = function.signature.params.iter().map(argument).collect::<Result<_, _>>()?;
        machine.call(&module[function.symbol].name, &arguments)?;
    }
    Ok(())
}
