//! Brings shuffles to their canonical form.

use super::{Builder, little_endian};
use crate::{Function, Lane, Op, Pick, Shuffle, ShuffleId, Ty, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// How far back a lane is followed.
const DEPTH: u32 = 6;

/// What a lane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Any,
    Bits(u64),
    Lane(Value, u8),
}

pub enum Planned {
    /// No instruction is needed.
    Value(Value),
    /// It may have more sources than one instruction takes.
    Shuffle(Shuffle, SmallVec<[Value; 4]>),
}

/// Sees that a lane is undefined or constant.
#[inline(always)]
fn settled(function: &Function, origin: Origin, lane_bytes: u32) -> Origin {
    let Origin::Lane(value, lane) = origin else { return origin };
    let (inst, start) = (&function[value], u32::from(lane) * lane_bytes);
    match inst.op {
        Op::Undefined => Origin::Any,
        _ if start >= inst.ty.bytes() => Origin::Any,
        Op::Constant(id) => {
            let rest = &function.constants[id.index()][start as usize..];
            Origin::Bits(little_endian(&rest[..rest.len().min(lane_bytes as usize)]))
        }
        _ => origin,
    }
}

impl Builder {
    /// Where the shuffle `value` takes a lane of this size from, if it moves it whole.
    pub fn through_shuffle(&self, value: Value, lane_bytes: u32, lane: u8) -> Option<Origin> {
        let function = self.function();
        let Op::Shuffle(id) = function[value].op else { return None };
        if self.is_pinned(value) {
            return None;
        }
        let origin = match function.shuffles[id.index()].pick(lane_bytes as u8, lane)? {
            Pick::Any => Origin::Any,
            Pick::Zero => Origin::Bits(0),
            Pick::Lane { source, lane } => Origin::Lane(function[value].args[usize::from(source)], lane),
        };
        Some(settled(&function, origin, lane_bytes))
    }

    /// Follows a lane back through shuffles, and through inserts into other lanes.
    pub fn earliest(&self, value: Value, lane_bytes: u32, lane: u8) -> Origin {
        let mut origin = settled(&self.function(), Origin::Lane(value, lane), lane_bytes);
        for _ in 0..DEPTH {
            let Origin::Lane(value, lane) = origin else { break };
            let def = self.def(value);
            origin = match def.op {
                Op::Insert(other) if def.ty.lane.bytes() == lane_bytes && other != lane && !self.is_pinned(value) => {
                    settled(&self.function(), Origin::Lane(def.args[0], lane), lane_bytes)
                }
                _ => match self.through_shuffle(value, lane_bytes, lane) {
                    Some(earlier) => earlier,
                    None => break,
                },
            };
        }
        origin
    }

    /// The canonical way to a `ty` whose first lanes, of `lane_bytes`, are these.
    pub fn plan_shuffle(&self, ty: Ty, lane_bytes: u32, lanes: &[Origin]) -> Planned {
        let mut picks = SmallVec::from_elem(Pick::Any, (ty.bytes() / lane_bytes) as usize);
        let mut sources = SmallVec::<[Value; 4]>::new();
        let (mut is_unmoved, mut has_zeros, mut widest) = (true, false, ty.bytes().min(8));
        let function = self.function();
        for (index, (pick, &origin)) in picks.iter_mut().zip(lanes).enumerate() {
            match settled(&function, origin, lane_bytes) {
                Origin::Any => {}
                Origin::Bits(0) => (*pick, has_zeros) = (Pick::Zero, true),
                Origin::Bits(_) => {
                    drop(function);
                    return self.plan_with_constant(ty, lane_bytes, lanes);
                }
                Origin::Lane(value, lane) => {
                    let source = sources.iter().position(|&source| source == value).unwrap_or_else(|| {
                        widest = widest.min(function[value].ty.bytes());
                        sources.push(value);
                        sources.len() - 1
                    });
                    is_unmoved &= usize::from(lane) == index;
                    *pick = Pick::Lane { source: source as u8, lane };
                }
            }
        }
        drop(function);
        let shuffle = Shuffle { lane_bytes: lane_bytes as u8, picks };
        match sources[..] {
            [] => Planned::Value(if has_zeros { self.constant_splat(ty, 0) } else { self.undefined(ty) }),
            [mut same] if is_unmoved && !has_zeros => {
                // The wanted lanes of a concatenation may be all of one of its parts.
                while let Some(earlier) = self.unmoved_through(same, &shuffle) {
                    same = earlier;
                }
                Planned::Value(same)
            }
            _ if lane_bytes > widest => {
                let halves = shuffle.rescaled(widest as u8).expect("lanes can always be split");
                self.plan_shuffle(ty, widest, &halves.origins(&sources))
            }
            _ => Planned::Shuffle(shuffle.widened(widest), sources),
        }
    }

