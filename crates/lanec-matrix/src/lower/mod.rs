//! Rewrites a function block by block, and keeps track of where each planned value lives.

mod element;
mod invariant;
mod overlap;
mod product;
mod root;

use crate::data::{Backing, Extent, Matrix, flatten};
use crate::emitter::Emitter;
use crate::explain::Explanation;
use crate::expression::{Fate, Graph, Role, dimensions, is_long};
use crate::kernel::{copy, densified};
use invariant::Invariants;
use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Builder, Constant, Op, Type, Value};
use lanec_loops::alias::is_volatile;
use lanec_target::Target;
use rustc_hash::FxHashMap;

pub struct Rewriter<'a> {
    out: Emitter<'a>,
    graph: &'a Graph<'a>,
    homes: FxHashMap<Value, Matrix>,
    /// Where a long phi's predecessors leave its next value. Its own home may be read until the edge is taken.
    arrivals: FxHashMap<Value, Matrix>,
    /// What kept instructions use in place of a planned value.
    replacements: FxHashMap<Value, Value>,
    explanations: Option<&'a mut Vec<Explanation>>,
    reordered: &'a [Value],
    cfg: &'a Cfg,
    /// The block in which each of the original blocks now ends.
    exits: Vec<Block>,
    invariants: Invariants,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        body: &'a mut Body,
        target: &'a Target,
        cfg: &'a Cfg,
        graph: &'a Graph<'a>,
        reordered: &'a [Value],
        explanations: Option<&'a mut Vec<Explanation>>,
    ) -> Self {
        let (homes, arrivals, replacements, invariants) = Default::default();
        let exits = body.block_ids().collect();
        let out = Emitter::new(Builder::new(body, Block::new(0)), target);
        Self { out, graph, homes, arrivals, replacements, explanations, reordered, cfg, exits, invariants }
    }

    pub fn run(mut self) {
        let mut phis = Vec::new();
        for &block in &self.cfg.order {
            let insts = std::mem::take(&mut self.out.ir.body[block].insts);
            // Kept phis must stay first.
            let is_kept_phi =
                |&value: &Value| self.graph[value].fate == Fate::Kept && matches!(self.body()[value].op, Op::Phi(_));
            let (kept, rest): (Vec<_>, Vec<_>) = insts.into_iter().partition(is_kept_phi);
            phis.extend_from_slice(&kept);
            self.out.ir.body[block].insts = kept;
            self.out.ir.block = block;
            for value in rest {
                self.out.ir.at = self.body()[value].at;
                if self.graph[value].time == self.graph.timeline.end(block) {
                    self.feed_phis(block);
                }
                self.lower(value);
            }
            self.exits[block.index()] = self.out.ir.block;
        }
        let body = self.out.ir.body;
        body[Block::new(0)].insts.splice(0..0, self.out.allocas);
        for phi in phis {
            let Op::Phi(blocks) = &mut body[phi].op else { unreachable!("not a phi") };
            blocks.iter_mut().for_each(|block| *block = self.exits[block.index()]);
        }
        if !self.replacements.is_empty() {
            for arg in body.values.iter_mut().flat_map(|inst| &mut inst.args) {
                *arg = self.replacements.get(arg).copied().unwrap_or(*arg);
            }
        }
    }

    fn body(&self) -> &Body {
        self.out.ir.body
    }

    fn keep(&mut self, value: Value) {
        self.out.ir.body[self.out.ir.block].insts.push(value);
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replacements.insert(old, self.replacements.get(&new).copied().unwrap_or(new));
    }

    fn lower(&mut self, value: Value) {
        let node = &self.graph[value];
        match node.fate {
            Fate::Kept => return self.keep(value),
            Fate::Dead | Fate::Fused(_) => return,
            Fate::Root | Fate::View => self.out.advance_time(node.time),
        }
        let home = match (node.fate, node.role) {
            (Fate::View, _) => self.view(value),
            (_, Role::Store | Role::StridedStore) => return self.store(value),
            (_, Role::Extract) => return self.extract(value),
            (_, Role::Reduce(reduction)) => return self.reduce(value, reduction),
            (_, Role::Insert) => self.insert(value),
            (_, Role::Phi) => {
                let arrival = self.arrival(value);
                let home = self.out.temporary(arrival.element, arrival.shape(), node.read_until);
                copy(&mut self.out, &arrival, &home);
                home
            }
            _ => self.compute(value),
        };
        if node.has_flat_use && node.fate == Fate::View && matches!(node.role, Role::Load | Role::Splat(_)) {
            self.keep(value);
        } else if node.has_flat_use {
            let dense = if home.is_dense() { home.clone() } else { densified(&mut self.out, &home, true) };
            let flat = flatten(&mut self.out, &dense);
            self.replace(value, flat);
        }
        self.homes.insert(value, home);
    }

    fn view(&mut self, value: Value) -> Matrix {
        let (node, ty, operand) = (&self.graph[value], self.body()[value].ty, self.body()[value].args[0]);
        match node.role {
            Role::Splat(scalar) => column(Backing::Splat(scalar), ty),
            Role::Transpose => {
                let [rows, columns] = dimensions(self.body(), value);
                self.shaped(operand, (rows, columns), node.read_until).transposed()
            }
            Role::Window(window) => {
                let whole = self.home(operand);
                let whole = self.reshaped(whole.clone(), (whole.count(), 1), node.read_until);
                let whole = if whole.is_dense() { whole } else { self.dense_copy(&whole, node.read_until) };
                let (start, steps) =
                    (whole.start + i64::from(window.start), window.steps.map(|step| Extent::Fixed(step.into())));
                Matrix { rows: window.rows, columns: ty.lanes() / window.rows, start, steps, ..whole }
            }
            _ => self.memory(value),
        }
    }

    /// What a load or a store reaches.
    fn memory(&self, access: Value) -> Matrix {
        let (body, role) = (self.body(), self.graph[access].role);
        let (ty, args) = match role {
            Role::Store | Role::StridedStore => (body[body[access].args[0]].ty, &body[access].args[1..]),
            _ => (body[access].ty, &body[access].args[..]),
        };
        let mut matrix = column(Backing::Memory(args[0]), ty);
        if matches!(role, Role::StridedLoad | Role::StridedStore) {
            [matrix.rows, matrix.columns] = dimensions(body, access);
            matrix.steps[1] = body.splat(args[1]).map_or(Extent::Given(args[1]), |stride| Extent::Fixed(stride as i64));
        }
        Matrix { volatile: is_volatile(body, access), location: Some(self.graph.location(body, access)), ..matrix }
    }

    fn home(&mut self, value: Value) -> Matrix {
        if let Some(home) = self.homes.get(&value) {
            return home.clone();
        }
        let ty = self.body()[value].ty;
        let uniform = self.body().constant(value).and_then(|constant| match constant.splat() {
            Some(bits) => Some(Constant::Bits(bits)),
            None => constant.is_undefined().then(|| constant.clone()),
        });
        let scalar = Type::Scalar(ty.element().expect("a vector"));
        column(
            uniform.map_or(Backing::Flat(value), |lane| Backing::Splat(self.out.ir.body.add_constant(scalar, lane))),
            ty,
        )
    }

    /// A value as a matrix of this shape. If that takes a copy, the copy lasts until the given time.
    fn shaped(&mut self, value: Value, shape: (u32, u32), until: u32) -> Matrix {
        let home = self.home(value);
        self.reshaped(home, shape, until)
    }

    fn reshaped(&mut self, matrix: Matrix, shape: (u32, u32), until: u32) -> Matrix {
        matrix
            .reshaped(shape)
            .unwrap_or_else(|| self.dense_copy(&matrix, until).reshaped(shape).expect("a dense matrix"))
    }

    fn dense_copy(&mut self, matrix: &Matrix, until: u32) -> Matrix {
        let dense = self.out.temporary(matrix.element, matrix.shape(), until);
        copy(&mut self.out, matrix, &dense);
        dense
    }

    fn arrival(&mut self, phi: Value) -> Matrix {
        let ty = self.body()[phi].ty;
        debug_assert!(is_long(self.out.target, ty));
        let element = ty.element().expect("a vector");
        self.arrivals.entry(phi).or_insert_with(|| self.out.permanent(element, (ty.lanes(), 1))).clone()
    }

    fn feed_phis(&mut self, block: Block) {
        let inputs = &self.graph.phi_inputs;
        let first = inputs.partition_point(|input| input.0 < block);
        for &(_, phi, input) in inputs[first..].iter().take_while(|input| input.0 == block) {
            self.out.advance_time(self.graph.timeline.end(block));
            let (from, to) = (self.home(input), self.arrival(phi));
            copy(&mut self.out, &from, &to.reshaped(from.shape()).expect("a dense matrix"));
        }
    }
}

fn column(backing: Backing, ty: Type) -> Matrix {
    Matrix::dense(backing, ty.element().expect("a vector"), ty.lanes(), 1)
}
