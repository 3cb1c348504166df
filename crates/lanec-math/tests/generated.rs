//! Random programs, whose every lane must have the bits that a lone scalar call gives.
//!
//! The IR leaves the values of `afn` calls open, so the interpreter can't judge them. `accuracy.rs` judges the scalars.
#![allow(unsafe_code)]

use fastrand::Rng;
use lanec_driver::Pipeline;
use lanec_ir::Intrinsic;
use lanec_target::{Machine, Request};
use std::collections::HashMap;

const PROGRAMS: u64 = 120;
const FUNCTIONS: &str = "exp exp2 exp10 expm1 log log2 log10 log1p pow cbrt hypot sin cos tan asin acos atan atan2 sinh \
                         cosh tanh erf erfc";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Element {
    name: &'static str,
    bits: usize,
    fraction_bits: usize,
}

const HALF: Element = Element { name: "half", bits: 16, fraction_bits: 10 };
const FLOAT: Element = Element { name: "float", bits: 32, fraction_bits: 23 };
const DOUBLE: Element = Element { name: "double", bits: 64, fraction_bits: 52 };

impl Element {
    fn infinity(self) -> u64 {
        (1 << (self.bits - 1)) - (1 << self.fraction_bits)
    }

    fn canonical(self, bits: u64) -> u64 {
        if bits & !(1 << (self.bits - 1)) > self.infinity() { u64::MAX } else { bits }
    }

    /// Mostly from 1/4 to 4, so that some vectors have a rare lane and some have none.
    fn draw(self, rng: &mut Rng) -> u64 {
        let binade = 1 << self.fraction_bits;
        let one = self.infinity() >> 1 & self.infinity();
        let sign = u64::from(rng.u8(..) < 20) << (self.bits - 1);
        sign | match rng.u8(..40) {
            0 => rng.choice([0, 1, one, self.infinity(), self.infinity() | binade >> 1]).unwrap(),
            1 | 2 => rng.u64(..self.infinity()),
            _ => rng.u64(one - 2 * binade..one + 2 * binade),
        }
    }
}

/// A call, whose arguments are indices of values: 0 and 1 are the inputs, and the results follow.
struct Step {
    function: &'static str,
    arguments: [usize; 2],
}

fn call(function: &str, ty: &str, [x, y]: [usize; 2]) -> String {
    let owner = if Intrinsic::from_name(function).unwrap().is_own() { "lanec." } else { "" };
    let second = if matches!(function, "pow" | "hypot" | "atan2") { format!(", {ty} %v{y}") } else { String::new() };
    format!("call afn {ty} @llvm.{owner}{function}({ty} %v{x}{second})")
}

type Kernel = unsafe extern "C" fn(*mut u8, *const u8, *const u8, usize);

