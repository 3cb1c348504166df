//! The `.eh_frame` section, for ELF and Mach-O.

use super::exceptions::THROUGH_POINTER;
use crate::image::{Fixup, FixupKind, Image};
use crate::sections::{SectionKey, SectionKind};
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation, RelocationTarget,
};
use gimli::{AArch64, Encoding, Format, LittleEndian, Register, X86_64};
use lanec_codegen::{DwarfRule, Unwind};
use lanec_target::{Arch, ObjectFormat};

struct Frames {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Frames {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// The rules that hold on entry to every function.
fn common_entry(arch: Arch) -> CommonInformationEntry {
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
    let mut entry;
    match arch {
        Arch::X86 => {
            entry = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
            entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, 8));
            entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -8));
        }
        Arch::AArch64 => {
            entry = CommonInformationEntry::new(encoding, 4, -8, AArch64::X30);
            entry.add_instruction(CallFrameInstruction::Cfa(AArch64::SP, 0));
        }
    }
    entry
}

fn instruction(rule: Unwind) -> CallFrameInstruction {
    let Unwind::Dwarf(rule) = rule else { unreachable!("only Windows has other rules") };
    match rule {
        DwarfRule::Cfa { register, offset } => CallFrameInstruction::Cfa(Register(register), offset),
        DwarfRule::Saved { register, offset } => CallFrameInstruction::Offset(Register(register), offset),
        DwarfRule::Restored { register } => CallFrameInstruction::Restore(Register(register)),
        DwarfRule::RememberState => CallFrameInstruction::RememberState,
        DwarfRule::RestoreState => CallFrameInstruction::RestoreState,
        DwarfRule::ToggleSignature => CallFrameInstruction::NegateRaState,
    }
}

impl Image {
    pub(crate) fn exception_section(&self) -> &'static str {
        if self.format() == ObjectFormat::MachO { "__TEXT,__gcc_except_tab" } else { ".gcc_except_table" }
    }

    pub(super) fn add_eh_frame(&mut self) -> Option<usize> {
        if self.routines.is_empty() {
            return None;
        }
        let is_macho = self.is_file(ObjectFormat::MachO);
        let distance = gimli::DW_EH_PE_pcrel | if is_macho { gimli::DW_EH_PE_absptr } else { gimli::DW_EH_PE_sdata4 };
        let address = |symbol| Address::Symbol { symbol, addend: 0 };
        let mut table = FrameTable::default();
        let routines = std::mem::take(&mut self.routines);
        for routine in &routines {
            let mut common = common_entry(self.arch);
            common.fde_address_encoding = distance;
            let region = self.region(routine.symbol);
            // The entry is for this copy of the code, even if the linker gives the name to another. Mach-O's linkers
            // see to that themselves, and need the name.
            let start = if is_macho { routine.symbol } else { self.add_label(region) };
            let mut entry = FrameDescriptionEntry::new(address(start), region.size as u32);
            if let Some(exceptions) = &routine.exceptions {
                let section = self.sections.keyed(SectionKey::plain(self.exception_section()), SectionKind::ReadOnly);
                entry.lsda = Some(address(self.place_exception_table(exceptions, section)));
                common.lsda_encoding = Some(distance);
                common.personality = Some((THROUGH_POINTER, address(exceptions.personality)));
            }
            for &(at, rule) in &routine.unwind {
                entry.add_instruction(at, instruction(rule));
            }
            let common = table.add_cie(common);
            table.add_fde(common, entry);
        }
        self.routines = routines;
        let mut frames = EhFrame(Frames { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
        table.write_eh_frame(&mut frames).expect("registers are saved at multiples of 8 bytes");

        let name = if is_macho { "__TEXT,__eh_frame" } else { ".eh_frame" };
        let section = self.sections.keyed(SectionKey::plain(name), SectionKind::ReadOnly);
        let region = self.sections.append(section, frames.0.bytes.into_vec(), 8, 0);
        self.add_label(region);
        for relocation in frames.0.relocations {
            let RelocationTarget::Symbol(target) = relocation.target else { unreachable!("no section is named") };
            let offset = region.offset + relocation.offset as u64;
            let kind = if is_macho { FixupKind::LongDistance } else { FixupKind::Distance };
            let fixup = match relocation.eh_pe {
                Some(THROUGH_POINTER) => self.through_pointer(target, offset),
                _ => Fixup { offset, kind, target, addend: 0 },
            };
            self.add_fixup(section, fixup);
        }
        Some(section)
    }
}
