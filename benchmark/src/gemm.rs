//! `C += A B` at fixed sizes.

use crate::number::Number;
use crate::race::{Buffers, Runner, lead};
use crate::tools::{LLVM_MULTIPLY_ADDS, Tools, symbol};
use crate::{figure, plot, print_heading, print_row, print_summary};
use anyhow::Result;

pub const RUNNERS: [&str; 6] = ["lanec", "libxsmm", "LLVM", "Eigen", "nano-gemm", "faer"];
const SIDES: [usize; 12] = [2, 4, 6, 8, 12, 16, 23, 32, 48, 64, 96, 128];
const OBLONGS: [[usize; 3]; 4] = [[5, 13, 7], [56, 9, 56], [9, 56, 35], [64, 1, 64]];

pub fn options<T: Number>([m, n, k]: [usize; 3]) -> lanec::GemmOptions<T> {
    lanec::Gemm::options(m, n, k).beta(T::from(1))
}

pub fn small_numbers<T: Number>() -> Buffers<T> {
    Buffers::new(|rng| T::from(rng.i8(-2..=2)))
}

pub fn measure(tools: &Tools, plot: Option<&str>) -> Result<()> {
    let panels = [table::<f32>(tools)?, table::<f64>(tools)?];
    Ok(plot.map_or(Ok(()), |path| std::fs::write(path, plot::draw(&panels)))?)
}

/// In GFLOP/s. A register holds half as many `f64`.
fn peak<T>(tools: &Tools) -> Result<f64> {
    let library = tools.library("c", include_str!("../peers/peak.c"), &[])?;
    // SAFETY: peak.c defines it as a constant double.
    let operations = unsafe { *symbol::<*const f64>(&library, "operations")? };
    let times = small_numbers::<f32>().race("peak", &[], &[Some(Tools::load(&library, "kernel")?)])?;
    Ok(operations / times[0].expect("it ran") * 4.0 / size_of::<T>() as f64)
}

fn table<T: Number>(tools: &Tools) -> Result<plot::Panel> {
    let (mut buffers, mut rows, mut peak) = (small_numbers::<T>(), Vec::new(), 0.0);
    let shapes = SIDES.into_iter().map(|side| [side; 3]).chain(OBLONGS);
    let operands: Vec<_> = shapes.clone().map(|[m, n, k]| [(m, k), (k, n), (m, n)]).collect();
    for (shape @ [m, n, k], eigen) in shapes.zip(tools.eigen::<T>("c.noalias() += a * b", &operands)?) {
        let [a, b, c] = &buffers.contents;
        let products = |at: usize| (0..k).map(move |step| a[step * m + at % m].into() * b[at / m * k + step].into());
        let wanted: Vec<f64> = (0..m * n).map(|at| c[at].into() + products(at).sum::<f64>()).collect();
        let name = format!("{m} x {n} x {k}");
        rows.push((shape, buffers.race(&name, &wanted, &runners::<T>(tools, shape, eigen)?)?, name));
        // The clock drifts, so the peak is the best seen during the whole table.
        peak = self::peak::<T>(tools)?.max(peak);
    }
    let title = format!("`C += A B` on {}, in GFLOP/s. The FMA peak is {}.", T::NAME, figure(peak));
    print_heading(&title, &[&["M x N x K"], &RUNNERS[..], &["lanec / best", "lanec / peak"]].concat());
    let mut points = Vec::new();
    for &(shape @ [m, n, k], ref times, ref name) in &rows {
        let rates: Vec<Option<f64>> = times.iter().map(|time| time.map(|time| (2 * m * n * k) as f64 / time)).collect();
        let shares = [format!("{:.2}", lead(times)), format!("{:.0}%", 100.0 * rates[0].unwrap_or(0.0) / peak)];
        print_row(name, rates.iter().map(|&rate| figure(rate)).chain(shares));
        points.extend((shape == [m; 3]).then_some((m, rates)));
    }
    print_summary(&rows.iter().map(|row| lead(&row.1)).collect::<Vec<_>>());
    Ok(plot::Panel { title: T::NAME, peak, points })
}

fn runners<T: Number>(
    tools: &Tools,
    shape @ [m, n, k]: [usize; 3],
    eigen: Runner<'static>,
) -> Result<[Option<Runner<'static>>; 6]> {
    let module = options::<T>(shape).module("kernel")?;
    let llvm = (m * n * k <= LLVM_MULTIPLY_ADDS).then(|| tools.llvm(&module.to_string())).transpose()?;
    // The Rust libraries choose their instructions themselves.
    let is_native = tools.cpu == "native";
    Ok([
        Some(tools.lanec(module)?),
        Some(tools.xsmm::<T>(shape, m)?),
        llvm,
        Some(eigen),
        is_native.then(|| nano_gemm::<T>(shape)),
        is_native.then(|| faer::<T>(shape)),
    ])
}

fn nano_gemm<T: Number>([m, n, k]: [usize; 3]) -> Runner<'static> {
    let (plan, one, rows, depth) = (T::plan(m, n, k), T::from(1), m as isize, k as isize);
    Box::new(move |pointers, calls| {
        let [a, b, c] = pointers.map(<*mut u8>::cast::<T>);
        for _ in 0..calls {
            // SAFETY: the plan is for these sizes and strides, and the buffers hold such matrices.
            unsafe { plan.execute_unchecked(m, n, k, c, 1, rows, a, 1, rows, b, 1, depth, one, one, false, false) }
        }
    })
}

fn faer<T: Number>([m, n, k]: [usize; 3]) -> Runner<'static> {
    use faer::{Accum, MatMut, MatRef, Par};
    Box::new(move |pointers, calls| {
        let [a, b, c] = pointers.map(<*mut u8>::cast::<T>);
        for _ in 0..calls {
            // SAFETY: the buffers are distinct, and hold matrices of these sizes.
            let (a, b, c) = unsafe {
                let c = MatMut::from_raw_parts_mut(c, m, n, 1, m as isize);
                (MatRef::from_raw_parts(a, m, k, 1, m as isize), MatRef::from_raw_parts(b, k, n, 1, k as isize), c)
            };
            faer::linalg::matmul::matmul(c, Accum::Add, a, b, T::from(1), Par::Seq);
        }
    })
}
