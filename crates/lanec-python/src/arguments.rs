//! Reads a call's arguments into a key, which holds all that compiled code depends on, and leaves, which hold the rest.
//!
//! Tuples, named tuples, lists and dicts are looked into, in the order in which `_tree.py` walks them.

use crate::arrays::{self, Array, DTYPES};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyList, PyRange, PySlice, PyString, PyTuple};
use smallvec::SmallVec;

const MAX_DEPTH: usize = 32;
const MAX_LEAVES: usize = 4096;

/// The low byte of an entry's first word. Above it stands a length, or the facts of an array.
#[derive(Clone, Copy)]
enum Tag {
    Tuple,
    List,
    Dict,
    /// Its class is the next fixed object.
    NamedTuple,
    Float,
    /// Its value follows.
    Int,
    /// Its shape follows, and then its strides unless it is contiguous.
    Array,
    Scalar,
    /// It is the next fixed object.
    Object,
}

pub struct Leaf<'py> {
    pub object: Bound<'py, PyAny>,
    /// What compiled code can use: the object itself, or a copy. Python's numbers and other objects have none.
    pub array: Option<Array<'py>>,
    /// Where in the key an int's value stands, or an array's first size.
    position: Option<usize>,
}

#[derive(Default)]
pub struct Arguments<'py> {
    pub key: SmallVec<[i64; 48]>,
    /// The part of the key that isn't numbers.
    pub fixed: SmallVec<[Bound<'py, PyAny>; 4]>,
    pub leaves: SmallVec<[Leaf<'py>; 8]>,
}

impl<'py> Arguments<'py> {
    pub fn read(&mut self, args: &Bound<'py, PyTuple>, kwargs: Option<&Bound<'py, PyDict>>) -> PyResult<()> {
        self.push(Tag::Tuple, args.len());
        for arg in args {
            self.add(arg, 0)?;
        }
        kwargs.filter(|kwargs| !kwargs.is_empty()).map_or(Ok(()), |kwargs| self.add_dict(kwargs, 0))
    }

    fn push(&mut self, tag: Tag, detail: usize) {
        self.key.push(tag as i64 | (detail as i64) << 8);
    }

    fn add(&mut self, object: Bound<'py, PyAny>, depth: usize) -> PyResult<()> {
        if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
            return self.add_array(Tag::Array, array.clone(), object);
        }
        if depth > MAX_DEPTH || self.leaves.len() > MAX_LEAVES {
            return Err(PyValueError::new_err(format!(
                "the arguments are past the limit of {MAX_LEAVES} values, nested {MAX_DEPTH} deep: pass arrays, not lists"
            )));
        }
        if object.is_exact_instance_of::<PyFloat>() {
            self.push(Tag::Float, 0);
            self.leaves.push(Leaf { object, array: None, position: None });
        } else if let Some(value) = object.cast_exact::<PyInt>().ok().and_then(|int| int.extract().ok()) {
            self.push(Tag::Int, 0);
            self.leaves.push(Leaf { object, array: None, position: Some(self.key.len()) });
            self.key.push(value);
        } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
            self.add_items(Tag::Tuple, tuple.iter(), depth)?;
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            self.add_items(Tag::List, list.iter(), depth)?;
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            self.add_dict(dict, depth)?;
        } else if let Ok(tuple) = object.cast::<PyTuple>()
            && tuple.hasattr(intern!(object.py(), "_fields"))?
        {
            self.fixed.push(tuple.get_type().into_any());
            self.add_items(Tag::NamedTuple, tuple.iter(), depth)?;
        } else if let Some(array) = arrays::from_scalar(&object)? {
            self.add_array(Tag::Scalar, array, object)?;
        } else if let Ok(array) = object.cast::<PyUntypedArray>()
            && array.get_type().is(object.py().import("numpy")?.getattr("memmap")?)
        {
            self.add_array(Tag::Array, array.clone(), object)?;
        } else {
            self.add_object(object);
        }
        Ok(())
    }

    fn add_items(
        &mut self,
        tag: Tag,
        mut items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        depth: usize,
    ) -> PyResult<()> {
        self.push(tag, items.len());
        items.try_for_each(|item| self.add(item, depth + 1))
    }

    fn add_dict(&mut self, dict: &Bound<'py, PyDict>, depth: usize) -> PyResult<()> {
        self.push(Tag::Dict, dict.len());
        for (name, value) in dict {
            self.fixed.push(name);
            self.add(value, depth + 1)?;
        }
        Ok(())
    }

    fn add_object(&mut self, object: Bound<'py, PyAny>) {
        self.push(Tag::Object, 0);
        self.fixed.push(object.clone());
        self.leaves.push(Leaf { object, array: None, position: None });
    }

    fn add_array(&mut self, tag: Tag, mut array: Array<'py>, object: Bound<'py, PyAny>) -> PyResult<()> {
        let descriptor = array.dtype();
        let Some(dtype) = arrays::dtype_number(&descriptor) else {
            self.add_object(object);
            return Ok(());
        };
        let is_writable = arrays::is_writable(&array);
        let size = DTYPES[dtype].bytes();
        let offsets = array.strides().iter().fold(arrays::address(&array).addr(), |all, &stride| all | stride as usize);
        let is_copied = offsets & (size - 1) != 0 || descriptor.is_native_byteorder() == Some(false);
        let was_in_c_order = array.is_c_contiguous();
        if is_copied {
            array = arrays::plain_copy(&array, DTYPES[dtype])?;
        }
        let facts = [is_writable, was_in_c_order, array.is_c_contiguous(), array.is_fortran_contiguous()];
        let facts = facts.into_iter().fold(array.ndim() << 4 | dtype, |all, fact| all << 1 | usize::from(fact));
        self.push(tag, facts);
        let position = (array.ndim() > 0).then_some(self.key.len());
        self.key.extend(array.shape().iter().map(|&len| len as i64));
        if !array.is_contiguous() {
            self.key.extend(array.strides().iter().map(|&stride| stride as i64));
        }
        self.leaves.push(Leaf { object, array: Some(array), position });
        Ok(())
    }
}

