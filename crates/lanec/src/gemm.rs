//! General matrix multiplication, as BLAS defines it.

#![allow(unsafe_code)]

use crate::kernel::workspace;
use crate::{Code, Compiler, Element, Error, ErrorKind, FloatMode, FunctionBuilder, Module, Result};

const NAME: &str = "gemm";
const OPERANDS: [&str; 3] = ["A", "B", "C"];

/// What a [`Gemm`] computes: `C = alpha · op(A) · op(B) + beta · C`. It comes from [`Gemm::options`].
///
/// ```
/// let gemm = lanec::Gemm::<f32>::options(1, 1, 2).alpha(2.0).beta(1.0).compile()?;
/// let mut c = [100.0];
/// gemm.run(&[1.0, 2.0], &[3.0, 4.0], &mut c)?;
/// assert_eq!(c, [122.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GemmOptions<T> {
    sizes: [usize; 3],
    is_transposed: [bool; 2],
    alpha: T,
    beta: T,
    leading: Option<[usize; 3]>,
    is_leading_per_call: bool,
    mode: FloatMode,
}

impl<T: Element> GemmOptions<T> {
    /// Scales the product. At first it is 1. At 0, A and B aren't read.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(1, 1, 1).alpha(0.5).compile()?;
    /// let mut c = [0.0];
    /// gemm.run(&[3.0], &[4.0], &mut c)?;
    /// assert_eq!(c, [6.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn alpha(self, alpha: T) -> Self {
        Self { alpha, ..self }
    }

    /// Scales what C held. At first it is 0, and then C isn't read.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(1, 1, 1).beta(-1.0).compile()?;
    /// let mut c = [2.0];
    /// gemm.run(&[3.0], &[4.0], &mut c)?;
    /// assert_eq!(c, [10.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn beta(self, beta: T) -> Self {
        Self { beta, ..self }
    }

    /// Sets whether A is stored as `k` x `m`, and used transposed.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(2, 1, 2).transpose_a(true).compile()?;
    /// let mut c = [0.0; 2];
    /// gemm.run(&[1.0, 2.0, 3.0, 4.0], &[1.0, 1.0], &mut c)?;
    /// assert_eq!(c, [3.0, 7.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn transpose_a(self, is_transposed: bool) -> Self {
        Self { is_transposed: [is_transposed, self.is_transposed[1]], ..self }
    }

    /// Sets whether B is stored as `n` x `k`, and used transposed.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(1, 2, 2).transpose_b(true).compile()?;
    /// let mut c = [0.0; 2];
    /// gemm.run(&[1.0, 1.0], &[1.0, 2.0, 3.0, 4.0], &mut c)?;
    /// assert_eq!(c, [4.0, 6.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn transpose_b(self, is_transposed: bool) -> Self {
        Self { is_transposed: [self.is_transposed[0], is_transposed], ..self }
    }

    /// Sets how many elements apart the stored columns of A, B and C start. At first they have no gaps.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(1, 2, 1).leading_dimensions([1, 1, 2]).compile()?;
    /// let mut c = [9.0; 3];
    /// gemm.run(&[2.0], &[3.0, 4.0], &mut c)?;
    /// assert_eq!(c, [6.0, 9.0, 8.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn leading_dimensions(self, leading: [usize; 3]) -> Self {
        Self { leading: Some(leading), ..self }
    }

    /// Sets whether [`Gemm::run_strided`] may bring other leading dimensions with each call.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(1, 2, 1).leading_dimensions_per_call(true).compile()?;
    /// let mut c = [9.0; 3];
    /// gemm.run_strided(&[2.0], &[3.0, 4.0], &mut c, [1, 1, 2])?;
    /// assert_eq!(c, [6.0, 9.0, 8.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn leading_dimensions_per_call(self, is_per_call: bool) -> Self {
        Self { is_leading_per_call: is_per_call, ..self }
    }

    /// Sets how floats may be rearranged. At first it is [`FloatMode::Reordered`], as in any BLAS.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(1, 1, 3).float_mode(lanec::FloatMode::Strict).compile()?;
    /// let mut c = [9.0];
    /// gemm.run(&[1e9, 1.0, -1e9], &[1.0; 3], &mut c)?;
    /// assert_eq!(c, [0.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn float_mode(self, mode: FloatMode) -> Self {
        Self { mode, ..self }
    }

    /// Compiles for this CPU.
    ///
    /// ```
    /// assert!(lanec::Gemm::<f64>::options(4, 4, 4).leading_dimensions([3, 4, 4]).compile().is_err());
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn compile(self) -> Result<Gemm<T>> {
        self.compile_with(&Compiler::new())
    }

    /// Compiles for the compiler's CPU and features.
    ///
    /// ```
    /// let no_avx512 = lanec::Compiler::new().features("-avx512f");
    /// assert!(lanec::Gemm::<f64>::options(4, 4, 4).compile_with(&no_avx512).is_ok());
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn compile_with(self, compiler: &Compiler) -> Result<Gemm<T>> {
        let code = compiler.jit_without_symbols(self.module_with(NAME, FunctionBuilder::workspace_param)?)?;
        let entry = code.address(NAME).expect("it was defined").expose_provenance();
        let leading = self.leading();
        let lens = self.lens(leading, ErrorKind::Build)?;
        Ok(Gemm { workspace_bytes: code.workspace_bytes(), _code: code, entry, leading, lens, options: self })
    }

    /// A module with the multiplication as `void name(const T *a, const T *b, T *c)`, for an object file or for calls
    /// without checks. Leading dimensions that come per call follow as three `int64_t`. C must not overlap A or B.
    ///
    /// ```
    /// let object = lanec::Compiler::new().object(lanec::Gemm::<f32>::options(8, 8, 8).module("sgemm8")?)?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn module(self, name: &str) -> Result<Module> {
        self.module_with(name, |_| ())
    }

    #[track_caller]
    fn module_with(self, name: &str, add_first_params: fn(&FunctionBuilder)) -> Result<Module> {
        self.lens(self.leading(), ErrorKind::Build)?;
        let (function, mut module) = (FunctionBuilder::new(), Module::new());
        add_first_params(&function);
        self.build(&function);
        function.finish(&mut module.ir, name)?;
        Ok(module)
    }

    #[track_caller]
    fn build(&self, f: &FunctionBuilder) {
        f.set_float_mode(self.mode);
        let pointers = [(); 3].map(|()| f.noalias_param::<T>());
        let strides = self.leading().map(|fixed| match self.is_leading_per_call {
            true => f.scalar_param(),
            false => f.scalar(fixed as i64),
        });
        let ([m, n, k], shapes) = (self.sizes, self.stored_shapes());
        if m == 0 || n == 0 {
            return;
        }
        let mut terms = [None; 2];
        if k > 0 && self.alpha != T::ZERO {
            let a = pointers[0].load_strided(shapes[0].0, shapes[0].1, strides[0]);
            let b = pointers[1].load_strided(shapes[1].0, shapes[1].1, strides[1]);
            let product = if self.is_transposed[0] { a.t() } else { a } * if self.is_transposed[1] { b.t() } else { b };
            terms[0] = Some(if self.alpha == T::ONE { product } else { product * self.alpha });
        }
        if self.beta != T::ZERO {
            let c = pointers[2].load_strided(m, n, strides[2]);
            terms[1] = Some(if self.beta == T::ONE { c } else { c * self.beta });
        }
        let result = match terms {
            [Some(product), Some(old)] => product + old,
            [Some(only), None] | [None, Some(only)] => only,
            [None, None] => f.scalar(T::ZERO).fill(m, n),
        };
        pointers[2].store_strided(result, strides[2]);
    }

    fn stored_shapes(&self) -> [(usize, usize); 3] {
        let ([m, n, k], [a, b]) = (self.sizes, self.is_transposed);
        [if a { (k, m) } else { (m, k) }, if b { (n, k) } else { (k, n) }, (m, n)]
    }

    fn leading(&self) -> [usize; 3] {
        self.leading.unwrap_or_else(|| self.stored_shapes().map(|(rows, _)| rows))
    }

    /// The elements that each operand spans.
    #[inline]
    fn lens(&self, leading: [usize; 3], kind: ErrorKind) -> Result<[usize; 3]> {
        let mut lens = [0; 3];
        for (index, (rows, columns)) in self.stored_shapes().into_iter().enumerate() {
            let whole = leading[index].checked_mul(columns).filter(|&len| len <= isize::MAX as usize / size_of::<T>());
            lens[index] = match whole {
                Some(_) if rows == 0 || columns == 0 => 0,
                Some(whole) if leading[index] >= rows => whole - (leading[index] - rows),
                _ => return Err(bad_leading(kind, OPERANDS[index], (rows, columns), leading[index])),
            };
        }
        Ok(lens)
    }
}

