//! One function of LLVM IR, for `lanec.compile`.

#![allow(unsafe_code)]

use crate::arrays::{self, Array};
use crate::compile_error;
use lanec::dynamic::{self, Callable, Kind};
use lanec::{Compiler, Module};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A parameter or a part of the result. `_ir.py` describes the fields.
#[derive(IntoPyObject, Default)]
struct Slot {
    name: String,
    lane: Option<String>,
    lanes: Option<usize>,
    is_pointer: bool,
    matrix: Option<(usize, usize)>,
    is_written: bool,
    is_read_only: bool,
    is_noalias: bool,
    align: usize,
}

impl Slot {
    fn of(kind: Kind) -> Self {
        let lanes = if let Kind::Vector(_, lanes) = kind { Some(lanes) } else { None };
        let lane = kind.numbers().map(|(lane, _)| lane.to_string());
        Self { lane, lanes, is_pointer: kind == Kind::Pointer, ..Self::default() }
    }
}

#[pyclass(frozen, module = "lanec._native")]
pub struct Entry {
    entry: dynamic::Entry,
    callable: Callable,
}

fn value_error(error: lanec::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[pymethods]
impl Entry {
    #[new]
    fn new(py: Python, source: &[u8], name: Option<&str>) -> PyResult<Self> {
        let compile = || {
            let entry = dynamic::Entry::new(Module::read(source)?, name)?;
            Ok(Self { callable: entry.compile(&Compiler::new())?, entry })
        };
        py.detach(compile).map_err(compile_error)
    }

    fn __str__(&self) -> String {
        self.entry.to_string()
    }

    fn params(&self) -> Vec<Slot> {
        let slot = |param: &dynamic::Param| Slot {
            name: param.name().into(),
            lane: param.lane().map(|lane| lane.to_string()),
            matrix: param.matrix(),
            is_written: param.is_written(),
            is_read_only: param.is_read_only(),
            is_noalias: param.is_noalias(),
            align: param.align(),
            ..Slot::of(param.kind())
        };
        self.entry.params().iter().map(slot).collect()
    }

    fn results(&self) -> Vec<Slot> {
        self.entry.results().iter().map(|part| Slot { matrix: part.matrix, ..Slot::of(part.kind) }).collect()
    }

    fn check_matrix(&self, param: usize, shape: (usize, usize), is_row_major: bool) -> PyResult<()> {
        let param = &self.entry.params()[param];
        let refusal = |error| PyValueError::new_err(format!("in the argument for %{}: {error}", param.name()));
        param.check_matrix(shape, is_row_major).map_err(refusal)
    }

    fn check_len(&self, param: usize, len: usize, size: usize) -> PyResult<()> {
        self.entry.check_len(param, len, size).map_err(value_error)
    }

    fn call(&self, py: Python, buffers: Vec<Array>) {
        let addresses: Vec<_> = buffers.iter().map(|array| arrays::address(array).expose_provenance()).collect();
        py.detach(|| {
            let table: Vec<_> = addresses.into_iter().map(std::ptr::with_exposed_provenance_mut).collect();
            // SAFETY: `_ir.py` made each buffer fit its slot. What the IR does is its author's to answer for.
            unsafe { self.callable.call(&table) }
        });
    }
}
