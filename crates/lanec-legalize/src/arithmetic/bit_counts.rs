//! Counting and reversing the bits of one register's lanes.

use crate::ops::Ops;
use lanec_lir::{Binary, Class, Lane, Op, Origin, Shift, Ty, Unary, Value};

/// Runs of `width` ones and `width` zeros in turn.
fn stripes(width: u32) -> u64 {
    u64::MAX / ((1 << width) + 1)
}

fn doublings(from: u32, below: u32) -> impl Iterator<Item = u32> {
    (from.ilog2()..below.ilog2()).map(|log| 1 << log)
}

impl Ops<'_> {
    pub(crate) fn bit_op(&self, op: Unary, ty: Ty, operand: Value) -> Value {
        let has = |op| self.supports(Op::Unary(op), ty);
        if has(op) {
            return self.b.unary(op, ty, operand);
        }
        let (bits, bytes) = (ty.lane.bits(), Ty::vector(Lane::I8, ty.bytes()));
        let down = |value, count| self.shift_by(Shift::Logical, ty, value, count);
        let runs = |value, width| [value, down(value, width)].map(|value| self.masked(ty, value, stripes(width)));
        let swapped = |value, width| {
            let [low, high] = runs(value, width);
            self.or(ty, self.shift_by(Shift::Left, ty, low, width), high)
        };
        let on_bytes = |value| (ty.class == Class::Vector).then(|| self.on_each_byte(op, bytes, value));
        match op {
            Unary::CountOnes => {
                let summed = |value, width| {
                    let [low, high] = runs(value, width);
                    self.add(ty, low, high)
                };
                let in_bytes = on_bytes(operand).unwrap_or_else(|| doublings(1, 8).fold(operand, summed));
                if bits == 64
                    && ty.class == Class::Vector
                    && let Some(sums) = self.groups().byte_sums(bytes, in_bytes)
                {
                    return sums;
                }
                self.masked(
                    ty,
                    doublings(8, bits).fold(in_bytes, |sum, width| self.add(ty, sum, down(sum, width))),
                    0xFF,
                )
            }
            Unary::LeadingZeros => {
                if bits == 8
                    && let Some(zeros) = on_bytes(operand)
                {
                    return zeros;
                }
                let smeared = doublings(1, bits).fold(operand, |value, width| self.or(ty, value, down(value, width)));
                self.bit_op(Unary::CountOnes, ty, self.not(ty, smeared))
            }
            Unary::TrailingZeros if has(Unary::BitReverse) => {
                self.bit_op(Unary::LeadingZeros, ty, self.b.unary(Unary::BitReverse, ty, operand))
            }
            Unary::TrailingZeros => {
                let below = self.and(ty, self.add(ty, operand, self.number(ty, u64::MAX)), self.not(ty, operand));
                if has(Unary::LeadingZeros) && !has(Unary::CountOnes) {
                    return self.sub(ty, self.number(ty, bits.into()), self.b.unary(Unary::LeadingZeros, ty, below));
                }
                self.bit_op(Unary::CountOnes, ty, below)
            }
            Unary::ByteSwap if ty.class == Class::Vector => {
                self.shuffle_by(bytes, bytes.count, |byte| Origin::Lane(operand, byte ^ (ty.lane.bytes() as u8 - 1)))
            }
            Unary::ByteSwap => doublings(8, bits).fold(operand, swapped),
            Unary::BitReverse => {
                let mirrored = if bits == 8 { operand } else { self.bit_op(Unary::ByteSwap, ty, operand) };
                on_bytes(mirrored).unwrap_or_else(|| doublings(1, 8).fold(mirrored, swapped))
            }
            _ => unreachable!("{op:?} neither counts nor reverses bits"),
        }
    }

    /// A count or a reversal within each byte, by an instruction or by a table for each half of a byte.
    fn on_each_byte(&self, op: Unary, bytes: Ty, operand: Value) -> Value {
        if self.supports(Op::Unary(op), bytes) {
            return self.b.unary(op, bytes, operand);
        }
        let half = |shift: u32| {
            let entry = |lane: usize| {
                let byte = (lane as u8 % 16) << shift;
                match op {
                    Unary::CountOnes => byte.count_ones().into(),
                    Unary::LeadingZeros => byte.leading_zeros().into(),
                    _ => byte.reverse_bits().into(),
                }
            };
            let table = self.b.constant_lanes(Ty::vector(Lane::I8, bytes.bytes().max(16)), entry);
            let nibbles = self.masked(bytes, self.shift_by(Shift::Logical, bytes, operand, shift), 15);
            self.b.pure(Op::ByteLookup, bytes, &[table, nibbles])
        };
        self.int_op(if op == Unary::LeadingZeros { Binary::UMin } else { Binary::Add }, bytes, half(0), half(4))
    }
}
