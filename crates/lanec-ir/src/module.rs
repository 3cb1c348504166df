//! Modules: functions, globals and their symbols.

use crate::{Body, Constant, Position, Signature, Type, Types, handle, spelled};
use std::ops::Index;
use std::sync::Arc;

handle!(
    /// An entry of [`Module::symbols`].
    SymbolId
);

spelled!(Linkage {
    External = "external", Private = "private", Internal = "internal", AvailableExternally = "available_externally",
    LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr", Weak = "weak", WeakOdr = "weak_odr", Common = "common",
    Appending = "appending", ExternWeak = "extern_weak",
});

spelled!(Visibility { Default = "default", Hidden = "hidden", Protected = "protected", });

impl Linkage {
    /// Whether no other module can name the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

/// What a symbol names.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// An index into [`Module::functions`].
    Function(usize),
    /// An index into [`Module::globals`].
    Global(usize),
    /// Another name for an address.
    Alias(Constant),
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// Without `@`, quotes or escapes.
    pub name: Arc<str>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub definition: Definition,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: SymbolId,
    pub signature: Signature,
    /// `None` for a declaration. A pass takes the body out while it changes it.
    pub body: Option<Body>,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub symbol: SymbolId,
    pub ty: Type,
    /// `None` for a declaration.
    pub initializer: Option<Constant>,
    pub is_constant: bool,
    pub is_thread_local: bool,
    pub align: Option<u32>,
    pub section: Option<Box<str>>,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub triple: Option<Box<str>>,
    pub data_layout: Option<Box<str>>,
    pub types: Types,
    pub symbols: Vec<Symbol>,
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
}

impl Module {
    /// Adds a function with external linkage, and gives its index in [`Module::functions`].
    pub fn add_function(&mut self, name: &str, signature: Signature, body: Option<Body>) -> usize {
        let (index, symbol) = (self.functions.len(), SymbolId::new(self.symbols.len()));
        self.symbols.push(Symbol {
            name: name.into(),
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            definition: Definition::Function(index),
            at: Position::NONE,
        });
        self.functions.push(Function { symbol, signature, body });
        index
    }

    pub fn function(&self, symbol: SymbolId) -> Option<&Function> {
        if let Definition::Function(index) = self[symbol].definition { Some(&self.functions[index]) } else { None }
    }

    pub fn function_named(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| &*self[function.symbol].name == name)
    }
}

impl Index<SymbolId> for Module {
    type Output = Symbol;

    fn index(&self, symbol: SymbolId) -> &Symbol {
        &self.symbols[symbol.index()]
    }
}
