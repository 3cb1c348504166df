//! Results worked out from LLVM's language reference and the vendors' manuals. `lanec-check` also compares the
//! interpreter with LLVM's code on generated programs, which can't show what is poison or undefined.

use lanec_interp::{Fault, FaultKind, Lane, Limits, Machine, Options, State};

/// Runs `@f`, whose body defines `%r`, with a 16-byte buffer as `%p`.
fn run_with(options: Options, ty: &str, body: &str) -> (String, Result<Vec<Lane>, Fault>) {
    let (body, rest) = body.split_once("\n\n").unwrap_or((body, ""));
    let text = format!("define {ty} @f(ptr %p) {{\n{body}\nret {ty} %r\n}}\n{rest}");
    let module = lanec_ir::parse(&text).unwrap();
    lanec_ir::verify(&module).unwrap();
    let outcome = Machine::new(&module, options).and_then(|mut machine| {
        let buffer = machine.allocate("%p", &[1; 16])?;
        machine.call("f", &[vec![Lane::exact(buffer)]])
    });
    (text, outcome)
}

fn lanes(ty: &str, body: &str) -> Vec<Lane> {
    run_with(Options::default(), ty, body).1.unwrap()
}

/// `None` stands for poison.
#[track_caller]
fn assert_bits(ty: &str, body: &str, wanted: &[Option<u64>]) {
    let found = lanes(ty, body);
    assert!(found.iter().all(|lane| lane.is_exact() || lane.is_poison()), "{body}: {found:?}");
    assert_eq!(found.iter().map(|lane| (!lane.is_poison()).then_some(lane.bits)).collect::<Vec<_>>(), wanted, "{body}");
}

#[test]
fn broken_promises_give_poison() {
    for (operation, wanted) in [
        ("add i8 127, 1", Some(128)),
        ("add nsw i8 127, 1", None),
        ("add nuw i8 127, 1", Some(128)),
        ("sub nuw i8 0, 1", None),
        ("shl i8 1, 8", None),
        ("lshr exact i8 3, 1", None),
        ("or disjoint i8 3, 1", None),
        ("trunc nuw i16 256 to i8", None),
        ("fptosi float 128.0 to i8", None),
        ("fptosi float -128.5 to i8", Some(128)),
        ("select i1 true, i8 1, i8 poison", Some(1)),
        ("and i8 poison, 0", None),
        ("extractelement <2 x i8> zeroinitializer, i32 2", None),
    ] {
        assert_bits("i8", &format!("%r = {operation}"), &[wanted]);
    }
}

#[test]
fn poison_stays_in_its_lane_through_memory() {
    let body = "%s = shufflevector <2 x i16> <i16 7, i16 8>, <2 x i16> poison, <3 x i32> <i32 1, i32 poison, i32 0>
        store <3 x i16> %s, ptr %p
        %r = load <4 x i16>, ptr %p";
    assert_bits("<4 x i16>", body, &[Some(8), None, Some(7), Some(0x101)]);
}

#[test]
fn choices_are_recorded() {
    let state = |body: &str| lanes("double", body)[0].state;
    assert_eq!(state("%r = fdiv double 0.0, 0.0"), State::AnyNan);
    assert_eq!(state("%r = fsub nsz double 1.0, 1.0"), State::AnyZero);
    let of_loose_zero = "%z = fsub nsz double 1.0, 1.0\n%r = call double @llvm.maxnum.f64(double %z, double 0.0)";
    assert_eq!(state(of_loose_zero), State::AnyZero);
    assert_eq!(state("%r = freeze double poison"), State::Arbitrary);
    let sum = |flag, factor| format!("%m = fmul {flag} double {factor}, 0.3\n%r = fadd {flag} double %m, 1.0");
    assert_eq!(state(&sum("", 0.1)), State::Exact);
    assert_eq!(state(&sum("contract", 0.1)), State::Arbitrary);
    assert_eq!(state(&sum("contract", 0.5)), State::Exact);
    let negated = "%m = fmul contract double 0.1, 0.3\n%n = fsub double -0.0, %m\n%r = fadd contract double %n, 1.0";
    assert_eq!(state(negated), State::Arbitrary);
}

#[test]
fn a_zero_fixes_a_reordered_product_only_if_the_rest_cannot_overflow() {
    let state = |flag: &str, factor: f32| {
        let reduce = "@llvm.vector.reduce.fmul.v8f32";
        lanes("float", &format!("%r = call {flag} float {reduce}(float 0.0, <8 x float> splat (float {factor:?}))"))[0]
            .state
    };
    assert_eq!(state("", 131072.0), State::Exact);
    assert_eq!(state("reassoc", 1024.0), State::AnyZero);
    assert_eq!(state("reassoc", 131072.0), State::Arbitrary);
}

