//! Writes the IR that every kernel needs: counted loops, address arithmetic and temporaries.

use crate::data::{Backing, Matrix, Offset, element_bytes, register_lanes};
use crate::plan::Stripes;
use lanec_ir::{BinaryOp, Block, Builder, CastOp, Flags, Inst, IntPredicate, Op, Scalar, Type, Value};
use lanec_target::Target;
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeSet, BinaryHeap};

#[derive(Clone, Copy, PartialEq)]
enum Computation {
    Scaled(Value, i64),
    Product(Value, Value),
    Advanced(Value, Value),
}

pub struct Emitter<'a> {
    pub ir: Builder<'a>,
    pub target: &'a Target,
    /// The temporaries' allocas, which no block lists yet.
    pub allocas: Vec<Value>,
    /// Temporaries by size.
    free: BTreeSet<(u64, Value)>,
    /// Temporaries by the last time at which they are read.
    taken: BinaryHeap<Reverse<(u32, u64, Value)>>,
    arithmetic: Vec<(Computation, Value)>,
    poison: Vec<(Type, Value)>,
}

impl<'a> Emitter<'a> {
    pub fn new(ir: Builder<'a>, target: &'a Target) -> Self {
        let (free, taken) = Default::default();
        Self { ir, target, allocas: Vec::new(), free, taken, arithmetic: Vec::new(), poison: Vec::new() }
    }

    /// How many such elements a register holds.
    pub fn lanes(&self, element: Scalar) -> u32 {
        register_lanes(self.target, element)
    }

    /// A matrix on the stack that lasts until the given time of the function's timeline.
    pub fn temporary(&mut self, element: Scalar, (rows, columns): (u32, u32), until: u32) -> Matrix {
        let needed = u64::from(rows) * u64::from(columns) * u64::from(element_bytes(element));
        let (bytes, address) = self
            .free
            .range((needed, Value::new(0))..)
            .next()
            .copied()
            .unwrap_or_else(|| (needed, self.allocate(needed)));
        self.free.remove(&(bytes, address));
        self.taken.push(Reverse((until, bytes, address)));
        Matrix::dense(Backing::Memory(address), element, rows, columns)
    }

    /// A matrix on the stack whose bytes are never used for another.
    pub fn permanent(&mut self, element: Scalar, (rows, columns): (u32, u32)) -> Matrix {
        let address = self.allocate(u64::from(rows * columns) * u64::from(element_bytes(element)));
        Matrix::dense(Backing::Memory(address), element, rows, columns)
    }

    fn allocate(&mut self, bytes: u64) -> Value {
        let count = self.ir.bits(Type::I64, bytes);
        let op = Op::Alloca { allocated: Type::I8, align: Some(self.target.vector_bytes()) };
        let address = self.ir.body.add(Inst { at: self.ir.at, ..Inst::new(op, Type::PTR, &[count]) });
        self.allocas.push(address);
        address
    }

    /// A temporary that lasts until the next [`Emitter::advance_time`].
    pub fn scratch(&mut self, element: Scalar, shape: (u32, u32)) -> Matrix {
        self.temporary(element, shape, 0)
    }

    /// Frees the temporaries that are last read before this time.
    pub fn advance_time(&mut self, now: u32) {
        while let Some(&Reverse((_, bytes, address))) = self.taken.peek().filter(|next| next.0.0 < now) {
            self.taken.pop();
            self.free.insert((bytes, address));
        }
        self.forget_arithmetic();
    }

    /// Stops the reuse of address arithmetic, which would otherwise hold registers for long.
    pub fn forget_arithmetic(&mut self) {
        self.arithmetic.clear();
    }

    fn once(&mut self, key: Computation, emit: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(known) = self.arithmetic.iter().rev().take(64).find(|known| known.0 == key) {
            return known.1;
        }
        let value = emit(self);
        self.arithmetic.push((key, value));
        value
    }

    /// An unsigned integer times a constant, as an `i64`.
    pub fn scaled(&mut self, count: Value, factor: i64) -> Value {
        self.once(Computation::Scaled(count, factor), |out| {
            if factor == 1 {
                return match out.ir.ty(count).bits().cmp(&64) {
                    Ordering::Less => out.ir.cast(CastOp::ZExt, count, Type::I64),
                    Ordering::Equal => count,
                    Ordering::Greater => out.ir.cast(CastOp::Trunc, count, Type::I64),
                };
            }
            let (count, factor) = (out.scaled(count, 1), factor as u64);
            let (op, bits) =
                if factor.is_power_of_two() { (BinaryOp::Shl, factor.ilog2().into()) } else { (BinaryOp::Mul, factor) };
            let constant = out.ir.bits(Type::I64, bits);
            out.ir.binary(op, Flags::empty(), count, constant)
        })
    }

