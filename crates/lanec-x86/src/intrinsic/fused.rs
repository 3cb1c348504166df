//! The fused multiply-adds: `fma.vfmadd.ps`, `avx512.mask3.vfnmsub.sd`, `avx512.vfmaddsub.pd` and their kin.

use super::IntrinsicCall;
use crate::inst::Masking;
use crate::native::Native;
use crate::select::{alternating_fma_code, fma_code};
use lanec_ir::{FmaMasking, Scalar, X86Fma};
use lanec_lir::{Lane, Op, Pick, Shuffle, ShuffleId, Ty, Value};

impl IntrinsicCall<'_> {
    pub(super) fn fused(&mut self, form: X86Fma) -> Option<Value> {
        let X86Fma { negate_product, negate_addend, lane_zero_only: is_scalar, .. } = form;
        let lane = if form.ty.element() == Some(Scalar::Float) { Lane::F32 } else { Lane::F64 };
        let ty = if is_scalar { Ty { count: 1, ..self.result } } else { self.result };
        let (op, code) = match form.alternates {
            true if ty.count == 1 => return None,
            true => (Op::FmaAlternating { subtract_even: !negate_addend }, alternating_fma_code(ty, !negate_addend)),
            false => (Op::Fma { negate_product, negate_addend }, fma_code(ty, negate_product, negate_addend)),
        };
        let (args, mut rest) = self.args.split_at_checked(3)?;
        let (kept, masking) = match form.masking {
            FmaMasking::None => (0, Masking::None),
            FmaMasking::First => (0, Masking::Merge),
            FmaMasking::Addend => (2, Masking::Merge),
            FmaMasking::Zero => (0, Masking::Zero),
        };
        let mask = if masking == Masking::None { None } else { Some(*rest.split_off_first()?) };
        let rounding = self.rounding(rest)?;
        let is_right = ty.lane == lane
            && args.iter().all(|arg| arg.1 == self.result)
            && (!is_scalar || self.result.bytes() == 16)
            && (rounding.is_none() || ty.count == 1 || ty.bytes() == 64)
            && (self.has_evex() || mask.is_none() && rounding.is_none());
        is_right.then_some(())?;

        let values = [args[0].0, args[1].0, args[2].0];
        let native = Native { rounding, ..Native::new(code, ty.bytes().max(16) as u8) };
        if is_scalar && let Some(mask) = mask.and_then(|mask| self.mask(mask)?) {
            let native = Native { kept: Some(kept), masking, ..native };
            return Some(self.emit(native.op(), &[values[0], values[1], values[2], mask]));
        }
        let fused = self.function.append(self.block, if rounding.is_some() { native.op() } else { op }, ty, &values);
        let kept = args[usize::from(kept)];
        match mask {
            _ if is_scalar => {
                let picks =
                    (0..self.result.count).map(|lane| Pick::Lane { source: u8::from(lane > 0), lane }).collect();
                self.function.shuffles.push(Shuffle { lane_bytes: lane.bytes() as u8, picks });
                Some(self.emit(Op::Shuffle(ShuffleId::new(self.function.shuffles.len() - 1)), &[fused, kept.0]))
            }
            None => Some(fused),
            Some(mask) => {
                let off = if masking == Masking::Zero { (self.constant(ty, |_| 0), ty) } else { kept };
                self.blended(mask, fused, off)
            }
        }
    }
}
