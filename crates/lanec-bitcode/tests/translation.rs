//! LLVM is the oracle: it must find the same module in the bitcode and in its translation.

use lanec_bitcode::{is_bitcode, to_text};
use lanec_testing::needs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

fn filter(command: &str, input: &[u8]) -> Vec<u8> {
    let mut words = command.split(' ');
    let mut command = Command::new(words.next().unwrap());
    let mut child = command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} refuses:\n{}", String::from_utf8_lossy(input));
    output.stdout
}

struct Sample {
    name: String,
    text: String,
    oldest_llvm: u32,
}

fn samples() -> Vec<Sample> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/modules");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let sample = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        let oldest_llvm = text.lines().next().unwrap().strip_prefix("; Since LLVM ").unwrap().parse().unwrap();
        Sample { name: path.display().to_string(), text, oldest_llvm }
    };
    paths.iter().map(|path| sample(path)).collect()
}

/// Without comments, which hold the order of each block's predecessors.
fn canonical(bitcode: &[u8]) -> Vec<String> {
    let text =
        String::from_utf8(filter("llvm-dis-22", &filter("llvm-as-22", &filter("llvm-dis-22", bitcode)))).unwrap();
    // LLVM 22 takes older bitcode to deny all access to the kinds of memory that it added. Older text doesn't.
    let text = text.replace(", target_mem0: none, target_mem1: none", "");
    text.lines().map(|line| line.split("  ; preds").next().unwrap().trim_end().to_owned()).collect()
}

fn assert_same_module(bitcode: &[u8], name: &str) {
    let text = to_text(bitcode).unwrap_or_else(|error| panic!("{name}: {error}"));
    let found = canonical(&filter("llvm-as-22", text.as_bytes()));
    let wanted = canonical(bitcode);
    for (found, wanted) in found.iter().zip(&wanted) {
        assert_eq!(found, wanted, "{name}");
    }
    assert_eq!(found.len(), wanted.len(), "{name}");
    if let Err(error) = lanec_ir::parse(&text) {
        panic!("{name}: {error} at {:?}", text.get(error.at.0 as usize..).and_then(|rest| rest.lines().next()));
    }
}

/// The two versions that it needs, and any other that is installed.
#[needs("llvm-as-19", "llvm-as-22", "llvm-dis-22")]
#[test]
fn every_version_of_llvm_is_read() {
    let is_installed = |version: &u32| Command::new(format!("llvm-as-{version}")).arg("--version").output().is_ok();
    for version in (14..=22).filter(is_installed) {
        for sample in samples().iter().filter(|sample| sample.oldest_llvm <= version) {
            let bitcode = filter(&format!("llvm-as-{version}"), sample.text.as_bytes());
            assert_same_module(&bitcode, &format!("{} from LLVM {version}", sample.name));
        }
    }
}

#[needs("clang-22", "llvm-as-22", "llvm-dis-22")]
#[test]
fn the_output_of_clang_is_read() {
    let source = b"
        struct Shape { virtual ~Shape(); virtual float area() const = 0; enum class Kind : char { a, b } kind; };
        template <int N> struct Many : Shape { float sides[N]; float area() const override {
            float sum = 0; for (float side : sides) sum += side * side; return sum; } };
        void keep(Shape *);
        float total(int n) { try { Many<20> many{}; keep(&many); return many.area() / n; } catch (int x) { return x; } }";
    for options in ["-O0 -g", "-O2 -g -ffast-math", "-O1 --target=arm64-apple-macos", "-g --target=x86_64-windows-msvc"]
    {
        let bitcode = filter(&format!("clang-22 -x c++ -c -emit-llvm {options} - -o -"), source);
        assert!(is_bitcode(&bitcode));
        assert_same_module(&bitcode, options);
    }
}

#[needs("llvm-as-22")]
#[test]
fn a_wrapper_is_taken_off() {
    let bitcode = filter("llvm-as-22", b"target triple = \"arm64-apple-macos\"\n@kept = global i8 7");
    assert!(bitcode.starts_with(b"\xDE\xC0\x17\x0B") && is_bitcode(&bitcode));
    assert!(to_text(&bitcode).unwrap().contains("@kept = global i8 7"));
    assert!(to_text(&bitcode[..64]).unwrap_err().message.contains("shorter than its header says"));
}

#[needs("llvm-as-22")]
#[test]
fn several_modules_are_refused() {
    let one = filter("llvm-as-22", b"@a = global i8 7");
    assert!(to_text(&[&one, &one[4..]].concat()).unwrap_err().message.contains("several modules"));
}

#[needs("llvm-as-22")]
#[test]
fn another_version_is_refused_by_name() {
    let bitcode = filter("llvm-as-22", b"@a = global i8 7");
    let is_named = |bit: usize| {
        let mut changed = bitcode.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        to_text(&changed)
            .is_err_and(|error| error.message.contains("from LLVM 23, and lanec reads that of LLVM 14 to 22"))
    };
    assert!((0..400).any(is_named));
}

/// Bitcode stores the name once, and text repeats it at each use.
#[needs("opt-22")]
#[test]
fn a_short_file_that_stands_for_a_huge_text_is_refused() {
    let name = "n".repeat(1 << 20);
    let text = format!(
        "@{name} = global i8 0
        define void @f() {{
          br label %loop
        loop:
          %i = phi i32 [ 0, %0 ], [ %next, %loop ]
          store volatile i32 %i, ptr @{name}
          %next = add i32 %i, 1
          %done = icmp eq i32 %next, 300
          br i1 %done, label %exit, label %loop
        exit:
          ret void
        }}"
    );
    let bitcode = filter("opt-22 -passes=loop-unroll -unroll-count=300", text.as_bytes());
    assert!(to_text(&bitcode).unwrap_err().message.contains("larger than the limit of 256 MB"));
}

#[needs("llvm-as-22")]
#[test]
fn damage_gives_an_error_or_a_module_and_never_a_panic() {
    let mut state = 1u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for sample in samples() {
        let bitcode = filter("llvm-as-22", sample.text.as_bytes());
        let mut refused = 0;
        for _ in 0..300 {
            let mut changed = bitcode.clone();
            for _ in 0..=random(3) {
                changed[random(bitcode.len())] ^= 1 << random(8);
            }
            match to_text(&changed) {
                Ok(text) => drop(lanec_ir::parse(&text).and_then(|module| lanec_ir::verify(&module))),
                Err(error) => {
                    assert!(error.message.contains("bitcode"), "{error}");
                    refused += 1;
                }
            }
        }
        assert!(refused > 30, "{}", sample.name);
        for _ in 0..50 {
            let length = random(bitcode.len() - 4);
            assert!(to_text(&bitcode[..length]).is_err(), "{} cut to {length} bytes", sample.name);
        }
    }
}
