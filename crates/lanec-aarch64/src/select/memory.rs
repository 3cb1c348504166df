//! Loads and stores, their addresses, and the pairs that `ldp` and `stp` do at once.

use super::{Note, Selection, ZERO};
use crate::isa::immediate::{is_access_offset, is_pair_offset};
use crate::isa::{Code, Extend, Inst, Mode};
use crate::op::Area;
use lanec_codegen::VReg;
use lanec_lir::{Binary, Class, Memory, Op as Lir, Shift, Ty, Value};
use smallvec::SmallVec;

/// How many instructions back the other half of a pair is looked for. Pairing holds a register that much longer.
const PAIR_REACH: usize = 12;

fn size(memory: Memory) -> u8 {
    memory.bytes.ilog2() as u8
}

/// Whether two accesses through one pointer are better done as a pair.
fn are_pair(first: Memory, second: Memory) -> bool {
    let (low, size) = (first.offset.min(second.offset), size(first));
    let each_fits = is_access_offset(first.offset, size) && is_access_offset(second.offset, size);
    (first.bytes == second.bytes && size >= 2 && !first.volatile && !second.volatile)
        && first.offset.abs_diff(second.offset) == first.bytes.into()
        && (is_pair_offset(low, size) || !each_fits)
}

impl Selection<'_, '_> {
    pub(super) fn area(&self, address: Value) -> Option<Area> {
        match self.function[address].op {
            Lir::SlotAddress(slot) => Some(Area::Slot(slot)),
            Lir::IncomingArguments => Some(Area::Incoming),
            Lir::OutgoingArguments => Some(Area::Outgoing),
            _ => None,
        }
    }

    /// Emits a load or store of one or two `data` registers.
    pub(super) fn access(&mut self, inst: Inst, data: &[VReg], address: Value, offset: i32) {
        let mut registers = [data[0], data[data.len() - 1], ZERO];
        if let Some(area) = self.area(address) {
            registers[data.len()] = ZERO;
            return self.emit_in(Some(area), inst.imm(offset), &registers[..=data.len()]);
        }
        if let [data] = *data {
            if offset == 0
                && let Some((base, index, extend, scaled)) = self.indexed(address, inst.size)
            {
                let registers = [data, self.register(base), self.register(index)];
                return self.emit(inst.mode(Mode::Index(extend)).imm(scaled.into()), &registers);
            }
            if self.selector.loop_depth() > 0 && !is_access_offset(offset, inst.size) {
                let registers = [data, self.register(address), self.number(i64::from(offset) as u64)];
                return self.emit(inst.mode(Mode::Index(Extend::Uxtx)), &registers);
            }
        }
        registers[data.len()] = self.register(address);
        self.emit(inst.imm(offset), &registers[..=data.len()]);
    }

    /// An address as a base and an index, which may be extended and may be scaled by the access's size.
    fn indexed(&self, address: Value, size: u8) -> Option<(Value, Value, Extend, bool)> {
        let (Lir::Binary(Binary::Add), &[base, index]) = self.made_as(address, Ty::I64)? else { return None };
        // Two uses are a load and a store of one place, unless this is a loop's next pointer.
        let most_uses = if self.function[base].op == Lir::Phi { 1 } else { 2 };
        if !self.selector.is_local(address) || self.selector.use_count(address) > most_uses {
            return None;
        }
        let local = |value| self.made_as(value, Ty::I64).filter(|_| self.selector.is_local(value));
        let (index, scaled) = match local(index) {
            Some((Lir::ShiftBy(Shift::Left, count), args)) if count == size => (args[0], true),
            // The addition takes any other shift for free.
            Some((Lir::ShiftBy(..), _)) if self.selector.use_count(index) == 1 => return None,
            _ => (index, false),
        };
        Some(match self.extended_word(index).filter(|_| self.selector.is_local(index)) {
            Some((signed, word)) => (base, word, Extend::of(signed, 2), scaled),
            None => (base, index, Extend::Uxtx, scaled),
        })
    }

    pub(super) fn load(&mut self, value: Value, memory: Memory) {
        let (class, address) = (self.function[value].ty.class, self.function[value].args[0]);
        let code = if class == Class::Int { Code::Ldr } else { Code::LdrVector };
        let result = self.selector.result(value);
        if let Note::PairedWith(later) = self.notes[value.index()]
            && let Lir::Load(other) = self.function[later].op
        {
            return self.pair(code, [(result, memory), (self.selector.result(later), other)], address);
        }
        let is_partner = |&earlier: &Value| {
            let inst = &self.function[earlier];
            matches!(inst.op, Lir::Load(other) if inst.args[0] == address && are_pair(other, memory))
                && inst.ty.class == class
                && self.notes[earlier.index()] == Note::None
                && self.selector.use_count(earlier) > 0
                && self.selector.can_move_load(earlier)
        };
        let partner = self.nearby().find(is_partner);
        match partner {
            Some(earlier) => {
                self.notes[earlier.index()] = Note::PairedWith(value);
                self.selector.register(earlier);
            }
            None => self.access(code.sized(size(memory)), &[result], address, memory.offset),
        }
    }

    fn nearby(&self) -> impl Iterator<Item = Value> {
        self.selector.earlier().iter().rev().take(PAIR_REACH).copied()
    }

