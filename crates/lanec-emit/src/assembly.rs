//! Assembly files for GNU as and LLVM's assembler.

use crate::image::{Fixup, FixupKind, Image, POOL_ALIGN, READ_ONLY, Referent, Section, SectionKind, Symbol};
use lanec_codegen::quoted_symbol;
use lanec_ir::{Error, Position, Result, Visibility};
use std::fmt::Write;

macro_rules! line {
    ($text:expr, $($format:tt)*) => { writeln!($text, $($format)*).expect("a string takes any text") };
}

fn unspellable(name: &str, at: Position, why: &str) -> Error {
    Error::new(at, format!("assembly can't spell the name {name:?}: {why}; an object (-filetype=obj) can hold it"))
}

/// In an operand, GNU as takes these characters as syntax even between quotes.
fn check_name(name: &str, at: Position) -> Result<()> {
    match name.chars().find(|&c| c.is_control() || "\"\\,;@%".contains(c)) {
        Some(character) => Err(unspellable(name, at, &format!("it has the character {character:?}"))),
        None => Ok(()),
    }
}

fn write_attributes(text: &mut String, symbol: &Symbol) {
    let name = quoted_symbol(&symbol.name);
    if symbol.is_weak() {
        line!(text, "\t.weak\t{name}");
    } else if symbol.place.is_some() && !symbol.linkage.is_local() {
        line!(text, "\t.globl\t{name}");
    }
    if symbol.visibility != Visibility::Default {
        line!(text, "\t.{}\t{name}", symbol.visibility.name());
    }
    if symbol.place.is_some() {
        line!(text, "\t.type\t{name},@{}", if symbol.is_function() { "function" } else { "object" });
    }
}

fn write_section_header(text: &mut String, section: &Section) {
    let flags = match section.kind {
        SectionKind::Code => "\"ax\",@progbits",
        SectionKind::ReadOnly => "\"a\",@progbits",
        SectionKind::Writable => "\"aw\",@progbits",
        SectionKind::Zero => "\"aw\",@nobits",
    };
    line!(text, "\n\t.section\t{},{flags}", quoted_symbol(&section.name));
}

fn write_bytes(text: &mut String, mut bytes: &[u8]) {
    const ROW: usize = 16;
    while !bytes.is_empty() {
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let count = if zeros >= ROW { zeros } else { bytes.len().min(ROW) };
        if zeros >= count {
            line!(text, "\t.zero\t{count}");
        } else {
            line!(text, "\t.byte\t{}", bytes[..count].iter().map(u8::to_string).collect::<Vec<_>>().join(", "));
        }
        bytes = &bytes[count..];
    }
}

impl Image {
    /// The start of the labels of each function in [`Image::assembly`], which no symbol's name shares. The nth
    /// function that is added must have been compiled with this stem and then n as its prefix.
    pub fn label_stem(&self) -> String {
        let clashing = self.symbols.iter().filter_map(|symbol| symbol.name.strip_prefix(".Lf"));
        let longest_run = clashing.map(|rest| rest.bytes().take_while(|&byte| byte == b'f').count() + 1).max();
        format!(".Lf{}", "f".repeat(longest_run.unwrap_or(0)))
    }

    pub fn assembly(&self) -> Result<String> {
        for symbol in self.symbols.iter().filter(|symbol| symbol.place.is_some() || symbol.is_referenced) {
            check_name(&symbol.name, symbol.at)?;
            let is_section = symbol.name.starts_with('.') && self.sections.iter().any(|own| *own.name == *symbol.name);
            if is_section || matches!(&*symbol.name, "." | ".data" | ".bss") {
                return Err(unspellable(&symbol.name, symbol.at, "there it means a section or a place"));
            }
        }
        let mut text = String::new();
        self.write_functions(&mut text);
        self.write_variables(&mut text)?;
        for alias in &self.aliases {
            let symbol = &self.symbols[alias.symbol];
            write_attributes(&mut text, symbol);
            let (name, of) = (quoted_symbol(&symbol.name), quoted_symbol(&self.symbols[alias.of].name));
            line!(text, "\t.set\t{name}, {of}{:+}", alias.offset);
        }
        for symbol in self.symbols.iter().filter(|symbol| symbol.place.is_none() && symbol.is_referenced) {
            write_attributes(&mut text, symbol);
        }
        line!(text, "\n\t.section\t\".note.GNU-stack\",\"\",@progbits");
        Ok(text)
    }

    fn write_functions(&self, text: &mut String) {
        let stem = self.label_stem();
        for (number, routine) in self.routines.iter().enumerate() {
            let symbol = &self.symbols[routine.symbol];
            let name = quoted_symbol(&symbol.name);
            if !routine.pool.is_empty() {
                line!(text, "\t.section\t.rodata\n\t.balign\t{POOL_ALIGN}\n{stem}{number}_pool:");
                write_bytes(text, &self.sections[READ_ONLY].bytes[routine.pool.clone()]);
            }
            line!(text, "\t.text");
            write_attributes(text, symbol);
            line!(text, "\t.p2align\t{}\n{name}:\n\t.cfi_startproc", routine.align.ilog2());
            line!(text, "{}", routine.assembly.trim_end());
            line!(text, "\t.cfi_endproc\n\t.size\t{name}, .-{name}\n");
        }
    }

    fn write_variables(&self, text: &mut String) -> Result<()> {
        for variable in &self.variables {
            let (symbol, place) = (&self.symbols[variable.symbol], self.place(variable.symbol));
            let (name, section) = (quoted_symbol(&symbol.name), &self.sections[place.section]);
            check_name(&section.name, symbol.at)?;
            write_section_header(text, section);
            write_attributes(text, symbol);
            line!(text, "\t.p2align\t{}\n{name}:", variable.align.ilog2());
            let (mut done, end) = (place.offset as usize, (place.offset + place.size.max(1)) as usize);
            for fixup in &section.fixups[variable.fixups.clone()] {
                write_bytes(text, &section.bytes[done..fixup.offset as usize]);
                done = fixup.offset as usize + self.write_address(text, fixup);
            }
            if section.kind == SectionKind::Zero {
                line!(text, "\t.zero\t{}", end - done);
            } else {
                write_bytes(text, &section.bytes[done..end]);
            }
            line!(text, "\t.size\t{name}, {}", place.size);
        }
        Ok(())
    }

    /// Gives the number of bytes that the directive stands for.
    fn write_address(&self, text: &mut String, fixup: &Fixup) -> usize {
        let Referent::Symbol(target) = fixup.target else { unreachable!("only code refers to a pool") };
        let (name, addend) = (quoted_symbol(&self.symbols[target].name), fixup.addend);
        if let FixupKind::Pointer = fixup.kind {
            line!(text, "\t.quad\t{name}{addend:+}");
            8
        } else {
            line!(text, "\t.long\t{name}{addend:+}-.");
            4
        }
    }
}
