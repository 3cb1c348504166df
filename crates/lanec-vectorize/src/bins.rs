//! Finds a few elements that a loop's trips take in turn, as in `sum[i % 4] += x[i]`.
//!
//! With one copy of a trip for each, they stay in registers, and no trip waits for a store of an earlier one.

use crate::facts::Facts;
use crate::survey::exits::by_trip;
use lanec_ir::{BinaryOp, Op, Type, Value};
use lanec_loops::alias::is_volatile;
use lanec_loops::{Atom, Conditions, Evolution, LoopId, Polynomial, Streams, split_address};

/// More would not fit the registers.
const MAX_BINS: u64 = 8;
const MAX_INSTRUCTIONS: usize = 64;

pub struct Bins {
    /// The address of the bin that each copy of a trip takes.
    pub addresses: Vec<Polynomial>,
    pub ty: Type,
    pub accesses: Vec<Value>,
    /// These say that nothing else in the loop touches them.
    pub conditions: Conditions,
}

impl Bins {
    /// `last` is the number of the last trip. The caller sees to the assumptions of the streams.
    pub fn find(
        facts: &Facts,
        evolution: &mut Evolution,
        id: LoopId,
        streams: &Streams,
        last: &Polynomial,
    ) -> Option<Self> {
        let (body, own) = (facts.body, &facts.nest[id]);
        let is_seen = |inst: Value| match body[inst].op {
            Op::Load(_) | Op::Store(_) => !is_volatile(body, inst),
            ref op => !op.properties().reads_memory() && !op.properties().writes_memory(),
        };
        if own.blocks.len() > 1 || own.size(body) > MAX_INSTRUCTIONS || !own.insts(body).all(is_seen) {
            return None;
        }
        let mut stores = streams.list.iter().filter(|stream| stream.is_write && !stream.ty.is_vector());
        let (store, addresses) = stores.find_map(|store| {
            let addresses = in_turn(evolution, id, &streams.address(store), store.bytes)?;
            Some((store, addresses))
        })?;
        let members = || streams.members(store.family);
        if members().any(|member| member.offset != store.offset || member.ty != store.ty) {
            return None;
        }
        let mut conditions = Conditions::default();
        for other in (0..streams.families.len()).filter(|&other| other != store.family) {
            let may_overlap = members().any(|own| {
                streams.members(other).any(|other| facts.aliases.may_overlap(&own.location, &other.location))
            });
            if may_overlap {
                let [own, other] =
                    [store.family, other].map(|family| evolution.extent(id, last, streams, family, &facts.ranges));
                if !own?.apart_from(&other?).into_iter().all(|condition| conditions.require(condition)) {
                    return None;
                }
            }
        }
        Some(Self { addresses, ty: store.ty, accesses: members().map(|member| member.inst).collect(), conditions })
    }
}

/// The addresses of the first trips, if they differ and then repeat for ever.
fn in_turn(evolution: &mut Evolution, id: LoopId, address: &Polynomial, bytes: i64) -> Option<Vec<Polynomial>> {
    let body = evolution.body;
    let atom @ Atom::Value(index, _) = address.atoms().find(|&atom| !evolution.is_invariant_atom(id, atom))? else {
        return None;
    };
    let (Op::Binary(BinaryOp::And), &[counter, mask]) = (&body[index].op, &body[index].args[..]) else { return None };
    let mask = body.splat(mask).filter(|&mask| (1..MAX_BINS).contains(&mask) && (mask + 1).is_power_of_two())? as i64;
    let (base, scale) = address.split(atom);
    let scale = scale.as_constant().filter(|&scale| scale >= bytes)?;
    let (start, step) = by_trip(evolution, id, counter)?.split(Atom::Trip(id));
    let start = start.as_constant()?;
    let step = step.as_constant().filter(|step| step & 1 == 1)?;
    let is_plain =
        body[index].ty.bits() >= 8 && evolution.is_invariant(id, &base) && split_address(body, &base).is_some();
    let of_trip = |trip: i64| base.clone().plus(scale.wrapping_mul(start.wrapping_add(step.wrapping_mul(trip)) & mask));
    is_plain.then(|| (0..=mask).map(of_trip).collect())
}
