//! The harness must notice each kind of fault. LLVM compiles these tests' code, so that they don't rest on lanec.

use lanec_check::{Case, Compiler, Compilers, FailureKind, Platform};
use lanec_testing::needs;

const BY_LLVM: Compilers = Compilers { callee: Compiler::Llvm, caller: Compiler::Llvm };

/// Interprets one body and runs another.
fn outcome(platform: Platform, meant: &str, compiled: &str) -> Result<(), (FailureKind, String)> {
    let text = |body| format!("define void @f(ptr %p) {{\n%x = load <3 x i32>, ptr %p, align 4\n{body}\nret void\n}}");
    let object = Compiler::Llvm.object(platform, &text(compiled)).unwrap();
    let case = Case::new(&text(meant)).unwrap();
    case.run_objects(platform, &[object]).map_err(|failure| (failure.kind, failure.message))
}

fn notices_faults(platform: Platform, clobbers: &[&str]) {
    const RIGHT: &str = "%y = add <3 x i32> %x, splat (i32 1)\nstore <3 x i32> %y, ptr %p, align 4\n";
    assert_eq!(outcome(platform, RIGHT, RIGHT), Ok(()));
    let assert_noticed = |compiled: &str, kind, words| {
        let (found, message) = outcome(platform, RIGHT, compiled).unwrap_err();
        assert!(found == kind && message.contains(words), "{compiled}: {message}");
    };
    assert_noticed(&RIGHT.replace("add", "sub"), FailureKind::Wrong, "byte 0 of %p");
    for (offset, words) in [(12, "offset 12 of argument 0"), (-1, "offset -1 of argument 0")] {
        let stray = format!("{RIGHT}%q = getelementptr i8, ptr %p, i64 {offset}\nload volatile i8, ptr %q");
        assert_noticed(&stray, FailureKind::Crashed, words);
    }
    for instruction in clobbers {
        let clobber = format!("{RIGHT}call void asm sideeffect \"{instruction}\", \"\"()");
        assert_noticed(&clobber, FailureKind::Crashed, "callee-saved");
    }
}

#[needs("llc-22")]
#[test]
fn faults_are_noticed_on_x86() {
    notices_faults(Platform::Avx2, &["incq %rbx", "incq %rbp", "incq %r15"]);
}

#[needs("llc-22", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn faults_are_noticed_on_neon() {
    notices_faults(Platform::Neon, &["mov x19, 0", "mov x29, 0", "movi v8.2d, 0", "movi v15.2d, 0"]);
}

#[needs("llc-22", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn values_globals_and_library_calls_are_linked() {
    let text = "
        @count = global i32 5
        @table = internal constant [2 x double] [double 1.5, double 2.5]
        declare double @cbrt(double)
        define { double, i32 } @f(<3 x float> %v, i8 signext %n, ptr %p, i64 %i) {
          ; data: i=0..1
          %old = load i32, ptr @count
          %wide = sext i8 %n to i32
          %new = add i32 %old, %wide
          store i32 %new, ptr @count
          store <3 x float> %v, ptr %p, align 4
          %at = getelementptr double, ptr @table, i64 %i
          %x = load double, ptr %at
          %cube = fmul double %x, 0.0
          %root = call double @cbrt(double %cube)
          %half = insertvalue { double, i32 } poison, double %root, 0
          %both = insertvalue { double, i32 } %half, i32 %new, 1
          ret { double, i32 } %both
        }";
    for platform in [Platform::Avx2, Platform::Neon] {
        Case::new(text).unwrap().run(platform, BY_LLVM).unwrap();
    }
}

#[test]
fn a_case_that_proves_nothing_is_invalid() {
    for body in ["", "store i32 poison, ptr %p", "%q = udiv i32 1, 0\nstore i32 %q, ptr %p"] {
        let outcome = Case::new(&format!("define void @f(ptr %p) {{\n{body}\nret void\n}}"));
        let kind = if body.contains("udiv") { FailureKind::Invalid } else { FailureKind::Vacuous };
        assert_eq!(outcome.err().map(|failure| failure.kind), Some(kind), "{body}");
    }
}
