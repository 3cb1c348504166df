//! One vector trip, and the values that it has so far.

use super::Scene;
use super::inner::OpenLoop;
use crate::counters::{Substituted, TripNumbers};
use crate::facts::lane_bits;
use crate::lanes::{Phrases, Values, widened};
use crate::plan::Plan;
use crate::survey::masks::MaskId;
use crate::survey::{Anatomy, Step};
use lanec_ir::{BinaryOp, Builder, CastOp, Flags, IntPredicate, Scalar, Type, Value};
use lanec_loops::{Bindings, Polynomial};
use rustc_hash::FxHashMap;

/// Which lanes stand for trips that are still to be done.
#[derive(Clone, Copy)]
pub enum Fresh {
    All,
    /// Those from this trip on. The others were done before, so their memory is there.
    From(Value),
    /// Those before this trip. The others don't exist.
    Below(Value),
}

pub struct Trip<'a, 'b> {
    pub builder: &'a mut Builder<'b>,
    pub scene: &'a Scene<'a>,
    pub plan: &'a Plan,
    pub anatomy: &'a Anatomy,
    pub lanes: u32,
    /// The number of the first lane's trip is among these.
    pub trips: TripNumbers,
    /// The fresh lanes, unless all are.
    pub fresh: Option<Value>,
    /// Whether even the memory of the others must not be touched.
    pub is_cut_short: bool,
    /// The values that are the same in all lanes, and the others.
    pub scalars: FxHashMap<Value, Value>,
    pub vectors: FxHashMap<Value, Value>,
    pub masks: FxHashMap<MaskId, Option<Value>>,
    /// The consecutive loads whose memory nothing has written since, by their groups.
    pub unchanged: FxHashMap<Value, usize>,
    /// What recurrences had in the trip before, and the scalars of the lane-by-lane chain.
    pub previous: FxHashMap<Value, Value>,
    /// By their phis.
    pub float_totals: FxHashMap<Value, super::scans::FloatTotal>,
    /// The lanes' copies of each private array.
    pub slots: FxHashMap<Value, Value>,
    pub open: Vec<OpenLoop>,
}

impl<'a, 'b> Trip<'a, 'b> {
    pub fn new(
        builder: &'a mut Builder<'b>,
        scene: &'a Scene,
        plan: &'a Plan,
        trips: TripNumbers,
        lanes: u32,
        fresh: Fresh,
    ) -> Self {
        let anatomy = &plan.survey.anatomy;
        let first = trips.trip(anatomy.id);
        let bound = match fresh {
            Fresh::All => None,
            Fresh::From(done) => Some((IntPredicate::Sgt, done, -1)),
            Fresh::Below(count) => Some((IntPredicate::Slt, count, 0)),
        };
        let mask = bound.map(|(predicate, bound, bias)| {
            let mut edge = builder.binary(BinaryOp::Sub, Flags::empty(), bound, first);
            if predicate == IntPredicate::Slt {
                let all = builder.bits(Type::I64, lanes.into());
                edge = builder.least(edge, all);
            }
            let edge = builder.plus(edge, bias);
            let bits = plan.mask_bits.max(if lanes < 128 { 8 } else { 16 });
            let edge = builder.resize(edge, bits, CastOp::SExt);
            let edge = builder.repeat(edge, lanes);
            let places = builder.ramp(builder.ty(edge), 1);
            builder.icmp(predicate, places, edge)
        });
        Self {
            builder,
            scene,
            plan,
            anatomy,
            lanes,
            trips,
            fresh: mask,
            is_cut_short: matches!(fresh, Fresh::Below(_)),
            scalars: FxHashMap::default(),
            vectors: FxHashMap::default(),
            masks: FxHashMap::default(),
            unchanged: FxHashMap::default(),
            previous: FxHashMap::default(),
            float_totals: FxHashMap::default(),
            slots: FxHashMap::default(),
            open: Vec::new(),
        }
    }

    /// Takes the carried vectors, and gives those for the next trip.
    pub fn run(mut self, state: &[Value]) -> Values {
        self.take_state(state);
        self.steps();
        self.next_state(state)
    }

