//! QR by Householder reflections, each `I - tau v vᵀ` with a `v` that starts with 1.

use super::Emitter;
use super::factor::{Job, Math};
use super::table::Table;
use crate::Poly;
use lanec_ir::{BinaryOp, FloatPredicate, Intrinsic};

const FIRST: &Poly = &Poly::ZERO;

impl Emitter<'_> {
    pub(super) fn qr(&mut self, job: &mut Job) {
        let (math, rows) = (job.math, &job.rows);
        let is_wide = (rows - &job.columns).fixed().is_some_and(|excess| excess < 0);
        let steps = if is_wide { rows } else { &job.columns };
        let a = self.read(job.context, &job.factor.operands[0], math.mixed());
        // A row for each reflection, with tau in place of the 1.
        let reflections = self.table(steps, rows, math.narrow());
        self.phases(a, steps, &mut |this, step, first| {
            this.find_reflection(math, a, reflections, step, rows);
            this.reflect(math, (a, first), reflections, step, rows);
        });
        let [q_result, r_result] = [0, 1].map(|part| &job.factor.results[part]);
        let q = self.identity(math, rows, &self.program[q_result.column].clone());
        self.each(FIRST..steps, math.unrolls, &mut |this, number| {
            let step = &(steps - number) + -1;
            this.reflect(math, (q, if math.unrolls { &step } else { FIRST }), reflections, &step, rows);
        });
        self.write(q, q_result, false);
        self.write(a, r_result, true);
    }

    /// The one that clears the step's column below the diagonal. If that is clear, it changes nothing.
    fn find_reflection(&mut self, math: Math, a: Table, reflections: Table, step: &Poly, rows: &Poly) {
        let below = &(step + 1)..rows;
        let zero = math.numbers(self, 0.0);
        let alpha = self.entry(a, step, step);
        // Scaled, the squares neither overflow nor all vanish.
        let largest = self.fold_each(step..rows, math.unrolls, vec![zero], &mut |this, row, largest| {
            let entry = this.entry(a, row, step);
            vec![math.largest(this, largest[0], entry)]
        })[0];
        let scale = math.nonzero(self, largest);
        let sums = self.fold_each(below.clone(), math.unrolls, vec![zero, zero], &mut |this, row, sums| {
            let entry = this.entry(a, row, step);
            let scaled = this.ir.binary(BinaryOp::FDiv, entry, scale);
            let size = this.ir.intrinsic(Intrinsic::FAbs, &[entry]);
            vec![math.plus_product(this, sums[0], scaled, scaled), this.ir.binary(BinaryOp::FAdd, sums[1], size)]
        });
        let is_clear = math.test(self, FloatPredicate::Oeq, sums[1], 0.0);
        let alpha = self.ir.binary(BinaryOp::FDiv, alpha, scale);
        let square = math.plus_product(self, sums[0], alpha, alpha);
        let norm = self.ir.intrinsic(Intrinsic::Sqrt, &[square]);
        let signed_norm = self.ir.intrinsic(Intrinsic::CopySign, &[norm, alpha]);
        let lead = self.ir.binary(BinaryOp::FAdd, alpha, signed_norm);
        let tau = self.ir.binary(BinaryOp::FDiv, lead, signed_norm);
        let tau = self.ir.select(is_clear, zero, tau);
        self.set_entry(reflections, step, step, tau);
        let lead = self.ir.binary(BinaryOp::FMul, lead, scale);
        let lead = math.nonzero(self, lead);
        self.each(below, math.unrolls, &mut |this, row| {
            let entry = this.entry(a, row, step);
            let part = this.ir.binary(BinaryOp::FDiv, entry, lead);
            this.set_entry(reflections, step, row, part);
        });
    }

    /// Applies a step's reflection to a table, from a column on.
    fn reflect(&mut self, math: Math, from: (Table, &Poly), reflections: Table, step: &Poly, rows: &Poly) {
        let below = &(step + 1)..rows;
        self.strips(&[from], &mut |this, strip| {
            let start = this.cells(step, strip);
            let along = this.fold_each(below.clone(), math.unrolls, start, &mut |this, row, sums| {
                let part = this.entry(reflections, step, row);
                let cells = this.cells(row, strip);
                sums.iter().zip(cells).map(|(&sum, cell)| math.plus_product(this, sum, part, cell)).collect()
            });
            let tau = this.entry(reflections, step, step);
            this.reduce_row(math, step, strip, tau, &along);
            let along: Vec<_> = along.iter().map(|&sum| this.ir.binary(BinaryOp::FMul, sum, tau)).collect();
            this.each(below.clone(), math.unrolls, &mut |this, row| {
                let part = this.entry(reflections, step, row);
                this.reduce_row(math, row, strip, part, &along);
            });
        });
    }
}
