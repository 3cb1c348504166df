//! Random programs mean the same to the interpreter before and after they are simplified.
//!
//! `LANEC_PROGRAMS` sets how many of each kind are tried.

mod expressions;
mod locals;

use fastrand::Rng;
use lanec_interp::{Fault, Lane, Machine, Options, Snapshot};
use lanec_ir::Module;

const BUFFER_BYTES: usize = 1024;

/// The text of a function `@f(ptr %out, ptr %in)` as it is written.
struct Writer {
    rng: Rng,
    text: String,
    names: usize,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn line(&mut self, line: String) {
        self.text += &line;
        self.text.push('\n');
    }

    fn value(&mut self, instruction: String) -> String {
        let name = format!("%{}", self.fresh());
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn address(&mut self, base: &str, offset: usize) -> String {
        self.value(format!("getelementptr i8, ptr {base}, i64 {offset}"))
    }
}

/// Mostly the ends of the ranges of lanes of any width, where identities break.
fn data(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < BUFFER_BYTES {
        let (width, near) = (1 << rng.usize(..3), rng.i64(-2..=2));
        let number = [near, near + (1 << (8 * width - 1)), rng.i64(..), 0x3f80_0000][rng.usize(..4)];
        bytes.resize(bytes.len().next_multiple_of(width), 0);
        bytes.extend(&number.to_le_bytes()[..width]);
    }
    bytes
}

/// `None` if the outcome hangs on a choice that the IR leaves open.
fn run(module: &Module, input: &[u8]) -> Result<Option<Snapshot>, Fault> {
    let mut machine = Machine::new(module, Options::default())?;
    let buffers = [machine.allocate("%out", &[0x55; BUFFER_BYTES])?, machine.allocate("%in", input)?];
    machine.call("f", &buffers.map(|buffer| vec![Lane::exact(buffer)]))?;
    Ok((!machine.has_guessed()).then(|| machine.snapshot(buffers[0])))
}

fn simplified(text: &str) -> Module {
    let mut module = lanec_ir::parse(text).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    lanec_ir::verify(&module).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    lanec_simplify::simplify(&mut module).unwrap();
    for index in 0..module.functions.len() {
        let Some(mut body) = module.functions[index].body.take() else { continue };
        lanec_simplify::finish(
            &module,
            &module.functions[index].signature,
            &mut body,
            &lanec_target::Target::X86_64_V3,
        );
        module.functions[index].body = Some(body);
    }
    lanec_ir::verify(&module).unwrap_or_else(|error| panic!("{error:?} after simplifying\n{text}"));
    module
}

fn check_programs(usual_count: u64, write: impl Fn(&mut Writer)) {
    let count = std::env::var("LANEC_PROGRAMS").map_or(usual_count, |count| count.parse().unwrap());
    let mut compared = 0;
    for seed in 0..count {
        let mut writer = Writer { rng: Rng::with_seed(seed), text: String::new(), names: 0 };
        write(&mut writer);
        let (text, after) = (&writer.text, simplified(&writer.text));
        let before = lanec_ir::parse(text).unwrap();
        for _ in 0..3 {
            let input = data(&mut writer.rng);
            let Ok(Some(wanted)) = run(&before, &input) else { continue };
            let outcome = run(&after, &input).map(|got| got.and_then(|got| wanted.first_unrefined(&got)));
            assert!(matches!(outcome, Ok(None)), "seed {seed}: {outcome:?}\n{text}\n{}", lanec_ir::print(&after));
            compared += 1;
        }
    }
    assert!(compared > 2 * count, "only {compared} runs had a defined outcome");
}

#[test]
fn expressions_keep_their_values() {
    check_programs(2500, expressions::write);
}

#[test]
fn locals_loops_and_calls_keep_their_effects() {
    check_programs(600, locals::write);
}
