//! Whole expressions, where a compiler can fuse what a library does step by step.

use crate::gemm::small_numbers;
use crate::number::Number;
use crate::race::lead;
use crate::tools::Tools;
use crate::{figure, print_heading, print_row, print_summary};
use anyhow::Result;
use lanec::{Matrix, Module};

type Formula<T> = for<'b> fn([Matrix<'b, T>; 3]) -> Matrix<'b, T>;

pub fn measure(tools: &Tools) -> Result<()> {
    print_heading("Formulas, in nanoseconds.", &["Formula", "lanec", "LLVM", "Eigen", "best / lanec"]);
    let mut ratios = Vec::new();
    for n in [3, 6, 12, 18] {
        let eigen = "c.noalias() += a * b * a.transpose()";
        ratios.push(row::<f64>(tools, "A B Aᵀ + C", [(n, n); 3], |[a, b, c]| a * b * a.t() + c, eigen)?);
    }
    for (m, n, k) in [(32, 8, 16), (30, 5, 21)] {
        let (shapes, eigen) = ([(m, k), (k, n), (m, n)], "c = (a * b + c).cwiseMax(0)");
        ratios.push(row::<f32>(tools, "max(A B + C, 0)", shapes, |[a, b, c]| (a * b + c).max(0.0), eigen)?);
    }
    ratios.push(row::<f32>(tools, "A B A", [(4, 4); 3], |[a, b, _]| a * b * a, "c.noalias() = a * b * a")?);
    let (shapes, eigen) = ([(14, 11), (14, 9), (11, 9)], "c.noalias() = a.transpose() * b");
    ratios.push(row::<f32>(tools, "Aᵀ B", shapes, |[a, b, _]| a.t() * b, eigen)?);
    for n in [8, 13, 16] {
        ratios.push(row::<f32>(tools, "Aᵀ", [(n, n); 3], |[a, ..]| a.t(), "c = a.transpose()")?);
    }
    print_summary(&ratios);
    Ok(())
}

/// Eigen's result is the one that the others must match.
fn row<T: Number>(
    tools: &Tools,
    name: &str,
    shapes: [(usize, usize); 3],
    formula: Formula<T>,
    eigen: &str,
) -> Result<f64> {
    let mut module = Module::new();
    module.define("kernel", |f| {
        let pointers = [(); 3].map(|()| f.noalias_param::<T>());
        pointers[2].store(formula([0, 1, 2].map(|index| pointers[index].load(shapes[index].0, shapes[index].1))));
    })?;
    let (llvm, eigen, mut buffers) =
        (tools.llvm(&module.to_string())?, tools.eigen::<T>(eigen, &[shapes])?.remove(0), small_numbers::<T>());
    let name = format!("{name}, {} x {}, {}", shapes[2].0, shapes[2].1, T::NAME);
    let wanted = buffers.outcome(&eigen);
    let times = buffers.race(&name, &wanted, &[tools.lanec(module)?, llvm, eigen].map(Some))?;
    print_row(&name, times.iter().map(|&time| figure(time)).chain([format!("{:.2}", lead(&times))]));
    Ok(lead(&times))
}
