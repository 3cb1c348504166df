//! What the lowering of a value needs to know about its users.

use crate::lanes::stride_of;
use crate::shape::lane_for;
use lanec_ir::{BinaryOp, Body, CastOp, Inst, Intrinsic, Op, Scalar, Type, Value};
use lanec_lir::Lane;

/// A vector of this many lanes takes several registers.
const LONG: u32 = 128;

#[derive(Clone, Copy)]
pub struct Facts {
    /// Where its registers begin in the list of all; [`Facts::UNDEFINED`] until it is lowered.
    pub start: u32,
    pub uses: u32,
    /// How many of those are as the address of a load or a store.
    pub address_uses: u32,
    block: u32,
    /// For a mask: the lanes that a user would like and, once it is lowered, those that it has.
    pub mask_lane: Option<Lane>,
    pub feeds_phi: bool,
    /// For an `insertelement`: a user builds on it, and reads its operands rather than its result.
    pub is_continued: bool,
    /// For a load: the distance between the lanes that each user picks, if they all agree.
    pub stride: Stride,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Unknown,
    Every(u8),
    Mixed,
}

impl Facts {
    pub const UNDEFINED: u32 = u32::MAX;
}

/// The lane of an `insertelement` or an `extractelement`, if it is constant and in range.
#[inline]
pub fn constant_lane(body: &Body, inst: &Inst) -> Option<u32> {
    let index = body.splat(*inst.args.last()?)?;
    (index < body[inst.args[0]].ty.lanes().into()).then_some(index as u32)
}

/// The scalar that a shuffle copies to all its lanes, straight from an `insertelement`.
pub fn splatted_scalar(body: &Body, shuffle: &Inst, mask: &[i32]) -> Option<Value> {
    let source = &body[shuffle.args[0]];
    let lane = matches!(source.op, Op::InsertElement).then(|| constant_lane(body, source))??;
    // Without an early exit, the scan is vectorised.
    mask.iter().fold(true, |all, &index| all & (index == lane as i32 || index < 0)).then_some(source.args[1])
}

/// What holds for a body as a whole.
#[derive(Clone, Copy, Default)]
pub struct Survey {
    pub has_allocas: bool,
    /// The bits of all its long vectors together.
    pub long_bits: u64,
}

pub fn gather(body: &Body) -> (Vec<Facts>, Survey) {
    let blank = Facts {
        start: Facts::UNDEFINED,
        uses: 0,
        address_uses: 0,
        block: u32::MAX,
        mask_lane: None,
        feeds_phi: false,
        is_continued: false,
        stride: Stride::Unknown,
    };
    let mut facts = vec![blank; body.values.len()];
    let (mut survey, mut has_masks) = (Survey::default(), false);
    for block in body.block_ids() {
        for &value in &body[block].insts {
            let inst = &body[value];
            facts[value.index()].block = block.0;
            has_masks |= is_mask(inst.ty);
            survey.has_allocas |= matches!(inst.op, Op::Alloca { .. });
            if let Type::Vector(_, LONG..) = inst.ty {
                survey.long_bits += inst.ty.bits();
            }
            note_uses(body, inst, block.0, &mut facts);
        }
    }
    if has_masks {
        note_wishes(body, &mut facts);
    }
    (facts, survey)
}

fn is_mask(ty: Type) -> bool {
    matches!(ty, Type::Vector(Scalar::Int(1), _))
}

#[inline]
fn note_uses(body: &Body, inst: &Inst, block: u32, facts: &mut [Facts]) {
    let mut stride = Stride::Mixed;
    match &inst.op {
        Op::InsertElement if constant_lane(body, inst).is_some() => {
            let earlier = &mut facts[inst.args[0].index()];
            earlier.is_continued = earlier.block == block;
        }
        Op::Shuffle(mask) if matches!(body[inst.args[0]].op, Op::Load(_)) => {
            stride = stride_of(mask, body[inst.args[0]].ty.lanes()).map_or(stride, Stride::Every);
        }
        Op::Shuffle(mask) => facts[inst.args[0].index()].is_continued = splatted_scalar(body, inst, mask).is_some(),
        Op::Intrinsic(intrinsic) => stride = intrinsic.deinterleave_factor().map_or(stride, Stride::Every),
        Op::ExtractElement if constant_lane(body, inst).is_some() => stride = Stride::Unknown,
        Op::Load(_) => facts[inst.args[0].index()].address_uses += 1,
        Op::Store(_) => facts[inst.args[1].index()].address_uses += 1,
        Op::Phi(_) => inst.args.iter().for_each(|arg| facts[arg.index()].feeds_phi = true),
        _ => {}
    }
    for arg in inst.args.as_slice() {
        let facts = &mut facts[arg.index()];
        facts.uses += 1;
        if stride != Stride::Unknown && facts.stride != stride {
            facts.stride = if facts.stride == Stride::Unknown { stride } else { Stride::Mixed };
        }
    }
}

/// Runs backward, so that a select's wish for lanes like its own passes through the logic that makes its mask.
fn note_wishes(body: &Body, facts: &mut [Facts]) {
    for &value in body.blocks.iter().rev().flat_map(|block| block.insts.iter().rev()) {
        let inst = &body[value];
        let data = match inst.op {
            Op::Select | Op::Cast(CastOp::SExt | CastOp::ZExt) | Op::Shuffle(_) | Op::InsertElement => inst.ty,
            Op::Intrinsic(Intrinsic::MaskedLoad | Intrinsic::Gather | Intrinsic::ExpandLoad) => inst.ty,
            Op::Intrinsic(Intrinsic::MaskedStore | Intrinsic::Scatter | Intrinsic::CompressStore) => {
                body[inst.args[0]].ty
            }
            Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) | Op::Freeze | Op::Phi(_) => inst.ty,
            _ => continue,
        };
        let wish = match data {
            _ if is_mask(data) => facts[value.index()].mask_lane,
            Type::Vector(element, _) => Some(lane_for(element.bits())),
            _ => None,
        };
        for mask in inst.args.iter().filter(|&&arg| wish.is_some() && is_mask(body[arg].ty)) {
            facts[mask.index()].mask_lane = wish;
        }
    }
}
