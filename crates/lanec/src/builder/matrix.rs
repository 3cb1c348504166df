//! Matrices in a kernel or a function that is being built.

use super::node::{Node, Shape};
use super::{Array, Scalar};
use crate::{Element, Float, Item};
use lanec_array::Binary;
use std::marker::PhantomData;

/// A matrix value with a fixed shape, in a kernel or a function that is being built.
///
/// `*` between two matrices is the matrix product. `+`, `-` and `/` work element by element, as does `*`
/// with a [`Scalar`] or a number.
///
/// ```
/// let mut out = [0.0; 4];
/// let kernel = lanec::Kernel::<f32>::new(|k| {
///     let a = k.input(2, 1);
///     k.output(2.0 * a * a.t() + 1.0);
/// })?;
/// kernel.run(&[&[1.0, 2.0]], &mut [&mut out])?;
/// assert_eq!(out, [3.0, 5.0, 5.0, 9.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Matrix<'b, T> {
    pub(super) node: Node<'b>,
    element: PhantomData<T>,
}

impl<'b, T: Item> Matrix<'b, T> {
    #[track_caller]
    pub(super) fn new(node: Node<'b>) -> Self {
        if node.shape() == Shape::Array {
            node.builder.refuse("a matrix meets an array; convert one with `array` or `matrix`".into());
        }
        Self { node, element: PhantomData }
    }

    /// The numbers of rows and columns.
    ///
    /// ```
    /// lanec::Kernel::<f32>::new(|k| assert_eq!(k.input(2, 3).t().shape(), (3, 2)))?;
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn shape(self) -> (usize, usize) {
        self.node.shape().size()
    }

    /// As an [`Array`] with two axes, which has reductions along axes, slices and more. Only a kernel has arrays.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 2).array().sum(1)))?.run(&[&[1, 2, 3, 4]], &mut [&mut out])?;
    /// assert_eq!(out, [4, 6]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn array(self) -> Array<'b, T> {
        Array::new(self.node)
    }

    /// The transpose.
    ///
    /// ```
    /// let mut out = [0; 6];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 3).t()))?;
    /// kernel.run(&[&[1, 2, 3, 4, 5, 6]], &mut [&mut out])?;
    /// assert_eq!(out, [1, 3, 5, 2, 4, 6]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn t(self) -> Self {
        Self::new(self.node.transpose())
    }

    /// A matrix of any shape, made of this one's elements. `source` maps each row and column to the ones to take.
    ///
    /// ```
    /// let mut out = [0; 3];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 3).shuffle(1, 3, |_, column| (1, 2 - column))))?;
    /// kernel.run(&[&[1, 2, 3, 4, 5, 6]], &mut [&mut out])?;
    /// assert_eq!(out, [6, 4, 2]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn shuffle(self, rows: usize, columns: usize, mut source: impl FnMut(usize, usize) -> (usize, usize)) -> Self {
        Self::new(self.node.shuffle(rows, columns, &mut source))
    }

    /// Repeats a single column, row or element up to this shape, as for a bias.
    ///
    /// ```
    /// let mut out = [0; 6];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 1).broadcast(2, 3)))?;
    /// kernel.run(&[&[1, 2]], &mut [&mut out])?;
    /// assert_eq!(out, [1, 2, 1, 2, 1, 2]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast(self, rows: usize, columns: usize) -> Self {
        Self::new(self.node.broadcast(rows, columns))
    }

    /// This matrix's columns, and then the other's. With [`Matrix::shuffle`] it mixes two matrices in any way.
    ///
    /// ```
    /// let mut out = [0; 6];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 1).beside(k.input(2, 2))))?;
    /// kernel.run(&[&[1, 2], &[3, 4, 5, 6]], &mut [&mut out])?;
    /// assert_eq!(out, [1, 2, 3, 4, 5, 6]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn beside(self, other: Self) -> Self {
        Self::new(self.node.beside(other.node))
    }

    /// One element. Rows and columns count from 0.
    ///
    /// ```
    /// let mut out = [0; 1];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 2).get(0, 1).fill(1, 1)))?;
    /// kernel.run(&[&[1, 2, 3, 4]], &mut [&mut out])?;
    /// assert_eq!(out, [3]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn get(self, row: usize, column: usize) -> Scalar<'b, T> {
        Scalar::new(self.node.get(row, column))
    }
}

impl<'b, T: Element> Matrix<'b, T> {
    /// The product element by element.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 1).mul_elements(k.input(2, 1))))?;
    /// kernel.run(&[&[2, 3], &[4, 5]], &mut [&mut out])?;
    /// assert_eq!(out, [8, 15]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn mul_elements(self, other: Self) -> Self {
        Self::new(self.node.binary(Binary::Multiply, other.node))
    }

    /// The sum of all elements.
    ///
    /// ```
    /// let mut out = [0; 1];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 2).sum().fill(1, 1)))?;
    /// kernel.run(&[&[1, 2, 3, 4]], &mut [&mut out])?;
    /// assert_eq!(out, [10]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn sum(self) -> Scalar<'b, T> {
        Scalar::new(self.node.sum())
    }
}

/// These are [`Array`]'s, so only a kernel has them.
impl<'b, T: Float> Matrix<'b, T> {
    /// The `x` for which this matrix times `x` is `b`, with partial pivoting.
    ///
    /// ```
    /// let mut x = [0.0; 2];
    /// let kernel = lanec::Kernel::<f64>::new(|k| k.output(k.input(2, 2).solve(k.input(2, 1))))?;
    /// kernel.run(&[&[0.0, 2.0, 1.0, 0.0], &[3.0, 8.0]], &mut [&mut x])?;
    /// assert_eq!(x, [4.0, 3.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn solve(self, b: Self) -> Self {
        self.array().solve(b.array()).matrix()
    }

    /// The inverse, with partial pivoting.
    #[track_caller]
    pub fn inverse(self) -> Self {
        self.array().inverse().matrix()
    }

    /// The determinant, with partial pivoting.
    #[track_caller]
    pub fn determinant(self) -> Scalar<'b, T> {
        self.array().determinant().scalar()
    }

    /// The lower triangular `l` for which `l * l.t()` is this positive definite matrix.
    #[track_caller]
    pub fn cholesky(self) -> Self {
        self.array().cholesky().matrix()
    }
}

/// The outcome of a comparison, for each element of a matrix. Masks combine with `&`, `|`, `^` and `!`.
///
/// ```
/// let mut out = [0.0; 3];
/// let kernel = lanec::Kernel::<f32>::new(|k| {
///     let x = k.input(3, 1);
///     k.output((x.is_nan() | x.less(0.0)).select(0.0, x));
/// })?;
/// kernel.run(&[&[1.0, f32::NAN, -1.0]], &mut [&mut out])?;
/// assert_eq!(out, [1.0, 0.0, 0.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
pub type Mask<'b> = Matrix<'b, bool>;
