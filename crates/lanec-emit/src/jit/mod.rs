//! Links an image into this process.
//!
//! Code, stubs and constants share executable pages, so a small kernel takes one page. Writable data follows on
//! pages of its own. A symbol of the host may be further away than an instruction reaches, so each gets a stub: a
//! jump, and then the address, which also serves as the symbol's entry in the offset table.

mod library;
mod pages;

use crate::image::{Fixup, FixupKind, Image, READ_ONLY, Referent, SectionKind};
use lanec_codegen::RelocationKind;
use lanec_ir::{Error, Position, Result, SymbolId};
use lanec_target::Arch;
use pages::{Sealed, Writable, page_size};

const STUB_BYTES: usize = 16;
const STUB_ADDRESS: usize = 8;

/// Code and data in memory, which are freed on drop.
pub struct Executable {
    pages: Sealed,
    /// For each symbol that the module defines, its distance from the start of the pages.
    offsets: Vec<Option<usize>>,
}

impl Executable {
    /// `None` for a symbol that the module doesn't define.
    pub fn address(&self, symbol: SymbolId) -> Option<*const u8> {
        Some(self.pages.start().wrapping_add(self.offsets[symbol.index()]?))
    }
}

/// Distances from the start of the pages.
struct Layout {
    sections: Vec<usize>,
    /// For each symbol; zero if it has no stub.
    stubs: Vec<usize>,
    executable_bytes: usize,
    total_bytes: usize,
}

fn uses_table(kind: FixupKind) -> bool {
    use RelocationKind::*;
    matches!(kind, FixupKind::Code(X86Got | ArmGotPage | ArmGotLow))
}

impl Image {
    /// `resolve` gives the addresses of the host's symbols. C's math and memory functions need none.
    pub fn load(&self, resolve: &dyn Fn(&str) -> Option<usize>) -> Result<Executable> {
        let layout = self.layout()?;
        let offsets: Vec<_> = (self.symbols.iter())
            .map(|symbol| symbol.place.map(|place| layout.sections[place.section] + place.offset as usize))
            .collect();
        let no_memory = |error| Error::new(Position::NONE, format!("can't get memory for the code: {error}"));
        let mut pages = Writable::new(layout.total_bytes).map_err(no_memory)?;
        let memory = pages.bytes();
        let base = memory.as_ptr().expose_provenance();
        for (section, &start) in self.sections.iter().zip(&layout.sections) {
            memory[start..][..section.bytes.len()].copy_from_slice(&section.bytes);
        }
        let mut addresses = vec![0; self.symbols.len()];
        for (index, symbol) in self.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_referenced) {
            let defined = offsets[index].map(|offset| base + offset);
            let found = defined.or_else(|| resolve(&symbol.name)).or_else(|| library::address(&symbol.name));
            addresses[index] = found.or(symbol.is_weak().then_some(0)).ok_or_else(|| {
                let message = format!("@{} is used but not defined, and the host doesn't supply it", symbol.name);
                Error::new(symbol.at, message)
            })?;
            if layout.stubs[index] != 0 {
                memory[layout.stubs[index]..][..STUB_BYTES].copy_from_slice(&stub(self.arch, addresses[index]));
            }
        }
        for (section, &start) in self.sections.iter().zip(&layout.sections) {
            for fixup in &section.fixups {
                let is_call = matches!(fixup.kind, FixupKind::Code(RelocationKind::X86Call | RelocationKind::ArmCall));
                let target = match fixup.target {
                    Referent::ReadOnly => base + layout.sections[READ_ONLY],
                    Referent::Symbol(index) if uses_table(fixup.kind) => base + layout.stubs[index] + STUB_ADDRESS,
                    Referent::Symbol(index) if is_call && offsets[index].is_none() => base + layout.stubs[index],
                    Referent::Symbol(index) => addresses[index],
                };
                let offset = start + fixup.offset as usize;
                let target = (target as i64).wrapping_add(fixup.addend);
                patch(&mut memory[offset..], fixup.kind, (base + offset) as i64, target)
                    .ok_or_else(|| self.out_of_reach(fixup))?;
            }
        }
        Ok(Executable { pages: pages.seal(layout.executable_bytes).map_err(no_memory)?, offsets })
    }

    fn layout(&self) -> Result<Layout> {
        if let Some(variable) = self.variables.iter().find(|variable| variable.align > page_size() as u64) {
            let symbol = &self.symbols[variable.symbol];
            let message = format!("@{} is aligned past the JIT's limit of {} bytes", symbol.name, page_size());
            return Err(Error::new(symbol.at, message));
        }
        let mut sections = vec![0; self.sections.len()];
        let mut place_sections = |mut end: usize, writable: bool| {
            for (section, start) in self.sections.iter().zip(&mut sections) {
                if matches!(section.kind, SectionKind::Writable | SectionKind::Zero) == writable {
                    *start = end.next_multiple_of(section.align as usize);
                    end = *start + section.size as usize;
                }
            }
            end
        };
        let mut end = place_sections(0, false).max(1).next_multiple_of(STUB_BYTES);
        let mut stubs = vec![0; self.symbols.len()];
        for fixup in self.sections.iter().flat_map(|section| &section.fixups) {
            if let Referent::Symbol(index) = fixup.target
                && stubs[index] == 0
                && (self.symbols[index].place.is_none() || uses_table(fixup.kind))
            {
                stubs[index] = end;
                end += STUB_BYTES;
            }
        }
        let executable_bytes = end.next_multiple_of(page_size());
        let total_bytes = place_sections(executable_bytes, true);
        Ok(Layout { sections, stubs, executable_bytes, total_bytes })
    }

    fn out_of_reach(&self, fixup: &Fixup) -> Error {
        let (name, at) = match fixup.target {
            Referent::Symbol(index) => (format!("@{}", self.symbols[index].name), self.symbols[index].at),
            Referent::ReadOnly => ("a constant".to_owned(), Position::NONE),
        };
        Error::new(at, format!("{name} is too far from a place that refers to it by distance"))
    }
}

