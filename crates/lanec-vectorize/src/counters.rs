//! Gives loops the trip numbers that polynomials are written in.

use lanec_ir::{BinaryOp, Body, Builder, Inst, Op, Type, Value};
use lanec_loops::{Bindings, LoopId, Nest};
use rustc_hash::FxHashMap;

/// For each of some loops, an `i64` that counts its trips. Those that stay unused are swept away later.
#[derive(Clone, Default)]
pub struct TripNumbers(FxHashMap<LoopId, Value>);

impl TripNumbers {
    /// Makes sure of a counter in this loop and in each around it.
    pub fn provide(&mut self, body: &mut Body, nest: &Nest, innermost: Option<LoopId>) {
        for id in nest.outward(innermost) {
            let (Some(preheader), Some(latch)) = (nest[id].preheader, nest[id].latch) else { continue };
            self.0.entry(id).or_insert_with(|| {
                let [zero, one] = [0, 1].map(|number| Builder::new(body, latch).bits(Type::I64, number));
                let phi = body.add(Inst::new(Op::Phi(vec![preheader, latch]), Type::I64, &[zero]));
                let next = body.add(Inst::new(Op::Binary(BinaryOp::Add), Type::I64, &[phi, one]));
                body[phi].args.push(next);
                body[nest[id].header].insts.insert(0, phi);
                let insts = &mut body[latch].insts;
                insts.insert(insts.len() - 1, next);
                phi
            });
        }
    }

    /// Those that code inside a loop can see.
    pub fn around(&self, nest: &Nest, id: LoopId) -> Self {
        Self(nest.outward(Some(id)).filter_map(|outer| Some((outer, *self.0.get(&outer)?))).collect())
    }

    pub fn set(&mut self, id: LoopId, trip: Value) {
        self.0.insert(id, trip);
    }

    pub fn with(&self, id: LoopId, trip: Value) -> Self {
        let mut numbers = self.clone();
        numbers.set(id, trip);
        numbers
    }
}

impl Bindings for TripNumbers {
    fn trip(&self, id: LoopId) -> Value {
        self.0[&id]
    }
}

/// The same, for code in which some of the original values have others in their place.
pub struct Substituted<'a> {
    pub trips: &'a TripNumbers,
    pub values: &'a FxHashMap<Value, Value>,
}

impl Bindings for Substituted<'_> {
    fn trip(&self, id: LoopId) -> Value {
        self.trips.trip(id)
    }

    fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }
}
