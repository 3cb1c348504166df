//! Replaces each instruction that has a shape by code on its columns, or on its rows under the row-major layout.
//! Both are called lines here.
//!
//! Dot products go first, then the multiplies that fuse with a neighbour, then all the rest in reverse postorder.
//! Last, each value that something still uses whole is joined up again.

mod alias;
mod dot;
mod flow;
mod fusion;
mod memory;
mod multiply;
mod tiles;

pub use tiles::UnrollNodes;

use crate::Options;
use crate::editor::Editor;
use crate::shapes::{Kind, Shape, Shapes};
use crate::target::{DataLayout, Target};
use flow::Flow;
use lanec_ir::{Flags, Module, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// What lies outside the body being lowered.
pub struct Context<'a> {
    pub module: &'a mut Module,
    /// The function's place in the module.
    pub index: usize,
    pub options: &'a Options,
    pub layout: &'a DataLayout,
    pub hints: &'a mut UnrollNodes,
}

/// Operations on whole registers, as remarks report them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub stores: u64,
    pub loads: u64,
    pub compute: u64,
    pub transposes: u64,
}

pub struct Lowered {
    pub shape: Shape,
    pub counts: Counts,
    /// None for a store, or for a transpose that its only user has absorbed.
    lines: Vec<Value>,
}

pub struct Lowering<'a> {
    pub context: Context<'a>,
    pub editor: Editor,
    pub lowered: FxHashMap<Value, Lowered>,
    /// The keys of `lowered`, oldest first.
    pub order: Vec<Value>,
    shapes: Shapes,
    target: Target,
    flow: Flow,
    /// Loads that stay whole.
    flat: FxHashSet<Value>,
}

impl<'a> Lowering<'a> {
    pub fn new(context: Context<'a>, editor: Editor, shapes: Shapes) -> Self {
        let target = Target::of(context.module, &context.module.functions[context.index]);
        let flow = Flow::new(&editor.body);
        let lowered = FxHashMap::default();
        let flat = FxHashSet::default();
        Self { context, editor, lowered, order: Vec::new(), shapes, target, flow, flat }
    }

    pub fn run(&mut self) -> Result<()> {
        let body = &self.editor.body;
        let insts = self.flow.cfg.order.iter().flat_map(|&block| &body[block].insts);
        let shaped: Vec<(Value, Kind)> =
            insts.filter_map(|&value| Some((value, self.shapes.get(value).and(Kind::of(body, value))?))).collect();
        let multiplies = shaped.iter().filter_map(|&(value, kind)| match kind {
            Kind::Multiply(left, right) => Some((value, left, right)),
            _ => None,
        });
        let Options { row_major, fuse, minimal, .. } = *self.context.options;
        for (value, left, right) in multiplies.clone() {
            if !row_major && left.rows == 1 && right.columns == 1 {
                self.reduce_dot_product(value)?;
            }
        }
        if fuse && !minimal {
            self.fuse(multiplies, &shaped)?;
        }
        for &(value, kind) in &shaped {
            if !self.editor.is_removed(value) && !self.flat.contains(&value) && !self.lowered.contains_key(&value) {
                self.editor.write_before(value);
                self.lower(value, kind)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Editor> {
        self.order.iter().for_each(|&value| self.editor.remove(value));
        for value in self.order {
            if let Some(lowered) = self.lowered.remove(&value).filter(|_| self.editor.uses(value) > 0) {
                self.editor.write_before(value);
                let whole = self.editor.concatenate(lowered.lines)?;
                self.editor.replace(value, whole);
            }
        }
        self.editor.commit();
        Ok(self.editor)
    }

    fn lower(&mut self, value: Value, kind: Kind) -> Result<()> {
        let shape = self.shapes.get(value).expect("only values with a shape are lowered");
        match kind {
            Kind::Multiply(left, right) => self.lower_multiply(value, left, right, None),
            Kind::Transpose(operand) => self.lower_transpose(value, operand),
            Kind::ElementWise => self.lower_element_wise(value, shape),
            Kind::StridedLoad(shape) => self.lower_load(value, shape),
            Kind::Load => self.lower_load(value, shape),
            Kind::StridedStore(shape) => self.lower_store(value, shape),
            Kind::Store => {
                self.shapes.get(self.editor.arg(value, 0)).map_or(Ok(()), |shape| self.lower_store(value, shape))
            }
        }
    }

    fn record(&mut self, value: Value, shape: Shape, lines: Vec<Value>, counts: Counts) {
        self.order.push(value);
        self.lowered.insert(value, Lowered { shape, counts, lines });
    }

    /// The length of a line, and how many there are.
    fn extent(&self, shape: Shape) -> (u32, u32) {
        if self.context.options.row_major { (shape.columns, shape.rows) } else { (shape.rows, shape.columns) }
    }

    /// The lines of a value, taken to have this shape.
    fn lines(&mut self, value: Value, shape: Shape) -> Result<Vec<Value>> {
        let whole = match self.lowered.get(&value) {
            Some(lowered) if lowered.shape == shape => return Ok(lowered.lines.clone()),
            Some(lowered) => self.editor.concatenate(lowered.lines.clone())?,
            None => value,
        };
        let (length, count) = self.extent(shape);
        (0..count).map(|line| self.editor.slice(whole, line * length, length, "split")).collect()
    }

    /// How many registers these values fill.
    fn registers(&self, values: &[Value]) -> u64 {
        values.iter().map(|&value| self.target.registers_for(self.editor.ty(value))).sum()
    }

    fn fast_math(&self, value: Value) -> Flags {
        let contract = if self.context.options.allow_contract { Flags::CONTRACT } else { Flags::empty() };
        self.editor[value].flags & Flags::FAST | contract
    }

    fn lower_element_wise(&mut self, value: Value, shape: Shape) -> Result<()> {
        let args: Vec<Value> = self.editor.args(value).collect();
        let operands = args.into_iter().map(|arg| self.lines(arg, shape)).collect::<Result<Vec<_>>>()?;
        let op = self.editor[value].op.clone();
        let flags = self.fast_math(value);
        let mut lines = Vec::new();
        for line in 0..operands[0].len() {
            let args: Vec<Value> = operands.iter().map(|lines| lines[line]).collect();
            lines.push(self.editor.op(op.clone(), self.editor.ty(args[0]), flags, &args, "")?);
        }
        let counts = Counts { compute: self.registers(&lines), ..Counts::default() };
        self.record(value, shape, lines, counts);
        Ok(())
    }

    fn lower_transpose(&mut self, value: Value, shape: Shape) -> Result<()> {
        let compute = 2 * u64::from(self.editor.ty(value).lanes());
        self.editor.require_room(compute)?;
        let sources = self.lines(self.editor.arg(value, 0), shape)?;
        let (length, count) = self.extent(shape);
        let mut lines = Vec::new();
        for lane in 0..length {
            let mut line = self.editor.poison(Type::Vector(self.editor.element(value), count))?;
            for (place, &source) in (0..).zip(&sources) {
                let scalar = self.editor.extract(source, lane)?;
                line = self.editor.insert_lane(line, scalar, place, "")?;
            }
            lines.push(line);
        }
        self.record(value, shape.transposed(), lines, Counts { compute, transposes: 1, ..Counts::default() });
        Ok(())
    }
}
