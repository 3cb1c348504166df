//! Calls of functions whose signatures are known only at run time.
//!
//! An [`Entry`] is one function of a module, with a description of its parameters. Whatever its signature, it is called
//! with one table of addresses: a buffer for each parameter, and then one for each part of the result. A pointer
//! parameter gets its buffer's address. A number or a vector is read from its buffer, or written to it.
//!
//! ```
//! use lanec::dynamic::{Entry, Kind, Lane};
//!
//! let text = "define float @scale(ptr %p, float %k) { %x = load float, ptr %p  %y = fmul float %x, %k  ret float %y }";
//! let entry = Entry::new(lanec::Module::parse(text)?, None)?;
//! assert_eq!((entry.params()[0].kind(), entry.params()[0].lane()), (Kind::Pointer, Some(Lane::Float)));
//!
//! let mut numbers = [1.5f32, 4.0, 0.0];
//! let table = numbers.each_mut().map(|number| std::ptr::from_mut(number).cast());
//! unsafe { entry.compile(&lanec::Compiler::new())?.call(&table) };
//! assert_eq!(numbers[2], 6.0);
//! # Ok::<(), lanec::Error>(())
//! ```

#![allow(unsafe_code)]

mod flops;
#[cfg(feature = "interpreter")]
mod interpreted;
mod lane;
mod param;
mod wrapper;

pub use flops::{FlopCounter, Flops};
#[cfg(feature = "interpreter")]
pub use interpreted::Buffer;
pub use lane::{Kind, Lane};
pub use param::{Param, Part};

use crate::{Code, Compiler, Error, ErrorKind, Module, Result, usage};
use lanec_ir::{Definition, Linkage, SymbolId, Value};
use lanec_target::Arch;
use std::fmt;

/// One function of a module, ready to be compiled or interpreted. It prints as its name and parameters.
#[derive(Clone, Debug)]
pub struct Entry {
    /// With the wrapper.
    module: Module,
    function: SymbolId,
    wrapper: SymbolId,
    params: Vec<Param>,
    results: Vec<Part>,
}

impl Entry {
    /// Without a name, it is the only exported function, or else `kernel`. Only what it uses will be compiled.
    ///
    /// The module may be for any of lanec's targets, since they lay out data alike. The code is for this machine.
    pub fn new(mut module: Module, name: Option<&str>) -> Result<Self> {
        if let Some(triple) = module.ir.triple.take().filter(|triple| !triple.is_empty()) {
            Arch::from_triple(&triple).map_err(|message| Error::new(ErrorKind::Target, message))?;
        }
        lanec_driver::check_data_layout(&module.ir).map_err(|error| module.refusal(error))?;
        let function = choose(&module.ir, name)?;
        keep_only(&mut module.ir, function);
        let (params, results) = describe(&module.ir, function).map_err(|error| module.refusal(error))?;
        let wrapper = wrapper::add(&mut module.ir, function);
        Ok(Self { module, function, wrapper, params, results })
    }

    /// The function's name, without `@`.
    pub fn name(&self) -> &str {
        &self.module.ir[self.function].name
    }

    /// The first entries of a call's table.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// The entries of a call's table that follow the parameters. There are none for `void`.
    pub fn results(&self) -> &[Part] {
        &self.results
    }

    /// The functions that the module declares as `noreturn`, such as the handlers of panics and failed assertions.
    pub fn endings(&self) -> impl Iterator<Item = &str> {
        let declared = self.module.ir.functions.iter().filter(|function| function.body.is_none());
        let endings = declared.filter(|function| function.signature.attributes.has("noreturn"));
        endings.map(|function| &*self.module.ir[function.symbol].name)
    }

    /// Refuses a buffer of `len` elements, of `size` bytes each, if every call would reach past its end. Passing
    /// doesn't show that it is long enough.
    pub fn check_len(&self, param: usize, len: usize, size: usize) -> Result<()> {
        let Param { name, usage, .. } = &self.params[param];
        let Some((end, at)) = usage.certain_extent.filter(|&(end, _)| end > (len * size) as u64) else { return Ok(()) };
        let needed = end.div_ceil(size as u64);
        let message = format!("the buffer for %{name} has {len} elements, but this access needs {needed}");
        Err(Error::in_text(ErrorKind::Call, lanec_ir::Error::new(at, message), &self.module.text))
    }

    /// Compiles the function into this process.
    pub fn compile(&self, compiler: &Compiler) -> Result<Callable> {
        self.compile_variant(self.module.clone(), compiler)
    }

