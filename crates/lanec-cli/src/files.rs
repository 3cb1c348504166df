//! Reading the input, and writing outputs so that a failure leaves the old ones whole.

use crate::failure::{Failure, Result};
use lanec_driver::Excerpt;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// IR text, and what to call it in messages.
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// `-` is standard input.
    pub fn read(path: &OsStr) -> Result<Self> {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = read_limited(path, MAX_SOURCE_BYTES).map_err(|error| format!("can't read `{name}`: {error}"))?;
        let refusal = match bytes[..] {
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
                Some("is bitcode, and lanec reads only text: convert it with llvm-dis, or give clang -S -emit-llvm")
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("is UTF-16 text: save it as UTF-8"),
            _ if [".c", ".cc", ".cpp"].iter().any(|suffix| name.ends_with(suffix)) => {
                Some("is C or C++, and lanec reads LLVM IR: make that with clang -S -emit-llvm")
            }
            _ if name.ends_with(".rs") => Some("is Rust, and lanec reads LLVM IR: make that with rustc --emit=llvm-ir"),
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(format!("`{name}` {refusal}").into());
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { name, text }),
            Err(error) => {
                let at = lanec_ir::Position(error.utf8_error().valid_up_to() as u32);
                let source = Self { name, text: String::from_utf8_lossy(error.as_bytes()).into_owned() };
                Err(source.failure(lanec_ir::Error::new(at, "this isn't UTF-8 text: save the file as UTF-8")))
            }
        }
    }

    /// Gives an error its file, line and column.
    pub fn failure(&self, error: impl Into<lanec_ir::Error>) -> Failure {
        let lanec_ir::Error { message, at } = error.into();
        Failure::Error { message, origin: self.name.clone(), excerpt: Excerpt::new(&self.text, at).map(Box::new) }
    }
}

/// `-` is standard input.
pub fn read_limited(path: &OsStr, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is past the file size limit of {} MiB", limit >> 20));
    let mut bytes = Vec::new();
    if path == "-" {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > limit {
            return Err(too_large());
        }
        bytes.reserve_exact(size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Whether both paths lead to one regular file.
pub fn are_same(first: &OsStr, second: &OsStr) -> bool {
    let identity = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()));
    identity(first).is_some_and(|first| Some(first) == identity(second))
}

pub fn print(text: &str) -> Result<()> {
    write(&[(OsStr::new("-"), text.as_bytes())])
}

/// Writes each file, `-` being standard output. No existing file changes until all of the new ones are complete.
pub fn write(outputs: &[(&OsStr, &[u8])]) -> Result<()> {
    let failure = |path: &OsStr, error: io::Error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::Finished,
        _ if path == "-" => Failure::new(format!("can't write to standard output: {error}")),
        _ => Failure::new(format!("can't write `{}`: {error}", path.display())),
    };
    let mut drafts = Vec::new();
    for &(path, bytes) in outputs {
        drafts.extend(Draft::write(Path::new(path), bytes).map_err(|error| failure(path, error))?.zip(Some(path)));
    }
    drafts.into_iter().try_for_each(|(draft, path)| draft.commit().map_err(|error| failure(path, error)))
}

/// A complete file beside the one that it is to replace. Dropping it removes it.
struct Draft {
    path: Option<PathBuf>,
    destination: PathBuf,
}

impl Draft {
    /// `None` for a stream or a device, which can't be replaced and is written at once.
    fn write(destination: &Path, bytes: &[u8]) -> io::Result<Option<Self>> {
        if destination == Path::new("-") {
            let mut stdout = io::stdout();
            return stdout.write_all(bytes).and_then(|()| stdout.flush()).map(|()| None);
        }
        let mut destination = destination.to_owned();
        let mut old = fs::symlink_metadata(&destination).ok();
        if old.as_ref().is_some_and(fs::Metadata::is_symlink)
            && !destination.starts_with("/dev")
            && let Ok(target) = fs::canonicalize(&destination)
        {
            old = fs::metadata(&target).ok();
            destination = target;
        }
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fs::write(&destination, bytes).map(|()| None);
        }
        let (path, mut file) = create_beside(&destination)?;
        let draft = Self { path: Some(path), destination };
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        Ok(Some(draft))
    }

    fn commit(mut self) -> io::Result<()> {
        // ext4 starts writing to the disk when a rename replaces a file, which takes longer than compiling a kernel. An
        // exchange is as atomic, and leaves the old file where dropping removes it.
        if let Some(path) = &self.path
            && renameat_with(CWD, path, CWD, &self.destination, RenameFlags::EXCHANGE).is_err()
        {
            fs::rename(path, &self.destination)?;
            self.path = None;
        }
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            // The failure that brought us here is the one to report.
            let _ = fs::remove_file(path);
        }
    }
}

fn create_beside(destination: &Path) -> io::Result<(PathBuf, File)> {
    for attempt in 0.. {
        let path = destination.with_file_name(format!(".lanec-{}-{attempt}.tmp", std::process::id()));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => return result.map(|file| (path, file)),
        }
    }
    unreachable!("some name is free")
}
