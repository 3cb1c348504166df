//! Gives lines their addresses, and writes them as bytes and as text.

use super::{Emitter, Line, Link, opposite, padded};
use crate::isa::{Code, Inst, Registers};
use lanec_codegen::{Compiled, Label, Relocation, RelocationKind, RelocationTarget, Unwind, quoted_symbol};
use lanec_lir::Symbol;
use lanec_target::ObjectFormat;
use std::fmt::Write;

/// Loop heads are aligned to this many instructions.
const LOOP_ALIGN: usize = 4;

/// How many instructions each way a jump reaches.
fn reach(code: Code) -> usize {
    match code {
        Code::Tbz | Code::Tbnz => 1 << 13,
        Code::B => usize::MAX,
        _ => 1 << 18,
    }
}

struct Writer<'a> {
    out: Compiled,
    symbols: &'a [Symbol],
    format: ObjectFormat,
    /// Given only when text is wanted.
    prefix: Option<&'a str>,
    /// Where each jump is, and its target.
    jumps: Vec<(usize, Inst, Registers, Label)>,
}

pub(super) fn assemble(emitter: Emitter, format: ObjectFormat) -> Compiled {
    let Emitter { lines, label_count, invokes, .. } = emitter;
    let prefix = emitter.options.label_prefix;
    let out = Compiled { code: Vec::with_capacity(4 * lines.len()), align: 16, invokes, ..Compiled::default() };
    let mut writer = Writer { out, symbols: &emitter.function.symbols, format, prefix, jumps: Vec::new() };
    // No line takes more than four instructions, which bounds a jump's distance by the lines that it passes.
    let mut label_lines = vec![0; label_count as usize];
    if lines.len() * LOOP_ALIGN >= reach(Code::Tbz) {
        for (index, line) in lines.iter().enumerate() {
            if let Line::Label(label) = line {
                label_lines[label.index()] = index;
            }
        }
    }
    let mut addresses = vec![0; label_count as usize];
    for (index, line) in lines.iter().enumerate() {
        match *line {
            Line::Inst(inst, ref registers, Link::None) => writer.inst(inst, registers, ""),
            Line::Inst(inst, registers, Link::Label(to)) => {
                if index.abs_diff(label_lines[to.index()]) * LOOP_ALIGN < reach(inst.code) {
                    writer.jump(inst, registers, to);
                } else {
                    writer.inst(opposite(inst).imm(2), &registers, ".+8");
                    writer.jump(Code::B.x(), padded([]), to);
                }
            }
            Line::Inst(inst, ref registers, link) => writer.relocated(inst, registers, link),
            Line::Label(label) => {
                addresses[label.index()] = writer.out.code.len();
                writer.text(format_args!("{}_{}:", prefix.unwrap_or_default(), label.0));
            }
            Line::AlignLoop => {
                while !writer.out.code.len().is_multiple_of(4 * LOOP_ALIGN) {
                    writer.out.code.extend(Code::Nop.row().bits.to_le_bytes());
                }
                writer.text(format_args!("\t.p2align {}", (4 * LOOP_ALIGN).ilog2()));
            }
            Line::Hint(number) => {
                writer.out.code.extend((Code::Nop.row().bits | u32::from(number) << 5).to_le_bytes());
                writer.text(format_args!("\thint #{number}"));
            }
            Line::Unwind(rule) => {
                let rule = Unwind::Dwarf(rule);
                writer.out.unwind.push((writer.out.code.len() as u32, rule));
                writer.text(format_args!("\t{rule}"));
            }
        }
    }
    for (at, inst, registers, to) in writer.jumps {
        let distance = (addresses[to.index()] as i32 - at as i32) / 4;
        writer.out.code[at..at + 4].copy_from_slice(&inst.imm(distance).encode(&registers).to_le_bytes());
    }
    for invoke in &mut writer.out.invokes {
        invoke.locate(|label| addresses[label.index()] as u32);
    }
    writer.out
}

impl Writer<'_> {
    #[inline]
    fn text(&mut self, line: std::fmt::Arguments<'_>) {
        if self.prefix.is_some() {
            writeln!(self.out.assembly, "{line}").expect("a string takes any text");
        }
    }

    #[inline]
    fn inst(&mut self, inst: Inst, registers: &Registers, target: &str) {
        self.out.code.extend_from_slice(&inst.encode(registers).to_le_bytes());
        self.text(format_args!("\t{}", inst.printed(registers, target)));
    }

    fn jump(&mut self, inst: Inst, registers: Registers, to: Label) {
        self.jumps.push((self.out.code.len(), inst, registers, to));
        let target = self.prefix.map(|prefix| format!("{prefix}_{}", to.0)).unwrap_or_default();
        self.inst(inst, &registers, &target);
    }

    fn relocated(&mut self, inst: Inst, registers: &Registers, link: Link) {
        // ELF writes what part of an address is meant before the symbol, and Mach-O after it.
        let (kind, elf, macho) = match (inst.code, link) {
            (Code::Bl, _) => (RelocationKind::ArmCall, "", ""),
            (Code::Adrp, Link::Got(_)) => (RelocationKind::ArmGotPage, ":got:", "@GOTPAGE"),
            (_, Link::Got(_)) => (RelocationKind::ArmGotLow, ":got_lo12:", "@GOTPAGEOFF"),
            (Code::Adrp, _) => (RelocationKind::ArmPage, "", "@PAGE"),
            (Code::AddSymbol, _) => (RelocationKind::ArmAddLow, ":lo12:", "@PAGEOFF"),
            _ => (RelocationKind::ArmLoadLow(1 << inst.size), ":lo12:", "@PAGEOFF"),
        };
        let (before, after) = if self.format == ObjectFormat::MachO { ("", macho) } else { (elf, "") };
        let (target, addend) = match link {
            Link::Symbol(symbol) | Link::Got(symbol) => (RelocationTarget::Symbol(symbol), 0),
            Link::Pool(offset) => (RelocationTarget::Pool, offset.into()),
            Link::None | Link::Label(_) => unreachable!("these need no relocation"),
        };
        let spelled = self.prefix.map(|prefix| match target {
            RelocationTarget::Symbol(symbol) => {
                format!("{before}{}{after}", quoted_symbol(&self.symbols[symbol.index()].name))
            }
            RelocationTarget::Pool => format!("{before}{prefix}_pool{after}+{addend}"),
        });
        self.out.relocations.push(Relocation { offset: self.out.code.len() as u32, kind, target, addend });
        self.inst(inst, registers, &spelled.unwrap_or_default());
    }
}
