//! Checks all that later stages take for granted: handles, types, intrinsics' signatures, phis and dominance.
//!
//! Unreachable blocks get every check but dominance, so a value there may depend on itself. The types of target
//! intrinsics are left to whoever runs or lowers them.

mod constants;
mod flow;
mod instructions;
mod intrinsics;

use crate::{Body, Definition, Error, Function, Linkage, Module, Op, Position, Result, Scalar, Signature, Type};

/// Why something is wrong. The caller knows where.
type Check = std::result::Result<(), String>;

/// Fails the check with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    }};
}
pub(crate) use require;

/// Checks a module as it was read or built.
pub fn verify(module: &Module) -> Result<()> {
    for compound in module.types.ids() {
        module.types.check_limits(Type::Compound(compound)).map_err(|message| Error::new(Position::NONE, message))?;
    }
    for symbol in &module.symbols {
        let checked = match &symbol.definition {
            Definition::Function(index) => check_head(module, &module.functions[*index]),
            Definition::Global(index) => {
                let global = &module.globals[*index];
                global.initializer.as_ref().map_or(Ok(()), |initializer| {
                    require!(
                        module.types.is_sized(global.ty) || matches!(global.ty, Type::Compound(_)),
                        "it has no size"
                    );
                    constants::check(module, global.ty, initializer, 0)
                })
            }
            Definition::Alias(target) => {
                constants::check(module, Type::Scalar(Scalar::Ptr(symbol.details().address_space)), target, 0)
            }
        };
        checked.map_err(|message| Error::new(symbol.at, format!("in '{}': {message}", symbol.display())))?;
    }
    constants::check_aliases(module)?;
    for function in &module.functions {
        let Some(body) = &function.body else { continue };
        verify_function(module, &function.signature, body)?;
        for inst in body.insts().map(|value| &body[value]) {
            intrinsics::check_stride(body, inst).map_err(|message| Error::new(inst.at, message))?;
        }
    }
    Ok(())
}

/// Checks one body, which need not be in the module, after any pass.
///
/// Unlike [`verify`], it allows a constant stride below the row count, which folding can make in code that never runs.
pub fn verify_function(module: &Module, signature: &Signature, body: &Body) -> Result<()> {
    for (index, (ty, _)) in signature.params.iter().enumerate() {
        if !body
            .values
            .get(index)
            .is_some_and(|param| matches!(param.op, Op::Param(own) if own as usize == index) && param.ty == *ty)
        {
            return Err(Error::new(Position::NONE, "a body must start with its function's parameters"));
        }
    }
    flow::check(module, signature, body)
}

fn check_head(module: &Module, Function { symbol, signature, body }: &Function) -> Check {
    let symbol = &module[*symbol];
    require!(!matches!(signature.result, Type::Label | Type::Metadata), "a function can't return this type");
    instructions::check_type(signature.result)?;
    for (ty, attributes) in &signature.params {
        require!(!matches!(ty, Type::Void | Type::Label), "a parameter can't have this type");
        require!(body.is_none() || !matches!(ty, Type::Metadata | Type::Token), "only intrinsics take this type");
        instructions::check_type(*ty)?;
        if let Some(pointee) = attributes.ty("byval") {
            let is_pointer = matches!(ty, Type::Scalar(Scalar::Ptr(_)));
            require!(is_pointer && module.types.is_sized(pointee), "'byval' needs a pointer to a type with a size");
        }
    }
    let fits = match symbol.linkage {
        Linkage::External => true,
        Linkage::ExternWeak => body.is_none(),
        Linkage::Common | Linkage::Appending => false,
        _ => body.is_some(),
    };
    let kind = if body.is_some() { "definition" } else { "declaration" };
    require!(fits, "a function's {kind} can't have '{}' linkage", symbol.linkage.name());
    Ok(())
}
