//! The function that callers see, which takes one table of arguments.
//!
//! Only a parameter can promise `noalias`, so the work stays in a function of its own, with one for each word.

use lanec_ir::{
    Access, Attribute, Attributes, Block, Body, Builder, CallSite, Callee, Flags, Linkage, Module, Notes, Op,
    Signature, Type, Value,
};
use std::sync::Arc;

/// Adds `name(ptr table)`, which calls the function `work` with the table's 8-byte words as its arguments.
pub fn add_entry(module: &mut Module, name: &str, work: usize) {
    let work = &mut module.functions[work];
    let signature = Signature { attributes: Attributes::default(), ..work.signature.clone() };
    work.signature.attributes.0.push(Attribute::Word("noinline".into()));
    let symbol = work.symbol;
    let result = signature.result;
    module.symbols[symbol.index()].linkage = Linkage::Internal;

    let mut body = Body::new([Type::PTR]);
    let mut ir = Builder::new(&mut body, Block(0));
    let mut args = Vec::new();
    for (word, &(ty, _)) in (0..).zip(&signature.params) {
        let address = ir.offset(Value(0), 8 * word);
        args.push(ir.load(ty, address, Access::aligned(8)));
    }
    let call = ir.emit(Op::Call(Callee::Symbol(symbol)), result, Flags::empty(), &args);
    ir.ret(Some(call));
    let site = CallSite { signature, tail: Some("tail") };
    body[call].notes = Some(Arc::new(Notes { call: Some(Box::new(site)), ..Notes::default() }));
    module.add_function(name, Signature::new(result, [Type::PTR]), Some(body));
}
