//! Whole programs on arrays, fused and written as IR. Internal to lanec.

mod entry;

pub use entry::add_entry;
