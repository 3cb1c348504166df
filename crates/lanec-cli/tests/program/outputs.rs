//! `lanec llc`: the files that it reads and writes.

use crate::{Folder, example};
use lanec_testing::needs;

const TRIPLES: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];

fn kalman() -> String {
    std::fs::read_to_string(example("kalman.ll")).unwrap()
}

#[test]
fn a_file_as_people_save_it_gives_the_same_bytes() {
    let (folder, clean) = (Folder::new(), kalman());
    let variants = [
        clean.clone(),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace(' ', "\t ").trim_end().to_owned(),
        clean.replace("%FP ", "%\"F·P é\" ").replace("%FP,", "%\"F·P é\",").replace("<36 x double>", "< 36 x double >"),
    ];
    for triple in TRIPLES {
        let outputs = variants.each_ref().map(|text| {
            folder.write("my kernel.ll", text);
            folder.run(&format!("for t in obj asm; do lanec llc 'my kernel.ll' -mtriple={triple} -filetype=$t; done"));
            (folder.read("my kernel.o"), folder.read("my kernel.s"))
        });
        assert!(outputs.iter().all(|output| *output == outputs[0]));
    }
}

#[test]
fn what_isnt_ir_text_is_named() {
    let folder = Folder::new();
    let inputs: [(&[u8], &str); 4] = [
        (b"BC\xc0\xde\x35\x14", "bitcode"),
        (b"\xff\xfed\0e\0", "UTF-16"),
        (b"\n@caf\xe9 = global i8 0", "k.ll:2:5: error: this isn't UTF-8"),
        (b"define void @f() {\n  frob\n}", "\n  frob\n  ^~~~\n"),
    ];
    for (bytes, words) in inputs {
        folder.write("k.ll", bytes);
        folder.refuses("lanec llc k.ll", words);
    }
    folder.refuses("touch k.c; lanec llc k.c", "clang -S -emit-llvm");
    folder.refuses("lanec llc absent.ll", "can't read `absent.ll`");
    folder.refuses("lanec llc .", "can't read `.`");
    folder.refuses("truncate -s 1G k.ll; lanec llc k.ll", "limit of 256 MiB");
    folder.refuses("rm k.ll; lanec llc -mcpu=core2 </dev/null", "`core2`");
}

#[needs("llvm-as-22")]
#[test]
fn every_command_takes_bitcode() {
    let folder = Folder::with("text.ll", kalman());
    folder.run(
        "llvm-as-22 text.ll -o k.bc; lanec llc k.bc; lanec llc text.ll; cmp k.s text.s; lanec llc <k.bc | cmp - k.s",
    );
    assert_eq!(folder.run("lanec run k.bc random random"), folder.run("lanec run text.ll random random"));
    folder.run("lanec bench k.bc --seconds=0; lanec explain k.bc; lanec opt -S -p lower-matrix-intrinsics k.bc");
    folder.refuses("head -c 300 k.bc >cut.bc; lanec llc cut.bc", "cut.bc: error: the bitcode is damaged");
}

#[test]
fn a_failure_leaves_the_old_outputs_whole() {
    let folder = Folder::with("good.ll", kalman());
    folder.write("bad.ll", "define void @f() { frob }");
    folder.write("k.o", "old object");
    folder.write("k.h", "old header");
    folder.refuses("lanec llc bad.ll -o k.o --header k.h", "bad.ll:1:20");
    folder.refuses("lanec llc good.ll -o k.o --header absent/k.h", "can't write `absent/k.h`");
    folder.refuses("lanec llc good.ll -o ./good.ll", "`good.ll` is the input");
    // As on a full disk, the write stops part of the way.
    folder.refuses("trap '' XFSZ; ulimit -f 1; lanec llc good.ll -o k.o --header k.h", "can't write `k.o`");
    folder.refuses("lanec llc good.ll -o /dev/full --header k.h", "No space left");
    assert_eq!((folder.read("k.o"), folder.read("k.h")), (b"old object".into(), b"old header".into()));
    assert_eq!(folder.names(), ["bad.ll", "good.ll", "k.h", "k.o"]);
}

#[test]
fn two_outputs_need_two_files() {
    let folder = Folder::with("k.ll", kalman());
    folder.run("mkdir folder; ln -s x link");
    for header in ["x", "./x", "folder/../x", "link"] {
        folder.refuses(&format!("lanec llc k.ll -o x --header {header}"), "-o and --header both name");
    }
    folder.refuses("lanec llc k.ll --header k.s", "-o and --header both name");
    folder.refuses("lanec llc k.ll -o - --header -", "-o and --header both name");
    folder.refuses("lanec opt -S k.ll -o x -pass-remarks-output=x", "both name");
    folder.run("lanec llc k.ll -o /dev/null --header /dev/null");
    assert_eq!(folder.names(), ["folder", "k.ll", "link"]);
}

