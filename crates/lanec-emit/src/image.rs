//! A module's code and data, laid out in sections and not yet linked.

use crate::code::Bound;
use crate::sections::{Section, Sections};
use crate::unwind::ExceptionTable;
use lanec_codegen::{RelocationKind, Unwind};
use lanec_ir::{Definition, Dll, Error, Linkage, Module, Position, Result, SymbolId, Visibility};
use lanec_target::{Arch, Machine, ObjectFormat, System};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Object,
    Assembly,
    Memory,
}

/// What the user may choose about an object's sections. Mach-O has no use for either.
#[derive(Clone, Copy, Debug, Default)]
pub struct SectionChoices {
    pub function_sections: bool,
    pub data_sections: bool,
}

/// A field that is to refer to a symbol, once addresses are known.
#[derive(Clone, Copy)]
pub(crate) struct Fixup {
    pub offset: u64,
    pub kind: FixupKind,
    /// An index into [`Image::symbols`].
    pub target: usize,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FixupKind {
    Code(RelocationKind),
    /// A 64-bit address.
    Pointer,
    /// A 32-bit distance from the fixup itself.
    Distance,
    /// The same in 64 bits. Only for Mach-O objects, like the next.
    LongDistance,
    /// A 32-bit distance to the symbol's entry in the global offset table.
    GotDistance,
    /// A 32-bit distance from the start of a Windows image.
    ImageOffset,
}

#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub section: usize,
    pub offset: u64,
    pub size: u64,
}

pub(crate) struct Symbol {
    /// As the IR spells it. A label has a name only if assembly is wanted.
    pub name: Arc<str>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll: Option<Dll>,
    pub at: Position,
    /// `None` if another module defines it.
    pub region: Option<Region>,
    pub is_function: bool,
    pub is_referenced: bool,
    /// Whether `llvm.used` lists it, so that the linker must keep it.
    pub is_retained: bool,
    /// Whether it names something that lanec added, such as a pool, and needs no entry in a symbol table.
    pub is_label: bool,
    /// Whether the bytes just before it belong with it, so that no linker may cut there.
    pub is_inner: bool,
    /// Whether the JIT keeps it out of the reach of instructions.
    pub is_distant: bool,
}

pub(crate) struct Routine {
    pub symbol: usize,
    pub align: u64,
    /// The data just before the entry.
    pub prefix: Option<Variable>,
    pub unwind: Vec<(u32, Unwind)>,
    pub exceptions: Option<Box<ExceptionTable>>,
    pub has_indirect_calls: bool,
    /// Both are empty unless assembly is wanted.
    pub label_prefix: String,
    pub assembly: String,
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
    pub(crate) system: System,
    pub(crate) macos_version: [u16; 3],
    pub(crate) destination: Destination,
    pub(crate) layout: SectionChoices,
    pub(crate) sections: Sections,
    /// The module's symbols, at their own indices, and then labels and the library functions that its code calls.
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) aliases: Vec<Alias>,
    /// For each symbol of the function being compiled.
    pub(crate) bound: Vec<Bound>,
    /// For a symbol, the constant that holds its address.
    pub(crate) pointers: FxHashMap<usize, usize>,
    /// The protections that all of the code keeps to, as ELF's note of properties has them.
    pub(crate) protections: u32,
    pub(crate) module_assembly: String,
    /// Present if assembly is wanted: what all labels begin with, and no symbol does.
    label_stem: Option<String>,
    /// Filled when code first names a symbol, which most kernels never do.
    by_name: FxHashMap<Arc<str>, usize>,
}

impl Symbol {
    fn external(name: Arc<str>) -> Self {
        Self {
            name,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll: None,
            at: Position::NONE,
            region: None,
            is_function: false,
            is_referenced: false,
            is_retained: false,
            is_label: false,
            is_inner: false,
            is_distant: false,
        }
    }

    fn of(symbol: &lanec_ir::Symbol) -> Self {
        Self {
            linkage: symbol.linkage,
            visibility: symbol.visibility,
            dll: symbol.dll(),
            at: symbol.at,
            is_function: matches!(symbol.definition, Definition::Function(_)),
            ..Self::external(symbol.name.clone())
        }
    }

    /// Whether another module's definition may take the place of this one.
    pub fn may_yield(&self) -> bool {
        use Linkage::*;
        matches!(self.linkage, LinkOnce | LinkOnceOdr | Weak | WeakOdr | Common)
    }

    pub fn is_weak(&self) -> bool {
        if self.region.is_some() { self.may_yield() } else { self.linkage == Linkage::ExternWeak }
    }

    pub fn is_local(&self) -> bool {
        self.region.is_some() && self.linkage.is_local()
    }

    /// Whether a file must mention it.
    pub fn is_listed(&self) -> bool {
        self.region.is_some() || self.is_referenced
    }

    pub fn refusal(&self, kind: &str, why: &str) -> Error {
        Error::new(self.at, format!("the {kind} @{} {why}", self.name))
    }
}

