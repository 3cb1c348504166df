//! Atomic accesses of up to 64 bits. An update that the back end lacks is a loop around a compare-and-exchange.

use super::Place;
use crate::Lowering;
use crate::shape::{Kind, Parts, Shape, Values, int_register};
use lanec_ir::{self as ir, BinaryOp, Flags, Inst, Intrinsic, Ordering, Result, RmwOp};
use lanec_lir::{Atomic, Binary, Fence, IntPredicate, Op, Ty, Unary, Value};

/// The place of an atomic access, whose value travels as an integer.
#[derive(Clone, Copy)]
pub struct Cell {
    address: Value,
    shape: Shape,
    ints: Shape,
}

impl Cell {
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
    pub(crate) fn cell(&self, address: ir::Value, ty: ir::Type, align: Option<u32>) -> Result<Cell> {
        let name = || self.module.types.display(ty);
        if ty.element().is_none() || !matches!(ty.bits(), 8 | 16 | 32 | 64) {
            return self.refuse(format_args!("an atomic access to `{}`: only 8, 16, 32 and 64 bits have one", name()));
        }
        if align.is_some_and(|align| u64::from(align) < ty.bits() / 8) {
            return self.refuse(format_args!("an atomic access to `{}` that is not aligned to its size", name()));
        }
        let ints = self.registers.shape(ir::Type::int(ty.bits() as u16));
        Ok(Cell { address: self.scalar(address), shape: self.registers.shape(ty), ints })
    }

    fn to_cell(&self, cell: Cell, parts: Parts) -> Value {
        self.bitcast(parts, cell.ints)[0]
    }

    fn read_cell(&self, cell: Cell, bits: Value) -> Parts {
        self.bitcast(Parts::one(cell.ints, bits), cell.shape)
    }

    fn access(&self, cell: Cell, access: Atomic, operands: &[Value]) -> Value {
        let args: Values = [cell.address].iter().chain(operands).copied().collect();
        self.b.emit(cell.op(access), cell.ty(), &args)
    }

    pub(crate) fn atomic_load(&self, cell: Cell, ordering: Ordering) -> Parts {
        let bits = if ordering.acquires() && self.supports(cell.op(Atomic::Load), cell.ty()) {
            self.access(cell, Atomic::Load, &[])
        } else {
            self.load_piece(cell.ty(), cell.place(), cell.ints.bits / 8)
        };
        self.read_cell(cell, bits)
    }

    pub(crate) fn atomic_store(&self, cell: Cell, ordering: Ordering, value: Parts) {
        let bits = self.to_cell(cell, value);
        if ordering.releases() && self.supports(cell.op(Atomic::Store), cell.ty()) {
            self.access(cell, Atomic::Store, &[bits]);
        } else if ordering == Ordering::SeqCst {
            self.access(cell, Atomic::Exchange, &[bits]);
        } else {
            self.store_piece(cell.ty(), bits, cell.place(), cell.ints.bits / 8);
        }
    }

    pub(crate) fn fence(&self, atomic: ir::Atomic) {
        let fence = match atomic.ordering {
            _ if atomic.is_single_thread => Fence::Compiler,
            Ordering::Acquire => Fence::Acquire,
            Ordering::SeqCst => Fence::Full,
            _ => Fence::AcquireRelease,
        };
        self.b.emit(Op::Fence(fence), Ty::VOID, &[]);
    }

    /// The old value, and whether it was the expected one.
    fn compare_exchange(&self, cell: Cell, expected: Value, new: Value) -> [Value; 2] {
        let exact = |bits| self.extend_in_place(false, cell.ty(), cell.ints.bits, bits);
        let expected = exact(expected);
        let old = self.access(cell, Atomic::CompareExchange, &[new, expected]);
        [old, self.compare(IntPredicate::Eq, cell.ty(), exact(old), expected)]
    }

    pub(crate) fn compare_exchange_instruction(&self, cell: Cell, inst: &Inst) -> Values {
        let [expected, new] = [1, 2].map(|index| self.to_cell(cell, self.get(inst.args[index])));
        let [old, is_replaced] = self.compare_exchange(cell, expected, new);
        self.read_cell(cell, old).values.into_iter().chain([is_replaced]).collect()
    }

