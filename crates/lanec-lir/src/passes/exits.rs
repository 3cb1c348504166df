//! The end of a trip: the exit test uses a variable that the loop needs anyway, and each variable advances last, in
//! its own register.

use super::inner_loop::{InnerLoop, MAX_VARIABLES, Variable};
use super::sum::Term;
use super::{Editor, may_run_elsewhere};
use crate::{Block, IntPredicate, Op, Ty, Value};
use smallvec::SmallVec;

/// Memory that is walked in steps up to this size ends long before the address comes round.
const MAX_WALKED_STEP: u64 = 1 << 32;

pub(super) fn tighten(code: &mut Editor, inner: &mut InnerLoop) {
    let variables = inner.variables(code);
    for position in 0..inner.blocks.len() {
        let (block, is_on_every_trip) = inner.blocks[position];
        let branch = code.terminator(block);
        let Some(&test) = code[branch].args.first() else { continue };
        if code.home(test) != block || code.uses[test.index()] != 1 || !matches!(code[test].op, Op::ICmp(..)) {
            continue;
        }
        delay(code, block, test);
        if block == inner.latch {
            make_equality(code, inner, &variables, test);
        }
        if is_on_every_trip && matches!(code[test].op, Op::ICmp(IntPredicate::Eq | IntPredicate::Ne, Ty::I64)) {
            rewrite_test(code, inner, &variables, block, test);
        }
    }
    for variable in variables {
        if code.home(variable.next) == inner.latch {
            delay(code, inner.latch, variable.next);
        }
    }
}

/// Makes each phi's next value after the last use of its present one, where it can, so that they share a register.
pub(super) fn spare_copies(code: &mut Editor, inner: &InnerLoop) {
    let back = inner.back_edge(code);
    let phis = code.insts(inner.header).iter().copied().take_while(|&phi| code[phi].op == Op::Phi);
    let shared: SmallVec<[Value; 8]> = phis.filter(|phi| code.uses[phi.index()] > 1).take(MAX_VARIABLES).collect();
    for phi in shared {
        let next = code[phi].args[back];
        if code.home(next) != inner.latch || !may_run_elsewhere(&code[next]) {
            continue;
        }
        let insts = code.insts(inner.latch);
        let Some(from) = insts.iter().rposition(|&inst| inst == next) else { continue };
        let is_free = |&&inst: &&Value| !code[inst].args.contains(&next) && code[inst].op != Op::Branch;
        let passed = insts[from + 1..].iter().take_while(is_free).enumerate();
        let Some((last, _)) = passed.filter(|&(_, &inst)| code[inst].args.contains(&phi)).last() else { continue };
        let results =
            insts[from + last + 2..].iter().take_while(|&&inst| matches!(code[inst].op, Op::Result(_))).count();
        code.insts_mut(inner.latch)[from..from + last + 2 + results].rotate_left(1);
    }
}

/// Moves an instruction down to its first user in the block, or to the terminator.
fn delay(code: &mut Editor, block: Block, value: Value) {
    let insts = code.insts(block);
    let Some(from) = insts.iter().rposition(|&inst| inst == value) else { return };
    let user = insts[from..].iter().position(|&inst| code[inst].args.contains(&value));
    let to = user.map_or(insts.len() - 1, |distance| from + distance);
    code.insts_mut(block)[from..to].rotate_left(1);
}

/// A counter that climbs from a constant and lands exactly on its bound may as well be tested for that.
fn make_equality(code: &mut Editor, inner: &InnerLoop, variables: &[Variable], test: Value) -> Option<()> {
    let Op::ICmp(IntPredicate::Slt | IntPredicate::Ult, Ty::I64) = code[test].op else { return None };
    let counter = variables.iter().find(|variable| variable.next == code[test].args[0])?;
    let [start, step, bound] = [counter.start, counter.step, code[test].args[1]].map(|value| code.function.int(value));
    let (start, step, bound) = (start?, step?, bound?);
    let goes_on_while_below = code.function.blocks[inner.latch.index()].successors[0] == inner.header;
    let lands = step > 0 && (0..bound).contains(&start) && (bound - start) % step == 0;
    (goes_on_while_below && lands).then(|| code.function[test].op = Op::ICmp(IntPredicate::Ne, Ty::I64))
}

/// `test` is an equality, and comes just before the terminator of `block`.
fn rewrite_test(
    code: &mut Editor,
    inner: &mut InnerLoop,
    variables: &[Variable],
    block: Block,
    test: Value,
) -> Option<()> {
    let side = code[test].args.iter().position(|&arg| inner.is_invariant(code, arg))?;
    let (bound, tested) = (code[test].args[side], code[test].args[1 - side]);
    let counter = *variables.iter().find(|variable| tested == variable.phi || tested == variable.next)?;
    let step = code.function.int(counter.step)?;
    let only_counts = code.uses[counter.phi.index()] + code.uses[counter.next.index()] == 3;
    let heir = inner.derived.iter().copied().find(|derived| {
        let stride = code.function.int(derived.variable.step).map_or(0, i64::unsigned_abs);
        derived.term.value == counter.phi && derived.is_walked && (1..=MAX_WALKED_STEP).contains(&stride)
    });
    // Scaling drops the top bits of the distance to the bound, so it is sound only if the loop must reach that bound.
    let leaves_only_here = || {
        let leaves = |from: Block| code.function.blocks[from.index()].successors.iter().any(|&to| !inner.contains(to));
        let is_call = |value: Value| matches!(code[value].op, Op::Call(_));
        let on_equality = usize::from(matches!(code[test].op, Op::ICmp(IntPredicate::Ne, _)));
        !inner.contains(code.function.blocks[block.index()].successors[on_equality])
            && inner.blocks.iter().all(|&(other, _)| other == block || !leaves(other))
            && !inner.insts(code).any(is_call)
    };
    let heir = heir.filter(|_| only_counts && leaves_only_here());
    let variable = heir.map_or(counter, |heir| heir.variable);
    let tests_next = block == inner.latch && code.home(variable.next) == block;
    if heir.is_none() && (tested == counter.next || !tests_next) {
        return None;
    }
    let trips_later = i64::from(tests_next) - i64::from(tested == counter.next);
    let mut bound = inner.setup.offset(code, bound, step.wrapping_mul(trips_later));
    if let Some(heir) = heir {
        let distance = inner.setup.term(code, Term { value: bound, ..heir.term });
        bound = inner.setup.add(code, heir.base, distance);
    }
    code.function[test].args = [if tests_next { variable.next } else { variable.phi }, bound][..].into();
    code.is_stale = true;
    Some(())
}
