//! Joins like operations on neighbouring elements, in straight-line code, into vector operations.
//!
//! A tree grows from each run of stores, from each vector that is built lane by lane, from each long sum and
//! from each group of like phis. Its scalars are never removed here: those that nothing else needs are left unused, and
//! the trees are kept only if that saves more than they cost.

mod accesses;
mod carried;
mod seeds;
mod tree;
mod write;

pub use seeds::may_have_seeds;

use crate::facts::{Facts, Setting};
use accesses::Accesses;
use lanec_ir::{Block, Body, Op, Value};
use lanec_loops::alias::Aliases;
use lanec_loops::{Evolution, Nest};
use lanec_target::Target;
use tree::Forest;

/// What is to be written in one stretch of a block.
struct Packing {
    block: Block,
    trees: seeds::Trees,
    nodes: Vec<tree::Node>,
    /// Roughly in instructions.
    gain: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The vectors are final, and so at most a register long.
    Speed,
    /// Each is a whole record of a loop that may then be vectorised without taking its records apart.
    WholeTrips,
}

/// Gives whether anything changed.
pub fn pack_blocks(setting: Setting, body: &mut Body, blocks: &[Block]) -> bool {
    let blocks: Vec<Block> = blocks.iter().copied().filter(|&block| seeds::may_have_seeds(body, block)).collect();
    !blocks.is_empty() && pack(setting, body, &Nest::new(body, body.cfg()), &blocks, Purpose::Speed)
}

/// For loops that do the same to each field of a record.
pub fn pack_whole_trips(setting: Setting, body: &mut Body, nest: &Nest) -> bool {
    let is_open = |id| !crate::facts::hints(setting.module, body, nest, id).is_vectorized;
    let loops = nest.ids().filter(|&id| nest[id].blocks.len() == 1 && is_open(id));
    let blocks: Vec<Block> =
        loops.map(|id| nest[id].header).filter(|&block| seeds::may_have_seeds(body, block)).collect();
    !blocks.is_empty() && pack(setting, body, nest, &blocks, Purpose::WholeTrips)
}

/// The share of a loop's instructions that packing its one block would leave.
pub fn share_left(facts: &Facts, evolution: &mut Evolution, uses: &[u32], block: Block) -> f32 {
    let mut packer = Packer { target: facts.target, aliases: &facts.aliases, evolution, uses, purpose: Purpose::Speed };
    let gain: f32 = packer.plan(block).iter().map(|packing| packing.gain).sum();
    1.0 - gain
        / facts.body[block].insts.iter().map(|&inst| tree::scalar_cost(facts.target, facts.body, inst)).sum::<f32>()
}

fn pack(setting: Setting, body: &mut Body, nest: &Nest, blocks: &[Block], purpose: Purpose) -> bool {
    let aliases = &Aliases::new(setting.module, setting.signature, body);
    let evolution = &mut Evolution::new(&setting.module.types, body, nest);
    let mut packer = Packer { target: setting.target, aliases, evolution, uses: &body.use_counts(), purpose };
    let packings: Vec<Packing> = blocks.iter().flat_map(|&block| packer.plan(block)).collect();
    write::write(body, &packings);
    !packings.is_empty()
}

struct Packer<'a, 'b> {
    target: &'a Target,
    aliases: &'a Aliases<'a>,
    evolution: &'a mut Evolution<'b>,
    uses: &'a [u32],
    purpose: Purpose,
}

impl Packer<'_, '_> {
    fn plan(&mut self, block: Block) -> Vec<Packing> {
        let body = self.evolution.body;
        // Nothing moves across what may stop, or touches memory in a way of its own.
        let is_barrier = |&inst: &Value| {
            let properties = body[inst].op.properties();
            let is_plain = matches!(body[inst].op, Op::Load(access) | Op::Store(access) if !access.volatile);
            !is_plain && (properties.may_stop() || properties.reads_memory() || properties.writes_memory())
        };
        let plan_stretch = |stretch: &[Value]| {
            let is_whole_block = stretch.len() + 1 >= body[block].insts.len();
            let like_phis = is_whole_block.then(|| carried::like_phis(body, block)).filter(|groups| !groups.is_empty());
            let with_phis = like_phis.and_then(|groups| self.attempt(block, stretch, &groups));
            with_phis.or_else(|| self.attempt(block, stretch, &[]))
        };
        body[block].insts.split(is_barrier).filter(|stretch| stretch.len() > 2).filter_map(plan_stretch).collect()
    }

    fn attempt(&mut self, block: Block, stretch: &[Value], like_phis: &[Vec<Value>]) -> Option<Packing> {
        let accesses = Accesses::new(self.evolution, self.aliases, block, stretch);
        let Evolution { body, nest, .. } = *self.evolution;
        let mut forest = Forest::new(self.target, body, nest, block, accesses, self.purpose);
        let trees = match like_phis {
            [] => seeds::grow(&mut forest, self.uses, stretch),
            groups => seeds::grow_with_phis(&mut forest, groups)?,
        };
        let gain = forest.gain(&trees, self.uses);
        (gain > 0.0).then_some(Packing { block, trees, nodes: forest.nodes, gain })
    }
}
