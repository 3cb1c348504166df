//! Element-wise work and copies: one pass down each column, which reaches every element exactly once.

use super::{Output, indexable};
use crate::data::{Cell, Matrix, Offset, Reader};
use crate::emitter::{Emitter, Span};

/// The registers in one trip of a loop.
const UNROLL: u32 = 4;

/// How many registers a sweep fills, if it has no loop.
pub fn registers(out: &Emitter, (rows, columns): (u32, u32), lanes: u32) -> Option<u32> {
    Some(rows.div_ceil(lanes) * columns).filter(|&count| count <= out.target.vector_registers() / 2)
}

/// Gives the output the elements of `from`, or with no such matrix lets it work on its leaves alone.
pub fn run(out: &mut Emitter, from: Option<&Matrix>, output: &mut Output) {
    let lanes = output.formula.lanes(out).min(from.map_or(u32::MAX, |from| out.lanes(from.element)));
    let mut from = from.cloned();
    let is_stored = output.destination.is_some();
    if is_stored && output.matrices().chain(&mut from).all(|matrix| matrix.is_dense()) {
        let column = (output.shape.0 * output.shape.1, 1);
        output.matrices().chain(&mut from).for_each(|matrix| *matrix = matrix.reshaped(column).expect("dense"));
        output.shape = column;
    }
    let (rows, columns) = output.shape;
    let in_loops = is_stored && registers(out, output.shape, lanes).is_none();
    if in_loops {
        output.prepare_for_loops(out);
        from = from.map(|from| indexable(out, &from));
    }
    let step = if rows <= 2 * UNROLL * lanes { rows } else { UNROLL * lanes };
    out.repeat(Span { first: 0, step: 1, count: columns }, in_loops, |out, column| {
        for span in Span::covering(rows, step) {
            out.repeat(span, in_loops, |out, row: Offset| {
                let part = from.as_ref().map(|from| from.part(out, [row, column], (span.step, 1)));
                for first in (0..span.step).step_by(lanes as usize) {
                    let cell = Cell::strip(first, lanes.min(span.step - first), 0);
                    let vector = part.as_ref().map(|part| Reader::exact(part).cell(out, cell, cell.rows));
                    output.put(out, [row, column], &[(cell, vector)]);
                }
            });
        }
    });
}
