//! The Rust types that a matrix can hold.

use lanec_array::DType;
use lanec_ir::Scalar;

pub trait Stored: Copy {
    const DTYPE: DType;

    /// Zero-extended.
    fn bits(self) -> u64;
}

pub trait Representation: Item {
    const SCALAR: Scalar = Self::DTYPE.scalar();
    const IS_SIGNED: bool = Self::DTYPE.is_signed();
    const ZERO: Self;
    const ONE: Self;
}

/// An [`Element`], or the `bool` that a comparison gives.
pub trait Item: Stored + PartialEq + std::fmt::Debug + Send + Sync + 'static {}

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
pub trait Element: Representation {}

/// `f32` and `f64`, which also have the math functions.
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

macro_rules! items {
    ($($ty:ty: $dtype:ident, $bits:expr;)*) => {$(
        impl Stored for $ty {
            const DTYPE: DType = DType::$dtype;

            fn bits(self) -> u64 {
                $bits(self) as u64
            }
        }

        impl Item for $ty {}
    )*};
}

items! {
    bool: Bool, std::convert::identity;
    f32: F32, f32::to_bits;
    f64: F64, f64::to_bits;
    i8: I8, i8::cast_unsigned;
    i16: I16, i16::cast_unsigned;
    i32: I32, i32::cast_unsigned;
    i64: I64, i64::cast_unsigned;
    u8: U8, std::convert::identity;
    u16: U16, std::convert::identity;
    u32: U32, std::convert::identity;
    u64: U64, std::convert::identity;
}

macro_rules! elements {
    ($($ty:ty)*) => {$(
        impl Representation for $ty {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
        }

        impl Element for $ty {}
    )*};
}

elements!(f32 f64 i8 i16 i32 i64 u8 u16 u32 u64);

impl Float for f32 {}
impl Float for f64 {}
