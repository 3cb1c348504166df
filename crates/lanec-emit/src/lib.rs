//! ELF, Mach-O and COFF objects, assembly files and executable memory. Internal to lanec.
//!
//! An [`Image`] holds a module's sections, symbols and unresolved references. Every output is made from it, so they
//! agree on layout. `data`, `startup` and `code` fill it, `unwind` adds the tables for unwinders, and `object`,
//! `assembly` and `jit` each have one file for each format or system.

mod assembly;
mod code;
mod data;
mod image;
mod initializer;
mod jit;
mod module_assembly;
mod object;
mod sections;
mod startup;
mod unwind;

pub use image::{Destination, Image, SectionChoices};
pub use jit::Executable;
