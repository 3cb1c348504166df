//! How a kernel's closure names its inputs and outputs.

use super::graph;
use crate::builder::{Node, Shape};
use crate::{Array, Builder, Dimension, Dimensions, Element, Item, Matrix, Scalar, Size, Value};
use graph::{Extent, Graph};
use std::marker::PhantomData;
use std::ops::Deref;

/// Where an array's elements lie in memory. A call whose [`View`](crate::View) differs is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// No gaps, and the last axis varies fastest, as in C and by default in ndarray.
    RowMajor,
    /// No gaps, and the first axis varies fastest, as in Fortran and nalgebra.
    ColumnMajor,
    /// One column-major matrix after another, as in a `Vec` of nalgebra's fixed sizes.
    ColumnMajorBatch,
    /// The last axis is contiguous, and the other strides come with each call.
    PaddedRows,
    /// The first axis is contiguous, and the other strides come with each call, as in faer.
    PaddedColumns,
    /// All strides come with each call. This is the slowest, since no two elements are known to be neighbours.
    Strided,
}

impl Layout {
    fn for_shape(self, graph: &mut Graph, shape: &[Extent]) -> graph::Layout {
        let rank = shape.len();
        let stride = |axis: usize| match self {
            Self::RowMajor => Extent::product(&shape[axis + 1..]),
            Self::ColumnMajor => Extent::product(&shape[..axis]),
            Self::ColumnMajorBatch if axis + 2 < rank => Extent::product(&shape[axis + 1..]),
            Self::ColumnMajorBatch => Extent::product(&shape[rank.saturating_sub(2)..axis]),
            Self::PaddedRows if axis + 1 == rank => Extent::ONE,
            Self::PaddedColumns if axis == 0 => Extent::ONE,
            _ => graph.stride(),
        };
        graph::Layout::Strides((0..rank).map(stride).collect())
    }

    fn usual_for(node: Node) -> Self {
        if node.shape() == Shape::Array { Self::RowMajor } else { Self::ColumnMajor }
    }
}

/// Builds a [`Kernel`](crate::Kernel) whose inputs hold `I` and whose outputs hold `O`, unless they say otherwise.
/// A call takes each kind in the order in which they are named here.
///
/// ```
/// let kernel = lanec::Kernel::<i32>::new(|k| {
///     let (a, b) = (k.input(1, 1), k.input(1, 1));
///     k.output(a + b);
///     k.output(a - b);
/// })?;
/// let (mut sum, mut difference) = ([0], [0]);
/// kernel.run(&[&[5], &[3]], &mut [&mut sum, &mut difference])?;
/// assert_eq!((sum, difference), ([8], [2]));
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Debug)]
pub struct KernelBuilder<I, O = I> {
    pub(super) builder: Builder,
    elements: PhantomData<(I, O)>,
}

impl<I, O> Deref for KernelBuilder<I, O> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl<I: Element, O: Element> KernelBuilder<I, O> {
    pub(super) fn new() -> Self {
        Self { builder: Builder::for_kernel(), elements: PhantomData }
    }

