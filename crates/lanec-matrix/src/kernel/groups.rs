//! Puts the narrow terms of an operand in groups of 32 bits, for dot instructions.
//!
//! Each function takes an operand as the left one stands, with its terms along the rows, and gives a matrix of words
//! with a column for each group. Zeros fill the last group.

use super::{Formula, Operand, Operation, Output, copy, indexable};
use crate::data::{Backing, Cell, Extent, Matrix, Offset, Reader, scatter};
use crate::emitter::Emitter;
use crate::plan::{Grouping, Narrow, Stripes};
use lanec_ir::{CastOp, Flags, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// Whether the terms of a group are neighbours in the operand, so that it takes no shuffle to join them.
pub fn lie_together(operand: &Matrix) -> bool {
    operand.is_in_memory() && operand.steps[1] == Extent::Fixed(1)
}

/// The whole operand in groups: its own memory if that holds them already, or else a copy.
pub fn whole(out: &mut Emitter, operand: &Matrix, narrow: Narrow, grouping: Grouping) -> Matrix {
    if !lie_together(operand) {
        return packed(out, operand, narrow, grouping);
    }
    if let Some(view) = viewed(out, operand, grouping) {
        return view;
    }
    let depth = operand.columns;
    let padded_depth = depth.next_multiple_of(grouping.terms());
    let padded = out.scratch(grouping.term, (padded_depth, operand.rows));
    if padded_depth != depth {
        let last_group = Offset::fixed(padded_depth - grouping.terms());
        let ends = padded.part(out, [last_group, Offset::ZERO], (grouping.terms(), operand.rows));
        let zero = Backing::Splat(out.ir.bits(Type::Scalar(grouping.term), 0));
        copy(out, &Matrix::dense(zero, grouping.term, ends.rows, ends.columns), &ends);
    }
    let mut formula = Formula::default();
    if narrow.element != grouping.term {
        let (op, operands) = (Op::Cast(extension(narrow)), smallvec![Operand::Kernel]);
        formula.operations.push(Operation { op, element: grouping.term, flags: Flags::empty(), operands });
    }
    let terms = Matrix { rows: depth, ..padded.clone() };
    copy::run(out, &operand.transposed(), &mut Output { formula, ..Output::plain(terms.shape(), Some(terms)) });
    viewed(out, &padded.transposed(), grouping).expect("whole groups")
}

/// The operand's own memory as groups, if it holds nothing else. Its terms lie together.
pub fn viewed(out: &mut Emitter, operand: &Matrix, grouping: Grouping) -> Option<Matrix> {
    let terms = grouping.terms();
    let row_step = match operand.steps[0] {
        _ if operand.rows == 1 => i64::from(operand.columns),
        Extent::Fixed(step) => step,
        Extent::Given(_) => return None,
    };
    if operand.element != grouping.term || !operand.columns.is_multiple_of(terms) || row_step % i64::from(terms) != 0 {
        return None;
    }
    Some(Matrix {
        backing: Backing::Memory(operand.address(out, (0, operand.start))),
        element: grouping.element(),
        columns: operand.columns / terms,
        start: 0,
        steps: [Extent::Fixed(row_step / i64::from(terms)), Extent::Fixed(1)],
        ..operand.clone()
    })
}

/// A copy in groups, whose columns each start a register.
pub fn packed(out: &mut Emitter, operand: &Matrix, narrow: Narrow, grouping: Grouping) -> Matrix {
    let operand = indexable(out, operand);
    let (rows, depth) = operand.shape();
    let terms = grouping.terms();
    let lanes = out.lanes(grouping.element()).min(1 << rows.ilog2());
    let to = Matrix { rows, ..out.scratch(grouping.element(), (rows.next_multiple_of(lanes), depth.div_ceil(terms))) };
    let whole_groups = Stripes { first: 0, step: 1, count: depth / terms };
    let last_group = Stripes { first: depth / terms, step: 1, count: u32::from(!depth.is_multiple_of(terms)) };
    // The last register overlaps the one before.
    let whole_rows = Stripes { first: 0, step: lanes, count: rows / lanes };
    let last_rows = Stripes { first: rows - lanes, step: lanes, count: u32::from(!rows.is_multiple_of(lanes)) };
    let in_loops = Stripes::MOST_WRITTEN_OUT < whole_rows.count;
    for (groups, present) in [(whole_groups, terms), (last_group, depth % terms)] {
        out.repeat(groups, true, |out, group| {
            let index = group.index.map(|index| out.scaled(index, terms.into()));
            let term = Offset { fixed: group.fixed * terms, index };
            let from = operand.part(out, [Offset::ZERO, term], (rows, present));
            let to = to.part(out, [Offset::ZERO, group], (rows, 1));
            for stripes in [whole_rows, last_rows] {
                out.repeat(stripes, in_loops, |out, row| {
                    let from = from.part(out, [row, Offset::ZERO], (lanes, present));
                    let column = |term| Reader::exact(&from).cell(out, Cell::strip(0, lanes, term), lanes);
                    let columns: SmallVec<[Value; 4]> = (0..present).map(column).collect();
                    let joined = join(out, &columns, narrow, grouping);
                    let to = to.part(out, [row, Offset::ZERO], (lanes, 1));
                    scatter(out, &to, Cell::strip(0, lanes, 0), joined);
                });
            }
            out.forget_arithmetic();
        });
    }
    to
}

/// A vector of groups, each with the same lane of these vectors, and zeros for any that are missing.
pub fn join(out: &mut Emitter, terms: &[Value], narrow: Narrow, grouping: Grouping) -> Value {
    let ty = out.ir.ty(terms[0]);
    let lanes = ty.lanes();
    let mut parts: SmallVec<[Value; 4]> = SmallVec::from_slice(terms);
    parts.resize_with(grouping.terms() as usize, || out.ir.bits(ty, 0));
    let mut run = 1;
    while parts.len() > 1 {
        let length = lanes * run;
        let zipped = |lane: u32| (lane / (2 * run) * run + lane % run + lane / run % 2 * length) as i32;
        parts = parts.chunks(2).map(|pair| out.ir.shuffle(pair[0], pair[1], (0..2 * length).map(zipped))).collect();
        run *= 2;
    }
    let mut joined = parts[0];
    if narrow.element != grouping.term {
        joined = out.ir.cast(extension(narrow), joined, Type::Vector(grouping.term, lanes * run));
    }
    out.ir.cast(CastOp::Bitcast, joined, Type::Vector(grouping.element(), lanes))
}

pub fn extension(narrow: Narrow) -> CastOp {
    match narrow {
        Narrow { element, .. } if element.is_float() => CastOp::FpExt,
        Narrow { is_signed: true, .. } => CastOp::SExt,
        Narrow { is_signed: false, .. } => CastOp::ZExt,
    }
}
