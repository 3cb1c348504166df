//! Matrices in a function that is being built.

use super::node::Node;
use super::{Operand, Scalar};
use crate::{Element, Float};
use lanec_ir::{BinaryOp, FloatPredicate, IntPredicate, Intrinsic};
use std::marker::PhantomData;

/// A matrix value with a fixed shape, in a function that is being built.
///
/// `*` between two matrices is the matrix product. `+`, `-` and, for floats, `/` work element by element, as does `*`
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

impl<'b, T: Element> Matrix<'b, T> {
    pub(super) fn new(node: Node<'b>) -> Self {
        Self { node, element: PhantomData }
    }

    /// The numbers of rows and columns.
    ///
    /// ```
    /// lanec::Kernel::<f32>::new(|k| assert_eq!(k.input(2, 3).t().shape(), (3, 2)))?;
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn shape(self) -> (usize, usize) {
        let (rows, columns) = self.node.shape.size();
        (rows as usize, columns as usize)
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
        Self::new(self.node.binary(other.node, (BinaryOp::FMul, BinaryOp::Mul), "multiply the elements of"))
    }

    /// The lesser of each pair of elements. A NaN gives way to the other, as in [`f32::min`].
    ///
    /// ```
    /// let mut out = [0; 2];
    /// let kernel = lanec::Kernel::<u8>::new(|k| k.output(k.input(2, 1).min(100)))?;
    /// kernel.run(&[&[7, 200]], &mut [&mut out])?;
    /// assert_eq!(out, [7, 100]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn min(self, other: impl Operand<'b, T>) -> Self {
        self.extreme(other, [Intrinsic::MinNum, Intrinsic::SMin, Intrinsic::UMin])
    }

    /// The greater of each pair of elements. A NaN gives way to the other, as in [`f32::max`].
    ///
    /// ```
    /// let mut out = [0.0; 2];
    /// let kernel = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1).max(0.0)))?;
    /// kernel.run(&[&[-1.0, 2.0]], &mut [&mut out])?;
    /// assert_eq!(out, [0.0, 2.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn max(self, other: impl Operand<'b, T>) -> Self {
        self.extreme(other, [Intrinsic::MaxNum, Intrinsic::SMax, Intrinsic::UMax])
    }

    #[track_caller]
    fn extreme(self, other: impl Operand<'b, T>, [float, signed, unsigned]: [Intrinsic; 3]) -> Self {
        let integer = if T::IS_SIGNED { signed } else { unsigned };
        let intrinsic = if T::SCALAR.is_float() { float } else { integer };
        Self::new(Node::lanewise(intrinsic, [self.node, other.node(self.node.builder)]))
    }

    /// Where an element is less than the other's.
    ///
    /// ```
    /// let mut out = [0; 3];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(3, 1).less(2).select(1, 0)))?;
    /// kernel.run(&[&[1, 2, 3]], &mut [&mut out])?;
    /// assert_eq!(out, [1, 0, 0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn less(self, other: impl Operand<'b, T>) -> Mask<'b> {
        let integer = if T::IS_SIGNED { IntPredicate::Slt } else { IntPredicate::Ult };
        Mask(self.node.compare(other.node(self.node.builder), FloatPredicate::Olt, integer))
    }

    /// Where an element is greater than the other's.
    ///
    /// ```
    /// let mut out = [0; 3];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(3, 1).greater(2).select(1, 0)))?;
    /// kernel.run(&[&[1, 2, 3]], &mut [&mut out])?;
    /// assert_eq!(out, [0, 0, 1]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn greater(self, other: impl Operand<'b, T>) -> Mask<'b> {
        let integer = if T::IS_SIGNED { IntPredicate::Sgt } else { IntPredicate::Ugt };
        Mask(self.node.compare(other.node(self.node.builder), FloatPredicate::Ogt, integer))
    }

    /// Where an element equals the other's.
    ///
    /// ```
    /// let mut out = [0; 3];
    /// let kernel = lanec::Kernel::<i32>::new(|k| k.output(k.input(3, 1).equal(2).select(1, 0)))?;
    /// kernel.run(&[&[1, 2, 3]], &mut [&mut out])?;
    /// assert_eq!(out, [0, 1, 0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn equal(self, other: impl Operand<'b, T>) -> Mask<'b> {
        Mask(self.node.compare(other.node(self.node.builder), FloatPredicate::Oeq, IntPredicate::Eq))
    }

    /// Converts each element as Rust's `as` does.
    ///
    /// ```
    /// let mut out = [0; 1];
    /// let kernel = lanec::Kernel::<i8, i32>::new(|k| k.output(k.input(1, 2).cast() * k.input(2, 1).cast()))?;
    /// kernel.run(&[&[100, 100], &[100, -2]], &mut [&mut out])?;
    /// assert_eq!(out, [9800]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn cast<U: Element>(self) -> Matrix<'b, U> {
        Matrix::new(self.node.cast((T::SCALAR, T::IS_SIGNED), (U::SCALAR, U::IS_SIGNED)))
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
        let (own_rows, own_columns) = self.shape();
        if own_rows != 1 && own_rows != rows || own_columns != 1 && own_columns != columns {
            self.node.builder.refuse(format!("can't broadcast {} to {rows}x{columns}", self.node.shape));
        }
        self.shuffle(rows, columns, |row, column| (row % own_rows, column % own_columns))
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

    /// The sum of all elements. Floats are added one by one, which is slow, unless the mode is
    /// [`FloatMode::Reordered`](crate::FloatMode::Reordered).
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