#[cold]
fn bad_leading(kind: ErrorKind, operand: &str, (rows, columns): (usize, usize), leading: usize) -> Error {
    let why = if leading < rows { "is less than its rows" } else { "spans more than any memory" };
    Error::new(kind, format!("{operand} is stored as {rows}x{columns}, and a leading dimension of {leading} {why}"))
}

#[cold]
fn too_short(operand: &str, needed: usize, given: usize) -> Error {
    Error::new(ErrorKind::Call, format!("{operand} needs {needed} elements, but its slice has {given}"))
}

/// A compiled multiplication of column-major matrices: `m` x `k` by `k` x `n`, into `m` x `n`.
///
/// For row-major matrices, exchange `m` with `n` and A with B.
///
/// ```
/// let gemm = lanec::Gemm::<f32>::new(2, 2, 2)?;
/// let mut c = [0.0; 4];
/// gemm.run(&[1.0, 3.0, 2.0, 4.0], &[5.0, 7.0, 6.0, 8.0], &mut c)?;
/// assert_eq!(c, [19.0, 43.0, 22.0, 50.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Debug)]
pub struct Gemm<T> {
    _code: Code,
    entry: usize,
    workspace_bytes: usize,
    options: GemmOptions<T>,
    leading: [usize; 3],
    /// What the operands span at those leading dimensions.
    lens: [usize; 3],
}

