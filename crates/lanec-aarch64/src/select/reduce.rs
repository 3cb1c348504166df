//! Operations across the lanes of a vector.

use super::{Selection, VECTOR, by_sign, size_of};
use crate::isa::Code::{self, *};
use crate::shuffle::{ANY, ZERO};
use lanec_codegen::VReg;
use lanec_lir::{Binary, Lane, Op as Lir, Shift, Ty, Value, low_bits};
use smallvec::SmallVec;

/// The instructions for an operation on neighbouring lanes, on all of four or more lanes, and on the only two.
fn across(how: Binary, lane: Lane) -> Option<(Code, Option<Code>, Option<Code>)> {
    Some(match how {
        Binary::Add if lane.is_float() => (Faddp, None, Some(FaddpScalar)),
        Binary::Add => (Addp, Some(Addv), (lane == Lane::I64).then_some(AddpScalar)),
        Binary::MinNum => (Fminnmp, Some(Fminnmv), Some(FminnmpScalar)),
        Binary::MaxNum => (Fmaxnmp, Some(Fmaxnmv), Some(FmaxnmpScalar)),
        Binary::Minimum => (Fminp, Some(Fminv), Some(FminpScalar)),
        Binary::Maximum => (Fmaxp, Some(Fmaxv), Some(FmaxpScalar)),
        _ if lane == Lane::I64 => return None,
        Binary::SMin => (Sminp, Some(Sminv), None),
        Binary::SMax => (Smaxp, Some(Smaxv), None),
        Binary::UMin => (Uminp, Some(Uminv), None),
        Binary::UMax => (Umaxp, Some(Umaxv), None),
        _ => return None,
    })
}

pub fn reduces(how: Binary, from: Ty) -> bool {
    from.count > 1 && across(how, from.lane).is_some()
}

impl Selection<'_, '_> {
    pub(super) fn reduce(&mut self, how: Binary, from: Ty, operand: Value) -> VReg {
        let (pairs, all, two) = across(how, from.lane).expect("a supported reduction");
        let mut lanes = self.register(operand);
        if let Some(all) = all.filter(|_| from.count > 2) {
            return self.make(all.lanes(from), &[lanes]);
        }
        if from.count > 2 || two.is_none() {
            lanes = self.make(pairs.lanes(from), &[lanes, lanes]);
        }
        two.map_or(lanes, |two| self.make(two.lanes(Ty { count: 2, ..from }), &[lanes]))
    }

    pub(super) fn sum_long(&mut self, signed: bool, from: Ty, operand: Value) -> VReg {
        self.apply(
            by_sign(signed, if from.count > 2 { [Saddlv, Uaddlv] } else { [Saddlp, Uaddlp] }).lanes(from),
            [operand],
        )
    }

    /// An operation whose operands are, lane for lane, the two members of each pair in one or two vectors.
    #[inline]
    pub(super) fn pairwise(&mut self, how: Binary, ty: Ty, left: Value, right: Value) -> Option<VReg> {
        let is_shuffle = |value: Value| matches!(self.function[value].op, Lir::Shuffle(_));
        if !is_shuffle(left) && !is_shuffle(right) {
            return None;
        }
        let (pairs, _, two) = across(how, ty.lane)?;
        let bytes = ty.lane.bytes() as u8;
        // For each lane of an operand, its vector and its first byte there; `None` if it may be anything.
        let origins = |value: Value| {
            let identity = (std::array::from_fn(|byte| byte as u8), &[value][..]);
            let (map, sources) = self.shuffled(value).unwrap_or(identity);
            let mut lanes = [None; 16];
            for (origin, lane) in lanes.iter_mut().zip(map.chunks(bytes.into()).take(ty.count.into())) {
                if lane[0] < ZERO && lane[0] % bytes == 0 && (lane[0]..).zip(lane).all(|(next, &byte)| next == byte) {
                    *origin = Some((sources[usize::from(lane[0] / 16)], lane[0] % 16));
                } else if lane.iter().any(|&byte| byte != ANY) {
                    return None;
                }
            }
            Some(lanes)
        };
        let (lefts, rights) = (origins(left)?, origins(right)?);
        let fits = |width: u8| {
            let mut vectors = [None; 2];
            for (start, origins) in (0..32).step_by(2 * usize::from(bytes)).zip(lefts.into_iter().zip(rights)) {
                let ((vector, first), (other, second)) = match origins {
                    (Some(left), Some(right)) => (left, right),
                    (None, None) => continue,
                    // Any sum is possible if one term may be anything.
                    _ if how == Binary::Add && !ty.lane.is_float() => continue,
                    _ => return None,
                };
                let known: &mut Option<Value> = vectors.get_mut(usize::from(start / width))?;
                let is_pair = (first.min(second), first.max(second)) == (start % width, start % width + bytes);
                if !is_pair || other != vector || *known.get_or_insert(vector) != vector {
                    return None;
                }
            }
            Some((width == 16, vectors[0].or(vectors[1])?, vectors[1].or(vectors[0])?))
        };
        let (q, first, second) = (bytes < 8 && ty.bytes() <= 8).then(|| fits(8)).flatten().or_else(|| fits(16))?;
        Some(match two.filter(|_| ty.count == 1) {
            Some(two) => self.apply(two.lanes(Ty { count: 2, ..ty }), [first]),
            None => self.apply(pairs.at(size_of(ty.lane), q), [first, second]),
        })
    }

