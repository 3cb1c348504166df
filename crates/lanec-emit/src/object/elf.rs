//! ELF, for Linux.

use super::ObjectWriter;
use crate::image::FixupKind;
use lanec_codegen::RelocationKind;
use lanec_ir::{Result, Visibility};
use lanec_target::Arch;
use object::write::{Comdat, SymbolSection};
use object::{ComdatKind, RelocationFlags, SectionFlags, SymbolFlags, SymbolScope, elf};

fn relocation_flags(arch: Arch, kind: FixupKind) -> RelocationFlags {
    let r_type = match (kind, arch) {
        (FixupKind::Pointer, Arch::X86) => elf::R_X86_64_64,
        (FixupKind::Pointer, Arch::AArch64) => elf::R_AARCH64_ABS64,
        (FixupKind::Distance, Arch::X86) => elf::R_X86_64_PC32,
        (FixupKind::Distance, Arch::AArch64) => elf::R_AARCH64_PREL32,
        (FixupKind::LongDistance | FixupKind::GotDistance | FixupKind::ImageOffset, _) => {
            unreachable!("these are for other formats")
        }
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

/// The type that a section has by its name, with the word for it in assembly.
pub(crate) fn named_type(name: &str) -> Option<(elf::SectionType, &'static str)> {
    let types = [
        (elf::SHT_INIT_ARRAY, "init_array"),
        (elf::SHT_FINI_ARRAY, "fini_array"),
        (elf::SHT_PREINIT_ARRAY, "preinit_array"),
        (elf::SHT_NOTE, "note"),
    ];
    let family = name.strip_prefix('.')?.split('.').next()?;
    types.into_iter().find(|(_, word)| *word == family)
}

/// The property that lists the protections which code keeps to.
pub(crate) fn property_kind(arch: Arch) -> elf::GnuPropertyType {
    match arch {
        Arch::X86 => elf::GNU_PROPERTY_X86_FEATURE_1_AND,
        Arch::AArch64 => elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
    }
}

impl ObjectWriter<'_> {
    pub(super) fn elf(&mut self) -> Result<()> {
        let image = self.image;
        for (section, &id) in image.sections.iter().zip(&self.sections) {
            let SectionFlags::Elf { sh_type, sh_flags } = self.file.section_flags_mut(id) else { unreachable!() };
            *sh_type = named_type(&section.key.name).map_or(*sh_type, |(named, _)| named);
            if section.key.is_retained {
                *sh_flags |= elf::SHF_GNU_RETAIN;
            }
            if section.key.comdat.is_some() {
                *sh_flags |= elf::SHF_GROUP;
            }
        }
        // GNU's linker takes the flag as a request only in a file that is marked as GNU's.
        if image.sections.iter().any(|section| section.key.is_retained) {
            let (os_abi, e_flags) = (elf::ELFOSABI_GNU, Default::default());
            self.file.flags = object::FileFlags::Elf { os_abi, abi_version: 0, e_flags };
        }
        for index in self.missing_symbols() {
            self.add_symbol(index, object::write::Symbol { flags: self.elf_flags(index), ..self.entry(index) });
        }
        self.add_relocations(|fixup| relocation_flags(image.arch, fixup.kind))?;
        self.add_groups();
        if image.protections != 0 {
            self.file.add_elf_gnu_property_u32(property_kind(image.arch), image.protections);
        }
        // Without this note, linkers make the stack executable.
        self.file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
        Ok(())
    }

    fn elf_flags(&self, index: usize) -> SymbolFlags<object::write::SectionId, object::write::SymbolId> {
        let symbol = &self.image.symbols[index];
        let binding = match symbol.is_weak() {
            true => elf::STB_WEAK,
            false if symbol.is_local() => elf::STB_LOCAL,
            false => elf::STB_GLOBAL,
        };
        let ty = match symbol.region {
            None => elf::STT_NOTYPE,
            Some(_) if symbol.is_function => elf::STT_FUNC,
            Some(_) => elf::STT_OBJECT,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        SymbolFlags::Elf { st_info: binding | ty, st_other: visibility.into() }
    }

    fn add_groups(&mut self) {
        for (comdat, members) in self.image.sections.comdats.iter().zip(self.comdat_members()) {
            let sections: Vec<_> = members.iter().map(|&member| self.sections[member]).collect();
            let Some(&first) = sections.first() else { continue };
            // A group needs a symbol of its name, though the module may have none.
            let symbol = self.symbols[comdat.key].unwrap_or_else(|| {
                let (scope, section) = (SymbolScope::Compilation, SymbolSection::Section(first));
                self.file.add_symbol(object::write::Symbol { scope, section, weak: false, ..self.entry(comdat.key) })
            });
            self.file.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
        }
    }
}
