//! Checks, on every call, that the globals and captured values are still those that the trace saw.

use crate::arguments::is_same;
use crate::arrays::{self, Array};
use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use pyo3::{PyTraverseError, PyVisit};
use std::ops::Range;

struct Snapshot {
    array: Py<PyUntypedArray>,
    dtype: Py<PyArrayDescr>,
    shape: Vec<usize>,
    strides: Vec<isize>,
    bytes: Vec<u8>,
}

impl Snapshot {
    fn of(array: Array) -> Self {
        let (shape, strides) = (array.shape().into(), array.strides().into());
        let bytes = arrays::with_bytes(&array, <[u8]>::to_vec);
        Self { dtype: array.dtype().unbind(), shape, strides, bytes, array: array.unbind() }
    }

    fn holds(&self, py: Python) -> bool {
        let array = self.array.bind(py);
        array.dtype().is(&self.dtype)
            && (array.shape(), array.strides()) == (&self.shape, &self.strides)
            && arrays::with_bytes(array, |bytes| bytes == self.bytes)
    }
}

/// An owner, a name in it, and the value that it had, or `missing`.
type Named = (Py<PyAny>, Py<PyString>, Py<PyAny>);

#[pyclass(frozen, module = "lanec._native")]
pub struct Guards {
    missing: Py<PyAny>,
    items: Vec<Named>,
    attributes: Vec<Named>,
    /// Each container with all that it held. A dict holds each key and then its value.
    containers: Vec<(Py<PyAny>, Vec<Py<PyAny>>)>,
    arrays: Vec<Snapshot>,
}

fn holds_exactly<'py>(py: Python<'py>, now: impl Iterator<Item = Bound<'py, PyAny>>, before: &[Py<PyAny>]) -> bool {
    let mut before = before.iter();
    now.into_iter().all(|now| before.next().is_some_and(|before| is_same(&now, before.bind(py)))) && before.len() == 0
}

impl Guards {
    /// Whether any captured array has memory among these addresses.
    pub fn reach(&self, py: Python, span: &Range<usize>) -> bool {
        self.arrays.iter().any(|snapshot| arrays::overlap(&arrays::span(snapshot.array.bind(py)), span))
    }

    fn is_as_before(&self, now: Option<Bound<PyAny>>, before: &Py<PyAny>) -> bool {
        now.map_or(before.is(&self.missing), |now| is_same(&now, before.bind(now.py())))
    }
}

#[pymethods]
impl Guards {
    #[new]
    fn new(
        missing: Py<PyAny>,
        items: Vec<Named>,
        attributes: Vec<Named>,
        containers: Vec<(Py<PyAny>, Vec<Py<PyAny>>)>,
        arrays: Vec<Array>,
    ) -> Self {
        Self { missing, items, attributes, containers, arrays: arrays.into_iter().map(Snapshot::of).collect() }
    }

    pub fn hold(&self, py: Python) -> bool {
        let item = |(owner, name, before): &Named| {
            let now = match owner.bind(py).cast::<PyDict>() {
                Ok(dict) => dict.get_item(name).ok().flatten(),
                Err(_) => owner.bind(py).get_item(name).ok(),
            };
            self.is_as_before(now, before)
        };
        let attribute = |(owner, name, before): &Named| self.is_as_before(owner.bind(py).getattr(name).ok(), before);
        let container = |(container, before): &(Py<PyAny>, Vec<Py<PyAny>>)| {
            let container = container.bind(py);
            if let Ok(list) = container.cast::<PyList>() {
                holds_exactly(py, list.iter(), before)
            } else if let Ok(dict) = container.cast_exact::<PyDict>() {
                holds_exactly(py, dict.iter().flat_map(<[_; 2]>::from), before)
            } else if container.is_instance_of::<PyDict>() {
                let pairs = container.call_method0("items").and_then(|pairs| pairs.try_iter());
                let pairs =
                    pairs.into_iter().flatten().map_while(|pair| pair.ok()?.extract::<[Bound<PyAny>; 2]>().ok());
                holds_exactly(py, pairs.flatten(), before)
            } else {
                container.try_iter().is_ok_and(|items| holds_exactly(py, items.map_while(Result::ok), before))
            }
        };
        self.items.iter().all(item)
            && self.attributes.iter().all(attribute)
            && self.containers.iter().all(container)
            && self.arrays.iter().all(|snapshot| snapshot.holds(py))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        let named = self.items.iter().chain(&self.attributes).flat_map(|(owner, _, value)| [owner, value]);
        let contained = self.containers.iter().flat_map(|(container, items)| items.iter().chain([container]));
        named.chain(contained).try_for_each(|object| visit.call(object))
    }
}
