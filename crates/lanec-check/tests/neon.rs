//! The AArch64 back end's shuffles, intrinsics, tile loops and long jumps.

use lanec_check::{Platform, assembly, assert_correct, on_platforms};
use lanec_testing::needs;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

/// Lanes and bits.
const ARRANGEMENTS: [(usize, usize); 7] = [(8, 8), (16, 8), (4, 16), (8, 16), (2, 32), (4, 32), (2, 64)];

/// What a program prints for this input, if it succeeds.
fn piped(program: &str, args: &[&str], input: &str) -> Option<String> {
    let mut command = Command::new(program);
    let mut child = command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

/// The instructions of each function, without its `ret`, blanks or comments.
fn bodies(assembly: &str) -> Vec<Vec<String>> {
    let code = assembly.lines().map(|line| line.split("//").next().unwrap());
    let lines: Vec<String> =
        code.filter(|line| line.starts_with('\t')).map(|line| line.replace(['\t', ' '], "")).collect();
    let bodies = lines.split_inclusive(|line| line == "ret").filter(|body| body.last().unwrap() == "ret");
    bodies.map(|body| body.iter().filter(|line| !line.starts_with('.') && *line != "ret").cloned().collect()).collect()
}

/// A lane past both vectors is zero.
fn add_shuffle(module: &mut String, bits: usize, mask: &[Option<usize>]) {
    let (lanes, name) = (mask.len(), module.len());
    let ty = format!("<{lanes} x i{bits}>");
    let spelled = |lane: &dyn Fn(usize, usize) -> usize| {
        let each =
            mask.iter().enumerate().map(|(at, from)| from.map_or("poison".into(), |from| lane(at, from).to_string()));
        format!("<{lanes} x i32> <i32 {}>", each.collect::<Vec<_>>().join(", i32 "))
    };
    let (moved, zeroed) =
        (spelled(&|_, from| from % (2 * lanes)), spelled(&|at, from| if from < 2 * lanes { at } else { lanes }));
    writeln!(
        module,
        "define {ty} @f{name}({ty} %a, {ty} %b) {{
           %m = shufflevector {ty} %a, {ty} %b, {moved}
           %r = shufflevector {ty} %m, {ty} zeroinitializer, {zeroed}
           ret {ty} %r
         }}"
    )
    .unwrap();
}

/// The masks of EXT, REV, ZIP, UZP, TRN, DUP and INS.
fn single_instruction_masks(lanes: usize) -> Vec<Vec<usize>> {
    let mut masks = Vec::new();
    let mut add = |lane: &dyn Fn(usize) -> usize| masks.push((0..lanes).map(lane).collect());
    for first in 1..lanes {
        add(&|at| at + first);
        add(&|_| first);
        add(&|at| if at == first { 2 * lanes - 1 - first } else { at });
    }
    for block in [2, 4, 8].into_iter().filter(|block| 2 * block <= lanes) {
        add(&|at| at ^ (block - 1));
    }
    for odd in 0..2 {
        add(&|at| odd * lanes / 2 + at / 2 + at % 2 * lanes);
        add(&|at| 2 * at + odd);
        add(&|at| at - at % 2 + odd + at % 2 * lanes);
    }
    masks
}

#[test]
fn named_shuffles_take_one_instruction() {
    for (lanes, bits) in ARRANGEMENTS {
        let mut module = String::new();
        for mask in single_instruction_masks(lanes) {
            add_shuffle(&mut module, bits, &mask.iter().map(|&from| Some(from)).collect::<Vec<_>>());
        }
        let bodies = bodies(&assembly(Platform::Neon, &module));
        assert_eq!(bodies.len(), single_instruction_masks(lanes).len());
        assert!(bodies.iter().all(|body| body.len() == 1), "{bodies:?}");
    }
}

fn four_lane_shuffles(step: usize) -> String {
    let mut module = String::new();
    for mask in (0..4096).step_by(step) {
        add_shuffle(&mut module, 32, &[0, 3, 6, 9].map(|shift| Some(mask >> shift & 7)));
    }
    module
}

#[test]
fn four_lane_shuffles_are_short() {
    let bodies = bodies(&assembly(Platform::Neon, &four_lane_shuffles(1)));
    assert_eq!((bodies.len(), bodies.iter().map(Vec::len).max()), (4096, Some(3)));
    assert!(bodies.iter().map(Vec::len).sum::<usize>() <= 10_403);
}

