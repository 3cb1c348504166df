//! Reductions, products and factorisations of arrays.

use super::axes::axis;
use super::{Array, Axes, GraphNode};
use crate::builder::node::Outcome;
use crate::{Element, Float, Item, Triangle};
use lanec_array::{Graph, Reduction};

impl<'b, T: Item> Array<'b, T> {
    #[track_caller]
    fn reduce<A: Axes>(self, reduction: Reduction, axes: A) -> Self {
        self.derive(|graph, node| graph.reduce(reduction, node, &axes.to_axes(graph.rank(node))?, A::ARE_KEPT))
    }

    #[track_caller]
    fn arg_reduce<A: Axes>(self, extreme: Reduction, axes: A) -> Array<'b, i64> {
        self.derive(|graph, node| graph.arg_reduce(extreme, node, &axes.to_axes(graph.rank(node))?, A::ARE_KEPT))
    }
}

impl Array<'_, bool> {
    /// Whether any element is true.
    #[track_caller]
    pub fn any(self, axes: impl Axes) -> Self {
        self.reduce(Reduction::Max, axes)
    }

    /// Whether all elements are true.
    #[track_caller]
    pub fn all(self, axes: impl Axes) -> Self {
        self.reduce(Reduction::Min, axes)
    }
}

impl<'b, T: Element> Array<'b, T> {
    /// The sum. For floats it is as accurate as a pairwise one, unless the mode keeps the written order.
    ///
    /// ```
    /// let totals = lanec::Kernel::<i32>::new(|k| {
    ///     let x = k.array((2, 3));
    ///     k.output(x.sum(0));
    ///     k.output(x.sum(..));
    /// })?;
    /// let (mut columns, mut all) = ([0; 3], [0]);
    /// totals.run(&[&[1, 2, 3, 10, 20, 30]], &mut [&mut columns, &mut all])?;
    /// assert_eq!((columns, all), ([11, 22, 33], [66]));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn sum(self, axes: impl Axes) -> Self {
        self.reduce(Reduction::Sum, axes)
    }

    /// The product of the elements.
    #[track_caller]
    pub fn product(self, axes: impl Axes) -> Self {
        self.reduce(Reduction::Product, axes)
    }

    /// The least element, or a NaN if there is one. The axes can't be empty.
    #[track_caller]
    pub fn min_along(self, axes: impl Axes) -> Self {
        self.reduce(Reduction::Min, axes)
    }

    /// The greatest element, or a NaN if there is one. The axes can't be empty.
    #[track_caller]
    pub fn max_along(self, axes: impl Axes) -> Self {
        self.reduce(Reduction::Max, axes)
    }

    /// Where [`Array::min_along`] first finds its result. Several axes count as one, in row-major order.
    #[track_caller]
    pub fn argmin(self, axes: impl Axes) -> Array<'b, i64> {
        self.arg_reduce(Reduction::Min, axes)
    }

    /// Where [`Array::max_along`] first finds its result. Several axes count as one, in row-major order.
    #[track_caller]
    pub fn argmax(self, axes: impl Axes) -> Array<'b, i64> {
        self.arg_reduce(Reduction::Max, axes)
    }

    /// Each element plus those before it along an axis.
    #[track_caller]
    pub fn cumsum(self, along: isize) -> Self {
        self.derive(|graph, node| graph.scan(Reduction::Sum, node, axis(along, graph.rank(node))?))
    }

    /// Each element times those before it along an axis.
    #[track_caller]
    pub fn cumprod(self, along: isize) -> Self {
        self.derive(|graph, node| graph.scan(Reduction::Product, node, axis(along, graph.rank(node))?))
    }

    /// The product of each pair of matrices. Batches broadcast, and an operand with one axis is a vector.
    #[track_caller]
    pub fn matmul(self, right: Self) -> Self {
        self.derive_with(right.node, Graph::matmul)
    }

    /// NumPy's `einsum`, of this array and then the others.
    ///
    /// ```
    /// let dots = lanec::Kernel::<i32>::new(|k| k.output(k.array((2, 2)).einsum("ij,ij->i", &[k.array((2, 2))])))?;
    /// let mut out = [0; 2];
    /// dots.run(&[&[1, 2, 3, 4], &[1, 10, 1, 10]], &mut [&mut out])?;
    /// assert_eq!(out, [21, 43]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn einsum(self, subscripts: &str, others: &[Self]) -> Self {
        self.derive_with_all(others, |graph, operands| graph.einsum(subscripts, operands))
    }
}

