//! How the lanes of a value lie in memory, and loads and stores on that basis.

use crate::Machine;
use crate::fault::{Fault, Result};
use crate::lane::{Lane, State, mask};
use crate::memory::{Byte, PartOf, whole_float};
use lanec_ir::{Compound, CompoundId, Type};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The scalars and vectors inside an aggregate, each with its offset.
pub(crate) struct Leaves {
    leaves: Vec<(Type, usize)>,
    lanes: usize,
}

pub(crate) type Layouts = FxHashMap<CompoundId, Rc<Leaves>>;

/// The width of each lane of a scalar or a vector.
pub(crate) fn widths(ty: Type) -> impl ExactSizeIterator<Item = u32> + Clone {
    let bits = ty.element().map_or(0, |element| element.bits());
    let words = bits.div_ceil(64) as usize;
    (0..words * ty.lanes() as usize).map(move |index| (bits - (index % words) as u32 * 64).min(64))
}

fn encode(ty: Type, lanes: &[Lane], bytes: &mut [Byte]) {
    bytes.fill(Byte::exact(0));
    let mut at = 0;
    for (&lane, width) in lanes.iter().zip(widths(ty)) {
        let spread = u128::from(lane.bits) << (at % 8);
        let is_float = at % 8 == 0 && (State::Fusable..=State::AnyNan).contains(&lane.state);
        for (index, byte) in (0..).zip(&mut bytes[at / 8..(at + width as usize).div_ceil(8)]) {
            byte.bits |= (spread >> (index * 8)) as u8;
            byte.state = byte.state.max(lane.state);
            if is_float {
                byte.place = if index == 0 { PartOf::FloatStart(width as u8 / 8) } else { PartOf::FloatRest(index) };
            }
        }
        at += width as usize;
    }
    if at % 8 != 0 {
        bytes[at / 8].place = PartOf::Partial((at % 8) as u8);
    }
}

fn decode(ty: Type, bytes: &[Byte], lanes: &mut Vec<Lane>) {
    let mut at = 0;
    for width in widths(ty) {
        let end = at + width as usize;
        let covered = &bytes[at / 8..end.div_ceil(8)];
        let float = whole_float(covered).filter(|_| width as usize == covered.len() * 8);
        lanes.push(float.unwrap_or_else(|| {
            let spread = covered.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(byte.bits)) >> (at % 8);
            // Only a store of the same odd width is sure to be read back.
            let is_foreign = !ty.is_vector() && spread >> width != 0;
            let mut lane = Lane::exact(spread as u64 & mask(width));
            for (index, byte) in (at / 8..).zip(covered) {
                lane = lane.chosen_by(Lane { bits: 0, state: byte.state });
                if is_foreign || matches!(byte.place, PartOf::Partial(filled) if index * 8 + usize::from(filled) < end)
                {
                    lane = lane.loosened(State::Arbitrary);
                }
            }
            lane
        }));
        at = end;
    }
}

impl Machine<'_> {
    fn layout(&mut self, id: CompoundId) -> Result<Rc<Leaves>> {
        if let Some(layout) = self.layouts.get(&id) {
            return Ok(layout.clone());
        }
        let types = &self.module.types;
        self.memory.check_room(types.size(Type::Compound(id)).saturating_mul(8))?;
        let mut layout = Leaves { leaves: Vec::new(), lanes: 0 };
        let mut pending = vec![(Type::Compound(id), 0)];
        while let Some((ty, offset)) = pending.pop() {
            let Type::Compound(inner) = ty else {
                layout.leaves.push((ty, offset as usize));
                layout.lanes += widths(ty).len();
                continue;
            };
            if let Compound::Opaque(spelling) = types.get(inner) {
                return Err(Fault::cannot_run(format_args!("on values of the type {spelling}")));
            }
            self.spend(types.member_count(inner))?;
            let members = (0..types.member_count(inner)).rev().filter_map(|index| types.member(ty, index));
            pending.extend(members.map(|(member, within)| (member, offset + within)));
        }
        self.memory.reserve(layout.leaves.len() as u64 * 8)?;
        Ok(self.layouts.entry(id).or_insert(Rc::new(layout)).clone())
    }

    pub(crate) fn lane_count(&mut self, ty: Type) -> Result<usize> {
        if let Type::Compound(id) = ty { Ok(self.layout(id)?.lanes) } else { Ok(widths(ty).len()) }
    }

    /// Which of an aggregate's lanes belong to the member that these indices lead to.
    pub(crate) fn member_lanes(&mut self, mut ty: Type, indices: &[u32]) -> Result<std::ops::Range<usize>> {
        let types = &self.module.types;
        let mut start = 0;
        for &index in indices {
            let Type::Compound(id) = ty else { break };
            match types.get(id) {
                Compound::Array { element, .. } => {
                    start += self.lane_count(*element)? * index as usize;
                    ty = *element;
                }
                Compound::Struct { fields, .. } => {
                    for &field in &fields[..index as usize] {
                        start += self.lane_count(field)?;
                    }
                    ty = fields[index as usize];
                }
                Compound::Opaque(_) => break,
            }
        }
        Ok(start..start + self.lane_count(ty)?)
    }

    pub(crate) fn reach(&mut self, address: Lane, size: u64, align: u64, is_write: bool) -> Result<&mut [Byte]> {
        self.guessed |= size != 0 && !address.is_exact();
        self.memory.reach(address, size, align, is_write)
    }

    pub(crate) fn load(&mut self, address: Lane, ty: Type, align: u64) -> Result<Vec<Lane>> {
        let layout = if let Type::Compound(id) = ty { Some(self.layout(id)?) } else { None };
        let bytes = self.reach(address, self.module.types.store_size(ty), align, false)?;
        let mut lanes = Vec::with_capacity(ty.lanes() as usize);
        for &(leaf, offset) in layout.as_ref().map_or(&[(ty, 0)][..], |layout| &layout.leaves) {
            decode(leaf, &bytes[offset..], &mut lanes);
        }
        Ok(lanes)
    }

    pub(crate) fn store(&mut self, mut lanes: &[Lane], address: Lane, ty: Type, align: u64) -> Result<()> {
        let layout = if let Type::Compound(id) = ty { Some(self.layout(id)?) } else { None };
        let bytes = self.reach(address, self.module.types.store_size(ty), align, true)?;
        bytes.fill(Byte::UNDEF);
        for &(leaf, offset) in layout.as_ref().map_or(&[(ty, 0)][..], |layout| &layout.leaves) {
            encode(leaf, lanes, &mut bytes[offset..][..leaf.bits().div_ceil(8) as usize]);
            lanes = &lanes[widths(leaf).len()..];
        }
        Ok(())
    }

    pub(crate) fn copy(&mut self, to: Lane, from: Lane, size: Lane, may_overlap: bool) -> Result<()> {
        let size = self.decide(size, "the length of a copy")?;
        let bytes = self.reach(from, size, 1, false)?.to_vec();
        if !may_overlap && (1..size).contains(&to.bits.abs_diff(from.bits)) {
            return Err(Fault::undefined("the source and the destination of a memcpy overlap"));
        }
        self.reach(to, size, 1, true)?.copy_from_slice(&bytes);
        self.spend(size / 32)
    }

    pub(crate) fn fill(&mut self, to: Lane, value: Lane, size: Lane) -> Result<()> {
        let size = self.decide(size, "the length of a memset")?;
        let state = Lane::derived(0, &[value]).state;
        self.reach(to, size, 1, true)?.fill(Byte { state, ..Byte::exact(value.bits as u8) });
        self.spend(size / 32)
    }
}
