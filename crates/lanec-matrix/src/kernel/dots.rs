//! One tile of dot products: vectors run along the inner dimension and are summed across at the end.

use super::Output;
use super::terms::{Factors, accumulate, add, merge_sets};
use crate::data::{Cell, Matrix, Offset, Reader};
use crate::emitter::Emitter;
use crate::plan::{Arithmetic, Dots};
use lanec_ir::Value;

pub fn run(out: &mut Emitter, dots: &Dots, factors: &Factors, corner: [Offset; 2], to: &mut Output) {
    let (rows, depth, columns) = (factors.left.rows, factors.left.columns, factors.right.columns);
    let how = factors.how;
    let count = (rows * columns) as usize;
    let mut sums = vec![None; count * dots.sets as usize];
    let (mut width, mut done) = (dots.width, depth / dots.width * dots.width);
    factors.walk(
        out,
        dots.walk,
        &mut sums,
        |_| width,
        |out, left, right, sums| {
            for index in 0..left.columns / width {
                let set = &mut sums[(index % dots.sets) as usize * count..];
                add_terms(out, how, left, right, Cell::strip(index * width, width, 0), set);
            }
        },
    );
    merge_sets(out, &mut sums, count);
    // The terms that are left over join as the sums narrow to their width, so no lane is padding.
    while width > 1 {
        width /= 2;
        for sum in sums.iter_mut().flatten() {
            let (low, high) = (out.slice(*sum, 0, width), out.slice(*sum, width, width));
            *sum = add(out, low, high);
        }
        if depth - done >= width {
            add_terms(out, how, factors.left, factors.right, Cell::strip(done, width, 0), &mut sums);
            done += width;
        }
    }
    for (index, sum) in (0..).zip(sums) {
        to.put(out, corner, &[(Cell::strip(index % rows, 1, index / rows), sum)]);
    }
}

fn add_terms(
    out: &mut Emitter,
    how: Arithmetic,
    left: &Matrix,
    right: &Matrix,
    terms: Cell,
    sums: &mut [Option<Value>],
) {
    let across = left.transposed();
    let mut left_reader = Reader::exact(&across);
    for column in 0..right.columns {
        let down = Reader::exact(right).cell(out, terms.moved(0, column), terms.rows);
        for row in 0..left.rows {
            let along = left_reader.cell(out, terms.moved(0, row), terms.rows);
            let sum = &mut sums[(column * left.rows + row) as usize];
            *sum = Some(accumulate(out, how, *sum, along, down));
        }
    }
}
