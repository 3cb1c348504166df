//! The array layer, through its graph and through `Kernel`.

mod face;
mod factorisations;
mod generated;
mod harness;
mod tensor;
