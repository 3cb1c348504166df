//! `module asm`. lanec has no assembler, so only an assembly file can hold all of it.

use crate::image::{Destination, Image};
use lanec_ir::{Error, Module, Position, Result, unescape};
use lanec_target::ObjectFormat;

impl Image {
    pub(crate) fn add_module_assembly(&mut self, module: &Module) -> Result<()> {
        let text: String =
            module.assembly.iter().map(|line| String::from_utf8_lossy(&unescape(line)).into_owned() + "\n").collect();
        if self.destination == Destination::Assembly {
            self.module_assembly = text;
            return Ok(());
        }
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if !self.follow_directive(module, line) {
                let message = format!(
                    "`module asm` has the line {line:?}, which needs an assembler: write assembly (-filetype=asm) and \
                     assemble that"
                );
                return Err(Error::new(Position::NONE, message));
            }
        }
        Ok(())
    }

    /// Whether the line is one of the two that standard headers and compilers add unasked.
    fn follow_directive(&mut self, module: &Module, line: &str) -> bool {
        let (directive, operand) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let operand = operand.trim();
        match directive {
            ".ident" => operand.matches('"').count() == 2 && operand.starts_with('"') && operand.ends_with('"'),
            // libstdc++ pulls in the code that sets up its streams in this way.
            ".globl" if self.format() == ObjectFormat::Elf => {
                let is_name =
                    !operand.is_empty() && operand.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                if !is_name {
                    return false;
                }
                let symbol = self.symbol_named(&operand.into());
                self.symbols[symbol].is_referenced |= self.destination == Destination::Object;
                symbol >= module.symbols.len()
            }
            _ => false,
        }
    }
}
