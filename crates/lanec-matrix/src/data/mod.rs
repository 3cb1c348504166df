//! Where a matrix's elements are, and how they get into and out of registers.

mod cell;
mod gather;
mod matrix;

pub use cell::Cell;
pub use gather::{Reader, flatten, scatter};
pub use matrix::{
    Backing, Extent, Held, Matrix, Offset, element_bytes, is_addressable, register_lanes, stored_element,
};
