//! Sections, and which of them each definition belongs in.

use crate::image::{Destination, Fixup, Image, Region};
use lanec_ir::{ComdatKind, Module, Result, SymbolId};
use lanec_target::{ObjectFormat, System};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SectionKind {
    Code,
    ReadOnly,
    /// Constant, once the loader has filled in its addresses.
    Relocated,
    Writable,
    /// Writable, and with no bytes in a file.
    Zero,
}

impl SectionKind {
    const ALL: [Self; 5] = [Self::Code, Self::ReadOnly, Self::Relocated, Self::Writable, Self::Zero];

    pub fn is_writable(self) -> bool {
        matches!(self, Self::Writable | Self::Zero)
    }

    /// Mach-O's names are a segment and a section, with a comma between.
    fn standard_name(self, format: ObjectFormat) -> &'static str {
        let names = match format {
            ObjectFormat::Elf => [".text", ".rodata", ".data.rel.ro", ".data", ".bss"],
            ObjectFormat::MachO => {
                ["__TEXT,__text", "__TEXT,__const", "__DATA,__const", "__DATA,__data", "__DATA,__bss"]
            }
            ObjectFormat::Coff => [".text", ".rdata", ".rdata", ".data", ".bss"],
        };
        names[self as usize]
    }

    /// The kind of a section that holds both. Nothing is writable and executable.
    fn joined(self, other: Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            (Self::ReadOnly, kind) | (kind, Self::ReadOnly) => Some(kind),
            (Self::Code, _) | (_, Self::Code) => None,
            _ => Some(Self::Writable),
        }
    }
}

/// What sets a section apart from the others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SectionKey {
    pub name: Cow<'static, str>,
    /// An index into [`Sections::comdats`].
    pub comdat: Option<usize>,
    /// Whether the linker must keep it, even if nothing refers to it.
    pub is_retained: bool,
}

impl SectionKey {
    pub fn plain(name: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), comdat: None, is_retained: false }
    }
}

pub(crate) struct Section {
    pub key: SectionKey,
    pub kind: SectionKind,
    pub align: u64,
    pub size: u64,
    /// As long as `size`, unless the kind is [`SectionKind::Zero`].
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
}

impl Section {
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
}

/// Sections that the linker keeps or drops as one.
pub(crate) struct Comdat {
    /// The symbol whose name tells copies of the group from other groups.
    pub key: usize,
    pub kind: ComdatKind,
}

#[derive(Default)]
pub(crate) struct Sections {
    list: Vec<Section>,
    pub comdats: Vec<Comdat>,
    /// Where each kind's standard section is, once there is one.
    standard: [Option<usize>; SectionKind::ALL.len()],
    others: FxHashMap<SectionKey, usize>,
    comdat_by_key: FxHashMap<usize, usize>,
    /// By name, once a definition has named one.
    comdat_kinds: Option<FxHashMap<String, ComdatKind>>,
}

impl Deref for Sections {
    type Target = [Section];

    fn deref(&self) -> &[Section] {
        &self.list
    }
}

impl DerefMut for Sections {
    fn deref_mut(&mut self) -> &mut [Section] {
        &mut self.list
    }
}

impl Sections {
    fn push(&mut self, key: SectionKey, kind: SectionKind) -> usize {
        self.list.push(Section { key, kind, align: 1, size: 0, bytes: Vec::new(), fixups: Vec::new() });
        self.list.len() - 1
    }

    /// The section with this key, which is made if there is none.
    pub fn keyed(&mut self, key: SectionKey, kind: SectionKind) -> usize {
        if let Some(&index) = self.others.get(&key) {
            return index;
        }
        self.others.insert(key.clone(), self.list.len());
        self.push(key, kind)
    }

    pub fn append(&mut self, index: usize, bytes: Vec<u8>, align: u64, filler: u8) -> Region {
        let section = &mut self.list[index];
        let region = Region { section: index, offset: section.reserve(0, align, filler), size: bytes.len() as u64 };
        section.size += region.size;
        if region.offset == 0 {
            section.bytes = bytes;
        } else {
            section.bytes.extend_from_slice(&bytes);
        }
        region
    }
}

impl Image {
    pub(crate) fn standard_section(&mut self, kind: SectionKind) -> usize {
        let format = self.format();
        let kind =
            if (kind, format) == (SectionKind::Relocated, ObjectFormat::Coff) { SectionKind::ReadOnly } else { kind };
        if self.sections.standard[kind as usize].is_none() {
            let index = self.sections.push(SectionKey::plain(kind.standard_name(format)), kind);
            self.sections.standard[kind as usize] = Some(index);
        }
        self.sections.standard[kind as usize].expect("just made")
    }

