//! Element-wise work and copies: one pass down each column, which reaches every element exactly once.

use super::{Output, indexable};
use crate::data::{Cell, Matrix, Offset, Reader};
use crate::emitter::Emitter;
use crate::plan::{Stripes, Sweep};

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
    let Sweep { step, in_loops } = Sweep::new(out.target, output.shape, lanes, is_stored);
    if in_loops {
        output.prepare_for_loops(out);
        from = from.map(|from| indexable(out, &from));
    }
    out.repeat(Stripes { first: 0, step: 1, count: columns }, in_loops, |out, column| {
        for stripes in Stripes::covering(rows, step) {
            out.repeat(stripes, in_loops, |out, row: Offset| {
                let part = from.as_ref().map(|from| from.part(out, [row, column], (stripes.step, 1)));
                for first in (0..stripes.step).step_by(lanes as usize) {
                    let cell = Cell::strip(first, lanes.min(stripes.step - first), 0);
                    let vector = part.as_ref().map(|part| Reader::exact(part).cell(out, cell, cell.rows));
                    output.put(out, [row, column], &[(cell, vector)]);
                }
            });
        }
    });
}
