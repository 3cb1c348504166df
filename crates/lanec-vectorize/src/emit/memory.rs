//! Loads and stores for all lanes.

use super::trip::Trip;
use crate::facts::lane_bits;
use crate::lanes::{Phrases, Values, widened};
use crate::survey::groups::{Group, Pattern};
use crate::survey::masks::ALL;
use lanec_ir::{Access, BinaryOp, Block, CastOp, Flags, Inst, IntPredicate, Intrinsic, Op, Type, Value};
use lanec_loops::Extension;

pub const ACCESS: Access = Access { align: Some(1), volatile: false };
/// No vector register is wider.
const SLOT_ALIGN: u32 = 64;

impl Trip<'_, '_> {
    pub fn access(&mut self, index: usize) {
        let group = &self.plan.survey.groups.list[index];
        self.builder.at = self.builder.body[group.members[0].inst].at;
        if group.is_write {
            self.store(group, self.plan.gathers.contains(&index));
            self.unchanged.clear();
            return;
        }
        let inst = group.members[0].inst;
        let loaded = match group.pattern {
            Pattern::Interleaved { .. } | Pattern::Transposed => return self.load_records(group),
            Pattern::Uniform => self.if_any_live(group, group.ty, |trip| {
                let address = trip.address(&group.address);
                trip.builder.load(group.ty, address, ACCESS)
            }),
            Pattern::Private { slot, varies: false } => {
                self.if_any_live(group, widened(group.ty, self.lanes), |trip| {
                    let address = trip.private_address(slot, group);
                    trip.builder.load(widened(group.ty, trip.lanes), address, ACCESS)
                })
            }
            Pattern::Consecutive { is_reversed } => {
                if group.is_unmasked && !self.is_cut_short && self.open.is_empty() {
                    self.unchanged.insert(inst, index);
                }
                self.load_consecutive(group, is_reversed)
            }
            Pattern::Table(table) => self.look_up(group, table),
            Pattern::Indexed { index, .. } if group.is_spanned(self.lanes) => self.load_spanned(group, index),
            _ if group.is_repeated(self.lanes) => self.load_repeated(group),
            _ if self.plan.gathers.contains(&index) => {
                let ty = widened(group.ty, self.lanes);
                let args = [self.addresses(group), self.mask_or_all(group), self.builder.poison(ty)];
                self.builder.intrinsic(Intrinsic::Gather, ty, Flags::empty(), &args)
            }
            _ => {
                let count = group.distinct_lanes(self.lanes);
                let load_lane = |lane| {
                    let address = self.address_of_lane(group, lane);
                    self.builder.load(group.ty, address, ACCESS)
                };
                let lanes: Values = (0..count).map(load_lane).collect();
                let distinct = self.builder.assemble(&lanes);
                if count == self.lanes { distinct } else { self.builder.repeat(distinct, self.lanes / count) }
            }
        };
        match group.pattern {
            Pattern::Uniform if self.anatomy.variance.varies(inst) => {
                self.vectors.insert(inst, self.builder.repeat(loaded, self.lanes))
            }
            Pattern::Uniform => self.scalars.insert(inst, loaded),
            _ => self.vectors.insert(inst, loaded),
        };
    }

    /// Skips an access for all lanes at once where none would have made it. `ty` is that of its result.
    fn if_any_live(&mut self, group: &Group, ty: Type, access: impl FnOnce(&mut Self) -> Value) -> Value {
        let Some(any) = self.any_live(if group.is_unmasked { ALL } else { group.members[0].mask }) else {
            return access(self);
        };
        let after = self.builder.body.add_block();
        let skipping = self.builder.require(any, after);
        let result = access(self);
        self.builder.jump(after);
        let results = |value: Value| (ty != Type::Void).then_some(value).into_iter().collect();
        let nothing = self.builder.body.add_constant(ty, lanec_ir::Constant::Bits(0));
        self.builder
            .join(after, &[(self.builder.block, results(result)), (skipping, results(nothing))])
            .first()
            .copied()
            .unwrap_or(result)
    }

    /// The lanes in which any member runs.
    fn mask_of(&mut self, group: &Group) -> Option<Value> {
        if group.is_unmasked {
            return self.live_lanes(ALL);
        }
        let masks: Option<Values> = group.members.iter().map(|member| self.live_lanes(member.mask)).collect();
        masks?.into_iter().reduce(|all, mask| self.builder.either(all, mask))
    }

    fn mask_or_all(&mut self, group: &Group) -> Value {
        self.mask_of(group).unwrap_or_else(|| self.builder.bits(widened(Type::I1, self.lanes), 1))
    }

    /// The lowest address of the lanes' records.
    pub fn start(&mut self, group: &Group, is_reversed: bool) -> Value {
        let lane = if is_reversed { self.lanes - 1 } else { 0 };
        self.address(&(group.step.clone().scaled(lane.into()) + &group.address))
    }

