//! What `lanec bench` measures: time, and the most that the CPU can do.

pub mod peak;

use crate::calling::Native;
use std::time::Duration;

/// Long enough for the clock, and short enough that many escape an interruption.
const BATCH: Duration = Duration::from_millis(1);

/// Times one function in batches of calls.
pub struct Timer {
    native: Native,
    calls: u64,
    /// Seconds for each call.
    samples: Vec<f64>,
}

impl Timer {
    /// Warms the function up while it finds the size of a batch.
    pub fn new(mut native: Native) -> Self {
        let mut calls = 1;
        while calls < 1 << 32 && native.run(calls).min(native.run(calls)) < BATCH {
            calls *= 2;
        }
        Self { native, calls, samples: Vec::new() }
    }

    pub fn sample(&mut self) {
        self.samples.push(self.native.run(self.calls).as_secs_f64() / self.calls as f64);
    }

    /// The best and the median time for each call, in seconds.
    pub fn finish(mut self) -> (f64, f64) {
        self.samples.sort_by(f64::total_cmp);
        (self.samples[0], self.samples[self.samples.len() / 2])
    }
}
