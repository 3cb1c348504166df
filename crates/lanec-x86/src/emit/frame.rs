//! Prologues and epilogues, with their unwind rules.
//!
//! From the top, a frame holds the return address, the saved general registers, the saved vectors, padding, the canary
//! and the shared [`Frame`]. A frame has a pointer only if it needs one or is asked to. Unless it is asked to, or its
//! stack pointer moves, that pointer is any saved register which the function leaves unused.

use super::assembler::Assembler;
use super::encode::{Address, Asm, MEMORY};
use crate::inst::{Condition, R11, RAX, RBP, RSP};
use crate::table::Code;
use lanec_codegen::{Available, DwarfRule, Frame, FrameOptions, PrologueStep, When, members};
use lanec_lir::{Class, Function, Preserved};
use lanec_target::{Features, Target};

/// Holds the bottom of the frame in a function whose stack pointer moves.
const RBX: u8 = 3;
/// `rbx`, `rbp` and `r12` to `r15`, which both conventions preserve.
const ALWAYS_SAVED: u32 = 0xF028;

/// The bytes below the stack pointer that signals leave alone.
const RED_ZONE: i32 = 128;
pub const PAGE: i32 = 4096;
const UNROLLED_PROBES: i32 = 4;

/// The registers for the allocator. `reserves_pointer` keeps `rbp` back, even if nothing yet shows a need for it.
pub fn available(target: &Target, function: &Function, options: &FrameOptions, reserves_pointer: bool) -> Available {
    let has_evex = target.has(Features::AVX512);
    let needs_pointer = reserves_pointer
        || function.moves_stack
        || options.realigns_stack.is_some()
        || options.keeps_pointer_register
        || options.frame_pointer.holds(!function.calls.is_empty())
        || function.slots.iter().any(|slot| slot.align > 16);
    let reserved = 1 << RSP | u32::from(needs_pointer) << RBP | u32::from(function.moves_stack) << RBX;
    Available {
        // As a write mask, k0 means none.
        registers: if has_evex { [0xFFFF & !reserved, u32::MAX, 0xFE] } else { [0xFFFF & !reserved, 0xFFFF, 0] },
        restored_by_unwinder: (!target.system.is_windows())
            .then_some(Preserved { ints: ALWAYS_SAVED, ..Preserved::default() }),
    }
}

fn dwarf(register: u8) -> u16 {
    [0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(register)).copied().unwrap_or(register.into())
}

fn cfa(register: u8, offset: i32) -> DwarfRule {
    DwarfRule::Cfa { register: dwarf(register), offset }
}

/// A register that stays a fixed way below the caller's stack pointer.
#[derive(Clone, Copy)]
struct Pointer {
    register: u8,
    depth: i32,
    /// Whether it points to its own saved value, just below the return address, so that frames form a chain.
    is_chained: bool,
}

/// A depth is a distance below the caller's stack pointer.
pub struct FrameLayout {
    saved: u32,
    saved_vectors: u32,
    pointer: Option<Pointer>,
    /// The depth after the pushes.
    pushed: i32,
    /// The depth of the first saved vector; without any, the same as `pushed`.
    vectors_depth: i32,
    /// The depth of the stack pointer in the body, unless it is then aligned.
    depth: i32,
    /// What the stack pointer is aligned to, if the caller's alignment won't do.
    realigned: Option<i32>,
    /// Where the shared frame begins. Its displacement is negative in the red zone.
    bottom: Address,
    moves_stack: bool,
    canary_offset: i32,
}

