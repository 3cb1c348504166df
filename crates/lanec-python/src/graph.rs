//! The array layer's graph, for the tracer. A node is its number, and a type is its place in [`DTYPES`].

use crate::arrays::DTYPES;
use crate::compile_error;
use lanec::Compiler;
use lanec::graph::{self, Binary, Extent, Layout, Node, Program, Reduction, Slice, Unary};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// A size that depends on the call.
#[pyclass(frozen, eq, hash, module = "lanec._native")]
#[derive(PartialEq, Hash)]
pub struct Size(Extent);

/// An int, or a [`Size`].
struct AnySize(Extent);

impl FromPyObject<'_, '_> for AnySize {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(match object.cast::<Size>() {
            Ok(size) => size.get().0.clone(),
            Err(_) => &Extent::default() + object.extract::<i64>()?,
        }))
    }
}

fn extents(sizes: Vec<AnySize>) -> Vec<Extent> {
    sizes.into_iter().map(|size| size.0).collect()
}

fn any_size(py: Python, extent: Extent) -> PyResult<Py<PyAny>> {
    extent.fixed().map_or_else(|| Size(extent).into_py_any(py), |fixed| fixed.into_py_any(py))
}

#[pymethods]
impl Size {
    fn evaluate(&self, given: Vec<i64>) -> Option<i64> {
        self.0.evaluate(&given)
    }

    fn __add__(&self, py: Python, other: AnySize) -> PyResult<Py<PyAny>> {
        any_size(py, &self.0 + &other.0)
    }

    fn __radd__(&self, py: Python, other: AnySize) -> PyResult<Py<PyAny>> {
        self.__add__(py, other)
    }

    fn __sub__(&self, py: Python, other: AnySize) -> PyResult<Py<PyAny>> {
        any_size(py, &self.0 - &other.0)
    }

    fn __rsub__(&self, py: Python, other: AnySize) -> PyResult<Py<PyAny>> {
        any_size(py, &other.0 - &self.0)
    }

    fn __mul__(&self, py: Python, other: AnySize) -> PyResult<Py<PyAny>> {
        any_size(py, &self.0 * &other.0)
    }

    fn __rmul__(&self, py: Python, other: AnySize) -> PyResult<Py<PyAny>> {
        self.__mul__(py, other)
    }
}

/// Finds a variant by its name.
macro_rules! named {
    ($name:expr, $Enum:ident: $($variant:ident)*) => {
        match $name {
            $(stringify!($variant) => $Enum::$variant,)*
            other => return Err(PyValueError::new_err(format!("there is no operation `{other}`"))),
        }
    };
}

fn reduction(name: &str) -> PyResult<Reduction> {
    Ok(named!(name, Reduction: Sum Product Min Max))
}

fn slices(triples: Vec<(AnySize, AnySize, i64)>) -> Vec<Slice> {
    triples.into_iter().map(|(start, len, step)| Slice { start: start.0, len: len.0, step }).collect()
}

fn nodes(numbers: Vec<u32>) -> Vec<Node> {
    numbers.into_iter().map(Node).collect()
}

fn number(outcome: Result<Node, String>) -> PyResult<u32> {
    outcome.map(|node| node.0).map_err(PyValueError::new_err)
}

#[pyclass(unsendable, module = "lanec._native")]
#[derive(Default)]
pub struct Graph {
    pub inner: graph::Graph,
    /// About how many elements a call touches.
    pub work: Extent,
    /// Whether a call may fail once it has begun to write.
    pub can_fail: bool,
}

impl Graph {
    fn len(&self, node: Node) -> Extent {
        Extent::product(self.inner.shape(node))
    }

    /// For an operation that takes a step for each element of its result.
    fn counted(&mut self, outcome: Result<Node, String>) -> PyResult<u32> {
        let node = number(outcome)?;
        self.count(Node(node), false);
        Ok(node)
    }

    /// With `is_cubic`, each element takes part in as many steps as its row has elements.
    fn count(&mut self, node: Node, is_cubic: bool) {
        let row = self.inner.shape(node).last().filter(|_| is_cubic);
        self.work = &self.work + &row.map_or(self.len(node), |row| &self.len(node) * row);
    }
}

