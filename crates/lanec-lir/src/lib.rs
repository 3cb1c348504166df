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
pub use op::{Binary, Convert, Memory, Op, Rounding, Shift, Unary};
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

    /// Appends to `block` the ops for a call of a target intrinsic, such as `llvm.x86.ssse3.pshuf.b.128`, and gives
    /// its results, one for each member of a struct. Each argument is one register, as the legaliser holds its type.
    /// `None` if the intrinsic is unknown, needs a missing feature, or is called with the wrong types or immediates.
    fn intrinsic(
        &self,
        name: &str,
        args: &[(Value, Ty)],
        results: &[Ty],
        function: &mut Function,
        block: Block,
    ) -> Option<smallvec::SmallVec<[Value; 4]>>;
}