#[test]
fn a_product_is_summed_in_ascending_order() {
    // (2^24 + 1) - 2^24 is 0 in floats, where any other order gives 1.
    let body = "%r = call <1 x float> @llvm.matrix.multiply.v1f32.v3f32.v3f32(
        <3 x float> <float 16777216.0, float 1.0, float -16777216.0>, <3 x float> splat (float 1.0), i32 1, i32 3, i32 1)";
    assert_bits("<1 x float>", body, &[Some(0)]);
}

#[test]
fn the_layout_switch_changes_what_a_transpose_means() {
    let body =
        "%r = call <6 x i8> @llvm.matrix.transpose.v6i8(<6 x i8> <i8 0, i8 1, i8 2, i8 3, i8 4, i8 5>, i32 2, i32 3)";
    assert_bits("<6 x i8>", body, &[0, 2, 4, 1, 3, 5].map(Some));
    let by_rows = run_with(Options { row_major: true, ..Options::default() }, "<6 x i8>", body).1;
    assert_eq!(by_rows.unwrap(), [0, 3, 1, 4, 2, 5].map(Lane::exact));
}

#[test]
fn instructions_keep_their_quirks() {
    let max = "%r = call <2 x double> @llvm.x86.sse2.max.pd(<2 x double> <double 0.0, double 0x7FF8000000000000>,
        <2 x double> <double -0.0, double 2.0>)

        declare <2 x double> @llvm.x86.sse2.max.pd(<2 x double>, <2 x double>)";
    assert_bits("<2 x double>", max, &[Some(1 << 63), Some(2f64.to_bits())]);
    let convert = "%r = call i32 @llvm.x86.sse2.cvttsd2si(<2 x double> splat (double 3.0e9))

        declare i32 @llvm.x86.sse2.cvttsd2si(<2 x double>)";
    assert_bits("i32", convert, &[Some(1 << 31)]);
    let table = "%r = call <8 x i8> @llvm.aarch64.neon.tbx1.v8i8(<8 x i8> splat (i8 9), <16 x i8> splat (i8 5),
        <8 x i8> <i8 0, i8 15, i8 16, i8 -1, i8 0, i8 0, i8 0, i8 0>)

        declare <8 x i8> @llvm.aarch64.neon.tbx1.v8i8(<8 x i8>, <16 x i8>, <8 x i8>)";
    assert_bits("<8 x i8>", table, &[5, 5, 9, 9, 5, 5, 5, 5].map(Some));
}

#[test]
fn undefined_behaviour_is_reported_with_its_place() {
    for (body, words) in [
        ("%q = getelementptr i8, ptr %p, i64 13\n%r = load i32, ptr %q, align 1", "offset 13 of %p is out of bounds"),
        ("%q = getelementptr i8, ptr %p, i64 -4\n%r = load i32, ptr %q", "offset -4 of %p is out of bounds"),
        ("%q = getelementptr i8, ptr %p, i64 2\n%r = load i32, ptr %q", "alignment of 4"),
        ("%r = load i32, ptr null", "outside every live object"),
        ("%r = sdiv i32 -2147483648, -1", "overflows"),
        ("%r = urem i32 1, 0", "division by zero"),
        ("%r = call i32 @llvm.x86.sse.max.ps(i32 1)\n\ndeclare i32 @llvm.x86.sse.max.ps(i32)", "types"),
    ] {
        let (text, outcome) = run_with(Options::default(), "i32", body);
        let fault = outcome.unwrap_err();
        assert!(fault.kind == FaultKind::Undefined && fault.message.contains(words), "{body}: {fault}");
        let line_start = text[..fault.at.0 as usize].rfind('\n').unwrap() + 1;
        assert!(text[line_start..].starts_with("%r ="), "{body}");
    }
}

#[test]
fn each_limit_is_named() {
    let options = Options { limits: Limits { steps: 100_000, depth: 5_000, memory: 1 << 20 }, row_major: false };
    for (body, words) in [
        ("%r = add i8 0, 0\nbr label %l\nl: br label %l\nend:", "limit of 100000 steps"),
        ("%r = call i8 @f(ptr %p)", "limit of 5000 nested calls"),
        ("%a = alloca [2000000 x i8]\n%r = load i8, ptr %a", "memory limit of 1048576 bytes"),
    ] {
        let fault = run_with(options, "i8", body).1.unwrap_err();
        assert!(fault.kind == FaultKind::Limit && fault.message.contains(words), "{body}: {fault}");
    }
}
