//! The interpreter must leave the same memory before and after planning. `LANEC_PLANS=N` tries N programs.

mod blocked;
mod golden;
mod program;
mod weights;

use lanec_interp::{Lane, Machine, Options, State};
use lanec_ir::{Intrinsic, Module, Op, Scalar, Type};
use lanec_matrix::Explanation;
use lanec_target::{Arch, Target};
use program::{BUFFER, Program};

/// One of each kind of register, with dot instructions and without.
fn targets() -> [(&'static str, Target); 6] {
    let named = |arch, name| (name, Target::named(arch, name).unwrap());
    let [zen3, alder_lake, v4, zen5] =
        ["znver3", "alderlake", "x86-64-v4", "znver5"].map(|name| named(Arch::X86, name));
    [zen3, alder_lake, v4, zen5, named(Arch::AArch64, "generic"), named(Arch::AArch64, "neoverse-v2")]
}

fn count(usual: u64) -> u64 {
    std::env::var("LANEC_PLANS").map_or(usual, |count| count.parse().unwrap())
}

fn planned(text: &str, target: &Target) -> lanec_ir::Result<(Module, Vec<Explanation>)> {
    let mut explanations = Vec::new();
    let mut module = lanec_ir::parse(text)?;
    let index = module.functions.iter().position(|function| function.body.is_some()).unwrap();
    let mut body = module.functions[index].body.take().unwrap();
    lanec_matrix::lower(&module, &module.functions[index], &mut body, target, Some(&mut explanations))?;
    assert!(body.insts().all(|inst| body[inst].op != Op::Intrinsic(Intrinsic::MatrixMultiply)));
    module.functions[index].body = Some(body);
    lanec_ir::verify(&module)?;
    Ok((module, explanations))
}

fn run(module: &Module, program: &Program, seed: u64) -> lanec_ir::Result<Vec<Lane>> {
    let (mut machine, mut random) = (Machine::new(module, Options::default())?, fastrand::Rng::with_seed(seed));
    let element = match program.element {
        "float" => Scalar::Float,
        "double" => Scalar::Double,
        int => Scalar::Int(int[1..].parse().unwrap()),
    };
    let is_relaxed = program.text.contains("contract");
    let mut number = || {
        let float = if is_relaxed { random.i8(-8..=8).into() } else { random.f64() * 2.0 - 1.0 };
        let bits = match element {
            Scalar::Float => (float as f32).to_bits().into(),
            Scalar::Double => float.to_bits(),
            _ => random.u64(..),
        };
        bits.to_le_bytes().into_iter().take(element.bits() as usize / 8)
    };
    let mut buffers = Vec::new();
    for name in ["a", "b", "c"] {
        buffers.push(machine.allocate(name, &(0..BUFFER).flat_map(|_| number()).collect::<Vec<_>>())?);
    }
    if !program.text.contains("noalias") && !seed.is_multiple_of(3) {
        buffers[1 + seed as usize % 2] = buffers[0];
    }
    let arguments: Vec<_> = buffers.iter().chain(&[0]).map(|&bits| vec![Lane::exact(bits)]).collect();
    machine.call("kernel", &arguments)?;
    let mut memory = Vec::new();
    for buffer in buffers {
        memory.extend(machine.read(buffer, Type::Vector(element, BUFFER))?);
    }
    // Another order of sums may give the other zero.
    let minus_zero = 1 << (element.bits() - 1);
    let is_zero = |lane: &Lane| lane.bits & !minus_zero == 0 && matches!(lane.state, State::Exact | State::AnyZero);
    memory.iter_mut().filter(|lane| is_relaxed && is_zero(lane)).for_each(|lane| *lane = Lane::exact(0));
    Ok(memory)
}

fn check(programs: impl Iterator<Item = (u64, Program, Target)>) {
    for (seed, program, target) in programs {
        let context = || {
            format!("seed {seed}:\n{}", program.text.lines().map(|line| format!("{line:.200}\n")).collect::<String>())
        };
        let expected = lanec_ir::parse(&program.text).and_then(|module| run(&module, &program, seed));
        let expected = expected.unwrap_or_else(|error| panic!("before planning: {error}, {}", context()));
        let actual = std::panic::catch_unwind(|| run(&planned(&program.text, &target)?.0, &program, seed));
        let actual =
            actual.unwrap_or_else(|_| panic!("{}", context())).unwrap_or_else(|error| panic!("{error}, {}", context()));
        let difference = expected.iter().zip(&actual).enumerate().find(|(_, (expected, actual))| expected != actual);
        assert!(difference.is_none(), "{difference:x?}, {}", context());
    }
}

fn mixed_programs(target: Target, first_seed: u64) -> impl Iterator<Item = (u64, Program, Target)> {
    (first_seed..first_seed + count(60)).map(move |seed| (seed, Program::new(seed), target))
}

#[test]
fn plans_for_avx2_keep_results() {
    check(mixed_programs(Target::X86_64_V3, 0));
}

#[test]
fn plans_for_avx512_keep_results() {
    check(mixed_programs(Target::X86_64_V4, 1_000_000));
}

#[test]
fn plans_for_neon_keep_results() {
    check(mixed_programs(Target::AARCH64, 2_000_000));
}

#[test]
fn plans_for_narrow_products_keep_results() {
    let targets = targets();
    check((0..count(90)).map(|seed| (seed, Program::narrow(seed), targets[seed as usize % targets.len()].1)));
}
