//! The loops over a product's tiles: bands of rows outside, so that a panel of the left operand stays in cache.

use super::terms::Factors;
use super::{Output, copy::copy, densified, dots, indexable, tile};
use crate::data::{Matrix, Offset};
use crate::emitter::Emitter;
use crate::plan::{Band, Method, Plan};

/// A longer kernel hides the wait for a store that can't hand its data to a load.
const SHORT_CYCLES: f32 = 40.0;
/// Room for this many new values spares most products any copy of the function as it grows.
const USUAL_VALUES: usize = 384;
/// In a longer kernel, the stores of the last call have long reached the cache.
const LONG_CYCLES: f32 = 300.0;
/// How much longer than its sums a chain from one call to the next is taken to be.
const CHAIN_MARGIN: f32 = 1.6;
/// The cycles from a vector's store to its load.
const FORWARDING_CYCLES: f32 = 10.0;

pub fn run(out: &mut Emitter, plan: &Plan, left: &Matrix, right: &Matrix, output: &mut Output) {
    let left = if plan.is_straight { left.clone() } else { indexable(out, left) };
    let right = if plan.keeps_right { right.clone() } else { indexable(out, right) };
    if plan.registers().is_none() {
        output.prepare_for_loops(out);
    }
    out.ir.body.values.reserve(USUAL_VALUES);
    let depth = left.columns;
    // A short kernel that updates its result in place is likely to do so again at once, and would wait for its stores.
    let place = |matrix: &Matrix| matrix.location.map(|location| (location.base, location.offset));
    let written = output.destination.as_ref().and_then(place);
    let is_in_place = written.is_some()
        && output.formula.leaves.iter().any(|leaf| place(leaf) == written && leaf.has_contiguous_columns());
    output.in_pieces = is_in_place && (plan.cycles < SHORT_CYCLES || plan.bands.iter().any(has_brief_masked_tiles));
    // A sum that starts from the last call's result must wait for it, so there has to be other work meanwhile.
    let chain = FORWARDING_CYCLES + CHAIN_MARGIN * (depth * u32::from(out.target.tuning.fma_latency)) as f32;
    let spare_cycles = if is_in_place { plan.cycles - chain } else { f32::INFINITY };
    let starts_early = plan.bands.iter().all(|band| can_start_from_addend(band, plan, spare_cycles));
    let addend = starts_early.then(|| output.formula.take_addend(plan.arithmetic)).flatten();
    for band in &plan.bands {
        out.repeat(band.rows, !plan.is_straight, |out, row| {
            let panel = left.part(out, [row, Offset::ZERO], (band.rows.step, depth));
            let panel = arranged(out, band, panel, plan.is_straight);
            let panel = match &band.method {
                Method::Tile(tile) if tile.holds_left && panel.is_in_memory() => tile::loaded(out, tile, &panel),
                _ => panel,
            };
            for &span in &band.columns {
                out.repeat(span, !plan.is_straight, |out, column| {
                    let right = right.part(out, [Offset::ZERO, column], (depth, span.step));
                    let (factors, how) = (Factors { left: &panel, right: &right }, plan.arithmetic);
                    match &band.method {
                        Method::Tile(tile) => {
                            tile::run(out, tile, how, &factors, addend.as_ref(), [row, column], output)
                        }
                        Method::Dots(dots) => dots::run(out, *dots, how, &factors, [row, column], output),
                    }
                    out.forget_arithmetic();
                });
            }
        });
    }
}

/// A masked load waits for a masked store just beside it, and tiles on a held panel have no other work meanwhile.
fn has_brief_masked_tiles(band: &Band) -> bool {
    matches!(&band.method, Method::Tile(tile) if tile.holds_left && tile.is_masked())
}

/// Loads that start a tile must not wait for the stores of the one before, as masked or overlapping ones would.
fn can_start_from_addend(band: &Band, plan: &Plan, spare_cycles: f32) -> bool {
    let Method::Tile(tile) = &band.method else { return false };
    let rows: u32 = tile.strips.iter().map(|strip| strip.lanes()).sum();
    let is_even = band.rows.first == 0 && band.rows.end().is_multiple_of(tile.width(0)) && plan.bands.len() == 1;
    let is_forwarded = rows == band.rows.step && (plan.is_straight || tile.holds_left || is_even);
    tile.pack == 1
        && (plan.is_straight || !tile.peels)
        && !tile.is_masked()
        && spare_cycles > if is_forwarded { 0.0 } else { LONG_CYCLES }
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
