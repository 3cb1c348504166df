//! Copies of blocks. Values that would have two definitions go through slots, which promotion turns back into phis.

use crate::edit::{duplicate, insert_before_terminator, is_long, phi_count, redefine, terminator};
use lanec_ir::cfg::Cfg;
use lanec_ir::{Access, Block, Body, Builder, Flags, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub const SLOT_ACCESS: Access = Access { align: None, volatile: false };

/// New slots, until they are put in the entry block.
#[derive(Default)]
pub struct NewSlots(Vec<Value>);

impl NewSlots {
    pub fn add(&mut self, body: &mut Body, allocated: Type) -> Value {
        let slot = body.add(Inst::new(Op::Alloca { allocated, align: None }, Type::PTR, &[]));
        self.0.push(slot);
        slot
    }

    pub fn place(self, body: &mut Body) {
        body[Block(0)].insts.splice(..0, self.0);
    }
}

/// Whether a second one would do no harm, and its value could go through a slot.
pub fn is_copyable(module: &lanec_ir::Module, inst: &Inst) -> bool {
    match inst.op {
        Op::Alloca { .. } | Op::Invoke(..) | Op::LandingPad { .. } => false,
        Op::Call(_) => !["noduplicate", "convergent", "returns_twice"].iter().any(|name| module.call_has(inst, name)),
        _ => inst.ty != Type::Token,
    }
}

/// A copy of some blocks, and of what they compute.
pub struct Copy {
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
}

impl Copy {
    /// Edges between the blocks join their copies. Nothing leads to the copies, and no phi outside knows of them.
    pub fn of(body: &mut Body, blocks: &[Block]) -> Self {
        let mut copy = Self { blocks: FxHashMap::default(), values: FxHashMap::default() };
        for &block in blocks {
            let twin = body.add_block();
            body[twin].is_rare = body[block].is_rare;
            copy.blocks.insert(block, twin);
            for position in 0..body[block].insts.len() {
                let original = body[block].insts[position];
                let value = body.add(duplicate(&body[original]));
                body[twin].insts.push(value);
                copy.values.insert(original, value);
            }
        }
        for &value in copy.values.values() {
            let inst = &mut body[value];
            inst.args.iter_mut().for_each(|arg| *arg = copy.value(*arg));
            let named = match &mut inst.op {
                Op::Phi(sources) => sources,
                op => op.successors_mut(),
            };
            named.iter_mut().for_each(|block| *block = copy.block(*block));
        }
        copy
    }

    /// What was not copied gives itself.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Tells the phis that the copies lead to, outside themselves, what comes from them.
    pub fn join_successors(&self, body: &mut Body, blocks: &[Block]) {
        for &block in blocks {
            for to in SmallVec::<[Block; 2]>::from_slice(body.successors(block)) {
                for position in 0..if self.blocks.contains_key(&to) { 0 } else { phi_count(body, to) } {
                    let phi = body[to].insts[position];
                    let value = crate::edit::incoming(body, phi, block);
                    Builder::new(body, to).add_incoming(phi, self.block(block), self.value(value));
                }
            }
        }
    }
}

/// A block, and the predecessors that are to have a copy of it to themselves.
pub struct Split {
    pub block: Block,
    pub sources: SmallVec<[Block; 2]>,
}

/// Whether [`split_blocks`] takes the block, and it has no more than this many instructions after its phis.
pub fn is_short(body: &Body, cfg: &Cfg, block: Block, length: usize) -> bool {
    let is_light = |inst: &Inst| {
        !is_long(inst.ty)
            && !matches!(inst.ty, Type::Compound(_) | Type::Token)
            && !matches!(inst.op, Op::Alloca { .. } | Op::Call(_) | Op::Invoke(..))
    };
    body[block].insts.len() <= phi_count(body, block) + length
        && body[block].insts.iter().all(|&inst| is_light(&body[inst]))
        && cfg.predecessors(block).iter().all(|&from| !matches!(body[terminator(body, from)].op, Op::Invoke(..)))
        && !body.successors(block).contains(&block)
}

/// Splits of one block must be next to each other.
pub fn split_blocks(body: &mut Body, splits: &[Split]) {
    let mut slots = NewSlots::default();
    let mut regions = vec![None; body.blocks.len()];
    for split in splits {
        demote_phis(body, split.block, &mut slots);
        regions[split.block.index()] = Some(split.block);
    }
    demote_results(body, &regions, &mut slots);
    slots.place(body);

    let mut twins: FxHashMap<Block, SmallVec<[Block; 2]>> = FxHashMap::default();
    let copies: Vec<Block> = (splits.iter())
        .map(|&Split { block, .. }| {
            let copy = Copy::of(body, &[block]);
            copy.join_successors(body, &[block]);
            twins.entry(block).or_default().push(copy.block(block));
            copy.block(block)
        })
        .collect();
    for (split, copy) in splits.iter().zip(copies) {
        for &source in split.sources.iter().flat_map(|source| twins.get(source).into_iter().flatten().chain([source])) {
            let last = terminator(body, source);
            body[last].op.successors_mut().iter_mut().filter(|to| **to == split.block).for_each(|to| *to = copy);
        }
    }
}

fn demote_phis(body: &mut Body, block: Block, slots: &mut NewSlots) {
    for position in 0..phi_count(body, block) {
        let phi = body[block].insts[position];
        let slot = slots.add(body, body[phi].ty);
        let Inst { op: Op::Phi(sources), args, .. } = body[phi].clone() else { continue };
        for (from, value) in sources.into_iter().zip(args) {
            let store = body.add(Inst::new(Op::Store(SLOT_ACCESS), Type::Void, &[value, slot]));
            insert_before_terminator(body, from, store);
        }
        redefine(&mut body[phi], Op::Load(SLOT_ACCESS), &[slot]);
        body[phi].flags = Flags::empty();
    }
}

/// Makes a load of each use of a value from outside the region that computes it. `regions` names each block's.
pub fn demote_results(body: &mut Body, regions: &[Option<Block>], slots: &mut NewSlots) {
    let mut homes: Vec<Option<(Block, Option<Value>)>> = vec![None; body.values.len()];
    for block in body.block_ids().filter(|block| regions[block.index()].is_some()) {
        body[block].insts.iter().for_each(|inst| homes[inst.index()] = Some((block, None)));
    }
    let mut stores = Vec::new();
    let mut loads = Vec::new();
    for block in body.block_ids() {
        for inst in std::mem::take(&mut body[block].insts) {
            for index in 0..body[inst].args.len() {
                let value = body[inst].args[index];
                let edge = if let Op::Phi(sources) = &body[inst].op { Some(sources[index]) } else { None };
                let Some((home, slot)) = &mut homes[value.index()] else { continue };
                if regions[home.index()] == regions[edge.unwrap_or(block).index()] {
                    continue;
                }
                let slot = *slot.get_or_insert_with(|| {
                    let slot = slots.add(body, body[value].ty);
                    stores.push((*home, body.add(Inst::new(Op::Store(SLOT_ACCESS), Type::Void, &[value, slot]))));
                    slot
                });
                let load = body.add(Inst::new(Op::Load(SLOT_ACCESS), body[value].ty, &[slot]));
                match edge {
                    Some(from) => loads.push((from, load)),
                    None => body[block].insts.push(load),
                }
                body[inst].args[index] = load;
            }
            body[block].insts.push(inst);
        }
    }
    for (block, inst) in stores.into_iter().chain(loads) {
        insert_before_terminator(body, block, inst);
    }
}
