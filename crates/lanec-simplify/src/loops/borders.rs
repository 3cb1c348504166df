//! Gives the middle trips of a loop a copy without the tests for its borders.
//!
//! A stencil clamps or wraps its indices, or skips a neighbour, on only its first and last few trips. Without those
//! tests its accesses are consecutive. The old loop runs the copy when it reaches the middle, and then goes on after
//! it.

use crate::copies::{Copy, is_copyable};
use crate::edit::{Replacements, before_terminator, redefine, terminator};
use lanec_ir::bits::{low_bits, sign_extended};
use lanec_ir::{BinaryOp, Body, Builder, Constant, Flags, Inst, IntPredicate, Intrinsic, Module, Op, Type, Value};
use lanec_loops::{Counter, LoopId, Nest, Test};
use rustc_hash::FxHashMap;

/// The most instructions in a loop that is copied.
const MAX_SIZE: usize = 400;
/// A border is no more than this many trips from an end.
const MAX_WIDTH: i64 = 8;
/// How many additions and selects may lie between the counter and what is tested.
const MAX_ADDITIONS: usize = 4;

/// An instruction whose outcome is the same on all the middle trips.
struct Border {
    inst: Value,
    /// What it adds to the counter before it compares.
    offset: i64,
    edge: Edge,
    outcome: Outcome,
}

#[derive(Clone, Copy)]
enum Edge {
    /// In the middle, the sum is above this number, which is not negative.
    Start(i64),
    /// It is below this invariant.
    End(Value),
}

#[derive(Clone, Copy)]
enum Outcome {
    Truth(bool),
    /// The counter plus the offset.
    Position,
    Invariant(Value),
}

/// Those of the borders that are known so far, each with its offset.
type Outcomes = FxHashMap<Value, (Outcome, i64)>;

/// A loop that counts up by one from a constant, and goes on at least while its counter is below `bound`.
struct Counting {
    id: LoopId,
    phi: Value,
    start: i64,
    bound: Value,
}

/// A value as some constant, one value of the loop at most, and one invariant at most, added up.
#[derive(Default)]
struct Sum {
    constant: i64,
    varying: Option<Value>,
    invariant: Option<Value>,
    may_wrap: bool,
}

/// `budget` is how many instructions may yet be added to the function.
pub fn split_off_borders(module: &Module, body: &mut Body, nest: &Nest, budget: &mut usize) -> bool {
    let mut has_changed = false;
    let mut known = Replacements::default();
    for id in nest.ids().filter(|&id| nest[id].is_innermost()) {
        let size = nest[id].size(body);
        let Some(counting) = Counting::of(module, body, nest, id).filter(|_| size <= MAX_SIZE.min(*budget)) else {
            continue;
        };
        let borders = counting.borders(body, nest);
        if borders.iter().any(|border| steers_access(body, nest, id, border))
            && nest[id].insts(body).all(|inst| is_copyable(module, &body[inst]))
        {
            *budget -= size;
            let middle = counting.split(body, nest, &borders);
            counting.decide(body, &middle, &borders, &mut known);
            has_changed = true;
        }
    }
    known.apply(body);
    has_changed
}

/// A test that only chooses between floats is cheap in vector code too.
fn steers_access(body: &Body, nest: &Nest, id: LoopId, border: &Border) -> bool {
    let chooses_place = |user: &Inst| user.args.contains(&border.inst) && !user.ty.is_float();
    let back = nest[id].latch.map(|latch| terminator(body, latch));
    nest[id].insts(body).any(|user| Some(user) != back && chooses_place(&body[user]))
}

fn signed(body: &Body, value: Value) -> Option<i64> {
    Some(sign_extended(body.splat(value)?, body[value].ty.bits() as u32))
}

impl Sum {
    fn of(
        body: &Body,
        is_invariant: &dyn Fn(Value) -> bool,
        borders: &Outcomes,
        counter: Value,
        value: Value,
    ) -> Option<Self> {
        let mut sum = Self::default();
        let mut terms = vec![value];
        let mut additions = 0;
        while let Some(term) = terms.pop() {
            let inst = &body[term];
            let subtracted = (inst.op == Op::Binary(BinaryOp::Sub)).then(|| signed(body, inst.args[1])).flatten();
            let condition = (inst.op == Op::Select).then(|| borders.get(&inst.args[0])).flatten();
            if let Some(number) = signed(body, term) {
                sum.constant = sum.constant.checked_add(number)?;
            } else if let Some(&(Outcome::Position, offset)) = borders.get(&term) {
                sum.constant = sum.constant.checked_add(offset)?;
                terms.push(counter);
            } else if let Some(&(Outcome::Truth(truth), _)) = condition.filter(|_| additions < MAX_ADDITIONS) {
                additions += 1;
                terms.push(inst.args[if truth { 1 } else { 2 }]);
            } else if additions < MAX_ADDITIONS && (subtracted.is_some() || inst.op == Op::Binary(BinaryOp::Add)) {
                additions += 1;
                sum.may_wrap |= !inst.flags.contains(Flags::NSW);
                sum.constant = sum.constant.checked_sub(subtracted.unwrap_or(0))?;
                terms.extend(&inst.args[..if subtracted.is_some() { 1 } else { 2 }]);
            } else if (if is_invariant(term) { &mut sum.invariant } else { &mut sum.varying }).replace(term).is_some() {
                return None;
            }
        }
        Some(sum)
    }
}

