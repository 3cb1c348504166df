//! Turns allocated steps into lines of machine code.

mod calls;
mod frame;
mod layout;
mod merge;
mod sequence;

pub use frame::available;

use crate::isa::immediate::{arithmetic, is_access_offset, is_pair_offset, materialized};
use crate::isa::{Code, Extend, Field, Inst, Mode, Registers, SP, ZR};
use crate::op::{Area, FAR_BASE, Op, SCRATCH};
use calls::Pad;
use frame::FrameLayout;
use lanec_codegen::{Allocated, Compiled, DwarfRule, FrameOptions, Home, Invoke, Label, Step};
use lanec_lir::{Class, Function, Register, SlotId, SymbolId};
use lanec_target::Target;

/// What an instruction refers to.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    None,
    Label(Label),
    Symbol(SymbolId),
    Got(SymbolId),
    Pool(u32),
}

#[derive(Clone, Copy)]
enum Line {
    Inst(Inst, Registers, Link),
    Label(Label),
    AlignLoop,
    Hint(u8),
    Unwind(DwarfRule),
}

struct Emitter<'a> {
    function: &'a Function,
    allocated: &'a Allocated<Op>,
    options: &'a FrameOptions<'a>,
    frame: FrameLayout,
    invokes: Vec<Invoke>,
    pads: Vec<Pad>,
    on_damaged_canary: Option<Label>,
    lines: Vec<Line>,
    label_count: u32,
    /// The register and the offset whose sum is in [`FAR_BASE`].
    far_base: Option<(u8, i32)>,
}

pub fn emit(function: &Function, mut allocated: Allocated<Op>, target: &Target, options: &FrameOptions) -> Compiled {
    let pool = std::mem::take(&mut allocated.pool);
    let mut emitter = Emitter {
        function,
        allocated: &allocated,
        options,
        frame: FrameLayout::new(function, options, &allocated.frame),
        invokes: Vec::new(),
        pads: Vec::new(),
        on_damaged_canary: None,
        lines: Vec::with_capacity(allocated.steps.len() + 16),
        label_count: allocated.label_count,
        far_base: None,
    };
    emitter.enter();
    let is_spill = |step: &Step<Op>| matches!(step, Step::Spill { .. } | Step::Reload { .. });
    let mut spills = 0;
    for (index, step) in allocated.steps.iter().enumerate() {
        emitter.step(step, index + 1 == allocated.steps.len());
        if is_spill(step) {
            spills += 1;
            if allocated.steps[..index].last().is_some_and(is_spill) {
                merge::pair_last(&mut emitter.lines);
            }
        }
    }
    emitter.add_cold_code();
    let compiled = layout::assemble(emitter, target.system.object_format());
    Compiled { pool, spills, ..compiled }
}

fn padded<const N: usize>(given: [u8; N]) -> Registers {
    std::array::from_fn(|index| given.get(index).copied().unwrap_or(ZR))
}

/// The registers of `places`, with register 31 at each position in `zeros`.
fn numbered(places: &[Home], zeros: u8) -> Registers {
    let mut registers = padded([]);
    let mut position = 0;
    for place in places {
        let Home::Register(number) = *place else { unreachable!("no operand may be in memory") };
        position += (u32::from(zeros) >> position).trailing_ones();
        registers[position as usize] = number;
        position += 1;
    }
    registers
}

/// The conditional jump that is taken when this one is not.
fn opposite(jump: Inst) -> Inst {
    let code = match jump.code {
        Code::Cbz => Code::Cbnz,
        Code::Cbnz => Code::Cbz,
        Code::Tbz => Code::Tbnz,
        Code::Tbnz => Code::Tbz,
        _ => return jump.aux(jump.aux ^ 1),
    };
    Inst { code, ..jump }
}

