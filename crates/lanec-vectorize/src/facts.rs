//! What is known of a whole function while its loops are planned.

use lanec_ir::{Body, LoopHints, Module, Position, Scalar, Signature, Type, Value};
use lanec_loops::alias::Aliases;
use lanec_loops::{LoopId, Nest, Ranges, Users};
use lanec_target::Target;
use smallvec::SmallVec;

/// Where a function stands.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub module: &'a Module,
    pub signature: &'a Signature,
    pub target: &'a Target,
}

pub struct Facts<'a> {
    pub module: &'a Module,
    pub signature: &'a Signature,
    pub target: &'a Target,
    pub body: &'a Body,
    pub nest: &'a Nest,
    pub aliases: Aliases<'a>,
    pub ranges: Ranges,
    pub users: Users,
    live_outs: Vec<SmallVec<[Value; 2]>>,
}

impl<'a> Facts<'a> {
    pub fn new(Setting { module, signature, target }: Setting<'a>, body: &'a Body, nest: &'a Nest) -> Self {
        let aliases = Aliases::new(module, signature, body);
        let ranges = Ranges::new(body, nest);
        Self {
            module,
            signature,
            target,
            body,
            nest,
            aliases,
            ranges,
            users: Users::new(body),
            live_outs: nest.live_outs(body),
        }
    }

    /// The values of a loop that are used after it.
    pub fn live_outs(&self, id: LoopId) -> &[Value] {
        &self.live_outs[id.index()]
    }

    pub fn hints(&self, id: LoopId) -> LoopHints {
        hints(self.module, self.body, self.nest, id)
    }

    /// Where the user wrote the loop.
    pub fn place(&self, id: LoopId) -> Position {
        let mut places =
            self.nest[id].insts(self.body).map(|inst| self.body[inst].at).filter(|&at| at != Position::NONE);
        let at_latch = back_branch(self.body, self.nest, id).map(|branch| self.body[branch].at);
        at_latch.filter(|&at| at != Position::NONE).or_else(|| places.next()).unwrap_or(Position::NONE)
    }
}

/// The instruction that ends a trip. Unlike a loop's number, it stays the same while other code changes.
pub fn back_branch(body: &Body, nest: &Nest, id: LoopId) -> Option<Value> {
    body[nest[id].latch?].insts.last().copied()
}

pub fn hints(module: &Module, body: &Body, nest: &Nest, id: LoopId) -> LoopHints {
    back_branch(body, nest, id).map(|branch| module.metadata.loop_hints(&body[branch])).unwrap_or_default()
}

pub fn lane_bits(ty: Type) -> u32 {
    ty.element().map_or(0, Scalar::bits)
}

/// Whether vectors of this are worth having.
pub fn is_lane_type(ty: Type) -> bool {
    use Scalar::*;
    matches!(ty.element(), Some(Int(1 | 8 | 16 | 32 | 64) | Half | BFloat | Float | Double | Ptr(0)))
}
