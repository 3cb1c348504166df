//! Readies a module's symbols for the place where its code is going.

use lanec_emit::Destination;
use lanec_ir::{Definition, Error, Linkage, Module, Result, Visibility};
use lanec_target::System;

pub(crate) fn prepare(module: &mut Module, system: System, destination: Destination) -> Result<()> {
    for function in &mut module.functions {
        let symbol = &mut module.symbols[function.symbol.index()];
        // It was only there to be inlined.
        if symbol.linkage == Linkage::AvailableExternally {
            (symbol.linkage, function.body) = (Linkage::External, None);
        }
    }
    for symbol in &mut module.symbols {
        // This byte tells LLVM to add no prefix to the name. Only Mach-O has one, and keeps the byte if it matters.
        let prefix = if system == System::MacOs { "\u{1}_" } else { "\u{1}" };
        if let Some(name) = symbol.name.strip_prefix(prefix) {
            symbol.name = name.into();
        }
        let is_defined = match symbol.definition {
            Definition::Function(index) => module.functions[index].body.is_some(),
            Definition::Global(index) => {
                module.globals[index].initializer.is_some() && symbol.linkage != Linkage::AvailableExternally
            }
            Definition::Alias(_) => true,
        };
        if is_defined && (matches!(&*symbol.name, "" | "\u{1}") || symbol.name.contains('\0')) {
            return Err(Error::new(symbol.at, "a symbol's name can't be empty or hold a zero byte"));
        }
        // The JIT's pages hold all of the module, and may be far from everything else.
        if destination == Destination::Memory {
            (symbol.dso_local, symbol.visibility) = (is_defined, Visibility::Default);
        } else if system != System::Linux {
            // Only ELF lets another library take the place of an ordinary definition.
            symbol.dso_local |= is_defined && (system.is_windows() || symbol.linkage == Linkage::External);
        }
    }
    Ok(())
}
