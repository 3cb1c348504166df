//! Elimination with partial pivoting, substitution, and Cholesky's factorisation. Each gives where it has failed.

use super::Emitter;
use super::factor::{Job, Math};
use super::table::{Column, Table};
use super::writer::INDEX;
use crate::{Poly, Triangle};
use lanec_ir::{FloatPredicate, IntPredicate, Intrinsic, Op, Scalar, Value};

const FIRST: &Poly = &Poly::ZERO;

impl Emitter<'_> {
    pub(super) fn solve(&mut self, job: &mut Job) -> Value {
        let a = self.read(job.context, &job.factor.operands[0], job.math.mixed());
        let b = self.read(job.context, &job.factor.operands[1], job.math.wide());
        if job.math.unrolls {
            self.solve_in_registers(job, a, b);
        } else {
            self.eliminate(job.math, &job.rows, a, Some(b), None);
            self.substitute(job, a, b, Triangle::Upper);
        }
        self.write_solution(job, a, b)
    }

    pub(super) fn solve_triangular(&mut self, job: &mut Job, triangle: Triangle) -> Value {
        let a = self.read(job.context, &job.factor.operands[0], job.math.mixed());
        let b = self.read(job.context, &job.factor.operands[1], job.math.wide());
        self.substitute(job, a, b, triangle);
        self.write_solution(job, a, b)
    }

    fn write_solution(&mut self, job: &Job, a: Table, b: Table) -> Value {
        self.write(b, &job.factor.results[0], false);
        self.diagonal_fails(job.math, a, &job.rows, FloatPredicate::Oeq)
    }

    pub(super) fn pivots(&mut self, job: &mut Job) {
        let a = self.read(job.context, &job.factor.operands[0], job.math.mixed());
        let pivots = self.table(&job.rows, &Poly::ONE, job.math.narrow());
        if job.math.unrolls {
            self.pivots_in_registers(job, a, pivots);
        } else {
            self.eliminate(job.math, &job.rows, a, None, Some(pivots));
        }
        let any = self.ir.least(&job.rows, &Poly::ONE);
        self.each(&(&job.rows - &any)..&job.rows, false, &mut |this, last| {
            let pivot = this.entry(a, last, last);
            this.set_entry(pivots, last, FIRST, pivot);
        });
        self.write(pivots, &job.factor.results[0], false);
    }

    /// Makes the upper triangle of `a` that of its LU factorisation, and does to `b` what it does to `a`.
    fn eliminate(&mut self, math: Math, size: &Poly, a: Table, b: Option<Table>, pivots: Option<Table>) {
        let multipliers = self.table(size, &Poly::ONE, math.narrow());
        self.phases(a, &(size + -1), &mut |this, step, first| {
            let below = &(step + 1)..size;
            let from = |column| std::iter::once((a, column)).chain(b.map(|b| (b, FIRST))).collect::<Vec<_>>();
            let has_moved = this.bring_up_pivot(math, size, step, &from(first));
            let mut pivot = this.entry(a, step, step);
            if let Some(pivots) = pivots {
                pivot = this.record_pivot(math, pivots, step, pivot, has_moved);
            }
            this.each(below.clone(), false, &mut |this, row| {
                let entry = this.entry(a, row, step);
                let multiplier = math.multiplier(this, entry, pivot);
                this.set_entry(multipliers, row, FIRST, multiplier);
            });
            this.strips(&from(&(first + 1)), &mut |this, strip| {
                let pivot_row = this.cells(step, strip);
                this.each(below.clone(), false, &mut |this, row| {
                    let multiplier = this.entry(multipliers, row, FIRST);
                    this.reduce_row(math, row, strip, multiplier, &pivot_row);
                });
            });
        });
    }

    /// Gives what to divide by. Below a zero pivot all is zero, and the determinant must be too.
    pub(super) fn record_pivot(&mut self, math: Math, pivots: Table, step: &Poly, pivot: Value, flips: Value) -> Value {
        let negated = math.negated(self, pivot);
        let signed = self.ir.select(flips, negated, pivot);
        self.set_entry(pivots, step, FIRST, signed);
        math.nonzero(self, pivot)
    }

    /// Exchanges the step's row with that whose entry in the step's column is largest. Gives where they differ.
    fn bring_up_pivot(&mut self, math: Math, size: &Poly, step: &Poly, tables: &[(Table, &Poly)]) -> Value {
        let below = &(step + 1)..size;
        let is_one_address = self.batch.lanes == 1;
        let integer = if is_one_address { INDEX } else { Scalar::Int(math.dtype.scalar().bits() as u16) };
        let size_at = |this: &mut Self, row: &Poly| {
            let entry = this.entry(tables[0].0, row, step);
            this.ir.intrinsic(Intrinsic::FAbs, &[entry])
        };
        let own_row = self.index(step, integer, 1);
        let start = vec![size_at(self, step), self.ir.splat(own_row, self.batch.lanes)];
        let best_row = self.fold_each(below.clone(), false, start, &mut |this, row, best| {
            let size = size_at(this, row);
            let is_larger = this.ir.compare(Op::FCmp(FloatPredicate::Ogt), size, best[0]);
            let row = this.index(row, integer, 1);
            vec![this.ir.select(is_larger, size, best[0]), this.ir.select(is_larger, row, best[1])]
        })[1];
        let has_moved = self.ir.compare(Op::ICmp(IntPredicate::Ne), best_row, own_row);

        let mut exchange = |this: &mut Self| {
            this.strips(tables, &mut |this, strip| {
                let own = this.cells(step, strip);
                if is_one_address {
                    let best = this.cells(&best_row.into(), strip);
                    this.set_cells(&best_row.into(), strip, &own);
                    return this.set_cells(step, strip, &best);
                }
                // Until its row comes, `best` is the step's own, so one set of registers holds both.
                let best = this.fold_each(below.clone(), false, own, &mut |this, row, mut best| {
                    let number = this.index(row, integer, 1);
                    let is_best = this.ir.compare(Op::ICmp(IntPredicate::Eq), best_row, number);
                    for (column, best) in strip.iter().zip(&mut best) {
                        let cell = this.cell(row, column);
                        let left = this.ir.select(is_best, *best, cell);
                        this.set_cell(row, column, left);
                        *best = this.ir.select(is_best, cell, *best);
                    }
                    best
                });
                this.set_cells(step, strip, &best);
            });
        };
        let any = self.ir.any(has_moved);
        self.only_if(any, &mut exchange);
        has_moved
    }

    /// Solves for `b` with one triangle of `a`.
    fn substitute(&mut self, job: &Job, a: Table, b: Table, triangle: Triangle) {
        self.strips(&[(b, FIRST)], &mut |this, strip| this.substitute_strip(job, a, strip, triangle, strip.len()));
    }

    /// `sharers` counts the cells of a row that are divided by its diagonal, here and in the code beside it.
    pub(super) fn substitute_strip(&mut self, job: &Job, a: Table, strip: &[Column], half: Triangle, sharers: usize) {
        let (math, size) = (job.math, &job.rows);
        let nth = |number: &Poly| if half == Triangle::Lower { number.clone() } else { &(size - number) + -1 };
        self.each(FIRST..size, math.unrolls, &mut |this, number| {
            let row = nth(number);
            let start = this.cells(&row, strip);
            let rest = this.fold_each(FIRST..number, math.unrolls, start, &mut |this, earlier, rest| {
                let multiplier = this.entry(a, &row, &nth(earlier));
                this.less_row(math, &rest, multiplier, &nth(earlier), strip)
            });
            let diagonal = this.entry(a, &row, &row);
            let solved = math.divided(this, &rest, diagonal, sharers);
            this.set_cells(&row, strip, &solved);
        });
    }

    /// Works on the transpose, whose rows are L's columns.
    pub(super) fn cholesky(&mut self, job: &mut Job) -> Value {
        let math = job.math;
        let u = self.read(job.context, &job.factor.operands[0].transposed(), math.mixed());
        self.phases(u, &job.rows, &mut |this, step, first| {
            this.strips(&[(u, first)], &mut |this, strip| {
                let start = this.cells(step, strip);
                let rest = this.fold_each(FIRST..step, math.unrolls, start, &mut |this, earlier, rest| {
                    let multiplier = this.entry(u, earlier, step);
                    this.less_row(math, &rest, multiplier, earlier, strip)
                });
                this.set_cells(step, strip, &rest);
            });
            let square = this.entry(u, step, step);
            let root = this.ir.intrinsic(Intrinsic::Sqrt, &[square]);
            this.strips(&[(u, &(first + 1))], &mut |this, strip| {
                let row = this.cells(step, strip);
                let scaled = math.divided(this, &row, root, row.len());
                this.set_cells(step, strip, &scaled);
            });
            this.set_entry(u, step, step, root);
        });
        self.write(u, &job.factor.results[0].transposed(), true);
        self.diagonal_fails(math, u, &job.rows, FloatPredicate::Ule)
    }
}
