//! Builds the program in `runner/` and talks to it. Each thread keeps one running for each kind of platform.

use crate::failure::{FailureKind, Result};
use crate::{Platform, tools};
use lanec_interp::Footprint;
use lanec_target::{Arch, ObjectFormat};
use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, process};

macro_rules! sources {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../runner/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] =
    sources!("main.c" "runner.h" "posix.c" "windows.c" "elf.c" "coff.c" "dylib.c" "macho.h" "call.S" "call_windows.S");
const LINK: usize = 0;
const CALL: usize = 1;

/// Platforms that agree in this share a runner.
fn kind(platform: Platform) -> (Arch, ObjectFormat) {
    (platform.arch(), platform.system().object_format())
}

/// The runner is kept beside the test's own program, under a name that changes with its sources.
fn build(platform: Platform) -> io::Result<PathBuf> {
    static BUILDING: Mutex<()> = Mutex::new(());
    let _alone = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);
    let mut hasher = DefaultHasher::new();
    (SOURCES, kind(platform)).hash(&mut hasher);
    let program = env::current_exe()?.with_file_name(format!("lanec-runner-{:016x}.exe", hasher.finish()));
    if !program.exists() {
        let folder = program.with_extension(process::id().to_string());
        fs::create_dir_all(&folder)?;
        SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        let own = match kind(platform).1 {
            ObjectFormat::Elf => "posix.c elf.c call.S -ldl",
            ObjectFormat::MachO => "posix.c dylib.c call.S -ldl",
            ObjectFormat::Coff => "windows.c coff.c call_windows.S -D__USE_MINGW_ANSI_STDIO -Wl,--stack,0x10000000",
        };
        let mut command = Command::new(tools::c_compiler(platform));
        command.args(["-O1", "-Wall", "-Wextra", "-Werror", "-o", "runner.exe", "main.c"]).args(own.split(' '));
        let output = command.current_dir(&folder).output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        fs::rename(folder.join("runner.exe"), &program)?;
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
    fn start(platform: Platform) -> Result<Self> {
        let program = build(platform).map_err(|error| {
            let compiler = tools::c_compiler(platform);
            FailureKind::Tool.because(format_args!("can't build the runner with {compiler}: {error}"))
        })?;
        let mut command = tools::launcher(platform, &program);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| FailureKind::Tool.because(format_args!("{command:?}: {error}")))?;
        let replies = BufReader::new(child.stdout.take().expect("a pipe"));
        Ok(Self { child, replies, is_lost: false })
    }

    /// A runner in which code has crashed is replaced, since the code may have written anywhere.
    pub fn with<T>(platform: Platform, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        thread_local!(static RUNNING: RefCell<HashMap<(Arch, ObjectFormat), Runner>> = RefCell::default());
        RUNNING.with_borrow_mut(|running| {
            let mut runner = running.remove(&kind(platform)).map_or_else(|| Self::start(platform), Ok)?;
            let result = work(&mut runner);
            running.extend((!runner.is_lost).then_some((kind(platform), runner)));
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
