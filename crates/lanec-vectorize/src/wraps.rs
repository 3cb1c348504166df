//! Cuts a loop over a ring into stretches in which its index doesn't wrap.
//!
//! A new loop around it starts each stretch, so the check that vector code makes always passes.

use crate::counters::TripNumbers;
use crate::emit::{Scene, enter_from};
use crate::lanes::{Phrases, Values};
use crate::plan::Plan;
use lanec_ir::{BinaryOp, Body, Builder, Flags, Inst, IntPredicate, Op, Type};
use lanec_loops::{Atom, Evolution, LoopId, NoWrap, Polynomial, split_edge};

pub struct Ring {
    id: LoopId,
    /// How many more trips can follow one before an index wraps, as a function of that one's number.
    room: Polynomial,
}

/// An index of 32 bits wraps too seldom to be worth it.
pub fn ring(evolution: &mut Evolution, plan: &Plan) -> Option<Ring> {
    let anatomy = &plan.survey.anatomy;
    let own = &evolution.nest[anatomy.id];
    if !own.is_innermost() || own.sole_exit().is_none() || !anatomy.exits.assumptions.is_empty() {
        return None;
    }
    let mut room = None;
    for assumption in anatomy.streams.assumptions.iter().filter(|assumption| assumption.bits < 32) {
        let now = Polynomial::from(Atom::Trip(anatomy.id)).scaled(assumption.step) + &assumption.start;
        let start = evolution.derivations.wrapped(now, assumption.bits, assumption.extension);
        let own = evolution.condition_for(&NoWrap { start, ..assumption.clone() }, &0.into()).large;
        room = Some(room.map_or(own.clone(), |room| evolution.derivations.least(room, own)));
    }
    Some(Ring { id: anatomy.id, room: room? })
}

pub fn cut_into_stretches(body: &mut Body, scene: &Scene, rings: &[Ring]) {
    let mut counters = TripNumbers::default();
    for Ring { id, room } in rings {
        let own = &scene.nest[*id];
        let (Some(preheader), Some(latch)) = (own.preheader, own.latch) else { continue };
        counters.provide(body, scene.nest, own.parent);
        let phis: Values = own.phis(body).collect();
        let (mut starts, mut nexts): (Values, Values) =
            phis.iter().filter_map(|&phi| own.start_and_next(body, phi)).unzip();
        let test = split_edge(body, latch, own.header);
        body[test].insts.pop();
        body[preheader].insts.pop();
        let end = body[*body[latch].insts.last().expect("a block ends in a terminator")].clone();

        let mut builder = Builder { body, block: preheader, at: end.at };
        let zero = builder.bits(Type::I64, 0);
        starts.push(zero);
        let (stretch, resumed) = builder.open_loop(&starts);
        let done = resumed[phis.len()];
        let room = scene.expander(&counters.around(scene.nest, *id).with(*id, done)).number(&mut builder, room);
        builder.jump(own.header);
        enter_from(builder.body, phis.iter().copied().zip(resumed.iter().copied()), [preheader, stretch]);

        let trip = builder.body.add(Inst::new(Op::Phi(vec![stretch]), Type::I64, &[zero]));
        builder.body[own.header].insts.insert(0, trip);
        builder.block = test;
        let trips = builder.plus(trip, 1);
        let has_room = builder.icmp(IntPredicate::Ne, trip, room);
        builder.close_loop(own.header, &[trip], &[trips], has_room);
        nexts.push(builder.binary(BinaryOp::Add, Flags::empty(), done, trips));
        resumed.iter().zip(nexts).for_each(|(&phi, next)| builder.add_incoming(phi, builder.block, next));
        builder.jump(stretch);
        let branch = *body[test].insts.last().expect("a block ends in a terminator");
        body[branch].notes = end.notes;
    }
}
