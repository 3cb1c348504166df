//! Collects a function's instructions and lays them out.
//!
//! Instructions are encoded at once. Jumps and padding, whose sizes depend on each other, are only marked; `finish`
//! sizes them and copies the code around them.

use super::encode::{Address, Anchor, Asm, MEMORY};
use super::print::Printed;
use crate::inst::Condition;
use crate::table::Code;
use lanec_codegen::{
    Compiled, DwarfRule, Invoke, Label, PrologueStep, Relocation, RelocationKind, RelocationTarget, Unwind,
    quoted_symbol,
};
use lanec_lir::{Symbol, SymbolId};
use lanec_target::{Features, ObjectFormat, Target};
use std::fmt::{Arguments, Write};

const LOOP_ALIGN: u32 = 32;

/// After this many rounds of lengthening jumps, all are made long, so that layout stays linear.
const LAYOUT_ROUNDS: usize = 8;

/// The no-operations that Intel and AMD recommend, by length.
const NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0F, 0x1F, 0],
    &[0x0F, 0x1F, 0x40, 0],
    &[0x0F, 0x1F, 0x44, 0, 0],
    &[0x66, 0x0F, 0x1F, 0x44, 0, 0],
    &[0x0F, 0x1F, 0x80, 0, 0, 0, 0],
    &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2E, 0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Clone, Copy)]
enum Mark {
    Label(Label),
    Align,
    Jump {
        condition: Option<Condition>,
        to: Label,
        is_long: bool,
    },
    /// This relocation, or unwind rule, lies here and moves with the code.
    Relocation(usize),
    Unwind(usize),
}

impl Mark {
    fn bytes(self, at: u32) -> u32 {
        match self {
            Self::Align => at.next_multiple_of(LOOP_ALIGN) - at,
            Self::Jump { is_long: false, .. } => 2,
            Self::Jump { condition, .. } => 5 + u32::from(condition.is_some()),
            Self::Label(_) | Self::Relocation(_) | Self::Unwind(_) => 0,
        }
    }
}

pub struct Assembler<'a> {
    out: Compiled,
    marks: Vec<(u32, Mark)>,
    has_jumps: bool,
    label_count: u32,
    has_evex: bool,
    format: ObjectFormat,
    symbols: &'a [Symbol],
    /// Given only when text is wanted.
    prefix: Option<&'a str>,
}

impl<'a> Assembler<'a> {
    pub fn new(
        target: &Target,
        symbols: &'a [Symbol],
        prefix: Option<&'a str>,
        label_count: u32,
        steps: usize,
    ) -> Self {
        let out = Compiled { code: Vec::with_capacity(steps * 8 + 32), align: 16, ..Compiled::default() };
        let has_evex = target.has(Features::AVX512);
        let format = target.system.object_format();
        Self { out, marks: Vec::new(), has_jumps: false, label_count, has_evex, format, symbols, prefix }
    }

    fn line(&mut self, text: Arguments<'_>) {
        if self.prefix.is_some() {
            writeln!(self.out.assembly, "{text}").expect("a string takes any text");
        }
    }

    fn mark(&mut self, mark: Mark) {
        self.marks.push((self.out.code.len() as u32, mark));
    }

    #[inline]
    pub fn emit(&mut self, asm: &Asm) {
        let encoded = asm.encode(self.has_evex, &mut self.out.code);
        if !matches!(asm.address.anchor, Anchor::None | Anchor::Register(_)) {
            let (kind, target) = match asm.address.anchor {
                Anchor::Symbol(symbol) => (RelocationKind::X86Relative, RelocationTarget::Symbol(symbol)),
                Anchor::Got(symbol) => (RelocationKind::X86Got, RelocationTarget::Symbol(symbol)),
                _ => (RelocationKind::X86Relative, RelocationTarget::Pool),
            };
            self.relocate(kind, target, asm.address.displacement, encoded.trailing);
        }
        if let Some(prefix) = self.prefix {
            let mut asm = *asm;
            // In COFF, a far symbol has the name of the pointer to it.
            if let (Anchor::Got(symbol), ObjectFormat::Coff) = (asm.address.anchor, self.format) {
                asm.address.anchor = Anchor::Symbol(symbol);
            }
            self.line(format_args!("\t{}", Printed { asm: &asm, encoded, prefix, symbols: self.symbols }));
        }
    }

    /// An instruction that the table lacks.
    pub fn verbatim(&mut self, bytes: &[u8], text: Arguments<'_>) {
        self.out.code.extend_from_slice(bytes);
        self.line(format_args!("\t{text}"));
    }

    /// Relocates the four bytes that end `trailing` bytes before the end of the code.
    fn relocate(&mut self, kind: RelocationKind, target: RelocationTarget, displacement: i32, trailing: u8) {
        let back = 4 + u32::from(trailing);
        let (offset, addend) = (self.out.code.len() as u32 - back, i64::from(displacement) - i64::from(back));
        if self.has_jumps {
            self.mark(Mark::Relocation(self.out.relocations.len()));
        }
        self.out.relocations.push(Relocation { offset, kind, target, addend });
    }

