//! The tables that let debuggers, profilers and exceptions walk through compiled code.

mod dwarf;
mod exceptions;
mod windows;

pub(crate) use exceptions::{Boundary, ExceptionTable};

use crate::image::Image;

impl Image {
    /// Gives the section that the unwinder starts from, unless no function needs a table. For assembly, the assembler
    /// makes the tables.
    pub(crate) fn add_unwind_tables(&mut self) -> Option<usize> {
        if self.system.is_windows() { self.add_windows_tables() } else { self.add_eh_frame() }
    }
}