    /// A size that comes with each call. Wherever the name is used, the call must have the same size.
    ///
    /// ```
    /// let add = lanec::Kernel::<i32>::new(|k| k.output(k.array([k.size("n")]) + k.array([k.size("n")])))?;
    /// let error = add.run(&[&[1, 2, 3], &[4, 5]], &mut [&mut [0; 3]]).unwrap_err();
    /// assert_eq!(error.message(), "input 1 has the shape (n), where n is 3, so it needs 3 elements, not 2");
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn size(&self, name: &str) -> Size<'_> {
        Size::new(self, self.with_graph(|form| form.graph.size(name)).unwrap_or(Extent::ONE))
    }

    /// The next input, a column-major matrix.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 2) * k.input(2, 1)))?.run(&[&[1, 2, 3, 4], &[1, 0]], &mut [&mut out])?;
    /// assert_eq!(out, [1, 2]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn input(&self, rows: usize, columns: usize) -> Matrix<'_, I> {
        self.array_as(Layout::ColumnMajor, (rows, columns)).matrix()
    }

    /// The next input, a number.
    ///
    /// ```
    /// let scale = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1) * k.number()))?;
    /// let mut out = [0.0; 2];
    /// scale.run(&[&[1.0, 2.0], &[10.0]], &mut [&mut out])?;
    /// assert_eq!(out, [10.0, 20.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn number(&self) -> Scalar<'_, I> {
        self.array(()).scalar()
    }

    /// The next input, a row-major array.
    #[track_caller]
    pub fn array(&self, shape: impl Dimensions) -> Array<'_, I> {
        self.array_as(Layout::RowMajor, shape)
    }

    /// The next input, with any type and layout. [`Kernel::call`](crate::Kernel::call) has an example.
    #[track_caller]
    pub fn array_as<T: Item>(&self, layout: Layout, shape: impl Dimensions) -> Array<'_, T> {
        let shape = shape.to_extents(self);
        self.array_from(&[], |graph| {
            let layout = layout.for_shape(graph, &shape);
            graph.input(T::DTYPE, &shape, layout)
        })
    }

    /// Writes a value to the next output: a matrix column-major, and an array row-major.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// lanec::Kernel::<i32>::new(|k| k.output(-k.input(2, 1)))?.run(&[&[1, 2]], &mut [&mut out])?;
    /// assert_eq!(out, [-1, -2]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn output<'b>(&'b self, value: impl Value<'b, O>) {
        self.output_as(Layout::usual_for(value.node(self)), value);
    }

    /// Writes a value to the next output, with any type and layout.
    #[track_caller]
    pub fn output_as<'b, T: Item>(&'b self, layout: Layout, value: impl Value<'b, T>) {
        let value = value.node(self);
        self.attempt(&[value], |draft| {
            let (graph, value) = (&mut draft.graph()?.graph, value.built.node());
            let shape = graph.shape(value).to_vec();
            let layout = layout.for_shape(graph, &shape);
            graph.output(value, layout)
        });
    }

    /// Reads the next output, a column-major matrix, and replaces it with what `change` makes of it.
    ///
    /// ```
    /// let accumulate = lanec::Kernel::<f32>::new(|k| k.update(1, 1, |c| c + k.input(1, 2) * k.input(2, 1)))?;
    /// let mut c = [100.0];
    /// accumulate.run(&[&[1.0, 2.0], &[3.0, 4.0]], &mut [&mut c])?;
    /// assert_eq!(c, [111.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn update<'b>(&'b self, rows: usize, columns: usize, change: impl FnOnce(Matrix<'b, O>) -> Matrix<'b, O>) {
        let old = self.array_as(Layout::ColumnMajor, (rows, columns));
        let new = change(old.matrix());
        if new.shape() != (rows, columns) {
            let (new_rows, new_columns) = new.shape();
            self.refuse(format!("can't update a {rows}x{columns} matrix with a {new_rows}x{new_columns} matrix"));
        }
        self.replace(old, new);
    }

    /// Writes a value over an input, which the call then takes among its outputs. `input` still stands for what it
    /// held before.
    ///
    /// ```
    /// let step = lanec::Kernel::<f32>::new(|k| {
    ///     let n = k.size("n");
    ///     let (position, velocity) = (k.array([n]), k.array([n]));
    ///     k.replace(position, position + velocity * k.number());
    /// })?;
    /// let mut position = [1.0, 2.0];
    /// step.run(&[&[10.0, 20.0], &[0.5]], &mut [&mut position])?;
    /// assert_eq!(position, [6.0, 12.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn replace<'b, T: Item>(&'b self, input: impl Value<'b, T>, value: impl Value<'b, T>) {
        let nodes = [input.node(self), value.node(self)];
        self.attempt(&nodes, |draft| draft.graph()?.graph.update(nodes[0].built.node(), nodes[1].built.node()));
    }

    /// A constant array, from its elements in row-major order. In a small one, products skip the zeros and the ones.
    #[track_caller]
    pub fn constant<T: Item, const N: usize>(&self, shape: [usize; N], elements: &[T]) -> Array<'_, T> {
        let bits = elements.iter().map(|element| element.bits());
        Array::new(
            self.make(&[], T::DTYPE, |draft| {
                Ok((draft.graph()?.constant_array(T::DTYPE, &shape, bits)?.0, Shape::Array))
            }),
        )
    }

    /// The identity matrix.
    #[track_caller]
    pub fn identity<T: Element>(&self, size: impl Dimension) -> Array<'_, T> {
        let size = size.to_extent(self);
        self.array_from(&[], |graph| graph.eye(T::DTYPE, &size))
    }

    /// The numbers from 0 up to a size.
    #[track_caller]
    pub fn arange(&self, size: impl Dimension) -> Array<'_, i64> {
        let size = size.to_extent(self);
        self.array_from(&[], |graph| graph.arange(&size))
    }
}
