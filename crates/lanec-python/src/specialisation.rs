//! One compiled form of a function: which calls it serves, and how it serves them.

#![allow(unsafe_code)]

use crate::arguments::{Arguments, Leaf, is_same};
use crate::arrays::{self, Array};
use crate::compile_error;
use crate::graph::Graph;
use crate::guards::Guards;
use crate::recipe::{Ingredients, Recipe};
use lanec::Compiler;
use lanec::graph::{DType, Extent, Failure, FailureKind, Program, Role};
use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;
use std::sync::atomic::AtomicU64;

/// A call that touches more elements than this lets other threads run. Less takes only some microseconds.
const LONG_WORK: i64 = 50_000;
/// A smaller size broadcasts or is empty, and gets code of its own.
const LEAST_VARYING_SIZE: i64 = 2;

type Small<T> = SmallVec<[T; 8]>;

/// Where one of the program's arguments comes from.
enum Source {
    Input(Recipe),
    Output { descriptor: Py<PyArrayDescr>, is_scalar: bool },
}

/// What the tracer found. `_plan.py` describes the fields.
#[derive(FromPyObject)]
pub struct Plan<'py> {
    key: Vec<Option<i64>>,
    fixed: Vec<Py<PyAny>>,
    sizes: Vec<(usize, usize, i64)>,
    guards: Py<Guards>,
    prologue: Option<Py<PyAny>>,
    number_leaves: Vec<usize>,
    derived_sizes: Vec<usize>,
    inputs: Vec<Bound<'py, PyAny>>,
    scalar_outputs: Vec<bool>,
    result: Bound<'py, PyAny>,
}

#[pyclass(frozen, module = "lanec._native")]
pub struct Specialisation {
    key: Vec<Option<i64>>,
    fixed: Vec<Py<PyAny>>,
    sizes: Vec<(usize, usize, i64)>,
    #[pyo3(get)]
    pub guards: Py<Guards>,
    prologue: Option<Py<PyAny>>,
    number_leaves: Vec<usize>,
    derived_sizes: Vec<usize>,
    sources: Vec<Source>,
    /// The leaves that the program writes into.
    written: Vec<(usize, DType)>,
    result: Recipe,
    can_fail: bool,
    work: Extent,
    program: Program,
    /// By its dispatcher's clock.
    pub last_use: AtomicU64,
}

/// The numbers of one call that suits a specialisation.
#[derive(Default)]
pub struct Admission<'py> {
    given: SmallVec<[i64; 4]>,
    numbers: SmallVec<[Bound<'py, PyAny>; 4]>,
}

pub enum Outcome<'py> {
    Done(Bound<'py, PyAny>),
    /// Only NumPy can say what happens. The arguments are as they were.
    LeftToNumPy(Option<Box<Failure>>),
}

/// A call's addresses, while another thread may run.
struct Addresses<'a>(&'a [*mut u8]);

// SAFETY: the arrays stay alive and in place while the call holds references to them.
unsafe impl Sync for Addresses<'_> {}

impl Specialisation {
    /// Whether it serves this call, guards apart.
    #[inline]
    pub fn admit<'py>(&self, py: Python<'py>, arguments: &Arguments<'py>) -> Option<Admission<'py>> {
        let Arguments { key, fixed, .. } = arguments;
        let is_equal = key.len() == self.key.len()
            && key.iter().zip(&self.key).all(|(&word, own)| own.is_none_or(|own| own == word))
            && fixed.iter().zip(&self.fixed).all(|(object, own)| is_same(object, own.bind(py)));
        if !is_equal {
            return None;
        }
        let mut admission = Admission::default();
        for &(position, number, offset) in &self.sizes {
            let size = key[position] - offset;
            if number == admission.given.len() {
                admission.given.push(size);
            }
            if size < LEAST_VARYING_SIZE || admission.given[number] != size {
                return None;
            }
        }
        match &self.prologue {
            Some(prologue) => self.run_prologue(prologue.bind(py), arguments, admission),
            None => Some(admission),
        }
    }

