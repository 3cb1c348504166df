//! Relocatable, position-independent objects. The `object` crate writes the files; each format's module says what
//! lanec's sections, symbols and fixups are there.

mod coff;
mod elf;
mod macho;

pub(crate) use elf::{named_type, property_kind};

use crate::image::{Fixup, Image};
use crate::sections::SectionKind;
use lanec_ir::{Error, Position, Result};
use lanec_target::{Arch, ObjectFormat};
use object::write::{Mangling, Object, Relocation, SectionId, SymbolId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolKind, SymbolScope};

struct ObjectWriter<'a> {
    image: &'a Image,
    file: Object<'a>,
    /// For each of the image's sections.
    sections: Vec<SectionId>,
    /// For each of the image's symbols, once it has an entry.
    symbols: Vec<Option<SymbolId>>,
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::new(Position::NONE, format!("can't write the object: {error}"))
}

impl Image {
    pub fn object(mut self) -> Result<Vec<u8>> {
        self.add_unwind_tables();
        let mut writer = ObjectWriter::new(&self);
        match self.format() {
            ObjectFormat::Elf => writer.elf()?,
            ObjectFormat::MachO => writer.macho()?,
            ObjectFormat::Coff => writer.coff()?,
        }
        writer.file.write().map_err(failure)
    }
}

impl<'a> ObjectWriter<'a> {
    /// A file with the image's sections, and no symbols yet.
    fn new(image: &'a Image) -> Self {
        let architecture = if image.arch == Arch::X86 { Architecture::X86_64 } else { Architecture::Aarch64 };
        let format = match image.format() {
            ObjectFormat::Elf => BinaryFormat::Elf,
            ObjectFormat::MachO => BinaryFormat::MachO,
            ObjectFormat::Coff => BinaryFormat::Coff,
        };
        let mut file = Object::new(format, architecture, Endianness::Little);
        file.set_mangling(Mangling::None);
        let mut sections = Vec::with_capacity(image.sections.len());
        for section in image.sections.iter() {
            let kind = match section.kind {
                SectionKind::Code => object::SectionKind::Text,
                SectionKind::ReadOnly => object::SectionKind::ReadOnlyData,
                SectionKind::Relocated => object::SectionKind::ReadOnlyDataWithRel,
                SectionKind::Writable => object::SectionKind::Data,
                SectionKind::Zero => object::SectionKind::UninitializedData,
            };
            let name = &*section.key.name;
            let (segment, name) = name.split_once(',').filter(|_| format == BinaryFormat::MachO).unwrap_or(("", name));
            let id = file.add_section(segment.into(), name.into(), kind);
            if section.kind == SectionKind::Zero {
                file.append_section_bss(id, section.size, section.align);
            } else {
                file.set_section_data(id, section.bytes.as_slice(), section.align);
            }
            sections.push(id);
        }
        Self { image, file, sections, symbols: vec![None; image.symbols.len()] }
    }

    /// The symbols that need an entry and have none yet, labels apart. They are in the order of their names, which is
    /// the same whether the module came as text or as bitcode.
    fn missing_symbols(&self) -> Vec<usize> {
        let is_missing = |&index: &usize| {
            let symbol = &self.image.symbols[index];
            symbol.is_listed() && !symbol.is_label && self.symbols[index].is_none()
        };
        let mut missing: Vec<usize> = (0..self.symbols.len()).filter(is_missing).collect();
        missing.sort_by_key(|&index| &self.image.symbols[index].name);
        missing
    }

    /// What all formats say about a symbol.
    fn entry(&self, index: usize) -> object::write::Symbol {
        let symbol = &self.image.symbols[index];
        let section = |region: crate::image::Region| SymbolSection::Section(self.sections[region.section]);
        object::write::Symbol {
            name: self.image.linked_name(index).into_owned().into(),
            value: symbol.region.map_or(0, |region| region.offset),
            size: symbol.region.map_or(0, |region| region.size),
            kind: if symbol.is_function { SymbolKind::Text } else { SymbolKind::Data },
            scope: if symbol.is_local() { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak: symbol.is_weak(),
            section: symbol.region.map_or(SymbolSection::Undefined, section),
            flags: SymbolFlags::None,
        }
    }

    fn add_symbol(&mut self, index: usize, entry: object::write::Symbol) {
        self.symbols[index] = Some(self.file.add_symbol(entry));
    }

    /// For the formats in which a label is a section and an offset.
    fn add_relocations(&mut self, flags_of: impl Fn(&Fixup) -> RelocationFlags) -> Result<()> {
        for (section, &id) in self.image.sections.iter().zip(&self.sections) {
            for fixup in &section.fixups {
                let (symbol, addend) = match self.symbols[fixup.target] {
                    Some(symbol) => (symbol, fixup.addend),
                    None => {
                        let label = self.image.region(fixup.target);
                        (self.file.section_symbol(self.sections[label.section]), label.offset as i64 + fixup.addend)
                    }
                };
                let relocation = Relocation { offset: fixup.offset, symbol, addend, flags: flags_of(fixup) };
                self.file.add_relocation(id, relocation).map_err(failure)?;
            }
        }
        Ok(())
    }

    /// For each comdat, the image's sections that are in it.
    fn comdat_members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.image.sections.comdats.len()];
        for (index, section) in self.image.sections.iter().enumerate() {
            if let Some(comdat) = section.key.comdat {
                members[comdat].push(index);
            }
        }
        members
    }
}
