//! Atomic accesses of up to 64 bits. An update that the back end lacks is a loop around a compare-and-exchange.

use super::Place;
use crate::Lowering;
use crate::ops::Atomics;
use crate::shape::{Kind, Parts, Shape, Values, int_register};
use lanec_ir::{self as ir, BinaryOp, Flags, Inst, Intrinsic, Ordering, Result, RmwOp};
use lanec_lir::{Atomic, Binary, Fence, IntPredicate, Op, Ty, Unary, Value};

/// The place of an atomic access, whose value travels as an integer.
#[derive(Clone, Copy)]
pub struct AtomicPlace {
    address: Value,
    shape: Shape,
    ints: Shape,
}

impl AtomicPlace {
    fn ty(&self) -> Ty {
        int_register(self.ints.bits)
    }

    fn op(&self, access: Atomic) -> Op {
        Op::Atomic { access, bytes: (self.ints.bits / 8) as u8 }
    }

    fn place(&self) -> Place {
        Place { volatile: true, ..Place::new(self.address) }
    }
}

impl Lowering<'_> {
    pub(crate) fn cell(&self, address: ir::Value, ty: ir::Type, align: Option<u32>) -> Result<AtomicPlace> {
        let name = || self.module.types.display(ty);
        if ty.element().is_none() || !matches!(ty.bits(), 8 | 16 | 32 | 64) {
            return self
                .ops
                .refuse(format_args!("an atomic access to `{}`: only 8, 16, 32 and 64 bits have one", name()));
        }
        if align.is_some_and(|align| u64::from(align) < ty.bits() / 8) {
            return self.ops.refuse(format_args!("an atomic access to `{}` that is not aligned to its size", name()));
        }
        let ints = self.ops.registers.shape(ir::Type::int(ty.bits() as u16));
        Ok(AtomicPlace { address: self.scalar(address), shape: self.ops.registers.shape(ty), ints })
    }

    pub(crate) fn compare_exchange_instruction(&self, cell: AtomicPlace, inst: &Inst) -> Values {
        let [expected, new] = [1, 2].map(|index| self.ops.atomics().cell_bits(cell, self.get(inst.args[index])));
        let [old, is_replaced] = self.ops.atomics().compare_exchange(cell, expected, new);
        self.ops.atomics().read_cell(cell, old).values.into_iter().chain([is_replaced]).collect()
    }
}

