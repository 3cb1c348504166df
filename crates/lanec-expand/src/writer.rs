//! Writes instructions, and expands each that needs it in turn. So a rewrite may use any operation simpler than its
//! own.

use crate::division::Dividers;
use lanec_ir::{
    BinaryOp, Builder, CastOp, Compound, Constant, Flags, FloatPredicate, Inst, IntPredicate, Intrinsic, Module, Op,
    Scalar, Type, Value,
};
use rustc_hash::FxHashMap;
use std::cmp::Ordering;
use std::ops::Range;

pub fn lane_bits(ty: Type) -> u32 {
    ty.element().map_or(0, Scalar::bits)
}

pub fn lane_type(ty: Type) -> Type {
    ty.element().map_or(ty, Type::Scalar)
}

/// Integers of this width, in the shape of `ty`.
pub fn integers_like(ty: Type, bits: u32) -> Type {
    ty.with_element(Scalar::Int(bits as u16))
}

pub struct Writer<'a> {
    pub module: &'a mut Module,
    pub dividers: &'a mut Dividers,
    pub builder: Builder<'a>,
    /// The lanes of the wide vectors that this block has made or taken apart.
    pub lanes: FxHashMap<Value, Vec<Value>>,
    /// What turned out to be unsupported.
    pub refusal: Option<String>,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a mut Module, dividers: &'a mut Dividers, builder: Builder<'a>) -> Self {
        Self { module, dividers, builder, lanes: FxHashMap::default(), refusal: None }
    }

    pub fn refuse(&mut self, construct: String) -> Option<Value> {
        self.refusal.get_or_insert(construct);
        None
    }

    pub fn ty(&self, value: Value) -> Type {
        self.builder.ty(value)
    }

    pub fn inst(&self, value: Value) -> &Inst {
        &self.builder.body[value]
    }

    pub fn emit(&mut self, op: Op, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let inst = Inst { flags, ..Inst::new(op, ty, args) };
        self.expanded(&inst).unwrap_or_else(|| self.builder.emit(inst.op, ty, flags, args))
    }

    /// An altered copy of an instruction, with its notes. Those of a call would have the old types.
    pub fn emit_copy(&mut self, mut inst: Inst) -> Value {
        if inst.call_site().is_some() {
            inst.notes = None;
        }
        self.expanded(&inst).unwrap_or_else(|| {
            let value = self.builder.body.add(inst);
            self.builder.body[self.builder.block].insts.push(value);
            value
        })
    }

    pub fn plain(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit(op, ty, Flags::empty(), args)
    }

    /// This number in every lane. A negative one is extended to any width.
    pub fn number(&mut self, ty: Type, number: i64) -> Value {
        let bits = lane_bits(ty);
        if bits <= 64 {
            return self.builder.bits(ty, number as u64);
        }
        let mut words = vec![(number >> 63) as u64; bits.div_ceil(64) as usize];
        words[0] = number as u64;
        words[(bits as usize - 1) / 64] &= u64::MAX >> (bits.wrapping_neg() % 64);
        let scalar = Constant::Wide(words.into());
        let all = if ty.is_vector() { Constant::Members(vec![scalar; ty.lanes() as usize].into()) } else { scalar };
        self.builder.body.add_constant(ty, all)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.plain(Op::Binary(op), self.ty(left), &[left, right])
    }

    pub fn with_number(&mut self, op: BinaryOp, left: Value, number: i64) -> Value {
        let right = self.number(self.ty(left), number);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, number: i64) -> Value {
        let right = self.number(self.ty(left), number);
        self.plain(Op::ICmp(predicate), integers_like(self.ty(left), 1), &[left, right])
    }

    pub fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.plain(Op::FCmp(predicate), integers_like(self.ty(left), 1), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.plain(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn negated_if(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.number(self.ty(value), 0);
        let negated = self.binary(BinaryOp::Sub, zero, value);
        self.select(condition, negated, value)
    }

    /// An intrinsic that gives the type of its first argument.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.plain(Op::Intrinsic(intrinsic), self.ty(args[0]), args)
    }

    /// `ctlz`, `cttz` or `abs`, defined for every number.
    pub fn total(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let never_poison = self.number(Type::I1, 0);
        self.intrinsic(intrinsic, &[value, never_poison])
    }

    /// How many low bits must go, for an unsigned number to fit in `kept` bits. It is an `i32`.
    pub fn excess_bits(&mut self, value: Value, kept: u32) -> Value {
        let ty = self.ty(value);
        let zeros = self.total(Intrinsic::Ctlz, value);
        let zeros = self.resized(zeros, integers_like(ty, 32), false);
        let most = self.number(self.ty(zeros), lane_bits(ty).saturating_sub(kept).into());
        self.intrinsic(Intrinsic::USubSat, &[most, zeros])
    }

    /// By a count of any width.
    pub fn shifted(&mut self, op: BinaryOp, value: Value, count: Value) -> Value {
        let count = self.resized(count, self.ty(value), false);
        self.binary(op, value, count)
    }

    /// A right shift that sets the lowest bit if it drops any, so that a later rounding sees that they were there.
    pub fn shifted_to_odd(&mut self, value: Value, count: Value) -> Value {
        let kept = self.shifted(BinaryOp::LShr, value, count);
        let restored = self.shifted(BinaryOp::Shl, kept, count);
        let is_inexact = self.plain(Op::ICmp(IntPredicate::Ne), integers_like(self.ty(value), 1), &[restored, value]);
        let sticky = self.resized(is_inexact, self.ty(value), false);
        self.binary(BinaryOp::Or, kept, sticky)
    }

    pub fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        if self.ty(value) == to { value } else { self.plain(Op::Cast(op), to, &[value]) }
    }

    /// Looks through an earlier bitcast, and is never expanded.
    pub fn bitcast(&mut self, mut value: Value, to: Type) -> Value {
        if self.inst(value).op == Op::Cast(CastOp::Bitcast) && self.ty(self.inst(value).args[0]) == to {
            value = self.inst(value).args[0];
        }
        if self.ty(value) == to { value } else { self.builder.cast(CastOp::Bitcast, value, to) }
    }

    pub fn resized(&mut self, value: Value, to: Type, is_signed: bool) -> Value {
        match lane_bits(to).cmp(&lane_bits(self.ty(value))) {
            Ordering::Equal => value,
            Ordering::Less => self.cast(CastOp::Trunc, value, to),
            Ordering::Greater => self.cast(if is_signed { CastOp::SExt } else { CastOp::ZExt }, value, to),
        }
    }

    pub fn extract(&mut self, vector: Value, lane: u32) -> Value {
        let index = self.number(Type::I64, lane.into());
        self.plain(Op::ExtractElement, lane_type(self.ty(vector)), &[vector, index])
    }

    pub fn shuffle(&mut self, first: Value, second: Value, mask: impl IntoIterator<Item = u32>) -> Value {
        let mask: Box<[i32]> = mask.into_iter().map(|lane| lane as i32).collect();
        let ty = Type::Vector(self.ty(first).element().expect("a vector"), mask.len() as u32);
        self.plain(Op::Shuffle(mask), ty, &[first, second])
    }

    pub fn permute(&mut self, vector: Value, mask: impl IntoIterator<Item = u32>) -> Value {
        let unused = self.builder.poison(self.ty(vector));
        self.shuffle(vector, unused, mask)
    }

    pub fn slice(&mut self, vector: Value, lanes: Range<u32>) -> Value {
        if lanes == (0..self.ty(vector).lanes()) { vector } else { self.permute(vector, lanes) }
    }

    pub fn struct_type(&mut self, fields: &[Type]) -> Type {
        self.module.types.intern(Compound::Struct { name: None, fields: fields.into(), packed: false })
    }

    pub fn member(&mut self, aggregate: Value, index: u32) -> Value {
        let ty = self.module.types.member_at(self.ty(aggregate), &[index]).expect("a member");
        self.builder.emit(Op::ExtractValue([index].into()), ty, Flags::empty(), &[aggregate])
    }

    pub fn aggregate(&mut self, ty: Type, members: &[Value]) -> Value {
        let mut whole = self.builder.poison(ty);
        for (index, &member) in (0..).zip(members) {
            whole = self.builder.emit(Op::InsertValue([index].into()), ty, Flags::empty(), &[whole, member]);
        }
        whole
    }
}