impl Counting {
    fn of(module: &Module, body: &Body, nest: &Nest, id: LoopId) -> Option<Self> {
        use IntPredicate::*;
        let own = &nest[id];
        let exit = own.sole_exit().filter(|_| own.preheader.is_some() && !nest.is_rare(body, id))?;
        let hints = module.metadata.loop_hints(&body[terminator(body, exit.from)]);
        let test = Test::on_edge(body, exit.from, own.header)?;
        let test = if nest.is_invariant(id, test.left) { test.swapped() } else { test };
        let goes_on_below = matches!(test.predicate, Slt | Sle | Ult | Ule | Ne) && nest.is_invariant(id, test.right);
        if hints.is_vectorized || hints.vectorize == Some(false) || !goes_on_below {
            return None;
        }
        own.phis(body).filter(|&phi| matches!(body[phi].ty, Type::I32 | Type::I64)).find_map(|phi| {
            let counter = Counter::of(body, nest, id, phi)?;
            let start = signed(body, counter.start).filter(|start| start.unsigned_abs() <= 1 << 20)?;
            let is_tested = counter.next == test.left && counter.constant_step(body) == Some(1);
            is_tested.then_some(Self { id, phi, start, bound: test.right })
        })
    }

    /// What one border decides may be tested by the next, as when an index is clamped on both sides.
    fn borders(&self, body: &Body, nest: &Nest) -> Vec<Border> {
        let mut borders = Vec::new();
        let mut outcomes = Outcomes::default();
        for inst in nest[self.id].insts(body) {
            if let Some(border) = self.border(body, nest, &outcomes, inst) {
                outcomes.insert(inst, (border.outcome, border.offset));
                borders.push(border);
            }
        }
        borders
    }

    fn border(&self, body: &Body, nest: &Nest, earlier: &Outcomes, value: Value) -> Option<Border> {
        use Intrinsic::{SMax, SMin, UMax, UMin};
        let inst = &body[value];
        let is_invariant = |value: Value| nest.is_invariant(self.id, value);
        let is_remainder = matches!(inst.op, Op::Binary(BinaryOp::SRem | BinaryOp::URem));
        let is_order = matches!(inst.op, Op::ICmp(_) | Op::Intrinsic(SMin | SMax | UMin | UMax));
        let (&[left, right], true) = (&inst.args[..], is_remainder || is_order) else { return None };
        let is_swapped = is_order && is_invariant(left);
        let [position, limit] = if is_swapped { [right, left] } else { [left, right] };
        if body[position].ty != body[self.phi].ty || !is_invariant(limit) {
            return None;
        }
        let sum = Sum::of(body, &is_invariant, earlier, self.phi, position)?;
        // `(i + n - 1) % n` adds a whole turn.
        let adds_turn =
            is_remainder && sum.invariant == Some(limit) && (!sum.may_wrap || inst.op == Op::Binary(BinaryOp::URem));
        let is_position = sum.varying == Some(self.phi) && (sum.invariant.is_none() || adds_turn);
        if !is_position || sum.constant.unsigned_abs() > MAX_WIDTH as u64 {
            return None;
        }
        let edge = self.edge(body, limit)?;
        let is_above = matches!(edge, Edge::Start(_));
        let outcome = match inst.op {
            Op::ICmp(predicate) => {
                let is_left_larger = is_above != is_swapped;
                Outcome::Truth(predicate.holds(is_left_larger.into(), (!is_left_larger).into(), 8))
            }
            Op::Intrinsic(extreme) if matches!(extreme, SMax | UMax) != is_above => Outcome::Invariant(limit),
            _ if is_remainder && is_above => return None,
            _ => Outcome::Position,
        };
        Some(Border { inst: value, offset: sum.constant, edge, outcome })
    }

    /// The end of the loop that an invariant lies near.
    fn edge(&self, body: &Body, limit: Value) -> Option<Edge> {
        let is_near = |first: i64, second: i64| first.abs_diff(second) <= MAX_WIDTH as u64;
        if let Some(number) = signed(body, limit).filter(|&number| number >= 0 && is_near(number, self.start)) {
            return Some(Edge::Start(number));
        }
        let [limit_sum, bound] =
            [limit, self.bound].map(|value| Sum::of(body, &|_| true, &Outcomes::default(), self.phi, value));
        let (limit_sum, bound) = (limit_sum?, bound?);
        (limit_sum.invariant == bound.invariant && is_near(limit_sum.constant, bound.constant))
            .then_some(Edge::End(limit))
    }

