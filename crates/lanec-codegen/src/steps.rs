//! A function after register allocation, in the order of its code.

use crate::{Frame, VReg};
use lanec_lir::{Register, SlotId};
use std::ops::Range;

lanec_ir::handle!(Label);

/// Where an operand ended up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Register(u8),
    /// Only for an operand that allows memory, like the next.
    Slot(SlotId),
    /// The pool entry that this one of [`Allocated::constants`] would load.
    Constant(u32),
}

/// Moves, spills, reloads and constants must leave the flags alone.
#[derive(Clone, Debug)]
pub enum Step<O> {
    /// `places` is a range of [`Allocated::places`], one for each operand.
    Inst {
        op: O,
        places: Range<u32>,
    },
    /// The conditional jump that ends a block: to `to` if its condition holds, or, when `negated`, if it does not.
    Branch {
        op: O,
        places: Range<u32>,
        negated: bool,
        to: Label,
    },
    Jump(Label),
    /// `starts_loop` marks the head of an innermost loop, which is worth aligning.
    Label {
        label: Label,
        starts_loop: bool,
    },
    /// `bytes` is the value's size, here and below; a mask's is 8. Both registers have one class.
    Move {
        to: Register,
        from: Register,
        bytes: u8,
    },
    Spill {
        slot: SlotId,
        from: Register,
        bytes: u8,
    },
    Reload {
        to: Register,
        slot: SlotId,
        bytes: u8,
    },
    /// Runs an op that was given to [`Selector::constant`](crate::Selector::constant). Where `flags_are_free`,
    /// no earlier instruction's flags are still to be read.
    Constant {
        op: O,
        to: Register,
        flags_are_free: bool,
    },
}

pub struct Allocated<O> {
    pub steps: Vec<Step<O>>,
    pub places: Vec<Home>,
    pub constants: Vec<O>,
    /// Labels are numbered below this.
    pub label_count: u32,
    pub pool: Vec<u8>,
    pub frame: Frame,
    /// For the checker: where each phi is on entry to its block.
    pub(crate) phi_homes: Vec<(VReg, Home)>,
    /// For the checker too: for each value, the last block in which it is alive.
    pub(crate) last_blocks: Vec<u32>,
}

impl<O> Allocated<O> {
    pub fn places(&self, range: &Range<u32>) -> &[Home] {
        &self.places[range.start as usize..range.end as usize]
    }
}
