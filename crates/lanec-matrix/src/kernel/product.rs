//! The loops over a product's tiles: bands of rows outside, so that a panel of the left operand stays in cache.

use super::terms::Factors;
use super::{Output, copy::copy, densified, dots, groups, indexable, tile};
use crate::data::{Matrix, Offset};
use crate::emitter::Emitter;
use crate::plan::{Band, Method, Panel, Plan};

/// Room for this many new values spares most products any copy of the function as it grows.
const USUAL_VALUES: usize = 192;

pub fn run(out: &mut Emitter, plan: &Plan, left: &Matrix, right: &Matrix, output: &mut Output) {
    let left = if plan.is_straight { left.clone() } else { indexable(out, left) };
    let right = if plan.keeps_right { right.clone() } else { indexable(out, right) };
    if plan.registers().is_none() {
        output.prepare_for_loops(out);
    }
    out.ir.body.values.reserve(USUAL_VALUES);
    output.in_pieces = plan.storing.in_pieces;
    let addend = plan.storing.starts_from_addend.then(|| output.formula.take_addend());
    for band in &plan.bands {
        out.repeat(band.rows, !plan.is_straight, |out, row| {
            let mut panel = left.part(out, [row, Offset::ZERO], (band.rows.step, left.columns));
            if let Some(grouping) = plan.arithmetic.grouping.filter(|_| left.element != right.element) {
                panel = groups::packed(out, &panel, grouping.operands[0], grouping);
            }
            let panel = arranged(out, band, panel, plan.is_straight);
            for stripes in band.columns.iter() {
                out.repeat(stripes, !plan.is_straight, |out, column| {
                    let right = right.part(out, [Offset::ZERO, column], (right.rows, stripes.step));
                    let factors = Factors { left: &panel, right: &right, how: plan.arithmetic };
                    match &band.method {
                        Method::Tile(tile) => tile::run(out, tile, &factors, addend.as_ref(), [row, column], output),
                        Method::Dots(dots) => dots::run(out, dots, &factors, [row, column], output),
                    }
                    out.forget_arithmetic();
                });
            }
        });
    }
}

/// The panel, where and as the band's tiles read it.
fn arranged(out: &mut Emitter, band: &Band, panel: Matrix, may_hold: bool) -> Matrix {
    let panel = match (band.panel, &band.method) {
        (Panel::AsItLies, _) => panel,
        (Panel::Copied, _) => {
            let packed = out.scratch(panel.element, panel.shape());
            copy(out, &panel, &packed);
            packed
        }
        // A part of a matrix may lie well although the whole does not.
        (Panel::Turned, Method::Dots(_)) if panel.has_contiguous_rows() => panel,
        (Panel::Turned, Method::Tile(_)) if panel.has_contiguous_columns() => panel,
        (Panel::Turned, Method::Dots(_)) => densified(out, &panel.transposed(), may_hold).transposed(),
        (Panel::Turned, Method::Tile(_)) => densified(out, &panel, may_hold),
    };
    match band.tile() {
        Some(tile) if tile.holds_left && panel.is_in_memory() => tile::loaded(out, tile, &panel),
        _ => panel,
    }
}
