//! A piece of IR with the interpreter's results for it, ready to be compared with compiled code.

use crate::Platform;
use crate::compile::{self, Compilers};
use crate::data::Data;
use crate::directives::{Claim, Directives};
use crate::entry::{Entry, Parameter, caller_name};
use crate::failure::{FailureKind, Result};
use crate::reference::{self, Memory, Trial};
use crate::runner::{Buffer, Call, Runner};
use lanec_interp::Lane;
use lanec_ir::Scalar;
use lanec_ir::bits::little_endian;
use lanec_target::System;

/// Half have wild floats, and half end at a guard page where the others start at one.
const TRIALS: usize = 8;

pub struct Case {
    text: String,
    directives: Directives,
    entries: Vec<Entry>,
    trials: Vec<Trial>,
    /// Whether a call can change what the next one sees.
    has_variables: bool,
}

impl Case {
    pub fn new(text: &str) -> Result<Self> {
        Self::with_data(text, 0, TRIALS)
    }

    /// Runs each function `count` times, on data that depends on `seed`.
    pub fn with_data(text: &str, seed: u64, count: usize) -> Result<Self> {
        let directives = Directives::parse(text).map_err(|message| FailureKind::Invalid.because(message))?;
        let mut case = Self { text: text.into(), directives, entries: vec![], trials: vec![], has_variables: false };
        if case.platforms().iter().all(|&platform| case.refusal(platform).is_some()) {
            return Ok(case);
        }
        compile::catch_panic(|| {
            let module = compile::read(text).map_err(|error| FailureKind::Invalid.at(text, error))?;
            case.has_variables = module.globals.iter().any(|global| !global.is_constant);
            case.entries = Entry::all(&module, &case.directives);
            if case.entries.is_empty() {
                return Err(FailureKind::Invalid.because("it defines no externally visible function"));
            }
            case.trials = reference::trials(text, &module, &case.entries, seed, count)?;
            Ok(case)
        })?
    }

    /// The platforms that a text is meant for.
    pub fn platforms_of(text: &str) -> Vec<Platform> {
        Directives::parse(text).map_or(Platform::ALL.into(), |directives| directives.platforms().into())
    }

    pub fn platforms(&self) -> &[Platform] {
        self.directives.platforms()
    }

    /// How many of the bytes that the calls touch are compared, and how many the IR leaves open.
    pub fn compared_and_open_bytes(&self) -> (usize, usize) {
        let buffers = self.trials.iter().flat_map(|trial| &trial.buffers);
        let (all, open) = buffers
            .fold((0, 0), |(all, open), buffer| (all + buffer.footprint.range.len(), open + buffer.after.open_bytes()));
        (all - open, open)
    }

    fn refusal(&self, platform: Platform) -> Option<&str> {
        self.directives.claims(platform.on_linux()).find(|claim| claim.0 == Claim::Refused).map(|claim| claim.2)
    }

    /// Compiles it with lanec, runs it, and checks what its comments claim.
    pub fn check(&self, platform: Platform) -> Result<()> {
        let outcome = self.run(platform, Compilers::default());
        match (self.refusal(platform), outcome) {
            (None, outcome) => outcome.and_then(|()| self.check_assembly(platform)),
            (Some(words), Err(failure)) if failure.kind == FailureKind::Refused => {
                let is_named = failure.message.lines().next().is_some_and(|line| line.contains(words));
                is_named.then_some(()).ok_or_else(|| FailureKind::Unexpected.because(failure))
            }
            (Some(_), Err(failure)) => Err(failure),
            (Some(_), Ok(())) => Err(FailureKind::Unexpected.because("it compiles")),
        }
    }

    /// Compares compiled code with the interpreter.
    pub fn run(&self, platform: Platform, compilers: Compilers) -> Result<()> {
        let mut objects = vec![compilers.callee.object(platform, &self.text)?];
        let callers: String = self.entries.iter().filter_map(|entry| entry.caller.as_deref()).collect();
        if !callers.is_empty() {
            objects.push(compilers.caller.object(platform, &callers)?);
        }
        self.run_objects(platform, &objects)
    }

