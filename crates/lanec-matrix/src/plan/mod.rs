//! Every decision about a matrix expression, as plain data. `kernel` writes what a plan says and decides nothing.
//!
//! `problem` is what the planner is told of a product, and `product` what it answers. `search` lists candidates, `cost`
//! rates them with the CPU's `Tuning`, and `storing` says how each would finish. `moves` plans all that is no product,
//! and `blocked` products of any size.

pub mod blocked;
mod cost;
mod moves;
mod narrow;
mod problem;
mod product;
mod search;
mod storing;
mod stripes;

pub use moves::{Move, Reduction, Sweep, Transpose, can_hold};
pub use narrow::{Grouping, Narrow};
pub use problem::{Arithmetic, Problem, Update};
pub use product::{Band, Dots, Method, Panel, Plan, Strips, Tile, Walk};
pub use search::choose;
pub use storing::{Storage, Storing};
pub use stripes::{Columns, Stripes};
