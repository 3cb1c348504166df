//! Math functions under `afn` on 1,024 numbers, beside glibc's libmvec and the quickest forms of SLEEF.

use crate::race::{Buffers, Runner, lead};
use crate::tools::Tools;
use crate::{print_heading, print_row, print_summary};
use anyhow::{Result, ensure};

const COUNT: usize = 1024;

struct Function {
    name: &'static str,
    arguments: (f64, f64),
    /// SLEEF's bound on the error, in tenths of a ULP, which is part of its name.
    sleef_bound: u32,
}

const fn function(name: &'static str, low: f64, high: f64, sleef_bound: u32) -> Function {
    Function { name, arguments: (low, high), sleef_bound }
}

const FUNCTIONS: [Function; 24] = [
    function("exp", -30., 30., 10),
    function("exp2", -30., 30., 35),
    function("exp10", -10., 10., 35),
    function("expm1", -5., 5., 10),
    function("log", 0.01, 100., 35),
    function("log2", 0.01, 100., 35),
    function("log10", 0.01, 100., 10),
    function("log1p", -0.9, 10., 10),
    function("pow", 0.1, 10., 10),
    function("cbrt", -100., 100., 35),
    function("hypot", -100., 100., 35),
    function("sin", -10., 10., 35),
    function("cos", -10., 10., 35),
    function("sincos", -10., 10., 35),
    function("tan", -10., 10., 35),
    function("asin", -1., 1., 35),
    function("acos", -1., 1., 35),
    function("atan", -10., 10., 35),
    function("atan2", -10., 10., 35),
    function("sinh", -10., 10., 35),
    function("cosh", -10., 10., 35),
    function("tanh", -5., 5., 35),
    function("erf", -3., 3., 10),
    function("erfc", -3., 6., 15),
];

impl Function {
    fn is_binary(&self) -> bool {
        matches!(self.name, "pow" | "hypot" | "atan2")
    }

    /// In C, given the name of each function. `sincos` is the sum of the two.
    fn formula(&self, callee: impl Fn(&str) -> String) -> String {
        match self.name {
            "sincos" => format!("{}(x[i]) + {}(x[i])", callee("sin"), callee("cos")),
            name => format!("{}({})", callee(name), if self.is_binary() { "x[i], y[i]" } else { "x[i]" }),
        }
    }
}

pub fn measure(tools: &Tools) -> Result<()> {
    let columns = ["Function", "f32: lanec", "libmvec", "SLEEF", "f64: lanec", "libmvec", "SLEEF"];
    print_heading("Math functions, in nanoseconds for each number.", &columns);
    let mut ratios = Vec::new();
    for function in &FUNCTIONS {
        let (low, high) = function.arguments;
        let draw = |rng: &mut fastrand::Rng| low + (high - low) * rng.f64();
        let floats = race(tools, function, "float", Buffers::new(|rng| draw(rng) as f32))?;
        let doubles = race(tools, function, "double", Buffers::new(draw))?;
        ratios.extend([lead(&floats), lead(&doubles)]);
        let times = floats.iter().chain(&doubles).flatten();
        print_row(&format!("`{}`", function.name), times.map(|time| format!("{:.2}", time / COUNT as f64)));
    }
    print_summary(&ratios);
    Ok(())
}

fn race<T: Copy + Into<f64>>(
    tools: &Tools,
    function: &Function,
    element: &str,
    mut buffers: Buffers<T>,
) -> Result<Vec<Option<f64>>> {
    let [libmvec, sleef] = peers(tools, function, element, size_of::<T>())?;
    let runners = [lanec(tools, function, element)?, libmvec, sleef];
    let [own, others @ ..] = runners.each_ref().map(|runner| buffers.outcome(runner));
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 * a.abs().max(1.0);
    ensure!(others.iter().all(|other| own.iter().zip(other).all(is_close)), "{}: the results differ", function.name);
    buffers.race(function.name, &[], &runners.map(Some))
}

/// A plain loop, which lanec vectorises.
fn lanec(tools: &Tools, function: &Function, element: &str) -> Result<Runner<'static>> {
    let formula = function.formula(|name| format!("__builtin_{name}{}", if element == "float" { "f" } else { "" }));
    let source = format!(
        "void kernel({element} *restrict x, {element} *restrict y, {element} *restrict out) {{
          for (int i = 0; i < {COUNT}; i++) out[i] = {formula};
        }}"
    );
    let flags = ["-O2", "-S", "-emit-llvm", "-fapprox-func", "-fno-math-errno", "-Xclang", "-disable-llvm-passes"];
    tools.lanec(lanec::Module::parse(&std::fs::read_to_string(tools.clang("c", &source, &flags)?)?)?)
}

/// Loops over the widest vectors of the CPU.
fn peers(tools: &Tools, function: &Function, element: &str, size: usize) -> Result<[Runner<'static>; 2]> {
    let is_wide = tools.cpu == "native" && is_x86_feature_detected!("avx512f");
    let (bytes, letter, isa) = if is_wide { (64, 'e', "avx512f") } else { (32, 'd', "avx2") };
    let lanes = bytes / size;
    let (suffix, kind) = if element == "float" { ("f", 'f') } else { ("", 'd') };
    let (letters, params) = if function.is_binary() { ("vv", "vector, vector") } else { ("v", "vector") };
    let libmvec = |name: &str| format!("_ZGV{letter}N{lanes}{letters}_{name}{suffix}");
    let sleef = format!("Sleef_{}{kind}{lanes}_u{}{isa}", function.name, function.sleef_bound);

    let load = |declarations: String, formula: String| {
        let source = format!(
            "typedef {element} vector __attribute__((vector_size({bytes})));
            {declarations}
            void kernel(vector *x, vector *y, vector *out) {{ for (int i = 0; i < {}; i++) out[i] = {formula}; }}",
            COUNT / lanes
        );
        Tools::load(&tools.library("c", &source, &["-lmvec", "-lsleef"])?, "kernel")
    };
    let declare = |name: &str| format!("vector {name}({params});");
    Ok(if function.name == "sincos" {
        // libmvec's own `sincos` takes a pointer for each lane, and compilers don't call it.
        let pair = format!("struct pair {{ vector sine, cosine; }} {sleef}(vector);");
        [
            load(declare(&libmvec("sin")) + &declare(&libmvec("cos")), function.formula(libmvec))?,
            load(pair, format!("({{ struct pair both = {sleef}(x[i]); both.sine + both.cosine; }})"))?,
        ]
    } else {
        [
            load(declare(&libmvec(function.name)), function.formula(libmvec))?,
            load(declare(&sleef), function.formula(|_| sleef.clone()))?,
        ]
    })
}
