//! Compiled code in memory, and typed calls into it.

#![allow(unsafe_code)]

use crate::element::Representation;
use crate::{Element, Error, ErrorKind, Result};
use lanec_driver::Executable;
use lanec_ir::{Attributes, Constant, Definition, Scalar, SymbolId, Type};
use std::fmt;
use std::marker::PhantomData;

/// A compiled module in this process's memory, which is freed on drop.
///
/// ```
/// let code = lanec::Compiler::new().jit(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
/// let one = std::thread::spawn(move || unsafe { code.function::<fn() -> i32>("one").unwrap().call() });
/// assert_eq!(one.join().unwrap(), 1);
/// # Ok::<(), lanec::Error>(())
/// ```
pub struct Code {
    executable: Executable,
    /// Only its symbols, signatures and types are left.
    module: lanec_ir::Module,
    /// The symbols that can be asked for, sorted by name.
    exports: Vec<SymbolId>,
}

impl Code {
    pub(crate) fn new(executable: Executable, module: lanec_ir::Module) -> Self {
        let lanec_ir::Module { types, symbols, functions, .. } = module;
        let module = lanec_ir::Module { types, symbols, functions, ..Default::default() };
        let is_exported = |&id: &SymbolId| !module[id].linkage.is_local() && executable.address(id).is_some();
        let mut exports: Vec<_> = (0..module.symbols.len()).map(SymbolId::new).filter(is_exported).collect();
        exports.sort_unstable_by_key(|&id| &module[id].name);
        Self { executable, module, exports }
    }

    fn export(&self, name: &str) -> Option<(SymbolId, *const ())> {
        let id = self.exports[self.exports.binary_search_by_key(&name, |&id| &self.module[id].name).ok()?];
        Some((id, self.executable.address(id)?.cast()))
    }

    /// An exported function, once its signature in the IR has been checked against `F`.
    ///
    /// ```
    /// let code = lanec::Compiler::new().jit(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
    /// assert!(code.function::<fn() -> i32>("one").is_ok());
    /// assert!(code.function::<fn() -> f32>("one").is_err());
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn function<F: Signature>(&self, name: &str) -> Result<Function<'_, F>> {
        let refuse = |message: String| Err(Error::new(ErrorKind::Call, message));
        let Some((function, address)) = self.export(name).and_then(|(id, at)| Some((self.module.function(id)?, at)))
        else {
            return refuse(format!("the module exports no function `{name}`"));
        };
        match check_signature(&function.signature, F::PARAMS, F::RESULT) {
            Ok(()) => Ok(Function { address, code: PhantomData }),
            Err(why) => {
                let spell = |ty| self.module.types.display(ty).to_string();
                let params: Vec<_> = function.signature.params.iter().map(|&(ty, _)| spell(ty)).collect();
                let (result, params, asked) = (spell(function.signature.result), params.join(", "), F::name());
                refuse(format!("`{result} @{name}({params})` can't be called as `{asked}`: {why}"))
            }
        }
    }

    /// The address of an exported function or global, valid until this is dropped. It serves the signatures that
    /// [`Code::function`] can't check, and [`Compiler::symbol`](crate::Compiler::symbol).
    ///
    /// ```
    /// let code = lanec::Compiler::new().jit(lanec::Module::parse("@answer = constant i32 42")?)?;
    /// assert_eq!(unsafe { *code.address("answer").unwrap().cast::<i32>() }, 42);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn address(&self, name: &str) -> Option<*const ()> {
        Some(self.export(name)?.1)
    }

    /// What the function that takes a workspace needs of it.
    pub(crate) fn workspace_bytes(&self) -> usize {
        let needs = self.module.functions.iter().map(|function| lanec_driver::workspace_bytes(&function.signature));
        needs.max().unwrap_or(0) as usize
    }

    /// Whether the module exports a function of this name, or an alias of one.
    ///
    /// ```
    /// let code = lanec::Compiler::new().jit(lanec::Module::parse("@g = global i8 0  define void @f() { ret void }")?)?;
    /// assert!(code.is_function("f") && !code.is_function("g") && !code.is_function("h"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn is_function(&self, name: &str) -> bool {
        let aliased = |&id: &SymbolId| match self.module[id].definition {
            Definition::Alias(Constant::Symbol(other)) => Some(other),
            _ => None,
        };
        let chain = std::iter::successors(self.export(name).map(|(id, _)| id), aliased);
        chain.take(self.module.symbols.len()).any(|id| self.module.function(id).is_some())
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Code ")?;
        f.debug_set().entries(self.exports.iter().map(|&id| &self.module[id].name)).finish()
    }
}

