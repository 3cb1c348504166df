//! Borrowed arrays with their shapes, as a call takes them.

use crate::graph::DType;
use crate::{Error, ErrorKind, Item, Result};
use smallvec::SmallVec;
use std::marker::PhantomData;

/// An axis's size, and its stride in elements.
pub(super) type Axis = (usize, isize);

#[derive(Clone, Debug)]
pub(super) enum Extent {
    /// A slice of this length, which has whatever dense shape the kernel expects.
    Flat(usize),
    Shaped(SmallVec<[Axis; 6]>),
}

#[derive(Clone, Debug)]
pub(super) struct RawView {
    pub address: *mut u8,
    pub dtype: DType,
    pub extent: Extent,
}

impl RawView {
    #[inline]
    pub fn flat<T: Item>(address: *const T, len: usize) -> Self {
        Self { address: address.cast_mut().cast(), dtype: T::DTYPE, extent: Extent::Flat(len) }
    }

    pub fn shaped<T: Item>(address: *const T, axes: impl IntoIterator<Item = Axis>) -> Self {
        Self { address: address.cast_mut().cast(), dtype: T::DTYPE, extent: Extent::Shaped(axes.into_iter().collect()) }
    }

    /// Checks that every element is inside the slice. With `is_written`, also that no two are one.
    fn within<T: Item>(
        address: *const T,
        len: usize,
        shape: &[usize],
        strides: &[usize],
        is_written: bool,
    ) -> Result<Self> {
        let refuse = |why: &str| {
            let message = format!("the shape {shape:?} with the strides {strides:?} {why} a slice of {len} elements");
            Err(Error::new(ErrorKind::Call, message))
        };
        let mut axes: SmallVec<[_; 6]> = strides.iter().zip(shape).filter(|&(_, &size)| size != 1).collect();
        axes.sort_unstable();
        let mut span = usize::from(!shape.contains(&0));
        for (&stride, &size) in axes.into_iter().filter(|_| !shape.contains(&0)) {
            if is_written && stride < span {
                return refuse("overlaps itself in");
            }
            span = span.saturating_add(stride.saturating_mul(size - 1));
        }
        if shape.len() != strides.len() || span > len || shape.iter().any(|&size| size > isize::MAX as usize) {
            return refuse("doesn't fit");
        }
        Ok(Self::shaped(address, shape.iter().zip(strides).map(|(&size, &stride)| (size, stride as isize))))
    }

    fn dense<T: Item>(address: *const T, len: usize, shape: &[usize], is_row_major: bool) -> Result<Self> {
        let product = |sizes: &[usize]| sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size));
        if product(shape) != len {
            return Err(Error::new(ErrorKind::Call, format!("the shape {shape:?} doesn't have {len} elements")));
        }
        let stride = |axis: usize| product(if is_row_major { &shape[axis + 1..] } else { &shape[..axis] });
        Self::within(address, len, shape, &(0..shape.len()).map(stride).collect::<SmallVec<[_; 6]>>(), false)
    }
}

/// An input of [`Kernel::call`](crate::Kernel::call), which is read where it lies.
///
/// A slice, a `Vec` or an array converts to one, and is taken to have the shape and layout that the kernel expects. A
/// view that knows its own is checked against them. With the features `ndarray`, `nalgebra` and `faer`, references
/// to those crates' arrays convert too.
///
/// ```
/// use lanec::View;
///
/// let copy = lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 3)))?;
/// let data = [1, 2, 3, 4, 5, 6];
/// copy.call([View::column_major(&data, &[2, 3])?], [&mut [0; 6]])?;
/// assert!(copy.call([View::row_major(&data, &[2, 3])?], [&mut [0; 6]]).is_err());
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct View<'a>(pub(super) RawView, pub(super) PhantomData<&'a [u8]>);

/// An output of [`Kernel::call`](crate::Kernel::call), which is written where it lies. See [`View`].
#[derive(Debug)]
pub struct ViewMut<'a>(pub(super) RawView, pub(super) PhantomData<&'a mut [u8]>);

macro_rules! views {
    ($View:ident, $as_ptr:ident, $is_written:literal $(, $mutable:tt)?) => {
        impl<'a> $View<'a> {
            /// A whole slice, in which the last axis varies fastest.
            pub fn row_major<T: Item>(data: &'a $($mutable)? [T], shape: &[usize]) -> Result<Self> {
                Ok(Self(RawView::dense(data.$as_ptr(), data.len(), shape, true)?, PhantomData))
            }

            /// A whole slice, in which the first axis varies fastest.
            pub fn column_major<T: Item>(data: &'a $($mutable)? [T], shape: &[usize]) -> Result<Self> {
                Ok(Self(RawView::dense(data.$as_ptr(), data.len(), shape, false)?, PhantomData))
            }

            /// Part of a slice, from its first element on. Strides are in elements.
            pub fn strided<T: Item>(data: &'a $($mutable)? [T], shape: &[usize], strides: &[usize]) -> Result<Self> {
                Ok(Self(RawView::within(data.$as_ptr(), data.len(), shape, strides, $is_written)?, PhantomData))
            }
        }

        impl<'a, T: Item> From<&'a $($mutable)? [T]> for $View<'a> {
            #[inline]
            fn from(data: &'a $($mutable)? [T]) -> Self {
                Self(RawView::flat(data.$as_ptr(), data.len()), PhantomData)
            }
        }

        impl<'a, T: Item, const N: usize> From<&'a $($mutable)? [T; N]> for $View<'a> {
            #[inline]
            fn from(data: &'a $($mutable)? [T; N]) -> Self {
                (& $($mutable)? data[..]).into()
            }
        }

        impl<'a, T: Item> From<&'a $($mutable)? Vec<T>> for $View<'a> {
            #[inline]
            fn from(data: &'a $($mutable)? Vec<T>) -> Self {
                (& $($mutable)? data[..]).into()
            }
        }
    };
}

views!(View, as_ptr, false);
views!(ViewMut, as_mut_ptr, true, mut);

/// The inputs or the outputs of a call: an array, a `Vec`, or a tuple of up to twelve things that convert to `V`.
pub trait Views<V> {
    /// The converted views.
    type List: AsRef<[V]>;

    /// Converts each.
    fn into_list(self) -> Self::List;
}

impl<V, X: Into<V>, const N: usize> Views<V> for [X; N] {
    type List = [V; N];

    fn into_list(self) -> [V; N] {
        self.map(X::into)
    }
}

impl<V> Views<V> for Vec<V> {
    type List = Self;

    fn into_list(self) -> Self {
        self
    }
}

macro_rules! tuples {
    ($($First:ident $($Part:ident)*)?) => {
        tuples!(@one $($First $($Part)*)?);
        $(tuples!($($Part)*);)?
    };
    (@one $($Part:ident)*) => {
        #[allow(non_snake_case)]
        impl<V, $($Part: Into<V>),*> Views<V> for ($($Part,)*) {
            type List = [V; <[&str]>::len(&[$(stringify!($Part)),*])];

            fn into_list(self) -> Self::List {
                let ($($Part,)*) = self;
                [$($Part.into()),*]
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);
