//! The `.pdata` and `.xdata` sections, as Microsoft's "x64 exception handling" describes them.

use crate::image::{Fixup, FixupKind, Image, Routine};
use crate::sections::{SectionKey, SectionKind};
use lanec_codegen::{PrologueStep, Unwind};
use lanec_target::System;

const VERSION: u8 = 1;
/// The handler is called both in the search for a catcher and while unwinding.
const HAS_HANDLER: u8 = 3 << 3;

const PUSH_NONVOL: u8 = 0;
const ALLOC_LARGE: u8 = 1;
const ALLOC_SMALL: u8 = 2;
const SET_FPREG: u8 = 3;
const SAVE_XMM128: u8 = 8;

/// An `UNWIND_INFO`, up to its handler. Larger frames have a frame pointer, so every size fits the 16-bit forms.
fn unwind_info(routine: &Routine) -> Vec<u8> {
    let mut info = vec![VERSION | if routine.exceptions.is_some() { HAS_HANDLER } else { 0 }, 0, 0, 0];
    for &(at, rule) in routine.unwind.iter().rev() {
        let Unwind::Windows(step) = rule else { unreachable!("Windows has no other rules") };
        let at = u8::try_from(at).expect("a prologue is short");
        let scaled = |bytes: u32, unit| Some(u16::try_from(bytes / unit).expect("a frame of under a page"));
        let (operation, detail, operand) = match step {
            PrologueStep::End => {
                info[1] = at;
                continue;
            }
            PrologueStep::Pushed(register) => (PUSH_NONVOL, register, None),
            PrologueStep::Allocated(bytes @ ..=128) => (ALLOC_SMALL, (bytes / 8 - 1) as u8, None),
            PrologueStep::Allocated(bytes) => (ALLOC_LARGE, 0, scaled(bytes, 8)),
            PrologueStep::FramePointer(register) => {
                info[3] = register;
                (SET_FPREG, 0, None)
            }
            PrologueStep::SavedVector { register, offset } => (SAVE_XMM128, register, scaled(offset, 16)),
        };
        info.extend([at, operation | detail << 4]);
        info.extend(operand.into_iter().flat_map(u16::to_le_bytes));
    }
    info[2] = (info.len() / 2 - 2) as u8;
    info.resize(info.len().next_multiple_of(4), 0);
    info
}

impl Image {
    pub(super) fn add_windows_tables(&mut self) -> Option<usize> {
        let routines = std::mem::take(&mut self.routines);
        let mut functions = None;
        // A function that has no entry counts as a leaf with no frame.
        for routine in routines.iter().filter(|routine| !routine.unwind.is_empty()) {
            let code = self.region(routine.symbol);
            let [pdata, xdata] = [".pdata", ".xdata"].map(|name| self.table_section(name, code.section));
            let mut info = unwind_info(routine);
            let handler_offset = info.len() as u64;
            info.extend(routine.exceptions.iter().flat_map(|_| [0; 4]));
            let info = self.sections.append(xdata, info, 4, 0);
            if let Some(exceptions) = &routine.exceptions {
                self.add_image_offset(xdata, info.offset + handler_offset, exceptions.personality, 0);
                self.place_exception_table(exceptions, xdata);
            }
            let entry = self.sections.append(pdata, vec![0; 12], 4, 0).offset;
            let (start, info) = (self.add_label(code), self.add_label(info));
            self.add_image_offset(pdata, entry, start, 0);
            self.add_image_offset(pdata, entry + 4, start, code.size);
            self.add_image_offset(pdata, entry + 8, info, 0);
            functions = Some(pdata);
        }
        self.routines = routines;
        functions
    }

    /// Tables go where their code goes. MinGW's linker pairs them by the ends of their names.
    fn table_section(&mut self, name: &'static str, code: usize) -> usize {
        let key = match self.sections[code].key.comdat {
            Some(comdat) if self.system == System::WindowsGnu => {
                let name = format!("{name}${}", self.linked_name(self.sections.comdats[comdat].key));
                SectionKey { comdat: Some(comdat), ..SectionKey::plain(name) }
            }
            comdat => SectionKey { comdat, ..SectionKey::plain(name) },
        };
        self.sections.keyed(key, SectionKind::ReadOnly)
    }

    fn add_image_offset(&mut self, section: usize, offset: u64, target: usize, addend: u64) {
        self.add_fixup(section, Fixup { offset, kind: FixupKind::ImageOffset, target, addend: addend as i64 });
    }
}