impl FrameLayout {
    /// `None` if the frame needs a pointer and no register is left for one.
    pub fn new(
        target: &Target,
        function: &Function,
        options: &FrameOptions,
        frame: &Frame,
        has_calls: bool,
    ) -> Option<Self> {
        let is_windows = target.system.is_windows();
        let has_calls = has_calls || options.canary.is_some();
        let bytes = frame.bytes as i32 + if options.canary.is_some() { 16 } else { 0 };
        let align = frame.align.max(options.realigns_stack.unwrap_or(0)) as i32;
        let realigned = (align > 16 || options.realigns_stack.is_some()).then_some(align);
        let mut saved = frame.written[Class::Int as usize] & function.preserved.ints;
        let saved_vectors = frame.written[Class::Vector as usize] & function.preserved.vectors;

        let needs_rbp = function.moves_stack || options.frame_pointer.holds(has_calls);
        // Windows has no rule for a loop of probes, so they come after the pointer is set.
        let is_probed_on_windows = is_windows && bytes >= PAGE / 2 + PAGE / 4;
        let mut register = None;
        if needs_rbp || realigned.is_some() || is_probed_on_windows {
            let choices = if needs_rbp { &[RBP][..] } else { &[RBP, RBX, 12, 13, 14, 15] };
            let unused = *choices.iter().find(|&&register| saved & 1 << register == 0)?;
            saved |= 1 << unused | u32::from(function.moves_stack) << RBX;
            register = Some(unused);
        }
        let pushed = 8 + 8 * saved.count_ones() as i32;
        let vectors_depth =
            if saved_vectors == 0 { pushed } else { pushed + pushed % 16 + 16 * saved_vectors.count_ones() as i32 };
        let is_chained = options.frame_pointer != When::Never && register == Some(RBP) && !is_windows;
        let pointer = register.map(|register| Pointer {
            register,
            depth: if is_chained { 16 } else { vectors_depth },
            is_chained,
        });
        let padding = if realigned.is_none() && (has_calls || bytes > 0 || function.moves_stack) {
            vectors_depth % 16
        } else {
            0
        };
        let below = bytes + padding;
        let may_use_red_zone = !is_windows && !options.avoids_red_zone && !has_calls;
        let in_red_zone = may_use_red_zone && realigned.is_none() && !function.moves_stack && below <= RED_ZONE;
        Some(Self {
            saved,
            saved_vectors,
            pointer,
            pushed,
            vectors_depth,
            depth: vectors_depth + if in_red_zone { 0 } else { below },
            realigned,
            bottom: Address::at(if function.moves_stack { RBX } else { RSP }, if in_red_zone { -below } else { 0 }),
            moves_stack: function.moves_stack,
            canary_offset: frame.bytes as i32 + 8,
        })
    }

    /// The address of this offset in the shared frame.
    #[inline]
    pub fn local(&self, offset: i32) -> Address {
        Address { displacement: self.bottom.displacement + offset, ..self.bottom }
    }

    pub fn canary(&self) -> Address {
        self.local(self.canary_offset)
    }

    pub fn incoming(&self) -> Address {
        self.at_depth(0)
    }

    fn at_depth(&self, depth: i32) -> Address {
        match self.pointer {
            Some(pointer) => Address::at(pointer.register, pointer.depth - depth),
            None => Address::at(RSP, self.depth - depth),
        }
    }

    /// In the order of their pushes.
    fn saved(&self) -> impl DoubleEndedIterator<Item = u8> {
        let first = self.pointer.filter(|pointer| pointer.is_chained).map(|pointer| pointer.register);
        first
            .into_iter()
            .chain((0..16).filter(move |&register| self.saved & 1 << register != 0 && Some(register) != first))
    }

    /// Each saved vector, with its depth.
    fn saved_vectors(&self) -> impl Iterator<Item = (u8, i32)> {
        members(self.saved_vectors).zip((0..).map(|index| self.vectors_depth - 16 * index))
    }

    fn is_empty(&self) -> bool {
        self.depth == 8
    }

    pub fn prologue(&self, out: &mut Assembler<'_>) {
        if self.is_empty() {
            return;
        }
        let chained = self.pointer.filter(|pointer| pointer.is_chained);
        for (register, depth) in self.saved().zip((16..).step_by(8)) {
            out.emit(&Asm::new(Code::Push, 8, &[register]));
            out.windows_rule(PrologueStep::Pushed(register));
            if chained.is_none() || depth == 16 {
                out.dwarf_rule(cfa(RSP, depth));
            }
            out.dwarf_rule(DwarfRule::Saved { register: dwarf(register), offset: -depth });
            if let Some(pointer) = chained.filter(|_| depth == 16) {
                set_pointer(out, pointer);
            }
        }
        // The depth from which Windows counts the places of saved vectors.
        let described = if let Some(pointer) = self.pointer {
            self.allocate_vectors(out, pointer);
            if !pointer.is_chained {
                set_pointer(out, pointer);
            }
            self.vectors_depth
        } else {
            self.descend(out, self.pushed);
            if self.depth > self.pushed {
                out.windows_rule(PrologueStep::Allocated((self.depth - self.pushed) as u32));
            }
            self.depth
        };
        for (register, depth) in self.saved_vectors() {
            out.emit(&Asm::new(Code::MovupsStore, 16, &[MEMORY, register]).at(self.at_depth(depth)));
            out.windows_rule(PrologueStep::SavedVector { register, offset: (described - depth) as u32 });
        }
        out.windows_rule(PrologueStep::End);
        if self.pointer.is_some() {
            self.descend(out, described);
        }
        if let Some(align) = self.realigned {
            out.emit(&Asm::new(Code::AndImm, 8, &[RSP]).immediate(-align));
        }
        if self.moves_stack {
            out.emit(&Asm::new(Code::Mov, 8, &[RBX, RSP]));
        }
    }

