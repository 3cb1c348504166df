//! The instructions that the pass writes. Where all operands are constants the result is one too, as in LLVM.

use crate::editor::Editor;
use crate::fold;
use lanec_ir::{
    Attribute, BinaryOp, Block, CallSite, Constant, ConstantExpr, Flags, Inst, IntPredicate, Intrinsic, Op, Result,
    Scalar, Signature, Type, Value,
};

impl Editor {
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    pub fn element(&self, value: Value) -> Scalar {
        self.ty(value).element().expect("a scalar or a vector")
    }

    pub fn number(&mut self, ty: Type, bits: u64) -> Result<Value> {
        self.constant(ty, Constant::Bits(bits))
    }

    pub fn poison(&mut self, ty: Type) -> Result<Value> {
        self.constant(ty, Constant::Poison)
    }

    /// The number that changes nothing in a sum with these flags.
    pub fn empty_sum(&mut self, ty: Type, flags: Flags) -> Result<Value> {
        let constant = match ty.element().filter(|element| element.is_float() && !flags.contains(Flags::NSZ)) {
            None => Constant::Bits(0),
            Some(Scalar::PpcFp128) => Constant::Wide([1 << 63, 0].into()),
            Some(element) if element.bits() > 64 => Constant::Wide([0, 1 << (element.bits() - 65)].into()),
            Some(element) => Constant::Bits(1 << (element.bits() - 1)),
        };
        self.constant(ty, constant)
    }

    pub fn op(&mut self, op: Op, ty: Type, flags: Flags, args: &[Value], name: &str) -> Result<Value> {
        let flags = if ty.is_float() { flags } else { flags - Flags::FAST };
        match fold::fold(&self.body, &op, ty, args) {
            Some(constant) => self.constant(ty, constant),
            None => self.emit(Inst { flags, ..Inst::new(op, ty, args) }, name),
        }
    }

    pub fn plain(&mut self, op: Op, ty: Type, args: &[Value], name: &str) -> Result<Value> {
        self.op(op, ty, Flags::empty(), args, name)
    }

    pub fn binary(&mut self, op: BinaryOp, flags: Flags, args: [Value; 2], name: &str) -> Result<Value> {
        self.op(Op::Binary(op), self.ty(args[0]), flags, &args, name)
    }

    /// `add` or `fadd`.
    pub fn sum(&mut self, flags: Flags, args: [Value; 2], name: &str) -> Result<Value> {
        self.binary(if self.ty(args[0]).is_float() { BinaryOp::FAdd } else { BinaryOp::Add }, flags, args, name)
    }

    /// `mul` or `fmul`.
    pub fn product(&mut self, flags: Flags, args: [Value; 2], name: &str) -> Result<Value> {
        self.binary(if self.ty(args[0]).is_float() { BinaryOp::FMul } else { BinaryOp::Mul }, flags, args, name)
    }

    pub fn compare(&mut self, predicate: IntPredicate, args: [Value; 2], name: &str) -> Result<Value> {
        self.plain(Op::ICmp(predicate), Type::I1, &args, name)
    }

    pub fn extract(&mut self, vector: Value, lane: u32) -> Result<Value> {
        let lane = self.number(Type::I64, lane.into())?;
        self.plain(Op::ExtractElement, Type::Scalar(self.element(vector)), &[vector, lane], "")
    }

    pub fn insert_lane(&mut self, vector: Value, scalar: Value, lane: u32, name: &str) -> Result<Value> {
        let lane = self.number(Type::I64, lane.into())?;
        self.plain(Op::InsertElement, self.ty(vector), &[vector, scalar, lane], name)
    }

    pub fn shuffle(&mut self, args: [Value; 2], mask: impl Iterator<Item = i32>, name: &str) -> Result<Value> {
        let mask: Box<[i32]> = mask.collect();
        let ty = Type::Vector(self.element(args[0]), mask.len() as u32);
        self.plain(Op::Shuffle(mask), ty, &args, name)
    }

    fn permute(&mut self, vector: Value, mask: impl Iterator<Item = i32>, name: &str) -> Result<Value> {
        let unused = self.poison(self.ty(vector))?;
        self.shuffle([vector, unused], mask, name)
    }

