//! The formulas, for vectors of any length. They use only operations that IEEE 754 defines to the bit, and no
//! estimates or tables, so every target gives the same values.

pub mod circular;
pub mod error;
pub mod exponential;
mod huge_angle;
pub mod inverse;
pub mod logarithm;
pub mod power;
pub mod roots;
