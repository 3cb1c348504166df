//! The directives for ELF.

use super::{Listing, emit};
use crate::object::{named_type, property_kind};
use crate::sections::SectionKind;
use lanec_codegen::quoted_symbol;
use lanec_ir::Visibility;
use std::fmt::Write;

impl Listing<'_> {
    pub(super) fn elf_section(&mut self, index: usize) {
        let section = &self.image.sections[index];
        let key = &section.key;
        if key.name == ".text" {
            return emit!(self, "\t.text");
        }
        let (access, kind) = match section.kind {
            SectionKind::Code => ("ax", "progbits"),
            SectionKind::ReadOnly => ("a", "progbits"),
            SectionKind::Relocated | SectionKind::Writable => ("aw", "progbits"),
            SectionKind::Zero => ("aw", "nobits"),
        };
        let mut flags = access.to_owned();
        let mut rest = named_type(&key.name).map_or(kind, |(_, word)| word).to_owned();
        if let Some(comdat) = key.comdat {
            flags.push('G');
            rest += &format!(",{},comdat", self.name(self.image.sections.comdats[comdat].key));
        }
        if key.is_retained {
            // Another section may have the same name.
            flags.push('R');
            rest += &format!(",unique,{index}");
        }
        emit!(self, "\t.section\t{},\"{flags}\",@{rest}", quoted_symbol(&key.name));
    }

    pub(super) fn elf_attributes(&mut self, index: usize) {
        let (symbol, name) = (&self.image.symbols[index], self.name(index));
        if symbol.is_weak() {
            emit!(self, "\t.weak\t{name}");
        } else if symbol.region.is_some() && !symbol.is_local() {
            emit!(self, "\t.globl\t{name}");
        }
        if symbol.visibility != Visibility::Default {
            emit!(self, "\t.{}\t{name}", symbol.visibility.name());
        }
        if symbol.region.is_some() {
            emit!(self, "\t.type\t{name},@{}", if symbol.is_function { "function" } else { "object" });
        }
    }

    pub(super) fn elf_notes(&mut self) {
        if self.image.protections != 0 {
            emit!(self, "\n\t.section\t\".note.gnu.property\",\"a\",@note\n\t.p2align\t3");
            // The sizes of the name and of the contents, and the type of a list of properties.
            emit!(self, "\t.long\t4, 16, 5\n\t.asciz\t\"GNU\"");
            emit!(self, "\t.long\t{:#x}, 4, {}, 0", property_kind(self.image.arch).0, self.image.protections);
        }
        emit!(self, "\n\t.section\t\".note.GNU-stack\",\"\",@progbits");
    }
}
