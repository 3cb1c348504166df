//! Vectors of `i1`, and the changes of lane size between the compare that makes one and the select that uses it.

use crate::Lowering;
use crate::arithmetic::Fit;
use crate::ops::Ops;
use crate::shape::{Kind, Parts, Shape, as_ints};
use lanec_ir as ir;
use lanec_lir::{Class, IntPredicate, Op, Shift, Ty, Unary, Value, low_bits};
use lanec_target::Arch;

impl Lowering<'_> {
    /// A value in the registers of `shape`, which matters only for a mask.
    #[inline]
    pub(crate) fn get_as(&self, value: ir::Value, shape: Shape) -> Parts {
        match self.body.constant(value) {
            Some(constant) => self.constant(shape, constant),
            None => self.ops.conformed(self.get(value), shape),
        }
    }

    /// A mask for vectors with the lane size of `governed`.
    pub(crate) fn get_mask(&self, value: ir::Value, governed: Shape) -> Parts {
        self.get_as(value, self.ops.registers.mask(governed.lane(), self.body[value].ty.lanes()))
    }

    /// Two values of one type, in the same shape.
    #[inline]
    pub(crate) fn alike(&self, left: ir::Value, right: ir::Value) -> [Parts; 2] {
        let (first, second) = (self.get(left), self.get(right));
        if first.shape.lane() == second.shape.lane() {
            return [first, second];
        }
        // Narrower lanes take fewer registers.
        let key = |value, parts: &Parts| (self.body.constant(value).is_some(), parts.shape.lane_bytes());
        let shape = if key(left, &first) < key(right, &second) { first.shape } else { second.shape };
        [self.ops.conformed(first, shape), self.ops.conformed(second, shape)]
    }
}

