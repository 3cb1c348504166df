//! Counters: the phis of a loop that move by the same amount on every trip.

use crate::{LoopId, Nest};
use lanec_ir::bits::low_bits;
use lanec_ir::{BinaryOp, Body, Flags, IntPredicate, Op, Scalar, Type, Value};
use smallvec::SmallVec;

/// How many additions may lie between a phi and its next value.
const MAX_STEPS: usize = 32;

/// One addition on the way from a counter to its next value.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Add(Value),
    Subtract(Value),
    /// A `getelementptr`, which adds its offset.
    Advance(Value),
}

#[derive(Clone, Debug)]
pub struct Counter {
    pub start: Value,
    pub next: Value,
    pub steps: SmallVec<[Step; 2]>,
    /// Whether it never passes the ends of the signed range.
    pub is_signed: bool,
    /// The same for the unsigned range.
    pub is_unsigned: bool,
}

impl Counter {
    /// `phi` is in the header of the loop.
    pub fn of(body: &Body, nest: &Nest, id: LoopId, phi: Value) -> Option<Self> {
        if !matches!(body[phi].ty, Type::Scalar(Scalar::Int(2..=64)) | Type::PTR) {
            return None;
        }
        let (start, next) = nest[id].start_and_next(body, phi)?;
        let is_invariant = |value: &Value| nest.is_invariant(id, *value);
        let mut steps = SmallVec::new();
        let mut flags = Flags::NSW | Flags::NUW;
        let mut link = next;
        while link != phi {
            let inst = &body[link];
            if steps.len() == MAX_STEPS || nest.loop_of(link) != Some(id) {
                return None;
            }
            let (earlier, step) = match (&inst.op, &inst.args[..]) {
                (Op::Binary(BinaryOp::Add), &[left, right]) if is_invariant(&right) => (left, Step::Add(right)),
                (Op::Binary(BinaryOp::Add), &[left, right]) if is_invariant(&left) => (right, Step::Add(left)),
                (Op::Binary(BinaryOp::Sub), &[left, right]) if is_invariant(&right) => (left, Step::Subtract(right)),
                (Op::Gep(_), [base, indices @ ..]) if indices.iter().all(is_invariant) => (*base, Step::Advance(link)),
                _ => return None,
            };
            // A pointer that stays within its object can't come round the ends of memory.
            flags &= if inst.flags.contains(Flags::INBOUNDS) { Flags::NUW } else { inst.flags };
            steps.push(step);
            link = earlier;
        }
        let is_signed = flags.contains(Flags::NSW);
        let mut counter = Self { start, next, steps, is_signed, is_unsigned: flags.contains(Flags::NUW) };
        counter.is_unsigned |= counter.is_held_below_bound(body, nest, id);
        Some(counter)
    }

    /// Its step, if that is one integer constant.
    pub fn constant_step(&self, body: &Body) -> Option<i64> {
        let signed =
            |value: Value| Some(lanec_ir::bits::sign_extended(body.splat(value)?, body[value].ty.bits() as u32));
        match self.steps[..] {
            [Step::Add(amount)] => signed(amount),
            [Step::Subtract(amount)] => signed(amount)?.checked_neg(),
            _ => None,
        }
    }

    /// C's `for (unsigned i = 0; i < n; i++)` has no flag, but leaves before it could wrap.
    fn is_held_below_bound(&self, body: &Body, nest: &Nest, id: LoopId) -> bool {
        let Some(&branch) = nest[id].latch.and_then(|latch| body[latch].insts.last()) else { return false };
        let Op::Branch([taken, other]) = body[branch].op else { return false };
        let test = &body[body[branch].args[0]];
        let Op::ICmp(predicate) = test.op else { return false };
        let goes_on = if taken == nest[id].header { predicate } else { predicate.negated() };
        let top = low_bits(body[self.next].ty.bits() as u32);
        taken != other
            && goes_on == IntPredicate::Ult
            && test.args[0] == self.next
            && self.constant_step(body) == Some(1)
            && body.splat(self.start).is_some_and(|start| start < top)
    }
}
