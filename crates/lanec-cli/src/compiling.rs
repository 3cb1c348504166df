//! The options that every compiling command shares: the CPU, and watching the stages.

use crate::arguments::{Arguments, Flag};
use crate::failure::{Failure, Result, note, warn};
use crate::files;
use lanec::{Compiler, Observer, Target};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const FLAGS: &[Flag] = &[
    ("-mcpu=NAME", "The CPU: native, x86-64-v3, x86-64-v4, znver4, neoverse-v2, ...; `help` lists them"),
    ("-mattr=LIST", "Features to turn on or off, such as +avx512f or -avx512f"),
    ("--print-after=STAGE", "Show the program after a stage, such as simplify or codegen; `help` lists them"),
    ("--print-after-all", "Show the program after each stage"),
    ("--time-passes", "Show the time that each stage takes"),
];

/// The compiler for `-mcpu`, `-mattr` and `-mtriple`.
pub fn unwatched(arguments: &Arguments) -> Result<Compiler> {
    let mut compiler = Compiler::new().features(&arguments.list("mattr"));
    if let Some(cpu) = arguments.text("mcpu")? {
        compiler = compiler.cpu(cpu);
    }
    if let Some(triple) = arguments.text("mtriple")? {
        compiler = compiler.triple(triple);
    }
    Ok(compiler)
}

pub fn warn_of_unused_features(arguments: &Arguments, target: &Target) {
    for name in target.unused_features(&arguments.list("mattr")) {
        warn(&format!("lanec makes no use of the feature `{name}` on {}", target.architecture()));
    }
}

/// Gives `work` a compiler that prints and times what the arguments ask for.
pub fn with_compiler(arguments: &Arguments, work: impl FnOnce(Compiler) -> Result<()>) -> Result<()> {
    if arguments.text("mcpu")? == Some("help") {
        let lines = Target::cpu_names().map(|(architecture, names)| format!("{architecture}: {}\n", names.join(" ")));
        return files::print(&format!("This machine: native\n{}", lines.collect::<String>()));
    }
    if arguments.text("print-after")? == Some("help") {
        return files::print(&(Compiler::stages().join(" ") + "\n"));
    }
    let (printed, is_timed) = (printed_stages(arguments)?, arguments.has("time-passes"));
    if printed.is_empty() && !is_timed {
        return work(unwatched(arguments)?);
    }
    let watch = Arc::new(Watch { printed, times: Mutex::default() });
    work(unwatched(arguments)?.observer(watch.clone()))?;
    if is_timed {
        note(&time_table(&watch.times.lock().expect("no holder panics")));
    }
    Ok(())
}

fn printed_stages(arguments: &Arguments) -> Result<Vec<&'static str>> {
    let stages = Compiler::stages();
    if arguments.has("print-after-all") {
        return Ok(stages);
    }
    let stage = |name: &str| {
        let known = stages.iter().copied().find(|known| *known == name);
        known.ok_or_else(|| Failure::new(format!("unknown stage `{name}`; the stages are {}", stages.join(", "))))
    };
    arguments.list("print-after").split_terminator(',').map(stage).collect()
}

struct Watch {
    printed: Vec<&'static str>,
    /// Each stage's total, in the order of their first runs.
    times: Mutex<Vec<(&'static str, Duration)>>,
}

impl Observer for Watch {
    fn wants_program(&self, stage: &str) -> bool {
        self.printed.contains(&stage)
    }

    fn program(&self, stage: &str, text: &str) {
        note(&format!("; After {stage}\n{}\n\n", text.trim_end()));
    }

    fn time(&self, stage: &'static str, time: Duration) {
        let mut times = self.times.lock().expect("no holder panics");
        match times.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += time,
            None => times.push((stage, time)),
        }
    }
}

fn time_table(times: &[(&str, Duration)]) -> String {
    let total: Duration = times.iter().map(|(_, time)| time).sum();
    let row = |&(name, time): &(&str, Duration)| {
        format!("{name:10}{:10.1} µs {:5.1}%\n", time.as_secs_f64() * 1e6, 100.0 * time.div_duration_f64(total))
    };
    times.iter().chain([&("total", total)]).map(row).collect()
}
