//! An instruction as a line that GNU as and LLVM's assembler both read.

use super::form::{Suffix, View, Width};
use super::immediate::{bitmask_value, byte_mask_value, float_value};
use super::{Extend, Field, Inst, Mode, Registers};
use std::fmt::{Display, Formatter, Result};

const CONDITIONS: [&str; 14] = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
const EXTENDS: [&str; 7] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw"];
const LETTERS: [char; 5] = ['b', 'h', 's', 'd', 'q'];

pub struct Printed<'a> {
    inst: Inst,
    registers: &'a Registers,
    target: &'a str,
}

impl Inst {
    /// `target` spells the label or symbol, if the instruction has one.
    pub fn printed<'a>(self, registers: &'a Registers, target: &'a str) -> Printed<'a> {
        Printed { inst: self, registers, target }
    }
}

impl Display for Printed<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let inst = self.inst;
        let suffix = match inst.form().suffix {
            Suffix::Upper if inst.q => "2",
            Suffix::None | Suffix::Upper => "",
            Suffix::Access => ["b", "h", "", ""][usize::from(inst.size)],
            Suffix::SignedAccess => ["b", "h", "w"][usize::from(inst.size)],
            Suffix::Condition => CONDITIONS[usize::from(inst.aux)],
        };
        write!(f, "{}{suffix}", inst.code.row().mnemonic)?;
        let is_shown = |field: Field| match field {
            Field::Tied(_) | Field::TiedIfUpper | Field::BranchCondition | Field::LaneSize => false,
            Field::Shift => inst.imm != 0 || inst.aux != 0,
            _ => true,
        };
        for (index, (field, first)) in inst.fields().filter(|&(field, _)| is_shown(field)).enumerate() {
            f.write_str(if index == 0 { "\t" } else { ", " })?;
            self.field(f, field, &self.registers[first..])?;
        }
        Ok(())
    }
}

impl Printed<'_> {
    fn field(&self, f: &mut Formatter<'_>, field: Field, registers: &[u8]) -> Result {
        let Inst { size, aux, imm, .. } = self.inst;
        let letter = LETTERS[usize::from(size)];
        match field {
            Field::Gpr(_, width) => self.gpr(f, registers[0], width),
            Field::ExtendedGpr => {
                self.gpr(f, registers[0], if aux == Extend::Uxtx as u8 { Width::BySize } else { Width::W })?;
                write!(f, ", {} #{imm}", EXTENDS[usize::from(aux)])
            }
            Field::Vector(_, view) => self.vector(f, registers[0], view),
            Field::Twice => self.vector(f, registers[0], View::Bytes),
            Field::Element(_) | Field::Multiplier => write!(f, "v{}.{letter}[{aux}]", registers[0]),
            Field::SourceElement => write!(f, "v{}.{letter}[{imm}]", registers[0]),
            Field::List(_, count, _) | Field::LaneList(count) => {
                for index in 0..count {
                    f.write_str(if index == 0 { "{" } else { ", " })?;
                    let number = (registers[0] + index) % 32;
                    match field {
                        Field::List(_, _, view) => self.vector(f, number, view)?,
                        _ => write!(f, "v{number}.{letter}")?,
                    }
                }
                if field == Field::LaneList(count) { write!(f, "}}[{aux}]") } else { f.write_str("}") }
            }
            _ if field.is_address() => self.address(f, registers),
            Field::Arithmetic if imm >= 4096 => write!(f, "#{}, lsl #12", imm >> 12),
            Field::Shift => write!(f, "{} #{imm}", ["lsl", "lsr", "asr"][usize::from(aux)]),
            Field::Bitmask => write!(f, "#{:#x}", bitmask_value(imm, size)),
            Field::Halfword if aux > 0 => write!(f, "#{imm}, lsl #{}", aux * 16),
            Field::BitsFrom | Field::BitsTo => write!(f, "#{aux}, #{imm}"),
            Field::Condition | Field::InvertedCondition => f.write_str(CONDITIONS[usize::from(aux & 15)]),
            Field::Flags => write!(f, "#{}", aux >> 4),
            Field::TestedBit | Field::PrefetchKind => write!(f, "#{aux}"),
            Field::Text(text) => f.write_str(text),
            Field::Float | Field::LaneFloat => write!(f, "#{:?}", float_value(imm)),
            Field::ShiftedByte if aux > 0 => write!(f, "#{imm}, lsl #{}", aux * 8),
            Field::OnesByte => write!(f, "#{imm}, msl #{}", aux * 8),
            Field::ByteMask => write!(f, "#{:#x}", byte_mask_value(imm)),
            Field::LaneBits => write!(f, "#{}", self.inst.bits()),
            Field::Target(..) => f.write_str(self.target),
            _ => write!(f, "#{imm}"),
        }
    }

    fn gpr(&self, f: &mut Formatter<'_>, number: u8, width: Width) -> Result {
        let is_x = match width {
            Width::BySize | Width::OrSp => self.inst.size == 3,
            Width::ByQ => self.inst.q,
            Width::W | Width::X => width == Width::X,
        };
        let letter = if is_x { 'x' } else { 'w' };
        match (number, width) {
            (31, Width::OrSp) => f.write_str(if is_x { "sp" } else { "wsp" }),
            (31, _) => write!(f, "{letter}zr"),
            _ => write!(f, "{letter}{number}"),
        }
    }

    fn vector(&self, f: &mut Formatter<'_>, number: u8, view: View) -> Result {
        let (lane, whole) = view.shape(self.inst);
        let letter = LETTERS[lane.ilog2() as usize];
        match view {
            View::Scalar | View::WideScalar => write!(f, "{letter}{number}"),
            _ => write!(f, "v{number}.{}{letter}", whole / lane),
        }
    }

    fn address(&self, f: &mut Formatter<'_>, registers: &[u8]) -> Result {
        let Inst { size, imm, mode, .. } = self.inst;
        match registers[0] {
            31 => f.write_str("[sp")?,
            base => write!(f, "[x{base}")?,
        }
        match mode {
            Mode::Offset if imm == 0 => f.write_str("]"),
            Mode::Offset => write!(f, ", #{imm}]"),
            Mode::PreIndex => write!(f, ", #{imm}]!"),
            Mode::PostIndex => write!(f, "], #{imm}"),
            Mode::Symbol => write!(f, ", {}]", self.target),
            Mode::Index(Extend::Uxtx) if imm == 0 => write!(f, ", x{}]", registers[1]),
            Mode::Index(Extend::Uxtx) => write!(f, ", x{}, lsl #{size}]", registers[1]),
            Mode::Index(extend) if imm == 0 => write!(f, ", w{}, {}]", registers[1], EXTENDS[extend as usize]),
            Mode::Index(extend) => write!(f, ", w{}, {} #{size}]", registers[1], EXTENDS[extend as usize]),
        }
    }
}
