//! The native half of lanec's Python package, `lanec._native`. `python/lanec/_native.pyi` describes it for Python.
//!
//! Tracing happens once, and is written in Python. What happens on every call is written here: `arguments` reads a
//! call into a key, `dispatcher` finds the `specialisation` for that key whose `guards` still hold, and that runs its
//! program and follows a `recipe` to the result. `graph` and `entry` hand the `lanec` crate's API to the tracer.

mod arguments;
mod arrays;
mod dispatcher;
mod entry;
mod graph;
mod guards;
mod recipe;
mod specialisation;

use pyo3::create_exception;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

create_exception!(lanec, CompileError, PyRuntimeError, "lanec has no code for this IR, or for this CPU.");

fn compile_error(error: lanec::Error) -> PyErr {
    CompileError::new_err(error.to_string())
}

#[pymodule(gil_used = true)]
#[pyo3(name = "_native")]
fn native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("CompileError", module.py().get_type::<CompileError>())?;
    module.add_function(wrap_pyfunction!(arguments::describe, module)?)?;
    module.add_class::<dispatcher::Dispatcher>()?;
    module.add_class::<entry::Entry>()?;
    module.add_class::<graph::Graph>()?;
    module.add_class::<graph::Size>()?;
    module.add_class::<guards::Guards>()?;
    module.add_class::<specialisation::Specialisation>()
}
