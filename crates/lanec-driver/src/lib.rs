//! The pipeline from LLVM IR to machine code. Internal to lanec.
//!
//! The library and the program both drive it. It is a crate of its own so that the program can watch every stage
//! while the library shows none of their types.

mod backend;
mod excerpt;
mod pipeline;
mod stage;
mod symbols;

pub use excerpt::{Excerpt, Lines};
pub use lanec_emit::Executable;
pub use lanec_matrix::Explanation;
pub use pipeline::{Pipeline, Report};
pub use stage::{Form, Stage};
