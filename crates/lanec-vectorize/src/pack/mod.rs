//! Joins like operations on neighbouring elements, in straight-line code, into vector operations.
//!
//! A tree grows from each run of stores, from each vector that is built lane by lane, and from each long sum. Its
//! scalars are never removed here: those that nothing else needs are left unused, and the trees are kept only if that
//! saves more than they cost.

mod accesses;
mod seeds;
mod tree;
mod write;

use crate::facts::Setting;
use accesses::Accesses;
use lanec_ir::{Block, Body, Op, Value};
use lanec_loops::alias::Aliases;
use lanec_loops::{Evolution, Nest};
use seeds::Seed;
use tree::{Forest, NodeId};

/// What is to be written in one stretch of a block.
struct Packing {
    block: Block,
    trees: Vec<(Seed, NodeId)>,
    nodes: Vec<tree::Node>,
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

fn pack(setting: Setting, body: &mut Body, nest: &Nest, blocks: &[Block], purpose: Purpose) -> bool {
    let aliases = Aliases::new(setting.module, setting.signature, body);
    let mut evolution = Evolution::new(&setting.module.types, body, nest);
    let uses = body.use_counts();
    let mut packings = Vec::new();
    for &block in blocks {
        // Nothing moves across what may stop, or touches memory in a way of its own.
        let is_barrier = |&inst: &Value| {
            let properties = body[inst].op.properties();
            let is_plain = matches!(body[inst].op, Op::Load(access) | Op::Store(access) if !access.volatile);
            !is_plain && (properties.may_stop() || properties.reads_memory() || properties.writes_memory())
        };
        for stretch in body[block].insts.split(is_barrier).filter(|stretch| stretch.len() > 2) {
            let accesses = Accesses::new(&mut evolution, &aliases, block, stretch);
            let mut forest = Forest::new(setting.target, body, nest, accesses, purpose);
            let trees = seeds::grow(&mut forest, &uses, stretch);
            if !trees.is_empty() && forest.pays(&trees, &uses) {
                packings.push(Packing { block, trees, nodes: forest.nodes });
            }
        }
    }
    write::write(body, &packings);
    !packings.is_empty()
}
