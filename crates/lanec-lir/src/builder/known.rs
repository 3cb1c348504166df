//! What a few instructions back say about the top bits of every lane.

use super::{Builder, sign_extended};
use crate::{Binary, Class, Convert, Op, Shift, Ty, Unary, Value};

const DEPTH: u32 = 3;

/// How many of a lane's top bits are zero, and how many equal the top one.
#[derive(Clone, Copy)]
struct Top {
    zeros: u32,
    signs: u32,
}

impl Top {
    const UNKNOWN: Self = Self { zeros: 0, signs: 1 };

    fn zeros(zeros: u32) -> Self {
        Self { zeros, signs: zeros.max(1) }
    }

    fn signs(signs: u32) -> Self {
        Self { zeros: 0, signs: signs.max(1) }
    }

    fn either(self, other: Self) -> Self {
        Self { zeros: self.zeros.min(other.zeros), signs: self.signs.min(other.signs) }
    }

    fn less(self, bits: u32) -> Self {
        Self { zeros: self.zeros.saturating_sub(bits), signs: self.signs.saturating_sub(bits).max(1) }
    }
}

impl Builder {
    pub fn leading_zeros(&self, value: Value, ty: Ty) -> u32 {
        self.top(value, ty, DEPTH).zeros
    }

    /// How many top bits are equal; at least one.
    pub fn sign_bits(&self, value: Value, ty: Ty) -> u32 {
        self.top(value, ty, DEPTH).signs
    }

    fn top(&self, value: Value, ty: Ty, depth: u32) -> Top {
        let (def, bits) = (self.def(value), ty.lane.bits());
        // Even a constant leaves the bits past its own size unspecified.
        if def.ty.bytes() < ty.lane.bytes() {
            return Top::UNKNOWN;
        }
        if let Some(lanes) = self.lanes_of(value, ty) {
            let top = |&lane: &u64| {
                let signed = sign_extended(lane, bits);
                let signs = signed.leading_zeros().max(signed.leading_ones()) - (64 - bits);
                Top { zeros: lane.leading_zeros() - (64 - bits), signs }
            };
            return lanes.iter().map(top).reduce(Top::either).unwrap_or(Top::UNKNOWN);
        }
        if def.ty == Ty::I64 && ty == Ty::I32 {
            return self.top(value, Ty::I64, depth).less(32);
        }
        if def.ty.lane.bits() != bits || def.ty.lane.is_float() || def.ty.bytes() < ty.bytes() || depth == 0 {
            return Top::UNKNOWN;
        }
        let arg = |index: usize| self.top(def.args[index], def.ty, depth - 1);
        match def.op {
            Op::ICmp(..) | Op::FCmp(..) if ty.class == Class::Int => Top::zeros(bits - 1),
            Op::ICmp(..) | Op::FCmp(..) | Op::MaskToLanes => Top::signs(bits),
            Op::Load(memory) if ty.class == Class::Int => Top::zeros(bits - 8 * u32::from(memory.bytes)),
            Op::Extract(lane, _) => Top::zeros(bits - lane.bits()),
            Op::MaskToBits(mask) => Top::zeros(bits - u32::from(mask.count)),
            Op::Convert { how: how @ (Convert::ZeroExtend | Convert::SignExtend), from } => {
                let is_whole = from.class == Class::Vector || from == Ty::I32;
                let inner = if is_whole { self.top(def.args[0], from, depth - 1) } else { Top::UNKNOWN };
                let added = bits - from.lane.bits();
                if how == Convert::ZeroExtend || inner.zeros > 0 {
                    Top::zeros(added + inner.zeros)
                } else {
                    Top::signs(added + inner.signs)
                }
            }
            Op::ShiftBy(Shift::Logical, count) => Top::zeros(bits.min(arg(0).zeros + u32::from(count))),
            Op::ShiftBy(Shift::Arithmetic, count) => Top::signs(bits.min(arg(0).signs + u32::from(count))),
            Op::ShiftBy(Shift::Left, count) => arg(0).less(count.into()),
            Op::Unary(Unary::Not) => Top::signs(arg(0).signs),
            Op::Unary(Unary::Neg) => Top::signs(arg(0).zeros),
            Op::Binary(Binary::And) => {
                let (left, right) = (arg(0), arg(1));
                let zeros = left.zeros.max(right.zeros);
                Top { zeros, signs: left.signs.min(right.signs).max(zeros) }
            }
            Op::Binary(Binary::UMin) => Top::zeros(arg(0).zeros.max(arg(1).zeros)),
            Op::Binary(Binary::Or | Binary::Xor | Binary::SMin | Binary::SMax | Binary::UMax) => arg(0).either(arg(1)),
            Op::Binary(Binary::Add) => arg(0).either(arg(1)).less(1),
            Op::Binary(Binary::Sub) => Top::signs(arg(0).either(arg(1)).less(1).signs),
            Op::Binary(Binary::Mul) => Top::zeros((arg(0).zeros + arg(1).zeros).saturating_sub(bits)),
            Op::Binary(Binary::UMulHigh) => Top::zeros(bits.min(arg(0).zeros + arg(1).zeros)),
            Op::Binary(Binary::AndNot) => {
                let left = arg(0);
                Top { zeros: left.zeros, signs: left.either(arg(1)).signs.max(left.zeros) }
            }
            Op::Binary(Binary::UAverage | Binary::UAbsDiff) => Top::zeros(arg(0).either(arg(1)).zeros),
            Op::NarrowSaturating { from, from_signed: true, to_signed } => {
                let sources = self.function()[value].args.clone();
                let wide = sources.iter().map(|&source| self.top(source, from, depth - 1)).reduce(Top::either);
                let narrow = wide.unwrap_or(Top::UNKNOWN).less(bits);
                if to_signed { narrow } else { Top::zeros(narrow.zeros) }
            }
            Op::SumOfDistances => Top::zeros(bits - 11),
            Op::Result(index) => match &self.function()[def.args[0]] {
                chain if matches!(chain.op, Op::CarryChain { .. }) && chain.args.len() == 2 * usize::from(index) => {
                    Top::zeros(bits - 1)
                }
                _ => Top::UNKNOWN,
            },
            Op::Select | Op::Blend => arg(1).either(arg(2)),
            _ => Top::UNKNOWN,
        }
    }
}
