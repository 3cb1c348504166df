//! Modules: functions, globals and their symbols.

use crate::{
    Attributes, Body, Callee, Constant, Inst, MemoryEffects, Metadata, Position, Signature, Type, Types, handle,
    spelled,
};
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
    pub details: Option<Box<Details>>,
}

/// The rarer parts of a symbol's definition. Text is as it was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// The number of a symbol such as `@0`, whose name is made up.
    pub number: Option<u32>,
    pub address_space: u16,
    /// What follows the visibility: `dllimport`, a global's `unnamed_addr`, or `alias` and its type.
    pub qualifiers: String,
    /// A function's `unnamed_addr` and `addrspace`, or a global's attributes.
    pub suffix: String,
    /// A function's alignment.
    pub align: Option<u32>,
    /// A function's section.
    pub section: Option<Box<str>>,
    /// `comdat`, `personality ptr @f`, `prologue i8 0` and the like.
    pub clauses: Vec<Box<str>>,
    /// What the `personality` clause names.
    pub personality: Option<Constant>,
    /// What the `prefix` clause holds.
    pub prefix: Option<(Type, Constant)>,
    /// Attachments as kind and node, such as `dbg` and `!7`.
    pub metadata: Vec<(Box<str>, Box<str>)>,
}

impl Symbol {
    /// With external linkage and default visibility.
    pub fn new(name: &str, definition: Definition) -> Self {
        Self {
            name: name.into(),
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            definition,
            at: Position::NONE,
            details: None,
        }
    }

    pub fn details(&self) -> &Details {
        static NONE: Details = Details {
            number: None,
            address_space: 0,
            qualifiers: String::new(),
            suffix: String::new(),
            align: None,
            section: None,
            clauses: Vec::new(),
            personality: None,
            prefix: None,
            metadata: Vec::new(),
        };
        self.details.as_deref().unwrap_or(&NONE)
    }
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
    pub source_filename: Option<Box<str>>,
    /// The lines of `module asm`, with their escapes.
    pub assembly: Vec<Box<str>>,
    /// The definitions of comdats and of types that aren't structs, as they were written.
    pub verbatim: Vec<Box<str>>,
    /// The groups by rising number. Text that is passed through may still refer to them.
    pub attribute_groups: Vec<(u32, Attributes)>,
    pub metadata: Metadata,
    /// Whether the text used `splat`, so that the printer may.
    pub spells_splats: bool,
    /// Whether the text had fast-math flags on `sitofp` or `uitofp`, which only LLVM 23 reads.
    pub flags_conversions: bool,
}

impl Module {
    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId::new(self.symbols.len() - 1)
    }

    /// Adds a private constant that starts on a cache line.
    pub fn add_table(&mut self, name: &str, bytes: &[u8]) -> SymbolId {
        let definition = Definition::Global(self.globals.len());
        let symbol =
            self.add_symbol(Symbol { linkage: Linkage::Private, dso_local: true, ..Symbol::new(name, definition) });
        self.globals.push(Global {
            symbol,
            ty: self.types.intern(crate::Compound::Array { element: Type::I8, len: bytes.len() as u64 }),
            initializer: Some(Constant::Bytes(bytes.into())),
            is_constant: true,
            is_thread_local: false,
            align: Some(64),
            section: None,
        });
        symbol
    }

    /// Adds a function with external linkage, and gives its index in [`Module::functions`].
    pub fn add_function(&mut self, name: &str, signature: Signature, body: Option<Body>) -> usize {
        let index = self.functions.len();
        let symbol = self.add_symbol(Symbol::new(name, Definition::Function(index)));
        self.functions.push(Function { symbol, signature, body });
        index
    }

    pub fn function(&self, symbol: SymbolId) -> Option<&Function> {
        if let Definition::Function(index) = self[symbol].definition { Some(&self.functions[index]) } else { None }
    }

    /// The function attributes on a call or an `invoke`, and then those on its callee.
    fn call_attributes<'a>(&'a self, call: &'a Inst) -> impl Iterator<Item = &'a Attributes> {
        let callee = if let Some(Callee::Symbol(symbol)) = call.op.callee() { self.function(symbol) } else { None };
        let signatures = [call.call_site().map(|site| &site.signature), callee.map(|callee| &callee.signature)];
        signatures.into_iter().flatten().map(|signature| &signature.attributes)
    }

    /// Whether a call or its callee has an attribute such as `nounwind`.
    pub fn call_has(&self, call: &Inst, attribute: &str) -> bool {
        self.call_attributes(call).any(|attributes| attributes.has(attribute))
    }

    pub fn call_effects(&self, call: &Inst) -> MemoryEffects {
        let anything = Attributes::default().memory_effects();
        self.call_attributes(call).map(Attributes::memory_effects).fold(anything, MemoryEffects::intersection)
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
