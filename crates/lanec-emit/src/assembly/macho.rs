//! The directives for Mach-O.

use super::{Listing, emit};
use crate::sections::SectionKind;
use lanec_ir::Visibility;
use lanec_target::ObjectFormat;
use std::fmt::Write;

impl Listing<'_> {
    pub(super) fn macho_head(&mut self) {
        let [major, minor, update] = self.image.macos_version;
        emit!(self, "\t.build_version macos, {major}, {minor}, {update}\n\t.subsections_via_symbols");
    }

    /// The linker cuts sections at symbols, but sees no label that begins with an L. This one it sees, and then drops.
    pub(super) fn begin_atom(&mut self, label: &str) {
        if self.image.format() == ObjectFormat::MachO {
            emit!(self, "l{label}:");
        }
    }

    pub(super) fn macho_section(&mut self, index: usize) {
        let section = &self.image.sections[index];
        let kind = match &*section.key.name {
            "__DATA,__mod_init_func" => ",mod_init_funcs",
            "__DATA,__mod_term_func" => ",mod_term_funcs",
            _ if section.kind == SectionKind::Code => ",regular,pure_instructions",
            _ => "",
        };
        emit!(self, "\t.section\t{}{kind}", section.key.name);
    }

    pub(super) fn macho_attributes(&mut self, index: usize) {
        let (symbol, name) = (&self.image.symbols[index], self.name(index));
        let is_shared = symbol.region.is_some() && !symbol.is_local();
        let directives = [
            (is_shared, "globl"),
            (is_shared && symbol.visibility == Visibility::Hidden, "private_extern"),
            (symbol.is_weak(), if symbol.region.is_some() { "weak_definition" } else { "weak_reference" }),
            (symbol.is_inner, "alt_entry"),
            (symbol.is_retained, "no_dead_strip"),
        ];
        for (_, directive) in directives.into_iter().filter(|(applies, _)| *applies) {
            emit!(self, "\t.{directive}\t{name}");
        }
    }
}
