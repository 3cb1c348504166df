//! Views of other crates' arrays. Each crate keeps its elements in bounds, and a mutable array's apart.

macro_rules! views {
    ($([$($generics:tt)*] $Source:ty => $View:ident, |$array:ident| $address:expr, $axes:expr;)*) => {$(
        impl<'a, T: crate::Item, $($generics)*> From<$Source> for crate::$View<'a> {
            fn from($array: $Source) -> Self {
                // First, since making an array mutable may move it.
                let address = $address;
                Self(crate::kernel::view::RawView::shaped::<T>(address, $axes), std::marker::PhantomData)
            }
        }
    )*};
}

#[cfg(feature = "ndarray")]
mod from_ndarray {
    use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, Dimension};

    fn axes<'a>(shape: &'a [usize], strides: &'a [isize]) -> impl Iterator<Item = (usize, isize)> + 'a {
        shape.iter().copied().zip(strides.iter().copied())
    }

    views! {
        [S: Data<Elem = T>, D: Dimension] &'a ArrayBase<S, D> => View, |x| x.as_ptr(), axes(x.shape(), x.strides());
        [D: Dimension] ArrayView<'a, T, D> => View, |x| x.as_ptr(), axes(x.shape(), x.strides());
        [S: DataMut<Elem = T>, D: Dimension] &'a mut ArrayBase<S, D> => ViewMut, |x| x.as_mut_ptr(), axes(x.shape(), x.strides());
        [D: Dimension] ArrayViewMut<'a, T, D> => ViewMut, |x| x.as_ptr(), axes(x.shape(), x.strides());
    }
}

#[cfg(feature = "nalgebra")]
mod from_nalgebra {
    use nalgebra::{Dim, Matrix, RawStorage, RawStorageMut, SMatrix};

    fn axes<T, R: Dim, C: Dim, S: RawStorage<T, R, C>>(matrix: &Matrix<T, R, C, S>) -> [(usize, isize); 2] {
        [(matrix.nrows(), matrix.strides().0 as isize), (matrix.ncols(), matrix.strides().1 as isize)]
    }

    /// A matrix of fixed size is its columns and nothing else.
    fn batch<T, const R: usize, const C: usize>(matrices: &[SMatrix<T, R, C>]) -> [(usize, isize); 3] {
        const { assert!(size_of::<SMatrix<T, R, C>>() == R * C * size_of::<T>()) };
        [(matrices.len(), (R * C) as isize), (R, 1), (C, R as isize)]
    }

    views! {
        [R: Dim, C: Dim, S: RawStorage<T, R, C>] &'a Matrix<T, R, C, S> => View, |x| x.as_ptr(), axes(x);
        [R: Dim, C: Dim, S: RawStorageMut<T, R, C>] &'a mut Matrix<T, R, C, S> => ViewMut, |x| x.as_mut_ptr(), axes(x);
        [const R: usize, const C: usize] &'a [SMatrix<T, R, C>] => View, |x| x.as_ptr().cast(), batch(x);
        [const R: usize, const C: usize] &'a mut [SMatrix<T, R, C>] => ViewMut, |x| x.as_mut_ptr().cast(), batch(x);
    }
}

#[cfg(feature = "faer")]
mod from_faer {
    use faer::{Mat, MatMut, MatRef};

    macro_rules! axes {
        ($matrix:ident) => {
            [($matrix.nrows(), $matrix.row_stride()), ($matrix.ncols(), $matrix.col_stride())]
        };
    }

    views! {
        [] &'a Mat<T> => View, |x| x.as_ptr(), axes!(x);
        [] MatRef<'a, T> => View, |x| x.as_ptr(), axes!(x);
        [] &'a mut Mat<T> => ViewMut, |x| x.as_ptr_mut(), axes!(x);
        [] MatMut<'a, T> => ViewMut, |x| x.as_ptr_mut(), axes!(x);
    }
}
