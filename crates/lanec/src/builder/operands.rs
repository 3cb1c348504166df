//! Scalars, what operations accept, and the arithmetic operators.

use super::node::Node;
use super::{Builder, Matrix, Pointer};
use crate::code::{Passing, passing};
use crate::{Element, Float};
use lanec_ir::{BinaryOp, Type};
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// One number in a function that is being built. It has `+`, `-`, `*` and, for floats, `/`.
///
/// ```
/// let mut out = [0.0; 2];
/// let normalise = lanec::Kernel::<f32>::new(|k| {
///     let x = k.input(2, 1);
///     k.output(x / x.sum());
/// })?;
/// normalise.run(&[&[1.0, 3.0]], &mut [&mut out])?;
/// assert_eq!(out, [0.25, 0.75]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scalar<'b, T> {
    pub(super) node: Node<'b>,
    element: PhantomData<T>,
}

impl<'b, T: Element> Scalar<'b, T> {
    pub(super) fn new(node: Node<'b>) -> Self {
        Self { node, element: PhantomData }
    }

    /// Converts as Rust's `as` does.
    ///
    /// ```
    /// let mut out = [0];
    /// let first = lanec::Kernel::<f32, u8>::new(|k| k.output(k.input(1, 1).get(0, 0).cast().fill(1, 1)))?;
    /// first.run(&[&[300.0]], &mut [&mut out])?;
    /// assert_eq!(out, [255]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn cast<U: Element>(self) -> Scalar<'b, U> {
        Scalar::new(self.node.cast((T::SCALAR, T::IS_SIGNED), (U::SCALAR, U::IS_SIGNED)))
    }

    /// A matrix with this number in every element.
    ///
    /// ```
    /// let mut out = [0; 4];
    /// lanec::Kernel::<i32>::new(|k| k.output(k.scalar(7).fill(2, 2)))?.run(&[], &mut [&mut out])?;
    /// assert_eq!(out, [7; 4]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn fill(self, rows: usize, columns: usize) -> Matrix<'b, T> {
        Matrix::new(self.node.fill(rows, columns))
    }
}

pub trait IntoNode<'b, T>: Copy {
    fn node(self, builder: &'b Builder) -> Node<'b>;
}

/// A [`Matrix`], a [`Scalar`] or a plain number. Beside a matrix, the last two stand for each of its elements.
///
/// ```
/// let mut out = [0; 2];
/// let kernel = lanec::Kernel::<i32>::new(|k| {
///     let x = k.input(2, 1);
///     k.output(x + x + x.get(0, 0) + 100);
/// })?;
/// kernel.run(&[&[1, 2]], &mut [&mut out])?;
/// assert_eq!(out, [103, 105]);
/// # Ok::<(), lanec::Error>(())
/// ```
pub trait Operand<'b, T>: IntoNode<'b, T> {}

impl<'b, T: Element> IntoNode<'b, T> for T {
    fn node(self, builder: &'b Builder) -> Node<'b> {
        builder.scalar(self).node
    }
}

impl<'b, T: Element> Operand<'b, T> for T {}

pub trait Parts<'b>: Copy {
    fn for_each(self, visit: &mut dyn FnMut(Node<'b>, Passing));
    fn from_nodes(nodes: &mut dyn Iterator<Item = Node<'b>>) -> Self;

    fn nodes(self) -> Vec<Node<'b>> {
        let mut nodes = Vec::new();
        self.for_each(&mut |node, _| nodes.push(node));
        nodes
    }
}

/// A loop's state or a call's arguments: a [`Matrix`], a [`Scalar`], a [`Pointer`], or a tuple of up to eight of
/// these or of such tuples.
///
/// ```
/// let mut out = [0];
/// let fibonacci = lanec::Kernel::<i32>::new(|k| {
///     let (a, _) = k.repeat(10, (k.scalar(0), k.scalar(1)), |_, (a, b)| (b, a + b));
///     k.output(a.fill(1, 1));
/// })?;
/// fibonacci.run(&[], &mut [&mut out])?;
/// assert_eq!(out, [55]);
/// # Ok::<(), lanec::Error>(())
/// ```
pub trait Values<'b>: Parts<'b> {}

macro_rules! single_values {
    ($($Kind:ident: $passing:expr;)*) => {$(
        impl<'b, T: Element> Parts<'b> for $Kind<'b, T> {
            fn for_each(self, visit: &mut dyn FnMut(Node<'b>, Passing)) {
                visit(self.node, $passing);
            }

            fn from_nodes(nodes: &mut dyn Iterator<Item = Node<'b>>) -> Self {
                Self::new(nodes.next().expect("a node for each part"))
            }
        }

        impl<'b, T: Element> Values<'b> for $Kind<'b, T> {}
    )*};
}

single_values! {
    Scalar: passing::<T>();
    Matrix: (Type::Scalar(T::SCALAR), None);
    Pointer: (Type::PTR, None);
}

macro_rules! tuples {
    ($($First:ident $($Part:ident)*)?) => {
        tuples!(@one $($First $($Part)*)?);
        $(tuples!($($Part)*);)?
    };
    (@one $($Part:ident)*) => {
        #[allow(non_snake_case, unused_variables, clippy::unused_unit)]
        impl<'b, $($Part: Values<'b>),*> Parts<'b> for ($($Part,)*) {
            fn for_each(self, visit: &mut dyn FnMut(Node<'b>, Passing)) {
                let ($($Part,)*) = self;
                $($Part.for_each(visit);)*
            }

            fn from_nodes(nodes: &mut dyn Iterator<Item = Node<'b>>) -> Self {
                ($($Part::from_nodes(nodes),)*)
            }
        }

        impl<'b, $($Part: Values<'b>),*> Values<'b> for ($($Part,)*) {}
    };
}

