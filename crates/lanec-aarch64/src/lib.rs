//! The AArch64 back end. Internal to lanec.

mod emit;
mod intrinsics;
mod isa;
mod op;
mod select;
mod shuffle;

use lanec_codegen::{Compiled, FrameOptions};
use lanec_ir::TargetOp;
use lanec_lir::{Binary, Block, Capabilities, Class, Convert, Function, Lane, Op, Shuffle, Ty, Unary, Unfit, Value};
use lanec_target::{Features, Target};
use smallvec::SmallVec;

pub struct Backend {
    target: Target,
    selection: select::Neon,
}

impl Backend {
    pub fn new(target: Target) -> Self {
        Self { target, selection: select::Neon::default() }
    }

    pub fn compile(&mut self, function: &Function, options: &FrameOptions) -> lanec_ir::Result<Compiled> {
        self.selection.begin(function);
        let allocated = lanec_codegen::lower(&mut self.selection, function, emit::available(function))?;
        Ok(emit::emit(function, allocated, &self.target, options))
    }
}

impl Capabilities for Backend {
    fn supports(&self, op: &Op, ty: Ty) -> bool {
        use Binary::*;
        let is_vector = ty.class == Class::Vector;
        let has_short_lanes = is_vector && ty.lane != Lane::I64;
        match *op {
            Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros) => !is_vector || has_short_lanes,
            Op::Binary(SMin | SMax | UMin | UMax | UAverage | SAverage | SAbsDiff | UAbsDiff) => has_short_lanes,
            Op::Binary(SAddSat | UAddSat | SSubSat | USubSat) => is_vector,
            Op::Binary(SMulHigh | UMulHigh) => has_short_lanes || ty == Ty::I64,
            Op::Binary(Shift(lanec_lir::Shift::Rotate)) => !is_vector,
            Op::Binary(Div | UDiv | SRem | URem) => !is_vector || ty.lane.is_float(),
            Op::Binary(PickLess | PickGreater | DepositBits | CollectBits) => false,
            Op::Unary(_) | Op::Binary(_) | Op::ShiftBy(..) | Op::Prefetch { .. } => true,
            Op::Convert { how: Convert::ZeroExtend | Convert::SignExtend | Convert::FloatToFloat, .. } => true,
            Op::Convert { how: Convert::FromHalf | Convert::ToHalf, .. } => true,
            Op::Convert { from, .. } => !is_vector || from.class == Class::Int || from.lane.bytes() == ty.lane.bytes(),
            Op::Reduce(how, from) => select::reduces(how, from),
            Op::NarrowSaturating { from_signed, to_signed, .. } => from_signed || !to_signed,
            Op::MulLong { .. } | Op::SumLong { .. } | Op::AddHalves { .. } | Op::Atomic { .. } => true,
            Op::Dot { narrow: Lane::I8, left_signed, right_signed } if ty.lane == Lane::I32 => {
                self.target.has(if left_signed == right_signed { Features::DOT_PRODUCT } else { Features::I8MM })
                    && (right_signed || !left_signed)
            }
            Op::BFloatDot => self.target.has(Features::BF16),
            Op::LoadInterleaved(_) | Op::StoreInterleaved => ty.count > 1,
            _ => false,
        }
    }

    fn shuffle_cost(&self, shuffle: &Shuffle, _: Ty, _: &[Ty]) -> Option<u32> {
        Some(shuffle::Request::new(shuffle).plan().1)
    }

    fn intrinsic(
        &self,
        op: TargetOp,
        args: &[(Value, Ty)],
        results: &[Ty],
        function: &mut Function,
        block: Block,
    ) -> Result<SmallVec<[Value; 4]>, Unfit> {
        let mut lower = |features| intrinsics::IntrinsicCall { features, args, results, function, block }.lower(op);
        let present = self.target.features;
        lower(present).ok_or_else(|| Unfit::explain(present, |features| lower(features).is_some()))
    }
}
