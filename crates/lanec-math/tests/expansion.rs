//! What the pass leaves in the IR.

use lanec_ir::{Block, Body, Intrinsic, Module, Op};
use lanec_target::{Machine, Request};

/// `T` stands for a vector of floats.
fn expanded(code: &str) -> Module {
    let text = format!("define T @f(T %x, T %y) {{\n{code}\nret T %r\n}}").replace('T', "<8 x float>");
    let mut module = lanec_ir::parse(&text).unwrap();
    let request = Request { triple: Some("x86_64-linux-gnu"), cpu: Some("x86-64-v3"), ..Request::default() };
    lanec_math::expand(&mut module, &Machine::new(&request).unwrap());
    lanec_ir::verify(&module).unwrap();
    module
}

fn body(module: &Module) -> &Body {
    module.functions[0].body.as_ref().unwrap()
}

fn count(code: &str, is_wanted: impl Fn(&Op) -> bool) -> usize {
    let module = expanded(code);
    body(&module).insts().filter(|&value| is_wanted(&body(&module)[value].op)).count()
}

fn branches(code: &str) -> usize {
    count(code, |op| matches!(op, Op::Branch(_)))
}

#[test]
fn only_afn_allows_an_expansion() {
    let calls =
        |flags| count(&format!("%r = call {flags} T @llvm.exp(T %x)"), |op| *op == Op::Intrinsic(Intrinsic::Exp));
    assert_eq!(["", "reassoc nnan ninf nsz arcp contract", "afn", "fast"].map(calls), [1, 1, 0, 0]);
}

#[test]
fn sine_and_cosine_of_one_angle_share_a_reduction() {
    let sum =
        |angle| format!("%s = call afn T @llvm.sin(T %x)\n%c = call afn T @llvm.cos(T {angle})\n%r = fadd T %s, %c");
    assert_eq!([branches(&sum("%x")), branches(&sum("%y"))], [1, 2]);
}

#[test]
fn a_constant_picks_a_cheaper_power() {
    let size = |x: &str, y: &str| count(&format!("%r = call afn T @llvm.pow(T {x}, T {y})"), |_| true);
    let general = size("%x", "%y");
    for exponent in ["2.0", "-1.0", "0.5", "1.5", "-7.0"] {
        assert!(size("%x", &format!("splat (float {exponent})")) < general / 8, "{exponent}");
    }
    assert!(size("splat (float 2.0)", "%y") < general / 3);
}

#[test]
fn the_path_for_rare_lanes_is_marked_as_cold() {
    let module = expanded("%r = call afn T @llvm.log(T %x)");
    let branch = &body(&module)[*body(&module)[Block(0)].insts.last().unwrap()];
    assert!(matches!(module.metadata.branch_weights(branch).unwrap()[..], [rare, usual] if usual > 1000 * rare));
}

#[test]
fn a_stack_slot_stays_in_the_entry_block() {
    let module = expanded("%r = call afn T @llvm.log(T %x)\n%slot = alloca T\nstore T %r, ptr %slot");
    assert!(body(&module)[Block(0)].insts.iter().any(|&value| matches!(body(&module)[value].op, Op::Alloca { .. })));
}
