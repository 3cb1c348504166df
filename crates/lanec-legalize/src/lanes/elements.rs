//! Single lanes: taking them out, putting them in, and building vectors of them.

use super::shuffle::Origins;
use crate::Lowering;
use crate::facts::{Facts, constant_lane};
use crate::memory::Place;
use crate::ops::Ops;
use crate::shape::{Kind, Parts, Shape, as_ints};
use lanec_ir::{self as ir, Inst};
use lanec_lir::{Class, IntPredicate, Lane, Op, Origin, Shift, Ty, Unary, Value, low_bits};
use smallvec::SmallVec;

/// A lane of a register, and the scalar to put there.
type Insertion = (u8, Value);

impl Lowering<'_> {
    /// The register that holds a lane of a vector that is no mask, and the lane's place in it.
    pub(crate) fn part_with_lane(&self, vector: ir::Value, lane: u32) -> (Value, u8) {
        let (part, lane) = self.ops.registers.shape(self.body[vector].ty).locate(lane);
        match self.body.constant(vector) {
            Some(_) => (self.get(vector)[part], lane),
            None => (self.parts[self.facts[vector.index()].start as usize + part], lane),
        }
    }

    pub(crate) fn extract_instruction(&self, inst: &Inst) -> Value {
        let shape = self.ops.registers.shape(self.body[inst.args[0]].ty);
        match constant_lane(self.body, inst) {
            Some(lane) if shape.kind == Kind::Mask => self.ops.lane(&self.get(inst.args[0]), lane),
            Some(lane) => {
                let (part, lane) = self.part_with_lane(inst.args[0], lane);
                self.ops.lane_of_part(shape, part, lane)
            }
            None => {
                let vector = self.ops.as_integers(&self.get(inst.args[0]));
                let element = self.ops.registers.element(vector.shape);
                let place = self.lane_in_memory(&vector, inst.args[1]).1;
                self.ops.settled(Parts::one(
                    element,
                    self.ops.memory().load_piece(
                        self.ops.lane_register(vector.shape),
                        place,
                        vector.shape.lane_bytes(),
                    ),
                ))[0]
            }
        }
    }

    /// Stores a vector's lanes, and gives their place and that of lane `index`, which stays inside whatever it is.
    fn lane_in_memory(&self, vector: &Parts, index: ir::Value) -> (Place, Place) {
        let shape = vector.shape;
        let lanes = shape.lanes.next_power_of_two();
        let start = self.ops.memory().scratch(lanes.max(shape.full.count.into()) * shape.lane_bytes());
        for (part, &value) in vector.values.iter().enumerate() {
            let ty = shape.part(part);
            self.ops.memory().store_piece(
                ty,
                value,
                start.at((shape.first_lane(part) * shape.lane_bytes()).into()),
                ty.bytes(),
            );
        }
        let index = self.ops.masked(Ty::I64, self.index(index), (lanes - 1).into());
        let offset = self.ops.shift_by(Shift::Left, Ty::I64, index, shape.lane_bytes().ilog2());
        (start, Place::new(self.ops.add(Ty::I64, start.base, offset)))
    }

    fn index(&self, index: ir::Value) -> Value {
        self.ops.resized(false, self.get(index), self.ops.registers.shape(ir::Type::I64))[0]
    }

    pub(crate) fn insert_instruction(&self, inst: &Inst, shape: Shape) -> Parts {
        let mut insertions = SmallVec::<[(u32, Value); 16]>::new();
        let (mut step, mut base) = (inst, inst.args[0]);
        while let Some(lane) = constant_lane(self.body, step) {
            insertions.push((lane, self.scalar(step.args[1])));
            base = step.args[0];
            // An earlier `insertelement` with no registers has been left to this one.
            if self.body.constant(base).is_some() || self.facts[base.index()].start != Facts::UNDEFINED {
                break;
            }
            step = &self.body[base];
        }
        let base = if self.body.constant(base).is_some() { self.get_as(base, shape) } else { self.get(base) };
        if insertions.is_empty() {
            return self.inserted_anywhere(&base, self.scalar(inst.args[1]), inst.args[2]);
        }
        insertions.sort_by_key(|insertion| insertion.0);
        insertions.dedup_by_key(|insertion| insertion.0);
        self.ops.inserted(&base, &insertions)
    }

    fn inserted_anywhere(&self, base: &Parts, scalar: Value, index: ir::Value) -> Parts {
        let shape = base.shape;
        if shape.parts <= 2 {
            let ints = self.ops.registers.vector(shape.lane().as_int(), shape.lanes);
            let numbers = self.ops.constant_from(ints, |lane| Some(lane.into()));
            let is_there = self.ops.each_compare(IntPredicate::Eq, &numbers, &self.ops.splat(ints, self.index(index)));
            return self.ops.select(&is_there, &self.ops.splat(shape, scalar), base);
        }
        let lanes = self.ops.as_integers(base);
        let (start, place) = self.lane_in_memory(&lanes, index);
        self.ops.memory().store_piece(self.ops.lane_register(lanes.shape), scalar, place, shape.lane_bytes());
        let offset = |part| (shape.first_lane(part) * shape.lane_bytes()).into();
        self.ops.settled(Parts::each(lanes.shape, |ty, part| {
            self.ops.memory().load_piece(ty, start.at(offset(part)), ty.bytes())
        }))
    }
}