on_platforms! {
    fn four_lane_shuffles_are_right(platform in neon) {
        assert_correct(platform, &four_lane_shuffles(13));
    }

    /// Sparse masks reach the rarer instructions: shifts, inserting shifts, and those that widen and narrow.
    fn composed_and_sparse_shuffles_are_right(platform in neon) {
        let (mut module, mut random) = (String::new(), fastrand::Rng::with_seed(1));
        for (lanes, bits) in ARRANGEMENTS {
            let mut named = single_instruction_masks(lanes);
            for (block, by) in [2, 4, 8].into_iter().flat_map(|block| (1..block).map(move |by| (block, by))) {
                for filler in [2 * lanes, lanes].into_iter().filter(|_| block <= lanes) {
                    named.push((0..lanes).map(|at| if at % block >= by { at - by } else { filler + at }).collect());
                    named.push((0..lanes).map(|at| if at % block + by < block { at + by } else { filler + at }).collect());
                }
            }
            for round in 0..named.len() + 3 * lanes {
                let [first, second] = [0; 2].map(|_| &named[random.usize(..named.len())]);
                let lane = |at: usize| match named.get(round) {
                    Some(mask) => Some(mask[at]),
                    None if round % 2 == 0 => Some(first[second[at] % lanes]),
                    None => (random.usize(..lanes) < 3).then(|| random.usize(..3 * lanes)),
                };
                add_shuffle(&mut module, bits, &(0..lanes).map(lane).collect::<Vec<_>>());
            }
        }
        assert_correct(platform, &module);
    }

    /// `tbz` reaches 32 KiB.
    fn a_jump_past_its_reach_is_lengthened(platform in neon) {
        let stores = "store volatile i64 %a, ptr %out\n".repeat(8300);
        let text = format!(
            "define i64 @far(i64 %a, ptr %out) {{
             entry:
               %p = icmp slt i64 %a, 0
               br i1 %p, label %long, label %other
             long:
               {stores}
               ret i64 1
             other:
               {stores}
               ret i64 2
             }}"
        );
        assert!(assembly(platform, &text).contains(".+8"));
        assert_correct(platform, &text);
    }
}

/// Each family's names, and its signatures with the result first. A number is an `i32` constant.
#[rustfmt::skip]
const INTRINSICS: &[(&str, &[&str])] = &[
    ("smin smax umin umax sabd uabd urhadd srhadd shadd uhadd shsub uhsub smaxp umaxp sminp uminp", &["8i8 8i8 8i8", "4i32 4i32 4i32"]),
    ("addp sqadd uqadd sqsub uqsub suqadd usqadd sshl ushl sqshl uqshl srshl urshl sqrshl uqrshl", &["4i16 4i16 4i16", "2i64 2i64 2i64"]),
    ("sqdmulh sqrdmulh", &["8i16 8i16 8i16", "2i32 2i32 2i32"]),
    ("pmul", &["16i8 16i8 16i8"]),
    ("abs sqabs sqneg cls", &["16i8 16i8", "2i32 2i32"]),
    ("urecpe ursqrte", &["4i32 4i32"]),
    ("smull umull sqdmull", &["4i32 4i16 4i16", "2i64 2i32 2i32"]),
    ("pmull", &["8i16 8i8 8i8"]),
    ("saddlp uaddlp", &["4i16 8i8", "2i64 4i32", "1i64 2i32"]),
    ("sqxtn uqxtn sqxtun", &["8i8 8i16", "2i32 2i64"]),
    ("addhn subhn raddhn rsubhn", &["4i16 4i32 4i32"]),
    ("rshrn sqshrn sqrshrn uqshrn uqrshrn sqshrun sqrshrun", &["8i8 8i16 7", "2i32 2i64 1"]),
    ("vsli vsri", &["4i32 4i32 4i32 7"]),
    ("sdot udot", &["4i32 4i32 16i8 16i8", "2i32 2i32 8i8 8i8"]),
    ("fmin fmax fminnm fmaxnm fmulx fabd faddp fmaxp fminp fmaxnmp fminnmp frecps frsqrts", &["2float 2float 2float", "2double 2double 2double"]),
    ("facge facgt", &["4i32 4float 4float"]),
    ("frecpe frsqrte", &["4float 4float"]),
    ("fcvtzs fcvtzu fcvtns fcvtnu fcvtms fcvtmu fcvtps fcvtpu fcvtas fcvtau", &["2i64 2double", "i32 double", "i64 float"]),
    ("fcvtxn", &["2float 2double"]),
    ("vcvtfp2hf", &["4i16 4float"]),
    ("vcvthf2fp", &["4float 4i16"]),
    ("fminv fmaxv fminnmv fmaxnmv", &["float 4float", "double 2double"]),
    ("tbl1", &["8i8 16i8 8i8"]),
    ("tbl3", &["16i8 16i8 16i8 16i8 16i8"]),
    ("tbx2", &["8i8 8i8 16i8 16i8 8i8"]),
    ("tbx4", &["16i8 16i8 16i8 16i8 16i8 16i8 16i8"]),
];

