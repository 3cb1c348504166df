//! The x86-64 back end. Internal to lanec.

mod emit;
mod inst;
mod intrinsic;
mod native;
mod select;
mod shuffle;
mod support;
mod table;

use lanec_codegen::{Compiled, FrameOptions};
use lanec_ir::TargetOp;
use lanec_lir::{Block, Function, Op, Shuffle, Ty, Unfit, Value};
use lanec_target::Target;
use select::X86;
use shuffle::{Plans, Setting};
use smallvec::SmallVec;

pub struct Backend {
    pub target: Target,
    plans: Plans,
}

impl Backend {
    pub fn new(target: Target) -> Self {
        Self { target, plans: Plans::default() }
    }

    pub fn compile(&mut self, function: &Function, options: &FrameOptions) -> lanec_ir::Result<Compiled> {
        let attempt = |reserves_frame_pointer| -> lanec_ir::Result<_> {
            let available = emit::available(&self.target, function, options, reserves_frame_pointer);
            let allocated =
                lanec_codegen::lower(&mut X86::new(self.target.features, &self.plans), function, available)?;
            Ok(emit::emit(function, allocated, &self.target, options))
        };
        // Only allocation shows whether spills will need an aligned frame, and few functions use every register.
        match attempt(false)? {
            Some(compiled) => Ok(compiled),
            None => Ok(attempt(true)?.expect("rbp is free")),
        }
    }
}

impl lanec_lir::Capabilities for Backend {
    fn supports(&self, op: &Op, ty: Ty) -> bool {
        support::supports(&self.target, op, ty)
    }

    fn shuffle_cost(&self, shuffle: &Shuffle, ty: Ty, _sources: &[Ty]) -> Option<u32> {
        let (features, is_float) = (self.target.features, ty.lane.is_float());
        Some(self.plans.get(shuffle, Setting { features, is_float, is_in_loop: false, loaded: [0; 4] }).length())
    }

    fn intrinsic(
        &self,
        op: TargetOp,
        args: &[(Value, Ty)],
        results: &[Ty],
        function: &mut Function,
        block: Block,
    ) -> Result<SmallVec<[Value; 4]>, Unfit> {
        let result = match *results {
            [] => Ty::VOID,
            [only] => only,
            _ => return Err(Unfit::Operands),
        };
        let mut lower = |features| {
            intrinsic::IntrinsicCall { target: Target { features, ..self.target }, args, result, function, block }
                .lower(op)
        };
        let present = self.target.features;
        lower(present).ok_or_else(|| Unfit::explain(present, |features| lower(features).is_some()))
    }
}
