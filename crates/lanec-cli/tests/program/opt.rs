//! `lanec opt`'s command line. What the pass does is tested in its own crate.

use crate::Folder;

const PRODUCT: &str = "
define void @product(ptr %a, ptr %b, ptr noalias %c) {
  %x = load <64 x float>, ptr %a
  %y = load <64 x float>, ptr %b
  %z = call <64 x float> @llvm.matrix.multiply(<64 x float> %x, <64 x float> %y, i32 8, i32 8, i32 8)
  store <64 x float> %z, ptr %c
  ret void
}";

fn lowered(folder: &Folder, flags: &str) -> String {
    folder.run(&format!("lanec opt -passes=lower-matrix-intrinsics -S {flags} < p.ll"))
}

#[test]
fn with_no_pass_it_prints_and_states_alignments() {
    let text = Folder::with("p.ll", PRODUCT).run("lanec opt -S p.ll");
    assert!(text.contains("call <64 x float> @llvm.matrix.multiply.v64f32.v64f32.v64f32("), "{text}");
    assert!(text.contains("%x = load <64 x float>, ptr %a, align 256"), "{text}");
}

#[test]
fn pipelines_are_spelled_as_for_opt() {
    let folder = Folder::with("p.ll", PRODUCT);
    let usual = lowered(&folder, "");
    assert!(!usual.contains("llvm.matrix"));
    for passes in ["-p lower-matrix-intrinsics", "--passes='verify,function(lower-matrix-intrinsics),verify'"] {
        assert_eq!(folder.run(&format!("lanec opt {passes} -S - -o out.ll < p.ll; cat out.ll")), usual);
    }
    let minimal = folder.run("lanec opt -p 'lower-matrix-intrinsics<minimal>' -S < p.ll");
    assert_ne!(minimal, usual);
    assert_eq!(minimal, lowered(&folder, "-fuse-matrix=false"));
    folder.refuses("lanec opt -passes=lower-matrix-intrinsics,instcombine -S p.ll", "no pass `instcombine`");
}

#[test]
fn each_option_reaches_the_pass() {
    let folder = Folder::with("p.ll", PRODUCT);
    let usual = lowered(&folder, "");
    let signs = [
        ("-matrix-allow-contract", "llvm.fmuladd"),
        ("-fuse-matrix-use-loops=true", "inner.header"),
        ("-fuse-matrix-tile-size 2", "load <2 x float>"),
        ("-mtriple=aarch64", "fmul <4 x float>"),
        ("-mtriple=x86_64 -mattr=+avx -force-fuse-matrix -fuse-matrix-tile-size=8", "fmul <8 x float>"),
        ("-mtriple=x86_64 -mcpu=haswell", "\"target-cpu\"=\"haswell\""),
        ("-matrix-default-layout=row-major", "fmul <1 x float> %splat.splat, %block"),
    ];
    for (flags, sign) in signs {
        assert!(lowered(&folder, flags).contains(sign) && !usual.contains(sign), "{flags}");
    }
    assert_eq!(lowered(&folder, "-matrix-allow-contract=false -fuse-matrix"), usual);
    assert!(lowered(&folder, "-matrix-print-after-transpose-opt -disable-output 2>&1").starts_with("Dump after"));
    folder.refuses("lanec opt -S -fuse-matrix=maybe p.ll", "true or false");
    folder.refuses("lanec opt -S -fuse-matrix-tile-size=0 p.ll", "at least 1");
}

#[test]
fn remarks_are_shown_if_the_pattern_matches() {
    let folder = Folder::with("p.ll", PRODUCT);
    let remarks = |pattern| lowered(&folder, &format!("-fuse-matrix=0 -disable-output -pass-remarks='{pattern}' 2>&1"));
    assert!(remarks("inline|lower-.*").starts_with("remark: <unknown>:0:0: Lowered with 64 stores, 128 loads"));
    assert_eq!(remarks("inline"), "");
    assert_eq!(lowered(&folder, "-fuse-matrix=0 -o /dev/null -pass-remarks-output=r.yaml 2>&1"), "");
    assert!(folder.read("r.yaml").starts_with(b"--- !Passed\nPass:            lower-matrix-intrinsics\n"));
}

#[test]
fn a_refusal_leaves_the_old_output() {
    let folder = Folder::with("p.ll", PRODUCT);
    folder.write("p.bc", b"BC\xc0\xde\x35\x14");
    folder.write("out", "old");
    folder.refuses("lanec opt -S p.bc -o out", "the bitcode is damaged");
    folder.refuses("lanec opt -p lower-matrix-intrinsics p.ll -o out -pass-remarks-output=out", "-S");
    assert_eq!(folder.read("out"), b"old");
}
