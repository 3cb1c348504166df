//! Phis that are another value by a longer way.

use super::Rewriter;
use lanec_ir::{BinaryOp, Op, Value};

/// How many earlier phis of a header a counter is compared with.
const MAX_COUNTERS: usize = 16;

impl Rewriter<'_> {
    pub(super) fn phi(&mut self, phi: Value) -> Option<Value> {
        let mut others = self.body[phi].args.iter().copied().filter(|&arg| arg != phi);
        let only = others.next().filter(|&first| others.all(|arg| arg == first));
        only.or_else(|| self.equal_counter(phi))
    }

    /// The start of a counter, its next value, and its constant step.
    fn counter(&self, phi: Value) -> Option<(Value, Value, u64)> {
        let (start, next) = self.nest[self.nest.headed_by(self.block)?].start_and_next(self.body, phi)?;
        let [own, step] = self.binary(BinaryOp::Add, next)?;
        (own == phi && !self.ty(phi).is_vector()).then_some((start, next, self.body.splat(step)?))
    }

    fn equal_counter(&mut self, phi: Value) -> Option<Value> {
        let (start, next, step) = self.counter(phi)?;
        let mut earlier = self.body[self.block]
            .insts
            .iter()
            .copied()
            .take(MAX_COUNTERS)
            .filter(|&other| matches!(self.body[other].op, Op::Phi(_)));
        let (twin, twin_next) = earlier.find_map(|other| {
            let (own_start, own_next, own_step) = self.counter(other)?;
            (own_start == start && own_step == step).then_some((other, own_next))
        })?;
        let flags = self.body[next].flags & self.body[twin_next].flags;
        self.body[next].flags = flags;
        self.body[twin_next].flags = flags;
        Some(twin)
    }
}
