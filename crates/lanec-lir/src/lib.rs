//! The low-level IR, whose every value fits a register. Internal to lanec.
//!
//! It is SSA like the IR above it, but its registers have no types. An instruction's [`Ty`] says what it makes
//! and how it reads its arguments, and any value of the right [`Class`] may be an argument: the instruction reads
//! the low bytes that it needs, and bytes past the argument's own size are unspecified. So a bitcast, the low half
//! of a vector, lane 0 of a float vector and a truncation to `i32` are the same value, and cost nothing.

mod builder;
mod call;
mod function;
mod op;
pub mod passes;
mod print;
mod shuffle;
mod ty;
mod verify;

pub use builder::{Builder, Def, LaneBits, Origin, Planned};
pub use call::{Call, Clause, Landing, Preserved};
pub use function::{
    BlockData, CallId, ConstantId, Function, Inst, Register, ShuffleId, Slot, SlotId, Symbol, SymbolId, Value,
};
pub use lanec_ir::bits::{low_bits, sign_extended};
pub use lanec_ir::{Block, FloatPredicate, IntPredicate};
pub use op::{Atomic, Binary, Convert, Fence, Memory, Op, Rounding, Shift, Unary};
pub use shuffle::{Pick, Shuffle};
pub use ty::{Class, Lane, Ty};

/// What the legaliser asks a back end.
pub trait Capabilities {
    /// Whether the back end selects `op` at `ty`, as one instruction or as a good sequence of its own. Only ops
    /// marked *optional* are asked about; the legaliser expands those that are refused into simpler ones.
    fn supports(&self, op: &Op, ty: Ty) -> bool;

    /// About how many instructions a canonical shuffle of `sources` takes, with one for each constant that it loads.
    /// It decides whether two shuffles become one; `None` leaves that to a rough guess.
    fn shuffle_cost(&self, _shuffle: &Shuffle, _ty: Ty, _sources: &[Ty]) -> Option<u32> {
        None
    }

    /// Appends to `block` the ops for a call of a target intrinsic, and gives its results, one for each member of a
    /// struct. Each argument is one register, as the legaliser holds its type; an `i8` or an `i16` says so in its lane.
    fn intrinsic(
        &self,
        op: lanec_ir::TargetOp,
        args: &[(Value, Ty)],
        results: &[Ty],
        function: &mut Function,
        block: Block,
    ) -> Result<smallvec::SmallVec<[Value; 4]>, Unfit>;
}

/// Why a back end declines a target intrinsic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    /// The CPU lacks these.
    Features(lanec_target::Features),
    /// The types or the immediates are not those of an instruction that lanec has.
    Operands,
}

impl Unfit {
    /// `fits` says whether the call would do for a CPU with some features.
    pub fn explain(present: lanec_target::Features, mut fits: impl FnMut(lanec_target::Features) -> bool) -> Self {
        let all = lanec_target::Features::all();
        if !fits(all) {
            return Self::Operands;
        }
        // Where several would each do, the one that is listed first stays.
        let missing: Vec<_> = (all - present).iter().collect();
        let needed = missing.into_iter().rev().fold(all, |kept, one| if fits(kept - one) { kept - one } else { kept });
        Self::Features(needed - present)
    }
}
