//! How a call's result is put together.

use crate::arguments::Leaf;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;

pub enum Recipe {
    Leaf(usize),
    /// One of the prologue's results.
    Number(usize),
    Output(usize),
    /// The same object on every call.
    Object(Py<PyAny>),
    Tuple(Vec<Recipe>),
    /// A Python function, and its arguments.
    Call(Py<PyAny>, Vec<Recipe>),
}

/// What one call has for its recipes.
pub struct Ingredients<'a, 'py> {
    pub leaves: &'a [Leaf<'py>],
    pub numbers: &'a [Bound<'py, PyAny>],
    pub outputs: &'a [Bound<'py, PyAny>],
}

impl Recipe {
    /// From a pair such as `("leaf", 0)` or `("call", (function, [recipe, ...]))`.
    pub fn parse(pair: &Bound<PyAny>) -> PyResult<Self> {
        let (kind, detail): (String, Bound<PyAny>) = pair.extract()?;
        let list = |recipes: Vec<Bound<PyAny>>| recipes.iter().map(Self::parse).collect::<PyResult<_>>();
        Ok(match &*kind {
            "leaf" => Self::Leaf(detail.extract()?),
            "number" => Self::Number(detail.extract()?),
            "output" => Self::Output(detail.extract()?),
            "object" => Self::Object(detail.unbind()),
            "tuple" => Self::Tuple(list(detail.extract()?)?),
            "call" => Self::Call(detail.get_item(0)?.unbind(), list(detail.get_item(1)?.extract()?)?),
            _ => return Err(PyValueError::new_err(format!("there is no recipe `{kind}`"))),
        })
    }

    pub fn make<'py>(&self, py: Python<'py>, ingredients: &Ingredients<'_, 'py>) -> PyResult<Bound<'py, PyAny>> {
        let tuple = |parts: &[Self]| {
            let parts: PyResult<SmallVec<[_; 8]>> = parts.iter().map(|part| part.make(py, ingredients)).collect();
            PyTuple::new(py, parts?)
        };
        match self {
            Self::Leaf(index) => Ok(ingredients.leaves[*index].object.clone()),
            Self::Number(index) => Ok(ingredients.numbers[*index].clone()),
            Self::Output(index) => Ok(ingredients.outputs[*index].clone()),
            Self::Object(object) => Ok(object.bind(py).clone()),
            Self::Tuple(parts) => Ok(tuple(parts)?.into_any()),
            Self::Call(function, parts) => function.bind(py).call1(tuple(parts)?),
        }
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        if let Self::Object(object) | Self::Call(object, _) = self {
            visit.call(object)?;
        }
        match self {
            Self::Tuple(parts) | Self::Call(_, parts) => parts.iter().try_for_each(|part| part.traverse(visit)),
            _ => Ok(()),
        }
    }
}
