//! Sends each instruction to its lowering.

use crate::Lowering;
use crate::facts::constant_lane;
use crate::shape::{Kind, Parts, Values};
use lanec_ir::{self as ir, BinaryOp, CastOp, Class, Inst, Intrinsic, Op, Result, Scalar, Type};
use lanec_lir::{self as lir, Origin};

/// What an instruction gives.
pub enum Outcome {
    Nothing,
    Value(Parts),
    /// Any type, laid out as `Layout::leaves` says.
    Flattened(Values),
}

impl<'a> Lowering<'a> {
    #[inline(never)]
    pub(crate) fn lower(&mut self, value: ir::Value, inst: &'a Inst) -> Result<()> {
        if let Op::Other(other) = &inst.op {
            return self.ops.refuse(other);
        }
        // An unknown intrinsic is the true reason, whatever types it takes.
        if let Op::Call(callee @ ir::Callee::Symbol(symbol)) = inst.op
            && inst.args.iter().any(|&arg| self.body[arg].ty == Type::Metadata)
            && !self.is_hint(inst)
            && self.module[symbol].name.starts_with("llvm.")
        {
            return self.call_instruction(callee, inst, None).map(drop);
        }
        if self.is_hint(inst) && self.facts[value.index()].uses == 0 {
            return Ok(());
        }
        self.check_type(inst.ty)?;
        for &arg in &inst.args {
            self.check_type(self.body[arg].ty)?;
        }
        self.check_bfloat(inst)?;
        match self.outcome(value, inst)? {
            Outcome::Nothing => {}
            Outcome::Value(parts) => {
                self.facts[value.index()].mask_lane = Some(parts.shape.lane());
                self.define(value, &parts.values);
            }
            Outcome::Flattened(values) => {
                self.facts[value.index()].mask_lane = None;
                self.define(value, &values);
            }
        }
        Ok(())
    }

    /// A `bfloat` is held like a `half`, so it must not reach anything that would take it for one.
    fn check_bfloat(&self, inst: &Inst) -> Result<()> {
        let computes = match inst.op {
            Op::Binary(_) | Op::FCmp(_) => true,
            Op::Cast(op) => op != CastOp::Bitcast,
            Op::AtomicRmw(op, _) => op.is_float(),
            Op::Intrinsic(Intrinsic::FAbs | Intrinsic::CopySign) => false,
            Op::Intrinsic(intrinsic) => {
                matches!(intrinsic.class(), Class::Float | Class::Math | Class::FloatPair | Class::Reduction)
            }
            _ => false,
        };
        let mut types = inst.args.iter().map(|&arg| self.body[arg].ty).chain([inst.ty]);
        if computes && types.any(|ty| ty.element() == Some(Scalar::BFloat)) {
            return self.ops.refuse(format_args!("this `{}` on `bfloat`", inst.op.name()));
        }
        Ok(())
    }

    #[inline]
    fn outcome(&self, value: ir::Value, inst: &'a Inst) -> Result<Outcome> {
        let (args, is_aggregate) = (&inst.args[..], matches!(inst.ty, Type::Compound(_)));
        let facts = &self.facts[value.index()];
        let shape = || self.ops.registers.shape_with_mask_lane(inst.ty, facts.mask_lane);
        Ok(Outcome::Value(match &inst.op {
            Op::Intrinsic(intrinsic) => return self.intrinsic(value, *intrinsic, inst),
            Op::Load(access) if !is_aggregate => {
                let (shape, place) = (shape(), self.place(args[0], access.volatile));
                self.ops
                    .memory()
                    .interleaved_load(shape, place, facts)
                    .unwrap_or_else(|| self.ops.memory().load(shape, place))
            }
            Op::Binary(op @ (BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem)) => {
                self.ops.floats().float_binary(*op, &self.get(args[0]), &self.get(args[1]))
            }
            Op::Binary(op) => {
                let [left, right] = self.alike(args[0], args[1]);
                self.ops.int_binary(*op, inst.flags, &left, &right)?
            }
            Op::FNeg => self.ops.floats().negated(&self.get(args[0])),
            Op::Cast(op) => match (*op == CastOp::Trunc).then(|| self.narrowing_idiom(args[0], shape())).flatten() {
                Some(parts) => parts,
                None => self.ops.cast(*op, self.get(args[0]), shape(), inst.flags)?,
            },
            Op::ICmp(predicate) => {
                let [left, right] = self.alike(args[0], args[1]);
                self.ops.int_compare(*predicate, &left, &right)?
            }
            Op::FCmp(predicate) => {
                self.ops.floats().float_compare(*predicate, inst.flags, &self.get(args[0]), &self.get(args[1]))
            }
            Op::Select if !is_aggregate => self.select_instruction(inst),
            Op::Freeze if !is_aggregate => self.frozen(&self.get(args[0])),
            Op::Phi(_) if !is_aggregate => self.phi(value, inst),
            Op::ExtractElement => Parts::one(shape(), self.extract_instruction(inst)),
            Op::InsertElement if facts.is_continued && facts.uses == 1 && constant_lane(self.body, inst).is_some() => {
                return Ok(Outcome::Nothing);
            }
            Op::InsertElement => self.insert_instruction(inst, shape()),
            Op::Shuffle(mask) => self.shuffle_instruction(inst, mask, shape()),
            Op::Gep(element) => {
                let indices = args[1..].iter().map(|&index| self.get(index));
                self.element_address(*element, shape(), self.get(args[0]), indices)?
            }
            Op::Splat => self.ops.splat(shape(), self.scalar(args[0])),
            Op::Alloca { allocated, align } => Parts::one(shape(), self.alloca(value, inst, *allocated, *align)?),
            Op::AtomicLoad(atomic) => {
                self.ops.atomics().atomic_load(self.cell(args[0], inst.ty, atomic.access.align)?, atomic.ordering)
            }
            Op::AtomicRmw(op, atomic) => {
                let cell = self.cell(args[0], inst.ty, atomic.access.align)?;
                self.ops.atomics().atomic_update(cell, *op, self.get(args[1]), facts.uses > 0)
            }
            Op::CmpXchg { atomic, .. } => {
                let cell = self.cell(args[0], self.body[args[1]].ty, atomic.access.align)?;
                return Ok(Outcome::Flattened(self.compare_exchange_instruction(cell, inst)));
            }
            Op::Target(intrinsic) => return self.target_intrinsic(value, intrinsic, inst).map(Outcome::Flattened),
            Op::Barrier(barrier) => return self.barrier(barrier, inst).map(Outcome::Flattened),
            Op::LandingPad { .. } => return self.landing_pad(inst).map(Outcome::Flattened),
            Op::Invoke(callee, blocks) => return self.invoke(*callee, inst, *blocks).map(Outcome::Flattened),
            Op::Call(callee) => return Ok(Outcome::Flattened(self.call_instruction(*callee, inst, None)?.values)),
            _ if inst.ty == Type::Void => return self.effect(inst).map(|()| Outcome::Nothing),
            _ => return Ok(Outcome::Flattened(self.on_aggregate(inst))),
        }))
    }

