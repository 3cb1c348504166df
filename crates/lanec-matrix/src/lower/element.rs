//! Reads and writes single lanes of a long vector where it lies, and reduces one.

use super::Rewriter;
use crate::data::{Cell, Matrix, Offset, Reader, scatter};
use crate::kernel::{indexable, reduce};
use lanec_ir::{Flags, Intrinsic, Type, Value};

const ONE: Cell = Cell::strip(0, 1, 0);

impl Rewriter<'_> {
    pub(super) fn extract(&mut self, value: Value) {
        let &[vector, index] = &self.body()[value].args[..] else { unreachable!("a verified extractelement") };
        let matrix = if self.body().splat(index).is_some() { self.home(vector) } else { self.long_column(vector) };
        let element = self.element(&matrix, index);
        let lane = Reader::exact(&element).cell(&mut self.out, ONE, 1);
        let scalar = self.out.ir.extract(lane, 0);
        self.replace(value, scalar);
    }

    pub(super) fn insert(&mut self, value: Value) -> Matrix {
        let &[vector, scalar, index] = &self.body()[value].args[..] else { unreachable!("a verified insertelement") };
        let mut home = self.home(vector);
        if !self.graph.inserts_in_place(self.body(), value) {
            let copy = self.dense_copy(&home, self.graph[value].read_until);
            home = copy.reshaped((copy.count(), 1)).expect("a dense matrix");
        }
        let (element, lane) = (self.element(&home, index), self.out.splat(scalar, 1));
        scatter(&mut self.out, &element, ONE, lane);
        home
    }

    pub(super) fn reduce(&mut self, value: Value, reduction: Intrinsic) {
        let inst = self.body()[value].clone();
        let column = self.long_column(inst.args[inst.args.len() - 1]);
        let result = reduce::run(&mut self.out, &inst, reduction, &column);
        self.replace(value, result);
    }

    fn long_column(&mut self, vector: Value) -> Matrix {
        let column = self.shaped(vector, (self.body()[vector].ty.lanes(), 1), 0);
        indexable(&mut self.out, &column)
    }

    /// An index past the end makes the result poison, so the last element serves for it. A matrix with an index that
    /// is no constant is one column in memory.
    fn element(&mut self, matrix: &Matrix, index: Value) -> Matrix {
        let last = u64::from(matrix.count() - 1);
        let corner = if let Some(index) = self.body().splat(index) {
            let index = index.min(last) as u32;
            [index % matrix.rows, index / matrix.rows].map(Offset::fixed)
        } else {
            let args = [self.out.scaled(index, 1), self.out.ir.bits(Type::I64, last)];
            let index = self.out.ir.emit(lanec_ir::Op::Freeze, Type::I64, Flags::empty(), &args[..1]);
            let index = self.out.ir.intrinsic(Intrinsic::UMin, Type::I64, Flags::empty(), &[index, args[1]]);
            [Offset { fixed: 0, index: Some(index) }, Offset::ZERO]
        };
        matrix.part(&mut self.out, corner, (1, 1))
    }
}
