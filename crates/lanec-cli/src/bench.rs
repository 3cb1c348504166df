//! `lanec bench`: the time of a call, beside the most that this CPU can do.

use crate::arguments::{Arguments, Command};
use crate::calling::{self, Call, Fill, Native, shape_name};
use crate::failure::{Result, Style, printable};
use crate::measuring::{Timer, peak};
use crate::{compiling, files};
use lanec::Compiler;
use serde_json::json;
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

fn bench(arguments: &Arguments, compiler: Compiler) -> Result<()> {
    let seconds = arguments.number("seconds")?.unwrap_or(0.5);
    let budget = Duration::try_from_secs_f64(seconds).map_err(|_| format!("{seconds} seconds is no length of time"))?;
    let target = compiler.jit_target()?;
    compiling::warn_of_unused_features(arguments, &target);
    let call = Call::from_arguments(arguments, &compiler, Fill::Random)?;
    let native = Native::new(&call, compiler, CACHE_LINE_BYTES)?;
    let flops = calling::count_flops(&call, compiling::unwatched(arguments)?)?;
    let mut timer = Timer::new(native);
    let mut peak = (flops.count > 0).then(|| peak::timer(flops.lane)).transpose()?;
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
    let rates = peak.map(|(timer, most)| (flops.count as f64 / best / 1e9, most as f64 / timer.finish().0 / 1e9));

    let name = call.entry.name();
    let element = format!("f{}", flops.lane.bits());
    if arguments.has("json") {
        let object = json!({
            "function": name,
            "target": target.name(),
            "best_ns": best * 1e9,
            "median_ns": median * 1e9,
            "flops": flops.count,
            "element": rates.map(|_| &element),
            "gflops": rates.map(|(rate, _)| rate),
            "peak_gflops": rates.map(|(_, peak)| peak),
            "share_of_peak": rates.map(|(rate, peak)| rate / peak),
        });
        return files::print(&format!("{object}\n"));
    }
    let buffers = call.slots.iter().filter(|slot| !slot.is_result && !slot.array.shape.is_empty());
    let buffers: Vec<_> = buffers.map(|slot| format!("{} {}", slot.name, shape_name(&slot.array.shape))).collect();
    let title = Style::of(&std::io::stdout()).bold(&printable(&format!("@{name}")));
    let mut text = format!("{title} for {}\n", target.name());
    if !buffers.is_empty() {
        text += &format!("  data  {}\n", printable(&buffers.join(", ")));
    }
    text += &format!("  time  {} per call (median {})\n", time_text(best), time_text(median));
    if let Some((rate, peak)) = rates {
        let share = 100.0 * rate / peak;
        text += &format!("  rate  {rate:.1} GFLOP/s, for {} operations\n", flops.count);
        text += &format!("  peak  {share:.0}% of the {peak:.1} GFLOP/s that one core reaches in {element}\n");
    }
    files::print(&text)
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let arguments = COMMAND.parse(words)?;
    calling::on_large_stack(|| compiling::with_compiler(&arguments, |compiler| bench(&arguments, compiler)))
}
