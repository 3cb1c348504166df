//! A program does the same in the interpreter before and after the pass.

use crate::generator::{self, ELEMENTS, LARGEST_INPUT, STRIDE, Style};
use crate::{forced, lower, read, seeds};
use fastrand::Rng;
use lanec_interp::{Lane, Limits, Machine};
use lanec_ir::{Module, Scalar, Type};
use lanec_opt::Options;

const TRIPLES: [&str; 3] = ["", "target triple = \"x86_64-linux-gnu\"\n", "target triple = \"aarch64-linux-gnu\"\n"];

/// Each option that changes the output.
fn option_sets() -> Vec<Options> {
    let default = Options::default();
    vec![
        default,
        Options { minimal: true, ..default },
        Options { fuse: false, ..default },
        Options { row_major: true, ..default },
        Options { allow_contract: true, ..default },
        Options { allow_contract: true, row_major: true, ..default },
        forced(4, false),
        forced(3, false),
        forced(1, true),
        forced(2, true),
        Options { allow_contract: true, ..forced(2, true) },
    ]
}

fn numbers(rng: &mut Rng, element: Scalar, count: u32, is_whole: bool) -> Vec<u8> {
    let mut number = || {
        let whole = rng.i32(-LARGEST_INPUT..=LARGEST_INPUT);
        let fraction = if is_whole || whole == 0 { 0.0 } else { rng.f64() };
        let float = (f64::from(whole) + fraction) * if rng.bool() { 1.0 } else { -1.0 };
        let bits = Lane::from_f64(element, float).map_or_else(|| rng.u64(..), |lane| lane.bits);
        bits.to_le_bytes().into_iter().take(element.bits() as usize / 8)
    };
    (0..count).flat_map(|_| number()).collect()
}

fn machine<'m>(module: &'m Module, options: &Options) -> Machine<'m> {
    let limits = Limits { steps: u64::MAX, ..Limits::default() };
    Machine::new(module, lanec_interp::Options { row_major: options.row_major, limits }).unwrap()
}

/// The numbers in a buffer, with one value for all NaNs.
fn contents(machine: &mut Machine, address: u64, element: Scalar, count: u32) -> Vec<Option<u64>> {
    let lanes = machine.read(address, Type::Vector(element, count)).unwrap();
    assert!(!lanes.iter().any(|lane| lane.is_poison()), "poison was stored");
    lanes.iter().map(|lane| Some(lane.bits).filter(|_| !lane.to_f64(element).is_some_and(f64::is_nan))).collect()
}

/// The second buffer overlaps the first.
fn run_generated(text: &str, element: Scalar, options: &Options, seed: u64, is_whole: bool) -> Vec<Option<u64>> {
    let (module, mut rng) = (read(text), Rng::with_seed(seed));
    let mut machine = machine(&module, options);
    let [shared, own] =
        [(); 2].map(|()| machine.allocate("m", &numbers(&mut rng, element, 2 * ELEMENTS, is_whole)).unwrap());
    let second = shared + [0, 4, 16, u64::from(ELEMENTS)][rng.usize(..4)] * u64::from(element.bits() / 8);
    let arguments = [shared, second, own, (rng.u8(..4) > 0).into(), STRIDE.into(), STRIDE.into()];
    machine
        .call("f", &arguments.map(|bits| vec![Lane::exact(bits)]))
        .unwrap_or_else(|fault| panic!("{fault:?}\n{text}"));
    [shared, own].into_iter().flat_map(|buffer| contents(&mut machine, buffer, element, 2 * ELEMENTS)).collect()
}

#[test]
fn random_programs_keep_their_results() {
    for seed in seeds(0..90) {
        for (index, options) in (0..).zip(option_sets()) {
            let is_whole = options.allow_contract || seed % 2 == 0;
            let seed = seed * 16 + index;
            let (function, element) =
                generator::function("f", seed, if is_whole { Style::Whole } else { Style::Strict });
            let element = read(&format!("@x = external global {element}")).globals[0].ty.element().unwrap();
            let before = format!("{}{function}", TRIPLES[seed as usize % 3]);
            let after = lower(&before, &options);
            assert!(!after.contains("llvm.matrix"), "seed {seed}, {options:?}: an intrinsic is left\n{after}");
            let [wanted, got] = [&before, &after].map(|text| run_generated(text, element, &options, seed, is_whole));
            assert!(wanted == got, "seed {seed}, {options:?}: the results differ\n{before}\n{after}");
        }
    }
}

/// Calls each visible function on buffers and vectors of whole numbers, and gives all that it leaves.
pub fn run_all(text: &str, options: &Options) -> Vec<Vec<u64>> {
    const COUNT: u32 = 2048;
    let (module, mut rng, mut results) = (read(text), Rng::with_seed(1), Vec::new());
    let bodies = module.functions.iter().filter_map(|function| function.body.as_ref());
    let element = bodies.flat_map(|body| &body.values).find(|inst| inst.ty.is_vector()).unwrap().ty.element().unwrap();
    for function in module.functions.iter().filter(|function| function.body.is_some()) {
        let (mut machine, mut buffers, mut arguments) = (machine(&module, options), Vec::new(), Vec::new());
        for &(ty, _) in &function.signature.params {
            let data = if ty.is_vector() || ty.is_float() { ty.element().unwrap() } else { element };
            let buffer = machine.allocate("m", &numbers(&mut rng, data, COUNT, true)).unwrap();
            buffers.push(buffer);
            arguments.push(match ty {
                Type::PTR => vec![Lane::exact(buffer)],
                Type::I1 => vec![Lane::exact(1)],
                Type::Scalar(Scalar::Int(_)) => vec![Lane::exact(100)],
                _ => machine.read(buffer, ty).unwrap(),
            });
        }
        let name = &module[function.symbol].name;
        let result = machine.call(name, &arguments).unwrap_or_else(|fault| panic!("{fault:?}\n{text:.4000}"));
        results.push(result.iter().map(|lane| lane.bits).collect());
        results.extend(
            buffers.iter().map(|&buffer| machine.snapshot(buffer).bytes().into_iter().map(u64::from).collect()),
        );
    }
    results
}

/// Those of the native cases that are small enough to write out.
const CASES: [&str; 12] = [
    "dot-of-transposed-row",
    "double-transpose-reshaped",
    "flat-phi-and-call",
    "multiply-32x32-accumulate",
    "multiply-4x4-plain",
    "multiply-input-overwritten",
    "multiply-overlapping-result",
    "overlap-chosen-at-run-time",
    "runtime-stride-gemm-update",
    "short-stride-in-dead-branch",
    "sum-of-transposes-mixed-shapes",
    "volatile-dot-underaligned",
];

#[test]
fn the_matrix_cases_keep_their_results() {
    for name in CASES {
        let path = format!("{}/../lanec-check/cases/matrix/{name}.ll", env!("CARGO_MANIFEST_DIR"));
        let before = format!("{}{}", TRIPLES[2], std::fs::read_to_string(path).unwrap());
        for options in option_sets() {
            let after = lower(&before, &options);
            assert!(run_all(&before, &options) == run_all(&after, &options), "{name}, {options:?}");
        }
    }
}
