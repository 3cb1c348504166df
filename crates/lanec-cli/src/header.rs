//! A C header for the functions that a module exports.
//!
//! A name reaches the header only if it is a C identifier, so no input can put code there.

use crate::calling::usage;
use crate::failure::warn;
use lanec_ir::{Attributes, Function, Linkage, Module, Scalar, Type, Value};

/// The keywords of C and C++, and the macros of the headers that are included.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
    inline int linux long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct \
    switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned \
    using virtual void volatile wchar_t while xor xor_eq";

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !RESERVED.split(' ').any(|word| word == name)
}

fn scalar_name(scalar: Scalar, is_unsigned: bool) -> Option<String> {
    Some(match scalar {
        Scalar::Int(1) if is_unsigned => "bool".into(),
        Scalar::Int(bits @ (8 | 16 | 32 | 64)) => format!("{}int{bits}_t", if is_unsigned { "u" } else { "" }),
        Scalar::Half => "_Float16".into(),
        Scalar::Float => "float".into(),
        Scalar::Double => "double".into(),
        _ => return None,
    })
}

/// A type as it stands before a name. `None` if C can't pass it the way that the code expects.
fn type_name(ty: Type, attributes: &Attributes) -> Option<String> {
    match ty {
        _ if ["byval", "sret", "inreg", "nest"].iter().any(|name| attributes.has(name)) => None,
        Type::Void => Some("void ".into()),
        Type::PTR => Some("void *".into()),
        Type::Scalar(scalar) => Some(scalar_name(scalar, attributes.has("zeroext"))? + " "),
        // How wider vectors are passed depends on the C compiler's target options.
        Type::Vector(element, 2..) if ty.bits() == 128 => {
            Some(format!("{} __attribute__((vector_size(16))) ", scalar_name(element, false)?))
        }
        _ => None,
    }
}

fn prototype(name: &str, function: &Function, usages: &[usage::Usage]) -> std::result::Result<String, &'static str> {
    const NO_TYPE: &str = "its signature has no portable C spelling (pass matrices by pointer)";
    if !is_identifier(name) {
        return Err("its name isn't a C identifier");
    }
    let signature = &function.signature;
    let mut params = Vec::new();
    for (index, (ty, attributes)) in signature.params.iter().enumerate() {
        let name = function.body.as_ref().and_then(|body| body[Value::new(index)].name());
        let name = name.filter(|name| is_identifier(name)).unwrap_or_default();
        let is_const = *ty == Type::PTR && (attributes.has("readonly") || usages[index].is_read_only);
        let (qualifier, ty) = (if is_const { "const " } else { "" }, type_name(*ty, attributes).ok_or(NO_TYPE)?);
        params.push(format!("{qualifier}{ty}{name}").trim_end().to_owned());
    }
    params.extend(signature.variadic_after.map(|_| "...".to_owned()));
    let result = type_name(signature.result, &signature.result_attributes).ok_or(NO_TYPE)?;
    Ok(format!("{result}{name}({});\n", if params.is_empty() { "void".to_owned() } else { params.join(", ") }))
}

/// Warns of each function that it leaves out.
pub fn write(module: &Module) -> lanec_ir::Result<String> {
    // Only then does it show which pointers are never written through.
    let mut module = module.clone();
    lanec_simplify::simplify(&mut module)?;
    let mut prototypes = String::new();
    for function in &module.functions {
        let Some(body) = &function.body else { continue };
        let symbol = &module[function.symbol];
        if symbol.linkage.is_local() || symbol.linkage == Linkage::AvailableExternally {
            continue;
        }
        match prototype(&symbol.name, function, &usage::find(&module, function, body).params) {
            Ok(prototype) => prototypes += &prototype,
            Err(why) => warn(&format!("the header leaves out {:?}: {why}", symbol.name)),
        }
    }
    Ok(format!(
        "/* Written by lanec. */\n#pragma once\n\n#include <stdbool.h>\n#include <stdint.h>\n\n\
         #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{prototypes}\n#ifdef __cplusplus\n}}\n#endif\n"
    ))
}
