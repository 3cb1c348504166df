//! IR text writes narrow floats as doubles. These conversions are exact, and keep a NaN's payload.

use crate::Scalar;

/// The widths of the exponent and the fraction.
fn format(scalar: Scalar) -> (u32, u32) {
    match scalar {
        Scalar::Half => (5, 10),
        Scalar::BFloat => (8, 7),
        _ => (8, 23),
    }
}

/// The bits of the double that equals this half, bfloat or float.
pub fn widen(scalar: Scalar, bits: u64) -> u64 {
    let (exponent_bits, fraction_bits) = format(scalar);
    let top = (1 << exponent_bits) - 1;
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = bits >> fraction_bits & top;
    let fraction = bits & ((1 << fraction_bits) - 1);
    let magnitude = match exponent {
        0 => (fraction as f64 * f64::from_bits((1024 - bias - u64::from(fraction_bits)) << 52)).to_bits(),
        _ if exponent == top => 0x7ff << 52 | fraction << (52 - fraction_bits),
        _ => (exponent + 1023 - bias) << 52 | fraction << (52 - fraction_bits),
    };
    (bits >> (exponent_bits + fraction_bits) & 1) << 63 | magnitude
}

/// The half, bfloat or float that equals this double, if there is one.
pub fn narrow(scalar: Scalar, double: u64) -> Option<u64> {
    let (exponent_bits, fraction_bits) = format(scalar);
    let top = (1i64 << exponent_bits) - 1;
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = (double >> 52 & 0x7ff) as i64 - 1023 + bias;
    let fraction = double & ((1 << 52) - 1);
    let magnitude = if exponent > 0 {
        (exponent.min(top) as u64) << fraction_bits | fraction >> (52 - fraction_bits)
    } else {
        (1 << 52 | fraction).checked_shr(53 - fraction_bits + exponent.unsigned_abs() as u32).unwrap_or(0)
    };
    let bits = double >> 63 << (exponent_bits + fraction_bits) | magnitude;
    (widen(scalar, bits) == double).then_some(bits)
}
