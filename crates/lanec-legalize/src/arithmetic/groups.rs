//! Sums of the narrow lanes that lie in each wide one: plain, of products, and of distances.

use super::register::paired;
use crate::ops::Groups;
use crate::shape::{Parts, Shape};
use lanec_ir::{Intrinsic, Result};
use lanec_lir::{Binary, Lane, Op, Origin, Shift, Ty, Value};

/// One register of narrow integers.
#[derive(Clone, Copy)]
struct Narrow {
    value: Value,
    signed: bool,
}

impl Groups<'_> {
    pub(crate) fn grouping(&self, intrinsic: Intrinsic, args: &[Parts], shape: Shape) -> Result<Parts> {
        use Intrinsic::*;
        let narrow = args[args.len() - 1].shape;
        if !shape.is_plain() || !narrow.is_plain() {
            return self.ops.refuse(format_args!("sums of `i{}` lanes in `i{}` lanes", narrow.bits, shape.bits));
        }
        Ok(Parts::each(shape, |ty, part| {
            let operand = |index: usize, signed| Narrow { value: args[index][part], signed };
            let dot = |left, right| self.dot(ty, narrow.lane(), args[0][part], operand(1, left), operand(2, right));
            match intrinsic {
                SDot => dot(true, true),
                UDot => dot(false, false),
                USDot => dot(false, true),
                BFloatDot => self.bfloat_dot(ty, [0, 1, 2].map(|index| args[index][part])),
                SumOfDistances => self.sum_of_distances(ty, args[0][part], args[1][part]),
                _ => self.sum_groups(ty, narrow.lane(), operand(0, intrinsic == SSumGroups)),
            }
        }))
    }

    /// In each 64-bit lane, the sum of its bytes, if that is one instruction.
    pub(crate) fn byte_sums(&self, bytes: Ty, operand: Value) -> Option<Value> {
        let sums = Ty::vector(Lane::I64, bytes.bytes());
        self.ops
            .supports(Op::SumOfDistances, sums)
            .then(|| self.ops.b.pure(Op::SumOfDistances, sums, &[operand, self.ops.number(bytes, 0)]))
    }

    fn sum_of_distances(&self, ty: Ty, left: Value, right: Value) -> Value {
        if ty.lane == Lane::I64 && self.ops.supports(Op::SumOfDistances, ty) {
            return self.ops.b.pure(Op::SumOfDistances, ty, &[left, right]);
        }
        let distances = self.ops.int_op(Binary::UAbsDiff, Ty::vector(Lane::I8, ty.bytes()), left, right);
        self.sum_groups(ty, Lane::I8, Narrow { value: distances, signed: false })
    }

    /// The even and the odd halves of the lanes of `ty`, each extended to a whole lane.
    fn halves(&self, ty: Ty, Narrow { value, signed }: Narrow) -> [Value; 2] {
        let (bits, down) = (ty.lane.bits() / 2, if signed { Shift::Arithmetic } else { Shift::Logical });
        [self.ops.extend_in_place(signed, ty, bits, value), self.ops.shift_by(down, ty, value, bits)]
    }

    fn sum_groups(&self, ty: Ty, lane: Lane, operand: Narrow) -> Value {
        let (narrow, Narrow { value, signed }) = (Ty::vector(lane, ty.bytes()), operand);
        if lane == ty.lane {
            return value;
        }
        let (doubled, ones) = (paired(narrow), self.ops.number(narrow, 1));
        if (lane, ty.lane, signed) == (Lane::I8, Lane::I64, false)
            && let Some(sums) = self.byte_sums(narrow, value)
        {
            return sums;
        }
        let words = Ty::vector(Lane::I32, ty.bytes());
        if lane == Lane::I8 && ty.lane != Lane::I16 {
            let with_ones = |ones_signed| {
                self.dot_instruction(
                    words,
                    lane,
                    self.ops.number(words, 0),
                    operand,
                    Narrow { value: ones, signed: ones_signed },
                )
            };
            if let Some(value) = with_ones(signed).or_else(|| with_ones(!signed)) {
                return self.sum_groups(ty, Lane::I32, Narrow { value, signed });
            }
        }
        let sums = if self.ops.supports(Op::AddHalves { signed }, doubled) {
            self.ops.b.pure(Op::AddHalves { signed }, doubled, &[value])
        } else if lane == Lane::I8 && self.ops.supports(Op::MulAddBytes, doubled) {
            // Such sums are too small to set the sign bit, and signed pairs are the quicker to add.
            let value = self.ops.b.pure(Op::MulAddBytes, doubled, &if signed { [ones, value] } else { [value, ones] });
            return self.sum_groups(ty, Lane::I16, Narrow { value, signed: true });
        } else if lane == Lane::I16 && signed && self.ops.supports(Op::MulAddPairs, doubled) {
            self.ops.b.pure(Op::MulAddPairs, doubled, &[value, ones])
        } else {
            let [even, odd] = self.halves(doubled, operand);
            self.ops.add(doubled, even, odd)
        };
        self.sum_groups(ty, doubled.lane, Narrow { value: sums, signed })
    }

    fn dot_instruction(&self, ty: Ty, narrow: Lane, sums: Value, left: Narrow, right: Narrow) -> Option<Value> {
        [(left, right), (right, left)].into_iter().find_map(|(left, right)| {
            let op = Op::Dot { narrow, left_signed: left.signed, right_signed: right.signed };
            self.ops.supports(op, ty).then(|| self.ops.b.pure(op, ty, &[sums, left.value, right.value]))
        })
    }

    /// A dot product of bytes, by an instruction for which `left` has the wrong sign. Flipping a byte's top bit moves
    /// it by 128 into the other range, and a second product takes that back.
    fn biased_dot(&self, ty: Ty, sums: Value, left: Narrow, right: Narrow) -> Option<Value> {
        let bytes = Ty::vector(Lane::I8, ty.bytes());
        let bias = Narrow { value: self.ops.number(bytes, 0x80), signed: !left.signed };
        let excess = self.dot_instruction(ty, Lane::I8, self.ops.number(ty, 0), bias, right)?;
        let moved = Narrow { value: self.ops.xor(bytes, left.value, bias.value), ..bias };
        Some(self.ops.sub(ty, self.dot_instruction(ty, Lane::I8, sums, moved, right)?, excess))
    }

    fn dot(&self, ty: Ty, lane: Lane, sums: Value, left: Narrow, right: Narrow) -> Value {
        let by_bias = || (lane == Lane::I8).then(|| self.biased_dot(ty, sums, left, right))?;
        if let Some(sums) = self.dot_instruction(ty, lane, sums, left, right).or_else(by_bias) {
            return sums;
        }
        let (doubled, signed) = (paired(Ty::vector(lane, ty.bytes())), left.signed || right.signed);
        let has_pairs = ty.lane == Lane::I32 && self.ops.supports(Op::MulAddPairs, ty);
        if has_pairs && lane == Lane::I16 && left.signed && right.signed {
            return self.ops.add(ty, sums, self.ops.b.pure(Op::MulAddPairs, ty, &[left.value, right.value]));
        }
        if left.signed == right.signed
            && let Some(sums) = self.dot_by_long_products(ty, lane, sums, left, right.value)
        {
            return sums;
        }
        let (lefts, rights) = (self.halves(doubled, left), self.halves(doubled, right));
        let terms = [0, 1].map(|half| match has_pairs && lane == Lane::I8 {
            true => self.ops.b.pure(Op::MulAddPairs, ty, &[lefts[half], rights[half]]),
            false => {
                let value = self.ops.multiply(doubled, lefts[half], rights[half]);
                self.sum_groups(ty, doubled.lane, Narrow { value, signed })
            }
        });
        self.ops.add(ty, sums, self.ops.add(ty, terms[0], terms[1]))
    }

    /// Multiplies each half of the registers into a whole one, and then adds neighbours.
    fn dot_by_long_products(&self, ty: Ty, lane: Lane, sums: Value, left: Narrow, right: Value) -> Option<Value> {
        let (from, signed) = (Ty::vector(lane, 8), left.signed);
        let (long, whole) = (Ty::vector(paired(from).lane, 16), Ty::vector(ty.lane, 16));
        if !self.ops.supports(Op::MulLong { signed, from }, long) {
            return None;
        }
        let groups = [0, if ty.bytes() == 16 { from.count } else { 0 }].map(|start| {
            let half = |factor| self.ops.shuffle_by(from, from.count, |lane| Origin::Lane(factor, start + lane));
            let value = self.ops.b.pure(Op::MulLong { signed, from }, long, &[half(left.value), half(right)]);
            self.sum_groups(whole, long.lane, Narrow { value, signed })
        });
        let [even, odd] = [0, 1].map(|side| {
            let origin = |lane: u8| {
                let place = 2 * lane + side;
                Origin::Lane(groups[usize::from(place / whole.count)], place % whole.count)
            };
            self.ops.b.shuffle(ty, ty.lane.bytes(), &(0..ty.count).map(origin).collect::<Vec<_>>())
        });
        Some(self.ops.add(ty, sums, self.ops.add(ty, even, odd)))
    }

    fn bfloat_dot(&self, ty: Ty, [sums, left, right]: [Value; 3]) -> Value {
        if self.ops.supports(Op::BFloatDot, ty) {
            return self.ops.b.pure(Op::BFloatDot, ty, &[sums, left, right]);
        }
        // A `bfloat` is the upper half of a float.
        let ints = Ty { lane: Lane::I32, ..ty };
        let [even_left, even_right] = [left, right].map(|pairs| self.ops.shift_by(Shift::Left, ints, pairs, 16));
        let [odd_left, odd_right] = [left, right].map(|pairs| self.ops.masked(ints, pairs, 0xFFFF_0000));
        self.ops.floats().fused(ty, [odd_left, odd_right, self.ops.floats().fused(ty, [even_left, even_right, sums])])
    }
}
