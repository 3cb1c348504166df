//! Drives instruction selection.

use crate::{Operand, VReg};
use lanec_lir::{Function, Ty, Value};

pub struct Selector<'a, O> {
    pub function: &'a Function,
    ops: Vec<O>,
}

#[allow(unused_variables)]
impl<O: Copy + Eq + std::hash::Hash> Selector<'_, O> {
    /// Asks for a value in a register. Not for `Int` and `Constant` values: see [`Machine::constant`](crate::Machine).
    pub fn register(&mut self, value: Value) -> VReg {
        unimplemented!()
    }

    /// The register that the instructions for `value` must define.
    pub fn result(&self, value: Value) -> VReg {
        unimplemented!()
    }

    /// The register for one of several results of `value`; a temporary of type `ty` if nothing uses it.
    pub fn nth_result(&mut self, value: Value, index: u8, ty: Ty) -> VReg {
        unimplemented!()
    }

    /// Instead of defining `value`, says that it is in another register of the same class, with no copy.
    pub fn alias(&mut self, value: Value, vreg: VReg) {
        unimplemented!()
    }

    pub fn temporary(&mut self, ty: Ty) -> VReg {
        unimplemented!()
    }

    /// A register that `op` fills from nothing, leaving the flags alone: a number, a pool entry, a slot's address.
    /// Equal ones are shared. The allocator places it, outside loops while registers last, and makes it again
    /// rather than spill it. `in_pool` says that an [`Operand::or_memory`] may read it from the pool.
    pub fn constant(&mut self, op: O, ty: Ty, in_pool: bool) -> VReg {
        unimplemented!()
    }

    /// The offset of these bytes in the function's constant pool, aligned to their length. Equal ones are shared.
    pub fn pool(&mut self, bytes: &[u8]) -> u32 {
        unimplemented!()
    }

    /// Within one call of [`Machine::select`](crate::Machine), instructions are emitted in program order. The moves,
    /// spills and constants that the allocator puts between them leave the flags alone.
    pub fn emit(&mut self, op: O, operands: &[Operand]) {
        self.ops.push(op)
    }

    /// An instruction that also destroys every register that a callee may.
    pub fn emit_call(&mut self, op: O, operands: &[Operand]) {
        unimplemented!()
    }

    /// How many needed instructions have `value` as an argument.
    pub fn use_count(&self, value: Value) -> u32 {
        unimplemented!()
    }

    /// Whether `value` is in the block being selected.
    pub fn is_local(&self, value: Value) -> bool {
        unimplemented!()
    }

    /// Whether `value` is in the block being selected and has one use, so that folding it repeats no work.
    pub fn can_fold(&self, value: Value) -> bool {
        unimplemented!()
    }

    /// Whether a load may instead happen at the instruction being selected: it is in this block, and neither it nor
    /// anything between has an effect. It says nothing of the load's other uses.
    pub fn can_move_load(&self, load: Value) -> bool {
        unimplemented!()
    }

    /// The instructions before the one being selected, in its block.
    pub fn earlier(&self) -> &[Value] {
        unimplemented!()
    }

    /// Says that an earlier instruction with an effect has been emitted as part of this one.
    pub fn absorb(&mut self, value: Value) {
        unimplemented!()
    }

    pub fn loop_depth(&self) -> u32 {
        unimplemented!()
    }
}