#[needs("llc-22")]
#[test]
fn intrinsics_give_the_instruction_that_llvm_gives() {
    let ty = |word: &str| match word.find(char::is_alphabetic) {
        Some(0) => word.to_owned(),
        Some(at) => format!("<{} x {}>", &word[..at], &word[at..]),
        None => "i32".to_owned(),
    };
    let (mut module, mut count) = (String::new(), 0);
    for &(names, signatures) in INTRINSICS {
        for (name, signature) in names.split(' ').flat_map(|name| signatures.iter().map(move |each| (name, each))) {
            let words: Vec<_> = signature.split(' ').collect();
            let params = words[1..].iter().enumerate().map(|(index, word)| format!("{} %a{index}", ty(word)));
            let args = params
                .clone()
                .zip(&words[1..])
                .map(|(param, word)| word.parse().map_or(param, |count: u8| format!("i32 {count}")));
            let (result, params, args) =
                (ty(words[0]), params.collect::<Vec<_>>().join(", "), args.collect::<Vec<_>>().join(", "));
            count += 1;
            writeln!(
                module,
                "define {result} @f{count}({params}) {{
                   %r = call {result} @llvm.aarch64.neon.{name}({args})
                   ret {result} %r
                 }}"
            )
            .unwrap();
        }
    }
    // This gives each overload its full name and its declaration.
    let module = piped("opt-22", &["-S"], &module).unwrap();
    let theirs = bodies(&piped("llc-22", &["-mtriple=aarch64", "-mattr=+dotprod"], &module).unwrap());
    assert_eq!(theirs.len(), count);
    for (ours, theirs) in bodies(&assembly(Platform::Neoverse, &module)).into_iter().zip(theirs) {
        assert_eq!(ours, theirs);
    }
}

#[needs("llvm-mca-22")]
#[test]
fn tile_loops_reach_nine_tenths_of_the_peak() {
    const FMA_PORTS: f64 = 4.0;
    for (element, suffix) in [("float", "f32"), ("double", "f64")] {
        let ty = format!("<1024 x {element}>");
        let text = format!(
            "define void @product(ptr noalias %out, ptr noalias %a, ptr noalias %b) {{
               %x = load {ty}, ptr %a, align 8
               %y = load {ty}, ptr %b, align 8
               %r = call contract {ty} @llvm.matrix.multiply.v1024{suffix}.v1024{suffix}.v1024{suffix}({ty} %x, {ty} %y, i32 32, i32 32, i32 32)
               store {ty} %r, ptr %out, align 8
               ret void
             }}"
        );
        let assembly = assembly(Platform::Neoverse, &text);
        let loops = assembly.split("\t.p2align 4\n.L").skip(1).map(|rest| {
            let label = format!(".L{}\n", rest.split(':').next().unwrap());
            format!(".L{}", &rest[..rest.find(&label).unwrap() + label.len()])
        });
        let inner = loops.max_by_key(|body| body.matches("fmla").count()).unwrap();
        assert!(inner.contains("ldp") && !inner.contains("sp"), "{inner}");
        assert!(inner.lines().all(|line| !line.contains("fmla") || line.ends_with(']')), "{inner}");
        let report =
            piped("llvm-mca-22", &["-mtriple=aarch64", "-mcpu=neoverse-v2", "-iterations=100"], &inner).unwrap();
        let cycles: f64 =
            report.lines().find_map(|line| line.strip_prefix("Total Cycles:")).unwrap().trim().parse().unwrap();
        let share = 100.0 * inner.matches("fmla").count() as f64 / FMA_PORTS / cycles;
        assert!(share >= 0.9, "{share}\n{inner}");
    }
}
