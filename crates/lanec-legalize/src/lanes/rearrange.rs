//! `shufflevector`, and the intrinsics that are shuffles by another name.

use super::shuffle::Origins;
use crate::Lowering;
use crate::facts::splatted_scalar;
use crate::ops::Ops;
use crate::shape::{Kind, Parts, Shape, Values};
use lanec_ir::{self as ir, Body, Inst, Intrinsic, Type};
use lanec_lir::{Op, Origin, Ty, Value, sign_extended};
use smallvec::SmallVec;

/// Two to four, if the mask takes every such lane of a vector of `lanes`.
pub fn stride_of(mask: &[i32], lanes: u32) -> Option<u8> {
    let stride = lanes as i32 / mask.len() as i32;
    if !(2..=4).contains(&stride) || lanes as i32 % stride != 0 {
        return None;
    }
    let mut starts = (0..).zip(mask).filter(|(_, index)| **index >= 0).map(|(lane, index)| index - lane * stride);
    let start = starts.next().filter(|start| (0..stride).contains(start))?;
    starts.all(|other| other == start).then_some(stride as u8)
}

/// For an instruction that only rearranges lanes: the argument and the lane of it that `lane` comes from, unless it is
/// poison. `None` for any other instruction.
pub fn picked(body: &Body, inst: &Inst, lane: u32) -> Option<Option<(usize, u32)>> {
    let lanes_of = |index: usize| body[inst.args[index]].ty.lanes();
    let of_pair = |index: u32| if index < lanes_of(0) { (0, index) } else { (1, index - lanes_of(0)) };
    let number = |index: usize| body.splat(inst.args[index]);
    let (arg, lane) = match inst.op {
        ir::Op::Shuffle(ref mask) => return Some(u32::try_from(mask[lane as usize]).ok().map(of_pair)),
        ir::Op::Intrinsic(Intrinsic::Reverse) => (0, lanes_of(0) - 1 - lane),
        ir::Op::Intrinsic(Intrinsic::Splice) => {
            of_pair(sign_extended(number(2)?, 32).rem_euclid(lanes_of(0).into()) as u32 + lane)
        }
        ir::Op::Intrinsic(Intrinsic::VectorExtract) => (0, lane.saturating_add(number(1)? as u32)),
        ir::Op::Intrinsic(Intrinsic::VectorInsert) => match lane.checked_sub(number(2)? as u32) {
            Some(inner) if inner < lanes_of(1) => (1, inner),
            _ => (0, lane),
        },
        ir::Op::Intrinsic(intrinsic) => {
            let factor = u32::from(intrinsic.interleave_factor()?);
            ((lane % factor) as usize, lane / factor)
        }
        _ => return None,
    };
    Some((lane < lanes_of(arg)).then_some((arg, lane)))
}

/// A shuffle of one register: its mask, and the types of its source and its result.
pub type Permutation<'a> = (&'a [i32], Ty, Ty);

impl<'a> Lowering<'a> {
    pub(crate) fn shuffle_instruction(&self, inst: &Inst, mask: &'a [i32], shape: Shape) -> Parts {
        if let Some(scalar) = splatted_scalar(self.body, inst, mask) {
            return self.ops.splat(shape, self.scalar(scalar));
        }
        if shape.kind != Kind::Mask && mask[0] >= 0 && mask.len() > 1 && mask.iter().all(|&index| index == mask[0]) {
            let (arg, lane) = picked(self.body, inst, 0).flatten().expect("a defined lane");
            let (part, lane) = self.part_with_lane(inst.args[arg], lane);
            if !matches!(self.ops.b.op(part), Op::Shuffle(_)) {
                return Parts::each(shape, |ty, _| self.ops.b.splat_lane(ty, part, lane));
            }
        }
        let is_prefix = (0..).zip(mask).all(|(lane, &index)| index == lane || index < 0);
        let source_lanes = self.body[inst.args[0]].ty.lanes();
        if is_prefix && mask.iter().skip(source_lanes as usize).all(|&index| index < 0) && shape.kind == Kind::Mask {
            return self.ops.mask_slice(&self.get(inst.args[0]), 0, shape.lanes);
        }
        if self.ops.registers.single(self.body[inst.args[0]].ty).is_none() || shape.parts > 1 {
            return self.rearranged_by(inst, shape);
        }
        let (first, lanes) = (self.scalar(inst.args[0]), source_lanes as i32);
        Parts::one(
            shape,
            if mask.iter().all(|&index| index < lanes) {
                self.permuted(shape.last, first, mask)
            } else {
                self.ops.shuffled(shape.last, [first, self.scalar(inst.args[1])], lanes, mask)
            },
        )
    }

