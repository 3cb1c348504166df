//! Runs the stages in order. Each goes through [`Pipeline::run`], which times it, and its result through
//! [`Pipeline::after`], which prints it on request and verifies it in debug builds.

use crate::backend::{self, Backend, MakeBackend};
use crate::symbols::{self, Destination};
use crate::{Executable, Explanation, Form, Stage};
use lanec_codegen::Compiled;
use lanec_emit::Image;
use lanec_ir::{Body, Error, Function, Module, Result};
use lanec_target::{Machine, Target};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// What became of one function.
pub struct Report {
    pub name: Arc<str>,
    pub target: Target,
    pub expressions: Vec<Explanation>,
    pub code_bytes: usize,
    pub spills: u32,
}

type Printer<'a> = &'a mut dyn FnMut(Stage, Form);

/// One compilation, and whatever is to be recorded about it. The default records nothing.
#[derive(Default)]
pub struct Pipeline<'a> {
    /// The stages whose results go to `printer`.
    pub print_after: &'a [Stage],
    pub printer: Option<Printer<'a>>,
    /// If present, each stage's time is added to it.
    pub times: Option<[Duration; Stage::ALL.len()]>,
    /// If present, each compiled function is added to it.
    pub reports: Option<Vec<Report>>,
    /// About the largest frame of any function so far.
    pub stack_bytes: u64,
}

impl Pipeline<'_> {
    /// Reads and verifies IR text.
    pub fn read(&mut self, source: &str) -> Result<Module> {
        let module = self.run(Stage::Parse, || lanec_ir::parse(source))?;
        self.print(Stage::Parse, Form::Ir(&module));
        self.run(Stage::Verify, || lanec_ir::verify(&module))?;
        Ok(module)
    }

    /// Like the other outputs, it needs a verified module, and uses up the bodies of its functions.
    pub fn object(&mut self, module: &mut Module, machine: &Machine) -> Result<Vec<u8>> {
        let image = self.compile(module, machine, Destination::Object, backend::maker(machine.target.arch))?;
        self.run(Stage::Emit, || image.object())
    }

    pub fn assembly(&mut self, module: &mut Module, machine: &Machine) -> Result<String> {
        let image = self.compile(module, machine, Destination::Assembly, backend::maker(machine.target.arch))?;
        self.run(Stage::Emit, || image.assembly())
    }

    /// `machine` comes from [`Machine::for_jit`], and `resolve` gives the addresses of the host's symbols.
    pub fn jit(
        &mut self,
        module: &mut Module,
        machine: &Machine,
        resolve: &dyn Fn(&str) -> Option<usize>,
    ) -> Result<Executable> {
        let image = self.compile(module, machine, Destination::Memory, backend::FOR_HOST)?;
        self.run(Stage::Emit, || image.load(resolve))
    }

    fn compile(
        &mut self,
        module: &mut Module,
        machine: &Machine,
        destination: Destination,
        make_backend: MakeBackend,
    ) -> Result<Image> {
        self.run(Stage::Simplify, || lanec_simplify::simplify(module))?;
        self.run(Stage::Simplify, || lanec_simplify::regroup_reductions(module, machine));
        self.after(Stage::Simplify, Form::Ir(module));
        symbols::prepare(module, destination)?;

        let first_report = self.reports.as_ref().map_or(0, Vec::len);
        let mut defined = Vec::with_capacity(module.functions.len());
        for index in 0..module.functions.len() {
            let Some(mut body) = module.functions[index].body.take() else { continue };
            let function = &module.functions[index];
            let attributes = &function.signature.attributes;
            let target = machine.for_function(attributes.text("target-cpu"), attributes.text("target-features"));
            let mut expressions = Vec::new();
            let explain = self.reports.is_some().then_some(&mut expressions);
            self.run(Stage::Matrix, || lanec_matrix::lower(module, function, &mut body, &target, explain))?;
            if let Some(reports) = &mut self.reports {
                let name = module[function.symbol].name.clone();
                reports.push(Report { name, target, expressions, code_bytes: 0, spills: 0 });
            }
            module.functions[index].body = Some(body);
            defined.push((index, target));
        }
        self.after(Stage::Matrix, Form::Ir(module));

        let mut image = self.run(Stage::Emit, || Image::new(module, machine.target.arch))?;
        let wants_text = destination == Destination::Assembly || self.print_after.contains(&Stage::Codegen);
        let label_stem = wants_text.then(|| image.label_stem());
        let mut current = (machine.target, make_backend(machine.target));
        for (number, (index, target)) in defined.into_iter().enumerate() {
            if current.0 != target {
                current = (target, make_backend(target));
            }
            // An empty body stays behind, so that the function still counts as defined.
            let body = module.functions[index].body.replace(Body::default()).unwrap_or_default();
            let function = &module.functions[index];
            let prefix = label_stem.as_ref().map(|stem| format!("{stem}{number}"));
            let compiled = self
                .generate(module, function, body, (&target, &mut *current.1), prefix.as_deref())
                .map_err(|error| Error { at: placed(error.at, module[function.symbol].at), ..error })?;
            if let Some(reports) = &mut self.reports {
                let report = &mut reports[first_report + number];
                (report.code_bytes, report.spills) = (compiled.code.len(), compiled.spills);
            }
            self.run(Stage::Emit, || image.add_function(function.symbol, compiled))?;
        }
        image.finish()?;
        Ok(image)
    }

    /// Takes one function from IR without matrices to machine code.
    fn generate(
        &mut self,
        module: &Module,
        function: &Function,
        body: Body,
        (target, backend): (&Target, &mut dyn Backend),
        assembly_prefix: Option<&str>,
    ) -> Result<Compiled> {
        let name = &*module[function.symbol].name;
        let mut low =
            self.run(Stage::Legalize, || lanec_legalize::legalize(module, function, &body, target, backend))?;
        drop(body);
        self.after(Stage::Legalize, Form::Low(name, &low));
        self.run(Stage::Optimize, || lanec_lir::passes::optimize(&mut low, target));
        self.after(Stage::Optimize, Form::Low(name, &low));
        let compiled = self.run(Stage::Codegen, || backend.compile(&low, assembly_prefix))?;
        let slots: u64 = low.slots.iter().map(|slot| u64::from(slot.bytes)).sum();
        self.stack_bytes = self.stack_bytes.max(slots + u64::from(compiled.spills * target.vector_bytes()));
        self.print(Stage::Codegen, Form::Assembly(name, &compiled.assembly));
        Ok(compiled)
    }

    #[inline]
    fn run<T>(&mut self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let start = self.times.is_some().then(Instant::now);
        let result = work();
        if let (Some(times), Some(start)) = (&mut self.times, start) {
            times[stage as usize] += start.elapsed();
        }
        result
    }

    fn after(&mut self, stage: Stage, form: Form) {
        self.print(stage, form);
        if cfg!(debug_assertions)
            && let Some(fault) = form.fault()
        {
            panic!("the stage `{}` left a program that doesn't verify: {fault}", stage.name());
        }
    }

    fn print(&mut self, stage: Stage, form: Form) {
        if let Some(printer) = &mut self.printer
            && self.print_after.contains(&stage)
        {
            printer(stage, form);
        }
    }
}

/// The low-level IR has no places, so its errors get their function's.
fn placed(at: lanec_ir::Position, function: lanec_ir::Position) -> lanec_ir::Position {
    if at == lanec_ir::Position::NONE { function } else { at }
}
