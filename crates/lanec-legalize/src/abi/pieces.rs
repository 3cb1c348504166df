//! The pieces in which LLVM passes a scalar or a vector. No ABI document covers vectors of every length, so this
//! follows what `llc` 22 does.

use super::Convention;
use crate::arithmetic::Fit;
use crate::ops::Passing;
use crate::shape::{Kind, Parts, Shape, Values, scalar_register};
use lanec_ir::Attributes;
use lanec_lir::{Class, Lane, Origin, Ty, Value};
use lanec_target::Arch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    /// In the registers that hold it anyway.
    Scalar,
    /// Each lane as a scalar.
    Lanes,
    /// In vector registers of this type, whose lanes may be wider than the value's.
    Vectors(Ty),
}

/// What takes one register, or one place on the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    pub ty: Ty,
    /// How many of its bytes matter.
    pub bytes: u32,
}

impl Piece {
    pub fn whole(ty: Ty) -> Self {
        Self { ty, bytes: ty.bytes() }
    }
}

impl Convention {
    pub fn form(&self, shape: Shape) -> Carrier {
        if !shape.is_vector {
            return Carrier::Scalar;
        }
        let is_x86 = self.arch == Arch::X86;
        let (narrowest, widest) = (if is_x86 { 16 } else { 8 }, self.vector_bytes);
        let (lanes, lane) = (shape.lanes.next_power_of_two(), shape.lane());
        let bytes = lanes * lane.bytes();
        // The smallest register with exactly this many lanes, each at least as wide as the value's.
        let promoted = || {
            let sizes = [1, 2, 4, 8].into_iter().filter(|size| 8 * size >= shape.bits);
            let size = sizes.into_iter().find(|size| (narrowest..=widest).contains(&(size * lanes)));
            size.map_or(Carrier::Lanes, |size| Carrier::Vectors(Ty::vector(Lane::int(size), size * lanes)))
        };
        let own = Carrier::Vectors(Ty::vector(lane, bytes.clamp(narrowest, widest)));
        let singly = if shape.bits == 64 && !is_x86 { Carrier::Vectors(Ty::vector(lane, 8)) } else { Carrier::Lanes };
        match shape.lanes {
            1 if is_x86 && shape.kind == Kind::Half => own,
            1 if is_x86 || shape.kind == Kind::Half || !shape.is_plain() => Carrier::Lanes,
            1 => own,
            64 if shape.kind == Kind::Mask && self.has_masks => Carrier::Vectors(Ty::vector(Lane::I8, widest)),
            64 if shape.bits == 4 => Carrier::Lanes,
            count if !shape.is_plain() => {
                if count == lanes {
                    promoted()
                } else {
                    Carrier::Lanes
                }
            }
            _ if shape.kind == Kind::Half && bytes < narrowest => own,
            count if count < lanes => {
                if (narrowest..=widest).contains(&bytes) {
                    own
                } else {
                    singly
                }
            }
            _ if bytes < narrowest && !is_x86 => promoted(),
            _ => own,
        }
    }

    /// The pieces of a value, which are all alike, and their number.
    pub fn pieces(&self, shape: Shape) -> (Piece, u32) {
        let scalar = match shape.kind {
            Kind::Half => Piece { ty: Ty::F32, bytes: 2 },
            Kind::Mask => Piece::whole(Ty::I32),
            _ => Piece::whole(scalar_register(shape.lane())),
        };
        match self.form(shape) {
            Carrier::Scalar => (scalar, shape.parts),
            Carrier::Lanes => (scalar, shape.lanes),
            Carrier::Vectors(ty) => (Piece::whole(ty), shape.lanes.div_ceil(ty.count.into())),
        }
    }
}

impl Passing<'_> {
    /// Appends a value's pieces.
    pub(super) fn split(&self, convention: Convention, parts: &Parts, attributes: &Attributes, pieces: &mut Values) {
        let shape = parts.shape;
        match convention.form(shape) {
            Carrier::Scalar if shape.full.class == Class::Int && shape.bits < shape.lane().bits() => {
                let signed = attributes.has("signext");
                pieces.push(if signed || attributes.has("zeroext") {
                    self.ops.exact(signed, parts)[0]
                } else {
                    parts[0]
                });
            }
            Carrier::Scalar => pieces.extend_from_slice(&parts.values),
            Carrier::Lanes => pieces.extend((0..shape.lanes).map(|lane| self.ops.lane(parts, lane))),
            Carrier::Vectors(ty) => {
                let lanes = match shape.kind {
                    Kind::Mask => self
                        .ops
                        .mask_lanes(&self.ops.conformed(parts.clone(), self.ops.registers.mask(ty.lane, shape.lanes))),
                    _ if shape.lane() == ty.lane => parts.clone(),
                    _ => self.promoted(parts, ty),
                };
                let count = u32::from(ty.count);
                let piece = |start: u32| self.ops.slice(&lanes, start, count.min(shape.lanes - start))[0];
                pieces.extend((0..shape.lanes).step_by(count as usize).map(piece));
            }
        }
    }

    /// Each lane at the bottom of a wider one.
    fn promoted(&self, parts: &Parts, ty: Ty) -> Parts {
        let narrow = Ty::vector(parts.shape.lane(), ty.bytes());
        let ratio = narrow.count / ty.count;
        let origin =
            |lane: u8| if lane.is_multiple_of(ratio) { parts.origin((lane / ratio).into()) } else { Origin::Any };
        let origins: Vec<Origin> = (0..narrow.count).map(origin).collect();
        Parts::one(self.ops.registers.vector(ty.lane, ty.count.into()), self.ops.shuffle(narrow, &origins, true))
    }

    /// The inverse of [`Self::split`].
    pub(super) fn join(&self, convention: Convention, shape: Shape, pieces: &[Value]) -> Parts {
        match convention.form(shape) {
            Carrier::Scalar => self.ops.settled(Parts::new(shape, pieces)),
            Carrier::Lanes => self.ops.build(shape, |lane| pieces[lane as usize]),
            Carrier::Vectors(ty) => {
                let (count, whole) = (u32::from(ty.count), self.ops.registers.vector(ty.lane, shape.lanes));
                let lanes = match pieces {
                    [only] => Parts::one(whole, *only),
                    _ => self
                        .ops
                        .rearranged(whole, |lane| Origin::Lane(pieces[(lane / count) as usize], (lane % count) as u8)),
                };
                match shape.kind {
                    Kind::Mask => self.ops.mask_from_low_bits(&lanes),
                    _ => self.ops.narrowed(lanes, shape.lane(), Fit::Unknown).viewed(shape),
                }
            }
        }
    }
}
