//! Elimination that is written out in full, on matrices in registers.
//!
//! A and a wide B together would overflow the registers. So A is eliminated first, and its steps are then done again to
//! a few columns of B at a time.

use super::Emitter;
use super::factor::{Job, Math};
use super::table::{Column, Table};
use crate::{Poly, Triangle};
use lanec_ir::{BinaryOp, FloatPredicate, Intrinsic, Op, Value};

/// One step of an elimination, with an entry for each row below its own.
struct Elimination {
    row: i64,
    /// Where that row has the largest entry so far, and so changes places with the step's.
    exchanges: Vec<Value>,
    multipliers: Vec<Value>,
}

impl Emitter<'_> {
    pub(super) fn solve_in_registers(&mut self, job: &Job, a: Table, b: Table) {
        let steps = self.eliminate_in_registers(job.math, job.rows.constant, a, None);
        let cell_registers = (self.cell_lanes(b) * job.math.dtype.bytes() as u32).div_ceil(self.target.vector_bytes());
        let column_registers = (job.rows.constant as u32 * cell_registers).max(1);
        let side_by_side = (self.target.vector_registers() / 2 / column_registers).max(1);
        self.strips(&[(b, &Poly::ZERO)], &mut |this, strip| {
            for columns in strip.chunks(side_by_side as usize) {
                for step in &steps {
                    this.exchange_rows(step, columns);
                    this.reduce_rows(job.math, step, columns);
                }
                this.substitute_strip(job, a, columns, Triangle::Upper, strip.len());
            }
        });
    }

    /// Sets all but the last.
    pub(super) fn pivots_in_registers(&mut self, job: &Job, a: Table, pivots: Table) {
        self.eliminate_in_registers(job.math, job.rows.constant, a, Some(pivots));
    }

    fn eliminate_in_registers(&mut self, math: Math, size: i64, a: Table, pivots: Option<Table>) -> Vec<Elimination> {
        let eliminate = |row: i64| {
            let (own, below) = (&Poly::new(row), (row + 1..size).map(Poly::new));
            let size_at = |this: &mut Self, row: &Poly| {
                let entry = this.entry(a, row, own);
                this.ir.intrinsic(Intrinsic::FAbs, &[entry])
            };
            let mut largest = size_at(self, own);
            let is_larger = |other: Poly| {
                let size = size_at(self, &other);
                let is_larger = self.ir.compare(Op::FCmp(FloatPredicate::Ogt), size, largest);
                largest = self.ir.select(is_larger, size, largest);
                is_larger
            };
            let exchanges = below.clone().map(is_larger).collect();
            let mut step = Elimination { row, exchanges, multipliers: Vec::new() };
            self.strips(&[(a, own)], &mut |this, strip| this.exchange_rows(&step, strip));

            let mut pivot = self.entry(a, own, own);
            if let Some(pivots) = pivots {
                let is_odd =
                    step.exchanges.iter().copied().reduce(|odd, next| self.ir.binary(BinaryOp::Xor, odd, next));
                pivot = self.record_pivot(math, pivots, own, pivot, is_odd.expect("a row is below"));
            }
            for other in below {
                let entry = self.entry(a, &other, own);
                step.multipliers.push(math.multiplier(self, entry, pivot));
            }
            self.strips(&[(a, &(own + 1))], &mut |this, strip| this.reduce_rows(math, &step, strip));
            step
        };
        (0..size - 1).map(eliminate).collect()
    }

    fn exchange_rows(&mut self, step: &Elimination, strip: &[Column]) {
        let own = &Poly::new(step.row);
        for (other, &is_exchanged) in (step.row + 1..).map(Poly::new).zip(&step.exchanges) {
            for column in strip {
                let [upper, lower] = [own, &other].map(|row| self.cell(row, column));
                for (row, [new, old]) in [(own, [lower, upper]), (&other, [upper, lower])] {
                    let cell = self.ir.select(is_exchanged, new, old);
                    self.set_cell(row, column, cell);
                }
            }
        }
    }

    fn reduce_rows(&mut self, math: Math, step: &Elimination, strip: &[Column]) {
        let pivot_row = self.cells(&Poly::new(step.row), strip);
        for (other, &multiplier) in (step.row + 1..).map(Poly::new).zip(&step.multipliers) {
            self.reduce_row(math, &other, strip, multiplier, &pivot_row);
        }
    }
}
