//! Choices for a whole module that don't come from the module itself. Most are written into it, so that the passes
//! see one spelling of each.

use lanec_ir::{Attribute, BinaryOp, Body, Flags, Inst, Intrinsic, Module, Op};

/// Where a product and a sum may become one fused multiply-add, as `llc -fp-contract` chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Contraction {
    /// Only in `llvm.fma`.
    Never,
    /// Also in `llvm.fmuladd`, and under the flag `contract`.
    #[default]
    WhereAllowed,
    /// As if each operation had the flag `contract`.
    Everywhere,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Names and values, for each defined function that has no attribute of that name.
    pub attributes: Vec<(Box<str>, Box<str>)>,
    pub contraction: Contraction,
    pub function_sections: bool,
    pub data_sections: bool,
}

impl Settings {
    pub(crate) fn apply(&self, module: &mut Module) {
        for function in &mut module.functions {
            let Some(body) = &mut function.body else { continue };
            let attributes = &mut function.signature.attributes;
            for (name, value) in &self.attributes {
                if !attributes.has(name) {
                    attributes.0.push(Attribute::Text(name.clone(), (!value.is_empty()).then(|| value.clone())));
                }
            }
            match self.contraction {
                Contraction::Never => forbid_contraction(body),
                Contraction::WhereAllowed => {}
                Contraction::Everywhere => allow_contraction(body),
            }
        }
    }
}

fn allow_contraction(body: &mut Body) {
    for inst in &mut body.values {
        let is_arithmetic = matches!(inst.op, Op::Binary(_) | Op::FNeg | Op::Intrinsic(Intrinsic::MatrixMultiply));
        if is_arithmetic && inst.ty.is_float() {
            inst.flags |= Flags::CONTRACT;
        }
    }
}

fn forbid_contraction(body: &mut Body) {
    for block in body.block_ids() {
        for value in std::mem::take(&mut body[block].insts) {
            body[value].flags -= Flags::CONTRACT;
            if let (Op::Intrinsic(Intrinsic::FMulAdd), &[left, right, addend]) =
                (&body[value].op, &body[value].args[..])
            {
                let Inst { ty, flags, at, .. } = body[value];
                let product = body.add(Inst { flags, at, ..Inst::new(Op::Binary(BinaryOp::FMul), ty, &[left, right]) });
                body[block].insts.push(product);
                body[value] = Inst { flags, at, ..Inst::new(Op::Binary(BinaryOp::FAdd), ty, &[product, addend]) };
            }
            body[block].insts.push(value);
        }
    }
}
