//! Intrinsics of one architecture. The back end lowers them, apart from those that only wrap portable operations.

use crate::Lowering;
use crate::shape::{Parts, Shape, Values};
use lanec_ir::{self as ir, Inst, Result, RmwOp, TargetIntrinsic, TargetOp, Type, X86Op};
use lanec_lir::{Binary, Class, IntPredicate, Lane, Shift, Ty, Unfit, Value};
use lanec_target::Arch;
use smallvec::SmallVec;

impl Lowering<'_> {
    pub(crate) fn target_intrinsic(
        &self,
        value: ir::Value,
        intrinsic: &TargetIntrinsic,
        inst: &Inst,
    ) -> Result<Values> {
        let (op, name) = (intrinsic.operation, &intrinsic.name);
        if op.is_x86() != (self.ops.arch == Arch::X86) {
            return self
                .ops
                .refuse(format_args!("`{name}` for {}: it belongs to another architecture", self.ops.arch.name()));
        }
        let lowered = match op {
            TargetOp::X86 { op: op @ (X86Op::Addcarry | X86Op::Subborrow), .. } => {
                self.with_carry(op == X86Op::Subborrow, inst).ok_or(Unfit::Operands)
            }
            TargetOp::X86 { op, .. } if atomic_update_of(op).is_some() => {
                self.atomic_with_test(op, inst, self.facts[value.index()].uses > 0).ok_or(Unfit::Operands)
            }
            _ => self.by_back_end(op, inst),
        };
        lowered.or_else(|unfit| match unfit {
            Unfit::Operands => self.ops.refuse(format_args!("`{name}` with these types and immediates")),
            Unfit::Features(missing) => {
                let names: Vec<_> = missing.iter().filter_map(|feature| feature.name(self.ops.arch)).collect();
                self.ops.refuse(format_args!(
                    "`{name}` for this {} CPU, which lacks `{}`",
                    self.ops.arch.name(),
                    names.join("` and `")
                ))
            }
        })
    }

    fn by_back_end(&self, op: TargetOp, inst: &Inst) -> std::result::Result<Values, Unfit> {
        let argument = |&arg: &ir::Value| {
            let shape = self.ops.registers.shape(Some(self.body[arg].ty).filter(|ty| ty.element().is_some())?);
            let ty = match self.sole_register(shape)? {
                ty if ty.class == Class::Int && matches!(shape.bits, 8 | 16) => {
                    Ty { lane: Lane::int(shape.bits / 8), ..ty }
                }
                ty => ty,
            };
            Some((self.get_as(arg, shape)[0], ty))
        };
        let args: Option<SmallVec<[(Value, Ty); 6]>> = inst.args.iter().map(argument).collect();
        let results: Option<SmallVec<[Ty; 4]>> =
            self.layout.leaves(inst.ty).iter().map(|leaf| self.sole_register(leaf.shape)).collect();
        let Some((args, results)) = args.zip(results) else {
            let mut types = inst.args.iter().map(|&arg| self.body[arg].ty).chain([inst.ty]);
            let needs_512_bits =
                self.ops.arch == Arch::X86 && !self.ops.registers.has_masks && types.any(|ty| ty.bits() == 512);
            return Err(if needs_512_bits { Unfit::Features(lanec_target::Features::AVX512) } else { Unfit::Operands });
        };
        let values =
            self.ops.backend.intrinsic(op, &args, &results, &mut self.ops.b.function_mut(), self.ops.b.block())?;
        self.ops.b.note_effect();
        Ok(values)
    }

    fn sole_register(&self, shape: Shape) -> Option<Ty> {
        // NEON's intrinsics tell `<1 x i64>` from `<2 x i64>`.
        let is_narrowest = shape.is_plain() && shape.total_bits() == 8 * self.ops.registers.narrowest;
        (shape.parts == 1)
            .then(|| if is_narrowest { Ty::vector(shape.lane(), self.ops.registers.narrowest) } else { shape.last })
    }

    /// `llvm.x86.addcarry` and `llvm.x86.subborrow`, which give the carry and then the word.
    fn with_carry(&self, subtracts: bool, inst: &Inst) -> Option<Values> {
        let &[carry, left, right] = &inst.args[..] else { return None };
        let word @ (Type::I32 | Type::I64) = self.body[left].ty else { return None };
        let Type::Compound(id) = inst.ty else { return None };
        if [self.body[carry].ty, self.body[right].ty] != [Type::I8, word]
            || !self.layout.members(id).map(|member| member.0).eq([Type::I8, word])
        {
            return None;
        }
        let [carry, left, right] = [carry, left, right]
            .map(|arg| self.ops.resized(false, self.get(arg), self.ops.registers.shape(Type::I64))[0]);
        // A first place that carries, or borrows, just if `carry` isn't zero.
        let first = self.ops.number(Ty::I64, if subtracts { 0 } else { u64::MAX });
        let (words, carry) = self.ops.wide().chain(subtracts, &[first, left], &[carry, right]);
        let from_upper_half = self.ops.masked(Ty::I32, self.ops.shift_by(Shift::Logical, Ty::I64, words[1], 32), 1);
        Some(Values::from_slice(&[if word == Type::I64 { carry } else { from_upper_half }, words[1]]))
    }

    /// `llvm.x86.atomic.*`: an update, and a test of the new value or of one old bit.
    fn atomic_with_test(&self, op: X86Op, inst: &Inst, is_wanted: bool) -> Option<Values> {
        use X86Op::*;
        let types: SmallVec<[Type; 3]> = inst.args.iter().map(|&arg| self.body[arg].ty).collect();
        let is_fixed_bit = matches!(op, AtomicBts | AtomicBtc | AtomicBtr);
        let is_bit = is_fixed_bit || matches!(op, AtomicBtsVariable | AtomicBtcVariable | AtomicBtrVariable);
        let ty = match types[..] {
            [Type::PTR, Type::I8] if is_fixed_bit => inst.ty,
            [Type::PTR, ty] if is_bit && !is_fixed_bit && inst.ty == Type::I8 => ty,
            [Type::PTR, ty, Type::I32] if !is_bit && inst.ty == Type::I8 => ty,
            _ => return None,
        };
        let Type::Scalar(ir::Scalar::Int(_)) = ty else { return None };
        let (cell, shape) = (self.cell(inst.args[0], ty, None).ok()?, self.ops.registers.shape(ty));
        let (update, zero) = (atomic_update_of(op)?, self.ops.numbers(shape, 0));
        let operand = self.ops.resized(false, self.get(inst.args[1]), shape);
        if is_bit {
            let place = operand.map(|ty, place| self.ops.masked(ty, place, (shape.bits - 1).into()));
            let bit = self.ops.each_op(Binary::Shift(Shift::Left), &self.ops.numbers(shape, 1), &place);
            let operand = if update == RmwOp::And { bit.map(|ty, bit| self.ops.not(ty, bit)) } else { bit.clone() };
            let old = self.ops.each_op(
                Binary::And,
                &self.ops.atomics().atomic_update(cell, update, operand, is_wanted),
                &bit,
            );
            return Some(if is_fixed_bit { old } else { self.ops.each_compare(IntPredicate::Ne, &old, &zero) }.values);
        }
        // The processor's numbers for zero, not zero, negative and not negative.
        let predicate = match self.body.splat(inst.args[2])? {
            4 => IntPredicate::Eq,
            5 => IntPredicate::Ne,
            8 => IntPredicate::Slt,
            9 => IntPredicate::Sge,
            _ => return None,
        };
        let old: Parts = self.ops.atomics().atomic_update(cell, update, operand.clone(), is_wanted);
        Some(self.ops.each_compare(predicate, &self.ops.atomics().updated(update, &old, &operand), &zero).values)
    }
}

fn atomic_update_of(op: X86Op) -> Option<RmwOp> {
    use X86Op::*;
    Some(match op {
        AtomicAddFlag => RmwOp::Add,
        AtomicSubFlag => RmwOp::Sub,
        AtomicOrFlag | AtomicBts | AtomicBtsVariable => RmwOp::Or,
        AtomicAndFlag | AtomicBtr | AtomicBtrVariable => RmwOp::And,
        AtomicXorFlag | AtomicBtc | AtomicBtcVariable => RmwOp::Xor,
        _ => return None,
    })
}
