//! Narrow products with one constant operand, before and after that is packed.

use crate::{count, targets};
use fastrand::Rng;
use lanec_interp::{Lane, Machine, Options};
use lanec_ir::{BinaryOp, Module, Op, Scalar, Type};
use lanec_target::Request;

struct Layer {
    text: String,
    input_bytes: u32,
    outputs: u32,
}

/// `linkage` is that of the global with the weights, if they are in one.
fn layer(random: &mut Rng, linkage: &str) -> Layer {
    sized_layer(random, linkage, 1..20)
}

fn sized_layer(random: &mut Rng, linkage: &str, sides: std::ops::Range<u32>) -> Layer {
    let [rows, depth, columns] = [(); 3].map(|()| random.u32(sides.clone()));
    let side = random.usize(0..2);
    let (height, width) = [(rows, depth), (depth, columns)][side];
    let [weights, inputs] = [height * width, [depth * columns, rows * depth][side]];
    let (bits, range) = random.choice([(8, -128..128), (8, 0..128), (16, -32768..32768), (16, -100..100)]).unwrap();
    let skipped = random.u32(0..3);
    let mut list = |element: u32, count| {
        (0..count).map(|_| format!("i{element} {}", random.i32(range.clone()))).collect::<Vec<_>>().join(", ")
    };
    let (stored, literal) = (list(bits, skipped + weights), list(32, weights));
    let [weight_cast, input_cast] =
        [if bits == 8 && random.bool() { "zext" } else { "sext" }, random.choice(["sext", "zext"]).unwrap()];
    let [narrow, wide] = [bits, 32].map(|bits| format!("<{weights} x i{bits}>"));
    let forms = ["%extended".to_owned(), "%turned".to_owned(), format!("<{literal}>")];
    let mut operands = [format!("<{inputs} x i32> %x"), format!("<{inputs} x i32> %x")];
    operands[side] = format!("{wide} {}", forms[random.usize(0..if linkage.is_empty() { 3 } else { 2 })]);
    let result = format!("<{} x i32>", rows * columns);
    let text = format!(
        "@w = {linkage} [{} x i{bits}] [{stored}]
         define void @kernel(ptr noalias %in, ptr noalias %out) {{
           %start = getelementptr i{bits}, ptr @w, i64 {skipped}
           %loaded = load {narrow}, ptr %start, align 1
           %extended = {weight_cast} {narrow} %loaded to {wide}
           %turned = call {wide} @llvm.matrix.transpose({wide} %extended, i32 {width}, i32 {height})
           %bytes = load <{inputs} x i8>, ptr %in, align 1
           %x = {input_cast} <{inputs} x i8> %bytes to <{inputs} x i32>
           %y = call {result} @llvm.matrix.multiply({}, i32 {rows}, i32 {depth}, i32 {columns})
           store {result} %y, ptr %out, align 1
           ret void
         }}",
        skipped + weights,
        operands.join(", "),
        linkage = if linkage.is_empty() { "constant" } else { linkage },
    );
    Layer { text, input_bytes: inputs, outputs: rows * columns }
}

fn run(module: &Module, layer: &Layer) -> Vec<Lane> {
    let mut machine = Machine::new(module, Options::default()).unwrap();
    let mut random = Rng::with_seed(1);
    let input = machine.allocate("in", &(0..layer.input_bytes).map(|_| random.u8(..)).collect::<Vec<_>>()).unwrap();
    let output = machine.allocate("out", &vec![0; 4 * layer.outputs as usize]).unwrap();
    machine.call("kernel", &[vec![Lane::exact(input)], vec![Lane::exact(output)]]).unwrap();
    machine.read(output, Type::Vector(Scalar::Int(32), layer.outputs)).unwrap()
}

fn packed(layer: &Layer, triple: &str, cpu: &str) -> Module {
    let machine = lanec_target::Machine::new(&Request { triple: Some(triple), cpu: Some(cpu), features: "" }).unwrap();
    let mut module = lanec_ir::parse(&layer.text).unwrap();
    lanec_matrix::pack_weights(&mut module, &machine);
    lanec_ir::verify(&module).unwrap();
    module
}

#[test]
fn packed_weights_give_the_same_products() {
    let targets = targets();
    for seed in 0..count(90) {
        let (cpu, target) = targets[seed as usize % targets.len()];
        let is_x86 = target.arch == lanec_target::Arch::X86;
        let layer = layer(&mut Rng::with_seed(seed), "");
        let module = packed(&layer, if is_x86 { "x86_64-linux-gnu" } else { "aarch64-linux-gnu" }, cpu);
        assert!(module.globals.len() == 2 || !is_x86, "seed {seed}: nothing was packed");
        let (planned, _) = crate::planned(&lanec_ir::print(&module), &target).unwrap();
        let expected = run(&lanec_ir::parse(&layer.text).unwrap(), &layer);
        assert_eq!(run(&planned, &layer), expected, "seed {seed}:\n{}", layer.text);
    }
}

#[test]
fn weights_that_may_change_are_not_packed() {
    for linkage in ["global", "weak constant", "externally_initialized constant"] {
        let layer = layer(&mut Rng::with_seed(1), linkage);
        assert_eq!(packed(&layer, "x86_64-linux-gnu", "znver3").globals.len(), 1, "{linkage}");
    }
}

#[test]
fn large_products_of_like_bytes_flip_a_sign_for_vnni() {
    let mut random = Rng::with_seed(3);
    let mut flips = 0;
    for linkage in ["constant", "global"].repeat(8) {
        let layer = sized_layer(&mut random, linkage, 48..53);
        let module = packed(&layer, "x86_64-unknown-linux-gnu", "znver4");
        let values = &module.functions[0].body.as_ref().unwrap().values;
        flips += usize::from(values.iter().any(|inst| inst.op == Op::Binary(BinaryOp::Xor)));
        assert_eq!(run(&module, &layer), run(&lanec_ir::parse(&layer.text).unwrap(), &layer), "{linkage}");
    }
    assert!(flips >= 3, "only {flips} were flipped");
}
