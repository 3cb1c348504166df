//! Where a matrix's elements are, and how they get into and out of registers.

mod cell;
mod gather;
mod matrix;

pub use cell::Cell;
pub use gather::{Reader, flatten, scatter};
pub use matrix::{Held, Matrix, Offset, Place, Step, element_bytes, is_addressable, stored_element};