impl Atomics<'_> {
    fn cell_bits(&self, cell: AtomicPlace, parts: Parts) -> Value {
        self.ops.bitcast(parts, cell.ints)[0]
    }

    fn read_cell(&self, cell: AtomicPlace, bits: Value) -> Parts {
        self.ops.bitcast(Parts::one(cell.ints, bits), cell.shape)
    }

    fn access(&self, cell: AtomicPlace, access: Atomic, operands: &[Value]) -> Value {
        let args: Values = [cell.address].iter().chain(operands).copied().collect();
        self.ops.b.emit(cell.op(access), cell.ty(), &args)
    }

    pub(crate) fn atomic_load(&self, cell: AtomicPlace, ordering: Ordering) -> Parts {
        let bits = if ordering.acquires() && self.ops.supports(cell.op(Atomic::Load), cell.ty()) {
            self.access(cell, Atomic::Load, &[])
        } else {
            self.ops.memory().load_piece(cell.ty(), cell.place(), cell.ints.bits / 8)
        };
        self.read_cell(cell, bits)
    }

    pub(crate) fn atomic_store(&self, cell: AtomicPlace, ordering: Ordering, value: Parts) {
        let bits = self.cell_bits(cell, value);
        if ordering.releases() && self.ops.supports(cell.op(Atomic::Store), cell.ty()) {
            self.access(cell, Atomic::Store, &[bits]);
        } else if ordering == Ordering::SeqCst {
            self.access(cell, Atomic::Exchange, &[bits]);
        } else {
            self.ops.memory().store_piece(cell.ty(), bits, cell.place(), cell.ints.bits / 8);
        }
    }

    pub(crate) fn fence(&self, atomic: ir::Atomic) {
        let fence = match atomic.ordering {
            _ if atomic.is_single_thread => Fence::Compiler,
            Ordering::Acquire => Fence::Acquire,
            Ordering::SeqCst => Fence::Full,
            _ => Fence::AcquireRelease,
        };
        self.ops.b.emit(Op::Fence(fence), Ty::VOID, &[]);
    }

    /// The old value, and whether it was the expected one.
    fn compare_exchange(&self, cell: AtomicPlace, expected: Value, new: Value) -> [Value; 2] {
        let exact = |bits| self.ops.extend_in_place(false, cell.ty(), cell.ints.bits, bits);
        let expected = exact(expected);
        let old = self.access(cell, Atomic::CompareExchange, &[new, expected]);
        [old, self.ops.compare(IntPredicate::Eq, cell.ty(), exact(old), expected)]
    }

    /// Gives the old value, which is only right if it `is_wanted`.
    pub(crate) fn atomic_update(&self, cell: AtomicPlace, op: RmwOp, operand: Parts, is_wanted: bool) -> Parts {
        let (ty, bits) = (cell.ty(), self.cell_bits(cell, operand.clone()));
        let simple = match op {
            RmwOp::Xchg => return self.read_cell(cell, self.access(cell, Atomic::Exchange, &[bits])),
            _ if cell.shape.is_vector => None,
            RmwOp::Add => Some((Binary::Add, bits)),
            RmwOp::Sub => Some((Binary::Add, self.ops.b.unary(Unary::Neg, ty, bits))),
            RmwOp::And => Some((Binary::And, bits)),
            RmwOp::Or => Some((Binary::Or, bits)),
            RmwOp::Xor => Some((Binary::Xor, bits)),
            _ => None,
        };
        if let Some((op, bits)) = simple {
            let access = if is_wanted { Atomic::Fetch(op) } else { Atomic::Update(op) };
            if self.ops.supports(cell.op(access), ty) {
                let old = self.access(cell, access, &[bits]);
                return if is_wanted { self.read_cell(cell, old) } else { self.ops.undefined(cell.shape) };
            }
        }
        let first = self.ops.memory().load_piece(ty, cell.place(), cell.ints.bits / 8);
        let (again, done) = (self.ops.add_block(), self.ops.add_block());
        self.ops.b.terminate(Op::Jump, &[], &[again]);
        self.ops.b.enter(again);
        let seen = self.ops.b.emit(Op::Phi, ty, &[first]);
        let new = self.updated(op, &self.read_cell(cell, seen), &operand);
        let [old, is_replaced] = self.compare_exchange(cell, seen, self.cell_bits(cell, new));
        self.ops.branch(is_replaced, [done, again]);
        self.ops.b.function_mut()[seen].args.push(old);
        self.ops.b.enter(done);
        self.read_cell(cell, old)
    }

    pub(crate) fn updated(&self, op: RmwOp, old: &Parts, operand: &Parts) -> Parts {
        let shape = old.shape;
        let plain = |op| self.ops.each_op(op, old, operand);
        let exact = |signed, op| self.ops.each_op(op, &self.ops.exact(signed, old), &self.ops.exact(signed, operand));
        let floats = |intrinsic| {
            self.ops.floats().float_intrinsic(intrinsic, Flags::empty(), &[old.clone(), operand.clone()], shape)
        };
        let stepped = |by| self.ops.each_op(Binary::Add, old, &self.ops.numbers(shape, by));
        let is_below = |old: &Parts| self.ops.each_compare(IntPredicate::Ult, old, operand);
        debug_assert_eq!(op.is_float(), shape.kind != Kind::Int);
        match op {
            RmwOp::Xchg => operand.clone(),
            RmwOp::Add => plain(Binary::Add),
            RmwOp::Sub => plain(Binary::Sub),
            RmwOp::And => plain(Binary::And),
            RmwOp::Nand => plain(Binary::And).map(|ty, part| self.ops.not(ty, part)),
            RmwOp::Or => plain(Binary::Or),
            RmwOp::Xor => plain(Binary::Xor),
            RmwOp::Max => exact(true, Binary::SMax),
            RmwOp::Min => exact(true, Binary::SMin),
            RmwOp::UMax => exact(false, Binary::UMax),
            RmwOp::UMin => exact(false, Binary::UMin),
            RmwOp::USubSat => exact(false, Binary::USubSat),
            RmwOp::USubCond => self.ops.select(&is_below(old), old, &plain(Binary::Sub)),
            RmwOp::UIncWrap => self.ops.select(&is_below(old), &stepped(1), &self.ops.numbers(shape, 0)),
            // Zero wraps to the largest number, which is below no operand.
            RmwOp::UDecWrap => self.ops.select(&is_below(&stepped(u64::MAX)), &stepped(u64::MAX), operand),
            RmwOp::FAdd => self.ops.floats().float_binary(BinaryOp::FAdd, old, operand),
            RmwOp::FSub => self.ops.floats().float_binary(BinaryOp::FSub, old, operand),
            RmwOp::FMax => floats(Intrinsic::MaxNum),
            RmwOp::FMin => floats(Intrinsic::MinNum),
            RmwOp::FMaximum => floats(Intrinsic::Maximum),
            RmwOp::FMinimum => floats(Intrinsic::Minimum),
            RmwOp::FMinimumNum => floats(Intrinsic::MinimumNum),
            RmwOp::FMaximumNum => floats(Intrinsic::MaximumNum),
        }
    }
}
