//! The scalar passes on loops. Each asks `lanec-loops` what it needs to know, and gives whether it changed anything.

mod borders;
mod cells;
mod chains;
mod chosen;
mod first_trip;
mod forward;
mod hoist;
mod idle;
mod reciprocals;
mod rotate;
mod summary;
mod totals;
mod unroll;
mod unswitch;
mod widen;

pub use borders::split_off_borders;
pub use cells::promote_cells;
pub use chains::shorten_chains;
pub use chosen::carry_chosen_elements;
pub use forward::forward_stores;
pub use hoist::hoist;
pub use idle::drop_idle_loops;
pub use reciprocals::hoist_reciprocals;
pub use rotate::rotate;
pub use totals::defer_totals;
pub use unroll::{Unrolling, unroll};
pub use unswitch::{split_invariant_switches, unswitch};
pub use widen::widen_counters;
