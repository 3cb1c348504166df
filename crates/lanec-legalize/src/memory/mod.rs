//! Addresses, and loads and stores that touch exactly their own bytes.

mod address;
mod atomic;
mod bulk;
mod interleaved;
mod masked;
mod networks;
mod packed;
mod stack;

pub use address::Place;
pub use stack::moving_allocas;

use crate::Lowering;
use crate::ops::Memory;
use crate::shape::{Parts, Shape, Values, int_register};
use lanec_ir::{self as ir, Type};
use lanec_lir::{self as lir, Class, Lane, Op, Origin, Shift, Ty, Value};
use smallvec::SmallVec;

/// Splits `bytes` into powers of two, largest first, each with its offset. They don't overlap, so that a load can
/// take its bytes straight from an earlier store.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..7)
        .rev()
        .map(|log| 1 << log)
        .filter(move |size| bytes & size != 0)
        .map(move |size| (bytes & !(2 * size - 1), size))
}

impl Memory<'_> {
    /// `bytes` is a power of two.
    #[inline]
    pub(crate) fn load_piece(&self, ty: Ty, place: Place, bytes: u32) -> Value {
        let (base, offset) = self.base_and_offset(place);
        self.ops.b.emit(Op::Load(lir::Memory { offset, bytes: bytes as u8, volatile: place.volatile }), ty, &[base])
    }

    #[inline]
    pub(crate) fn store_piece(&self, ty: Ty, value: Value, place: Place, bytes: u32) {
        let (base, offset) = self.base_and_offset(place);
        self.ops.b.emit(
            Op::Store(lir::Memory { offset, bytes: bytes as u8, volatile: place.volatile }),
            ty,
            &[value, base],
        );
    }

    /// The place and size of a load that would read the same if it were done here.
    pub(crate) fn loaded_from(&self, value: Value) -> Option<(Place, u32)> {
        let def = self.ops.b.def(value);
        let Op::Load(lir::Memory { offset, bytes, volatile: false }) = def.op else { return None };
        self.ops.b.is_fresh(value).then_some((Place::new(def.args[0]).at(offset.into()), bytes.into()))
    }

    /// A mask register for the first `bytes`, where that beats splitting them.
    fn prefix_mask(&self, ty: Ty, place: Place, bytes: u32) -> Option<Value> {
        if !self.ops.registers.has_masks || place.volatile || bytes.count_ones() <= 2 {
            return None;
        }
        let count = (bytes / ty.lane.bytes()) as usize;
        Some(self.ops.b.constant_lanes(self.ops.registers.test(ty), |lane| u64::from(lane < count)))
    }

    /// The first `bytes` of a register, which are whole lanes.
    #[inline]
    pub(crate) fn load_part(&self, ty: Ty, place: Place, bytes: u32) -> Value {
        if bytes.is_power_of_two() { self.load_piece(ty, place, bytes) } else { self.load_in_pieces(ty, place, bytes) }
    }

    fn load_in_pieces(&self, ty: Ty, place: Place, bytes: u32) -> Value {
        if ty.class == Class::Int {
            let piece = |(offset, size): (u32, u32)| {
                self.ops.shift_by(Shift::Left, ty, self.load_piece(ty, place.at(offset.into()), size), 8 * offset)
            };
            return pieces(bytes).map(piece).reduce(|low, high| self.ops.or(ty, low, high)).expect("some bytes");
        }
        if let Some(mask) = self.prefix_mask(ty, place, bytes) {
            let (base, offset) = self.base_and_offset(place);
            return self.ops.b.emit(Op::MaskedLoad { offset }, ty, &[base, mask]);
        }
        // The first piece, and then all the rest as one register, so that each join is one insertion.
        let (size, first_bytes) = (ty.lane.bytes(), 1 << bytes.ilog2());
        let register = |bytes: u32| self.ops.registers.fitting(ty.lane, bytes / size);
        let first = self.load_piece(register(first_bytes), place, first_bytes);
        let rest = self.load_part(register(bytes - first_bytes), place.at(first_bytes.into()), bytes - first_bytes);
        let split = (first_bytes / size) as u8;
        let origin = |lane: u8| if lane < split { Origin::Lane(first, lane) } else { Origin::Lane(rest, lane - split) };
        self.ops.b.shuffle(ty, size, &(0..(bytes / size) as u8).map(origin).collect::<SmallVec<[Origin; 16]>>())
    }

    #[inline]
    pub(crate) fn store_part(&self, ty: Ty, value: Value, place: Place, bytes: u32) {
        if bytes.is_power_of_two() {
            self.store_piece(ty, value, place, bytes)
        } else {
            self.store_in_pieces(ty, value, place, bytes)
        }
    }

    fn store_in_pieces(&self, ty: Ty, value: Value, place: Place, bytes: u32) {
        if ty.class == Class::Int {
            for (offset, size) in pieces(bytes) {
                self.store_piece(
                    ty,
                    self.ops.shift_by(Shift::Logical, ty, value, 8 * offset),
                    place.at(offset.into()),
                    size,
                );
            }
        } else if let Some(mask) = self.prefix_mask(ty, place, bytes) {
            let (base, offset) = self.base_and_offset(place);
            self.ops.b.emit(Op::MaskedStore { offset }, ty, &[value, base, mask]);
        } else {
            let (size, first_bytes) = (ty.lane.bytes(), 1 << bytes.ilog2());
            let (split, count) = ((first_bytes / size) as u8, (bytes - first_bytes) / size);
            let rest_ty = self.ops.registers.fitting(ty.lane, count);
            let rest = self.ops.shuffle_by(rest_ty, count as u8, |lane| Origin::Lane(value, split + lane));
            let first_ty = self.ops.registers.fitting(ty.lane, split.into());
            self.store_piece(
                first_ty,
                self.ops.shuffle_by(first_ty, split, |lane| Origin::Lane(value, lane)),
                place,
                first_bytes,
            );
            self.store_part(rest_ty, rest, place.at(first_bytes.into()), bytes - first_bytes);
        }
    }

    pub(crate) fn load(&self, shape: Shape, place: Place) -> Parts {
        if shape.is_plain() {
            let size = shape.lane_bytes();
            return Parts::each(shape, |ty, part| {
                self.load_part(ty, place.at((shape.first_lane(part) * size).into()), shape.lanes_in(part) * size)
            });
        }
        if shape.divides_bytes() {
            return self.ops.bitcast(self.load(self.ops.bytes_of(shape), place), shape);
        }
        let (ty, bytes) = (int_register(shape.total_bits()), shape.total_bits().div_ceil(8));
        let word = |offset: u32| self.load_part(ty, place.at(offset.into()), (bytes - offset).min(8));
        self.ops.unpack(shape, &(0..bytes).step_by(8).map(word).collect::<Values>())
    }

    pub(crate) fn store(&self, parts: &Parts, place: Place) {
        let shape = parts.shape;
        if shape.is_plain() {
            let size = shape.lane_bytes();
            for (part, &value) in parts.values.iter().enumerate() {
                let place = place.at((shape.first_lane(part) * size).into());
                self.store_part(shape.part(part), value, place, shape.lanes_in(part) * size);
            }
            return;
        }
        if shape.divides_bytes() {
            return self.store(&self.ops.bitcast(parts.clone(), self.ops.bytes_of(shape)), place);
        }
        let (ty, bits) = (int_register(shape.total_bits()), shape.total_bits());
        for (start, word) in (0..bits).step_by(64).zip(self.ops.words(parts)) {
            let bits = (bits - start).min(64);
            // The rest of the last byte is zero, as LLVM leaves it.
            let word = if bits % 8 == 0 { word } else { self.ops.extend_in_place(false, ty, bits, word) };
            self.store_word(ty, word, place.at((start / 8).into()), bits.div_ceil(8));
        }
    }

    /// Stores the low lane of a vector without moving it to an integer register.
    fn store_word(&self, ty: Ty, word: Value, place: Place, bytes: u32) {
        let def = self.ops.b.def(word);
        match def.op {
            Op::Extract(lane @ (Lane::I32 | Lane::I64), 0) if lane.bytes() == bytes => {
                self.store_piece(self.ops.registers.fitting(lane, 1), def.args[0], place, bytes)
            }
            _ => self.store_part(ty, word, place, bytes),
        }
    }
}

impl Lowering<'_> {
    pub(crate) fn load_flattened(&self, ty: Type, place: Place) -> Values {
        self.layout
            .leaves(ty)
            .iter()
            .flat_map(|leaf| self.ops.memory().load(leaf.shape, place.at(leaf.offset as i64)).values)
            .collect()
    }

    pub(crate) fn store_flattened(&self, ty: Type, values: &[Value], place: Place) {
        self.layout
            .leaves(ty)
            .iter()
            .for_each(|leaf| self.ops.memory().store(&leaf.of(values), place.at(leaf.offset as i64)));
    }

    pub(crate) fn store_instruction(&self, value: ir::Value, place: Place) {
        match self.body[value].ty {
            ty @ Type::Compound(_) => self.store_flattened(ty, &self.flattened(value), place),
            _ if self.interleaved_store(value, place).is_some() => {}
            _ => self.ops.memory().store(&self.get(value), place),
        }
    }
}
