//! Addresses in a function that is being built.

use super::node::{Node, Shape};
use super::{Matrix, Operand};
use crate::Element;
use lanec_ir::{Flags, Op, Type};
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

    pub(crate) fn value(self) -> lanec_ir::Value {
        self.node.built.value()
    }

    pub(crate) fn cast<U: Element>(self) -> Pointer<'b, U> {
        Pointer::new(self.node)
    }

    pub(crate) fn read(self) -> super::Scalar<'b, T> {
        super::Scalar::new(self.node.builder.make(&[self.node], T::DTYPE, |draft| {
            let access = lanec_ir::Access::aligned(T::DTYPE.bytes() as u32);
            Ok((draft.function().ir().load(Type::Scalar(T::SCALAR), self.value(), access).0, Shape::Scalar))
        }))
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
        let count = count.node(self.node.builder);
        Self::new(self.node.builder.make(&[self.node, count], T::DTYPE, |draft| {
            let args = [self.node.built.value(), count.scalar("an offset")?.value()];
            let address =
                draft.function().ir().emit(Op::Gep(Type::Scalar(T::SCALAR)), Type::PTR, Flags::empty(), &args);
            Ok((address.0, Shape::Scalar))
        }))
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
        let stride = stride.node(self.node.builder);
        Matrix::new(self.node.builder.make(&[self.node, stride], T::DTYPE, |draft| {
            let shape = Shape::matrix(rows, columns)?;
            let stride = stride.scalar("a stride")?.value();
            Ok((draft.function().load(self.node.built.value(), T::DTYPE, shape, stride)?.0, shape))
        }))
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
        let stride = stride.node(self.node.builder);
        self.node.builder.attempt(&[self.node, matrix.node, stride], |draft| {
            draft.function().store(self.node.built.value(), matrix.node.built, stride.scalar("a stride")?.value())
        });
    }
}
