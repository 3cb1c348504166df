//! Prologues and epilogues, with their unwind rules.
//!
//! From the top, a frame holds the return address, the saved registers, padding, and the shared [`Frame`]. Only a
//! frame aligned beyond 16 bytes has a frame pointer, which is any saved register that the function leaves unused.

use super::assembler::Assembler;
use super::encode::{Address, Asm, MEMORY};
use crate::inst::{Condition, R11, RAX, RBP, RSP};
use crate::table::Code;
use lanec_codegen::{Frame, Unwind};
use lanec_lir::Class;

/// `rbx`, `rbp` and `r12` to `r15`.
pub const CALLEE_SAVED: u32 = 0xF028;

/// The bytes below the stack pointer that signals leave alone.
const RED_ZONE: i32 = 128;
const PAGE: i32 = 4096;
const UNROLLED_PROBES: i32 = 4;

fn dwarf(register: u8) -> u16 {
    [0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(register)).copied().unwrap_or(register.into())
}

fn cfa(register: u8, offset: i32) -> Unwind {
    Unwind::Cfa { register: dwarf(register), offset }
}

pub struct Layout {
    saved: u32,
    /// Holds the stack pointer as it was after the pushes.
    pointer: Option<u8>,
    /// The bytes of the return address and the saved registers.
    pushed: i32,
    /// How far the stack pointer moves after the pushes, before it is aligned.
    allocated: i32,
    /// Where the shared frame begins, from the stack pointer. Negative in the red zone.
    bottom: i32,
    align: i32,
}

impl Layout {
    /// `None` if the frame needs a pointer and no register is left for one.
    pub fn new(frame: &Frame, has_calls: bool) -> Option<Self> {
        let mut saved = frame.written[Class::Int as usize] & CALLEE_SAVED;
        let mut pointer = None;
        if frame.align > 16 {
            let register = [RBP, 3, 12, 13, 14, 15].into_iter().find(|register| saved & 1 << register == 0)?;
            saved |= 1 << register;
            pointer = Some(register);
        }
        let pushed = 8 + 8 * saved.count_ones() as i32;
        let padding = if pointer.is_none() && (has_calls || frame.bytes > 0) { pushed % 16 } else { 0 };
        let bytes = frame.bytes as i32 + padding;
        let in_red_zone = !has_calls && pointer.is_none() && bytes <= RED_ZONE;
        let (allocated, bottom) = if in_red_zone { (0, -bytes) } else { (bytes, 0) };
        Some(Self { saved, pointer, pushed, allocated, bottom, align: frame.align as i32 })
    }

    /// The address of this offset in the shared frame.
    #[inline]
    pub fn local(&self, offset: i32) -> Address {
        Address::at(RSP, self.bottom + offset)
    }

    pub fn incoming(&self) -> Address {
        self.pointer.map_or(Address::at(RSP, self.pushed + self.allocated), |pointer| Address::at(pointer, self.pushed))
    }

    fn saved(&self) -> impl DoubleEndedIterator<Item = u8> {
        (0..16).filter(|register| self.saved & 1 << register != 0)
    }

    fn is_empty(&self) -> bool {
        self.saved == 0 && self.allocated == 0
    }

    pub fn prologue(&self, out: &mut Assembler<'_>) {
        if self.is_empty() {
            return;
        }
        for (register, depth) in self.saved().zip((16..).step_by(8)) {
            out.emit(&Asm::new(Code::Push, 8, &[register]));
            out.unwind(cfa(RSP, depth));
            out.unwind(Unwind::Saved { register: dwarf(register), offset: -depth });
        }
        if let Some(pointer) = self.pointer {
            out.emit(&Asm::new(Code::Mov, 8, &[pointer, RSP]));
            out.unwind(cfa(pointer, self.pushed));
        }
        let probed = self.probe(out);
        if self.allocated != probed {
            out.emit(&Asm::new(Code::SubImm, 8, &[RSP]).immediate(self.allocated - probed));
            self.describe(out, RSP, self.allocated);
        }
        if self.pointer.is_some() {
            out.emit(&Asm::new(Code::AndImm, 8, &[RSP]).immediate(-self.align));
        }
    }

    /// Says that `register` is `depth` bytes below the saved registers, unless the frame pointer tells already.
    fn describe(&self, out: &mut Assembler<'_>, register: u8, depth: i32) {
        if self.pointer.is_none() {
            out.unwind(cfa(register, self.pushed + depth));
        }
    }

    /// Touches each page of a large frame in turn, so that it can't step over the guard page. Gives the bytes passed.
    fn probe(&self, out: &mut Assembler<'_>) -> i32 {
        let pages = (self.allocated + self.align) / PAGE;
        let step = Asm::new(Code::SubImm, 8, &[RSP]).immediate(PAGE);
        let touch = Asm::new(Code::Test, 4, &[MEMORY, RAX]).at(Address::at(RSP, 0));
        if pages <= UNROLLED_PROBES {
            for page in 1..=pages {
                out.emit(&step);
                self.describe(out, RSP, page * PAGE);
                out.emit(&touch);
            }
        } else {
            out.emit(&Asm::new(Code::Lea, 8, &[R11, MEMORY]).at(Address::at(RSP, -pages * PAGE)));
            self.describe(out, R11, pages * PAGE);
            let again = out.new_label();
            out.bind(again);
            out.emit(&step);
            out.emit(&touch);
            out.emit(&Asm::new(Code::Cmp, 8, &[RSP, R11]));
            out.jump(Some(Condition::NOT_EQUAL), again);
            self.describe(out, RSP, pages * PAGE);
        }
        pages * PAGE
    }

    /// Takes the frame down and lets `leave` end the function. The unwind rules are put back if code follows.
    pub fn epilogue(&self, out: &mut Assembler<'_>, is_last: bool, leave: impl FnOnce(&mut Assembler<'_>)) {
        if self.is_empty() {
            return leave(out);
        }
        if !is_last {
            out.unwind(Unwind::RememberState);
        }
        if self.pointer.is_some() || self.allocated != 0 {
            out.emit(&match self.pointer {
                Some(pointer) => Asm::new(Code::Mov, 8, &[RSP, pointer]),
                None => Asm::new(Code::AddImm, 8, &[RSP]).immediate(self.allocated),
            });
            out.unwind(cfa(RSP, self.pushed));
        }
        for (register, popped) in self.saved().rev().zip((8..).step_by(8)) {
            out.emit(&Asm::new(Code::Pop, 8, &[register]));
            out.unwind(cfa(RSP, self.pushed - popped));
            out.unwind(Unwind::Restored { register: dwarf(register) });
        }
        leave(out);
        if !is_last {
            out.unwind(Unwind::RestoreState);
        }
    }
}
