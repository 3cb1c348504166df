//! An instruction as the GNU assembler reads it.

use super::encode::{Anchor, Asm, Encoded, MEMORY};
use crate::inst::{Condition, by_size};
use crate::table::{Immediate, Traits};
use lanec_codegen::quoted_symbol;
use lanec_lir::{Class, Symbol};
use std::fmt::{Display, Formatter, Result};

pub struct Printed<'a> {
    pub asm: &'a Asm,
    pub encoded: Encoded,
    /// What the function's labels begin with.
    pub prefix: &'a str,
    pub symbols: &'a [Symbol],
}

fn register(f: &mut Formatter<'_>, class: Class, number: u8, bytes: u8) -> Result {
    match class {
        Class::Mask => write!(f, "%k{number}"),
        Class::Vector => write!(f, "%{}mm{number}", ["x", "y", "z"][usize::from(bytes / 32)]),
        Class::Int if number >= 8 => write!(f, "%r{number}{}", by_size(bytes, ["b", "w", "d", ""])),
        Class::Int if bytes == 1 => {
            write!(f, "%{}l", ["a", "c", "d", "b", "sp", "bp", "si", "di"][usize::from(number)])
        }
        Class::Int => {
            let name = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"][usize::from(number)];
            write!(f, "%{}{name}", by_size(bytes, ["", "", "e", "r"]))
        }
    }
}

impl Printed<'_> {
    fn mnemonic(&self, f: &mut Formatter<'_>) -> Result {
        let (asm, row) = (self.asm, self.asm.code.row());
        if self.encoded.is_optional_evex {
            f.write_str("{evex} ")?;
        }
        let name = if self.encoded.is_evex { row.evex_name } else { row.name };
        match name.split_once("132") {
            Some((before, after)) => write!(f, "{before}{}{after}", [132, 213, 231][usize::from(asm.order)])?,
            None => f.write_str(name)?,
        }
        if row.immediate == Immediate::Condition {
            f.write_str(Condition(asm.immediate as u8).name())?;
        }
        if row.is(Traits::SUFFIXED) {
            f.write_str(by_size(asm.width, ["b", "w", "l", "q"]))?;
        }
        if row.is(Traits::NARROWS) && asm.has_memory() {
            f.write_str(["x", "y", ""][usize::from(asm.width / 32)])?;
        }
        Ok(())
    }

    fn memory(&self, f: &mut Formatter<'_>) -> Result {
        let (asm, row, address) = (self.asm, self.asm.code.row(), self.asm.address);
        let name = |symbol: lanec_lir::SymbolId| quoted_symbol(&self.symbols[symbol.index()].name);
        match address.anchor {
            Anchor::Pool => write!(f, "{}_pool{:+}(%rip)", self.prefix, address.displacement)?,
            Anchor::Symbol(symbol) => write!(f, "{}{:+}(%rip)", name(symbol), address.displacement)?,
            Anchor::Got(symbol) => write!(f, "{}@GOTPCREL(%rip)", name(symbol))?,
            Anchor::None | Anchor::Register(_) => {
                if address.displacement != 0 {
                    write!(f, "{}", address.displacement)?;
                }
                f.write_str("(")?;
                if let Anchor::Register(base) = address.anchor {
                    register(f, Class::Int, base, 8)?;
                }
                if address.scale != 0 {
                    f.write_str(",")?;
                    if row.is(Traits::VECTOR_INDEX) {
                        register(f, Class::Vector, address.index, asm.width >> u8::from(row.is(Traits::HALF_INDEX)))?;
                    } else {
                        register(f, Class::Int, address.index, 8)?;
                    }
                    write!(f, ",{}", address.scale)?;
                }
                f.write_str(")")?;
            }
        }
        if asm.broadcast {
            write!(f, "{{1to{}}}", row.memory_bytes(asm.width) / row.broadcast_bytes())?;
        }
        Ok(())
    }
}

impl Display for Printed<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (asm, row) = (self.asm, self.asm.code.row());
        self.mnemonic(f)?;
        if !row.args.is_empty() && !row.name.ends_with('*') {
            f.write_str(" ")?;
        }
        if !matches!(row.immediate, Immediate::None | Immediate::Condition) {
            write!(f, "${}, ", asm.immediate)?;
        }
        if let Some(rounding) = asm.rounding {
            write!(f, "{{r{}-sae}}, ", ["n", "d", "u", "z"][usize::from(rounding)])?;
        }
        for (position, arg) in row.args.iter().enumerate().rev() {
            match asm.registers[position] {
                MEMORY => self.memory(f)?,
                number => register(f, arg.class, number, arg.register_bytes(asm.width))?,
            }
            if position > 0 {
                f.write_str(", ")?;
            }
        }
        if asm.mask != 0 {
            write!(f, " {{%k{}}}", asm.mask)?;
        }
        if asm.zeroing {
            f.write_str(" {z}")?;
        }
        Ok(())
    }
}
