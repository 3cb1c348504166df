//! What a [`Gemm`] is compiled for.

use super::{Gemm, Numbers};
use crate::kernel::graph::jit_target;
use crate::{Compiler, Element, ErrorKind, FloatMode, Module, Result};
use lanec_target::Machine;

const NAME: &str = "gemm";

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
    pub(super) is_transposed: [bool; 2],
    alpha: T,
    beta: T,
    pub(super) leading: Option<[usize; 3]>,
    pub(super) is_leading_per_call: bool,
    pub(super) are_sizes_per_call: bool,
    pub(super) are_factors_per_call: bool,
    pub(super) mode: FloatMode,
}

impl<T: Element> GemmOptions<T> {
    pub(super) fn new(sizes: [usize; 3]) -> Self {
        Self {
            sizes,
            is_transposed: [false; 2],
            alpha: T::ONE,
            beta: T::ZERO,
            leading: None,
            is_leading_per_call: false,
            are_sizes_per_call: false,
            are_factors_per_call: false,
            mode: FloatMode::Reordered,
        }
    }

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

    /// Sets whether [`Gemm::with`] may bring other sizes with each call, and so other leading dimensions.
    pub fn sizes_per_call(self, are_per_call: bool) -> Self {
        Self { are_sizes_per_call: are_per_call, ..self }
    }

    /// Sets whether [`Gemm::with`] may bring another `alpha` and `beta` with each call.
    pub fn factors_per_call(self, are_per_call: bool) -> Self {
        Self { are_factors_per_call: are_per_call, ..self }
    }

    pub(super) fn has_leading_per_call(&self) -> bool {
        self.is_leading_per_call || self.are_sizes_per_call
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
        let numbers = self.numbers()?;
        let module = super::write::for_jit(&self, &numbers, NAME, || jit_target(compiler))?;
        let code = compiler.jit_without_symbols(module)?;
        let entry = code.address(NAME).expect("it was defined").expose_provenance();
        let lens = numbers.lens(self.is_transposed, ErrorKind::Build)?;
        Ok(Gemm { workspace_bytes: code.workspace_bytes(), _code: code, entry, numbers, lens, options: self })
    }

    /// A module with the multiplication as `void name(const T *a, const T *b, T *c)`, for an object file or for calls
    /// without checks. What comes per call follows in this order: the leading dimensions and the sizes as three
    /// `int64_t` each, and `alpha` and `beta`. C must not overlap A or B. Packed panels are on its stack.
    ///
    /// ```
    /// let object = lanec::Compiler::new().object(lanec::Gemm::<f32>::options(8, 8, 8).module("sgemm8")?)?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn module(self, name: &str) -> Result<Module> {
        let target = || Ok(Compiler::new().machine(&Module::new(), Machine::new)?.target);
        super::write::for_c(&self, &self.numbers()?, name, target)
    }

    /// Checked, with dense matrices unless it says otherwise.
    fn numbers(&self) -> Result<Numbers<T>> {
        let leading = self.leading.unwrap_or(super::dense_leading(self.sizes, self.is_transposed));
        let numbers = Numbers { leading, sizes: self.sizes, factors: [self.alpha, self.beta] };
        numbers.lens(self.is_transposed, ErrorKind::Build)?;
        Ok(numbers)
    }
}
