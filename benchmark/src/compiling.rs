//! The time and the memory that compiling takes.

use crate::gemm::options;
use crate::tools::{LLVM_MULTIPLY_ADDS, ROOT, Tools, run};
use crate::{figure, print_heading, print_row};
use anyhow::Result;
use std::process::Command;
use std::time::Instant;

const SIDES: [usize; 7] = [4, 8, 16, 23, 32, 64, 128];
const SAMPLES: usize = 500;
const TURN: usize = 50;

pub fn measure(tools: &Tools) -> Result<()> {
    let title = "From sizes to a callable f32 `C += A B`, in microseconds.";
    print_heading(title, &["M = N = K", "lanec", "libxsmm", "lanec / libxsmm"]);
    for side in SIDES {
        let [ours, theirs] = in_memory(tools, side)?;
        print_row(&side.to_string(), [figure(ours), figure(theirs), format!("{:.2}", ours / theirs)]);
    }
    let title = "From that kernel's IR text to an object file, for the whole process.";
    print_heading(title, &["M = N = K", "lanec, ms", "clang -O2, ms", "lanec, MB", "clang -O2, MB"]);
    for side in SIDES {
        let source = tools.file("ll", &options::<f32>([side; 3]).module("kernel")?.to_string(), &[])?;
        let (source, output) = (source.to_string_lossy(), source.with_extension("o").to_string_lossy().into_owned());
        let (lanec, [mcpu, march]) = (
            format!("{ROOT}/../target/release/lanec"),
            ["-mcpu", "-march"].map(|flag| format!("{flag}={}", tools.cpu)),
        );
        let ours = process(20, &[&lanec, "llc", &mcpu, "-filetype=obj", &source, "-o", &output])?;
        let clang = ["clang-22", "-O2", "-fenable-matrix", "-w", "-c", &march, &source, "-o", &output];
        let theirs = (side.pow(3) <= LLVM_MULTIPLY_ADDS).then(|| process(2, &clang)).transpose()?;
        let cells = [0, 1].map(|column| [figure(ours[column]), figure(theirs.map(|theirs| theirs[column]))]);
        print_row(&side.to_string(), cells.concat());
    }
    Ok(())
}

/// The median times. libxsmm remembers its kernels, so each sample has another leading dimension of C. Both keep what
/// they made, and they take turns, so that a slow spell of the machine falls on both.
fn in_memory(tools: &Tools, side: usize) -> Result<[f64; 2]> {
    let (mut times, mut kept) = ([Vec::new(), Vec::new()], Vec::with_capacity(SAMPLES));
    for first in (side + 1..).take(SAMPLES).step_by(TURN) {
        for ldc in first..first + TURN {
            let start = Instant::now();
            let ours = options::<f32>([side; 3]).leading_dimensions([side, side, ldc]).compile_with(&tools.compiler)?;
            times[0].push(start.elapsed());
            kept.push(ours);
        }
        for ldc in first..first + TURN {
            let start = Instant::now();
            let _theirs = tools.xsmm::<f32>([side; 3], ldc)?;
            times[1].push(start.elapsed());
        }
    }
    Ok(times.map(|mut times| times.select_nth_unstable(SAMPLES / 2).1.as_secs_f64() * 1e6))
}

/// The best time of some runs in milliseconds, and the peak resident size in megabytes.
fn process(runs: usize, command: &[&str]) -> Result<[f64; 2]> {
    let mut best = f64::INFINITY;
    for _ in 0..runs {
        let start = Instant::now();
        run(Command::new(command[0]).args(&command[1..]))?;
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
    }
    // A child's peak counts that of its parent, so a small program must start it.
    let kibibytes: f64 = run(Command::new("/usr/bin/time").args(["-f", "%M"]).args(command))?.trim().parse()?;
    Ok([best, kibibytes * 1024.0 / 1e6])
}