    /// Compares the code in these objects with the interpreter.
    pub fn run_objects(&self, platform: Platform, objects: &[Vec<u8>]) -> Result<()> {
        let library =
            (platform.system() == System::MacOs).then(|| crate::tools::dylib(platform, objects)).transpose()?;
        let objects = if library.is_some() { library.as_slice() } else { objects };
        Runner::with(platform, |runner| {
            for (index, trial) in self.trials.iter().enumerate() {
                if index == 0 || self.has_variables {
                    runner.link(objects)?;
                }
                let entry = &self.entries[trial.entry];
                self.compare(runner, entry, trial).map_err(|failure| {
                    failure.kind.because(format_args!("@{}, trial {}: {}", entry.name, trial.number, failure.message))
                })?;
            }
            Ok(())
        })
    }

    fn compare(&self, runner: &mut Runner, entry: &Entry, trial: &Trial) -> Result<()> {
        let name = if entry.caller.is_some() { &caller_name(&entry.name) } else { &entry.name };
        let buffers = trial.buffers.iter().map(|memory| Buffer { bytes: &memory.before, footprint: &memory.footprint });
        let call = Call {
            name,
            through_table: entry.caller.is_some(),
            placement: trial.placement,
            buffers: buffers.collect(),
        };
        for ((left, memory), parameter) in runner.call(&call)?.iter().zip(&trial.buffers).zip(&entry.parameters) {
            let mut got = memory.before.clone();
            got[memory.footprint.range.clone()].copy_from_slice(left);
            if let Some(offset) = memory.after.first_mismatch(&got) {
                return Err(FailureKind::Wrong.because(describe(parameter, memory, &got, offset)));
            }
        }
        Ok(())
    }

    fn check_assembly(&self, platform: Platform) -> Result<()> {
        let claims: Vec<_> = self.directives.claims(platform).collect();
        let assembly = if claims.is_empty() { String::new() } else { compile::assembly(platform, &self.text)? };
        for (claim, function, text) in claims {
            let lines = instructions(&assembly, function);
            let count = lines.iter().filter(|line| line.contains(text)).count();
            let holds = match claim {
                Claim::Has => count > 0,
                Claim::Once => count == 1,
                Claim::Lacks | Claim::Refused => count == 0 && !lines.is_empty(),
            };
            if !holds {
                let listing = lines.iter().take(200).fold(String::new(), |all, line| all + "\n  " + line);
                let place = function.map_or("the file".into(), |name| format!("@{name}"));
                return Err(
                    FailureKind::Unexpected.because(format_args!("{place} has `{text}` {count} times:{listing}"))
                );
            }
        }
        Ok(())
    }
}

/// The instructions of one function, or of all, with single spaces.
fn instructions(assembly: &str, function: Option<&str>) -> Vec<String> {
    let is_label = |line: &str, name| line.strip_suffix(':').is_some_and(|label| label.trim_matches('"') == name);
    let lines = assembly.lines().map(str::trim).skip_while(|line| function.is_some_and(|name| !is_label(line, name)));
    let lines = lines.take_while(|line| function.is_none() || !line.starts_with(".size"));
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('.') && !line.ends_with(':'));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// The elements from the first wrong one on, as wanted and as found.
fn describe(parameter: &Parameter, memory: &Memory, got: &[u8], offset: usize) -> String {
    let element = match (parameter.ty.element(), &parameter.data) {
        (Some(Scalar::Ptr(_)), Data::Float(element) | Data::Small(element)) => *element,
        (Some(element), _) if matches!(element.bits(), 8 | 16 | 32 | 64) && !matches!(element, Scalar::Ptr(_)) => {
            element
        }
        _ => Scalar::Int(32),
    };
    let size = element.bits() as usize / 8;
    let start = offset - offset % size;
    let show = |bytes: &[u8]| {
        let each = bytes[start..].chunks(size).take(4).map(|bytes| {
            let bits = little_endian(bytes);
            let number = Lane::exact(bits).to_f64(element).map(|number| format!(" ({number:.7e})"));
            format!("{bits:0width$x}{}", number.unwrap_or_default(), width = size * 2)
        });
        each.collect::<Vec<_>>().join(" ")
    };
    let name = &parameter.name;
    let wanted = show(&memory.after.bytes());
    format!(
        "byte {offset} of {name} differs\n  from byte {start}, wanted {wanted}\n  from byte {start}, got    {}",
        show(got)
    )
}