    pub fn steps(&mut self) {
        let steps = &self.plan.survey.steps;
        for (turn, &step) in steps.iter().enumerate() {
            match step {
                Step::Value(value) => self.compute(value),
                Step::Group(group) => self.access(group),
                Step::Mask(_) => {}
                Step::Serial => self.lane_after_lane(),
                Step::Enter(id) => self.enter(id, &steps[turn + 1..]),
                Step::Leave(id) => self.leave(id),
            }
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.builder.ty(value)
    }

    /// For a value that doesn't vary.
    pub fn scalar(&self, value: Value) -> Value {
        self.scalars.get(&value).copied().unwrap_or(value)
    }

    /// A scalar if the value is the same in all lanes.
    pub fn either_form(&mut self, value: Value) -> Value {
        if self.vectors.contains_key(&value) { self.vector(value) } else { self.scalar(value) }
    }

    /// In its own type.
    pub fn vector(&mut self, value: Value) -> Value {
        self.in_lanes_of(value, lane_bits(self.ty(value)))
    }

    /// An integer may be asked for in fewer bits than its own.
    pub fn in_lanes_of(&mut self, value: Value, bits: u32) -> Value {
        let Some(&held) = self.vectors.get(&value) else {
            let scalar = self.builder.resize(self.scalar(value), bits, CastOp::ZExt);
            // Loops of every width then share one register.
            let filling = self.plan.register_bits / bits.max(1);
            if bits == 1 || self.ty(scalar).is_vector() || self.lanes <= filling || !self.lanes.is_multiple_of(filling)
            {
                return self.builder.repeat(scalar, self.lanes);
            }
            let register = self.builder.repeat(scalar, filling);
            return self.builder.repeat(register, self.lanes / filling);
        };
        let is_natural = self.plan.survey.widths.get(value).is_some_and(|narrowed| narrowed.is_natural);
        let resized = self.builder.resize(held, bits, if is_natural { CastOp::ZExt } else { CastOp::SExt });
        if bits < lane_bits(self.ty(held)) {
            self.builder.body[resized].flags = self.plan.survey.widths.truncation_flags(value, bits);
        }
        resized
    }

    /// What one lane has of a value. What is still in memory is quicker to load again than to extract, and a
    /// shifted counter is quicker to compute.
    pub fn lane(&mut self, value: Value, lane: u32) -> Value {
        let ty = self.ty(value);
        if let Some(&group) = self.unchanged.get(&value) {
            let group = &self.plan.survey.groups.list[group];
            let address = self.address(&(group.step.clone().scaled(lane.into()) + &group.address));
            return self.builder.load(ty, address, super::memory::ACCESS);
        }
        let inst = self.builder.body[value].clone();
        if let (lanec_ir::Op::Binary(op @ (BinaryOp::LShr | BinaryOp::AShr)), &[counter, places]) =
            (inst.op, &inst.args[..])
            && let Some(counted) = self.anatomy.carried.counters.get(&counter)
            && self.builder.body.splat(places).is_some()
        {
            let count = self.number(&(counted.step.clone().scaled(lane.into()) + &counted.number), ty);
            return self.builder.binary(op, Flags::empty(), count, places);
        }
        let Some(&held) = self.vectors.get(&value) else { return self.scalar(value) };
        let own = if ty.is_vector() {
            self.builder.slice(held, lane * ty.lanes(), ty.lanes())
        } else {
            self.builder.extract(held, lane)
        };
        let is_natural = self.plan.survey.widths.get(value).is_some_and(|narrowed| narrowed.is_natural);
        self.builder.resize(own, lane_bits(ty), if is_natural { CastOp::ZExt } else { CastOp::SExt })
    }

    /// These are for polynomials that don't vary, apart from the trip's number, for which the first lane's stands.
    pub fn address(&mut self, address: &Polynomial) -> Value {
        self.number(address, Type::PTR)
    }

    pub fn number(&mut self, number: &Polynomial, ty: Type) -> Value {
        let bindings = Substituted { trips: &self.trips, values: &self.scalars };
        self.scene.expander(&bindings).value(self.builder, number, ty)
    }

    /// `lane * step` in each lane, in integers of this width.
    pub fn multiples(&mut self, step: &Polynomial, bits: u32) -> Value {
        let ty = Type::Scalar(Scalar::Int(bits as u16));
        let ramp = self.builder.ramp(widened(ty, self.lanes), step.as_constant().unwrap_or(1) as u64);
        if step.as_constant().is_some() {
            return ramp;
        }
        let step = self.number(step, ty);
        let step = self.builder.repeat(step, self.lanes);
        self.builder.binary(BinaryOp::Mul, Flags::empty(), ramp, step)
    }

    /// The value in each lane of something that moves by `step` on each trip.
    pub fn progression(&mut self, first: &Polynomial, step: &Polynomial, ty: Type) -> Value {
        let first = self.number(first, ty);
        let multiples = self.multiples(step, lane_bits(ty));
        if ty.is_pointer() {
            return self.builder.emit(
                lanec_ir::Op::Gep(Type::I8),
                widened(ty, self.lanes),
                Flags::empty(),
                &[first, multiples],
            );
        }
        let first = self.builder.repeat(first, self.lanes);
        self.builder.binary(BinaryOp::Add, Flags::empty(), first, multiples)
    }
}