impl<T: Float> Matrix<'_, T> {
    /// The absolute value of each element.
    ///
    /// ```
    /// let mut out = [0.0; 2];
    /// let kernel = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1).abs()))?;
    /// kernel.run(&[&[-1.5, 2.0]], &mut [&mut out])?;
    /// assert_eq!(out, [1.5, 2.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn abs(self) -> Self {
        Self::new(Node::lanewise(Intrinsic::FAbs, [self.node]))
    }

    /// The square root of each element.
    ///
    /// ```
    /// let mut out = [0.0; 2];
    /// let kernel = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1).sqrt()))?;
    /// kernel.run(&[&[4.0, 9.0]], &mut [&mut out])?;
    /// assert_eq!(out, [2.0, 3.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn sqrt(self) -> Self {
        Self::new(Node::lanewise(Intrinsic::Sqrt, [self.node]))
    }

    /// The exponential of each element, from the C library.
    ///
    /// ```
    /// let mut out = [0.0; 2];
    /// let kernel = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1).exp()))?;
    /// kernel.run(&[&[0.0, f32::NEG_INFINITY]], &mut [&mut out])?;
    /// assert_eq!(out, [1.0, 0.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn exp(self) -> Self {
        Self::new(Node::lanewise(Intrinsic::Exp, [self.node]))
    }

    /// The natural logarithm of each element, from the C library.
    ///
    /// ```
    /// let mut out = [0.0; 2];
    /// let kernel = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1).ln()))?;
    /// kernel.run(&[&[1.0, 0.0]], &mut [&mut out])?;
    /// assert_eq!(out, [0.0, f32::NEG_INFINITY]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn ln(self) -> Self {
        Self::new(Node::lanewise(Intrinsic::Log, [self.node]))
    }

    /// The hyperbolic tangent of each element, from the C library.
    ///
    /// ```
    /// let mut out = [0.0; 2];
    /// let kernel = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1).tanh()))?;
    /// kernel.run(&[&[0.0, 100.0]], &mut [&mut out])?;
    /// assert_eq!(out, [0.0, 1.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn tanh(self) -> Self {
        Self::new(Node::lanewise(Intrinsic::Tanh, [self.node]))
    }
}

/// The outcome of a comparison, for each element of a matrix. A comparison with a NaN doesn't hold.
///
/// ```
/// let mut out = [0.0; 2];
/// let kernel = lanec::Kernel::<f32>::new(|k| {
///     let x = k.input(2, 1);
///     k.output(x.equal(x).select(x, 0.0));
/// })?;
/// kernel.run(&[&[1.0, f32::NAN]], &mut [&mut out])?;
/// assert_eq!(out, [1.0, 0.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Mask<'b>(Node<'b>);

impl<'b> Mask<'b> {
    /// Takes the first's element where the comparison holds, and the second's elsewhere.
    ///
    /// ```
    /// let mut out = [0.0; 2];
    /// let kernel = lanec::Kernel::<f32>::new(|k| {
    ///     let x = k.input(2, 1);
    ///     k.output(x.less(0.0).select(x * 0.5, x));
    /// })?;
    /// kernel.run(&[&[-4.0, 4.0]], &mut [&mut out])?;
    /// assert_eq!(out, [-2.0, 4.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn select<T: Element>(self, if_true: impl Operand<'b, T>, if_false: impl Operand<'b, T>) -> Matrix<'b, T> {
        Matrix::new(self.0.select(if_true.node(self.0.builder), if_false.node(self.0.builder)))
    }
}
