//! Where instructions stand, and what can run between two of them.

use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body, Intrinsic, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most instructions that may lie between a load and the store that it is fused with.
const LONGEST_WALK: usize = 4096;

/// A block, and an index in it.
pub type Place = (Block, usize);

pub struct Flow {
    /// Its order puts a branch's last successor first, as LLVM's does.
    pub cfg: Cfg,
    pub places: FxHashMap<Value, Place>,
    pub lifetime_ends: BTreeSet<(Place, Value)>,
    /// By rank: whether an edge leads from there or later to there or earlier.
    may_repeat: Vec<bool>,
}

impl Flow {
    pub fn new(body: &Body) -> Self {
        let reversed: Vec<Vec<Block>> =
            body.block_ids().map(|block| body.successors(block).iter().rev().copied().collect()).collect();
        let cfg = Cfg::new(body.blocks.len(), |block| &reversed[block.index()]);
        let mut places = FxHashMap::default();
        let mut lifetime_ends = BTreeSet::new();
        let mut may_repeat = Vec::new();
        let mut latest_source = None;
        for &block in &cfg.order {
            latest_source = latest_source.max(cfg.predecessors(block).iter().map(|&from| cfg.rank(from)).max());
            may_repeat.push(latest_source >= Some(cfg.rank(block)));
            for (index, &value) in body[block].insts.iter().enumerate() {
                places.insert(value, (block, index));
                if body[value].op == Op::Intrinsic(Intrinsic::LifetimeEnd) {
                    lifetime_ends.insert(((block, index), value));
                }
            }
        }
        Self { cfg, places, lifetime_ends, may_repeat }
    }

    pub fn block(&self, value: Value) -> Block {
        self.places[&value].0
    }

    /// Whether the instruction might run more than once in a call.
    pub fn may_repeat(&self, value: Value) -> bool {
        self.may_repeat[self.cfg.rank(self.block(value)) as usize]
    }

    /// An instruction that was moved has the place of the one that it now precedes.
    pub fn dominates(&self, first: Value, second: Value) -> bool {
        let (above, early) = self.places[&first];
        let (below, late) = self.places[&second];
        if above == below { early <= late } else { self.cfg.dominates(above, below) }
    }

    /// The ends of lifetimes that might come between these loads and their store. `None` if there are too many.
    pub fn ends_near(&self, loads: [Value; 2], store: Value) -> Option<Vec<Value>> {
        let [first, second] = loads.map(|load| self.places[&load]);
        let last = self.places[&store];
        let ends = if first.0 == last.0 && second.0 == last.0 {
            self.lifetime_ends.range((first.min(second), Value(0))..=(last, Value(u32::MAX)))
        } else {
            self.lifetime_ends.range(..)
        };
        let ends: Vec<Value> = ends.take(LONGEST_WALK).map(|&(_, end)| end).collect();
        (ends.len() < LONGEST_WALK).then_some(ends)
    }

    /// What can run after the latest run of `first` and before `second`, which it dominates. `None` if that is too
    /// much to look at.
    pub fn between(&self, body: &Body, first: Value, second: Value) -> Option<Vec<Value>> {
        let (start, index) = self.places[&first];
        let mut work = vec![self.places[&second]];
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        while let Some((block, end)) = work.pop() {
            let insts = &body[block].insts[if block == start { index + 1 } else { 0 }..end];
            if found.len() + insts.len() > LONGEST_WALK {
                return None;
            }
            found.extend(insts);
            if block != start {
                let unseen = self.cfg.predecessors(block).iter().filter(|&&from| seen.insert(from));
                work.extend(unseen.map(|&from| (from, body[from].insts.len())));
            }
        }
        Some(found)
    }
}