/// A matrix that an operation can't take fails the call, with its index in the batch: see
/// [`Error::failure`](crate::Error::failure).
impl<'b, T: Float> Array<'b, T> {
    /// The mean.
    #[track_caller]
    pub fn mean<A: Axes>(self, axes: A) -> Self {
        self.derive(|graph, node| graph.mean(node, &axes.to_axes(graph.rank(node))?, A::ARE_KEPT))
    }

    /// The `x` for which this matrix times `x` is `b`, with partial pivoting. A `b` with one axis is a vector.
    ///
    /// ```
    /// let solve = lanec::Kernel::<f64>::new(|k| k.output(k.array((k.size("n"), 2, 2)).solve(k.array([2]))))?;
    /// let mut x = [0.0; 4];
    /// solve.run(&[&[0.0, 1.0, 1.0, 0.0, 2.0, 0.0, 0.0, 2.0], &[6.0, 8.0]], &mut [&mut x])?;
    /// assert_eq!(x, [8.0, 6.0, 3.0, 4.0]);
    ///
    /// let error = solve.run(&[&[1.0, 0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 4.0], &[6.0, 8.0]], &mut [&mut x]).unwrap_err();
    /// assert_eq!(error.message(), "the matrix at [1] is singular");
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn solve(self, b: Self) -> Self {
        self.derive_with(b.node, Graph::solve)
    }

    /// As [`Array::solve`], for one triangle of this matrix.
    #[track_caller]
    pub fn solve_triangular(self, triangle: Triangle, b: Self) -> Self {
        self.derive_with(b.node, |graph, a, b| graph.solve_triangular(a, b, triangle))
    }

    /// The `x` that brings this matrix times `x` nearest to `b`, and of those the shortest. The rank must be full.
    #[track_caller]
    pub fn least_squares(self, b: Self) -> Self {
        self.derive_with(b.node, Graph::least_squares)
    }

    /// The inverse, with partial pivoting.
    #[track_caller]
    pub fn inverse(self) -> Self {
        self.derive(Graph::inverse)
    }

    /// The determinant, with partial pivoting.
    #[track_caller]
    pub fn determinant(self) -> Self {
        self.derive(Graph::determinant)
    }

    /// The lower triangular `l` for which `l lᵀ` is this positive definite matrix. Only its lower triangle is read.
    #[track_caller]
    pub fn cholesky(self) -> Self {
        self.derive(Graph::cholesky)
    }

    /// A `q` with orthonormal columns and an upper triangular `r`, whose product is this matrix. They meet along the
    /// lesser of its sides.
    #[track_caller]
    pub fn qr(self) -> (Self, Self) {
        self.derive_pair(|graph, node| graph.qr(node, false))
    }

    /// The ascending eigenvalues of this symmetric matrix, and their vectors as columns. Only its lower triangle is
    /// read.
    #[track_caller]
    pub fn symmetric_eigen(self) -> (Self, Self) {
        self.derive_pair(Graph::eigh)
    }

    /// As [`Array::symmetric_eigen`], without the work for the vectors.
    #[track_caller]
    pub fn symmetric_eigenvalues(self) -> Self {
        self.derive(Graph::eigvalsh)
    }

    #[track_caller]
    fn derive_pair(self, step: impl FnOnce(&mut Graph, GraphNode) -> Outcome<[GraphNode; 2]>) -> (Self, Self) {
        let mut second = None;
        let first = self.derive(|graph, node| {
            let pair = step(graph, node)?;
            second = Some(pair[1]);
            Ok(pair[0])
        });
        (first, self.derive(|_, _| Ok(second.expect("the first was made"))))
    }
}
