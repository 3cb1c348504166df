//! General matrix multiplication, as BLAS defines it.

#![allow(unsafe_code)]

mod options;
mod write;

pub use options::GemmOptions;

use crate::kernel::workspace;
use crate::{Code, Element, Error, ErrorKind, Failure, Result};

const OPERANDS: [&str; 3] = ["A", "B", "C"];

/// The numbers of one multiplication. Compiled code reads those that come per call from here.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Numbers<T> {
    leading: [usize; 3],
    /// `m`, `n` and `k`.
    sizes: [usize; 3],
    /// `alpha` and `beta`.
    factors: [T; 2],
}

fn stored_shapes([m, n, k]: [usize; 3], [a, b]: [bool; 2]) -> [(usize, usize); 3] {
    [if a { (k, m) } else { (m, k) }, if b { (n, k) } else { (k, n) }, (m, n)]
}

fn dense_leading(sizes: [usize; 3], is_transposed: [bool; 2]) -> [usize; 3] {
    stored_shapes(sizes, is_transposed).map(|(rows, _)| rows)
}

impl<T> Numbers<T> {
    /// The elements that each operand spans.
    #[inline]
    fn lens(&self, is_transposed: [bool; 2], kind: ErrorKind) -> Result<[usize; 3]> {
        let leading = self.leading;
        let mut lens = [0; 3];
        for (index, (rows, columns)) in stored_shapes(self.sizes, is_transposed).into_iter().enumerate() {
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
    numbers: Numbers<T>,
    /// What the operands span with those numbers.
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
        GemmOptions::new([m, n, k])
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
        self.call((a, b, c), &self.numbers, self.lens)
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
        self.with().leading_dimensions(leading).run(a, b, c)
    }

    /// Starts a call with other sizes, factors or leading dimensions, of the kinds that the options allow per call.
    ///
    /// ```
    /// let gemm = lanec::Gemm::<f32>::options(0, 0, 0).sizes_per_call(true).factors_per_call(true).compile()?;
    /// let mut c = [100.0];
    /// gemm.with().sizes(1, 1, 2).alpha(2.0).beta(1.0).run(&[1.0, 2.0], &[3.0, 4.0], &mut c)?;
    /// assert_eq!(c, [122.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[inline]
    pub fn with(&self) -> GemmCall<'_, T> {
        GemmCall { gemm: self, sizes: self.numbers.sizes, factors: self.numbers.factors, leading: self.options.leading }
    }

    #[inline]
    fn call(&self, (a, b, c): (&[T], &[T], &mut [T]), numbers: &Numbers<T>, lens: [usize; 3]) -> Result<()> {
        for (index, given) in [a.len(), b.len(), c.len()].into_iter().enumerate() {
            if given < lens[index] {
                return Err(too_short(OPERANDS[index], lens[index], given));
            }
        }
        type Entry<T> = unsafe extern "C" fn(*const T, *const T, *mut T, *const Numbers<T>, *mut u8);
        // SAFETY: the slices hold all that the code reaches with these numbers, and C is borrowed alone.
        let call = move |workspace| unsafe {
            let entry = std::mem::transmute::<*const (), Entry<T>>(std::ptr::with_exposed_provenance(self.entry));
            entry(a.as_ptr(), b.as_ptr(), c.as_mut_ptr(), numbers, workspace);
        };
        workspace::lend(self.workspace_bytes, call).ok_or_else(|| Error::from_failure(Failure::out_of_memory(), None))
    }
}

/// One call of a [`Gemm`], from [`Gemm::with`]. What it doesn't set is as in the options.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GemmCall<'g, T> {
    gemm: &'g Gemm<T>,
    sizes: [usize; 3],
    factors: [T; 2],
    leading: Option<[usize; 3]>,
}

impl<T: Element> GemmCall<'_, T> {
    /// Multiplies `m` x `k` by `k` x `n`.
    pub fn sizes(self, m: usize, n: usize, k: usize) -> Self {
        Self { sizes: [m, n, k], ..self }
    }

    /// Scales the product. At 0, what A and B hold doesn't matter.
    pub fn alpha(self, alpha: T) -> Self {
        Self { factors: [alpha, self.factors[1]], ..self }
    }

    /// Scales what C held. At 0, that doesn't matter.
    pub fn beta(self, beta: T) -> Self {
        Self { factors: [self.factors[0], beta], ..self }
    }

    /// Sets how many elements apart the stored columns of A, B and C start.
    pub fn leading_dimensions(self, leading: [usize; 3]) -> Self {
        Self { leading: Some(leading), ..self }
    }

    /// As [`Gemm::run`].
    #[inline]
    pub fn run(self, a: &[T], b: &[T], c: &mut [T]) -> Result<()> {
        let Self { gemm: Gemm { options, numbers: compiled, .. }, sizes, factors, .. } = self;
        let leading = self.leading.unwrap_or(dense_leading(sizes, options.is_transposed));
        let kinds = [
            ("sizes", options.are_sizes_per_call || sizes == compiled.sizes),
            ("factors", options.are_factors_per_call || factors.map(T::bits) == compiled.factors.map(T::bits)),
            ("leading dimensions", options.has_leading_per_call() || leading == compiled.leading),
        ];
        if let Some((kind, _)) = kinds.iter().find(|(_, is_allowed)| !is_allowed) {
            return Err(not_per_call(kind));
        }
        let numbers = Numbers { leading, sizes, factors };
        self.gemm.call((a, b, c), &numbers, numbers.lens(options.is_transposed, ErrorKind::Call)?)
    }
}

#[cold]
fn not_per_call(kind: &str) -> Error {
    let option = kind.replace(' ', "_");
    Error::new(ErrorKind::Call, format!("these {kind} aren't the compiled ones; ask for `{option}_per_call`"))
}