impl Ops<'_> {
    /// Gives a mask the lanes of `to`; anything else stays as it is.
    #[inline]
    pub(crate) fn conformed(&self, parts: Parts, to: Shape) -> Parts {
        if parts.shape.kind == Kind::Mask && parts.shape.lane() != to.lane() { self.relaned(parts, to) } else { parts }
    }

    fn relaned(&self, mask: Parts, to: Shape) -> Parts {
        let is_source = |[after, _]: &[Parts; 2]| after.shape == mask.shape && after.values == mask.values;
        let last = self.last_relaned.take().filter(|(block, _)| *block == self.b.block());
        let (after, before) = match last.map(|(_, pair)| *pair).filter(is_source) {
            Some([_, before]) if before.shape == to => (before, mask),
            _ => (self.with_other_lanes(mask.clone(), to), mask),
        };
        self.last_relaned.set(Some((self.b.block(), Box::new([after.clone(), before]))));
        after
    }

    fn with_other_lanes(&self, mask: Parts, to: Shape) -> Parts {
        if let Some(lanes) = self.constant_mask(&mask) {
            return self.constant_from(to, |lane| Some(lanes[lane as usize].into()));
        }
        if self.registers.has_masks {
            return Parts::each(to, |ty, part| self.mask_window(&mask, to.first_lane(part), ty));
        }
        let lanes = mask.clone().viewed(self.registers.vector(mask.shape.lane(), to.lanes));
        match to.lane_bytes() > mask.shape.lane_bytes() {
            true => self.extended(true, lanes, to.lane()).viewed(to),
            false => self.narrowed(lanes, to.lane(), Fit::Signed).viewed(to),
        }
    }

    pub(crate) fn constant_mask(&self, mask: &Parts) -> Option<Vec<bool>> {
        let mut lanes = Vec::new();
        for (index, &part) in mask.values.iter().enumerate() {
            let bits = self.b.lanes_of(part, mask.shape.part(index))?;
            lanes.extend(bits[..mask.shape.lanes_in(index) as usize].iter().map(|&lane| lane != 0));
        }
        Some(lanes)
    }

    /// A mask register of type `ty` from the lanes at `start`, which is a multiple of its length.
    fn mask_window(&self, mask: &Parts, start: u32, ty: Ty) -> Value {
        let (part, lane) = mask.shape.locate(start);
        let from_bits = |bits| self.b.pure(Op::BitsToMask, ty, &[bits]);
        let to_bits = |ty, mask| self.b.pure(Op::MaskToBits(ty), Ty::I64, &[mask]);
        if start >= mask.shape.lanes {
            return self.number(ty, 0);
        }
        if ty.count <= mask.shape.full.count || part + 1 == mask.values.len() {
            return match lane {
                0 => mask[part],
                _ if self.supports(Op::MaskFrom(lane), ty) => self.b.pure(Op::MaskFrom(lane), ty, &[mask[part]]),
                _ => {
                    from_bits(self.shift_by(Shift::Logical, Ty::I64, self.mask_bits(Ty::I64, mask, part), lane.into()))
                }
            };
        }
        let half = Ty { count: ty.count / 2, ..ty };
        let [low, high] = [start, start + u32::from(half.count)].map(|start| self.mask_window(mask, start, half));
        if start + u32::from(half.count) >= mask.shape.lanes {
            low
        } else if self.supports(Op::MaskJoin, ty) {
            self.b.pure(Op::MaskJoin, ty, &[low, high])
        } else {
            let high = self.shift_by(Shift::Left, Ty::I64, to_bits(half, high), half.count.into());
            from_bits(self.or(Ty::I64, to_bits(half, low), high))
        }
    }

    /// `count` lanes from `start` on, which is a multiple of the next power of two. Any past the end are undefined.
    pub(crate) fn mask_slice(&self, mask: &Parts, start: u32, count: u32) -> Parts {
        let to = self.registers.with_lanes(mask.shape, count);
        if !self.registers.has_masks {
            return self.slice(mask, start, count);
        }
        Parts::each(to, |ty, part| self.mask_window(mask, start + to.first_lane(part), ty))
    }

    /// All ones in the lanes of `ty` where `test` holds, and zeros elsewhere.
    pub(crate) fn test_to_lanes(&self, ty: Ty, test: Value) -> Value {
        let def = self.b.def(test);
        if def.ty.class != Class::Mask {
            return test;
        }
        match self.b.lanes_of(test, self.registers.test(ty)) {
            Some(lanes) => self.b.constant_lanes(as_ints(ty), |lane| lanes[lane]),
            None => self.b.pure(Op::MaskToLanes, as_ints(ty), &[test]),
        }
    }

    /// A mask as loose `i1` lanes that are all ones or all zeros.
    pub(crate) fn mask_lanes(&self, mask: &Parts) -> Parts {
        let shape = self.registers.vector(mask.shape.lane(), mask.shape.lanes).with_bits(1);
        Parts::each(shape, |ty, part| self.test_to_lanes(ty, mask[part]))
    }

    /// The inverse of [`Self::mask_lanes`].
    pub(crate) fn mask_from_lanes(&self, lanes: &Parts) -> Parts {
        Parts::each(self.registers.tests(lanes.shape), |ty, part| {
            let (ints, def) = (lanes.shape.part(part), self.b.def(lanes[part]));
            match def.op {
                _ if !self.registers.has_masks => lanes[part],
                Op::MaskToLanes if def.ty.lane == ints.lane => def.args[0],
                Op::Constant(_) => self.is_negative(ints, lanes[part]),
                _ => self.b.pure(Op::LanesToMask, ty, &[lanes[part]]),
            }
        })
    }

    pub(crate) fn mask_from_low_bits(&self, ints: &Parts) -> Parts {
        if ints.all(|ty, part| self.b.sign_bits(part, ty) == ty.lane.bits()) {
            return self.mask_from_lanes(ints);
        }
        Parts::each(self.registers.tests(ints.shape), |_, part| {
            let (ty, part) = (ints.shape.part(part), ints[part]);
            match self.registers.has_masks {
                true => self.compare(IntPredicate::Ne, ty, self.masked(ty, part, 1), self.number(ty, 0)),
                false if self.supports(Op::ShiftBy(Shift::Arithmetic, 1), ty) => {
                    self.extend_in_place(true, ty, 1, part)
                }
                false => self.compare(IntPredicate::Eq, ty, self.masked(ty, part, 1), self.number(ty, 1)),
            }
        })
    }

    /// An integer of type `ty` with a bit for each lane of one part, padding included, and zeros above.
    pub(crate) fn mask_bits(&self, ty: Ty, mask: &Parts, part: usize) -> Value {
        let (mask_ty, def) = (mask.shape.part(part), self.b.def(mask[part]));
        match (self.b.lanes_of(mask[part], mask_ty), def.op) {
            (Some(lanes), _) => self.number(ty, lanes.iter().rev().fold(0, |bits, lane| bits << 1 | lane & 1)),
            (_, Op::Unary(Unary::Not)) if self.arch == Arch::X86 && def.ty == mask_ty => {
                let opposite = self.b.pure(Op::MaskToBits(mask_ty), ty, &def.args[..1]);
                self.xor(ty, opposite, self.number(ty, low_bits(mask_ty.count.into())))
            }
            (_, Op::BitsToMask) => self.extend_in_place(false, ty, mask_ty.count.into(), def.args[0]),
            _ => self.b.pure(Op::MaskToBits(mask_ty), ty, &[mask[part]]),
        }
    }
}
