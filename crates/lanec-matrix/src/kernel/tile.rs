//! One register tile of a product: strips of the left operand's columns times broadcasts of the right one's elements.

use super::Output;
use super::terms::{Factors, accumulate, merge_sets};
use crate::data::{Cell, Matrix, Offset, Reader};
use crate::emitter::Emitter;
use crate::plan::{Arithmetic, Tile};
use lanec_ir::Value;
use smallvec::{SmallVec, smallvec};

/// The sums start from their part of `addend`, if there is one.
pub fn run(
    out: &mut Emitter,
    tile: &Tile,
    factors: &Factors,
    addend: Option<&Matrix>,
    corner: [Offset; 2],
    to: &mut Output,
) {
    let strips = tile.strips;
    let columns = factors.right.columns;
    let how = factors.how;
    let count = (strips.count * columns.div_ceil(tile.pack)) as usize;
    let mut sums = vec![None; count * tile.sets as usize];
    let width = |index: usize| tile.width(index as u32 % strips.count);
    let cells = (0..columns).step_by(tile.pack as usize).flat_map(|column| {
        strips.iter().map(move |strip| Cell { column, columns: tile.pack.min(columns - column), ..strip })
    });
    if let Some(addend) = addend {
        let addend = addend.part(out, corner.map(|offset| Offset { fixed: 0, ..offset }), to.shape);
        for (sum, cell) in sums.iter_mut().zip(cells.clone()) {
            let cell = cell.moved(corner[0].fixed, corner[1].fixed);
            *sum = Some(Reader::exact(&addend).cell(out, cell, cell.lanes()));
        }
    }
    factors.walk(out, tile.walk, &mut sums, width, |out, left, right, sums| match tile.pack {
        1 => add_broadcast_terms(out, tile, how, left, right, sums),
        _ => add_packed_terms(out, tile, how, left, right, sums),
    });
    merge_sets(out, &mut sums, count);
    to.put(out, corner, &cells.zip(sums).collect::<Vec<_>>());
}

/// The panel in registers, as the tile's strips.
pub fn loaded(out: &mut Emitter, tile: &Tile, panel: &Matrix) -> Matrix {
    let (mut reader, mut output) = (Reader::widening(panel), Output::plain(panel.shape(), None));
    for term in 0..panel.columns {
        for (index, strip) in (0..).zip(tile.strips.iter()) {
            let cell = strip.moved(0, term);
            output.held.push((cell, reader.cell(out, cell, tile.width(index))));
        }
    }
    output.into_held(panel.element)
}

fn add_broadcast_terms(
    out: &mut Emitter,
    tile: &Tile,
    how: Arithmetic,
    left: &Matrix,
    right: &Matrix,
    sums: &mut [Option<Value>],
) {
    let (strips, columns) = (tile.strips.count as usize, right.columns as usize);
    let (mut left_reader, mut right_reader) = (Reader::widening(left), Reader::exact(right));
    for term in 0..left.columns {
        let sums = &mut sums[(term % tile.sets) as usize * strips * columns..];
        let mut vectors: SmallVec<[Option<Value>; 8]> = smallvec![None; strips];
        let mut scalars: SmallVec<[Option<Value>; 32]> = smallvec![None; columns];
        for index in 0..strips * columns {
            // The operand with fewer registers stays in them while the other streams past.
            let (strip, column) =
                if strips <= columns { (index % strips, index / strips) } else { (index / columns, index % columns) };
            let (cell, width) = (tile.strips.get(strip as u32).moved(0, term), tile.width(strip as u32));
            let vector = *vectors[strip].get_or_insert_with(|| left_reader.cell(out, cell, width));
            let broadcast = || right_reader.broadcast(out, (term, column as u32), tile.width(0));
            let scalar = *scalars[column].get_or_insert_with(broadcast);
            let scalar = out.slice(scalar, 0, width);
            let sum = &mut sums[column * strips + strip];
            *sum = Some(accumulate(out, how, *sum, vector, scalar));
        }
    }
}

/// With several columns to a register, the left column is repeated across it, and each part of it has its own
/// element of the right operand. Those come from a register that holds several terms for the same columns.
fn add_packed_terms(
    out: &mut Emitter,
    tile: &Tile,
    how: Arithmetic,
    left: &Matrix,
    right: &Matrix,
    sums: &mut [Option<Value>],
) {
    let (rows, depth, width) = (left.rows, left.columns, tile.width(0));
    let groups = right.columns.div_ceil(tile.pack) as usize;
    let is_staged = right.is_in_memory() && right.has_contiguous_columns();
    let (mut left_reader, mut right_reader) = (Reader::widening(left), Reader::widening(right));
    for first in (0..depth).step_by(tile.staged as usize) {
        let terms = tile.staged.min(depth - first);
        let mut staged: SmallVec<[Option<Value>; 16]> = smallvec![None; groups];
        for term in first..first + terms {
            let vector = repeated_column(out, &mut left_reader, left, term, tile);
            for (group, staged) in staged.iter_mut().enumerate() {
                let column = group as u32 * tile.pack;
                let columns = tile.pack.min(right.columns - column);
                let scalars = if is_staged {
                    let cell = Cell { columns, ..Cell::strip(first, terms, column) };
                    let lanes = cell.lanes().next_power_of_two();
                    let staged = *staged.get_or_insert_with(|| right_reader.cell(out, cell, lanes));
                    let lane =
                        |lane| if lane < rows * columns { (lane / rows * terms + term - first) as i32 } else { -1 };
                    out.permute(staged, (0..width).map(lane))
                } else {
                    let positions: SmallVec<[_; 16]> =
                        (0..rows * columns).map(|lane| (term, column + lane / rows)).collect();
                    spread(out, &mut right_reader, right, &positions, rows, width)
                };
                let sum = &mut sums[(term % tile.sets) as usize * groups + group];
                *sum = Some(accumulate(out, how, *sum, vector, scalars));
            }
        }
    }
}

/// A column of the left operand, once for each of a register's columns.
fn repeated_column(out: &mut Emitter, reader: &mut Reader, left: &Matrix, term: u32, tile: &Tile) -> Value {
    let rows = left.rows;
    let filled = rows * tile.pack;
    if left.is_in_memory() && rows.is_power_of_two() {
        let column = reader.cell(out, Cell::strip(0, rows, term), rows);
        return out
            .permute(column, (0..tile.width(0)).map(|lane| if lane < filled { (lane % rows) as i32 } else { -1 }));
    }
    let positions: SmallVec<[_; 16]> = (0..filled).map(|lane| (lane % rows, term)).collect();
    reader.gather(out, &positions, tile.width(0))
}

/// Gathers positions that come in groups of `rows` equal ones.
fn spread(
    out: &mut Emitter,
    reader: &mut Reader,
    from: &Matrix,
    positions: &[(u32, u32)],
    rows: u32,
    width: u32,
) -> Value {
    if !from.is_in_memory() {
        return reader.gather(out, positions, width);
    }
    let distinct: SmallVec<[_; 16]> = positions.iter().copied().step_by(rows as usize).collect();
    let row = reader.gather(out, &distinct, distinct.len().next_power_of_two() as u32);
    out.permute(row, (0..width).map(|lane| if (lane as usize) < positions.len() { (lane / rows) as i32 } else { -1 }))
}
