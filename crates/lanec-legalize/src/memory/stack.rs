//! Stack memory: fixed slots wherever one will do, and otherwise a stack pointer that moves.

use super::Place;
use crate::Lowering;
use crate::ops::Memory;
use lanec_ir::cfg::Cfg;
use lanec_ir::{self as ir, Body, Inst, Intrinsic, Result, Type};
use lanec_lir::{Op, Slot, SlotId, Ty, Value};

/// The most bytes that one `alloca` may take. The frame as a whole has a limit of its own.
const MAX_SLOT_BYTES: u64 = 1 << 30;

/// The `alloca`s that need new memory each time that they run, sorted: those of a size that is known only then, and
/// those that may run again while their memory is in use.
pub fn moving_allocas(body: &Body, cfg: Option<&Cfg>) -> Vec<ir::Value> {
    let order = cfg.map_or(&[ir::Block(0)][..], |cfg| &cfg.order);
    // A block in a cycle lies between the two ends of an edge that leads back.
    let mut cycles_end = 0;
    let mut moving = Vec::new();
    for (rank, &block) in (0..).zip(order) {
        let latest = cfg.and_then(|cfg| cfg.predecessors(block).last().map(|&from| cfg.rank(from) + 1));
        cycles_end = cycles_end.max(latest.unwrap_or(0));
        let (mut saves, mut unreleased) = (Vec::new(), Vec::new());
        for &value in &body[block].insts {
            let inst = &body[value];
            match inst.op {
                ir::Op::Alloca { .. } if inst.args.first().is_some_and(|&count| body.splat(count).is_none()) => {
                    moving.push(value);
                }
                ir::Op::Alloca { .. } if rank < cycles_end => unreleased.push(value),
                ir::Op::Intrinsic(Intrinsic::StackSave) => saves.push((value, unreleased.len())),
                ir::Op::Intrinsic(Intrinsic::StackRestore) => {
                    if let Some(&(_, earlier)) = saves.last().filter(|(save, _)| *save == inst.args[0]) {
                        unreleased.truncate(earlier);
                        saves.pop();
                    }
                }
                _ => {}
            }
        }
        moving.append(&mut unreleased);
    }
    moving.sort_unstable();
    moving
}

impl Memory<'_> {
    fn add_slot(&self, bytes: u32, align: u32) -> SlotId {
        let mut function = self.ops.b.function_mut();
        function.slots.push(Slot { bytes, align });
        SlotId::new(function.slots.len() - 1)
    }

    pub(crate) fn slot(&self, bytes: u64, align: u64) -> Result<Value> {
        if bytes.max(align) > MAX_SLOT_BYTES {
            return self
                .ops
                .refuse(format_args!("{bytes} bytes on the stack, which is past the limit of a stack frame"));
        }
        Ok(self.ops.b.emit(Op::SlotAddress(self.add_slot(bytes.max(1) as u32, align as u32)), Ty::I64, &[]))
    }

    /// Stack memory that is free until the end of the instruction being lowered.
    pub(crate) fn scratch(&self, bytes: u32) -> Place {
        let id = self.ops.scratch.get().unwrap_or_else(|| self.add_slot(0, 16));
        self.ops.scratch.set(Some(id));
        let mut function = self.ops.b.function_mut();
        let slot = &mut function.slots[id.index()];
        slot.bytes = slot.bytes.max(bytes);
        drop(function);
        Place::new(self.ops.b.pure(Op::SlotAddress(id), Ty::I64, &[]))
    }
}

impl Lowering<'_> {
    pub(crate) fn alloca(&self, value: ir::Value, inst: &Inst, allocated: Type, align: Option<u32>) -> Result<Value> {
        let types = &self.module.types;
        if !types.is_sized(allocated) {
            return self.ops.refuse(format_args!("an `alloca` of `{}`", types.display(allocated)));
        }
        let (size, align) = (types.size(allocated), align.map_or(types.align(allocated), u64::from));
        let count = match inst.args.first() {
            Some(&count) => self.ops.resized(false, self.get(count), self.ops.registers.shape(Type::I64))[0],
            None => self.ops.number(Ty::I64, 1),
        };
        match self.ops.b.splat_of(count, Ty::I64) {
            Some(count) if self.moving_allocas.binary_search(&value).is_err() => {
                self.ops.memory().slot(size.saturating_mul(count), align)
            }
            _ if align > MAX_SLOT_BYTES => {
                self.ops.refuse(format_args!("an `alloca` that is aligned to {align} bytes"))
            }
            _ => {
                let bytes = self.ops.multiply(Ty::I64, count, self.ops.number(Ty::I64, size));
                Ok(self.ops.b.emit(Op::StackAllocate { align: align as u32 }, Ty::I64, &[bytes]))
            }
        }
    }

    pub(crate) fn stack_save(&self) -> Value {
        if self.moving_allocas.is_empty() {
            self.ops.memory().scratch(1).base
        } else {
            self.ops.b.emit(Op::StackSave, Ty::I64, &[])
        }
    }

    pub(crate) fn stack_restore(&self, saved: Value) {
        if !self.moving_allocas.is_empty() {
            self.ops.b.emit(Op::StackRestore, Ty::VOID, &[saved]);
        }
    }
}
