//! `lanec run`: calls one function and shows what it computed.

use crate::arguments::{Arguments, Command, split_pair};
use crate::calling::{self, Call, Fill, Native, Slot, npy};
use crate::failure::{Result, printable};
use crate::{compiling, files};
use lanec::Compiler;
use lanec::dynamic::Buffer;
use std::ffi::{OsStr, OsString};

const COMMAND: Command = Command {
    name: "run",
    about: "\
Compiles a function in memory, calls it, and prints its result and the buffers that it wrote.

Usage: lanec run [OPTIONS] FILE [ARGUMENT | NAME=ARGUMENT]...

Arguments:
  3  1.5  0xff           A number
  [1,2,3,4]              A vector or a buffer, in the order of memory
  [[1,2],[3,4]]          A matrix, row by row; it is stored column-major
  a.npy                  A NumPy array, in C or Fortran order
  zeros:4x4  random:64   A buffer of that size
  _                      A buffer of zeros that fits; so is a pointer that is left out
  f32:[1,2]              Any of these with its element type, where the function doesn't show it
",
    flags: &[
        calling::FLAGS,
        &[
            ("--save=NAME=FILE", "Write a parameter's buffer, or `result`, to a .npy file, and don't print it"),
            ("--fortran-order", "Save in Fortran order, not in C order"),
            ("--full", "Print large arrays whole"),
            ("--interpret", "Use the reference interpreter, which reports poison and undefined behaviour"),
            ("--steps=COUNT", "Raise the interpreter's limit on steps"),
        ],
        compiling::FLAGS,
    ],
    examples: "  lanec run examples/multiply.ll '[[1,2],[3,4]]' '[[5,6],[7,8]]'
  lanec run examples/gemm.ll a=a.npy b=b.npy --save c=c.npy
  lanec run examples/kalman.ll --interpret f=random p=random q=random
",
};

/// Each slot to save, with its file.
fn saves<'a>(arguments: &'a Arguments, slots: &[Slot]) -> Result<Vec<(usize, &'a OsStr)>> {
    let save = |pair: &'a OsStr| {
        let slot = |name: &str| slots.iter().rposition(|slot| slot.name.trim_start_matches('%') == name);
        split_pair(pair).and_then(|(name, path)| Some((slot(name.trim_start_matches('%'))?, path))).ok_or_else(|| {
            let names: Vec<_> = slots.iter().map(|slot| slot.name.trim_start_matches('%')).collect();
            format!("--save takes NAME=FILE, not `{}`; the names are {}", pair.display(), names.join(", ")).into()
        })
    };
    arguments.all("save").map(save).collect()
}

fn interpret(call: &mut Call, steps: Option<u64>) -> Result<()> {
    let mut table = Vec::new();
    for Slot { name, array, .. } in &mut call.slots {
        table.push(Buffer { name, lane: array.element.lane, bytes: &mut array.bytes, is_poison: &mut array.is_poison });
    }
    call.source.locate(call.entry.interpret(&mut table, steps))
}

fn execute(arguments: &Arguments, compiler: Compiler, call: &mut Call) -> Result<()> {
    if arguments.has("interpret") {
        return interpret(call, arguments.number("steps")?);
    }
    compiling::warn_of_unused_features(arguments, &compiler.jit_target()?);
    let mut native = Native::new(call, compiler, 1)?;
    native.run(1);
    for (slot, bytes) in call.slots.iter_mut().zip(native.contents()) {
        slot.array.bytes.copy_from_slice(bytes);
    }
    Ok(())
}

fn run(arguments: &Arguments, compiler: Compiler) -> Result<()> {
    let mut call = Call::from_arguments(arguments, &compiler, Fill::Zeros)?;
    let saves = saves(arguments, &call.slots)?;
    let outputs: Vec<_> = saves.iter().map(|&(_, path)| ("--save", path)).collect();
    files::check_outputs(arguments.positional.first().map(|input| &**input), &outputs)?;
    let before: Vec<_> = call.slots.iter().map(|slot| (!slot.is_output).then(|| slot.array.bytes.clone())).collect();
    execute(arguments, compiler, &mut call)?;

    let is_shown = |&(index, slot): &(usize, &Slot)| {
        before[index].as_ref() != Some(&slot.array.bytes) && saves.iter().all(|&(saved, _)| saved != index)
    };
    let shown: Vec<_> = call.slots.iter().enumerate().filter(is_shown).map(|(_, slot)| slot).collect();
    let mut text = String::new();
    for slot in &shown {
        if !slot.is_result || shown.len() > 1 {
            text += &printable(&slot.name);
            text += if slot.array.shape.len() > 1 { " =\n" } else { " = " };
        }
        text += &(slot.array.text(arguments.has("full")) + "\n");
    }
    let is_fortran = arguments.has("fortran-order");
    let saved = saves.iter().map(|&(index, _)| npy::write(&call.slots[index].array, is_fortran));
    let saved = saved.collect::<std::result::Result<Vec<_>, _>>()?;
    files::write(&saves.iter().zip(&saved).map(|(&(_, path), bytes)| (path, &bytes[..])).collect::<Vec<_>>())?;
    files::print(&text)
}

pub fn main(words: Vec<OsString>) -> Result<()> {
    let arguments = COMMAND.parse(words)?;
    calling::on_large_stack(|| compiling::with_compiler(&arguments, |compiler| run(&arguments, compiler)))
}
