//! Which lanes run each block, as expressions over the conditions of branches.
//!
//! The loop's own exits count as never taken. A block that every path from its dominator comes to has that one's mask.

use super::variance::Variance;
use crate::facts::Facts;
use crate::refusal::Refusal;
use lanec_ir::{Block, Body, Value, handle};
use lanec_loops::{LoopId, Nest};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;

handle!(
    /// An entry of [`Masks`]. It refers only to lower ones.
    MaskId
);

pub const ALL: MaskId = MaskId(0);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mask {
    All,
    /// The lanes of another mask for which the terminator of `from` leads to `to`.
    Edge {
        within: MaskId,
        from: Block,
        to: Block,
    },
    Either(SmallVec<[MaskId; 2]>),
    /// The lanes that are still in an inner loop, of those that entered it.
    Active {
        id: LoopId,
        entry: MaskId,
    },
    /// The lanes that left an inner loop by an edge, which has this mask within a trip.
    Left {
        id: LoopId,
        edge: MaskId,
    },
    /// Stands for another, now that more is known.
    Same(MaskId),
}

/// How an inner loop is entered and repeated.
#[derive(Clone, Copy)]
pub struct Repetition {
    pub entry: MaskId,
    pub active: MaskId,
    pub again: MaskId,
}

#[derive(Default)]
pub struct Masks {
    list: Vec<Mask>,
    numbers: FxHashMap<Mask, MaskId>,
    of_blocks: FxHashMap<Block, MaskId>,
    /// For each edge into a join, the mask that tells it from the others there.
    of_arrivals: FxHashMap<(Block, Block), MaskId>,
    of_loops: FxHashMap<LoopId, Repetition>,
}

impl Masks {
    pub fn new(facts: &Facts, id: LoopId) -> Result<Self, Refusal> {
        let mut masks = Self::default();
        masks.intern(Mask::All);
        Finder { body: facts.body, nest: facts.nest, root: id, masks: &mut masks }.level(id, ALL)?;
        Ok(masks)
    }

