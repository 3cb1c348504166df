//! Turns allocated steps into code: picks each instruction's form now that its registers are known.

mod assembler;
mod calls;
mod encode;
mod frame;
mod print;
#[cfg(test)]
mod tests;

pub use frame::available;

use crate::inst::{Base, Condition, Form, Inst, Masking, RDX, RSP, vector_load, vector_store};
use crate::table::{Code, Traits};
use assembler::Assembler;
use calls::{Pad, is_tail_call};
use encode::{Address, Anchor, Asm, MEMORY};
use frame::FrameLayout;
use lanec_codegen::{Allocated, Compiled, FrameOptions, Home, Label, Step};
use lanec_lir::{CallId, Class, Function, Op, Register, SlotId, Ty};
use lanec_target::Target;

/// `None` if the frame needs a pointer and the function has used every register that could be one.
pub fn emit(
    function: &Function,
    allocated: Allocated<Inst>,
    target: &Target,
    options: &FrameOptions,
) -> Option<Compiled> {
    let steps = &allocated.steps[..];
    let has_calls = allocated.frame.has_calls
        && (0..steps.len())
            .any(|at| has_form(&steps[at], Form::Call) && !is_tail_call(function, options, &steps[at..]));
    let layout = FrameLayout::new(target, function, options, &allocated.frame, has_calls)?;
    let out = Assembler::new(target, &function.symbols, options.label_prefix, allocated.label_count, steps.len());
    let uses_upper_halves = steps.iter().any(is_wide_step) || receives_wide_vector(function);
    let mut emitter = Emitter {
        function,
        allocated: &allocated,
        options,
        layout,
        out,
        pads: Vec::new(),
        on_damaged_canary: None,
        uses_upper_halves,
        upper_halves_are_clear: false,
        flags_describe: None,
        spills: 0,
    };
    emitter.enter();
    let mut rest = steps;
    while !rest.is_empty() {
        rest = &rest[emitter.step(rest)..];
    }
    emitter.add_cold_code();
    let (spills, compiled) = (emitter.spills, emitter.out.finish());
    Some(Compiled { pool: allocated.pool, spills, ..compiled })
}

fn has_form(step: &Step<Inst>, form: Form) -> bool {
    matches!(step, Step::Inst { op, .. } if op.form == form)
}

fn is_wide_step(step: &Step<Inst>) -> bool {
    match step {
        Step::Inst { op, .. } | Step::Constant { op, .. } => op.width > 16 && op.form != Form::Zeros,
        Step::Move { bytes, .. } | Step::Reload { bytes, .. } => *bytes > 16,
        _ => false,
    }
}

fn is_wide(ty: Ty) -> bool {
    ty.class == Class::Vector && ty.bytes() > 16
}

fn receives_wide_vector(function: &Function) -> bool {
    let entry = function.blocks[0].insts.iter().map(|&value| &function[value]);
    entry.take_while(|inst| matches!(inst.op, Op::Param(_))).any(|inst| is_wide(inst.ty))
        || function.calls.iter().any(|call| call.results.iter().any(|&(_, ty)| is_wide(ty)))
}

struct Emitter<'a> {
    function: &'a Function,
    allocated: &'a Allocated<Inst>,
    options: &'a FrameOptions<'a>,
    layout: FrameLayout,
    out: Assembler<'a>,
    pads: Vec<Pad>,
    on_damaged_canary: Option<Label>,
    uses_upper_halves: bool,
    /// Whether nothing wide has run since the last `vzeroupper`.
    upper_halves_are_clear: bool,
    /// The register, with its width, that the zero and sign flags describe.
    flags_describe: Option<(u8, u8)>,
    spills: u32,
}

/// An instruction's operands: a register or [`MEMORY`] for each, with an address's registers gathered.
struct Operands {
    at: [u8; 8],
    address: Address,
}

