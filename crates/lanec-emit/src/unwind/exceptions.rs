//! The table in which a personality function finds a call's landing pad, in the format of GCC and LLVM.
//!
//! It is a header, the ranges of code with their pads and first actions, the actions, the types that actions name
//! (the first one last), and the lists of types for filters.

use crate::image::{Fixup, FixupKind, Image};
use crate::initializer::symbol_of;
use gimli::leb128::write::Leb128;
use lanec_codegen::{CodePoint, Compiled};
use lanec_ir::{Module, Result, SymbolId};
use lanec_lir::{Clause, Landing};
use lanec_target::{ObjectFormat, System};
use rustc_hash::FxHashMap;

/// A 32-bit distance to a pointer.
pub(super) const THROUGH_POINTER: gimli::DwEhPe =
    gimli::DwEhPe(gimli::DW_EH_PE_indirect.0 | gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);

/// These read tables of other formats.
const FUNCLET_PERSONALITIES: [&str; 4] =
    ["__CxxFrameHandler", "__C_specific_handler", "_except_handler", "ProcessCLRException"];

/// An end of a range of code.
#[derive(Clone, Copy)]
pub(crate) enum Boundary {
    Entry,
    Inside(CodePoint),
    End,
}

/// Four bytes of the table that hold a distance within the function.
pub(crate) struct CodeDistance {
    pub offset: usize,
    pub from: Boundary,
    pub to: Boundary,
}

pub(crate) struct ExceptionTable {
    pub personality: usize,
    /// Whether a personality that knows no types would serve.
    pub only_cleans_up: bool,
    pub bytes: Vec<u8>,
    /// Their offsets are from the start of `bytes`.
    pub fixups: Vec<Fixup>,
    /// They are in `bytes` too, but assembly must leave them to the assembler.
    pub distances: Vec<CodeDistance>,
}

fn unsigned(number: usize) -> Leb128 {
    Leb128::unsigned(number as u64)
}

#[derive(Default)]
struct Actions {
    bytes: Vec<u8>,
    filters: Vec<u8>,
    /// For each chain of selectors, its number.
    known: FxHashMap<Vec<i64>, usize>,
}

impl Actions {
    /// One more than the offset of the pad's first action; zero if it only cleans up.
    fn add(&mut self, landing: &Landing) -> usize {
        if landing.clauses.is_empty() {
            return 0;
        }
        let mut selectors: Vec<i64> = landing.clauses.iter().map(|clause| self.selector(clause)).collect();
        selectors.extend(landing.is_cleanup.then_some(0));
        *self.known.entry(selectors).or_insert_with_key(|selectors| {
            let first = self.bytes.len() + 1;
            for (index, &selector) in selectors.iter().enumerate() {
                self.bytes.extend(Leb128::signed(selector).bytes());
                // The distance from this byte to the next action, or zero after the last.
                self.bytes.push(u8::from(index + 1 < selectors.len()));
            }
            first
        })
    }

    fn selector(&mut self, clause: &Clause) -> i64 {
        match clause {
            Clause::Catch(number) => i64::from(*number),
            Clause::Filter(numbers) => {
                let selector = -1 - self.filters.len() as i64;
                for &number in numbers.iter().chain(&[0]) {
                    self.filters.extend(unsigned(number as usize).bytes());
                }
                selector
            }
        }
    }
}

/// The part of the table that divides the code into ranges.
struct CallSites {
    code_bytes: u32,
    bytes: Vec<u8>,
    distances: Vec<CodeDistance>,
}

impl CallSites {
    fn add(&mut self, start: Boundary, end: Boundary, pad: Boundary, action: usize) {
        let code_bytes = self.code_bytes;
        let offset_of = |boundary| match boundary {
            Boundary::Entry => 0,
            Boundary::Inside(point) => point.offset,
            Boundary::End => code_bytes,
        };
        for (from, to) in [(Boundary::Entry, start), (start, end), (Boundary::Entry, pad)] {
            self.distances.push(CodeDistance { offset: self.bytes.len(), from, to });
            self.bytes.extend((offset_of(to) - offset_of(from)).to_le_bytes());
        }
        self.bytes.extend(unsigned(action).bytes());
    }
}

