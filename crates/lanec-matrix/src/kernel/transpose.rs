//! Turns a matrix whose rows are contiguous into registers that run down its columns.
//!
//! A block is a register's worth of rows by a few columns. Its loads take short runs from several rows each, which
//! does the lane-crossing part of the work; a network of zips does the rest. Blocks at an edge overlap their
//! neighbours.

use super::{Output, indexable};
use crate::data::{Cell, Matrix, Offset, Reader};
use crate::emitter::Emitter;
use crate::plan::{Stripes, Transpose};
use lanec_ir::Value;
use smallvec::SmallVec;

pub fn run(out: &mut Emitter, plan: Transpose, from: &Matrix, output: &mut Output) {
    let (height, width, in_loops) = match plan {
        Transpose::Direct { columns } => return directly(out, from, columns, output),
        Transpose::Blocks { height, run, in_loops, .. } => (height, run, in_loops),
    };
    let from = &if in_loops { indexable(out, from) } else { from.clone() };
    if in_loops {
        output.prepare_for_loops(out);
    }
    for columns in Stripes::covering(from.columns, width) {
        let run = columns.step.next_power_of_two();
        let repeated = run - columns.step;
        out.repeat(Stripes { first: columns.first - repeated, ..columns }, in_loops, |out, column| {
            for rows in Stripes::covering(from.rows, height) {
                let (first, step) = if rows.step == height {
                    (rows.first, height)
                } else {
                    let step = rows.step.next_power_of_two().max(run).min(height);
                    (from.rows - step, step)
                };
                out.repeat(Stripes { first, step, ..rows }, in_loops, |out, row| {
                    transpose_block(out, from, [row, column], (step, run), repeated, output);
                });
            }
        });
    }
}

fn directly(out: &mut Emitter, from: &Matrix, columns: u32, output: &mut Output) {
    let lanes = out.lanes(from.element);
    let mut source = Output::plain((from.count(), 1), None);
    let held;
    let from = if from.is_held() {
        from
    } else {
        let flat = from.transposed().reshaped(source.shape).expect("a dense matrix");
        super::sweep::run(out, Some(&flat), &mut source);
        held = source.into_held(from.element).reshaped((from.columns, from.rows)).expect("dense").transposed();
        &held
    };
    debug_assert!(columns * from.rows <= lanes);
    for column in (0..from.columns).step_by(columns as usize) {
        let cell = Cell { columns: columns.min(from.columns - column), ..Cell::strip(0, from.rows, column) };
        let vector = Reader::exact(from).cell(out, cell, cell.lanes());
        output.put(out, [Offset::ZERO; 2], &[(cell, Some(vector))]);
    }
}

/// The first `repeated` columns belong to the block before, and are not given to the output again.
fn transpose_block(
    out: &mut Emitter,
    from: &Matrix,
    corner: [Offset; 2],
    (rows, run): (u32, u32),
    repeated: u32,
    output: &mut Output,
) {
    let part = from.part(out, corner, (rows, run));
    let in_halves = !rows.is_power_of_two() && !out.target.permutes_two_registers();
    let cell = Cell { in_halves, ..Cell::strip(0, rows, 0) };
    let (targets, width) = (cell.positions(), rows.next_power_of_two());
    let mut reader = Reader::exact(&part);
    let load = |index: u32| {
        let row = |lane: u32| targets[((lane / run * run + index) as usize).min(targets.len() - 1)].0;
        let positions: SmallVec<[_; 16]> = (0..width).map(|lane| (row(lane), lane % run)).collect();
        reader.gather(out, &positions, width)
    };
    let mut vectors: SmallVec<[Value; 16]> = (0..run).map(load).collect();
    transpose_squares(out, &mut vectors, width, Transpose::zip_lanes(from.element));
    for column in repeated..run {
        output.put(out, corner, &[(cell.moved(0, column), Some(vectors[column as usize]))]);
    }
}

/// With `n` vectors, transposes each square of `n` lanes by `n` vectors.
pub fn transpose_squares(out: &mut Emitter, vectors: &mut [Value], width: u32, zip_lanes: u32) {
    let (side, width) = (vectors.len(), width as i32);
    let half = side as i32 / 2;
    if side > zip_lanes as usize {
        // Exchange the two quarters that lie off the diagonal, and go on within the quarters.
        let (low, high) = vectors.split_at_mut(side / 2);
        for (a, b) in low.iter_mut().zip(high.iter_mut()) {
            let mask = |by| (0..width).map(move |lane| by + if lane & half == 0 { lane } else { lane - half + width });
            (*a, *b) = (out.ir.shuffle(*a, *b, mask(0)), out.ir.shuffle(*a, *b, mask(half)));
        }
        return [low, high].into_iter().for_each(|quarter| transpose_squares(out, quarter, width as u32, zip_lanes));
    }
    for _ in 0..side.ilog2() {
        let before: SmallVec<[Value; 16]> = SmallVec::from_slice(vectors);
        for (index, vector) in vectors.iter_mut().enumerate() {
            let lane = |lane: i32| {
                let within = lane % (2 * half);
                lane - within + within / 2 + index as i32 % 2 * half + lane % 2 * width
            };
            *vector = out.ir.shuffle(before[index / 2], before[(index + side) / 2], (0..width).map(lane));
        }
    }
}
