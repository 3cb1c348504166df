//! Prologues and epilogues, with their unwind rules.
//!
//! From the top, a frame holds the saved registers, the frame record, the canary and the shared [`Frame`]. A function
//! has a record, with `x29` pointing to it, if it is asked to, makes calls, or moves its stack pointer more than once.

use super::calls::{AUTIASP, PACIASP};
use super::{Emitter, Line, Link};
use crate::isa::immediate::bitmask;
use crate::isa::{Code, Condition, Extend, Mode, SP, ZR};
use crate::op::{FAR_BASE, FRAME_POINTER, LINK};
use lanec_codegen::{Available, DwarfRule, Frame, FrameOptions, members};
use lanec_lir::{Class, Function};
use smallvec::SmallVec;

/// Holds the bottom of the frame in a function whose stack pointer moves.
const BASE: u8 = 19;
pub(super) const PAGE: i32 = 4096;
const UNROLLED_PROBES: i32 = 4;
const DWARF_FIRST_VECTOR: u16 = 64;

/// `x0` to `x15` and `x19` to `x28`, and all vectors. Some systems keep `x18` for themselves.
pub fn available(function: &Function) -> Available {
    let ints = 0x1ff8_ffff & !(u32::from(function.moves_stack) << BASE);
    Available { registers: [ints, u32::MAX, 0], restored_by_unwinder: None }
}

/// One or two registers, in 16 bytes.
#[derive(Clone, Copy)]
struct Saved {
    class: Class,
    first: u8,
    second: Option<u8>,
}

impl Saved {
    fn dwarf(self) -> impl Iterator<Item = u16> {
        let base = if self.class == Class::Int { 0 } else { DWARF_FIRST_VECTOR };
        [self.first].into_iter().chain(self.second).map(move |number| base + u16::from(number))
    }
}

pub struct FrameLayout {
    /// From the lowest address up.
    saved: SmallVec<[Saved; 10]>,
    has_record: bool,
    bytes: i32,
    align: i32,
    /// The register that points to the shared frame.
    pub base: u8,
    pub canary_offset: i32,
    pub signs_return: bool,
}

impl FrameLayout {
    pub fn new(function: &Function, options: &FrameOptions, frame: &Frame) -> Self {
        let bytes = frame.bytes as i32 + if options.canary.is_some() { 16 } else { 0 };
        // The hardware sees to it that the stack is aligned to 16 bytes.
        let align = frame.align.max(options.realigns_stack.unwrap_or(0)) as i32;
        let has_calls = frame.has_calls || options.canary.is_some();
        let has_record =
            has_calls || options.frame_pointer.holds(false) || function.moves_stack || align > 16 || bytes >= PAGE;
        let mut saved = SmallVec::new();
        saved.extend(has_record.then_some(Saved { class: Class::Int, first: FRAME_POINTER, second: Some(LINK) }));
        let ints =
            frame.written[Class::Int as usize] & function.preserved.ints | u32::from(function.moves_stack) << BASE;
        let vectors = frame.written[Class::Vector as usize] & function.preserved.vectors;
        for (class, set) in [(Class::Int, ints), (Class::Vector, vectors)] {
            let mut numbers = members(set);
            while let Some(first) = numbers.next() {
                saved.push(Saved { class, first, second: numbers.next() });
            }
        }
        Self {
            saved,
            has_record,
            bytes,
            align,
            base: if function.moves_stack { BASE } else { SP },
            canary_offset: frame.bytes as i32 + 8,
            signs_return: options.signs_return.holds(has_record),
        }
    }

    fn pushed(&self) -> i32 {
        16 * self.saved.len() as i32
    }

    /// The register and the offset at which the caller's stack arguments begin.
    pub fn incoming(&self) -> (u8, i32) {
        if self.has_record { (FRAME_POINTER, self.pushed()) } else { (SP, self.pushed() + self.bytes) }
    }
}

