//! The cases and a few generated programs, on Windows and macOS.

use lanec_check::{Campaign, Case, Compiler, Compilers, Platform, Theme};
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
    campaign(Some(Theme::Convention), Compiler::Lanec, Compiler::Llvm).assert_clean(first..first + 8);
    campaign(Some(Theme::Convention), Compiler::Llvm, Compiler::Lanec).assert_clean(first..first + 8);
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
