//! The intrinsics that touch memory. AVX's masks are vectors whose lanes are on if they are negative.

use super::{Argument, IntrinsicCall};
use crate::native::Native;
use crate::table::Code;
use lanec_ir::X86Op;
use lanec_lir::{Binary, Class, IntPredicate, Lane, Memory, Op, Ty, Value};

impl IntrinsicCall<'_> {
    fn negative_lanes(&mut self, (signs, ty): Argument, data: Ty) -> Option<Value> {
        (ty.class == Class::Vector && data.class == ty.class && ty.bytes() == data.bytes() && data.lane.bytes() >= 4)
            .then_some(())?;
        let ints = Ty { lane: data.lane.as_int(), ..data };
        let mask = if self.has_evex() { Ty { class: Class::Mask, ..ints } } else { ints };
        let zero = self.constant(ints, |_| 0);
        Some(self.function.append(self.block, Op::ICmp(IntPredicate::Slt, ints), mask, &[signs, zero]))
    }

    pub(super) fn load(&mut self, op: X86Op) -> Option<Value> {
        let ty = self.result;
        match *self.args {
            [(address, Ty::I64)] if op == X86Op::Lddqu && ty.class == Class::Vector => {
                Some(self.emit(Op::Load(Memory { offset: 0, bytes: ty.bytes() as u8, volatile: false }), &[address]))
            }
            [(address, Ty::I64), signs] if op == X86Op::MaskLoad => {
                let mask = self.negative_lanes(signs, ty)?;
                Some(self.emit(Op::MaskedLoad { offset: 0 }, &[address, mask]))
            }
            [(mut off, off_ty), (base, Ty::I64), (indices, indices_ty), mut signs, scale] if off_ty == ty => {
                let index = if op == X86Op::GatherQ { Lane::I64 } else { Lane::I32 };
                let scale = self.int(scale).filter(|scale| matches!(scale, 1 | 2 | 4 | 8))? as u8;
                (indices_ty.class == Class::Vector && indices_ty.lane == index && signs.1 == ty).then_some(())?;
                if indices_ty.count < ty.count {
                    // Lanes that have no index become zero.
                    let low = self.constant(ty, |byte| if byte < ty.bytes() / 2 { 0xFF } else { 0 });
                    [off, signs.0] = [off, signs.0].map(|value| self.emit(Op::Binary(Binary::And), &[value, low]));
                }
                let (op, mask) = (Op::Gather { index, scale }, self.negative_lanes(signs, ty)?);
                crate::support::supports(&self.target, &op, ty).then(|| self.emit(op, &[base, indices, mask, off]))
            }
            _ => None,
        }
    }

    pub(super) fn effect(&mut self, op: X86Op) -> Option<()> {
        match *self.args {
            // Calls and returns get one where it is needed.
            [] if op == X86Op::Zeroupper => {}
            [] => {
                let code = match op {
                    X86Op::Pause => Code::Pause,
                    X86Op::Lfence => Code::Lfence,
                    X86Op::Sfence => Code::Sfence,
                    X86Op::Mfence => Code::Mfence,
                    _ => return None,
                };
                self.emit(Native::effect(code), &[]);
            }
            [(address, Ty::I64), signs, (data, ty)] if op == X86Op::MaskStore => {
                let mask = self.negative_lanes(signs, ty)?;
                self.function.append(self.block, Op::MaskedStore { offset: 0 }, ty, &[data, address, mask]);
            }
            _ => return None,
        }
        Some(())
    }
}
