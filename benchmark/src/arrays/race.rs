//! Races a kernel against peers that take a table of addresses, inputs first.

use crate::{figure, print_row};
use anyhow::{Result, ensure};
use lanec::{Compiler, Kernel, KernelBuilder};
use std::time::{Duration, Instant};

const ROUNDS: usize = 21;
const ROUND: Duration = Duration::from_micros(500);
const COMPILATIONS: usize = 9;

pub type Peer = unsafe extern "C" fn(*const *mut u8);

/// How many times as fast as the best peer lanec is, and the milliseconds from its closure to callable code.
pub struct Outcome {
    pub lead: f64,
    pub compiling: f64,
}

pub struct Work<'a, T> {
    pub name: String,
    pub inputs: Vec<Vec<T>>,
    pub output_lens: &'a [usize],
    pub peers: [Peer; 2],
    /// Times are printed in nanoseconds over this.
    pub unit: f64,
}

impl<T: lanec::Float + Default + Into<f64>> Work<'_, T> {
    /// Checks that all agree, and prints a row.
    pub fn race(self, compiler: &Compiler, build: impl Fn(&KernelBuilder<T>)) -> Result<Outcome> {
        let mut compiling = Vec::new();
        for _ in 0..COMPILATIONS {
            let start = Instant::now();
            let kernel = Kernel::with_compiler(compiler, &build)?;
            compiling.push((start.elapsed(), kernel));
        }
        compiling.sort_by_key(|(time, _)| *time);
        let (compiling, kernel) = &compiling[COMPILATIONS / 2];

        let mut outputs: Vec<_> = self.output_lens.iter().map(|&len| vec![T::default(); len]).collect();
        let mut outputs: Vec<_> = outputs.iter_mut().map(Vec::as_mut_slice).collect();
        let inputs: Vec<_> = self.inputs.iter().map(Vec::as_slice).collect();
        let time = |runner: usize, calls: u32, outputs: &mut [&mut [T]]| -> Result<Duration> {
            let read = inputs.iter().map(|input| input.as_ptr().cast_mut().cast());
            let table: Vec<*mut u8> = read.chain(outputs.iter_mut().map(|output| output.as_mut_ptr().cast())).collect();
            let start = Instant::now();
            match runner.checked_sub(1) {
                None => (0..calls).try_for_each(|_| kernel.run(&inputs, outputs))?,
                // SAFETY: each peer is written for buffers of these sizes, and only reads its inputs.
                Some(peer) => (0..calls).for_each(|_| unsafe { self.peers[peer](table.as_ptr()) }),
            }
            Ok(start.elapsed())
        };

        let mut results = Vec::new();
        let mut calls = Vec::new();
        for runner in 0..3 {
            outputs.iter_mut().for_each(|output| output.fill(T::default()));
            time(runner, 1, &mut outputs)?;
            results.push(outputs.iter().flat_map(|output| output.iter().map(|&x| x.into())).collect::<Vec<f64>>());
            calls.push(ROUND.div_duration_f64(time(runner, 4, &mut outputs)? / 4).ceil() as u32);
        }
        let tolerance = if size_of::<T>() == 4 { 2e-4 } else { 1e-11 };
        for (peer, theirs) in results.iter().enumerate().skip(1) {
            let agree = results[0]
                .iter()
                .zip(theirs)
                .all(|(ours, theirs)| (ours - theirs).abs() <= tolerance * (0.1 + theirs.abs()));
            ensure!(agree, "{}: lanec and peer {peer} disagree", self.name);
        }

        let mut best = [f64::INFINITY; 3];
        for runner in (0..3).cycle().take(3 * ROUNDS) {
            let each = time(runner, calls[runner], &mut outputs)?.as_secs_f64() * 1e9 / f64::from(calls[runner]);
            best[runner] = best[runner].min(each / self.unit);
        }
        let outcome = Outcome { lead: best[1].min(best[2]) / best[0], compiling: compiling.as_secs_f64() * 1e3 };
        print_row(
            &self.name,
            best.map(figure).into_iter().chain([outcome.lead, outcome.compiling].map(|x| format!("{x:.2}"))),
        );
        Ok(outcome)
    }
}
