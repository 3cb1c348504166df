//! Casts between integers and pointers, and the changes of lane size that other casts share.

use crate::ops::Ops;
use crate::shape::{Kind, Parts, Shape, Values};
use lanec_ir::{CastOp, Flags, Result};
use lanec_lir::{Binary, Lane, Op, Origin, Ty, Value, low_bits, sign_extended};
use lanec_target::Arch;

/// What is known of the integers that a truncation is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
    Unknown,
    /// Each keeps its value as a signed number, as the lanes of a mask do.
    Signed,
    Unsigned,
}

/// The range of an integer of fewer than 64 bits.
fn bounds(signed: bool, bits: u32) -> (i64, i64) {
    if signed { (-1 << (bits - 1), low_bits(bits - 1) as i64) } else { (0, low_bits(bits) as i64) }
}

impl Ops<'_> {
    pub(crate) fn cast(&self, op: CastOp, operand: Parts, to: Shape, flags: Flags) -> Result<Parts> {
        use CastOp::*;
        let wide_bits = [operand.shape, to].into_iter().find(Shape::is_wide_int).map(|shape| shape.bits);
        Ok(match (op, wide_bits) {
            (Bitcast, _) => self.bitcast(operand, to),
            (Trunc, None) if to.is_plain() && operand.shape.is_plain() => {
                let fit = match (flags.contains(Flags::NUW), flags.contains(Flags::NSW)) {
                    (true, _) => Fit::Unsigned,
                    (_, true) => Fit::Signed,
                    _ => Fit::Unknown,
                };
                self.narrowed(operand, to.lane(), fit).viewed(to)
            }
            (Trunc | ZExt | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast, _) => self.resized(false, operand, to),
            (SExt, _) => self.resized(true, operand, to),
            (_, Some(bits)) => return self.refuse(format_args!("`{}` on `i{bits}`, which is over 64 bits", op.name())),
            (FpTrunc | FpExt, _) => self.floats().float_resized(operand, to),
            (FpToSi | FpToUi, _) => self.floats().float_to_int(op == FpToSi, operand, to),
            (SiToFp | UiToFp, _) => {
                self.floats().int_to_float(op == SiToFp || flags.contains(Flags::NNEG), operand, to)
            }
        })
    }

    /// Truncates or extends integers.
    pub(crate) fn resized(&self, signed: bool, operand: Parts, to: Shape) -> Parts {
        let from = operand.shape;
        if to.bits == from.bits {
            return operand;
        }
        if from.is_wide_int() || to.is_wide_int() {
            return self.settled(self.wide().wide_resized(signed, &operand, to));
        }
        if !to.is_vector {
            return match from.bits {
                bits if to.bits < bits => self.settled(operand.viewed(to)),
                8 | 16 | 32 => Parts::one(to, self.extend_in_place(signed, to.full, from.bits, operand[0])),
                _ if from.full == to.full => self.exact(signed, &operand).viewed(to),
                _ => Parts::one(to, self.b.extend(signed, Ty::I32, Ty::I64, self.exact(signed, &operand)[0])),
            };
        }
        if from.kind == Kind::Mask {
            let ones = self.mask_lanes(&self.conformed(operand, self.registers.tests(to))).viewed(to);
            return if signed { ones } else { ones.map(|ty, part| self.masked(ty, part, 1)) };
        }
        match to.bits {
            1 => self.mask_from_low_bits(&operand),
            bits if bits < from.bits => self.narrowed(operand, to.lane(), Fit::Unknown).viewed(to),
            _ => self.extended(signed, self.exact(signed, &operand), to.lane()).viewed(to),
        }
    }

    /// Extends whole lanes.
    pub(crate) fn extended(&self, signed: bool, mut operand: Parts, lane: Lane) -> Parts {
        while operand.shape.lane() != lane {
            // NEON only doubles, and in steps the halves share work.
            let next = if self.arch == Arch::X86 { lane } else { Lane::int(2 * operand.shape.lane_bytes()) };
            operand = self.widen_with(&operand, next, |from, ty, part| self.b.extend(signed, from, ty, part));
        }
        operand
    }

    /// `convert` gets the type of its narrow lanes, the type to make, and a register that begins with those lanes.
    pub(super) fn widen_with(&self, operand: &Parts, lane: Lane, convert: impl Fn(Ty, Ty, Value) -> Value) -> Parts {
        let to = self.registers.vector(lane, operand.shape.lanes);
        let widened = |index: usize| {
            let ty = Ty::vector(lane, to.part(index).bytes().max(16));
            let from = self.registers.fitting(operand.shape.lane(), ty.count.into());
            let (part, start) = operand.shape.locate(to.first_lane(index));
            convert(from, ty, self.window(from, operand[part], start, to.lanes_in(index) as u8))
        };
        // Upper lanes first, so that the lowest can overwrite their source.
        let mut values: Values = (0..to.parts as usize).rev().map(widened).collect();
        values.reverse();
        Parts { shape: to, values }
    }

    /// A register that begins with `count` lanes of `part`. x86 widens straight from memory, so there it loads anew.
    fn window(&self, ty: Ty, part: Value, start: u8, count: u8) -> Value {
        let size = ty.lane.bytes();
        let reloaded = self.arch == Arch::X86 && start > 0 && count.is_power_of_two() && self.is_exclusive(part);
        match reloaded.then(|| self.memory().loaded_from(part)).flatten() {
            Some((place, bytes)) if u32::from(start + count) * size <= bytes => {
                self.memory().load_piece(ty, place.at((u32::from(start) * size).into()), u32::from(count) * size)
            }
            _ => self.shuffle_by(ty, count, |lane| Origin::Lane(part, start + lane)),
        }
    }

    /// `convert` gets the type of a part, the type of a register for its narrow lanes, and the part.
    pub(super) fn narrow_with(&self, operand: &Parts, lane: Lane, convert: impl Fn(Ty, Ty, Value) -> Value) -> Parts {
        let pieces = operand.map(|from, part| {
            let from = Ty::vector(from.lane, from.bytes().max(16));
            convert(from, self.registers.fitting(lane, from.count.into()), part)
        });
        self.rearranged(self.registers.vector(lane, operand.shape.lanes), |lane| pieces.origin(lane))
    }

    /// Truncates whole lanes.
    pub(crate) fn narrowed(&self, mut operand: Parts, lane: Lane, fit: Fit) -> Parts {
        while operand.shape.lane() != lane {
            if let Some(packed) = self.packed(&operand, lane, fit) {
                operand = packed;
                continue;
            }
            let in_steps = operand.values.len() > 1 || self.arch != Arch::X86;
            let next = if in_steps { Lane::int(operand.shape.lane_bytes() / 2) } else { lane };
            let ratio = (operand.shape.lane_bytes() / next.bytes()) as u8;
            operand = self.rearranged(self.registers.vector(next, operand.shape.lanes), |lane| {
                let (part, lane) = operand.shape.locate(lane);
                Origin::Lane(operand[part], lane * ratio)
            });
        }
        operand
    }

    /// Halves the lanes with saturation, where they were clamped, or where they fit and that is the shorter way.
    fn packed(&self, operand: &Parts, last_lane: Lane, fit: Fit) -> Option<Parts> {
        let shape = operand.shape;
        let half = Lane::int(shape.lane_bytes() / 2);
        let to = self.registers.vector(half, shape.lanes);
        let pack = |source: &Parts, from_signed, to_signed| {
            let op = |index: usize| {
                let from = shape.part(2 * index);
                Op::NarrowSaturating { from: Ty::vector(from.lane, from.bytes().max(16)), from_signed, to_signed }
            };
            let halves = |index: usize| &source.values[2 * index..source.values.len().min(2 * index + 2)];
            (0..to.parts as usize)
                .all(|index| self.supports(op(index), to.part(index)))
                .then(|| Parts::each(to, |ty, index| self.b.pure(op(index), ty, halves(index))))
        };
        if let Some((source, from_signed, to_signed)) = self.unclamped(operand, last_lane.bits()) {
            match pack(&source, from_signed, if half == last_lane { to_signed } else { from_signed }) {
                Some(packed) if half == last_lane => return Some(packed),
                // The next round finds the same clamp on the narrower lanes.
                Some(packed) => return Some(self.clamped(&packed, from_signed, to_signed, last_lane.bits())),
                None => {}
            }
        }
        // NEON and AVX-512 truncate in one instruction anyway.
        if self.arch != Arch::X86 || self.registers.has_masks && shape.parts == 1 {
            None
        } else if fit == Fit::Signed || operand.all(|ty, part| self.b.sign_bits(part, ty) > half.bits()) {
            pack(operand, true, true)
        } else if fit == Fit::Unsigned || operand.all(|ty, part| self.b.leading_zeros(part, ty) >= half.bits()) {
            pack(operand, true, false)
        } else if shape.parts > 1 && !self.registers.has_masks {
            // Clearing the bits that the last round drops lets every round pack.
            pack(&operand.map(|ty, part| self.masked(ty, part, low_bits(last_lane.bits()))), true, false)
        } else {
            None
        }
    }

    /// Limits exact integers to the range of fewer `bits`.
    pub(super) fn clamped(&self, parts: &Parts, from_signed: bool, to_signed: bool, bits: u32) -> Parts {
        let (low, high) = if bits == 1 && to_signed { (-1, 0) } else { bounds(to_signed, bits) };
        let limit = |op, parts: &Parts, bound: i64| self.each_op(op, parts, &self.numbers(parts.shape, bound as u64));
        match from_signed {
            true => limit(Binary::SMin, &limit(Binary::SMax, parts, low), high),
            false => limit(Binary::UMin, parts, high),
        }
    }

    /// What was clamped to the range of `bits`, whether it is signed, and whether that range is.
    fn unclamped(&self, operand: &Parts, bits: u32) -> Option<(Parts, bool, bool)> {
        use Binary::{SMax, SMin, UMin};
        if !matches!(self.b.op(operand[0]), Op::Binary(SMin | SMax | UMin)) {
            return None;
        }
        [(true, true), (true, false), (false, false)].into_iter().find_map(|(from_signed, to_signed)| {
            let (low, high) = bounds(to_signed, bits);
            let source = |(index, &part): (usize, &Value)| {
                let ty = operand.shape.part(index);
                let limited = |part: Value, op, bound: i64| {
                    let def = self.b.def(part);
                    let number = self.b.splat_of(def.args[1], ty).map(|lane| sign_extended(lane, ty.lane.bits()));
                    (def.op == Op::Binary(op) && def.ty == ty && number == Some(bound)).then_some(def.args[0])
                };
                if !from_signed {
                    return limited(part, UMin, high);
                }
                match limited(part, SMin, high).or_else(|| limited(part, UMin, high).filter(|_| !to_signed)) {
                    Some(below) => limited(below, SMax, low).or((self.b.leading_zeros(below, ty) > 0).then_some(below)),
                    None => limited(limited(part, SMax, low)?, SMin, high),
                }
            };
            let values = operand.values.iter().enumerate().map(source).collect::<Option<_>>()?;
            Some((Parts { shape: operand.shape, values }, from_signed, to_signed))
        })
    }
}
