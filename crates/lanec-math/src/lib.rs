//! Math functions, expanded in line as IR. Internal to lanec.

use lanec_ir::{Intrinsic, Scalar};

/// About how many vector operations the expansion of an intrinsic takes under `afn`, or `None` if it has none.
pub fn cost(intrinsic: Intrinsic, element: Scalar) -> Option<u32> {
    let (float, double) = match intrinsic.name() {
        "exp" | "exp2" | "exp10" => (13, 19),
        "log" | "log2" | "log10" => (17, 23),
        "sin" | "cos" | "atan" | "asin" | "acos" => (16, 22),
        "expm1" | "log1p" | "cbrt" | "sinh" | "cosh" | "tanh" | "tan" | "erf" => (22, 30),
        "sincos" | "atan2" => (26, 34),
        "pow" | "erfc" => (42, 60),
        "hypot" => (12, 12),
        _ => return None,
    };
    match element {
        Scalar::Float => Some(float),
        Scalar::Double => Some(double),
        _ => None,
    }
}
