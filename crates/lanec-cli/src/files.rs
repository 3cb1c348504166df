//! Reading the input, and writing outputs so that a failure leaves the old ones whole.

use crate::failure::{Failure, Result};
use lanec::{Compiler, Module};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// What the input is called in messages.
pub struct Source {
    pub name: String,
}

impl Source {
    /// `-` is standard input.
    pub fn read(path: &OsStr, compiler: &Compiler) -> Result<(Self, Module)> {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = read_limited(path, MAX_SOURCE_BYTES).map_err(|error| format!("can't read `{name}`: {error}"))?;
        let (language, command) = match Path::new(path).extension().and_then(OsStr::to_str) {
            Some("c" | "cc" | "cpp") => ("C or C++", "clang -S -emit-llvm"),
            Some("rs") => ("Rust", "rustc --emit=llvm-ir"),
            _ => {
                let source = Self { name };
                let module = source.locate(compiler.read(&bytes))?;
                return Ok((source, module));
            }
        };
        Err(format!("`{name}` is {language}, and lanec reads LLVM IR: make that with {command}").into())
    }

    /// Gives an error its file, line and column.
    pub fn locate<T>(&self, result: lanec::Result<T>) -> Result<T> {
        result.map_err(|error| Failure::in_file(&self.name, &error))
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

/// The one spelling of a path, whether or not its file exists yet. `None` for one that any number of outputs may share.
fn identity(path: &OsStr) -> Option<PathBuf> {
    let path = Path::new(path);
    if path == Path::new("-") || path == Path::new("/dev/stdout") {
        return Some("-".into());
    }
    if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
        return None;
    }
    let path = followed(path);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::canonicalize(&path).ok().or_else(|| Some(fs::canonicalize(folder).ok()?.join(path.file_name()?)))
}

/// Where a chain of symbolic links ends, even if nothing is there.
fn followed(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().expect("the path itself")
}

/// Refuses outputs that would replace the input or each other. Each comes with the option that names it.
pub fn check_outputs(input: Option<&OsStr>, outputs: &[(&str, &OsStr)]) -> Result<()> {
    let mut taken = Vec::new();
    for &(option, path) in outputs {
        let Some(own) = identity(path) else { continue };
        if let Some(input) = input.filter(|&input| input != "-" && identity(input).as_ref() == Some(&own)) {
            return Err(format!("`{}` is the input, and can't also be an output", input.display()).into());
        }
        if let Some((other, _)) = taken.iter().find(|(_, known)| *known == own) {
            return Err(format!("{other} and {option} both name `{}`; give each its own file", path.display()).into());
        }
        taken.push((option, own));
    }
    Ok(())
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
        let old = fs::metadata(destination).ok();
        let is_stream =
            destination.starts_with("/dev") && destination.is_symlink() || destination.starts_with("/dev/fd");
        if is_stream || old.as_ref().is_some_and(|old| !old.is_file()) {
            return fs::write(destination, bytes).map(|()| None);
        }
        let destination = followed(destination);
        let (path, mut file) = create_beside(&destination)?;
        let draft = Self { path: Some(path), destination };
        if let Some(old) = &old {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        // A power cut must leave the old file or the new one. With no old file there is nothing to lose by not waiting.
        if old.is_some() {
            file.sync_data()?;
        }
        Ok(Some(draft))
    }

    fn commit(mut self) -> io::Result<()> {
        if let Some(path) = &self.path {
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
