//! The benchmark's C kernels, from the IR that clang makes of them.

use lanec_check::{Case, Platform};
use lanec_testing::needs;
use std::process::Command;

fn check_kernels(platform: Platform, target: [&str; 2]) {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benchmark/loops");
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let source = std::fs::read_to_string(&path).unwrap();
        let data = [("double", "small-f64"), ("float", "small-f32")].into_iter().find(|kind| source.contains(kind.0));
        // Clang's optimiser would lower the matrices itself.
        let is_raw = source.contains("matrix_type");
        for level in if is_raw { &["-O0", "-O2"][..] } else { &["-O2"] } {
            let mut clang = Command::new("clang-22");
            clang.args(target).args([level, "-fenable-matrix", "-S", "-emit-llvm", "-o", "-"]).arg(&path);
            let output = clang.args(["-Xclang", "-disable-llvm-passes"].iter().filter(|_| is_raw)).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let ir = String::from_utf8(output.stdout).unwrap();
            let text = format!("; data: {}\n; bytes: 16384\n{ir}", data.map_or("int", |kind| kind.1));
            if let Err(failure) = Case::with_data(&text, 0, 2).and_then(|case| case.check(platform)) {
                panic!("{} at {level}: {failure}", path.display());
            }
        }
    }
}

#[needs("clang-22", "cc")]
#[test]
fn kernels_for_avx2() {
    check_kernels("avx2".parse().unwrap(), ["--target=x86_64-linux-gnu", "-march=x86-64-v3"]);
}

#[needs("clang-22", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn kernels_for_neon() {
    check_kernels("neon".parse().unwrap(), ["--target=aarch64-linux-gnu", "-mcpu=generic"]);
}
