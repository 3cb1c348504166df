//! Every operation on every kind of element, against the interpreter, and every type by value against LLVM.
//!
//! Each element gets a scalar and a few lengths here. `cargo test --test operations -- --ignored` tries all of
//! [`LENGTHS`] for each.

mod functions;
mod respelled;

use functions::{FLOATS, Functions, INTS, Type};
use lanec_check::{Case, Compiler, Compilers, FailureKind, Platform};
use lanec_testing::needs;

/// Zero is a scalar.
const LENGTHS: [u32; 14] = [0, 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 32, 37, 64];

fn types(step: usize, first: usize) -> impl Iterator<Item = Type> {
    let all = INTS.into_iter().chain(FLOATS).flat_map(|element| LENGTHS.map(|lanes| Type { element, lanes }));
    all.skip(first).step_by(step)
}

/// Runs the functions as one module, and names the first few that fail on their own.
fn failures(platform: Platform, texts: &[String], compilers: Compilers) -> Vec<String> {
    let run = |text: &str| Case::with_data(text, 1, 3).and_then(|case| case.run(platform, compilers));
    if run(&texts.concat()).is_ok() {
        return Vec::new();
    }
    let failed = texts.iter().filter_map(|text| Some((run(text).err()?, text)));
    let failed = failed.filter(|(failure, _)| failure.kind != FailureKind::Vacuous);
    failed.take(3).map(|(failure, text)| format!("{platform}: {failure}\n{text}")).collect()
}

fn check_operations(platforms: &[Platform], types: impl Iterator<Item = Type>) {
    let runs = types.flat_map(|ty| platforms.iter().map(move |&platform| (platform, Functions::on(ty).texts)));
    let failed: Vec<String> =
        runs.flat_map(|(platform, texts)| failures(platform, &texts, Compilers::default())).collect();
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

/// Each type is passed first, and again after the registers have run out; it is returned, alone and in an array.
fn check_convention(platform: Platform) {
    let pass = |(number, ty): (usize, String)| {
        let fillers: String = (0..7).map(|index| format!("i64 %n{index}, double %d{index}, ")).collect();
        let params = format!("i32 %first, {ty} %a, {fillers}{ty} %b, float %last, ptr %out");
        let stores = format!(
            "store {ty} %a, ptr %out\n%rest = getelementptr i8, ptr %out, i64 2048\nstore float %last, ptr %rest"
        );
        format!("define {ty} @f{number}({params}) {{\n{stores}\nret {ty} %b\n}}\n")
    };
    let arrays =
        ["[2 x i64]", "[5 x float]", "[2 x <4 x float>]", "[5 x <2 x float>]", "{i8, double, <3 x i32>}", "i128"];
    // LLVM 22 crashes on some of these when they go on the stack, and loads `<12 x i12>` wrongly.
    let trips_llvm = |ty: &Type| matches!((ty.lanes, ty.element), (1, "i1") | (3, "float") | (12, "i12"));
    let names = types(1, 0).filter(|ty| !trips_llvm(ty)).map(|ty| ty.to_string()).chain(arrays.map(String::from));
    let texts: Vec<String> = names.enumerate().map(pass).collect();
    let failed = [(Compiler::Lanec, Compiler::Llvm), (Compiler::Llvm, Compiler::Lanec)]
        .map(|(callee, caller)| failures(platform, &texts, Compilers { callee, caller }))
        .concat();
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

lanec_check::on_platforms! {
    fn some_lengths(platform in avx2 avx512 neon) {
        check_operations(&[platform], types(9, platform as usize));
    }
}

#[needs("llc-22", "cc")]
#[test]
fn passes_values_as_llvm_does_on_avx2() {
    check_convention("avx2".parse().unwrap());
}

#[needs("llc-22", "cc", "cpu:avx512")]
#[test]
fn passes_values_as_llvm_does_on_avx512() {
    check_convention("avx512".parse().unwrap());
}

#[needs("llc-22", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn passes_values_as_llvm_does_on_neon() {
    check_convention("neon".parse().unwrap());
}

#[test]
#[ignore = "takes minutes, and needs AVX-512 and qemu"]
fn all_lengths() {
    check_operations(&["avx2", "avx512", "neon"].map(|name| name.parse().unwrap()), types(1, 0));
}