impl Emitter<'_> {
    pub(super) fn prologue(&mut self) {
        let FrameLayout { has_record, bytes, align, .. } = self.frame;
        let pushed = self.frame.pushed();
        self.toggle_signature(PACIASP);
        for index in 0..self.frame.saved.len() {
            self.transfer([Code::Str, Code::StrVector], index, Mode::PreIndex, -pushed);
            if index == 0 {
                self.cfa(SP, pushed);
            }
            for (register, offset) in self.frame.saved[index].dwarf().zip([0, 8]) {
                self.unwind(DwarfRule::Saved { register, offset: 16 * index as i32 + offset - pushed });
            }
        }
        if has_record {
            self.add_offset(FRAME_POINTER, SP, 0);
            self.cfa(FRAME_POINTER, pushed);
        }
        let rest = bytes - self.probe((bytes + align - 16) / PAGE);
        if let Some(mask) = bitmask(-i64::from(align) as u64, 3).filter(|_| align > 16) {
            self.add_offset(FAR_BASE, SP, -rest);
            self.put(Code::AndImm.x().imm(mask), [SP, FAR_BASE]);
        } else if rest != 0 {
            self.add_offset(SP, SP, -rest);
            if !has_record {
                self.cfa(SP, pushed + bytes);
            }
        }
        if self.frame.base != SP {
            self.add_offset(self.frame.base, SP, 0);
        }
    }

    fn toggle_signature(&mut self, hint: u8) {
        if self.frame.signs_return {
            self.lines.push(Line::Hint(hint));
            self.unwind(DwarfRule::ToggleSignature);
        }
    }

    /// Touches each page of a large frame in turn, so that it can't step over the guard page. Gives the bytes passed.
    fn probe(&mut self, pages: i32) -> i32 {
        let touch_next = |this: &mut Self| {
            this.add_offset(SP, SP, -PAGE);
            this.put(Code::Str.x(), [ZR, SP]);
        };
        if pages <= UNROLLED_PROBES {
            (0..pages).for_each(|_| touch_next(self));
        } else {
            self.add_offset(FAR_BASE, SP, -pages * PAGE);
            let again = self.new_label();
            self.bind(again);
            touch_next(self);
            self.put(Code::CmpExtended.x().aux(Extend::Uxtx as u8), [SP, FAR_BASE]);
            self.linked(Code::BCond.x().aux(Condition::Ne as u8), [], Link::Label(again));
        }
        pages * PAGE
    }

    /// Takes the frame down and returns. The unwind rules are put back if code follows.
    pub(super) fn epilogue(&mut self, is_last: bool) {
        let (pushed, bytes) = (self.frame.pushed(), self.frame.bytes);
        let keeps_rules = !is_last && (pushed + bytes != 0 || self.frame.signs_return);
        if keeps_rules {
            self.unwind(DwarfRule::RememberState);
        }
        if self.frame.has_record {
            if bytes != 0 || self.frame.align > 16 || self.frame.base != SP {
                self.add_offset(SP, FRAME_POINTER, 0);
            }
        } else if bytes != 0 {
            self.add_offset(SP, SP, bytes);
            self.cfa(SP, pushed);
        }
        for index in (0..self.frame.saved.len()).rev() {
            self.transfer([Code::Ldr, Code::LdrVector], index, Mode::PostIndex, pushed);
            if index == 0 {
                self.cfa(SP, 0);
            }
            for register in self.frame.saved[index].dwarf() {
                self.unwind(DwarfRule::Restored { register });
            }
        }
        self.toggle_signature(AUTIASP);
        self.put(Code::Ret.x(), []);
        if keeps_rules {
            self.unwind(DwarfRule::RestoreState);
        }
    }

    /// Saves or restores one entry. The lowest also moves the stack pointer by `step`.
    fn transfer(&mut self, codes: [Code; 2], index: usize, mode: Mode, step: i32) {
        let Saved { class, first, second } = self.frame.saved[index];
        let code = codes[usize::from(class == Class::Vector)];
        let placed =
            |code: Code| if index == 0 { code.x().mode(mode).imm(step) } else { code.x().imm(16 * index as i32) };
        match second.zip(code.paired()) {
            Some((second, code)) => self.put(placed(code), [first, second, SP]),
            None => self.put(placed(code), [first, SP]),
        }
    }

    fn cfa(&mut self, register: u8, offset: i32) {
        self.unwind(DwarfRule::Cfa { register: register.into(), offset });
    }

    fn unwind(&mut self, rule: DwarfRule) {
        self.lines.push(Line::Unwind(rule));
    }
}
