//! The vector form of each operation that doesn't touch memory.

use super::trip::Trip;
use crate::facts::lane_bits;
use crate::lanes::{Phrases, Values, widened};
use crate::survey::schedule::may_trap;
use lanec_ir::{Block, CastOp, Flags, Inst, Op, Scalar, Type, Value};

impl Trip<'_, '_> {
    pub fn compute(&mut self, value: Value) {
        let inst = self.builder.body[value].clone();
        let (nest, anatomy) = (self.scene.nest, self.anatomy);
        let block = nest.home(value);
        self.builder.at = inst.at;
        let result = match &inst.op {
            Op::Phi(_) if nest.headed_by(block).is_some() => {
                let Some(result) = self.header_phi(value) else { return };
                result
            }
            Op::Phi(sources) => self.join(value, block, sources, &inst.args),
            _ if !anatomy.variance.varies(value) => {
                let args = inst.args.iter().map(|&arg| self.scalar(arg)).collect();
                self.operation(value, &inst, inst.op.clone(), inst.ty, args)
            }
            _ => self.carried_step(value).unwrap_or_else(|| self.widen(value, &inst)),
        };
        if anatomy.variance.varies(value) {
            self.vectors.insert(value, result)
        } else {
            self.scalars.insert(value, result)
        };
    }

    /// The type of one lane's result, in the width that was chosen for it.
    pub fn held_type(&self, value: Value) -> Type {
        let ty = self.ty(value);
        match (ty.element(), self.plan.survey.widths.get(value)) {
            (Some(Scalar::Int(8..)), Some(narrowed)) => ty.with_element(Scalar::Int(narrowed.bits as u16)),
            _ => ty,
        }
    }

    /// Lanes that the program would not have run it for must not overflow into poison, or divide by zero.
    fn operation(&mut self, value: Value, inst: &Inst, op: Op, ty: Type, mut args: Values) -> Value {
        if may_trap(self.builder.body, value) {
            let mask = self.anatomy.masks.of_block(self.scene.nest.home(value));
            let live = if self.anatomy.variance.varies(value) { self.live(mask) } else { self.any_live(mask) };
            if let Some(live) = live {
                let one = self.builder.bits(ty, 1);
                args[1] = self.choose(live, args[1], one);
            }
        }
        self.builder.emit(op, ty, inst.flags & Flags::FAST, &args)
    }

    /// A select whose condition has one lane for each trip, or is a scalar.
    pub fn choose(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let condition = match self.ty(condition) {
            Type::Vector(_, lanes) => self.builder.stretch(condition, self.ty(yes).lanes() / lanes),
            // A scalar would be tested again for each register.
            _ if self.ty(yes).bits() > self.plan.register_bits.into() => {
                self.builder.repeat(condition, self.ty(yes).lanes())
            }
            _ => condition,
        };
        self.builder.select(condition, yes, no)
    }

    fn join(&mut self, phi: Value, block: Block, sources: &[Block], args: &[Value]) -> Value {
        let bits = lane_bits(self.held_type(phi));
        let varies = self.anatomy.variance.varies(phi);
        let mut result = None;
        for edge in self.anatomy.masks.arrivals_by_cost(sources, block) {
            let (from, arg) = (sources[edge], args[edge]);
            let own = if varies { self.in_lanes_of(arg, bits) } else { self.scalar(arg) };
            let mask = result.and_then(|_| self.mask(self.anatomy.masks.of_arrival(from, block)));
            result = Some(mask.zip(result).map_or(own, |(mask, others)| self.choose(mask, own, others)));
        }
        result.expect("a block has a predecessor")
    }

    fn widen(&mut self, value: Value, inst: &Inst) -> Value {
        let narrowed = self.plan.survey.widths.get(value);
        let ty = widened(self.held_type(value), self.lanes);
        let is_integer = |ty: Type| matches!(ty.element(), Some(Scalar::Int(8..)));
        match inst.op {
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)) if is_integer(ty) => {
                let source = self.in_lanes_of(inst.args[0], lane_bits(ty).min(lane_bits(self.ty(inst.args[0]))));
                self.builder.resize(source, lane_bits(ty), op)
            }
            Op::Select => {
                let [yes, no] = [1, 2].map(|side| self.in_lanes_of(inst.args[side], lane_bits(ty)));
                let condition = if self.ty(inst.args[0]).is_vector() {
                    self.vector(inst.args[0])
                } else {
                    self.either_form(inst.args[0])
                };
                self.choose(condition, yes, no)
            }
            Op::Gep(_) => {
                let mut args: Values = inst.args.iter().map(|&arg| self.either_form(arg)).collect();
                if !args.iter().any(|&arg| self.ty(arg).is_vector()) {
                    args[0] = self.vector(inst.args[0]);
                }
                self.builder.emit(inst.op.clone(), ty, Flags::empty(), &args)
            }
            Op::Splat | Op::Shuffle(_) | Op::ExtractElement | Op::InsertElement => self.move_lanes(inst, lane_bits(ty)),
            _ => {
                let properties = inst.op.properties();
                let operand = |(position, &arg): (usize, &Value)| match narrowed {
                    _ if properties.stays_scalar(position) => arg,
                    Some(narrowed) => self.in_lanes_of(arg, narrowed.bits),
                    None => self.vector(arg),
                };
                let args = inst.args.iter().enumerate().map(operand).collect();
                let op = narrowed.and_then(|narrowed| narrowed.op.clone()).unwrap_or_else(|| inst.op.clone());
                self.operation(value, inst, op, ty, args)
            }
        }
    }

    /// Where each trip has a short vector of its own, does the same within each of those.
    fn move_lanes(&mut self, inst: &Inst, bits: u32) -> Value {
        let lanes = self.lanes as i32;
        let length = self.ty(inst.args[0]).lanes() as i32;
        let first = self.in_lanes_of(inst.args[0], bits);
        let place = inst.args.last().and_then(|&index| self.builder.body.splat(index)).unwrap_or(0) as i32;
        match &inst.op {
            Op::Shuffle(mask) => {
                let second = self.vector(inst.args[1]);
                let moved = |trip: i32, from: i32| {
                    if from < 0 { -1 } else { from / length * length * lanes + trip * length + from % length }
                };
                self.builder.shuffle(
                    first,
                    second,
                    (0..lanes).flat_map(|trip| mask.iter().map(move |&from| moved(trip, from))),
                )
            }
            Op::ExtractElement => self.builder.permute(first, (0..lanes).map(|trip| trip * length + place)),
            Op::InsertElement => {
                let inserted = self.vector(inst.args[1]);
                let inserted = self.builder.stretch(inserted, length as u32);
                let all = length * lanes;
                self.builder.shuffle(
                    first,
                    inserted,
                    (0..all).map(|lane| if lane % length == place { all + lane } else { lane }),
                )
            }
            _ => self.builder.stretch(first, inst.ty.lanes()),
        }
    }
}