    /// Kernels repeat a few masks many times, so each is worked out once, unless the source's own lanes are known.
    fn permuted(&self, ty: Ty, source: Value, mask: &'a [i32]) -> Value {
        let (def, work_out) = (self.ops.b.def(source), || self.ops.shuffled(ty, [source; 2], i32::MAX, mask));
        if matches!(def.op, Op::Shuffle(_) | Op::Constant(_) | Op::Undefined) {
            return work_out();
        }
        if let Some(&id) = self.permutations.borrow().get(&(mask, def.ty, ty)) {
            return self.ops.b.pure(Op::Shuffle(id), ty, &[source]);
        }
        let result = work_out();
        if let Op::Shuffle(id) = self.ops.b.op(result) {
            self.permutations.borrow_mut().insert((mask, def.ty, ty), id);
        }
        result
    }

    /// Lowers an instruction that [`picked`] knows.
    pub(crate) fn rearranged_by(&self, inst: &Inst, shape: Shape) -> Parts {
        let vectors = inst.args.iter().copied().take_while(|&arg| self.body[arg].ty.is_vector());
        let pick = |lane| picked(self.body, inst, lane).flatten();
        if shape.kind != Kind::Mask {
            // Only the parts that are read are looked up: the operands may be far longer than the result.
            let constants: SmallVec<[Option<Parts>; 2]> = vectors
                .map(|arg| self.body.constant(arg).filter(|constant| !constant.is_undefined()).map(|_| self.get(arg)))
                .collect();
            return self.ops.rearranged(shape, |lane| {
                let Some((arg, lane)) = pick(lane) else { return Origin::Any };
                let (start, (part, place)) = (self.facts[inst.args[arg].index()].start, shape.locate(lane));
                match &constants[arg] {
                    Some(constant) => constant.origin(lane),
                    None if self.body.constant(inst.args[arg]).is_some() => Origin::Any,
                    None => Origin::Lane(self.parts[start as usize + part], place),
                }
            });
        }
        let made = vectors.clone().find(|&arg| self.body.constant(arg).is_none());
        let like = made.map_or(shape, |arg| self.get(arg).shape);
        let sources: Vec<Parts> = vectors.map(|arg| self.ops.mask_lanes(&self.get_mask(arg, like))).collect();
        let origin = |lane| pick(lane).map_or(Origin::Any, |(arg, lane)| sources[arg].origin(lane));
        self.ops
            .mask_from_lanes(&self.ops.rearranged(self.ops.registers.vector(like.lane().as_int(), shape.lanes), origin))
    }

    pub(crate) fn deinterleave(&self, result: Type, source: &Parts) -> Values {
        let (fields, lanes) = (self.layout.leaves(result), self.ops.as_integers(source));
        let field = |(index, leaf): (u32, &crate::aggregate::Leaf)| {
            let shape = self.ops.registers.with_lanes(lanes.shape, leaf.shape.lanes);
            let field = self.ops.rearranged(shape, |lane| lanes.origin(lane * fields.len() as u32 + index));
            if leaf.shape.kind == Kind::Mask {
                self.ops.conformed(self.ops.mask_from_lanes(&field), leaf.shape)
            } else {
                field
            }
        };
        (0..).zip(&fields).map(field).flat_map(|field| field.values).collect()
    }
}

impl Ops<'_> {
    /// The mask's indices from `lanes` on name the second source.
    fn shuffled(&self, ty: Ty, sources: [Value; 2], lanes: i32, mask: &[i32]) -> Value {
        let mut origins = Origins::from_elem(Origin::Any, mask.len());
        for (origin, &index) in origins.iter_mut().zip(mask).filter(|(_, index)| **index >= 0) {
            let (source, lane) = if index < lanes { (sources[0], index) } else { (sources[1], index - lanes) };
            *origin = Origin::Lane(source, lane as u8);
        }
        self.shuffle(ty, &origins, true)
    }

    /// `count` lanes from `start` on. Any past the end are undefined.
    pub(crate) fn slice(&self, parts: &Parts, start: u32, count: u32) -> Parts {
        let origin = |lane| if start + lane < parts.shape.lanes { parts.origin(start + lane) } else { Origin::Any };
        self.rearranged(self.registers.with_lanes(parts.shape, count), origin)
    }
}
