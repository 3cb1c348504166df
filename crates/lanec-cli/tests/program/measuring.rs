//! `lanec bench`, `lanec explain`, and watching the stages.

use crate::Folder;
use lanec_testing::needs;

#[needs("python3")]
#[test]
fn json_holds_the_counts_and_the_plan() {
    let folder = Folder::new();
    folder.write(
        "check.py",
        "import json
bench, explain = (json.load(open(name)) for name in ('bench.json', 'explain.json'))
assert (bench['function'], bench['flops'], bench['element']) == ('gemm', 2 * 32**3, 'f32')
assert abs(bench['gflops'] * bench['best_ns'] - bench['flops']) < 1 and bench['share_of_peak'] > 0
[function] = explain['functions']
assert function['name'] == 'a \"gemm\"\\\\' and 0 < function['code_bytes'] < 8192
assert any(e['plan'] and e['line'] > 5 for e in function['expressions'])
",
    );
    folder.run(
        r#"lanec bench "$EXAMPLES/gemm.ll" --seconds 0 --json >bench.json
           sed 's/@gemm/@"a \\22gemm\\22\\5C"/' "$EXAMPLES/gemm.ll" | lanec explain --json >explain.json
           python3 check.py"#,
    );
}

#[test]
fn explain_places_a_loop_and_bench_counts_its_trips() {
    let kernel = "define void @scale(ptr %x, double %factor, i64 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %at = getelementptr double, ptr %x, i64 %i
          %old = load double, ptr %at
          %new = fadd double %old, %factor
          store double %new, ptr %at
          %next = add i64 %i, 1
          %again = icmp ult i64 %next, %n
          br i1 %again, label %loop, label %done
        done:
          ret void
        }";
    let folder = Folder::with("k.ll", kernel);
    let (text, json) = (folder.run("lanec explain k.ll"), folder.run("lanec explain k.ll --json"));
    assert!(text.contains("\n  k.ll:") && text.contains(": loop\n    plan    "), "{text}");
    assert!(json.contains(r#""loops":[{"line":"#), "{json}");
    let output = folder.run("lanec bench k.ll n=777 --seconds 0");
    assert!(
        output.contains("%x 777\n") && output.contains("for 777 operations") && output.contains("in f64"),
        "{output}"
    );
}

#[test]
fn explain_names_what_is_missing_and_has_no_colour_in_a_pipe() {
    let folder = Folder::new();
    let held_back = folder.run(r#"sed 's/ contract//; s/ noalias//g' "$EXAMPLES/gemm.ll" | lanec explain"#);
    assert!(
        held_back.contains("contract") && held_back.contains("noalias") && !held_back.contains('\x1b'),
        "{held_back}"
    );
    let free = folder.run(r#"lanec explain "$EXAMPLES/gemm.ll""#);
    assert!(free.contains("plan") && !free.contains("contract") && !free.contains("noalias"), "{free}");
}

#[test]
fn stages_are_printed_and_timed_on_standard_error() {
    let folder = Folder::new();
    let watch = |flags: &str| folder.run(&format!(r#"lanec llc "$EXAMPLES/gemm.ll" -o k.o {flags} 2>&1 >/dev/null"#));
    let (before, after) = (watch("--print-after=simplify"), watch("--print-after=matrix"));
    assert!(before.contains("= call contract <1024 x float>") && !after.contains("= call contract <1024 x float>"));
    let stages = folder.run("lanec llc --print-after=help");
    let all = watch("--print-after-all");
    assert!(all.lines().filter_map(|line| line.strip_prefix("; After ")).eq(stages.split_whitespace()));
    let times = watch("--time-passes");
    for stage in stages.split_whitespace().chain(["verify", "emit", "total"]) {
        assert!(times.lines().any(|line| line.starts_with(stage)), "{stage}: {times}");
    }
    folder.refuses("lanec llc --print-after=frob", "the stages are parse");
}
