//! Formulas that run on slices.
//!
//! They are safe because their builder offers no pointer, no call and no operation with undefined behaviour. Each
//! access covers exactly one buffer, whose length `run` checks, and Rust's borrows keep the promise of `noalias`.

#![allow(unsafe_code)]

pub mod graph;
pub(crate) mod workspace;

use crate::{Builder, Code, Compiler, Element, Error, ErrorKind, FunctionBuilder, Matrix, Module, Result};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Deref;

const NAME: &str = "kernel";
const WORK: &str = "work";

#[derive(Clone, Copy, Debug)]
struct Buffer {
    param: usize,
    shape: (usize, usize),
}

#[derive(Debug, Default)]
struct Buffers {
    inputs: Vec<Buffer>,
    outputs: Vec<Buffer>,
}

impl Buffers {
    fn len(&self) -> usize {
        self.inputs.len() + self.outputs.len()
    }
}

/// Builds a [`Kernel`] that reads slices of `I` and writes slices of `O`. [`Kernel::run`] expects each kind
/// in the order in which they are named here.
///
/// ```
/// let kernel = lanec::Kernel::<i32>::new(|k| {
///     let (a, b) = (k.input(1, 1), k.input(1, 1));
///     k.output(a + b);
///     k.output(a - b);
/// })?;
/// let (mut sum, mut difference) = ([0], [0]);
/// kernel.run(&[&[5], &[3]], &mut [&mut sum, &mut difference])?;
/// assert_eq!((sum, difference), ([8], [2]));
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Debug)]
pub struct KernelBuilder<I, O = I> {
    function: FunctionBuilder,
    buffers: RefCell<Buffers>,
    elements: PhantomData<(I, O)>,
}

impl<I, O> Deref for KernelBuilder<I, O> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.function
    }
}

impl<I: Element, O: Element> KernelBuilder<I, O> {
    #[track_caller]
    fn add<T: Element>(
        &self,
        list: fn(&mut Buffers) -> &mut Vec<Buffer>,
        shape: (usize, usize),
    ) -> crate::Pointer<'_, T> {
        let buffers = &mut *self.buffers.borrow_mut();
        let param = buffers.len();
        list(buffers).push(Buffer { param, shape });
        self.function.noalias_param()
    }

    /// The next input. A number that changes between runs is a 1x1 input.
    ///
    /// ```
    /// let scale = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 1) * k.input(1, 1).get(0, 0)))?;
    /// let mut out = [0.0; 2];
    /// scale.run(&[&[1.0, 2.0], &[10.0]], &mut [&mut out])?;
    /// assert_eq!(out, [10.0, 20.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn input(&self, rows: usize, columns: usize) -> Matrix<'_, I> {
        self.add(|buffers| &mut buffers.inputs, (rows, columns)).load(rows, columns)
    }

    /// Writes a matrix to the next output.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// lanec::Kernel::<i32>::new(|k| k.output(-k.input(2, 1)))?.run(&[&[1, 2]], &mut [&mut out])?;
    /// assert_eq!(out, [-1, -2]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn output<'b>(&'b self, matrix: Matrix<'b, O>) {
        self.refuse_in_loop("output");
        self.add(|buffers| &mut buffers.outputs, matrix.shape()).store(matrix);
    }

    /// Reads the next output, and replaces it with what `change` makes of it.
    ///
    /// ```
    /// let accumulate = lanec::Kernel::<f32>::new(|k| k.update(1, 1, |c| c + k.input(1, 2) * k.input(2, 1)))?;
    /// let mut c = [100.0];
    /// accumulate.run(&[&[1.0, 2.0], &[3.0, 4.0]], &mut [&mut c])?;
    /// assert_eq!(c, [111.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn update<'b>(&'b self, rows: usize, columns: usize, change: impl FnOnce(Matrix<'b, O>) -> Matrix<'b, O>) {
        self.refuse_in_loop("update");
        let pointer = self.add(|buffers| &mut buffers.outputs, (rows, columns));
        let changed = change(pointer.load(rows, columns));
        if changed.shape() != (rows, columns) {
            let (new_rows, new_columns) = changed.shape();
            self.refuse(format!("can't update a {rows}x{columns} matrix with a {new_rows}x{new_columns} matrix"));
        }
        pointer.store(changed);
    }
}

/// A compiled formula over column-major matrices, which reads slices of `I` and writes slices of `O`.
///
/// ```
/// let layer = lanec::Kernel::<f32>::new(|k| {
///     let (weights, x, bias) = (k.input(2, 3), k.input(3, 1), k.input(2, 1));
///     k.output((weights * x + bias).max(0.0));
/// })?;
/// let mut y = [0.0; 2];
/// layer.run(&[&[1.0, -1.0, 2.0, -2.0, 3.0, -3.0], &[1.0; 3], &[0.5; 2]], &mut [&mut y])?;
/// assert_eq!(y, [6.5, 0.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Debug)]
pub struct Kernel<I, O = I> {
    _code: Code,
    entry: usize,
    workspace_bytes: usize,
    buffers: Buffers,
    elements: PhantomData<(I, O)>,
}

