//! Moves what is the same on every trip out of a loop: arithmetic, whole matrix expressions, and loads of memory
//! that the loop does not write.

use super::summary::Summary;
use crate::edit::{Replacements, insert_before_terminator, is_long};
use lanec_ir::{Block, Body, Class, Intrinsic, Module, Op, Signature, Type, Value};
use lanec_loops::alias::{Aliases, Footprint, is_volatile};
use lanec_loops::{LoopId, Nest};
use rustc_hash::FxHashMap;

struct Hoister<'a> {
    signature: &'a Signature,
    aliases: Aliases<'a>,
    summaries: Vec<Summary>,
}

pub fn hoist(module: &Module, signature: &Signature, body: &mut Body, nest: &mut Nest) {
    let aliases = Aliases::new(module, signature, body);
    let summaries = nest.ids().map(|id| Summary::of(body, nest, id, &aliases)).collect();
    let hoister = Hoister { signature, aliases, summaries };
    let mut splats = HoistedSplats::default();
    let mut twins = Replacements::default();
    for rank in 0..nest.cfg.order.len() {
        let block = nest.cfg.order[rank];
        if nest.innermost(block).is_none() {
            continue;
        }
        let mut insts = std::mem::take(&mut body[block].insts);
        insts.retain(|&inst| {
            let mut home = block;
            while let Some(id) = nest.innermost(home)
                && body[inst].args.iter().all(|&arg| nest.is_invariant(id, arg))
                && let Some(preheader) = nest[id].preheader
                && hoister.may_leave(body, nest, id, inst, home)
            {
                home = preheader;
            }
            if home != block {
                nest.set_home(inst, home);
                if let Some(twin) = splats.twin(body, inst, home) {
                    twins.set(inst, twin);
                    return false;
                }
                insert_before_terminator(body, home, inst);
            }
            home == block
        });
        body[block].insts = insts;
    }
    twins.apply(body);
}

/// Sibling loops often want the same broadcasts, which would each take a register once they stand side by side.
#[derive(Default)]
struct HoistedSplats(FxHashMap<(Block, Value, Type), Value>);

impl HoistedSplats {
    /// An equal one that is in this block already.
    fn twin(&mut self, body: &Body, value: Value, home: Block) -> Option<Value> {
        let inst = &body[value];
        if inst.op != Op::Splat {
            return None;
        }
        Some(*self.0.entry((home, inst.args[0], inst.ty)).or_insert(value)).filter(|&first| first != value)
    }
}

impl Hoister<'_> {
    /// Whether an instruction in `block`, with invariant arguments, may and should run before the loop instead.
    fn may_leave(&self, body: &Body, nest: &Nest, id: LoopId, value: Value, block: Block) -> bool {
        let inst = &body[value];
        let summary = &self.summaries[id.index()];
        let properties = inst.op.properties();
        if let Op::Load(_) | Op::Intrinsic(Intrinsic::MatrixLoad | Intrinsic::MaskedLoad) = inst.op {
            let Footprint::At(location) = self.aliases.reads(body, value) else { return false };
            let is_safe = summary.is_sure_to_run(nest, block)
                || !is_long(inst.ty) && self.aliases.is_readable(self.signature, body, &location);
            return is_safe && !is_volatile(body, value) && !summary.may_write(&self.aliases, &location);
        }
        if !properties.may_speculate() {
            return properties.is_pure() && summary.is_sure_to_run(nest, block);
        }
        let is_cheap = !is_long(inst.ty) && !matches!(properties.class, Class::Math | Class::Matrix);
        is_cheap || nest.is_on_every_trip(id, block)
    }
}
