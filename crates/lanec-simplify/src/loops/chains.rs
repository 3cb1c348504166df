//! Shortens the chain of operations that a small loop waits for from one trip to the next.

use crate::edit::{redefine, terminator};
use lanec_ir::{BinaryOp, Body, Builder, Flags, IntPredicate, Intrinsic, Module, Op, Type, Value};
use lanec_loops::carried::Fold;
use lanec_loops::{Counter, LoopId, Nest};
use lanec_target::Target;
use rustc_hash::FxHashSet;

/// A longer loop has enough else to do meanwhile, unless it is a small one that came unrolled.
const SMALL_LOOP: usize = 96;
/// In such a one, at least one in so many instructions is on a chain.
const UNROLLED_SHARE: usize = 3;
const MAX_INSTRUCTIONS: usize = 256;
/// A loop with more fused sums than this keeps the ports busy as it is.
const MAX_SPLIT_SUMS: usize = 2;

/// Gives whether anything changed.
pub fn shorten_chains(module: &Module, body: &mut Body, nest: &Nest, target: &Target) -> bool {
    let mut uses = None;
    let mut has_changed = false;
    for id in nest.ids().filter(|&id| nest[id].blocks.len() == 1) {
        let block = nest[id].header;
        let chained = chained_values(module, body, nest, id);
        if chained.is_empty() {
            continue;
        }
        let uses = uses.get_or_insert_with(|| body.use_counts());
        let is_sum = |&value: &Value| body[value].op == Op::Intrinsic(Intrinsic::FMulAdd);
        let splits = target.tuning.add_latency <= target.tuning.fma_latency
            && chained.iter().copied().filter(is_sum).count() <= MAX_SPLIT_SUMS;
        for value in std::mem::take(&mut body[block].insts) {
            let builder = Builder { at: body[value].at, body, block };
            let mut chain = Chain { builder, chained: &chained, uses };
            if chained.contains(&value) {
                let split = if splits { chain.split_product(value) } else { None };
                let shortened = split.or_else(|| chain.regroup(value)).or_else(|| chain.step_beside_test(value));
                has_changed |= shortened.or_else(|| chain.shift_for_product(value)).is_some();
            }
            body[block].insts.push(value);
        }
    }
    has_changed
}

/// What follows from a phi that follows from itself, counters aside. Of vectors, only short ones of floats count,
/// unless a vectoriser has made them.
fn chained_values(module: &Module, body: &Body, nest: &Nest, id: LoopId) -> FxHashSet<Value> {
    let mut chained = FxHashSet::default();
    let size = nest[id].size(body);
    if size > MAX_INSTRUCTIONS {
        return chained;
    }
    let is_vectorized = module.metadata.loop_hints(&body[terminator(body, nest[id].header)]).is_vectorized;
    let counts = |ty: Type| !ty.is_vector() || !is_vectorized && ty.is_float() && ty.bits() <= 256;
    for phi in nest[id].phis(body).filter(|&phi| counts(body[phi].ty) && Counter::of(body, nest, id, phi).is_none()) {
        let mut own = FxHashSet::from_iter([phi]);
        for value in nest[id].insts(body).filter(|&value| !matches!(body[value].op, Op::Phi(_))) {
            own.extend(body[value].args.iter().any(|arg| own.contains(arg)).then_some(value));
        }
        if nest[id].start_and_next(body, phi).is_some_and(|(_, next)| own.contains(&next)) {
            chained.extend(own);
        }
    }
    if size > SMALL_LOOP && UNROLLED_SHARE * chained.len() < size {
        chained.clear();
    }
    chained
}

struct Chain<'a> {
    builder: Builder<'a>,
    chained: &'a FxHashSet<Value>,
    uses: &'a [u32],
}

