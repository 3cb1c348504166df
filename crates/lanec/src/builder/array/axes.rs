//! Sizes, shapes and axes, as users write them.

use crate::builder::Builder;
use crate::builder::node::{Outcome, Shape};
use crate::{Scalar, graph::Extent};
use lanec_array::DType;
use std::ops::{Add, Mul, RangeFull, Sub};

/// The size of an axis: fixed, or from [`KernelBuilder::size`](crate::KernelBuilder::size). It has `+`, `-` and `*`.
///
/// ```
/// let pairs = lanec::Kernel::<i32>::new(|k| {
///     let n = k.size("n");
///     k.output(k.array([n * 2]).reshape((n, 2)).sum(1));
/// })?;
/// let mut sums = [0; 2];
/// pairs.run(&[&[1, 2, 3, 4]], &mut [&mut sums])?;
/// assert_eq!(sums, [3, 7]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Size<'b> {
    builder: &'b Builder,
    number: usize,
}

impl<'b> Size<'b> {
    pub(crate) fn new(builder: &'b Builder, extent: Extent) -> Self {
        let number = builder.with_graph(|form| {
            form.sizes.push(extent);
            form.sizes.len() - 1
        });
        Self { builder, number: number.unwrap_or(0) }
    }

    fn extent(self) -> Extent {
        self.builder.with_graph(|form| form.sizes[self.number].clone()).unwrap_or(Extent::ONE)
    }

    /// Its value, unless that comes with the call.
    pub fn fixed(self) -> Option<usize> {
        self.extent().fixed()?.try_into().ok()
    }

    /// As a number to compute with.
    #[track_caller]
    pub fn value(self) -> Scalar<'b, i64> {
        let extent = self.extent();
        Scalar::new(
            self.builder.make(&[], DType::I64, |draft| Ok((draft.graph()?.graph.size_value(&extent).0, Shape::Scalar))),
        )
    }
}

macro_rules! size_operators {
    ($($Trait:ident $method:ident)*) => {$(
        impl<D: Dimension> $Trait<D> for Size<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, right: D) -> Self {
                Self::new(self.builder, (&self.extent()).$method(&right.to_extent(self.builder)))
            }
        }
    )*};
}

size_operators!(Add add Sub sub Mul mul);

pub trait ToExtent: Copy {
    #[track_caller]
    fn to_extent(self, builder: &Builder) -> Extent;
}

/// A `usize` or a [`Size`].
pub trait Dimension: ToExtent {}

impl ToExtent for usize {
    fn to_extent(self, _: &Builder) -> Extent {
        self.into()
    }
}

impl ToExtent for Size<'_> {
    fn to_extent(self, builder: &Builder) -> Extent {
        if !std::ptr::eq(self.builder, builder) {
            builder.refuse("a size from another builder is used".into());
        }
        self.extent()
    }
}

impl Dimension for usize {}
impl Dimension for Size<'_> {}

pub trait ToExtents {
    #[track_caller]
    fn to_extents(self, builder: &Builder) -> Vec<Extent>;
}

/// A shape: a tuple, array, slice or `Vec` of [`Dimension`]s, such as `(n, 3, 3)`, `[n]` or `()`.
pub trait Dimensions: ToExtents {}

impl<D: Dimension> ToExtents for &[D] {
    fn to_extents(self, builder: &Builder) -> Vec<Extent> {
        let mut extents = Vec::new();
        for dimension in self {
            extents.push(dimension.to_extent(builder));
        }
        extents
    }
}

impl<D: Dimension, const N: usize> ToExtents for [D; N] {
    fn to_extents(self, builder: &Builder) -> Vec<Extent> {
        self[..].to_extents(builder)
    }
}

impl<D: Dimension> ToExtents for Vec<D> {
    fn to_extents(self, builder: &Builder) -> Vec<Extent> {
        self[..].to_extents(builder)
    }
}

impl<D: Dimension> Dimensions for &[D] {}
impl<D: Dimension, const N: usize> Dimensions for [D; N] {}
impl<D: Dimension> Dimensions for Vec<D> {}

macro_rules! tuples {
    ($($First:ident $($Part:ident)*)?) => {
        tuples!(@one $($First $($Part)*)?);
        $(tuples!($($Part)*);)?
    };
    (@one $($Part:ident)*) => {
        #[allow(non_snake_case, unused_variables)]
        impl<$($Part: Dimension),*> ToExtents for ($($Part,)*) {
            fn to_extents(self, builder: &Builder) -> Vec<Extent> {
                let ($($Part,)*) = self;
                vec![$($Part.to_extent(builder)),*]
            }
        }

        impl<$($Part: Dimension),*> Dimensions for ($($Part,)*) {}
    };
}

tuples!(A B C D E F G H);

/// Axes that a reduction leaves in place with size 1, so that its result broadcasts against its operand.
#[derive(Clone, Copy, Debug)]
pub struct Keep<A>(pub A);

/// A negative one counts from the end.
pub(super) fn axis(axis: isize, rank: usize) -> Outcome<usize> {
    let counted = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    counted.filter(|&counted| counted < rank).ok_or_else(|| format!("axis {axis} isn't among {rank} axes"))
}

pub trait ToAxes {
    const ARE_KEPT: bool = false;

    fn to_axes(&self, rank: usize) -> Outcome<Vec<usize>>;
}

/// The axes of a reduction: one such as `-1`, several such as `[0, 2]`, all as `..`, or any of these in [`Keep`].
pub trait Axes: ToAxes {}

impl ToAxes for isize {
    fn to_axes(&self, rank: usize) -> Outcome<Vec<usize>> {
        [*self].to_axes(rank)
    }
}

impl<const N: usize> ToAxes for [isize; N] {
    fn to_axes(&self, rank: usize) -> Outcome<Vec<usize>> {
        (&self[..]).to_axes(rank)
    }
}

impl ToAxes for &[isize] {
    fn to_axes(&self, rank: usize) -> Outcome<Vec<usize>> {
        self.iter().map(|&own| axis(own, rank)).collect()
    }
}

impl ToAxes for RangeFull {
    fn to_axes(&self, rank: usize) -> Outcome<Vec<usize>> {
        Ok((0..rank).collect())
    }
}

impl<A: Axes> ToAxes for Keep<A> {
    const ARE_KEPT: bool = true;

    fn to_axes(&self, rank: usize) -> Outcome<Vec<usize>> {
        self.0.to_axes(rank)
    }
}

impl Axes for isize {}
impl<const N: usize> Axes for [isize; N] {}
impl Axes for &[isize] {}
impl Axes for RangeFull {}
impl<A: Axes> Axes for Keep<A> {}
