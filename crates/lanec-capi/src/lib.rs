//! lanec's C interface. `include/lanec.h` documents it, and states what each caller must guarantee.
//!
//! A nullable pointer to an object is an `Option` of a reference or a box, which Rust passes the same way.

#![allow(unsafe_code, clippy::missing_safety_doc)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod libm;

use lanec::{Code, Compiler, Element, FloatMode, Gemm, Module};
use std::ffi::{CStr, CString, c_char, c_uint};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub struct Error {
    message: CString,
    line: usize,
    column: usize,
}

/// They end in a zero byte that isn't counted.
pub struct Bytes(Vec<u8>);

type Status = Option<Box<Error>>;
type Output<'a, T> = Option<&'a mut MaybeUninit<Option<Box<T>>>>;
type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(message: &str) -> Self {
        Self { message: CString::new(message.replace('\0', "\\00")).unwrap_or_default(), line: 0, column: 0 }
    }
}

impl From<lanec::Error> for Error {
    fn from(error: lanec::Error) -> Self {
        // A place in this crate's own Rust would mean nothing to the caller.
        match error.span().filter(|span| span.file.is_none()) {
            Some(span) => Self { line: span.line, column: span.column, ..Self::new(&error.to_string()) },
            None => Self::new(error.message()),
        }
    }
}

/// Keeps a panic from reaching C.
fn guarded(work: impl FnOnce() -> Result<()>) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(&format!("a fault in lanec itself: {}", text.unwrap_or("it gave no reason"))))
    });
    outcome.err().map(Box::new)
}

fn produce<T>(output: Output<T>, make: impl FnOnce() -> Result<T>) -> Status {
    guarded(|| {
        let output = required(output, "the output")?.write(None);
        *output = Some(Box::new(make()?));
        Ok(())
    })
}

fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Error::new(&format!("{name} is NULL")))
}

fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| Error::new(&format!("{name} isn't UTF-8 text: {error}")))
}

