//! Globals, aliases and the heads of functions.

use super::attributes::without_groups;
use super::{Name, Reader};
use crate::{
    Attribute, Attributes, Constant, Definition, Details, Error, Function, Global, Linkage, Position, Result,
    Signature, Symbol, SymbolId, Type, Visibility,
};
use std::collections::hash_map::Entry;

/// The words that may start any symbol's definition.
struct Binding {
    linkage: Option<Linkage>,
    visibility: Visibility,
    dso_local: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn symbol_use(&mut self) -> Result<SymbolId> {
        let at = self.cursor.position();
        let name = self.cursor.name(b'@')?;
        Ok(self.symbol(name, at))
    }

    pub(super) fn symbol(&mut self, name: Name<'a>, at: Position) -> SymbolId {
        let entry = match self.symbols.entry(name) {
            Entry::Occupied(entry) => return *entry.get(),
            Entry::Vacant(entry) => entry,
        };
        let pending = Definition::Alias(Constant::Poison);
        let mut symbol = match entry.key() {
            Name::Text(text) => Symbol::new(text, pending),
            &Name::Number(number) => Symbol {
                details: Some(Box::new(Details { number: Some(number), ..Details::default() })),
                ..Symbol::new(&format!("__unnamed_{number}"), pending)
            },
        };
        symbol.at = at;
        self.is_defined.push(false);
        *entry.insert(self.module.add_symbol(symbol))
    }

    fn binding(&mut self) -> Binding {
        let linkage = self.cursor.eat_as(Linkage::from_name);
        let dso_local = !self.cursor.eat_word("dso_preemptable") && self.cursor.eat_word("dso_local");
        Binding {
            linkage,
            dso_local,
            visibility: self.cursor.eat_as(Visibility::from_name).unwrap_or(Visibility::Default),
        }
    }

    fn define(&mut self, name: Name<'a>, at: Position, binding: Binding, mut details: Details) -> Result<SymbolId> {
        let name = match name {
            Name::Text(text) if text.is_empty() => Name::Number(self.next_symbol_number),
            name => name,
        };
        if let Name::Number(number) = name {
            if number < self.next_symbol_number {
                return Err(Error::new(at, format!("this number must be {} or more", self.next_symbol_number)));
            }
            (details.number, self.next_symbol_number) = (Some(number), number.saturating_add(1));
        }
        let id = self.symbol(name, at);
        let symbol = &mut self.module.symbols[id.index()];
        if std::mem::replace(&mut self.is_defined[id.index()], true) {
            return Err(Error::new(at, format!("'{}' is defined twice", symbol.display())));
        }
        symbol.linkage = binding.linkage.unwrap_or(Linkage::External);
        (symbol.visibility, symbol.dso_local, symbol.at) = (binding.visibility, binding.dso_local, at);
        symbol.details = (details != Details::default()).then(|| Box::new(details));
        Ok(id)
    }

    pub(super) fn global(&mut self) -> Result<()> {
        let at = self.cursor.position();
        let name = self.cursor.name(b'@')?;
        self.cursor.expect(b'=')?;
        let binding = self.binding();
        let mut details = Details::default();
        let mut is_thread_local = false;
        let start = self.cursor.at;
        let kind = loop {
            let before = self.cursor;
            match self.cursor.take_word() {
                kind @ ("global" | "constant") => {
                    details.qualifiers = before.since(start).into();
                    break kind;
                }
                kind @ ("alias" | "ifunc") => break kind,
                "dllimport" | "dllexport" | "unnamed_addr" | "local_unnamed_addr" | "externally_initialized" => {}
                "thread_local" => {
                    is_thread_local = true;
                    self.cursor.parenthesized()?;
                }
                "addrspace" => {
                    self.cursor = before;
                    details.address_space = self.address_space()?.unwrap_or(0);
                }
                _ => return Err(before.expected("'global', 'constant' or 'alias'")),
            }
        };
        if matches!(kind, "alias" | "ifunc") {
            self.type_or_function()?;
            details.qualifiers = self.cursor.since(start).into();
            let target = self.alias_target(kind, &mut details)?;
            self.global_clauses(&mut details)?;
            let symbol = self.define(name, at, binding, details)?;
            self.module.symbols[symbol.index()].definition = Definition::Alias(target);
            return Ok(());
        }
        let ty = self.ty()?;
        let is_declaration = matches!(binding.linkage, Some(Linkage::External | Linkage::ExternWeak));
        let initializer = if is_declaration { None } else { Some(self.constant(ty)?) };
        self.global_clauses(&mut details)?;
        let align = details.align.take();
        let section = details.section.take();
        let is_constant = kind == "constant";
        let symbol = self.define(name, at, binding, details)?;
        self.module.symbols[symbol.index()].definition = Definition::Global(self.module.globals.len());
        self.module.globals.push(Global { symbol, ty, initializer, is_constant, is_thread_local, align, section });
        Ok(())
    }