#[pymethods]
impl Graph {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn shape<'py>(&self, py: Python<'py>, node: u32) -> PyResult<Bound<'py, PyTuple>> {
        let sizes = self.inner.shape(Node(node)).iter().map(|extent| any_size(py, extent.clone()));
        PyTuple::new(py, sizes.collect::<PyResult<Vec<_>>>()?)
    }

    fn size(&mut self, name: &str) -> Size {
        Size(self.inner.size(name))
    }

    /// Without strides it is contiguous, in Fortran's order or in C's.
    fn input(
        &mut self,
        dtype: usize,
        shape: Vec<AnySize>,
        strides: Option<Vec<AnySize>>,
        is_fortran: bool,
    ) -> PyResult<u32> {
        let contiguous = if is_fortran { Layout::ColumnMajor } else { Layout::RowMajor };
        let layout = strides.map_or(contiguous, |strides| Layout::Strides(extents(strides)));
        number(self.inner.input(DTYPES[dtype], &extents(shape), layout))
    }

    fn output(&mut self, node: u32) -> PyResult<()> {
        self.count(Node(node), false);
        self.inner.output(Node(node), Layout::RowMajor).map_err(PyValueError::new_err)
    }

    fn update(&mut self, input: u32, node: u32) -> PyResult<()> {
        self.count(Node(node), false);
        self.inner.update(Node(input), Node(node)).map_err(PyValueError::new_err)
    }

    fn constant(&mut self, dtype: usize, shape: Vec<usize>, bytes: &[u8]) -> PyResult<u32> {
        number(self.inner.constant(DTYPES[dtype], &shape, bytes))
    }

    fn size_value(&mut self, size: AnySize) -> u32 {
        self.inner.size_value(&size.0).0
    }

    fn arange(&mut self, size: AnySize) -> PyResult<u32> {
        number(self.inner.arange(&size.0))
    }

    fn cast(&mut self, node: u32, dtype: usize) -> u32 {
        self.inner.cast(Node(node), DTYPES[dtype]).0
    }

    fn unary(&mut self, name: &str, node: u32) -> PyResult<u32> {
        let operation = named!(name, Unary: Negate Abs Sign Not IsNan IsInfinite IsFinite SignBit Floor Ceil Trunc Rint
            Sqrt Cbrt Exp Exp2 Expm1 Log Log2 Log10 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh);
        let outcome = self.inner.unary(operation, Node(node));
        self.counted(outcome)
    }

    fn binary(&mut self, name: &str, left: u32, right: u32) -> PyResult<u32> {
        let operation = named!(name, Binary: Add Subtract Multiply Divide FloorDivide Modulo Remainder Power Minimum
            Maximum MinNumber MaxNumber And Or Xor ShiftLeft ShiftRight CopySign Atan2 Hypot Equal NotEqual Less
            LessEqual Greater GreaterEqual);
        self.can_fail |= operation == Binary::Power && self.inner.dtype(Node(left)).is_integer();
        let outcome = self.inner.binary(operation, Node(left), Node(right));
        self.counted(outcome)
    }

    fn select(&mut self, condition: u32, if_true: u32, if_false: u32) -> PyResult<u32> {
        let outcome = self.inner.select(Node(condition), Node(if_true), Node(if_false));
        self.counted(outcome)
    }

    fn broadcast_to(&mut self, node: u32, shape: Vec<AnySize>) -> PyResult<u32> {
        number(self.inner.broadcast_to(Node(node), &extents(shape)))
    }

    fn permute(&mut self, node: u32, order: Vec<usize>) -> PyResult<u32> {
        number(self.inner.permute(Node(node), &order))
    }

    fn reshape(&mut self, node: u32, shape: Vec<AnySize>) -> PyResult<u32> {
        number(self.inner.reshape(Node(node), &extents(shape)))
    }

    fn diagonal(&mut self, node: u32) -> PyResult<u32> {
        number(self.inner.diagonal(Node(node)))
    }

    fn slice(&mut self, node: u32, triples: Vec<(AnySize, AnySize, i64)>) -> PyResult<u32> {
        number(self.inner.slice(Node(node), &slices(triples)))
    }

    fn assign(&mut self, node: u32, triples: Vec<(AnySize, AnySize, i64)>, value: u32) -> PyResult<u32> {
        number(self.inner.assign(Node(node), &slices(triples), Node(value)))
    }

    fn concatenate(&mut self, parts: Vec<u32>, axis: usize) -> PyResult<u32> {
        number(self.inner.concatenate(&nodes(parts), axis))
    }

    fn take(&mut self, node: u32, indices: u32, axis: usize) -> PyResult<u32> {
        self.can_fail = true;
        let outcome = self.inner.take(Node(node), Node(indices), axis);
        self.counted(outcome)
    }

    fn take_along(&mut self, node: u32, indices: u32, axis: usize) -> PyResult<u32> {
        self.can_fail = true;
        let outcome = self.inner.take_along(Node(node), Node(indices), axis);
        self.counted(outcome)
    }

    fn reduce(&mut self, name: &str, node: u32, axes: Vec<usize>, keeps_axes: bool) -> PyResult<u32> {
        self.count(Node(node), false);
        number(self.inner.reduce(reduction(name)?, Node(node), &axes, keeps_axes))
    }

    fn arg_reduce(&mut self, name: &str, node: u32, axes: Vec<usize>, keeps_axes: bool) -> PyResult<u32> {
        self.count(Node(node), false);
        number(self.inner.arg_reduce(reduction(name)?, Node(node), &axes, keeps_axes))
    }

    fn scan(&mut self, name: &str, node: u32, axis: usize) -> PyResult<u32> {
        let outcome = self.inner.scan(reduction(name)?, Node(node), axis);
        self.counted(outcome)
    }

    /// Without subscripts it is `matmul`.
    fn product(&mut self, subscripts: Option<&str>, operands: Vec<u32>) -> PyResult<u32> {
        let operands = nodes(operands);
        let result = number(match subscripts {
            Some(subscripts) => self.inner.einsum(subscripts, &operands),
            None => self.inner.matmul(operands[0], operands[1]),
        })?;
        // A register holds several terms, so a cubic count would make small products seem long.
        for node in operands.into_iter().chain([Node(result)]) {
            self.count(node, false);
        }
        Ok(result)
    }

    /// Gives the results of a factorisation, or of a solver that takes `b`.
    #[pyo3(signature = (name, a, b = None))]
    fn factor(&mut self, name: &str, a: u32, b: Option<u32>) -> PyResult<Vec<u32>> {
        let (graph, a) = (&mut self.inner, Node(a));
        let one = |node: Node| vec![node];
        let results = match (name, b.map(Node)) {
            ("solve", Some(b)) => graph.solve(a, b).map(one),
            ("least_squares", Some(b)) => graph.least_squares(a, b).map(one),
            ("inverse", None) => graph.inverse(a).map(one),
            ("determinant", None) => graph.determinant(a).map(one),
            ("pivots", None) => graph.pivots(a).map(one),
            ("cholesky", None) => graph.cholesky(a).map(one),
            ("eigvalsh", None) => graph.eigvalsh(a).map(one),
            ("eigh", None) => graph.eigh(a).map(Vec::from),
            ("qr" | "complete_qr", None) => graph.qr(a, name != "qr").map(Vec::from),
            _ => Err(format!("there is no operation `{name}`")),
        };
        self.can_fail = true;
        self.count(a, true);
        b.into_iter().for_each(|b| self.count(Node(b), false));
        Ok(results.map_err(PyValueError::new_err)?.into_iter().map(|node| node.0).collect())
    }

    fn ir(&self) -> PyResult<String> {
        Ok(Program::module(&Compiler::new(), &self.inner).map_err(compile_error)?.to_string())
    }

    fn explain(&self) -> PyResult<String> {
        let compiler = Compiler::new().cpu("native");
        let schedule = Program::explain(&compiler, &self.inner).map_err(compile_error)?;
        let code = Program::module(&compiler, &self.inner).and_then(|module| compiler.explain(module));
        let mut code = code.map_err(compile_error)?;
        // The schedule has chosen the loops, so the vectoriser has nothing to say of them.
        code.functions.iter_mut().for_each(|function| function.loops.clear());
        Ok(format!("{}\n\n{code}", schedule.trim_end()))
    }
}
