//! The shape of a function's loops: which blocks and values are in which, and how each is entered and left.

use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Op, Value, handle};
use smallvec::SmallVec;
use std::ops::Index;

/// Questions about a nest take time in its depth, so a function with a deeper one counts as having no loops.
const MAX_DEPTH: u32 = 16;

handle!(
    /// A loop of a [`Nest`]. One that is around another has the lower number.
    LoopId
);

/// An edge that leaves a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exit {
    pub from: Block,
    pub to: Block,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    pub children: SmallVec<[LoopId; 2]>,
    /// One for an outermost loop.
    pub depth: u32,
    /// Each before those that it leads to within a trip. Those of an inner loop are next to each other.
    pub blocks: Vec<Block>,
    /// The block that it is entered from, if there is one and that leads nowhere else.
    pub preheader: Option<Block>,
    /// The block that leads back to the header, if there is one.
    pub latch: Option<Block>,
    pub exits: SmallVec<[Exit; 2]>,
}

impl Loop {
    pub fn is_innermost(&self) -> bool {
        self.children.is_empty()
    }

    /// The exit of a loop that is left only at the end of a trip.
    pub fn sole_exit(&self) -> Option<Exit> {
        match self.exits[..] {
            [exit] if Some(exit.from) == self.latch => Some(exit),
            _ => None,
        }
    }

    pub fn insts<'a>(&'a self, body: &'a Body) -> impl Iterator<Item = Value> + Clone + 'a {
        self.blocks.iter().flat_map(|&block| &body[block].insts).copied()
    }

    pub fn size(&self, body: &Body) -> usize {
        self.blocks.iter().map(|&block| body[block].insts.len()).sum()
    }

    /// The phis of the header.
    pub fn phis<'a>(&self, body: &'a Body) -> impl Iterator<Item = Value> + Clone + use<'a> {
        body[self.header].insts.iter().copied().take_while(|&inst| matches!(body[inst].op, Op::Phi(_)))
    }

    /// What a phi of the header is in the first trip, and what the latch makes it in the next.
    pub fn start_and_next(&self, body: &Body, phi: Value) -> Option<(Value, Value)> {
        let (Op::Phi(sources), &[first, second]) = (&body[phi].op, &body[phi].args[..]) else { return None };
        Some(if sources[0] == self.latch? { (second, first) } else { (first, second) })
    }
}

/// The control flow of a function and its natural loops. It holds until an edge changes.
pub struct Nest {
    pub cfg: Cfg,
    loops: Vec<Loop>,
    innermost: Vec<Option<LoopId>>,
    /// The block of each instruction. It is empty if there is no loop.
    homes: Vec<Block>,
}

impl Nest {
    pub fn new(body: &Body, cfg: Cfg) -> Self {
        let mut nest = Self { cfg, loops: Vec::new(), innermost: Vec::new(), homes: Vec::new() };
        let cfg = &nest.cfg;
        let has_back_edge =
            |&block: &Block| cfg.predecessors(block).last().is_some_and(|&from| cfg.rank(from) >= cfg.rank(block));
        if cfg.order.iter().any(has_back_edge) {
            nest.find_loops(body);
            nest.find_edges(body);
            nest.find_homes(body);
        }
        nest
    }

    fn find_loops(&mut self, body: &Body) {
        let natural = self.cfg.loops();
        if self.cfg.order.iter().any(|&block| natural.depth(block) > MAX_DEPTH) {
            return;
        }
        self.innermost = vec![None; body.blocks.len()];
        for &block in &self.cfg.order {
            let Some(header) = natural.innermost(block) else { continue };
            if header == block {
                let id = LoopId::new(self.loops.len());
                let parent = natural.parent(header).and_then(|outer| self.innermost[outer.index()]);
                if let Some(parent) = parent {
                    self.loops[parent.index()].children.push(id);
                }
                self.loops.push(Loop {
                    header,
                    parent,
                    children: SmallVec::new(),
                    depth: natural.depth(header),
                    blocks: Vec::new(),
                    preheader: None,
                    latch: None,
                    exits: SmallVec::new(),
                });
                self.innermost[header.index()] = Some(id);
            }
            self.innermost[block.index()] = self.innermost[header.index()];
        }
        // Backwards, so that an inner loop is complete when its header is reached.
        for &block in self.cfg.order.iter().rev() {
            let Some(id) = self.innermost[block.index()] else { continue };
            let (outer, own) = self.loops.split_at_mut(id.index());
            let own = &mut own[0];
            own.blocks.push(block);
            if own.header == block {
                own.parent.inspect(|parent| outer[parent.index()].blocks.extend_from_slice(&own.blocks));
                own.blocks.reverse();
            }
        }
    }

