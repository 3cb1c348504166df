//! The calling convention against clang, in both directions, on random C signatures.
//!
//! Each caller fills its arguments from a buffer, and each callee copies their members to another. One side is built
//! by clang, and the other by lanec from clang's IR.

use fastrand::Rng;
use lanec_check::{Case, Compiler, Platform};
use lanec_testing::needs;
use std::io::Write;
use std::process::{Command, Stdio};

const FUNCTIONS: usize = 24;
/// The room that each argument has in the input.
const SLOT: usize = 1024;
const PRELUDE: &str = "
    typedef float f32x2 __attribute__((vector_size(8))), f32x4 __attribute__((vector_size(16)));
    typedef double f64x4 __attribute__((vector_size(32))), f64x8 __attribute__((vector_size(64)));
    typedef char i8x4 __attribute__((vector_size(4))), i8x16 __attribute__((vector_size(16)));
    typedef double m3x3 __attribute__((matrix_type(3, 3)));
    typedef short m2x3 __attribute__((matrix_type(2, 3)));
    #define PUT(x) __builtin_memcpy(out, &(x), sizeof(x)), out += sizeof(x)
    #define WIDE(x) { long long wide = x; PUT(wide); }
    #define GET(x, at) __builtin_memcpy(&(x), in + at, sizeof(x))
";
const INTEGERS: [&str; 7] = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long long"];
const FLOATS: [&str; 6] = ["float", "float", "double", "double", "_Float16", "_Complex float"];
const VECTORS: [&str; 9] = ["f32x2", "f32x4", "f32x4", "f64x4", "f64x8", "i8x4", "i8x16", "m3x3", "m2x3"];

struct CType {
    name: String,
    /// The path to each member that is no struct or array.
    members: Vec<String>,
}

struct Source {
    rng: Rng,
    types: String,
}

impl Source {
    fn some_type(&mut self, depth: u32) -> CType {
        let names: &[&str] = match self.rng.u8(0..if depth < 2 { 10 } else { 7 }) {
            0..3 => &INTEGERS,
            3..6 => &FLOATS,
            6 => &VECTORS,
            _ => return self.some_struct(depth),
        };
        CType { name: names[self.rng.usize(0..names.len())].into(), members: vec![String::new()] }
    }

    fn some_struct(&mut self, depth: u32) -> CType {
        let (mut fields, mut members) = (String::new(), Vec::new());
        for field in 0..self.rng.u8(1..=3) {
            let (ty, count) = (self.some_type(depth + 1), [1, 1, 1, 1, 2, 4][self.rng.usize(0..6 - depth as usize)]);
            fields += &format!("{} m{field}[{count}]; ", ty.name);
            members
                .extend((0..count).flat_map(|at| ty.members.iter().map(move |path| format!(".m{field}[{at}]{path}"))));
        }
        let name = format!("struct s{}", self.types.len());
        self.types += &format!("{name} {{ {fields}}};\n");
        CType { name, members }
    }

    /// A callee and its caller.
    fn pair(&mut self, number: usize) -> [String; 2] {
        let (result, count) = (self.some_type(0), self.rng.usize(1..=18));
        let parameters: Vec<_> = (0..count).map(|_| self.some_type(0)).collect();
        let put = |ty: &CType, name: &str| match INTEGERS.contains(&&*ty.name) {
            true => format!("WIDE({name}) "),
            false => ty.members.iter().map(|path| format!("PUT({name}{path}); ")).collect(),
        };
        let each = |text: &dyn Fn(usize, &CType) -> String| -> String {
            parameters.iter().enumerate().map(|(index, ty)| text(index, ty)).collect()
        };
        let list = each(&|index, ty| format!("{} a{index}, ", ty.name));
        let head = format!("{} callee{number}({list}char *out, char *in)", result.name);
        let puts = each(&|index, ty| put(ty, &format!("a{index}")));
        let callee = format!("LINKAGE {head} {{ {puts}{} r; GET(r, 0); return r; }}\n", result.name);
        let gets = each(&|index, ty| format!("{} a{index}; GET(a{index}, {}); ", ty.name, (index + 1) * SLOT));
        let call = format!("callee{number}({}rest, in)", each(&|index, _| format!("a{index}, ")));
        let body = format!("{gets}{} r = {call}; {}", result.name, put(&result, "r"));
        [callee, format!("LINKAGE {head};\nvoid caller{number}(char *out, char *rest, char *in) {{ {body}}}\n")]
    }
}

fn clang(platform: Platform, options: &str, source: &str) -> Vec<u8> {
    let cpu = format!("{}={}", if platform.on_linux() == Platform::Neon { "-mcpu" } else { "-march" }, platform.cpu());
    let mut command = Command::new("clang-22");
    command.args([
        "-target",
        platform.triple(),
        &cpu,
        "-fenable-matrix",
        if platform.system().is_windows() { "-fno-pic" } else { "-fPIC" },
        "-fno-stack-protector",
        "-w",
        "-Wno-psabi",
        "-x",
        "c",
        "-",
        "-o",
        "-",
    ]);
    let mut child = command.args(options.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{source}");
    output.stdout
}

fn calls_and_is_called(platform: Platform) {
    let rounds = std::env::var("LANEC_CLANG_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut source = Source { rng: Rng::with_seed(seed * 16 + platform as u64), types: PRELUDE.into() };
        let (callees, callers): (String, String) = (0..FUNCTIONS).map(|number| source.pair(number).into()).unzip();
        let [callees, callers, both] =
            [&callees, &callers, &(callees.clone() + &callers)].map(|part| source.types.clone() + part);
        let ir = |options: &str, source| {
            String::from_utf8(clang(platform, &format!("-S -emit-llvm {options}"), source)).unwrap()
        };
        let meaning = format!("; data: int\n; bytes: {}\n{}", SLOT * 32, ir("-O0 -DLINKAGE=static", &both));
        let case = Case::with_data(&meaning, seed, 2).unwrap_or_else(|failure| panic!("{failure}"));
        for (ours, theirs) in [(&callees, &callers), (&callers, &callees)] {
            let by_lanec = Compiler::Lanec.object(platform, &ir("-O1 -DLINKAGE=", ours));
            let outcome = by_lanec
                .and_then(|object| case.run_objects(platform, &[object, clang(platform, "-c -O1 -DLINKAGE=", theirs)]));
            outcome.unwrap_or_else(|failure| panic!("{ours}\nseed {seed}: {failure}"));
        }
    }
}

#[needs("clang-22")]
#[test]
fn avx2() {
    calls_and_is_called(Platform::Avx2);
}

#[needs("clang-22", "cpu:avx512")]
#[test]
fn avx512() {
    calls_and_is_called(Platform::Avx512);
}

#[needs("clang-22", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn neon() {
    calls_and_is_called(Platform::Neon);
}

#[needs("clang-22", "x86_64-w64-mingw32-gcc", "wine")]
#[test]
fn windows() {
    calls_and_is_called(Platform::Mingw);
    calls_and_is_called(Platform::Msvc);
}

#[needs("clang-22", "ld64.lld-22", "aarch64-linux-gnu-gcc", "qemu-aarch64")]
#[test]
fn macos() {
    calls_and_is_called(Platform::Macos);
    calls_and_is_called(Platform::MacosIntel);
}
