//! The pipeline from LLVM IR to machine code. Internal to lanec.
//!
//! `passes` is the table of passes, `pipeline` runs it and the back ends, `watch` times, prints and verifies each
//! stage, and `context` keeps storage from one compilation to the next.

mod backend;
mod context;
mod excerpt;
mod frame;
mod layout;
mod passes;
mod pipeline;
mod settings;
mod symbols;
mod watch;
mod workspace;

pub use excerpt::{Excerpt, Lines};
pub use lanec_emit::Executable;
pub use lanec_matrix::Explanation;
pub use lanec_vectorize::LoopReport;
pub use layout::check_data_layout;
pub use passes::printable_stages;
pub use pipeline::{Pipeline, Report};
pub use settings::{Contraction, Settings};
pub use watch::{Observer, Watch};
pub use workspace::{WORKSPACE, WORKSPACE_ALIGN, workspace_bytes};