#[needs("strace")]
#[test]
fn an_output_is_on_disk_before_it_replaces_the_old_one() {
    let folder = Folder::with("k.ll", kalman());
    let calls = folder.run(r#"echo old >k.o; strace -e trace=/sync,/rename "$LANEC" llc k.ll -o k.o 2>&1"#);
    assert!(calls.find("sync(").unwrap() < calls.find("rename").unwrap(), "{calls}");
}

#[test]
fn devices_links_and_pipes_stay_what_they_are() {
    let folder = Folder::with("k.ll", kalman());
    folder.run("lanec llc k.ll -o /dev/null; test -c /dev/null");
    folder.run("lanec llc k.ll; lanec llc - <k.ll | cmp - k.s; lanec llc k.ll -o - | cmp - k.s");
    folder.run("lanec llc k.ll -o /dev/stdout | cmp - k.s");
    folder.run("touch real; chmod 600 real; ln -s real link; lanec llc k.ll -o link; test -L link; cmp real k.s");
    assert_eq!(folder.run("stat -c %a real"), "600\n");
}

#[test]
fn the_header_marks_what_is_only_read() {
    let header = Folder::new().run(r#"lanec llc "$EXAMPLES/gemm.ll" -o k.o --header -"#);
    assert!(header.contains("\nvoid gemm(const void *a, const void *b, void *c);\n"), "{header}");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut lanec = std::process::Command::new(crate::LANEC);
    let output = lanec.args(["llc", &example("kalman.ll"), "-o", "-"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[needs("as", "aarch64-linux-gnu-as", "nm", "cc")]
#[test]
fn a_name_stays_a_name() {
    let names = ["a: .globl injected", "*/ injected() /*", "é #x", "1", ".Lf0_0", "rax", "x0", "int"];
    let define = |(index, name): (usize, &&str)| {
        format!(
            "define void @\"{name}\"(ptr %\"p) {{ injected\") noinline {{ store volatile ptr @\"{name}\", ptr %\"p) {{ injected\"  ret void }}
             define void @caller{index}(ptr %p) {{ call void @\"{name}\"(ptr %p)  call void @\"{name}\"(ptr %p)  ret void }}\n"
        )
    };
    let folder = Folder::with("k.ll", names.iter().enumerate().map(define).collect::<String>());
    for (triple, assembler) in TRIPLES.into_iter().zip(["as", "aarch64-linux-gnu-as"]) {
        folder.run(&format!("lanec llc k.ll -mtriple={triple} -o k.o --header k.h; lanec llc k.ll -mtriple={triple}"));
        let symbols = |file: &str| folder.run(&format!("nm -gj {file} | grep -v _GLOBAL_OFFSET_TABLE_"));
        folder.run(&format!("{assembler} k.s -o assembled.o"));
        assert_eq!(symbols("assembled.o"), symbols("k.o"));
        assert!(names.iter().all(|name| symbols("k.o").lines().any(|line| line == *name)));
    }
    assert!(!folder.run("cc -Werror -fsyntax-only -include k.h -x c /dev/null; cat k.h").contains("injected"));
    for name in [r"a\0A.globl injected", r"a\22; .globl injected; \22", r"a\5C", "a;b", "a,b", "a@PLT", "%rax", ".text"]
    {
        folder.write("k.ll", format!("define void @\"{name}\"() {{ ret void }}"));
        folder.refuses("lanec llc k.ll", "assembly can't spell the name");
        folder.run("lanec llc k.ll -o k.o");
    }
}

#[needs("cc", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn objects_and_assembly_link_with_their_data_and_unwind() {
    let module = r#"
        @text = private constant [6 x i8] c"hello\00"
        @table = constant { i8, ptr, [2 x i16] } { i8 1, ptr getelementptr (i8, ptr @text, i64 1), [2 x i16] [i16 -1, i16 2] }
        @counter = global i64 0
        @total = alias i64, ptr @counter
        @step = external global i64
        declare i32 @depth()
        define i32 @advance() {
          %room = alloca [9000 x i8], align 64
          store volatile i8 1, ptr %room
          %step = load i64, ptr @step
          %depth = call i32 @depth()
          store i64 %step, ptr @counter
          ret i32 %depth
        }"#;
    let folder = Folder::with("k.ll", module);
    folder.write(
        "main.c",
        r#"#include "k.h"
        #include <execinfo.h>
        #include <stdio.h>
        extern const struct { char tag; const char *text; short numbers[2]; } table;
        extern long total;
        long step = 7;
        __attribute__((noinline)) int depth(void) { void *frames[32]; return backtrace(frames, 32); }
        int main(void) {
          int extra = advance() - depth();
          printf("%d %ld %d %s %d\n", extra, total, table.tag, table.text, table.numbers[0]);
        }"#,
    );
    for (triple, cc, runner) in
        [(TRIPLES[0], "cc", ""), (TRIPLES[1], "aarch64-linux-gnu-gcc", "qemu-aarch64 -L /usr/aarch64-linux-gnu")]
    {
        for (output, input) in [("k.o", "k.o"), ("k.s", "k.s"), ("k.o", "./k.so")] {
            let printed = folder.run(&format!(
                "lanec llc k.ll -mtriple={triple} -o {output} --header k.h
                 {cc} -Wl,--fatal-warnings,-z,text -shared {output} -o k.so
                 {cc} -Wl,--fatal-warnings -fPIC main.c {input} -o main
                 {runner} ./main"
            ));
            assert_eq!(printed, "1 7 1 ello -1\n", "{triple} {input}");
        }
    }
}
