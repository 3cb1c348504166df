//! LLVM's lists: the constructors, the destructors, and what the linker must keep.

use crate::image::Image;
use crate::initializer::symbol_of;
use crate::sections::{SectionKey, SectionKind};
use lanec_ir::{Constant, Definition, Linkage, Module, Result, SymbolId};
use lanec_target::System;

const CONSTRUCTORS: &str = "llvm.global_ctors";
const DESTRUCTORS: &str = "llvm.global_dtors";
const USED: &str = "llvm.used";
pub(crate) const LISTS: [&str; 4] = [CONSTRUCTORS, DESTRUCTORS, USED, "llvm.compiler.used"];

const DEFAULT_PRIORITY: u64 = 65535;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    Load,
    Unload,
}

/// The entries of one of [`LISTS`], and its symbol.
fn list<'a>(module: &'a Module, name: &str) -> Option<(SymbolId, &'a [Constant])> {
    let global = module.globals.iter().find(|global| &*module[global.symbol].name == name)?;
    match &global.initializer {
        Some(Constant::Members(entries)) => Some((global.symbol, entries)),
        _ => None,
    }
}

fn is_defined(module: &Module, symbol: SymbolId) -> bool {
    module[symbol].linkage != Linkage::AvailableExternally
        && match module[symbol].definition {
            Definition::Function(index) => module.functions[index].body.is_some(),
            Definition::Global(index) => module.globals[index].initializer.is_some(),
            Definition::Alias(_) => true,
        }
}

/// Where a system's C library looks for functions of this priority.
fn section_name(system: System, moment: Moment, priority: u64) -> String {
    let either = |load, unload| if moment == Moment::Load { load } else { unload };
    match (system, priority) {
        (System::MacOs, _) => either("__DATA,__mod_init_func", "__DATA,__mod_term_func").into(),
        (System::Linux, DEFAULT_PRIORITY) => either(".init_array", ".fini_array").into(),
        (System::Linux, _) => format!("{}.{priority:05}", either(".init_array", ".fini_array")),
        (System::WindowsGnu, DEFAULT_PRIORITY) => either(".ctors", ".dtors").into(),
        (System::WindowsGnu, _) => format!("{}.{:05}", either(".ctors", ".dtors"), DEFAULT_PRIORITY - priority),
        // The linker sorts by name. The compiler's own constructors have C, and the library's L.
        (System::WindowsMsvc, _) => {
            let group = either(".CRT$XC", ".CRT$XT");
            match priority {
                DEFAULT_PRIORITY => format!("{group}{}", either("U", "X")),
                0..200 => format!("{group}A{priority:05}"),
                200 => format!("{group}C"),
                201..400 => format!("{group}C{priority:05}"),
                400 => format!("{group}L"),
                _ => format!("{group}T{priority:05}"),
            }
        }
    }
}

/// What a section's name says about the functions that it points to.
#[derive(Clone, Copy)]
pub(crate) struct Schedule<'a> {
    pub moment: Moment,
    /// Linkers put sections in this order.
    pub rank: (i64, &'a str),
    /// Whether the C library calls the last function first.
    pub is_backward: bool,
}

pub(crate) fn schedule(name: &str) -> Option<Schedule<'_>> {
    const FAMILIES: [(&str, Moment, bool); 9] = [
        (".preinit_array", Moment::Load, false),
        (".init_array", Moment::Load, false),
        (".fini_array", Moment::Unload, true),
        (".ctors", Moment::Load, true),
        (".dtors", Moment::Unload, false),
        (".CRT$XC", Moment::Load, false),
        (".CRT$XT", Moment::Unload, false),
        ("__DATA,__mod_init_func", Moment::Load, false),
        ("__DATA,__mod_term_func", Moment::Unload, true),
    ];
    let (family, moment, is_backward) = FAMILIES.into_iter().find(|(family, ..)| name.starts_with(family))?;
    let rest = &name[family.len()..];
    if !rest.is_empty() && !rest.starts_with(['.', ',']) && !family.starts_with(".CRT") {
        return None;
    }
    let number = rest.strip_prefix('.').and_then(|digits| digits.parse::<u16>().ok()).map(i64::from);
    let priority = match family {
        ".preinit_array" => -1,
        ".ctors" | ".dtors" => DEFAULT_PRIORITY as i64 - number.unwrap_or(0),
        _ => number.unwrap_or(DEFAULT_PRIORITY as i64),
    };
    Some(Schedule { moment, rank: (priority, rest), is_backward })
}

impl Image {
    pub(crate) fn mark_retained(&mut self, module: &Module) {
        let entries = list(module, USED).into_iter().flat_map(|(_, entries)| entries);
        for symbol in entries.filter_map(|entry| symbol_of(module, entry)) {
            self.symbols[symbol.index()].is_retained = true;
        }
    }

    pub(crate) fn add_constructors(&mut self, module: &Module) -> Result<()> {
        for (name, moment) in [(CONSTRUCTORS, Moment::Load), (DESTRUCTORS, Moment::Unload)] {
            let Some((list, entries)) = list(module, name) else { continue };
            let mut calls = Vec::new();
            for entry in entries {
                let fields = if let Constant::Members(fields) = entry { &fields[..] } else { &[] };
                let (priority, function, owner) = match fields {
                    // A null function ends the list.
                    [] | [_, Constant::Bits(0), ..] => break,
                    [Constant::Bits(priority), function, owner @ ..] => (*priority, function, owner.first()),
                    _ => (0, &Constant::Poison, None),
                };
                let Some(function) = symbol_of(module, function) else {
                    return Err(
                        self.symbols[list.index()].refusal("list", "needs a priority and a function in each entry")
                    );
                };
                // The function runs only if the linker takes this module's copy of its owner.
                let owner = owner.and_then(|owner| symbol_of(module, owner));
                if owner.is_none_or(|owner| is_defined(module, owner)) {
                    let comdat = owner.map(|owner| self.comdat_of(module, owner)).transpose()?.flatten();
                    calls.push((priority.min(DEFAULT_PRIORITY), function, comdat));
                }
            }
            calls.sort_by_key(|&(priority, ..)| priority);
            if self.system == System::WindowsGnu {
                calls.reverse();
            }
            let kind = if self.system == System::WindowsMsvc { SectionKind::Relocated } else { SectionKind::Writable };
            for (priority, function, comdat) in calls {
                let key = SectionKey { comdat, ..SectionKey::plain(section_name(self.system, moment, priority)) };
                let section = self.sections.keyed(key, kind);
                self.add_pointer(section, function.index(), self.label_name(self.symbols.len()));
            }
        }
        Ok(())
    }
}
