//! Gives each piece its register or its place on the stack, by the rules of a convention.

use super::convention::{Convention, Rules, Variadic};
use super::pieces::Piece;
use lanec_lir::{Class, Register, Slot, Ty};
use lanec_target::Arch;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Location {
    Register(Register),
    Stack(i64),
}

#[derive(Clone, Copy)]
pub struct Placement {
    pub piece: Piece,
    pub location: Location,
    /// Whether the location holds the address of a copy of the piece.
    pub is_indirect: bool,
}

pub type ResultRegisters = SmallVec<[(Register, Ty); 4]>;

/// Hands out the places of one call's arguments, in order.
pub struct Assigner {
    arch: Arch,
    rules: &'static Rules,
    is_variadic: bool,
    /// Whether the fixed arguments of a variadic function are over.
    is_past_fixed: bool,
    ints: u32,
    pub vectors: u32,
    stack_bytes: u64,
    stack_align: u64,
    pub placements: SmallVec<[Placement; 8]>,
}

impl Assigner {
    pub fn new(convention: Convention, is_variadic: bool) -> Self {
        Self {
            arch: convention.arch,
            rules: convention.rules,
            is_variadic,
            is_past_fixed: false,
            ints: 0,
            vectors: 0,
            stack_bytes: convention.rules.shadow_bytes.into(),
            stack_align: 16,
            placements: SmallVec::new(),
        }
    }

    /// The stack that the arguments take; `None` if no frame could hold it.
    pub fn stack(&self) -> Option<Slot> {
        let bytes = self.stack_bytes.next_multiple_of(8);
        (bytes.max(self.stack_align) < 1 << 30).then_some(Slot { bytes: bytes as u32, align: self.stack_align as u32 })
    }

    pub fn end_fixed_arguments(&mut self) {
        self.is_past_fixed = true;
    }

    /// Whether no more arguments take registers, however many are left.
    pub fn is_stack_only(&self) -> bool {
        self.is_past_fixed && self.rules.variadic == Variadic::OnStack
    }

    fn free(&self, class: Class) -> u32 {
        match class {
            _ if self.is_stack_only() => 0,
            Class::Int => self.rules.int_arguments.len() as u32 - self.ints,
            _ => self.rules.vector_arguments - self.vectors,
        }
    }

    fn take(&mut self, class: Class) -> Register {
        let is_int = class == Class::Int;
        let number = if is_int { self.rules.int_arguments[self.ints as usize] } else { self.vectors as u8 };
        self.ints += u32::from(is_int || self.rules.is_positional);
        self.vectors += u32::from(!is_int || self.rules.is_positional);
        Register { class, number }
    }

    fn exhaust(&mut self, class: Class) {
        while self.free(class) > 0 {
            self.take(class);
        }
    }

    fn reserve(&mut self, bytes: u64, align: u64) -> Location {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset + bytes;
        self.stack_align = self.stack_align.max(align);
        Location::Stack(offset as i64)
    }

    fn place(&mut self, piece: Piece, location: Location) {
        self.placements.push(Placement { piece, location, is_indirect: false });
    }

    /// A `byval` argument: its bytes on the stack, or else the address of a copy.
    pub fn copied(&mut self, bytes: u64, align: u64) {
        if self.rules.passes_copies {
            return self.piece(Piece::whole(Ty::I64));
        }
        let location = self.reserve(bytes.max(8).next_multiple_of(8), align.max(8));
        self.place(Piece::whole(Ty::I64), location);
    }

    pub fn result_address(&mut self) {
        let address = Piece::whole(Ty::I64);
        match self.rules.result_address {
            Some(number) => self.place(address, Location::Register(Register { class: Class::Int, number })),
            None => self.piece(address),
        }
    }

    /// The `count` pieces of one scalar or vector.
    pub fn value(&mut self, piece: Piece, count: u32) {
        if self.arch == Arch::AArch64 && piece.ty == Ty::I64 && count > 1 {
            if self.rules.pairs_are_even {
                self.ints = self.ints.next_multiple_of(2);
            }
            if self.free(Class::Int) < 2 {
                self.exhaust(Class::Int);
                self.reserve(0, 16);
            }
        }
        (0..count).for_each(|_| self.piece(piece));
    }

    #[inline]
    fn piece(&mut self, piece: Piece) {
        let is_indirect = self.rules.passes_copies && piece.ty.count > 1;
        let (class, bytes) = if is_indirect { (Class::Int, 8) } else { (piece.ty.class, piece.bytes) };
        let is_too_wide = self.is_variadic && self.rules.variadic == Variadic::Counted && bytes > 16;
        let location = if self.free(class) == 0 || is_too_wide {
            let size = bytes.max(if self.is_stack_only() { 8 } else { self.rules.least_stack_bytes }).into();
            self.reserve(size, size)
        } else {
            Location::Register(self.take(class))
        };
        self.placements.push(Placement { piece, location, is_indirect });
    }

    /// Pieces that go in consecutive registers, or else all on the stack, packed.
    pub fn block(&mut self, piece: Piece, count: u32, align: u64) {
        let class = piece.ty.class;
        if count <= self.free(class) {
            return (0..count).for_each(|_| self.piece(piece));
        }
        if self.arch == Arch::AArch64 {
            self.exhaust(class);
        }
        let least_align = if self.is_stack_only() { 8 } else { self.rules.least_stack_bytes.into() };
        self.reserve(0, align.clamp(least_align, 16));
        for _ in 0..count {
            let location = self.reserve(piece.bytes.into(), 1);
            self.place(piece, location);
        }
    }
}

pub enum Results {
    Registers(ResultRegisters),
    /// In registers, though LLVM would put some on the x87 stack. Only lanec's own functions can agree on these.
    Private(ResultRegisters),
    Memory,
}

impl Convention {
    pub fn results(&self, pieces: impl Iterator<Item = Piece>) -> Results {
        let mut ints = self.rules.int_results.iter();
        let mut vectors = 0..self.rules.vector_results;
        let (mut registers, mut is_private) = (SmallVec::new(), false);
        for Piece { ty, bytes } in pieces {
            let number = if ty.class == Class::Int { ints.next().copied() } else { vectors.next() };
            let Some(number) = number else { return Results::Memory };
            is_private |= self.arch == Arch::X86 && ty.is_scalar_float() && bytes > 2 && number > 1;
            registers.push((Register { class: ty.class, number }, ty));
        }
        if is_private { Results::Private(registers) } else { Results::Registers(registers) }
    }
}
