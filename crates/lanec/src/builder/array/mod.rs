//! Arrays of any rank in a kernel that is being built, and the operations that move their elements.

mod axes;
mod compute;

pub use axes::{Axes, Dimension, Dimensions, Keep, Size};

use super::node::{Node, Outcome, Shape};
use super::{Builder, Matrix, Operand, Scalar};
use crate::{Element, Item};
use axes::axis;
use lanec_array::{Extent, Graph, Slice};
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

/// An array of any rank, in a [`Kernel`](crate::Kernel) that is being built.
///
/// It behaves as NumPy's does: operators work element by element and broadcast, a negative axis counts from the end,
/// and products and factorisations take the last two axes as matrices and the others as a batch. Nothing is copied
/// until the kernel needs it.
///
/// ```
/// use lanec::Keep;
///
/// let softmax = lanec::Kernel::<f32>::new(|k| {
///     let x = k.array((k.size("rows"), 2));
///     let odds = (x - x.max_along(Keep(-1))).exp();
///     k.output(odds / odds.sum(Keep(-1)));
/// })?;
/// let mut y = [0.0; 4];
/// softmax.run(&[&[7.0, 7.0, 0.0, f32::NEG_INFINITY]], &mut [&mut y])?;
/// assert_eq!(y, [0.5, 0.5, 1.0, 0.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Array<'b, T> {
    pub(super) node: Node<'b>,
    element: PhantomData<T>,
}

type GraphNode = lanec_array::Node;

impl Builder {
    /// An array that `step` adds to the graph.
    #[track_caller]
    pub(crate) fn array_from<T: Item>(
        &self,
        used: &[Node],
        step: impl FnOnce(&mut Graph) -> Outcome<GraphNode>,
    ) -> Array<'_, T> {
        Array::new(self.make(used, T::DTYPE, |draft| Ok((step(&mut draft.graph()?.graph)?.0, Shape::Array))))
    }
}

/// A slice for each axis, of which this one's is the range.
fn slices(graph: &Graph, node: GraphNode, along: isize, range: &impl RangeBounds<isize>) -> Outcome<Vec<Slice>> {
    let mut slices: Vec<_> = graph.shape(node).iter().map(Slice::all).collect();
    let slice = &mut slices[axis(along, graph.rank(node))?];
    let position = |at: isize, past: i64| &(&(&slice.len * i64::from(at < 0)) + at as i64) + past;
    let start = match range.start_bound() {
        Bound::Included(&at) => position(at, 0),
        Bound::Excluded(&at) => position(at, 1),
        Bound::Unbounded => Extent::ZERO,
    };
    let end = match range.end_bound() {
        Bound::Included(&at) => position(at, 1),
        Bound::Excluded(&at) => position(at, 0),
        Bound::Unbounded => slice.len.clone(),
    };
    *slice = Slice { len: &end - &start, start, step: 1 };
    Ok(slices)
}

impl<'b, T: Item> Array<'b, T> {
    pub(crate) fn new(mut node: Node<'b>) -> Self {
        node.built.shape = Shape::Array;
        Self { node, element: PhantomData }
    }

