//! Measures the worst error of each function on this CPU. The arguments are those of `tests/checker/check.c`:
//!
//! ```sh
//! cargo run -p lanec-math --example accuracy -- 100000000
//! cargo run -p lanec-math --example accuracy -- all exp log
//! ```

#[path = "../tests/checker/mod.rs"]
mod checker;

use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let Some((_, names)) = arguments.split_first() else {
        eprintln!("usage: accuracy SAMPLES|all [NAME]...");
        return ExitCode::FAILURE;
    };
    let mut functions = checker::functions();
    if !names.is_empty() {
        functions.extend(checker::constant_powers());
        functions
            .retain(|function| names.iter().any(|name| function.name.starts_with(name.split('-').next().unwrap())));
    }
    let folder = tempfile::tempdir().unwrap();
    let triple = format!("{}-linux-gnu", std::env::consts::ARCH);
    checker::build(
        &functions,
        &triple,
        "native",
        &["gcc", "-O3", "-march=native", "-fno-trapping-math"],
        folder.path(),
    );
    let status = Command::new(folder.path().join("check")).args(&arguments).status().unwrap();
    if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