    /// Gathers the constant lanes, of which some are not zero, into one more source.
    fn plan_with_constant(&self, ty: Ty, lane_bytes: u32, lanes: &[Origin]) -> Planned {
        let origins: SmallVec<[Origin; 32]> =
            lanes.iter().map(|&origin| settled(&self.function(), origin, lane_bytes)).collect();
        let bits = |index: usize| if let Some(Origin::Bits(bits)) = origins.get(index) { Some(*bits) } else { None };
        // Free lanes repeat a given one, which keeps a splat a splat.
        let filler = (0..origins.len()).find_map(bits).unwrap_or(0);
        let mut bytes = [0; 72];
        for index in 0..(ty.bytes() / lane_bytes) as usize {
            bytes[index * lane_bytes as usize..][..8].copy_from_slice(&bits(index).unwrap_or(filler).to_le_bytes());
        }
        let constant = self.constant(ty, &bytes[..ty.bytes() as usize]);
        let size = origins.iter().fold(lane_bytes, |size, origin| match origin {
            Origin::Lane(value, _) => size.min(self.def(*value).ty.bytes()),
            _ => size,
        });
        let mut sources = SmallVec::<[Value; 4]>::new();
        let mut picks = SmallVec::from_elem(Pick::Any, (ty.bytes() / size) as usize);
        let parts = (lane_bytes / size) as usize;
        for (index, pick) in picks.iter_mut().enumerate().take(origins.len() * parts) {
            let (value, lane) = match origins[index / parts] {
                Origin::Any => continue,
                Origin::Bits(_) => (constant, index),
                Origin::Lane(value, lane) => (value, usize::from(lane) * parts + index % parts),
            };
            if lane as u32 * size < self.def(value).ty.bytes() {
                if !sources.contains(&value) {
                    sources.push(value);
                }
                let source = sources.iter().position(|&source| source == value).unwrap_or(0);
                *pick = Pick::Lane { source: source as u8, lane: lane as u8 };
            }
        }
        if sources.len() == 1 {
            return Planned::Value(constant);
        }
        let widest = sources.iter().fold(8, |bytes, &source| self.def(source).ty.bytes().min(bytes));
        Planned::Shuffle(Shuffle { lane_bytes: size as u8, picks }.widened(widest), sources)
    }

    /// The source of `value` that has each of the `wanted` lanes in the same place.
    fn unmoved_through(&self, value: Value, wanted: &Shuffle) -> Option<Value> {
        let mut only = None;
        for (index, _) in (0..).zip(&wanted.picks).filter(|(_, pick)| **pick != Pick::Any) {
            match self.through_shuffle(value, wanted.lane_bytes.into(), index)? {
                Origin::Any => {}
                Origin::Lane(source, lane) if lane == index && *only.get_or_insert(source) == source => {}
                _ => return None,
            }
        }
        only
    }

    pub fn shuffle_id(&self, shuffle: Shuffle) -> ShuffleId {
        let code = |pick: &Pick| match *pick {
            Pick::Any => 0xFFFF,
            Pick::Zero => 0xFFFE,
            Pick::Lane { source, lane } => u16::from(source) << 8 | u16::from(lane),
        };
        let codes: SmallVec<[u16; 64]> = shuffle.picks.iter().map(code).collect();
        let (mut function, mut ids) = (self.function_mut(), self.shuffle_ids.borrow_mut());
        let id = ids.entry(FxBuildHasher.hash_one((shuffle.lane_bytes, &*codes))).or_insert(ShuffleId(u32::MAX));
        if function.shuffles.get(id.index()) != Some(&shuffle) {
            *id = ShuffleId::new(function.shuffles.len());
            function.shuffles.push(shuffle);
        }
        *id
    }

