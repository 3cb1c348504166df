//! The loops over a product's tiles: bands of rows outside, so that a panel of the left operand stays in cache.

use super::terms::Factors;
use super::{Output, copy::copy, densified, dots, indexable, tile};
use crate::data::{Matrix, Offset};
use crate::emitter::Emitter;
use crate::plan::{Band, Method, Plan};

/// A longer kernel hides the wait for a store that can't hand its data to a load.
const SHORT_CYCLES: f32 = 40.0;

pub fn run(out: &mut Emitter, plan: &Plan, left: &Matrix, right: &Matrix, output: &mut Output) {
    let left = if plan.is_straight { left.clone() } else { indexable(out, left) };
    let right = if plan.keeps_right { right.clone() } else { indexable(out, right) };
    if plan.registers().is_none() {
        output.prepare_for_loops(out);
    }
    let depth = left.columns;
    // A short kernel that updates its result in place is likely to do so again at once, and would wait for its stores.
    let place = |matrix: &Matrix| matrix.location.map(|location| (location.base, location.offset));
    let written = output.destination.as_ref().and_then(place);
    output.in_pieces = plan.cycles < SHORT_CYCLES
        && written.is_some()
        && output.formula.leaves.iter().any(|leaf| place(leaf) == written && leaf.has_contiguous_columns());
    for band in &plan.bands {
        out.repeat(band.rows, !plan.is_straight, |out, row| {
            let panel = left.part(out, [row, Offset::ZERO], (band.rows.step, depth));
            let panel = arranged(out, band, panel, plan.is_straight);
            for &span in &band.columns {
                out.repeat(span, !plan.is_straight, |out, column| {
                    let right = right.part(out, [Offset::ZERO, column], (depth, span.step));
                    let (factors, how) = (Factors { left: &panel, right: &right }, plan.arithmetic);
                    match &band.method {
                        Method::Tile(tile) => tile::run(out, tile, how, &factors, [row, column], output),
                        Method::Dots(dots) => dots::run(out, *dots, how, &factors, [row, column], output),
                    }
                    out.forget_arithmetic();
                });
            }
        });
    }
}

/// The panel, laid out in the direction that the band's vectors run.
fn arranged(out: &mut Emitter, band: &Band, panel: Matrix, may_hold: bool) -> Matrix {
    match band.method {
        Method::Dots(_) if panel.has_contiguous_rows() => panel,
        Method::Dots(_) => densified(out, &panel.transposed(), may_hold).transposed(),
        Method::Tile(_) if !panel.has_contiguous_columns() => densified(out, &panel, may_hold),
        Method::Tile(_) if band.copies_panel => {
            let packed = out.scratch(panel.element, panel.shape());
            copy(out, &panel, &packed);
            packed
        }
        Method::Tile(_) => panel,
    }
}
