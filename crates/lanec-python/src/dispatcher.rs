//! The base class of `lanec.Function`, which serves a call without entering Python if it has the code.

use crate::arguments::Arguments;
use crate::specialisation::{Admission, Outcome, Specialisation};
use lanec::graph::FailureKind;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A subclass has `_trace_and_call(args, kwargs)` and `_call_in_numpy(args, kwargs, note)`.
#[pyclass(frozen, subclass, module = "lanec._native")]
pub struct Dispatcher {
    /// The subclass fills it. A Python list needs no lock, which a child could inherit from `fork` while it is held.
    #[pyo3(get, name = "_specialisations")]
    specialisations: Py<PyList>,
    clock: AtomicU64,
}

struct Call<'a, 'py> {
    function: &'a Bound<'py, Dispatcher>,
    args: &'a Bound<'py, PyTuple>,
    kwargs: Option<&'a Bound<'py, PyDict>>,
    arguments: Arguments<'py>,
}

impl<'py> Call<'_, 'py> {
    fn run(&self, specialisation: &Specialisation, admission: Admission<'py>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.function.py();
        // Threads may miss a tick, which only makes two uses equally recent.
        let now = self.function.get().clock.load(Relaxed) + 1;
        self.function.get().clock.store(now, Relaxed);
        specialisation.last_use.store(now, Relaxed);
        match specialisation.run(py, &self.arguments.leaves, admission)? {
            Outcome::Done(result) => Ok(result),
            Outcome::LeftToNumPy(failure) => {
                // NumPy doesn't say which matrix of a batch is at fault.
                let of_matrix = failure
                    .filter(|failure| matches!(failure.kind, FailureKind::Singular | FailureKind::NotPositiveDefinite));
                let note = of_matrix.map(|failure| failure.to_string());
                self.function.call_method1(intern!(py, "_call_in_numpy"), (self.args, self.kwargs, note))
            }
        }
    }
}

#[pymethods]
impl Dispatcher {
    #[new]
    #[pyo3(signature = (*_args))]
    fn new(py: Python, _args: &Bound<PyTuple>) -> Self {
        Self { specialisations: PyList::empty(py).unbind(), clock: AtomicU64::new(0) }
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        function: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = function.py();
        let mut call = Call { function, args, kwargs, arguments: Arguments::default() };
        call.arguments.read(args, kwargs)?;
        for candidate in function.get().specialisations.bind(py) {
            let specialisation = candidate.cast::<Specialisation>()?.get();
            if let Some(admission) = specialisation.admit(py, &call.arguments)
                && specialisation.guards.get().hold(py)
            {
                return call.run(specialisation, admission);
            }
        }
        function.call_method1(intern!(py, "_trace_and_call"), (args, kwargs))
    }

    /// Runs the code that was just made for these arguments, even if making it changed a guarded value.
    fn _call_with<'py>(
        function: &Bound<'py, Self>,
        specialisation: &Specialisation,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut call = Call { function, args, kwargs: Some(kwargs), arguments: Arguments::default() };
        call.arguments.read(args, Some(kwargs))?;
        let admission = specialisation.admit(function.py(), &call.arguments);
        call.run(
            specialisation,
            admission.ok_or_else(|| PyRuntimeError::new_err("the arguments changed during the trace"))?,
        )
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.specialisations)
    }
}
