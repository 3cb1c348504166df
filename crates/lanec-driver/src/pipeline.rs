//! Takes a module through the table of passes, the legaliser and a back end, to an image.

use crate::backend::{self, MakeBackend};
use crate::context::Context;
use crate::frame::{self, ModuleFlags};
use crate::passes::{IR_PASSES, LOW_PASSES, Pass, Unit};
use crate::symbols;
use crate::watch::{Form, Watch};
use crate::{Executable, Explanation, Settings, check_data_layout};
use lanec_codegen::FrameOptions;
use lanec_emit::{Destination, Image, SectionChoices};
use lanec_ir::{Body, Error, Function, Module, Position, Result, SymbolId};
use lanec_target::{Machine, Target};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What became of one function.
pub struct Report {
    pub name: Arc<str>,
    pub target: Target,
    pub expressions: Vec<Explanation>,
    pub loops: Vec<lanec_vectorize::LoopReport>,
    pub code_bytes: usize,
    pub spills: u32,
}

/// One compilation, and whatever is to be recorded about it. The default records nothing.
#[derive(Default)]
pub struct Pipeline<'a> {
    pub watch: Watch<'a>,
    pub settings: Settings,
    /// If present, each compiled function is added to it.
    pub reports: Option<BTreeMap<SymbolId, Report>>,
}

impl Pipeline<'_> {
    /// Reads and verifies IR text.
    pub fn read(&mut self, source: &str) -> Result<Module> {
        let module = self.watch.time("parse", || lanec_ir::parse(source))?;
        self.watch.print("parse", Form::Ir(&module));
        self.watch.time("verify", || lanec_ir::verify(&module))?;
        Ok(module)
    }

    /// Like the other outputs, it needs a verified module, and uses up the bodies of its functions.
    pub fn object(&mut self, module: &mut Module, machine: &Machine) -> Result<Vec<u8>> {
        let image = self.compile(module, machine, Destination::Object, backend::maker(machine.target.arch))?;
        self.watch.time("emit", || image.object())
    }

    pub fn assembly(&mut self, module: &mut Module, machine: &Machine) -> Result<String> {
        let image = self.compile(module, machine, Destination::Assembly, backend::maker(machine.target.arch))?;
        self.watch.time("emit", || image.assembly())
    }

    /// `machine` comes from [`Machine::for_jit`], and `resolve` gives the addresses of the host's symbols.
    pub fn jit(
        &mut self,
        module: &mut Module,
        machine: &Machine,
        resolve: &dyn Fn(&str) -> Option<usize>,
    ) -> Result<Executable> {
        let image = self.compile(module, machine, Destination::Memory, backend::FOR_HOST)?;
        self.watch.time("emit", || image.load(resolve))
    }

    fn compile(
        &mut self,
        module: &mut Module,
        machine: &Machine,
        destination: Destination,
        make_backend: MakeBackend,
    ) -> Result<Image> {
        check_data_layout(module)?;
        self.settings.apply(module);
        self.run_ir_passes(module, machine)?;
        symbols::prepare(module, machine.target.system, destination)?;

        let wants_text = destination == Destination::Assembly || self.watch.prints("codegen");
        let Settings { function_sections, data_sections, .. } = self.settings;
        let sections = SectionChoices { function_sections, data_sections };
        let mut image = Image::new(module, machine, destination, sections, wants_text)?;
        let flags = ModuleFlags::of(module);
        Context::with(|context| {
            for index in defined_functions(module) {
                // An empty body stays behind, so that the function still counts as defined.
                let body = module.functions[index].body.replace(Body::default()).unwrap_or_default();
                let function = &module.functions[index];
                let job = Job {
                    module,
                    flags: &flags,
                    function,
                    machine,
                    target: target_of(function, machine),
                    make_backend,
                };
                let place = module[function.symbol].at;
                self.generate(&job, body, context, &mut image).map_err(|error| with_place(error, place))?;
            }
            Ok(())
        })?;
        if let Some(reports) = &mut self.reports {
            // The others were inlined and dropped along the way.
            reports.retain(|_, report| report.code_bytes > 0);
        }
        image.finish()?;
        Ok(image)
    }

    fn run_ir_passes(&mut self, module: &mut Module, machine: &Machine) -> Result<()> {
        for stage in IR_PASSES.chunk_by(|(first, _), (second, _)| first == second) {
            let name = stage[0].0;
            for (_, pass) in stage {
                let reports = self.reports.as_mut();
                self.watch.time(name, || match pass {
                    Pass::Module(run) => run(module, machine),
                    Pass::Function(run) => for_each_function(module, machine, reports, *run),
                })?;
            }
            self.watch.after(name, Form::Ir(module));
        }
        Ok(())
    }

    /// Takes one function from IR without matrices to machine code in the image.
    fn generate(&mut self, job: &Job, body: Body, context: &mut Context, image: &mut Image) -> Result<()> {
        let Job { module, function, machine, target, .. } = job;
        let name = &*module[function.symbol].name;
        context.most_values = context.most_values.max(body.values.len());
        let backend = context.backend(*target, job.make_backend);
        let legalize = || lanec_legalize::legalize(module, function, &body, machine, target, backend);
        let mut low = self.watch.time("legalize", legalize)?;
        let options = frame::options(module, job.flags, function, &body, target, &mut low)?;
        drop(body);
        self.watch.after("legalize", Form::Low(name, &low));
        for (stage, pass) in LOW_PASSES {
            self.watch.time(stage, || pass(&mut low, target));
            self.watch.after(stage, Form::Low(name, &low));
        }
        check_register_use(function, &low)?;
        image.bind(module, &mut low);
        let label_prefix = image.label_prefix();
        let options = FrameOptions { label_prefix: label_prefix.as_deref(), ..options };
        let compiled = self.watch.time("codegen", || backend.compile(&low, &options))?;
        self.watch.print("codegen", Form::Assembly(name, &compiled.assembly));

        if let Some(reports) = &mut self.reports {
            let report = report_of(reports, module, function, *target);
            report.code_bytes = compiled.code.len();
            report.spills = compiled.spills;
        }
        self.watch.time("emit", || image.add_function(module, function.symbol, &low, compiled))
    }
}

