//! From text to an object, by lanec or by LLVM.

use crate::Platform;
use crate::failure::{FailureKind, Result};
use lanec_target::Arch;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, Stdio};
use std::sync::Once;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Compiler {
    #[default]
    Lanec,
    /// lanec's assembly, through `llvm-mc-22`.
    LanecAssembly,
    /// lanec, after it has vectorised the text for AVX-512. That checks those plans on any machine.
    LanecAvx512Plans,
    Llvm,
}

/// Who compiles a case's functions, and who compiles the code that passes them their arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compilers {
    pub callee: Compiler,
    pub caller: Compiler,
}

/// How the failure starts when `llc` dies of a signal.
pub(crate) const LLC_CRASHED: &str = "llc-22: crashed";

impl Compiler {
    pub fn object(self, platform: Platform, text: &str) -> Result<Vec<u8>> {
        let target = [format!("-mtriple={}", platform.triple()), format!("-mcpu={}", platform.cpu())];
        match self {
            Self::Lanec => with_lanec(platform, text, lanec::Compiler::object),
            Self::LanecAssembly => {
                let mut command = Command::new("llvm-mc-22");
                command.args(["-filetype=obj", "-triple", platform.triple()]);
                command.args((platform.arch() == Arch::AArch64).then_some(&target[1]));
                filter(&mut command, &assembly(platform, text)?)
            }
            Self::LanecAvx512Plans => Self::Lanec.object(platform, &crate::plans::vectorized(Platform::Avx512, text)?),
            Self::Llvm => filter(
                Command::new("llc-22")
                    .env("LLVM_DISABLE_SYMBOLIZATION", "1")
                    .args(["-filetype=obj", "-relocation-model=pic"])
                    .args(target),
                text,
            ),
        }
    }
}

pub(crate) fn assembly(platform: Platform, text: &str) -> Result<String> {
    with_lanec(platform, text, lanec::Compiler::assembly)
}

pub(crate) fn compiler_for(platform: Platform) -> lanec::Compiler {
    lanec::Compiler::new().triple(platform.triple()).cpu(platform.cpu())
}

pub(crate) fn with_lanec<T>(
    platform: Platform,
    text: &str,
    output: impl FnOnce(&lanec::Compiler, lanec::Module) -> lanec::Result<T>,
) -> Result<T> {
    let outcome = catch_panic(|| output(&compiler_for(platform), lanec::Module::parse(text)?))?;
    outcome.map_err(|error| match (error.span(), error.excerpt()) {
        (Some(span), Some(excerpt)) => {
            FailureKind::Refused.because(format_args!("{}\nline {}:\n{excerpt}", error.message(), span.line))
        }
        _ => FailureKind::Refused.because(error.message()),
    })
}

/// For the tools that work on the IR itself: the interpreter and `lanec opt`.
pub(crate) fn read(text: &str) -> lanec_ir::Result<lanec_ir::Module> {
    let module = lanec_ir::parse(text)?;
    lanec_ir::verify(&module)?;
    Ok(module)
}

/// Turns a panic into a failure that has its place and message. `RUST_BACKTRACE=full` prints it too.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T> {
    thread_local! {
        static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
        static CAUGHT: RefCell<String> = const { RefCell::new(String::new()) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |details| {
            CAUGHT.set(details.to_string().trim_start_matches("panicked ").replacen('\n', " ", 1));
            if !IS_CATCHING.get() || std::env::var_os("RUST_BACKTRACE").is_some_and(|level| level == "full") {
                earlier(details);
            }
        }));
    });
    IS_CATCHING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(false);
    outcome.map_err(|_| FailureKind::Panicked.because(CAUGHT.take()))
}

/// What a program that reads all its input first writes for this input.
fn filter(command: &mut Command, input: &str) -> Result<Vec<u8>> {
    let mut run = || {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        child.stdin.take().expect("a pipe").write_all(input.as_bytes())?;
        child.wait_with_output()
    };
    let message = match run() {
        Ok(output) if output.status.success() => return Ok(output.stdout),
        Ok(output) if output.status.code().is_none() => "crashed".into(),
        Ok(output) => String::from_utf8_lossy(&output.stderr).lines().take(3).collect::<Vec<_>>().join("\n"),
        Err(error) => error.to_string(),
    };
    Err(FailureKind::Tool.because(format_args!("{}: {message}", command.get_program().display())))
}
