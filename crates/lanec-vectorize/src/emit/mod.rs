//! Writes the planned vector code in front of each scalar loop.
//!
//! The checks come first, and then each route. A route ends either at the loop's exit, or at the scalar loop, which
//! then goes on from where it stopped.

mod carried;
mod inner;
mod masks;
pub mod memory;
mod records;
mod scans;
mod search;
mod tables;
mod trip;
mod values;

use crate::counters::TripNumbers;
use crate::lanes::{Phrases, Values};
use crate::plan::{Plan, Route, Tail};
use crate::survey::exits::Ending;
use crate::survey::groups::Pattern;
use carried::Carrier;
use lanec_ir::{BinaryOp, Block, Body, Builder, Flags, Inst, IntPredicate, Op, Type, Types, Value};
use lanec_loops::{Atom, Condition, Derivations, Expander, LoopId, Nest, Polynomial, split_edge};
use rustc_hash::FxHashMap;
use trip::{Fresh, Trip};

/// What the plans refer to.
pub struct Scene<'a> {
    pub types: &'a Types,
    pub nest: &'a Nest,
    pub derivations: &'a Derivations,
}

impl Scene<'_> {
    pub fn expander<'a>(&'a self, bindings: &'a dyn lanec_loops::Bindings) -> Expander<'a> {
        Expander { nest: self.nest, derivations: self.derivations, bindings }
    }
}

/// For a value of a loop, the phi that stands for it after that loop.
type Results = FxHashMap<Value, (LoopId, Value)>;

pub fn emit(body: &mut Body, scene: &Scene, plans: &[Plan], mut counters: TripNumbers) {
    let nest = scene.nest;
    let mut results = Results::default();
    for plan in plans {
        let id = plan.survey.anatomy.id;
        let is_search = matches!(plan.survey.ending, Ending::Search);
        counters.provide(body, nest, if is_search { Some(id) } else { nest[id].parent });
        let trips = counters.around(nest, id);
        match plan.survey.ending.trips() {
            Some(count) => Writer::write(body, scene, plan, trips, count, &mut results),
            None => search::write(body, scene, plan, &trips),
        }
    }
    for block in body.block_ids().filter(|_| !results.is_empty()) {
        for position in 0..body[block].insts.len() {
            let inst = body[block].insts[position];
            for arg in &mut body[inst].args {
                if let Some(&(_, phi)) = results.get(arg).filter(|&&(id, phi)| phi != inst && !nest.contains(id, block))
                {
                    *arg = phi;
                }
            }
        }
    }
}

/// Gives each of a header's phis this value from a new block, in place of what it had from an old one.
pub fn enter_from(body: &mut Body, values: impl Iterator<Item = (Value, Value)>, [old, new]: [Block; 2]) {
    for (phi, value) in values {
        let Inst { op: Op::Phi(sources), args, .. } = &mut body[phi] else { continue };
        let edge = usize::from(sources[1] == old);
        sources[edge] = new;
        args[edge] = value;
    }
}

struct Writer<'a> {
    builder: Builder<'a>,
    scene: &'a Scene<'a>,
    plan: &'a Plan,
    trips: TripNumbers,
    /// How many trips vector code may do.
    count: Value,
    /// Where the scalar loop takes over, and the values of its phis on each way there.
    resumption: Block,
    resumptions: Vec<(Block, Values)>,
    /// The phis after the loop, for its values that are used there.
    exit: Option<(Block, Vec<(Value, Value)>)>,
}

impl<'a> Writer<'a> {
    fn write(
        body: &'a mut Body,
        scene: &'a Scene,
        plan: &'a Plan,
        trips: TripNumbers,
        count: &Polynomial,
        results: &mut Results,
    ) {
        let (anatomy, nest) = (&plan.survey.anatomy, scene.nest);
        let Some(preheader) = nest[anatomy.id].preheader else { return };
        let exit = join_results(body, nest, plan, results);
        let resumption = body.add_block();
        body[preheader].insts.pop();
        let at = crate::facts::back_branch(body, nest, anatomy.id)
            .map_or(lanec_ir::Position::NONE, |branch| body[branch].at);
        let mut builder = Builder { body, block: preheader, at };
        let count = scene.expander(&trips).number(&mut builder, count);
        let mut writer = Self { builder, scene, plan, trips, count, resumption, resumptions: Vec::new(), exit };

        let starts: Values = anatomy.carried.cycles.iter().map(|cycle| cycle.start).collect();
        if !plan.survey.conditions.is_empty() {
            let holds = scene.expander(&writer.trips).all(&mut writer.builder, &plan.survey.conditions);
            writer.resumptions.push((writer.builder.require(holds, resumption), starts.clone()));
        }
        if nest[anatomy.id].parent.is_some() && nest[anatomy.id].is_innermost() {
            writer.start_rows();
        }
        for &route in &plan.routes {
            let next = writer.builder.body.add_block();
            let applies = writer.applies(route.lanes, if route.tail == Tail::Masked { 1 } else { route.lanes });
            writer.builder.require(applies, next);
            writer.route(route);
            writer.builder.block = next;
        }
        writer.resume(starts);

        let phis = writer.builder.join(resumption, &writer.resumptions);
        writer.builder.jump(nest[anatomy.id].header);
        let starts = anatomy.carried.cycles.iter().map(|cycle| cycle.phi).zip(phis);
        enter_from(writer.builder.body, starts, [preheader, resumption]);
    }

