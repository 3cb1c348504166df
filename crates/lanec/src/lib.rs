//! Compiles SIMD and matrix kernels to x86-64 (AVX2, AVX-512) and AArch64 (NEON) code, in memory or to an object
//! file. It reads LLVM IR, and needs neither LLVM nor a C compiler.
//!
//! ```
//! let n = 2;
//! let predict = lanec::Kernel::<f64>::new(|k| {
//!     let (f, p, q) = (k.input(n, n), k.input(n, n), k.input(n, n));
//!     k.output(f * p * f.t() + q);
//! })?;
//!
//! let (f, p, q) = ([1.0, 0.0, 1.0, 1.0], [2.0, 0.0, 0.0, 3.0], [0.5; 4]);
//! let mut out = [0.0; 4];
//! predict.run(&[&f, &p, &q], &mut [&mut out])?;
//! assert_eq!(out, [5.5, 3.5, 3.5, 3.5]);
//! # Ok::<(), lanec::Error>(())
//! ```
//!
//! | To | Start from |
//! |---|---|
//! | Run a formula or a whole program on [`Array`]s, safely | [`Kernel`] |
//! | Multiply matrices as BLAS does | [`Gemm`] |
//! | Compile LLVM IR | [`Module::parse`] or [`Module::read`], then [`Compiler::jit`] |
//! | Build a function with pointers, loops and calls | [`Module::define`] |
//! | Write an object or assembly, or choose the CPU | [`Compiler`] |
//! | Declare the functions for C | [`Compiler::header`] |
//! | See the plans, and what holds them back | [`Compiler::explain`] |
//! | Call a function whose signature is known only at run time | [`dynamic`] |
//!
//! A [`Matrix`] is column-major and an [`Array`] row-major, unless a [`Layout`] says otherwise. The features `ndarray`,
//! `nalgebra` and `faer` let those crates' arrays be a kernel's [`View`]s.
//!
//! The feature `interpreter` adds the reference interpreter to [`dynamic`], and `opt` adds the module of that name.
//!
//! Compiled code runs with this process's rights. It is `Send + Sync` and is freed on drop, and any number of threads
//! may compile at once.

#![warn(missing_docs)]

mod builder;
mod code;
mod compiler;
pub mod dynamic;
mod element;
mod error;
mod explain;
mod gemm;
mod header;
mod kernel;
mod module;
#[cfg(feature = "opt")]
pub mod opt;
mod target;
mod usage;

pub use builder::{
    Array, Axes, Builder, Dimension, Dimensions, FloatMode, FunctionBuilder, Keep, Mask, Matrix, Operand, Pointer,
    Scalar, Size, Value, Values,
};
pub use code::{Code, Function, Signature};
pub use compiler::Compiler;
pub use element::{Element, Float, Item};
pub use error::{Error, ErrorKind, Result, Span};
pub use explain::{Explanation, ExpressionPlan, FunctionPlan, LoopPlan};
pub use gemm::{Gemm, GemmCall, GemmOptions};
pub use header::Header;
pub use kernel::{Kernel, KernelBuilder, Layout, View, ViewMut, Views, graph};
pub use lanec_array::{Failure, FailureKind, Triangle};
pub use lanec_driver::{Contraction, Observer};
pub use module::Module;
pub use target::Target;

#[cfg(doctest)]
#[doc = concat!(include_str!("../../../README.md"), include_str!("../../../docs/rust.md"))]
struct Guides;
