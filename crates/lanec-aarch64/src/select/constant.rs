//! Constants, each in the fewest instructions, and from memory only if that is no longer.

use super::{Selection, VECTOR};
use crate::isa::Code;
use crate::isa::immediate::{fill, float, materialized, repeated};
use crate::op::{Area, Op};
use lanec_codegen::VReg;
use lanec_lir::{Op as Lir, Ty, Value, low_bits, sign_extended};

/// The low and the high half of a constant of up to 16 bytes, with zeros past its end.
fn halves(bytes: &[u8]) -> [u64; 2] {
    let whole = bytes.iter().rev().fold(0u128, |whole, &byte| whole << 8 | u128::from(byte));
    [whole as u64, (whole >> 64) as u64]
}

impl Selection<'_, '_> {
    pub(super) fn number(&mut self, number: u64) -> VReg {
        self.selector.constant(Op::Number(number), Ty::I64, false)
    }

    pub(super) fn local_address(&mut self, area: Area, offset: i32) -> VReg {
        self.selector.constant(Op::Local { inst: Code::AddImm.x().imm(offset), zeros: 2, area }, Ty::I64, false)
    }

    /// `pattern` in each eight bytes of `ty`.
    pub(super) fn pattern_constant(&mut self, ty: Ty, pattern: u64) -> VReg {
        self.vector_constant(&[pattern.to_le_bytes(); 2].as_flattened()[..ty.bytes() as usize])
    }

    pub(super) fn vector_constant(&mut self, bytes: &[u8]) -> VReg {
        let (size, [low, high]) = (bytes.len().ilog2() as u8, halves(bytes));
        let pattern = if size == 2 { repeated(low, 32) } else { low };
        let repeats = size < 4 || low == high;
        let scalar = || float(low, size).filter(|_| size < 4).map(|fields| Code::FmovImm.sized(size).imm(fields));
        let filled = || fill(pattern, repeats && (size == 4 || pattern == 0)).filter(|_| repeats || high == 0);
        let from_number = || {
            let lane = (1..3).find(|lane| repeats && repeated(pattern, 8 << lane) == pattern).unwrap_or(3);
            let number = pattern & low_bits(8 << lane);
            let inst = match lane == size || !repeats {
                true => Code::FmovFromGpr.at(lane, lane == 3),
                false => Code::DupGpr.at(lane, size == 4),
            };
            ((repeats || high == 0) && materialized(number, 3).len() == 1).then_some(Op::FromNumber { inst, number })
        };
        let op = scalar().or_else(filled).map(|inst| Op::Inst { inst, zeros: 0 }).or_else(from_number);
        let op = op.unwrap_or_else(|| Op::Pool { offset: self.selector.pool(bytes), size });
        self.selector.constant(op, Ty { count: bytes.len() as u8, ..VECTOR }, false)
    }

    /// An integer constant as an instruction of type `ty` sees it, sign-extended.
    pub(super) fn int(&self, value: Value, ty: Ty) -> Option<i64> {
        Some(sign_extended(self.function.int(value)? as u64, ty.lane.bits()))
    }

    /// The eight bytes that a vector constant repeats.
    pub(super) fn pattern(&self, value: Value) -> Option<u64> {
        let bytes = self.function.constant(value)?;
        let [low, high] = halves(bytes);
        (bytes.len() < 16 || low == high).then_some(if bytes.len() == 4 { repeated(low, 32) } else { low })
    }

    /// The bits that each lane of a vector constant has.
    pub(super) fn splat_bits(&self, value: Value, ty: Ty) -> Option<u64> {
        let bits = ty.lane.bits();
        self.pattern(value)
            .filter(|&pattern| repeated(pattern, bits) == pattern)
            .map(|pattern| pattern & low_bits(bits))
    }

    pub(super) fn is_zero(&self, value: Value) -> bool {
        self.function[value].op == Lir::Int(0) || self.pattern(value) == Some(0)
    }
}
