//! Bitcasts. Values whose lanes are packed otherwise than in memory pass through *words*: the value's bits in 64-bit
//! integer registers, lowest first, with anything above the last bit.

use crate::arithmetic::Fit;
use crate::ops::Ops;
use crate::shape::{Kind, Parts, Shape, Values, int_register, lane_for};
use lanec_lir::{Class, IntPredicate, Lane, Op, Origin, Shift, Ty, Value};
use lanec_target::Arch;

impl Ops<'_> {
    pub(crate) fn bitcast(&self, operand: Parts, to: Shape) -> Parts {
        let from = operand.shape;
        if from.is_plain() && to.is_plain() {
            operand.viewed(to)
        } else if from.kind == Kind::Mask && to.kind == Kind::Mask {
            operand
        } else if from.is_plain() && to.divides_bytes() {
            self.spread_fields(operand.viewed(self.bytes_of(to)), to)
        } else if from.divides_bytes() && to.is_plain() {
            self.packed_fields(&operand).viewed(to)
        } else {
            self.unpack(to, &self.words(&operand))
        }
    }

    /// A vector of the bytes that a value has in memory.
    pub(crate) fn bytes_of(&self, shape: Shape) -> Shape {
        self.registers.vector(Lane::I8, shape.total_bits() / 8)
    }

    /// Gives each field of two or four bits a byte of its own, by halving fields until they are that short.
    fn spread_fields(&self, mut fields: Parts, to: Shape) -> Parts {
        for bits in [4, 2].into_iter().filter(|&bits| bits >= to.bits) {
            let pairs = self.extended(false, fields, Lane::I16);
            let pairs = pairs.map(|ty, pair| self.or(ty, pair, self.shift_by(Shift::Left, ty, pair, 8 - bits)));
            fields = pairs.clone().viewed(self.registers.vector(Lane::I8, 2 * pairs.shape.lanes));
        }
        fields.viewed(to)
    }

    /// The inverse of [`Self::spread_fields`].
    fn packed_fields(&self, loose: &Parts) -> Parts {
        let mut fields = self.exact(false, loose);
        for bits in [2, 4].into_iter().filter(|&bits| bits >= loose.shape.bits) {
            let pairs = fields.clone().viewed(self.registers.vector(Lane::I16, fields.shape.lanes / 2));
            let pairs = pairs.map(|ty, pair| self.or(ty, pair, self.shift_by(Shift::Logical, ty, pair, 8 - bits)));
            fields = self.narrowed(pairs, Lane::I8, Fit::Unknown);
        }
        fields
    }

    pub(crate) fn words(&self, parts: &Parts) -> Values {
        let shape = parts.shape;
        if shape.full.class == Class::Int {
            return parts.values.clone();
        }
        if shape.is_plain() {
            let word = |start: u32| {
                let (part, byte) = (start / 8 / self.registers.widest, start / 8 % self.registers.widest);
                let lane = lane_for(shape.total_bits() - start);
                self.b.extract(lane, parts[part as usize], (byte / lane.bytes()) as u8)
            };
            return (0..shape.total_bits()).step_by(64).map(word).collect();
        }
        let ty = int_register(shape.total_bits());
        let mut words = Values::from_elem(self.number(ty, 0), shape.total_bits().div_ceil(64) as usize);
        let mut deposit = |start: u32, bits: u32, field: Value| {
            let (word, shift) = (start as usize / 64, start % 64);
            words[word] = self.or(ty, words[word], self.shift_by(Shift::Left, ty, field, shift));
            if shift + bits > 64 {
                words[word + 1] = self.shift_by(Shift::Logical, ty, field, 64 - shift);
            }
        };
        if shape.kind == Kind::Mask {
            let mask = self.fewest_registers(parts);
            for part in 0..mask.values.len() {
                deposit(mask.shape.first_lane(part), mask.shape.lanes_in(part), self.mask_bits(ty, &mask, part));
            }
        } else {
            for lane in 0..shape.lanes {
                deposit(
                    lane * shape.bits,
                    shape.bits,
                    self.extend_in_place(false, ty, shape.bits, self.lane(parts, lane)),
                );
            }
        }
        words
    }

    /// The same mask, packed where that is cheaper than gathering the bits of more registers.
    fn fewest_registers(&self, mask: &Parts) -> Parts {
        let shape = mask.shape;
        if shape.parts == 1
            || self.registers.has_masks
            || self.arch == Arch::X86 && shape.parts == 2 && shape.lane_bytes() > 2
        {
            return mask.clone();
        }
        let lane = lane_for(8 * self.registers.widest / shape.lanes.next_power_of_two());
        self.conformed(mask.clone(), self.registers.mask(lane, shape.lanes))
    }

    /// The inverse of [`Self::words`].
    pub(crate) fn unpack(&self, shape: Shape, words: &[Value]) -> Parts {
        let word_ty = int_register(shape.total_bits());
        let field = |start: u32, bits: u32| {
            let (word, shift) = (start as usize / 64, start % 64);
            let low = self.shift_by(Shift::Logical, word_ty, words[word], shift);
            if shift + bits <= 64 {
                return low;
            }
            self.or(word_ty, low, self.shift_by(Shift::Left, word_ty, words[word + 1], 64 - shift))
        };
        match shape.kind {
            _ if shape.full.class == Class::Int => self.settled(Parts::new(shape, words)),
            Kind::Float if !shape.is_vector => Parts::one(shape, self.b.int_to_lane(shape.full, words[0])),
            _ if shape.is_plain() => {
                let whole = self.registers.vector(word_ty.lane, words.len() as u32);
                self.build(whole, |word| words[word as usize]).viewed(shape)
            }
            Kind::Mask => Parts::each(shape, |ty, part| self.mask_from_bits(ty, field(shape.first_lane(part), 1))),
            _ => self.build(shape, |lane| field(lane * shape.bits, shape.bits)),
        }
    }

    fn mask_from_bits(&self, ty: Ty, bits: Value) -> Value {
        if let Op::Int(number) = self.b.op(bits) {
            return self.b.constant_lanes(ty, |lane| (number as u64 >> lane & 1).wrapping_neg());
        }
        if ty.class == Class::Mask {
            let def = self.b.def(bits);
            let is_round_trip = matches!(def.op, Op::MaskToBits(earlier) if earlier.count >= ty.count);
            return if is_round_trip { def.args[0] } else { self.b.pure(Op::BitsToMask, ty, &[bits]) };
        }
        let copies = if u32::from(ty.count) <= ty.lane.bits() {
            self.b.pure(Op::Splat, ty, &[bits])
        } else {
            let bytes = self.b.pure(Op::Splat, Ty::vector(Lane::I32, ty.bytes()), &[bits]);
            // Each 16 bytes read their own copy.
            self.shuffle_by(ty, ty.count, |lane| Origin::Lane(bytes, lane / 16 * 16 + lane / 8))
        };
        let own = self.b.constant_lanes(ty, |lane| 1 << (lane as u32 % ty.lane.bits()));
        self.compare(IntPredicate::Eq, ty, self.and(ty, copies, own), own)
    }
}
