//! Appends instructions to a block. It folds nothing and checks nothing.

use crate::bits::low_bits;
use crate::{
    Access, BinaryOp, Block, Body, CastOp, Constant, Flags, Inst, IntPredicate, Intrinsic, Op, Position, Scalar, Type,
    Value,
};

pub struct Builder<'a> {
    pub body: &'a mut Body,
    pub block: Block,
    /// The place that new instructions report in errors.
    pub at: Position,
}

impl<'a> Builder<'a> {
    pub fn new(body: &'a mut Body, block: Block) -> Self {
        Self { body, block, at: Position::NONE }
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.body[value].ty
    }

    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let value = self.body.add(Inst { op, ty, flags, args: crate::argument_list(args), at: self.at, notes: None });
        self.body[self.block].insts.push(value);
        value
    }

    #[inline]
    fn plain(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit(op, ty, Flags::empty(), args)
    }

    /// A scalar, or a vector with these bits in each lane. Bits past the lane's width are dropped.
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        let width = ty.element().map_or(64, |element| element.bits().min(64));
        self.body.add_constant(ty, Constant::Bits(bits & low_bits(width)))
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.body.add_constant(ty, Constant::Poison)
    }

    pub fn binary(&mut self, op: BinaryOp, flags: Flags, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(left), flags, &[left, right])
    }

    pub fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        self.plain(Op::Cast(op), to, &[value])
    }

    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.plain(Op::ICmp(predicate), self.ty(left).with_element(Scalar::Int(1)), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.plain(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, flags: Flags, args: &[Value]) -> Value {
        self.emit(Op::Intrinsic(intrinsic), ty, flags, args)
    }

    fn element(&self, value: Value) -> Scalar {
        self.ty(value).element().expect("a scalar or a vector")
    }

    pub fn extract(&mut self, vector: Value, lane: u32) -> Value {
        let index = self.bits(Type::I64, lane.into());
        self.plain(Op::ExtractElement, Type::Scalar(self.element(vector)), &[vector, index])
    }

    pub fn insert(&mut self, vector: Value, scalar: Value, lane: u32) -> Value {
        let index = self.bits(Type::I64, lane.into());
        self.plain(Op::InsertElement, self.ty(vector), &[vector, scalar, index])
    }

    pub fn shuffle(&mut self, first: Value, second: Value, mask: impl IntoIterator<Item = i32>) -> Value {
        let mask: Box<[i32]> = mask.into_iter().collect();
        let ty = Type::Vector(self.element(first), mask.len() as u32);
        self.plain(Op::Shuffle(mask), ty, &[first, second])
    }

    /// A shuffle of one vector.
    pub fn permute(&mut self, vector: Value, mask: impl IntoIterator<Item = i32>) -> Value {
        let unused = self.poison(self.ty(vector));
        self.shuffle(vector, unused, mask)
    }

    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        self.plain(Op::Splat, Type::Vector(self.element(scalar), lanes), &[scalar])
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.plain(Op::Load(access), ty, &[address])
    }

    pub fn store(&mut self, value: Value, address: Value, access: Access) -> Value {
        self.plain(Op::Store(access), Type::Void, &[value, address])
    }

    /// An address plus a number of bytes.
    pub fn advance(&mut self, address: Value, bytes: Value) -> Value {
        self.plain(Op::Gep(Type::I8), self.ty(address), &[address, bytes])
    }

    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return address;
        }
        let bytes = self.bits(Type::I64, bytes as u64);
        self.advance(address, bytes)
    }

    /// A phi with no incoming values yet.
    pub fn phi(&mut self, ty: Type) -> Value {
        self.plain(Op::Phi(Vec::new()), ty, &[])
    }

    pub fn add_incoming(&mut self, phi: Value, from: Block, value: Value) {
        let Inst { op: Op::Phi(blocks), args, .. } = &mut self.body[phi] else { unreachable!("not a phi") };
        blocks.push(from);
        args.push(value);
    }

    pub fn jump(&mut self, to: Block) {
        self.plain(Op::Jump(to), Type::Void, &[]);
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.plain(Op::Branch([if_true, if_false]), Type::Void, &[condition]);
    }

    pub fn ret(&mut self, value: Option<Value>) {
        self.plain(Op::Return, Type::Void, value.as_slice());
    }
}