    /// `module` is this entry's own, or was made from it.
    fn compile_variant(&self, module: Module, compiler: &Compiler) -> Result<Callable> {
        let code = compiler.jit(module)?;
        let address = code.address(&self.module.ir[self.wrapper].name).expect("the wrapper is exported");
        // SAFETY: `wrapper::add` gave it this signature, and `code` stays beside it.
        let wrapper = unsafe { std::mem::transmute::<*const (), Wrapper>(address) };
        Ok(Callable { code, wrapper, table_len: self.params.len() + self.results.len() })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(|param| format!("{} %{}", param.kind, param.name)).collect();
        write!(f, "@{} takes ({})", self.name(), params.join(", "))
    }
}

type Wrapper = unsafe extern "C-unwind" fn(table: *const *mut u8, calls: u64);

/// A compiled [`Entry`], which is freed on drop.
#[derive(Debug)]
pub struct Callable {
    code: Code,
    wrapper: Wrapper,
    table_len: usize,
}

impl Callable {
    /// Calls the function. It panics if the table has the wrong length.
    ///
    /// # Safety
    ///
    /// Each buffer of a number or a vector must have [`Lane::size`] bytes for each of its lanes, at any alignment. The
    /// call must be free of undefined behaviour, as for [`Function`](crate::Function).
    #[inline]
    pub unsafe fn call(&self, table: &[*mut u8]) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.call_repeatedly(table, 1) }
    }

    /// Calls the function this many times from a compiled loop, which is how to time it.
    ///
    /// # Safety
    ///
    /// As for [`Callable::call`], for each call.
    #[inline]
    pub unsafe fn call_repeatedly(&self, table: &[*mut u8], calls: u64) {
        assert_eq!(table.len(), self.table_len, "the table needs a buffer for each parameter and result");
        if calls > 0 {
            // SAFETY: the table is whole, and the caller answers for its buffers.
            unsafe { (self.wrapper)(table.as_ptr(), calls) }
        }
    }
}

fn unused_name(module: &lanec_ir::Module, stem: &str) -> String {
    let longest = module.symbols.iter().filter_map(|symbol| symbol.name.strip_prefix(stem)).map(str::len).max();
    format!("{stem}{}", "_".repeat(longest.map_or(0, |len| len + 1)))
}

fn choose(module: &lanec_ir::Module, name: Option<&str>) -> Result<SymbolId> {
    let defined = || module.functions.iter().filter(|function| function.body.is_some()).map(|function| function.symbol);
    let named = |name: &str| defined().find(|&symbol| &*module[symbol].name == name);
    let exported: Vec<_> = defined().filter(|&symbol| !module[symbol].linkage.is_local()).collect();
    let (found, complaint) = match (name, &exported[..]) {
        (Some(name), _) => (named(name), format!("no function `{name}` is defined")),
        (None, &[only]) => return Ok(only),
        (None, _) => (named("kernel"), "name the function to call".to_owned()),
    };
    found.ok_or_else(|| {
        let names: Vec<_> = defined().map(|symbol| &*module[symbol].name).collect();
        let message = match names.len() {
            0 => "the module defines no function".to_owned(),
            1..=10 => format!("{complaint}; the module has {}", names.join(", ")),
            count => format!("{complaint}; the module has {} and {} more", names[..10].join(", "), count - 10),
        };
        Error::new(ErrorKind::Call, message)
    })
}

/// Makes the entry visible, and hides the other functions, so that only what it uses is compiled.
fn keep_only(module: &mut lanec_ir::Module, entry: SymbolId) {
    for (index, symbol) in module.symbols.iter_mut().enumerate() {
        if matches!(symbol.definition, Definition::Function(index) if module.functions[index].body.is_some()) {
            symbol.linkage = if index == entry.index() { Linkage::External } else { Linkage::Internal };
        }
    }
}

fn describe(module: &lanec_ir::Module, entry: SymbolId) -> lanec_ir::Result<(Vec<Param>, Vec<Part>)> {
    let function = module.function(entry).expect("a function");
    let body = function.body.as_ref().expect("a definition");
    let refusal = |ty| {
        let message =
            format!("the type {} can't be passed: use numbers, vectors and pointers", module.types.display(ty));
        lanec_ir::Error::new(module[entry].at, message)
    };
    let simplified = usage::simplified(module)?;
    let usages = usage::find(&simplified, simplified.function(entry).expect("a function"));

    let mut params = Vec::new();
    for (index, (&(ty, _), usage)) in function.signature.params.iter().zip(usages.params).enumerate() {
        let name = body[Value::new(index)].name().map_or_else(|| index.to_string(), str::to_owned);
        params.push(Param { name, kind: Kind::of_param(ty).ok_or_else(|| refusal(ty))?, usage });
    }
    let part = |ty| Ok(Part { kind: Kind::of_result(ty).ok_or_else(|| refusal(ty))?, matrix: usages.result_shape });
    let results = wrapper::result_parts(module, function.signature.result).into_iter().map(part);
    Ok((params, results.collect::<lanec_ir::Result<_>>()?))
}
