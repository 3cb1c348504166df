//! Counts a call's floating-point operations, by running a copy in which each block adds its own to a counter.

use crate::calling::{Call, Native, unused_name};
use crate::failure::Result;
use lanec_driver::Pipeline;
use lanec_ir::{
    Access, BinaryOp, Body, Builder, Constant, Definition, Flags, Global, Intrinsic, Module, Op, Scalar, Symbol,
    SymbolId, Type, Value,
};
use lanec_target::Machine;

pub struct Work {
    pub flops: u64,
    /// The type that most of them have.
    pub element: Scalar,
}

/// A multiply-add is two, and a matrix product 2·M·N·K.
fn flops(body: &Body, value: Value) -> u64 {
    let inst = &body[value];
    let lanes = u64::from(inst.ty.lanes());
    match inst.op {
        _ if !inst.ty.is_float() => 0,
        Op::Binary(_) | Op::Intrinsic(Intrinsic::Sqrt) => lanes,
        Op::Intrinsic(Intrinsic::Fma | Intrinsic::FMulAdd) => 2 * lanes,
        Op::Intrinsic(Intrinsic::MatrixMultiply) => 2 * lanes * body.splat(inst.args[3]).unwrap_or(0),
        Op::Intrinsic(Intrinsic::ReduceFAdd | Intrinsic::ReduceFMul) => body[inst.args[1]].ty.lanes().into(),
        _ => 0,
    }
}

/// The first addition to a product: each of its sums starts from that addend, so BLAS's count of 2·M·N·K covers it.
fn is_part_of_product(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Binary(BinaryOp::FAdd | BinaryOp::FSub))
        && body[value].args.iter().any(|&arg| body[arg].op == Op::Intrinsic(Intrinsic::MatrixMultiply))
}

fn add_counter(module: &mut Module) -> SymbolId {
    let definition = Definition::Global(module.globals.len());
    let symbol = module.add_symbol(Symbol::new(&unused_name(module, "lanec.flops"), definition));
    module.globals.push(Global {
        symbol,
        ty: Type::I64,
        initializer: Some(Constant::Bits(0)),
        is_constant: false,
        is_thread_local: false,
        align: None,
        section: None,
    });
    symbol
}

/// `counters` are for doubles and for narrower floats.
fn instrument(body: &mut Body, counters: [SymbolId; 2]) {
    for block in body.block_ids() {
        let mut counts = [0; 2];
        for &value in body[block].insts.iter().filter(|&&value| !is_part_of_product(body, value)) {
            counts[usize::from(body[value].ty.element() != Some(Scalar::Double))] += flops(body, value);
        }
        let terminator = body[block].insts.pop();
        let mut builder = Builder::new(body, block);
        for (counter, count) in counters.into_iter().zip(counts).filter(|&(_, count)| count > 0) {
            let access = Access { align: None, volatile: true };
            let address = builder.body.add_constant(Type::PTR, Constant::Symbol(counter));
            let (old, count) = (builder.load(Type::I64, address, access), builder.bits(Type::I64, count));
            let new = builder.binary(BinaryOp::Add, Flags::empty(), old, count);
            builder.store(new, address, access);
        }
        body[block].insts.extend(terminator);
    }
}

pub fn count(call: &Call, machine: &Machine) -> Result<Work> {
    let mut module = call.module.clone();
    // Work that is dead or repeated in the text is never done.
    lanec_simplify::simplify(&mut module).map_err(|error| call.source.failure(error))?;
    let counters = [add_counter(&mut module), add_counter(&mut module)];
    for function in &mut module.functions {
        function.signature.attributes.0.retain(|attribute| attribute.name() != "memory");
        function.body.iter_mut().for_each(|body| instrument(body, counters));
    }
    let mut native = Native::new(call, module, (&mut Pipeline::default(), machine), 1)?;
    native.run(1);
    let [doubles, floats] = counters.map(|counter| native.counter(counter));
    Ok(Work { flops: doubles + floats, element: if doubles > floats { Scalar::Double } else { Scalar::Float } })
}
