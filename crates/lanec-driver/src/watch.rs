//! Timing, printing and verifying the stages.

use std::time::{Duration, Instant};

/// The program between two stages. A function comes with its name.
#[derive(Clone, Copy)]
pub(crate) enum Form<'a> {
    Ir(&'a lanec_ir::Module),
    Low(&'a str, &'a lanec_lir::Function),
    Assembly(&'a str, &'a str),
}

impl Form<'_> {
    fn fault(self) -> Option<String> {
        match self {
            Self::Ir(module) => module.functions.iter().find_map(|function| {
                let body = function.body.as_ref()?;
                lanec_ir::verify_function(module, &function.signature, body).err().map(|error| error.message)
            }),
            Self::Low(_, function) => function.verify().err(),
            Self::Assembly(..) => None,
        }
    }

    fn text(self) -> String {
        match self {
            Self::Ir(module) => lanec_ir::print(module),
            Self::Low(name, function) => format!("@{name}:\n{function}"),
            Self::Assembly(name, text) => format!("@{name}:\n{text}"),
        }
    }
}

/// Is given a stage's name, and the program after it.
pub type Printer<'a> = &'a (dyn Fn(&str, &str) + 'a);

/// What is to be recorded about the stages. The default records nothing.
#[derive(Default)]
pub struct Watch<'a> {
    /// The stages whose results go to `printer`.
    pub print_after: &'a [&'a str],
    pub printer: Option<Printer<'a>>,
    /// If present, each stage's time is added to it, in the order of their first runs.
    pub times: Option<Vec<(&'static str, Duration)>>,
}

impl Watch<'_> {
    #[inline]
    pub(crate) fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = self.times.is_some().then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.add_time(stage, start.elapsed());
        }
        result
    }

    fn add_time(&mut self, stage: &'static str, time: Duration) {
        let Some(times) = &mut self.times else { return };
        match times.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += time,
            None => times.push((stage, time)),
        }
    }

    pub(crate) fn prints(&self, stage: &str) -> bool {
        self.print_after.contains(&stage)
    }

    pub(crate) fn print(&self, stage: &str, form: Form) {
        if let Some(printer) = self.printer
            && self.prints(stage)
        {
            printer(stage, &form.text());
        }
    }

    /// Prints a stage's result on request, and verifies it in debug builds.
    pub(crate) fn after(&self, stage: &str, form: Form) {
        self.print(stage, form);
        if cfg!(debug_assertions)
            && let Some(fault) = form.fault()
        {
            panic!("the stage `{stage}` left a program that doesn't verify: {fault}");
        }
    }
}
