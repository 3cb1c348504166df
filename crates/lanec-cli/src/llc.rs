//! `lanec llc`: IR text to an object or assembly file.

use crate::arguments::{Arguments, Command};
use crate::failure::Result;
use crate::files::{self, Source};
use crate::{compiling, header};
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::Path;

const COMMAND: Command = Command {
    name: "llc",
    about: "\
Compiles LLVM IR text to an ELF object or to assembly.

Usage: lanec llc [OPTIONS] [FILE|-]
",
    flags: &[
        &[
            ("-o FILE", "The output, or - for standard output [default: the input's name with .s or .o]"),
            ("-filetype=KIND", "asm, obj or null [default: obj if the output ends in .o, and asm otherwise]"),
            ("--header=FILE", "Also write a C header that declares the compiled functions"),
            ("-mtriple=TRIPLE", "The target, such as aarch64-unknown-linux-gnu [default: the module's, or the host's]"),
            ("-march=ARCH", "The architecture alone: x86-64 or aarch64"),
        ],
        compiling::FLAGS,
        &[
            ("-relocation-model=MODEL", "pic, static or dynamic-no-pic; the code is position-independent for each"),
            ("-O2", "Accepted, as are -O0, -O1 and -O3; lanec always optimises"),
            ("-O0", ""),
            ("-O1", ""),
            ("-O3", ""),
            ("-O=LEVEL", ""),
            ("-verify-machineinstrs", ""),
        ],
    ],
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

fn file_type(arguments: &Arguments) -> Result<FileType> {
    let is_named_as_object = arguments.value("o").and_then(|path| Path::new(path).extension()) == Some("o".as_ref());
    match arguments.text("filetype")? {
        Some("obj") => Ok(FileType::Object),
        None if is_named_as_object => Ok(FileType::Object),
        Some("asm") | None => Ok(FileType::Assembly),
        Some("null") => Ok(FileType::Nothing),
        Some(other) => Err(format!("unknown file type `{other}`; use asm, obj or null").into()),
    }
}

fn output_path(arguments: &Arguments, input: &OsStr, file_type: FileType) -> OsString {
    if let Some(path) = arguments.value("o").or((input == "-").then_some(input)) {
        return path.to_owned();
    }
    let is_ir = Path::new(input).extension() == Some("ll".as_ref());
    let mut path = if is_ir { Path::new(input).with_extension("").into() } else { input.to_owned() };
    path.push(if file_type == FileType::Object { ".o" } else { ".s" });
    path
}

fn triple(arguments: &Arguments) -> Result<Option<&str>> {
    match (arguments.text("mtriple")?, arguments.text("march")?) {
        (None, Some("x86-64")) => Ok(Some("x86_64")),
        (None, Some(arch @ ("aarch64" | "arm64"))) => Ok(Some(arch)),
        (None, Some(other)) => Err(format!("unknown architecture `{other}`; a CPU's name goes in -mcpu").into()),
        (triple, _) => Ok(triple),
    }
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let arguments = COMMAND.parse(words)?;
    let (input, file_type, triple) = (arguments.only_file()?, file_type(&arguments)?, triple(&arguments)?);
    let output = output_path(&arguments, input, file_type);
    if let Some(model) = arguments.text("relocation-model")?
        && !matches!(model, "pic" | "static" | "dynamic-no-pic")
    {
        return Err(format!("unknown relocation model `{model}`; use pic, static or dynamic-no-pic").into());
    }
    if [Some(&*output), arguments.value("header")].into_iter().flatten().any(|path| files::are_same(path, input)) {
        return Err(format!("`{}` is the input, and can't also be an output", input.display()).into());
    }
    if file_type == FileType::Object && output == "-" && std::io::stdout().is_terminal() {
        return Err("an object isn't text: name a file with -o, or use -filetype=asm".to_owned().into());
    }
    compiling::with_pipeline(&arguments, |pipeline| {
        let source = Source::read(input)?;
        let mut module = pipeline.read(&source.text).map_err(|error| source.failure(error))?;
        let machine = compiling::machine_for_file(&arguments, triple, &module)?;
        let header = arguments.value("header").map(|path| header::write(&module).map(|text| (path, text)));
        let header = header.transpose().map_err(|error| source.failure(error))?;
        let code = match file_type {
            FileType::Assembly => pipeline.assembly(&mut module, &machine).map(String::into_bytes),
            FileType::Object | FileType::Nothing => pipeline.object(&mut module, &machine),
        };
        let code = code.map_err(|error| source.failure(error))?;
        let mut outputs = Vec::from_iter((file_type != FileType::Nothing).then_some((&*output, &*code)));
        outputs.extend(header.as_ref().map(|(path, text)| (*path, text.as_bytes())));
        // The process is about to end, which frees the module faster.
        std::mem::forget(module);
        files::write(&outputs)
    })
}