impl Emitter<'_> {
    fn step(&mut self, step: &Step<Op>, is_last: bool) {
        match *step {
            Step::Inst { op: Op::Return, .. } => self.leave(is_last),
            Step::Inst { op, ref places } => self.op(op, self.allocated.places(places)),
            Step::Constant { op, to, .. } => self.op(op, &[Home::Register(to.number)]),
            Step::Branch { op, ref places, negated, to } => {
                let Op::Inst { inst, zeros } = op else { unreachable!("a branch is one instruction") };
                let registers = numbered(self.allocated.places(places), zeros);
                self.lines.push(Line::Inst(if negated { opposite(inst) } else { inst }, registers, Link::Label(to)));
            }
            Step::Jump(to) => self.linked(Code::B.x(), [], Link::Label(to)),
            Step::Label { label, starts_loop } => {
                if starts_loop {
                    self.lines.push(Line::AlignLoop);
                }
                self.bind(label);
            }
            Step::Move { to, from, .. } => self.copy(to.class, to.number, from.number),
            Step::Spill { slot, from, bytes } => self.slot_access([Code::Str, Code::StrVector], from, slot, bytes),
            Step::Reload { to, slot, bytes } => self.slot_access([Code::Ldr, Code::LdrVector], to, slot, bytes),
        }
    }

    fn op(&mut self, op: Op, places: &[Home]) {
        let first = || numbered(places, 0)[0];
        match op {
            Op::Inst { inst, zeros } => self.any(inst, numbered(places, zeros)),
            Op::Local { inst, zeros, area } => self.local(inst, numbered(places, zeros), area),
            Op::Exclusive { access, size } => self.exclusive(access, size, numbered(places, 0)),
            Op::Number(number) => self.number(first(), number),
            Op::FromNumber { inst, number } => {
                self.number(SCRATCH, number);
                self.put(inst, [first(), SCRATCH]);
            }
            Op::Pool { offset, size } => {
                self.linked(Code::Adrp.x(), [SCRATCH], Link::Pool(offset));
                self.linked(Code::LdrVector.sized(size).mode(Mode::Symbol), [first(), SCRATCH], Link::Pool(offset));
            }
            Op::Address(symbol) => self.address(first(), symbol),
            Op::Call(call) => self.call(call, places),
            Op::StackAllocate { align } => self.allocate_stack(first(), numbered(places, 0)[1], align),
            Op::StackSave => self.add_offset(first(), SP, 0),
            Op::StackRestore => self.add_offset(SP, first(), 0),
            _ => unreachable!("{op:?} is a step of its own"),
        }
    }

    fn address(&mut self, to: u8, symbol: SymbolId) {
        let (low_bits, link) = if self.function.symbols[symbol.index()].is_near {
            (Code::AddSymbol.x(), Link::Symbol(symbol))
        } else {
            (Code::Ldr.x().mode(Mode::Symbol), Link::Got(symbol))
        };
        self.linked(Code::Adrp.x(), [to], link);
        self.linked(low_bits, [to; 2], link);
    }

    /// An instruction as selection leaves it, which may need another form or a nearer base.
    #[inline]
    fn any(&mut self, inst: Inst, registers: Registers) {
        let fits = match inst.form().fields.last() {
            _ if inst.mode != Mode::Offset => true,
            Some(Field::Address) => is_access_offset(inst.imm, inst.size),
            Some(Field::PairAddress) => is_pair_offset(inst.imm, inst.size),
            _ => true,
        };
        match (inst.code, registers) {
            (Code::Bsl, [to, mask, if_true, if_false, ..]) if to != mask => {
                let (code, other) = if to == if_false { (Code::Bit, if_true) } else { (Code::Bif, if_false) };
                self.put(Inst { code, ..inst }, [to, to, other, mask]);
            }
            _ if fits => self.push(inst, registers),
            _ => self.far_access(inst, registers),
        }
    }

    fn far_access(&mut self, inst: Inst, mut registers: Registers) {
        let base = &mut registers[inst.operand_count() - 1];
        let is_pair = inst.form().fields.last() == Some(&Field::PairAddress);
        let fits =
            |offset| if is_pair { is_pair_offset(offset, inst.size) } else { is_access_offset(offset, inst.size) };
        let near = self.far_base.filter(|&(register, _)| register == *base).map(|(_, offset)| offset);
        let mut choices = near.into_iter().chain((inst.imm >= 4096).then_some(inst.imm & !0xfff));
        let start = choices.find(|&start| inst.imm.checked_sub(start).is_some_and(fits)).unwrap_or(inst.imm);
        if near != Some(start) {
            self.add_offset(FAR_BASE, *base, start);
            self.far_base = Some((*base, start));
        }
        *base = FAR_BASE;
        self.push(inst.imm(inst.imm - start), registers);
    }

    fn local(&mut self, inst: Inst, mut registers: Registers, area: Area) {
        let (base, start) = match area {
            Area::Slot(slot) => (self.frame.base, self.allocated.frame.offsets[slot.index()] as i32),
            Area::Outgoing => (SP, 0),
            Area::Incoming => self.frame.incoming(),
        };
        let offset = start.wrapping_add(inst.imm);
        if inst.code == Code::AddImm {
            return self.add_offset(registers[0], base, offset);
        }
        registers[inst.operand_count() - 1] = base;
        self.any(inst.imm(offset), registers);
    }

    fn slot_access(&mut self, codes: [Code; 2], register: Register, slot: SlotId, bytes: u8) {
        let inst = codes[usize::from(register.class == Class::Vector)].sized(bytes.ilog2() as u8);
        self.local(inst, padded([register.number]), Area::Slot(slot));
    }

    /// Either register may be the stack pointer.
    fn add_offset(&mut self, to: u8, mut from: u8, offset: i32) {
        if offset.unsigned_abs() >> 24 != 0 {
            self.number(SCRATCH, i64::from(offset) as u64);
            return self.put(Code::AddExtended.x().aux(Extend::Uxtx as u8), [to, from, SCRATCH]);
        }
        let low = offset % 4096;
        for part in [(offset != low).then_some(offset - low), (low != 0 || offset == 0).then_some(low)] {
            if let Some(inst) = part.and_then(|part| arithmetic(part.into(), Code::AddImm, Code::SubImm, 3)) {
                self.put(inst, [to, std::mem::replace(&mut from, to)]);
            }
        }
    }

    fn number(&mut self, to: u8, number: u64) {
        for inst in materialized(number, 3) {
            self.put(inst, [to]);
        }
    }

    fn copy(&mut self, class: Class, to: u8, from: u8) {
        match class {
            Class::Int => self.put(Code::MovGpr.x(), [to, from]),
            _ => self.put(Code::Mov.at(0, true), [to, from]),
        }
    }

    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    fn bind(&mut self, label: Label) {
        self.far_base = None;
        self.lines.push(Line::Label(label));
    }

    fn linked<const N: usize>(&mut self, inst: Inst, registers: [u8; N], link: Link) {
        self.far_base = None;
        self.lines.push(Line::Inst(inst, padded(registers), link));
    }

    fn put<const N: usize>(&mut self, inst: Inst, registers: [u8; N]) {
        self.push(inst, padded(registers));
    }

    #[inline]
    fn push(&mut self, inst: Inst, registers: Registers) {
        if let Some((base, _)) = self.far_base
            && inst.form().fields.first().is_some_and(|field| field.takes_gprs())
            && registers[..inst.form().writes.into()].contains(&base)
        {
            self.far_base = None;
        }
        if !merge::into_earlier(&mut self.lines, inst, &registers) {
            self.lines.push(Line::Inst(inst, registers, Link::None));
        }
    }
}
