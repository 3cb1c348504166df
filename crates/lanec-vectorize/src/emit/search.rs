//! Lets a loop that may leave early skip the trips in which it won't.
//!
//! After each scalar trip, vector code looks ahead for the first trip that leaves, and the scalar loop goes on there.
//! It reads only the pages that the scalar trips have read, so it can't fault, whatever the loop's bound says.

use super::trip::{Fresh, Trip};
use super::{Scene, enter_from};
use crate::counters::TripNumbers;
use crate::lanes::{Phrases, Values};
use crate::plan::Plan;
use crate::survey::groups::{PAGE_BYTES, Pattern};
use lanec_ir::{BinaryOp, Body, Builder, CastOp, Flags, IntPredicate, Intrinsic, Op, Type, Value};
use lanec_loops::{Bindings, split_edge};

pub fn write(body: &mut Body, scene: &Scene, plan: &Plan, trips: &TripNumbers) {
    let anatomy = &plan.survey.anatomy;
    let (id, own) = (anatomy.id, &scene.nest[anatomy.id]);
    let Some(latch) = own.latch else { return };
    let lanes = plan.routes[0].lanes;
    let entry = split_edge(body, latch, own.header);
    body[entry].insts.pop();
    let back = body.add_block();
    let mut builder = Builder::new(body, entry);

    let done = builder.plus(trips.trip(id), 1);
    let room = room(&mut builder, scene, plan, trips);
    let limit = builder.binary(BinaryOp::Add, Flags::empty(), done, room);
    let last = anatomy.exits.last.as_ref().map(|last| scene.expander(trips).number(&mut builder, last));
    let bound = last.map_or(limit, |last| builder.least(limit, last));
    let is_long = builder.at_least(limit, lanes);
    let has_more = builder.icmp(IntPredicate::Ult, done, bound);
    let may_skip = builder.binary(BinaryOp::And, Flags::empty(), is_long, has_more);
    let mut arrivals = vec![(builder.require(may_skip, back), Values::from_slice(&[done]))];

    // The last vector of a page goes back over trips that are known to stay.
    let latest = builder.plus(limit, -i64::from(lanes));
    let (header, phis) = builder.open_loop(&[done]);
    let first = builder.least(phis[0], latest);
    let leaving = leaving_lanes(Trip::new(&mut builder, scene, plan, trips.with(id, first), lanes, Fresh::All));
    let any = builder.any(leaving);
    let (found, stays) = (builder.body.add_block(), builder.body.add_block());
    builder.branch(any, found, stays);
    builder.block = stays;
    let next = builder.plus(phis[0], lanes.into());
    let again = builder.icmp(IntPredicate::Ult, next, bound);
    builder.close_loop(header, &phis, &[next], again);
    builder.jump(back);
    arrivals.push((builder.block, Values::from_slice(&[bound])));

    builder.block = found;
    let bits = builder.cast(CastOp::Bitcast, leaving, Type::int(lanes as u16));
    let args = [builder.resize(bits, 64, CastOp::ZExt), builder.bits(Type::I1, 0)];
    let lane = builder.intrinsic(Intrinsic::Cttz, Type::I64, Flags::empty(), &args);
    let trip = builder.binary(BinaryOp::Add, Flags::empty(), first, lane);
    arrivals.push((found, Values::from_slice(&[builder.least(trip, bound)])));
    builder.jump(back);

    let resumed = trips.with(id, builder.join(back, &arrivals)[0]);
    for phi in own.phis(builder.body).collect::<Values>() {
        let ty = builder.ty(phi);
        let next = anatomy
            .carried
            .counters
            .get(&phi)
            .map_or(resumed.trip(id), |counted| scene.expander(&resumed).value(&mut builder, &counted.number, ty));
        enter_from(builder.body, [(phi, next)].into_iter(), [entry, back]);
    }
    builder.jump(own.header);
}

/// How many more trips read only the pages that this one did.
fn room(builder: &mut Builder, scene: &Scene, plan: &Plan, trips: &TripNumbers) -> Value {
    let moving = plan.survey.groups.list.iter().filter(|group| matches!(group.pattern, Pattern::Consecutive { .. }));
    let mut room = None;
    for group in moving {
        let bytes = group.ty.bits() / 8;
        let last_byte = scene.expander(trips).address(builder, &group.address.clone().plus(bytes as i64 - 1));
        let last_byte = builder.cast(CastOp::PtrToInt, last_byte, Type::I64);
        let [page_end, size] = [PAGE_BYTES as u64 - 1, bytes].map(|number| builder.bits(Type::I64, number));
        let place = builder.binary(BinaryOp::And, Flags::empty(), last_byte, page_end);
        let left = builder.binary(BinaryOp::Xor, Flags::empty(), place, page_end);
        let own = builder.binary(BinaryOp::UDiv, Flags::empty(), left, size);
        room = Some(room.map_or(own, |room| builder.least(room, own)));
    }
    room.expect("a search reads consecutive memory")
}

fn leaving_lanes(mut trip: Trip) -> Value {
    trip.steps();
    let anatomy = trip.anatomy;
    let exits =
        anatomy.exits.early.iter().filter_map(|exit| trip.live_lanes(anatomy.masks.of_arrival(exit.from, exit.to)));
    let exits: Values = exits.collect();
    let leaving =
        exits.into_iter().reduce(|all, own| trip.builder.either(all, own)).expect("a search has an early exit");
    // Lanes beyond the first that leaves may have read what was never written.
    trip.builder.emit(Op::Freeze, trip.ty(leaving), Flags::empty(), &[leaving])
}
