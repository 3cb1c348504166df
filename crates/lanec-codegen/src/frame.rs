//! The part of a stack frame that is the same on every target: outgoing arguments, then slots.

use lanec_ir::{Error, Position, Result};
use lanec_lir::{Function, Slot};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The back end saves registers above it, aligns and probes the stack, and describes all that to the unwinder.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// Each slot's distance above the stack pointer: the function's own slots, then the spills.
    pub offsets: Vec<u32>,
    /// A multiple of 16.
    pub bytes: u32,
    /// What the stack pointer must be aligned to; at least 16.
    pub align: u32,
    /// For each register class, a bit for each register that is written.
    pub written: [u32; 3],
    pub has_calls: bool,
}

/// The largest frame. It holds several 1024 x 1024 matrices of doubles, on a thread that has been given such a stack.
pub const MAX_FRAME_BYTES: u64 = 64 << 20;

/// A spill slot, which is in use from one code position to another, both included.
#[derive(Clone, Copy)]
pub(crate) struct SpillSlot {
    pub bytes: u8,
    pub from: u32,
    pub until: u32,
}

impl Frame {
    /// Spills go lowest, where offsets are short, and share space when their spans don't meet.
    pub(crate) fn lay_out(function: &Function, spills: &[SpillSlot]) -> Result<Self> {
        let outgoing = function.outgoing.unwrap_or(Slot { bytes: 0, align: 16 });
        let (mut top, mut align) = (u64::from(outgoing.bytes), outgoing.align.max(16));
        let mut reserve = |slot: Slot| {
            let offset = top.next_multiple_of(slot.align.max(1).into());
            (top, align) = (offset + u64::from(slot.bytes), align.max(slot.align));
            offset as u32
        };
        let mut offsets = vec![0; function.slots.len() + spills.len()];

        let size = |index: usize| u32::from(spills[index].bytes).next_power_of_two();
        let mut by_size: Vec<usize> = (0..spills.len()).collect();
        by_size.sort_unstable_by_key(|&index| (Reverse(size(index)), spills[index].from, index));
        for same_size in by_size.chunk_by(|&a, &b| size(a) == size(b)) {
            let mut in_use = BinaryHeap::new();
            for &index in same_size {
                let SpillSlot { from, until, .. } = spills[index];
                let offset = match in_use.peek() {
                    Some(&Reverse((ends, offset))) if ends < from => {
                        in_use.pop();
                        offset
                    }
                    _ => reserve(Slot { bytes: size(index), align: size(index) }),
                };
                in_use.push(Reverse((until, offset)));
                offsets[function.slots.len() + index] = offset;
            }
        }
        let mut smallest_first: Vec<usize> = (0..function.slots.len()).collect();
        smallest_first.sort_by_key(|&index| function.slots[index].bytes);
        for index in smallest_first {
            offsets[index] = reserve(function.slots[index]);
        }

        let needed = top + u64::from(align - 16);
        if needed > MAX_FRAME_BYTES {
            let message =
                format!("the stack frame needs {needed} bytes, past the limit of {} MiB", MAX_FRAME_BYTES >> 20);
            return Err(Error::new(Position::NONE, message));
        }
        Ok(Self { offsets, bytes: top.next_multiple_of(16) as u32, align, ..Self::default() })
    }
}
