//! Compressing stores, expanding loads, and `vector.compress`: the lanes that are on lie next to each other.

use super::Place;
use crate::Lowering;
use crate::shape::{Parts, Shape, as_ints, int_register};
use lanec_ir::Result;
use lanec_lir::{Binary, IntPredicate, Lane, Op, Shift, Ty, Unary, Value, low_bits};

/// One register of a packed access.
struct Run {
    ty: Ty,
    place: Place,
    /// The lanes that are on, with no padding among them, and the same as bits.
    mask: Value,
    bits: Value,
    /// As many first lanes.
    prefix: Value,
}

impl Lowering<'_> {
    pub(crate) fn compress_store(&self, data: &Parts, mask: &Parts, place: Place) -> Result<()> {
        let shape = self.check_lanes(data.shape)?;
        if !self.packs_in_registers(shape) {
            let mut place = self.packed_places(mask, place, shape, self.scratch(8));
            (0..shape.lanes).for_each(|lane| self.store(&self.element(data, lane), place(lane)));
            return Ok(());
        }
        self.for_each_run(shape, mask, place, |run, part| {
            let packed = self.repacked(Op::Compress, run, data[part], self.b.undefined(run.ty));
            let (base, offset) = self.base_and_offset(run.place);
            self.b.emit(Op::MaskedStore { offset }, run.ty, &[packed, base, run.prefix])
        });
        Ok(())
    }

    pub(crate) fn expand_load(&self, place: Place, mask: &Parts, rest: &Parts) -> Result<Parts> {
        let shape = self.check_lanes(rest.shape)?;
        if !self.packs_in_registers(shape) {
            let (element, mut place) =
                (self.registers.element(shape), self.packed_places(mask, place, shape, self.scratch(8)));
            return Ok(self.select(mask, &self.build(shape, |lane| self.load(element, place(lane))[0]), rest));
        }
        Ok(self.for_each_run(shape, mask, place, |run, part| {
            let (base, offset) = self.base_and_offset(run.place);
            let packed = self.b.emit(Op::MaskedLoad { offset }, run.ty, &[base, run.prefix]);
            self.repacked(Op::Expand, run, packed, rest[part])
        }))
    }

    pub(crate) fn compress(&self, data: &Parts, mask: &Parts, rest: &Parts) -> Result<Parts> {
        let (data, rest) = (self.as_integers(data), self.as_integers(rest));
        let shape = data.shape.with_bits(data.shape.lane().bits());
        let [whole, rest] = [&data, &rest].map(|parts| parts.clone().viewed(shape));
        let packed = if shape.parts == 1 && self.packs_in_registers(shape) {
            let nowhere = Place::new(self.number(Ty::I64, 0));
            self.for_each_run(shape, mask, nowhere, |run, _| self.repacked(Op::Compress, run, whole[0], rest[0]))
        } else {
            let memory = Place::new(self.slot((shape.lanes * shape.lane_bytes()).into(), 16)?);
            self.store(&rest, memory);
            self.compress_store(&whole, mask, memory)?;
            self.load(shape, memory)
        };
        Ok(self.settled(packed.viewed(data.shape)))
    }

    fn packs_in_registers(&self, shape: Shape) -> bool {
        let permutes = shape.lane_bytes() >= 4 && self.supports(Op::Permute, Ty::vector(Lane::I32, shape.full.bytes()));
        self.supports(Op::Compress, shape.full) || permutes
    }

    fn for_each_run(&self, shape: Shape, mask: &Parts, mut place: Place, make: impl Fn(&Run, usize) -> Value) -> Parts {
        Parts::each(shape, |ty, part| {
            let (lanes, word) = (shape.lanes_in(part), int_register(ty.count.into()));
            let bits = self.masked(word, self.mask_bits(word, mask, part), low_bits(lanes));
            let count = self.bit_op(Unary::CountOnes, word, bits);
            let numbers = self.b.constant_lanes(as_ints(ty), |lane| lane as u64);
            let counts = self.b.pure(Op::Splat, as_ints(ty), &[self.b.extend(false, Ty::I32, Ty::I64, count)]);
            let prefix = self.compare(IntPredicate::Sgt, as_ints(ty), counts, numbers);
            let mask = self.without_padding(mask.shape.part(part), mask[part], lanes);
            let made = make(&Run { ty, place, mask, bits, prefix }, part);
            place = self.advanced(place, count, shape.lane_bytes());
            made
        })
    }

    fn advanced(&self, place: Place, count: Value, lane_bytes: u32) -> Place {
        let bytes =
            self.shift_by(Shift::Left, Ty::I64, self.b.extend(false, Ty::I32, Ty::I64, count), lane_bytes.ilog2());
        Place { base: self.add(Ty::I64, place.base, bytes), ..place }
    }

    /// An [`Op::Compress`] or an [`Op::Expand`]. Without those, the same is done to a word that numbers the 32-bit
    /// lanes in four bits each, and that directs a permute.
    fn repacked(&self, op: Op, run: &Run, data: Value, rest: Value) -> Value {
        if self.supports(op, run.ty) {
            return self.b.pure(op, run.ty, &[data, run.mask, rest]);
        }
        let (word, words, field) = (Ty::I32, Ty::vector(Lane::I32, run.ty.bytes()), run.ty.lane.bytes());
        let starts = self.b.binary(Binary::DepositBits, word, run.bits, self.number(word, u64::MAX / low_bits(field)));
        let fields = self.multiply(word, starts, self.number(word, low_bits(field)));
        let (moves, kept) = match op {
            Op::Compress => (Binary::CollectBits, run.prefix),
            _ => (Binary::DepositBits, run.mask),
        };
        let order =
            self.b.pure(Op::Splat, words, &[self.b.binary(moves, word, self.number(word, 0x7654_3210), fields)]);
        let indices = self.b.binary(
            Binary::Shift(Shift::Logical),
            words,
            order,
            self.b.constant_lanes(words, |lane| 4 * lane as u64),
        );
        self.choose(run.ty, kept, self.b.pure(Op::Permute, words, &[data, indices]), rest)
    }

    /// Gives the place of each lane in turn. One that is off gets `spare`, which saves a branch.
    fn packed_places(&self, mask: &Parts, mut next: Place, shape: Shape, spare: Place) -> impl FnMut(u32) -> Place {
        let (words, ty) = (self.words(mask), int_register(shape.lanes));
        move |lane| {
            let is_on =
                self.masked(Ty::I32, self.shift_by(Shift::Logical, ty, words[lane as usize / 64], lane % 64), 1);
            let address = self.b.select(Ty::I64, is_on, self.address(next), spare.base);
            next = self.advanced(next, is_on, shape.lane_bytes());
            Place::new(address)
        }
    }
}
