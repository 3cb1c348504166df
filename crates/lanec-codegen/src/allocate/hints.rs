//! Which register a value would like, so that its users need no copy.

use super::Allocator;
use super::live::{Liveness, NONE};
use crate::VReg;
use crate::code::{Selected, indices};
use crate::machine::Role;

#[derive(Clone, Copy)]
pub(super) struct Hint {
    /// What a user of the value allows.
    registers: u32,
    /// The phi that the value flows into.
    phi: u32,
    /// Where the value is read in a group: the index of the group's first operand, and the value's place after it.
    group: u32,
    member: u8,
}

pub(super) fn gather<O>(code: &Selected<O>, live: &Liveness) -> Vec<Hint> {
    let mut hints = vec![Hint { registers: u32::MAX, phi: NONE, group: NONE, member: 0 }; code.vregs.len()];
    for (block, span) in code.blocks.iter().zip(&live.blocks).rev() {
        // An edge that stays in the loop matters most, so it comes last.
        let swap = matches!(&block.edges[..], [first, second] if first.to < second.to);
        for edge in 0..block.edges.len() {
            for (phi, input) in code.phi_inputs(&block.edges[edge ^ usize::from(swap)]) {
                if code.is_computed(input) {
                    hints[input.index()].phi = phi.0;
                    hints[input.index()].registers = hints[phi.index()].registers;
                }
            }
        }
        for (offset, inst) in code.insts[indices(&block.insts)].iter().enumerate().rev() {
            let operands = code.operands_of(inst);
            for (index, operand) in operands.iter().enumerate() {
                if operand.role == Role::Use {
                    if operand.allowed == u32::MAX && operand.group == 0 {
                        continue;
                    }
                    if span.is_cold && !live.blocks[live.spans[operand.vreg.index()].block as usize].is_cold {
                        continue;
                    }
                    if operand.allowed != u32::MAX {
                        let hint = &mut hints[operand.vreg.index()].registers;
                        *hint = if *hint & operand.allowed == 0 { operand.allowed } else { *hint & operand.allowed };
                    }
                    for member in 0..operand.group {
                        let hint = &mut hints[operands[index + usize::from(member)].vreg.index()];
                        (hint.group, hint.member) = (inst.operands.start + index as u32, member);
                    }
                } else if operand.reuses != 0 {
                    // Only one of the candidates can have the register: the one that is made first.
                    let dying = super::members(operand.reuses.into()).map(|read| operands[usize::from(read)].vreg);
                    let dying = dying.filter(|read| live.spans[read.index()].end == span.start + 1 + offset as u32);
                    if let Some(read) = dying.min_by_key(|read| live.spans[read.index()].def) {
                        let (wish, own) = (hints[operand.vreg.index()], hints[read.index()]);
                        if own.group == NONE && own.phi == NONE {
                            let both = own.registers & wish.registers;
                            hints[read.index()] =
                                Hint { registers: if both == 0 { own.registers } else { both }, ..wish };
                        }
                    }
                }
            }
        }
    }
    hints
}

impl<O: Copy> Allocator<'_, O> {
    /// The registers that would spare `vreg` a later copy; all, if none is better than another.
    #[inline]
    pub(super) fn wished(&self, vreg: VReg) -> u32 {
        let hint = self.hints[vreg.index()];
        if hint.group != NONE
            && let Some(base) = self.group_base(hint.group)
        {
            return 1 << (base + hint.member);
        }
        match self.tracks.get(hint.phi as usize).and_then(|phi| phi.planned) {
            Some(register) => 1 << register,
            None => hint.registers,
        }
    }

    /// The phi of its own block that a value follows, if that is dead by then. One slot then serves both.
    pub(super) fn phi_replaced_by(&self, vreg: VReg) -> Option<VReg> {
        let phi = VReg(Some(self.hints[vreg.index()].phi).filter(|&phi| phi != NONE)?);
        let [own, before] = [vreg, phi].map(|vreg| self.live.spans[vreg.index()]);
        let block = self.live.blocks[own.block as usize];
        let follows = before.block == own.block && block.start < own.def && before.end <= own.def;
        (follows && own.end >= block.end && self.bytes(vreg) == self.bytes(phi)).then_some(phi)
    }

    /// Where a group will lie, if that has been chosen or one of its members is in a register already.
    #[inline(never)]
    fn group_base(&self, group: u32) -> Option<u8> {
        if let Some(&(_, base)) = self.planned_groups.iter().find(|planned| planned.0 == group) {
            return Some(base);
        }
        let count = self.code.operands[group as usize].group;
        (0..count).zip(&self.code.operands[group as usize..]).find_map(|(member, operand)| {
            self.register_of(operand.vreg)?.checked_sub(member).filter(|base| base + count <= 32)
        })
    }

    /// The best of the free registers in `choices` for `vreg`.
    pub(super) fn choose(&mut self, vreg: VReg, mut choices: u32) -> u8 {
        let (class, hint) = (self.class(vreg), self.hints[vreg.index()]);
        let cheap = !self.files[class].callee_saved | self.written[class];
        if hint.group != NONE {
            self.plan_group(hint, choices, cheap, class);
        }
        let mut narrow = |preferred: u32| {
            if choices & preferred != 0 {
                choices &= preferred;
            }
        };
        if !self.live.calls.is_empty()
            && self.code.is_computed(vreg)
            && self.live.has_call_between(self.position, self.live.spans[vreg.index()].end, self.heading_for)
        {
            narrow(self.call_safe(vreg));
        }
        narrow(self.wished(vreg));
        narrow(cheap);
        narrow(!self.spoken_for[class]);
        narrow(!self.files[class].callee_saved);
        let register = choices.trailing_zeros() as u8;
        if let Some(phi) = self.tracks.get_mut(hint.phi as usize).filter(|phi| !phi.is_stored_at_def) {
            phi.planned.get_or_insert(register);
        }
        register
    }

    /// Sets consecutive registers aside for a group when its first member is made.
    #[cold]
    fn plan_group(&mut self, hint: Hint, choices: u32, cheap: u32, class: usize) {
        if self.planned_groups.iter().any(|planned| planned.0 == hint.group) {
            return;
        }
        let count = self.code.operands[hint.group as usize].group;
        let window = |base: u8| ((1u32 << count) - 1) << base;
        let fits = |room: u32| (0..=32 - count).find(|&base| window(base) & !room == 0);
        let unclaimed = choices & !self.spoken_for[class];
        if let Some(base) = self.group_base(hint.group).or_else(|| fits(unclaimed & cheap)).or_else(|| fits(unclaimed))
        {
            self.spoken_for[class] |= window(base);
            self.planned_groups.push((hint.group, base));
        }
    }

    /// Gives back what was set aside for the group that starts at this operand.
    pub(super) fn finish_group(&mut self, group: u32) {
        if let Some(index) = self.planned_groups.iter().position(|planned| planned.0 == group) {
            let (operand, base) = (self.code.operands[group as usize], self.planned_groups.swap_remove(index).1);
            self.spoken_for[self.class(operand.vreg)] &= !(((1 << operand.group) - 1) << base);
        }
    }
}
