//! Calls of functions that the module only declares: the C library's mathematics and memory functions.

use crate::fault::{Fault, FaultKind, Result};
use crate::float::{self, Format};
use crate::lane::{Lane, mask};
use crate::operation::Operand;
use crate::{Machine, intrinsic};
use lanec_ir::{BinaryOp, Flags, Inst, Intrinsic, Type};

/// Declares the host's functions, which compiled code calls too, so that both round alike.
macro_rules! host_mathematics {
    ($($double:ident $single:ident ($($arg:ident),*),)*) => {
        #[allow(unsafe_code)]
        mod host {
            // SAFETY: these are the signatures of <math.h>, whose functions are defined for every argument.
            unsafe extern "C" {
                $(pub safe fn $double($($arg: f64),*) -> f64; pub safe fn $single($($arg: f32),*) -> f32;)*
                pub safe fn ldexp(x: f64, exponent: i32) -> f64;
                pub safe fn frexp(x: f64, exponent: &mut i32) -> f64;
            }
        }

        /// The function that C calls `name` for `double`. One of one argument ignores `second`.
        pub(crate) fn mathematics(name: &str, format: Format, flags: Flags, first: Lane, second: Lane) -> Option<Lane> {
            match name {
                $(stringify!($double) => {
                    let inputs = std::array::from_fn(|index| [first, second][index]);
                    Some(float::arithmetic(format, flags, inputs, |[$($arg),*]| match format {
                        Format::Double => host::$double($($arg),*),
                        _ => host::$single($($arg as f32),*).into(),
                    }))
                })*
                _ => None,
            }
        }
    };
}

host_mathematics! {
    sin sinf (x), cos cosf (x), tan tanf (x), asin asinf (x), acos acosf (x), atan atanf (x), atan2 atan2f (y, x),
    sinh sinhf (x), cosh coshf (x), tanh tanhf (x), asinh asinhf (x), acosh acoshf (x), atanh atanhf (x),
    exp expf (x), exp2 exp2f (x), exp10 exp10f (x), expm1 expm1f (x), pow powf (x, y), cbrt cbrtf (x),
    log logf (x), log2 log2f (x), log10 log10f (x), log1p log1pf (x), hypot hypotf (x, y), fdim fdimf (x, y),
    erf erff (x), erfc erfcf (x), tgamma tgammaf (x), remainder remainderf (x, y),
}

pub(crate) fn scale(number: f64, exponent: i64) -> f64 {
    host::ldexp(number, exponent.clamp(-5000, 5000) as i32)
}

/// The fraction and the exponent.
pub(crate) fn split(number: f64) -> (f64, i32) {
    let mut exponent = 0;
    (host::frexp(number, &mut exponent), exponent)
}

/// The intrinsic that a function of <math.h> is the same as, and its number of arguments.
fn as_intrinsic(name: &str) -> Option<(Intrinsic, usize)> {
    let count = match name {
        "fmin" => return Some((Intrinsic::MinNum, 2)),
        "fmax" => return Some((Intrinsic::MaxNum, 2)),
        "sqrt" | "fabs" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven" => 1,
        "lrint" | "llrint" | "lround" | "llround" => 1,
        "copysign" | "ldexp" => 2,
        "fma" => 3,
        _ => return None,
    };
    Some((Intrinsic::from_name(name)?, count))
}

fn call_mathematics(name: &str, inst: &Inst, args: &[Operand]) -> Option<Vec<Lane>> {
    let (first, last) = (args.first()?, args.last()?);
    let name = if first.ty == Type::F32 { name.strip_suffix('f')? } else { name };
    let is_scalar = |ty| matches!(ty, Type::F32 | Type::F64 | Type::I32 | Type::I64);
    if !is_scalar(inst.ty) || !args.iter().all(|arg| is_scalar(arg.ty)) {
        return None;
    }
    let format = first.format().ok()?;
    match as_intrinsic(name) {
        Some((intrinsic, count)) if count == args.len() => {
            intrinsic::lanewise(intrinsic, inst.ty, inst.flags, args).ok()
        }
        _ if name == "fmod" => Some(vec![float::binary(BinaryOp::FRem, format, inst.flags, first[0], last[0])]),
        _ => Some(vec![mathematics(name, format, inst.flags, first[0], last[0])?]),
    }
}

impl Machine<'_> {
    pub(crate) fn external(&mut self, name: &str, inst: &Inst, args: &[Operand]) -> Result<Vec<Lane>> {
        let scalars: Vec<Lane> = args.iter().flat_map(|arg| arg.first().copied()).collect();
        let lanes = match (name, &scalars[..]) {
            ("memcpy" | "memmove", &[to, from, size]) => {
                self.copy(to, from, size, name == "memmove").map(|()| vec![to])?
            }
            ("memset", &[to, value, size]) => self.fill(to, value, size).map(|()| vec![to])?,
            ("memcmp" | "bcmp", &[left, right, size]) => vec![self.compare_memory(left, right, size)?],
            ("abort", _) => return Err(Fault::new(FaultKind::Trap, "the program called abort")),
            _ => {
                let lanes = self.isa_intrinsic(name, inst, args)?.or_else(|| call_mathematics(name, inst, args));
                lanes.ok_or_else(|| {
                    Fault::cannot_run(format_args!("a call of @{name}, which the module doesn't define"))
                })?
            }
        };
        match self.lane_count(inst.ty)? {
            0 => Ok(Vec::new()),
            count if count == lanes.len() => Ok(lanes),
            _ => Err(Fault::undefined(format!("the call's types are not those of @{name}"))),
        }
    }

    fn compare_memory(&mut self, left: Lane, right: Lane, size: Lane) -> Result<Lane> {
        let size = self.decide(size, "the length of a comparison")?;
        self.spend(size / 32)?;
        let mut read = |address| Ok(self.reach(address, size, 1, false)?.iter().map(|byte| byte.bits).collect());
        let sides: [Vec<u8>; 2] = [read(left)?, read(right)?];
        Ok(Lane::exact(sides[0].cmp(&sides[1]) as i64 as u64 & mask(32)))
    }
}