    /// Gives the old value, which is only right if it `is_wanted`.
    pub(crate) fn atomic_update(&self, cell: Cell, op: RmwOp, operand: Parts, is_wanted: bool) -> Parts {
        let (ty, bits) = (cell.ty(), self.to_cell(cell, operand.clone()));
        let simple = match op {
            RmwOp::Xchg => return self.read_cell(cell, self.access(cell, Atomic::Exchange, &[bits])),
            _ if cell.shape.is_vector => None,
            RmwOp::Add => Some((Binary::Add, bits)),
            RmwOp::Sub => Some((Binary::Add, self.b.unary(Unary::Neg, ty, bits))),
            RmwOp::And => Some((Binary::And, bits)),
            RmwOp::Or => Some((Binary::Or, bits)),
            RmwOp::Xor => Some((Binary::Xor, bits)),
            _ => None,
        };
        if let Some((op, bits)) = simple {
            let access = if is_wanted { Atomic::Fetch(op) } else { Atomic::Update(op) };
            if self.supports(cell.op(access), ty) {
                let old = self.access(cell, access, &[bits]);
                return if is_wanted { self.read_cell(cell, old) } else { self.undefined(cell.shape) };
            }
        }
        let first = self.load_piece(ty, cell.place(), cell.ints.bits / 8);
        let (again, done) = (self.add_block(), self.add_block());
        self.b.terminate(Op::Jump, &[], &[again]);
        self.b.enter(again);
        let seen = self.b.emit(Op::Phi, ty, &[first]);
        let new = self.updated(op, &self.read_cell(cell, seen), &operand);
        let [old, is_replaced] = self.compare_exchange(cell, seen, self.to_cell(cell, new));
        self.branch(is_replaced, [done, again]);
        self.b.function_mut()[seen].args.push(old);
        self.b.enter(done);
        self.read_cell(cell, old)
    }

    pub(crate) fn updated(&self, op: RmwOp, old: &Parts, operand: &Parts) -> Parts {
        let shape = old.shape;
        let plain = |op| self.each_op(op, old, operand);
        let exact = |signed, op| self.each_op(op, &self.exact(signed, old), &self.exact(signed, operand));
        let floats =
            |intrinsic| self.float_intrinsic(intrinsic, Flags::empty(), &[old.clone(), operand.clone()], shape);
        let stepped = |by| self.each_op(Binary::Add, old, &self.numbers(shape, by));
        let is_below = |old: &Parts| self.each_compare(IntPredicate::Ult, old, operand);
        debug_assert_eq!(op.is_float(), shape.kind != Kind::Int);
        match op {
            RmwOp::Xchg => operand.clone(),
            RmwOp::Add => plain(Binary::Add),
            RmwOp::Sub => plain(Binary::Sub),
            RmwOp::And => plain(Binary::And),
            RmwOp::Nand => plain(Binary::And).map(|ty, part| self.not(ty, part)),
            RmwOp::Or => plain(Binary::Or),
            RmwOp::Xor => plain(Binary::Xor),
            RmwOp::Max => exact(true, Binary::SMax),
            RmwOp::Min => exact(true, Binary::SMin),
            RmwOp::UMax => exact(false, Binary::UMax),
            RmwOp::UMin => exact(false, Binary::UMin),
            RmwOp::USubSat => exact(false, Binary::USubSat),
            RmwOp::USubCond => self.select(&is_below(old), old, &plain(Binary::Sub)),
            RmwOp::UIncWrap => self.select(&is_below(old), &stepped(1), &self.numbers(shape, 0)),
            // Zero wraps to the largest number, which is below no operand.
            RmwOp::UDecWrap => self.select(&is_below(&stepped(u64::MAX)), &stepped(u64::MAX), operand),
            RmwOp::FAdd => self.float_binary(BinaryOp::FAdd, old, operand),
            RmwOp::FSub => self.float_binary(BinaryOp::FSub, old, operand),
            RmwOp::FMax => floats(Intrinsic::MaxNum),
            RmwOp::FMin => floats(Intrinsic::MinNum),
            RmwOp::FMaximum => floats(Intrinsic::Maximum),
            RmwOp::FMinimum => floats(Intrinsic::Minimum),
            RmwOp::FMinimumNum => floats(Intrinsic::MinimumNum),
            RmwOp::FMaximumNum => floats(Intrinsic::MaximumNum),
        }
    }
}
