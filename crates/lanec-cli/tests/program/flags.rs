//! `lanec llc`: each of llc's flags has its effect, has none, or is refused.

use crate::Folder;

const MODULE: &str = r#"
target triple = "x86_64-unknown-linux-gnu"
define float @plain(float %x, float %y) {
  %product = fmul float %x, %y
  %sum = fadd float %product, %x
  ret float %sum
}
define float @allowed(float %x, float %y) {
  %product = fmul contract float %x, %y
  %sum = fadd contract float %product, %x
  %again = call float @llvm.fmuladd.f32(float %sum, float %y, float %x)
  ret float %again
}
define float @required(float %x, float %y) {
  %sum = call float @llvm.fma.f32(float %x, float %y, float %x)
  ret float %sum
}
declare float @llvm.fma.f32(float, float, float)
declare float @llvm.fmuladd.f32(float, float, float)
"#;

#[test]
fn contraction_follows_its_flag() {
    let folder = Folder::with("k.ll", MODULE);
    for (flag, fused) in [("", 3), ("-fp-contract=on", 3), ("-fp-contract=fast", 4), ("-fp-contract=off", 1)] {
        assert_eq!(folder.run(&format!("lanec llc k.ll -o - {flag}")).matches("vfmadd").count(), fused, "{flag}");
    }
}

/// The flags under the headings of `--help-list` that start with `verdict`, each with a value that it stands for.
fn listed(folder: &Folder, verdict: &str) -> Vec<String> {
    let list = folder.run("lanec llc --help-list");
    let paragraphs = list.split("\n\n").filter(|paragraph| paragraph.starts_with(verdict));
    let spellings = paragraphs.flat_map(|paragraph| paragraph.lines().skip(1));
    spellings.map(|spelling| spelling.trim().split(['[', '|']).next().unwrap().to_owned()).collect()
}

#[test]
fn a_harmless_flag_changes_nothing() {
    let folder = Folder::with("k.ll", MODULE);
    let flags = listed(&folder, "Ignored");
    assert!(flags.iter().any(|flag| flag == "-code-model=small"));
    assert_eq!(folder.run(&format!("lanec llc k.ll -o - {}", flags.join(" "))), folder.run("lanec llc k.ll -o -"));
}

#[test]
fn a_flag_that_cant_be_honoured_is_refused_by_name() {
    let folder = Folder::with("k.ll", MODULE);
    for flag in listed(&folder, "Refused") {
        folder.refuses(&format!("lanec llc k.ll {flag}"), &format!("`{flag}` can't be honoured"));
    }
    folder.refuses("lanec llc k.ll -code-model large", "only the small code model");
    folder.refuses("lanec llc k.ll -filetype=exe", "write -filetype=asm|obj|null");
    folder.refuses("lanec llc k.ll -frame-pointer=some", "unknown value");
    assert_eq!(folder.names(), ["k.ll"]);
    folder.run("lanec llc k.ll -emulated-tls=false");
}
