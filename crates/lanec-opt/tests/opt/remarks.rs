//! Remarks with debug information, as text and as YAML.

use crate::{lower_with_report, opt_19, read};
use lanec_opt::Options;
use lanec_testing::needs;

/// `square` is inlined into `both`, which stores its result twice.
const INLINED: &str = r#"
define void @both(ptr %in, ptr %out, ptr %more) !dbg !4 {
  %m = load <4 x float>, ptr %in, align 4, !dbg !7
    #dbg_value(<4 x float> %m, !12, !DIExpression(), !7)
  %p = call <4 x float> @llvm.matrix.multiply(<4 x float> %m, <4 x float> %m, i32 2, i32 2, i32 2), !dbg !8
  store <4 x float> %p, ptr %out, align 4, !dbg !9
  store <4 x float> %p, ptr %more, align 4, !dbg !DILocation(line: 22, column: 3, scope: !4)
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "my, (odd) dir/both.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "both", file: !1, line: 19, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "square", file: !6, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DIFile(filename: "square.h", directory: "/src")
!7 = !DILocation(line: 20, column: 7, scope: !4)
!8 = !DILocation(line: 2, column: 12, scope: !10, inlinedAt: !11)
!9 = !DILocation(line: 21, column: 3, scope: !4)
!10 = distinct !DILexicalBlock(scope: !5, file: !6, line: 1)
!11 = distinct !DILocation(line: 21, column: 10, scope: !4)
!12 = !DILocalVariable(name: "m", scope: !4, file: !1, line: 20)
"#;

fn with_remarks() -> Options {
    Options { remarks: true, ..Options::default() }
}

#[test]
fn each_source_function_gets_its_part() {
    let (text, report) = lower_with_report(INLINED, &with_remarks());
    let remarks: Vec<String> = report.remarks.iter().map(ToString::to_string).collect();
    assert_eq!(remarks.len(), 3);
    assert!(remarks[0].starts_with("remark: my, (odd) dir/both.c:21:3: Lowered with 4 stores, 0 loads, 0 compute ops"));
    assert!(remarks[0].contains("additionally 0 stores, 4 loads, 12 compute ops are shared"));
    assert!(remarks[0].contains("shared with remark at line 22 column 3 (multiply.2x2.2x2.float("));
    assert!(remarks[2].starts_with("remark: square.h:2:12: Lowered with 0 stores, 0 loads, 12 compute ops"));
    assert!(text.lines().filter(|line| line.contains("fmul")).all(|line| line.ends_with("!dbg !8")), "{text}");
    assert!(text.contains("#dbg_value(<4 x float> poison, !12"), "{text}");
}

#[needs("opt-19")]
#[test]
fn text_and_yaml_are_llvms() {
    let flags =
        ["-passes=lower-matrix-intrinsics", "-disable-output", "-pass-remarks=matrix", "-pass-remarks-output=-"];
    let (yaml, text) = opt_19(&flags, &lanec_ir::print(&read(INLINED)));
    let (lowered, report) = lower_with_report(INLINED, &with_remarks());
    assert_eq!(report.remarks.iter().map(|remark| format!("{remark}\n")).collect::<String>(), text);
    let ours: String = report.remarks.iter().map(|remark| remark.yaml()).collect();
    // LLVM breaks a long line between two keys.
    assert_eq!(ours, yaml.replace(", \n                   Column", ", Column"));
    assert_eq!(opt_19(&["-disable-output"], &lowered).1, "");
}

#[test]
fn a_tree_that_would_never_end_is_refused() {
    let sums: String =
        (0..60).map(|level| format!("%v{} = fsub <1 x float> %v{level}, %v{level}\n", level + 1)).collect();
    let text = format!(
        "define <1 x float> @f(<1 x float> %a) {{
           %v0 = call <1 x float> @llvm.matrix.transpose(<1 x float> %a, i32 1, i32 1)
           {sums} ret <1 x float> %v60
         }}"
    );
    let error = lanec_opt::lower(&mut read(&text), &with_remarks()).unwrap_err();
    assert!(error.message.contains("the remarks would grow past the limit"), "{error}");
}
