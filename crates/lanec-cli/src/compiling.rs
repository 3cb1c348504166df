//! The options that every compiling command shares: the CPU, and watching the stages.

use crate::arguments::{Arguments, Flag};
use crate::failure::{Failure, Result, note, warn};
use crate::files;
use lanec_driver::{Pipeline, Watch, printable_stages};
use lanec_ir::Module;
use lanec_target::{Arch, Machine, Request, Target, cpu_names};
use std::time::Duration;

pub const FLAGS: &[Flag] = &[
    ("-mcpu=NAME", "The CPU: native, x86-64-v3, x86-64-v4, znver4, neoverse-v2, ...; `help` lists them"),
    ("-mattr=LIST", "Features to turn on or off, such as +avx512f or -avx512f"),
    ("--print-after=STAGE", "Show the program after parse, simplify, matrix, legalize, optimize or codegen"),
    ("--print-after-all", "Show the program after each of those stages"),
    ("--time-passes", "Show the time that each stage takes"),
];

/// Makes a machine from `-mcpu` and `-mattr` with one of [`Machine`]'s constructors.
pub fn machine(
    arguments: &Arguments,
    triple: Option<&str>,
    make: fn(&Request) -> std::result::Result<Machine, String>,
) -> Result<Machine> {
    let request = Request { triple, cpu: arguments.text("mcpu")?, features: &arguments.list("mattr") };
    let machine = make(&request)?;
    for name in request.unused_features(machine.target.arch) {
        warn(&format!("lanec makes no use of the feature `{name}` on {}", machine.target.arch.name()));
    }
    Ok(machine)
}

/// The machine for code that goes to a file. Without a triple of the user's, the module's own decides.
pub fn machine_for_file(arguments: &Arguments, triple: Option<&str>, module: &Module) -> Result<Machine> {
    machine(arguments, triple.or(module.triple.as_deref().filter(|triple| !triple.is_empty())), Machine::new)
}

pub fn target_name(target: &Target) -> &'static str {
    match target.vector_bytes() {
        64 => "AVX-512",
        32 => "AVX2",
        _ => "NEON",
    }
}

fn printed_stages(arguments: &Arguments) -> Result<Vec<&'static str>> {
    let stages = printable_stages();
    if arguments.has("print-after-all") {
        return Ok(stages);
    }
    let stage = |name: &str| {
        let known = stages.iter().copied().find(|known| *known == name);
        known.ok_or_else(|| Failure::new(format!("unknown stage `{name}`; the stages are {}", stages.join(", "))))
    };
    arguments.list("print-after").split_terminator(',').map(stage).collect()
}

/// Gives `work` a pipeline that prints and times what the arguments ask for.
pub fn with_pipeline<T>(arguments: &Arguments, work: impl FnOnce(&mut Pipeline) -> Result<T>) -> Result<T> {
    if arguments.text("mcpu")? == Some("help") {
        let line = |arch: Arch| format!("{}: {}\n", arch.name(), cpu_names(arch).collect::<Vec<_>>().join(" "));
        files::print(&format!("This machine: native\n{}{}", line(Arch::X86), line(Arch::AArch64)))?;
        return Err(Failure::Finished);
    }
    let watch = Watch {
        print_after: &printed_stages(arguments)?,
        printer: Some(&|stage, text| note(&format!("; After {stage}\n{}\n\n", text.trim_end()))),
        times: arguments.has("time-passes").then(Vec::new),
    };
    let mut pipeline = Pipeline { watch, ..Pipeline::default() };
    let result = work(&mut pipeline)?;
    if let Some(times) = pipeline.watch.times {
        note(&time_table(&times));
    }
    Ok(result)
}

fn time_table(times: &[(&str, Duration)]) -> String {
    let total: Duration = times.iter().map(|(_, time)| time).sum();
    let row = |&(name, time): &(&str, Duration)| {
        format!("{name:10}{:10.1} µs {:5.1}%\n", time.as_secs_f64() * 1e6, 100.0 * time.div_duration_f64(total))
    };
    times.iter().chain([&("total", total)]).map(row).collect()
}
