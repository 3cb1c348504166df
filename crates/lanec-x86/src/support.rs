//! Which of the low-level IR's optional operations selection takes.

use crate::select::{binary_code, shift_code, unary_code, vector_conversion};
use crate::table::{Code, Traits};
use lanec_lir::{Binary, Class, Convert, Lane, Op, Shift, Ty, Unary};
use lanec_target::{Features, Target};

/// Whether the processor has an instruction.
pub fn has(target: &Target, code: Code) -> bool {
    target.has(match code {
        Code::Popcntb | Code::Popcntw => Features::AVX512_BITALG,
        Code::Popcntd | Code::Popcntq => Features::AVX512_VPOPCNTDQ,
        Code::Pdpbusd | Code::Pdpwssd => Features::AVX512_VNNI,
        Code::Permb | Code::Permt2b => Features::AVX512_VBMI,
        _ if code.row().is(Traits::EVEX) && !code.row().is(Traits::VEX) => Features::AVX512,
        _ => Features::empty(),
    })
}

pub fn supports(target: &Target, op: &Op, ty: Ty) -> bool {
    let has_evex = target.has(Features::AVX512);
    let exists = |code: Option<Code>| code.is_some_and(|code| has(target, code));
    let can_index = |index: Lane| {
        ty.lane.bytes() >= 4 && index.bytes() >= 4 && u32::from(ty.count) * index.bytes() <= target.vector_bytes()
    };
    match (*op, ty.class) {
        (Op::Convert { how, from }, _) if from.class == Class::Int || ty.class == Class::Int => match how {
            Convert::UnsignedToFloat => has_evex || from.bytes() < 4,
            Convert::FloatToUnsigned => has_evex,
            _ => !matches!(how, Convert::FloatToSignedSat | Convert::FloatToUnsignedSat),
        },
        (Op::Convert { how, from }, _) => exists(vector_conversion(how, from.lane, ty.lane)),
        (Op::Unary(Unary::Neg | Unary::Not), _) => true,
        (Op::Unary(op), Class::Int) => {
            matches!(op, Unary::LeadingZeros | Unary::TrailingZeros | Unary::CountOnes | Unary::ByteSwap)
        }
        (Op::Unary(op), _) => op == Unary::Abs && ty.lane.is_float() || exists(unary_code(op, ty)),
        (Op::Binary(op), Class::Int) => {
            use Binary::*;
            matches!(op, Add | Sub | Mul | Div | UDiv | SRem | URem | And | Or | Xor | AndNot | SMulHigh | UMulHigh)
                || matches!(op, Shift(shift) if shift != self::Shift::Rotate)
        }
        (Op::Binary(op), _) => exists(binary_code(op, ty)),
        (Op::ShiftBy(shift, _), class) => class == Class::Int || exists(shift_code(shift, ty)),
        (Op::NarrowSaturating { from, from_signed, to_signed }, _) => {
            matches!(from.lane, Lane::I16 | Lane::I32) && (from_signed || !to_signed)
        }
        (Op::MaskedLoad { .. } | Op::MaskedStore { .. }, _) => has_evex || ty.lane.bytes() >= 4,
        (Op::Gather { index, .. }, _) => can_index(index),
        (Op::Scatter { index, .. }, _) => has_evex && can_index(index),
        (Op::MaskFrom(_) | Op::MaskJoin, _) => has_evex,
        (Op::FmaAlternating { .. } | Op::MulHalves { .. } | Op::MulAddPairs | Op::Prefetch { .. }, _) => true,
        _ => false,
    }
}
