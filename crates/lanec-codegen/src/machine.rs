//! What a back end tells the shared code: its registers, and each instruction's operands.

use crate::Selector;
use lanec_lir::{Call, Class, Function, Preserved, Value};

lanec_ir::handle!(
    /// A virtual register. One instruction defines it.
    VReg
);

/// The registers that a back end leaves to the allocator in one function.
#[derive(Clone, Copy, Debug)]
pub struct Available {
    /// For each class, a bit for each register number.
    pub registers: [u32; 3],
    /// What still holds its value at a landing pad, if that may be less than a call preserves.
    pub restored_by_unwinder: Option<Preserved>,
}

/// The registers of one class, each set as a bit for each register number.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RegisterFile {
    pub allocatable: u32,
    /// Those that the function must give back as it found them. They are taken last.
    pub callee_saved: u32,
    /// Those of them that survive every one of its calls. Another convention's callee may destroy the others.
    pub surviving: u32,
    /// How many bytes of those survive.
    pub saved_bytes: u8,
}

impl Available {
    pub(crate) fn files(&self, function: &Function) -> [RegisterFile; 3] {
        let own = function.preserved;
        let unwound = |call: &Call| self.restored_by_unwinder.filter(|_| call.landing.is_some());
        let kept = function.calls.iter().flat_map(|call| [Some(call.preserved), unwound(call)]).flatten();
        let (ints, vectors) =
            kept.fold((own.ints, own.vectors), |(ints, vectors), kept| (ints & kept.ints, vectors & kept.vectors));
        let file = |class: Class, callee_saved: u32, surviving: u32, saved_bytes| {
            let allocatable = self.registers[class as usize];
            RegisterFile {
                allocatable,
                callee_saved: callee_saved & allocatable,
                surviving: surviving & allocatable,
                saved_bytes,
            }
        };
        [
            file(Class::Int, own.ints, ints, 8),
            file(Class::Vector, own.vectors, vectors, own.vector_bytes),
            file(Class::Mask, 0, 0, 0),
        ]
    }
}

/// The numbers of the registers in a set.
#[inline]
pub fn members(mut set: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let number = (set != 0).then(|| set.trailing_zeros() as u8)?;
        set &= set - 1;
        Some(number)
    })
}

pub trait Machine {
    /// An instruction without its registers: the table row, immediates and displacement. One may stand for a short
    /// sequence. Keep it small.
    type Op: Copy + Eq + std::hash::Hash + std::fmt::Debug;

    /// Emits the instructions for `value`, which define [`Selector::result`]. It is called, from the last
    /// instruction to the first, for those with an effect and those whose register has been asked for; so an
    /// argument that is folded into its user, and never asked for, costs nothing. Never called for `Param`, `Phi`,
    /// `Result`, `Jump`, `Undefined` or constants. For `Branch`, the last instruction emitted is the conditional jump.
    fn select(&mut self, selector: &mut Selector<'_, Self::Op>, value: Value);

    /// The register for an `Int` or `Constant` value, by way of [`Selector::constant`].
    fn constant(&mut self, selector: &mut Selector<'_, Self::Op>, value: Value) -> VReg;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Use,
    Def,
    EarlyDef,
}

/// A register that an instruction reads or writes. A back end gets each one's [`Home`](crate::Home) in the same
/// order.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub(crate) vreg: VReg,
    pub(crate) allowed: u32,
    pub(crate) role: Role,
    /// On a def, a bit for each operand whose register it may overwrite.
    pub(crate) reuses: u8,
    /// On the first of several operands in consecutive registers, their number.
    pub(crate) group: u8,
    /// On a use, the bytes that may be read from memory instead.
    pub(crate) memory_bytes: u8,
}

impl Operand {
    #[inline]
    fn new(vreg: VReg, role: Role) -> Self {
        Self { vreg, allowed: u32::MAX, role, reuses: 0, group: 0, memory_bytes: 0 }
    }

    #[inline]
    pub fn read(vreg: VReg) -> Self {
        Self::new(vreg, Role::Use)
    }

    /// Written after all reads, so it may share a register with any of them.
    #[inline]
    pub fn write(vreg: VReg) -> Self {
        Self::new(vreg, Role::Def)
    }

    /// Written while reads are still to come, so it shares with none. A scratch register is this, on a fresh temporary.
    pub fn write_early(vreg: VReg) -> Self {
        Self::new(vreg, Role::EarlyDef)
    }

    /// Written over one of the reads at these positions, all below 8. The allocator picks one whose value dies here,
    /// or else copies one. With several positions, the back end sees from the places which it was, and picks the form:
    /// 132, 213 or 231; `bsl`, `bit` or `bif`; either order of a commutative operation.
    #[inline]
    pub fn overwrite(vreg: VReg, positions: &[u8]) -> Self {
        Self { reuses: positions.iter().fold(0, |set, position| set | 1 << position), ..Self::write(vreg) }
    }

    /// In exactly this register.
    pub fn fixed(self, number: u8) -> Self {
        self.among(1 << number)
    }

    /// In one of these registers.
    #[inline]
    pub fn among(self, allowed: u32) -> Self {
        Self { allowed, ..self }
    }

    /// This operand and the next `count - 1`, all reads or all writes, lie in consecutive registers. Writes that
    /// each overwrite one read of a group need no mark of their own.
    pub fn starts_group(self, count: u8) -> Self {
        Self { group: count, ..self }
    }

    /// A read that may instead take this many bytes from where the value is spilled, or from the constant's place in
    /// the pool. Of several such operands in an instruction, at most one is left in memory, and never the one that
    /// is overwritten.
    #[inline]
    pub fn or_memory(self, bytes: u8) -> Self {
        Self { memory_bytes: bytes, ..self }
    }
}
