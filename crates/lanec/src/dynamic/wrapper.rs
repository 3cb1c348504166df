//! A function in IR that calls the user's, so that any signature can be called the same way.

use super::Lane;
use lanec_ir::{
    Access, Attribute, BinaryOp, Block, Body, Builder, CallSite, Callee, CastOp, Flags, IntPredicate, Module, Notes,
    Op, Scalar, Signature, SymbolId, Type, Value,
};

/// The type in which a value lies in its buffer.
fn stored(ty: Type) -> Type {
    ty.with_element(ty.element().and_then(Lane::of).expect("a type that a call passes").stored())
}

/// The scalars and vectors of a result: itself, or the members of an aggregate.
pub fn result_parts(module: &Module, result: Type) -> Vec<Type> {
    const MAX_MEMBERS: u64 = 1024;
    match result {
        Type::Void => Vec::new(),
        Type::Compound(id) if module.types.member_count(id) <= MAX_MEMBERS => {
            (0..).map_while(|index| module.types.member(result, index)).map(|(member, _)| member).collect()
        }
        _ => vec![result],
    }
}

/// Adds `void (ptr table, i64 calls)`. The table has the address of a buffer for each parameter, and then for each
/// part of the result.
pub fn add(module: &mut Module, entry: SymbolId) -> SymbolId {
    let mut callee = module.function(entry).expect("a function").signature.clone();
    callee.attributes.0.retain(|attribute| matches!(attribute, Attribute::Text(..)));
    let mut signature = Signature::new(Type::Void, [Type::PTR, Type::I64]);
    // The same CPU features give the same calling convention.
    signature.attributes = callee.attributes.clone();
    callee.attributes.0.push(Attribute::Word("noinline".into()));

    let mut body = Body::new([Type::PTR, Type::I64]);
    let (table, calls, again, done) = (Value(0), Value(1), body.add_block(), body.add_block());
    let mut builder = Builder::new(&mut body, Block(0));
    let parts = result_parts(module, callee.result);
    let mut addresses = Vec::new();
    for index in 0..callee.params.len() + parts.len() {
        let entry = builder.offset(table, 8 * index as i64);
        addresses.push(builder.load(Type::PTR, entry, Access::aligned(8)));
    }
    builder.jump(again);

    builder.block = again;
    let left = builder.phi(Type::I64);
    // Being volatile keeps a pure function's calls in the loop.
    let access = Access { align: Some(1), volatile: true };
    let mut args = Vec::new();
    for (&(ty, _), &address) in callee.params.iter().zip(&addresses) {
        let value = if ty == Type::PTR { address } else { builder.load(stored(ty), address, access) };
        args.push(if builder.ty(value) == ty { value } else { builder.cast(CastOp::Trunc, value, ty) });
    }
    let result = builder.emit(Op::Call(Callee::Symbol(entry)), callee.result, Flags::empty(), &args);
    for (index, (&ty, &address)) in (0..).zip(parts.iter().zip(&addresses[args.len()..])) {
        let mut part = result;
        if ty != callee.result {
            part = builder.emit(Op::ExtractValue([index].into()), ty, Flags::empty(), &[result]);
        }
        part = match ty.element() {
            _ if stored(ty) == ty => part,
            Some(Scalar::Ptr(_)) => builder.cast(CastOp::PtrToInt, part, stored(ty)),
            Some(Scalar::Int(1)) => builder.cast(CastOp::ZExt, part, stored(ty)),
            _ => builder.cast(CastOp::SExt, part, stored(ty)),
        };
        builder.store(part, address, access);
    }
    let call = Some(Box::new(CallSite { signature: callee, tail: None }));
    builder.body[result].notes = Some(Notes { call, ..Notes::default() }.into());
    let (zero, one) = (builder.bits(Type::I64, 0), builder.bits(Type::I64, 1));
    let next = builder.binary(BinaryOp::Sub, Flags::empty(), left, one);
    builder.add_incoming(left, Block(0), calls);
    builder.add_incoming(left, again, next);
    let is_unfinished = builder.icmp(IntPredicate::Ne, next, zero);
    builder.branch(is_unfinished, again, done);
    builder.block = done;
    builder.ret(None);

    let index = module.add_function(&super::unused_name(module, "lanec.call"), signature, Some(body));
    module.functions[index].symbol
}