fn stub(arch: Arch, address: usize) -> [u8; STUB_BYTES] {
    let jump: u64 = match arch {
        // jmp *2(%rip); int3; int3
        Arch::X86 => 0xcccc_0000_0002_25ff,
        // ldr x16, .+8; br x16
        Arch::AArch64 => 0xd61f_0200_5800_0050,
    };
    (u128::from(jump) | (address as u128) << 64).to_le_bytes()
}

/// Makes the field at the start of `bytes`, whose address is `place`, refer to `target`. `None` if it can't reach.
fn patch(bytes: &mut [u8], kind: FixupKind, place: i64, target: i64) -> Option<()> {
    use RelocationKind::*;
    let signed = |value: i64, bits: u32| {
        (-1 << (bits - 1)..1 << (bits - 1)).contains(&value).then_some((value & ((1 << bits) - 1)) as u32)
    };
    let low = (target & 0xfff) as u32;
    let field = match kind {
        FixupKind::Pointer => {
            bytes[..8].copy_from_slice(&target.to_le_bytes());
            return Some(());
        }
        FixupKind::Distance | FixupKind::Code(X86Relative | X86Call | X86Got) => {
            bytes[..4].copy_from_slice(&signed(target.wrapping_sub(place), 32)?.to_le_bytes());
            return Some(());
        }
        FixupKind::Code(ArmCall) => signed(target.wrapping_sub(place) >> 2, 26)?,
        FixupKind::Code(ArmPage | ArmGotPage) => {
            let pages = signed((target >> 12) - (place >> 12), 21)?;
            (pages & 3) << 29 | (pages >> 2) << 5
        }
        FixupKind::Code(ArmAddLow) => low << 10,
        FixupKind::Code(ArmLoadLow(size)) => (low / u32::from(size)) << 10,
        FixupKind::Code(ArmGotLow) => (low / 8) << 10,
    };
    let word = bytes.first_chunk_mut()?;
    *word = (u32::from_le_bytes(*word) | field).to_le_bytes();
    Some(())
}
