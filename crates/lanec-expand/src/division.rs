//! Division of integers of over 64 bits. It takes a loop, so each width gets a function of the module's own.

use crate::writer::{Writer, lane_bits};
use lanec_ir::{
    Attribute, BinaryOp, Block, Body, Builder, Callee, Constant, Flags, IntPredicate, Intrinsic, Linkage, Module, Op,
    Signature, SymbolId, Type, Value,
};

/// The functions made so far, each with the type that it divides.
#[derive(Default)]
pub struct Dividers(Vec<(Type, SymbolId)>);

pub fn expand(writer: &mut Writer, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
    let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
    let power = power_of_two(writer, divisor);
    let magnitude = if is_signed { writer.total(Intrinsic::Abs, dividend) } else { dividend };
    let mut quotient = match power {
        Some(power) => writer.with_number(BinaryOp::LShr, magnitude, power.into()),
        None => {
            let divisor = if is_signed { writer.total(Intrinsic::Abs, divisor) } else { divisor };
            call_divider(writer, magnitude, divisor)
        }
    };
    if is_signed {
        let signs = writer.binary(BinaryOp::Xor, dividend, divisor);
        let is_negative = writer.compare(IntPredicate::Slt, signs, 0);
        quotient = writer.negated_if(is_negative, quotient);
    }
    let multiple = match (op, power) {
        (BinaryOp::UDiv | BinaryOp::SDiv, _) => return quotient,
        (BinaryOp::URem, Some(power)) => writer.with_number(BinaryOp::Shl, quotient, power.into()),
        _ => writer.binary(BinaryOp::Mul, quotient, divisor),
    };
    writer.binary(BinaryOp::Sub, dividend, multiple)
}

fn power_of_two(writer: &Writer, value: Value) -> Option<u32> {
    let words = match writer.builder.body.constant(value)? {
        Constant::Wide(words) => &words[..],
        Constant::Bits(word) => std::slice::from_ref(word),
        _ => return None,
    };
    let first = words.iter().position(|&word| word != 0)?;
    let is_single = words.iter().map(|word| word.count_ones()).sum::<u32>() == 1;
    is_single.then(|| 64 * first as u32 + words[first].ilog2())
}

fn call_divider(writer: &mut Writer, dividend: Value, divisor: Value) -> Value {
    let ty = writer.ty(dividend);
    let known = writer.dividers.0.iter().find(|known| known.0 == ty).map(|known| known.1);
    let symbol = known.unwrap_or_else(|| {
        let symbol = add_divider(writer.module, ty);
        writer.dividers.0.push((ty, symbol));
        symbol
    });
    let call = writer.builder.emit(Op::Call(Callee::Symbol(symbol)), ty, Flags::empty(), &[dividend, divisor]);
    writer.builder.body[call].set_call_site(Signature::new(ty, [ty, ty]));
    call
}

fn add_divider(module: &mut Module, ty: Type) -> SymbolId {
    let mut body = Body::new([ty, ty]);
    write_divider(&mut Writer::new(module, &mut Dividers::default(), Builder::new(&mut body, Block(0))));
    let mut signature = Signature::new(ty, [ty, ty]);
    signature
        .attributes
        .0
        .extend([Attribute::Word("nounwind".into()), Attribute::Detailed("memory".into(), "none".into())]);
    let mut name = format!("lanec.divide.i{}", lane_bits(ty));
    while module.symbols.iter().any(|symbol| *symbol.name == name) {
        name.push('_');
    }
    let index = module.add_function(&name, signature, Some(body));
    let symbol = module.functions[index].symbol;
    module.symbols[symbol.index()].linkage = Linkage::Internal;
    symbol
}

/// Each round divides the top 64 bits of the remainder by the top 32 of the divisor, rounded up. That estimate is
/// never too large, and takes about 31 bits off the remainder.
fn write_divider(writer: &mut Writer) {
    let (dividend, divisor) = (Value(0), Value(1));
    let ty = writer.ty(dividend);
    let [short, long, test, round, done] = [(); 5].map(|()| writer.builder.body.add_block());
    let either = writer.binary(BinaryOp::Or, dividend, divisor);
    let upper = writer.with_number(BinaryOp::LShr, either, 64);
    let is_short = writer.compare(IntPredicate::Eq, upper, 0);
    writer.builder.branch(is_short, short, long);

    writer.builder.block = short;
    let words = [dividend, divisor].map(|value| writer.resized(value, Type::I64, false));
    let quotient = writer.binary(BinaryOp::UDiv, words[0], words[1]);
    let quotient = writer.resized(quotient, ty, false);
    writer.builder.ret(Some(quotient));

    writer.builder.block = long;
    let divisor_excess = writer.excess_bits(divisor, 32);
    let divisor_top = top_word(writer, divisor, divisor_excess);
    let is_cut = writer.compare(IntPredicate::Ne, divisor_excess, 0);
    let rounding = writer.resized(is_cut, Type::I64, false);
    let divisor_top = writer.binary(BinaryOp::Add, divisor_top, rounding);
    let zero = writer.number(ty, 0);
    writer.builder.jump(test);

    writer.builder.block = test;
    let [quotient, remainder] = [zero, dividend].map(|start| {
        let phi = writer.builder.phi(ty);
        writer.builder.add_incoming(phi, long, start);
        phi
    });
    let is_done = writer.builder.icmp(IntPredicate::Ult, remainder, divisor);
    writer.builder.branch(is_done, done, round);

    writer.builder.block = round;
    let excess = writer.excess_bits(remainder, 64);
    let excess = writer.intrinsic(Intrinsic::UMax, &[excess, divisor_excess]);
    let top = top_word(writer, remainder, excess);
    let digits = writer.binary(BinaryOp::UDiv, top, divisor_top);
    let one = writer.number(Type::I64, 1);
    let digits = writer.intrinsic(Intrinsic::UMax, &[digits, one]);
    let digits = writer.resized(digits, ty, false);
    let place = writer.binary(BinaryOp::Sub, excess, divisor_excess);
    let estimate = writer.shifted(BinaryOp::Shl, digits, place);
    let multiple = writer.binary(BinaryOp::Mul, estimate, divisor);
    for (phi, op, change) in [(quotient, BinaryOp::Add, estimate), (remainder, BinaryOp::Sub, multiple)] {
        let next = writer.binary(op, phi, change);
        writer.builder.add_incoming(phi, round, next);
    }
    writer.builder.jump(test);

    writer.builder.block = done;
    writer.builder.ret(Some(quotient));
}

fn top_word(writer: &mut Writer, value: Value, excess: Value) -> Value {
    let top = writer.shifted(BinaryOp::LShr, value, excess);
    writer.resized(top, Type::I64, false)
}
