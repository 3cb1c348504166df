//! A C header for the functions that a module exports.
//!
//! A name reaches the header only if it is a C identifier, so no input can put code there.

use crate::usage::{self, Usage};
use lanec_ir::{Attributes, Function, Linkage, Module, Scalar, Type, Value};
use lanec_target::{Arch, System, Target};

/// C declarations of the functions that a module exports, for C and C++ compilers of the target's system.
///
/// ```
/// let module = lanec::Module::parse("define float @first(ptr %p) { %x = load float, ptr %p  ret float %x }")?;
/// assert!(lanec::Compiler::new().header(&module)?.text.contains("float first(const void *p);"));
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Header {
    /// The whole file.
    pub text: String,
    /// The name of each function that C can't name or call, with the reason.
    pub left_out: Vec<(String, &'static str)>,
}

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

/// The dialect of a target's C compilers.
#[derive(Clone, Copy)]
struct Dialect {
    arch: Arch,
    system: System,
}

impl Dialect {
    /// Microsoft's compiler has none of GCC's extensions.
    fn is_gnu(self) -> bool {
        self.system != System::WindowsMsvc
    }

    fn scalar(self, scalar: Scalar, is_unsigned: bool) -> Option<String> {
        Some(match scalar {
            Scalar::Int(1) if is_unsigned => "bool".into(),
            Scalar::Int(bits @ (8 | 16 | 32 | 64)) => format!("{}int{bits}_t", if is_unsigned { "u" } else { "" }),
            // On Windows, GCC and LLVM pass it in different registers.
            Scalar::Half if !self.system.is_windows() => "_Float16".into(),
            Scalar::Float => "float".into(),
            Scalar::Double => "double".into(),
            _ => return None,
        })
    }

    /// One of 128 bits. How wider vectors are passed depends on the C compiler's target options.
    fn vector(self, element: Scalar) -> Option<String> {
        let name = self.scalar(element, false)?;
        Some(match element {
            _ if self.is_gnu() => format!("{name} __attribute__((vector_size(16)))"),
            Scalar::Float => "__m128".into(),
            Scalar::Double => "__m128d".into(),
            _ => "__m128i".into(),
        })
    }

    /// A type as it stands before a name. `None` if C can't pass it the way that the code expects.
    fn ty(self, ty: Type, attributes: &Attributes) -> Option<String> {
        const UNUSUAL: [&str; 8] =
            ["byval", "sret", "inreg", "nest", "inalloca", "swiftself", "swifterror", "swiftasync"];
        match ty {
            _ if UNUSUAL.iter().any(|name| attributes.has(name)) => None,
            Type::Void => Some("void ".into()),
            Type::PTR => Some("void *".into()),
            Type::Scalar(scalar) => Some(self.scalar(scalar, attributes.has("zeroext"))? + " "),
            Type::Vector(element, 2..) if ty.bits() == 128 => Some(self.vector(element)? + " "),
            _ => None,
        }
    }

    /// What stands before a declaration with this convention.
    fn convention(self, convention: Option<&str>) -> Option<&'static str> {
        let is_windows = self.system.is_windows();
        match (convention, self.arch) {
            (None | Some("ccc"), _) => Some(""),
            (Some("win64cc"), Arch::X86) => Some(if is_windows { "" } else { "__attribute__((ms_abi)) " }),
            (Some("x86_64_sysvcc"), Arch::X86) if !is_windows => Some(""),
            (Some("x86_64_sysvcc"), Arch::X86) if self.is_gnu() => Some("__attribute__((sysv_abi)) "),
            _ => None,
        }
    }

    fn prototype(self, name: &str, function: &Function, usages: &[Usage]) -> Result<String, &'static str> {
        const NO_TYPE: &str = "its signature has no portable C spelling (pass matrices by pointer)";
        if !is_identifier(name) {
            return Err("its name isn't a C identifier");
        }
        let signature = &function.signature;
        let convention = self.convention(signature.convention.as_deref()).ok_or("C lacks its calling convention")?;
        let is_extended = ["signext", "zeroext"].iter().any(|name| signature.result_attributes.has(name));
        if self.system == System::MacOs && matches!(signature.result, Type::I8 | Type::I16) && !is_extended {
            return Err("C callers on macOS expect a narrow result to be `signext` or `zeroext`");
        }
        let mut params = Vec::new();
        for (index, (ty, attributes)) in signature.params.iter().enumerate() {
            let name = function.body.as_ref().and_then(|body| body[Value::new(index)].name());
            let name = name.filter(|name| is_identifier(name)).unwrap_or_default();
            let qualifier = if *ty == Type::PTR && usages[index].is_read_only { "const " } else { "" };
            let ty = self.ty(*ty, attributes).ok_or(NO_TYPE)?;
            params.push(format!("{qualifier}{ty}{name}").trim_end().to_owned());
        }
        params.extend(signature.variadic_after.map(|_| "...".to_owned()));
        let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
        let result = self.ty(signature.result, &signature.result_attributes).ok_or(NO_TYPE)?;
        Ok(format!("{convention}{result}{name}({params});\n"))
    }
}

pub(crate) fn write(module: &Module, target: &Target) -> lanec_ir::Result<Header> {
    let dialect = Dialect { arch: target.arch, system: target.system };
    // Only then does it show which pointers are never written through.
    let module = usage::simplified(module)?;
    let mut prototypes = String::new();
    let mut left_out = Vec::new();
    for function in module.functions.iter().filter(|function| function.body.is_some()) {
        let symbol = &module[function.symbol];
        if symbol.linkage.is_local() || symbol.linkage == Linkage::AvailableExternally {
            continue;
        }
        match dialect.prototype(&symbol.name, function, &usage::find(&module, function).params) {
            Ok(prototype) => prototypes += &prototype,
            Err(why) => left_out.push((symbol.name.to_string(), why)),
        }
    }
    let vectors = if !dialect.is_gnu() && prototypes.contains("__m128") { "#include <emmintrin.h>\n" } else { "" };
    let text = format!(
        "/* Written by lanec. */\n#pragma once\n\n{vectors}#include <stdbool.h>\n#include <stdint.h>\n\n\
         #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{prototypes}\n#ifdef __cplusplus\n}}\n#endif\n"
    );
    Ok(Header { text, left_out })
}
