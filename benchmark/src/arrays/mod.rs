//! Whole programs through `Kernel`, beside nalgebra, Eigen and plain C.

mod programs;
mod race;

use crate::tools::{self, ROOT, Tools};
use crate::{large, print_heading, print_summary};
use anyhow::Result;
use race::{Outcome, Peer};
use std::path::{Path, PathBuf};
use std::process::Command;

const COMPILING_MILLISECONDS: f64 = 5.0;

/// Gives whether every bound holds.
pub fn measure(tools: &Tools) -> Result<bool> {
    let eigen = |text| tools.library("cpp", text, &["-I/usr/include/eigen3", "-DNDEBUG", "-ffp-contract=fast"]);
    let small = [nalgebra(tools)?, eigen(include_str!("../../peers/arrays/small.cpp"))?];
    let plain = tools.library(
        "c",
        include_str!("../../peers/arrays/layers.c"),
        &["-ffast-math", "-fveclib=libmvec", "-lmvec", "-lm"],
    )?;
    let layers = [plain, eigen(include_str!("../../peers/arrays/layers.cpp"))?];
    let (small, layers) = (&|name: &str| find(&small, name), &|name: &str| find(&layers, name));
    let heading =
        |title, peer| print_heading(title, &["Work", "lanec", peer, "Eigen", "best / lanec", "compiling, ms"]);
    let compiler = &tools.compiler;

    heading("Batches of 10,000, in nanoseconds for each matrix.", "nalgebra");
    let mut batches = programs::batches::<f32>(compiler, small)?;
    batches.extend(programs::batches::<f64>(compiler, small)?);
    let mut holds = judge(&batches, 3.0);
    heading("One Kalman step on f64, in nanoseconds.", "nalgebra");
    holds &= judge(&programs::kalman(compiler, small)?, 1.5);
    heading("Layers on f32, in microseconds.", "C");
    holds &= judge(&programs::layers(compiler, layers)?, 1.5);
    Ok(large::measure(tools)? && holds)
}

/// It is a library of its own so that it can use all of the CPU's instructions, as the other peers do.
fn nalgebra(tools: &Tools) -> Result<PathBuf> {
    let folder = Path::new(ROOT).join("target/nalgebra");
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--locked", "--target-dir"]).arg(&folder);
    cargo.current_dir(Path::new(ROOT).join("peers/arrays/nalgebra"));
    tools::run(cargo.env("RUSTFLAGS", format!("-C target-cpu={}", tools.cpu)))?;
    Ok(folder.join("release/libnalgebra_peer.so"))
}

fn find([first, second]: &[PathBuf; 2], name: &str) -> Result<[Peer; 2]> {
    // SAFETY: every function in `peers/arrays` takes one table of addresses.
    unsafe { Ok([tools::symbol(first, name)?, tools::symbol(second, name)?]) }
}

fn judge(outcomes: &[Outcome], least_mean: f64) -> bool {
    let leads: Vec<_> = outcomes.iter().map(|outcome| outcome.lead).collect();
    print_summary(&leads);
    let mean = (leads.iter().map(|lead| lead.ln()).sum::<f64>() / leads.len() as f64).exp();
    let holds = mean >= least_mean && outcomes.iter().all(|x| x.lead >= 1.0 && x.compiling < COMPILING_MILLISECONDS);
    let verdict = if holds { "hold" } else { "are missed" };
    println!(
        "The bounds {verdict}: {least_mean} in the mean, never under 1, and {COMPILING_MILLISECONDS} ms to compile."
    );
    holds
}
