//! A module's code and data, laid out in sections and not yet linked.

use lanec_codegen::{Compiled, RelocationKind, RelocationTarget, Unwind};
use lanec_ir::{Definition, Error, Linkage, Module, Position, Result, SymbolId, Visibility};
use lanec_target::Arch;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// The reach of AArch64's `bl`.
const MAX_CODE_BYTES: u64 = 128 << 20;
pub(crate) const POOL_ALIGN: u64 = 64;

/// The first two entries of [`Image::sections`].
pub(crate) const TEXT: usize = 0;
pub(crate) const READ_ONLY: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SectionKind {
    Code,
    ReadOnly,
    Writable,
    /// Writable, and with no bytes in a file.
    Zero,
}

pub(crate) struct Section {
    pub name: Cow<'static, str>,
    pub kind: SectionKind,
    pub align: u64,
    pub size: u64,
    /// As long as `size`, unless the kind is [`SectionKind::Zero`].
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
}

#[derive(Clone, Copy)]
pub(crate) struct Fixup {
    pub offset: u64,
    pub kind: FixupKind,
    pub target: Referent,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(crate) enum FixupKind {
    Code(RelocationKind),
    /// A 64-bit address.
    Pointer,
    /// A 32-bit distance from the fixup itself.
    Distance,
}

#[derive(Clone, Copy)]
pub(crate) enum Referent {
    /// An index into [`Image::symbols`].
    Symbol(usize),
    /// The start of the read-only section.
    ReadOnly,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub section: usize,
    pub offset: u64,
    pub size: u64,
}

pub(crate) struct Symbol {
    pub name: Arc<str>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub at: Position,
    /// `None` if another module defines it.
    pub place: Option<Place>,
    pub is_referenced: bool,
}

pub(crate) struct Routine {
    pub symbol: usize,
    pub align: u64,
    pub unwind: Vec<(u32, Unwind)>,
    pub assembly: String,
    /// Within the read-only section.
    pub pool: Range<usize>,
}

pub(crate) struct Variable {
    pub symbol: usize,
    pub align: u64,
    /// Within its section's fixups.
    pub fixups: Range<usize>,
}

pub(crate) struct Alias {
    pub symbol: usize,
    pub of: usize,
    pub offset: i64,
    pub size: u64,
}

pub struct Image {
    pub(crate) arch: Arch,
    pub(crate) sections: Vec<Section>,
    /// The module's symbols, at their own indices, and then the library functions that its code calls.
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) aliases: Vec<Alias>,
    /// Filled when code first names a symbol, which most kernels never do.
    by_name: FxHashMap<Arc<str>, usize>,
}

impl Section {
    pub fn new(name: impl Into<Cow<'static, str>>, kind: SectionKind) -> Self {
        Self { name: name.into(), kind, align: 1, size: 0, bytes: Vec::new(), fixups: Vec::new() }
    }

    /// Makes room for `size` bytes, and gives their offset.
    pub fn reserve(&mut self, size: u64, align: u64, filler: u8) -> u64 {
        let offset = self.size.next_multiple_of(align);
        self.align = self.align.max(align);
        self.size = offset + size;
        if self.kind != SectionKind::Zero {
            self.bytes.resize(self.size as usize, filler);
        }
        offset
    }

    fn append(&mut self, bytes: Vec<u8>, align: u64, filler: u8) -> u64 {
        let offset = self.reserve(0, align, filler);
        self.size += bytes.len() as u64;
        if offset == 0 {
            self.bytes = bytes;
        } else {
            self.bytes.extend_from_slice(&bytes);
        }
        offset
    }
}

impl Symbol {
    pub fn is_weak(&self) -> bool {
        use Linkage::*;
        match self.place {
            Some(_) => matches!(self.linkage, LinkOnce | LinkOnceOdr | Weak | WeakOdr | Common),
            None => self.linkage == ExternWeak,
        }
    }

    pub fn is_function(&self) -> bool {
        self.place.is_some_and(|place| place.section == TEXT)
    }
}

