//! What rustc emits for ordinary code, under the default panic strategy, compiles and runs as rustc's own code does.

use lanec_check::{Compiler, Platform};
use lanec_testing::needs;
use std::fs;
use std::path::Path;
use std::process::Command;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/frontends/kernels.rs");
const MAIN: &str = r#"unsafe extern "Rust" { safe fn report() -> String; } fn main() { print!("{}", report()) }"#;

fn run(folder: &Path, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> String {
    let output = Command::new(program).args(args).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What the program prints with this object in it.
fn report(folder: &Path, object: &str) -> String {
    let library = format!("lib{object}.a");
    run(folder, "ar", &["crs", &library, &format!("{object}.o")]);
    run(folder, "rustc", &["--edition=2024", "main.rs", "-L.", &format!("-lstatic={object}")]);
    run(folder, folder.join("main"), &[])
}

fn compare(level: &str) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("rustc-{level}"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("main.rs"), MAIN).unwrap();
    let options = ["--edition=2024", "--crate-type=lib", "--emit=llvm-ir,obj", "-Ccodegen-units=1"];
    run(&folder, "rustc", &[&options[..], &[&format!("-Copt-level={level}"), KERNELS]].concat());
    let text = fs::read_to_string(folder.join("kernels.ll")).unwrap();
    assert!(text.contains("landingpad") && text.contains("atomicrmw"));
    let object = Compiler::Lanec.object(Platform::Native, &text).unwrap_or_else(|failure| panic!("{failure}"));
    fs::write(folder.join("ours.o"), object).unwrap();

    let wanted = report(&folder, "kernels");
    assert!(wanted.ends_with("(true, 3)\n"), "{wanted}");
    assert_eq!(report(&folder, "ours"), wanted);
}

#[needs("rustc", "ar", "cc")]
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "needs Linux on x86-64")]
fn unoptimised() {
    compare("0");
}

#[needs("rustc", "ar", "cc")]
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "needs Linux on x86-64")]
fn optimised() {
    compare("3");
}