    /// One lane of `vector` in every lane of `ty`.
    pub fn splat_lane(&self, ty: Ty, vector: Value, lane: u8) -> Value {
        let size = ty.lane.bytes();
        let (origin, def) = (settled(&self.function(), Origin::Lane(vector, lane), size), self.def(vector));
        match (origin, def.op) {
            (Origin::Any, _) => self.undefined(ty),
            (Origin::Bits(bits), _) => self.constant_lanes(ty, |_| bits),
            (_, Op::FromInt | Op::Splat) if def.ty.lane.bytes() == size && lane == 0 => {
                self.pure(Op::Splat, Ty { lane: Lane::int(size), ..ty }, &def.args[..1])
            }
            _ if def.ty.bytes() < size => self.shuffle(ty, size, &vec![origin; ty.count.into()]),
            _ => self.pure(Op::Shuffle(self.splat_id(ty, lane)), ty, &[vector]),
        }
    }

    /// The shuffle that copies one lane to all those of `ty`.
    pub fn splat_id(&self, ty: Ty, lane: u8) -> ShuffleId {
        let cached = &self.splat_ids[usize::from(lane % 4)];
        if let Some((_, _, id)) = cached.get().filter(|known| (known.0, known.1) == (ty, lane)) {
            return id;
        }
        let picks = SmallVec::from_elem(Pick::Lane { source: 0, lane }, ty.count.into());
        let id = self.shuffle_id(Shuffle { lane_bytes: ty.lane.bytes() as u8, picks });
        cached.set(Some((ty, lane, id)));
        id
    }

    /// A `ty` whose first lanes, of `lane_bytes`, are these. Any number of sources will do.
    pub fn shuffle(&self, ty: Ty, lane_bytes: u32, lanes: &[Origin]) -> Value {
        self.planned(ty, self.plan_shuffle(ty, lane_bytes, lanes))
    }

    pub fn planned(&self, ty: Ty, plan: Planned) -> Value {
        match plan {
            Planned::Value(value) => value,
            Planned::Shuffle(shuffle, sources) if sources.len() <= 4 => {
                self.pure(Op::Shuffle(self.shuffle_id(shuffle)), ty, &sources)
            }
            Planned::Shuffle(shuffle, sources) => {
                let (size, mut origins) = (u32::from(shuffle.lane_bytes), shuffle.origins(&sources));
                let is_early = |pick: &Pick| matches!(pick, Pick::Lane { source: 0..4, .. });
                let early =
                    shuffle.picks.iter().zip(&origins).map(|(pick, &at)| if is_early(pick) { at } else { Origin::Any });
                let gathered = self.shuffle(ty, size, &early.collect::<Vec<_>>());
                for (index, pick) in (0..).zip(&shuffle.picks) {
                    if is_early(pick) {
                        origins[usize::from(index)] = Origin::Lane(gathered, index);
                    }
                }
                self.shuffle(ty, size, &origins)
            }
        }
    }
}

impl Shuffle {
    /// At the widest lanes that it moves whole, up to `most` bytes.
    fn widened(mut self, most: u32) -> Self {
        while u32::from(self.lane_bytes) < most
            && let Some(wider) = self.rescaled(self.lane_bytes * 2)
        {
            self = wider;
        }
        self
    }

    pub fn origins(&self, sources: &[Value]) -> SmallVec<[Origin; 32]> {
        let origin = |pick: &Pick| match *pick {
            Pick::Any => Origin::Any,
            Pick::Zero => Origin::Bits(0),
            Pick::Lane { source, lane } => Origin::Lane(sources[usize::from(source)], lane),
        };
        self.picks.iter().map(origin).collect()
    }
}
