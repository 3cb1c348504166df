//! Programs before they are compiled.

use crate::{Compiler, Error, ErrorKind, FunctionBuilder, Result};
use lanec_driver::Pipeline;
use lanec_ir::Position;
use std::borrow::Cow;
use std::fmt;

/// Functions and globals, read from LLVM IR text or built in memory. It prints as IR text.
///
/// ```
/// let module = lanec::Module::parse("define i32 @one() { ret i32 1 }")?;
/// assert!(module.to_string().contains("  ret i32 1\n"));
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Module {
    /// Always verified.
    pub(crate) ir: lanec_ir::Module,
    /// What the places in later errors refer to.
    pub(crate) text: Box<str>,
}

impl Module {
    /// A module with nothing in it.
    ///
    /// ```
    /// assert_eq!(lanec::Module::new().to_string().trim(), "");
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads and verifies LLVM IR text, as LLVM 22 writes it or in an older spelling.
    ///
    /// ```
    /// assert!(lanec::Module::parse("define i32 @one() { ret i32 1 }").is_ok());
    /// assert!(lanec::Module::parse("define i32 @one() { ret float 1.0 }").is_err());
    /// ```
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_in(text.into(), &mut Pipeline::default())
    }

    /// Reads and verifies the contents of a file: LLVM IR text in UTF-8, or bitcode. The place of an error in bitcode
    /// is in the text that it stands for.
    ///
    /// ```
    /// assert!(lanec::Module::read(b"define i32 @one() { ret i32 1 }").is_ok());
    /// assert!(lanec::Module::read(b"; caf\xe9").unwrap_err().message().contains("UTF-8"));
    /// ```
    pub fn read(bytes: &[u8]) -> Result<Self> {
        Compiler::new().read(bytes)
    }

    pub(crate) fn read_in(bytes: &[u8], pipeline: &mut Pipeline) -> Result<Self> {
        if lanec_bitcode::is_bitcode(bytes) {
            let text = lanec_bitcode::to_text(bytes).map_err(|error| Error::new(ErrorKind::Parse, error.message))?;
            return Self::parse_in(text.into(), pipeline);
        }
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes {
            return Err(Error::new(ErrorKind::Parse, "this is UTF-16 text: save it as UTF-8"));
        }
        let text = str::from_utf8(bytes).map_err(|error| {
            let error =
                lanec_ir::Error::new(Position(error.valid_up_to() as u32), "this isn't UTF-8 text: save it as UTF-8");
            Error::in_text(ErrorKind::Parse, error, &String::from_utf8_lossy(bytes))
        })?;
        Self::parse_in(text.into(), pipeline)
    }

    fn parse_in(text: Cow<str>, pipeline: &mut Pipeline) -> Result<Self> {
        let ir = pipeline.read(&text).map_err(|error| Error::in_text(ErrorKind::Parse, error, &text))?;
        Ok(Self { ir, text: text.into() })
    }

    /// Gives an error of a later stage its place in the text.
    pub(crate) fn refusal(&self, error: lanec_ir::Error) -> Error {
        Error::in_text(ErrorKind::Compile, error, &self.text)
    }

    /// Adds a function with the C calling convention. After an error the module is as it was.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("scale", |f| {
    ///     let (data, factor) = (f.pointer_param::<f32>(), f.scalar_param::<f32>());
    ///     data.store(data.load(2, 2) * factor);
    /// })?;
    ///
    /// let code = lanec::Compiler::new().jit(module)?;
    /// let mut data = [1.0, 2.0, 3.0, 4.0];
    /// unsafe { code.function::<fn(*mut f32, f32)>("scale")?.call(data.as_mut_ptr(), 10.0) };
    /// assert_eq!(data, [10.0, 20.0, 30.0, 40.0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn define(&mut self, name: &str, build: impl FnOnce(&FunctionBuilder)) -> Result<()> {
        let builder = FunctionBuilder::new();
        build(&builder);
        builder.finish(&mut self.ir, name)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&lanec_ir::print(&self.ir))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Module ")?;
        f.debug_set().entries(self.ir.symbols.iter().map(|symbol| &symbol.name)).finish()
    }
}