impl Image {
    /// An image with the module's data, and none of its code yet. `wants_text` says that functions will come with
    /// their assembly.
    pub fn new(
        module: &Module,
        machine: &Machine,
        destination: Destination,
        layout: SectionChoices,
        wants_text: bool,
    ) -> Result<Self> {
        let mut image = Self {
            arch: machine.target.arch,
            system: machine.target.system,
            macos_version: machine.macos_version,
            destination,
            layout,
            sections: Sections::default(),
            symbols: Vec::with_capacity(module.symbols.len() + 1),
            routines: Vec::new(),
            variables: Vec::new(),
            aliases: Vec::new(),
            bound: Vec::new(),
            pointers: FxHashMap::default(),
            protections: protections(module, machine.target.arch),
            module_assembly: String::new(),
            label_stem: None,
            by_name: FxHashMap::default(),
        };
        image.symbols.extend(module.symbols.iter().map(Symbol::of));
        image.label_stem = wants_text.then(|| image.free_label_stem());
        image.add_module_assembly(module)?;
        image.mark_retained(module);
        image.add_globals(module)?;
        for (index, symbol) in module.symbols.iter().enumerate() {
            if let Definition::Alias(_) = symbol.definition {
                image.add_alias(module, SymbolId::new(index))?;
            }
        }
        image.add_constructors(module)?;
        if destination == Destination::Memory {
            image.mark_distant();
        }
        Ok(image)
    }

    /// Gives the aliases their places, once every function has been added.
    pub fn finish(&mut self) -> Result<()> {
        for alias in &self.aliases {
            let Symbol { region, is_function, is_inner, .. } = self.symbols[alias.of];
            let symbol = &mut self.symbols[alias.symbol];
            let Some(region) = region.filter(|region| (0..=region.size as i64).contains(&alias.offset)) else {
                return Err(symbol.refusal("alias", "doesn't point into a definition in this module"));
            };
            let size = if is_function { region.size - alias.offset as u64 } else { alias.size };
            symbol.region = Some(Region { offset: region.offset + alias.offset as u64, size, ..region });
            symbol.is_function = is_function;
            symbol.is_inner = is_inner || alias.offset != 0;
        }
        Ok(())
    }

    pub(crate) fn format(&self) -> ObjectFormat {
        self.system.object_format()
    }

    /// Whether the image is going to a file of this format.
    pub(crate) fn is_file(&self, format: ObjectFormat) -> bool {
        self.destination != Destination::Memory && self.format() == format
    }

    fn free_label_stem(&self) -> String {
        let start = if self.format() == ObjectFormat::MachO { "Lf" } else { ".Lf" };
        let clashing =
            self.symbols.iter().filter_map(|symbol| symbol.name.trim_start_matches('\u{1}').strip_prefix(start));
        let longest_run = clashing.map(|rest| rest.bytes().take_while(|&byte| byte == b'f').count() + 1).max();
        format!("{start}{}", "f".repeat(longest_run.unwrap_or(0)))
    }

    /// What the labels of the next function to be added must begin with, if assembly is wanted.
    pub fn label_prefix(&self) -> Option<String> {
        self.label_stem.as_ref().map(|stem| format!("{stem}{}", self.routines.len()))
    }

    /// The name that a label with this index in [`Self::symbols`] has, unless it is given another.
    pub(crate) fn label_name(&self, index: usize) -> Option<String> {
        self.label_stem.as_ref().map(|stem| format!("{stem}_{index}"))
    }

    pub(crate) fn add_label(&mut self, region: Region) -> usize {
        self.add_named_label(self.label_name(self.symbols.len()), region)
    }

    pub(crate) fn add_named_label(&mut self, name: Option<String>, region: Region) -> usize {
        let symbol = Symbol::external(name.map(Arc::from).unwrap_or_default());
        self.symbols.push(Symbol { linkage: Linkage::Private, region: Some(region), is_label: true, ..symbol });
        self.symbols.len() - 1
    }

    /// The symbol of this name, which is declared if the module has none.
    pub(crate) fn symbol_named(&mut self, name: &Arc<str>) -> usize {
        if self.by_name.is_empty() {
            let named = self.symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_label);
            self.by_name.extend(named.map(|(index, symbol)| (symbol.name.clone(), index)));
        }
        *self.by_name.entry(name.clone()).or_insert_with(|| {
            self.symbols.push(Symbol::external(name.clone()));
            self.symbols.len() - 1
        })
    }

    /// The symbol's name in a file.
    pub(crate) fn linked_name(&self, symbol: usize) -> Cow<'_, str> {
        let Symbol { name, is_label, .. } = &self.symbols[symbol];
        // This byte tells LLVM to add no prefix to the name.
        match name.strip_prefix('\u{1}') {
            Some(verbatim) => verbatim.into(),
            None if self.is_file(ObjectFormat::MachO) && !is_label => format!("_{name}").into(),
            None => Cow::Borrowed(name),
        }
    }

    pub(crate) fn region(&self, symbol: usize) -> Region {
        self.symbols[symbol].region.expect("a defined symbol")
    }

    pub(crate) fn section_of(&self, symbol: usize) -> &Section {
        &self.sections[self.region(symbol).section]
    }

    pub(crate) fn add_fixup(&mut self, section: usize, fixup: Fixup) {
        self.symbols[fixup.target].is_referenced = true;
        self.sections[section].fixups.push(fixup);
    }
}

/// The bits of `GNU_PROPERTY_X86_FEATURE_1_AND` or `GNU_PROPERTY_AARCH64_FEATURE_1_AND`.
fn protections(module: &Module, arch: Arch) -> u32 {
    let flags: &[&str] = match arch {
        Arch::X86 => &["cf-protection-branch", "cf-protection-return"],
        Arch::AArch64 => &["branch-target-enforcement", "sign-return-address", "guarded-control-stack"],
    };
    (0..)
        .zip(flags)
        .filter(|(_, name)| module.metadata.module_flag(name).is_some_and(|value| value != 0))
        .map(|(bit, _)| 1 << bit)
        .sum()
}
