//! Whole programs: `host.cpp`, built by GCC, around the other files here, built by lanec.

use crate::{output_of, text_of};
use lanec_check::{Compiler, Platform, assembly, tools};
use lanec_target::{Arch, System};
use lanec_testing::needs;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/systems").join(name)
}

fn clang(platform: Platform, options: &str, name: &str) -> Vec<u8> {
    let mut command = Command::new("clang-22");
    command.args(["-target", platform.triple(), "-O1", "-w", "-o", "-"]).args(options.split_whitespace());
    output_of(command.args((!platform.system().is_windows()).then_some("-fPIC")).arg(source(name)))
}

/// `hardened` asks for what distributions switch on.
fn modules(platform: Platform, is_hardened: bool) -> [String; 3] {
    let marks = if platform.arch() == Arch::X86 { "-fcf-protection" } else { "-mbranch-protection=standard" };
    let hardening = format!("-fstack-protector-strong -fno-omit-frame-pointer -mno-red-zone {marks}");
    let own = if is_hardened { &hardening } else { "-fno-stack-protector" };
    let exceptions = if platform == Platform::Msvc { "-fno-exceptions -fno-rtti" } else { "" };
    let frames = clang(platform, &format!("-S -emit-llvm -std=c++14 {own} {exceptions}"), "frames.cpp");
    let sections = if platform.system() == System::MacOs { ["__TEXT,__hot", "__DATA,__mine"] } else { ["hot", "mine"] };
    let first = include_str!("first.ll").replace("CODE_SECTION", sections[0]).replace("DATA_SECTION", sections[1]);
    [String::from_utf8(frames).unwrap(), first, include_str!("second.ll").into()]
}

struct Program<'a> {
    platform: Platform,
    folder: &'a Path,
}

impl Program<'_> {
    fn gcc(&self) -> Command {
        let mut command = Command::new(tools::c_compiler(self.platform));
        command.current_dir(self.folder);
        command
    }

    fn is_macos(&self) -> bool {
        self.platform.system() == System::MacOs
    }

    /// GNU as takes the assembly wherever it knows the system.
    fn assembled(&self, text: &str) -> Vec<u8> {
        if self.is_macos() || self.platform == Platform::Msvc {
            return Compiler::LanecAssembly.object(self.platform, text).unwrap_or_else(|failure| panic!("{failure}"));
        }
        fs::write(self.folder.join("module.s"), assembly(self.platform, text)).unwrap();
        output_of(self.gcc().args(["-c", "-Wa,--fatal-warnings", "module.s"]));
        fs::read(self.folder.join("module.o")).unwrap()
    }

    fn build_host(&self) {
        output_of(self.gcc().args(["-c", "-O1"]).args(self.is_macos().then_some("-DMACHO")).arg(source("host.cpp")));
    }

    fn link(&self, objects: &[Vec<u8>]) {
        let mut command = self.gcc();
        command.args(["-o", "program.exe", "host.o"]);
        if self.is_macos() {
            let library = tools::dylib(self.platform, objects).unwrap_or_else(|failure| panic!("{failure}"));
            fs::write(self.folder.join("guest.dylib"), library).unwrap();
        } else {
            for (index, object) in objects.iter().enumerate() {
                fs::write(self.folder.join(format!("{index}.o")), object).unwrap();
                command.arg(format!("{index}.o"));
            }
        }
        let own = match self.platform {
            Platform::Mingw => "-static",
            // Only LLVM's linker here follows Microsoft's rules for groups.
            Platform::Msvc => "-static -fuse-ld=lld -B/usr/lib/llvm-22/bin",
            // Calls that are bound late would be stepped through too.
            _ => "-rdynamic -Wl,-z,now -Wl,--fatal-warnings",
        };
        output_of(command.args(own.split(' ')).arg("-lstdc++"));
    }

    /// What the constructors say comes first, and is checked here.
    fn run(&self, name: &str) -> String {
        let mut command = tools::launcher(self.platform, &self.folder.join("program.exe"));
        let said = text_of(command.arg(name).current_dir(self.folder));
        said.strip_prefix("1 2 3 ").unwrap_or_else(|| panic!("{name} began with {said}")).trim().to_owned()
    }

    fn check(&self, is_hardened: bool, what: &str) {
        // MinGW's C library, which stands in for Microsoft's, runs no destructors from Microsoft's section.
        let end = if self.platform == Platform::Msvc { "" } else { "4" };
        let expect =
            |name, wanted: &str| assert_eq!(self.run(name), format!("{wanted} {end}").trim(), "{name}, {what}");
        expect("linking", "1 2 5 6 10 20 30 40 50 61 77 0 0 0");
        expect("frames", &["420 5"; 8].join(" "));
        expect("variadic", &(760 + (9_i64 << 32)).to_string());
        if self.platform != Platform::Msvc {
            expect("exceptions", &format!("2 1 2 1 5 11 2 1 8 2 1 9 9 2 1 4 {}", ["210"; 8].join(" ")));
        }
        if self.platform.arch() == Arch::X86 {
            expect("steps", &["0"; 9].join(" "));
        }
        if is_hardened {
            assert_eq!(self.run("overrun"), "1 -99", "{what}");
        }
    }
}

fn check(platform: Platform) {
    let folder = tempfile::tempdir().unwrap();
    let program = Program { platform, folder: folder.path() };
    program.build_host();
    let variadic = clang(platform, "-c -fno-stack-protector", "variadic.c");
    let object = |text: &String| Compiler::Lanec.object(platform, text).unwrap_or_else(|failure| panic!("{failure}"));
    let check = |modules: [Vec<u8>; 3], is_hardened, what| {
        program.link(&[&modules[..], std::slice::from_ref(&variadic)].concat());
        program.check(is_hardened, what);
    };
    let hardened = modules(platform, true);
    check(modules(platform, false).each_ref().map(object), false, "from plain objects");
    check(hardened.each_ref().map(object), true, "from hardened objects");
    check(hardened.map(|text| program.assembled(&text)), true, "from assembly");
}

#[needs("clang-22", "g++")]
#[test]
fn linux() {
    check(Platform::Avx2);
}

#[needs("clang-22", "aarch64-linux-gnu-g++", "qemu-aarch64")]
#[test]
fn linux_on_arm() {
    check(Platform::Neon);
}

#[needs("clang-22", "x86_64-w64-mingw32-g++", "wine")]
#[test]
fn mingw() {
    check(Platform::Mingw);
}

#[needs("clang-22", "llvm-mc-22", "ld.lld-22", "x86_64-w64-mingw32-g++", "wine")]
#[test]
fn msvc() {
    check(Platform::Msvc);
}

#[needs("clang-22", "llvm-mc-22", "ld64.lld-22", "aarch64-linux-gnu-g++", "qemu-aarch64")]
#[test]
fn macos() {
    check(Platform::Macos);
}

#[needs("clang-22", "llvm-mc-22", "ld64.lld-22", "g++")]
#[test]
fn macos_on_intel() {
    check(Platform::MacosIntel);
}
