//! Position-independent ELF objects.

use crate::image::{FixupKind, Image, READ_ONLY, Referent, SectionKind, Symbol, TEXT};
use crate::unwind::eh_frame;
use lanec_codegen::RelocationKind;
use lanec_ir::{Error, Position, Result, Visibility};
use lanec_target::Arch;
use object::write::{Object, Relocation, SectionId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolKind, SymbolScope, elf};

fn relocation_flags(arch: Arch, kind: FixupKind) -> RelocationFlags {
    let r_type = match (kind, arch) {
        (FixupKind::Pointer, Arch::X86) => elf::R_X86_64_64,
        (FixupKind::Pointer, Arch::AArch64) => elf::R_AARCH64_ABS64,
        (FixupKind::Distance, Arch::X86) => elf::R_X86_64_PC32,
        (FixupKind::Distance, Arch::AArch64) => elf::R_AARCH64_PREL32,
        (FixupKind::Code(kind), _) => match kind {
            RelocationKind::X86Relative => elf::R_X86_64_PC32,
            RelocationKind::X86Call => elf::R_X86_64_PLT32,
            RelocationKind::X86Got => elf::R_X86_64_GOTPCREL,
            RelocationKind::ArmCall => elf::R_AARCH64_CALL26,
            RelocationKind::ArmPage => elf::R_AARCH64_ADR_PREL_PG_HI21,
            RelocationKind::ArmAddLow => elf::R_AARCH64_ADD_ABS_LO12_NC,
            RelocationKind::ArmLoadLow(1) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
            RelocationKind::ArmLoadLow(2) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
            RelocationKind::ArmLoadLow(4) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
            RelocationKind::ArmLoadLow(8) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
            RelocationKind::ArmLoadLow(_) => elf::R_AARCH64_LDST128_ABS_LO12_NC,
            RelocationKind::ArmGotPage => elf::R_AARCH64_ADR_GOT_PAGE,
            RelocationKind::ArmGotLow => elf::R_AARCH64_LD64_GOT_LO12_NC,
        },
    };
    RelocationFlags::Elf { r_type }
}

fn symbol_entry(symbol: &Symbol, sections: &[SectionId]) -> object::write::Symbol {
    let is_local = symbol.place.is_some() && symbol.linkage.is_local();
    let binding = match symbol.is_weak() {
        true => elf::STB_WEAK,
        false if is_local => elf::STB_LOCAL,
        false => elf::STB_GLOBAL,
    };
    let ty = match symbol.place {
        None => elf::STT_NOTYPE,
        Some(_) if symbol.is_function() => elf::STT_FUNC,
        Some(_) => elf::STT_OBJECT,
    };
    let visibility = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    object::write::Symbol {
        name: symbol.name.as_bytes().to_vec(),
        value: symbol.place.map_or(0, |place| place.offset),
        size: symbol.place.map_or(0, |place| place.size),
        // The flags say all that the file holds of the kind.
        kind: SymbolKind::Label,
        scope: if is_local { SymbolScope::Compilation } else { SymbolScope::Dynamic },
        weak: symbol.is_weak(),
        section: symbol.place.map_or(SymbolSection::Undefined, |place| SymbolSection::Section(sections[place.section])),
        flags: SymbolFlags::Elf { st_info: binding | ty, st_other: visibility.into() },
    }
}

impl Image {
    pub fn object(&self) -> Result<Vec<u8>> {
        self.write_object().map_err(|error| Error::new(Position::NONE, format!("can't write the object: {error}")))
    }

    fn write_object(&self) -> object::write::Result<Vec<u8>> {
        let architecture = if self.arch == Arch::X86 { Architecture::X86_64 } else { Architecture::Aarch64 };
        let mut file = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        let mut sections = Vec::with_capacity(self.sections.len());
        for section in &self.sections {
            let kind = match section.kind {
                SectionKind::Code => object::SectionKind::Text,
                SectionKind::ReadOnly => object::SectionKind::ReadOnlyData,
                SectionKind::Writable => object::SectionKind::Data,
                SectionKind::Zero => object::SectionKind::UninitializedData,
            };
            let id = file.add_section(Vec::new(), section.name.as_bytes().to_vec(), kind);
            if section.kind == SectionKind::Zero {
                file.append_section_bss(id, section.size, section.align);
            } else {
                file.set_section_data(id, section.bytes.as_slice(), section.align);
            }
            sections.push(id);
        }
        let is_listed = |symbol: &Symbol| symbol.place.is_some() || symbol.is_referenced;
        let symbols: Vec<_> = (self.symbols.iter())
            .map(|symbol| is_listed(symbol).then(|| file.add_symbol(symbol_entry(symbol, &sections))))
            .collect();
        for (section, &id) in self.sections.iter().zip(&sections) {
            for fixup in &section.fixups {
                let symbol = match fixup.target {
                    Referent::Symbol(index) => symbols[index].expect("a referenced symbol"),
                    Referent::ReadOnly => file.section_symbol(sections[READ_ONLY]),
                };
                let flags = relocation_flags(self.arch, fixup.kind);
                file.add_relocation(id, Relocation { offset: fixup.offset, symbol, addend: fixup.addend, flags })?;
            }
        }
        if !self.routines.is_empty() {
            let (bytes, starts) = eh_frame(self);
            let frames = file.add_section(Vec::new(), b".eh_frame".to_vec(), object::SectionKind::ReadOnlyData);
            file.set_section_data(frames, bytes, 8);
            let (symbol, flags) =
                (file.section_symbol(sections[TEXT]), relocation_flags(self.arch, FixupKind::Distance));
            for (offset, addend) in starts {
                file.add_relocation(frames, Relocation { offset, symbol, addend, flags })?;
            }
        }
        // Without this note, linkers make the stack executable.
        file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
        file.write()
    }
}
