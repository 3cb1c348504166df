//! The `lanec` program. It uses only the public API of the `lanec` crate.

mod arguments;
mod bench;
mod calling;
mod compiling;
mod explain;
mod failure;
mod files;
mod llc;
mod measuring;
mod opt;
mod run;

use failure::{Failure, Result};
use std::ffi::OsString;
use std::process::ExitCode;

const HELP: &str = "\
lanec compiles SIMD and matrix kernels from LLVM IR to x86-64 and AArch64 code.

Usage: lanec COMMAND [OPTIONS] FILE

Commands:
  llc, compile  Write an object or assembly file
  run           Compile in memory, call a function and print what it computes
  bench         Time a function against this CPU's peak
  explain       Show how each matrix expression and loop is planned, and what holds it back
  opt           Lower matrix intrinsics to vector IR, as opt -passes=lower-matrix-intrinsics does

Options:
  -h, --help    Show this text; after a command, that command's options
  --version     Show the version

Examples:
  lanec run examples/multiply.ll '[[1,2],[3,4]]' '[[5,6],[7,8]]'
  lanec llc -mcpu=native -filetype=obj kernel.ll -o kernel.o
  lanec explain kernel.ll
";

pub const VERSION: &str = concat!("lanec ", env!("CARGO_PKG_VERSION"), "\n");

fn dispatch(mut arguments: Vec<OsString>) -> Result<()> {
    if arguments.is_empty() {
        return Err(Failure::new(format!("no command was given\n\n{}", HELP.trim_end())));
    }
    let command = arguments.remove(0);
    match &*command.to_string_lossy() {
        "llc" | "compile" => llc::main(arguments),
        "run" => run::main(arguments),
        "bench" => bench::main(arguments),
        "explain" => explain::main(arguments),
        "opt" => opt::main(arguments),
        "help" if !arguments.is_empty() => dispatch(vec![arguments.remove(0), "--help".into()]),
        "help" | "-h" | "-help" | "--help" => files::print(HELP),
        "-V" | "-version" | "--version" => files::print(VERSION),
        other => Err(Failure::new(format!(
            "unknown command `{other}`; the commands are llc, run, bench, explain and opt (see `lanec --help`)"
        ))),
    }
}

fn main() -> ExitCode {
    match dispatch(std::env::args_os().skip(1).collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
