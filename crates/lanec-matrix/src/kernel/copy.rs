//! Moves a matrix from one place or layout to another.

use super::{Output, sweep, transpose};
use crate::data::{Backing, Cell, Matrix, Offset, flatten, scatter};
use crate::emitter::Emitter;
use crate::plan::{Move, can_hold};

/// Copies between matrices of one shape that share no byte. `to` is in memory.
pub fn copy(out: &mut Emitter, from: &Matrix, to: &Matrix) {
    if matches!(from.backing, Backing::Flat(_)) && from.is_dense() && to.is_dense() {
        let (vector, column) = (flatten(out, from), to.reshaped((to.count(), 1)).expect("a dense matrix"));
        return scatter(out, &column, Cell::strip(0, to.count(), 0), vector);
    }
    run(out, from, &mut Output::plain(to.shape(), Some(to.clone())));
}

/// Gives each element of a matrix to an output of its shape.
pub fn run(out: &mut Emitter, from: &Matrix, output: &mut Output) {
    let is_volatile = output.destination.as_ref().is_some_and(|matrix| matrix.volatile);
    match (Move::new(out.target, from, is_volatile), &from.backing) {
        (Move::Held, Backing::Registers(held)) => {
            let cells: Vec<_> = held.cells.iter().map(|&(cell, vector)| (cell, Some(vector))).collect();
            output.put(out, [Offset::ZERO; 2], &cells);
        }
        (Move::Transpose(plan), _) => transpose::run(out, plan, from, output),
        _ => sweep::run(out, Some(from), output),
    }
}

/// A dense copy for the expression at hand: in registers if that is allowed and it is small, or else on the stack.
pub fn densified(out: &mut Emitter, from: &Matrix, may_hold: bool) -> Matrix {
    if may_hold && Move::registers(out.target, from, u32::MAX).is_some_and(|count| can_hold(out.target, count)) {
        let mut output = Output::plain(from.shape(), None);
        run(out, from, &mut output);
        return output.into_held(from.element);
    }
    let to = out.scratch(from.element, from.shape());
    copy(out, from, &to);
    to
}

/// The same view of a place that a loop can index.
pub fn indexable(out: &mut Emitter, matrix: &Matrix) -> Matrix {
    let (rows, count) = match &matrix.backing {
        Backing::Flat(vector) => (out.ir.ty(*vector).lanes(), out.ir.ty(*vector).lanes()),
        Backing::Registers(held) => (held.rows, held.lanes.len() as u32),
        Backing::Memory(_) | Backing::Splat(_) => return matrix.clone(),
    };
    let whole = Matrix::dense(matrix.backing.clone(), matrix.element, rows, count / rows);
    Matrix { backing: densified(out, &whole, false).backing, ..matrix.clone() }
}
