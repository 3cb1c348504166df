//! Which of the low-level IR's optional operations selection takes.

use crate::select::{binary_code, lanes_code, shift_code, unary_code, vector_conversion};
use crate::table::{Code, Traits};
use lanec_lir::{Atomic, Binary, Class, Convert, Lane, Op, Shift, Ty, Unary};
use lanec_target::{Features, Target};

/// Whether the processor has an instruction.
pub fn has(features: Features, code: Code) -> bool {
    use Code::*;
    let row = code.row();
    let base = if row.is(Traits::EVEX) && !row.is(Traits::VEX) { Features::AVX512 } else { Features::empty() };
    let extension = match code {
        Popcntb | Popcntw => Features::AVX512_BITALG,
        Popcntd | Popcntq => Features::AVX512_VPOPCNTDQ,
        Pdpbusd | Pdpwssd | Pdpbusds | Pdpwssds => Features::AVX512_VNNI,
        PdpbusdVex | PdpwssdVex | PdpbusdsVex | PdpwssdsVex => Features::AVX_VNNI,
        Dpbf16ps => Features::AVX512_BF16,
        Permb | Permt2b => Features::AVX512_VBMI,
        Pcompressb | Pcompressw | Pexpandb | Pexpandw => Features::AVX512_VBMI2,
        Pclmulqdq => Features::PCLMUL,
        PclmulqdqWide => Features::VPCLMULQDQ,
        _ => Features::empty(),
    };
    features.contains(base | extension)
}

/// The first of an instruction's encodings that the processor has at this width.
pub fn first_present(features: Features, width: u32, codes: &[Code]) -> Option<Code> {
    codes.iter().copied().find(|&code| has(features, code) && u32::from(code.row().widths) & width != 0)
}

pub fn supports(target: &Target, op: &Op, ty: Ty) -> bool {
    let has_evex = target.has(Features::AVX512);
    let exists = |code: Option<Code>| code.is_some_and(|code| has(target.features, code));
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
        (Op::Unary(Unary::ReciprocalEstimate | Unary::ReciprocalRootEstimate), _) => {
            lanes_code(target.features, *op, ty).is_some()
        }
        (Op::Unary(op), _) => op == Unary::Abs && ty.lane.is_float() || exists(unary_code(op, ty)),
        (Op::Binary(op), Class::Int) => {
            use Binary::*;
            matches!(op, Add | Sub | Mul | Div | UDiv | SRem | URem | And | Or | Xor | AndNot | SMulHigh | UMulHigh)
                || matches!(op, DepositBits | CollectBits)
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
        (Op::WideProduct, _) => true,
        (Op::Atomic { access, .. }, _) => {
            !matches!(access, Atomic::Load | Atomic::Store | Atomic::Fetch(_)) || access == Atomic::Fetch(Binary::Add)
        }
        _ => lanes_code(target.features, *op, ty).is_some(),
    }
}