    pub fn in_memory_order(&mut self, vector: Value, is_reversed: bool) -> Value {
        if is_reversed { self.builder.reverse(vector) } else { vector }
    }

    fn memory_mask(&mut self, group: &Group, is_reversed: bool) -> Option<Value> {
        let mask = self.mask_of(group)?;
        let mask = self.in_memory_order(mask, is_reversed);
        Some(self.builder.stretch(mask, group.ty.lanes()))
    }

    fn load_consecutive(&mut self, group: &Group, is_reversed: bool) -> Value {
        let ty = widened(group.ty, self.lanes);
        let address = self.start(group, is_reversed);
        let mask = if group.is_unmasked && !self.is_cut_short { None } else { self.memory_mask(group, is_reversed) };
        let loaded = match mask {
            Some(mask) => {
                let zero = self.builder.bits(ty, 0);
                self.builder.intrinsic(Intrinsic::MaskedLoad, ty, Flags::empty(), &[address, mask, zero])
            }
            None => self.builder.load(ty, address, ACCESS),
        };
        self.in_memory_order(loaded, is_reversed)
    }

    fn load_spanned(&mut self, group: &Group, index: Value) -> Value {
        let [first, last] = [0, self.lanes - 1].map(|lane| {
            let address = self.address_of_lane(group, lane);
            let element = self.builder.load(group.ty, address, ACCESS);
            self.builder.repeat(element, self.lanes)
        });
        let indices = self.in_lanes_of(index, (group.ty.bits() as u32).min(lane_bits(self.ty(index))));
        let at_first = self.builder.permute(indices, (0..self.lanes).map(|_| 0));
        let is_first = self.builder.icmp(IntPredicate::Eq, indices, at_first);
        self.builder.select(is_first, first, last)
    }

    /// Wherever in a repetition the first lane falls, lanes that lie a repetition apart read neighbouring elements.
    fn load_repeated(&mut self, group: &Group) -> Value {
        let length = self.lanes / group.repeats;
        let load_run = |lane| {
            let address = self.address_of_lane(group, lane);
            self.builder.load(widened(group.ty, length), address, ACCESS)
        };
        let runs: Values = (0..group.repeats).map(load_run).collect();
        let all = self.builder.assemble(&runs);
        self.builder
            .permute(all, (0..self.lanes).map(|lane| (lane % group.repeats * length + lane / group.repeats) as i32))
    }

    /// What the members leave in a field. A later one overwrites an earlier one in its own lanes.
    pub fn stored(&mut self, group: &Group, field: u32) -> Value {
        let element = group.ty.element().expect("a scalar or a vector");
        let mut stored = None;
        for member in group.members.iter().filter(|member| member.field == field) {
            let own = self.vector(self.builder.body[member.inst].args[0]);
            let own = self.builder.reinterpret(own, element);
            let mask = stored.and_then(|_| self.mask(member.mask));
            stored = Some(mask.zip(stored).map_or(own, |(mask, earlier)| self.choose(mask, own, earlier)));
        }
        stored.expect("a group that stores fills its fields")
    }

    fn store(&mut self, group: &Group, scatters: bool) {
        let value = self.builder.body[group.members[0].inst].args[0];
        match group.pattern {
            Pattern::Interleaved { .. } | Pattern::Transposed => self.store_records(group),
            Pattern::Consecutive { is_reversed } => self.store_consecutive(group, is_reversed),
            Pattern::Uniform if group.is_unmasked || !self.vectors.contains_key(&value) => {
                let last = self.lane(value, self.lanes - 1);
                self.if_any_live(group, Type::Void, |trip| {
                    let address = trip.address(&group.address);
                    trip.builder.store(last, address, ACCESS)
                });
            }
            Pattern::Private { slot, varies: false } => {
                let new = self.vector(value);
                let mask = self.mask(group.members[0].mask).filter(|&mask| self.ty(mask).is_vector());
                self.if_any_live(group, Type::Void, |trip| {
                    let address = trip.private_address(slot, group);
                    trip.blend(new, address, mask)
                });
            }
            _ if scatters || !group.is_unmasked => {
                let args = [self.vector(value), self.addresses(group), self.mask_or_all(group)];
                self.builder.intrinsic(Intrinsic::Scatter, Type::Void, Flags::empty(), &args);
            }
            _ => {
                // An index may be read again from memory, so all of them come before the first store.
                let lanes: Vec<[Value; 2]> =
                    (0..self.lanes).map(|lane| [self.lane(value, lane), self.address_of_lane(group, lane)]).collect();
                for [value, address] in lanes {
                    self.builder.store(value, address, ACCESS);
                }
            }
        }
    }