    fn find_edges(&mut self, body: &Body) {
        for id in self.ids() {
            let (inside, outside): (SmallVec<[Block; 2]>, SmallVec<[Block; 2]>) =
                self.cfg.predecessors(self[id].header).iter().copied().partition(|&from| self.contains(id, from));
            let edges =
                self[id].blocks.iter().flat_map(|&from| body.successors(from).iter().map(move |&to| (from, to)));
            let exits = edges.filter(|edge| !self.contains(id, edge.1)).map(|(from, to)| Exit { from, to }).collect();
            let found = &mut self.loops[id.index()];
            found.exits = exits;
            found.latch = (inside.len() == 1).then(|| inside[0]);
            found.preheader = (outside.len() == 1 && body.successors(outside[0]).len() == 1).then(|| outside[0]);
        }
    }

    /// Brings [`Nest::home`] up to date, after instructions were added or moved.
    pub fn find_homes(&mut self, body: &Body) {
        if self.loops.is_empty() {
            return;
        }
        self.homes.resize(body.values.len(), Block(0));
        for block in body.block_ids() {
            body[block].insts.iter().for_each(|inst| self.homes[inst.index()] = block);
        }
    }

    pub fn set_home(&mut self, value: Value, block: Block) {
        if self.homes.len() <= value.index() {
            self.homes.resize(value.index() + 1, Block(0));
        }
        self.homes[value.index()] = block;
    }

    /// An instruction's block, in a function with loops. Parameters and constants count as the entry's.
    pub fn home(&self, value: Value) -> Block {
        self.homes.get(value.index()).copied().unwrap_or(Block(0))
    }

    /// Whether every cycle is one of the loops. One with two entries is not.
    pub fn has_only_natural_cycles(&self) -> bool {
        self.cfg.order.iter().all(|&block| {
            let mut back =
                self.cfg.predecessors(block).iter().filter(|&&from| self.cfg.rank(from) >= self.cfg.rank(block));
            back.all(|&from| self.headed_by(block).is_some_and(|id| self.contains(id, from)))
        })
    }

    /// Whether a trip passes each block at most once, and in their order. Even an innermost loop may have a cycle with
    /// two entries in it.
    pub fn has_acyclic_trips(&self, id: LoopId) -> bool {
        let is_later =
            |block: Block| self.cfg.predecessors(block).iter().all(|&from| self.cfg.rank(from) < self.cfg.rank(block));
        self[id].blocks[1..].iter().copied().all(is_later)
    }

    pub fn has_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    /// Every loop, each before those inside it.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + Clone + use<> {
        (0..self.loops.len()).map(LoopId::new)
    }

    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        *self.innermost.get(block.index())?
    }

    /// The innermost loop that computes the value.
    pub fn loop_of(&self, value: Value) -> Option<LoopId> {
        self.innermost(self.home(value))
    }

    /// The loop that this block is the header of.
    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// A loop and those around it, from the inside out.
    pub fn outward(&self, from: Option<LoopId>) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(from, |&id| self[id].parent)
    }

    /// Whether the loop, or one around it, is there only for an unusual case.
    pub fn is_rare(&self, body: &Body, id: LoopId) -> bool {
        self.outward(Some(id)).any(|around| body[self[around].header].is_rare)
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub fn encloses(&self, outer: LoopId, inner: LoopId) -> bool {
        self.outward(Some(inner)).find(|&around| around <= outer) == Some(outer)
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| self.encloses(id, inner))
    }

    pub fn is_invariant(&self, id: LoopId, value: Value) -> bool {
        !self.contains(id, self.home(value))
    }

    /// Whether each trip that comes to its end has passed this block of the loop.
    pub fn is_on_every_trip(&self, id: LoopId, block: Block) -> bool {
        self[id].latch.is_some_and(|latch| self.cfg.dominates(block, latch))
    }

    /// For each loop, those of its values that are used after it.
    pub fn live_outs(&self, body: &Body) -> Vec<SmallVec<[Value; 2]>> {
        let mut lists = vec![SmallVec::new(); self.loops.len()];
        for block in body.block_ids() {
            for &arg in body[block].insts.iter().flat_map(|&inst| &body[inst].args) {
                for id in self.outward(self.loop_of(arg)).take_while(|&id| !self.contains(id, block)) {
                    lists[id.index()].push(arg);
                }
            }
        }
        for list in &mut lists {
            list.sort_unstable();
            list.dedup();
        }
        lists
    }
}

impl Index<LoopId> for Nest {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.index()]
    }
}
