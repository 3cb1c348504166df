//! COFF, for Microsoft's linker and MinGW's.

use super::{ObjectWriter, failure};
use crate::image::{FixupKind, Image};
use lanec_ir::{ComdatKind, Dll, Result};
use lanec_target::System;
use object::write::Comdat;
use object::{RelocationFlags, pe};

/// Higher section numbers have special meanings.
const MAX_SECTIONS: usize = 0xfeff;
const MAX_ALIGN: u64 = 8192;

impl Image {
    /// The options that the object gives its linker, in `.drectve`.
    pub(crate) fn linker_directives(&self) -> Result<String> {
        let is_gnu = self.system == System::WindowsGnu;
        let mut text = String::new();
        for (index, symbol) in self.symbols.iter().enumerate() {
            let is_exported = symbol.dll == Some(Dll::Export);
            let is_included = symbol.is_retained && !is_gnu;
            if symbol.region.is_none() || symbol.is_local() || !(is_exported || is_included) {
                continue;
            }
            let name = self.linked_name(index);
            if name.contains(|character: char| character == '"' || character.is_control()) {
                return Err(symbol.refusal("definition", "has a name that a linker's option can't spell"));
            }
            if is_exported {
                let (option, data) = if is_gnu { ("-export", ",data") } else { ("/EXPORT", ",DATA") };
                text += &format!(" {option}:\"{name}\"{}", if symbol.is_function { "" } else { data });
            }
            if is_included {
                text += &format!(" /INCLUDE:\"{name}\"");
            }
        }
        Ok(text)
    }

    /// Whether a symbol is a weak external. In a group, the linker chooses between copies without that.
    pub(crate) fn is_weak_in_coff(&self, index: usize) -> bool {
        let symbol = &self.symbols[index];
        symbol.is_weak() && symbol.region.is_none_or(|region| self.sections[region.section].key.comdat.is_none())
    }

    pub(crate) fn check_coff_limits(&self) -> Result<()> {
        let aligned = self.routines.iter().map(|routine| (routine.symbol, routine.align));
        let mut aligned = aligned.chain(self.variables.iter().map(|variable| (variable.symbol, variable.align)));
        if let Some((symbol, _)) = aligned.find(|&(_, align)| align > MAX_ALIGN) {
            let why = format!("is aligned past COFF's limit of {MAX_ALIGN} bytes");
            return Err(self.symbols[symbol].refusal("definition", &why));
        }
        if self.sections.len() >= MAX_SECTIONS {
            return Err(failure(format_args!("it has more sections than COFF's limit of {MAX_SECTIONS}")));
        }
        Ok(())
    }
}

impl ObjectWriter<'_> {
    pub(super) fn coff(&mut self) -> Result<()> {
        let image = self.image;
        image.check_coff_limits()?;
        // A group's key must be the first symbol of its section, after the section's own.
        for &section in &self.sections {
            self.file.section_symbol(section);
        }
        for (index, members) in self.comdat_members().into_iter().enumerate() {
            self.add_comdat(index, members)?;
        }
        for index in self.missing_symbols() {
            self.add_coff_symbol(index);
        }
        self.add_relocations(|fixup| {
            let typ = match fixup.kind {
                FixupKind::Pointer => pe::IMAGE_REL_AMD64_ADDR64,
                FixupKind::ImageOffset => pe::IMAGE_REL_AMD64_ADDR32NB,
                _ => pe::IMAGE_REL_AMD64_REL32,
            };
            RelocationFlags::Coff { typ }
        })?;
        let directives = image.linker_directives()?;
        if !directives.is_empty() {
            let section = self.file.add_section(Vec::new(), b".drectve".to_vec(), object::SectionKind::Linker);
            self.file.set_section_data(section, directives.into_bytes(), 1);
        }
        Ok(())
    }

    fn add_coff_symbol(&mut self, index: usize) {
        self.add_symbol(index, object::write::Symbol { weak: self.image.is_weak_in_coff(index), ..self.entry(index) });
    }

    fn add_comdat(&mut self, index: usize, members: Vec<usize>) -> Result<()> {
        let image = self.image;
        let comdat = &image.sections.comdats[index];
        image.leader_of(index)?;
        self.add_coff_symbol(comdat.key);
        let mut sections = Vec::new();
        for member in members {
            let (name, id) = (&image.sections[member].key.name, self.sections[member]);
            // GNU's linker can't make one section depend on another. It drops a second table of the same name.
            if name.starts_with(".pdata$") || name.starts_with(".xdata$") {
                let symbol = self.file.section_symbol(id);
                self.file.add_comdat(Comdat { kind: object::ComdatKind::Any, symbol, sections: vec![id] });
            } else {
                sections.push(id);
            }
        }
        let kind = match comdat.kind {
            ComdatKind::Any => object::ComdatKind::Any,
            ComdatKind::ExactMatch => object::ComdatKind::ExactMatch,
            ComdatKind::Largest => object::ComdatKind::Largest,
            ComdatKind::NoDeduplicate => object::ComdatKind::NoDuplicates,
            ComdatKind::SameSize => object::ComdatKind::SameSize,
        };
        let symbol = self.symbols[comdat.key].expect("just added");
        self.file.add_comdat(Comdat { kind, symbol, sections });
        Ok(())
    }
}
