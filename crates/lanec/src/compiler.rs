//! The choice of target, and the three outputs.

use crate::{Code, Error, ErrorKind, Module, Result};
use lanec_driver::Pipeline;
use lanec_target::{Machine, Request};
use std::collections::BTreeMap;

/// Turns a [`Module`] into callable code, an object or assembly. It holds only settings, so threads can share one.
///
/// ```
/// let module = lanec::Module::parse("define i32 @twice(i32 %x) { %y = add i32 %x, %x  ret i32 %y }")?;
/// let code = lanec::Compiler::new().jit(module)?;
/// let twice = code.function::<fn(i32) -> i32>("twice")?;
/// assert_eq!(unsafe { twice.call(21) }, 42);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    triple: Option<Box<str>>,
    cpu: Option<Box<str>>,
    features: Box<str>,
    symbols: BTreeMap<Box<str>, usize>,
}

impl Compiler {
    /// Code in memory is for this CPU. Objects and assembly are for `x86-64-v3` or a generic AArch64 core.
    ///
    /// ```
    /// assert!(lanec::Compiler::new().jit(lanec::Module::new()).is_ok());
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the target, in place of the module's own triple or this machine's.
    ///
    /// ```
    /// let module = lanec::Module::parse("define i64 @f(i64 %x, i64 %y) { %z = mul i64 %x, %y  ret i64 %z }")?;
    /// let assembly = lanec::Compiler::new().triple("aarch64-unknown-linux-gnu").assembly(module)?;
    /// assert!(assembly.contains("x0"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn triple(self, triple: &str) -> Self {
        Self { triple: Some(triple.into()), ..self }
    }

    /// Sets the CPU: `native`, `x86-64-v3`, `x86-64-v4`, or one of LLVM's names, such as `znver4` or `neoverse-v2`.
    ///
    /// ```
    /// let compiler = lanec::Compiler::new().triple("x86_64-unknown-linux-gnu").cpu("znver4");
    /// assert!(compiler.object(lanec::Module::new()).is_ok());
    /// ```
    pub fn cpu(self, cpu: &str) -> Self {
        Self { cpu: Some(cpu.into()), ..self }
    }

    /// Turns the CPU's features on or off, with a list as for `llc -mattr`.
    ///
    /// ```
    /// let module = lanec::Gemm::<f32>::options(32, 32, 32).module("gemm")?;
    /// let compiler = lanec::Compiler::new().triple("x86_64-unknown-linux-gnu").cpu("znver4").features("-avx512f");
    /// assert!(!compiler.assembly(module)?.contains("zmm"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn features(self, features: &str) -> Self {
        Self { features: features.into(), ..self }
    }

    /// Gives [`Compiler::jit`] the address of a function or global that the module only declares. C's math functions,
    /// `memcpy`, `memmove` and `memset` need none.
    ///
    /// ```
    /// extern "C" fn answer() -> i32 {
    ///     42
    /// }
    /// let text = "declare i32 @answer()  define i32 @ask() { %x = call i32 @answer()  ret i32 %x }";
    /// let code = lanec::Compiler::new().symbol("answer", answer as *const ()).jit(lanec::Module::parse(text)?)?;
    /// assert_eq!(unsafe { code.function::<fn() -> i32>("ask")?.call() }, 42);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn symbol(mut self, name: &str, address: *const ()) -> Self {
        self.symbols.insert(name.into(), address.expose_provenance());
        self
    }

    /// Compiles into this process. The code never holds an instruction that this CPU lacks.
    ///
    /// ```
    /// let code = lanec::Compiler::new().jit(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
    /// assert_eq!(unsafe { code.function::<fn() -> i32>("one")?.call() }, 1);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn jit(&self, module: Module) -> Result<Code> {
        self.load(module, &|name| self.symbols.get(name).copied())
    }

    /// For code that is called safely, and so can't be given addresses that nobody has vouched for.
    pub(crate) fn jit_without_symbols(&self, module: Module) -> Result<Code> {
        self.load(module, &|_| None)
    }

    fn load(&self, mut module: Module, resolve: &dyn Fn(&str) -> Option<usize>) -> Result<Code> {
        let machine = self.machine(&module, Machine::for_jit)?;
        let mut pipeline = Pipeline::default();
        let executable = pipeline.jit(&mut module.ir, &machine, resolve).map_err(|error| refusal(error, &module))?;
        Ok(Code::new(executable, module.ir))
    }

    /// Compiles to a position-independent ELF object, with unwind tables.
    ///
    /// ```
    /// let object = lanec::Compiler::new().object(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn object(&self, mut module: Module) -> Result<Vec<u8>> {
        let machine = self.machine(&module, Machine::new)?;
        Pipeline::default().object(&mut module.ir, &machine).map_err(|error| refusal(error, &module))
    }

    /// Compiles to assembly that GNU as accepts.
    ///
    /// ```
    /// let assembly = lanec::Compiler::new().assembly(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
    /// assert!(assembly.contains("\none:\n"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn assembly(&self, mut module: Module) -> Result<String> {
        let machine = self.machine(&module, Machine::new)?;
        Pipeline::default().assembly(&mut module.ir, &machine).map_err(|error| refusal(error, &module))
    }

    fn machine(&self, module: &Module, make: fn(&Request) -> std::result::Result<Machine, String>) -> Result<Machine> {
        let triple = self.triple.as_deref().or(module.ir.triple.as_deref()).filter(|triple| !triple.is_empty());
        make(&Request { triple, cpu: self.cpu.as_deref(), features: &self.features })
            .map_err(|message| Error::new(ErrorKind::Target, message))
    }
}

fn refusal(error: lanec_ir::Error, module: &Module) -> Error {
    Error::in_text(ErrorKind::Compile, error, &module.text)
}
