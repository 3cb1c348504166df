//! Objects and assembly for each system, through that system's linker and unwinder.

mod cases;
mod marks;
mod programs;

use std::process::Command;

/// What a program writes. Panics if it fails.
fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [said, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{said}\n{complaint}", output.status);
    output.stdout
}

fn text_of(command: &mut Command) -> String {
    String::from_utf8(output_of(command)).unwrap()
}
