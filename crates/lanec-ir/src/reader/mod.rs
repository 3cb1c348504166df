//! Reads IR text in one pass. A name that is used before its definition gets its handle at once, and the definition
//! fills the slot. What lanec only passes through is checked for its extent and kept as it was written.

mod atomics;
mod attributes;
mod body;
mod calls;
mod constants;
pub(crate) mod cursor;
mod floats;
mod instructions;
mod metadata;
mod passthrough;
mod symbols;
mod types;

use crate::{Attributes, Block, Error, Module, Notes, Position, Result, SymbolId, Type, Value, limits};
use cursor::{Cursor, Name};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Reads a module. It may still be ill-typed: [`verify`](crate::verify) comes next.
pub fn parse(text: &str) -> Result<Module> {
    if text.len() > limits::TEXT_BYTES {
        let message = format!("the text is larger than the limit of {} MB", limits::TEXT_BYTES >> 20);
        return Err(Error::new(Position::NONE, message));
    }
    let mut reader = Reader {
        cursor: Cursor::new(text),
        module: Module::default(),
        depth: 0,
        expanded_bytes: 0,
        pointee: None,
        recent_vectors: [("<1 x i1>", Type::Vector(crate::Scalar::Int(1), 1)); 2],
        named_types: FxHashMap::default(),
        type_scan: Cursor::new(text),
        symbols: FxHashMap::default(),
        is_defined: Vec::new(),
        next_symbol_number: 0,
        groups: FxHashMap::default(),
        metadata_uses: Vec::new(),
        shared_notes: FxHashMap::default(),
        calls: Vec::new(),
        numbered_blocks: Vec::new(),
        addressed_blocks: Vec::new(),
        local: body::Locals::default(),
    };
    while !reader.cursor.is_done() {
        reader.item()?;
    }
    reader.finish()
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    module: Module,
    /// Of the types and constants being read.
    depth: u32,
    expanded_bytes: u64,
    /// What the last typed pointer pointed to, for an old `byval` without a type.
    pointee: Option<types::Pointee<'a>>,
    /// The last two vector types and their spellings. Most of a kernel's text is these, over and over.
    recent_vectors: [(&'a str, Type); 2],
    named_types: FxHashMap<Name<'a>, types::NamedType<'a>>,
    /// How far the text has been scanned for types that are used before their definition.
    type_scan: Cursor<'a>,
    symbols: FxHashMap<Name<'a>, SymbolId>,
    is_defined: Vec<bool>,
    next_symbol_number: u32,
    groups: FxHashMap<u32, Attributes>,
    metadata_uses: Vec<(u32, Position)>,
    /// By the text of their attachments.
    shared_notes: FxHashMap<&'a str, Arc<Notes>>,
    /// The calls that have a [`CallSite`](crate::CallSite), each with the index of its function.
    calls: Vec<(usize, Value)>,
    numbered_blocks: Vec<(usize, u32, Block)>,
    /// The numbered blocks that a `blockaddress` names.
    addressed_blocks: Vec<(SymbolId, u32)>,
    local: body::Locals<'a>,
}

impl Reader<'_> {
    fn item(&mut self) -> Result<()> {
        let start = self.cursor.at;
        match self.cursor.peek() {
            b'@' => return self.global(),
            b'%' => return self.type_definition(),
            b'!' => return self.metadata_definition(),
            b'^' => return self.skip_summary(),
            b'$' => {
                self.cursor.name(b'$')?;
                self.cursor.expect(b'=')?;
                self.cursor.expect_word("comdat")?;
                let kind = |word| {
                    matches!(word, "any" | "exactmatch" | "largest" | "nodeduplicate" | "noduplicates" | "samesize")
                };
                self.cursor
                    .eat_as(|word| kind(word).then_some(()))
                    .ok_or_else(|| self.cursor.expected("a kind of comdat, such as 'any'"))?;
                self.keep_verbatim(start);
                return Ok(());
            }
            _ => {}
        }
        let before = self.cursor;
        match self.cursor.take_word() {
            "define" => self.function(true)?,
            "declare" => self.function(false)?,
            "attributes" => self.attribute_group()?,
            "target" => {
                let is_triple = self.cursor.eat_word("triple");
                if !is_triple {
                    self.cursor.expect_word("datalayout")?;
                }
                self.cursor.expect(b'=')?;
                let slot = if is_triple { &mut self.module.triple } else { &mut self.module.data_layout };
                *slot = Some(self.cursor.string()?.into());
            }
            "source_filename" => {
                self.cursor.expect(b'=')?;
                let name = cursor::unescape(self.cursor.raw_string()?);
                self.module.source_filename = Some(String::from_utf8_lossy(&name).into());
            }
            "module" => {
                self.cursor.expect_word("asm")?;
                // LLVM 23 may name the features that the lines need, and lists the lines under one head.
                self.cursor.parenthesized()?;
                self.module.assembly.push(self.cursor.raw_string()?.into());
                while self.cursor.peek() == b'"' {
                    self.module.assembly.push(self.cursor.raw_string()?.into());
                }
            }
            "uselistorder" | "uselistorder_bb" => self.skip_use_list_order()?,
            _ => return Err(before.expected("a function, a global or another top-level item")),
        }
        Ok(())
    }

    fn keep_verbatim(&mut self, start: usize) {
        self.module.verbatim.push(self.cursor.since(start).into());
    }

    /// A link-time summary describes the module as it was, and `opt` drops it too.
    fn skip_summary(&mut self) -> Result<()> {
        self.cursor.name(b'^')?;
        self.cursor.expect(b'=')?;
        self.cursor.take_word();
        self.cursor.expect(b':')?;
        if self.cursor.parenthesized()?.is_none() {
            self.cursor.number()?;
        }
        Ok(())
    }

    /// The order of a value's uses has no meaning.
    fn skip_use_list_order(&mut self) -> Result<()> {
        while !(self.cursor.eat(b',') && self.cursor.peek() == b'{') {
            if matches!(self.cursor.peek(), b'(' | b'{' | b'[') {
                self.cursor.skip_brackets(|_| {})?;
            } else {
                self.cursor.skip_token()?;
            }
        }
        self.cursor.skip_brackets(|_| {})
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn too_deep(&self) -> Error {
        self.cursor.error(format!("types or constants are nested deeper than the limit of {}", limits::NESTING))
    }

    /// Items separated by commas, up to and including `close`.
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.cursor.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.cursor.eat(b',') {
                return self.cursor.expect(close);
            }
        }
    }

    /// Counts memory that the text doesn't spell out.
    fn expand(&mut self, bytes: u64, at: Position) -> Result<()> {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        if self.expanded_bytes > limits::EXPANSION_BYTES {
            let limit = limits::EXPANSION_BYTES >> 20;
            return Err(Error::new(
                at,
                format!("short forms, such as splats and attribute groups, expand past the limit of {limit} MB"),
            ));
        }
        Ok(())
    }

    fn mismatch(&self, at: Position, what: &str, found: Type, wanted: Type) -> Error {
        let found = self.module.types.display(found);
        let wanted = self.module.types.display(wanted);
        Error::new(at, format!("{what} has type '{found}', but '{wanted}' is expected"))
    }

    fn finish(mut self) -> Result<Module> {
        if let Some(index) = self.is_defined.iter().position(|defined| !defined) {
            let symbol = &self.module.symbols[index];
            return Err(Error::new(symbol.at, format!("'{}' is never declared or defined", symbol.display())));
        }
        self.check_metadata_uses()?;
        self.expand_attribute_groups()?;
        self.settle_callees()?;
        self.name_addressed_blocks();
        Ok(self.module)
    }
}
