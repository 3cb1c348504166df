//! What the factorisations share: the loop over their batch, and arithmetic on cells.

use super::Emitter;
use super::elements::{Context, Point};
use super::table::{Column, Keeping, Table};
use super::writer::vector;
use crate::graph::Factorisation;
use crate::schedule::Nest;
use crate::stages::{Factor, Stage};
use crate::{DType, Mode, Poly};
use lanec_ir::{BinaryOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Scalar, Value};

/// One factorisation, while it is being written.
pub(super) struct Job<'a, 's> {
    pub context: &'a mut Context<'s>,
    pub factor: &'s Factor,
    pub math: Math,
    /// The first operand's.
    pub rows: Poly,
    pub columns: Poly,
}

/// Arithmetic in one type and mode, and whether loops are written out.
#[derive(Clone, Copy)]
pub(super) struct Math {
    pub dtype: DType,
    pub is_strict: bool,
    pub unrolls: bool,
}

impl Emitter<'_> {
    pub(super) fn factor(&mut self, stage: &Stage, factor: &Factor, unrolls: bool) {
        let mut context = self.context(stage, &Nest::default());
        context.unrolls = unrolls;
        let first = &factor.operands[0];
        let math = Math { dtype: stage[first.element].dtype, is_strict: factor.mode == Mode::Strict, unrolls };
        let [rows, columns] = [first.row, first.column].map(|var| self.program[var].clone());
        let job = &mut Job { context: &mut context, factor, math, rows, columns };
        self.for_all(&stage.vars, &mut |this| {
            let failure = match factor.kind {
                Factorisation::Solve(check) => Some((check, this.solve(job))),
                Factorisation::Substitute(triangle, check) => Some((check, this.solve_triangular(job, triangle))),
                Factorisation::Cholesky(check) => Some((check, this.cholesky(job))),
                Factorisation::Eigen(check) | Factorisation::Eigenvalues(check) => Some((check, this.eigen(job))),
                Factorisation::Pivots => {
                    this.pivots(job);
                    None
                }
                Factorisation::Qr => {
                    this.qr(job);
                    None
                }
            };
            if let Some((check, has_failed)) = failure {
                this.fail_where(has_failed, check, &this.resolve(&factor.position, &Point::single(1)));
            }
            this.free_tables();
        });
    }

    /// Whether some element of the diagonal doesn't stand in this relation to zero.
    pub(super) fn diagonal_fails(&mut self, math: Math, table: Table, size: &Poly, fails: FloatPredicate) -> Value {
        let none = self.ir.bits(vector(Scalar::Int(1), self.batch.lanes), 0);
        self.fold_each(&Poly::ZERO..size, math.unrolls, vec![none], &mut |this, index, state| {
            let entry = this.entry(table, index, index);
            let fails = math.test(this, fails, entry, 0.0);
            vec![this.ir.binary(BinaryOp::Or, state[0], fails)]
        })[0]
    }

    pub(super) fn identity(&mut self, math: Math, rows: &Poly, columns: &Poly) -> Table {
        let table = self.table(rows, columns, math.wide());
        let [one, zero] = [1.0, 0.0].map(|number| math.number(self, number));
        self.fill(table, &mut |this, row, column, len| {
            let is_diagonal = this.compare_columns(IntPredicate::Eq, column, len, row, math.dtype.scalar());
            this.ir.select(is_diagonal, one, zero)
        });
        table
    }

    /// Each of `totals`, less `multiplier` times a cell of this row.
    pub(super) fn less_row(
        &mut self,
        math: Math,
        totals: &[Value],
        multiplier: Value,
        row: &Poly,
        strip: &[Column],
    ) -> Vec<Value> {
        let less = |(&total, column): (&Value, &Column)| {
            let cell = self.cell(row, column);
            math.less_product(self, total, multiplier, cell)
        };
        totals.iter().zip(strip).map(less).collect()
    }

    /// Takes `multiplier` times each of `cells` from this row.
    pub(super) fn reduce_row(&mut self, math: Math, row: &Poly, strip: &[Column], multiplier: Value, cells: &[Value]) {
        for (column, &cell) in strip.iter().zip(cells) {
            let old = self.cell(row, column);
            let new = math.less_product(self, old, multiplier, cell);
            self.set_cell(row, column, new);
        }
    }
}

