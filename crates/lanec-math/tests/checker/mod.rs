//! Builds `check.c` with a kernel from lanec for each function and format.

use lanec_driver::Pipeline;
use lanec_target::{Machine, Request};
use std::path::Path;
use std::process::Command;

pub struct Function {
    pub name: String,
    /// Computes `%r` from `%x` and `%y`. `TYPE` stands for their type, and `SPLAT(c)` for a constant.
    code: String,
    /// In C, of `x` and `y`.
    reference: String,
    usual: (f64, f64),
}

fn call(name: &str, arguments: &str) -> String {
    let prefix = if ["expm1", "log1p", "cbrt", "hypot", "erf", "erfc"].contains(&name) { "lanec." } else { "" };
    format!("%r = call afn TYPE @llvm.{prefix}{name}.SUFFIX({arguments})")
}

pub fn functions() -> Vec<Function> {
    let plain = |(name, low, high): (&str, f64, f64)| {
        let is_binary = matches!(name, "pow" | "hypot" | "atan2");
        let code = call(name, if is_binary { "TYPE %x, TYPE %y" } else { "TYPE %x" });
        let reference = format!("{name}l({})", if is_binary { "x, y" } else { "x" });
        Function { name: name.into(), code, reference, usual: (low, high) }
    };
    #[rustfmt::skip]
    let mut functions = Vec::from([
        ("exp", -20., 20.), ("exp2", -20., 20.), ("exp10", -9., 9.), ("expm1", -1., 2.), ("log", 0., 4.),
        ("log2", 0., 4.), ("log10", 0., 4.), ("log1p", -1., 3.), ("pow", 0., 8.), ("cbrt", -9., 9.), ("hypot", -9., 9.),
        ("sin", -30., 30.), ("cos", -30., 30.), ("tan", -30., 30.), ("asin", -1., 1.), ("acos", -1., 1.),
        ("atan", -4., 4.), ("atan2", -9., 9.), ("sinh", -4., 4.), ("cosh", -4., 4.), ("tanh", -2., 2.),
        ("erf", -6., 6.), ("erfc", -2., 27.),
    ].map(plain));
    for (index, name) in ["sin", "cos"].into_iter().enumerate() {
        let code = format!(
            "%pair = call afn {{TYPE, TYPE}} @llvm.sincos.SUFFIX(TYPE %x)
            %r = extractvalue {{TYPE, TYPE}} %pair, {index}"
        );
        functions.push(Function { name: format!("sincos_{name}"), code, ..plain((name, -30., 30.)) });
    }
    functions
}

/// `pow` with each constant that picks a cheaper form, and some that don't.
pub fn constant_powers() -> Vec<Function> {
    let function = |name: String, arguments: String, reference| {
        let name = name.replace('-', "minus").replace('.', "_");
        Function { name, code: call("pow", &arguments), reference, usual: (-4., 4.) }
    };
    let exponents = [0., 1., 2., 3., 4., 5., 64., -1., -2., -3., -63., 0.5, 1.5, 2.5, -0.5, -1.5, 0.25];
    let powers = exponents
        .map(|y: f64| function(format!("power_{y}"), format!("TYPE %x, TYPE SPLAT({y:?})"), format!("powl(x, {y:?})")));
    let bases =
        [2, 10].map(|x| function(format!("base_{x}"), format!("TYPE SPLAT({x}.0), TYPE %x"), format!("powl({x}, x)")));
    powers.into_iter().chain(bases).collect()
}

fn kernel(function: &Function, bits: u32, lanes: u32) -> String {
    let element = if bits == 32 { "float" } else { "double" };
    let (ty, suffix, splat) = match lanes {
        1 => (element.into(), format!("f{bits}"), String::new()),
        _ => (format!("<{lanes} x {element}>"), format!("v{lanes}f{bits}"), format!("splat ({element} ")),
    };
    let mut code = function.code.replace("TYPE", &ty).replace("SUFFIX", &suffix);
    if let Some((before, after)) = code.split_once("SPLAT(") {
        code = format!("{before}{splat}{}", after.replacen(')', if lanes == 1 { "" } else { ")" }, 1));
    }
    format!(
        "define void @{name}_f{bits}_{lanes}(ptr noalias %out, ptr %xs, ptr %ys, i64 %count) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %x.at = getelementptr {element}, ptr %xs, i64 %i
          %y.at = getelementptr {element}, ptr %ys, i64 %i
          %x = load {ty}, ptr %x.at, align 4
          %y = load {ty}, ptr %y.at, align 4
          {code}
          %r.at = getelementptr {element}, ptr %out, i64 %i
          store {hint} {ty} %r, ptr %r.at, align 4
          %next = add i64 %i, {lanes}
          %done = icmp eq i64 %next, %count
          br i1 %done, label %exit, label %loop
        exit:
          ret void
        }}\n",
        name = function.name,
        // This keeps the scalar loop from the vectoriser.
        hint = if lanes == 1 { "volatile" } else { "" },
    )
}

fn header(functions: &[Function]) -> String {
    let mut declarations = String::new();
    let mut rows = String::new();
    for Function { name, reference, usual: (low, high), .. } in functions {
        declarations += &format!(
            "Kernel {name}_f32_16, {name}_f32_1, {name}_f64_16, {name}_f64_1;
            static long double {name}_reference(long double x, long double y) {{ return {reference}; }}\n"
        );
        let is_binary = reference.ends_with("y)");
        let stays_within_one = ["sinl", "cosl", "tanhl", "erfl"].iter().any(|name| reference.starts_with(name));
        let parity = match reference.split("l(").next().unwrap() {
            "cos" | "cosh" => 1,
            "cbrt" | "sin" | "tan" | "asin" | "atan" | "sinh" | "tanh" | "erf" => -1,
            _ => 0,
        };
        for bits in [32, 64] {
            rows += &format!(
                "{{\"{name}-f{bits}\", {}, {is_binary}, {stays_within_one}, {parity}, {low}, {high}, {name}_reference,
                {name}_f{bits}_16, {name}_f{bits}_1, {name}_f64_16}},\n",
                bits == 32
            );
        }
    }
    format!("{declarations}static const Function functions[] = {{\n{rows}}};\n")
}

pub fn object(text: &str, triple: &str, cpu: &str) -> Vec<u8> {
    let request = Request { triple: Some(triple), cpu: Some(cpu), ..Request::default() };
    let mut pipeline = Pipeline::default();
    let mut module = pipeline.read(text).unwrap();
    pipeline.object(&mut module, &Machine::new(&request).unwrap()).unwrap()
}

/// `compiler` is a C compiler with its options. The program is `folder/check`.
pub fn build(functions: &[Function], triple: &str, cpu: &str, compiler: &[&str], folder: &Path) {
    let shapes = [(32, 16), (32, 1), (64, 16), (64, 1)];
    let text: String =
        functions.iter().flat_map(|each| shapes.map(|(bits, lanes)| kernel(each, bits, lanes))).collect();
    std::fs::write(folder.join("kernels.o"), object(&text, triple, cpu)).unwrap();
    std::fs::write(folder.join("kernels.h"), header(functions)).unwrap();
    std::fs::write(folder.join("check.c"), include_str!("check.c")).unwrap();
    let mut command = Command::new(compiler[0]);
    command.args(&compiler[1..]).args(["-ffp-contract=off", "check.c", "kernels.o", "-lm", "-o", "check"]);
    assert!(command.current_dir(folder).status().unwrap().success());
}