tuples!(A B C D E F G H);

/// Gives an operator to each pair of a matrix, a scalar and a number that holds a built value.
macro_rules! operator {
    ($Trait:ident $method:ident, $Bound:ident, $apply:ident, $($Number:ty)*) => {
        operator!(@impl $Trait $method $apply [T: $Bound, R: Operand<'b, T>] Matrix<'b, T>, R => Matrix<T>);
        operator!(@impl $Trait $method $apply [T: $Bound] Scalar<'b, T>, Matrix<'b, T> => Matrix<T>);
        operator!(@impl $Trait $method $apply [T: $Bound] Scalar<'b, T>, Scalar<'b, T> => Scalar<T>);
        operator!(@impl $Trait $method $apply [T: $Bound] Scalar<'b, T>, T => Scalar<T>);
        $(operator!(@number $Trait $method $apply $Number, Matrix);)*
        $(operator!(@number $Trait $method $apply $Number, Scalar);)*
    };
    (@impl $Trait:ident $method:ident $apply:ident [$($generics:tt)*] $Left:ty, $Right:ty => $Kind:ident<$T:ty>) => {
        impl<'b, $($generics)*> $Trait<$Right> for $Left {
            type Output = $Kind<'b, $T>;

            #[track_caller]
            fn $method(self, right: $Right) -> Self::Output {
                $Kind::new($apply(self.node, IntoNode::<$T>::node(right, self.node.builder)))
            }
        }
    };
    (@number $Trait:ident $method:ident $apply:ident $Number:ty, $Kind:ident) => {
        impl<'b> $Trait<$Kind<'b, $Number>> for $Number {
            type Output = $Kind<'b, $Number>;

            #[track_caller]
            fn $method(self, right: Self::Output) -> Self::Output {
                $Kind::new($apply(self.node(right.node.builder), right.node))
            }
        }
    };
}

#[track_caller]
fn add<'b>(left: Node<'b>, right: Node<'b>) -> Node<'b> {
    left.binary(right, (BinaryOp::FAdd, BinaryOp::Add), "add")
}

#[track_caller]
fn subtract<'b>(left: Node<'b>, right: Node<'b>) -> Node<'b> {
    left.binary(right, (BinaryOp::FSub, BinaryOp::Sub), "subtract")
}

#[track_caller]
fn multiply<'b>(left: Node<'b>, right: Node<'b>) -> Node<'b> {
    left.multiply(right)
}

#[track_caller]
fn divide<'b>(left: Node<'b>, right: Node<'b>) -> Node<'b> {
    left.binary(right, (BinaryOp::FDiv, BinaryOp::FDiv), "divide")
}

operator!(Add add, Element, add, f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);
operator!(Sub sub, Element, subtract, f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);
operator!(Mul mul, Element, multiply, f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);
operator!(Div div, Float, divide, f32 f64);

macro_rules! built_operands {
    ($($Kind:ident)*) => {$(
        impl<'b, T: Element> IntoNode<'b, T> for $Kind<'b, T> {
            fn node(self, _: &'b Builder) -> Node<'b> {
                self.node
            }
        }

        impl<'b, T: Element> Operand<'b, T> for $Kind<'b, T> {}

        impl<T: Element> Neg for $Kind<'_, T> {
            type Output = Self;

            #[track_caller]
            fn neg(self) -> Self {
                Self::new(self.node.negate())
            }
        }
    )*};
}

built_operands!(Matrix Scalar);
