//! The steps that involve the frame or the caller: entry, calls, landing pads, returns, and a stack that grows.

use super::frame::PAGE;
use super::{Emitter, Line, Link, numbered, padded};
use crate::isa::immediate::bitmask;
use crate::isa::{Code, Condition, Extend, SP, ZR};
use lanec_codegen::{Canary, CanarySource, Home, Invoke, Label};
use lanec_lir::{CallId, Class, Slot};

/// Neither holds an argument or a result.
const SECRET: u8 = 9;
const FOUND: u8 = 10;

/// The operands of `hint`, which older cores take as `nop`.
pub(super) const PACIASP: u8 = 25;
pub(super) const AUTIASP: u8 = 29;
const BTI_C: u8 = 34;
const BTI_J: u8 = 36;

/// A landing pad that is still to be written. It hands the exception to the code at `resume`.
pub(super) struct Pad {
    pad: Label,
    resume: Label,
    exception: u8,
    selector: u8,
}

impl Emitter<'_> {
    pub(super) fn enter(&mut self) {
        // `paciasp` marks a target too.
        if self.options.marks_targets && !self.frame.signs_return {
            self.lines.push(Line::Hint(BTI_C));
        }
        self.prologue();
        if let Some(canary) = self.options.canary {
            self.load_secret(canary);
            self.access_canary(Code::Str, SECRET);
        }
    }

    fn load_secret(&mut self, canary: Canary) {
        let CanarySource::Global(symbol) = canary.source else { unreachable!("only x86 has segments") };
        self.address(SECRET, symbol);
        self.put(Code::Ldr.x(), [SECRET; 2]);
    }

    fn access_canary(&mut self, code: Code, register: u8) {
        self.any(code.x().imm(self.frame.canary_offset), padded([register, self.frame.base]));
    }

    pub(super) fn leave(&mut self, is_last_step: bool) {
        if let Some(canary) = self.options.canary {
            let damaged = self.on_damaged_canary.unwrap_or_else(|| self.new_label());
            self.on_damaged_canary = Some(damaged);
            self.load_secret(canary);
            self.access_canary(Code::Ldr, FOUND);
            self.put(Code::Cmp.x(), [SECRET, FOUND]);
            self.linked(Code::BCond.x().aux(Condition::Ne as u8), [], Link::Label(damaged));
        }
        self.epilogue(is_last_step && self.pads.is_empty() && self.options.canary.is_none());
    }

    pub(super) fn call(&mut self, id: CallId, places: &[Home]) {
        let call = &self.function.calls[id.index()];
        let transfer = |this: &mut Self| match call.callee {
            Some(symbol) => this.linked(Code::Bl.x(), [], Link::Symbol(symbol)),
            None => this.linked(Code::Blr.x(), numbered(&places[places.len() - 1..], 0), Link::None),
        };
        let (Some(_), [.., (exception, _), (selector, _)]) = (&call.landing, &call.results[..]) else {
            return transfer(self);
        };
        let [start, end, pad, resume] = [(); 4].map(|()| self.new_label());
        self.bind(start);
        transfer(self);
        self.bind(end);
        self.number(exception.number, 0);
        self.bind(resume);
        self.invokes.push(Invoke::new(id, [start, end, pad]));
        self.pads.push(Pad { pad, resume, exception: exception.number, selector: selector.number });
    }

    /// Writes the code that only exceptions and damage reach.
    pub(super) fn add_cold_code(&mut self) {
        for Pad { pad, resume, exception, selector } in std::mem::take(&mut self.pads) {
            self.bind(pad);
            if self.options.marks_targets {
                self.lines.push(Line::Hint(BTI_J));
            }
            self.copy(Class::Int, exception, 0);
            self.copy(Class::Int, selector, 1);
            self.linked(Code::B.x(), [], Link::Label(resume));
        }
        if let Some((label, canary)) = self.on_damaged_canary.zip(self.options.canary) {
            self.bind(label);
            self.linked(Code::Bl.x(), [], Link::Symbol(canary.on_damage));
            self.put(Code::Brk.x().imm(1), []);
        }
    }

    /// Puts `bytes` on the stack, with new room for outgoing arguments below them, and touches each page on the way.
    pub(super) fn allocate_stack(&mut self, to: u8, bytes: u8, align: u32) {
        let outgoing = self.function.outgoing.unwrap_or(Slot { bytes: 0, align: 16 });
        let stack_align = outgoing.align.max(16);
        let room = outgoing.bytes.next_multiple_of(stack_align) as i32;
        let mask = bitmask(u64::from(align.max(stack_align)).wrapping_neg(), 3).expect("a run of ones");
        self.put(Code::SubExtended.x().aux(Extend::Uxtx as u8), [to, SP, bytes]);
        self.put(Code::AndImm.x().imm(mask), [to, to]);
        if room > 0 {
            self.add_offset(to, to, -room);
        }
        let again = self.new_label();
        self.bind(again);
        self.put(Code::Ldr.x(), [ZR, SP]);
        self.add_offset(SP, SP, -PAGE);
        self.put(Code::CmpExtended.x().aux(Extend::Uxtx as u8), [SP, to]);
        self.linked(Code::BCond.x().aux(Condition::Hi as u8), [], Link::Label(again));
        self.add_offset(SP, to, 0);
        self.put(Code::Ldr.x(), [ZR, SP]);
        if room > 0 {
            self.add_offset(to, to, room);
        }
    }
}