    #[track_caller]
    fn derive<U: Item>(self, step: impl FnOnce(&mut Graph, GraphNode) -> Outcome<GraphNode>) -> Array<'b, U> {
        self.node.builder.array_from(&[self.node], |graph| step(graph, self.node.built.node()))
    }

    #[track_caller]
    fn derive_with(
        self,
        other: Node<'b>,
        step: impl FnOnce(&mut Graph, GraphNode, GraphNode) -> Outcome<GraphNode>,
    ) -> Self {
        self.node
            .builder
            .array_from(&[self.node, other], |graph| step(graph, self.node.built.node(), other.built.node()))
    }

    /// The size of each axis.
    #[track_caller]
    pub fn shape(self) -> Vec<Size<'b>> {
        let builder = self.node.builder;
        let shape =
            builder.attempt(&[self.node], |draft| Ok(draft.graph()?.graph.shape(self.node.built.node()).to_vec()));
        shape.into_iter().flatten().map(|extent| Size::new(builder, extent)).collect()
    }

    /// The size of one axis.
    #[track_caller]
    pub fn size(self, along: isize) -> Size<'b> {
        let shape = self.shape();
        let found = self.node.builder.attempt(&[], |_| axis(along, shape.len()));
        found.map_or_else(|| Size::new(self.node.builder, Extent::ONE), |axis| shape[axis])
    }

    /// As a [`Matrix`], if it has two axes of fixed sizes.
    #[track_caller]
    pub fn matrix(self) -> Matrix<'b, T> {
        Matrix::new(self.node.builder.make(&[self.node], T::DTYPE, |draft| {
            let (graph, node) = (&draft.graph()?.graph, self.node.built.node());
            match graph.shape(node).iter().map(Extent::fixed).collect::<Vec<_>>()[..] {
                [Some(rows), Some(columns)] => Ok((node.0, Shape::matrix(rows as usize, columns as usize)?)),
                _ => Err(format!("{} isn't one matrix of a fixed size", graph.describe(node))),
            }
        }))
    }

    /// As a [`Scalar`], if it has one element.
    #[track_caller]
    pub fn scalar(self) -> Scalar<'b, T> {
        let mut node = self.reshape(()).node;
        node.built.shape = Shape::Scalar;
        Scalar::new(node)
    }

    /// With its last two axes exchanged, which transposes each matrix of a batch.
    #[track_caller]
    pub fn t(self) -> Self {
        self.derive(Graph::transpose)
    }

    /// With its axes in this order.
    #[track_caller]
    pub fn permute<const N: usize>(self, order: [isize; N]) -> Self {
        self.derive(|graph, node| graph.permute(node, &axes::ToAxes::to_axes(&order, graph.rank(node))?))
    }

    /// The same elements, in row-major order.
    #[track_caller]
    pub fn reshape(self, shape: impl Dimensions) -> Self {
        let shape = shape.to_extents(self.node.builder);
        self.derive(|graph, node| graph.reshape(node, &shape))
    }

    /// Repeated up to this shape. Operators broadcast without it.
    #[track_caller]
    pub fn broadcast(self, shape: impl Dimensions) -> Self {
        let shape = shape.to_extents(self.node.builder);
        self.derive(|graph, node| graph.broadcast_to(node, &shape))
    }

    /// With an axis of size 1, which has this place in the result.
    #[track_caller]
    pub fn insert_axis(self, place: isize) -> Self {
        self.derive(|graph, node| graph.insert_axis(node, axis(place, graph.rank(node) + 1)?))
    }

    /// A range along one axis. A negative bound counts from the end, as in `x.slice(0, ..-1)`.
    #[track_caller]
    pub fn slice(self, along: isize, range: impl RangeBounds<isize>) -> Self {
        self.derive(|graph, node| graph.slice(node, &slices(graph, node, along, &range)?))
    }

    /// With a range along one axis replaced by `value`, which is broadcast to it.
    #[track_caller]
    pub fn with_slice(self, along: isize, range: impl RangeBounds<isize>, value: impl Operand<'b, T>) -> Self {
        let value = value.node(self.node.builder);
        self.derive_with(value, |graph, node, value| graph.assign(node, &slices(graph, node, along, &range)?, value))
    }

    /// One position along an axis, without that axis.
    #[track_caller]
    pub fn at(self, along: isize, position: isize) -> Self {
        self.slice(along, position..=position).derive(|graph, node| {
            let mut shape = graph.shape(node).to_vec();
            shape.remove(axis(along, shape.len())?);
            graph.reshape(node, &shape)
        })
    }

    /// Every `step`th position along an axis, from the last if `step` is negative. Only 1 and -1 suit a named size.
    #[track_caller]
    pub fn step_by(self, along: isize, step: isize) -> Self {
        self.derive(|graph, node| {
            let mut slices = slices(graph, node, along, &..)?;
            let slice = &mut slices[axis(along, graph.rank(node))?];
            let len = match (slice.len.fixed(), step.unsigned_abs()) {
                (_, 0 | 1) => slice.len.clone(),
                (Some(size), step) => (size as usize).div_ceil(step).into(),
                (None, _) => return Err(format!("a step of {step} needs an axis of a fixed size")),
            };
            *slice = Slice { start: if step < 0 { &slice.len + -1 } else { Extent::ZERO }, len, step: step as i64 };
            graph.slice(node, &slices)
        })
    }

    /// The diagonal of each square matrix.
    #[track_caller]
    pub fn diagonal(self) -> Self {
        self.derive(Graph::diagonal)
    }

    /// The positions along an axis that `indices` names, whose axes take its place. A negative index counts from the
    /// end, and one that is out of bounds fails the call.
    #[track_caller]
    pub fn take<I: Element>(self, along: isize, indices: Array<'b, I>) -> Self {
        self.derive_with(indices.node, |graph, node, indices| graph.take(node, indices, axis(along, graph.rank(node))?))
    }

    /// As [`Array::take`], with indices of the same rank that choose anew at each place along the other axes.
    #[track_caller]
    pub fn take_along<I: Element>(self, along: isize, indices: Array<'b, I>) -> Self {
        self.derive_with(indices.node, |graph, node, indices| {
            graph.take_along(node, indices, axis(along, graph.rank(node))?)
        })
    }

    #[track_caller]
    fn derive_with_all(
        self,
        others: &[Self],
        step: impl FnOnce(&mut Graph, &[GraphNode]) -> Outcome<GraphNode>,
    ) -> Self {
        let used: Vec<_> = [self].iter().chain(others).map(|array| array.node).collect();
        self.node
            .builder
            .array_from(&used, |graph| step(graph, &used.iter().map(|x| x.built.node()).collect::<Vec<_>>()))
    }

    /// This array and then the others, along an axis that they have.
    #[track_caller]
    pub fn concatenate(self, along: isize, others: &[Self]) -> Self {
        self.derive_with_all(others, |graph, parts| graph.concatenate(parts, axis(along, graph.rank(parts[0]))?))
    }

    /// This array and then the others, along a new axis that has this place in the result.
    #[track_caller]
    pub fn stack(self, place: isize, others: &[Self]) -> Self {
        self.derive_with_all(others, |graph, parts| graph.stack(parts, axis(place, graph.rank(parts[0]) + 1)?))
    }
}
