//! Compiles C programs against the header and the two libraries, and runs them.

// The commands are for a POSIX shell and GNU's tools.
#![cfg(target_os = "linux")]

use lanec_testing::needs;
use std::path::Path;
use std::process::Command;

/// Runs a script in an empty folder, and gives what it prints. `$CRATE` and `$BUILT` hold the sources and the
/// libraries.
fn run(script: &str) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(std::thread::current().name().unwrap());
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    let build = r#"build() { cc -std=c99 -pedantic -Wall -Wextra -Werror -I"$CRATE/include" "$@" -o main; }"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{build}\n{script}")]).current_dir(&folder).env("CRATE", env!("CARGO_MANIFEST_DIR"));
    // Cargo leaves the libraries beside the test.
    let output = shell.env("BUILT", std::env::current_exe().unwrap().parent().unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::remove_dir_all(&folder).unwrap();
    String::from_utf8(output.stdout).unwrap()
}

const GEMM: &str = r#""$CRATE/../../examples/c-api/gemm.c""#;

#[needs("cc")]
#[test]
fn the_example_matches_plain_loops_with_the_static_library() {
    let output = run(&format!(r#"build {GEMM} "$BUILT/liblanec_capi.a" -lm; ./main 23 9 14"#));
    assert_eq!(output, "207 of 207 elements match plain loops\n");
}

#[needs("cc", "readelf")]
#[test]
fn every_function_works_from_the_shared_library_wherever_it_lies() {
    let needed = run(r#"build "$CRATE/tests/interface.c" "$BUILT/liblanec_capi.so"
                        LD_LIBRARY_PATH="$BUILT" ./main; readelf -d main"#);
    assert!(needed.contains("[liblanec_capi.so]"), "{needed}");
}

#[needs("cc")]
#[test]
fn the_static_library_leaves_the_host_its_own_libm() {
    run(r#"build -fno-builtin "$CRATE/tests/host.c" "$BUILT/liblanec_capi.a" -lm; ./main"#);
}

#[needs("cc", "make", "pkg-config")]
#[test]
fn pkg_config_finds_the_installed_library() {
    let output = run(&format!(
        r#"make -sC "$CRATE" install BUILT="$BUILT" PREFIX="$PWD/a prefix"
           export PKG_CONFIG_PATH="$PWD/a prefix/lib/pkgconfig" LD_LIBRARY_PATH="$PWD/a prefix/lib"
           pkg-config --modversion lanec
           cp {GEMM} .
           eval "cc gemm.c $(pkg-config --cflags --libs lanec) -o main"
           ./main 2 3 4"#
    ));
    assert_eq!(output, concat!(env!("CARGO_PKG_VERSION"), "\n6 of 6 elements match plain loops\n"));
}

#[cfg(target_arch = "x86_64")]
#[needs("cc", "qemu-x86_64")]
#[test]
fn a_cpu_without_avx2_gets_an_error() {
    let output = run(&format!(
        r#"build {GEMM} "$BUILT/liblanec_capi.so"
           LD_LIBRARY_PATH="$BUILT" qemu-x86_64 -cpu Nehalem ./main 2 3 4 2>&1 || echo "status $?""#
    ));
    assert!(output.contains("AVX2") && output.ends_with("status 1\n"), "{output}");
}