impl Image {
    /// `None` if the function has no landing pad.
    pub(crate) fn exception_table(
        &mut self,
        module: &Module,
        id: SymbolId,
        low: &lanec_lir::Function,
        compiled: &Compiled,
    ) -> Result<Option<Box<ExceptionTable>>> {
        if compiled.invokes.is_empty() {
            return Ok(None);
        }
        let personality = self.personality_of(module, id)?;
        let mut actions = Actions::default();
        let mut sites = CallSites { code_bytes: compiled.code.len() as u32, bytes: Vec::new(), distances: Vec::new() };
        let mut only_cleans_up = true;
        // A call that is in no range would end the program, so the gaps get ranges with no pad.
        let mut covered = Boundary::Entry;
        for invoke in &compiled.invokes {
            let landing = low.calls[invoke.call.index()].landing.as_deref().expect("an invoke has a landing pad");
            let [start, end, pad] = [invoke.start, invoke.end, invoke.pad].map(Boundary::Inside);
            sites.add(covered, start, Boundary::Entry, 0);
            sites.add(start, end, pad, actions.add(landing));
            covered = end;
            // Rust's filters abort, whatever the selector is.
            let is_rust = self.symbols[personality].name.ends_with("rust_eh_personality");
            only_cleans_up &= landing.clauses.iter().all(|clause| is_rust && matches!(clause, Clause::Filter(_)));
        }
        sites.add(covered, Boundary::End, Boundary::Entry, 0);

        let sites_length = unsigned(sites.bytes.len());
        let to_types_end = 1 + sites_length.len() + sites.bytes.len() + actions.bytes.len() + 4 * low.type_infos.len();
        // Pads count from the function's entry, so no other base is given.
        let mut bytes = vec![gimli::DW_EH_PE_omit.0, THROUGH_POINTER.0];
        bytes.extend(unsigned(to_types_end).bytes());
        bytes.push(gimli::DW_EH_PE_udata4.0);
        bytes.extend(sites_length.bytes());
        for distance in &mut sites.distances {
            distance.offset += bytes.len();
        }
        bytes.extend(sites.bytes);
        bytes.extend(actions.bytes);
        let mut fixups = Vec::new();
        for type_info in low.type_infos.iter().rev() {
            if let Some(used) = type_info {
                fixups.push(self.through_pointer(self.bound[used.index()].symbol, bytes.len() as u64));
            }
            bytes.extend([0; 4]);
        }
        bytes.extend(actions.filters);
        Ok(Some(Box::new(ExceptionTable { personality, only_cleans_up, bytes, fixups, distances: sites.distances })))
    }

    fn personality_of(&mut self, module: &Module, id: SymbolId) -> Result<usize> {
        let refuse = |why: &str| Err(self.symbols[id.index()].refusal("function", why));
        let named = module[id].details().personality.as_ref().and_then(|constant| symbol_of(module, constant));
        let Some(personality) = named else { return refuse("has a landing pad, but no function as its `personality`") };
        let name = &module[personality].name;
        if self.system == System::WindowsMsvc || FUNCLET_PERSONALITIES.iter().any(|start| name.starts_with(start)) {
            return refuse(&format!("has the personality @{name}, but Microsoft's exception tables aren't supported"));
        }
        self.symbols[personality.index()].is_referenced = true;
        if self.is_file(ObjectFormat::Elf) {
            self.pointer_to(personality.index());
        }
        Ok(personality.index())
    }

    /// A fixup for a field in the encoding [`THROUGH_POINTER`].
    pub(super) fn through_pointer(&mut self, target: usize, offset: u64) -> Fixup {
        self.symbols[target].is_referenced = true;
        if self.is_file(ObjectFormat::MachO) {
            Fixup { offset, kind: FixupKind::GotDistance, target, addend: 0 }
        } else {
            Fixup { offset, kind: FixupKind::Distance, target: self.pointer_to(target), addend: 0 }
        }
    }

    /// Appends a table to a section, and gives its label.
    pub(super) fn place_exception_table(&mut self, table: &ExceptionTable, section: usize) -> usize {
        let region = self.sections.append(section, table.bytes.clone(), 4, 0);
        for fixup in &table.fixups {
            self.add_fixup(section, Fixup { offset: region.offset + fixup.offset, ..*fixup });
        }
        self.add_label(region)
    }
}
