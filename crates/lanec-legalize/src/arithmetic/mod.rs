//! Work in which each lane of the result comes from the same lane of the operands.
//!
//! Functions that take a `Ty` work on one register, scalar or vector alike, and expand what the back end lacks.
//! Those that take `Parts` work on whole values.

mod bit_counts;
mod casts;
mod conditions;
mod division;
mod float_casts;
mod float_intrinsics;
mod floats;
mod groups;
mod idioms;
mod integers;
mod intrinsics;
mod multiply;
mod register;
mod select;
mod wide;
mod wide_intrinsics;

pub(crate) use casts::Fit;
