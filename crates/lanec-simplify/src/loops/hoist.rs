//! Moves what is the same on every trip out of a loop: arithmetic, whole matrix expressions, and loads of memory
//! that the loop does not write.

use super::summary::Summary;
use crate::edit::{insert_before_terminator, is_long};
use lanec_ir::{Block, Body, Class, Intrinsic, Module, Op, Signature, Value};
use lanec_loops::alias::{Aliases, Footprint, is_volatile};
use lanec_loops::{LoopId, Nest};

struct Hoister<'a> {
    signature: &'a Signature,
    aliases: Aliases<'a>,
    summaries: Vec<Summary>,
}

pub fn hoist(module: &Module, signature: &Signature, body: &mut Body, nest: &mut Nest) {
    let aliases = Aliases::new(module, signature, body);
    let summaries = nest.ids().map(|id| Summary::of(body, nest, id, &aliases)).collect();
    let hoister = Hoister { signature, aliases, summaries };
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
                insert_before_terminator(body, home, inst);
            }
            home == block
        });
        body[block].insts = insts;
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