    fn alias_target(&mut self, kind: &str, details: &mut Details) -> Result<Constant> {
        self.cursor.expect(b',')?;
        let is_untyped = matches!(self.cursor.word(), "bitcast" | "getelementptr" | "addrspacecast" | "inttoptr");
        let ty = if is_untyped { Type::PTR } else { self.ty()? };
        let start = self.cursor;
        let Type::Scalar(crate::Scalar::Ptr(space)) = ty else { return Err(start.error("an alias needs an address")) };
        details.address_space = space;
        let target = self.constant(ty)?;
        // An ifunc is no other name for its resolver.
        Ok(if kind == "ifunc" { Constant::Opaque(self.cursor.since(start.at).into()) } else { target })
    }

    fn global_clauses(&mut self, details: &mut Details) -> Result<()> {
        while self.cursor.eat(b',') {
            if !self.clause(details)? {
                return Err(self.cursor.expected("a property of a global, such as 'align'"));
            }
        }
        let start = self.cursor.at;
        self.attributes()?;
        details.suffix = self.cursor.since(start).into();
        Ok(())
    }

    /// One of the properties that end a global or a function's head.
    fn clause(&mut self, details: &mut Details) -> Result<bool> {
        let start = self.cursor;
        match self.cursor.take_word() {
            "" if start.peek() == b'!' => details.metadata.push(self.attachment()?),
            "align" => details.align = self.alignment()?,
            "section" => details.section = Some(self.cursor.string()?.into()),
            word => {
                match word {
                    "comdat" | "prefalign" => drop(self.cursor.parenthesized()?),
                    "partition" | "code_model" | "gc" => drop(self.cursor.raw_string()?),
                    "prologue" => drop(self.typed_constant()?),
                    "prefix" => details.prefix = Some(self.typed_constant()?),
                    "personality" => details.personality = Some(self.typed_constant()?.1),
                    "no_sanitize_address"
                    | "no_sanitize_hwaddress"
                    | "sanitize_address_dyninit"
                    | "sanitize_memtag" => {}
                    _ => {
                        self.cursor = start;
                        return Ok(false);
                    }
                }
                details.clauses.push(self.cursor.since(start.at).into());
            }
        }
        Ok(true)
    }

    pub(super) fn value_attributes(&mut self) -> Result<Attributes> {
        let at = self.cursor.position();
        without_groups(self.attributes()?, at)
    }

    pub(super) fn function(&mut self, has_body: bool) -> Result<()> {
        let mut details = Details::default();
        while !has_body && self.cursor.peek() == b'!' {
            details.metadata.push(self.attachment()?);
        }
        let binding = self.binding();
        if matches!(self.cursor.word(), "dllimport" | "dllexport") {
            details.qualifiers = self.cursor.take_word().into();
        }
        let convention = self.convention()?;
        let result_attributes = self.value_attributes()?;
        let mut signature = Signature { convention, result_attributes, ..Signature::new(self.ty()?, []) };
        let at = self.cursor.position();
        let name = self.cursor.name(b'@')?;
        self.begin_body();
        self.parameters(&mut signature)?;
        let start = self.cursor.at;
        let _ = self.cursor.eat_word("unnamed_addr") || self.cursor.eat_word("local_unnamed_addr");
        details.address_space = self.address_space()?.unwrap_or(0);
        details.suffix = self.cursor.since(start).into();
        signature.attributes = self.attributes()?;
        details.align = signature.attributes.number("align").map(|align| align as u32);
        signature
            .attributes
            .0
            .retain(|attribute| !matches!(attribute, Attribute::Number(name, _) if &**name == "align"));
        // After a declaration, `!` starts the next item.
        while (has_body || self.cursor.peek() != b'!') && self.clause(&mut details)? {}

        if let Name::Text(text) = &name
            && text.starts_with("llvm.")
        {
            if has_body {
                return Err(Error::new(at, "a name that starts with 'llvm.' is an intrinsic, and can't be defined"));
            }
            let is_declared = self.symbols.get(&name).is_some_and(|symbol| self.is_defined[symbol.index()]);
            if is_declared || super::calls::needs_no_declaration(text) {
                return Ok(());
            }
        }
        let symbol = self.define(name, at, binding, details)?;
        let body = if has_body { Some(self.body()?) } else { None };
        self.add_function(Function { symbol, signature, body });
        Ok(())
    }

    /// A function's own place is known before its body is read, since the intrinsics that it declares come later.
    fn add_function(&mut self, function: Function) {
        let implied = std::mem::take(&mut self.local.implied_declarations);
        for function in [function].into_iter().chain(implied) {
            self.module.symbols[function.symbol.index()].definition = Definition::Function(self.module.functions.len());
            self.module.functions.push(function);
        }
    }

    fn parameters(&mut self, signature: &mut Signature) -> Result<()> {
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            if signature.variadic_after.is_some() {
                return Err(this.cursor.error("nothing can follow '...'"));
            }
            if this.cursor.eat_word("...") {
                signature.variadic_after = Some(signature.params.len() as u32);
                return Ok(());
            }
            this.pointee = None;
            let ty = this.ty()?;
            signature.params.push((ty, this.value_attributes()?));
            this.parameter(ty)
        })
    }
}
