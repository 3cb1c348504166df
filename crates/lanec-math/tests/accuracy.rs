//! The hard cases and a sample of arguments, against the C library's `long double`.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod checker;

use checker::Function;
use lanec_testing::needs;
use std::process::Command;

/// Each function's name with the checksum of its results.
fn check(functions: &[Function], cpu: &str, samples: u32) -> Vec<(String, String)> {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("check");
    let mut command = Command::new(&program);
    if cpu == "generic" {
        checker::build(
            functions,
            "aarch64-linux-gnu",
            cpu,
            &["aarch64-linux-gnu-gcc", "-O1", "-static"],
            folder.path(),
        );
        command = Command::new("qemu-aarch64");
        command.arg(&program);
    } else {
        checker::build(functions, "x86_64-linux-gnu", cpu, &["gcc", "-O1"], folder.path());
    }
    let output = command.arg(samples.to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let row = |line: &str| (line.split(' ').next().unwrap().into(), line.rsplit(' ').next().unwrap().into());
    let rows: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(row).collect();
    assert_eq!(rows.len(), 2 * functions.len());
    rows
}

#[needs("gcc")]
#[test]
fn every_function_is_within_its_bound() {
    check(&checker::functions(), "x86-64-v3", 50_000);
}

#[needs("gcc")]
#[test]
fn the_forms_for_constants_are_within_the_bound() {
    check(&checker::constant_powers(), "x86-64-v3", 5_000);
}

#[needs("gcc", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn neon_gives_the_same_bits() {
    let functions = checker::functions();
    assert_eq!(check(&functions, "generic", 1_000), check(&functions, "x86-64-v3", 1_000));
}

#[needs("gcc", "cpu:avx512")]
#[test]
fn avx512_gives_the_same_bits() {
    let functions = checker::functions();
    assert_eq!(check(&functions, "x86-64-v4", 5_000), check(&functions, "x86-64-v3", 5_000));
}
