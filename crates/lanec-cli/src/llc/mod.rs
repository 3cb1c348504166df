//! `lanec llc`: IR to an object or assembly file.

mod flags;

use crate::arguments::{Arguments, Command};
use crate::compiling;
use crate::failure::{Result, warn};
use crate::files::{self, Source};
use lanec::{Compiler, Target};
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::Path;

const COMMAND: Command = Command {
    name: "llc",
    about: "\
Compiles LLVM IR, as text or bitcode, to an object or to assembly.

Usage: lanec llc [OPTIONS] [FILE|-]
",
    flags: &[],
    examples: "  lanec llc -mcpu=native kernel.ll -o kernel.o --header kernel.h
  lanec llc -mtriple=aarch64-unknown-linux-gnu -mcpu=neoverse-v2 kernel.ll -o -
  clang -O2 -fenable-matrix -Xclang -disable-llvm-passes -S -emit-llvm kernel.c -o - | lanec llc -o kernel.o
",
};

#[derive(Clone, Copy, PartialEq)]
enum FileType {
    Assembly,
    Object,
    Nothing,
}

fn has_extension(path: &OsStr, extensions: [&str; 2]) -> bool {
    Path::new(path).extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
}

fn file_type(arguments: &Arguments) -> Result<FileType> {
    Ok(match arguments.text("filetype")? {
        Some("obj") => FileType::Object,
        Some("null") => FileType::Nothing,
        None if arguments.value("o").is_some_and(|path| has_extension(path, ["o", "obj"])) => FileType::Object,
        _ => FileType::Assembly,
    })
}

fn output_path(arguments: &Arguments, input: &OsStr, file_type: FileType, target: &Target) -> OsString {
    if let Some(path) = arguments.value("o").or((input == "-").then_some(input)) {
        return path.to_owned();
    }
    let is_ir = has_extension(input, ["ll", "bc"]);
    let mut path = if is_ir { Path::new(input).with_extension("").into() } else { input.to_owned() };
    path.push(".");
    path.push(if file_type == FileType::Object { target.object_extension() } else { "s" });
    path
}

/// `-mtriple` has the last word.
fn with_architecture(compiler: Compiler, arguments: &Arguments) -> Result<Compiler> {
    match arguments.text("march")?.filter(|_| !arguments.has("mtriple")) {
        None => Ok(compiler),
        Some("x86-64") => Ok(compiler.triple("x86_64")),
        Some(arch @ ("aarch64" | "arm64")) => Ok(compiler.triple(arch)),
        Some(other) => Err(format!("unknown architecture `{other}`; a CPU's name goes in -mcpu").into()),
    }
}

fn compile(arguments: &Arguments, compiler: Compiler) -> Result<()> {
    let compiler = flags::apply(arguments, with_architecture(compiler, arguments)?)?;
    let file_type = file_type(arguments)?;
    let input = arguments.only_file()?;
    let (source, module) = Source::read(input, &compiler)?;
    let target = compiler.target(&module)?;
    compiling::warn_of_unused_features(arguments, &target);

    let code_path = (file_type != FileType::Nothing).then(|| output_path(arguments, input, file_type, &target));
    let code_path = code_path.as_deref();
    let header_path = arguments.value("header");
    let named = [Some("-o").zip(code_path), Some("--header").zip(header_path)];
    files::check_outputs(Some(input), &Vec::from_iter(named.into_iter().flatten()))?;
    if file_type == FileType::Object && code_path == Some("-".as_ref()) && std::io::stdout().is_terminal() {
        return Err("an object isn't text: name a file with -o, or use -filetype=asm".to_owned().into());
    }

    let header = header_path.map(|_| source.locate(compiler.header(&module))).transpose()?;
    for (name, why) in header.iter().flat_map(|header| &header.left_out) {
        warn(&format!("the header leaves out {name:?}: {why}"));
    }
    let code = source.locate(match file_type {
        FileType::Assembly => compiler.assembly(module).map(String::into_bytes),
        FileType::Object | FileType::Nothing => compiler.object(module),
    })?;
    let outputs = [code_path.zip(Some(&*code)), header_path.zip(header.as_ref().map(|header| header.text.as_bytes()))];
    files::write(&Vec::from_iter(outputs.into_iter().flatten()))
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let listing = [("--help-list", "Show llc's other flags, and why each is ignored or refused")];
    let arguments = Command { flags: &[&flags::all(), compiling::FLAGS, &listing], ..COMMAND }.parse(words)?;
    if arguments.has("help-list") {
        return files::print(&flags::unlisted());
    }
    compiling::with_compiler(&arguments, |compiler| compile(&arguments, compiler))
}
