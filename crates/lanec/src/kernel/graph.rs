//! The array layer without Rust's types, for those who trace another language into it.
//!
//! ```
//! use lanec::graph::{DType, Graph, Layout, Program, Reduction};
//!
//! let mut graph = Graph::new();
//! let shape = [graph.size("n"), 2usize.into()];
//! let x = graph.input(DType::F32, &shape, Layout::RowMajor)?;
//! let sums = graph.reduce(Reduction::Sum, x, &[1], false)?;
//! graph.output(sums, Layout::RowMajor)?;
//! let program = Program::new(&lanec::Compiler::new(), &graph)?;
//!
//! let (mut x, mut sums) = ([1f32, 2.0, 3.0, 4.0], [0f32; 2]);
//! unsafe { program.call(&[x.as_mut_ptr().cast(), sums.as_mut_ptr().cast()], &[2])? };
//! assert_eq!(sums, [3.0, 7.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(unsafe_code)]

use super::workspace;
use crate::{Code, Compiler, Error, ErrorKind, Module, Result};
use lanec_target::{Machine, Target};

pub use lanec_array::{
    Argument, Binary, DType, Extent, Failure, FailureKind, Given, Graph, Interface, Layout, Mode, Node, Outcome,
    Reduction, Role, Slice, Triangle, Unary,
};

/// A compiled [`Graph`].
#[derive(Debug)]
pub struct Program {
    /// Keeps `entry` alive.
    _code: Code,
    entry: usize,
    interface: Interface,
    workspace_bytes: usize,
    /// What every call needs besides, if no size comes with it.
    fixed_scratch_bytes: Option<usize>,
}

/// What the compiler's JIT writes code for.
pub(crate) fn jit_target(compiler: &Compiler) -> Result<Target> {
    Ok(compiler.machine(&Module::new(), Machine::for_jit)?.target)
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Build, message)
}

fn lower(compiler: &Compiler, graph: &Graph) -> Result<(Module, Interface)> {
    let (ir, interface) =
        lanec_array::lower(graph, &jit_target(compiler)?, lanec_driver::WORKSPACE).map_err(refusal)?;
    if cfg!(debug_assertions) {
        lanec_ir::verify(&ir).unwrap_or_else(|error| panic!("{}\n{}", error.message, lanec_ir::print(&ir)));
    }
    Ok((Module { ir, text: "".into() }, interface))
}

impl Program {
    /// Compiles into this process.
    pub fn new(compiler: &Compiler, graph: &Graph) -> Result<Self> {
        let (module, interface) = lower(compiler, graph)?;
        let code = compiler.jit_without_symbols(module)?;
        let entry = code.address(lanec_array::ENTRY).expect("it was defined").expose_provenance();
        let fixed_scratch_bytes = interface.given.is_empty().then(|| interface.admit(&[]).ok()).flatten();
        Ok(Self { workspace_bytes: code.workspace_bytes(), fixed_scratch_bytes, _code: code, entry, interface })
    }

    /// The IR that [`Program::new`] would compile.
    pub fn module(compiler: &Compiler, graph: &Graph) -> Result<Module> {
        Ok(lower(compiler, graph)?.0)
    }

    /// The loops that [`Program::new`] would write, in words.
    pub fn explain(compiler: &Compiler, graph: &Graph) -> Result<String> {
        lanec_array::explain(graph, &jit_target(compiler)?).map_err(refusal)
    }

    /// Its arguments, and the numbers that come with each call.
    #[inline]
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Runs it, with an address for each argument and each given number.
    ///
    /// # Safety
    ///
    /// No size is negative. Each address is aligned for its element, and reaches every element of its argument at
    /// these sizes and strides. An argument that is written overlaps no other, and none of its elements another.
    #[inline]
    pub unsafe fn call(&self, addresses: &[*mut u8], given: &[i64]) -> std::result::Result<(), Box<Failure>> {
        assert_eq!((addresses.len(), given.len()), (self.interface.arguments.len(), self.interface.given.len()));
        let fill = |own_addresses: &mut [*mut u8], own_given: &mut [i64]| {
            own_addresses.copy_from_slice(addresses);
            own_given.copy_from_slice(given);
            Ok(())
        };
        // SAFETY: the caller's promise.
        unsafe { self.call_with(fill, |failure| failure) }
    }

    /// As [`Program::call`], where `fill` writes the addresses and the numbers, which start as `i64::MIN`.
    #[inline]
    pub(crate) unsafe fn call_with<E>(
        &self,
        fill: impl FnOnce(&mut [*mut u8], &mut [i64]) -> std::result::Result<(), E>,
        fail: impl Fn(Box<Failure>) -> E,
    ) -> std::result::Result<(), E> {
        let arguments = self.interface.arguments.len();
        let numbers = self.interface.given.len();
        let call = |table: *mut i64| {
            // SAFETY: the table has these words and two more, and each is written before it is borrowed.
            let (addresses, given) = unsafe {
                (0..arguments + numbers).for_each(|word| table.add(word).write(i64::MIN));
                let given = std::slice::from_raw_parts_mut(table.add(arguments), numbers);
                (std::slice::from_raw_parts_mut(table.cast::<*mut u8>(), arguments), given)
            };
            fill(addresses, given)?;
            let scratch_bytes = self.fixed_scratch_bytes.map_or_else(|| self.interface.admit(given), Ok);
            let bytes = scratch_bytes.map_err(&fail)?.saturating_add(self.workspace_bytes);
            // SAFETY: the entry has this type, and gets the memory that it asks for. The caller answers for the rest.
            let code = workspace::lend(bytes, |memory| unsafe {
                let last = table.add(arguments + numbers).cast::<[*mut u8; 2]>();
                last.write([memory, memory.wrapping_add(self.workspace_bytes)]);
                let entry = std::ptr::with_exposed_provenance(self.entry);
                std::mem::transmute::<*const (), unsafe extern "C" fn(*const i64) -> u64>(entry)(table)
            });
            self.interface.outcome(code.ok_or_else(|| fail(Failure::out_of_memory()))?, given).map_err(&fail)
        };
        workspace::lend_table(arguments + numbers + 2, call).unwrap_or_else(|| Err(fail(Failure::out_of_memory())))
    }
}
