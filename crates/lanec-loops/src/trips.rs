//! How many trips a loop makes.

use crate::evolution::is_countable;
use crate::{Assumptions, Condition, Evolution, Exit, Extension, LoopId, NoWrap, Polynomial};
use lanec_ir::bits::low_bits;
use lanec_ir::{Block, Flags, IntPredicate, Op, Value};

/// How many dominators of a loop are searched for the test that guards it.
const MAX_GUARD_DISTANCE: usize = 12;

/// How often a loop passes an exit without taking it.
#[derive(Clone, Debug)]
pub struct Passes {
    /// Unsigned, and invariant.
    pub count: Polynomial,
    /// Whether the exit is taken the next time. Otherwise the count is only a lower bound.
    pub is_exact: bool,
    /// These must hold up to the trip whose number is the count.
    pub assumptions: Assumptions,
}

/// A comparison that is known to hold.
#[derive(Clone, Copy)]
pub struct Test {
    pub predicate: IntPredicate,
    pub left: Value,
    pub right: Value,
}

impl Test {
    /// What holds on the edge between two blocks, if a comparison of countable values decides that.
    pub fn on_edge(body: &lanec_ir::Body, from: Block, to: Block) -> Option<Self> {
        let branch = &body[*body[from].insts.last()?];
        let Op::Branch([taken, other]) = branch.op else { return None };
        let condition = &body[branch.args[0]];
        // Unswitching freezes the guard of an inner loop, which would itself have branched on any poison.
        let compare = if condition.op == Op::Freeze { &body[condition.args[0]] } else { condition };
        let Op::ICmp(predicate) = compare.op else { return None };
        let predicate = if taken == to { predicate } else { predicate.negated() };
        let test = Self { predicate, left: compare.args[0], right: compare.args[1] };
        (taken != other && is_countable(body[test.left].ty)).then_some(test)
    }

    pub fn swapped(self) -> Self {
        Self { predicate: self.predicate.swapped(), left: self.right, right: self.left }
    }

    fn extension(self) -> Extension {
        if self.predicate.is_signed() { Extension::Sign } else { Extension::Zero }
    }
}

