//! Casts to, from and between floats. Each rounds once.

use super::register::top_bit;
use crate::ops::Floats;
use crate::shape::{Kind, Parts, Shape, as_ints, int_register};
use lanec_ir::{Flags, Scalar};
use lanec_lir::{Binary, Convert, FloatPredicate, Lane, Op, Shift, Ty, Unary, Value, low_bits};

impl Floats<'_> {
    fn convert(&self, how: Convert, from: Ty, ty: Ty, operand: Value) -> Value {
        self.ops.b.pure(Op::Convert { how, from }, ty, &[operand])
    }

    /// Converts to other lanes, of any size.
    fn converted(&self, how: Convert, operand: &Parts, to: Shape) -> Parts {
        let convert = |from, ty, part| self.convert(how, from, ty, part);
        let (from_bytes, to_bytes) = (operand.shape.lane_bytes(), to.lane_bytes());
        if operand.shape.full.count == 1 && to.full.count == 1 || from_bytes == to_bytes {
            return Parts::each(to, |ty, index| convert(operand.shape.part(index), ty, operand[index]));
        }
        // A scalar half converts as a vector of one lane.
        let operand = operand.clone().viewed(self.ops.registers.with_lanes(operand.shape, to.lanes));
        match from_bytes < to_bytes {
            true => self.ops.widen_with(&operand, to.lane(), convert).viewed(to),
            false => self.ops.narrow_with(&operand, to.lane(), convert).viewed(to),
        }
    }

    fn has_conversion(&self, how: Convert, from: Shape, to: Shape) -> bool {
        let is_signed = matches!(how, Convert::SignedToFloat | Convert::FloatToSigned);
        let count = self.ops.registers.widest / from.lane_bytes().max(to.lane_bytes());
        let [from, ty] = [from, to]
            .map(|shape| if shape.is_vector { self.ops.registers.fitting(shape.lane(), count) } else { shape.full });
        is_signed && (ty.count == 1 || from.lane.bytes() == 4 && ty.lane.bytes() == 4)
            || self.ops.supports(Op::Convert { how, from }, ty)
    }

    /// Halves as floats; anything else as it is.
    pub(crate) fn computable(&self, operand: &Parts) -> Parts {
        if operand.shape.kind != Kind::Half {
            return operand.clone();
        }
        self.converted(Convert::FromHalf, operand, self.ops.registers.with_element(operand.shape, Scalar::Float))
    }

    pub(crate) fn float_resized(&self, operand: Parts, to: Shape) -> Parts {
        let operand = if operand.shape.bits == to.bits { operand } else { self.computable(&operand) };
        match (operand.shape.bits, to.bits) {
            (from, bits) if from == bits => operand,
            (64, 16) => self.converted(Convert::ToHalf, &self.rounded_to_odd(&operand), to),
            (_, 16) => self.converted(Convert::ToHalf, &operand, to),
            _ => self.converted(Convert::FloatToFloat, &operand, to),
        }
    }

    /// Doubles as floats that round to the same halves: toward zero, with the last bit set if any was lost.
    fn rounded_to_odd(&self, doubles: &Parts) -> Parts {
        let singles = self.ops.registers.with_element(doubles.shape, Scalar::Float);
        let ints = self.ops.registers.with_int(doubles.shape, 32);
        let nearest = self.converted(Convert::FloatToFloat, doubles, singles);
        let back = self.converted(Convert::FloatToFloat, &nearest, doubles.shape);
        let size = |parts: &Parts| parts.map(|ty, part| self.ops.b.unary(Unary::Abs, ty, part));
        let test = |predicate| self.float_compare(predicate, Flags::empty(), &size(&back), &size(doubles));
        let step = self.ops.resized(true, test(FloatPredicate::Ogt), ints);
        let toward_zero = self.ops.each_op(Binary::Add, &self.ops.bitcast(nearest, ints), &step);
        let lost = self.ops.resized(false, test(FloatPredicate::One), ints);
        self.ops.bitcast(self.ops.each_op(Binary::Or, &toward_zero, &lost), singles)
    }

    pub(crate) fn int_to_float(&self, signed: bool, operand: Parts, to: Shape) -> Parts {
        if to.kind == Kind::Half {
            // An integer that a float can't hold is far past the largest half.
            let floats = self.int_to_float(signed, operand, self.ops.registers.with_element(to, Scalar::Float));
            return self.float_resized(floats, to);
        }
        let bits = operand.shape.bits;
        let whole = self.ops.registers.with_int(to, int_register(bits).lane.bits());
        let operand = self.ops.resized(signed, operand, whole);
        let signed = signed || bits < whole.bits || operand.all(|ty, part| self.ops.b.leading_zeros(part, ty) > 0);
        let how = if signed { Convert::SignedToFloat } else { Convert::UnsignedToFloat };
        if self.has_conversion(how, whole, to) {
            return self.converted(how, &operand, to);
        }
        match (whole.bits, to.bits) {
            (32, _) if !to.is_vector || to.bits == 64 => {
                self.int_to_float(signed, self.ops.resized(signed, operand, self.ops.registers.with_int(to, 64)), to)
            }
            _ if !to.is_vector => Parts::one(to, self.unsigned_word_to_float(to.full, operand[0])),
            (64, 32) => self.ops.build(to, |lane| {
                self.int_to_float(signed, self.ops.element(&operand, lane), self.ops.registers.element(to))[0]
            }),
            _ => Parts::each(to, |ty, index| self.halves_to_float(signed, ty, operand[index])),
        }
    }

    fn unsigned_word_to_float(&self, ty: Ty, word: Value) -> Value {
        let convert = |word| self.convert(Convert::SignedToFloat, Ty::I64, ty, word);
        // The lost bit still counts in the rounding.
        let lost = self.ops.masked(Ty::I64, word, 1);
        let halved = convert(self.ops.or(Ty::I64, self.ops.shift_by(Shift::Logical, Ty::I64, word, 1), lost));
        self.ops.choose(ty, self.ops.is_negative(Ty::I64, word), self.ops.add(ty, halved, halved), convert(word))
    }

    /// Converts each half of an integer exactly, so that only their sum rounds.
    fn halves_to_float(&self, signed: bool, ty: Ty, operand: Value) -> Value {
        let (ints, half) = (as_ints(ty), ty.lane.bits() / 2);
        let (low, high) =
            (self.ops.masked(ints, operand, low_bits(half)), self.ops.shift_by(Shift::Logical, ints, operand, half));
        if ty.lane == Lane::F32 {
            let [low, high] = [low, high].map(|half| self.convert(Convert::SignedToFloat, ints, ty, half));
            return self.fused(ty, [high, self.ops.real(ty, 65536.0), low]);
        }
        // An integer in the low bits of a power of two counts that float's last places.
        let [low_unit, high_unit, middle] = [52, 84, 63].map(|power| (1u128 << power) as f64);
        if self.ops.b.leading_zeros(operand, ints) >= 12 {
            return self.ops.sub(
                ty,
                self.ops.or(ints, operand, self.ops.real(ty, low_unit)),
                self.ops.real(ty, low_unit),
            );
        }
        let (flip, bias) = if signed { (1 << 31, middle) } else { (0, 0.0) };
        let high = self.ops.xor(ints, high, self.ops.number(ints, high_unit.to_bits() | flip));
        let high = self.ops.sub(ty, high, self.ops.real(ty, high_unit + bias + low_unit));
        self.ops.add(ty, high, self.ops.or(ints, low, self.ops.real(ty, low_unit)))
    }

    pub(crate) fn float_to_int(&self, signed: bool, operand: Parts, to: Shape) -> Parts {
        let operand = self.computable(&operand);
        let (from, ints) = (operand.shape, |bits| self.ops.registers.with_int(to, bits));
        let how = |bits| if signed || to.bits < bits { Convert::FloatToSigned } else { Convert::FloatToUnsigned };
        let is_direct = |&bits: &u32| bits >= to.bits && self.has_conversion(how(bits), from, ints(bits));
        if let Some(bits) = [32, 64].into_iter().find(is_direct) {
            return self.ops.resized(signed, self.converted(how(bits), &operand, ints(bits)), to);
        }
        let doubles = self.ops.registers.with_element(from, Scalar::Double);
        if !to.is_vector || from.bits == 32 && to.bits == 32 {
            Parts::each(to, |ty, index| self.float_to_unsigned(from.part(index), ty, operand[index]))
        } else if from.bits == 32 && self.has_conversion(how(64), doubles, ints(64)) {
            self.float_to_int(signed, self.float_resized(operand, doubles), to)
        } else {
            self.ops.build(to, |lane| {
                self.float_to_int(signed, self.ops.element(&operand, lane), self.ops.registers.element(to))[0]
            })
        }
    }

    fn float_to_unsigned(&self, from: Ty, ty: Ty, operand: Value) -> Value {
        let convert = |operand| self.convert(Convert::FloatToSigned, from, ty, operand);
        let middle = self.ops.real(from, top_bit(ty) as f64);
        let upper = self.ops.xor(ty, convert(self.ops.sub(from, operand, middle)), self.ops.number(ty, top_bit(ty)));
        self.ops.choose(ty, self.float_test(FloatPredicate::Olt, from, operand, middle), convert(operand), upper)
    }

    pub(super) fn float_to_int_saturating(&self, signed: bool, operand: &Parts, to: Shape) -> Parts {
        use FloatPredicate::*;
        let operand = self.computable(operand);
        let how = if signed { Convert::FloatToSignedSat } else { Convert::FloatToUnsignedSat };
        let wholes =
            [32, 64].into_iter().filter(|&bits| bits >= to.bits).map(|bits| self.ops.registers.with_int(to, bits));
        if let Some(whole) = wholes.clone().find(|&whole| self.has_conversion(how, operand.shape, whole)) {
            let ints = self.converted(how, &operand, whole);
            let ints = if whole.bits == to.bits { ints } else { self.ops.clamped(&ints, signed, signed, to.bits) };
            return self.ops.resized(signed, ints, to);
        }
        let whole = self.ops.registers.with_int(to, int_register(to.bits).lane.bits());
        let doubles = self.ops.registers.with_element(to, Scalar::Double);
        if operand.shape.bits == 32 && self.has_conversion(how, doubles, whole) {
            return self.float_to_int_saturating(signed, &self.float_resized(operand, doubles), to);
        }
        let past = 1u128 << (to.bits - u32::from(signed));
        let replaced = |ints: Parts, predicate, bound: f64, by: u64| {
            let bounds = operand.map(|ty, _| self.ops.real(ty, bound));
            self.ops.select(
                &self.float_compare(predicate, Flags::empty(), &operand, &bounds),
                &self.ops.numbers(whole, by),
                &ints,
            )
        };
        let ints = self.float_to_int(signed || to.bits < whole.bits, operand.clone(), whole);
        let ints = replaced(ints, Oge, past as f64, (past - 1) as u64);
        let ints = match signed {
            true => replaced(replaced(ints, Olt, -(past as f64), past.wrapping_neg() as u64), Uno, 0.0, 0),
            false => replaced(ints, Ult, 0.0, 0),
        };
        self.ops.resized(signed, ints, to)
    }
}
