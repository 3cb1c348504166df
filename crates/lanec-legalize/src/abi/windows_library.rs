//! The math functions that Microsoft's C library has only in its headers, or not at all.

use crate::ops::Passing;
use crate::shape::Values;
use lanec_lir::{Convert, Op, Ty, Value};

impl Passing<'_> {
    /// Does the work of such a function by one that the library has. `None` for any other.
    pub(super) fn call_windows_stand_in(&self, name: &str, args: &[(Value, Ty)]) -> Option<Values> {
        let (stand_in, first) = match name {
            "ldexpf" | "frexpf" | "hypotf" => (&name[..name.len() - 1], None),
            "exp10" | "exp10f" => ("pow", Some((self.ops.real(Ty::F64, 10.0), Ty::F64))),
            _ => return None,
        };
        let convert = |value, from, to| self.ops.b.pure(Op::Convert { how: Convert::FloatToFloat, from }, to, &[value]);
        let widen = |&(value, ty): &(Value, Ty)| {
            if ty == Ty::F32 { (convert(value, ty, Ty::F64), Ty::F64) } else { (value, ty) }
        };
        let args: Vec<_> = first.into_iter().chain(args.iter().map(widen)).collect();
        let mut results = self.call_library(stand_in, &args, &[Ty::F64]);
        if name.ends_with('f') {
            results[0] = convert(results[0], Ty::F64, Ty::F32);
        }
        Some(results)
    }
}
