//! The one account of a function's loops, which every pass asks. Internal to lanec.
//!
//! [`Nest`] has their shape. [`Evolution`] has how integers and addresses move from trip to trip, and from that come
//! trip counts, [`Streams`] of accesses and their [`Dependences`]. [`carried`] says what the other phis compute.
//! Nothing here changes a body, except [`normalize`] and the [`Expander`].

pub mod alias;
pub mod carried;
mod condition;
mod counter;
mod dependence;
mod evolution;
mod expand;
mod extent;
mod nest;
mod normalize;
mod polynomial;
mod ranges;
mod streams;
mod trips;
mod users;

pub use condition::{Condition, Conditions};
pub use counter::Counter;
pub use dependence::{Conflict, Dependences, Window};
pub use evolution::{Assumptions, Derivations, Evolution, Linear, NoWrap, is_countable};
pub use expand::{Bindings, Expander, split_address};
pub use extent::Extent;
pub use nest::{Exit, Loop, LoopId, Nest};
pub use normalize::{normalize, split_edge};
pub use polynomial::{Atom, Derived, DerivedId, Extension, Polynomial, Term};
pub use ranges::{Range, Ranges};
pub use streams::{Family, Stream, Streams};
pub use trips::{Passes, Test};
pub use users::Users;
