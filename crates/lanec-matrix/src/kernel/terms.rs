//! Sums of products, and the loop along the inner dimension that tiles and dot products share.

use crate::data::{Backing, Extent, Matrix, Offset, element_bytes};
use crate::emitter::Emitter;
use crate::plan::{Arithmetic, Walk};
use lanec_ir::{BinaryOp, CastOp, Flags, Intrinsic, Scalar, Type, Value};

/// `sum + left * right`. The first product starts a sum.
pub fn accumulate(out: &mut Emitter, how: Arithmetic, sum: Option<Value>, left: Value, right: Value) -> Value {
    let ty = out.ir.ty(left);
    if let Some(grouping) = how.grouping {
        let term = if ty.is_float() { Scalar::BFloat } else { grouping.term };
        let terms = Type::Vector(term, ty.lanes() * grouping.terms());
        let operands = if grouping.is_swapped { [right, left] } else { [left, right] };
        let [first, second] = operands.map(|groups| out.ir.cast(CastOp::Bitcast, groups, terms));
        let sum = sum.unwrap_or_else(|| empty_sum(out, ty));
        if ty.is_vector() {
            return out.ir.intrinsic(grouping.dot, ty, Flags::empty(), &[sum, first, second]);
        }
        let sum = out.splat(sum, 1);
        let sum = out.ir.intrinsic(grouping.dot, out.ir.ty(sum), Flags::empty(), &[sum, first, second]);
        return out.ir.extract(sum, 0);
    }
    if let (Some(sum), true) = (sum, how.may_fuse) {
        return out.ir.intrinsic(Intrinsic::Fma, ty, Flags::empty(), &[left, right, sum]);
    }
    let op = if ty.is_float() { BinaryOp::FMul } else { BinaryOp::Mul };
    let product = out.ir.binary(op, Flags::empty(), left, right);
    sum.map_or(product, |sum| add(out, sum, product))
}

pub fn add(out: &mut Emitter, left: Value, right: Value) -> Value {
    let op = if out.ir.ty(left).is_float() { BinaryOp::FAdd } else { BinaryOp::Add };
    out.ir.binary(op, Flags::empty(), left, right)
}

/// Adds up sets of `count` partial sums each, pairwise, into the first set.
pub fn merge_sets(out: &mut Emitter, sums: &mut Vec<Option<Value>>, count: usize) {
    while sums.len() > count {
        let kept = (sums.len() / count).div_ceil(2) * count;
        for (index, sum) in sums.split_off(kept).into_iter().enumerate() {
            sums[index] = sums[index].into_iter().chain(sum).reduce(|left, right| add(out, left, right));
        }
    }
}

/// What a sum starts from in a loop. For floats that is -0, which added to anything gives it back unchanged.
pub fn empty_sum(out: &mut Emitter, ty: Type) -> Value {
    let element = ty.element().expect("a number");
    out.ir.bits(ty, if element.is_float() { 1 << (element.bits() - 1) } else { 0 })
}

/// The operands of one tile.
pub struct Factors<'a> {
    pub left: &'a Matrix,
    pub right: &'a Matrix,
    pub how: Arithmetic,
}

impl Factors<'_> {
    fn part(&self, out: &mut Emitter, first: u32, depth: u32) -> [Matrix; 2] {
        let first = Offset::fixed(first);
        let left = self.left.part(out, [Offset::ZERO, first], (self.left.rows, depth));
        [left, self.right.part(out, [first, Offset::ZERO], (depth, self.right.columns))]
    }

    /// Calls `add_terms` on ascending parts of the terms. `lanes` gives the width of each of the sums.
    pub fn walk(
        &self,
        out: &mut Emitter,
        Walk { before_loop, trips, unroll, .. }: Walk,
        sums: &mut [Option<Value>],
        lanes: impl Fn(usize) -> u32,
        mut add_terms: impl FnMut(&mut Emitter, &Matrix, &Matrix, &mut [Option<Value>]),
    ) {
        if before_loop > 0 {
            let [left, right] = self.part(out, 0, before_loop);
            add_terms(out, &left, &right, sums);
        }
        if trips == 0 {
            return;
        }
        let size = i64::from(element_bytes(self.left.element));
        let mut parts = self.part(out, before_loop, unroll);
        let mut state = Vec::with_capacity(sums.len() + 3);
        let mut advances = Vec::with_capacity(3);
        let mut end = None;
        for (part, axis) in parts.iter_mut().zip([1, 0]).filter(|(part, _)| part.is_in_memory()) {
            let address = part.address(out, (0, part.start));
            part.start = 0;
            let bytes = match part.steps[axis] {
                Extent::Fixed(step) => out.ir.bits(Type::I64, step.wrapping_mul(size * i64::from(unroll)) as u64),
                Extent::Given(stride) => out.scaled(stride, size * i64::from(unroll)),
            };
            // Multiples of a stride are worked out before the loop.
            if let Some(stride) = part.dynamic_step() {
                let count = if matches!(part.steps[0], Extent::Given(_)) { part.rows } else { part.columns };
                (1..count).for_each(|multiple| _ = out.scaled(stride, size * i64::from(multiple)));
            }
            if let (true, Extent::Fixed(step @ 1..0x1_0000_0000)) = (state.is_empty(), part.steps[axis]) {
                end = Some(out.ir.offset(address, step * size * i64::from(trips * unroll)));
            }
            state.push(address);
            advances.push(bytes);
        }
        // The first address counts the trips, if its step is known to move it.
        let has_counter = end.is_none();
        if has_counter {
            state.insert(0, out.ir.bits(Type::I64, trips.into()));
        }
        let end = end.unwrap_or_else(|| out.ir.bits(Type::I64, 0));
        let (first_address, first_sum) = (usize::from(has_counter), state.len());
        let mut empty = (0, end);
        for (index, sum) in sums.iter().enumerate() {
            if sum.is_none() && empty.0 != lanes(index) {
                empty = (lanes(index), empty_sum(out, Type::Vector(self.left.element, lanes(index))));
            }
            state.push(sum.unwrap_or(empty.1));
        }
        out.loop_until(end, &mut state, |out, state| {
            let (addresses, carried) = state[first_address..].split_at_mut(first_sum - first_address);
            let moving = parts.iter_mut().filter(|part| part.is_in_memory());
            moving.zip(addresses.iter()).for_each(|(part, &address)| part.backing = Backing::Memory(address));
            sums.iter_mut().zip(carried.iter()).for_each(|(sum, &value)| *sum = Some(value));
            add_terms(out, &parts[0], &parts[1], sums);
            carried.iter_mut().zip(sums.iter().flatten()).for_each(|(value, &sum)| *value = sum);
            addresses.iter_mut().zip(advances).for_each(|(address, bytes)| *address = out.ir.advance(*address, bytes));
            if has_counter {
                let minus_one = out.ir.bits(Type::I64, u64::MAX);
                state[0] = add(out, state[0], minus_one);
            }
        });
    }
}