    fn pair(&mut self, single: Code, mut both: [(VReg, Memory); 2], address: Value) {
        if both[0].1.offset > both[1].1.offset {
            both.reverse();
        }
        let [(low, memory), (high, _)] = both;
        let code = single.paired().expect("a plain load or store");
        self.access(code.sized(size(memory)), &[low, high], address, memory.offset);
    }

    /// The address and offset of `value`, if it is a load of this size that its only user can do instead.
    pub(super) fn movable_load(&self, value: Value, size: u8) -> Option<(Value, i32)> {
        let inst = &self.function[value];
        let Lir::Load(memory) = inst.op else { return None };
        let is_free = self.selector.use_count(value) == 1 && self.notes[value.index()] == Note::None;
        (memory.bytes == 1 << size && is_free && self.selector.can_move_load(value))
            .then(|| (inst.args[0], memory.offset))
    }

    /// The same load by another instruction, which writes a `ty`.
    pub(super) fn load_as(&mut self, value: Value, inst: Inst, ty: Ty) -> Option<VReg> {
        let (address, offset) = self.movable_load(value, inst.size)?;
        let result = self.selector.temporary(ty);
        self.notes[value.index()] = Note::Folded;
        self.access(inst, &[result], address, offset);
        Some(result)
    }

    /// The whole address of a movable load, for an instruction that takes no offset.
    pub(super) fn take_load(&mut self, value: Value, size: u8) -> Option<VReg> {
        let (address, offset) = self.movable_load(value, size)?;
        self.notes[value.index()] = Note::Folded;
        Some(self.plus(Ty::I64, address, offset.into()))
    }

    pub(super) fn store(&mut self, value: Value, memory: Memory) {
        let (data, address) = (self.function[value].args[0], self.function[value].args[1]);
        if let Some((vector, lane)) = self.stored_lane(data, size(memory)) {
            let vector = self.register(vector);
            if lane == 0 {
                return self.access(Code::StrVector.sized(size(memory)), &[vector], address, memory.offset);
            }
            let address = self.plus(Ty::I64, address, memory.offset.into());
            return self.emit(Code::St1Lane.sized(size(memory)).aux(lane), &[vector, address]);
        }
        let is_gpr =
            |data: Value| self.function[data].ty.class == Class::Int || (memory.bytes <= 8 && self.is_zero(data));
        let code = if is_gpr(data) { Code::Str } else { Code::StrVector };
        let partner = self
            .earlier_store(address, memory)
            .filter(|&(_, other, _)| is_gpr(other) == is_gpr(data) && self.stored_lane(other, size(memory)).is_none());
        let stored =
            |this: &mut Self, data| if code == Code::Str && this.is_zero(data) { ZERO } else { this.register(data) };
        let data = stored(self, data);
        match partner {
            Some((earlier, other_data, other)) => {
                self.selector.absorb(earlier);
                let other_data = stored(self, other_data);
                self.pair(code, [(other_data, other), (data, memory)], address);
            }
            None => self.access(code.sized(size(memory)), &[data], address, memory.offset),
        }
    }

    /// The vector and the lane that `data` was taken from only to be stored.
    fn stored_lane(&self, data: Value, size: u8) -> Option<(Value, u8)> {
        if size > 3 || !self.selector.can_fold(data) {
            return None;
        }
        self.extracted(data, size).or_else(|| self.element(data, size, 1))
    }

    /// A store next to this one that can wait until here: the store, its data and its place.
    fn earlier_store(&self, address: Value, memory: Memory) -> Option<(Value, Value, Memory)> {
        let mut passed = SmallVec::<[Memory; 8]>::new();
        for earlier in self.nearby() {
            let inst = &self.function[earlier];
            match inst.op {
                Lir::Load(other) | Lir::Store(other) if inst.args.last() == Some(&address) && !other.volatile => {
                    let is_apart = |passed: &Memory| {
                        let distance = i64::from(passed.offset) - i64::from(other.offset);
                        distance >= other.bytes.into() || -distance >= passed.bytes.into()
                    };
                    if inst.op != Lir::Store(other) {
                        passed.push(other);
                    } else {
                        let fits = are_pair(other, memory) && passed.iter().all(is_apart);
                        return fits.then(|| (earlier, inst.args[0], other));
                    }
                }
                Lir::Load(_) | Lir::LoadInterleaved(_) => return None,
                op if op.has_effect() => return None,
                _ => {}
            }
        }
        None
    }

    pub(super) fn load_interleaved(&mut self, value: Value, count: u8) {
        let inst = &self.function[value];
        let mut registers: SmallVec<[VReg; 5]> =
            (0..count).map(|index| self.selector.nth_result(value, index, inst.ty)).collect();
        registers.push(self.register(inst.args[0]));
        self.emit([Code::Ld2, Code::Ld3, Code::Ld4][usize::from(count) - 2].lanes(inst.ty), &registers);
    }

    pub(super) fn store_interleaved(&mut self, ty: Ty, args: &[Value]) {
        let registers: SmallVec<[VReg; 5]> = args.iter().map(|&arg| self.register(arg)).collect();
        self.emit([Code::St2, Code::St3, Code::St4][args.len() - 3].lanes(ty), &registers);
    }

    pub(super) fn prefetch(&mut self, address: Value, write: bool, locality: u8) {
        // The first, second or third cache level to keep it in, or the first to stream it through.
        let policy = if locality == 0 { 1 } else { 2 * (3 - locality) };
        let address = self.register(address);
        self.emit(Code::Prfm.x().aux(u8::from(write) << 4 | policy), &[address]);
    }
}
