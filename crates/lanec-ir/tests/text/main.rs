//! Reading, verifying and printing IR text.

mod errors;
mod limits;
mod questions;
mod spellings;

use fastrand::Rng;
use lanec_ir::{Module, Result};
use lanec_testing::needs;
use std::io::Write;
use std::process::{Command, Stdio};

/// One of each construct, laid out as the printer does it.
const EVERYTHING: &str = include_str!("everything.ll");

fn read(text: &str) -> Result<Module> {
    lanec_ir::parse(text).and_then(|module| lanec_ir::verify(&module).map(|()| module))
}

#[track_caller]
fn reprint(text: &str) -> String {
    lanec_ir::print(&read(text).unwrap_or_else(|error| panic!("{error} at {:.80}", &text[error.at.0 as usize..])))
}

fn run(program: &str, arguments: &[&str], input: &str) -> String {
    let mut child = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} failed on\n{input:.3000}");
    String::from_utf8(output.stdout).unwrap()
}

/// Checks that LLVM sees the same module before and after, but for intrinsics' declarations and groups' numbers.
#[track_caller]
fn assert_same_to_llvm(text: &str) {
    let [before, after] = [text, &reprint(text)].map(|text| {
        let printed = run("opt-22", &["-S", "-passes=verify"], text);
        let is_kept = |line: &&str| {
            !(line.is_empty() || line.starts_with([';', 'a']) || line.starts_with("declare") && line.contains("@llvm."))
        };
        let without_numbers = |line: &str| {
            let words = line.split("; preds").next().unwrap().split_whitespace();
            words
                .filter(|word| {
                    word.trim_end_matches(',').trim_start_matches('#').parse::<u32>().is_err() || !word.starts_with('#')
                })
                .collect::<Vec<_>>()
                .join(" ")
        };
        printed.lines().filter(is_kept).map(without_numbers).collect::<Vec<_>>()
    });
    assert_eq!(before.iter().zip(&after).find(|(a, b)| a != b), None);
    assert_eq!(before.len(), after.len());
}

#[test]
fn every_construct_is_printed_as_it_was_read() {
    assert_eq!(reprint(EVERYTHING), EVERYTHING);
}

#[test]
fn files_as_people_save_them_read_alike() {
    let variants = [
        EVERYTHING.replace('\n', "\r\n"),
        EVERYTHING.replace('\n', "\r"),
        format!("\u{feff}{EVERYTHING}"),
        EVERYTHING.replace("\n  ", "\n\t"),
        EVERYTHING.replace('\n', " ; größe \" ( { 行列\n"),
        EVERYTHING.replace("ret ", "ret /* no \" string */ "),
        EVERYTHING.replace("<4 x float>", "< 4  x float >"),
        EVERYTHING.trim_end().to_owned(),
    ];
    for text in variants {
        assert_eq!(reprint(&text), EVERYTHING, "{text:?}");
    }
}

#[test]
fn damaged_text_is_refused_or_survives_printing() {
    let tokens: Vec<&str> = EVERYTHING.split_inclusive([' ', ',', '(', ')', '\n', '<', '>', '[', ']']).collect();
    let mut rng = Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..3000 {
        let (mut damaged, place) = (tokens.clone(), rng.usize(..tokens.len()));
        match rng.u8(..4) {
            0 => damaged.truncate(place),
            1 => damaged[place] = "",
            _ => damaged[place] = tokens[rng.usize(..tokens.len())],
        }
        let text = damaged.concat();
        match read(&text) {
            Ok(module) => {
                let printed = lanec_ir::print(&module);
                assert_eq!(reprint(&printed), printed);
                accepted += 1;
            }
            Err(error) => assert!(text.is_char_boundary(error.at.0 as usize), "'{error}' has no place"),
        }
    }
    assert!((50..1500).contains(&accepted), "{accepted}");
}

#[needs("opt-22")]
#[test]
fn llvm_reads_the_same_module() {
    assert_same_to_llvm(EVERYTHING);
}

#[needs("opt-22", "llvm-stress-22")]
#[test]
fn random_modules_come_back_the_same() {
    for seed in 1..6 {
        assert_same_to_llvm(&run("llvm-stress-22", &["-size=300", &format!("-seed={seed}")], ""));
    }
}

#[needs("opt-22", "clang-22")]
#[test]
fn clang_modules_come_back_the_same() {
    let source = r#"
        struct Base { virtual ~Base(); virtual int f(int); };
        struct Derived : virtual Base { int f(int x) override { if (x) throw x; return 1; } };
        thread_local long double scale = 1.5L;
        _Atomic long count;
        using Matrix = float __attribute__((matrix_type(3, 3)));
        int g(Matrix *m, int n, ...) {
            Derived d;
            try { d.f(n); } catch (int) { count++; }
            __builtin_va_list list;
            __builtin_va_start(list, n);
            *m = *m * __builtin_matrix_transpose(*m) * (float)scale;
            asm volatile("" : "+r"(n));
            return __builtin_va_arg(list, int) + n;
        }"#;
    for level in ["-O0", "-O2"] {
        let flags = ["-xc++", "-fenable-matrix", "-g", level, "-S", "-emit-llvm", "-", "-o", "-"];
        assert_same_to_llvm(&run("clang-22", &flags, source));
    }
}

#[needs("opt-22")]
#[test]
fn rustc_modules_come_back_the_same() {
    let source = r#"pub fn describe(v: &[f32], i: usize) -> String { format!("{} {}", v[i], v.iter().sum::<f32>()) }"#;
    assert_same_to_llvm(&run("rustc", &["--crate-type=lib", "-g", "-O", "--emit=llvm-ir", "-", "-o", "-"], source));
}
