//! Calls whose callees turn out to be known: functions by their addresses, and the C library's intrinsics by their
//! names.

use super::Rewriter;
use lanec_ir::{Callee, Class, Constant, Intrinsic, Op, SymbolId, Type, Value};

/// The intrinsic for the `double` form of a function, and how many arguments it takes.
fn intrinsic_for(name: &str) -> Option<(Intrinsic, usize)> {
    use Intrinsic::*;
    let intrinsic = match name {
        "fmin" => MinNum,
        "fmax" => MaxNum,
        _ => Intrinsic::from_name(name)?,
    };
    let arity = match intrinsic {
        Fma => 3,
        MinNum | MaxNum if name.starts_with('f') => 2,
        Pow | Atan2 | Hypot | CopySign => 2,
        Sqrt | FAbs | Floor | Ceil | Trunc | Rint | NearbyInt | Round => 1,
        PowI | LdExp => return None,
        _ if intrinsic.class() == Class::Math => 1,
        _ => return None,
    };
    Some((intrinsic, arity))
}

impl Rewriter<'_> {
    pub(super) fn name_callee(&mut self, call: Value) {
        let address = self.body[call].args.last().and_then(|&address| self.body.constant(address));
        if let Some(&Constant::Symbol(callee)) = address
            && let (Some(function), Some(site)) = (self.module.function(callee), self.body[call].call_site())
            && function.signature.accepts(&site.signature)
        {
            self.body[call].op = Op::Call(Callee::Symbol(callee));
            self.body[call].args.pop();
        }
    }

    pub(super) fn library_call(&mut self, call: Value, callee: SymbolId) -> Option<Value> {
        use Intrinsic::{Fma, Sqrt};
        let (inst, name) = (&self.body[call], &*self.module[callee].name);
        let (intrinsic, arity) = match inst.ty {
            Type::F64 => intrinsic_for(name)?,
            Type::F32 => intrinsic_for(name.strip_suffix('f')?)?,
            _ => return None,
        };
        let may_set_errno = intrinsic.class() == Class::Math || matches!(intrinsic, Sqrt | Fma);
        let function = self.module.function(callee)?;
        // The body of the function that is being rewritten is out of the module.
        let is_own = function.body.is_some() || std::ptr::eq(&function.signature, self.signature);
        let is_barred = ["nobuiltin", "strictfp"].iter().any(|attribute| self.module.call_has(inst, attribute))
            || self.signature.attributes.has("no-builtins")
            || self.signature.attributes.has(&format!("no-builtin-{name}"));
        if is_own
            || is_barred
            || inst.args.len() != arity
            || inst.args.iter().any(|&arg| self.ty(arg) != inst.ty)
            || may_set_errno && self.module.call_effects(inst).anywhere().writes
        {
            return None;
        }
        let args = inst.args.clone();
        Some(self.make(Op::Intrinsic(intrinsic), inst.ty, inst.flags, &args))
    }
}