    /// The counter on the first middle trip. From there on, no sum is negative.
    fn first_in_middle(&self, borders: &[Border]) -> i64 {
        let least = |border: &Border| match border.edge {
            Edge::Start(number) => number + 1 - border.offset,
            Edge::End(_) => -border.offset,
        };
        borders.iter().map(least).fold(self.start.max(0), i64::max)
    }

    /// The counter after the last middle trip. Before that, no sum overflows and the loop has another trip.
    fn end_of_middle(&self, builder: &mut Builder, borders: &[Border]) -> Value {
        let ty = builder.ty(self.phi);
        let ends = borders.iter().filter_map(|border| match border.edge {
            Edge::End(limit) => Some((limit, border.offset.max(0))),
            Edge::Start(_) => None,
        });
        let mut end = builder.bits(ty, low_bits(ty.bits() as u32 - 1) - MAX_WIDTH as u64);
        for (limit, offset) in ends.chain([(self.bound, 1)]) {
            // The loop may never have looked at it.
            let limit = builder.emit(Op::Freeze, ty, Flags::empty(), &[limit]);
            let [zero, offset] = [0, offset as u64].map(|number| builder.bits(ty, number));
            let natural = builder.intrinsic(Intrinsic::SMax, ty, Flags::empty(), &[limit, zero]);
            let own = builder.binary(BinaryOp::Sub, Flags::NSW, natural, offset);
            end = builder.intrinsic(Intrinsic::SMin, ty, Flags::empty(), &[end, own]);
        }
        end
    }

    /// Gives the copy for the middle trips.
    fn split(&self, body: &mut Body, nest: &Nest, borders: &[Border]) -> Copy {
        let own = &nest[self.id];
        let (preheader, latch) = own.preheader.zip(own.latch).expect("a counting loop has both");
        let ty = body[self.phi].ty;
        let (first, end, has_middle) = before_terminator(body, preheader, |builder| {
            let first = builder.bits(ty, self.first_in_middle(borders) as u64);
            let end = self.end_of_middle(builder, borders);
            (first, end, builder.icmp(IntPredicate::Slt, first, end))
        });
        let middle = Copy::of(body, &own.blocks);
        let [fork, entry] = [(); 2].map(|()| body.add_block());

        let mut counters = (self.phi, self.phi);
        for phi in own.phis(body).collect::<Vec<_>>() {
            let (_, next) = own.start_and_next(body, phi).expect("the loop has a preheader and a latch");
            let at_fork = body.add(crate::duplicate(&body[phi]));
            body[fork].insts.push(at_fork);
            let [sources, inner_sources] = [fork, entry].map(|from| Op::Phi(vec![from, middle.block(latch)]));
            let start = if phi == self.phi { first } else { at_fork };
            redefine(&mut body[middle.value(phi)], inner_sources, &[start, middle.value(next)]);
            redefine(&mut body[phi], sources, &[at_fork, middle.value(next)]);
            if phi == self.phi {
                counters = (at_fork, middle.value(next));
            }
        }
        for from in [preheader, latch] {
            let last = terminator(body, from);
            body[last].op.successors_mut().iter_mut().filter(|to| **to == own.header).for_each(|to| *to = fork);
        }
        let (at_fork, next_in_middle) = counters;
        let mut builder = Builder::new(body, fork);
        let is_reached = builder.icmp(IntPredicate::Eq, at_fork, first);
        let enters = builder.binary(BinaryOp::And, Flags::empty(), is_reached, has_middle);
        builder.branch(enters, entry, own.header);
        Builder::new(body, entry).jump(middle.block(own.header));

        body[next_in_middle].flags |= Flags::NSW;
        let goes_on = before_terminator(body, middle.block(latch), |builder| {
            builder.icmp(IntPredicate::Slt, next_in_middle, end)
        });
        // The branch keeps the loop's hints, which are for the copy now.
        let [old_branch, branch] = [latch, middle.block(latch)].map(|block| terminator(body, block));
        body[branch].op = Op::Branch([middle.block(own.header), own.header]);
        body[branch].args[0] = goes_on;
        body[old_branch].notes = None;
        middle
    }

    fn decide(&self, body: &mut Body, middle: &Copy, borders: &[Border], known: &mut Replacements) {
        let ty = body[self.phi].ty;
        for border in borders {
            let inst = middle.value(border.inst);
            match border.outcome {
                Outcome::Truth(truth) => known.set(inst, body.add_constant(Type::I1, Constant::Bits(truth.into()))),
                Outcome::Invariant(limit) => known.set(inst, limit),
                Outcome::Position => {
                    let bits = border.offset as u64 & low_bits(ty.bits() as u32);
                    let offset = body.add_constant(ty, Constant::Bits(bits));
                    redefine(&mut body[inst], Op::Binary(BinaryOp::Add), &[middle.value(self.phi), offset]);
                    body[inst].flags = Flags::NSW;
                }
            }
        }
    }
}
