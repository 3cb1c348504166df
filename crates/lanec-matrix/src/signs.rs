//! Lets a product of bytes of one signedness use a dot instruction that takes one signed and one unsigned operand.
//!
//! With its top bit flipped, a byte read with the other signedness is off by a constant: what 0x80 is when read so. A
//! second product, with a single line of those, gives what that adds to each result. Sums wrap, so this is exact.

use crate::expression::{dimensions, extended};
use crate::plan::{Grouping, Narrow};
use lanec_ir::{BinaryOp, Block, Body, Builder, CastOp, Flags, Inst, Intrinsic, Scalar, Type, Value};
use lanec_target::Target;

/// With a shorter side, the second product and the copy cost as much as is gained.
const LEAST_SIDE: u32 = 48;
const TOP_BIT: u64 = 0x80;

/// Whether the product would take more terms in each instruction if its operands differed in signedness.
pub fn gains_from_flip(body: &Body, target: &Target, product: Value) -> bool {
    let [Some((_, left)), Some((_, right))] = [0, 1].map(|side| extended(body, body[product].args[side])) else {
        return false;
    };
    let terms = |right: Narrow| Grouping::choose(target, Scalar::Int(32), [left, right]).map_or(1, Grouping::terms);
    [left.element, right.element] == [Scalar::Int(8); 2]
        && dimensions::<3>(body, product).iter().all(|&side| side >= LEAST_SIDE)
        && terms(Narrow { is_signed: !right.is_signed, ..right }) > terms(right)
}

/// Flips one operand of a product for which that gains, and which is next to go in the block.
pub fn flip(body: &mut Body, block: Block, product: Value, side: usize) {
    let [rows, depth, columns] = dimensions(body, product);
    let (bytes, narrow) = extended(body, body[product].args[side]).expect("it is a product of bytes");
    let kept = body[product].args[1 - side];
    let mut ir = Builder { at: body[product].at, body, block };
    let multiply = |ir: &mut Builder, bytes: Value, [rows, columns]: [u32; 2]| {
        let extension = if narrow.is_signed { CastOp::ZExt } else { CastOp::SExt };
        let wide = ir.cast(extension, bytes, ir.ty(bytes).with_element(Scalar::Int(32)));
        let [left, right] = if side == 0 { [wide, kept] } else { [kept, wide] };
        let sizes = [rows, depth, columns].map(|size| ir.bits(Type::I32, size.into()));
        let ty = Type::Vector(Scalar::Int(32), rows * columns);
        ir.intrinsic(Intrinsic::MatrixMultiply, ty, Flags::empty(), &[left, right, sizes[0], sizes[1], sizes[2]])
    };
    let line = ir.bits(Type::Vector(Scalar::Int(8), depth), TOP_BIT);
    let excess = multiply(&mut ir, line, if side == 0 { [1, columns] } else { [rows, 1] });
    let line_of = |element: u32| if side == 0 { element / rows } else { element % rows } as i32;
    let excess = ir.permute(excess, (0..rows * columns).map(line_of));
    let top_bits = ir.bits(ir.ty(bytes), TOP_BIT);
    let flipped = ir.binary(BinaryOp::Xor, Flags::empty(), bytes, top_bits);
    let sums = multiply(&mut ir, flipped, [rows, columns]);
    let difference = Inst::new(lanec_ir::Op::Binary(BinaryOp::Sub), ir.ty(product), &[sums, excess]);
    body[product] = Inst { at: body[product].at, ..difference };
}