impl Evolution<'_> {
    /// The number of trips of a loop that is left only at its end, if that is known without any assumption.
    pub fn trips(&mut self, id: LoopId) -> Option<Polynomial> {
        let passes = self.passes(id, self.nest[id].sole_exit()?)?;
        (passes.is_exact && passes.assumptions.is_empty()).then(|| passes.count.plus(1))
    }

    pub fn constant_trips(&mut self, id: LoopId) -> Option<u64> {
        // Most bounds are parameters, which show at a glance that there is no such number.
        let exit = self.nest[id].sole_exit()?;
        let test = Test::on_edge(self.body, exit.from, exit.to)?;
        if [test.left, test.right]
            .iter()
            .any(|&side| matches!(self.body[side].op, Op::Param(_)) && !self.body[side].ty.is_pointer())
        {
            return None;
        }
        self.trips(id)?.as_constant().map(|trips| trips as u64).filter(|&trips| trips > 0)
    }

    /// For an exit that every trip passes, and that tests a counter against a bound.
    pub fn passes(&mut self, id: LoopId, exit: Exit) -> Option<Passes> {
        let leaves = Test::on_edge(self.body, exit.from, exit.to)?;
        if !self.nest.is_on_every_trip(id, exit.from) || self.nest.innermost(exit.from) != Some(id) {
            return None;
        }
        let stays = Test { predicate: leaves.predicate.negated(), ..leaves };
        [stays, stays.swapped()].into_iter().find_map(|test| self.passes_while(id, exit.from, test))
    }

    /// The left operand is the one that moves.
    fn passes_while(&mut self, id: LoopId, at: Block, test: Test) -> Option<Passes> {
        use IntPredicate::*;
        let bits = self.body[test.left].ty.bits() as u32;
        let extension = test.extension();
        let mut assumptions = Assumptions::new();
        let number = self.of(test.left, at);
        let moving = self.linear(id, &number, &mut assumptions)?;
        let step = lanec_ir::bits::sign_extended(moving.step.as_constant()? as u64 & low_bits(bits), bits);
        let bound =
            if test.predicate == Ne { self.of(test.right, at) } else { self.extended(test.right, extension, at) };
        if step == 0 || step == i64::MIN || !self.is_invariant(id, &moving.start) || !self.is_invariant(id, &bound) {
            return None;
        }
        let stride = step.unsigned_abs();
        // Without a flag, a counter may step over its bound and come round.
        let must_stop = self.nest[id].exits.len() == 1 && self.never_wraps(test);
        if test.predicate == Ne {
            let distance =
                self.derivations.wrapped((bound - &moving.start).scaled(step.signum()), bits, Extension::Zero);
            let divides = distance.as_constant().is_some_and(|distance| (distance as u64).is_multiple_of(stride));
            let count = self.derivations.quotient(distance, stride);
            return Some(Passes { count, is_exact: stride == 1 || divides || must_stop, assumptions });
        }
        let is_inclusive = match (test.predicate, step > 0) {
            (Slt | Ult, true) | (Sgt | Ugt, false) => false,
            (Sle | Ule, true) | (Sge | Uge, false) => true,
            _ => return None,
        };
        let exact = self.extended(test.left, extension, at);
        let first = match self.linear(id, &exact, &mut Assumptions::new()) {
            Some(linear) if assumptions.is_empty() && self.is_invariant(id, &linear.start) => linear.start,
            _ => self.derivations.wrapped(moving.start, bits, extension),
        };
        let bound = bound.plus(if is_inclusive { step.signum() } else { 0 });
        let (low, high) = if step > 0 { (first, bound) } else { (bound, first) };
        let gap = if self.is_guarded(id, &low, &high, bits, extension) {
            high - &low
        } else {
            self.derivations.gap(low, high, bits < 64 || extension == Extension::Sign)
        };
        let count = self.derivations.quotient(gap.plus(stride as i64 - 1), stride);
        let has_room = self.body.splat(test.right).is_some_and(|bound| {
            let (least, most) = range_of(bits, extension);
            let bound = if extension == Extension::Sign { signed(bound, bits).into() } else { i128::from(bound) };
            (least..=most).contains(&(bound + i128::from(step)))
        });
        Some(Passes { count, is_exact: (stride == 1 && !is_inclusive) || must_stop || has_room, assumptions })
    }

    /// Whether the moving side of a test is a counter that can't pass the ends of the range that the test sees.
    fn never_wraps(&self, test: Test) -> bool {
        let inst = &self.body[test.left];
        let phi =
            if matches!(inst.op, Op::Phi(_)) { test.left } else { inst.args.first().copied().unwrap_or(test.left) };
        let Some(counter) = self.counter(phi).filter(|counter| phi == test.left || counter.next == test.left) else {
            return false;
        };
        let is_unsigned = counter.is_unsigned && self.body[counter.next].flags.intersects(Flags::NUW | Flags::INBOUNDS);
        match test.predicate {
            IntPredicate::Ne => counter.is_signed || is_unsigned,
            predicate if predicate.is_signed() => counter.is_signed,
            _ => is_unsigned,
        }
    }

    /// Whether a test on the way to the loop shows that `low` is at most `high`.
    fn is_guarded(&mut self, id: LoopId, low: &Polynomial, high: &Polynomial, bits: u32, extension: Extension) -> bool {
        use IntPredicate::*;
        let cfg = &self.nest.cfg;
        let mut block = cfg.dominator(self.nest[id].header);
        for _ in 0..MAX_GUARD_DISTANCE {
            if let &[from] = cfg.predecessors(block)
                && let Some(test) = Test::on_edge(self.body, from, block)
                && self.body[test.left].ty.bits() == bits.into()
            {
                let test = if matches!(test.predicate, Sgt | Sge | Ugt | Uge) { test.swapped() } else { test };
                let is_nonzero = test.predicate == Ne && self.body.splat(test.right) == Some(0);
                let test = if is_nonzero { Test { predicate: Ult, ..test.swapped() } } else { test };
                let slack = i64::from(matches!(test.predicate, Slt | Ult));
                if !matches!(test.predicate, Eq | Ne) && test.extension() == extension {
                    let rise = (low.clone() - &self.extended(test.left, extension, block)).as_constant();
                    let fall = (self.extended(test.right, extension, block) - high).as_constant();
                    // Only narrow numbers may move apart, since those of 64 bits could wrap.
                    let least = if bits <= 32 { -(1 << 32) } else { 0 };
                    if let (Some(rise), Some(fall)) = (rise, fall)
                        && rise.min(fall) >= least
                        && rise.saturating_add(fall) <= slack
                    {
                        return true;
                    }
                }
            }
            block = cfg.dominator(block);
        }
        false
    }

    /// What must be checked for a number not to wrap up to the trip whose number is `last`.
    pub fn condition_for(&mut self, assumption: &NoWrap, last: &Polynomial) -> Condition {
        let (least, most) = range_of(assumption.bits, assumption.extension);
        let start = assumption.start.clone();
        let room = if assumption.step > 0 { start.scaled(-1).plus(most as i64) } else { start.plus(-least as i64) };
        Condition::unsigned(self.derivations.quotient(room, assumption.step.unsigned_abs()), last.clone())
    }
}

fn signed(bits: u64, width: u32) -> i64 {
    lanec_ir::bits::sign_extended(bits, width)
}

fn range_of(bits: u32, extension: Extension) -> (i128, i128) {
    match extension {
        Extension::Sign => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        Extension::Zero => (0, (1 << bits) - 1),
    }
}
