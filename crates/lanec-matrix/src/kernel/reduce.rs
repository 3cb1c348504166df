//! The reduction of a long vector in memory, as a loop.

use crate::data::{Cell, Matrix, Offset, Reader};
use crate::emitter::Emitter;
use crate::plan::Reduction;
use lanec_ir::{Flags, Inst, Intrinsic, Value};

/// `column` holds the last argument of `inst`, and is longer than the loop's step.
pub fn run(out: &mut Emitter, inst: &Inst, reduction: Intrinsic, column: &Matrix) -> Value {
    let start = (inst.args.len() == 2).then(|| inst.args[0]);
    let is_ordered = start.is_some() && !inst.flags.contains(Flags::REASSOC);
    let Reduction { step } = Reduction::new(out.target, column.element, is_ordered);
    let read = |out: &mut Emitter, first: Offset, lanes: u32| {
        let part = column.part(out, [first, Offset::ZERO], (lanes, 1));
        Reader::exact(&part).cell(out, Cell::strip(0, lanes, 0), lanes)
    };
    let reduce = |out: &mut Emitter, start: Option<Value>, vector: Value| match start {
        Some(start) => out.ir.intrinsic(reduction, inst.ty, inst.flags, &[start, vector]),
        None => out.ir.intrinsic(reduction, inst.ty, inst.flags, &[vector]),
    };
    let combine = |out: &mut Emitter, left: Value, right: Value| {
        out.ir.emit(reduction.reduction_step().expect("a reduction"), out.ir.ty(left), inst.flags, &[left, right])
    };
    let (trips, rest) = (column.rows / step, column.rows % step);
    let first = read(out, Offset::ZERO, step);
    let mut partial = [if is_ordered { reduce(out, start, first) } else { first }];
    if trips > 1 {
        out.counted_loop(trips - 1, step, &mut partial, |out, index, partial| {
            let next = read(out, Offset { fixed: step, index: Some(index) }, step);
            partial[0] = if is_ordered { reduce(out, Some(partial[0]), next) } else { combine(out, partial[0], next) };
        });
    }
    let whole = if is_ordered { partial[0] } else { reduce(out, start, partial[0]) };
    if rest == 0 {
        return whole;
    }
    let last = read(out, Offset::fixed(trips * step), rest);
    let last = reduce(out, start.map(|_| whole), last);
    if start.is_some() { last } else { combine(out, whole, last) }
}
