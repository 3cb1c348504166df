//! Where temporaries live. One of fixed size is an alloca, which a later pass moves to the workspace if it is large.
//! The others share the call's scratch memory.

use super::Emitter;
use crate::Poly;
use crate::stages::{BufferId, Storage, Var, dense_strides};
use lanec_ir::Value;

const CACHE_LINE: i64 = 64;
/// A smaller alloca isn't reused, so that the optimiser can keep what is in it in registers.
const REUSED_BYTES: i64 = 4096;

#[derive(Clone)]
pub(super) enum Home {
    Nowhere,
    At(Value),
    /// Each element is a value.
    Held(Vec<Option<Value>>),
}

#[derive(Clone)]
struct Slot {
    bytes: Poly,
    /// An alloca, or how far into the scratch memory it starts.
    start: Result<Value, Poly>,
}

pub(super) struct Memory {
    scratch: Value,
    pub scratch_bytes: Poly,
    in_use: Vec<(Value, Slot)>,
    free: Vec<Slot>,
}

impl Memory {
    pub fn new(scratch: Value) -> Self {
        Self { scratch, scratch_bytes: Poly::ZERO, in_use: Vec::new(), free: Vec::new() }
    }
}

impl Emitter<'_> {
    /// `bytes` depends on given numbers at most.
    pub(super) fn allocate(&mut self, bytes: &Poly) -> Value {
        let memory = &mut self.memory;
        let slot = match (memory.free.iter().position(|slot| slot.bytes == *bytes), bytes.fixed()) {
            (Some(found), _) => memory.free.swap_remove(found),
            (None, Some(fixed)) => Slot { bytes: bytes.clone(), start: Ok(self.ir.alloca(fixed.max(1))) },
            (None, None) => {
                let end = &(&memory.scratch_bytes + bytes) + CACHE_LINE;
                Slot { bytes: bytes.clone(), start: Err(std::mem::replace(&mut memory.scratch_bytes, end)) }
            }
        };
        let address = slot.start.clone().unwrap_or_else(|start| {
            let lines = self.ir.quotient(&(&start + (CACHE_LINE - 1)), CACHE_LINE);
            let offset = self.ir.integer(&(&lines * CACHE_LINE));
            self.ir.raw().advance(self.memory.scratch, offset)
        });
        self.memory.in_use.push((address, slot));
        address
    }

    pub(super) fn free(&mut self, address: Value) {
        let memory = &mut self.memory;
        let found = memory.in_use.iter().rposition(|&(other, _)| other == address).expect("it was allocated");
        let (_, slot) = memory.in_use.swap_remove(found);
        if slot.bytes.fixed().is_none_or(|bytes| bytes >= REUSED_BYTES) {
            memory.free.push(slot);
        }
    }

    /// Along an axis with a window, the buffer holds only the current block of that loop.
    pub(super) fn give_home(&mut self, id: BufferId, windows: &[Option<Var>]) {
        let buffer = &mut self.program.buffers[id.index()];
        let Storage::Temporary(order) = &buffer.storage else { unreachable!("only temporaries are born") };
        let size = |(size, window): (&Poly, &Option<Var>)| {
            window.map_or(size.clone(), |var| Poly::new(self.block_sizes[var.index()]))
        };
        let shape: Vec<_> = buffer.shape.iter().zip(windows).map(size).collect();
        let first: Vec<_> =
            windows.iter().map(|x| x.map_or(Poly::ZERO, |var| self.positions[var.index()].clone())).collect();
        buffer.strides = dense_strides(&shape, order);
        buffer.offset = &Poly::dot(&first, &buffer.strides) * -1;
        let bytes = &Poly::product(&shape) * buffer.dtype.bytes() as i64;
        self.homes[id.index()] = Home::At(self.allocate(&bytes));
    }

    pub(super) fn free_home(&mut self, id: BufferId) {
        if let Home::At(address) = std::mem::replace(&mut self.homes[id.index()], Home::Nowhere) {
            self.free(address);
        }
    }

    pub(super) fn base(&self, id: BufferId) -> Value {
        let Home::At(address) = self.homes[id.index()] else { unreachable!("{id:?} isn't in memory") };
        address
    }
}
