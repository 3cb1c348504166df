//! The Rust types that a matrix can hold.

use lanec_ir::Scalar;

pub trait Representation: Copy {
    const SCALAR: Scalar;
    const IS_SIGNED: bool;
    const ZERO: Self;
    const ONE: Self;

    /// Zero-extended or sign-extended; the builder drops the spare bits.
    fn bits(self) -> u64;
}

/// What a matrix can hold: `f32`, `f64`, and the integers of 8 to 64 bits. Integer arithmetic wraps.
///
/// ```
/// fn square<T: lanec::Element>(n: usize) -> lanec::Result<lanec::Kernel<T>> {
///     lanec::Kernel::new(|k| {
///         let a = k.input(n, n);
///         k.output(a * a);
///     })
/// }
/// let mut out = [0u8];
/// square(1)?.run(&[&[20]], &mut [&mut out])?;
/// assert_eq!(out, [144]);
/// # Ok::<(), lanec::Error>(())
/// ```
pub trait Element: Representation + PartialEq + std::fmt::Debug + Send + Sync + 'static {}

/// `f32` and `f64`, which also have division and the math functions.
///
/// ```
/// fn sigmoid<T: lanec::Float>(x: lanec::Matrix<T>, half: T) -> lanec::Matrix<T> {
///     (x * half).tanh() * half + half
/// }
/// let mut out = [0.0];
/// lanec::Kernel::<f32>::new(|k| k.output(sigmoid(k.input(1, 1), 0.5)))?.run(&[&[0.0]], &mut [&mut out])?;
/// assert_eq!(out, [0.5]);
/// # Ok::<(), lanec::Error>(())
/// ```
pub trait Float: Element {}

macro_rules! elements {
    ($($ty:ty: $scalar:expr, $is_signed:expr, $bits:expr;)*) => {$(
        impl Representation for $ty {
            const SCALAR: Scalar = $scalar;
            const IS_SIGNED: bool = $is_signed;
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;

            fn bits(self) -> u64 {
                $bits(self) as u64
            }
        }

        impl Element for $ty {}
    )*};
}

elements! {
    f32: Scalar::Float, true, f32::to_bits;
    f64: Scalar::Double, true, f64::to_bits;
    i8: Scalar::Int(8), true, i8::cast_unsigned;
    i16: Scalar::Int(16), true, i16::cast_unsigned;
    i32: Scalar::Int(32), true, i32::cast_unsigned;
    i64: Scalar::Int(64), true, i64::cast_unsigned;
    u8: Scalar::Int(8), false, std::convert::identity;
    u16: Scalar::Int(16), false, std::convert::identity;
    u32: Scalar::Int(32), false, std::convert::identity;
    u64: Scalar::Int(64), false, std::convert::identity;
}

impl Float for f32 {}
impl Float for f64 {}