/// Whether no function can tell the two apart, other than by `is`.
#[inline]
pub fn is_same(first: &Bound<PyAny>, second: &Bound<PyAny>) -> bool {
    first.is(second) || first.get_type_ptr() == second.get_type_ptr() && is_same_value(first, second)
}

fn is_same_value(first: &Bound<PyAny>, second: &Bound<PyAny>) -> bool {
    if let (Ok(first), Ok(second)) = (first.cast_exact::<PyFloat>(), second.cast_exact::<PyFloat>()) {
        return first.value().to_bits() == second.value().to_bits();
    }
    let is_a_value = first.is_exact_instance_of::<PyString>()
        || first.is_exact_instance_of::<PyInt>()
        || first.is_exact_instance_of::<PyBytes>()
        || first.is_exact_instance_of::<PySlice>()
        || first.is_exact_instance_of::<PyRange>()
        || first.is_instance_of::<PyArrayDescr>();
    is_a_value && first.eq(second).unwrap_or(false)
}

type Described<'py> = (Vec<i64>, Vec<Bound<'py, PyAny>>, Vec<(Option<Array<'py>>, Option<usize>)>);

/// The key, its fixed objects, and each leaf's array and position.
#[pyfunction]
pub fn describe<'py>(args: &Bound<'py, PyTuple>, kwargs: &Bound<'py, PyDict>) -> PyResult<Described<'py>> {
    let mut arguments = Arguments::default();
    arguments.read(args, Some(kwargs))?;
    let leaves = arguments.leaves.into_iter().map(|leaf| (leaf.array, leaf.position)).collect();
    Ok((arguments.key.into_vec(), arguments.fixed.into_vec(), leaves))
}
