//! The share of each campaign that runs with the tests.

use lanec_check::stress::{garble, survive};
use lanec_check::{Campaign, Compiler, Compilers, Platform, Theme, on_platforms, program, shrink};
use lanec_testing::needs;
use std::ops::Range;
use std::process::Command;

fn campaign(platform: Platform, theme: Option<Theme>, [callee, caller]: [Compiler; 2], seeds: Range<u64>) {
    Campaign { platforms: vec![platform], theme, compilers: Compilers { callee, caller } }.assert_clean(seeds);
}

on_platforms! {
    fn programs_give_the_interpreters_results(platform in avx2 avx512 native neon neoverse) {
        let first = platform as u64 * 1000;
        campaign(platform, None, [Compiler::Lanec; 2], first..first + 240);
    }
}

fn against_llvm(platform: Platform, own_theme: Theme) {
    campaign(platform, None, [Compiler::Llvm; 2], 0..32);
    campaign(platform, Some(own_theme), [Compiler::Llvm; 2], 0..24);
    campaign(platform, Some(Theme::Convention), [Compiler::Lanec, Compiler::Llvm], 0..16);
    campaign(platform, Some(Theme::Convention), [Compiler::Llvm, Compiler::Lanec], 16..32);
    campaign(platform, None, [Compiler::LanecAssembly; 2], 0..32);
}

#[needs("llc-22", "llvm-mc-22")]
#[test]
fn llvm_agrees_on_avx2() {
    against_llvm(Platform::Avx2, Theme::X86);
}

#[needs("llc-22", "llvm-mc-22", "cpu:avx512")]
#[test]
fn llvm_agrees_on_avx512() {
    against_llvm(Platform::Avx512, Theme::X86);
}

#[needs("llc-22", "llvm-mc-22", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn llvm_agrees_on_neon() {
    against_llvm(Platform::Neon, Theme::Neon);
}

const TARGETS: [Platform; 3] = [Platform::Avx2, Platform::Avx512, Platform::Neon];

#[test]
fn garbled_programs_compile_or_are_refused() {
    let compiles = |&seed: &u64| {
        let text = garble(&program(seed / 10, Theme::of_seed(seed / 10)), seed);
        let outcome = std::panic::catch_unwind(|| survive(&text, TARGETS[seed as usize % 3]));
        outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let compiled = (0..1000).filter(compiles).count();
    assert!((50..900).contains(&compiled), "{compiled} compiled");
}

#[needs("llvm-stress-22")]
#[test]
fn llvms_stress_programs_compile() {
    for seed in 0..30 {
        let output =
            Command::new("llvm-stress-22").args([format!("-seed={seed}"), "-size=200".into()]).output().unwrap();
        assert!(survive(&String::from_utf8(output.stdout).unwrap(), TARGETS[seed % 3]), "seed {seed}");
    }
}

#[test]
fn a_program_shrinks_to_what_matters() {
    let divides = |text: &str| text.split_once("@kernel(").is_some_and(|(_, body)| body.contains("sdiv"));
    let text = (0..).map(|seed| program(seed, Theme::Control)).find(|text| divides(text) && text.len() > 5000);
    let small = shrink(&text.unwrap(), divides);
    assert!(small.contains("sdiv") && small.lines().count() < 20, "{small}");
}
