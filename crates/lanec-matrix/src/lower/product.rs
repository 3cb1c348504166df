//! Finds a product's operands, and has it planned.

use super::Rewriter;
use crate::data::{Extent, Matrix};
use crate::expression::{Inputs, dimensions};
use crate::kernel::{Formula, Kernel, groups};
use crate::plan::{Arithmetic, Grouping, Problem, Update, choose};
use lanec_ir::Value;

pub(super) struct Operands {
    product: Value,
    pub left: Matrix,
    pub right: Matrix,
    arithmetic: Arithmetic,
}

impl Rewriter<'_> {
    /// Narrow operands come in groups, but for a left one that is better grouped a panel at a time.
    pub(super) fn operands(&mut self, product: Value) -> Operands {
        let [rows, depth, columns] = dimensions(self.body(), product);
        let Inputs { values: [left, right], grouping, is_left_grouped } =
            Inputs::of(self.body(), self.out.target, product);
        let inst = &self.body()[product];
        let arithmetic = Arithmetic { grouping, ..Arithmetic::new(inst.ty.element().expect("a matrix"), inst.flags) };
        let mut left = match grouping {
            Some(grouping) if is_left_grouped => self.grouped(left, rows, grouping),
            _ => self.shaped(left, (rows, depth), 0),
        };
        let mut right = self.shaped(right, (depth, columns), 0);
        if let Some(grouping) = grouping {
            if !is_left_grouped && (groups::lie_together(&left) || rows == 1) {
                left = groups::whole(&mut self.out, &left, grouping.operands[0], grouping);
            }
            right = groups::whole(&mut self.out, &right.transposed(), grouping.operands[1], grouping).transposed();
        }
        Operands { product, left, right, arithmetic }
    }

    /// A left operand whose terms are in groups, as a matrix of those.
    fn grouped(&mut self, terms: Value, rows: u32, grouping: Grouping) -> Matrix {
        let count = self.body()[terms].ty.lanes();
        let mut line = self.shaped(terms, (count, 1), 0);
        if !line.is_in_memory() || !line.is_dense() {
            line = self.dense_copy(&line, 0);
        }
        let line = Matrix { steps: [Extent::Fixed(count.into()), Extent::Fixed(1)], ..line.transposed() };
        let groups = groups::viewed(&mut self.out, &line, grouping).expect("whole groups");
        groups.transposed().reshaped((rows, groups.columns / rows)).expect("a dense matrix")
    }

    pub(super) fn plan_product(
        &mut self,
        operands: Operands,
        formula: &Formula,
        destination: Option<&Matrix>,
    ) -> Kernel {
        let Operands { product, left, right, arithmetic } = operands;
        let start = |matrix: &Matrix| matrix.location.map(|location| (location.base, location.offset));
        let written = destination.and_then(start);
        let update = |is_contiguous: fn(&Matrix) -> bool| Update {
            is_in_place: written.is_some()
                && formula.leaves.iter().any(|leaf| start(leaf) == written && is_contiguous(leaf)),
            has_addend: formula.has_addend(arithmetic),
        };
        let plan =
            choose(self.out.target, &Problem::new(&left, &right, arithmetic, update(Matrix::has_contiguous_columns)));
        // A row is laid out like a column, so its transpose may be computed in its place.
        if left.rows == 1 && right.columns > 1 {
            let (left, right) = (right.transposed(), left.transposed());
            let arithmetic = Arithmetic { grouping: arithmetic.grouping.map(Grouping::flipped), ..arithmetic };
            let problem = Problem::new(&left, &right, arithmetic, update(Matrix::has_contiguous_rows));
            let flipped = choose(self.out.target, &problem);
            if flipped.cycles < plan.cycles {
                return Kernel::Product { left, right, plan: Box::new(flipped), is_flipped: true };
            }
        }
        let left = self.held_across_loop(product, &left, &plan).unwrap_or(left);
        Kernel::Product { left, right, plan: Box::new(plan), is_flipped: false }
    }
}
