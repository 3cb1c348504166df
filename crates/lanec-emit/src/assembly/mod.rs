//! Assembly files for GNU as and LLVM's assembler.

mod coff;
mod elf;
mod macho;

use crate::image::{Destination, Fixup, FixupKind, Image, Routine, Variable};
use crate::sections::SectionKind;
use crate::unwind::{Boundary, ExceptionTable};
use lanec_codegen::quoted_symbol;
use lanec_ir::{Error, Position, Result};
use lanec_target::{Arch, ObjectFormat};
use std::fmt::Write;

macro_rules! emit {
    ($listing:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($listing.text, "{line}").expect("a string takes any text")
    }};
}
use emit;

fn unspellable(name: &str, at: Position, why: &str) -> Error {
    Error::new(at, format!("assembly can't spell the name {name:?}: {why}; an object (-filetype=obj) can hold it"))
}

struct Listing<'a> {
    image: &'a Image,
    text: String,
    /// The section that the next line goes into.
    section: Option<usize>,
    /// For each section, whether it has been begun.
    is_open: Vec<bool>,
}

impl Image {
    pub fn assembly(self) -> Result<String> {
        debug_assert_eq!(self.destination, Destination::Assembly);
        self.check_names()?;
        let mut listing =
            Listing { image: &self, text: String::new(), section: None, is_open: vec![false; self.sections.len()] };
        if self.format() == ObjectFormat::MachO {
            listing.macho_head();
        }
        if !self.module_assembly.is_empty() {
            emit!(listing, "\t.text\n{}", self.module_assembly);
        }
        for routine in &self.routines {
            listing.function(routine)?;
        }
        for variable in &self.variables {
            listing.variable(variable)?;
        }
        for alias in &self.aliases {
            listing.attributes(alias.symbol);
            emit!(listing, "\t.set\t{}, {}{:+}", listing.name(alias.symbol), listing.name(alias.of), alias.offset);
        }
        for (index, _) in
            self.symbols.iter().enumerate().filter(|(_, symbol)| symbol.region.is_none() && symbol.is_referenced)
        {
            listing.attributes(index);
        }
        match self.format() {
            ObjectFormat::Elf => listing.elf_notes(),
            ObjectFormat::MachO => {}
            ObjectFormat::Coff => listing.coff_directives()?,
        }
        Ok(listing.text)
    }

    fn check_names(&self) -> Result<()> {
        // In an operand, GNU as takes these characters as syntax even between quotes. Microsoft's names of C++
        // functions are full of @, which means nothing in COFF.
        let reserved = if self.format() == ObjectFormat::Coff { "\"\\,;%" } else { "\"\\,;@%" };
        let check = |name: &str, at| match name.chars().find(|&c| c.is_control() || reserved.contains(c)) {
            Some(character) => Err(unspellable(name, at, &format!("it has the character {character:?}"))),
            None => Ok(()),
        };
        let sections: rustc_hash::FxHashSet<&str> = self.sections.iter().map(|section| &*section.key.name).collect();
        for (index, symbol) in self.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_listed()) {
            let name = self.linked_name(index);
            check(&name, symbol.at)?;
            let is_section = name.starts_with('.') && sections.contains(&*name);
            if is_section || matches!(&*name, "." | ".text" | ".data" | ".bss") {
                return Err(unspellable(&name, symbol.at, "there it means a section or a place"));
            }
            if let Some(region) = symbol.region {
                let section = &self.sections[region.section].key.name;
                let parts = if self.format() == ObjectFormat::MachO { 2 } else { 1 };
                section.splitn(parts, ',').try_for_each(|part| check(part, symbol.at))?;
            }
        }
        self.sections.comdats.iter().try_for_each(|comdat| check(&self.linked_name(comdat.key), Position::NONE))
    }
}

