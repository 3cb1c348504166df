//! Builds the program in `runner/` and talks to it. Each thread keeps one running for each architecture.

use crate::failure::{FailureKind, Result};
use lanec_interp::Footprint;
use lanec_target::Arch;
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs, process};

const SOURCES: [(&str, &str); 4] = [
    ("main.c", include_str!("../runner/main.c")),
    ("link.c", include_str!("../runner/link.c")),
    ("call.S", include_str!("../runner/call.S")),
    ("runner.h", include_str!("../runner/runner.h")),
];
const QEMU: &str = "qemu-aarch64";
const LINK: usize = 0;
const CALL: usize = 1;

fn is_emulated(arch: Arch) -> bool {
    arch == Arch::AArch64 && Arch::HOST != arch
}

fn c_compiler(arch: Arch) -> &'static str {
    if is_emulated(arch) { "aarch64-linux-gnu-gcc" } else { "cc" }
}

/// What it takes to run code of this architecture.
pub(crate) fn programs(arch: Arch) -> impl Iterator<Item = &'static str> {
    [c_compiler(arch)].into_iter().chain(is_emulated(arch).then_some(QEMU))
}

/// The runner is kept beside the test's own program, under a name that changes with its sources.
fn build(arch: Arch) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (SOURCES, arch).hash(&mut hasher);
    let program = env::current_exe()?.with_file_name(format!("lanec-runner-{:016x}", hasher.finish()));
    if !program.exists() {
        let folder = program.with_extension(process::id().to_string());
        fs::create_dir_all(&folder)?;
        SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        let arguments = ["-O1", "-Wall", "-Wextra", "-Werror", "main.c", "link.c", "call.S", "-ldl", "-o", "runner"];
        let output = Command::new(c_compiler(arch)).args(arguments).current_dir(&folder).output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        fs::rename(folder.join("runner"), &program)?;
        fs::remove_dir_all(folder)?;
    }
    Ok(program)
}

/// One argument's memory, as it is before a call.
pub(crate) struct Buffer<'a> {
    pub bytes: &'a [u8],
    pub footprint: &'a Footprint,
}

pub(crate) struct Call<'a> {
    pub name: &'a str,
    /// The function takes one pointer, to a table of the buffers' addresses.
    pub through_table: bool,
    /// Chooses the stack's alignment, and whether buffers start or end at a guard page.
    pub placement: usize,
    pub buffers: Vec<Buffer<'a>>,
}

pub(crate) struct Runner {
    child: Child,
    replies: BufReader<ChildStdout>,
    is_lost: bool,
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(&mut self, number: usize) -> &mut Self {
        self.0.extend((number as u64).to_le_bytes());
        self
    }

    fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len()).0.extend(bytes);
        self
    }
}

impl Runner {
    fn start(arch: Arch) -> Result<Self> {
        static BUILT: [OnceLock<io::Result<PathBuf>>; 2] = [OnceLock::new(), OnceLock::new()];
        let program = BUILT[arch as usize].get_or_init(|| build(arch)).as_ref().map_err(|error| {
            FailureKind::Tool.because(format_args!("can't build the runner with {}: {error}", c_compiler(arch)))
        })?;
        let mut command = Command::new(if is_emulated(arch) { QEMU.as_ref() } else { program.as_os_str() });
        if is_emulated(arch) {
            command.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
        }
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| FailureKind::Tool.because(format_args!("{command:?}: {error}")))?;
        let replies = BufReader::new(child.stdout.take().expect("a pipe"));
        Ok(Self { child, replies, is_lost: false })
    }

    /// A runner in which code has crashed is replaced, since the code may have written anywhere.
    pub fn with<T>(arch: Arch, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        thread_local!(static RUNNING: RefCell<[Option<Runner>; 2]> = const { RefCell::new([None, None]) });
        RUNNING.with_borrow_mut(|running| {
            let mut runner = running[arch as usize].take().map_or_else(|| Self::start(arch), Ok)?;
            let result = work(&mut runner);
            running[arch as usize] = (!runner.is_lost).then_some(runner);
            result
        })
    }

    pub fn link(&mut self, objects: &[Vec<u8>]) -> Result<()> {
        let mut request = Message::default();
        request.number(LINK).number(objects.len());
        for object in objects {
            request.string(object);
        }
        self.ask(&request, 0).map(drop)
    }

    /// Gives what the call left within each buffer's footprint.
    pub fn call(&mut self, call: &Call) -> Result<Vec<Vec<u8>>> {
        let mut request = Message::default();
        request.number(CALL).string(call.name.as_bytes()).number(call.through_table.into());
        request.number(call.placement).number(call.buffers.len());
        for Buffer { bytes, footprint } in &call.buffers {
            request.number(footprint.range.start).number(footprint.align).number(!call.placement & 1);
            request.string(&bytes[footprint.range.clone()]);
        }
        self.ask(&request, call.buffers.len())
    }

    fn ask(&mut self, request: &Message, strings: usize) -> Result<Vec<Vec<u8>>> {
        let mut exchange = || {
            self.child.stdin.as_mut().expect("a pipe").write_all(&request.0)?;
            let message = self.read_string()?;
            if !message.is_empty() {
                return Err(io::Error::other(String::from_utf8_lossy(&message)));
            }
            (0..strings).map(|_| self.read_string()).collect()
        };
        let reply: io::Result<_> = exchange();
        self.is_lost |= reply.is_err();
        reply.map_err(|error| match error.kind() {
            io::ErrorKind::Other => FailureKind::Crashed.because(error),
            _ => FailureKind::Crashed.because("the runner died"),
        })
    }

    fn read_string(&mut self) -> io::Result<Vec<u8>> {
        let mut size = [0; 8];
        self.replies.read_exact(&mut size)?;
        let mut bytes = vec![0; u64::from_le_bytes(size) as usize];
        self.replies.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
