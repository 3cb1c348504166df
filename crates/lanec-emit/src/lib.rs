//! ELF objects, assembly files and executable memory. Internal to lanec.
//!
//! An [`Image`] holds a module's sections, symbols and unresolved references. The three outputs are made from it, so
//! they agree on layout.

mod assembly;
mod data;
mod elf;
mod image;
mod jit;
mod unwind;

pub use image::Image;
pub use jit::Executable;
