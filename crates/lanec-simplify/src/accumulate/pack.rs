//! Packs repeats of one expression, on neighbouring memory, into the same expression on longer vectors.

use super::Values;
use crate::edit::lane_bits;
use lanec_ir::{Access, BinaryOp, Block, Builder, CastOp, Constant, Flags, Module, Op, Type, Value};
use lanec_loops::alias::constant_offset;

/// How many operations the packed expressions of one reduction may have.
const MAX_OPERATIONS: u32 = 256;

pub struct Packer<'a> {
    pub module: &'a mut Module,
    /// At the end of the loop's block.
    pub builder: Builder<'a>,
    homes: &'a [Block],
    packed: Vec<(Values, Value)>,
    visits: u32,
    /// The size of the shortest load that [`Packer::can_pack`] has met.
    pub shortest_load_bits: u64,
}

impl<'a> Packer<'a> {
    pub fn new(module: &'a mut Module, builder: Builder<'a>, homes: &'a [Block]) -> Self {
        Self { module, builder, homes, packed: Vec::new(), visits: 0, shortest_load_bits: u64::MAX }
    }

    fn operands(&self, row: &[Value], index: usize) -> Values {
        row.iter().map(|&value| self.builder.body[value].args[index]).collect()
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.homes[value.index()] != self.builder.block
    }

    fn base_and_offset(&self, load: Value) -> (Value, i64) {
        let (mut base, mut offset) = (self.builder.body[load].args[0], 0i64);
        while let Some(step) = constant_offset(self.module, self.builder.body, base) {
            (base, offset) = (self.builder.body[base].args[0], offset.wrapping_add(step));
        }
        (base, offset)
    }

    /// Nothing in the block may write memory.
    pub fn can_pack(&mut self, row: &[Value]) -> bool {
        use {BinaryOp::*, CastOp::*};
        self.visits += 1;
        let body = &*self.builder.body;
        let first = &body[row[0]];
        if row.iter().all(|&value| value == row[0]) {
            return self.is_invariant(row[0]);
        }
        let is_alike =
            |&value: &Value| body[value].op == first.op && body[value].ty == first.ty && !self.is_invariant(value);
        if self.visits > MAX_OPERATIONS || !first.ty.is_vector() || !row.iter().all(is_alike) {
            return false;
        }
        match first.op {
            Op::Load(access) => {
                self.shortest_load_bits = self.shortest_load_bits.min(first.ty.bits());
                let ((base, start), bytes) = (self.base_and_offset(row[0]), first.ty.bits() as i64 / 8);
                let follows = |(place, &load)| self.base_and_offset(load) == (base, start.wrapping_add(place * bytes));
                return !access.volatile
                    && matches!(lane_bits(first.ty), 8 | 16 | 32 | 64)
                    && (0..).zip(row).all(follows);
            }
            Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr) | Op::ICmp(_) | Op::FCmp(_) => {}
            Op::Cast(ZExt | SExt | Trunc) | Op::Select => {}
            Op::Intrinsic(intrinsic) if intrinsic.is_lanewise() && !first.ty.is_float() => {}
            _ => return false,
        }
        let has_same_types =
            |&value: &Value| body[value].args.iter().zip(&first.args).all(|(&a, &b)| body[a].ty == body[b].ty);
        row.iter().all(has_same_types) && (0..first.args.len()).all(|index| self.can_pack(&self.operands(row, index)))
    }

    /// For a row that [`Packer::can_pack`] accepts.
    pub fn pack(&mut self, row: &[Value]) -> Value {
        let Type::Vector(element, lanes) = self.builder.ty(row[0]) else { return row[0] };
        if let Some(known) = self.packed.iter().find(|known| *known.0 == *row) {
            return known.1;
        }
        let ty = Type::Vector(element, lanes * row.len() as u32);
        let first = &self.builder.body[row[0]];
        let packed = match first.op.clone() {
            Op::Constant(Constant::Bits(bits)) => self.builder.bits(ty, bits),
            _ if self.is_invariant(row[0]) => {
                self.builder.permute(row[0], (0..ty.lanes()).map(|at| (at % lanes) as i32))
            }
            Op::Load(_) => self.builder.load(ty, first.args[0], Access::aligned(1)),
            op => {
                let args: Values = (0..first.args.len()).map(|index| self.pack(&self.operands(row, index))).collect();
                self.builder.emit(op, ty, Flags::empty(), &args)
            }
        };
        self.packed.push((row.into(), packed));
        packed
    }
}
