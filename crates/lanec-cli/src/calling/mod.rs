//! From a function and the words of a command line to a call that can be made, compiled or interpreted.

mod argument;
mod array;
mod given;
mod guarded;
mod native;
pub mod npy;

pub use array::{Array, shape_name};
pub use given::Fill;
pub use native::{Native, count_flops, on_large_stack};

use crate::arguments::{Arguments, Flag};
use crate::failure::{Failure, Result};
use crate::files::Source;
use argument::{Argument, arrange};
use array::{Element, Order};
use lanec::dynamic::{Entry, Kind};
use lanec::{Compiler, ErrorKind, Module};
use std::ffi::OsString;

pub const FLAGS: &[Flag] = &[
    ("--entry=NAME", "The function to call [default: the only one that is exported, or `kernel`]"),
    ("--row-major", "Lay out the matrices in buffers row after row, as C does, and not column after column"),
];

/// An argument or a part of the result.
pub struct Slot {
    /// `%a`, or `result`.
    pub name: String,
    pub array: Array,
    pub is_result: bool,
    /// Whether the function is known to write it.
    pub is_output: bool,
    align: usize,
}

pub struct Call {
    pub source: Source,
    pub entry: Entry,
    pub slots: Vec<Slot>,
}

impl Call {
    /// The first positional argument is the file. `fill` is for the buffers that the others leave out.
    pub fn from_arguments(arguments: &Arguments, compiler: &Compiler, fill: Fill) -> Result<Self> {
        let (path, words) =
            arguments.positional.split_first().ok_or("no input file was given (see --help)".to_owned())?;
        let order = if arguments.has("row-major") { Order::RowMajor } else { Order::ColumnMajor };
        let (source, module) = Source::read(path, compiler)?;
        let name = arguments.text("entry")?.map(|name| name.trim_start_matches('@'));
        let entry = Entry::new(module, name).map_err(|error| {
            let failure = Failure::in_file(&source.name, &error);
            if error.kind() == ErrorKind::Call { failure.advising("--entry chooses a function") } else { failure }
        })?;
        Self::new(source, entry, words, order, fill)
    }

    /// A call of the module's only function, with random buffers.
    pub fn of_only_function(source: Source, module: Module) -> Result<Self> {
        Self::new(source, Entry::new(module, None)?, &[], Order::ColumnMajor, Fill::Random)
    }

    fn new(source: Source, entry: Entry, words: &[OsString], order: Order, fill: Fill) -> Result<Self> {
        let mut arguments = argument::bind(&entry, words, order, fill)?;
        let slot = |index: usize, argument: &Argument| -> Result<Slot> {
            let name = format!("%{}", argument.param.name());
            let array = argument.array().map_err(|why| format!("in the argument for {name}: {why}"))?;
            source.locate(entry.check_len(index, array.len(), array.element.size()))?;
            let align = array.element.size().max(argument.param.align());
            Ok(Slot { name, array, is_result: false, is_output: argument.param.is_written(), align })
        };
        let mut slots = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            slots.push(slot(index, argument)?);
        }
        slots.extend(result_slots(&entry)?);

        let open: Vec<_> = (0..arguments.len()).filter(|&index| arguments[index].needs_trial()).collect();
        if !open.is_empty() {
            let extents = trial(&source, &entry, &slots, &open)?;
            for index in open {
                arguments[index].extent = arguments[index].extent.max(extents[index]);
                slots[index] = slot(index, &arguments[index])?;
            }
        }
        Ok(Self { source, entry, slots })
    }
}

fn result_slots(entry: &Entry) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    for (index, part) in entry.results().iter().enumerate() {
        let (lane, len) = part.kind.numbers().expect("a result is passed by value");
        let shape = if matches!(part.kind, Kind::Vector(..)) { arrange(len, part.matrix) } else { Vec::new() };
        let name = if entry.results().len() == 1 { "result".to_owned() } else { format!("result.{index}") };
        let array = Array::zeros(Element::holding(lane), shape, Order::ColumnMajor)?;
        slots.push(Slot { name, array, is_result: true, is_output: true, align: 1 });
    }
    Ok(slots)
}

/// The bytes of each slot that the interpreter reaches, when the `open` ones have ample room.
fn trial(source: &Source, entry: &Entry, slots: &[Slot], open: &[usize]) -> Result<Vec<usize>> {
    let contents = |index: usize| (!open.contains(&index)).then_some(&slots[index].array.bytes[..]);
    let table: Vec<_> = (0..slots.len()).map(|index| (&*slots[index].name, contents(index))).collect();
    source.locate(entry.extents(&table)).map_err(|failure| {
        let names = open.iter().map(|&index| &*slots[index].name).collect::<Vec<_>>().join(", ");
        let advice = format!("give a size for {names}, as in zeros:1024 or random:32x32");
        failure.advising(&format!("that was a trial run to size the buffers: {advice}"))
    })
}
