//! Does several trips of a small loop that stays scalar in each of a new one, to save its counting and branching.
//!
//! The old loop follows, and always has at least the last trip left.

use crate::bins::Bins;
use crate::counters::TripNumbers;
use crate::emit::Scene;
use crate::emit::memory::ACCESS;
use crate::facts::Facts;
use crate::lanes::{Phrases, Values};
use crate::plan;
use crate::survey::carried::Cycle;
use crate::survey::exits::{Exits, by_trip};
use lanec_ir::{BinaryOp, Block, Body, Builder, Inst, IntPredicate, Op, Type, Value};
use lanec_loops::{Atom, Conditions, Evolution, LoopId, Polynomial, split_address};
use rustc_hash::FxHashMap;

/// The most instructions that a loop may become because it asks to be unrolled.
const MAX_ASKED_SIZE: usize = 2000;

pub struct Copying {
    pub id: LoopId,
    copies: u32,
    /// The number of the last trip.
    last: Polynomial,
    conditions: Conditions,
    cycles: Vec<Cycle>,
    /// The counters, and the addresses of loads and stores, as functions of the trip's number.
    numbers: FxHashMap<Value, Polynomial>,
    bins: Option<Bins>,
}

impl Copying {
    pub fn describe(&self) -> String {
        let bins = if self.bins.is_some() { ", with the elements that they take in turn in registers" } else { "" };
        format!("\nunrolled: {} trips at a time{bins}", self.copies)
    }
}

pub fn plan(facts: &Facts, evolution: &mut Evolution, id: LoopId) -> Option<Copying> {
    let (body, own) = (facts.body, &facts.nest[id]);
    let hints = facts.hints(id);
    if !facts.nest.has_acyclic_trips(id) || hints.is_vectorized || hints.unroll == Some(false) {
        return None;
    }
    let asked = hints.unroll_count.filter(|&count| own.size(body).saturating_mul(count as usize) <= MAX_ASKED_SIZE);
    let copies = asked.unwrap_or_else(|| plan::scalar_copies(facts, id));
    let may_have_bins = asked.is_none() && own.insts(body).any(|inst| body[inst].op == Op::Binary(BinaryOp::And));
    if copies < 2 && !may_have_bins {
        return None;
    }
    let is_plain = |inst: Value| {
        !matches!(body[inst].op, Op::Alloca { .. } | Op::Switch(_)) && !body[inst].op.properties().may_stop()
    };
    let exits = Exits::new(facts, evolution, id)
        .ok()
        .filter(|exits| exits.early.is_empty() && own.insts(body).all(is_plain))?;
    let last = exits.last?;
    let streams = evolution.streams(id, &facts.aliases);
    let are_linear = streams.assumptions.iter().all(|assumption| assumption.bits >= 32);
    let bins = if may_have_bins && are_linear { Bins::find(facts, evolution, id, &streams, &last) } else { None };
    let copies = bins.as_ref().map_or(copies, |bins| bins.addresses.len() as u32);
    if copies < 2 || last.as_constant().is_some_and(|last| last as u64 <= 4 * u64::from(copies)) {
        return None;
    }

    let mut numbers = FxHashMap::default();
    let mut cycles = Vec::new();
    for phi in own.phis(body) {
        let (start, next) = own.start_and_next(body, phi)?;
        cycles.push(Cycle { phi, start, next });
        numbers.extend(evolution.counter(phi).and_then(|_| by_trip(evolution, id, phi)).map(|number| (phi, number)));
    }
    if are_linear {
        for stream in &streams.list {
            let address = streams.address(stream);
            let is_linear = address.atoms().all(|atom| atom == Atom::Trip(id) || evolution.is_invariant_atom(id, atom));
            numbers.extend((is_linear && split_address(body, &address).is_some()).then_some((stream.inst, address)));
        }
    }
    let mut conditions = bins.as_ref().map(|bins| bins.conditions.clone()).unwrap_or_default();
    let mut wraps =
        exits.assumptions.iter().chain(streams.assumptions.iter().filter(|assumption| assumption.bits >= 32));
    wraps.all(|assumption| conditions.require(evolution.condition_for(assumption, &last))).then_some(Copying {
        id,
        copies,
        last,
        conditions,
        cycles,
        numbers,
        bins,
    })
}

