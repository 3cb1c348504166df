//! Moves a matrix from one place or layout to another.

use super::{Output, sweep, transpose};
use crate::data::{Cell, Matrix, Offset, Place, flatten, scatter};
use crate::emitter::Emitter;

/// Copies between matrices of one shape that share no byte. `to` is in memory.
pub fn copy(out: &mut Emitter, from: &Matrix, to: &Matrix) {
    if matches!(from.place, Place::Flat(_)) && from.is_dense() && to.is_dense() {
        let (vector, column) = (flatten(out, from), to.reshaped((to.count(), 1)).expect("a dense matrix"));
        return scatter(out, &column, Cell::strip(0, to.count(), 0), vector);
    }
    run(out, from, &mut Output::plain(to.shape(), Some(to.clone())));
}

/// Gives each element of a matrix to an output of its shape.
pub fn run(out: &mut Emitter, from: &Matrix, output: &mut Output) {
    let is_volatile = output.destination.as_ref().is_some_and(|matrix| matrix.volatile);
    match &from.place {
        Place::Registers(held)
            if from.is_dense()
                && (from.rows, from.count() as usize) == (held.rows, held.lanes.len())
                && !is_volatile =>
        {
            let cells: Vec<_> = held.cells.iter().map(|&(cell, vector)| (cell, Some(vector))).collect();
            output.put(out, [Offset::ZERO; 2], &cells);
        }
        // Only a sweep stores each element exactly once.
        _ if is_volatile || !transpose::applies(from) => sweep::run(out, Some(from), output),
        _ => transpose::run(out, from, output),
    }
}

/// The most registers that [`run`] fills, if it can leave the result in them.
pub fn registers(out: &Emitter, from: &Matrix, lanes: u32) -> Option<u32> {
    if transpose::applies(from) {
        transpose::registers(out, from)
    } else {
        sweep::registers(out, from.shape(), lanes.min(out.lanes(from.element)))
    }
}

/// Whether a result of this many registers leaves enough for the work that uses it.
pub fn can_hold(out: &Emitter, registers: u32) -> bool {
    registers <= out.target.vector_registers() / 2
}

/// A dense copy for the expression at hand: in registers if that is allowed and it is small, or else on the stack.
pub fn densified(out: &mut Emitter, from: &Matrix, may_hold: bool) -> Matrix {
    if may_hold && registers(out, from, u32::MAX).is_some_and(|count| can_hold(out, count)) {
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
    let (rows, count) = match &matrix.place {
        Place::Flat(vector) => (out.ir.ty(*vector).lanes(), out.ir.ty(*vector).lanes()),
        Place::Registers(held) => (held.rows, held.lanes.len() as u32),
        Place::Memory(_) | Place::Splat(_) => return matrix.clone(),
    };
    let whole = Matrix::dense(matrix.place.clone(), matrix.element, rows, count / rows);
    Matrix { place: densified(out, &whole, false).place, ..matrix.clone() }
}