impl Image {
    /// An image with the module's data, and none of its code yet.
    pub fn new(module: &Module, arch: Arch) -> Result<Self> {
        let symbols = module.symbols.iter().map(|symbol| Symbol {
            name: symbol.name.clone(),
            linkage: symbol.linkage,
            visibility: symbol.visibility,
            at: symbol.at,
            place: None,
            is_referenced: false,
        });
        let mut image = Self {
            arch,
            sections: vec![Section::new(".text", SectionKind::Code), Section::new(".rodata", SectionKind::ReadOnly)],
            symbols: symbols.collect(),
            routines: Vec::new(),
            variables: Vec::new(),
            aliases: Vec::new(),
            by_name: FxHashMap::default(),
        };
        image.add_globals(module)?;
        for (index, symbol) in module.symbols.iter().enumerate() {
            if let Definition::Alias(_) = symbol.definition {
                image.add_alias(module, SymbolId::new(index))?;
            }
        }
        Ok(image)
    }

    pub fn add_function(&mut self, symbol: SymbolId, compiled: Compiled) -> Result<()> {
        let Compiled { code, align, pool, relocations, unwind, assembly, .. } = compiled;
        let (size, align) = (code.len() as u64, u64::from(align).max(16));
        // Padding traps: `int3` and `udf`.
        let filler = if self.arch == Arch::X86 { 0xcc } else { 0 };
        let offset = self.sections[TEXT].append(code, align, filler);
        if self.sections[TEXT].size > MAX_CODE_BYTES {
            let message = format!("the module's code passes the limit of {} MiB", MAX_CODE_BYTES >> 20);
            return Err(Error::new(self.symbols[symbol.index()].at, message));
        }
        self.symbols[symbol.index()].place = Some(Place { section: TEXT, offset, size });
        let pool_size = pool.len();
        let pool_start = if pool.is_empty() { 0 } else { self.sections[READ_ONLY].append(pool, POOL_ALIGN, 0) };
        for relocation in relocations {
            let (target, base) = match &relocation.target {
                RelocationTarget::Symbol(name) => (Referent::Symbol(self.reference(name)), 0),
                RelocationTarget::Pool => (Referent::ReadOnly, pool_start as i64),
            };
            self.sections[TEXT].fixups.push(Fixup {
                offset: offset + u64::from(relocation.offset),
                kind: FixupKind::Code(relocation.kind),
                target,
                addend: base + relocation.addend,
            });
        }
        let pool = pool_start as usize..pool_start as usize + pool_size;
        self.routines.push(Routine { symbol: symbol.index(), align, unwind, assembly, pool });
        Ok(())
    }

    /// Gives the aliases their places, once every function has been added.
    pub fn finish(&mut self) -> Result<()> {
        for alias in &self.aliases {
            let place = self.symbols[alias.of].place.filter(|place| (0..=place.size as i64).contains(&alias.offset));
            let symbol = &mut self.symbols[alias.symbol];
            let Some(place) = place else {
                let message = format!("the alias @{} doesn't point into a definition in this module", symbol.name);
                return Err(Error::new(symbol.at, message));
            };
            let size = if place.section == TEXT { place.size - alias.offset as u64 } else { alias.size };
            symbol.place = Some(Place { offset: place.offset + alias.offset as u64, size, ..place });
        }
        Ok(())
    }

    fn reference(&mut self, name: &Arc<str>) -> usize {
        if self.by_name.is_empty() {
            self.by_name.extend(self.symbols.iter().enumerate().map(|(index, symbol)| (symbol.name.clone(), index)));
        }
        let index = *self.by_name.entry(name.clone()).or_insert(self.symbols.len());
        if index == self.symbols.len() {
            self.symbols.push(Symbol {
                name: name.clone(),
                linkage: Linkage::External,
                visibility: Visibility::Default,
                at: Position::NONE,
                place: None,
                is_referenced: true,
            });
        }
        self.symbols[index].is_referenced = true;
        index
    }

    pub(crate) fn place(&self, symbol: usize) -> Place {
        self.symbols[symbol].place.expect("a defined symbol")
    }
}
