//! Writes out one element of a node as an expression over loads.

use super::build::Builder;
use super::{Access, Expr, ExprId, Formula, Reduce, Stage, Var, Work};
use crate::graph::Operation;
use crate::{DType, Node, Poly};
use lanec_ir::{BinaryOp, CastOp, Flags, Op};
use rustc_hash::FxHashMap;

/// A stage whose expressions are being written.
#[derive(Default)]
pub(super) struct Draft {
    pub vars: Vec<Var>,
    pub exprs: Vec<Expr>,
    known: FxHashMap<(Node, Vec<Poly>, Option<ExprId>), ExprId>,
    within: Option<ExprId>,
}

impl Draft {
    pub fn push(&mut self, formula: Formula, dtype: DType) -> ExprId {
        self.exprs.push(Expr { formula, dtype, within: self.within });
        ExprId::new(self.exprs.len() - 1)
    }

    fn map(&mut self, op: Op, args: &[ExprId], dtype: DType) -> ExprId {
        self.push(Formula::Map { op, flags: Flags::empty(), args: args.into() }, dtype)
    }

    pub fn finish(self, work: Work) -> Stage {
        Stage { vars: self.vars, exprs: self.exprs, work }
    }
}

impl Builder<'_> {
    /// The element at this index: loaded if the node has been stored, and otherwise computed.
    pub(super) fn element(&mut self, draft: &mut Draft, node: Node, index: &[Poly]) -> ExprId {
        let data = self.graph.data(node);
        if let Operation::View(positions) = &data.operation {
            return self.element(draft, data.args[0], &positions.iter().map(|x| x.at(index)).collect::<Vec<_>>());
        }
        let key = (node, index.to_vec(), draft.within);
        if let Some(&known) = draft.known.get(&key) {
            return known;
        }
        let id = match self.stored[node.index()] {
            Some(buffer) => draft.push(Formula::Load(Access { buffer, index: index.to_vec() }), data.dtype),
            None => self.compute(draft, node, index),
        };
        draft.known.insert(key, id);
        id
    }

    fn compute(&mut self, draft: &mut Draft, node: Node, index: &[Poly]) -> ExprId {
        let graph = self.graph;
        let data = graph.data(node);
        let formula = match &data.operation {
            Operation::Literal(bits) => Formula::Literal(*bits),
            Operation::Index(value) => Formula::Index(value.at(index)),
            Operation::Trip(repeat) => Formula::Index(self.trips[*repeat].poly()),
            Operation::Map(op, flags) => {
                let args = data.args.iter().map(|&arg| self.element(draft, arg, index)).collect();
                Formula::Map { op: op.clone(), flags: *flags, args }
            }
            &Operation::Reduce(reduction, mode) => {
                // Its terms refer to it, so it takes its place before them.
                let id = draft.push(Formula::Literal(0), data.dtype);
                let mut vars = Vec::new();
                let inner = self.program.visit(&graph.shape(data.args[0])[index.len()..], &mut vars);
                let outer = draft.within.replace(id);
                let term = self.element(draft, data.args[0], &[index, &inner].concat());
                draft.within = outer;
                draft.exprs[id.index()].formula = Formula::Reduce(Reduce { reduction, mode, vars, term });
                return id;
            }
            Operation::Gather => return self.gather(draft, data.args[0], data.args[1], index),
            other => unreachable!("{other:?} is always stored"),
        };
        draft.push(formula, data.dtype)
    }

    fn gather(&mut self, draft: &mut Draft, source: Node, positions: Node, index: &[Poly]) -> ExprId {
        let position = self.element(draft, positions, index);
        let var = self.program.add_var(&self.graph.shape(source)[index.len()]);
        // Apart, since its result mentions a variable that no loop of the stage has.
        let mut aside = Draft::default();
        let element = self.element(&mut aside, source, &[index, &[var.poly()]].concat());
        let Expr { formula, dtype, .. } = aside.exprs.swap_remove(element.index());
        match formula {
            Formula::Load(access) => draft.push(Formula::Gather { access, var, position }, dtype),
            Formula::Index(value) => {
                let step = value.step(var.symbol());
                let first = draft.push(Formula::Index(&value - &(&step * &var.poly())), DType::I64);
                let step = draft.push(Formula::Index(step), DType::I64);
                let distance = draft.map(Op::Binary(BinaryOp::Mul), &[step, position], DType::I64);
                let sum = draft.map(Op::Binary(BinaryOp::Add), &[first, distance], DType::I64);
                if dtype == DType::I64 { sum } else { draft.map(Op::Cast(CastOp::Trunc), &[sum], dtype) }
            }
            literal => draft.push(literal, dtype),
        }
    }
}
