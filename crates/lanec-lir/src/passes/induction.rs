//! Strength reduction: makes each address that advances with a loop a register, or a base and a scaled index.
//!
//! Accesses whose addresses differ by a constant form a *stream*. On x86, streams share an index wherever its scaling
//! reaches. AArch64 can't add an index and an offset in one access, so there each stream gets a pointer.

use super::Editor;
use super::addresses::{redirect, rewrite_block, summed_address};
use super::inner_loop::{InnerLoop, Variable};
use super::sum::{Sum, Term, Terms};
use crate::{Class, Op, Value};

/// Registers that streams leave to the loop's other integers.
const SPARE_REGISTERS: u32 = 3;

/// A variable that equals `base + term`, where the term's value is another variable.
#[derive(Clone, Copy)]
pub(super) struct Derived {
    pub variable: Variable,
    pub base: Value,
    pub term: Term,
    /// Whether every trip reads or writes memory by it. It then can't come round to a value that it had before.
    pub is_walked: bool,
}

struct Stream {
    invariant: Terms,
    /// Its value is an induction variable.
    moving: Term,
    /// What the first access adds, if that is beyond the reach of an offset.
    bias: i64,
    is_walked: bool,
    /// The address is `base + index * scale`.
    route: Option<(Option<Value>, Value, i64)>,
}

struct Access {
    value: Value,
    stream: usize,
    constant: i64,
}

pub(super) fn reduce_strength(code: &mut Editor, inner: &mut InnerLoop) {
    let is_computed_inside = |access| summed_address(code, access).is_some_and(|at| !inner.is_invariant(code, at));
    if !inner.insts(code).any(is_computed_inside) {
        return;
    }
    let variables = inner.variables(code);
    let Some((mut streams, accesses)) = find_streams(code, inner, &variables) else { return };
    // Finest first, since a coarser stream may scale a finer one's index.
    let next = |streams: &[Stream]| {
        let waiting = (0..streams.len()).filter(|&stream| streams[stream].route.is_none());
        waiting.min_by_key(|&stream| streams[stream].moving.scale.unsigned_abs())
    };
    while let Some(stream) = next(&streams) {
        streams[stream].route = Some(choose_route(code, inner, &variables, &streams, stream));
    }
    let mut accesses = accesses.iter().peekable();
    for &(block, _) in &inner.blocks {
        rewrite_block(code, block, |code, sums, value| {
            let Some(access) = accesses.next_if(|access| access.value == value) else { return };
            let Some((base, index, scale)) = streams[access.stream].route else { return };
            let scaled = sums.scaled(code, index, scale);
            let address = base.map_or(scaled, |base| sums.add(code, base, scaled));
            redirect(code, sums, value, address, access.constant);
            code.is_stale = true;
        });
    }
}

/// `None` if there are more streams than registers.
fn find_streams(code: &Editor, inner: &InnerLoop, variables: &[Variable]) -> Option<(Vec<Stream>, Vec<Access>)> {
    let (mut streams, mut accesses) = (Vec::<Stream>::new(), Vec::new());
    let reach = if code.is_x86() { 1 << 29 } else { 256 };
    for &(block, is_on_every_trip) in &inner.blocks {
        for &value in code.insts(block) {
            let Some(address) = summed_address(code, value) else { continue };
            let Sum { terms: mut invariant, constant } =
                Sum::of(code, address, true, |value| !inner.is_invariant(code, value));
            let Some(position) = invariant.iter().position(|term| !inner.is_invariant(code, term.value)) else {
                continue;
            };
            let moving = invariant.remove(position);
            if !variables.iter().any(|variable| variable.phi == moving.value)
                || !invariant.iter().all(|term| inner.is_invariant(code, term.value))
            {
                continue;
            }
            let is_same = |known: &Stream| {
                let is_near = constant.wrapping_sub(known.bias).unsigned_abs() < reach.max(4096);
                known.moving == moving && known.invariant == invariant && is_near
            };
            let stream = streams.iter().position(is_same).unwrap_or_else(|| {
                let bias = if constant.unsigned_abs() < reach || invariant.is_empty() { 0 } else { constant };
                streams.push(Stream { invariant, moving, bias, is_walked: false, route: None });
                streams.len() - 1
            });
            if streams.len() as u32 + SPARE_REGISTERS > code.registers(Class::Int) {
                return None;
            }
            streams[stream].is_walked |= is_on_every_trip && matches!(code[value].op, Op::Load(_) | Op::Store(_));
            accesses.push(Access { value, stream, constant: constant.wrapping_sub(streams[stream].bias) });
        }
    }
    Some((streams, accesses))
}

/// The scaling by which x86 gets `wanted` from an index that holds `held`.
fn scaling(held: Term, wanted: Term) -> Option<i64> {
    let is_same_variable = (held.value, held.factor) == (wanted.value, wanted.factor);
    [1, 2, 4, 8].into_iter().find(|&scale| is_same_variable && held.scale.wrapping_mul(scale) == wanted.scale)
}

fn choose_route(
    code: &mut Editor,
    inner: &mut InnerLoop,
    variables: &[Variable],
    streams: &[Stream],
    number: usize,
) -> (Option<Value>, Value, i64) {
    let Stream { ref invariant, moving, bias, is_walked, .. } = streams[number];
    let source = *variables.iter().find(|variable| variable.phi == moving.value).expect("a stream follows a variable");
    let total = inner.setup.total(code, invariant);
    let base = inner.setup.offset(code, total, bias);
    let plain = Term { factor: None, scale: 1, ..moving };
    let is_pointer = moving == plain && code.function.int(source.start).is_none();
    if let Some(scale) = scaling(plain, moving).filter(|_| code.is_x86() || is_pointer) {
        return (Some(base), source.phi, scale);
    }
    let is_index = |derived: &&Derived| code.function.int(derived.base) == Some(0);
    if code.is_x86()
        && let Some((index, scale)) =
            inner.derived.iter().filter(is_index).find_map(|index| Some((index, scaling(index.term, moving)?)))
    {
        return (Some(base), index.variable.phi, scale);
    }
    let sharers = streams.iter().filter(|other| other.route.is_none() && scaling(moving, other.moving).is_some());
    let is_shared = code.is_x86() && sharers.count() > 1;
    let folded_base = if is_shared { code.int(0) } else { base };
    let first = inner.setup.term(code, Term { value: source.start, ..moving });
    let start = inner.setup.add(code, folded_base, first);
    let step = inner.setup.term(code, Term { value: source.step, ..moving });
    let variable = inner.add_variable(code, start, step);
    inner.derived.push(Derived { variable, base: folded_base, term: moving, is_walked });
    (is_shared.then_some(base), variable.phi, 1)
}
