//! Work that moves lanes about or combines them.

mod bits;
mod elements;
mod masks;
mod rearrange;
mod reduce;
mod shuffle;

pub use rearrange::{Permutation, deinterleave_factor, interleave_factor, picked, stride_of};