    /// Each lane of a mask as its own bit of a byte.
    fn weighted(&mut self, from: Ty, mask: Value) -> VReg {
        let bytes = from.lane.bytes() as usize;
        let weights: [u8; 16] = std::array::from_fn(|byte| u8::from(byte % bytes == 0) << (byte / bytes % 8));
        let weights = self.vector_constant(&weights[..from.bytes() as usize]);
        let (mask, is_inverted) = self.either_mask(mask);
        self.make(if is_inverted { Bic } else { And }.bytes(from), &[weights, mask])
    }

    /// An `or` that packs the bits of two or four masks of 16 lanes, which pairwise additions do all at once.
    pub(super) fn packed_masks(&mut self, ty: Ty, left: Value, right: Value) -> Option<VReg> {
        let (mut masks, mut terms) = ([None; 4], SmallVec::<[Value; 4]>::from_slice(&[left, right]));
        while let Some(mut term) = terms.pop() {
            let mut place = 0;
            match self.foldable(term, ty)? {
                (Lir::Binary(Binary::Or), args) if terms.len() < 3 => {
                    terms.extend_from_slice(args);
                    continue;
                }
                (Lir::ShiftBy(Shift::Left, count), args) if count % 16 == 0 => (place, term) = (count / 16, args[0]),
                _ => {}
            }
            if let Some((false, word)) = self.extended_word(term).filter(|_| self.selector.can_fold(term)) {
                term = word;
            } else if self.function[term].ty != ty {
                return None;
            }
            let made = &self.function[term];
            let is_new =
                made.op == Lir::MaskToBits(VECTOR) && masks[usize::from(place)].replace(made.args[0]).is_none();
            (is_new && self.selector.can_fold(term)).then_some(())?;
        }
        let pairs = |this: &mut Self, low: Value, high: Value| {
            let both = [low, high].map(|mask| this.weighted(VECTOR, mask));
            this.make(Addp.at(0, true), &both)
        };
        let (both, size) = match masks {
            [Some(first), Some(second), None, None] => ([pairs(self, first, second); 2], 2),
            [Some(first), Some(second), Some(third), Some(fourth)] => {
                ([pairs(self, first, second), pairs(self, third, fourth)], 3)
            }
            _ => return None,
        };
        let fours = self.make(Addp.at(0, true), &both);
        let eights = self.make(Addp.at(0, true), &[fours, fours]);
        Some(self.make(FmovToGpr.at(size, size == 3), &[eights]))
    }

    pub(super) fn mask_to_bits(&mut self, from: Ty, mask: Value) -> VReg {
        let (bits, size) = (self.weighted(from, mask), size_of(from.lane));
        let sum = match from.count {
            1 => bits,
            2 if size == 3 => self.make(AddpScalar.at(3, true), &[bits]),
            2 => self.make(Addp.at(2, false), &[bits, bits]),
            16 => {
                let upper = self.make(Ext.at(0, true).imm(8), &[bits, bits]);
                let halfwords = self.make(Zip1.at(0, true), &[bits, upper]);
                self.make(Addv.at(1, true), &[halfwords])
            }
            _ => self.make(Addv.lanes(from), &[bits]),
        };
        self.make(FmovToGpr.sized(2), &[sum])
    }

    /// If `bits` are those of a lane mask and `number` is none or all of them, an `x` register that is zero just when
    /// the two are equal.
    pub(super) fn mask_differs(&mut self, bits: Value, ty: Ty, number: i64) -> Option<VReg> {
        let (Lir::MaskToBits(from), &[mask]) = self.foldable(bits, ty)? else { return None };
        if from.bytes() < 8 || (number != 0 && number as u64 != low_bits(from.count.into())) {
            return None;
        }
        let (mut lanes, is_inverted) = self.either_mask(mask);
        if is_inverted == (number == 0) {
            lanes = self.make(Mvn.bytes(from), &[lanes]);
        }
        if from.bytes() == 16 {
            lanes = self.make(Umaxp.at(2, true), &[lanes, lanes]);
        }
        Some(self.make(FmovToGpr.at(3, true), &[lanes]))
    }
}
