//! `lanec opt`: matrix intrinsics to vector IR, with opt's command line.

use crate::arguments::{Arguments, Command};
use crate::failure::{self, Result};
use crate::files::{self, Source};
use lanec::opt::{self, Context, Options, PASS, Remark};
use lanec::{Compiler, Module};
use std::ffi::{OsStr, OsString};

const COMMAND: Command = Command {
    name: "opt",
    about: "\
Lowers matrix intrinsics to vector IR, as opt -passes=lower-matrix-intrinsics does.

Usage: lanec opt -S [OPTIONS] [FILE|-]
",
    flags: &[&[
        ("-S", "Write IR text; lanec writes no bitcode"),
        ("-o FILE", "The output, or - for standard output [default: -]"),
        ("-disable-output", "Write no IR"),
        ("-passes=LIST", "lower-matrix-intrinsics, lower-matrix-intrinsics<minimal> or verify; also -p"),
        ("-p LIST", ""),
        ("-mtriple=TRIPLE", "The target, which sets the vector width [default: the module's]"),
        ("-mcpu=CPU", "The CPU of each function that names none"),
        ("-mattr=LIST", "Features to add to each function, such as +avx2"),
        ("-matrix-allow-contract[=BOOL]", "Use llvm.fmuladd even without the contract flag"),
        ("-matrix-default-layout=LAYOUT", "column-major or row-major [default: column-major]"),
        ("-fuse-matrix[=BOOL]", "Fuse multiplies with transposes, loads and stores [default: true]"),
        ("-force-fuse-matrix[=BOOL]", "Fuse even where the operands fit in registers"),
        ("-fuse-matrix-tile-size=N", "The side of a fused multiply's tiles [default: 4]"),
        ("-fuse-matrix-use-loops[=BOOL]", "Loop over the tiles, where their size divides each dimension"),
        ("-verify-matrix-shapes[=BOOL]", "Fail if a value is used with two shapes"),
        ("-matrix-print-after-transpose-opt[=BOOL]", "Show each function once its transposes are simplified"),
        ("-pass-remarks=REGEX", "Describe each matrix expression, if this matches the pass's name"),
        ("-pass-remarks-output=FILE", "Write those descriptions as YAML"),
        ("-pass-remarks-filter=REGEX", ""),
        ("-pass-remarks-format=FORMAT", ""),
        ("-pass-remarks-missed=REGEX", ""),
        ("-pass-remarks-analysis=REGEX", ""),
        ("-verify-each[=BOOL]", ""),
        ("-verify-dom-info[=BOOL]", ""),
        ("-verify-loop-info[=BOOL]", ""),
        ("-verify-analysis-invalidation[=BOOL]", ""),
        ("-f", ""),
    ]],
    examples: "  lanec opt -passes=lower-matrix-intrinsics -S kernel.ll -o lowered.ll
  lanec opt -p lower-matrix-intrinsics -mtriple=aarch64 -pass-remarks=matrix -disable-output kernel.ll
",
};

/// For each run of the lowering, whether it is the minimal one. Every module is verified, so `verify` adds nothing.
fn lowerings(arguments: &Arguments) -> Result<Vec<bool>> {
    let pipeline = [arguments.list("passes"), arguments.list("p")].join(",");
    let mut runs = Vec::new();
    for name in pipeline.split_inclusive([',', '(', ')']) {
        match name.trim_end_matches([',', ')']).trim() {
            "" | "module(" | "function(" | "verify" | "verify<domtree>" | "verify<loops>" => {}
            PASS | "lower-matrix-intrinsics<>" | "lower-matrix-intrinsics<no-minimal>" => runs.push(false),
            "lower-matrix-intrinsics<minimal>" => runs.push(true),
            other => {
                let other = other.trim_end_matches('(');
                return Err(
                    format!("there is no pass `{other}`; lanec opt has {PASS}, {PASS}<minimal> and verify").into()
                );
            }
        }
    }
    Ok(runs)
}

/// Whether the option is given, with a pattern that matches the pass.
fn selects_pass(arguments: &Arguments, option: &str) -> Result<Option<bool>> {
    let matches = |pattern| match regex_lite::Regex::new(pattern) {
        Ok(regex) => Ok(regex.is_match(PASS)),
        Err(error) => Err(format!("`-{option}` takes a regular expression, not `{pattern}`: {error}")),
    };
    Ok(arguments.text(option)?.map(matches).transpose()?)
}

