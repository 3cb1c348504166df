//! What no running program shows: marks, flags and tables as LLVM's tools read them, and refusals.

use crate::text_of;
use lanec_check::{Compiler, Platform, assembly, tools};
use lanec_testing::needs;
use std::process::Command;

/// What a tool says about a file, with single spaces.
fn describe(file: &[u8], tool: &str) -> String {
    let saved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&saved, file).unwrap();
    let mut words = tool.split(' ');
    let said = text_of(Command::new(words.next().unwrap()).args(words).arg(saved.path()));
    said.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Checks the object that lanec writes, and the one that its assembly gives.
#[track_caller]
fn assert_shows(platform: Platform, text: &str, tool: &str, wanted: &[&str]) {
    for compiler in [Compiler::Lanec, Compiler::LanecAssembly] {
        let said = describe(&compiler.object(platform, text).unwrap_or_else(|failure| panic!("{failure}")), tool);
        for words in wanted {
            assert!(said.contains(words), "{compiler:?} on {platform} lacks `{words}`:\n{said}");
        }
    }
}

fn with_flags(text: &str, flags: &[&str]) -> String {
    let numbers: Vec<_> = (0..flags.len()).map(|number| format!("!{number}")).collect();
    let nodes: String =
        numbers.iter().zip(flags).map(|(number, flag)| format!("{number} = !{{i32 8, {flag}}}\n")).collect();
    format!("{text}\n!llvm.module.flags = !{{{}}}\n{nodes}", numbers.join(", "))
}

const INVOKES: &str = "
    declare void @g()
    declare i32 @personality(...)
    define void @leaf() { ret void }
    define void @f() personality ptr @personality {
      invoke void @g() to label %done unwind label %pad
    pad:
      %caught = landingpad { ptr, i32 } cleanup
      call void @g()
      resume { ptr, i32 } %caught
    done:
      ret void
    }";
const CODE: &str = "llvm-objdump-22 -d --no-show-raw-insn --no-leading-addr";