    /// `index * stride * factor`
    pub fn scaled_by(&mut self, index: Value, stride: Value, factor: i64) -> Value {
        let bytes = self.scaled(stride, factor);
        self.once(Computation::Product(index, bytes), |out| out.ir.binary(BinaryOp::Mul, Flags::empty(), index, bytes))
    }

    pub fn advanced(&mut self, address: Value, bytes: Value) -> Value {
        self.once(Computation::Advanced(address, bytes), |out| out.ir.advance(address, bytes))
    }

    fn poison(&mut self, ty: Type) -> Value {
        if let Some(known) = self.poison.iter().rev().take(8).find(|known| known.0 == ty) {
            return known.1;
        }
        let value = self.ir.poison(ty);
        self.poison.push((ty, value));
        value
    }

    pub fn permute(&mut self, vector: Value, mask: impl IntoIterator<Item = i32>) -> Value {
        let unused = self.poison(self.ir.ty(vector));
        self.ir.shuffle(vector, unused, mask)
    }

    /// Some neighbouring lanes of a vector. Those past its end are poison.
    pub fn slice(&mut self, vector: Value, first: u32, lanes: u32) -> Value {
        let length = self.ir.ty(vector).lanes();
        if (first, lanes) == (0, length) {
            return vector;
        }
        self.permute(vector, (first..first + lanes).map(|lane| if lane < length { lane as i32 } else { -1 }))
    }

    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        let ty = Type::Vector(self.ir.ty(scalar).element().expect("a scalar"), lanes);
        if let Some(constant) = self.ir.body.constant(scalar)
            && (constant.is_undefined() || constant.splat().is_some())
        {
            return self.ir.body.add_constant(ty, constant.clone());
        }
        self.ir.emit(Op::Splat, ty, Flags::empty(), &[scalar])
    }

    /// Runs `body` at `count` offsets that lie `step` apart: in a loop, or written out.
    pub fn repeat(&mut self, stripes: Stripes, in_loop: bool, mut body: impl FnMut(&mut Self, Offset)) {
        let Stripes { first, step, count } = stripes;
        if count <= 1 || !in_loop {
            return (0..count).for_each(|trip| body(self, Offset::fixed(first + trip * step)));
        }
        self.counted_loop(count, step, &mut [], |out, index, _| body(out, Offset { fixed: first, index: Some(index) }));
    }

    /// A loop of at least one trip, whose index rises from zero by `step`.
    pub fn counted_loop(
        &mut self,
        count: u32,
        step: u32,
        carried: &mut [Value],
        body: impl FnOnce(&mut Self, Value, &mut [Value]),
    ) {
        let mut state = vec![self.ir.bits(Type::I64, 0)];
        state.extend_from_slice(carried);
        let end = self.ir.bits(Type::I64, u64::from(count) * u64::from(step));
        self.loop_until(end, &mut state, |out, state| {
            body(out, state[0], &mut state[1..]);
            let step = out.ir.bits(Type::I64, step.into());
            state[0] = out.ir.binary(BinaryOp::Add, Flags::empty(), state[0], step);
        });
        carried.copy_from_slice(&state[1..]);
    }

    /// A loop that carries `state` from trip to trip, until `body` leaves the first of it equal to `end`.
    pub fn loop_until(&mut self, end: Value, state: &mut [Value], body: impl FnOnce(&mut Self, &mut [Value])) {
        let (before, header) = (self.ir.block, self.ir.body.add_block());
        self.ir.jump(header);
        self.ir.body[header].insts.reserve(8 * state.len());
        self.ir.block = header;
        for value in state.iter_mut() {
            *value = self.ir.emit(Op::Phi(vec![before; 2]), self.ir.ty(*value), Flags::empty(), &[*value; 2]);
        }
        body(self, state);
        let (latch, after) = (self.ir.block, self.ir.body.add_block());
        for (index, &next) in state.iter().enumerate() {
            let phi = self.ir.body[header].insts[index];
            let Inst { op: Op::Phi(blocks), args, .. } = &mut self.ir.body[phi] else { unreachable!("not a phi") };
            (blocks[1], args[1]) = (latch, next);
        }
        self.ir.body[after].insts.reserve(4 * state.len());
        let goes_on = self.ir.icmp(IntPredicate::Ne, state[0], end);
        self.ir.branch(goes_on, header, after);
        self.ir.block = after;
    }

    /// Adds straight-line code to a finished block that dominates the current one.
    pub fn at_end_of(&mut self, block: Block, body: impl FnOnce(&mut Self)) {
        let (current, terminator) = (std::mem::replace(&mut self.ir.block, block), self.ir.body[block].insts.pop());
        self.forget_arithmetic();
        body(self);
        self.ir.body[block].insts.extend(terminator);
        self.ir.block = current;
    }

    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (taken, after) = (self.ir.body.add_block(), self.ir.body.add_block());
        self.ir.branch(condition, taken, after);
        self.ir.block = taken;
        body(self);
        self.ir.jump(after);
        self.ir.block = after;
        self.forget_arithmetic();
    }
}
