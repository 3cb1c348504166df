//! The pass against the interpreter, against opt-19, and on the inputs where opt-19 is wrong.

mod differences;
mod generator;
mod like_llvm;
mod meaning;
mod remarks;

use lanec_ir::Module;
use lanec_opt::{Options, Report};
use std::io::Write;
use std::process::{Command, Stdio};

fn read(text: &str) -> Module {
    let module = lanec_ir::parse(text).and_then(|module| lanec_ir::verify(&module).map(|()| module));
    module.unwrap_or_else(|error| {
        let (before, after) = text.split_at(text.len().min(error.at.0 as usize));
        panic!("{error}\n{before}<HERE>{:.300}", after)
    })
}

fn lower_with_report(text: &str, options: &Options) -> (String, Report) {
    let mut module = read(text);
    let report = lanec_opt::lower(&mut module, options).unwrap_or_else(|error| panic!("{error}\n{text}"));
    (lanec_ir::print(&module), report)
}

fn lower(text: &str, options: &Options) -> String {
    lower_with_report(text, options).0
}

fn forced(tile: u32, tile_loops: bool) -> Options {
    Options { force_fusion: true, tile_size: tile.try_into().unwrap(), tile_loops, ..Options::default() }
}

/// The standard output and standard error of a run of `opt-19`, which must succeed.
fn opt_19(arguments: &[&str], input: &str) -> (String, String) {
    opt_19_unless_it_crashes(arguments, input).expect("opt-19 crashed")
}

fn opt_19_unless_it_crashes(arguments: &[&str], input: &str) -> Option<(String, String)> {
    let mut command = Command::new("opt-19");
    command
        .arg("--disable-symbolication")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    output.status.code()?;
    assert!(output.status.success(), "opt-19 {arguments:?}: {err}\n{input}");
    Some((out, err))
}

/// `LANEC_OPT_SEEDS=1000..5000` runs other programs than the usual ones.
fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("LANEC_OPT_SEEDS") else { return usual };
    let (start, end) = range.split_once("..").expect("a range such as 0..100");
    start.parse().unwrap()..end.parse().unwrap()
}
