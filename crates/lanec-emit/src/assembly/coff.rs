//! The directives for COFF. For MinGW they are those that GNU as knows; Microsoft's groups need LLVM's assembler.

use super::{Listing, emit};
use crate::image::Routine;
use crate::sections::SectionKind;
use lanec_codegen::quoted_symbol;
use lanec_ir::{ComdatKind, Result};
use lanec_target::System;
use std::fmt::Write;

impl Listing<'_> {
    pub(super) fn coff_section(&mut self, index: usize) -> Result<()> {
        let image = self.image;
        let section = &image.sections[index];
        let flags = match section.kind {
            SectionKind::Code => "xr",
            SectionKind::ReadOnly | SectionKind::Relocated => "dr",
            SectionKind::Writable => "dw",
            SectionKind::Zero => "bw",
        };
        let header = format!("\t.section\t{},\"{flags}\"", quoted_symbol(&section.key.name));
        let Some(comdat) = section.key.comdat else {
            let has_directive = matches!(&*section.key.name, ".text" | ".data" | ".bss");
            emit!(self, "{}", if has_directive { format!("\t{}", section.key.name) } else { header });
            return Ok(());
        };
        let is_leader = image.leader_of(comdat)? == index;
        let comdat = &image.sections.comdats[comdat];
        let selection = match comdat.kind {
            _ if !is_leader => "associative",
            ComdatKind::Any => "discard",
            ComdatKind::ExactMatch => "same_contents",
            ComdatKind::Largest => "largest",
            ComdatKind::NoDeduplicate => "one_only",
            ComdatKind::SameSize => "same_size",
        };
        // GNU as knows a group only as a section with a name of its own.
        let is_gnu = image.system == System::WindowsGnu;
        if is_gnu && !is_leader {
            emit!(self, "{header}");
        } else if is_gnu && section.key.name.ends_with(&format!("${}", image.linked_name(comdat.key))) {
            emit!(self, "{header}");
            if !self.is_open[index] {
                emit!(self, "\t.linkonce\t{selection}");
            }
        } else {
            emit!(self, "{header},{selection},{}", self.name(comdat.key));
        }
        Ok(())
    }

    pub(super) fn coff_attributes(&mut self, index: usize) {
        let (symbol, name) = (&self.image.symbols[index], self.name(index));
        if symbol.is_function && symbol.region.is_some() {
            // The storage class is static or external, and the type is a function.
            emit!(self, "\t.def\t{name}; .scl {}; .type 32; .endef", if symbol.is_local() { 3 } else { 2 });
        }
        if self.image.is_weak_in_coff(index) {
            emit!(self, "\t.weak\t{name}");
        } else if symbol.region.is_some() && !symbol.is_local() {
            emit!(self, "\t.globl\t{name}");
        }
    }

    pub(super) fn windows_body(&mut self, routine: &Routine) -> Result<()> {
        let (code, prefix) = (routine.assembly.trim_end(), &routine.label_prefix);
        if routine.unwind.is_empty() {
            emit!(self, "{code}");
            return Ok(());
        }
        emit!(self, "\t.seh_proc\t{}", self.name(routine.symbol));
        if let Some(table) = &routine.exceptions {
            emit!(self, "\t.seh_handler\t{}, @unwind, @except", self.name(table.personality));
            emit!(self, "{prefix}_entry:\n{code}\n{prefix}_end:\n\t.seh_handlerdata");
            self.exception_table(table, prefix);
            self.section = None;
            self.enter(self.image.region(routine.symbol).section)?;
        } else {
            emit!(self, "{code}");
        }
        emit!(self, "\t.seh_endproc");
        Ok(())
    }

    pub(super) fn coff_directives(&mut self) -> Result<()> {
        self.image.check_coff_limits()?;
        let directives = self.image.linker_directives()?;
        if !directives.is_empty() {
            emit!(self, "\n\t.section\t.drectve,\"yn\"\n\t.ascii\t\"{}\"", directives.replace('"', "\\\""));
        }
        Ok(())
    }
}