    /// Stores the lanes of a mask, and in the others what is there.
    fn blend(&mut self, mut value: Value, address: Value, mask: Option<Value>) -> Value {
        if let Some(mask) = mask {
            let old = self.builder.load(self.ty(value), address, ACCESS);
            value = self.builder.select(mask, value, old);
        }
        self.builder.store(value, address, ACCESS)
    }

    fn store_consecutive(&mut self, group: &Group, is_reversed: bool) {
        let value = self.stored(group, 0);
        let value = self.in_memory_order(value, is_reversed);
        let address = self.start(group, is_reversed);
        match self.memory_mask(group, is_reversed) {
            Some(mask) if self.is_cut_short || !group.is_unmasked => {
                self.builder.intrinsic(Intrinsic::MaskedStore, Type::Void, Flags::empty(), &[value, address, mask])
            }
            // This loop has itself stored the lanes that aren't fresh, so no other thread can be using them.
            mask => self.blend(value, address, mask),
        };
    }

    pub fn address_of_lane(&mut self, group: &Group, lane: u32) -> Value {
        match group.pattern {
            Pattern::Indexed { index, extension, scale } => {
                let index = self.lane(index, lane);
                self.subscript(group, index, extension, scale)
            }
            Pattern::Pointed(pointer) => self.lane(pointer, lane),
            Pattern::Private { .. } => {
                let addresses = self.addresses(group);
                self.builder.extract(addresses, lane)
            }
            _ if group.step.as_constant().is_some() => {
                self.address(&(group.step.clone().scaled(lane.into()) + &group.address))
            }
            _ => {
                // A chain of additions needs one register for the step, where multiples would need one each.
                let first = self.address(&group.address);
                let step = self.number(&group.step, Type::I64);
                (0..lane).fold(first, |address, _| self.builder.advance(address, step))
            }
        }
    }

    /// For one index or a vector of them.
    fn subscript(&mut self, group: &Group, index: Value, extension: Extension, scale: i64) -> Value {
        let mut index =
            self.builder.resize(index, 64, if extension == Extension::Sign { CastOp::SExt } else { CastOp::ZExt });
        let unit = 1 << scale.trailing_zeros().min(3);
        if scale != unit {
            let factor = self.builder.bits(self.ty(index), (scale / unit) as u64);
            index = self.builder.binary(BinaryOp::Mul, Flags::empty(), index, factor);
        }
        let base = self.address(&group.address);
        let ty = self.ty(index).with_element(lanec_ir::Scalar::Ptr(0));
        self.builder.emit(Op::Gep(Type::int(unit as u16 * 8)), ty, Flags::empty(), &[base, index])
    }

    fn addresses(&mut self, group: &Group) -> Value {
        match group.pattern {
            Pattern::Indexed { index, extension, scale } => {
                let index = self.vector(index);
                self.subscript(group, index, extension, scale)
            }
            Pattern::Pointed(pointer) => self.vector(pointer),
            Pattern::Private { slot, .. } => {
                let access = &self.builder.body[group.members[0].inst];
                let [pointers, starts] = [access.args[usize::from(group.is_write)], slot].map(|pointer| {
                    let pointers = self.vector(pointer);
                    self.builder.cast(CastOp::PtrToInt, pointers, widened(Type::I64, self.lanes))
                });
                let offsets = self.builder.binary(BinaryOp::Sub, Flags::empty(), pointers, starts);
                let lanes = self.builder.bits(self.ty(offsets), self.lanes.into());
                let rows = self.builder.binary(BinaryOp::Mul, Flags::empty(), offsets, lanes);
                let columns = self.builder.ramp(self.ty(rows), group.ty.bits() / 8);
                let offsets = self.builder.binary(BinaryOp::Add, Flags::empty(), rows, columns);
                let copies = self.private_slot(slot);
                self.builder.emit(Op::Gep(Type::I8), widened(Type::PTR, self.lanes), Flags::empty(), &[copies, offsets])
            }
            _ => self.progression(&group.address, &group.step, Type::PTR),
        }
    }

    /// The lanes' copies of an element lie side by side.
    fn private_address(&mut self, slot: Value, group: &Group) -> Value {
        let offset = self.number(&group.address.clone().scaled(self.lanes.into()), Type::I64);
        let copies = self.private_slot(slot);
        self.builder.advance(copies, offset)
    }

    fn private_slot(&mut self, slot: Value) -> Value {
        *self.slots.entry(slot).or_insert_with(|| {
            let Op::Alloca { allocated, .. } = self.builder.body[slot].op else {
                unreachable!("a private array is a stack slot")
            };
            let count = self.builder.bits(Type::I64, self.scene.types.size(allocated) * u64::from(self.lanes));
            let copies = self.builder.body.add(Inst::new(
                Op::Alloca { allocated: Type::I8, align: Some(SLOT_ALIGN) },
                Type::PTR,
                &[count],
            ));
            self.builder.body[Block(0)].insts.insert(0, copies);
            copies
        })
    }
}