    fn effect(&self, inst: &Inst) -> Result<()> {
        match &inst.op {
            Op::Store(access) => self.store_instruction(inst.args[0], self.place(inst.args[1], access.volatile)),
            Op::Jump(to) => self.ops.b.terminate(lir::Op::Jump, &[], &[*to]),
            Op::Branch(blocks) => self.branch_instruction(inst, *blocks),
            Op::AtomicStore(atomic) => {
                let cell = self.cell(inst.args[1], self.body[inst.args[0]].ty, atomic.access.align)?;
                self.ops.atomics().atomic_store(cell, atomic.ordering, self.get(inst.args[0]));
            }
            Op::Fence(atomic) => self.ops.atomics().fence(*atomic),
            Op::Resume => self.resume(inst.args[0])?,
            Op::Switch(blocks) => self.switch(inst, blocks)?,
            Op::Return => self.return_instruction(inst.args.first().copied()),
            Op::Unreachable => self.ops.b.terminate(lir::Op::Trap, &[], &[]),
            other => unreachable!("`{}` gives a value", other.name()),
        }
        Ok(())
    }

    /// Inline assembly with no instructions, whose outputs are its inputs.
    fn barrier(&self, barrier: &ir::Barrier, inst: &Inst) -> Result<Values> {
        let outputs = || barrier.outputs.iter().map(|&index| inst.args[index as usize]);
        let shapes = |ty| self.layout.leaves(ty).into_iter().map(|leaf| leaf.shape);
        if !outputs().flat_map(|arg| shapes(self.body[arg].ty)).eq(shapes(inst.ty)) {
            return self.ops.refuse("inline assembly whose output has another type than its input");
        }
        self.ops.b.emit(lir::Op::Fence(lir::Fence::Compiler), lir::Ty::VOID, &[]);
        Ok(outputs().flat_map(|arg| self.flattened(arg)).collect())
    }

    fn on_aggregate(&self, inst: &Inst) -> Values {
        let args = &inst.args;
        match &inst.op {
            Op::ExtractValue(path) => self.extract_member(args[0], path),
            Op::InsertValue(path) => self.insert_member(args[0], args[1], path),
            Op::Load(access) => self.load_flattened(inst.ty, self.place(args[0], access.volatile)),
            Op::Phi(_) => self.aggregate_phi(inst.ty),
            Op::Freeze => {
                let values = self.flattened(args[0]);
                self.layout.leaves(inst.ty).iter().flat_map(|leaf| self.frozen(&leaf.of(&values)).values).collect()
            }
            Op::Select => {
                let (condition, yes, no) = (self.get(args[0]), self.flattened(args[1]), self.flattened(args[2]));
                let leaves = self.layout.leaves(inst.ty);
                leaves
                    .iter()
                    .flat_map(|leaf| self.ops.select(&condition, &leaf.of(&yes), &leaf.of(&no)).values)
                    .collect()
            }
            other => unreachable!("`{}` is not an operation on aggregates", other.name()),
        }
    }

    fn frozen(&self, parts: &Parts) -> Parts {
        Parts::each(parts.shape, |ty, index| {
            let (part, made) = (parts[index], self.ops.b.def(parts[index]).ty);
            let held = made.bytes() / ty.lane.bytes();
            let fixed = match self.ops.b.op(part) {
                lir::Op::Undefined => self.ops.number(ty, 0),
                lir::Op::ICmp(..) | lir::Op::FCmp(..) | lir::Op::Int(_) | lir::Op::Constant(_) => part,
                // A poison lane of a mask may be neither all ones nor all zeros.
                _ if parts.shape.kind == Kind::Mask && ty.class == lir::Class::Vector => self.ops.is_negative(ty, part),
                // Lanes past the end of a shorter register would differ from one use to the next.
                _ if ty.class == lir::Class::Vector && held < parts.shape.lanes_in(index) => {
                    let bytes = lir::Ty::vector(lir::Lane::I8, ty.bytes());
                    let is_held = |byte: u8| u32::from(byte) < made.bytes();
                    self.ops.shuffle_by(bytes, bytes.count, |byte| {
                        if is_held(byte) { Origin::Lane(part, byte) } else { Origin::Bits(0) }
                    })
                }
                _ => part,
            };
            self.ops.b.pin(fixed);
            fixed
        })
    }
}
