//! Sends each intrinsic to its lowering, and each target intrinsic to the back end.

use crate::Lowering;
use crate::instruction::Outcome;
use crate::lanes::{deinterleave_factor, interleave_factor};
use crate::shape::{Parts, Shape, Values};
use lanec_ir::{self as ir, Callee, Class, Inst, Intrinsic, Result, Type};
use lanec_lir::{Op, Ty, Value};
use smallvec::SmallVec;

/// Intrinsics that only inform an optimiser or a debugger.
const HINTS: [&str; 7] =
    ["dbg.", "donothing", "sideeffect", "invariant.start", "invariant.end", "var.annotation", "fake.use"];
/// Intrinsics that give their first argument.
const IDENTITIES: [&str; 5] = ["expect.", "ssa.copy", "launder.invariant", "strip.invariant", "arithmetic.fence"];

impl Lowering<'_> {
    #[inline]
    pub(crate) fn is_hint(&self, inst: &Inst) -> bool {
        match inst.op {
            ir::Op::Intrinsic(intrinsic) => intrinsic.class() == Class::Hint,
            ir::Op::Call(Callee::Symbol(symbol)) => (self.module[symbol].name.strip_prefix("llvm."))
                .is_some_and(|name| HINTS.iter().any(|hint| name.starts_with(hint))),
            _ => false,
        }
    }

    pub(crate) fn intrinsic(&self, value: ir::Value, intrinsic: Intrinsic, inst: &Inst) -> Result<Outcome> {
        use Intrinsic::*;
        let args = &inst.args[..];
        if intrinsic == FMulAdd && inst.ty.element() == Some(ir::Scalar::Half) {
            let product = self.float_binary(ir::BinaryOp::FMul, &self.get(args[0]), &self.get(args[1]));
            return Ok(Outcome::Value(self.float_binary(ir::BinaryOp::FAdd, &product, &self.get(args[2]))));
        }
        if let Fma | FMulAdd = intrinsic {
            return Ok(Outcome::Value(self.multiply_add(&self.get(args[0]), &self.get(args[1]), &self.get(args[2]))));
        }
        if matches!(intrinsic.class(), Class::FloatPair | Class::Identity)
            || matches!(intrinsic, DebugTrap | UbsanTrap | IsConstant | InvariantStart | ObjectSize | PtrMask)
        {
            return self.named_intrinsic(&format!("llvm.{}.", intrinsic.name()), inst).map(Outcome::Flattened);
        }
        let shape = || self.registers.shape_with_mask_lane(inst.ty, self.facts[value.index()].mask_lane);
        let types = args.iter().map(|&arg| self.body[arg].ty).chain([inst.ty]);
        if let Some(bits) = types.filter_map(|ty| Some(ty.element()?.bits())).find(|&bits| bits > 64) {
            return self.refuse(format_args!("`llvm.{}` on `i{bits}`, which is over 64 bits", intrinsic.name()));
        }
        Ok(Outcome::Value(match intrinsic {
            SMulHigh
            | UMulHigh
            | SAverage
            | UAverage
            | ClMul
            | ReciprocalEstimate
            | ReciprocalRootEstimate
            | Canonicalize => {
                return self.refuse(format_args!("`llvm.{}`", intrinsic.name()));
            }
            _ if matches!(intrinsic.class(), Class::Float | Class::Math) => {
                let operands: SmallVec<[Parts; 2]> = args.iter().map(|&arg| self.get(arg)).collect();
                self.float_intrinsic(intrinsic, inst.flags, &operands, shape())
            }
            _ if intrinsic.class() == Class::Overflow => {
                return Ok(Outcome::Flattened(self.with_overflow(intrinsic, &self.alike(args[0], args[1]))));
            }
            _ if intrinsic.class() == Class::Integer => self.int_intrinsic(intrinsic, inst, shape()),
            _ if intrinsic.class() == Class::Reduction => self.reduce_instruction(intrinsic, inst),
            _ if deinterleave_factor(intrinsic).is_some() => {
                return Ok(Outcome::Flattened(self.deinterleave(inst.ty, &self.get(args[0]))));
            }
            _ if interleave_factor(intrinsic).is_some() => self.rearranged_by(inst, shape()),
            Reverse | Splice | VectorInsert | VectorExtract => self.rearranged_by(inst, shape()),
            StepVector => self.constant_from(shape(), |lane| Some(lane.into())),
            ActiveLaneMask => self.active_lanes(&self.get(args[0]), &self.get(args[1]), inst.ty.lanes()),
            MaskedLoad | Gather => {
                let (mask, rest) = (self.get_mask(args[1], shape()), self.get(args[2]));
                self.masked_load(intrinsic == Gather, args[0], &mask, &rest)?
            }
            _ => return self.intrinsic_effect(intrinsic, inst).map(|()| Outcome::Nothing),
        }))
    }

    fn intrinsic_effect(&self, intrinsic: Intrinsic, inst: &Inst) -> Result<()> {
        use Intrinsic::*;
        let args = &inst.args[..];
        match intrinsic {
            MaskedStore | Scatter => {
                let data = self.get(args[0]);
                self.masked_store(intrinsic == Scatter, args[1], &self.get_mask(args[2], data.shape), &data)?;
            }
            MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline => self.bulk_instruction(intrinsic, inst),
            Prefetch => {
                let [write, locality, is_data] = [1, 2, 3].map(|index| self.body.splat(args[index]).unwrap_or(0));
                let op = Op::Prefetch { write: write != 0, locality: locality as u8 };
                if is_data != 0 && self.supports(op, Ty::VOID) {
                    self.b.emit(op, Ty::VOID, &[self.scalar(args[0])]);
                }
            }
            Trap => self.trap(),
            _ => return self.refuse(format_args!("`llvm.{}` here", intrinsic.name())),
        }
        Ok(())
    }

    /// An intrinsic that [`Intrinsic`] lacks.
    pub(crate) fn named_intrinsic(&self, name: &str, inst: &Inst) -> Result<Values> {
        let is = |stem: &str| name["llvm.".len()..].starts_with(stem);
        let number = |bits| Ok(self.numbers(self.registers.shape(inst.ty), bits).values);
        let ty = |value: ir::Value| self.body[value].ty;
        if let (&[operand], Type::Compound(id)) = (&inst.args[..], inst.ty)
            && let Some(stem) = ["modf", "sincos", "frexp"].into_iter().find(|stem| is(&format!("{stem}.")))
        {
            let second = if stem == "frexp" { ty(operand).with_element(ir::Scalar::Int(32)) } else { ty(operand) };
            if ty(operand).is_float() && self.members(id).map(|member| member.0).eq([ty(operand), second]) {
                return Ok(self.float_pair(stem, &self.get(operand)));
            }
        }
        match inst.args[..] {
            [] | [_] if (is("ubsantrap") || is("debugtrap")) && inst.ty == Type::Void => {
                self.trap();
                Ok(Values::new())
            }
            [same, ..] if ty(same) == inst.ty && IDENTITIES.into_iter().any(is) => Ok(self.flattened(same)),
            [_] if is("is.constant") && inst.ty == Type::I1 => number(0),
            [_, _] if is("invariant.start") && inst.ty == Type::PTR => number(0),
            [_, is_minimum, ..] if is("objectsize") && matches!(inst.ty, Type::I32 | Type::I64) => {
                number(if self.body.splat(is_minimum) == Some(1) { 0 } else { u64::MAX })
            }
            [address, mask]
                if is("ptrmask") && [inst.ty, ty(address), ty(mask)] == [Type::PTR, Type::PTR, Type::I64] =>
            {
                Ok(self.get(address).zip(&self.get(mask), |ty, address, mask| self.and(ty, address, mask)).values)
            }
            _ => match self.target_intrinsic(name, inst) {
                Some(values) => Ok(values),
                None if is("x86.") || is("aarch64.") => {
                    self.refuse(format_args!("`{name}` for this {} CPU", self.arch.name()))
                }
                None => self.refuse(format_args!("`{name}`")),
            },
        }
    }

    fn target_intrinsic(&self, name: &str, inst: &Inst) -> Option<Values> {
        let argument = |&arg: &ir::Value| {
            let shape = self.registers.shape(Some(self.body[arg].ty).filter(|ty| ty.element().is_some())?);
            Some((self.get_as(arg, shape)[0], self.sole_register(shape)?))
        };
        let args: SmallVec<[(Value, Ty); 6]> = inst.args.iter().map(argument).collect::<Option<_>>()?;
        let results: SmallVec<[Ty; 4]> =
            self.leaves(inst.ty).iter().map(|leaf| self.sole_register(leaf.shape)).collect::<Option<_>>()?;
        let values = self.backend.intrinsic(name, &args, &results, &mut self.b.function_mut(), self.b.block())?;
        self.b.note_effect();
        Some(values)
    }

    fn sole_register(&self, shape: Shape) -> Option<Ty> {
        // NEON's intrinsics tell `<1 x i64>` from `<2 x i64>`.
        let is_narrowest = shape.is_plain() && shape.total_bits() == 8 * self.registers.narrowest;
        (shape.parts == 1)
            .then(|| if is_narrowest { Ty::vector(shape.lane(), self.registers.narrowest) } else { shape.last })
    }
}
