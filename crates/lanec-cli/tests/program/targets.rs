//! Modules and CPUs that aren't the usual ones.

use crate::Folder;
use lanec_testing::needs;

const OFFSET: &str = "
define i32 @offset() {
  %field = getelementptr { i32, double }, ptr null, i32 0, i32 1
  %offset = ptrtoint ptr %field to i32
  ret i32 %offset
}";

#[test]
fn a_foreign_triple_or_layout_is_refused_by_every_command() {
    let folder = Folder::new();
    let heads = [("triple = \"i686-unknown-linux-gnu\"", "i686"), ("datalayout = \"e-p:32:32-f64:32:64\"", "layout")];
    for (head, words) in heads {
        folder.write("k.ll", format!("target {head}{OFFSET}"));
        for command in ["llc", "explain", "run", "run --interpret", "bench"] {
            folder.refuses(&format!("lanec {command} k.ll"), words);
        }
    }
    folder.refuses("lanec llc k.ll -mtriple=x86_64-linux-gnu", "layout");
}

#[test]
fn a_module_for_either_architecture_runs_here() {
    for triple in ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"] {
        assert_eq!(Folder::with("k.ll", format!("target triple = \"{triple}\"{OFFSET}")).run("lanec run k.ll"), "8\n");
    }
}

#[needs("clang-22")]
#[test]
fn the_header_and_the_objects_name_follow_the_system() {
    let module = "define <4 x float> @same(<4 x float> %x) { ret <4 x float> %x }
                  define win64cc i32 @microsoft(i32 %x) { ret i32 %x }
                  define fastcc void @fast() { ret void }";
    let folder = Folder::with("k.ll", module);
    let systems = [
        ("x86_64-unknown-linux-gnu", "k.o", "__attribute__((ms_abi)) int32_t microsoft(int32_t x);"),
        ("x86_64-pc-windows-msvc", "k.obj", "\n__m128 same(__m128 x);\nint32_t microsoft(int32_t x);"),
    ];
    for (triple, object, words) in systems {
        let header = folder.run(&format!(
            "lanec llc k.ll -mtriple={triple} -filetype=obj --header k.h; test -s {object}; cat k.h
             clang-22 --target={triple} -ffreestanding -Werror -fsyntax-only -include k.h -x c /dev/null"
        ));
        assert!(header.contains(words) && !header.contains("fast"), "{header}");
    }
}

#[cfg(target_arch = "x86_64")]
#[needs("qemu-x86_64")]
#[test]
fn a_cpu_without_avx2_gets_an_error_but_can_still_compile_for_others() {
    let folder = Folder::with("k.ll", OFFSET);
    let lanec = r#"qemu-x86_64 -cpu Nehalem "$LANEC""#;
    for command in ["run", "bench", "llc -mcpu=native", "explain -mcpu=native"] {
        folder.refuses(&format!("{lanec} {command} k.ll"), "AVX2");
    }
    assert_eq!(folder.run(&format!("{lanec} llc k.ll; {lanec} run --interpret k.ll")), "8\n");
}
