//! The choice of target, and everything that can be made from a module.

use crate::{Code, Contraction, Error, ErrorKind, Explanation, Header, Module, Observer, Result, Target, header};
use lanec_driver::{Pipeline, Settings, Watch};
use lanec_ir::Linkage;
use lanec_target::{Machine, Request};
use std::collections::BTreeMap;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

type Finder = dyn Fn(&str) -> Option<*const ()> + Send + Sync + RefUnwindSafe;

/// Turns a [`Module`] into callable code, an object or assembly. It holds only settings, so threads can share one.
/// Each thread keeps its own working storage from one compilation to the next.
///
/// ```
/// let module = lanec::Module::parse("define i32 @twice(i32 %x) { %y = add i32 %x, %x  ret i32 %y }")?;
/// let code = lanec::Compiler::new().jit(module)?;
/// let twice = code.function::<fn(i32) -> i32>("twice")?;
/// assert_eq!(unsafe { twice.call(21) }, 42);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Compiler {
    triple: Option<Box<str>>,
    cpu: Option<Box<str>>,
    features: Box<str>,
    settings: Settings,
    symbols: BTreeMap<Box<str>, usize>,
    finder: Option<Arc<Finder>>,
    observer: Option<Arc<dyn Observer>>,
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

    /// Gives a string attribute to each defined function that has none of that name. The value may be empty.
    ///
    /// ```
    /// let compiler = lanec::Compiler::new().function_attribute("frame-pointer", "all");
    /// ```
    pub fn function_attribute(mut self, name: &str, value: &str) -> Self {
        self.settings.attributes.retain(|(known, _)| &**known != name);
        self.settings.attributes.push((name.into(), value.into()));
        self
    }

    /// Overrides what the IR says about fusing products and sums.
    ///
    /// ```
    /// let text = "define float @f(float %x) { %y = fmul float %x, %x  %z = fadd float %y, %x  ret float %z }";
    /// let compiler = lanec::Compiler::new().contraction(lanec::Contraction::Everywhere);
    /// assert!(compiler.assembly(lanec::Module::parse(text)?)?.contains("fmadd"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn contraction(mut self, contraction: Contraction) -> Self {
        self.settings.contraction = contraction;
        self
    }

    /// Puts each function in a section of its own, so that a linker can drop those that are never used.
    pub fn function_sections(mut self, are_apart: bool) -> Self {
        self.settings.function_sections = are_apart;
        self
    }

    /// The same for each global.
    pub fn data_sections(mut self, are_apart: bool) -> Self {
        self.settings.data_sections = are_apart;
        self
    }

    /// Shows the stages of each compilation to an observer.
    ///
    /// ```
    /// struct Stopwatch;
    /// impl lanec::Observer for Stopwatch {
    ///     fn time(&self, stage: &'static str, time: std::time::Duration) {
    ///         println!("{stage}: {time:?}");
    ///     }
    /// }
    /// lanec::Compiler::new().observer(std::sync::Arc::new(Stopwatch)).jit(lanec::Module::new())?;
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The stages whose programs an [`Observer`] can ask for, in order.
    pub fn stages() -> Vec<&'static str> {
        lanec_driver::printable_stages()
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

    /// Gives [`Compiler::jit`] a way to look up the names that [`Compiler::symbol`] wasn't given, such as `dlsym`.
    pub fn find_symbols(
        self,
        find: impl Fn(&str) -> Option<*const ()> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self { finder: Some(Arc::new(find)), ..self }
    }

    /// As [`Module::read`], in sight of the observer.
    pub fn read(&self, bytes: &[u8]) -> Result<Module> {
        Module::read_in(bytes, &mut self.pipeline())
    }

    /// What [`Compiler::object`] and [`Compiler::assembly`] compile this module for. [`Target`] has an example.
    pub fn target(&self, module: &Module) -> Result<Target> {
        Ok(Target(self.machine(module, Machine::new)?.target))
    }

    /// What [`Compiler::jit`] compiles for. It is an error if lanec has no code for this CPU.
    ///
    /// ```
    /// assert!(lanec::Compiler::new().jit_target()?.vector_bytes() >= 16);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn jit_target(&self) -> Result<Target> {
        Ok(Target(self.machine(&Module::new(), Machine::for_jit)?.target))
    }

    /// Compiles into this process. The code never holds an instruction that this CPU lacks.
    ///
    /// As when a library is loaded, the module's constructors (`llvm.global_ctors`) run before this returns, and its
    /// destructors when the [`Code`] is dropped. So compile such a module only if you would call it.
    ///
    /// ```
    /// let code = lanec::Compiler::new().jit(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
    /// assert_eq!(unsafe { code.function::<fn() -> i32>("one")?.call() }, 1);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn jit(&self, module: Module) -> Result<Code> {
        for symbol in module.ir.symbols.iter().filter(|symbol| symbol.linkage != Linkage::ExternWeak) {
            if self.symbols.get(&*symbol.name) == Some(&0) {
                let message = format!("the address that was given for @{} is null", symbol.name);
                return Err(module.refusal(lanec_ir::Error::new(symbol.at, message)));
            }
        }
        let find = |name: &str| Some(self.finder.as_ref()?(name)?.expose_provenance()).filter(|&address| address != 0);
        self.load(module, &|name| self.symbols.get(name).copied().or_else(|| find(name)))
    }

    /// For code that is called safely, and so can't be given addresses that nobody has vouched for.
    pub(crate) fn jit_without_symbols(&self, module: Module) -> Result<Code> {
        self.load(module, &|_| None)
    }

    fn load(&self, mut module: Module, resolve: &dyn Fn(&str) -> Option<usize>) -> Result<Code> {
        let machine = self.machine(&module, Machine::for_jit)?;
        let executable =
            self.pipeline().jit(&mut module.ir, &machine, resolve).map_err(|error| module.refusal(error))?;
        Ok(Code::new(executable, module.ir))
    }

    /// Compiles to a position-independent object in the target's format, with unwind tables.
    ///
    /// ```
    /// let compiler = lanec::Compiler::new().triple("x86_64-unknown-linux-gnu");
    /// let object = compiler.object(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn object(&self, mut module: Module) -> Result<Vec<u8>> {
        let machine = self.machine(&module, Machine::new)?;
        self.pipeline().object(&mut module.ir, &machine).map_err(|error| module.refusal(error))
    }

    /// Compiles to assembly that GNU as accepts.
    ///
    /// ```
    /// let assembly = lanec::Compiler::new().assembly(lanec::Module::parse("define i32 @one() { ret i32 1 }")?)?;
    /// assert!(assembly.contains("one:\n"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn assembly(&self, mut module: Module) -> Result<String> {
        let machine = self.machine(&module, Machine::new)?;
        self.pipeline().assembly(&mut module.ir, &machine).map_err(|error| module.refusal(error))
    }

    /// Declares the module's exported functions for C and C++. [`Header`] has an example.
    pub fn header(&self, module: &Module) -> Result<Header> {
        header::write(&module.ir, &self.target(module)?.0).map_err(|error| module.refusal(error))
    }

    /// Compiles as [`Compiler::object`] does, and tells how. For the code that [`Compiler::jit`] makes, set the CPU to
    /// `native`. [`Explanation`] has an example.
    pub fn explain(&self, mut module: Module) -> Result<Explanation> {
        let machine = self.machine(&module, Machine::new)?;
        let mut pipeline = Pipeline { reports: Some(BTreeMap::new()), ..self.pipeline() };
        pipeline.object(&mut module.ir, &machine).map_err(|error| module.refusal(error))?;
        Ok(Explanation::new(pipeline.reports.unwrap_or_default().into_values(), &module.text))
    }

    fn pipeline(&self) -> Pipeline<'_> {
        let watch = Watch { observer: self.observer.as_deref() };
        Pipeline { watch, settings: self.settings.clone(), reports: None }
    }

    pub(crate) fn machine(
        &self,
        module: &Module,
        make: fn(&Request) -> std::result::Result<Machine, String>,
    ) -> Result<Machine> {
        let triple = self.triple.as_deref().or(module.ir.triple.as_deref()).filter(|triple| !triple.is_empty());
        make(&Request { triple, cpu: self.cpu.as_deref(), features: &self.features })
            .map_err(|message| Error::new(ErrorKind::Target, message))
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler")
            .field("triple", &self.triple)
            .field("cpu", &self.cpu)
            .field("features", &self.features)
            .field("settings", &self.settings)
            .field("symbols", &self.symbols)
            .finish_non_exhaustive()
    }
}
