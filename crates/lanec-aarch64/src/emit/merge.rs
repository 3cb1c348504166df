//! Lets an earlier load or store do an instruction's work as well, now that the registers are known.

use super::{Line, Link};
use crate::isa::immediate::{is_pair_offset, is_unscaled_offset};
use crate::isa::{Code, Field, Inst, Mode, Registers, SP};

/// How many lines back a pointer's last access is looked for.
const REACH: usize = 48;

/// Whether `inst` advances a pointer, and an earlier access now does so instead.
#[inline]
pub fn into_earlier(lines: &mut [Line], inst: Inst, registers: &Registers) -> bool {
    let step = match inst.code {
        Code::AddImm => inst.imm,
        Code::SubImm => -inst.imm,
        _ => return false,
    };
    let [to, from, ..] = *registers;
    inst.size == 3 && to == from && to != SP && advance_pointer(lines, to, step).is_some()
}

/// Makes the last instruction that mentions `pointer` write it back, if that is an access through it.
fn advance_pointer(lines: &mut [Line], pointer: u8, step: i32) -> Option<()> {
    let mut recent = lines.iter_mut().rev().take(REACH);
    while let Some(line) = recent.next() {
        let Line::Inst(inst, registers, Link::None) = line else { return None };
        if matches!(inst.code, Code::Blr | Code::Ret | Code::Prfm | Code::Brk) {
            return None;
        }
        if !registers.contains(&pointer) {
            continue;
        }
        let mentions = |&(field, first): &(Field, usize)| {
            field.takes_gprs() && registers[first..][..field.operands(*inst)].contains(&pointer)
        };
        // The address is the last field, so the pointer is not also the data.
        let Some((field, _)) = inst.fields().find(mentions) else { continue };
        let fits = match field {
            Field::Address => is_unscaled_offset(step),
            Field::PairAddress => is_pair_offset(step, inst.size),
            Field::StructureAddress => step == inst.structure_bytes(),
            _ => false,
        };
        if !fits || inst.mode != Mode::Offset || (inst.imm != 0 && inst.imm != step) {
            return None;
        }
        // The next round's load would wait for the pointer, and on some cores that waits for the stored data.
        if inst.form().writes == 0 && recent.map_while(|line| addresses_by(line, pointer)).any(|does| does) {
            return None;
        }
        *inst = inst.mode(if inst.imm == 0 { Mode::PostIndex } else { Mode::PreIndex }).imm(step);
        return Some(());
    }
    None
}

/// Whether a line accesses memory through `pointer`; `None` if it is no instruction.
fn addresses_by(line: &Line, pointer: u8) -> Option<bool> {
    let Line::Inst(inst, registers, _) = line else { return None };
    Some(
        registers.contains(&pointer)
            && inst.fields().any(|(field, first)| field.is_address() && registers[first] == pointer),
    )
}

/// Joins the last two lines, each a spill or a reload. Selection pairs the program's own accesses, as only it knows
/// which are volatile.
pub fn pair_last(lines: &mut Vec<Line>) {
    if let [.., Line::Inst(first, registers, _), Line::Inst(second, [data, base, ..], _)] = &mut lines[..]
        && first.imm(0) == second.imm(0)
        && (registers[1] == *base && registers[0] != *data)
        && first.imm.abs_diff(second.imm) == 1 << first.size
        && let Some(code) = first.code.paired()
        && let low = first.imm.min(second.imm)
        && is_pair_offset(low, first.size)
    {
        let all = if low == first.imm { [registers[0], *data, *base] } else { [*data, registers[0], *base] };
        registers[..3].copy_from_slice(&all);
        *first = Inst { code, imm: low, ..*second };
        lines.pop();
    }
}
