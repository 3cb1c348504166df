//! Orders moves that are meant to happen all at once.

use super::Allocator;
use crate::code::Origin;
use crate::frame::SpillSlot;
use crate::{Step, VReg};
use lanec_lir::{Class, Register, SlotId};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum MoveEnd {
    Register(u8),
    Slot(SlotId),
    /// Only as a source.
    Constant(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    class: Class,
    from: MoveEnd,
    to: MoveEnd,
    bytes: u8,
}

/// Whether it is plain that no move writes what another reads, constants apart.
fn are_independent(transfers: &[Transfer]) -> bool {
    // The bit after those of the registers stands for all slots.
    let bit = |end| if let MoveEnd::Register(register) = end { 1_u64 << register } else { 1 << 32 };
    let mut read = [0; 3];
    let mut written = [0; 3];
    for transfer in transfers.iter().filter(|transfer| !matches!(transfer.from, MoveEnd::Constant(_))) {
        read[transfer.class as usize] |= bit(transfer.from);
        written[transfer.class as usize] |= bit(transfer.to);
    }
    read.iter().zip(written).all(|(read, written)| read & written == 0)
}

impl<O: Copy> Allocator<'_, O> {
    /// The move that brings `vreg` from where it now is, if one is needed.
    pub(super) fn transfer(&mut self, vreg: VReg, to: MoveEnd) -> Option<Transfer> {
        let data = self.code.vregs[vreg.index()];
        let from = match (data.origin, self.register_of(vreg).map(MoveEnd::Register)) {
            (Origin::Undefined, _) => return None,
            (_, Some(register)) if register == to => return None,
            (Origin::Constant { index, .. }, _) => MoveEnd::Constant(index),
            (Origin::Computed, Some(register)) => register,
            (Origin::Computed, None) => MoveEnd::Slot(self.slot(vreg)),
        };
        (from != to).then_some(Transfer { class: data.class, from, to, bytes: data.bytes })
    }

    /// `busy` holds the registers whose values matter afterwards.
    pub(super) fn emit_parallel(&mut self, transfers: &mut [Transfer], mut busy: [u32; 3]) {
        let is_constant = |transfer: &Transfer| matches!(transfer.from, MoveEnd::Constant(_));
        for transfer in transfers.iter() {
            for location in [transfer.from, transfer.to] {
                if let MoveEnd::Register(register) = location {
                    busy[transfer.class as usize] |= 1 << register;
                }
            }
        }
        if are_independent(transfers) {
            for &transfer in transfers.iter().filter(|transfer| !is_constant(transfer)) {
                self.emit_transfer(transfer, busy);
            }
        } else {
            self.emit_ordered(transfers, busy);
        }
        // A loop's sums all start from one vector, and a copy of it is cheaper than another load.
        let mut made: Option<Transfer> = None;
        for &transfer in transfers.iter().filter(|transfer| is_constant(transfer)) {
            if let Some(made) = made.filter(|made| (made.from, made.bytes) == (transfer.from, transfer.bytes)) {
                self.emit_transfer(Transfer { from: made.to, ..transfer }, busy);
                continue;
            }
            self.emit_transfer(transfer, busy);
            made = Some(transfer)
                .filter(|_| transfer.class == Class::Vector && matches!(transfer.to, MoveEnd::Register(_)));
        }
    }

    /// Emits each move after all that read its destination, depth first. A cycle is cut by setting one value aside.
    fn emit_ordered(&mut self, transfers: &mut [Transfer], mut busy: [u32; 3]) {
        #[derive(Clone, Copy, PartialEq)]
        enum Progress {
            Waiting,
            Begun,
            Done,
        }
        // For each location, a linked list of the moves that read it.
        let mut first_reader = FxHashMap::with_capacity_and_hasher(transfers.len(), Default::default());
        let mut links: Vec<(Option<usize>, Progress)> = (transfers.iter().enumerate())
            .map(|(index, transfer)| match transfer.from {
                MoveEnd::Constant(_) => (None, Progress::Done),
                from => (first_reader.insert((transfer.class, from), index), Progress::Waiting),
            })
            .collect();
        let mut stack = Vec::new();
        for root in 0..transfers.len() {
            let before = busy;
            let mut next = Some(root).filter(|&root| links[root].1 == Progress::Waiting);
            loop {
                if let Some(index) = next.take() {
                    links[index].1 = Progress::Begun;
                    stack.push((index, first_reader.get(&(transfers[index].class, transfers[index].to)).copied()));
                }
                let Some((index, reader)) = stack.pop() else { break };
                let Some(reader) = reader else {
                    self.emit_transfer(transfers[index], busy);
                    links[index].1 = Progress::Done;
                    continue;
                };
                stack.push((index, links[reader].0));
                match links[reader].1 {
                    Progress::Waiting => next = Some(reader),
                    Progress::Begun => {
                        let aside = self.temporary_location(transfers[reader], &mut busy);
                        self.emit_transfer(Transfer { to: aside, ..transfers[reader] }, busy);
                        transfers[reader].from = aside;
                    }
                    Progress::Done => {}
                }
            }
            busy = before;
        }
    }

    fn spare_register(&self, class: Class, busy: [u32; 3]) -> Option<u8> {
        let (file, class) = (self.files[class as usize], class as usize);
        super::members(file.allocatable & !busy[class] & (!file.callee_saved | self.written[class])).next()
    }

    fn temporary_slot(&mut self, bytes: u8) -> SlotId {
        self.new_slot(SpillSlot { bytes, from: self.position, until: self.position })
    }

    fn temporary_location(&mut self, transfer: Transfer, busy: &mut [u32; 3]) -> MoveEnd {
        match self.spare_register(transfer.class, *busy) {
            Some(register) => {
                busy[transfer.class as usize] |= 1 << register;
                MoveEnd::Register(register)
            }
            None => MoveEnd::Slot(self.temporary_slot(transfer.bytes)),
        }
    }

    fn emit_transfer(&mut self, transfer: Transfer, busy: [u32; 3]) {
        let Transfer { class, from, to, bytes } = transfer;
        let named = |number| Register { class, number };
        let step = match (from, to) {
            (MoveEnd::Register(from), MoveEnd::Register(to)) => Step::Move { to: named(to), from: named(from), bytes },
            (MoveEnd::Slot(slot), MoveEnd::Register(to)) => Step::Reload { to: named(to), slot, bytes },
            (MoveEnd::Constant(index), MoveEnd::Register(to)) => Step::Constant {
                op: self.code.constants[index as usize],
                to: named(to),
                flags_are_free: self.flags_are_free,
            },
            (MoveEnd::Register(from), MoveEnd::Slot(slot)) => Step::Spill {
                slot,
                from: named(from),
                bytes: self.spill_slots[(slot.0 - self.first_spill_slot) as usize].bytes,
            },
            _ => return self.emit_through_register(transfer, busy),
        };
        if let MoveEnd::Register(to) = to {
            self.written[class as usize] |= 1 << to;
        }
        self.steps.push(step);
    }

    /// A move into memory from memory or from a constant. With no register to spare, it borrows one.
    fn emit_through_register(&mut self, transfer: Transfer, busy: [u32; 3]) {
        let class = transfer.class;
        let spare = self.spare_register(class, busy);
        let file = self.files[class as usize];
        let via = MoveEnd::Register(spare.unwrap_or((file.allocatable & !file.callee_saved).trailing_zeros() as u8));
        let saved = spare.is_none().then(|| {
            let widest = self.widest[class as usize];
            Transfer { class, from: via, to: MoveEnd::Slot(self.temporary_slot(widest)), bytes: widest }
        });
        let restore = saved.map(|saved| Transfer { from: saved.to, to: via, ..saved });
        for part in [saved, Some(Transfer { to: via, ..transfer }), Some(Transfer { from: via, ..transfer }), restore]
            .into_iter()
            .flatten()
        {
            self.emit_transfer(part, busy);
        }
    }
}
