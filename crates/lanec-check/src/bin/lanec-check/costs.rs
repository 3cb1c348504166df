//! The time and the memory that huge and growing inputs take.

use crate::Outcome;
use clap::Args;
use lanec_check::Platform;
use lanec_check::stress::{self, GROWTH_BOUND, PROBES, SHAPES};
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

const ROUNDS: usize = 11;

#[derive(Args)]
pub struct Selection {
    /// Only those whose names contain this.
    #[arg(default_value = "")]
    filter: String,
    #[arg(long, default_value = "avx2")]
    on: Platform,
}

pub fn limits(Selection { filter, on }: Selection) -> bool {
    let holds = |probe: &stress::Probe| {
        print!("{:24}", probe.name);
        let _ = std::io::stdout().flush();
        let outcome = probe.run(on).inspect_err(|error| println!("FAILED: {error}"));
        outcome.is_ok_and(|(said, cost)| {
            let is_quick = cost.time < Duration::from_secs(1) || said.starts_with("compiles");
            let verdict = if is_quick { "" } else { "TOO SLOW: " };
            println!("{:6} ms {:5} MiB  {verdict}{said}", cost.time.as_millis(), cost.peak_bytes >> 20);
            is_quick
        })
    };
    PROBES.iter().filter(|probe| probe.name.contains(&filter) && !holds(probe)).count() == 0
}

/// The nanoseconds and the bytes of a run in a new process, since one that has run before finds small jobs their
/// pages ready, and large ones not.
fn cost_from_cold(shape: &str, size: usize, on: Platform) -> Outcome<[f64; 2]> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    let output = command.args(["cost", shape, &size.to_string(), on.name()]).stderr(Stdio::inherit()).output()?;
    let text = String::from_utf8(output.stdout)?;
    let (time, memory) = text.trim().split_once(' ').ok_or(format!("{shape} doesn't compile"))?;
    Ok([time.parse()?, memory.parse()?])
}

/// The costs at both sizes in the round with the median growth in time. A slow spell of the machine falls on both runs
/// of a round, where the best of each size would favour the shorter.
fn typical_round(shape: &str, on: Platform) -> Outcome<([f64; 2], [f64; 2])> {
    let round = |_| Ok((cost_from_cold(shape, 2_000, on)?, cost_from_cold(shape, 20_000, on)?));
    let mut rounds = (0..ROUNDS).map(round).collect::<Outcome<Vec<_>>>()?;
    rounds.sort_by(|a, b| (a.1[0] / a.0[0]).total_cmp(&(b.1[0] / b.0[0])));
    Ok(rounds[ROUNDS / 2])
}

pub fn growth(Selection { filter, on }: Selection) -> Outcome<bool> {
    let mut holds = true;
    for name in SHAPES.iter().map(|shape| shape.name).filter(|name| name.contains(&filter)) {
        let (small, large) = typical_round(name, on)?;
        let time = large[0] / small[0];
        let memory = large[1] / small[1];
        let millis = large[0] / 1e6;
        let megabytes = large[1] / 1e6;
        let verdict = if time.max(memory) > GROWTH_BOUND { "  TOO STEEP" } else { "" };
        println!("{name:20} time x{time:5.1} to {millis:5.0} ms, memory x{memory:5.1} to {megabytes:4.0} MB{verdict}");
        holds &= verdict.is_empty();
    }
    Ok(holds)
}
