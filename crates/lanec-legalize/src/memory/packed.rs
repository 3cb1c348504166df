//! Compressing stores, expanding loads, and `vector.compress`: the lanes that are on lie next to each other.

use super::Place;
use crate::ops::Packing;
use crate::shape::{Parts, Shape, as_ints, int_register};
use lanec_ir::Result;
use lanec_lir::{Binary, IntPredicate, Lane, Op, Shift, Ty, Unary, Value, low_bits};

/// More cycles than this are more than plain stores take.
const SLOW_MASKED_STORE: f32 = 8.0;

/// One register of a packed access.
struct PackedPart {
    ty: Ty,
    place: Place,
    /// The lanes that are on, with no padding among them, and the same as bits.
    mask: Value,
    bits: Value,
    /// How many those are, and as many first lanes.
    count: Value,
    prefix: Value,
}

impl Packing<'_> {
    pub(crate) fn compress_store(&self, data: &Parts, mask: &Parts, place: Place) -> Result<()> {
        let shape = self.ops.memory().check_lanes(data.shape)?;
        if !self.packs_in_registers(shape) {
            let mut place = self.packed_places(mask, place, shape, self.ops.memory().scratch(8));
            (0..shape.lanes).for_each(|lane| self.ops.memory().store(&self.ops.element(data, lane), place(lane)));
            return Ok(());
        }
        self.for_each_run(shape, mask, place, |run, part| {
            let packed = self.repacked(Op::Compress, run, data[part], self.ops.b.undefined(run.ty));
            self.store_prefix(run, packed);
            packed
        });
        Ok(())
    }

    pub(crate) fn expand_load(&self, place: Place, mask: &Parts, rest: &Parts) -> Result<Parts> {
        let shape = self.ops.memory().check_lanes(rest.shape)?;
        if !self.packs_in_registers(shape) {
            let (element, mut place) = (
                self.ops.registers.element(shape),
                self.packed_places(mask, place, shape, self.ops.memory().scratch(8)),
            );
            return Ok(self.ops.select(
                mask,
                &self.ops.build(shape, |lane| self.ops.memory().load(element, place(lane))[0]),
                rest,
            ));
        }
        Ok(self.for_each_run(shape, mask, place, |run, part| {
            let (base, offset) = self.ops.memory().base_and_offset(run.place);
            let packed = self.ops.b.emit(Op::MaskedLoad { offset }, run.ty, &[base, run.prefix]);
            self.repacked(Op::Expand, run, packed, rest[part])
        }))
    }

    pub(crate) fn compress(&self, data: &Parts, mask: &Parts, rest: &Parts) -> Result<Parts> {
        let (data, rest) = (self.ops.as_integers(data), self.ops.as_integers(rest));
        let shape = data.shape.with_bits(data.shape.lane().bits());
        let [whole, rest] = [&data, &rest].map(|parts| parts.clone().viewed(shape));
        let packed = if shape.parts == 1 && self.packs_in_registers(shape) {
            let nowhere = Place::new(self.ops.number(Ty::I64, 0));
            self.for_each_run(shape, mask, nowhere, |run, _| self.repacked(Op::Compress, run, whole[0], rest[0]))
        } else {
            let memory = Place::new(self.ops.memory().slot((shape.lanes * shape.lane_bytes()).into(), 16)?);
            self.ops.memory().store(&rest, memory);
            self.compress_store(&whole, mask, memory)?;
            self.ops.memory().load(shape, memory)
        };
        Ok(self.ops.settled(packed.viewed(data.shape)))
    }

    /// Where a masked store is slow, each bit of the count has a store of its own, which goes to the stack if it is
    /// off.
    fn store_prefix(&self, run: &PackedPart, packed: Value) {
        let (ops, memory, size) = (self.ops, self.ops.memory(), run.ty.lane.bytes());
        if ops.target.masked_store_cycles() <= SLOW_MASKED_STORE {
            let (base, offset) = memory.base_and_offset(run.place);
            ops.b.emit(Op::MaskedStore { offset }, run.ty, &[packed, base, run.prefix]);
            return;
        }
        let copy = memory.scratch(3 * run.ty.bytes());
        let (start, spare) = (memory.address(run.place), memory.address(copy.at((2 * run.ty.bytes()).into())));
        memory.store_piece(run.ty, packed, copy, run.ty.bytes());
        let count = ops.b.extend(false, Ty::I32, Ty::I64, run.count);
        for lanes in (0..=run.ty.count.ilog2()).map(|log| 1u32 << log) {
            let earlier = ops.masked(Ty::I64, count, u64::from(run.ty.count) * 2 - 2 * u64::from(lanes));
            let offset = ops.shift_by(Shift::Left, Ty::I64, earlier, size.ilog2());
            let is_on = ops.compare(
                IntPredicate::Ne,
                Ty::I64,
                ops.masked(Ty::I64, count, lanes.into()),
                ops.number(Ty::I64, 0),
            );
            let to = ops.b.select(Ty::I64, is_on, ops.add(Ty::I64, start, offset), spare);
            let ty = if lanes * size <= 8 { Ty::I64 } else { Ty::vector(run.ty.lane, lanes * size) };
            let piece = memory.load_piece(ty, Place::new(ops.add(Ty::I64, copy.base, offset)), lanes * size);
            memory.store_piece(ty, piece, Place::new(to), lanes * size);
        }
    }

    fn packs_in_registers(&self, shape: Shape) -> bool {
        let permutes =
            shape.lane_bytes() >= 4 && self.ops.supports(Op::Permute, Ty::vector(Lane::I32, shape.full.bytes()));
        self.ops.supports(Op::Compress, shape.full) || permutes
    }

    fn for_each_run(
        &self,
        shape: Shape,
        mask: &Parts,
        mut place: Place,
        make: impl Fn(&PackedPart, usize) -> Value,
    ) -> Parts {
        Parts::each(shape, |ty, part| {
            let (lanes, word) = (shape.lanes_in(part), int_register(ty.count.into()));
            let bits = self.ops.masked(word, self.ops.mask_bits(word, mask, part), low_bits(lanes));
            let count = self.ops.bit_op(Unary::CountOnes, word, bits);
            let numbers = self.ops.b.constant_lanes(as_ints(ty), |lane| lane as u64);
            let counts = self.ops.b.pure(Op::Splat, as_ints(ty), &[self.ops.b.extend(false, Ty::I32, Ty::I64, count)]);
            let prefix = self.ops.compare(IntPredicate::Sgt, as_ints(ty), counts, numbers);
            let mask = self.ops.memory().without_padding(mask.shape.part(part), mask[part], lanes);
            let made = make(&PackedPart { ty, place, mask, bits, count, prefix }, part);
            place = self.advanced(place, count, shape.lane_bytes());
            made
        })
    }

    fn advanced(&self, place: Place, count: Value, lane_bytes: u32) -> Place {
        let bytes = self.ops.shift_by(
            Shift::Left,
            Ty::I64,
            self.ops.b.extend(false, Ty::I32, Ty::I64, count),
            lane_bytes.ilog2(),
        );
        Place { base: self.ops.add(Ty::I64, place.base, bytes), ..place }
    }

    /// An [`Op::Compress`] or an [`Op::Expand`]. Without those, the same is done to a word that numbers the 32-bit
    /// lanes in four bits each, and that directs a permute.
    fn repacked(&self, op: Op, run: &PackedPart, data: Value, rest: Value) -> Value {
        if self.ops.supports(op, run.ty) {
            return self.ops.b.pure(op, run.ty, &[data, run.mask, rest]);
        }
        let (word, words, field) = (Ty::I32, Ty::vector(Lane::I32, run.ty.bytes()), run.ty.lane.bytes());
        let starts =
            self.ops.b.binary(Binary::DepositBits, word, run.bits, self.ops.number(word, u64::MAX / low_bits(field)));
        let fields = self.ops.multiply(word, starts, self.ops.number(word, low_bits(field)));
        let (moves, kept) = match op {
            Op::Compress => (Binary::CollectBits, run.prefix),
            _ => (Binary::DepositBits, run.mask),
        };
        let order = self.ops.b.pure(
            Op::Splat,
            words,
            &[self.ops.b.binary(moves, word, self.ops.number(word, 0x7654_3210), fields)],
        );
        let indices = self.ops.b.binary(
            Binary::Shift(Shift::Logical),
            words,
            order,
            self.ops.b.constant_lanes(words, |lane| 4 * lane as u64),
        );
        self.ops.choose(run.ty, kept, self.ops.b.pure(Op::Permute, words, &[data, indices]), rest)
    }

    /// Gives the place of each lane in turn. One that is off gets `spare`, which saves a branch.
    fn packed_places(&self, mask: &Parts, mut next: Place, shape: Shape, spare: Place) -> impl FnMut(u32) -> Place {
        let (words, ty) = (self.ops.words(mask), int_register(shape.lanes));
        move |lane| {
            let is_on = self.ops.masked(
                Ty::I32,
                self.ops.shift_by(Shift::Logical, ty, words[lane as usize / 64], lane % 64),
                1,
            );
            let address = self.ops.b.select(Ty::I64, is_on, self.ops.memory().address(next), spare.base);
            next = self.advanced(next, is_on, shape.lane_bytes());
            Place::new(address)
        }
    }
}