    fn intern(&mut self, mask: Mask) -> MaskId {
        *self.numbers.entry(mask).or_insert_with_key(|mask| {
            self.list.push(mask.clone());
            MaskId::new(self.list.len() - 1)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (MaskId, &Mask)> {
        self.list.iter().enumerate().map(|(index, mask)| (MaskId::new(index), mask))
    }

    pub fn resolved(&self, id: MaskId) -> MaskId {
        if let Mask::Same(other) = self.list[id.index()] { other } else { id }
    }

    pub fn get(&self, id: MaskId) -> &Mask {
        &self.list[self.resolved(id).index()]
    }

    pub fn of_block(&self, block: Block) -> MaskId {
        self.resolved(self.of_blocks[&block])
    }

    pub fn of_arrival(&self, from: Block, to: Block) -> MaskId {
        self.resolved(self.of_arrivals[&(from, to)])
    }

    /// The numbers of a phi's edges. The first has the costliest mask, which a chain of selects can do without.
    pub fn arrivals_by_cost(&self, sources: &[Block], to: Block) -> SmallVec<[usize; 4]> {
        let within = |&id: &MaskId| if let Mask::Edge { within, .. } = *self.get(id) { Some(within) } else { None };
        let mut edges: SmallVec<[usize; 4]> = (0..sources.len()).collect();
        edges.sort_by_cached_key(|&edge| {
            Reverse(std::iter::successors(Some(self.of_arrival(sources[edge], to)), within).count())
        });
        edges
    }

    pub fn of_loop(&self, id: LoopId) -> Repetition {
        let Repetition { entry, active, again } = self.of_loops[&id];
        Repetition { entry: self.resolved(entry), active: self.resolved(active), again }
    }

    /// The lanes that have computed a value of an inner loop in that loop's current trip.
    pub fn of_result(&self, nest: &Nest, id: LoopId, value: Value) -> MaskId {
        match nest.outward(nest.loop_of(value)).take_while(|&around| around != id).last() {
            Some(child) => self.of_loop(child).entry,
            None => self.of_block(nest.home(value)),
        }
    }

    /// The masks and the condition that a mask is computed from, where it is used.
    pub fn parts(&self, body: &Body, id: MaskId) -> (&[MaskId], Option<Value>) {
        match self.get(id) {
            Mask::Edge { within, from, .. } => {
                (std::slice::from_ref(within), body[*from].insts.last().map(|&last| body[last].args[0]))
            }
            Mask::Either(parts) => (parts, None),
            _ => (&[], None),
        }
    }

    /// An inner loop that all its lanes leave together needs no mask of its own.
    pub fn settle(&mut self, variance: &Variance) {
        for index in 0..self.list.len() {
            if let Mask::Active { id, entry } = self.list[index]
                && !variance.diverges(id)
            {
                self.list[index] = Mask::Same(if variance.mask_varies(entry) { self.resolved(entry) } else { ALL });
            }
        }
    }
}

struct Finder<'a> {
    body: &'a Body,
    nest: &'a Nest,
    root: LoopId,
    masks: &'a mut Masks,
}

impl Finder<'_> {
    /// The block itself, or the header of the inner loop of `id` that holds it.
    fn node(&self, id: LoopId, block: Block) -> Block {
        let child = self.nest.outward(self.nest.innermost(block)).take_while(|&around| around != id).last();
        child.map_or(block, |child| self.nest[child].header)
    }

    fn level(&mut self, id: LoopId, entry: MaskId) -> Result<(), Refusal> {
        let nest = self.nest;
        let nodes: Vec<Block> =
            nest[id].blocks.iter().copied().filter(|&block| self.node(id, block) == block).collect();
        let places: FxHashMap<Block, usize> = nodes.iter().copied().zip(0..).collect();
        let followers = self.post_dominators(id, &nodes, &places)?;
        let mut masks = vec![entry; nodes.len()];
        for (place, &block) in nodes.iter().enumerate() {
            let child = nest.headed_by(block).filter(|&child| child != id);
            let sources = nest
                .cfg
                .predecessors(block)
                .iter()
                .filter(|&&from| child.is_none_or(|child| !nest.contains(child, from)));
            if place > 0 {
                let edges: SmallVec<[(Block, MaskId); 2]> =
                    sources.map(|&from| (from, self.edge(id, from, block))).collect();
                let above = places[&self.node(id, nest.cfg.dominator(block))];
                let mut ways: SmallVec<[MaskId; 2]> = edges.iter().map(|&(_, mask)| mask).collect();
                ways.dedup();
                masks[place] = match ways[..] {
                    _ if followers[above] == place => masks[above],
                    [only] => only,
                    _ => self.masks.intern(Mask::Either(ways)),
                };
                for (from, edge) in edges {
                    let arrival = self.relative(edge, masks[above]).unwrap_or(edge);
                    self.masks.of_arrivals.insert((from, block), arrival);
                }
            }
            match child {
                Some(child) => self.inner_loop(child, masks[place])?,
                None => drop(self.masks.of_blocks.insert(block, masks[place])),
            }
        }
        if id == self.root {
            for exit in &nest[id].exits {
                let within = self.masks.of_block(exit.from);
                let edge = self.masks.intern(Mask::Edge { within, from: exit.from, to: exit.to });
                self.masks.of_arrivals.insert((exit.from, exit.to), edge);
            }
        }
        Ok(())
    }

    fn inner_loop(&mut self, id: LoopId, entry: MaskId) -> Result<(), Refusal> {
        let own = &self.nest[id];
        let (Some(latch), Some(_)) = (own.latch, own.preheader) else { return Err(Refusal::Tangled) };
        let active = self.masks.intern(Mask::Active { id, entry });
        self.level(id, active)?;
        let again = self.edge(id, latch, own.header);
        self.masks.of_loops.insert(id, Repetition { entry, active, again });
        Ok(())
    }

    /// For each node, the first later one that all its lanes come to, or the number of nodes if there is none.
    fn post_dominators(
        &self,
        id: LoopId,
        nodes: &[Block],
        places: &FxHashMap<Block, usize>,
    ) -> Result<Vec<usize>, Refusal> {
        let nest = self.nest;
        let end = nodes.len();
        let mut followers = vec![end; end];
        for (place, &block) in nodes.iter().enumerate().rev() {
            let child = nest.headed_by(block).filter(|&child| child != id);
            let targets: SmallVec<[Block; 2]> = match child {
                Some(child) => nest[child].exits.iter().map(|exit| exit.to).collect(),
                None => self.body.successors(block).into(),
            };
            let mut common = None;
            for to in targets {
                let mut next = match places.get(&to) {
                    Some(0) => end,
                    Some(&later) if later > place => later,
                    None if child.is_none() && id == self.root => continue,
                    None if child.is_none() => end,
                    _ => return Err(Refusal::Tangled),
                };
                let mut known = common.unwrap_or(next);
                while known != next {
                    if known < next { known = followers[known] } else { next = followers[next] }
                }
                common = Some(next);
            }
            followers[place] = common.ok_or(Refusal::Tangled)?;
        }
        Ok(followers)
    }

    /// The lanes that take an edge in one trip of the loop `id`.
    fn edge(&mut self, id: LoopId, from: Block, to: Block) -> MaskId {
        let nest = self.nest;
        if let Some(child) = nest.innermost(from).filter(|&child| child != id) {
            if nest[child].exits.len() == 1 {
                return self.masks.of_loop(child).entry;
            }
            let edge = self.edge(child, from, to);
            return self.masks.intern(Mask::Left { id: child, edge });
        }
        let within = self.masks.of_block(from);
        let is_taken = |&other: &Block| other != to && nest.contains(self.root, other);
        let is_choice = self.body.successors(from).iter().any(is_taken);
        if is_choice { self.masks.intern(Mask::Edge { within, from, to }) } else { within }
    }

    /// A mask that agrees with this one in the lanes of `base`, if it is only a chain of conditions below that.
    fn relative(&mut self, id: MaskId, base: MaskId) -> Option<MaskId> {
        if id == base {
            return Some(ALL);
        }
        let &Mask::Edge { within, from, to } = self.masks.get(id) else { return None };
        let within = self.relative(within, base)?;
        Some(self.masks.intern(Mask::Edge { within, from, to }))
    }
}
