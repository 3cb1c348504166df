//! The cases and a few generated programs, on Windows and macOS.

use lanec_check::{Campaign, Case, Compiler, Compilers, Platform, Tally, Theme};
use lanec_testing::needs;
use std::fs;
use std::path::Path;

fn run_cases(platforms: [Platform; 2]) {
    let areas = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases")).unwrap();
    let files = areas.flat_map(|area| fs::read_dir(area.unwrap().path())).flatten().map(|file| file.unwrap().path());
    let mut failures = Vec::new();
    let mut count = 0;
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "ll")) {
        let text = fs::read_to_string(&path).unwrap();
        let case = Case::new(&text);
        for platform in platforms.into_iter().filter(|each| Case::platforms_of(&text).contains(&each.on_linux())) {
            let outcome = case.as_ref().map_err(Clone::clone).and_then(|case| case.check(platform));
            failures.extend(outcome.err().map(|failure| format!("{} on {platform}: {failure}", path.display())));
            count += 1;
        }
    }
    assert!(failures.is_empty() && count > 100, "of {count}:\n{}", failures.join("\n"));
}

fn run_programs(platform: Platform, count: u64) {
    let campaign =
        |theme, callee, caller| Campaign { platforms: vec![platform], theme, compilers: Compilers { callee, caller } };
    let first = platform as u64 * 1000;
    campaign(None, Compiler::Lanec, Compiler::Lanec).assert_clean(first..first + count);
    campaign(None, Compiler::LanecAssembly, Compiler::Lanec).assert_clean(first..first + 8);
    let finding =
        |seed, callee, caller| campaign(Some(Theme::Convention), callee, caller).run(seed, &mut Tally::default());
    let mut excused = 0;
    for seed in first..first + 8 {
        let mixed =
            finding(seed, Compiler::Lanec, Compiler::Llvm).or_else(|| finding(seed, Compiler::Llvm, Compiler::Lanec));
        // On Apple's packed stack, LLVM's callers and callees disagree about some vectors that C can't name.
        if let Some(mixed) = mixed {
            assert!(finding(seed, Compiler::Llvm, Compiler::Llvm).is_some(), "{mixed}");
            excused += 1;
        }
    }
    assert!(excused <= 2, "LLVM disagrees with itself on {excused} programs");
}

#[needs("x86_64-w64-mingw32-gcc", "wine", "llc-22", "llvm-mc-22")]
#[test]
fn windows() {
    run_cases([Platform::Mingw, Platform::Msvc]);
    run_programs(Platform::Mingw, 32);
    run_programs(Platform::Msvc, 32);
}

#[needs("ld64.lld-22", "aarch64-linux-gnu-gcc", "qemu-aarch64", "llc-22", "llvm-mc-22")]
#[test]
fn macos() {
    run_cases([Platform::Macos, Platform::MacosIntel]);
    run_programs(Platform::Macos, 16);
    run_programs(Platform::MacosIntel, 8);
}

/// Microsoft's C library exports none of these for `float`, and the runner offers only what it exports.
#[needs("x86_64-w64-mingw32-gcc", "wine")]
#[test]
fn math_that_windows_lacks_is_done_by_other_functions() {
    lanec_check::assert_correct(
        Platform::Msvc,
        "define void @f(ptr %in, ptr %out) {
          %x = load float, ptr %in
          %pair = call { float, i32 } @llvm.frexp.f32.i32(float %x)
          %fraction = extractvalue { float, i32 } %pair, 0
          %exponent = extractvalue { float, i32 } %pair, 1
          %lower = sub i32 %exponent, 3
          %scaled = call float @llvm.ldexp.f32.i32(float %fraction, i32 %lower)
          store float %scaled, ptr %out
          %bits = load i8, ptr %in
          %small = and i8 %bits, 7
          %whole = uitofp i8 %small to float
          %power = call float @llvm.exp10.f32(float %whole)
          store float %power, ptr %in
          ret void
        }",
    );
}