impl Ops<'_> {
    /// One lane as a scalar. A scalar is its own only lane.
    pub(crate) fn lane(&self, parts: &Parts, lane: u32) -> Value {
        let (part, lane) = parts.shape.locate(lane);
        match parts.shape.kind {
            _ if !parts.shape.is_vector => parts[0],
            Kind::Mask if self.b.op(parts[part]) == Op::BitsToMask => {
                let bits = self.b.def(parts[part]).args[0];
                self.masked(Ty::I32, self.shift_by(Shift::Logical, Ty::I64, bits, lane.into()), 1)
            }
            Kind::Mask if self.registers.has_masks => {
                let bits = self.shift_by(Shift::Logical, Ty::I64, self.mask_bits(Ty::I64, parts, part), lane.into());
                self.masked(Ty::I32, bits, 1)
            }
            Kind::Mask => self.masked(Ty::I32, self.b.extract(parts.shape.lane(), parts[part], lane), 1),
            _ => self.lane_of_part(parts.shape, parts[part], lane),
        }
    }

    pub(crate) fn element(&self, parts: &Parts, lane: u32) -> Parts {
        Parts::one(self.registers.element(parts.shape), self.lane(parts, lane))
    }

    fn lane_of_part(&self, shape: Shape, part: Value, lane: u8) -> Value {
        if shape.kind == Kind::Int {
            return self.b.extract(shape.lane(), part, lane);
        }
        let origin = if lane == 0 { Origin::Lane(part, 0) } else { self.b.earliest(part, shape.lane_bytes(), lane) };
        self.b.shuffle(self.registers.element(shape).full, shape.lane_bytes(), &[origin])
    }

    /// The register for a whole lane, however few of its bits count.
    fn lane_register(&self, shape: Shape) -> Ty {
        self.registers.element(shape.with_bits(shape.lane().bits())).full
    }

    /// A value from the scalar of each lane.
    pub(crate) fn build(&self, shape: Shape, mut scalar: impl FnMut(u32) -> Value) -> Parts {
        if !shape.is_vector {
            return Parts::one(shape, scalar(0));
        }
        let insertions: SmallVec<[(u32, Value); 16]> = (0..shape.lanes).map(|lane| (lane, scalar(lane))).collect();
        self.inserted(&self.undefined(shape), &insertions)
    }

    /// `insertions` are in order of their distinct lanes.
    fn inserted(&self, base: &Parts, insertions: &[(u32, Value)]) -> Parts {
        let mut vector = self.as_integers(base);
        let shape = vector.shape;
        for group in insertions.chunk_by(|one, other| shape.locate(one.0).0 == shape.locate(other.0).0) {
            let part = shape.locate(group[0].0).0;
            let group: SmallVec<[Insertion; 16]> =
                group.iter().map(|&(lane, scalar)| (shape.locate(lane).1, scalar)).collect();
            let kept: Origins = (0..shape.lanes_in(part) as u8).map(|lane| Origin::Lane(vector[part], lane)).collect();
            let is_blank = self.b.op(vector[part]) == Op::Undefined || group.len() == kept.len();
            vector.values[part] = self.filled(shape.part(part), if is_blank { &[] } else { &kept }, &group);
        }
        self.settled(vector)
    }

    /// The lane of a vector register that holds a scalar already, if there is one.
    fn scalar_origin(&self, size: u32, scalar: Value) -> Option<Origin> {
        let def = self.b.def(scalar);
        match def.op {
            Op::Undefined => Some(Origin::Any),
            Op::Int(number) => Some(Origin::Bits(number as u64 & low_bits(8 * size))),
            Op::Extract(lane, index) if lane.bytes() >= size => {
                Some(Origin::Lane(def.args[0], index * (lane.bytes() / size) as u8))
            }
            _ if def.ty.class == Class::Int => None,
            Op::Shuffle(_) if def.ty.count == 1 || size == 2 => Some(self.b.earliest(scalar, size, 0)),
            _ => Some(Origin::Lane(scalar, 0)),
        }
    }

    /// A register with scalars in some lanes, and `kept` in the others.
    fn filled(&self, ty: Ty, kept: &[Origin], insertions: &[Insertion]) -> Value {
        let size = ty.lane.bytes();
        if kept.is_empty()
            && let Some(loaded) = self.merged_loads(ty, insertions)
        {
            return loaded;
        }
        let mut origins = Origins::from_slice(kept);
        origins.resize(kept.len().max(usize::from(insertions[insertions.len() - 1].0) + 1), Origin::Any);
        let mut ints = SmallVec::<[Insertion; 16]>::new();
        let mut sources = SmallVec::<[Value; 16]>::new();
        for &(lane, scalar) in insertions {
            let origin = self.scalar_origin(size, scalar);
            origins[usize::from(lane)] = origin.unwrap_or(Origin::Any);
            match origin {
                None => ints.push((lane, scalar)),
                Some(Origin::Lane(source, _)) if !sources.contains(&source) => sources.push(source),
                _ => {}
            }
        }
        let repeats = |scalar: Value| ints.iter().filter(|int| int.1 == scalar).count();
        let is_blank = origins.iter().all(|&origin| origin == Origin::Any);
        let common = ints.iter().map(|int| int.1).max_by_key(|&scalar| repeats(scalar));
        if let Some(common) = common.filter(|&scalar| repeats(scalar) >= if is_blank { 2 } else { 3 }) {
            let splat = self.b.pure(Op::Splat, as_ints(ty), &[common]);
            ints.iter()
                .filter(|int| int.1 == common)
                .for_each(|&(lane, _)| origins[usize::from(lane)] = Origin::Lane(splat, lane));
            ints.retain(|int| int.1 != common);
        } else if is_blank && ty.bytes() <= 16 && ints.first().is_some_and(|int| int.0 == 0) {
            origins[0] = Origin::Lane(self.b.int_to_lane(as_ints(ty), ints.remove(0).1), 0);
        }
        if ty.bytes() > 16 && (ints.len() + sources.len() > 2 || is_blank && ints.len() == insertions.len()) {
            return self.filled_by_halves(ty, kept, insertions);
        }
        let gathered = self.shuffle(ty, &origins, true);
        ints.iter().fold(gathered, |vector, &(lane, int)| self.b.pure(Op::Insert(lane), as_ints(ty), &[vector, int]))
    }

    /// Only the low 16 bytes of a register take a scalar in one instruction.
    fn filled_by_halves(&self, ty: Ty, kept: &[Origin], insertions: &[Insertion]) -> Value {
        let half = Ty { count: ty.count / 2, ..ty };
        let mut origins = Origins::from_slice(kept);
        origins.resize(ty.count.into(), Origin::Any);
        for group in insertions.chunk_by(|one, other| one.0 / half.count == other.0 / half.count) {
            let start = group[0].0 / half.count * half.count;
            let origins = &mut origins[start.into()..][..half.count.into()];
            let old = if kept.is_empty() { None } else { Some(self.b.shuffle(half, ty.lane.bytes(), origins)) };
            let old: Origins =
                old.into_iter().flat_map(|old| (0..half.count).map(move |lane| Origin::Lane(old, lane))).collect();
            let group: SmallVec<[Insertion; 16]> = group.iter().map(|&(lane, scalar)| (lane - start, scalar)).collect();
            let filled = self.filled(half, &old, &group);
            (0..).zip(origins).for_each(|(lane, origin)| *origin = Origin::Lane(filled, lane));
        }
        self.b.shuffle(ty, ty.lane.bytes(), &origins)
    }

    /// One load for first lanes that were loaded from neighbouring places.
    fn merged_loads(&self, ty: Ty, insertions: &[Insertion]) -> Option<Value> {
        let size = ty.lane.bytes();
        let (start, _) = self.memory().loaded_from(insertions[0].1).filter(|_| insertions.len() > 1)?;
        let follows = |(index, &(lane, scalar)): (u8, &Insertion)| {
            lane == index
                && self.memory().loaded_from(scalar) == Some((start.at((u32::from(lane) * size).into()), size))
        };
        (0..).zip(insertions).all(follows).then(|| self.memory().load_part(ty, start, insertions.len() as u32 * size))
    }

    /// A scalar in every lane.
    pub(crate) fn splat(&self, shape: Shape, scalar: Value) -> Parts {
        if shape.kind == Kind::Mask {
            let ones = self.b.unary(Unary::Neg, Ty::I32, scalar);
            let whole = if shape.lane() == Lane::I64 { self.b.extend(true, Ty::I32, Ty::I64, ones) } else { ones };
            return self.mask_from_lanes(&self.splat(self.registers.vector(shape.lane(), shape.lanes), whole));
        }
        let origin = self.scalar_origin(shape.lane_bytes(), scalar);
        Parts::each(shape, |ty, part| match origin {
            None => self.b.pure(Op::Splat, ty, &[scalar]),
            Some(Origin::Lane(vector, 0)) if shape.lanes_in(part) == 1 => vector,
            Some(Origin::Lane(vector, lane)) => self.b.splat_lane(ty, vector, lane),
            Some(Origin::Bits(bits)) => self.number(ty, bits),
            Some(Origin::Any) => self.b.undefined(ty),
        })
    }
}
