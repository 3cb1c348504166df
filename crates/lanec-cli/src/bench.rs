//! `lanec bench`: the time of a call, beside the most that this CPU can do.

use crate::arguments::{Arguments, Command};
use crate::calling::{self, Call, Fill, Native, shape_name};
use crate::failure::{Result, Style, printable};
use crate::measuring::{Timer, flops, peak};
use crate::{compiling, files, json};
use lanec_driver::Pipeline;
use lanec_target::Machine;
use std::ffi::OsString;
use std::time::{Duration, Instant};

const COMMAND: Command = Command {
    name: "bench",
    about: "\
Times a function, and compares its rate of floating-point operations with this CPU's measured peak.

Usage: lanec bench [OPTIONS] FILE [ARGUMENT | NAME=ARGUMENT]...

Arguments are as for `lanec run`. Buffers, vectors and floats that are left out get random numbers.
",
    flags: &[
        calling::FLAGS,
        &[("--seconds=TIME", "How long to measure [default: 0.5]"), ("--json", "Print one JSON object")],
        compiling::FLAGS,
    ],
    examples: "  lanec bench examples/gemm.ll
  lanec bench examples/gemm.ll -mcpu=x86-64-v3 --json
  lanec bench saxpy.ll n=4096
",
};

const CACHE_LINE_BYTES: usize = 64;

fn time_text(seconds: f64) -> String {
    let units = [(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms")];
    let (unit, name) = units.into_iter().find(|(unit, _)| seconds < 1e3 * unit).unwrap_or((1.0, "s"));
    format!("{:.2} {name}", seconds / unit)
}

fn bench(arguments: &Arguments, pipeline: &mut Pipeline) -> Result<()> {
    let seconds = arguments.number("seconds")?.unwrap_or(0.5);
    let budget = Duration::try_from_secs_f64(seconds).map_err(|_| format!("{seconds} seconds is no length of time"))?;
    let machine = compiling::machine(arguments, None, Machine::for_jit)?;
    let call = Call::from_arguments(arguments, pipeline, Fill::Random)?;
    let native = Native::new(&call, call.module.clone(), (pipeline, &machine), CACHE_LINE_BYTES)?;
    let work = flops::count(&call, &machine)?;
    let mut timer = Timer::new(native);
    let mut peak = (work.flops > 0).then(|| peak::timer(work.element)).transpose()?;
    // Taking turns gives both the same clock speed.
    let start = Instant::now();
    loop {
        timer.sample();
        peak.iter_mut().for_each(|(timer, _)| timer.sample());
        if start.elapsed() >= budget {
            break;
        }
    }
    let (best, median) = timer.finish();
    let rates = peak.map(|(timer, flops)| (work.flops as f64 / best / 1e9, flops as f64 / timer.finish().0 / 1e9));

    let (name, element) = (&call.module[call.entry].name, format!("f{}", work.element.bits()));
    if arguments.has("json") {
        let object = json::object([
            ("function", json::string(name)),
            ("target", json::string(compiling::target_name(&machine.target))),
            ("best_ns", json::number(Some(best * 1e9))),
            ("median_ns", json::number(Some(median * 1e9))),
            ("flops", work.flops.to_string()),
            ("element", rates.map_or("null".into(), |_| json::string(&element))),
            ("gflops", json::number(rates.map(|(rate, _)| rate))),
            ("peak_gflops", json::number(rates.map(|(_, peak)| peak))),
            ("share_of_peak", json::number(rates.map(|(rate, peak)| rate / peak))),
        ]);
        return files::print(&(object + "\n"));
    }
    let buffers = call.slots.iter().filter(|slot| !slot.is_result && !slot.array.shape.is_empty());
    let buffers: Vec<_> = buffers.map(|slot| format!("{} {}", slot.name, shape_name(&slot.array.shape))).collect();
    let title = Style::of(&std::io::stdout()).bold(&printable(&format!("@{name}")));
    let mut text = format!("{title} for {}\n", compiling::target_name(&machine.target));
    if !buffers.is_empty() {
        text += &format!("  data  {}\n", printable(&buffers.join(", ")));
    }
    text += &format!("  time  {} per call (median {})\n", time_text(best), time_text(median));
    if let Some((rate, peak)) = rates {
        let share = 100.0 * rate / peak;
        text += &format!("  rate  {rate:.1} GFLOP/s, for {} operations\n", work.flops);
        text += &format!("  peak  {share:.0}% of the {peak:.1} GFLOP/s that one core reaches in {element}\n");
    }
    files::print(&text)
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let arguments = COMMAND.parse(words)?;
    calling::on_large_stack(|| compiling::with_pipeline(&arguments, |pipeline| bench(&arguments, pipeline)))
}
