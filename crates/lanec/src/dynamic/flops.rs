//! Counts a call's floating-point operations, by running a copy in which each block adds its own to a counter.

use super::{Callable, Entry, Lane, unused_name};
use crate::{Compiler, Result};
use lanec_ir::{
    Access, BinaryOp, Body, Builder, Constant, Definition, Flags, Global, Intrinsic, Module, Op, Scalar, Symbol,
    SymbolId, Type, Value,
};

/// The floating-point operations of one call. A multiply-add is two, and a matrix product is 2·M·N·K, which covers one
/// addition to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flops {
    /// How many there were.
    pub count: u64,
    /// `Double` if most of them had that type, and otherwise `Float`.
    pub lane: Lane,
}

/// A slower copy of a compiled [`Entry`] that counts its work.
#[derive(Debug)]
pub struct FlopCounter {
    callable: Callable,
    /// The globals for doubles and for narrower floats.
    counters: [String; 2],
}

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

impl Entry {
    /// Compiles a copy of the function that counts its floating-point operations.
    pub fn flop_counter(&self, compiler: &Compiler) -> Result<FlopCounter> {
        let mut module = self.module.clone();
        // Work that is dead or repeated in the text is never done.
        lanec_simplify::simplify(&mut module.ir).map_err(|error| self.module.refusal(error))?;
        let counters = [add_counter(&mut module.ir), add_counter(&mut module.ir)];
        for function in &mut module.ir.functions {
            function.signature.attributes.0.retain(|attribute| attribute.name() != "memory");
            function.body.iter_mut().for_each(|body| instrument(body, counters));
        }
        let counters = counters.map(|counter| module.ir[counter].name.to_string());
        Ok(FlopCounter { callable: self.compile_variant(module, compiler)?, counters })
    }
}

impl FlopCounter {
    /// Calls the function once.
    ///
    /// # Safety
    ///
    /// As for [`Callable::call`].
    pub unsafe fn count(&mut self, table: &[*mut u8]) -> Flops {
        // SAFETY: the caller's promise is the same.
        unsafe { self.callable.call(table) };
        let [doubles, floats] = self.counters.each_ref().map(|name| {
            let counter = self.callable.code.address(name).expect("an exported global").cast::<u64>().cast_mut();
            // SAFETY: `add_counter` made it a writable `i64`, and no other call is running.
            unsafe { counter.replace(0) }
        });
        Flops { count: doubles + floats, lane: if doubles > floats { Lane::Double } else { Lane::Float } }
    }
}
