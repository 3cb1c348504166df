//! The array layer, through its graph.

mod factorisations;
mod generated;
mod harness;
mod tensor;