    /// If it raises, a new trace raises the same at the user's line.
    fn run_prologue<'py>(
        &self,
        prologue: &Bound<'py, PyAny>,
        arguments: &Arguments<'py>,
        mut admission: Admission<'py>,
    ) -> Option<Admission<'py>> {
        let py = prologue.py();
        let mut numbers: Small<_> =
            self.number_leaves.iter().map(|&leaf| arguments.leaves[leaf].object.clone()).collect();
        numbers.extend(admission.given.iter().map(|&size| pyo3::types::PyInt::new(py, size).into_any()));
        let results = prologue.call1(PyTuple::new(py, numbers).ok()?).ok()?;
        admission.numbers.extend(results.cast::<PyTuple>().ok()?);
        for &index in &self.derived_sizes {
            admission.given.push(admission.numbers[index].extract().ok()?);
        }
        Some(admission)
    }

    /// Whether a write could show through another argument, or through a captured array.
    fn writes_shared_memory(&self, py: Python, leaves: &[Leaf]) -> bool {
        let span = |leaf: &Leaf| leaf.object.cast::<PyUntypedArray>().map_or(0..0, arrays::span);
        self.written.iter().any(|&(index, _)| {
            let own = span(&leaves[index]);
            let overlaps = |(other, leaf): (usize, &Leaf)| other != index && arrays::overlap(&span(leaf), &own);
            leaves.iter().enumerate().any(overlaps)
                || leaves[index].object.cast().is_ok_and(arrays::may_overlap_itself)
                || self.guards.get().reach(py, &own)
        })
    }

    pub fn run<'py>(&self, py: Python<'py>, leaves: &[Leaf<'py>], admission: Admission<'py>) -> PyResult<Outcome<'py>> {
        let Admission { given, numbers } = admission;
        if self.writes_shared_memory(py, leaves) {
            return Ok(Outcome::LeftToNumPy(None));
        }
        if let Err(failure) = self.program.interface().admit(&given) {
            return Self::failed(failure);
        }
        let array_of = |leaf: usize| leaves[leaf].array.as_ref().expect("it is written");
        let mut backups = Vec::new();
        for &(leaf, dtype) in self.written.iter().filter(|_| self.can_fail) {
            backups.push((array_of(leaf), arrays::plain_copy(array_of(leaf), dtype)?));
        }

        let mut outputs = Small::new();
        let mut ingredients = Ingredients { leaves, numbers: &numbers, outputs: &[] };
        if let Err(failure) = self.call(py, &ingredients, &given, &mut outputs)? {
            for (array, backup) in backups {
                arrays::copy_into(array, &backup)?;
            }
            return Self::failed(failure);
        }
        for &(leaf, _) in self.written.iter().filter(|&&(leaf, _)| !array_of(leaf).is(&leaves[leaf].object)) {
            arrays::copy_into(leaves[leaf].object.cast()?, array_of(leaf))?;
        }
        let mut results = Small::new();
        for (array, is_scalar) in outputs {
            results.push(if is_scalar { arrays::to_scalar(array)? } else { array.into_any() });
        }
        ingredients.outputs = &results;
        self.result.make(py, &ingredients).map(Outcome::Done)
    }

    #[cold]
    fn failed<'py>(failure: Box<Failure>) -> PyResult<Outcome<'py>> {
        match failure.kind {
            FailureKind::OutOfMemory => Err(PyMemoryError::new_err(failure.to_string())),
            _ => Ok(Outcome::LeftToNumPy(Some(failure))),
        }
    }

    /// Makes the outputs, each with whether it becomes a scalar, and runs the program.
    fn call<'py>(
        &self,
        py: Python<'py>,
        ingredients: &Ingredients<'_, 'py>,
        given: &[i64],
        outputs: &mut Small<(Array<'py>, bool)>,
    ) -> PyResult<Result<(), Box<Failure>>> {
        // Python's numbers need addresses too, so this never grows.
        let mut cells = SmallVec::<[u64; 16]>::from_elem(0, self.sources.len());
        let mut addresses = SmallVec::<[*mut u8; 16]>::new();
        for ((source, argument), cell) in self.sources.iter().zip(&self.program.interface().arguments).zip(&mut cells) {
            addresses.push(match source {
                Source::Input(Recipe::Leaf(leaf)) if ingredients.leaves[*leaf].array.is_some() => {
                    ingredients.leaves[*leaf].array.as_ref().map(arrays::address).unwrap_or_default()
                }
                Source::Input(Recipe::Object(constant)) => arrays::address(constant.bind(py).cast()?),
                Source::Input(number) => {
                    let number = number.make(py, ingredients)?;
                    let is_float = argument.dtype == DType::F64;
                    *cell = if is_float { number.extract::<f64>()?.to_bits() } else { number.extract::<i64>()? as u64 };
                    std::ptr::from_mut(cell).cast()
                }
                Source::Output { descriptor, is_scalar } => {
                    let size = |extent: &Extent| extent.evaluate(given).unwrap_or(i64::MAX) as isize;
                    let mut shape: Small<_> = argument.shape.iter().map(size).collect();
                    let array = arrays::empty(descriptor.bind(py), &mut shape)?;
                    let address = arrays::address(&array);
                    outputs.push((array, *is_scalar));
                    address
                }
            });
        }
        let (program, addresses) = (&self.program, &Addresses(&addresses));
        // SAFETY: the key gave each leaf the type, shape and strides that the program was built for, and
        // `Arguments` aligned it. The outputs are new, and no other argument reaches what is written.
        let call = move || unsafe { program.call(addresses.0, given) };
        let is_long = self.work.evaluate(given).is_none_or(|work| work > LONG_WORK);
        Ok(if is_long { py.detach(call) } else { call() })
    }
}

#[pymethods]
impl Specialisation {
    #[new]
    fn new(py: Python, graph: &Graph, plan: Plan) -> PyResult<Self> {
        let program = Program::new(&Compiler::new(), &graph.inner).map_err(compile_error)?;
        let mut inputs = plan.inputs.iter();
        let mut scalar_outputs = plan.scalar_outputs.iter();
        let mut sources = Vec::new();
        let mut written = Vec::new();
        for argument in &program.interface().arguments {
            if argument.role == Role::Output {
                let is_scalar = *scalar_outputs.next().expect("one for each output");
                sources.push(Source::Output { descriptor: arrays::descriptor(py, argument.dtype).unbind(), is_scalar });
                continue;
            }
            let recipe = Recipe::parse(inputs.next().expect("one for each input"))?;
            if let (Role::Update, Recipe::Leaf(leaf)) = (argument.role, &recipe) {
                written.push((*leaf, argument.dtype));
            }
            sources.push(Source::Input(recipe));
        }
        let result = Recipe::parse(&plan.result)?;
        let Plan { key, fixed, sizes, guards, prologue, number_leaves, derived_sizes, .. } = plan;
        Ok(Self {
            key,
            fixed,
            sizes,
            guards,
            prologue,
            number_leaves,
            derived_sizes,
            sources,
            written,
            result,
            can_fail: graph.can_fail,
            work: graph.work.clone(),
            program,
            last_use: AtomicU64::new(0),
        })
    }

    #[getter(last_use)]
    fn last_use(&self) -> u64 {
        self.last_use.load(std::sync::atomic::Ordering::Relaxed)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.fixed.iter().chain(&self.prologue).try_for_each(|object| visit.call(object))?;
        visit.call(&self.guards)?;
        self.result.traverse(&visit)
    }
}
