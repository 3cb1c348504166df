//! The short cut must give the very code that the general way gives.

use lanec_lir::{Capabilities, Function};
use lanec_target::{Machine, Request};

/// A loop with each instruction that the short cut knows, on one type.
fn kernel(element: &str, lanes: u32) -> String {
    let ty = if lanes == 1 { element.to_string() } else { format!("<{lanes} x {element}>") };
    let copies = match lanes {
        1 => format!("%first = load {ty}, ptr %x\n%second = load {ty}, ptr %far"),
        _ => format!(
            "%scalar = load {element}, ptr %far
             %one = insertelement {ty} poison, {element} %scalar, i64 0
             %first = shufflevector {ty} %one, {ty} poison, <{lanes} x i32> zeroinitializer
             %row = load {ty}, ptr %x
             %second = shufflevector {ty} %row, {ty} poison, <{lanes} x i32> splat (i32 1)"
        ),
    };
    let arithmetic = match element {
        "float" | "double" => format!(
            "%product = fmul {ty} %loaded, %first
             %negated = fneg {ty} %second
             %fused = call {ty} @llvm.fma({ty} %product, {ty} %negated, {ty} %sum)
             %next = fadd {ty} %fused, %loaded"
        ),
        _ => format!(
            "%both = add {ty} %first, %second
             %more = add {ty} %both, %loaded
             %next = add {ty} %more, %sum"
        ),
    };
    format!(
        "define void @f(ptr %out, ptr %start, ptr %end, {ty} %initial) {{
         entry:
           br label %loop
         loop:
           %x = phi ptr [ %start, %entry ], [ %after, %loop ]
           %sum = phi {ty} [ %initial, %entry ], [ %next, %loop ]
           %near = getelementptr {element}, ptr %x, i64 -3
           %far = getelementptr i8, ptr %x, i64 3000
           %loaded = load volatile {ty}, ptr %near
           {copies}
           {arithmetic}
           %place = getelementptr i16, ptr %out, i64 40
           store {ty} %next, ptr %place
           %after = getelementptr i8, ptr %x, i64 256
           %done = icmp eq ptr %after, %end
           br i1 %done, label %exit, label %loop
         exit:
           ret void
         }}"
    )
}

/// The assembly of a function that is legalised with the short cut, and without.
fn both_ways(text: &str, triple: &str, cpu: &str) -> [String; 2] {
    let module = lanec_ir::parse(text).unwrap();
    lanec_ir::verify(&module).unwrap();
    let machine = Machine::new(&Request { triple: Some(triple), cpu: Some(cpu), ..Request::default() }).unwrap();
    let (function, target) = (module.function_named("f").unwrap(), machine.target);
    let lower = |backend: &dyn Capabilities, takes_short_cuts| -> Function {
        let body = function.body.as_ref().unwrap();
        crate::lower_function(&module, function, body, &machine, &target, backend, takes_short_cuts).unwrap()
    };
    let options = lanec_codegen::FrameOptions { label_prefix: Some(".L"), ..Default::default() };
    [true, false].map(|takes_short_cuts| {
        let compiled = if triple.starts_with("x86") {
            let mut backend = lanec_x86::Backend::new(target);
            backend.compile(&lower(&backend, takes_short_cuts), &options)
        } else {
            let mut backend = lanec_aarch64::Backend::new(target);
            backend.compile(&lower(&backend, takes_short_cuts), &options)
        };
        compiled.unwrap().assembly
    })
}

#[test]
fn short_cut_gives_the_same_code_as_the_general_way() {
    for (triple, cpu) in [("x86_64-linux", "x86-64-v3"), ("x86_64-linux", "x86-64-v4"), ("aarch64-linux", "generic")] {
        for element in ["float", "double", "i8", "i16", "i32", "i64"] {
            for lanes in [1, 2, 3, 4, 7, 8, 13, 16, 32, 64] {
                let [quick, general] = both_ways(&kernel(element, lanes), triple, cpu);
                assert!(quick.lines().count() > 8);
                assert_eq!(quick, general, "{lanes} of {element} for {cpu}");
            }
        }
    }
}
