//! Loads that deal lanes out to two, three or four registers, and stores that do the reverse.

use super::Place;
use crate::Lowering;
use crate::facts::{Facts, Stride, splatted_scalar};
use crate::lanes::picked;
use crate::ops::Memory;
use crate::shape::{Parts, Shape, Values};
use lanec_ir as ir;
use lanec_lir::{Op, Origin, Ty};

/// How many shuffles in a row may spell one interleaving.
const MAX_DEPTH: usize = 3;

/// A lane of an IR vector, unless it is poison.
type Source = Option<(ir::Value, u32)>;

impl Memory<'_> {
    /// One of `factor` fields of `whole`, if that fills its registers and the back end has `op` for them.
    fn field_shape(&self, whole: Shape, factor: u32, op: Op) -> Option<Shape> {
        if !whole.is_plain() || !whole.lanes.is_multiple_of(factor) {
            return None;
        }
        let field = self.ops.registers.with_lanes(whole, whole.lanes / factor);
        (!field.has_padding() && self.can_interleave(op, field.last) && self.can_interleave(op, field.part(0)))
            .then_some(field)
    }

    fn can_interleave(&self, op: Op, ty: Ty) -> bool {
        self.prefers_networks() || self.ops.supports(op, ty)
    }

    /// The value is shuffled back together, which is right for any user; those that pick a field see through that.
    #[inline]
    pub(crate) fn interleaved_load(&self, shape: Shape, place: Place, facts: &Facts) -> Option<Parts> {
        let (Stride::Every(factor @ ..=4), false) = (facts.stride, place.volatile) else { return None };
        // With one field of two, a permute costs less than loading twice as many halves.
        if factor == 2 && facts.uses == 1 && shape.lane_bytes() >= 4 && self.prefers_networks() {
            return None;
        }
        let (op, count) = (Op::LoadInterleaved(factor), u32::from(factor));
        let field = self.field_shape(shape, count, op)?;
        let mut results = Vec::new();
        for part in 0..field.parts as usize {
            let place = place.at((field.first_lane(part) * count * field.lane_bytes()).into());
            if self.prefers_networks() {
                results.extend(self.load_through_network(field.part(part), count, place));
                continue;
            }
            let address = self.address(place);
            let load = self.ops.b.emit(op, field.part(part), &[address]);
            results.extend((0..factor).map(|index| self.ops.b.emit(Op::Result(index), field.part(part), &[load])));
        }
        Some(self.ops.rearranged(shape, |lane| {
            let (part, place) = field.locate(lane / count);
            Origin::Lane(results[part * usize::from(factor) + (lane % count) as usize], place)
        }))
    }
}

impl Lowering<'_> {
    /// `None` if `value` is to be stored in the ordinary way.
    pub(super) fn interleaved_store(&self, value: ir::Value, place: Place) -> Option<()> {
        let inst = &self.body[value];
        // One register is interleaved more cheaply by a shuffle.
        if !inst.ty.is_vector() || inst.ty.bits() <= 128 || place.volatile || picked(self.body, inst, 0).is_none() {
            return None;
        }
        let shape = self.ops.registers.shape(inst.ty);
        if !self.has_one_use(value)
            || !self.ops.memory().can_interleave(Op::StoreInterleaved, Ty::vector(shape.lane(), 16))
        {
            return None;
        }
        let mut sources: Vec<Source> = (0..shape.lanes).map(|lane| Some((value, lane))).collect();
        let mut best: Option<(Shape, Vec<Source>)> = None;
        for _ in 0..MAX_DEPTH {
            sources.iter_mut().for_each(|source| *source = self.earlier_source(*source));
            let found = (2..=4).rev().find_map(|factor| {
                Some((
                    self.ops.memory().field_shape(shape, factor, Op::StoreInterleaved)?,
                    field_starts(&sources, factor as usize)?,
                ))
            });
            if found.as_ref().map(|found| found.1.len()) > best.as_ref().map(|best| best.1.len()) {
                best = found;
            }
        }
        let (field, starts) = best?;
        let fields: Vec<Parts> = (starts.iter())
            .map(|start| {
                start.map_or_else(
                    || self.ops.undefined(field),
                    |(value, lane)| self.ops.slice(&self.get(value), lane, field.lanes),
                )
            })
            .collect();
        for part in 0..field.parts as usize {
            let offset = field.first_lane(part) * fields.len() as u32 * field.lane_bytes();
            let mut args: Values = fields.iter().map(|field| field[part]).collect();
            if self.ops.memory().prefers_networks() {
                self.ops.memory().store_through_network(field.part(part), &args, place.at(offset.into()));
            } else {
                args.push(self.ops.memory().address(place.at(offset.into())));
                self.ops.b.emit(Op::StoreInterleaved, field.part(part), &args);
            }
        }
        Some(())
    }

    fn earlier_source(&self, source: Source) -> Source {
        let (value, lane) = source?;
        let inst = &self.body[value];
        match (&inst.op, picked(self.body, inst, lane)) {
            (ir::Op::Shuffle(mask), _) if splatted_scalar(self.body, inst, mask).is_some() => source,
            (ir::Op::Constant(constant), _) if constant.is_undefined() => None,
            (_, Some(pick)) => pick.map(|(arg, lane)| (inst.args[arg], lane)),
            (_, None) => source,
        }
    }
}

/// Where each of `factor` fields begins, if each is a run of one vector's lanes and at least two are defined.
fn field_starts(sources: &[Source], factor: usize) -> Option<Vec<Source>> {
    let mut starts = vec![None; factor];
    for (index, source) in sources.iter().enumerate() {
        if let Some((value, lane)) = *source {
            let start = (value, lane.checked_sub((index / factor) as u32)?);
            if *starts[index % factor].get_or_insert(start) != start {
                return None;
            }
        }
    }
    (starts.iter().flatten().count() > 1).then_some(starts)
}
