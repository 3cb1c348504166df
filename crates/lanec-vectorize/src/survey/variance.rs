//! Which values differ from lane to lane. The others stay scalar, and so do the inner loops that they control.

use super::masks::{Mask, MaskId, Masks};
use crate::facts::Facts;
use lanec_ir::{Intrinsic, Op, Type, Value};
use lanec_loops::alias::Object;
use lanec_loops::{LoopId, Stream, Streams, split_address};
use rustc_hash::FxHashSet;

/// The largest array of which each lane gets a copy.
const MAX_PRIVATE_BYTES: u64 = 8192;

#[derive(Default)]
pub struct Variance {
    values: FxHashSet<Value>,
    masks: FxHashSet<MaskId>,
    /// The inner loops that lanes may leave at different times.
    loops: FxHashSet<LoopId>,
    /// The stack slots whose life starts anew in each trip.
    pub private: Vec<Value>,
}

impl Variance {
    pub fn new(facts: &Facts, id: LoopId, masks: &Masks, streams: &Streams) -> Self {
        let (body, nest) = (facts.body, facts.nest);
        let mut variance = Self { private: private_slots(facts, id, streams), ..Self::default() };
        variance.values.extend(nest[id].phis(body));
        let private_loads = streams.list.iter().filter(|stream| !stream.is_write && variance.is_private(stream));
        let private_loads: Vec<Value> = private_loads.map(|stream| stream.inst).collect();
        variance.values.extend(private_loads);
        // One round would do, but for masks and for what inner loops carry back.
        loop {
            let known = variance.values.len() + variance.masks.len();
            variance.spread(facts, id, masks);
            if known == variance.values.len() + variance.masks.len() {
                return variance;
            }
        }
    }

    fn spread(&mut self, facts: &Facts, id: LoopId, masks: &Masks) {
        let (body, nest) = (facts.body, facts.nest);
        for &block in &nest[id].blocks {
            for &value in body[block].insts.iter().filter(|&&value| body[value].ty != Type::Void) {
                let is_chosen_by_lane = match &body[value].op {
                    Op::Phi(sources) if nest.headed_by(block).is_none() && sources.len() > 1 => {
                        sources.iter().any(|&from| self.spread_to_mask(facts, masks, masks.of_arrival(from, block)))
                    }
                    _ => false,
                };
                if is_chosen_by_lane || body[value].args.iter().any(|&arg| self.varies(arg)) {
                    self.values.insert(value);
                }
            }
        }
        for (mask, _) in masks.iter() {
            self.spread_to_mask(facts, masks, mask);
        }
    }

    /// Gives whether the mask varies, as far as is known of its parts.
    fn spread_to_mask(&mut self, facts: &Facts, masks: &Masks, mask: MaskId) -> bool {
        let (parts, condition) = masks.parts(facts.body, mask);
        let mut varies =
            condition.is_some_and(|value| self.varies(value)) || parts.iter().any(|&part| self.mask_varies(part));
        match *masks.get(mask) {
            Mask::Active { id, entry } => {
                let test = facts.nest[id]
                    .sole_exit()
                    .and_then(|exit| facts.body[exit.from].insts.last())
                    .map(|&last| &facts.body[last]);
                if test.is_none_or(|branch| !matches!(branch.op, Op::Branch(_)) || self.varies(branch.args[0])) {
                    self.loops.insert(id);
                    self.values.extend(facts.live_outs(id));
                }
                varies = self.diverges(id) || self.mask_varies(entry);
            }
            Mask::Left { .. } => varies = true,
            _ => {}
        }
        if varies {
            self.masks.insert(mask);
        }
        varies
    }

    pub fn varies(&self, value: Value) -> bool {
        self.values.contains(&value)
    }

    pub fn mask_varies(&self, mask: MaskId) -> bool {
        self.masks.contains(&mask)
    }

    pub fn diverges(&self, id: LoopId) -> bool {
        self.loops.contains(&id)
    }

    pub fn is_private(&self, stream: &Stream) -> bool {
        matches!(stream.location.object, Object::Alloca(slot) if self.private.contains(&slot))
    }
}

/// Each must be reached only by loads and stores of one size in the loop, after a marker that every trip passes.
fn private_slots(facts: &Facts, id: LoopId, streams: &Streams) -> Vec<Value> {
    let (body, nest) = (facts.body, facts.nest);
    let is_marker =
        |&inst: &Value| body[inst].op == Op::Intrinsic(Intrinsic::LifetimeStart) && nest.loop_of(inst) == Some(id);
    let mut slots = Vec::new();
    for marker in nest[id].insts(body).filter(is_marker) {
        let Some(&slot) = body[marker].args.last().filter(|slot| !slots.contains(*slot)) else { continue };
        let Op::Alloca { allocated, .. } = body[slot].op else { continue };
        let mut own = streams.list.iter().filter(|stream| stream.location.object == Object::Alloca(slot)).peekable();
        let Some(bytes) = own.peek().map(|stream| stream.bytes) else { continue };
        let is_element = |stream: &Stream| {
            let offset = split_address(body, &streams.address(stream)).filter(|&(base, _)| base == slot);
            stream.bytes == bytes
                && !stream.ty.is_vector()
                && offset.is_some_and(|(_, offset)| offset.divided(bytes).is_some())
        };
        let is_small = body[slot].args.is_empty() && facts.module.types.size(allocated) <= MAX_PRIVATE_BYTES;
        if is_small && own.all(is_element) && is_confined(facts, id, slot, marker) {
            slots.push(slot);
        }
    }
    slots
}

fn is_confined(facts: &Facts, id: LoopId, slot: Value, marker: Value) -> bool {
    let (body, nest) = (facts.body, facts.nest);
    let start = nest.home(marker);
    let follows_marker = |access: Value| {
        let is_later = || body[start].insts.iter().find(|&&inst| inst == marker || inst == access) == Some(&marker);
        nest.contains(id, nest.home(access))
            && nest.cfg.dominates(start, nest.home(access))
            && (nest.home(access) != start || is_later())
    };
    let mut addresses = vec![slot];
    while let Some(address) = addresses.pop() {
        for &user in facts.users.of(address) {
            match body[user].op {
                Op::Gep(_) => addresses.push(user),
                Op::Load(_) if follows_marker(user) => {}
                Op::Store(_) if body[user].args[0] != address && follows_marker(user) => {}
                Op::Intrinsic(Intrinsic::LifetimeStart) => {}
                _ => return false,
            }
        }
    }
    true
}
