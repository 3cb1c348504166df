//! The program, as a user runs it.

// The commands are for a POSIX shell and GNU's tools.
#![cfg(target_os = "linux")]

mod examples;
mod flags;
mod measuring;
mod opt;
mod outputs;
mod running;
mod shapes;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const LANEC: &str = env!("CARGO_BIN_EXE_lanec");

fn example(name: &str) -> String {
    format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// An empty folder for one test, with a space in its path. Commands run in it.
struct Folder(PathBuf);

impl Folder {
    fn new() -> Self {
        let test = std::thread::current().name().unwrap().replace("::", " ");
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, contents);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(&self.0).unwrap().map(|e| e.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    /// Runs a shell command in which `lanec` is the program under test.
    fn output(&self, command: &str) -> Output {
        let script = format!("lanec() {{ \"$LANEC\" \"$@\"; }}\n{command}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).env("LANEC", LANEC).env("EXAMPLES", example("")).current_dir(&self.0);
        shell.output().unwrap()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn run(&self, command: &str) -> String {
        let output = self.output(command);
        assert!(output.status.success(), "{command}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The command must end with status 1 and a message that holds these words.
    #[track_caller]
    fn refuses(&self, command: &str, words: &str) {
        let output = self.output(command);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(words), "{command}: {}\n{message}", output.status);
    }
}

#[test]
fn every_command_has_help_with_examples() {
    let folder = Folder::new();
    for command in ["", "llc", "compile", "run", "bench", "explain", "opt"] {
        assert!(folder.run(&format!("lanec {command} --help")).contains("\nExamples:\n  lanec "));
    }
    assert_eq!(folder.run("lanec --version"), concat!("lanec ", env!("CARGO_PKG_VERSION"), "\n"));
    folder.refuses("lanec frob", "unknown command `frob`");
    folder.refuses("lanec llc -frob", "unknown option `-frob`");
}
