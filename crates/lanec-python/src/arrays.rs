//! All use of NumPy's C interface.

#![allow(unsafe_code)]

use lanec::graph::DType;
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API, flags};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use std::ops::Range;
use std::ptr::null_mut;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// Python names a type by its place here.
pub const DTYPES: [DType; 11] = {
    use DType::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
};

/// The type's place in [`DTYPES`], whatever its byte order.
pub fn dtype_number(descriptor: &Bound<PyArrayDescr>) -> Option<usize> {
    match (descriptor.kind(), descriptor.itemsize()) {
        (b'b', 1) => Some(0),
        (b'i', size @ ..=8) => Some(1 + size.ilog2() as usize),
        (b'u', size @ ..=8) => Some(5 + size.ilog2() as usize),
        (b'f', 4) => Some(9),
        (b'f', 8) => Some(10),
        _ => None,
    }
}

pub fn descriptor(py: Python<'_>, dtype: DType) -> Bound<'_, PyArrayDescr> {
    match dtype {
        DType::Bool => numpy::dtype::<bool>(py),
        DType::I8 => numpy::dtype::<i8>(py),
        DType::I16 => numpy::dtype::<i16>(py),
        DType::I32 => numpy::dtype::<i32>(py),
        DType::I64 => numpy::dtype::<i64>(py),
        DType::U8 => numpy::dtype::<u8>(py),
        DType::U16 => numpy::dtype::<u16>(py),
        DType::U32 => numpy::dtype::<u32>(py),
        DType::U64 => numpy::dtype::<u64>(py),
        DType::F32 => numpy::dtype::<f32>(py),
        DType::F64 => numpy::dtype::<f64>(py),
    }
}

/// The address of the element whose indices are all zero.
pub fn address(array: &Array) -> *mut u8 {
    // SAFETY: the object is a live array.
    unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast() }
}

pub fn is_writable(array: &Array) -> bool {
    // SAFETY: the object is a live array.
    unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).flags & flags::NPY_ARRAY_WRITEABLE != 0 }
}

/// The addresses from the array's lowest byte to its highest.
pub fn span(array: &Array) -> Range<usize> {
    let first = address(array).addr();
    if array.is_empty() {
        return first..first;
    }
    let mut span = first..first + array.dtype().itemsize();
    for (&len, &stride) in array.shape().iter().zip(array.strides()) {
        let reach = (len - 1) * stride.unsigned_abs();
        if stride < 0 { span.start -= reach } else { span.end += reach }
    }
    span
}

pub fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}

/// False only if each element has its own bytes.
pub fn may_overlap_itself(array: &Array) -> bool {
    if array.is_contiguous() {
        return false;
    }
    let axes = array.shape().iter().zip(array.strides()).filter(|&(&len, _)| len > 1);
    let mut axes: Vec<_> = axes.map(|(&len, stride)| (stride.unsigned_abs(), len)).collect();
    axes.sort_unstable();
    let grow =
        |covered: usize, (stride, len): (usize, usize)| (stride >= covered).then(|| covered + stride * (len - 1));
    axes.into_iter().try_fold(array.dtype().itemsize(), grow).is_none()
}

/// Gives `read` the bytes of the array's [`span`].
pub fn with_bytes<T>(array: &Array, read: impl FnOnce(&[u8]) -> T) -> T {
    let span = span(array);
    if span.is_empty() {
        return read(&[]);
    }
    // SAFETY: an array lies in one allocation, which it keeps alive, and no Python code runs in `read`.
    read(unsafe { std::slice::from_raw_parts(address(array).with_addr(span.start), span.len()) })
}

/// A new array in C order, whose elements hold anything.
pub fn empty<'py>(descriptor: &Bound<'py, PyArrayDescr>, shape: &mut [isize]) -> PyResult<Array<'py>> {
    let py = descriptor.py();
    // SAFETY: the call takes over one reference to the descriptor, and gives a new array or null with an exception.
    unsafe {
        let class = npyffi::get_type_object(py, NpyTypes::PyArray_Type);
        let (descriptor, rank) = (descriptor.clone().into_dtype_ptr(), shape.len() as _);
        let (strides, data, owner) = (null_mut(), null_mut(), null_mut());
        let array =
            PY_ARRAY_API.PyArray_NewFromDescr(py, class, descriptor, rank, shape.as_mut_ptr(), strides, data, 0, owner);
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// Whether it is one of NumPy's scalars, such as a `numpy.float32`.
pub fn is_scalar(object: &Bound<PyAny>) -> bool {
    // SAFETY: both are live objects, and the second is a type.
    unsafe {
        let generic = npyffi::get_type_object(object.py(), NpyTypes::PyGenericArrType_Type);
        pyo3::ffi::PyObject_TypeCheck(object.as_ptr(), generic) != 0
    }
}

/// One of NumPy's scalars as an array with no axes.
pub fn from_scalar<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Array<'py>>> {
    if !is_scalar(object) {
        return Ok(None);
    }
    // SAFETY: it is a scalar, and the call gives a new array or null with an exception.
    unsafe {
        let array = PY_ARRAY_API.PyArray_FromScalar(object.py(), object.as_ptr(), null_mut());
        Ok(Some(Bound::from_owned_ptr_or_err(object.py(), array)?.cast_into_unchecked()))
    }
}

/// An array with no axes as one of NumPy's scalars.
pub fn to_scalar(array: Array<'_>) -> PyResult<Bound<'_, PyAny>> {
    let py = array.py();
    // SAFETY: the call takes over the reference, and gives a new one or null with an exception.
    unsafe { Bound::from_owned_ptr_or_err(py, PY_ARRAY_API.PyArray_Return(py, array.into_ptr().cast())) }
}

/// An aligned copy in C order and this machine's byte order.
pub fn plain_copy<'py>(array: &Array<'py>, dtype: DType) -> PyResult<Array<'py>> {
    let mut shape: Vec<_> = array.shape().iter().map(|&len| len as isize).collect();
    let copy = empty(&descriptor(array.py(), dtype), &mut shape)?;
    copy_into(&copy, array)?;
    Ok(copy)
}

pub fn copy_into(destination: &Array, source: &Array) -> PyResult<()> {
    let py = source.py();
    // SAFETY: both are live arrays, and NumPy checks the rest.
    let status = unsafe { PY_ARRAY_API.PyArray_CopyInto(py, destination.as_array_ptr(), source.as_array_ptr()) };
    if status < 0 { Err(PyErr::fetch(py)) } else { Ok(()) }
}
