//! Writes a schedule as one function of target-neutral IR.
//!
//! The steps between elements are known exactly here, so vectors are written outright: a position that mentions
//! [`Symbol::Lane`] is that of a vector's lanes, and anything that doesn't is a scalar.

mod access;
mod eigen;
mod elements;
mod factor;
mod loops;
mod matrices;
mod memory;
mod nest;
mod qr;
mod records;
mod reduce;
mod small_solve;
mod solve;
mod table;
mod writer;

use crate::schedule::{Action, Blocks, Method, Nest, Step, coalesce, restore};
use crate::stages::{Program, Stage, Storage, Var, Work};
use crate::{Interface, Poly};
use elements::{Context, Point};
use lanec_ir::{Access, Attribute, Body, Constant, Module, Signature, Type, Value};
use lanec_target::Target;
use memory::{Home, Memory};
use records::Batch;
use writer::Writer;

struct Emitter<'a> {
    ir: Writer,
    target: &'a Target,
    program: Program,
    /// By variable: its value, or where its block starts.
    positions: Vec<Poly>,
    /// By variable, for one that runs over blocks: their greatest size.
    block_sizes: Vec<i64>,
    /// By buffer.
    homes: Vec<Home>,
    memory: Memory,
    batch: Batch,
    tables: Vec<table::TableData>,
    /// Counts the stages written so far.
    stage: usize,
    /// Holds the least code of any failure.
    status: Value,
}

/// The function takes the words of the table that [`Interface`] describes.
pub(crate) fn write(
    program: Program,
    steps: &[Step],
    interface: &mut Interface,
    target: &Target,
    workspace: &str,
) -> Module {
    let pointers = |count| std::iter::repeat_n(Type::PTR, count);
    let numbers = interface.given.iter().map(|_| Type::I64);
    let params: Vec<_> = pointers(interface.arguments.len()).chain(numbers).chain(pointers(2)).collect();
    let mut signature = Signature::new(Type::I64, params.iter().copied());
    for (_, attributes) in signature.params.iter_mut().filter(|(ty, _)| *ty == Type::PTR) {
        attributes.0.push(Attribute::Word("noalias".into()));
    }
    signature.params[params.len() - 2].1.0.push(Attribute::Text(workspace.into(), None));
    let mut module = Module::default();
    let function = module.add_function("work", signature, None);

    let mut ir = Writer::new(Body::new(params.iter().copied()), interface.arguments.len());
    let mut constants = vec![None; program.constants.len()];
    let home = |storage: &Storage| match *storage {
        Storage::Argument(number) => Home::At(Value::new(number)),
        Storage::Constant(number) => Home::At(*constants[number].get_or_insert_with(|| {
            let symbol = module.add_table(&format!("constant.{number}"), &program.constants[number]);
            ir.body.add_constant(Type::PTR, Constant::Symbol(symbol))
        })),
        Storage::Temporary(_) | Storage::Record => Home::Nowhere,
    };
    let homes = program.buffers.iter().map(|buffer| &buffer.storage).map(home).collect();
    let mut emitter = Emitter {
        status: ir.alloca(8),
        ir,
        target,
        positions: vec![Poly::ZERO; program.extents.len()],
        block_sizes: vec![0; program.extents.len()],
        homes,
        memory: Memory::new(Value::new(params.len() - 1)),
        batch: Batch::NONE,
        tables: Vec::new(),
        stage: 0,
        program,
    };
    let success = emitter.ir.bits(Type::I64, Interface::SUCCESS);
    emitter.ir.raw().store(success, emitter.status, Access::aligned(8));
    emitter.steps(steps);
    let status = emitter.ir.raw().load(Type::I64, emitter.status, Access::aligned(8));
    emitter.ir.raw().ret(Some(status));

    interface.scratch_bytes = emitter.memory.scratch_bytes;
    mark_as_scheduled(&mut module, &mut emitter.ir.body, &emitter.ir.latches);
    module.functions[function].body = Some(emitter.ir.finish());
    module
}