    /// The section for a definition of this kind, which may have asked for one by name.
    pub(crate) fn section_for(
        &mut self,
        module: &Module,
        id: SymbolId,
        mut kind: SectionKind,
        asked: Option<&str>,
    ) -> Result<usize> {
        let format = self.format();
        let comdat = self.comdat_of(module, id)?;
        self.symbols[id.index()].is_retained |=
            format == ObjectFormat::MachO && asked.is_some_and(|name| name.contains("no_dead_strip"));
        let symbol = &self.symbols[id.index()];
        let is_retained = symbol.is_retained && self.is_file(ObjectFormat::Elf);
        let asked = asked.filter(|name| !name.is_empty()).map(|name| self.section_name(name, id)).transpose()?;
        // These names have a kind of their own, which the definition's needs decide instead.
        let asked = asked.filter(|name| SectionKind::ALL.iter().all(|kind| kind.standard_name(format) != name));
        // Mach-O's zeroed sections can't hold weak definitions.
        if kind == SectionKind::Zero && (asked.is_some() || format == ObjectFormat::MachO && symbol.may_yield()) {
            kind = SectionKind::Writable;
        }
        let wants_own =
            if kind == SectionKind::Code { self.layout.function_sections } else { self.layout.data_sections };
        // GNU as counts a weak definition's offset twice in COFF, so each gets to start a section.
        let is_alone = if self.is_file(ObjectFormat::Coff) {
            self.system == System::WindowsGnu && symbol.may_yield()
        } else {
            wants_own && self.is_file(ObjectFormat::Elf)
        };
        let name = match asked {
            Some(name) => name,
            None if comdat.is_some() || is_retained || is_alone => self.own_section_name(kind, id.index()),
            None => return Ok(self.standard_section(kind)),
        };
        let index = self.sections.keyed(SectionKey { name: name.into(), comdat, is_retained }, kind);
        let section = &mut self.sections[index];
        let Some(joined) = section.kind.joined(kind) else {
            let why = format!("would make the section {:?} hold both code and data that is written", section.key.name);
            return Err(self.symbols[id.index()].refusal("definition", &why));
        };
        if section.kind == SectionKind::Zero && joined != SectionKind::Zero {
            section.bytes.resize(section.size as usize, 0);
        }
        section.kind = joined;
        Ok(index)
    }

    fn own_section_name(&self, kind: SectionKind, symbol: usize) -> String {
        let standard = kind.standard_name(self.format());
        match self.system {
            System::WindowsMsvc => standard.to_owned(),
            System::WindowsGnu => format!("{standard}${}", self.linked_name(symbol)),
            _ => format!("{standard}.{}", self.linked_name(symbol)),
        }
    }

    /// Mach-O's `section` is a segment, a section, and perhaps a type and attributes.
    fn section_name(&self, asked: &str, id: SymbolId) -> Result<String> {
        let refuse = |why: &str| {
            Err(self.symbols[id.index()].refusal("definition", &format!("asks for the section {asked:?}, {why}")))
        };
        if asked.contains('\0') {
            return refuse("whose name holds a zero byte");
        }
        if !self.is_file(ObjectFormat::MachO) {
            return Ok(asked.to_owned());
        }
        let parts: Vec<&str> = asked.split(',').map(str::trim).collect();
        let [segment, section, rest @ ..] = &parts[..] else {
            return refuse("but Mach-O needs a segment and a section, as in \"__DATA,__mine\"");
        };
        if [segment, section].iter().any(|name| !(1..=16).contains(&name.len())) {
            return refuse("but Mach-O's names have 1 to 16 bytes");
        }
        // Literals need not be merged.
        let is_harmless = |word: &&str| match *word {
            "regular" | "pure_instructions" | "no_dead_strip" => true,
            "mod_init_funcs" => *section == "__mod_init_func",
            "mod_term_funcs" => *section == "__mod_term_func",
            _ => word.ends_with("_literals"),
        };
        match rest.iter().flat_map(|part| part.split('+')).find(|word| !is_harmless(word)) {
            Some(word) => refuse(&format!("and `{word}` isn't supported")),
            None => Ok(format!("{segment},{section}")),
        }
    }

    /// The group of a definition. Mach-O and the JIT have none.
    pub(crate) fn comdat_of(&mut self, module: &Module, id: SymbolId) -> Result<Option<usize>> {
        if self.destination == Destination::Memory || self.format() == ObjectFormat::MachO {
            return Ok(None);
        }
        let symbol = &self.symbols[id.index()];
        let is_coff = self.format() == ObjectFormat::Coff;
        let wants_own = if symbol.is_function { self.layout.function_sections } else { self.layout.data_sections };
        let (key, kind) = match module[id].comdat() {
            Some(name) => {
                let kinds = self.sections.comdat_kinds.get_or_insert_with(|| module.comdats().collect());
                let kind = kinds.get(&name).copied().unwrap_or(ComdatKind::Any);
                (self.symbol_named(&name.into()), kind)
            }
            // COFF's linkers merge and drop nothing but groups.
            None if is_coff && symbol.may_yield() && symbol.linkage != lanec_ir::Linkage::Weak => {
                (id.index(), ComdatKind::Any)
            }
            None if is_coff && wants_own && !symbol.may_yield() => (id.index(), ComdatKind::NoDeduplicate),
            None => return Ok(None),
        };
        match kind {
            _ if is_coff => {}
            ComdatKind::Any => {}
            ComdatKind::NoDeduplicate => return Ok(None),
            _ => {
                let why = format!("is in a comdat of the kind `{}`, which ELF lacks", kind.name());
                return Err(self.symbols[id.index()].refusal("definition", &why));
            }
        }
        let Sections { comdats, comdat_by_key, .. } = &mut self.sections;
        Ok(Some(*comdat_by_key.entry(key).or_insert_with(|| {
            comdats.push(Comdat { key, kind });
            comdats.len() - 1
        })))
    }

    /// For COFF, the section that holds a group's key. The group's other sections depend on that one.
    pub(crate) fn leader_of(&self, comdat: usize) -> Result<usize> {
        let key = &self.symbols[self.sections.comdats[comdat].key];
        let section = key.region.map(|region| region.section);
        section.filter(|&section| self.sections[section].key.comdat == Some(comdat)).ok_or_else(|| {
            let message = format!("COFF needs the comdat ${0} to have a member named @{0}", key.name);
            lanec_ir::Error::new(key.at, message)
        })
    }
}