fn options(arguments: &Arguments) -> Result<Options> {
    let defaults = Options::default();
    let row_major = match arguments.text("matrix-default-layout")? {
        None | Some("column-major") => false,
        Some("row-major") => true,
        Some(other) => return Err(format!("unknown layout `{other}`; use column-major or row-major").into()),
    };
    let tile_size = arguments.number::<u32>("fuse-matrix-tile-size")?.map_or(Ok(defaults.tile_size), TryInto::try_into);
    Ok(Options {
        row_major,
        tile_size: tile_size.map_err(|_| "`-fuse-matrix-tile-size` must be at least 1".to_owned())?,
        allow_contract: arguments.switch("matrix-allow-contract", defaults.allow_contract)?,
        fuse: arguments.switch("fuse-matrix", defaults.fuse)?,
        force_fusion: arguments.switch("force-fuse-matrix", defaults.force_fusion)?,
        tile_loops: arguments.switch("fuse-matrix-use-loops", defaults.tile_loops)?,
        verify_shapes: arguments.switch("verify-matrix-shapes", defaults.verify_shapes)?,
        print_after_transposes: arguments
            .switch("matrix-print-after-transpose-opt", defaults.print_after_transposes)?,
        ..defaults
    })
}

fn read(arguments: &Arguments) -> Result<(Source, Module)> {
    let (source, mut module) = Source::read(arguments.only_file()?, &Compiler::new())?;
    let (triple, cpu) = (arguments.text("mtriple")?, arguments.text("mcpu")?);
    if cpu == Some("native") {
        let message = "`lanec opt` writes the CPU's name into the IR: give one such as x86-64-v3, not native";
        return Err(message.to_owned().into());
    }
    opt::prepare(&mut module, &Context { file: Some(&source.name), triple, cpu, features: &arguments.list("mattr") });
    Ok((source, module))
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let arguments = COMMAND.parse(words)?;
    let (runs, options) = (lowerings(&arguments)?, options(&arguments)?);
    if let Some(format) = arguments.text("pass-remarks-format")?.filter(|&format| format != "yaml") {
        return Err(format!("remarks are written only as yaml, not as `{format}`").into());
    }
    let shows_remarks = selects_pass(&arguments, "pass-remarks")? == Some(true);
    let remarks_file = arguments.value("pass-remarks-output");
    let saves_remarks = remarks_file.is_some() && selects_pass(&arguments, "pass-remarks-filter")? != Some(false);

    let (source, mut module) = read(&arguments)?;
    let mut yaml = String::new();
    for minimal in runs {
        let options = Options { minimal, remarks: shows_remarks || saves_remarks, ..options };
        let report;
        (module, report) = source.locate(opt::lower(module, &options))?;
        let shown = report.remarks.iter().filter(|_| shows_remarks).map(|remark| format!("{remark}\n"));
        failure::note(&failure::printable(&(report.dumps + &shown.collect::<String>())));
        yaml.extend(report.remarks.iter().filter(|_| saves_remarks).map(Remark::yaml));
    }

    // This comes last so that a command that is run for its remarks shows them.
    let output = arguments.value("o").unwrap_or(OsStr::new("-"));
    let is_wanted = !arguments.has("disable-output") && output != "/dev/null";
    if is_wanted && !arguments.has("S") {
        return Err("lanec writes no bitcode: add -S for text, or -disable-output".to_owned().into());
    }
    if let Some(remarks_file) = remarks_file {
        // The IR may replace its own input, but the remarks may not.
        files::check_outputs(Some(arguments.only_file()?), &[("-pass-remarks-output", remarks_file)])?;
        if is_wanted && output != "-" {
            files::check_outputs(None, &[("-o", output), ("-pass-remarks-output", remarks_file)])?;
        }
    }
    let text = is_wanted.then(|| module.to_string());
    // The process is about to end, which frees the module faster.
    std::mem::forget(module);
    let outputs =
        [text.as_ref().map(|text| (output, text.as_bytes())), remarks_file.map(|path| (path, yaml.as_bytes()))];
    files::write(&Vec::from_iter(outputs.into_iter().flatten()))
}
