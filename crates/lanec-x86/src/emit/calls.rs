//! The steps that involve the frame or the caller: entry, calls, landing pads, returns, and a stack that grows.

use super::assembler::Assembler;
use super::encode::{Address, Anchor, Asm, MEMORY};
use super::frame::{PAGE, touch_stack};
use super::{Emitter, has_form, is_wide, register};
use crate::inst::{Condition, Form, Inst, R11, RAX, RDX, RSP};
use crate::table::Code;
use lanec_codegen::{Canary, CanarySource, FrameOptions, Home, Invoke, Label, Step};
use lanec_lir::{CallId, Function, Register, Slot, SymbolId, Ty};

const RCX: u8 = 1;

/// A landing pad that is still to be written. It hands the exception to the code at `resume`.
pub(super) struct Pad {
    pad: Label,
    resume: Label,
    exception: u8,
    selector: u8,
}

/// Whether the call that begins `steps` can be a jump: nothing is left to do, and it can't be using this frame.
pub(super) fn is_tail_call(function: &Function, options: &FrameOptions, steps: &[Step<Inst>]) -> bool {
    let [Step::Inst { op, .. }, next, ..] = steps else { return false };
    let call = &function.calls[op.immediate as usize];
    has_form(next, Form::Return)
        && call.callee.is_some()
        && call.landing.is_none()
        && call.preserved == function.preserved
        && !options.avoids_tail_calls
        && options.canary.is_none()
        && function.slots.is_empty()
        && !function.moves_stack
        && function.outgoing.is_none_or(|outgoing| outgoing.bytes == 0)
}

