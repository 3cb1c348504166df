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
        let mut origins: SmallVec<[Origin; 32]> = {
            let function = self.function();
            lanes.iter().map(|&origin| settled(&function, origin, lane_bytes)).collect()
        };
        let count = (ty.bytes() / lane_bytes) as usize;
        origins.resize(count, Origin::Any);
        let has_lanes = origins.iter().any(|origin| matches!(origin, Origin::Lane(..)));
        let mut bits =
            origins.iter().filter_map(|origin| if let Origin::Bits(bits) = origin { Some(*bits) } else { None });
        let first_bits = bits.clone().next();
        if !has_lanes || bits.any(|bits| bits != 0) {
            // Free lanes repeat a given one, which keeps a splat a splat.
            let Some(filler) = first_bits else { return Planned::Value(self.undefined(ty)) };
            let mut bytes = [0; 72];
            for (index, origin) in origins.iter().enumerate() {
                let bits = if let Origin::Bits(bits) = origin { *bits } else { filler };
                bytes[index * lane_bytes as usize..][..8].copy_from_slice(&bits.to_le_bytes());
            }
            let constant = self.constant(ty, &bytes[..ty.bytes() as usize]);
            if !has_lanes {
                return Planned::Value(constant);
            }
            for (index, origin) in (0..).zip(&mut origins) {
                if let Origin::Bits(_) = origin {
                    *origin = Origin::Lane(constant, index);
                }
            }
        }
        if let Some(mut same) = unmoved(&origins) {
            // The wanted lanes of a concatenation may be all of one of its parts.
            while let Some(earlier) = self.unmoved_through(same, lane_bytes, &origins) {
                same = earlier;
            }
            return Planned::Value(same);
        }
        let mut sources = SmallVec::<[Value; 4]>::new();
        let mut pick = |origin: &Origin| match *origin {
            Origin::Any => Pick::Any,
            Origin::Bits(_) => Pick::Zero,
            Origin::Lane(value, lane) => {
                let source = sources.iter().position(|&source| source == value).unwrap_or_else(|| {
                    sources.push(value);
                    sources.len() - 1
                });
                Pick::Lane { source: source as u8, lane }
            }
        };
        let mut shuffle = Shuffle { lane_bytes: lane_bytes as u8, picks: origins.iter().map(&mut pick).collect() };
        let function = self.function();
        let widest = sources.iter().fold(ty.bytes().min(8), |bytes, &source| bytes.min(function[source].ty.bytes()));
        if u32::from(shuffle.lane_bytes) > widest {
            drop(function);
            let halves = shuffle.rescaled(widest as u8).expect("lanes can always be split");
            return self.plan_shuffle(ty, widest, &halves.origins(&sources));
        }
        while u32::from(shuffle.lane_bytes) < widest
            && let Some(wider) = shuffle.rescaled(shuffle.lane_bytes * 2)
        {
            shuffle = wider;
        }
        Planned::Shuffle(shuffle, sources)
    }

    fn unmoved_through(&self, value: Value, lane_bytes: u32, wanted: &[Origin]) -> Option<Value> {
        let earlier = |(lane, origin): (u8, &Origin)| match origin {
            Origin::Any => Some(Origin::Any),
            _ => self.through_shuffle(value, lane_bytes, lane),
        };
        unmoved(&(0..).zip(wanted).map(earlier).collect::<Option<SmallVec<[Origin; 32]>>>()?)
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
            _ => {
                let picks = SmallVec::from_elem(Pick::Lane { source: 0, lane }, ty.count.into());
                self.pure(Op::Shuffle(self.shuffle_id(Shuffle { lane_bytes: size as u8, picks })), ty, &[vector])
            }
        }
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

/// The one value that has each of these lanes in its place.
fn unmoved(origins: &[Origin]) -> Option<Value> {
    let mut only = None;
    for (index, &origin) in origins.iter().enumerate() {
        match origin {
            Origin::Any => {}
            Origin::Lane(value, lane) if usize::from(lane) == index && *only.get_or_insert(value) == value => {}
            _ => return None,
        }
    }
    only
}

impl Shuffle {
    pub fn origins(&self, sources: &[Value]) -> SmallVec<[Origin; 32]> {
        let origin = |pick: &Pick| match *pick {
            Pick::Any => Origin::Any,
            Pick::Zero => Origin::Bits(0),
            Pick::Lane { source, lane } => Origin::Lane(sources[usize::from(source)], lane),
        };
        self.picks.iter().map(origin).collect()
    }
}