/// Gives the new loop's header.
pub fn write(body: &mut Body, scene: &Scene, plan: &Copying, outside: &TripNumbers) -> Block {
    let own = &scene.nest[plan.id];
    let preheader = own.preheader.expect("a counted loop has a preheader");
    let resumption = body.add_block();
    body[preheader].insts.pop();
    let mut builder = Builder::new(body, preheader);
    let last = scene.expander(outside).number(&mut builder, &plan.last);
    let holds = scene.expander(outside).all(&mut builder, &plan.conditions);
    let is_long = builder.at_least(last, plan.copies);
    let applies = builder.both(Some(holds), Some(is_long)).unwrap_or(is_long);
    let starts: Values = plan.cycles.iter().map(|cycle| cycle.start).collect();
    let skipping = builder.require(applies, resumption);

    let latest = builder.plus(last, -i64::from(plan.copies));
    let mut state = starts.clone();
    state.push(builder.bits(Type::I64, 0));
    let mut places = Values::new();
    if let Some(bins) = &plan.bins {
        places.extend(bins.addresses.iter().map(|address| scene.expander(outside).address(&mut builder, address)));
        state.extend(places.iter().map(|&place| builder.load(bins.ty, place, ACCESS)));
    }
    let (header, phis) = builder.open_loop(&state);
    let done = phis[starts.len()];
    let mut bins: Values = phis[starts.len() + 1..].into();
    state = phis[..starts.len()].into();
    for copy in 0..plan.copies {
        let trips = outside.with(plan.id, builder.plus(done, copy.into()));
        state = trip(&mut builder, scene, plan, &trips, &state, bins.get_mut(copy as usize));
    }
    let next = builder.plus(done, plan.copies.into());
    let again = builder.icmp(IntPredicate::Ule, next, latest);
    let nexts: Values = state.iter().chain([&next]).chain(&bins).copied().collect();
    builder.close_loop(header, &phis, &nexts, again);
    for (&bin, &place) in bins.iter().zip(&places) {
        builder.store(bin, place, ACCESS);
    }

    let state = with_counters(&mut builder, scene, plan, &outside.with(plan.id, next), &state);
    builder.jump(resumption);
    let resumed = builder.join(resumption, &[(builder.block, state), (skipping, starts)]);
    builder.jump(own.header);
    crate::emit::enter_from(body, plan.cycles.iter().map(|cycle| cycle.phi).zip(resumed), [preheader, resumption]);
    header
}

/// The values of the phis, with those of counters made from the trip's number.
fn with_counters(builder: &mut Builder, scene: &Scene, plan: &Copying, trips: &TripNumbers, state: &[Value]) -> Values {
    let value = |(cycle, &carried): (&Cycle, &Value)| match plan.numbers.get(&cycle.phi) {
        Some(number) => scene.expander(trips).value(builder, number, builder.ty(carried)),
        None => carried,
    };
    plan.cycles.iter().zip(state).map(value).collect()
}

/// Takes the values of the phis, and gives those for the next trip. No exit is taken. `bin` holds this trip's bin.
fn trip(
    builder: &mut Builder,
    scene: &Scene,
    plan: &Copying,
    trips: &TripNumbers,
    state: &[Value],
    mut bin: Option<&mut Value>,
) -> Values {
    let own = &scene.nest[plan.id];
    let state = with_counters(builder, scene, plan, trips, state);
    let mut values: FxHashMap<Value, Value> = plan.cycles.iter().map(|cycle| cycle.phi).zip(state).collect();
    let mut blocks: FxHashMap<Block, Block> =
        own.blocks[1..].iter().map(|&block| (block, builder.body.add_block())).collect();
    blocks.insert(own.header, builder.block);
    for &block in &own.blocks {
        builder.block = blocks[&block];
        for original in builder.body[block].insts.clone() {
            let mut inst = lanec_simplify::duplicate(&builder.body[original]);
            inst.args.iter_mut().for_each(|arg| *arg = values.get(arg).copied().unwrap_or(*arg));
            let is_bin = plan.bins.as_ref().is_some_and(|bins| bins.accesses.contains(&original));
            if let Some(bin) = bin.as_deref_mut().filter(|_| is_bin) {
                match inst.op {
                    Op::Store(_) => *bin = inst.args[0],
                    _ => drop(values.insert(original, *bin)),
                }
                continue;
            }
            match &mut inst.op {
                Op::Phi(_) if block == own.header => continue,
                Op::Phi(sources) => sources.iter_mut().for_each(|source| *source = blocks[source]),
                Op::Jump(_) | Op::Branch(_) if Some(block) == own.latch => continue,
                Op::Jump(_) | Op::Branch(_) => inst = within_trip(inst, &blocks),
                _ => {
                    if let (Some(address), Some(last)) = (plan.numbers.get(&original), inst.args.last_mut()) {
                        *last = scene.expander(trips).address(builder, address);
                    }
                }
            }
            let copy = builder.body.add(inst);
            builder.body[builder.block].insts.push(copy);
            values.insert(original, copy);
        }
    }
    builder.block = own.latch.map_or(builder.block, |latch| blocks[&latch]);
    plan.cycles.iter().map(|cycle| values.get(&cycle.next).copied().unwrap_or(cycle.next)).collect()
}

fn within_trip(mut branch: Inst, blocks: &FxHashMap<Block, Block>) -> Inst {
    let inside: Vec<Block> = branch.op.successors().iter().filter_map(|to| blocks.get(to).copied()).collect();
    if let [only] = inside[..] {
        return Inst::new(Op::Jump(only), Type::Void, &[]);
    }
    branch.op.successors_mut().copy_from_slice(&inside);
    branch
}
