//! Work that moves lanes about or combines them.

mod bits;
mod elements;
mod masks;
mod rearrange;
mod reduce;
mod shuffle;

pub use rearrange::{Permutation, picked, stride_of};
