//! The outside programs that build and run code for each platform on a Linux machine.

use crate::Platform;
use crate::failure::{FailureKind, Result};
use lanec_target::{Arch, System};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const QEMU: &str = "qemu-aarch64";
const WINE: &str = "wine";
const MACHO_LINKER: &str = "ld64.lld-22";

fn is_emulated(platform: Platform) -> bool {
    platform.arch() == Arch::AArch64 && Arch::HOST != Arch::AArch64
}

/// The compiler of the programs that hold the platform's code. For macOS, they are Linux programs.
pub fn c_compiler(platform: Platform) -> &'static str {
    match () {
        () if platform.system().is_windows() => "x86_64-w64-mingw32-gcc",
        () if is_emulated(platform) => "aarch64-linux-gnu-gcc",
        () => "cc",
    }
}

/// What it takes to run the platform's code.
pub(crate) fn programs(platform: Platform) -> impl Iterator<Item = &'static str> {
    let system = platform.system();
    let others = [(is_emulated(platform), QEMU), (system.is_windows(), WINE), (system == System::MacOs, MACHO_LINKER)];
    others.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, program)| program).chain([c_compiler(platform)])
}

/// A command that runs a program from [`c_compiler`].
pub fn launcher(platform: Platform, program: &Path) -> Command {
    let mut command;
    if platform.system().is_windows() {
        command = Command::new(WINE);
        command.arg(program).env("WINEDEBUG", "-all").env("WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe=d");
        // The user's own Wine stays as it is.
        if env::var_os("WINEPREFIX").is_none() {
            command.env("WINEPREFIX", Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/wine"));
        }
    } else if is_emulated(platform) {
        command = Command::new(QEMU);
        command.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
    } else {
        command = Command::new(program);
    }
    command
}

/// Links Mach-O objects into a library, which finds what it lacks when it is loaded. A warning counts as a failure.
pub fn dylib(platform: Platform, objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    let link = || {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(MACHO_LINKER);
        command.args(["-arch", if platform.arch() == Arch::X86 { "x86_64" } else { "arm64" }]);
        command.args("-platform_version macos 13 13 -dylib -undefined dynamic_lookup -fixup_chains".split(' '));
        command.args(["-fatal_warnings", "--threads=1", "-o", "out.dylib"]).current_dir(&folder);
        for (index, object) in objects.iter().enumerate() {
            fs::write(folder.path().join(format!("{index}.o")), object)?;
            command.arg(format!("{index}.o"));
        }
        let output = command.output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        fs::read(folder.path().join("out.dylib"))
    };
    link().map_err(|error| FailureKind::Tool.because(format_args!("{MACHO_LINKER}: {error}")))
}
