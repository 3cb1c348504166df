//! Counts of 64 bits that become floats. Lanes of 32 convert far more readily, and nearly always hold them.

use super::Anatomy;
use super::exits::by_trip;
use crate::facts::Facts;
use lanec_ir::{CastOp, Op, Type, Value};
use lanec_loops::{Atom, Condition, Conditions, Evolution, Extension, NoWrap};

/// The conversions whose operands fit 32 bits with a sign, under the conditions that this adds.
pub fn of_small_counts(
    facts: &Facts,
    evolution: &mut Evolution,
    anatomy: &Anatomy,
    conditions: &mut Conditions,
) -> Vec<Value> {
    let (body, id) = (facts.body, anatomy.id);
    let Some(last) = anatomy.exits.last.as_ref().filter(|_| anatomy.exits.early.is_empty()) else { return Vec::new() };
    let mut require_small = |value: Value| {
        let (bits, extension, least) = match body[value].op {
            Op::Cast(CastOp::SiToFp) => (32, Extension::Sign, i32::MIN.into()),
            Op::Cast(CastOp::UiToFp) => (31, Extension::Zero, 0),
            _ => return None,
        };
        let count = Some(body[value].args[0]).filter(|&count| body[count].ty == Type::I64)?;
        let (start, step) = by_trip(evolution, id, count)?.split(Atom::Trip(id));
        let step = step.as_constant().filter(|&step| step != 0 && step.unsigned_abs() <= 1 << 8)?;
        let starts_inside = Condition::unsigned((i64::from(i32::MAX) - least).into(), start.clone().plus(-least));
        let needed = [starts_inside, evolution.condition_for(&NoWrap { start, step, bits, extension }, last)];
        let may_hold = needed.iter().all(|condition| condition.outcome() != Some(false));
        (may_hold && needed.into_iter().all(|condition| conditions.require(condition))).then_some(value)
    };
    facts.nest[id].insts(body).filter(|&value| anatomy.variance.varies(value)).filter_map(&mut require_small).collect()
}
