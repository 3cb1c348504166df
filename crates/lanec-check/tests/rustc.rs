//! What rustc emits for ordinary code, under the default panic strategy, compiles and runs as rustc's own code does.

use lanec_check::{Compiler, Platform};
use lanec_testing::needs;
use std::fs;
use std::path::Path;
use std::process::Command;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/frontends/kernels.rs");
const BEFORE_LLVM: [&str; 3] = ["-Copt-level=3", "-Cno-prepopulate-passes", "-Ccodegen-units=1"];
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

fn compare(flags: &[&str]) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("rustc{}", flags.concat()));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("main.rs"), MAIN).unwrap();
    let options = ["--edition=2024", "--crate-type=lib", "--emit=llvm-ir,obj", "-Ccodegen-units=1"];
    run(&folder, "rustc", &[&options[..], flags, &[KERNELS]].concat());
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
    compare(&["-Copt-level=0"]);
}

#[needs("rustc", "ar", "cc")]
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "needs Linux on x86-64")]
fn optimised() {
    compare(&["-Copt-level=3"]);
}

#[needs("rustc", "ar", "cc")]
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "needs Linux on x86-64")]
fn before_llvm_has_optimised() {
    compare(&BEFORE_LLVM);
}

#[needs("rustc")]
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "needs Linux on x86-64")]
fn iterators_become_vector_loops() {
    let bodies = [
        "for ((y, a), b) in y.iter_mut().zip(a).zip(b) { *y = a ^ b }",
        "for (y, a) in y.iter_mut().zip(a.iter().rev()) { *y = *a }",
        "for (y, w) in y.iter_mut().zip(a.windows(2)) { *y = w[0].max(w[1]) }",
        "for (y, a) in y.iter_mut().zip(a.as_chunks::<2>().0) { *y = a.map(|x| x >> 1).iter().sum() }",
        "for i in 0..y.len() { y[i] = a[i] & b[i] }",
        "y[0] = a.iter().copied().max().unwrap_or(0)",
    ];
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join("iterators.rs");
    for body in bodies {
        fs::write(&source, format!("#[unsafe(no_mangle)] fn f(y: &mut [i32], a: &[i32], b: &[i32]) {{ {body} }}"))
            .unwrap();
        let options = ["--edition=2024", "--crate-type=lib", "--emit=llvm-ir=-", "-Cpanic=abort", "iterators.rs"];
        let text = run(source.parent().unwrap(), "rustc", &[&options[..], &BEFORE_LLVM].concat());
        let explanation = lanec_check::plans::explain(Platform::Native, &text).unwrap();
        let mut loops = explanation.functions.iter().flat_map(|function| &function.loops);
        assert!(loops.any(|own| own.plan.starts_with("vector")), "{body}\n{explanation}");
    }
}
