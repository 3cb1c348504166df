//! The JIT's use of memory. It is one test in a program of its own, since it measures the whole process.

#![cfg(target_os = "linux")]

use lanec::{Gemm, Kernel};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

const THREADS: usize = 4;
const KERNELS: usize = 100_000;

/// Each mapping's permissions and size.
fn mappings() -> Vec<(String, usize)> {
    let mapping = |line: &str| {
        let mut fields = line.split([' ', '-']).take(2).map(|hex| usize::from_str_radix(hex, 16).unwrap());
        let (start, end) = (fields.next().unwrap(), fields.next().unwrap());
        (line.split(' ').nth(1).unwrap().to_owned(), end - start)
    };
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().map(mapping).collect()
}

fn executable_bytes() -> usize {
    mappings().iter().filter(|(permissions, _)| permissions.contains('x')).map(|(_, size)| size).sum()
}

/// Set by `.ci/aarch64`.
fn is_emulated() -> bool {
    std::env::var_os("LANEC_TEST_EMULATED").is_some()
}

fn resident_kib() -> usize {
    // An emulator's resident memory includes its translations of our code, so there the writable mappings stand in.
    if is_emulated() {
        return mappings()
            .iter()
            .filter(|(permissions, _)| permissions.contains('w'))
            .map(|(_, size)| size / 1024)
            .sum();
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// Compiles, runs and drops kernels on several threads, while another keeps running older code.
fn churn(count: usize, older: &Gemm<f32>) {
    let compile_many = || {
        for number in 0..(count / THREADS) as i32 {
            let mut out = [-1];
            let kernel = Kernel::<i32>::new(|k| k.output(k.scalar(number).fill(1, 1))).unwrap();
            kernel.run(&[], &mut [&mut out]).unwrap();
            assert_eq!(out, [number]);
        }
    };
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                let mut c = [0.0; 64];
                older.run(&[1.0; 64], &[2.0; 64], &mut c).unwrap();
                assert_eq!(c, [16.0; 64]);
                assert!(mappings().iter().all(|(permissions, _)| !permissions.contains("wx")));
                thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        let outcomes = [(); THREADS].map(|()| scope.spawn(compile_many)).map(|thread| thread.join());
        is_done.store(true, Ordering::Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
}

#[test]
fn memory_stays_flat_and_is_never_writable_and_executable() {
    let older = Gemm::new(8, 8, 8).unwrap();
    churn(2_000, &older);
    let (resident, executable) = (resident_kib(), executable_bytes());
    churn(if is_emulated() { KERNELS / 10 } else { KERNELS }, &older);
    assert_eq!(executable_bytes(), executable);
    // A leak of 20 bytes for each kernel would show.
    assert!(resident_kib() < resident + 1024, "{resident} KiB grew to {}", resident_kib());
}