impl Emitter<'_> {
    pub(super) fn enter(&mut self) {
        self.mark_target();
        self.layout.prologue(&mut self.out);
        if let Some(canary) = self.options.canary {
            self.load_canary(canary);
            self.out.emit(&Asm::new(Code::MovStore, 8, &[MEMORY, R11]).at(self.layout.canary()));
        }
    }

    fn mark_target(&mut self) {
        if self.options.marks_targets {
            self.out.verbatim(&[0xF3, 0x0F, 0x1E, 0xFA], format_args!("endbr64"));
        }
    }

    /// Into `r11`, which holds no argument and no result.
    fn load_canary(&mut self, canary: Canary) {
        let load = |anchor| Asm::new(Code::Mov, 8, &[R11, MEMORY]).at(Address { anchor, ..Address::at(0, 0) });
        match canary.source {
            CanarySource::Thread(offset) => {
                let bytes = [&[0x64, 0x4C, 0x8B, 0x1C, 0x25][..], &offset.to_le_bytes()].concat();
                self.out.verbatim(&bytes, format_args!("movq %fs:{offset}, %r11"));
            }
            CanarySource::Global(symbol) if self.function.symbols[symbol.index()].is_near => {
                self.out.emit(&load(Anchor::Symbol(symbol)));
            }
            CanarySource::Global(symbol) => {
                self.out.emit(&load(Anchor::Got(symbol)));
                self.out.emit(&load(Anchor::Register(R11)));
            }
        }
    }

    /// Whether no code follows an epilogue that is the last of the steps.
    fn ends_with_steps(&self) -> bool {
        self.pads.is_empty() && self.options.canary.is_none()
    }

    pub(super) fn leave(&mut self, is_last_step: bool) {
        self.clear_upper_halves(&self.function.returned_in);
        if let Some(canary) = self.options.canary {
            let damaged = *self.on_damaged_canary.get_or_insert_with(|| self.out.new_label());
            self.load_canary(canary);
            self.out.emit(&Asm::new(Code::Cmp, 8, &[R11, MEMORY]).at(self.layout.canary()));
            self.out.jump(Some(Condition::NOT_EQUAL), damaged);
        }
        let is_last = is_last_step && self.ends_with_steps();
        self.layout.epilogue(&mut self.out, is_last, |out| out.emit(&Asm::new(Code::Ret, 8, &[])));
    }

    /// Spares SSE code elsewhere the cost of dirty upper halves, unless they carry some of `passed`.
    fn clear_upper_halves(&mut self, passed: &[(Register, Ty)]) {
        if self.uses_upper_halves && !self.upper_halves_are_clear && !passed.iter().any(|&(_, ty)| is_wide(ty)) {
            self.emit(&Asm::new(Code::Zeroupper, 16, &[]));
            self.upper_halves_are_clear = true;
        }
    }

    /// Says how many of `steps` it took care of.
    pub(super) fn call(&mut self, id: CallId, places: &[Home], steps: &[Step<Inst>]) -> usize {
        let call = &self.function.calls[id.index()];
        self.clear_upper_halves(&call.arguments);
        self.upper_halves_are_clear &= !call.results.iter().any(|&(_, ty)| is_wide(ty));
        self.flags_describe = None;
        if let Some(symbol) = call.callee.filter(|_| is_tail_call(self.function, self.options, steps)) {
            let is_last = steps.len() == 2 && self.ends_with_steps();
            self.layout.epilogue(&mut self.out, is_last, |out: &mut Assembler<'_>| out.call(symbol, true));
            return 2;
        }
        let (Some(_), [.., (exception, _), (selector, _)]) = (&call.landing, &call.results[..]) else {
            self.transfer(call.callee, places);
            return 1;
        };
        let [start, end, pad, resume] = [(); 4].map(|()| self.out.new_label());
        self.out.bind(start);
        self.transfer(call.callee, places);
        self.out.bind(end);
        self.out.emit(&Asm::new(Code::Xor, 4, &[exception.number; 2]));
        self.out.bind(resume);
        self.out.note_invoke(Invoke::new(id, [start, end, pad]));
        self.pads.push(Pad { pad, resume, exception: exception.number, selector: selector.number });
        1
    }

    fn transfer(&mut self, callee: Option<SymbolId>, places: &[Home]) {
        match callee {
            Some(symbol) => self.out.call(symbol, false),
            None => self.out.emit(&Asm::new(Code::CallIndirect, 8, &[register(places.first())])),
        }
    }

    /// Writes the code that only exceptions and damage reach.
    pub(super) fn add_cold_code(&mut self) {
        for Pad { pad, resume, exception, selector } in std::mem::take(&mut self.pads) {
            self.out.bind(pad);
            self.mark_target();
            self.out.emit(&Asm::new(Code::Mov, 8, &[exception, RAX]));
            self.out.emit(&Asm::new(Code::Mov, 8, &[selector, RDX]));
            self.out.jump(None, resume);
        }
        if let Some((label, canary)) = self.on_damaged_canary.zip(self.options.canary) {
            self.out.bind(label);
            // Only Microsoft's function reads it.
            self.out.emit(&Asm::new(Code::Mov, 8, &[RCX, MEMORY]).at(self.layout.canary()));
            self.out.call(canary.on_damage, false);
            self.out.emit(&Asm::new(Code::Ud2, 8, &[]));
        }
    }

    /// Puts `bytes` on the stack, with new room for outgoing arguments below them, and touches each page on the way.
    pub(super) fn allocate_stack(&mut self, to: u8, bytes: u8, align: u32) {
        let outgoing = self.function.outgoing.unwrap_or(Slot { bytes: 0, align: 16 });
        let stack_align = outgoing.align.max(16);
        let room = outgoing.bytes.next_multiple_of(stack_align);
        self.out.emit(&Asm::new(Code::Mov, 8, &[to, RSP]));
        self.out.emit(&Asm::new(Code::Sub, 8, &[to, bytes]));
        self.out.emit(&Asm::new(Code::AndImm, 8, &[to]).immediate(-i64::from(align.max(stack_align))));
        if room > 0 {
            self.out.emit(&Asm::new(Code::SubImm, 8, &[to]).immediate(room));
        }
        let again = self.out.new_label();
        self.out.bind(again);
        self.out.emit(&touch_stack());
        self.out.emit(&Asm::new(Code::SubImm, 8, &[RSP]).immediate(PAGE));
        self.out.emit(&Asm::new(Code::Cmp, 8, &[RSP, to]));
        self.out.jump(Some(Condition::ABOVE), again);
        self.out.emit(&Asm::new(Code::Mov, 8, &[RSP, to]));
        self.out.emit(&touch_stack());
        if room > 0 {
            self.out.emit(&Asm::new(Code::AddImm, 8, &[to]).immediate(room));
        }
        self.flags_describe = None;
    }
}
