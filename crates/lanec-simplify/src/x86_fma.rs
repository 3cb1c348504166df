//! Spells x86's FMA intrinsics in portable IR.
//!
//! That gives them the same bits on every target, and one form for back ends to match. Only an explicit rounding
//! mode has no portable spelling: those calls are reduced to the few intrinsics that LLVM 22 still has.

use crate::edit::Replacements;
use lanec_ir::{
    Body, Builder, CastOp, Error, Flags, FmaMasking, Inst, Intrinsic, Module, Op, Result, Scalar, TargetOp, Type,
    Value, X86Fma,
};

/// `_MM_FROUND_CUR_DIRECTION`
const CURRENT_ROUNDING: u64 = 4;

pub fn make_portable(module: &mut Module) -> Result<()> {
    let bodies = module.functions.iter_mut().filter_map(|function| function.body.as_mut());
    bodies.filter(|body| body.values.iter().any(|inst| form_of(inst).is_some())).try_for_each(expand_calls)
}

fn form_of(inst: &Inst) -> Option<(X86Fma, &str)> {
    let Op::Target(intrinsic) = &inst.op else { return None };
    if let TargetOp::X86Fma(form) = intrinsic.operation { Some((form, &intrinsic.name)) } else { None }
}

fn expand_calls(body: &mut Body) -> Result<()> {
    let mut replacements = Replacements::default();
    for block in body.block_ids() {
        for value in std::mem::take(&mut body[block].insts) {
            let inst = &body[value];
            let Some((form, name)) = form_of(inst) else {
                body[block].insts.push(value);
                continue;
            };
            if inst.ty != form.ty || !inst.args.iter().map(|&arg| body[arg].ty).eq(form.param_types()) {
                return Err(Error::new(inst.at, format!("`{name}` is called with the wrong types")));
            }
            let (args, flags, at) = (inst.args.clone(), inst.flags, inst.at);
            let mut expansion = Expansion { builder: Builder { body, block, at }, form, flags };
            replacements.set(value, expansion.expand(&args));
        }
    }
    replacements.apply(body);
    Ok(())
}

struct Expansion<'a> {
    builder: Builder<'a>,
    form: X86Fma,
    flags: Flags,
}

impl Expansion<'_> {
    fn expand(&mut self, args: &[Value]) -> Value {
        let form = self.form;
        let operands = [0, 1, 2].map(|i| if form.lane_zero_only { self.builder.extract(args[i], 0) } else { args[i] });
        let rounding = args.last().copied().filter(|_| form.takes_rounding);
        let rounding = rounding.filter(|&mode| self.builder.body.splat(mode) != Some(CURRENT_ROUNDING));
        let (a, b) = (self.negated_if(form.negate_product, operands[0]), operands[1]);
        let c = self.negated_if(form.negate_addend, operands[2]);
        let mut result = match rounding {
            Some(mode) => self.rounded([a, b, c, mode]),
            None if form.alternates => {
                let opposite = self.negated_if(!form.negate_addend, operands[2]);
                let (even, odd, lanes) = (self.fma([a, b, opposite]), self.fma([a, b, c]), form.ty.lanes() as i32);
                self.builder.shuffle(even, odd, (0..lanes).map(|lane| lane + lane % 2 * lanes))
            }
            None => self.fma([a, b, c]),
        };
        let kept = if form.masking == FmaMasking::Addend { 2 } else { 0 };
        if form.masking != FmaMasking::None {
            let ty = self.builder.ty(result);
            let off = if form.masking == FmaMasking::Zero { self.builder.bits(ty, 0) } else { operands[kept] };
            let mask = self.lane_mask(args[3], ty);
            result = self.builder.select(mask, result, off);
        }
        if form.lane_zero_only { self.builder.insert(args[kept], result, 0) } else { result }
    }

    fn negated_if(&mut self, negate: bool, value: Value) -> Value {
        if negate { self.builder.emit(Op::FNeg, self.builder.ty(value), Flags::empty(), &[value]) } else { value }
    }

    fn fma(&mut self, args: [Value; 3]) -> Value {
        self.builder.intrinsic(Intrinsic::Fma, self.builder.ty(args[0]), self.flags, &args)
    }

    /// The low bits of an integer, one for each lane of `ty`.
    fn lane_mask(&mut self, bits: Value, ty: Type) -> Value {
        if !ty.is_vector() {
            return self.builder.cast(CastOp::Trunc, bits, Type::I1);
        }
        let all = self.form.mask_type().bits() as u32;
        let mask = self.builder.cast(CastOp::Bitcast, bits, Type::Vector(Scalar::Int(1), all));
        if ty.lanes() == all { mask } else { self.builder.permute(mask, 0..ty.lanes() as i32) }
    }

    fn rounded(&mut self, args: [Value; 4]) -> Value {
        let ty = self.builder.ty(args[0]);
        let intrinsic = X86Fma::with_rounding(ty, self.form.alternates);
        self.builder.emit(Op::Target(intrinsic.into()), ty, Flags::empty(), &args)
    }
}
