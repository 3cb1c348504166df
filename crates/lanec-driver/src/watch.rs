//! Timing, printing and verifying the stages.

use std::panic::RefUnwindSafe;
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

/// Is told about the stages of each compilation. Their names and the form of their programs may change between
/// releases.
pub trait Observer: Send + Sync + RefUnwindSafe {
    /// Whether the program after this stage is to be printed for [`Observer::program`].
    fn wants_program(&self, _stage: &str) -> bool {
        false
    }

    /// The program after a stage: the whole module, or one function at a time in the later stages.
    fn program(&self, _stage: &str, _text: &str) {}

    /// How long a stage took. One compilation may run a stage many times.
    fn time(&self, _stage: &'static str, _time: Duration) {}
}

/// Tells the observer about the stages, if there is one.
#[derive(Default)]
pub struct Watch<'a> {
    pub observer: Option<&'a dyn Observer>,
}

impl Watch<'_> {
    #[inline]
    pub(crate) fn time<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let timed = self.observer.map(|observer| (observer, Instant::now()));
        let result = work();
        if let Some((observer, start)) = timed {
            observer.time(stage, start.elapsed());
        }
        result
    }

    pub(crate) fn prints(&self, stage: &str) -> bool {
        self.observer.is_some_and(|observer| observer.wants_program(stage))
    }

    pub(crate) fn print(&self, stage: &str, form: Form) {
        if let Some(observer) = self.observer
            && observer.wants_program(stage)
        {
            observer.program(stage, &form.text());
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
