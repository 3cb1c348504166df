//! Where LLVM 19 is right, the output and the remarks are its own.

use crate::generator::{self, Style};
use crate::{forced, lower_with_report, opt_19, opt_19_unless_it_crashes, seeds};
use lanec_opt::Options;
use lanec_testing::needs;

/// The function bodies, as `opt-19` prints them without names.
fn canonical(text: &str) -> Vec<String> {
    let (printed, _) = opt_19(&["-S", "-passes=strip"], text);
    let body = |function: &str| {
        let lines = function.lines().take_while(|line| *line != "}");
        lines.map(|line| line.split([';', '!', '#']).next().unwrap()).collect::<Vec<_>>().join("\n")
    };
    printed.split("\ndefine ").skip(1).map(body).collect()
}

fn compare(header: &str, flags: &[&str], options: Options, first_seed: u64) {
    let pass = format!("-passes=lower-matrix-intrinsics{}", if options.minimal { "<minimal>" } else { "" });
    let flags = [&["-S", &pass, "-pass-remarks=lower-matrix"], flags].concat();
    let mut compared = 0;
    for seed in seeds(0..10) {
        let function = generator::function("f", first_seed + seed, Style::Agreeable).0;
        // `opt-19` wants each intrinsic declared, which reading and printing does.
        let text = lanec_ir::print(&crate::read(&format!("{header}\n{function}")));
        let Some((theirs, their_remarks)) = opt_19_unless_it_crashes(&flags, &text) else { continue };
        let (ours, report) = lower_with_report(&text, &Options { remarks: true, ..options });
        let [wanted, got] = [theirs, ours].map(|text| canonical(&text).concat());
        let first = wanted.lines().zip(got.lines()).find(|(a, b)| a != b);
        assert!(wanted == got, "{flags:?}: opt-19's line and ours are {first:#?} in\n{text}");
        let our_remarks: String = report.remarks.iter().map(|remark| format!("{remark}\n")).collect();
        assert_eq!(their_remarks, our_remarks, "{flags:?}\n{text}");
        compared += 2;
    }
    assert!(compared > seeds(0..10).count(), "opt-19 crashed on most programs");
}

#[needs("opt-19")]
#[test]
fn with_no_triple() {
    compare("", &[], Options::default(), 0);
    compare("", &["-fuse-matrix=false"], Options { fuse: false, ..Options::default() }, 1 << 20);
    compare("", &[], Options { minimal: true, ..Options::default() }, 2 << 20);
}

#[needs("opt-19")]
#[test]
fn on_x86() {
    compare(
        "target triple = \"x86_64-linux-gnu\"",
        &["-matrix-allow-contract"],
        Options { allow_contract: true, ..Options::default() },
        3 << 20,
    );
}

#[needs("opt-19")]
#[test]
fn on_aarch64() {
    let header = "target triple = \"aarch64-linux-gnu\"";
    compare(header, &[], Options::default(), 4 << 20);
    compare(header, &["-force-fuse-matrix", "-fuse-matrix-tile-size=3"], forced(3, false), 5 << 20);
    compare(
        header,
        &["-force-fuse-matrix", "-fuse-matrix-tile-size=1", "-fuse-matrix-use-loops"],
        forced(1, true),
        6 << 20,
    );
}

#[needs("opt-19")]
#[test]
fn with_rows() {
    let options = Options { row_major: true, fuse: false, ..Options::default() };
    compare(
        "target triple = \"arm64-apple-ios\"",
        &["-matrix-default-layout=row-major", "-fuse-matrix=false"],
        options,
        7 << 20,
    );
}

#[needs("opt-19")]
#[test]
fn register_widths_follow_function_attributes() {
    let attributes = [
        r#""target-cpu"="x86-64""#,
        r#""target-cpu"="sandybridge""#,
        r#""target-cpu"="haswell""#,
        r#""target-cpu"="x86-64-v4""#,
        r#""target-cpu"="skylake-avx512""#,
        r#""target-cpu"="skylake-avx512" "prefer-vector-width"="512""#,
        r#""target-cpu"="znver4""#,
        r#""target-cpu"="znver4" "prefer-vector-width"="128""#,
        r#""target-cpu"="znver4" "target-features"="-avx512f""#,
        r#""target-cpu"="x86-64" "tune-cpu"="generic" "target-features"="+avx512f""#,
        r#""target-features"="+fma""#,
        r#""target-features"="+avx2,-avx""#,
    ];
    let function = |(index, attributes)| {
        format!(
            "define <16 x float> @f{index}(<16 x float> %a, <1 x float> %b) {attributes} {{
               %c = call <16 x float> @llvm.matrix.multiply(<16 x float> %a, <1 x float> %b, i32 16, i32 1, i32 1)
               ret <16 x float> %c
             }}\n"
        )
    };
    let functions: String = attributes.iter().enumerate().map(function).collect();
    let text = lanec_ir::print(&crate::read(&format!("target triple = \"x86_64-linux-gnu\"\n{functions}")));
    let theirs = opt_19(&["-S", "-passes=lower-matrix-intrinsics"], &text).0;
    let ours = crate::lower(&text, &Options::default());
    for ((wanted, got), attributes) in canonical(&theirs).iter().zip(canonical(&ours)).zip(attributes) {
        assert_eq!(*wanted, got, "{attributes}");
    }
}