    /// Takes the frame down and lets `leave` end the function. The unwind rules are put back if code follows.
    pub fn epilogue(&self, out: &mut Assembler<'_>, is_last: bool, leave: impl FnOnce(&mut Assembler<'_>)) {
        if self.is_empty() {
            return leave(out);
        }
        if !is_last {
            out.dwarf_rule(DwarfRule::RememberState);
        }
        for (register, depth) in self.saved_vectors() {
            out.emit(&Asm::new(Code::Movups, 16, &[register, MEMORY]).at(self.at_depth(depth)));
        }
        let has_moved = self.depth != self.pushed || self.realigned.is_some() || self.moves_stack;
        if has_moved {
            out.emit(&match self.pointer {
                Some(pointer) if pointer.depth == self.pushed => Asm::new(Code::Mov, 8, &[RSP, pointer.register]),
                Some(_) => Asm::new(Code::Lea, 8, &[RSP, MEMORY]).at(self.at_depth(self.pushed)),
                None => Asm::new(Code::AddImm, 8, &[RSP]).immediate(self.depth - self.pushed),
            });
            out.dwarf_rule(cfa(RSP, self.pushed));
        }
        for (register, popped) in self.saved().rev().zip((8..).step_by(8)) {
            out.emit(&Asm::new(Code::Pop, 8, &[register]));
            out.dwarf_rule(cfa(RSP, self.pushed - popped));
            out.dwarf_rule(DwarfRule::Restored { register: dwarf(register) });
        }
        leave(out);
        if !is_last {
            out.dwarf_rule(DwarfRule::RestoreState);
        }
    }

    /// Makes room for the saved vectors, before the frame pointer takes over.
    fn allocate_vectors(&self, out: &mut Assembler<'_>, pointer: Pointer) {
        let bytes = self.vectors_depth - self.pushed;
        if bytes > 0 {
            out.emit(&Asm::new(Code::SubImm, 8, &[RSP]).immediate(bytes));
            out.windows_rule(PrologueStep::Allocated(bytes as u32));
            if !pointer.is_chained {
                out.dwarf_rule(cfa(RSP, self.vectors_depth));
            }
        }
    }

    /// Lowers the stack pointer from one depth to the body's. It touches each page in turn, so that a large frame
    /// can't step over the guard page.
    fn descend(&self, out: &mut Assembler<'_>, from: i32) {
        // A frame pointer tells the unwinder already.
        let describe = |out: &mut Assembler<'_>, register, depth| {
            if self.pointer.is_none() {
                out.dwarf_rule(cfa(register, depth));
            }
        };
        let pages = (self.depth - from + self.realigned.unwrap_or(16)) / PAGE;
        let probed = from + pages * PAGE;
        let step = Asm::new(Code::SubImm, 8, &[RSP]).immediate(PAGE);
        if pages <= UNROLLED_PROBES {
            for page in 1..=pages {
                out.emit(&step);
                describe(out, RSP, from + page * PAGE);
                out.emit(&touch_stack());
            }
        } else {
            out.emit(&Asm::new(Code::Lea, 8, &[R11, MEMORY]).at(Address::at(RSP, -pages * PAGE)));
            describe(out, R11, probed);
            let again = out.new_label();
            out.bind(again);
            out.emit(&step);
            out.emit(&touch_stack());
            out.emit(&Asm::new(Code::Cmp, 8, &[RSP, R11]));
            out.jump(Some(Condition::NOT_EQUAL), again);
            describe(out, RSP, probed);
        }
        if self.depth != probed {
            out.emit(&Asm::new(Code::SubImm, 8, &[RSP]).immediate(self.depth - probed));
            describe(out, RSP, self.depth);
        }
    }
}

fn set_pointer(out: &mut Assembler<'_>, pointer: Pointer) {
    out.emit(&Asm::new(Code::Mov, 8, &[pointer.register, RSP]));
    out.dwarf_rule(cfa(pointer.register, pointer.depth));
    out.windows_rule(PrologueStep::FramePointer(pointer.register));
}

pub fn touch_stack() -> Asm {
    Asm::new(Code::Test, 4, &[MEMORY, RAX]).at(Address::at(RSP, 0))
}
