//! Shuffles of registers. One that reads another takes its lanes from the earlier sources where that costs no more.

use crate::ops::Ops;
use crate::shape::{Parts, Shape};
use lanec_lir::{Op, Origin, Pick, Planned, Shuffle, Ty, Value};
use smallvec::SmallVec;

/// How many shuffles in a row may become one.
const MAX_ROUNDS: usize = 3;

pub type Origins = SmallVec<[Origin; 16]>;

impl Ops<'_> {
    /// A vector from the origin of each lane.
    pub(crate) fn rearranged(&self, shape: Shape, origin: impl Fn(u32) -> Origin) -> Parts {
        Parts::each(shape, |ty, part| {
            let first = shape.first_lane(part);
            let origins: Origins = (first..first + shape.lanes_in(part)).map(&origin).collect();
            self.shuffle(ty, &origins, shape.parts == 1)
        })
    }

    /// A register from the origins of its first `count` lanes.
    pub(crate) fn shuffle_by(&self, ty: Ty, count: u8, origin: impl Fn(u8) -> Origin) -> Value {
        self.shuffle(ty, &(0..count).map(origin).collect::<Origins>(), false)
    }

    /// `is_last_use` says that nothing else in this instruction reads the sources.
    pub(crate) fn shuffle(&self, ty: Ty, origins: &[Origin], is_last_use: bool) -> Value {
        if ty.lane.is_float()
            && let Some(fused) = self.floats().alternating_multiply_add(ty, origins)
        {
            return fused;
        }
        let mut plan = self.b.plan_shuffle(ty, ty.lane.bytes(), origins);
        for _ in 0..MAX_ROUNDS {
            let Planned::Shuffle(shuffle, sources) = &plan else { break };
            let Some(better) = self.composed(ty, shuffle, sources, is_last_use) else { break };
            plan = better;
        }
        self.b.planned(ty, plan)
    }

    /// A plan that looks through all the sources that are shuffles, or else through one of them.
    fn composed(&self, ty: Ty, shuffle: &Shuffle, sources: &[Value], is_last_use: bool) -> Option<Planned> {
        let is_open = |&source: &Value| matches!(self.b.op(source), Op::Shuffle(_)) && !self.b.is_pinned(source);
        let inner: SmallVec<[Value; 4]> = sources.iter().copied().filter(is_open).collect();
        if inner.is_empty() {
            return None;
        }
        let attempt = |through: &[Value]| {
            let freed = || through.iter().filter(|&&value| is_last_use && self.is_exclusive(value));
            // A shuffle that stays anyway must not make this one wider, or reach out of the block.
            let most_sources = if freed().count() < through.len() { sources.len().clamp(2, 4) } else { 4 };
            let plan = self.looked_through(ty, shuffle, sources, through, most_sources)?;
            let Planned::Shuffle(whole, roots) = &plan else { return Some(plan) };
            let is_distant = through.iter().any(|&value| !self.b.is_local(value));
            let budget = self.cost(shuffle, ty, sources) + freed().map(|&value| self.cost_of(value)).sum::<u32>();
            (self.cost(whole, ty, roots) + u32::from(is_distant) <= budget).then_some(plan)
        };
        let singly = || inner.chunks(1).filter(|one| is_last_use && self.is_exclusive(one[0])).find_map(attempt);
        attempt(&inner).or_else(|| if inner.len() > 1 { singly() } else { None })
    }

    fn looked_through(
        &self,
        ty: Ty,
        shuffle: &Shuffle,
        sources: &[Value],
        through: &[Value],
        most: usize,
    ) -> Option<Planned> {
        let lane_bytes = |&value: &Value| match self.b.op(value) {
            Op::Shuffle(id) => self.b.function().shuffles[id.index()].lane_bytes,
            _ => 8,
        };
        let size = through.iter().map(lane_bytes).fold(shuffle.lane_bytes, u8::min);
        let (mut origins, mut roots) = (Origins::new(), SmallVec::<[Value; 8]>::new());
        for index in 0..ty.bytes() / u32::from(size) {
            let origin = match shuffle.pick(size, index as u8)? {
                Pick::Any => Origin::Any,
                Pick::Zero => Origin::Bits(0),
                Pick::Lane { source, lane } => match sources[usize::from(source)] {
                    value if through.contains(&value) => self.b.through_shuffle(value, size.into(), lane)?,
                    value => Origin::Lane(value, lane),
                },
            };
            if let Origin::Lane(root, _) = origin
                && !roots.contains(&root)
            {
                (roots.len() < most).then(|| roots.push(root))?;
            }
            origins.push(origin);
        }
        Some(self.b.plan_shuffle(ty, size.into(), &origins))
    }

    fn cost(&self, shuffle: &Shuffle, ty: Ty, sources: &[Value]) -> u32 {
        let types: SmallVec<[Ty; 4]> = sources.iter().map(|&source| self.b.function()[source].ty).collect();
        let asked = if sources.len() <= 4 { self.backend.shuffle_cost(shuffle, ty, &types) } else { None };
        asked.unwrap_or_else(|| {
            let needs_table = shuffle.lane_bytes < 4 || shuffle.picks.contains(&Pick::Zero);
            (2 * sources.len() as u32).saturating_sub(2).max(1) + u32::from(needs_table)
        })
    }

    fn cost_of(&self, value: Value) -> u32 {
        let function = self.b.function();
        let inst = &function[value];
        if let Op::Shuffle(id) = inst.op { self.cost(&function.shuffles[id.index()], inst.ty, &inst.args) } else { 0 }
    }
}