impl Listing<'_> {
    fn name(&self, symbol: usize) -> String {
        let name = self.image.linked_name(symbol);
        if self.image.symbols[symbol].is_label { name.into_owned() } else { quoted_symbol(&name).into_owned() }
    }

    fn enter(&mut self, section: usize) -> Result<()> {
        if self.section != Some(section) {
            match self.image.format() {
                ObjectFormat::Elf => self.elf_section(section),
                ObjectFormat::MachO => self.macho_section(section),
                ObjectFormat::Coff => self.coff_section(section)?,
            }
            self.section = Some(section);
            self.is_open[section] = true;
        }
        Ok(())
    }

    /// The directives that say who may see a symbol, and what it is.
    fn attributes(&mut self, symbol: usize) {
        match self.image.format() {
            _ if self.image.symbols[symbol].is_label => {}
            ObjectFormat::Elf => self.elf_attributes(symbol),
            ObjectFormat::MachO => self.macho_attributes(symbol),
            ObjectFormat::Coff => self.coff_attributes(symbol),
        }
    }

    fn function(&mut self, routine: &Routine) -> Result<()> {
        let name = self.name(routine.symbol);
        self.enter(self.image.region(routine.symbol).section)?;
        self.attributes(routine.symbol);
        emit!(self, "\t.p2align\t{}", routine.align.ilog2());
        if let Some(prefix) = &routine.prefix {
            self.begin_atom(&self.name(prefix.symbol));
            self.contents(prefix);
        }
        emit!(self, "{name}:");
        if self.image.format() == ObjectFormat::Coff {
            self.windows_body(routine)?;
        } else {
            self.dwarf_body(routine);
        }
        self.text.push('\n');
        Ok(())
    }

    fn dwarf_body(&mut self, routine: &Routine) {
        let (name, prefix) = (self.name(routine.symbol), &routine.label_prefix);
        let is_elf = self.image.format() == ObjectFormat::Elf;
        emit!(self, "\t.cfi_startproc");
        if let Some(table) = &routine.exceptions {
            // Mach-O's assembler makes the pointer to the personality itself.
            let personality = if is_elf { self.image.pointers[&table.personality] } else { table.personality };
            let distance = if is_elf { 0x1b } else { 0x10 };
            emit!(self, "\t.cfi_personality 0x9b, {}", self.name(personality));
            emit!(self, "\t.cfi_lsda {distance:#x}, {prefix}_table\n{prefix}_entry:");
        }
        emit!(self, "{}\n\t.cfi_endproc", routine.assembly.trim_end());
        if is_elf {
            emit!(self, "\t.size\t{name}, .-{name}");
        }
        if let Some(table) = &routine.exceptions {
            let flags = if is_elf { ",\"a\",@progbits" } else { "" };
            emit!(self, "{prefix}_end:\n\t.section\t{}{flags}", self.image.exception_section());
            emit!(self, "\t.p2align\t2");
            self.begin_atom(&format!("{prefix}_table"));
            emit!(self, "{prefix}_table:");
            self.section = None;
            self.exception_table(table, prefix);
        }
    }

    fn exception_table(&mut self, table: &ExceptionTable, prefix: &str) {
        let label = |boundary| match boundary {
            Boundary::Entry => format!("{prefix}_entry"),
            Boundary::Inside(point) => format!("{prefix}_{}", point.label.0),
            Boundary::End => format!("{prefix}_end"),
        };
        let mut done = 0;
        for distance in &table.distances {
            self.bytes(&table.bytes[done..distance.offset]);
            emit!(self, "\t.long\t{}-{}", label(distance.to), label(distance.from));
            done = distance.offset + 4;
        }
        self.data(&table.bytes, done, &table.fixups);
    }

    fn variable(&mut self, variable: &Variable) -> Result<()> {
        let (name, region) = (self.name(variable.symbol), self.image.region(variable.symbol));
        let is_zero = self.image.sections[region.section].kind == SectionKind::Zero;
        if is_zero && self.image.format() == ObjectFormat::MachO {
            self.attributes(variable.symbol);
            emit!(self, "\t.zerofill\t__DATA,__bss,{name},{},{}", region.size.max(1), variable.align.ilog2());
            return Ok(());
        }
        self.enter(region.section)?;
        self.attributes(variable.symbol);
        emit!(self, "\t.p2align\t{}", variable.align.ilog2());
        if self.image.symbols[variable.symbol].is_label {
            self.begin_atom(&name);
        }
        emit!(self, "{name}:");
        if is_zero {
            emit!(self, "\t.zero\t{}", region.size.max(1));
        } else if region.size == 0 {
            emit!(self, "\t.zero\t1");
        } else {
            self.contents(variable);
        }
        if self.image.format() == ObjectFormat::Elf && !self.image.symbols[variable.symbol].is_label {
            emit!(self, "\t.size\t{name}, {}", region.size);
        }
        Ok(())
    }

    fn contents(&mut self, variable: &Variable) {
        let (region, section) = (self.image.region(variable.symbol), self.image.section_of(variable.symbol));
        let bytes = &section.bytes[..(region.offset + region.size) as usize];
        self.data(bytes, region.offset as usize, &section.fixups[variable.fixups.clone()]);
    }

    /// Writes `bytes` from `done` on.
    fn data(&mut self, bytes: &[u8], mut done: usize, fixups: &[Fixup]) {
        for fixup in fixups {
            self.bytes(&bytes[done..fixup.offset as usize]);
            let (name, addend) = (self.name(fixup.target), fixup.addend);
            match fixup.kind {
                FixupKind::Pointer => emit!(self, "\t.quad\t{name}{addend:+}"),
                FixupKind::GotDistance if self.image.arch == Arch::X86 => emit!(self, "\t.long\t{name}@GOTPCREL+4"),
                FixupKind::GotDistance => emit!(self, "\t.long\t{name}@GOT-."),
                _ => emit!(self, "\t.long\t{name}{addend:+}-."),
            }
            done = fixup.offset as usize + if fixup.kind == FixupKind::Pointer { 8 } else { 4 };
        }
        self.bytes(&bytes[done..]);
    }

    fn bytes(&mut self, mut bytes: &[u8]) {
        const ROW: usize = 16;
        while !bytes.is_empty() {
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            let count = if zeros >= ROW { zeros } else { bytes.len().min(ROW) };
            if zeros >= count {
                emit!(self, "\t.zero\t{count}");
            } else {
                emit!(self, "\t.byte\t{}", bytes[..count].iter().map(u8::to_string).collect::<Vec<_>>().join(", "));
            }
            bytes = &bytes[count..];
        }
    }
}