    /// Works out where each row starts. Folding then lets every stage of every route share that.
    fn start_rows(&mut self) {
        let Scene { nest, derivations, .. } = self.scene;
        let id = self.plan.survey.anatomy.id;
        let mut is_unknown = |atom| match atom {
            Atom::Value(value, _) => !nest.is_invariant(id, value),
            _ => atom == Atom::Trip(id),
        };
        for group in &self.plan.survey.groups.list {
            let (start, _) = group.address.split(Atom::Trip(id));
            let is_run = matches!(group.pattern, Pattern::Consecutive { .. } | Pattern::Interleaved { .. });
            if is_run && !derivations.any(&start, &mut is_unknown) {
                self.scene.expander(&self.trips).address(&mut self.builder, &start);
            }
        }
    }

    fn resume(&mut self, values: Values) {
        self.builder.jump(self.resumption);
        self.resumptions.push((self.builder.block, values));
    }

    /// Whether there are enough trips, and so many may run side by side.
    fn applies(&mut self, lanes: u32, least_trips: u32) -> Value {
        let windows: Vec<Condition> =
            self.plan.survey.dependences.windows.iter().map(|window| window.condition(lanes)).collect();
        let is_long = self.builder.at_least(self.count, least_trips);
        let is_clear = (!windows.is_empty()).then(|| self.scene.expander(&self.trips).all(&mut self.builder, &windows));
        self.builder.both(is_clear, Some(is_long)).unwrap_or(is_long)
    }

    fn carrier(&mut self) -> Carrier<'_, 'a> {
        Carrier {
            builder: &mut self.builder,
            scene: self.scene,
            anatomy: &self.plan.survey.anatomy,
            trips: &self.trips,
        }
    }

    /// The state of a route is the number of trips done, followed by the carried vectors.
    fn first_state(&mut self, lanes: u32) -> Values {
        let mut state = self.carrier().begin(lanes);
        state.insert(0, self.builder.bits(Type::I64, 0));
        state
    }

    fn route(&mut self, route: Route) {
        let mut state = self.first_state(route.lanes);
        if let Some(main) = route.main {
            let applies = Some(self.applies(main, main));
            state = self.if_so(applies, state, |writer, _| {
                let state = writer.first_state(main);
                let wide = writer.stage(main, Tail::Scalar, &state);
                let mut state = writer.carrier().narrow(&wide[1..], main, route.lanes);
                state.insert(0, wide[0]);
                state
            });
        }
        let tail = if route.has_last_apart { Tail::Scalar } else { route.tail };
        let is_sure = route.main.is_none() && (tail == route.tail || route.tail == Tail::Overlapped);
        let has_more = (!is_sure).then(|| self.has_more(route.lanes, tail, state[0]));
        state = self.if_so(has_more, state, |writer, state| writer.stage(route.lanes, tail, state));
        if route.has_last_apart {
            // In this form, the last vector's place and mask can leave the loops around.
            let whole = self.builder.bits(Type::I64, u64::from(route.lanes).wrapping_neg());
            state[0] = self.builder.binary(BinaryOp::And, Flags::empty(), self.count, whole);
            let has_more = self.builder.icmp(IntPredicate::Ne, state[0], self.count);
            state = self.if_so(Some(has_more), state, |writer, state| writer.trip(route.lanes, route.tail, state));
        }
        let values = self.carrier().end(&state[1..], route.lanes);
        let divides = self.builder.body.splat(self.count).is_some_and(|count| count.is_multiple_of(route.lanes.into()));
        self.finish(if route.tail == Tail::Scalar && !divides { state[0] } else { self.count }, values);
    }

