//! Addresses in a function that is being built.

use super::node::Node;
use super::{Matrix, Operand};
use crate::Element;
use std::marker::PhantomData;

/// The address of an element, in a function that is being built. It needs only the element's alignment.
///
/// ```
/// let mut module = lanec::Module::new();
/// module.define("f", |f| {
///     let p = f.pointer_param::<i32>();
///     f.repeat(2, (), |i, ()| p.offset(i * 2).store(p.offset(i * 2).load(2, 1) * 10));
/// })?;
/// let mut data = [1, 2, 3, 4];
/// # let code = lanec::Compiler::new().jit(module)?;
/// # let f = code.function::<fn(*mut i32)>("f")?;
/// unsafe { f.call(data.as_mut_ptr()) };
/// assert_eq!(data, [10, 20, 30, 40]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Pointer<'b, T> {
    pub(super) node: Node<'b>,
    element: PhantomData<T>,
}

impl<'b, T: Element> Pointer<'b, T> {
    pub(super) fn new(node: Node<'b>) -> Self {
        Self { node, element: PhantomData }
    }

    /// The address that is `count` elements further.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("f", |f| {
    ///     let p = f.pointer_param::<i32>();
    ///     p.store(p.offset(2).load(1, 1));
    /// })?;
    /// let mut data = [1, 2, 3];
    /// # let code = lanec::Compiler::new().jit(module)?;
    /// # let f = code.function::<fn(*mut i32)>("f")?;
    /// unsafe { f.call(data.as_mut_ptr()) };
    /// assert_eq!(data, [3, 2, 3]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn offset(self, count: impl Operand<'b, i64>) -> Self {
        Self::new(self.node.offset(T::SCALAR, count.node(self.node.builder)))
    }

    /// The column-major matrix that starts here. It is a value: a later store doesn't change it.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("f", |f| {
    ///     let p = f.pointer_param::<i32>();
    ///     p.store(p.load(2, 2).t());
    /// })?;
    /// let mut data = [1, 2, 3, 4];
    /// # let code = lanec::Compiler::new().jit(module)?;
    /// # let f = code.function::<fn(*mut i32)>("f")?;
    /// unsafe { f.call(data.as_mut_ptr()) };
    /// assert_eq!(data, [1, 3, 2, 4]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn load(self, rows: usize, columns: usize) -> Matrix<'b, T> {
        self.load_strided(rows, columns, rows as i64)
    }

    /// As [`Pointer::load`], with columns that start `stride` elements apart. The stride must be at least `rows`.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("f", |f| {
    ///     let p = f.pointer_param::<i32>();
    ///     p.store(p.load_strided(1, 2, 3));
    /// })?;
    /// let mut data = [1, 2, 3, 4];
    /// # let code = lanec::Compiler::new().jit(module)?;
    /// # let f = code.function::<fn(*mut i32)>("f")?;
    /// unsafe { f.call(data.as_mut_ptr()) };
    /// assert_eq!(data, [1, 4, 3, 4]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn load_strided(self, rows: usize, columns: usize, stride: impl Operand<'b, i64>) -> Matrix<'b, T> {
        Matrix::new(self.node.load(T::SCALAR, rows, columns, stride.node(self.node.builder)))
    }

    /// Writes a matrix here, column after column.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("f", |f| {
    ///     let p = f.pointer_param::<i32>();
    ///     p.store(f.matrix(2, 1, &[7, 8]));
    /// })?;
    /// let mut data = [1, 2, 3];
    /// # let code = lanec::Compiler::new().jit(module)?;
    /// # let f = code.function::<fn(*mut i32)>("f")?;
    /// unsafe { f.call(data.as_mut_ptr()) };
    /// assert_eq!(data, [7, 8, 3]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn store(self, matrix: Matrix<'b, T>) {
        self.store_strided(matrix, matrix.shape().0 as i64);
    }

    /// As [`Pointer::store`], with columns that start `stride` elements apart. The gaps are left alone.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("f", |f| {
    ///     let p = f.pointer_param::<i32>();
    ///     p.store_strided(f.matrix(1, 2, &[7, 8]), 2);
    /// })?;
    /// let mut data = [1, 2, 3];
    /// # let code = lanec::Compiler::new().jit(module)?;
    /// # let f = code.function::<fn(*mut i32)>("f")?;
    /// unsafe { f.call(data.as_mut_ptr()) };
    /// assert_eq!(data, [7, 2, 8]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn store_strided(self, matrix: Matrix<'b, T>, stride: impl Operand<'b, i64>) {
        self.node.store(matrix.node, stride.node(self.node.builder));
    }
}