/// Tells the loop passes to leave the loops that end in these branches as they are.
pub fn mark_as_scheduled(module: &mut Module, body: &mut Body, latches: &[Value]) {
    if latches.is_empty() {
        return;
    }
    let hint = module.metadata.add(|_| "!{!\"llvm.loop.isvectorized\", i32 1}".into());
    let hints = module.metadata.add(|own| format!("distinct !{{!{own}, !{hint}}}"));
    for &latch in latches {
        body[latch].attach("llvm.loop", hints);
    }
}

impl Emitter<'_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            for (buffer, windows) in &step.born {
                self.give_home(*buffer, windows);
            }
            match &step.action {
                Action::Stage(stage) => self.alone(stage),
                Action::Lanes(lanes) => self.across_lanes(lanes),
                Action::Blocks(blocks) => self.blocks(blocks),
                Action::Repeat(stage, body) => self.repeat(stage, body),
            }
            step.dead.iter().for_each(|&buffer| self.free_home(buffer));
        }
    }

    fn alone(&mut self, stage: &Stage) {
        if let Work::Factor(factor) = &stage.work {
            let is_small = crate::schedule::is_small_factor(&self.program, factor);
            return self.factor(stage, factor, is_small);
        }
        let saved = coalesce(&mut self.program, stage);
        match Method::choose(&self.program, stage, self.target).0 {
            Method::Nest(nest) => self.nest(stage, &nest),
            Method::Matrices(matrices) => self.matrices(stage, &matrices),
        }
        restore(&mut self.program, saved);
    }

    /// Runs `write` with the variable's loop cut down to this part of it.
    fn within(&mut self, var: Var, start: &Poly, extent: Poly, write: impl FnOnce(&mut Self)) {
        let position = &self.positions[var.index()] + start;
        let position = std::mem::replace(&mut self.positions[var.index()], position);
        let extent = std::mem::replace(&mut self.program[var], extent);
        write(self);
        self.positions[var.index()] = position;
        self.program[var] = extent;
    }

    /// Runs `write` for each combination of the variables.
    fn for_all(&mut self, vars: &[Var], write: &mut dyn FnMut(&mut Self)) {
        let Some((&var, inner)) = vars.split_first() else { return write(self) };
        let extent = self.program[var].clone();
        self.each(&Poly::ZERO..&extent, false, &mut |this, index| {
            this.within(var, index, Poly::ONE, |this| this.for_all(inner, write));
        });
    }

    fn blocks(&mut self, &Blocks { var, size, has_product, ref body }: &Blocks) {
        let extent = self.program[var].clone();
        self.block_sizes[var.index()] = size;
        if has_product || size == 1 || extent.fixed().is_some() {
            return self.pieces(&extent, &[size, 1], &mut |this, start, len| {
                this.within(var, start, Poly::new(len), |this| this.steps(body));
            });
        }
        self.fold(&Poly::ZERO..&extent, size, Vec::new(), &mut |this, start, state| {
            let len = this.ir.least(&(&extent - start), &Poly::new(size));
            this.within(var, start, len, |this| this.steps(body));
            state
        });
    }

    fn repeat(&mut self, stage: &Stage, body: &[Step]) {
        let Work::Repeat { count, trip, .. } = stage.work else { unreachable!("it is a loop") };
        let mut context = self.context(stage, &Nest::default());
        let count = self.element(&mut context, count, &Point::single(1));
        let count = self.ir.body.splat(count).map_or(count.into(), |bits| Poly::new((bits as i64).max(0)));
        self.each(&Poly::ZERO..&count, false, &mut |this, index| {
            this.within(trip, index, Poly::ONE, |this| this.steps(body));
        });
    }

    fn context<'s>(&mut self, stage: &'s Stage, nest: &Nest) -> Context<'s> {
        self.stage += 1;
        Context::new(&self.program, stage, nest)
    }
}