impl Chain<'_> {
    /// The operand that is on the chain and the one that isn't.
    fn sides(&self, value: Value) -> Option<(Value, Value)> {
        match self.builder.body[value].args[..] {
            [left, right] if self.chained.contains(&left) != self.chained.contains(&right) => {
                Some(if self.chained.contains(&left) { (left, right) } else { (right, left) })
            }
            _ => None,
        }
    }

    fn replace(&mut self, value: Value, op: Op, flags: Flags, args: &[Value]) -> Option<()> {
        redefine(&mut self.builder.body[value], op, args);
        self.builder.body[value].flags = flags;
        Some(())
    }

    /// An addition is quicker than a fused multiplication, and the product doesn't wait.
    fn split_product(&mut self, value: Value) -> Option<()> {
        let inst = &self.builder.body[value];
        let (Op::Intrinsic(Intrinsic::FMulAdd), &[left, right, total]) = (&inst.op, &inst.args[..]) else {
            return None;
        };
        if self.chained.contains(&left) || self.chained.contains(&right) {
            return None;
        }
        let flags = inst.flags - Flags::CONTRACT;
        let (op, left) = match &self.builder.body[left] {
            negation if negation.op == Op::FNeg => (BinaryOp::FSub, negation.args[0]),
            _ => (BinaryOp::FAdd, left),
        };
        let product = self.builder.binary(BinaryOp::FMul, flags, left, right);
        self.replace(value, Op::Binary(op), flags, &[total, product])
    }

    /// `chain * 31 + a` becomes `(chain << 5) + (a - chain)`, and likewise next to any power of two.
    fn shift_for_product(&mut self, value: Value) -> Option<()> {
        let body = &*self.builder.body;
        let (product, term) = self.sides(value).filter(|_| body[value].op == Op::Binary(BinaryOp::Add))?;
        let (chain, factor) = self.sides(product).filter(|_| body[product].op == Op::Binary(BinaryOp::Mul))?;
        let is_worth_it = self.uses[product.index()] == 1 && body[value].ty.bits() >= 32;
        let factor = body.splat(factor).filter(|factor| is_worth_it && (7..1 << 30).contains(factor))?;
        let (op, power) = if factor & 2 == 0 { (BinaryOp::Add, factor - 1) } else { (BinaryOp::Sub, factor + 1) };
        let places = self.builder.bits(self.builder.ty(value), power.is_power_of_two().then(|| power.ilog2())?.into());
        let shifted = self.builder.binary(BinaryOp::Shl, Flags::empty(), chain, places);
        let rest = self.builder.binary(op, Flags::empty(), term, chain);
        self.replace(value, Op::Binary(BinaryOp::Add), Flags::empty(), &[shifted, rest])
    }

    /// `(chain + a) + b` becomes `chain + (a + b)`, and likewise for any fold.
    fn regroup(&mut self, value: Value) -> Option<()> {
        let body = &*self.builder.body;
        let (inner, last) = self.sides(value)?;
        let (chain, first) = self.sides(inner)?;
        let op = Fold::of(&body[value], 1).filter(|&fold| Fold::of(&body[inner], 1) == Some(fold))?.op();
        if self.uses[inner.index()] > 1 {
            return None;
        }
        let flags = body[value].flags & body[inner].flags & Flags::FAST;
        let both = self.builder.emit(op.clone(), self.builder.ty(value), flags, &[first, last]);
        self.replace(value, op, flags, &[chain, both])
    }

    /// `min(chain + 1, b)` becomes `chain < b ? chain + 1 : b`, whose test doesn't wait for the sum.
    fn step_beside_test(&mut self, value: Value) -> Option<()> {
        let body = &*self.builder.body;
        let (sum, bound) = self.sides(value)?;
        let (chain, step) = self.sides(sum).filter(|_| body[sum].op == Op::Binary(BinaryOp::Add))?;
        let step = crate::rewrite::fold::signed(body.splat(step)?, body[step].ty);
        let predicate = match (&body[value].op, step) {
            (Op::Intrinsic(Intrinsic::SMin), 1) if body[sum].flags.contains(Flags::NSW) => IntPredicate::Slt,
            (Op::Intrinsic(Intrinsic::UMin), 1) if body[sum].flags.contains(Flags::NUW) => IntPredicate::Ult,
            (Op::Intrinsic(Intrinsic::SMax), -1) if body[sum].flags.contains(Flags::NSW) => IntPredicate::Sgt,
            _ => return None,
        };
        // In `min(min(chain, a) + 1, b)`, `a` and `b` can meet first.
        let nested = self.sides(chain).filter(|_| body[chain].op == body[value].op && self.uses[chain.index()] == 1);
        let amount = self.builder.bits(self.builder.ty(value), step as u64);
        let mut select = |from: Value, bound: Value| {
            [
                self.builder.icmp(predicate, from, bound),
                self.builder.binary(BinaryOp::Add, Flags::empty(), from, amount),
                bound,
            ]
        };
        let args = select(nested.map_or(chain, |(_, other)| other), bound);
        let Some((chain, _)) = nested else { return self.replace(value, Op::Select, Flags::empty(), &args) };
        let bound = self.builder.select(args[0], args[1], args[2]);
        let steps = self.builder.icmp(predicate, chain, bound);
        let sum = self.builder.binary(BinaryOp::Add, Flags::empty(), chain, amount);
        self.replace(value, Op::Select, Flags::empty(), &[steps, sum, bound])
    }
}