    pub fn slice(&mut self, vector: Value, start: u32, length: u32, name: &str) -> Result<Value> {
        self.permute(vector, start as i32..(start + length) as i32, name)
    }

    /// Adds poison lanes, up to this many in all.
    pub fn pad(&mut self, vector: Value, lanes: u32) -> Result<Value> {
        let known = self.ty(vector).lanes() as i32;
        self.permute(vector, (0..lanes as i32).map(|lane| if lane < known { lane } else { -1 }), "")
    }

    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Result<Value> {
        let empty = self.poison(Type::Vector(self.element(scalar), lanes))?;
        let first = self.insert_lane(empty, scalar, 0, "splat.splatinsert")?;
        self.permute(first, (0..lanes).map(|_| 0), "splat.splat")
    }

    /// Joins vectors pairwise. Only the last may be shorter than the others.
    pub fn concatenate(&mut self, mut vectors: Vec<Value>) -> Result<Value> {
        while vectors.len() > 1 {
            let joined = vectors.chunks(2).map(|pair| {
                let &[first, second] = pair else { return Ok(pair[0]) };
                let long = self.ty(first).lanes();
                let short = self.ty(second).lanes();
                let second = if short < long { self.pad(second, long)? } else { second };
                self.shuffle([first, second], 0..(long + short) as i32, "")
            });
            vectors = joined.collect::<Result<_>>()?;
        }
        Ok(vectors[0])
    }

    pub fn element_address(&mut self, element: Scalar, base: Value, index: Value, name: &str) -> Result<Value> {
        let op = Op::Gep(Type::Scalar(element));
        let ty = self.ty(base);
        match (self.body.constant(base), self.body.constant(index)) {
            (Some(_), Some(Constant::Bits(0))) => Ok(base),
            (Some(address), Some(offset)) => {
                let args = [(ty, address.clone()), (self.ty(index), offset.clone())].into();
                self.constant(ty, Constant::Expr(Box::new(ConstantExpr { op, flags: Flags::empty(), args })))
            }
            _ => self.plain(op, ty, &[base, index], name),
        }
    }

    /// A matrix intrinsic, whose last arguments are its dimensions.
    pub fn matrix_call(
        &mut self,
        call: Intrinsic,
        ty: Type,
        args: &[Value],
        sizes: &[u32],
        name: &str,
    ) -> Result<Value> {
        let mut args = args.to_vec();
        for &size in sizes {
            args.push(self.number(Type::I32, size.into())?);
        }
        self.plain(Op::Intrinsic(call), ty, &args, name)
    }

    /// Each address comes with its alignment.
    pub fn copy_memory(&mut self, to: (Value, u32), from: (Value, u32), bytes: u64) -> Result<()> {
        let args = [to.0, from.0, self.number(Type::I64, bytes)?, self.number(Type::I1, 0)?];
        let mut signature = Signature::new(Type::Void, args.map(|arg| self.ty(arg)));
        for (param, align) in signature.params.iter_mut().zip([to.1, from.1]) {
            param.1.0.push(Attribute::Number("align".into(), align.into()));
        }
        let mut inst = Inst::new(Op::Intrinsic(Intrinsic::MemCpy), Type::Void, &args);
        inst.notes_mut().call = Some(Box::new(CallSite { signature, tail: None }));
        self.emit(inst, "").map(drop)
    }

    pub fn phi(&mut self, incoming: &[(Block, Value)], name: &str) -> Result<Value> {
        let (blocks, values): (Vec<_>, Vec<_>) = incoming.iter().copied().unzip();
        self.plain(Op::Phi(blocks), self.ty(values[0]), &values, name)
    }

    /// Jumps to a new block, and starts it.
    pub fn fall_into(&mut self, block: Block) -> Result<()> {
        self.plain(Op::Jump(block), Type::Void, &[], "")?;
        self.start(block);
        Ok(())
    }

    pub fn branch(&mut self, condition: Value, blocks: [Block; 2]) -> Result<Value> {
        self.plain(Op::Branch(blocks), Type::Void, &[condition], "")
    }
}
