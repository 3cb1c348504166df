//! Mach-O, for macOS.
//!
//! The linker cuts sections at symbols, and keeps or drops each piece by itself. It builds its compact unwind table
//! from `__eh_frame`.

use super::{ObjectWriter, failure};
use crate::image::FixupKind;
use lanec_codegen::RelocationKind;
use lanec_ir::{Result, Visibility};
use lanec_target::Arch;
use object::write::{MachOBuildVersion, Relocation};
use object::{RelocationFlags, SectionFlags, SymbolFlags, SymbolScope, macho};
use std::collections::BTreeMap;

/// The relocation, and whether a subtractor must come before it.
fn relocation_flags(arch: Arch, kind: FixupKind) -> (RelocationFlags, bool) {
    use RelocationKind::*;
    let is_x86 = arch == Arch::X86;
    let unsigned = if is_x86 { macho::X86_64_RELOC_UNSIGNED } else { macho::ARM64_RELOC_UNSIGNED };
    let (r_type, r_pcrel) = match kind {
        FixupKind::Pointer | FixupKind::Distance | FixupKind::LongDistance => (unsigned, false),
        FixupKind::GotDistance if is_x86 => (macho::X86_64_RELOC_GOT, true),
        FixupKind::GotDistance => (macho::ARM64_RELOC_POINTER_TO_GOT, true),
        FixupKind::Code(X86Relative) => (macho::X86_64_RELOC_SIGNED, true),
        FixupKind::Code(X86Call) => (macho::X86_64_RELOC_BRANCH, true),
        FixupKind::Code(X86Got) => (macho::X86_64_RELOC_GOT, true),
        FixupKind::Code(ArmCall) => (macho::ARM64_RELOC_BRANCH26, true),
        FixupKind::Code(ArmPage) => (macho::ARM64_RELOC_PAGE21, true),
        FixupKind::Code(ArmAddLow | ArmLoadLow(_)) => (macho::ARM64_RELOC_PAGEOFF12, false),
        FixupKind::Code(ArmGotPage) => (macho::ARM64_RELOC_GOT_LOAD_PAGE21, true),
        FixupKind::Code(ArmGotLow) => (macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false),
        FixupKind::ImageOffset => unreachable!("this is for COFF"),
    };
    let r_length = if matches!(kind, FixupKind::Pointer | FixupKind::LongDistance) { 3 } else { 2 };
    let subtracts = matches!(kind, FixupKind::Distance | FixupKind::LongDistance);
    (RelocationFlags::MachO { r_type, r_pcrel, r_length }, subtracts)
}

/// The type and attributes that a section has by its name.
fn named_flags(name: &str) -> Option<macho::SectionFlags> {
    Some(match name {
        "__DATA,__mod_init_func" => macho::S_MOD_INIT_FUNC_POINTERS.into(),
        "__DATA,__mod_term_func" => macho::S_MOD_TERM_FUNC_POINTERS.into(),
        "__TEXT,__eh_frame" => {
            macho::S_COALESCED | macho::S_ATTR_NO_TOC | macho::S_ATTR_STRIP_STATIC_SYMS | macho::S_ATTR_LIVE_SUPPORT
        }
        _ => return None,
    })
}

impl ObjectWriter<'_> {
    pub(super) fn macho(&mut self) -> Result<()> {
        let image = self.image;
        let [major, minor, update] = image.macos_version;
        let mut version = MachOBuildVersion::default();
        version.platform = macho::PLATFORM_MACOS;
        version.minos = macho::Version::new(major, minor as u8, update as u8);
        self.file.set_macho_build_version(version);
        self.file.set_subsections_via_symbols();
        for (section, &id) in image.sections.iter().zip(&self.sections) {
            if let Some(flags) = named_flags(&section.key.name) {
                self.file.section_mut(id).flags = SectionFlags::MachO { flags, reserved2: 0 };
            }
        }
        for index in self.missing_symbols() {
            self.add_macho_symbol(index);
        }
        // Relocations can't name a section on AArch64. The linker leaves out names that begin with an l.
        for (index, _) in image.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_label) {
            self.add_symbol(index, object::write::Symbol { name: format!("l_{index}").into(), ..self.entry(index) });
        }
        self.add_macho_relocations()
    }

    fn add_macho_symbol(&mut self, index: usize) {
        let symbol = &self.image.symbols[index];
        let mut entry = self.entry(index);
        if symbol.visibility == Visibility::Hidden && symbol.region.is_some() && !symbol.is_local() {
            entry.scope = SymbolScope::Linkage;
        }
        entry.flags = self.file.default_symbol_flags(&entry);
        if let SymbolFlags::MachO { n_desc, .. } = &mut entry.flags {
            if symbol.is_retained {
                *n_desc |= macho::N_NO_DEAD_STRIP;
            }
            if symbol.is_inner {
                *n_desc |= macho::N_ALT_ENTRY;
            }
        }
        self.add_symbol(index, entry);
    }

    /// Mach-O has a distance only between two symbols, so it counts from the one whose piece holds the fixup.
    fn add_macho_relocations(&mut self) -> Result<()> {
        let image = self.image;
        let pieces = image.symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_inner);
        let pieces: BTreeMap<(usize, u64), usize> = pieces
            .filter_map(|(index, symbol)| symbol.region.map(|region| ((region.section, region.offset), index)))
            .collect();
        let entry = |symbol: usize| self.symbols[symbol].expect("a listed symbol");
        for (index, section) in image.sections.iter().enumerate() {
            for fixup in &section.fixups {
                let (flags, subtracts) = relocation_flags(image.arch, fixup.kind);
                let piece = subtracts
                    .then(|| pieces.range(..=(index, fixup.offset)).next_back().expect("all data has a symbol"));
                let addend = fixup.addend - piece.map_or(0, |(&(_, start), _)| fixup.offset - start) as i64;
                let relocation = Relocation { offset: fixup.offset, symbol: entry(fixup.target), addend, flags };
                let subtractor = piece.map(|(_, &symbol)| entry(symbol));
                self.file
                    .add_relocation_with_subtractor(self.sections[index], relocation, subtractor)
                    .map_err(failure)?;
            }
        }
        Ok(())
    }
}
