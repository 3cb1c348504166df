//! Plain scalar loops, which lanec takes straight from clang's front end, beside clang and GCC at `-O3`.

use crate::gemm::small_numbers;
use crate::race::{self, Buffers, Kernel, lead};
use crate::tools::{Tools, run};
use crate::{figure, print_heading, print_row, print_summary};
use anyhow::{Context, Result};
use std::process::Command;

const HEADER: &str = include_str!("../plain/kernel.h");
const NO_ERRNO: &str = "-fno-math-errno";

pub fn measure(tools: &Tools) -> Result<()> {
    print_heading("Plain loops, in nanoseconds.", &["Kernel", "lanec", "clang", "GCC", "Best peer / lanec"]);
    let mut ratios = race_all(tools, include_str!("../plain/floats.c"), small_numbers::<f32>())?;
    ratios.extend(race_all(tools, include_str!("../plain/integers.c"), Buffers::new(|rng| rng.u8(..)))?);
    print_summary(&ratios);
    Ok(())
}

fn race_all<T: Copy + Into<f64>>(tools: &Tools, kernels: &str, mut buffers: Buffers<T>) -> Result<Vec<f64>> {
    let source = format!("{HEADER}\n{kernels}");
    let ir = tools.clang("c", &source, &["-O3", NO_ERRNO, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"])?;
    let code = tools.compiler.jit(lanec::Module::parse(&std::fs::read_to_string(ir)?)?)?;
    let by_clang = tools.library("c", &source, &[NO_ERRNO])?;
    let path = tools.file("c", &source, &["gcc"])?;
    let by_gcc = path.with_extension("so");
    let flags = ["-O3", NO_ERRNO, "-fPIC", "-shared", &format!("-march={}", tools.cpu)];
    run(Command::new("gcc").args(flags).arg(path).arg("-o").arg(&by_gcc))?;

    let mut ratios = Vec::new();
    for name in kernels.lines().filter_map(|line| line.split_once("KERNEL(")?.1.split(',').next()) {
        let address = code.address(name).context("a kernel is missing")?;
        // SAFETY: each kernel takes three buffers and stays within them, and `code` outlives its runner.
        let ours = unsafe { race::runner(std::mem::transmute::<*const (), Kernel>(address)) };
        let runners = [ours, Tools::load(&by_clang, name)?, Tools::load(&by_gcc, name)?];
        let wanted = buffers.outcome(&runners[2]);
        let times = buffers.race(name, &wanted, &runners.map(Some))?;
        let cells = times.iter().map(|&time| figure(time)).chain([format!("{:.2}", lead(&times))]);
        print_row(&name.replace('_', " "), cells);
        ratios.push(lead(&times));
    }
    Ok(ratios)
}