fn compile(text: &str) -> Kernel {
    let mut pipeline = Pipeline::default();
    let mut module = pipeline.read(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let machine = Machine::for_jit(&Request::default()).unwrap();
    let symbol = module.function_named("kernel").unwrap().symbol;
    let code = Box::leak(Box::new(pipeline.jit(&mut module, &machine, &|_| None).unwrap()));
    // SAFETY: every program here defines a kernel of this type, and its code is never freed.
    unsafe { std::mem::transmute::<*const u8, Kernel>(code.address(symbol).unwrap()) }
}

/// Gives `rows` results for each pair of inputs.
fn run(kernel: Kernel, element: Element, [xs, ys]: [&[u64]; 2], rows: usize) -> Vec<u64> {
    let size = element.bits / 8;
    let bytes = |lanes: &[u64]| -> Vec<u8> {
        lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect()
    };
    let mut out = vec![0; rows * xs.len() * size];
    // SAFETY: the kernel was written for buffers of these sizes.
    unsafe { kernel(out.as_mut_ptr(), bytes(xs).as_ptr(), bytes(ys).as_ptr(), xs.len()) };
    out.chunks(size).map(|lane| lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect()
}

const HEAD: &str = "define void @kernel(ptr noalias %out, ptr noalias %xs, ptr noalias %ys, i64 %count) {\nentry:\n";

#[derive(Default)]
struct Scalars(HashMap<(&'static str, Element), Kernel>);

impl Scalars {
    fn value(&mut self, function: &'static str, element: Element, [x, y]: [u64; 2]) -> u64 {
        let kernel = self.0.entry((function, element)).or_insert_with(|| {
            let (ty, call) = (element.name, call(function, element.name, [0, 1]));
            let loads = format!("%v0 = load {ty}, ptr %xs, align 1\n%v1 = load {ty}, ptr %ys, align 1");
            compile(&format!("{HEAD}{loads}\n%r = {call}\nstore {ty} %r, ptr %out, align 1\nret void\n}}"))
        });
        run(*kernel, element, [&[x], &[y]], 1)[0]
    }
}

struct Program {
    element: Element,
    /// Zero for scalars, which the vectoriser widens.
    lanes: usize,
    trips: usize,
    steps: Vec<Step>,
}

impl Program {
    fn new(rng: &mut Rng) -> Self {
        let lanes = match rng.u8(..10) {
            0..3 => 0,
            3..6 => 1 << rng.u8(..6),
            6..9 => rng.usize(1..40),
            _ => rng.usize(200..300),
        };
        let mut functions: Vec<_> = FUNCTIONS.split_whitespace().collect();
        rng.shuffle(&mut functions);
        functions.truncate(rng.usize(1..=3));
        let step = |(index, function)| Step { function, arguments: [rng.usize(..index + 2), rng.usize(..index + 2)] };
        let mut steps: Vec<_> = functions.into_iter().enumerate().map(step).collect();
        if rng.u8(..8) == 0 {
            steps.extend(["sin", "cos"].map(|function| Step { function, arguments: [1, 1] }));
        }
        let element = rng.choice([HALF, FLOAT, FLOAT, FLOAT, DOUBLE, DOUBLE, DOUBLE]).unwrap();
        Self { element, lanes, trips: rng.usize(1..if lanes == 0 { 70 } else { 4 }), steps }
    }

    /// A loop that stores each result in a row of its own. Some calls stand behind a branch that is always taken.
    fn text(&self, rng: &mut Rng) -> String {
        let element = self.element.name;
        let ty = if self.lanes == 0 { element.into() } else { format!("<{} x {element}>", self.lanes) };
        let mut code = String::new();
        let mut block = "loop".to_owned();
        for (index, input) in ["xs", "ys"].into_iter().enumerate() {
            code += &format!("%{input}.at = getelementptr {element}, ptr %{input}, i64 %i\n");
            code += &format!("%v{index} = load {ty}, ptr %{input}.at, align 1\n");
        }
        for (row, step) in self.steps.iter().enumerate() {
            let (v, call) = (row + 2, call(step.function, &ty, step.arguments));
            if rng.u8(..3) == 0 {
                code += &format!(
                    "%taken{v} = icmp ne i64 %i, 100000\nbr i1 %taken{v}, label %call{v}, label %join{v}
                    call{v}:\n%called{v} = {call}\nbr label %join{v}
                    join{v}:\n%v{v} = phi {ty} [%called{v}, %call{v}], [%v1, %{block}]\n"
                );
                block = format!("join{v}");
            } else {
                code += &format!("%v{v} = {call}\n");
            }
            code += &format!(
                "%row{v} = getelementptr {element}, ptr %out, i64 {}
                %at{v} = getelementptr {element}, ptr %row{v}, i64 %i\nstore {ty} %v{v}, ptr %at{v}, align 1\n",
                row * self.count()
            );
        }
        format!(
            "{HEAD}br label %loop\nloop:\n%i = phi i64 [0, %entry], [%next, %{block}]\n{code}
            %next = add nuw nsw i64 %i, {}\n%done = icmp eq i64 %next, %count
            br i1 %done, label %exit, label %loop\nexit:\nret void\n}}",
            self.lanes.max(1)
        )
    }

    fn count(&self) -> usize {
        self.trips * self.lanes.max(1)
    }
}

/// `LANEC_MATH_PROGRAMS` sets how many programs run.
#[test]
fn no_value_depends_on_its_lane_its_neighbours_or_the_width() {
    let mut scalars = Scalars::default();
    for seed in 0..std::env::var("LANEC_MATH_PROGRAMS").map_or(PROGRAMS, |count| count.parse().unwrap()) {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let program = Program::new(&mut rng);
        let (element, count, text) = (program.element, program.count(), program.text(&mut rng));
        let [xs, ys] = [(); 2].map(|()| (0..count).map(|_| element.draw(&mut rng)).collect::<Vec<_>>());
        let found = run(compile(&text), element, [&xs, &ys], program.steps.len());
        for lane in 0..count {
            let mut values = vec![xs[lane], ys[lane]];
            for (row, step) in program.steps.iter().enumerate() {
                let arguments = step.arguments.map(|index| values[index]);
                let wanted = scalars.value(step.function, element, arguments);
                let [found, canonical] = [found[row * count + lane], wanted].map(|bits| element.canonical(bits));
                assert_eq!(found, canonical, "program {seed}, lane {lane}: {}{arguments:x?}\n{text}", step.function);
                values.push(wanted);
            }
        }
    }
}
