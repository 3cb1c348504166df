//! Float constants, in the spellings of every LLVM.

use super::Reader;
use crate::{Constant, Result, Scalar, Type, float};
use rustc_apfloat::{Float, Round, Status, ieee, ppc};

impl Reader<'_> {
    pub(super) fn float(&mut self, scalar: Scalar) -> Result<Constant> {
        let is_inside = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let rest = &self.cursor.text[self.cursor.at..];
        let mut length = rest.bytes().take_while(|&byte| is_inside(byte)).count();
        if rest[..length].ends_with("nan") && rest[length..].starts_with('(') {
            length = rest.find(')').map_or(length, |close| close + 1);
        }
        let text = &rest[..length];
        let bits = match bits_of(text, scalar) {
            Ok(bits) => bits,
            Err(Misfit::Malformed) => return Err(self.not_a_value_of(Type::Scalar(scalar))),
            Err(Misfit::OutOfRange) => {
                return Err(self.cursor.error(format!("{text} is outside the range of '{scalar}'")));
            }
            Err(Misfit::Inexact(double)) => return Err(self.cursor.error(inexact_message(text, scalar, double))),
        };
        self.cursor.advance(length);
        Ok(match scalar.bits() {
            ..=64 => Constant::Bits(bits as u64),
            _ => Constant::Wide([bits as u64, (bits >> 64) as u64].into()),
        })
    }
}

enum Misfit {
    Malformed,
    OutOfRange,
    /// The bits of a double that the type doesn't hold.
    Inexact(u64),
}

fn bits_of(text: &str, scalar: Scalar) -> std::result::Result<u128, Misfit> {
    if let Some(digits) = text.strip_prefix("f0x") {
        return hex(digits).filter(|_| digits.len() as u32 * 4 == scalar.bits()).ok_or(Misfit::Malformed);
    }
    match text.strip_prefix("0x") {
        Some(digits) if !digits.contains(['.', 'p', 'P']) => legacy_hex(digits, scalar),
        _ => match scalar {
            Scalar::Half => number::<ieee::Half>(text),
            Scalar::BFloat => number::<ieee::BFloat>(text),
            // The standard library is quicker at the common case.
            Scalar::Float => match text.parse::<f32>() {
                Ok(number) if number.is_normal() && text.contains('.') => Ok(number.to_bits().into()),
                _ => number::<ieee::Single>(text),
            },
            Scalar::Double => match text.parse::<f64>() {
                Ok(number) if text.contains('.') => Ok(number.to_bits().into()),
                _ => number::<ieee::Double>(text),
            },
            Scalar::Fp80 => number::<ieee::X87DoubleExtended>(text),
            Scalar::Fp128 => number::<ieee::Quad>(text),
            _ => number::<ppc::DoubleDouble>(text),
        },
    }
}

fn hex(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// What follows `0x`: the bits of a double, or a letter for the type and its own bits.
fn legacy_hex(text: &str, scalar: Scalar) -> std::result::Result<u128, Misfit> {
    // The first digits, if there are enough of them, are one word, and the rest another.
    let words = |digits: &str, first: usize| {
        let (first, second) = digits.split_at_checked(first).unwrap_or(("0", digits));
        Some((hex(first)?, if second.is_empty() { 0 } else { hex(second).filter(|_| second.len() <= 16)? }))
    };
    let bits = match (scalar, text.split_at_checked(1)) {
        (_, None | Some(("H" | "R" | "K" | "L" | "M", ""))) => None,
        (Scalar::Half, Some(("H", digits))) | (Scalar::BFloat, Some(("R", digits))) => {
            hex(digits).filter(|&bits| bits >> 16 == 0)
        }
        (Scalar::Fp80, Some(("K", digits))) => words(digits, digits.len().min(4)).map(|(high, low)| high << 64 | low),
        (Scalar::Fp128, Some(("L", digits))) | (Scalar::PpcFp128, Some(("M", digits))) => {
            words(digits, 16).map(|(low, high)| high << 64 | low)
        }
        (Scalar::Double, _) => hex(text).filter(|&bits| bits >> 64 == 0),
        (Scalar::Half | Scalar::BFloat | Scalar::Float, _) => {
            let double = hex(text).and_then(|bits| u64::try_from(bits).ok()).ok_or(Misfit::Malformed)?;
            Some(float::narrow(scalar, double).ok_or(Misfit::Inexact(double))?.into())
        }
        _ => None,
    };
    bits.ok_or(Misfit::Malformed)
}

/// A number with a point, which is rounded to the nearest, an infinity or a NaN.
fn number<F: Float>(text: &str) -> std::result::Result<u128, Misfit> {
    let unsigned = text.strip_prefix(['+', '-']);
    let payload = |kind: &str| hex(unsigned?.strip_prefix(kind)?.strip_prefix("(0x")?.strip_suffix(')')?);
    let special = match unsigned {
        Some("inf") => Some(F::INFINITY),
        Some("qnan") => Some(F::qnan(None)),
        _ => payload("nan").map(|bits| F::qnan(Some(bits))).or_else(|| payload("snan").map(|bits| F::snan(Some(bits)))),
    };
    if let Some(special) = special {
        return Ok(if text.starts_with('-') { -special } else { special }.to_bits());
    }
    if !text.contains('.') || !unsigned.unwrap_or(text).starts_with(|first: char| first.is_ascii_digit()) {
        return Err(Misfit::Malformed);
    }
    let parsed = F::from_str_r(text, Round::NearestTiesToEven).map_err(|_| Misfit::Malformed)?;
    let has_vanished = parsed.status.contains(Status::UNDERFLOW) && parsed.value.is_zero();
    if has_vanished || parsed.status.contains(Status::OVERFLOW) {
        return Err(Misfit::OutOfRange);
    }
    Ok(parsed.value.to_bits())
}

fn inexact_message(text: &str, scalar: Scalar, double: u64) -> String {
    let mut message = format!("{text} is not exactly a '{scalar}'");
    if scalar == Scalar::Float {
        message += &format!("; the nearest is 0x{:016X}", f64::from(f64::from_bits(double) as f32).to_bits());
    }
    message
}