impl Emitter<'_> {
    /// Emits the first of `steps`, and says how many that took care of.
    #[inline]
    fn step(&mut self, steps: &[Step<Inst>]) -> usize {
        match steps[0] {
            Step::Inst { ref op, ref places } => {
                let places = self.allocated.places(places);
                match op.form {
                    Form::Call => return self.call(CallId(op.immediate as u32), places, steps),
                    Form::Return => self.leave(steps.len() == 1),
                    Form::StackAllocate => {
                        self.allocate_stack(register(places.first()), register(places.last()), op.immediate as u32);
                    }
                    Form::StackSave => self.emit(&Asm::new(Code::Mov, 8, &[register(places.first()), RSP])),
                    Form::StackRestore => self.emit(&Asm::new(Code::Mov, 8, &[RSP, register(places.first())])),
                    _ => self.inst(op, places),
                }
            }
            Step::Branch { op, negated, to, .. } => {
                self.out.jump(Some(Condition(op.immediate as u8 ^ u8::from(negated))), to)
            }
            Step::Jump(to) => self.out.jump(None, to),
            Step::Label { label, starts_loop } => {
                if starts_loop {
                    self.out.align_loop();
                }
                self.out.bind(label);
                (self.upper_halves_are_clear, self.flags_describe) = (false, None);
            }
            Step::Move { to, from, bytes } => self.copy(to, from.number, bytes),
            Step::Spill { slot, from, bytes } => {
                let (code, width) = match from.class {
                    Class::Int => (Code::MovStore, bytes),
                    Class::Vector => vector_store(bytes),
                    Class::Mask => (Code::KmovqStore, 16),
                };
                self.spills += 1;
                self.emit(&Asm::new(code, width, &[MEMORY, from.number]).at(self.slot(slot)));
            }
            Step::Reload { to, slot, bytes } => {
                let (code, width) = match to.class {
                    Class::Int => (Code::Mov, bytes),
                    Class::Vector => vector_load(bytes),
                    Class::Mask => (Code::Kmovq, 16),
                };
                self.spills += 1;
                self.emit(&Asm::new(code, width, &[to.number, MEMORY]).at(self.slot(slot)));
            }
            Step::Constant { ref op, to, flags_are_free } => match op.form {
                Form::Number => self.number(op, to.number, flags_are_free),
                Form::Zeros => self.zeros(to),
                Form::Ones => self.ones(to, op.width),
                _ if to.class == Class::Vector => self.pooled(op, to, steps),
                _ => self.inst(op, &[Home::Register(to.number)]),
            },
        }
        1
    }

    #[inline]
    fn emit(&mut self, asm: &Asm) {
        let row = asm.code.row();
        self.upper_halves_are_clear &= asm.width <= 16;
        if row.is(Traits::TESTS_RESULT) {
            self.flags_describe = Some((asm.registers[0], asm.width));
        } else if row.args.first().is_none_or(|first| first.class != Class::Vector) || is_vector_test(asm.code) {
            self.flags_describe = None;
        }
        self.out.emit(asm);
    }

    fn slot(&self, slot: SlotId) -> Address {
        self.layout.local(self.allocated.frame.offsets[slot.index()] as i32)
    }

    #[inline]
    fn operands(&mut self, op: &Inst, places: &[Home]) -> Operands {
        let mut operands = Operands { at: [0; 8], address: Address::at(0, 0) };
        let mut places = places.iter();
        for (position, at) in (0..).zip(&mut operands.at) {
            *at = MEMORY;
            if position == op.memory_at {
                operands.address = self.address(op, &mut places);
                continue;
            }
            match places.next() {
                Some(&Home::Register(number)) => *at = number,
                Some(&Home::Slot(slot)) => {
                    self.spills += 1;
                    operands.address = self.slot(slot);
                }
                Some(&Home::Constant(index)) => {
                    operands.address = self.address(&self.allocated.constants[index as usize], &mut [].iter());
                }
                None => {
                    *at = 0;
                    break;
                }
            }
        }
        operands
    }

    #[inline]
    fn address(&self, op: &Inst, places: &mut std::slice::Iter<'_, Home>) -> Address {
        let anchored = |anchor| Address { anchor, ..Address::at(0, 0) };
        let start = match op.base {
            Base::Register => Address::at(register(places.next()), 0),
            Base::Slot(slot) => self.slot(slot),
            Base::Incoming => self.layout.incoming(),
            Base::Outgoing => Address::at(RSP, 0),
            Base::None => anchored(Anchor::None),
            Base::Pool => anchored(Anchor::Pool),
            Base::Symbol(symbol) => anchored(Anchor::Symbol(symbol)),
            Base::Got(symbol) => anchored(Anchor::Got(symbol)),
        };
        let index = if op.scale == 0 { 0 } else { register(places.next()) };
        Address { index, scale: op.scale, displacement: start.displacement + op.displacement, ..start }
    }

    #[inline]
    fn inst(&mut self, op: &Inst, places: &[Home]) {
        let Operands { at, address } = self.operands(op, places);
        let row = op.code.row();
        let mut asm = Asm {
            code: op.code,
            width: op.width,
            registers: [at[0], at[1], at[2], at[3]],
            address,
            immediate: op.immediate.into(),
            mask: if op.masking == Masking::None { 0 } else { at[row.args.len() + usize::from(row.is(Traits::TIED))] },
            zeroing: op.masking == Masking::Zero,
            broadcast: op.broadcast,
            rounding: op.rounding,
            order: 0,
        };
        let [to, a, b, c] = asm.registers;
        match op.form {
            Form::Plain if row.is(Traits::FMA) => {
                // 132 is `to * rm + vvvv`, 213 is `vvvv * to + rm`, and 231 is `vvvv * rm + to`.
                let other = if a == to { b } else { a };
                (asm.order, asm.registers) = match () {
                    () if a != to && b != to && a == MEMORY => (2, [to, b, a, 0]),
                    () if a != to && b != to => (2, [to, a, b, 0]),
                    () if other == MEMORY => (0, [to, c, other, 0]),
                    () => (1, [to, other, c, 0]),
                };
            }
            Form::Plain if op.code == Code::Cmov && a != to => {
                (asm.immediate, asm.registers) = (asm.immediate ^ 1, [to, a, 0, 0]);
            }
            Form::Plain if row.is(Traits::TIED) => asm.registers = [to, if a == to { b } else { a }, c, 0],
            // A low register in rm allows the two-byte VEX prefix.
            Form::Plain if row.is(Traits::COMMUTES) && (a == MEMORY || a < 8 && b != MEMORY && b >= 8) => {
                asm.registers = [to, b, a, 0];
            }
            Form::Unmerged => asm.registers = [to, to, a, 0],
            Form::Sum => asm = sum(asm),
            Form::TestResult if self.flags_describe == Some((to, op.width)) => return,
            Form::TestResult => asm.registers = [to, to, 0, 0],
            Form::PermuteTwo if a == to => asm.registers = [to, b, c, 0],
            Form::PermuteTwo => {
                asm.code = Code::ALL[op.code as usize + (Code::Permi2b as usize - Code::Permt2b as usize)];
                asm.registers = [to, a, c, 0];
            }
            Form::Divide => self.emit(&match (op.code, op.width) {
                (Code::Div, _) => Asm::new(Code::Xor, 4, &[RDX, RDX]),
                (_, 4) => Asm::new(Code::Cltd, 8, &[]),
                _ => Asm::new(Code::Cqto, 8, &[]),
            }),
            Form::MoveIf => {
                let (past, condition) = (self.out.new_label(), Condition(op.immediate as u8));
                let (stays, other) = if a == to { (condition.negated(), b) } else { (condition, a) };
                self.out.jump(Some(stays), past);
                self.emit(&Asm::new(op.code, op.width, &[to, other]));
                return self.out.bind(past);
            }
            Form::Locked => {
                self.emit(&Asm::new(Code::Lock, 8, &[]));
                asm.registers = [MEMORY, at[usize::from(op.memory_at) - 1], 0, 0];
            }
            Form::Indexed { has_mask } => asm = self.indexed(asm, at, has_mask),
            _ => {}
        }
        asm.registers[row.args.len().max(2)..].fill(0);
        self.emit(&asm);
    }

    /// Prepares the registers that a gather or a scatter destroys.
    fn indexed(&mut self, asm: Asm, [data, scratch, _, mask, kept, ..]: [u8; 8], has_mask: bool) -> Asm {
        let row = asm.code.row();
        let class = if row.is(Traits::EVEX) { Class::Mask } else { Class::Vector };
        let (mask_register, data_register) = (Register { class, number: scratch }, vector(data));
        if has_mask {
            self.copy(mask_register, mask, asm.width);
        } else {
            self.ones(mask_register, asm.width);
        }
        let is_gather = row.rm == 1;
        if is_gather && has_mask {
            self.copy(data_register, kept, asm.width);
        } else if is_gather {
            self.zeros(data_register);
        }
        let registers = if is_gather { [data, MEMORY, scratch, 0] } else { [MEMORY, data, 0, 0] };
        Asm { registers, mask: if class == Class::Mask { scratch } else { 0 }, ..asm }
    }

    fn copy(&mut self, to: Register, from: u8, bytes: u8) {
        let (code, width) = match to.class {
            Class::Int => (Code::Mov, bytes),
            Class::Vector => (Code::Movaps, bytes.max(16)),
            Class::Mask => (Code::Kmovq, 16),
        };
        self.emit(&Asm::new(code, width, &[to.number, from]));
    }

    /// Copies the constant if it has just been loaded, as for a tile's accumulators. `rest` begins with this step.
    fn pooled(&mut self, op: &Inst, to: Register, rest: &[Step<Inst>]) {
        let done = &self.allocated.steps[..self.allocated.steps.len() - rest.len()];
        let mut overwritten = 0_u32;
        for step in done.iter().rev().take(4) {
            let Step::Constant { op: earlier, to: Register { number, .. }, .. } = step else { break };
            if earlier == op && overwritten & 1 << number == 0 {
                return self.copy(to, *number, op.width);
            }
            overwritten |= 1 << number;
        }
        self.inst(op, &[Home::Register(to.number)]);
    }

    fn number(&mut self, op: &Inst, to: u8, flags_are_free: bool) {
        let number = i64::from(op.displacement) << 32 | i64::from(op.immediate as u32);
        self.emit(&match number {
            0 if flags_are_free => Asm::new(Code::Xor, 4, &[to, to]),
            0..=0xFFFF_FFFF => Asm::new(Code::MovImm32, 4, &[to]).immediate(number),
            -0x8000_0000..0 => Asm::new(Code::MovImm, 8, &[to]).immediate(number),
            _ => Asm::new(Code::MovImm64, 8, &[to]).immediate(number),
        });
    }

    fn zeros(&mut self, to: Register) {
        let (code, width) = if to.class == Class::Mask { (Code::Kxorq, 32) } else { (Code::Xorps, 16) };
        self.emit(&Asm::new(code, width, &[to.number; 3]));
    }

    fn ones(&mut self, to: Register, width: u8) {
        self.emit(&match to.class {
            Class::Mask => Asm::new(Code::Kxnorq, 32, &[to.number, 0, 0]),
            _ if width == 64 || to.number >= 16 => Asm::new(Code::Pternlogd, width, &[to.number; 3]).immediate(0xFF),
            _ => Asm::new(Code::Pcmpeqd, width, &[to.number; 3]),
        });
    }
}

fn vector(number: u8) -> Register {
    Register { class: Class::Vector, number }
}

#[inline]
fn register(place: Option<&Home>) -> u8 {
    let Some(&Home::Register(number)) = place else { unreachable!("an address is made of registers") };
    number
}

fn is_vector_test(code: Code) -> bool {
    matches!(code, Code::Ucomiss | Code::Ucomisd | Code::Ptest | Code::Testps | Code::Testpd)
}

fn sum(asm: Asm) -> Asm {
    let [to, a, b, _] = asm.registers;
    let lea = |address| Asm::new(Code::Lea, asm.width, &[to, MEMORY]).at(address);
    match asm.code {
        // -128 fits in a byte, where 128 does not.
        Code::AddImm if a == to && asm.immediate == 128 => Asm::new(Code::SubImm, asm.width, &[to]).immediate(-128),
        Code::AddImm if a == to => asm,
        Code::AddImm => lea(Address::at(a, asm.immediate as i32)),
        _ if a == to || b == to => Asm::new(Code::Add, asm.width, &[to, if a == to { b } else { a }]),
        _ => lea(Address { index: b, scale: 1, ..Address::at(a, 0) }),
    }
}
