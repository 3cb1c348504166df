//! Sends each target-neutral intrinsic to its lowering.

use crate::Lowering;
use crate::instruction::Outcome;
use crate::shape::{Parts, Shape};
use lanec_ir::{self as ir, Callee, Class, Inst, Intrinsic, Result};
use lanec_lir::{Binary, Lane, Op, Origin, Ty};
use smallvec::SmallVec;

/// Intrinsics for debuggers and tools, which stay calls of their declarations since they take metadata.
const ANNOTATIONS: [&str; 3] = ["llvm.dbg.", "llvm.var.annotation", "llvm.fake.use"];

impl Lowering<'_> {
    #[inline]
    pub(crate) fn is_hint(&self, inst: &Inst) -> bool {
        match inst.op {
            ir::Op::Intrinsic(intrinsic) => intrinsic.class() == Class::Hint,
            ir::Op::Call(Callee::Symbol(symbol)) => {
                ANNOTATIONS.iter().any(|stem| self.module[symbol].name.starts_with(stem))
            }
            _ => false,
        }
    }

    pub(crate) fn intrinsic(&self, value: ir::Value, intrinsic: Intrinsic, inst: &Inst) -> Result<Outcome> {
        use Intrinsic::{FMulAdd, Fma};
        let args = &inst.args[..];
        let shape = || self.ops.registers.shape_with_mask_lane(inst.ty, self.facts[value.index()].mask_lane);
        let operands = || args.iter().map(|&arg| self.get(arg)).collect::<SmallVec<[Parts; 3]>>();
        let is_wide = |ty: ir::Type| ty.element().is_some_and(|element| element.bits() > 64);
        let has_wide = is_wide(inst.ty) || args.iter().any(|&arg| is_wide(self.body[arg].ty));
        Ok(Outcome::Value(match intrinsic.class() {
            Class::Identity => return Ok(Outcome::Flattened(self.flattened(args[0]))),
            Class::Integer if has_wide => self.ops.wide().wide_intrinsic(intrinsic, &operands(), shape())?,
            Class::Overflow if has_wide => {
                return self
                    .ops
                    .wide()
                    .wide_with_overflow(intrinsic, &self.alike(args[0], args[1]))
                    .map(Outcome::Flattened);
            }
            _ if has_wide => {
                return self.ops.refuse(format_args!("`llvm.{}` on integers of over 64 bits", intrinsic.name()));
            }
            Class::Float if intrinsic == FMulAdd && inst.ty.element() == Some(ir::Scalar::Half) => {
                let product =
                    self.ops.floats().float_binary(ir::BinaryOp::FMul, &self.get(args[0]), &self.get(args[1]));
                self.ops.floats().float_binary(ir::BinaryOp::FAdd, &product, &self.get(args[2]))
            }
            Class::Float if matches!(intrinsic, Fma | FMulAdd) => {
                self.ops.floats().multiply_add(&self.get(args[0]), &self.get(args[1]), &self.get(args[2]))
            }
            Class::Float | Class::Math => {
                self.ops.floats().float_intrinsic(intrinsic, inst.flags, &operands(), shape())
            }
            Class::FloatPair => {
                let second = self.layout.leaves(inst.ty)[1].shape;
                return Ok(Outcome::Flattened(self.ops.floats().float_pair(intrinsic, &self.get(args[0]), second)));
            }
            Class::Integer => self.int_intrinsic(intrinsic, inst, shape()),
            Class::Overflow => {
                return Ok(Outcome::Flattened(self.ops.with_overflow(intrinsic, &self.alike(args[0], args[1]))));
            }
            Class::Grouping => self.ops.groups().grouping(intrinsic, &operands(), shape())?,
            Class::Reduction => self.reduce_instruction(intrinsic, inst),
            Class::Lanes if intrinsic.deinterleave_factor().is_some() => {
                return Ok(Outcome::Flattened(self.deinterleave(inst.ty, &self.get(args[0]))));
            }
            Class::Lanes => self.lanes_intrinsic(intrinsic, inst, shape())?,
            _ if inst.ty == ir::Type::Void => return self.intrinsic_effect(intrinsic, inst).map(|()| Outcome::Nothing),
            _ => self.special_intrinsic(intrinsic, inst, shape())?,
        }))
    }

    fn lanes_intrinsic(&self, intrinsic: Intrinsic, inst: &Inst, shape: Shape) -> Result<Parts> {
        use Intrinsic::*;
        let arg = |index: usize| self.get(inst.args[index]);
        Ok(match intrinsic {
            Reverse | Splice | VectorInsert | VectorExtract => self.rearranged_by(inst, shape),
            _ if intrinsic.interleave_factor().is_some() => self.rearranged_by(inst, shape),
            StepVector => self.ops.constant_from(shape, |lane| Some(lane.into())),
            ActiveLaneMask => self.ops.active_lanes(&arg(0), &arg(1), inst.ty.lanes()),
            ByteLookup => {
                let table = arg(0)[0];
                arg(1).map(|ty, indices| {
                    let whole = Ty::vector(Lane::I8, ty.bytes().max(16));
                    let tables = self.ops.shuffle_by(whole, whole.count, |byte| Origin::Lane(table, byte % 16));
                    self.ops.b.pure(Op::ByteLookup, ty, &[tables, indices])
                })
            }
            WordLookup if self.ops.supports(Op::Permute, Ty::vector(Lane::I32, 32)) => {
                let table = arg(0)[0];
                arg(1).map(|ty, indices| {
                    let whole = Ty::vector(Lane::I32, ty.bytes().max(32));
                    let tables = self.ops.shuffle_by(whole, whole.count, |word| Origin::Lane(table, word % 8));
                    let indices = self.ops.shuffle_by(whole, ty.count, |word| Origin::Lane(indices, word));
                    let found = self.ops.b.pure(Op::Permute, whole, &[tables, indices]);
                    self.ops.shuffle_by(ty, ty.count, |word| Origin::Lane(found, word))
                })
            }
            Compress => {
                let [data, rest] = self.alike(inst.args[0], inst.args[2]);
                self.ops.packing().compress(&data, &self.get_mask(inst.args[1], data.shape), &rest)?
            }
            _ => return self.ops.refuse(format_args!("`llvm.{}` here", intrinsic.name())),
        })
    }

    fn special_intrinsic(&self, intrinsic: Intrinsic, inst: &Inst, shape: Shape) -> Result<Parts> {
        use Intrinsic::*;
        let args = &inst.args[..];
        Ok(match intrinsic {
            MaskedLoad | Gather => {
                self.masked_load(intrinsic == Gather, args[0], &self.get_mask(args[1], shape), &self.get(args[2]))?
            }
            ExpandLoad => self.ops.packing().expand_load(
                self.place(args[0], false),
                &self.get_mask(args[1], shape),
                &self.get(args[2]),
            )?,
            StackSave => Parts::one(shape, self.stack_save()),
            IsConstant | InvariantStart => self.ops.numbers(shape, 0),
            ObjectSize => self.ops.numbers(shape, if self.body.splat(args[1]) == Some(1) { 0 } else { u64::MAX }),
            PtrMask if self.body[args[1]].ty.bits() == inst.ty.bits() => {
                self.ops.each_op(Binary::And, &self.get(args[0]), &self.get(args[1]))
            }
            EhTypeIdFor => {
                let type_info = self.body.constant(args[0]).unwrap_or(&ir::Constant::Undef);
                self.ops.numbers(shape, self.type_number(type_info)?.into())
            }
            _ => return self.ops.refuse(format_args!("`llvm.{}` here", intrinsic.name())),
        })
    }

    fn intrinsic_effect(&self, intrinsic: Intrinsic, inst: &Inst) -> Result<()> {
        use Intrinsic::*;
        let args = &inst.args[..];
        match intrinsic {
            MaskedStore | Scatter => {
                let data = self.get(args[0]);
                self.masked_store(intrinsic == Scatter, args[1], &self.get_mask(args[2], data.shape), &data)?;
            }
            CompressStore => {
                let data = self.get(args[0]);
                self.ops.packing().compress_store(
                    &data,
                    &self.get_mask(args[2], data.shape),
                    self.place(args[1], false),
                )?;
            }
            _ if intrinsic.class() == Class::Bulk => self.bulk_instruction(intrinsic, inst),
            Prefetch => {
                let [write, locality, is_data] = [1, 2, 3].map(|index| self.body.splat(args[index]).unwrap_or(0));
                let op = Op::Prefetch { write: write != 0, locality: locality as u8 };
                if is_data != 0 && self.ops.supports(op, Ty::VOID) {
                    self.ops.b.emit(op, Ty::VOID, &[self.scalar(args[0])]);
                }
            }
            StackRestore => self.stack_restore(self.scalar(args[0])),
            Trap | UbsanTrap => self.ops.trap(),
            DebugTrap => drop(self.ops.b.emit(Op::Breakpoint, Ty::VOID, &[])),
            _ => return self.ops.refuse(format_args!("`llvm.{}` here", intrinsic.name())),
        }
        Ok(())
    }
}