impl<T: Element> Gemm<T> {
    /// Compiles `C = A · B` for this CPU.
    ///
    /// ```
    /// let mut dot = [0];
    /// lanec::Gemm::<i32>::new(1, 1, 3)?.run(&[1, 2, 3], &[4, 5, 6], &mut dot)?;
    /// assert_eq!(dot, [32]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn new(m: usize, n: usize, k: usize) -> Result<Self> {
        Self::options(m, n, k).compile()
    }

    /// Describes `C = A · B`, to be changed and then compiled.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f64>::options(6, 6, 6).transpose_b(true).beta(1.0).compile()?;
    /// gemm.run(&[1.0; 36], &[1.0; 36], &mut [0.0; 36])?;
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn options(m: usize, n: usize, k: usize) -> GemmOptions<T> {
        GemmOptions {
            sizes: [m, n, k],
            is_transposed: [false; 2],
            alpha: T::ONE,
            beta: T::ZERO,
            leading: None,
            is_leading_per_call: false,
            mode: FloatMode::Reordered,
        }
    }

    /// Multiplies. Each slice starts at its matrix, and must reach the matrix's last element.
    ///
    /// ```
    /// let error = lanec::Gemm::<f32>::new(2, 2, 2)?.run(&[0.0; 4], &[0.0; 3], &mut [0.0; 4]).unwrap_err();
    /// assert_eq!(error.message(), "B needs 4 elements, but its slice has 3");
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[inline]
    pub fn run(&self, a: &[T], b: &[T], c: &mut [T]) -> Result<()> {
        self.call((a, b, c), self.leading, self.lens)
    }

    /// As [`Gemm::run`], with the leading dimensions of A, B and C. They can differ from the compiled ones only after
    /// [`GemmOptions::leading_dimensions_per_call`].
    ///
    /// ```
    /// // The top left 2x2 block of a 3x3 matrix, times a vector.
    /// let gemm = lanec::Gemm::<i32>::options(2, 1, 2).leading_dimensions_per_call(true).compile()?;
    /// let mut y = [0; 2];
    /// gemm.run_strided(&[1, 2, 0, 3, 4, 0, 0, 0, 0], &[1, 10], &mut y, [3, 2, 2])?;
    /// assert_eq!(y, [31, 42]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[inline]
    pub fn run_strided(&self, a: &[T], b: &[T], c: &mut [T], leading: [usize; 3]) -> Result<()> {
        if !self.options.is_leading_per_call && leading != self.leading {
            let message = "these leading dimensions aren't the compiled ones; ask for `leading_dimensions_per_call`";
            return Err(Error::new(ErrorKind::Call, message));
        }
        self.call((a, b, c), leading, self.options.lens(leading, ErrorKind::Call)?)
    }

    #[inline]
    fn call(&self, (a, b, c): (&[T], &[T], &mut [T]), [lda, ldb, ldc]: [usize; 3], lens: [usize; 3]) -> Result<()> {
        for (index, given) in [a.len(), b.len(), c.len()].into_iter().enumerate() {
            if given < lens[index] {
                return Err(too_short(OPERANDS[index], lens[index], given));
            }
        }
        type Entry<T> = unsafe extern "C" fn(*mut u8, *const T, *const T, *mut T, usize, usize, usize);
        // SAFETY: the slices hold all that the code reaches at these leading dimensions, and C is borrowed alone.
        // Code with fixed ones ignores the last three arguments.
        workspace::lend(self.workspace_bytes, move |workspace| unsafe {
            let entry = std::mem::transmute::<*const (), Entry<T>>(std::ptr::with_exposed_provenance(self.entry));
            entry(workspace, a.as_ptr(), b.as_ptr(), c.as_mut_ptr(), lda, ldb, ldc);
        })
        .ok_or_else(|| Error::new(ErrorKind::Call, "out of memory"))
    }
}
