//! `C += A B` on matrices that outgrow the caches, beside faer and OpenBLAS.

use crate::gemm::options;
use crate::number::Number;
use crate::race::lead;
use crate::tools::{Tools, symbol};
use crate::{figure, print_heading, print_row, print_summary};
use anyhow::{Result, ensure};
use faer::{Accum, MatMut, MatRef, Par};
use std::time::{Duration, Instant};

const SHAPES: [[usize; 3]; 11] = [
    [256; 3],
    [512; 3],
    [1024; 3],
    [2048; 3],
    [4096, 16, 1024],
    [16, 4096, 1024],
    [32, 32, 32768],
    [16384, 32, 32],
    [1024, 1024, 16],
    [2048, 1, 2048],
    [1, 2048, 2048],
];
/// The runners take turns for this long, and at least [`LEAST_ROUNDS`] times.
const PERIOD: Duration = Duration::from_millis(200);
const LEAST_ROUNDS: usize = 3;
const LEAST_MEAN: f64 = 1.0;
const LEAST_RATIO: f64 = 0.9;

/// Adds the product to this C.
type Runner<'a, T> = &'a dyn Fn(&mut [T]);

/// Also says whether lanec is level with the better peer in the mean, and never far behind.
pub fn measure(tools: &Tools) -> Result<bool> {
    print_heading("Large `C += A B`, in GFLOP/s.", &["M x N x K", "lanec", "faer", "OpenBLAS", "lanec / best"]);
    let mut ratios = Vec::new();
    for shape in SHAPES {
        ratios.extend([row::<f32>(tools, shape)?, row::<f64>(tools, shape)?]);
    }
    print_summary(&ratios);
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    Ok(mean >= LEAST_MEAN && ratios.iter().all(|&ratio| ratio >= LEAST_RATIO))
}

fn row<T: Number>(tools: &Tools, shape @ [m, n, k]: [usize; 3]) -> Result<f64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b, old] =
        [m * k, k * n, m * n].map(|count| (0..count).map(|_| T::from(rng.i8(-2..=2))).collect::<Vec<T>>());
    let gemm = options::<T>(shape).compile_with(&tools.compiler)?;
    let library = tools.library("c", include_str!("../peers/blas.c"), &["-lopenblas"])?;
    // SAFETY: blas.c defines it with this type.
    let blas: unsafe extern "C" fn(i32, i32, i32, *const T, *const T, *mut T) =
        unsafe { symbol(&library, &format!("{}_product", T::C_NAME))? };
    let runners: [Runner<T>; 3] = [
        &|c| gemm.run(&a, &b, c).expect("the slices have these sizes"),
        &|c| {
            let (a, b) = (MatRef::from_column_major_slice(&a, m, k), MatRef::from_column_major_slice(&b, k, n));
            let c = MatMut::from_column_major_slice_mut(c, m, n);
            faer::linalg::matmul::matmul(c, Accum::Add, a, b, T::from(1), Par::Seq);
        },
        // SAFETY: the slices have these sizes.
        &|c| unsafe { blas(m as i32, n as i32, k as i32, a.as_ptr(), b.as_ptr(), c.as_mut_ptr()) },
    ];
    let name = format!("{m} x {n} x {k}, {}", T::NAME);
    let [ours, faer, blas] = runners.map(|runner| {
        let mut c = old.clone();
        runner(&mut c);
        c
    });
    ensure!(ours == faer && ours == blas, "{name}: the results differ");
    let times = race(runners, ours).map(Some);
    let rates = times.map(|time| figure(time.map(|time| (2 * m * n * k) as f64 / time)));
    print_row(&name, rates.into_iter().chain([format!("{:.2}", lead(&times))]));
    Ok(lead(&times))
}

/// Each runner's best time, in nanoseconds.
fn race<T>(runners: [Runner<T>; 3], mut c: Vec<T>) -> [f64; 3] {
    let mut best = [f64::INFINITY; 3];
    let begun = Instant::now();
    for _ in (0..).take_while(|&round| round < LEAST_ROUNDS || begun.elapsed() < PERIOD) {
        for (runner, best) in runners.iter().zip(&mut best) {
            let start = Instant::now();
            runner(&mut c);
            *best = best.min(start.elapsed().as_secs_f64() * 1e9);
        }
    }
    best
}
