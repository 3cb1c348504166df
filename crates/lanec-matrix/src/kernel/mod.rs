//! The loops and the straight-line code that compute a matrix, register by register, into an [`Output`].

mod dots;
mod output;
mod product;
pub mod reduce;
pub mod sweep;
mod terms;
mod tile;
pub mod transpose;

pub use output::{Formula, Operand, Operation, Output};
pub use product::multiply;

use crate::data::{Cell, Matrix, Place, flatten, scatter};
use crate::emitter::Emitter;

/// Copies between matrices of one shape that share no byte. `to` is in memory.
pub fn copy(out: &mut Emitter, from: &Matrix, to: &Matrix) {
    if let (Place::Flat(_), true) = (&from.place, from.is_dense() && to.is_dense()) {
        let (vector, column) = (flatten(out, from), to.reshaped((to.count(), 1)).expect("a dense matrix"));
        return scatter(out, &column, Cell::strip(0, to.count(), 0), vector);
    }
    if let Place::Registers(held) = &from.place
        && from.is_dense()
        && (from.rows, from.count() as usize) == (held.rows, held.lanes.len())
        && !to.volatile
    {
        return held.cells.iter().for_each(|&(cell, vector)| scatter(out, to, cell, vector));
    }
    deliver(out, from, &mut Output::plain(to.shape(), Some(to.clone())));
}

/// Gives each element of a matrix, however it is laid out, to an output of its shape.
pub fn deliver(out: &mut Emitter, from: &Matrix, output: &mut Output) {
    if from.has_contiguous_columns() {
        sweep::run(out, Some(from), output);
    } else {
        transpose::run(out, from, output);
    }
}

/// The most registers that [`deliver`] writes without a loop, if it needs none.
pub fn delivered_registers(out: &Emitter, from: &Matrix, lanes: u32) -> Option<u32> {
    if from.has_contiguous_columns() {
        sweep::registers(out, from.shape(), lanes)
    } else {
        transpose::registers(out, from)
    }
}

/// A dense copy for the expression at hand: in registers if that is allowed and it is small, or else on the stack.
pub fn densified(out: &mut Emitter, from: &Matrix, may_hold: bool) -> Matrix {
    if may_hold && delivered_registers(out, from, out.lanes(from.element)).is_some_and(|count| can_hold(out, count)) {
        let mut output = Output::plain(from.shape(), None);
        deliver(out, from, &mut output);
        return output.into_held(from.element);
    }
    let to = out.scratch(from.element, from.shape());
    copy(out, from, &to);
    to
}

/// The matrix in a place that a loop can index.
pub fn indexable(out: &mut Emitter, matrix: &Matrix) -> Matrix {
    match matrix.is_held() {
        true if matrix.has_contiguous_columns() => densified(out, matrix, false),
        true => densified(out, &matrix.transposed(), false).transposed(),
        false => matrix.clone(),
    }
}

/// Whether a result of this many registers leaves enough for the work that uses it.
pub fn can_hold(out: &Emitter, registers: u32) -> bool {
    registers <= out.target.vector_registers() / 2
}
