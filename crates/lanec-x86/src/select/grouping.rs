//! The operations on vectors that are one instruction each, chosen by the CPU's features: sums of groups of lanes,
//! look-ups, estimates and packing.

use super::operand::Operation;
use super::{Selection, lane_bytes, width};
use crate::inst::{Masking, by_size};
use crate::support::first_present;
use crate::table::Code::{self, *};
use lanec_lir::{Lane, Op, Shift, Ty, Unary, Value};
use lanec_target::Features;

/// The instruction for one of those operations, if the CPU has it.
pub fn lanes_code(features: Features, op: Op, ty: Ty) -> Option<Code> {
    let size = lane_bytes(ty);
    let codes: &[Code] = match (op, ty.lane) {
        (Op::MulAddBytes, _) => &[Pmaddubsw],
        (Op::SumOfDistances, _) => &[Psadbw],
        (Op::ByteLookup, _) => &[Pshufb],
        (Op::Permute, Lane::I32 | Lane::F32) if ty.bytes() == 16 => &[Permilps],
        (Op::Permute, Lane::I32 | Lane::F32) => &[Permps],
        (Op::Dot { narrow: Lane::I8, left_signed: false, right_signed: true }, Lane::I32) => &[Pdpbusd, PdpbusdVex],
        (Op::Dot { narrow: Lane::I16, left_signed: true, right_signed: true }, Lane::I32) => &[Pdpwssd, PdpwssdVex],
        (Op::BFloatDot, _) => &[Dpbf16ps],
        (Op::Unary(Unary::ReciprocalEstimate), Lane::F32) => &[Rcp14ps, Rcpps],
        (Op::Unary(Unary::ReciprocalEstimate), _) => &[Rcp14pd],
        (Op::Unary(Unary::ReciprocalRootEstimate), Lane::F32) => &[Rsqrt14ps, Rsqrtps],
        (Op::Unary(Unary::ReciprocalRootEstimate), _) => &[Rsqrt14pd],
        (Op::ShiftAll(Shift::Left), Lane::I16) => &[Psllw],
        (Op::ShiftAll(Shift::Logical), Lane::I16) => &[Psrlw],
        (Op::ShiftAll(Shift::Arithmetic), Lane::I16) => &[Psraw],
        (Op::Compress, _) => &[by_size(size, [Pcompressb, Pcompressw, Pcompressd, Pcompressq])],
        (Op::Expand, _) => &[by_size(size, [Pexpandb, Pexpandw, Pexpandd, Pexpandq])],
        _ => return None,
    };
    first_present(features, width(ty).into(), codes)
}

impl Selection<'_, '_> {
    pub fn lanes_operation(&self, value: Value) -> Option<Operation> {
        let inst = &self.function[value];
        let code = lanes_code(self.features, inst.op, inst.ty)?;
        match inst.op {
            // They take a mask of their own.
            Op::Compress | Op::Expand => None,
            _ if code == Permps => Some(Operation::new(code, width(inst.ty), [inst.args[1], inst.args[0]])),
            _ => Some(Operation::new(code, width(inst.ty), inst.args.iter().copied())),
        }
    }

    /// Selects an [`Op::Compress`] or an [`Op::Expand`].
    pub fn repack(&mut self, value: Value) -> Operation {
        let inst = &self.function[value];
        let code = lanes_code(self.features, inst.op, inst.ty).expect("it is supported");
        let (operation, mask) = (Operation::new(code, width(inst.ty), [inst.args[0]]), self.register(inst.args[1]));
        if self.is_zero(inst.args[2]) || self.function[inst.args[2]].op == Op::Undefined {
            return operation.masked(Masking::Zero, mask);
        }
        Operation { background: Some(self.register(inst.args[2])), ..operation.masked(Masking::Merge, mask) }
    }
}
