//! The `.eh_frame` section, which lets debuggers, profilers and exceptions walk through compiled code.

use crate::image::Image;
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation,
};
use gimli::{AArch64, Encoding, Format, LittleEndian, Register, X86_64};
use lanec_codegen::Unwind;
use lanec_target::Arch;

pub(crate) struct Frames {
    bytes: EndianVec<LittleEndian>,
    /// Where a 32-bit distance to the code belongs, and that code's offset in the text section.
    starts: Vec<(u64, i64)>,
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
        self.starts.push((relocation.offset as u64, relocation.addend));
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
    entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    entry
}

/// The section's bytes, and [`Frames::starts`].
pub(crate) fn eh_frame(image: &Image) -> (Vec<u8>, Vec<(u64, i64)>) {
    let mut table = FrameTable::default();
    let common = table.add_cie(common_entry(image.arch));
    for routine in &image.routines {
        let place = image.place(routine.symbol);
        let start = Address::Symbol { symbol: 0, addend: place.offset as i64 };
        let mut entry = FrameDescriptionEntry::new(start, place.size as u32);
        for &(at, rule) in &routine.unwind {
            let instruction = match rule {
                Unwind::Cfa { register, offset } => CallFrameInstruction::Cfa(Register(register), offset),
                Unwind::Saved { register, offset } => CallFrameInstruction::Offset(Register(register), offset),
                Unwind::Restored { register } => CallFrameInstruction::Restore(Register(register)),
                Unwind::RememberState => CallFrameInstruction::RememberState,
                Unwind::RestoreState => CallFrameInstruction::RestoreState,
            };
            entry.add_instruction(at, instruction);
        }
        table.add_fde(common, entry);
    }
    let mut section = EhFrame(Frames { bytes: EndianVec::new(LittleEndian), starts: Vec::new() });
    table.write_eh_frame(&mut section).expect("registers are saved at multiples of 8 bytes");
    (section.0.bytes.into_vec(), section.0.starts)
}