    fn if_so(
        &mut self,
        condition: Option<Value>,
        state: Values,
        write: impl FnOnce(&mut Self, &[Value]) -> Values,
    ) -> Values {
        let Some(condition) = condition else { return write(self, &state) };
        let after = self.builder.body.add_block();
        let skipping = self.builder.require(condition, after);
        let changed = write(self, &state);
        self.builder.jump(after);
        self.builder.join(after, &[(self.builder.block, changed), (skipping, state)])
    }

    fn has_more(&mut self, lanes: u32, tail: Tail, done: Value) -> Value {
        if tail != Tail::Scalar {
            return self.builder.icmp(IntPredicate::Ult, done, self.count);
        }
        let last = self.builder.plus(self.count, -i64::from(lanes));
        self.builder.icmp(IntPredicate::Sle, done, last)
    }

    /// A loop of vector trips, which runs at least once.
    fn stage(&mut self, lanes: u32, tail: Tail, state: &[Value]) -> Values {
        let (header, phis) = self.builder.open_loop(state);
        let nexts = self.trip(lanes, tail, &phis);
        let again = self.has_more(lanes, tail, nexts[0]);
        self.builder.close_loop(header, &phis, &nexts, again);
        nexts
    }

    fn trip(&mut self, lanes: u32, tail: Tail, state: &[Value]) -> Values {
        let done = state[0];
        let (first, fresh) = match tail {
            Tail::Scalar => (done, Fresh::All),
            Tail::Masked => (done, Fresh::Below(self.count)),
            Tail::Overlapped => {
                let last = self.builder.plus(self.count, -i64::from(lanes));
                (self.builder.least(done, last), Fresh::From(done))
            }
        };
        let trips = self.trips.with(self.plan.survey.anatomy.id, first);
        let mut nexts = Trip::new(&mut self.builder, self.scene, self.plan, trips, lanes, fresh).run(&state[1..]);
        nexts.insert(0, self.builder.plus(done, lanes.into()));
        nexts
    }

    /// Leaves the loop if these are all its trips. `values` has what is carried, by its phis.
    fn finish(&mut self, done: Value, values: FxHashMap<Value, Value>) {
        let (scene, survey) = (self.scene, &self.plan.survey);
        let (id, carried) = (survey.anatomy.id, &survey.anatomy.carried);
        if let (Some((exit, phis)), Ending::Whole { results, .. }) = (self.exit.clone(), &survey.ending) {
            let unfinished = (done != self.count).then(|| {
                let unfinished = self.builder.body.add_block();
                let is_done = self.builder.icmp(IntPredicate::Eq, done, self.count);
                self.builder.require(is_done, unfinished);
                unfinished
            });
            let last = self.trips.with(id, self.builder.plus(done, -1));
            for (original, phi) in phis {
                let ty = self.builder.ty(phi);
                let value = match results.iter().find(|(own, _)| *own == original) {
                    Some((_, number)) => scene.expander(&last).value(&mut self.builder, number, ty),
                    None => values[&carried.phi_before(original).expect("any other result is carried")],
                };
                self.builder.add_incoming(phi, self.builder.block, value);
            }
            self.builder.jump(exit);
            let Some(unfinished) = unfinished else { return };
            self.builder.block = unfinished;
        }
        let next = self.trips.with(id, done);
        let resumed = carried.cycles.iter().map(|cycle| match carried.counters.get(&cycle.phi) {
            Some(counted) => {
                let ty = self.builder.ty(cycle.phi);
                scene.expander(&next).value(&mut self.builder, &counted.number, ty)
            }
            None => values[&cycle.phi],
        });
        let resumed = resumed.collect();
        self.resume(resumed);
    }
}

/// If vector code can finish the loop, puts a block on its exit, with a phi for each value that is used afterwards.
fn join_results(body: &mut Body, nest: &Nest, plan: &Plan, all: &mut Results) -> Option<(Block, Vec<(Value, Value)>)> {
    let id = plan.survey.anatomy.id;
    let exit = nest[id].sole_exit().filter(|_| matches!(plan.survey.ending, Ending::Whole { .. }))?;
    let block = split_edge(body, exit.from, exit.to);
    let join = |&value: &Value| {
        let phi = body.add(Inst::new(Op::Phi(vec![exit.from]), body[value].ty, &[value]));
        body[block].insts.insert(0, phi);
        all.insert(value, (id, phi));
        (value, phi)
    };
    Some((block, plan.live_outs[&id].iter().map(join).collect()))
}
