//! Gives each piece its register or its place on the stack: System V on x86-64, AAPCS64 on AArch64.

use super::Convention;
use super::pieces::Piece;
use lanec_lir::{Class, Register, Slot, Ty};
use lanec_target::Arch;
use smallvec::SmallVec;

/// `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9`
const X86_ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
/// `rax`, `rdx`, `rcx`
const X86_RESULTS: [u8; 3] = [0, 2, 1];
const ARM_INTS: [u8; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
const VECTOR_ARGUMENTS: u32 = 8;

pub const RAX: Register = Register { class: Class::Int, number: 0 };
const X8: Register = Register { class: Class::Int, number: 8 };

#[derive(Clone, Copy)]
pub enum Location {
    Register(Register),
    Stack(i64),
}

pub type Locations = SmallVec<[(Piece, Location); 8]>;

/// Hands out the places of one call's arguments, in order.
pub struct Assigner {
    arch: Arch,
    is_variadic: bool,
    ints: u32,
    pub vectors: u32,
    stack_bytes: u64,
    stack_align: u64,
    pub locations: Locations,
}

impl Assigner {
    pub fn new(arch: Arch, is_variadic: bool) -> Self {
        Self { arch, is_variadic, ints: 0, vectors: 0, stack_bytes: 0, stack_align: 16, locations: Locations::new() }
    }

    /// The stack that the arguments take; `None` if no frame could hold it.
    pub fn stack(&self) -> Option<Slot> {
        let bytes = self.stack_bytes.next_multiple_of(8);
        (bytes.max(self.stack_align) < 1 << 30).then_some(Slot { bytes: bytes as u32, align: self.stack_align as u32 })
    }

    fn int_registers(&self) -> &'static [u8] {
        if self.arch == Arch::X86 { &X86_ARGUMENTS } else { &ARM_INTS }
    }

    fn free(&self, class: Class) -> u32 {
        if class == Class::Int {
            self.int_registers().len() as u32 - self.ints
        } else {
            VECTOR_ARGUMENTS - self.vectors
        }
    }

    fn take(&mut self, class: Class) -> Register {
        let (ints, used) = (self.int_registers(), if class == Class::Int { &mut self.ints } else { &mut self.vectors });
        *used += 1;
        Register { class, number: if class == Class::Int { ints[*used as usize - 1] } else { *used as u8 - 1 } }
    }

    fn reserve(&mut self, bytes: u64, align: u64) -> Location {
        let offset = self.stack_bytes.next_multiple_of(align);
        (self.stack_bytes, self.stack_align) = (offset + bytes, self.stack_align.max(align));
        Location::Stack(offset as i64)
    }

    /// A `byval` argument, whose bytes lie on the stack.
    pub fn copied(&mut self, bytes: u64, align: u64) {
        let location = self.reserve(bytes.max(8).next_multiple_of(8), align.max(8));
        self.locations.push((Piece::whole(Ty::I64), location));
    }

    pub fn result_address(&mut self) {
        match self.arch {
            Arch::X86 => self.value(Piece::whole(Ty::I64), 1),
            Arch::AArch64 => self.locations.push((Piece::whole(Ty::I64), Location::Register(X8))),
        }
    }

    /// The `count` pieces of one scalar or vector.
    pub fn value(&mut self, piece: Piece, count: u32) {
        let class = piece.ty.class;
        // AArch64 starts an integer of several words at an even register.
        if self.arch == Arch::AArch64 && piece.ty == Ty::I64 && count > 1 {
            self.ints = self.ints.next_multiple_of(2);
            if self.free(class) == 0 {
                self.reserve(0, 16);
            }
        }
        for _ in 0..count {
            let size = piece.bytes.max(8).into();
            let is_in_memory = self.free(class) == 0 || self.is_variadic && piece.bytes > 16;
            let location = if is_in_memory { self.reserve(size, size) } else { Location::Register(self.take(class)) };
            self.locations.push((piece, location));
        }
    }

    /// Pieces that go in consecutive registers, or else all on the stack, packed.
    pub fn block(&mut self, piece: Piece, count: u32, align: u64) {
        let class = piece.ty.class;
        if count <= self.free(class) {
            return (0..count).for_each(|_| self.value(piece, 1));
        }
        while self.arch == Arch::AArch64 && self.free(class) > 0 {
            self.take(class);
        }
        self.reserve(0, align.clamp(8, 16));
        for _ in 0..count {
            let location = self.reserve(piece.bytes.into(), 1);
            self.locations.push((piece, location));
        }
    }
}

pub enum Results {
    Registers(SmallVec<[(Register, Ty); 4]>),
    /// In registers, though LLVM would put some on the x87 stack. Only lanec's own functions can agree on these.
    Private(SmallVec<[(Register, Ty); 4]>),
    Memory,
}

impl Convention {
    pub fn results(&self, pieces: impl Iterator<Item = Piece>) -> Results {
        let is_x86 = self.arch == Arch::X86;
        let (mut ints, mut vectors) = if is_x86 { (X86_RESULTS.iter(), 0..4) } else { (ARM_INTS.iter(), 0..8) };
        let (mut registers, mut is_private) = (SmallVec::new(), false);
        for Piece { ty, bytes } in pieces {
            let number = if ty.class == Class::Int { ints.next().copied() } else { vectors.next() };
            let Some(number) = number else { return Results::Memory };
            is_private |= is_x86 && ty.is_scalar_float() && bytes > 2 && number > 1;
            registers.push((Register { class: ty.class, number }, ty));
        }
        if is_private { Results::Private(registers) } else { Results::Registers(registers) }
    }
}
