//! Compiles C programs against the header and the two libraries, and runs them.

use lanec_testing::needs;
use std::path::Path;
use std::process::Command;

fn build_and_run(source: &str, library: &str, arguments: &[&str]) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    // Cargo leaves the libraries beside the test.
    let library_path = std::env::current_exe().unwrap().with_file_name(library);
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("uses-{library}"));
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I"]).arg(root.join("include"));
    assert!(cc.arg(root.join(source)).arg(library_path).args(["-lm", "-o"]).arg(&program).status().unwrap().success());
    let output = Command::new(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[needs("cc")]
#[test]
fn the_example_matches_plain_loops_with_the_static_library() {
    let output = build_and_run("../../examples/c-api/gemm.c", "liblanec_capi.a", &["23", "9", "14"]);
    assert_eq!(output, "207 of 207 elements match plain loops\n");
}

#[needs("cc")]
#[test]
fn every_function_works_from_the_shared_library() {
    assert_eq!(build_and_run("tests/interface.c", "liblanec_capi.so", &[]), "");
}
