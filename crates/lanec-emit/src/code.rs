//! Functions: how their code names symbols, and their place in the image.

use crate::data::MAX_STORED_BYTES;
use crate::image::{Destination, Fixup, FixupKind, Image, Region, Routine, Variable};
use crate::sections::SectionKind;
use lanec_codegen::{Compiled, RelocationKind, RelocationTarget};
use lanec_ir::{Dll, Linkage, Module, Result, SymbolId};
use lanec_target::{Arch, ObjectFormat, System};

/// The reach of AArch64's `bl`.
const MAX_CODE_BYTES: u64 = 128 << 20;
const POOL_ALIGN: u64 = 64;

/// What one of a function's symbols is in the image.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub symbol: usize,
    /// COFF has no global offset table. Code reads a far symbol's address from this one instead.
    pointer: Option<usize>,
}

impl Image {
    /// Gives the symbols of the next function the names and the reach that they have in the output.
    pub fn bind(&mut self, module: &Module, function: &mut lanec_lir::Function) {
        self.bound.clear();
        for used in &mut function.symbols {
            let is_apples_exp10 = self.is_file(ObjectFormat::MachO)
                && matches!(&*used.name, "exp10" | "exp10f")
                && module.function_named(&used.name).is_none();
            if is_apples_exp10 {
                used.name = format!("__{}", used.name).into();
            }
            let symbol = self.symbol_named(&used.name);
            let mut pointer = None;
            if self.destination == Destination::Memory {
                used.is_near &= !self.symbols[symbol].is_distant;
            } else if self.format() == ObjectFormat::Coff {
                pointer = self.windows_pointer(symbol, used.is_near || symbol >= module.symbols.len());
                used.is_near = pointer.is_none();
            }
            if self.destination != Destination::Memory {
                used.name = self.linked_name(pointer.unwrap_or(symbol)).into();
            }
            self.bound.push(Bound { symbol, pointer });
        }
    }

    fn windows_pointer(&mut self, index: usize, is_near: bool) -> Option<usize> {
        let symbol = &self.symbols[index];
        if symbol.dll == Some(Dll::Import) {
            return Some(self.symbol_named(&format!("__imp_{}", self.linked_name(index)).into()));
        }
        // MinGW's linker imports variables unasked, and a function's import has a stub within reach.
        let may_be_imported = self.system == System::WindowsGnu && !symbol.is_function && !is_near;
        (may_be_imported || symbol.linkage == Linkage::ExternWeak).then(|| self.pointer_to(index))
    }

    /// `low` is what `compiled` was made from, and was the last to be given to [`Self::bind`].
    pub fn add_function(
        &mut self,
        module: &Module,
        id: SymbolId,
        low: &lanec_lir::Function,
        compiled: Compiled,
    ) -> Result<()> {
        let details = module[id].details();
        if module[id].has_prologue() {
            return Err(self.symbols[id.index()].refusal("function", "has `prologue` data, which isn't supported"));
        }
        let exceptions = self.exception_table(module, id, low, &compiled)?;
        let Compiled { code, align, pool, relocations, unwind, assembly, .. } = compiled;
        let align = u64::from(align.max(16).max(details.align.max(module[id].preferred_align()).unwrap_or(1)));
        let section = self.section_for(module, id, SectionKind::Code, details.section.as_deref())?;
        let prefix_bytes = details.prefix.as_ref().map_or(0, |(ty, _)| module.types.size(*ty));
        let needed = self.sections[section].size + prefix_bytes.min(MAX_STORED_BYTES) + align + code.len() as u64;
        if needed > MAX_CODE_BYTES {
            let why = format!("takes the module's code past the limit of {} MiB", MAX_CODE_BYTES >> 20);
            return Err(self.symbols[id.index()].refusal("function", &why));
        }
        let prefix = self.add_prefix(module, id, section, align)?;
        let region = self.sections.append(section, code, align, self.code_filler());
        self.symbols[id.index()].region = Some(region);
        self.symbols[id.index()].is_inner = prefix.is_some();

        let pool = (!pool.is_empty()).then(|| self.add_pool(pool));
        self.sections[section].fixups.reserve(relocations.len());
        for relocation in relocations {
            let mut kind = relocation.kind;
            let target = match relocation.target {
                RelocationTarget::Pool => pool.expect("code that reads a pool has one"),
                RelocationTarget::Symbol(used) => {
                    let Bound { symbol, pointer } = self.bound[used.index()];
                    kind = if pointer.is_some() { RelocationKind::X86Relative } else { kind };
                    pointer.unwrap_or(symbol)
                }
            };
            let offset = region.offset + u64::from(relocation.offset);
            self.add_fixup(section, Fixup { offset, kind: FixupKind::Code(kind), target, addend: relocation.addend });
        }
        let has_indirect_calls = low.calls.iter().any(|call| call.callee.is_none());
        let label_prefix = self.label_prefix().unwrap_or_default();
        let symbol = id.index();
        self.routines.push(Routine {
            symbol,
            align,
            prefix,
            unwind,
            exceptions,
            has_indirect_calls,
            label_prefix,
            assembly,
        });
        Ok(())
    }

    /// Padding traps: `int3` and `udf`.
    fn code_filler(&self) -> u8 {
        if self.arch == Arch::X86 { 0xcc } else { 0 }
    }

    fn add_pool(&mut self, bytes: Vec<u8>) -> usize {
        let section = self.standard_section(SectionKind::ReadOnly);
        let region = self.sections.append(section, bytes, POOL_ALIGN, 0);
        let symbol = self.add_named_label(self.label_prefix().map(|prefix| prefix + "_pool"), region);
        if self.destination == Destination::Assembly {
            self.variables.push(Variable { symbol, align: POOL_ALIGN, fixups: 0..0 });
        }
        symbol
    }

    /// Puts zeros and then the prefix data where the function's aligned entry will follow at once.
    fn add_prefix(&mut self, module: &Module, id: SymbolId, section: usize, align: u64) -> Result<Option<Variable>> {
        let Some((ty, constant)) = &module[id].details().prefix else { return Ok(None) };
        let size = module.types.size(*ty);
        let padded =
            self.sections.append(section, vec![0; size.next_multiple_of(align) as usize], align, self.code_filler());
        let entry = padded.offset + padded.size;
        let fixups = self.write(module, *ty, constant, Region { section, offset: entry - size, size }, (id, entry));
        // A loader doesn't write addresses into code.
        let is_fixed = |fixup: &Fixup| fixup.kind != FixupKind::Pointer || self.destination == Destination::Memory;
        match fixups.filter(|fixups| self.sections[section].fixups[fixups.clone()].iter().all(is_fixed)) {
            Some(fixups) => Ok(Some(Variable { symbol: self.add_label(padded), align, fixups })),
            None => {
                Err(self.symbols[id.index()].refusal("function", "has `prefix` data that needs an absolute address"))
            }
        }
    }
}