/// Kernels and interrupt handlers are compiled with the vector unit off, and must leave its registers alone.
fn check_register_use(function: &Function, low: &lanec_lir::Function) -> Result<()> {
    let Some(ban) = function.signature.attributes.ban_on_vector_registers() else { return Ok(()) };
    let uses = low
        .blocks
        .iter()
        .flat_map(|block| &block.insts)
        .flat_map(|&value| low[value].args.iter().copied().chain([value]));
    if uses
        .into_iter()
        .all(|value| low[value].ty.class == lanec_lir::Class::Int || low[value].ty == lanec_lir::Ty::VOID)
    {
        return Ok(());
    }
    let message = format!(
        "lanec needs vector registers for this function, which its attributes or target-features forbid with `{ban}`"
    );
    Err(Error::new(Position::NONE, message))
}

/// A function that is ready for the legaliser.
struct Job<'a> {
    module: &'a Module,
    flags: &'a ModuleFlags,
    function: &'a Function,
    machine: &'a Machine,
    target: Target,
    make_backend: MakeBackend,
}

fn for_each_function(
    module: &mut Module,
    machine: &Machine,
    mut reports: Option<&mut BTreeMap<SymbolId, Report>>,
    pass: fn(Unit) -> Result<()>,
) -> Result<()> {
    for index in 0..module.functions.len() {
        let Some(mut body) = module.functions[index].body.take() else { continue };
        let function = &module.functions[index];
        let target = target_of(function, machine);
        let report = reports.as_mut().map(|reports| report_of(reports, module, function, target));
        pass(Unit { module, function, body: &mut body, target: &target, report })?;
        module.functions[index].body = Some(body);
    }
    Ok(())
}

fn defined_functions(module: &Module) -> Vec<usize> {
    (0..module.functions.len()).filter(|&index| module.functions[index].body.is_some()).collect()
}

fn target_of(function: &Function, machine: &Machine) -> Target {
    let attributes = &function.signature.attributes;
    machine.for_function(attributes.text("target-cpu"), attributes.text("target-features"))
}

fn report_of<'a>(
    reports: &'a mut BTreeMap<SymbolId, Report>,
    module: &Module,
    function: &Function,
    target: Target,
) -> &'a mut Report {
    reports.entry(function.symbol).or_insert_with(|| Report {
        name: module[function.symbol].name.clone(),
        target,
        expressions: Vec::new(),
        loops: Vec::new(),
        code_bytes: 0,
        spills: 0,
    })
}

/// The low-level IR has no places, so its errors get their function's.
fn with_place(error: Error, function: Position) -> Error {
    if error.at == Position::NONE { Error { at: function, ..error } } else { error }
}
