//! Globals and aliases.

use crate::image::{Alias, Fixup, FixupKind, Image, Region, Variable};
use crate::initializer::{Sum, Writer, any_leaf, evaluate};
use crate::sections::SectionKind;
use crate::startup::LISTS;
use lanec_ir::{Constant, Definition, Error, Global, Linkage, Module, Result, SymbolId, Type};
use std::ops::Range;

/// Code reaches data by 32-bit distances.
const MAX_DATA_BYTES: u64 = 1 << 30;
/// For data that isn't all zero, and so is held in memory while compiling.
pub(crate) const MAX_STORED_BYTES: u64 = 256 << 20;

fn kind_of(global: &Global, initializer: &Constant) -> SectionKind {
    let has_addresses = any_leaf(initializer, |leaf| matches!(leaf, Constant::Symbol(_) | Constant::Expr(_)));
    let is_zero = !any_leaf(initializer, |leaf| !matches!(leaf, Constant::Zero | Constant::Bits(0) | Constant::Undef));
    match global.is_constant {
        true if has_addresses => SectionKind::Relocated,
        true => SectionKind::ReadOnly,
        false if is_zero => SectionKind::Zero,
        false => SectionKind::Writable,
    }
}

impl Image {
    pub(crate) fn add_globals(&mut self, module: &Module) -> Result<()> {
        let mut total = 0u64;
        let mut stored = 0;
        for global in &module.globals {
            let symbol = &module[global.symbol];
            let refuse = |why: &str| Err(Error::new(symbol.at, format!("the global @{} {why}", symbol.name)));
            let Some(initializer) = &global.initializer else { continue };
            let is_for_compilers = LISTS.contains(&&*symbol.name) || global.section.as_deref() == Some("llvm.metadata");
            if is_for_compilers || symbol.linkage == Linkage::AvailableExternally {
                continue;
            }
            if symbol.linkage == Linkage::Appending {
                return refuse("has appending linkage, which only LLVM's own lists may have in an object");
            }
            if global.is_thread_local {
                return refuse("is thread_local, which isn't supported");
            }
            let size = module.types.size(global.ty);
            let align = global.align.map_or(module.types.align(global.ty).min(64), u64::from);
            total = total.saturating_add(size).saturating_add(align);
            if total > MAX_DATA_BYTES {
                return refuse(&format!("takes the module's data past the limit of {} MiB", MAX_DATA_BYTES >> 20));
            }
            let kind = kind_of(global, initializer);
            let section = self.section_for(module, global.symbol, kind, global.section.as_deref())?;
            stored += if self.sections[section].kind == SectionKind::Zero { 0 } else { size + align };
            if stored > MAX_STORED_BYTES {
                let limit = MAX_STORED_BYTES >> 20;
                return refuse(&format!("takes the module's initialised data past the limit of {limit} MiB"));
            }
            let region = Region { section, offset: self.sections[section].reserve(size.max(1), align, 0), size };
            let Some(fixups) = self.write(module, global.ty, initializer, region, (global.symbol, region.offset))
            else {
                return refuse("has an initialiser that no relocation can express");
            };
            self.symbols[global.symbol.index()].region = Some(region);
            self.variables.push(Variable { symbol: global.symbol.index(), align, fixups });
        }
        Ok(())
    }

    /// Fills an region of zeros, and gives the fixups that it added to the section. The constant may hold distances
    /// from `base`, which lies at `base_offset` in the same section.
    pub(crate) fn write(
        &mut self,
        module: &Module,
        ty: Type,
        constant: &Constant,
        region: Region,
        (base, base_offset): (SymbolId, u64),
    ) -> Option<Range<usize>> {
        let section = &mut self.sections[region.section];
        let first = section.fixups.len();
        Writer { module, base, base_offset, section }.write(ty, constant, region.offset)?;
        for fixup in &section.fixups[first..] {
            self.symbols[fixup.target].is_referenced = true;
        }
        Some(first..section.fixups.len())
    }

    /// Appends the address of `target` to a section, under a label.
    pub(crate) fn add_pointer(&mut self, section: usize, target: usize, name: Option<String>) -> usize {
        let region = self.sections.append(section, vec![0; 8], 8, 0);
        let first = self.sections[section].fixups.len();
        self.add_fixup(section, Fixup { offset: region.offset, kind: FixupKind::Pointer, target, addend: 0 });
        let symbol = self.add_named_label(name, region);
        self.variables.push(Variable { symbol, align: 8, fixups: first..first + 1 });
        symbol
    }

    /// The label of a constant that holds the address of `target`.
    pub(crate) fn pointer_to(&mut self, target: usize) -> usize {
        if let Some(&known) = self.pointers.get(&target) {
            return known;
        }
        let section = self.standard_section(SectionKind::Relocated);
        let pointer = self.add_pointer(section, target, self.label_name(self.symbols.len()));
        self.pointers.insert(target, pointer);
        pointer
    }

    pub(crate) fn add_alias(&mut self, module: &Module, alias: SymbolId) -> Result<()> {
        const MAX_CHAIN: usize = 64;
        let refuse = |why: &str| Err(Error::new(module[alias].at, format!("the alias @{} {why}", module[alias].name)));
        let (mut of, mut offset) = (alias, 0u64);
        for _ in 0..=MAX_CHAIN {
            let size = match &module[of].definition {
                Definition::Alias(constant) => {
                    let Some(Sum { plus: Some(next), minus: None, number }) = evaluate(module, constant) else {
                        return refuse("isn't a symbol plus a constant");
                    };
                    (of, offset) = (next, offset.wrapping_add(number));
                    continue;
                }
                Definition::Global(index) => module.types.size(module.globals[*index].ty).saturating_sub(offset),
                Definition::Function(_) => 0,
            };
            self.aliases.push(Alias { symbol: alias.index(), of: of.index(), offset: offset as i64, size });
            return Ok(());
        }
        refuse(&format!("is part of a cycle, or of a chain past the limit of {MAX_CHAIN} aliases"))
    }
}
