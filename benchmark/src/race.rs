//! Checks that the runners agree, and then times them in turns on the same buffers.

use anyhow::{Result, ensure};
use std::time::{Duration, Instant};

const ROUNDS: usize = 41;
const ROUND: Duration = Duration::from_micros(500);
/// No workload reaches past this in any buffer.
const BUFFER_BYTES: usize = 1 << 18;
/// Buffers start this far apart within a page, so that a load never seems to depend on a store to another.
const STAGGER: usize = 1024;

/// Two inputs, and a third buffer that is read and written.
pub type Pointers = [*mut u8; 3];
pub type Kernel = unsafe extern "C" fn(*mut u8, *mut u8, *mut u8);

/// Runs a workload this many times.
pub type Runner<'a> = Box<dyn Fn(Pointers, u64) + 'a>;

/// # Safety
/// `kernel` stays loaded, and touches only the first [`BUFFER_BYTES`] of each buffer.
pub unsafe fn runner(kernel: Kernel) -> Runner<'static> {
    // SAFETY: the caller's promise.
    Box::new(move |[a, b, c], calls| (0..calls).for_each(|_| unsafe { kernel(a, b, c) }))
}

#[derive(Clone, Copy)]
#[repr(align(4096))]
struct Page(#[expect(dead_code, reason = "only its address is used")] [u8; 4096]);

pub struct Buffers<T> {
    pub contents: [Vec<T>; 3],
    pages: Vec<Page>,
}

impl<T: Copy + Into<f64>> Buffers<T> {
    /// `draw` should give small whole numbers for floats, so that fusing and reordering change no result.
    pub fn new(mut draw: impl FnMut(&mut fastrand::Rng) -> T) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let contents = [(); 3].map(|()| (0..BUFFER_BYTES / size_of::<T>()).map(|_| draw(&mut rng)).collect());
        Self { contents, pages: vec![Page([0; 4096]); 3 * BUFFER_BYTES / 4096 + 1] }
    }

    fn reset(&mut self) -> Pointers {
        let start = self.pages.as_mut_ptr().cast::<u8>();
        // SAFETY: the pages hold all three buffers and their staggering.
        std::array::from_fn(|index| unsafe {
            let buffer = start.add(index * (BUFFER_BYTES + STAGGER));
            buffer.copy_from(self.contents[index].as_ptr().cast(), BUFFER_BYTES);
            buffer
        })
    }

    /// The third buffer after one call.
    pub fn outcome(&mut self, runner: &Runner) -> Vec<f64> {
        let pointers = self.reset();
        runner(pointers, 1);
        // SAFETY: the buffer is aligned, and `T` is a number, of which any bits are one.
        let written = unsafe { std::slice::from_raw_parts(pointers[2].cast::<T>(), BUFFER_BYTES / size_of::<T>()) };
        written.iter().map(|&element| element.into()).collect()
    }

    /// Each runner's best time for a call, in nanoseconds. All must leave `wanted` at the start of the third buffer.
    pub fn race(&mut self, name: &str, wanted: &[f64], runners: &[Option<Runner>]) -> Result<Vec<Option<f64>>> {
        for (column, runner) in runners.iter().enumerate() {
            let is_right = runner.as_ref().is_none_or(|runner| self.outcome(runner).starts_with(wanted));
            ensure!(is_right, "{name}: the runner in column {} computes a wrong result", column + 1);
        }
        let pointers = self.reset();
        let time = |runner: &Runner, calls: u64| {
            let start = Instant::now();
            runner(pointers, calls);
            start.elapsed()
        };
        let calibrate = |runner| (0..).map(|power| 1 << power).find(|&calls| time(runner, calls) >= ROUND);
        let calls: Vec<Option<u64>> = runners.iter().map(|runner| calibrate(runner.as_ref()?)).collect();
        let mut best = vec![None; runners.len()];
        for _ in 0..ROUNDS {
            for ((runner, calls), best) in runners.iter().zip(&calls).zip(&mut best) {
                let (Some(runner), &Some(calls)) = (runner, calls) else { continue };
                let each = time(runner, calls).as_secs_f64() * 1e9 / calls as f64;
                *best = Some(each.min(best.unwrap_or(each)));
            }
        }
        Ok(best)
    }
}

/// How many times as fast as the best of the others the first is.
pub fn lead(times: &[Option<f64>]) -> f64 {
    times[1..].iter().flatten().copied().fold(f64::INFINITY, f64::min) / times[0].expect("lanec always runs")
}