/// A `const char *` that the caller has promised to be null or to end in a zero byte.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    fn optional(&self, name: &str) -> Result<Option<&str>> {
        // SAFETY: only C makes a `Text`, and the header asks for a string there.
        (!self.0.is_null()).then(|| utf8(unsafe { CStr::from_ptr(self.0) }.to_bytes(), name)).transpose()
    }

    fn get(&self, name: &str) -> Result<&str> {
        required(self.optional(name)?, name)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_error_message(error: Option<&Error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_error_line(error: Option<&Error>) -> usize {
    error.map_or(0, |error| error.line)
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_error_column(error: Option<&Error>) -> usize {
    error.map_or(0, |error| error.column)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanec_module_parse(text: *const c_char, size: usize, module: Output<Module>) -> Status {
    produce(module, || {
        let text = required((!text.is_null()).then_some(text), "the text")?;
        // SAFETY: the header asks for this many bytes there.
        let bytes = unsafe { std::slice::from_raw_parts(text.cast(), size) };
        Ok(Module::read(bytes)?)
    })
}

const DOUBLE: c_uint = 1;
const TRANSPOSE_A: c_uint = 2;
const TRANSPOSE_B: c_uint = 4;
const LEADING_PER_CALL: c_uint = 8;
const STRICT: c_uint = 16;

fn gemm<T: Element>(
    name: &str,
    [m, n, k]: [usize; 3],
    [alpha, beta]: [T; 2],
    leading: Option<&[usize; 3]>,
    flags: c_uint,
) -> Result<Module> {
    let options = Gemm::options(m, n, k)
        .alpha(alpha)
        .beta(beta)
        .transpose_a(flags & TRANSPOSE_A != 0)
        .transpose_b(flags & TRANSPOSE_B != 0)
        .leading_dimensions_per_call(flags & LEADING_PER_CALL != 0)
        .float_mode(if flags & STRICT != 0 { FloatMode::Strict } else { FloatMode::Reordered });
    Ok(leading.map_or(options, |&leading| options.leading_dimensions(leading)).module(name)?)
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_module_gemm(
    name: Text,
    m: usize,
    n: usize,
    k: usize,
    alpha: f64,
    beta: f64,
    leading: Option<&[usize; 3]>,
    flags: c_uint,
    module: Output<Module>,
) -> Status {
    produce(module, || match name.get("the name")? {
        _ if flags >= 2 * STRICT => Err(Error::new("this version of lanec doesn't know one of the flags")),
        name if flags & DOUBLE != 0 => gemm(name, [m, n, k], [alpha, beta], leading, flags),
        name => gemm(name, [m, n, k], [alpha as f32, beta as f32], leading, flags),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_compiler_new(triple: Text, cpu: Text, features: Text, compiler: Output<Compiler>) -> Status {
    produce(compiler, || {
        let mut compiler = Compiler::new().features(features.optional("the features")?.unwrap_or_default());
        compiler = triple.optional("the triple")?.into_iter().fold(compiler, Compiler::triple);
        Ok(cpu.optional("the CPU")?.into_iter().fold(compiler, Compiler::cpu))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_compiler_add_function(
    compiler: Option<&mut Compiler>,
    name: Text,
    address: *const (),
) -> Status {
    lanec_compiler_add_global(compiler, name, address)
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_compiler_add_global(compiler: Option<&mut Compiler>, name: Text, address: *const ()) -> Status {
    guarded(|| {
        let (compiler, name) = (required(compiler, "the compiler")?, name.get("the name")?);
        required((!address.is_null()).then_some(()), &format!("the address for `{name}`"))?;
        *compiler = std::mem::take(compiler).symbol(name, address);
        Ok(())
    })
}

fn compile<T>(
    (compiler, module): (Option<&Compiler>, Option<&Module>),
    output: Output<T>,
    step: impl FnOnce(&Compiler, Module) -> lanec::Result<T>,
) -> Status {
    produce(output, || Ok(step(compiler.unwrap_or(&Compiler::new()), required(module, "the module")?.clone())?))
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_jit(compiler: Option<&Compiler>, module: Option<&Module>, code: Output<Code>) -> Status {
    compile((compiler, module), code, Compiler::jit)
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_code_function(code: Option<&Code>, name: Text) -> *const () {
    export(code, name, true)
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_code_global(code: Option<&Code>, name: Text) -> *const () {
    export(code, name, false)
}

fn export(code: Option<&Code>, name: Text, is_function: bool) -> *const () {
    let named = code.zip(name.get("the name").ok()).filter(|(code, name)| code.is_function(name) == is_function);
    named.and_then(|(code, name)| code.address(name)).unwrap_or_default()
}

impl Bytes {
    fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        bytes.push(0);
        Self(bytes)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_object(compiler: Option<&Compiler>, module: Option<&Module>, object: Output<Bytes>) -> Status {
    compile((compiler, module), object, |compiler, module| compiler.object(module).map(Bytes::new))
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_assembly(compiler: Option<&Compiler>, module: Option<&Module>, text: Output<Bytes>) -> Status {
    compile((compiler, module), text, |compiler, module| compiler.assembly(module).map(Bytes::new))
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_header(compiler: Option<&Compiler>, module: Option<&Module>, text: Output<Bytes>) -> Status {
    compile((compiler, module), text, |compiler, module| Ok(Bytes::new(compiler.header(&module)?.text)))
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_explain(compiler: Option<&Compiler>, module: Option<&Module>, text: Output<Bytes>) -> Status {
    compile((compiler, module), text, |compiler, module| Ok(Bytes::new(compiler.explain(module)?.to_string())))
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_bytes_data(bytes: Option<&Bytes>) -> *const c_char {
    bytes.map_or(c"".as_ptr(), |bytes| bytes.0.as_ptr().cast())
}

#[unsafe(no_mangle)]
pub extern "C" fn lanec_bytes_size(bytes: Option<&Bytes>) -> usize {
    bytes.map_or(0, |bytes| bytes.0.len() - 1)
}

macro_rules! destructors {
    ($($name:ident: $Object:ty,)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(_: Option<Box<$Object>>) {}
    )*};
}

destructors! {
    lanec_error_free: Error,
    lanec_module_free: Module,
    lanec_compiler_free: Compiler,
    lanec_code_free: Code,
    lanec_bytes_free: Bytes,
}
