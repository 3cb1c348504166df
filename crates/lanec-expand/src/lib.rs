//! The first stage after the verifier. Internal to lanec.
//!
//! [`check_input`] refuses what a module asks for and lanec can't honour. [`expand`] then rewrites the operations
//! that no CPU has in terms of those that all have. It runs before everything else, so that the simplifier and the
//! vectoriser work on its output and need know nothing of `bfloat` or of wide lanes.

mod bfloat;
mod carriers;
mod division;
mod input;
mod lanes;
mod wide;
mod wide_vectors;
mod writer;

pub use input::{ENTRIES, Entry, Kind, Treatment, check_calls, check_input, treatment};

use lanec_ir::{
    Access, Barrier, Block, Body, Builder, Constant, Error, Inst, Intrinsic, Module, Op, Result, Scalar, Type, Value,
};
use writer::Writer;

fn is_wide(ty: Type) -> bool {
    matches!(ty.element(), Some(Scalar::Int(65..)))
}

fn is_bfloat(ty: Type) -> bool {
    ty.element() == Some(Scalar::BFloat)
}

/// Every operand is a value too, so a body with no such value has nothing to expand.
fn may_need_expansion(value: &Inst) -> bool {
    use Intrinsic::*;
    is_wide(value.ty)
        || is_bfloat(value.ty)
        || matches!(&value.op, Op::Barrier(barrier) if !barrier.stores.is_empty())
        || matches!(value.op, Op::Intrinsic(PartialReduceAdd | PartialReduceFAdd | CttzElements | ExtractLastActive))
        || matches!(value.op, Op::Intrinsic(LoadRelative | MaskedUDiv | MaskedSDiv | MaskedURem | MaskedSRem))
}

pub fn expand(module: &mut Module) -> Result<()> {
    let mut dividers = division::Dividers::default();
    for index in 0..module.functions.len() {
        let has_work = |body: &mut Body| body.values.iter().any(may_need_expansion);
        let Some(mut body) = module.functions[index].body.take_if(has_work) else { continue };
        let outcome = expand_body(module, &mut dividers, &mut body);
        module.functions[index].body = Some(body);
        outcome?;
    }
    carriers::retype(module)
}

fn expand_body(module: &mut Module, dividers: &mut division::Dividers, body: &mut Body) -> Result<()> {
    let mut replacements: Vec<Value> = (0..body.values.len()).map(Value::new).collect();
    let cfg = body.cfg();
    // Nothing may be left of wide vectors, and code that never runs need not be in order.
    for block in body.block_ids().filter(|&block| !cfg.is_reachable(block)) {
        disarm(body, block);
    }
    let mut writer = Writer::new(module, dividers, Builder::new(body, Block(0)));
    for &block in &cfg.order {
        writer.builder.block = block;
        writer.lanes.clear();
        for value in std::mem::take(&mut writer.builder.body[block].insts) {
            let inst = &mut writer.builder.body[value];
            inst.args.iter_mut().for_each(|arg| *arg = replacements[arg.index()]);
            let inst = inst.clone();
            writer.builder.at = inst.at;
            match writer.expanded(&inst) {
                Some(replacement) => replacements[value.index()] = replacement,
                None => writer.builder.body[block].insts.push(value),
            }
            if let Some(construct) = writer.refusal.take() {
                return Err(Error::new(inst.at, format!("{construct} is not supported")));
            }
        }
    }
    // A phi may name a value that comes later.
    for inst in body.values.iter_mut().filter(|inst| matches!(inst.op, Op::Phi(_))) {
        inst.args.iter_mut().for_each(|arg| *arg = replacements.get(arg.index()).copied().unwrap_or(*arg));
    }
    Ok(())
}

/// Leaves only the edges of a block that never runs. Its values become poison.
fn disarm(body: &mut Body, block: Block) {
    let mut insts = std::mem::take(&mut body[block].insts);
    let terminator = insts.pop().expect("a block ends in a terminator");
    for value in insts {
        if matches!(body[value].op, Op::LandingPad { .. }) {
            body[block].insts.push(value);
        } else {
            body[value] = Inst::new(Op::Constant(Constant::Poison), body[value].ty, &[]);
        }
    }
    for index in 0..body[terminator].args.len() {
        let arg = body[terminator].args[index];
        if body.constant(arg).is_none() {
            body[terminator].args[index] = body.add_constant(body[arg].ty, Constant::Poison);
        }
    }
    body[block].insts.push(terminator);
}

impl Writer<'_> {
    /// What stands for the instruction, or `None` if it needs no expansion.
    fn expanded(&mut self, inst: &Inst) -> Option<Value> {
        let types = || inst.args.iter().map(|&arg| self.ty(arg)).chain([inst.ty]);
        let has_wide_vector = types().any(|ty| ty.is_vector() && is_wide(ty));
        let has_wide = types().any(is_wide);
        let has_bfloat = types().any(is_bfloat);
        if let Op::Barrier(barrier) = &inst.op {
            (!barrier.stores.is_empty()).then(|| self.barrier_after_stores(barrier, inst))
        } else if let Some(value) = lanes::expand(self, inst) {
            Some(value)
        } else if has_wide_vector {
            wide_vectors::expand(self, inst)
        } else if has_bfloat && let Some(value) = bfloat::expand(self, inst) {
            Some(value)
        } else if has_wide {
            wide::expand(self, inst)
        } else {
            None
        }
    }

    fn barrier_after_stores(&mut self, barrier: &Barrier, inst: &Inst) -> Value {
        for store in &barrier.stores {
            self.plain(Op::Store(Access::aligned(1)), Type::Void, &store.map(|at| inst.args[at as usize]));
        }
        let bare = Barrier { stores: [].into(), ..barrier.clone() };
        self.emit_copy(Inst { op: Op::Barrier(bare.into()), ..inst.clone() })
    }
}