impl<I: Element, O: Element> Kernel<I, O> {
    /// Compiles the formula that `build` writes, for this CPU.
    ///
    /// ```
    /// let error = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 3) + k.input(3, 2))).unwrap_err();
    /// assert_eq!(error.message(), "can't add a 2x3 matrix and a 3x2 matrix: their shapes differ");
    /// ```
    #[track_caller]
    pub fn new(build: impl FnOnce(&KernelBuilder<I, O>)) -> Result<Self> {
        Self::with_compiler(&Compiler::new(), build)
    }

    /// As [`Kernel::new`], for the compiler's CPU and features.
    ///
    /// ```
    /// let no_avx512 = lanec::Compiler::new().features("-avx512f");
    /// assert!(lanec::Kernel::<f32>::with_compiler(&no_avx512, |k| k.output(k.input(8, 8).t())).is_ok());
    /// ```
    #[track_caller]
    pub fn with_compiler(compiler: &Compiler, build: impl FnOnce(&KernelBuilder<I, O>)) -> Result<Self> {
        let builder =
            KernelBuilder { function: FunctionBuilder::new(), buffers: RefCell::default(), elements: PhantomData };
        build(&builder);
        let buffers = builder.buffers.into_inner();
        builder.function.workspace_param();
        let mut module = Module::new();
        builder.function.finish(&mut module.ir, WORK)?;
        lanec_array::add_entry(&mut module.ir, NAME, 0);
        let code = compiler.jit_without_symbols(module)?;
        let entry = code.address(NAME).expect("it was defined").expose_provenance();
        Ok(Self { workspace_bytes: code.workspace_bytes(), _code: code, entry, buffers, elements: PhantomData })
    }

    /// Runs the formula. Each slice must have exactly the elements of its matrix.
    ///
    /// ```
    /// let copy = lanec::Kernel::<u8>::new(|k| k.output(k.input(2, 2)))?;
    /// let error = copy.run(&[&[1, 2, 3]], &mut [&mut [0; 4]]).unwrap_err();
    /// assert_eq!(error.message(), "input 0 is a 2x2 matrix, so it needs 4 elements, not 3");
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[inline]
    pub fn run(&self, inputs: &[&[I]], outputs: &mut [&mut [O]]) -> Result<()> {
        check("input", &self.buffers.inputs, inputs.iter().map(|slice| slice.len()))?;
        check("output", &self.buffers.outputs, outputs.iter().map(|slice| slice.len()))?;
        let call = |table: *mut usize, workspace: *mut u8| {
            // SAFETY: the table has a word for each buffer and one for the workspace, and the module's comment gives
            // the rest of the argument.
            unsafe {
                for (buffer, slice) in self.buffers.inputs.iter().zip(inputs) {
                    table.add(buffer.param).write(slice.as_ptr().expose_provenance());
                }
                for (buffer, slice) in self.buffers.outputs.iter().zip(outputs) {
                    table.add(buffer.param).write(slice.as_mut_ptr().expose_provenance());
                }
                table.add(self.buffers.len()).write(workspace.expose_provenance());
                let entry = std::ptr::with_exposed_provenance(self.entry);
                std::mem::transmute::<*const (), unsafe extern "C" fn(*mut usize)>(entry)(table);
            }
        };
        let lend = |table: *mut i64| workspace::lend(self.workspace_bytes, |workspace| call(table.cast(), workspace));
        workspace::lend_table(self.buffers.len() + 1, lend)
            .flatten()
            .ok_or_else(|| Error::new(ErrorKind::Call, "out of memory"))
    }
}

#[inline]
fn check(role: &str, buffers: &[Buffer], lens: impl ExactSizeIterator<Item = usize>) -> Result<()> {
    if lens.len() != buffers.len() {
        return Err(wrong_count(role, buffers.len(), lens.len()));
    }
    for (index, (&Buffer { shape, .. }, len)) in buffers.iter().zip(lens).enumerate() {
        if len != shape.0 * shape.1 {
            return Err(wrong_len(role, index, shape, len));
        }
    }
    Ok(())
}

#[cold]
fn wrong_count(role: &str, needed: usize, given: usize) -> Error {
    Error::new(ErrorKind::Call, format!("the kernel's {role}s number {needed}, not {given}"))
}

#[cold]
fn wrong_len(role: &str, index: usize, (rows, columns): (usize, usize), len: usize) -> Error {
    let needed = rows * columns;
    Error::new(
        ErrorKind::Call,
        format!("{role} {index} is a {rows}x{columns} matrix, so it needs {needed} elements, not {len}"),
    )
}
