//! What happens between blocks: where values are on entry, the moves that put them there, and the jumps.

use super::live::LoopRange;
use super::moves::{MoveEnd, Transfer};
use super::{Allocator, State, members};
use crate::code::{CLASSES, Edge, Origin, indices};
use crate::machine::Role;
use crate::{Label, Step, VReg};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// Loops that hold more levels than this are not searched for their needs, which keeps the time linear.
const MAX_PLANNED_HEIGHT: u32 = 3;

/// What a loop asks of one class of registers.
#[derive(Default)]
struct Demand {
    /// The most that values made inside the loop take at once.
    own: u32,
    /// The values from outside that it reads, most used first.
    invariants: SmallVec<[VReg; 16]>,
}

impl<O: Copy> Allocator<'_, O> {
    pub(super) fn leave_block(&mut self) {
        let next = self.block + 1;
        let last = match &self.code.blocks[self.block].edges[..] {
            [] => return,
            [only] => {
                self.emit_edge(only);
                only.to
            }
            edges => {
                let Some(Step::Inst { op, places }) = self.steps.pop() else { unreachable!("a branch ends the block") };
                let start = self.steps.len();
                let mut moves = [0, 1].map(|index| {
                    self.emit_edge(&edges[index]);
                    self.steps.split_off(start)
                });
                // The edge that follows the branch is a loop's back edge if it needs moves, or else the next block's.
                let follows = |index: usize| {
                    (
                        edges[index].to < next && !moves[index].is_empty(),
                        edges[index].to == next,
                        !moves[index].is_empty(),
                    )
                };
                let taken = usize::from(follows(0) > follows(1));
                let mut to = Label::new(edges[taken].to);
                if !moves[taken].is_empty() {
                    self.stubs.push(Step::Label { label: Label(self.label_count), starts_loop: false });
                    self.stubs.append(&mut moves[taken]);
                    self.stubs.push(Step::Jump(std::mem::replace(&mut to, Label(self.label_count))));
                    self.label_count += 1;
                }
                self.steps.push(Step::Branch { op, places, negated: taken == 1, to });
                self.steps.append(&mut moves[1 - taken]);
                edges[1 - taken].to
            }
        };
        if last != next {
            self.steps.push(Step::Jump(Label::new(last)));
        }
    }

    /// Whether a value that exists now is needed in or after a block.
    fn reaches(&self, vreg: VReg, block: usize) -> bool {
        let span = self.live.spans[vreg.index()];
        let source = |block: usize| self.code.blocks[block].source;
        span.end >= self.live.blocks[block].start
            && span.block as usize != block
            && self.cfg.dominates(source(span.block as usize), source(block))
    }

    fn emit_edge(&mut self, edge: &Edge) {
        self.heading_for = edge.to;
        let entry = self.entry_states[edge.to].take().unwrap_or_else(|| Box::new(self.plan_entry(edge)));
        let start = self.live.blocks[edge.to].start;
        let stored = self.state.stored;
        let mut transfers = SmallVec::<[Transfer; 32]>::new();
        for class in 0..CLASSES.len() {
            // The registers whose values the target expects in a register alone.
            let mut carried = 0;
            for register in members(entry.occupied[class]) {
                let vreg = entry.value(class, register);
                if self.live.spans[vreg.index()].def != start {
                    transfers.extend(self.transfer(vreg, MoveEnd::Register(register)));
                    carried |=
                        self.register_of(vreg).map_or(0, |now| u32::from(!entry.is_stored(class, register)) << now);
                }
            }
            for register in members(self.state.occupied[class] & !carried) {
                if self.reaches(self.state.value(class, register), edge.to) {
                    self.store(class, register);
                }
            }
        }
        for (phi, input) in self.code.phi_inputs(edge) {
            let to = match self.tracks[phi.index()].planned {
                Some(register) => MoveEnd::Register(register),
                None => MoveEnd::Slot(self.slot(phi)),
            };
            transfers.extend(self.transfer(input, to));
        }
        self.emit_parallel(&mut transfers, entry.occupied);
        self.state.stored = stored;
        self.entry_states[edge.to] = Some(entry);
    }

    /// Decides where values are on entry to the edge's target.
    fn plan_entry(&mut self, edge: &Edge) -> State {
        let mut entry = self.state.clone();
        for class in 0..CLASSES.len() {
            for register in members(entry.occupied[class]) {
                if !self.reaches(entry.value(class, register), edge.to) {
                    entry.occupied[class] &= !(1 << register);
                }
            }
        }
        let entered = self.live.loop_at(edge.to).copied().filter(|entered| entered.height <= MAX_PLANNED_HEIGHT);
        let newcomers = entered.map(|entered| self.make_room_for_loop(&entered, &mut entry));

        let has_calls =
            entered.is_some_and(|entered| self.live.has_call_between(entered.start, entered.end, entered.first_block));
        let mut homeless = SmallVec::<[VReg; 32]>::new();
        for (phi, input) in self.code.phi_inputs(edge) {
            let class = self.class(phi);
            let suitable = !entry.occupied[class]
                & if has_calls && self.call_safe(phi) != 0 { self.call_safe(phi) } else { u32::MAX };
            match self.register_of(input).filter(|register| suitable & 1 << register != 0) {
                Some(register) => self.place_phi(phi, register, &mut entry),
                None => homeless.push(phi),
            }
        }
        for vreg in homeless.into_iter().chain(newcomers.into_iter().flatten()) {
            let class = self.class(vreg);
            let is_phi = self.live.spans[vreg.index()].def == self.live.blocks[edge.to].start;
            let free = self.files[class].allocatable & !entry.occupied[class];
            let safe = if has_calls { free & self.call_safe(vreg) } else { free };
            if is_phi && free != 0 {
                let register = self.choose(vreg, if safe == 0 { free } else { safe });
                self.place_phi(vreg, register, &mut entry);
            } else if is_phi {
                let track = &mut self.tracks[vreg.index()];
                (track.planned, track.is_stored_at_def) = (None, true);
            } else if safe != 0 {
                let register = self.choose(vreg, safe);
                let is_stored = self.register_of(vreg).is_none_or(|now| self.state.is_stored(class, now));
                entry.put(class, register, vreg, is_stored);
                self.note_constant(vreg);
            }
        }
        entry
    }

    fn place_phi(&mut self, phi: VReg, register: u8, entry: &mut State) {
        entry.put(self.class(phi), register, phi, false);
        self.written[self.class(phi)] |= 1 << register;
        self.tracks[phi.index()].planned = Some(register);
    }

    /// Keeps as many values from outside as the loop has room for, those that it reads first. Gives the ones that
    /// still need a register.
    fn make_room_for_loop(&mut self, entered: &LoopRange, entry: &mut State) -> SmallVec<[VReg; 16]> {
        let has_calls = self.live.has_call_between(entered.start, entered.end, entered.first_block);
        let mut newcomers = SmallVec::new();
        for (class, demand) in self.demands(entered).into_iter().enumerate() {
            let mut room = self.files[class].allocatable.count_ones().saturating_sub(demand.own) as usize;
            // What is left in memory needs a register to pass through.
            room = room.saturating_sub(usize::from(demand.invariants.len() > room));
            let mut kept = 0;
            for &vreg in demand.invariants.iter().take(room) {
                room -= 1;
                let safe = if has_calls { self.call_safe(vreg) } else { u32::MAX };
                match self.register_of(vreg).filter(|register| entry.occupied[class] & safe & 1 << register != 0) {
                    Some(register) => kept |= 1 << register,
                    None => newcomers.push(vreg),
                }
            }
            let mut idle: SmallVec<[(u64, u8); 32]> = members(entry.occupied[class] & !kept)
                .filter_map(|register| {
                    let vreg = entry.value(class, register);
                    let survives = !has_calls || self.call_safe(vreg) & 1 << register != 0;
                    survives.then(|| (self.live.distance(vreg, self.position, self.block), register))
                })
                .collect();
            idle.sort_unstable();
            entry.occupied[class] = idle.iter().take(room).fold(kept, |kept, (_, register)| kept | 1 << register);
        }
        newcomers
    }

    fn demands(&mut self, entered: &LoopRange) -> [Demand; 3] {
        let mut gains = std::mem::take(&mut self.gains);
        gains.resize(self.tracks.len(), 0);
        let mut demands: [Demand; 3] = Default::default();
        // How the count of live values changes at each position.
        let mut changes = vec![[0i32; 3]; (entered.end - entered.start) as usize + 2];
        let mut occupy = |vreg: VReg, from: u32| {
            let span = self.live.spans[vreg.index()];
            let class = self.class(vreg);
            changes[(from - entered.start) as usize][class] += 1;
            changes[(span.end.max(span.def + 1).min(entered.end + 1) - entered.start) as usize][class] -= 1;
        };
        for index in entered.first_block..=entered.last_block {
            let (block, span) = (&self.code.blocks[index], self.live.blocks[index]);
            if span.is_cold && !self.live.blocks[entered.first_block].is_cold {
                continue;
            }
            let weight: u32 = 1 << (3 * (span.depth - self.live.blocks[entered.first_block].depth));
            for &phi in self.code.list(&block.phis) {
                occupy(phi, span.start);
            }
            for (position, inst) in (span.start + 1..).zip(&self.code.insts[indices(&block.insts)]) {
                for operand in self.code.operands_of(inst) {
                    let vreg = operand.vreg;
                    match operand.role {
                        Role::Def => occupy(vreg, position),
                        Role::EarlyDef => occupy(vreg, position - 1),
                        Role::Use if self.live.spans[vreg.index()].def >= entered.start => {}
                        Role::Use if self.code.vregs[vreg.index()].origin == Origin::Undefined => {}
                        Role::Use => {
                            // A read that can come straight from memory gains less from a register.
                            let gain = weight * if operand.memory_bytes > 0 { 1 } else { 2 };
                            let total = &mut gains[vreg.index()];
                            if *total == 0 {
                                demands[self.class(vreg)].invariants.push(vreg);
                            }
                            *total = total.saturating_add(gain);
                        }
                    }
                }
            }
        }
        let mut counts = [0; 3];
        for change in changes {
            for (class, demand) in demands.iter_mut().enumerate() {
                counts[class] += change[class];
                demand.own = demand.own.max(counts[class] as u32);
            }
        }
        for demand in &mut demands {
            demand.invariants.sort_unstable_by_key(|&vreg| (Reverse(gains[vreg.index()]), vreg));
            demand.invariants.iter().for_each(|vreg| gains[vreg.index()] = 0);
        }
        self.gains = gains;
        demands
    }
}
