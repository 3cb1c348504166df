//! A short cut for what kernels consist of: loads, stores, splats and float arithmetic on values that take one
//! register. It gives the same code as the general way, without working out shapes.

use crate::Lowering;
use crate::facts::{Stride, constant_lane, splatted_scalar};
use crate::shape::{Registers, scalar_register};
use lanec_ir::{self as ir, BinaryOp, Inst, Intrinsic, Scalar, Type};
use lanec_lir::{Binary, Lane, Op, Ty, Value};

pub enum Quick {
    Value(Value),
    Nothing,
    /// It needs the general way.
    Declined,
}

impl Registers {
    /// The one register of a type whose lanes are exact, and how many bytes of it are used.
    #[inline(always)]
    pub fn single(&self, ty: Type) -> Option<(Ty, u32)> {
        let (Type::Scalar(element) | Type::Vector(element, _)) = ty else { return None };
        let lane = match element {
            Scalar::Float => Lane::F32,
            Scalar::Double => Lane::F64,
            Scalar::Int(64) | Scalar::Ptr(0) => Lane::I64,
            Scalar::Int(32) => Lane::I32,
            Scalar::Int(16) if ty.is_vector() => Lane::I16,
            Scalar::Int(8) if ty.is_vector() => Lane::I8,
            _ => return None,
        };
        match ty {
            Type::Vector(_, lanes) if lanes > 1 && lanes * lane.bytes() <= self.widest => {
                Some((self.fitting(lane, lanes), lanes * lane.bytes()))
            }
            Type::Vector(..) => None,
            _ => Some((scalar_register(lane), lane.bytes())),
        }
    }
}

impl Lowering<'_> {
    #[inline(always)]
    pub(crate) fn quick(&self, value: ir::Value, inst: &Inst) -> Quick {
        let (args, facts) = (&inst.args[..], &self.facts[value.index()]);
        let is_pointer = |arg: ir::Value| matches!(self.body[arg].ty, Type::PTR);
        if let (ir::Op::Store(access), &[stored, address]) = (&inst.op, args) {
            let stored_inst = &self.body[stored];
            return match self.ops.registers.single(stored_inst.ty) {
                Some((ty, bytes))
                    if is_pointer(address) && (bytes <= 16 || !matches!(stored_inst.op, ir::Op::Shuffle(_))) =>
                {
                    self.ops.memory().store_part(ty, self.scalar(stored), self.place(address, access.volatile), bytes);
                    Quick::Nothing
                }
                _ => Quick::Declined,
            };
        }
        let Some((ty, bytes)) = self.ops.registers.single(inst.ty) else { return Quick::Declined };
        let binary = |op| self.ops.b.emit(Op::Binary(op), ty, &[self.scalar(args[0]), self.scalar(args[1])]);
        Quick::Value(match &inst.op {
            ir::Op::Intrinsic(Intrinsic::Fma) => {
                self.ops.floats().fused(ty, [self.scalar(args[0]), self.scalar(args[1]), self.scalar(args[2])])
            }
            ir::Op::Binary(BinaryOp::FAdd) => binary(Binary::Add),
            ir::Op::Binary(BinaryOp::FMul) => binary(Binary::Mul),
            ir::Op::Binary(BinaryOp::Add) => {
                self.ops.int_op(Binary::Add, ty, self.scalar(args[0]), self.scalar(args[1]))
            }
            ir::Op::Load(access) if is_pointer(args[0]) && !matches!(facts.stride, Stride::Every(_)) => {
                self.ops.memory().load_part(ty, self.place(args[0], access.volatile), bytes)
            }
            ir::Op::Gep(_) => match self.byte_offset(inst) {
                // Each access adds the offset itself.
                Some(_) if facts.uses == facts.address_uses => return Quick::Nothing,
                Some(offset) => self.ops.memory().address(self.place(args[0], false).at(offset)),
                None => return Quick::Declined,
            },
            ir::Op::InsertElement
                if facts.is_continued && facts.uses == 1 && constant_lane(self.body, inst).is_some() =>
            {
                return Quick::Nothing;
            }
            ir::Op::Shuffle(mask) if ty.lane.is_float() => match self.loaded_lane(inst, mask) {
                Some((load, lane)) => self.ops.b.emit(Op::Shuffle(self.ops.b.splat_id(ty, lane)), ty, &[load]),
                None => return Quick::Declined,
            },
            ir::Op::Splat if ty.lane.is_float() && matches!(self.ops.b.op(self.scalar(args[0])), Op::Load(_)) => {
                self.ops.b.emit(Op::Shuffle(self.ops.b.splat_id(ty, 0)), ty, &[self.scalar(args[0])])
            }
            ir::Op::Phi(_) => self.ops.b.emit(Op::Phi, ty, &[]),
            _ => return Quick::Declined,
        })
    }

    /// What a `getelementptr` with one constant index adds to a pointer.
    #[inline]
    pub(crate) fn byte_offset(&self, inst: &Inst) -> Option<i64> {
        let (&ir::Op::Gep(element @ Type::Scalar(_)), &[_, index]) = (&inst.op, &inst.args[..]) else { return None };
        let Inst { op: ir::Op::Constant(ir::Constant::Bits(count)), ty: Type::I64, .. } = self.body[index] else {
            return None;
        };
        let size = if matches!(element, Type::I8) { 1 } else { self.module.types.size(element) };
        matches!(inst.ty, Type::PTR).then_some(count.wrapping_mul(size) as i64)
    }

    /// The load and the lane of it that a shuffle copies to all its lanes.
    #[inline]
    fn loaded_lane(&self, shuffle: &Inst, mask: &[i32]) -> Option<(Value, u8)> {
        let (source, lane) = match splatted_scalar(self.body, shuffle, mask) {
            Some(scalar) => (scalar, 0),
            None => {
                (shuffle.args[0], u8::try_from(mask[0]).ok().filter(|_| mask.iter().all(|&index| index == mask[0]))?)
            }
        };
        let inst = &self.body[source];
        let is_inside = matches!(inst.op, ir::Op::Load(_)) && u32::from(lane) < inst.ty.lanes();
        let load = (is_inside && self.ops.registers.single(inst.ty).is_some()).then(|| self.scalar(source))?;
        matches!(self.ops.b.op(load), Op::Load(_)).then_some((load, lane))
    }
}

#[cfg(test)]
mod tests;
