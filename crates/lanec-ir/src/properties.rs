//! What a pass may assume of an operation. [`Op::properties`] and the table in `intrinsic.rs` say it once for all.

use crate::{BinaryOp, Op};

/// The family of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Whatever has an opcode of its own, and the atomics.
    Instruction,
    Matrix,
    /// Lane-wise work on floats that takes a few instructions.
    Float,
    /// A function of the C library's mathematics.
    Math,
    /// `modf`, `frexp` and `sincos`, which give a struct of two results.
    FloatPair,
    /// Lane-wise work on integers.
    Integer,
    /// Gives a struct of the result and whether it overflowed.
    Overflow,
    /// Each wide lane of the result sums the narrow lanes that lie in its place.
    Grouping,
    Reduction,
    /// Moves, numbers or searches lanes.
    Lanes,
    /// Touches memory under a mask.
    Masked,
    /// Copies or fills a run of bytes.
    Bulk,
    /// Informs an optimiser. Code may do nothing for it.
    Hint,
    /// Gives its first argument.
    Identity,
    /// Anything else, such as a trap or a question about the stack.
    Special,
    /// An [`Op::Target`].
    Target,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        /// It must run, in its place, even if its result is unused.
        const EFFECT = 1 << 2;
        /// Some arguments make it fault, so it can't run where the program wouldn't run it.
        const MAY_TRAP = 1 << 3;
        /// What follows it may never run: it can unwind, exit or spin.
        const MAY_STOP = 1 << 4;
        /// Its result depends on where it stands, as a phi's or an alloca's does.
        const PINNED = 1 << 5;
        /// Each lane of the result comes from the same lane of the vector arguments.
        const LANEWISE = 1 << 6;

        const LOADS = Self::READS.bits() | Self::MAY_TRAP.bits();
        const STORES = Self::WRITES.bits() | Self::EFFECT.bits() | Self::MAY_TRAP.bits();
        const UPDATES = Self::LOADS.bits() | Self::STORES.bits();
        const STOPS = Self::EFFECT.bits() | Self::MAY_STOP.bits();
        const UNKNOWN = Self::UPDATES.bits() | Self::STOPS.bits();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    pub class: Class,
    pub traits: Traits,
    /// A bit for each argument that stays scalar when a lane-wise operation is widened.
    pub scalar_operands: u8,
}

impl Properties {
    /// Whether the result depends on the arguments alone, and nothing else happens. Division may still trap.
    #[inline]
    pub fn is_pure(self) -> bool {
        !self.traits.intersects(Traits::READS | Traits::WRITES | Traits::EFFECT | Traits::PINNED)
    }

    /// Whether it may also run where the program wouldn't have run it.
    #[inline]
    pub fn may_speculate(self) -> bool {
        self.is_pure() && !self.traits.contains(Traits::MAY_TRAP)
    }

    /// Whether it must run even if its result is unused. So must a volatile access, which this doesn't know of.
    #[inline]
    pub fn has_effect(self) -> bool {
        self.traits.contains(Traits::EFFECT)
    }

    #[inline]
    pub fn reads_memory(self) -> bool {
        self.traits.contains(Traits::READS)
    }

    #[inline]
    pub fn writes_memory(self) -> bool {
        self.traits.contains(Traits::WRITES)
    }

    #[inline]
    pub fn may_stop(self) -> bool {
        self.traits.contains(Traits::MAY_STOP)
    }

    #[inline]
    pub fn is_lanewise(self) -> bool {
        self.traits.contains(Traits::LANEWISE)
    }

    pub fn stays_scalar(self, argument: usize) -> bool {
        argument < 8 && self.scalar_operands >> argument & 1 == 1
    }
}

impl Op {
    /// A call may do anything here; [`Module::call_effects`](crate::Module::call_effects) knows its attributes.
    /// A `bitcast` is lane-wise only if it keeps the number of lanes, so it is not called so.
    #[inline]
    pub fn properties(&self) -> Properties {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        let traits = match self {
            Self::Intrinsic(intrinsic) => return intrinsic.properties(),
            Self::Target(intrinsic) => {
                return Properties { class: Class::Target, traits: intrinsic.operation.traits(), scalar_operands: 0 };
            }
            Self::Binary(UDiv | SDiv | URem | SRem) => Traits::LANEWISE | Traits::MAY_TRAP,
            Self::Param(_) | Self::Constant(_) | Self::Cast(crate::CastOp::Bitcast) | Self::Gep(_) => Traits::empty(),
            Self::Binary(_) | Self::FNeg | Self::Freeze | Self::Cast(_) => Traits::LANEWISE,
            Self::ICmp(_) | Self::FCmp(_) | Self::Select => Traits::LANEWISE,
            Self::ExtractElement | Self::InsertElement | Self::Shuffle(_) | Self::Splat => Traits::empty(),
            Self::ExtractValue(_) | Self::InsertValue(_) => Traits::empty(),
            Self::Alloca { .. } | Self::Phi(_) => Traits::PINNED,
            Self::Load(_) => Traits::LOADS,
            Self::Store(_) => Traits::STORES,
            // These order other accesses, and a loop around one may be waiting for another thread.
            Self::AtomicLoad(_) | Self::AtomicStore(_) | Self::AtomicRmw(..) => Traits::UNKNOWN,
            Self::CmpXchg { .. } | Self::Fence(_) | Self::Barrier(_) => Traits::UNKNOWN,
            Self::Call(_) | Self::Invoke(..) | Self::Resume | Self::Other(_) => Traits::UNKNOWN,
            Self::LandingPad { .. } => Traits::EFFECT | Traits::PINNED,
            Self::Jump(_) | Self::Branch(_) | Self::Switch(_) | Self::Return | Self::Unreachable => Traits::EFFECT,
        };
        Properties { class: Class::Instruction, traits, scalar_operands: 0 }
    }
}
