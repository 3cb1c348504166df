//! Reductions and running reductions.

use super::{Binary, Graph, Node, Operation, Outcome, Unary};
use crate::{DType, Poly};
use lanec_ir::Op;

/// The result has the type of the operand. For `Bool`, `Max` is "any" and `Min` is "all". A NaN wins in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
}

impl Reduction {
    pub(crate) fn instruction(self, dtype: DType) -> Op {
        let binary = match self {
            Self::Sum => Binary::Add,
            Self::Product => Binary::Multiply,
            Self::Min => Binary::Minimum,
            Self::Max => Binary::Maximum,
        };
        binary.instruction(dtype).expect("every type has it")
    }

    /// The bits of what changes no value, not even a negative zero.
    pub(crate) fn neutral(self, dtype: DType) -> u64 {
        if self == Self::Sum { dtype.bits_of(-0.0) } else { self.identity(dtype) }
    }

    /// The bits of the result for no elements.
    pub(crate) fn identity(self, dtype: DType) -> u64 {
        let [least, greatest] = dtype.bounds();
        match self {
            Self::Sum => 0,
            Self::Product => dtype.bits_of(1.0),
            Self::Min => greatest,
            Self::Max => least,
        }
    }
}

impl Graph {
    /// Removes the axes, or with `keeps_axes` leaves them with size 1.
    pub fn reduce(&mut self, reduction: Reduction, node: Node, axes: &[usize], keeps_axes: bool) -> Outcome {
        let (source, kept) = self.axes_last(node, axes)?;
        let data = self.nodes[source.index()].clone();
        let count = Poly::product(&data.shape[kept..]);
        if matches!(reduction, Reduction::Min | Reduction::Max) && data.dtype != DType::Bool {
            self.require(&count + -1, |graph| format!("an empty axis of {} has no extreme", graph.describe(node)))?;
        }
        let reduced = self.reduce_last(reduction, source, kept);
        self.restore_axes(reduced, axes, keeps_axes)
    }

    pub(super) fn reduce_last(&mut self, reduction: Reduction, source: Node, kept: usize) -> Node {
        let data = self.nodes[source.index()].clone();
        let shape = &data.shape[..kept];
        match Poly::product(&data.shape[kept..]).fixed() {
            Some(0) => self.add(Operation::Literal(reduction.identity(data.dtype)), &[], data.dtype, shape),
            Some(1) => {
                let position = |axis| if axis < kept { Poly::axis(axis) } else { Poly::ZERO };
                self.view(source, shape, (0..data.shape.len()).map(position).collect())
            }
            _ => self.add(Operation::Reduce(reduction, self.mode), &[source], data.dtype, shape),
        }
    }

    /// The node with these axes after the others, and the number of the others.
    fn axes_last(&mut self, node: Node, axes: &[usize]) -> Outcome<(Node, usize)> {
        for (place, &axis) in axes.iter().enumerate() {
            self.check_axis(node, axis)?;
            if axes[..place].contains(&axis) {
                return Err(format!("axis {axis} is named twice"));
            }
        }
        let mut order: Vec<_> = (0..self.rank(node)).collect();
        order.sort_by_key(|axis| axes.contains(axis));
        Ok((self.permute(node, &order)?, order.len() - axes.len()))
    }

    fn restore_axes(&mut self, reduced: Node, axes: &[usize], keeps_axes: bool) -> Outcome {
        let mut restored = if keeps_axes { axes.to_vec() } else { Vec::new() };
        restored.sort_unstable();
        restored.into_iter().try_fold(reduced, |node, axis| self.insert_axis(node, axis))
    }

    /// For floats.
    pub fn mean(&mut self, node: Node, axes: &[usize], keeps_axes: bool) -> Outcome {
        self.check_float(node, "take the mean of")?;
        let sum = self.reduce(Reduction::Sum, node, axes, keeps_axes)?;
        let count = self.size_value(&Poly::product(axes.iter().map(|&axis| &self.shape(node)[axis])));
        let count = self.cast(count, self.dtype(node));
        self.binary(Binary::Divide, sum, count)
    }

    /// The `i64` position of the first `Min` or `Max`, or of the first NaN. Several axes count as one, in row-major
    /// order.
    pub fn arg_reduce(&mut self, extreme: Reduction, node: Node, axes: &[usize], keeps_axes: bool) -> Outcome {
        if !matches!(extreme, Reduction::Min | Reduction::Max) {
            return Err(format!("a `{extreme:?}` has no position"));
        }
        // Both passes must see the same bits, however their arithmetic is fused.
        let node = self.stored(node);
        let (source, kept) = self.axes_last(node, axes)?;
        let shape = self.shape(source).to_vec();
        let count = Poly::product(&shape[kept..]);
        self.require(&count + -1, |graph| format!("an empty axis of {} has no extreme", graph.describe(node)))?;
        let best = self.reduce_last(extreme, source, kept);
        let best = self.view(best, &shape, (0..kept).map(Poly::axis).collect());
        let mut is_best = self.plain(Binary::Equal, source, best);
        if self.dtype(node).is_float() {
            let is_nan = self.unary(Unary::IsNan, source)?;
            is_best = self.plain(Binary::Or, is_best, is_nan);
        }
        let last_axes: Vec<_> = (kept..shape.len()).map(Poly::axis).collect();
        let position = Poly::dot(&last_axes, &crate::poly::row_major(&shape[kept..]));
        let is_short = count.fixed().is_some_and(|count| count < i32::MAX.into());
        let dtype = if is_short { DType::I32 } else { DType::I64 };
        let position = self.add(Operation::Index(position), &[], dtype, &shape);
        let never = self.bits_like(position, Reduction::Min.identity(dtype));
        let candidates = self.choose(is_best, position, never);
        let first = self.reduce_last(Reduction::Min, candidates, kept);
        let first = self.cast(first, DType::I64);
        self.restore_axes(first, axes, keeps_axes)
    }

    /// Each element becomes the reduction of those up to it along the axis, taken in ascending order.
    pub fn scan(&mut self, reduction: Reduction, node: Node, axis: usize) -> Outcome {
        self.check_axis(node, axis)?;
        let data = self.nodes[node.index()].clone();
        if data.shape[axis].is(1) {
            return Ok(node);
        }
        Ok(self.add(Operation::Scan(reduction, axis), &[node], data.dtype, &data.shape))
    }

    pub(super) fn check_float(&self, node: Node, verb: &str) -> Outcome<()> {
        if self.dtype(node).is_float() { Ok(()) } else { Err(format!("can't {verb} {}", self.describe(node))) }
    }
}
