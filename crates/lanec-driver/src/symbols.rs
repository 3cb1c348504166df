//! Readies a module's symbols for the place where its code is going.

use lanec_ir::{Definition, Error, Linkage, Module, Result, Visibility};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    Object,
    Assembly,
    Memory,
}

pub(crate) fn prepare(module: &mut Module, destination: Destination) -> Result<()> {
    for function in &mut module.functions {
        let symbol = &mut module.symbols[function.symbol.index()];
        // It was only there to be inlined.
        if symbol.linkage == Linkage::AvailableExternally {
            (symbol.linkage, function.body) = (Linkage::External, None);
        }
    }
    for symbol in &mut module.symbols {
        // This byte tells LLVM to add no prefix to the name, and ELF has none.
        if let Some(name) = symbol.name.strip_prefix('\u{1}') {
            symbol.name = name.into();
        }
        let is_defined = match symbol.definition {
            Definition::Function(index) => module.functions[index].body.is_some(),
            Definition::Global(index) => {
                module.globals[index].initializer.is_some() && symbol.linkage != Linkage::AvailableExternally
            }
            Definition::Alias(_) => true,
        };
        if is_defined && (symbol.name.is_empty() || symbol.name.contains('\0')) {
            return Err(Error::new(symbol.at, "a symbol's name can't be empty or hold a zero byte"));
        }
        // The JIT's pages hold all of the module, and may be far from everything else.
        if destination == Destination::Memory {
            (symbol.dso_local, symbol.visibility) = (is_defined, Visibility::Default);
        }
    }
    Ok(())
}