    pub fn call(&mut self, symbol: SymbolId, is_tail: bool) {
        if self.format == ObjectFormat::Coff && !self.symbols[symbol.index()].is_near {
            debug_assert!(!is_tail, "Windows has no tail calls");
            let pointer = Address { anchor: Anchor::Got(symbol), ..Address::at(0, 0) };
            return self.emit(&Asm::new(Code::CallIndirect, 8, &[MEMORY]).at(pointer));
        }
        self.out.code.extend([0xE8 + u8::from(is_tail), 0, 0, 0, 0]);
        self.relocate(RelocationKind::X86Call, RelocationTarget::Symbol(symbol), 0, 0);
        if self.prefix.is_some() {
            let name = quoted_symbol(&self.symbols[symbol.index()].name);
            let suffix = if self.format == ObjectFormat::Elf { "@PLT" } else { "" };
            self.line(format_args!("\t{} {name}{suffix}", if is_tail { "jmp" } else { "callq" }));
        }
    }

    pub fn note_invoke(&mut self, invoke: Invoke) {
        self.out.invokes.push(invoke);
    }

    pub fn dwarf_rule(&mut self, rule: DwarfRule) {
        if self.format != ObjectFormat::Coff {
            self.unwind(Unwind::Dwarf(rule));
        }
    }

    pub fn windows_rule(&mut self, step: PrologueStep) {
        if self.format == ObjectFormat::Coff {
            self.unwind(Unwind::Windows(step));
        }
    }

    fn unwind(&mut self, rule: Unwind) {
        if self.has_jumps {
            self.mark(Mark::Unwind(self.out.unwind.len()));
        }
        self.out.unwind.push((self.out.code.len() as u32, rule));
        self.line(format_args!("\t{rule}"));
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.mark(Mark::Label(label));
        let prefix = self.prefix.unwrap_or_default();
        self.line(format_args!("{prefix}_{}:", label.0));
    }

    pub fn align_loop(&mut self) {
        (self.has_jumps, self.out.align) = (true, LOOP_ALIGN);
        self.mark(Mark::Align);
        self.line(format_args!("\t.p2align {}", LOOP_ALIGN.ilog2()));
    }

    pub fn jump(&mut self, condition: Option<Condition>, to: Label) {
        match condition {
            Some(Condition::UNORDERED_OR_UNEQUAL) => {
                self.jump(Some(Condition::NOT_EQUAL), to);
                self.jump(Some(Condition::PARITY), to);
            }
            Some(Condition::ORDERED_EQUAL) => {
                let past = self.new_label();
                self.jump(Some(Condition::NOT_EQUAL), past);
                self.jump(Some(Condition::PARITY.negated()), to);
                self.bind(past);
            }
            _ => {
                self.has_jumps = true;
                self.mark(Mark::Jump { condition, to, is_long: false });
                let prefix = self.prefix.unwrap_or_default();
                self.line(format_args!("\tj{} {prefix}_{}", condition.map_or("mp", Condition::name), to.0));
            }
        }
    }

    /// Decides which jumps are long, and gives each label's offset.
    fn lay_out(&mut self) -> Vec<u32> {
        let mut labels = vec![0; self.label_count as usize];
        for round in 0.. {
            let mut growth = 0;
            for &(at, mark) in &self.marks {
                if let Mark::Label(label) = mark {
                    labels[label.index()] = at + growth;
                }
                growth += mark.bytes(at + growth);
            }
            let (mut growth, mut has_changed) = (0, false);
            for (at, mark) in &mut self.marks {
                growth += mark.bytes(*at + growth);
                if let Mark::Jump { to, is_long: is_long @ false, .. } = mark {
                    let distance = i64::from(labels[to.index()]) - i64::from(*at + growth);
                    *is_long = round == LAYOUT_ROUNDS || i8::try_from(distance).is_err();
                    has_changed |= *is_long;
                }
            }
            if !has_changed {
                break;
            }
        }
        labels
    }

    pub fn finish(mut self) -> Compiled {
        if !self.has_jumps {
            return self.out;
        }
        let labels = self.lay_out();
        for invoke in &mut self.out.invokes {
            invoke.locate(|label| labels[label.index()]);
        }
        let mut code = Vec::with_capacity(self.out.code.len() + self.marks.len() * 8);
        let mut copied = 0;
        for &(at, mark) in &self.marks {
            code.extend_from_slice(&self.out.code[copied..at as usize]);
            copied = at as usize;
            let here = code.len() as u32;
            let mut bytes = mark.bytes(here);
            match mark {
                Mark::Label(_) => {}
                Mark::Relocation(index) => self.out.relocations[index].offset += here - at,
                Mark::Unwind(index) => self.out.unwind[index].0 = here,
                Mark::Align => {
                    while bytes > 0 {
                        let nop = NOPS[NOPS.len().min(bytes as usize) - 1];
                        code.extend_from_slice(nop);
                        bytes -= nop.len() as u32;
                    }
                }
                Mark::Jump { condition, to, is_long } => {
                    match (condition, is_long) {
                        (None, false) => code.push(0xEB),
                        (None, true) => code.push(0xE9),
                        (Some(condition), false) => code.push(0x70 + condition.0),
                        (Some(condition), true) => code.extend([0x0F, 0x80 + condition.0]),
                    }
                    let distance = labels[to.index()].wrapping_sub(here + bytes).to_le_bytes();
                    code.extend_from_slice(&distance[..if is_long { 4 } else { 1 }]);
                }
            }
        }
        code.extend_from_slice(&self.out.code[copied..]);
        Compiled { code, ..self.out }
    }
}