#[needs("llvm-mc-22", "llvm-objdump-22", "llvm-readelf-22")]
#[test]
fn branch_targets_are_marked_and_the_linker_is_told() {
    let x86 = with_flags(INVOKES, &[r#"!"cf-protection-branch", i32 1"#, r#"!"cf-protection-return", i32 1"#]);
    assert_shows(Platform::Avx2, &x86, CODE, &["<leaf>: endbr64", "<f>: endbr64", "endbr64 movq %rax"]);
    assert_shows(Platform::Avx2, &x86, "llvm-readelf-22 -n", &["IBT, SHSTK"]);
    let arm = with_flags(INVOKES, &[r#"!"branch-target-enforcement", i32 1"#, r#"!"sign-return-address", i32 1"#]);
    assert_shows(Platform::Neon, &arm, CODE, &["<leaf>: bti c ret", "<f>: paciasp", "autiasp ret", "bti j"]);
    assert_shows(Platform::Neon, &arm, "llvm-readelf-22 -n", &["BTI, PAC"]);
    assert!(
        !assembly(Platform::Avx2, INVOKES).contains("endbr") && !assembly(Platform::Neon, INVOKES).contains("hint")
    );
}

/// A leaf with an array of this size on its stack.
fn leaf(bytes: u32, attributes: &str) -> String {
    format!(
        "define void @f(i64 %at) {attributes} {{
           %array = alloca [{bytes} x i8]
           %cell = getelementptr i8, ptr %array, i64 %at
           store volatile i8 1, ptr %cell
           ret void
         }}"
    )
}

#[test]
fn attributes_shape_the_frame() {
    let has = |platform, bytes, attributes, words| assembly(platform, &leaf(bytes, attributes)).contains(words);
    assert!(!has(Platform::Avx2, 16, "", "subq") && has(Platform::Avx2, 16, "noredzone", "subq"));
    assert!(has(Platform::Mingw, 16, "", "subq"));
    assert!(has(Platform::Avx2, 16, "alignstack(64)", "andq $-64, %rsp"));
    assert!(has(Platform::Avx2, 16, r#""stackrealign""#, "andq $-16, %rsp"));
    for (platform, words) in [(Platform::Avx2, "movq %rsp, %rbp"), (Platform::Neon, "x29, sp")] {
        assert!(has(platform, 16, r#""frame-pointer"="all""#, words));
        assert!(!has(platform, 16, r#""frame-pointer"="non-leaf""#, words));
        let is_protected = |bytes, attributes| has(platform, bytes, attributes, "__stack_chk_fail");
        assert!(
            is_protected(8, "ssp") && is_protected(4, "sspstrong") && !is_protected(4, "ssp") && !is_protected(8, "")
        );
        assert!(assembly(platform, "define void @f() sspreq { ret void }").contains("__stack_chk_fail"));
    }
    let calls = |attributes| format!("declare void @g()\ndefine void @f() {attributes} {{ call void @g()\nret void }}");
    assert!(assembly(Platform::Avx2, &calls("")).contains("jmp g"));
    assert!(assembly(Platform::Avx2, &calls(r#""disable-tail-calls"="true""#)).contains("callq g"));
    let global = with_flags(&leaf(8, "ssp"), &[r#"!"stack-protector-guard", !"global""#]);
    assert!(assembly(Platform::Avx2, &global).contains("__stack_chk_guard"));
}

const USED: &str = r#"
    @data = constant i32 42
    define void @code() { ret void }
    @llvm.used = appending global [2 x ptr] [ptr @data, ptr @code], section "llvm.metadata""#;

#[needs("llvm-mc-22", "llvm-readelf-22", "llvm-nm-22", "llvm-readobj-22")]
#[test]
fn what_is_used_is_kept() {
    assert_shows(Platform::Avx2, USED, "llvm-readelf-22 -SW", &[" AXR ", " AR "]);
    assert_shows(Platform::Macos, USED, "llvm-nm-22 -m", &["[no dead strip] _code", "[no dead strip] _data"]);
    assert_shows(Platform::Msvc, USED, "llvm-readobj-22 --coff-directives", &[r#"/INCLUDE:"data" /INCLUDE:"code""#]);
}

#[needs("llvm-mc-22", "llvm-objdump-22", "llvm-readobj-22")]
#[test]
fn windows_imports_and_exports() {
    let text = "
        @theirs = external dllimport global i32
        @ours = dllexport global i32 0
        declare dllimport void @g(i32)
        define dllexport void @f() {
          %x = load i32, ptr @theirs
          call void @g(i32 %x)
          ret void
        }";
    assert_shows(
        Platform::Msvc,
        text,
        "llvm-objdump-22 -dr",
        &["REL32 __imp_theirs", "callq *(%rip)", "REL32 __imp_g"],
    );
    let directives = "llvm-readobj-22 --coff-directives";
    assert_shows(Platform::Msvc, text, directives, &[r#"/EXPORT:"ours",DATA /EXPORT:"f""#]);
    assert_shows(Platform::Mingw, text, directives, &[r#"-export:"ours",data -export:"f""#]);
}

#[needs("llvm-mc-22", "llvm-objdump-22", "ld64.lld-22")]
#[test]
fn macos_gets_its_version_and_a_table_for_its_unwinder() {
    // The mode of a compact entry that refers to DWARF's.
    for (platform, mode) in [(Platform::Macos, "=0x03"), (Platform::MacosIntel, "=0x04")] {
        assert_shows(platform, INVOKES, "llvm-objdump-22 -p", &["LC_BUILD_VERSION", "platform macos", "minos 13.0"]);
        let object = Compiler::Lanec.object(platform, INVOKES).unwrap_or_else(|failure| panic!("{failure}"));
        let library = tools::dylib(platform, &[object]).unwrap_or_else(|failure| panic!("{failure}"));
        let table = describe(&library, "llvm-objdump-22 --unwind-info");
        assert_eq!(table.matches(mode).count(), 2, "{table}");
    }
}

#[needs("llvm-mc-22", "llvm-nm-22")]
#[test]
fn module_assembly_is_kept_or_refused() {
    let defines = "module asm \".globl answer\"\nmodule asm \"answer:\\09.long 42\"";
    let object = Compiler::LanecAssembly.object(Platform::Avx2, defines).unwrap_or_else(|failure| panic!("{failure}"));
    assert!(describe(&object, "llvm-nm-22").contains("T answer"));
    assert_refused(Platform::Avx2, defines, "`module asm` has the line \"answer:");
    assert_shows(Platform::Avx2, "module asm \".globl streams\"", "llvm-nm-22", &["U streams"]);
}

#[track_caller]
fn assert_refused(platform: Platform, text: &str, words: &str) {
    let failure = Compiler::Lanec.object(platform, text).expect_err("a refusal").to_string();
    assert!(failure.contains(words), "{failure}");
}

#[test]
fn what_a_system_cannot_hold_is_refused_by_name() {
    let function = |clauses| format!("@x = global i8 0, section \"mine\"\ndefine void @f() {clauses} {{ ret void }}");
    assert_refused(Platform::Avx2, &function("prologue i8 144"), "`prologue`");
    assert_refused(Platform::Avx2, &function("prefix ptr @x"), "`prefix`");
    assert_refused(Platform::Avx2, &function("section \"mine\""), "both code and data");
    assert_refused(Platform::Macos, &function(""), "a segment and a section");
    assert_refused(Platform::Mingw, &function("align 16384"), "COFF's limit");
    assert_refused(
        Platform::Neon,
        &function(r#""sign-return-address"="all" "sign-return-address-key"="b_key""#),
        "b_key",
    );
    assert_refused(Platform::Avx2, &format!("$f = comdat largest\n{}", function("comdat")), "`largest`");
    assert_refused(Platform::Msvc, &format!("$other = comdat any\n{}", function("comdat($other)")), "$other");
    assert_refused(Platform::Msvc, INVOKES, "Microsoft's exception tables");
}