/// How Rust passes a value: its type in the IR, and the extension to a whole register that it gets or expects.
pub type Passing = (Type, Option<&'static str>);

fn check_value((ty, extension): Passing, own: (Type, &Attributes), is_result: bool) -> bool {
    const UNUSUAL: [&str; 8] = ["byval", "sret", "inreg", "nest", "inalloca", "swiftself", "swifterror", "swiftasync"];
    let own_extension = ["signext", "zeroext"].into_iter().find(|name| own.1.has(name));
    let is_extended_alike = match own_extension {
        // Only `zeroext` makes the rest of the byte a valid `bool`.
        None => !(is_result && ty == Type::I1),
        Some(_) => extension.is_none() || own_extension == extension,
    };
    ty == own.0 && is_extended_alike && !UNUSUAL.iter().any(|name| own.1.has(name))
}

fn check_signature(own: &lanec_ir::Signature, params: &[Passing], result: Passing) -> std::result::Result<(), String> {
    if own.variadic_after.is_some() || own.convention.as_deref().is_some_and(|name| name != "ccc") {
        return Err("it is variadic, or doesn't have the C calling convention".into());
    }
    if own.params.len() != params.len() {
        return Err("the number of parameters differs".into());
    }
    let fits =
        |(&passing, (ty, attributes)): (&Passing, &(Type, Attributes))| check_value(passing, (*ty, attributes), false);
    match params.iter().zip(&own.params).position(|pair| !fits(pair)) {
        Some(index) => Err(format!("parameter {} differs in its type or in how it is passed", index + 1)),
        None if check_value(result, (own.result, &own.result_attributes), true) => Ok(()),
        None => Err("the result differs in its type or in how it is passed".into()),
    }
}

pub trait Returned {
    const PASSING: Passing;
}

pub trait Passed: Returned {}

impl Returned for () {
    const PASSING: Passing = (Type::Void, None);
}

pub(crate) const fn passing<T: Representation>() -> Passing {
    let extension = if T::IS_SIGNED { "signext" } else { "zeroext" };
    (Type::Scalar(T::SCALAR), if let Scalar::Int(..32) = T::SCALAR { Some(extension) } else { None })
}

macro_rules! passed {
    ($([$($generics:tt)*] $ty:ty = $passing:expr;)*) => {$(
        impl<$($generics)*> Returned for $ty {
            const PASSING: Passing = $passing;
        }

        impl<$($generics)*> Passed for $ty {}
    )*};
}

passed! {
    [T: Element] T = passing::<T>();
    [T] *const T = (Type::PTR, None);
    [T] *mut T = (Type::PTR, None);
    [] bool = (Type::I1, Some("zeroext"));
    [] usize = (Type::I64, None);
    [] isize = (Type::I64, None);
}

pub trait Parts {
    const PARAMS: &[Passing];
    const RESULT: Passing;

    fn name() -> &'static str {
        std::any::type_name::<Self>()
    }
}

/// A type `fn(A, B, ...) -> R` with up to 12 parameters. Each is an [`Element`], `bool`, `usize`, `isize` or a raw
/// pointer, and so is the result, if there is one.
///
/// ```
/// fn has<F: lanec::Signature>(code: &lanec::Code) -> bool {
///     code.function::<F>("f").is_ok()
/// }
/// let code = lanec::Compiler::new().jit(lanec::Module::parse("define void @f(ptr %p, i64 %n) { ret void }")?)?;
/// assert!(has::<fn(*mut f32, usize)>(&code) && !has::<fn(*mut f32, u32)>(&code));
/// # Ok::<(), lanec::Error>(())
/// ```
pub trait Signature: Parts {}

/// A compiled function with a checked signature. It borrows its [`Code`], and so can't outlive it:
///
/// ```compile_fail,E0505
/// let code = lanec::Compiler::new().jit(lanec::Module::parse("define void @f() { ret void }")?)?;
/// let f = code.function::<fn()>("f")?;
/// drop(code);
/// unsafe { f.call() };
/// # Ok::<(), lanec::Error>(())
/// ```
///
/// Each signature has a method `call`, which takes its parameters:
///
/// ```
/// let text = "define double @first(ptr %p) { %x = load double, ptr %p  ret double %x }";
/// let code = lanec::Compiler::new().jit(lanec::Module::parse(text)?)?;
/// let first = code.function::<fn(*const f64) -> f64>("first")?;
/// assert_eq!(unsafe { first.call([1.5, 2.5].as_ptr()) }, 1.5);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Function<'code, F> {
    address: *const (),
    code: PhantomData<(&'code Code, F)>,
}

// SAFETY: it is the address of immutable code that a shared `Code` keeps alive.
unsafe impl<F> Send for Function<'_, F> {}
// SAFETY: as above.
unsafe impl<F> Sync for Function<'_, F> {}

macro_rules! signatures {
    ($($first:ident: $First:ident $(, $name:ident: $Ty:ident)*)?) => {
        signatures!(@one $($first: $First $(, $name: $Ty)*)?);
        $(signatures!($($name: $Ty),*);)?
    };
    (@one $($name:ident: $Ty:ident),*) => {
        impl<$($Ty: Passed,)* R: Returned> Parts for fn($($Ty),*) -> R {
            const PARAMS: &[Passing] = &[$($Ty::PASSING),*];
            const RESULT: Passing = R::PASSING;
        }

        impl<$($Ty: Passed,)* R: Returned> Signature for fn($($Ty),*) -> R {}

        impl<$($Ty: Passed,)* R: Returned> Function<'_, fn($($Ty),*) -> R> {
            /// Calls the function. [`Function`] has an example.
            ///
            /// # Safety
            ///
            /// The call must be free of undefined behaviour, as LLVM's IR defines it. Above all, each pointer must
            /// reach the memory that the function uses through it, and keep the promises of `noalias` and `align`.
            #[inline]
            #[allow(clippy::too_many_arguments)]
            pub unsafe fn call(self, $($name: $Ty),*) -> R {
                // SAFETY: `Code::function` checked the signature, and the caller answers for the rest.
                unsafe { std::mem::transmute::<*const (), unsafe extern "C-unwind" fn($($Ty),*) -> R>(self.address)($($name),*) }
            }
        }
    };
}

signatures!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K, l: L);
