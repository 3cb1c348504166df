//! A program as a list of loop nests, each of which fills one array in memory from expressions over others.
//!
//! Views are gone by now: they have become the indices of loads.

mod build;
mod expression;
mod placement;
mod write_back;

pub(crate) use build::build;

use crate::graph::Factorisation;
use crate::poly::Symbol;
use crate::{DType, Mode, Poly, Reduction};
use lanec_ir::{BinaryOp, Flags, Op, handle};
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

handle!(
    /// A loop's counter, from zero up to its extent.
    Var
);
handle!(BufferId);
handle!(
    /// An entry of [`Stage::exprs`].
    ExprId
);

/// What a size that comes with the call is taken to be when costs are compared.
const TYPICAL_SIZE: f64 = 1000.0;
/// A product's shared operand stays in the second cache up to this size. A larger one needs packed panels.
pub(crate) const SHARED_OPERAND_BYTES: f64 = 128.0 * 1024.0;

impl Var {
    pub fn symbol(self) -> Symbol {
        Symbol::Variable(self.0)
    }

    pub fn poly(self) -> Poly {
        self.symbol().into()
    }
}

impl Poly {
    /// Its size, for comparing costs.
    pub(crate) fn estimate(&self) -> f64 {
        let terms = self.terms.iter().map(|term| term.factor as f64 * TYPICAL_SIZE.powi(term.symbols.len() as i32));
        (self.constant as f64 + terms.sum::<f64>()).abs()
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = Var> + '_ {
        self.symbols().filter_map(|symbol| if let Symbol::Variable(var) = symbol { Some(Var(var)) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Storage {
    Argument(usize),
    Constant(usize),
    /// With its axes from the one that varies slowest to the fastest.
    Temporary(Vec<usize>),
    /// One record of a batch that lies across the lanes, so that each element is a vector.
    Record,
}

#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub dtype: DType,
    pub shape: Vec<Poly>,
    pub storage: Storage,
    /// An element lies at `offset` plus its index times these. A temporary's change when it shrinks to a block.
    pub strides: Vec<Poly>,
    pub offset: Poly,
}

/// The strides of an array without gaps, whose axes vary from the slowest to the fastest in this order.
pub(crate) fn dense_strides(shape: &[Poly], order: &[usize]) -> Vec<Poly> {
    let mut strides = vec![Poly::ZERO; shape.len()];
    let mut stride = Poly::ONE;
    for &axis in order.iter().rev() {
        strides[axis] = stride.clone();
        stride = &stride * &shape[axis];
    }
    strides
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Access {
    pub buffer: BufferId,
    pub index: Vec<Poly>,
}

#[derive(Clone, Debug)]
pub(crate) enum Formula {
    Literal(u64),
    Index(Poly),
    Load(Access),
    /// The access, with `var` at the value of `position`.
    Gather {
        access: Access,
        var: Var,
        position: ExprId,
    },
    Map {
        op: Op,
        flags: Flags,
        args: SmallVec<[ExprId; 3]>,
    },
    Reduce(Reduce),
}

#[derive(Clone, Debug)]
pub(crate) struct Reduce {
    pub reduction: Reduction,
    pub mode: Mode,
    pub vars: Vec<Var>,
    pub term: ExprId,
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub formula: Formula,
    pub dtype: DType,
    /// The innermost reduction whose term it is part of.
    pub within: Option<ExprId>,
}

/// A matrix that a factorisation reads or writes. One with a single axis has one column.
#[derive(Clone, Debug)]
pub(crate) struct Grid<T> {
    pub element: T,
    pub row: Var,
    pub column: Var,
}

#[derive(Clone, Debug)]
pub(crate) struct Factor {
    pub kind: Factorisation,
    pub mode: Mode,
    pub operands: Vec<Grid<ExprId>>,
    pub results: Vec<Grid<Access>>,
    /// The matrix's number in its batch.
    pub position: Poly,
}

#[derive(Debug)]
pub(crate) enum Work {
    Assign {
        target: Access,
        value: ExprId,
    },
    /// `along` isn't among the stage's own variables, since its trips depend on each other.
    Scan {
        target: Access,
        value: ExprId,
        along: Var,
        reduction: Reduction,
    },
    Factor(Factor),
    Check {
        number: usize,
        is_wrong: ExprId,
        position: Poly,
    },
    Repeat {
        count: ExprId,
        trip: Var,
        body: Vec<Stage>,
    },
}

/// Work that is done once for each value of some variables, in any order.
#[derive(Debug)]
pub(crate) struct Stage {
    pub vars: Vec<Var>,
    pub exprs: Vec<Expr>,
    pub work: Work,
}

impl Index<ExprId> for Stage {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }
}

impl Stage {
    pub fn ids(&self) -> impl Iterator<Item = ExprId> + use<> {
        (0..self.exprs.len()).map(ExprId::new)
    }

    /// Without those of a loop's body, as in [`Stage::writes`].
    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.exprs.iter().filter_map(|expr| match &expr.formula {
            Formula::Load(access) | Formula::Gather { access, .. } => Some(access),
            _ => None,
        })
    }

    pub fn writes(&self) -> SmallVec<[&Access; 2]> {
        match &self.work {
            Work::Assign { target, .. } | Work::Scan { target, .. } => [target].into_iter().collect(),
            Work::Factor(factor) => factor.results.iter().map(|result| &result.element).collect(),
            Work::Check { .. } | Work::Repeat { .. } => SmallVec::new(),
        }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.reads().chain(self.writes())
    }

    /// With a loop's body.
    pub fn touches(&self, buffer: BufferId) -> bool {
        self.accesses().any(|access| access.buffer == buffer)
            || matches!(&self.work, Work::Repeat { body, .. } if body.iter().any(|stage| stage.touches(buffer)))
    }

    /// With a loop's body.
    pub fn for_each_access(&mut self, change: &mut impl FnMut(&mut Access)) {
        for expr in &mut self.exprs {
            if let Formula::Load(access) | Formula::Gather { access, .. } = &mut expr.formula {
                change(access);
            }
        }
        match &mut self.work {
            Work::Assign { target, .. } | Work::Scan { target, .. } => change(target),
            Work::Factor(factor) => factor.results.iter_mut().for_each(|result| change(&mut result.element)),
            Work::Check { .. } => {}
            Work::Repeat { body, .. } => body.iter_mut().for_each(|stage| stage.for_each_access(change)),
        }
    }

    pub fn rename(&mut self, old: Var, new: Var) {
        let replacement = new.poly();
        let rename = |poly: &mut Poly| *poly = poly.substitute(|x| (x == old.symbol()).then_some(&replacement));
        self.for_each_access(&mut |access| access.index.iter_mut().for_each(rename));
        for expr in &mut self.exprs {
            if let Formula::Index(poly) = &mut expr.formula {
                rename(poly);
            }
        }
        if let Work::Check { position, .. } | Work::Factor(Factor { position, .. }) = &mut self.work {
            rename(position);
        }
        self.vars.iter_mut().filter(|var| **var == old).for_each(|var| *var = new);
    }

    pub fn reduce(&self, id: ExprId) -> Option<&Reduce> {
        if let Formula::Reduce(reduce) = &self[id].formula { Some(reduce) } else { None }
    }

    /// The reductions that are inside no other.
    pub fn outer_reductions(&self) -> impl Iterator<Item = (ExprId, &Reduce)> {
        self.ids().filter(|&id| self[id].within.is_none()).filter_map(|id| Some((id, self.reduce(id)?)))
    }

    /// If this is a sum of products, the two factors.
    pub fn factors(&self, reduce: &Reduce) -> Option<[ExprId; 2]> {
        match &self[reduce.term].formula {
            Formula::Map { op: Op::Binary(BinaryOp::FMul | BinaryOp::Mul), args, .. }
                if reduce.reduction == Reduction::Sum =>
            {
                Some([args[0], args[1]])
            }
            _ => None,
        }
    }
}

/// What the stages refer to.
#[derive(Default)]
pub(crate) struct Program {
    pub buffers: Vec<Buffer>,
    pub constants: Vec<Arc<[u8]>>,
    /// By variable. Inside a loop over blocks, its variable's extent is that of a block.
    pub extents: Vec<Poly>,
}

impl Program {
    pub fn add_var(&mut self, extent: &Poly) -> Var {
        self.extents.push(extent.clone());
        Var::new(self.extents.len() - 1)
    }

    /// An index that visits each element of a shape. Its variables are added to `vars`; an axis of size 1 has none.
    pub fn visit(&mut self, shape: &[Poly], vars: &mut Vec<Var>) -> Vec<Poly> {
        let mut position = |extent: &Poly| {
            if extent.is(1) {
                return Poly::ZERO;
            }
            vars.push(self.add_var(extent));
            vars[vars.len() - 1].poly()
        };
        shape.iter().map(&mut position).collect()
    }

    pub fn add_buffer(&mut self, dtype: DType, shape: &[Poly], storage: Storage, strides: Vec<Poly>) -> BufferId {
        self.buffers.push(Buffer { dtype, shape: shape.to_vec(), storage, strides, offset: Poly::ZERO });
        BufferId::new(self.buffers.len() - 1)
    }

    /// In elements from the buffer's address.
    pub fn address(&self, access: &Access) -> Poly {
        let buffer = &self[access.buffer];
        &Poly::dot(&access.index, &buffer.strides) + &buffer.offset
    }

    /// About how many combinations the variables have.
    pub fn trips(&self, vars: &[Var]) -> f64 {
        vars.iter().map(|&var| self[var].estimate()).product()
    }
}

impl Index<Var> for Program {
    type Output = Poly;

    fn index(&self, var: Var) -> &Poly {
        &self.extents[var.index()]
    }
}

impl IndexMut<Var> for Program {
    fn index_mut(&mut self, var: Var) -> &mut Poly {
        &mut self.extents[var.index()]
    }
}

impl Index<BufferId> for Program {
    type Output = Buffer;

    fn index(&self, buffer: BufferId) -> &Buffer {
        &self.buffers[buffer.index()]
    }
}

/// Whether a view with this index and shape shows an element more than once.
pub(crate) fn is_broadcast(index: &[Poly], shape: &[Poly]) -> bool {
    let is_used = |axis: u32| index.iter().any(|position| position.mentions(Symbol::Axis(axis)));
    (0..).zip(shape).any(|(axis, size)| !size.is(1) && !is_used(axis))
}
