//! Places the operands of one instruction.

use super::moves::{MoveEnd, Transfer};
use super::{Allocator, members};
use crate::code::{Origin, SelectedInst, indices};
use crate::machine::Role;
use crate::{Home, Operand, Step, VReg};
use smallvec::SmallVec;

/// The registers that the instruction has claimed so far, for each class.
#[derive(Default)]
struct Claims {
    read: [u32; 3],
    written: [u32; 3],
    /// Written early, so closed to reads.
    early: [u32; 3],
}

#[inline]
fn is_pinned(operand: &Operand) -> bool {
    operand.allowed.is_power_of_two()
}

/// Whether the operand's register is fixed, or tied to those of others.
#[inline]
fn is_special(operand: &Operand) -> bool {
    is_pinned(operand) || operand.group > 0
}

impl<O: Copy> Allocator<'_, O> {
    #[inline]
    pub(super) fn allocate_inst(&mut self, inst: &SelectedInst<O>) {
        if inst.is_call || self.place_plainly(inst).is_none() {
            self.place_in_general(inst);
        }
    }

    /// Most instructions write at most their first operand, and find all else in registers already. This places them as
    /// [`Self::place_in_general`] would. For any other it gives `None`, and leaves the state as it was.
    #[inline]
    fn place_plainly(&mut self, inst: &SelectedInst<O>) -> Option<()> {
        let (operands, first) = (self.code.operands_of(inst), inst.operands.start as usize);
        let write = operands.first().filter(|operand| operand.role == Role::Def);
        let mut occupied = self.state.occupied;
        // A bit for each read that dies here.
        let mut dying = 0_u32;
        for (index, read) in operands.iter().enumerate().skip(usize::from(write.is_some())) {
            if read.role != Role::Use || is_special(read) {
                return None;
            }
            let register = self.register_of(read.vreg).filter(|register| read.allowed & 1 << register != 0)?;
            self.places[first + index] = Home::Register(register);
            if self.dies(read.vreg) {
                occupied[self.class(read.vreg)] &= !(1 << register);
                dying |= 1 << index.min(31);
            }
        }
        let Some(write) = write else {
            self.state.occupied = occupied;
            self.steps.push(Step::Inst { op: inst.op, places: inst.operands.clone() });
            return Some(());
        };
        if is_special(write) {
            return None;
        }
        let overwritten = if write.reuses == 0 { None } else { Some(self.best_dying(write, dying, first)?) };
        self.state.occupied = occupied;
        let register = overwritten.unwrap_or_else(|| self.find_register(write.vreg, write.allowed));
        self.places[first] = Home::Register(register);
        self.steps.push(Step::Inst { op: inst.op, places: inst.operands.clone() });
        self.define_written(write.vreg, register);
        Some(())
    }

    /// The register of the dying read that `write` had best overwrite.
    #[inline]
    fn best_dying(&self, write: &Operand, dying: u32, first: usize) -> Option<u8> {
        let register_of = |read: u8| match self.places[first + usize::from(read)] {
            Home::Register(register) if write.allowed & 1 << register != 0 => Some(register),
            _ => None,
        };
        let candidates = u32::from(write.reuses) & dying;
        if candidates.is_power_of_two() {
            return register_of(candidates.trailing_zeros() as u8);
        }
        let wished = self.wished(write.vreg);
        members(candidates).filter_map(register_of).min_by_key(|register| wished & 1 << register == 0)
    }

    #[inline]
    fn define_written(&mut self, vreg: VReg, register: u8) {
        self.define(vreg, register);
        if self.dies(vreg) {
            self.state.occupied[self.class(vreg)] &= !(1 << register);
        }
    }

    #[inline(never)]
    fn place_in_general(&mut self, inst: &SelectedInst<O>) {
        let (operands, first) = (self.code.operands_of(inst), inst.operands.start as usize);
        let mut claims = Claims::default();
        if inst.is_call || operands.iter().any(is_special) {
            let mut operands = SmallVec::<[Operand; 16]>::from_slice(operands);
            self.pin_groups(&mut operands, first);
            self.place_pinned(&operands, first, inst.is_call, &mut claims);
            self.place_rest(inst, &operands, &mut claims);
        } else {
            self.place_rest(inst, operands, &mut claims);
        }
    }

    /// Turns each group into fixed registers: the run that needs the fewest moves.
    fn pin_groups(&mut self, operands: &mut [Operand], first: usize) {
        for start in 0..operands.len() {
            let Operand { vreg, role, group: count, .. } = operands[start];
            if count == 0 {
                continue;
            }
            let (class, group) = (self.class(vreg), start..start + usize::from(count));
            let rivals = operands.iter().filter(|other| is_pinned(other) && self.class(other.vreg) == class);
            let rivals =
                rivals.filter(|other| other.role == role || other.role == Role::EarlyDef || role == Role::EarlyDef);
            let open = rivals.fold(self.files[class].allocatable, |open, other| open & !other.allowed);
            let costly = self.files[class].callee_saved & !self.written[class];
            let mut best = (u32::MAX, 0);
            for base in (0..=32 - count).filter(|base| ((1 << count) - 1) << base & !open == 0) {
                let mut cost = 0;
                for (register, operand) in (base..).zip(&operands[group.clone()]) {
                    let bit = 1 << register;
                    let holder = (self.state.occupied[class] & bit != 0).then(|| self.state.value(class, register));
                    if holder != Some(operand.vreg) {
                        let is_wished = role != Role::Use && self.wished(operand.vreg) & bit != 0;
                        cost += 4 * u32::from(!is_wished)
                            + 4 * u32::from(costly & bit != 0)
                            + u32::from(self.spoken_for[class] & bit != 0);
                        cost += holder
                            .map_or(0, |holder| if self.dies(holder) { u32::from(role == Role::Use) * 3 } else { 5 });
                    }
                }
                best = best.min((cost, base));
            }
            for (register, operand) in (best.1..).zip(&mut operands[group]) {
                operand.allowed = 1 << register;
            }
            self.finish_group((first + start) as u32);
        }
        // A write over a pinned read is pinned with it, and the other way round.
        for index in 0..operands.len() {
            if let Some(read) = members(operands[index].reuses.into())
                .map(usize::from)
                .find(|&read| is_pinned(&operands[read]) || is_pinned(&operands[index]))
            {
                let allowed = if is_pinned(&operands[read]) { operands[read].allowed } else { operands[index].allowed };
                (operands[index].allowed, operands[read].allowed, operands[index].reuses) = (allowed, allowed, 0);
            }
        }
    }

    /// Clears the fixed registers, and those that a call destroys, of values that must live on, and fills the fixed
    /// reads, all as one parallel move.
    fn place_pinned(&mut self, operands: &[Operand], first: usize, is_call: bool, claims: &mut Claims) {
        let mut transfers = SmallVec::<[Transfer; 16]>::new();
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| is_pinned(operand)) {
            let (class, register) = (self.class(operand.vreg), operand.allowed.trailing_zeros() as u8);
            self.places[first + index] = Home::Register(register);
            match operand.role {
                Role::Use => {
                    claims.read[class] |= operand.allowed;
                    transfers.extend(self.transfer(operand.vreg, MoveEnd::Register(register)));
                }
                Role::Def => claims.written[class] |= operand.allowed,
                Role::EarlyDef => {
                    claims.written[class] |= operand.allowed;
                    claims.early[class] |= operand.allowed;
                }
            }
        }
        let mut settled = SmallVec::<[(VReg, u8, bool); 16]>::new();
        for (class, occupied) in self.state.occupied.into_iter().enumerate() {
            let claimed = claims.read[class] | claims.written[class];
            let mut spare = self.free(class) & !claimed;
            for register in members(if is_call { occupied } else { occupied & claimed }) {
                let (vreg, bit) = (self.state.value(class, register), 1 << register);
                let reads = || operands.iter().filter(|operand| operand.vreg == vreg);
                let dies = self.dies(vreg);
                // A constant may count as dead and yet feed a phi, whose edge must not look for it here.
                if dies && reads().next().is_none() {
                    self.state.occupied[class] &= !bit;
                    continue;
                }
                let safe = if is_call && !dies { self.call_safe(vreg) } else { u32::MAX };
                let is_displaced =
                    (claims.read[class] | claims.early[class]) & bit != 0 && !reads().any(|read| read.allowed == bit);
                if !is_displaced && (dies || safe & !claims.written[class] & bit != 0) {
                    continue;
                }
                if !dies || !reads().all(is_pinned) {
                    let refuges = spare & safe;
                    if refuges != 0 && self.code.is_computed(vreg) {
                        let refuge = self.choose(vreg, refuges);
                        spare &= !(1 << refuge);
                        transfers.extend(self.transfer(vreg, MoveEnd::Register(refuge)));
                        settled.push((vreg, refuge, self.state.is_stored(class, register)));
                    } else {
                        self.store(class, register);
                    }
                }
                self.state.occupied[class] &= !bit;
            }
        }
        for &(vreg, register, is_stored) in &settled {
            self.put(vreg, register, is_stored);
        }
        let busy = std::array::from_fn(|class| self.state.occupied[class] | claims.read[class]);
        self.emit_parallel(&mut transfers, busy);
    }

    /// Places the operands that may go in any of several registers, and emits the instruction.
    fn place_rest(&mut self, inst: &SelectedInst<O>, operands: &[Operand], claims: &mut Claims) {
        let first = inst.operands.start as usize;
        // The reads that are not yet where they can be read.
        let mut missing = SmallVec::<[u8; 8]>::new();
        let (mut overwrites, mut has_early) = (false, false);
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| !is_pinned(operand)) {
            overwrites |= operand.reuses != 0;
            has_early |= operand.role == Role::EarlyDef;
            if operand.role == Role::Use {
                match self.register_of(operand.vreg).filter(|register| operand.allowed & 1 << register != 0) {
                    Some(register) => {
                        claims.read[self.class(operand.vreg)] |= 1 << register;
                        self.places[first + index] = Home::Register(register);
                    }
                    None => missing.push(index as u8),
                }
            }
        }
        if overwrites {
            for index in (0..operands.len()).filter(|&index| operands[index].reuses != 0) {
                self.place_overwrite(operands, first, index, &mut missing, claims);
            }
        }
        let mut may_use_memory = true;
        for &index in missing.iter().rev() {
            let place =
                self.place_missing_read(&operands[usize::from(index)], &mut may_use_memory, inst.is_call, claims);
            self.places[first + usize::from(index)] = place;
        }
        if has_early {
            self.place_writes(operands, first, Role::EarlyDef, claims);
        }
        for operand in operands.iter().filter(|operand| operand.role == Role::Use) {
            if self.dies(operand.vreg)
                && let Some(register) = self.register_of(operand.vreg)
            {
                self.state.occupied[self.class(operand.vreg)] &= !(1 << register);
            }
        }
        self.place_writes(operands, first, Role::Def, claims);

        self.steps.push(Step::Inst { op: inst.op, places: inst.operands.clone() });
        for (operand, place) in
            operands.iter().zip(indices(&inst.operands)).filter(|(operand, _)| operand.role != Role::Use)
        {
            let Home::Register(register) = self.places[place] else { unreachable!("a write is to a register") };
            self.define_written(operand.vreg, register);
        }
    }

    /// Chooses the read that operand `index` overwrites: one that dies, else one that must be fetched anyway.
    fn place_overwrite(
        &mut self,
        operands: &[Operand],
        first: usize,
        index: usize,
        missing: &mut SmallVec<[u8; 8]>,
        claims: &mut Claims,
    ) {
        let write = &operands[index];
        let (class, wished) = (self.class(write.vreg), self.wished(write.vreg));
        let mut best = (u8::MAX, 0, 0);
        for read in members(write.reuses.into()) {
            let Operand { vreg, memory_bytes, .. } = operands[usize::from(read)];
            let dies = self.dies(vreg);
            let (cost, register) = match self.places[first + usize::from(read)] {
                _ if missing.contains(&read) => (if dies { 2 } else { 4 } + u8::from(memory_bytes > 0), 0),
                Home::Register(register) if write.allowed & !claims.written[class] & 1 << register != 0 && dies => {
                    (u8::from(wished & 1 << register == 0), register)
                }
                _ => (6, 0),
            };
            best = best.min((cost, read, register));
        }
        let (cost, read, mut register) = best;
        let source = &operands[usize::from(read)];
        if cost > 1 {
            let choices = write.allowed & source.allowed & !(claims.read[class] | claims.written[class]);
            let own = self.register_of(source.vreg).filter(|&own| {
                cost == 6 && choices & self.free(class) == 0 && write.allowed & !claims.written[class] & 1 << own != 0
            });
            match own.filter(|_| !self.code.is_computed(source.vreg)) {
                // With no register to spare, a constant is given up before any other value.
                Some(own) => {
                    register = own;
                    self.evict(class, own);
                }
                None => {
                    register = self.find_register(write.vreg, choices);
                    self.emit_fetch(source.vreg, register);
                }
            }
            missing.retain(|other| *other != read);
            self.places[first + usize::from(read)] = Home::Register(register);
        }
        claims.read[class] |= 1 << register;
        claims.written[class] |= 1 << register;
        self.places[first + index] = Home::Register(register);
    }

    fn place_missing_read(
        &mut self,
        operand: &Operand,
        may_use_memory: &mut bool,
        is_call: bool,
        claims: &mut Claims,
    ) -> Home {
        let (vreg, class) = (operand.vreg, self.class(operand.vreg));
        let choices = operand.allowed & !(claims.read[class] | claims.early[class]);
        let present = self.register_of(vreg);
        if let Some(register) = present.filter(|register| operand.allowed & 1 << register != 0) {
            claims.read[class] |= 1 << register;
            return Home::Register(register);
        }
        if *may_use_memory && present.is_none() && (1..=self.bytes(vreg)).contains(&operand.memory_bytes) {
            let is_used_again = self.live.next_use(vreg, self.position) < self.block_end;
            let has_room = (choices & self.free(class)).count_ones() > 2;
            let place = match self.code.vregs[vreg.index()].origin {
                _ if is_used_again && has_room => None,
                Origin::Computed => Some(Home::Slot(self.slot(vreg))),
                Origin::Constant { index, in_pool: true } => Some(Home::Constant(index)),
                _ => None,
            };
            if let Some(place) = place {
                *may_use_memory = false;
                return place;
            }
        }
        let register = self.find_register(vreg, choices);
        self.emit_fetch(vreg, register);
        claims.read[class] |= 1 << register;
        // It stays only in a register that the instruction leaves alone.
        if present.is_none() && !is_call && claims.written[class] & 1 << register == 0 {
            self.put(vreg, register, true);
            self.note_constant(vreg);
        }
        Home::Register(register)
    }

    #[inline]
    fn place_writes(&mut self, operands: &[Operand], first: usize, role: Role, claims: &mut Claims) {
        for (index, operand) in operands.iter().enumerate() {
            if operand.role == role && operand.reuses == 0 && !is_pinned(operand) {
                let class = self.class(operand.vreg);
                let closed = claims.written[class] | if role == Role::EarlyDef { claims.read[class] } else { 0 };
                let register = self.find_register(operand.vreg, operand.allowed & !closed);
                claims.written[class] |= 1 << register;
                self.places[first + index] = Home::Register(register);
            }
        }
    }
}
