//! Scalars, what operations accept, and the arithmetic operators.

use super::node::{Node, Shape};
use super::{Array, Builder, Matrix, Pointer};
use crate::code::{Passing, passing};
use crate::{Element, Item};
use lanec_array::{Binary, Unary};
use lanec_ir::Type;
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// One number in a kernel or a function that is being built. It has all that a matrix has for each element.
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

impl<'b, T: Item> Scalar<'b, T> {
    #[track_caller]
    pub(super) fn new(node: Node<'b>) -> Self {
        if node.shape() != Shape::Scalar {
            node.builder.refuse(format!("a scalar's method can't take {}; use `fill` or `array` first", node.shape()));
        }
        Self { node, element: PhantomData }
    }

    /// In a function.
    pub(crate) fn value(self) -> lanec_ir::Value {
        self.node.built.value()
    }

    /// As an [`Array`] with no axes. Only a kernel has arrays.
    pub fn array(self) -> Array<'b, T> {
        Array::new(self.node)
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

/// A [`Value`] or a plain number. Beside a matrix or an array, a scalar or a number stands for each element.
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

/// A [`Scalar`], a [`Matrix`] or an [`Array`].
pub trait Value<'b, T>: Operand<'b, T> {}

impl<'b, T: Item> IntoNode<'b, T> for T {
    fn node(self, builder: &'b Builder) -> Node<'b> {
        builder.scalar(self).node
    }
}

impl<'b, T: Item> Operand<'b, T> for T {}

pub trait Parts<'b>: Copy {
    fn for_each(self, visit: &mut dyn FnMut(Node<'b>, Passing));
    fn from_nodes(nodes: &mut dyn Iterator<Item = Node<'b>>) -> Self;

    fn nodes(self) -> Vec<Node<'b>> {
        let mut nodes = Vec::new();
        self.for_each(&mut |node, _| nodes.push(node));
        nodes
    }
}

/// A loop's state or a call's arguments: a [`Value`], a [`Pointer`], or a tuple of up to eight of these or of such
/// tuples.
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
    Array: (Type::Scalar(T::SCALAR), None);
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

/// What has `&`, `|`, `^` and `!`.
pub trait Bits: Item {}
/// What has `<<` and `>>`.
pub trait Integer: Bits {}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Bits for $ty {}
        impl Integer for $ty {}
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);
impl Bits for bool {}

/// Gives an operator to each pair of an array, a matrix, a scalar and a number that holds a built value.
macro_rules! operator {
    ($Trait:ident $method:ident, $Bound:ident, $operation:ident $(, $($Number:ty)*)?) => {
        operator!(@impl $Trait $method $operation [T: $Bound, R: Operand<'b, T>] Array<'b, T>, R => Array<T>);
        operator!(@impl $Trait $method $operation [T: $Bound, R: Operand<'b, T>] Matrix<'b, T>, R => Matrix<T>);
        operator!(@impl $Trait $method $operation [T: $Bound] Scalar<'b, T>, Array<'b, T> => Array<T>);
        operator!(@impl $Trait $method $operation [T: $Bound] Scalar<'b, T>, Matrix<'b, T> => Matrix<T>);
        operator!(@impl $Trait $method $operation [T: $Bound] Scalar<'b, T>, Scalar<'b, T> => Scalar<T>);
        operator!(@impl $Trait $method $operation [T: $Bound] Scalar<'b, T>, T => Scalar<T>);
        $($(operator!(@number $Trait $method $operation $Number, Array Matrix Scalar);)*)?
    };
    (@impl $Trait:ident $method:ident $operation:ident [$($generics:tt)*] $Left:ty, $Right:ty => $Kind:ident<$T:ty>) => {
        impl<'b, $($generics)*> $Trait<$Right> for $Left {
            type Output = $Kind<'b, $T>;

            #[track_caller]
            fn $method(self, right: $Right) -> Self::Output {
                $Kind::new(apply(Binary::$operation, self.node, IntoNode::<$T>::node(right, self.node.builder)))
            }
        }
    };
    (@number $Trait:ident $method:ident $operation:ident $Number:ty, $($Kind:ident)*) => {$(
        impl<'b> $Trait<$Kind<'b, $Number>> for $Number {
            type Output = $Kind<'b, $Number>;

            #[track_caller]
            fn $method(self, right: Self::Output) -> Self::Output {
                $Kind::new(apply(Binary::$operation, self.node(right.node.builder), right.node))
            }
        }
    )*};
}

#[track_caller]
fn apply<'b>(operation: Binary, left: Node<'b>, right: Node<'b>) -> Node<'b> {
    if operation == Binary::Multiply { left.multiply(right) } else { left.binary(operation, right) }
}

operator!(Add add, Element, Add, f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);
operator!(Sub sub, Element, Subtract, f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);
operator!(Mul mul, Element, Multiply, f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);
operator!(Div div, Element, Divide, f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);
operator!(Rem rem, Element, Remainder);
operator!(BitAnd bitand, Bits, And);
operator!(BitOr bitor, Bits, Or);
operator!(BitXor bitxor, Bits, Xor);
operator!(Shl shl, Integer, ShiftLeft);
operator!(Shr shr, Integer, ShiftRight);

macro_rules! built_operands {
    ($($Kind:ident)*) => {$(
        impl<'b, T: Item> IntoNode<'b, T> for $Kind<'b, T> {
            fn node(self, _: &'b Builder) -> Node<'b> {
                self.node
            }
        }

        impl<'b, T: Item> Operand<'b, T> for $Kind<'b, T> {}
        impl<'b, T: Item> Value<'b, T> for $Kind<'b, T> {}

        impl<T: Bits> Not for $Kind<'_, T> {
            type Output = Self;

            #[track_caller]
            fn not(self) -> Self {
                Self::new(self.node.unary(Unary::Not))
            }
        }

        impl<T: Element> Neg for $Kind<'_, T> {
            type Output = Self;

            #[track_caller]
            fn neg(self) -> Self {
                Self::new(self.node.unary(Unary::Negate))
            }
        }
    )*};
}

built_operands!(Array Matrix Scalar);
