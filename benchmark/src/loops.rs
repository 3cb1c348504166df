//! C kernels as clang emits them, finished by lanec and by LLVM.
//!
//! Each file in `loops/` defines `kernel` on two inputs and an output.

use crate::gemm::small_numbers;
use crate::race::{Buffers, Runner, lead};
use crate::tools::{ROOT, Tools};
use crate::{figure, print_heading, print_row, print_summary};
use anyhow::Result;
use std::path::{Path, PathBuf};

pub fn measure(tools: &Tools) -> Result<()> {
    print_heading("C kernels, in nanoseconds.", &["Kernel", "lanec", "LLVM", "LLVM / lanec"]);
    let entries = std::fs::read_dir(Path::new(ROOT).join("loops"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    paths.sort();
    let mut ratios = Vec::new();
    for path in paths {
        let (name, source) = (path.file_stem().unwrap_or_default().to_string_lossy(), std::fs::read_to_string(&path)?);
        let mut flags = vec!["-O2", "-S", "-emit-llvm", "-fenable-matrix", "-ffp-contract=fast"];
        if source.contains("matrix_type") {
            // Clang's optimiser would lower the matrices itself.
            flags.extend(["-Xclang", "-disable-llvm-passes"]);
        }
        let ir = std::fs::read_to_string(tools.clang("c", &source, &flags)?)?;
        let runners = [tools.lanec(lanec::Module::parse(&ir)?)?, tools.llvm(&ir)?];
        let times = match ["double", "float"].map(|element| source.contains(element)) {
            [true, _] => race(small_numbers::<f64>(), &name, runners)?,
            [_, true] => race(small_numbers::<f32>(), &name, runners)?,
            _ => race(Buffers::new(|rng| rng.u8(..)), &name, runners)?,
        };
        print_row(&name, times.iter().map(|&time| figure(time)).chain([format!("{:.2}", lead(&times))]));
        ratios.push(lead(&times));
    }
    print_summary(&ratios);
    Ok(())
}

fn race<T: Copy + Into<f64>>(mut buffers: Buffers<T>, name: &str, runners: [Runner; 2]) -> Result<Vec<Option<f64>>> {
    let wanted = buffers.outcome(&runners[1]);
    buffers.race(name, &wanted, &runners.map(Some))
}