impl Math {
    /// For a table whose rows are combined.
    pub fn wide(self) -> Keeping {
        Keeping { element: self.dtype.scalar(), is_held: self.unrolls, is_wide: true }
    }

    /// For a table that is read element by element.
    pub fn narrow(self) -> Keeping {
        Keeping { is_wide: false, ..self.wide() }
    }

    /// For a table that is both. An element is as quick to load as a cell, but not to take out of a register.
    pub fn mixed(self) -> Keeping {
        Keeping { is_wide: !self.unrolls, ..self.wide() }
    }

    pub fn number(self, out: &mut Emitter, number: f64) -> Value {
        out.ir.bits(vector(self.dtype.scalar(), 1), self.dtype.bits_of(number))
    }

    /// The number for each matrix, as a loop must carry it.
    pub fn numbers(self, out: &mut Emitter, number: f64) -> Value {
        out.ir.bits(vector(self.dtype.scalar(), out.batch.lanes), self.dtype.bits_of(number))
    }

    pub fn test(self, out: &mut Emitter, predicate: FloatPredicate, value: Value, number: f64) -> Value {
        let number = self.number(out, number);
        out.ir.compare(Op::FCmp(predicate), value, number)
    }

    /// One in place of zero.
    pub fn nonzero(self, out: &mut Emitter, value: Value) -> Value {
        let is_zero = self.test(out, FloatPredicate::Oeq, value, 0.0);
        let one = self.number(out, 1.0);
        out.ir.select(is_zero, one, value)
    }

    pub fn negated(self, out: &mut Emitter, value: Value) -> Value {
        out.ir.lanewise(Op::FNeg, Flags::empty(), &[value], self.dtype.scalar())
    }

    /// The greater of `most` and the size of `value`. A NaN gives way.
    pub fn largest(self, out: &mut Emitter, most: Value, value: Value) -> Value {
        let size = out.ir.intrinsic(Intrinsic::FAbs, &[value]);
        let is_larger = out.ir.compare(Op::FCmp(FloatPredicate::Ogt), size, most);
        out.ir.select(is_larger, size, most)
    }

    pub fn plus_product(self, out: &mut Emitter, total: Value, left: Value, right: Value) -> Value {
        self.with_product(out, BinaryOp::FAdd, [total, left, right])
    }

    pub fn less_product(self, out: &mut Emitter, total: Value, left: Value, right: Value) -> Value {
        self.with_product(out, BinaryOp::FSub, [total, left, right])
    }

    fn with_product(self, out: &mut Emitter, op: BinaryOp, [total, left, right]: [Value; 3]) -> Value {
        let flags = if self.is_strict { Flags::empty() } else { Flags::CONTRACT };
        let lanes = out.ir.lanes(total).max(out.ir.lanes(right));
        let right = out.ir.splat(right, lanes);
        let product = out.ir.lanewise(Op::Binary(BinaryOp::FMul), flags, &[left, right], self.dtype.scalar());
        out.ir.lanewise(Op::Binary(op), flags, &[total, product], self.dtype.scalar())
    }

    /// A true division, so that equal rows cancel exactly.
    pub fn multiplier(self, out: &mut Emitter, entry: Value, pivot: Value) -> Value {
        out.ir.binary(BinaryOp::FDiv, entry, pivot)
    }

    /// If the divisor has several `sharers`, these values among them, they share its reciprocal, as in BLAS.
    pub fn divided(self, out: &mut Emitter, values: &[Value], divisor: Value, sharers: usize) -> Vec<Value> {
        if sharers <= 2 || self.is_strict {
            return values.iter().map(|&value| out.ir.binary(BinaryOp::FDiv, value, divisor)).collect();
        }
        let one = self.number(out, 1.0);
        let reciprocal = out.ir.binary(BinaryOp::FDiv, one, divisor);
        values.iter().map(|&value| out.ir.binary(BinaryOp::FMul, value, reciprocal)).collect()
    }
}
