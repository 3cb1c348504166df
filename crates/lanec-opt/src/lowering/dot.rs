//! A row times a column, as one vector multiply and a reduction. Split into columns, the row would be scalars, so
//! what computes it is kept whole too where that is cheaper.

use super::Lowering;
use crate::shapes::{Kind, Shape, lies_like_an_array};
use crate::target::Operation;
use crate::transposes::as_transpose;
use lanec_ir::{Access, BinaryOp, Flags, Intrinsic, Op, Result, Type, Value};
use rustc_hash::FxHashSet;

/// How much of the row's computation is looked at, so that many products of one long chain take linear time.
const MOST_VISITED: usize = 256;

impl Lowering<'_> {
    pub(super) fn reduce_dot_product(&mut self, value: Value) -> Result<()> {
        let row = self.editor.arg(value, 0);
        let flags = self.fast_math(value);
        let ty = self.editor.ty(row);
        let scalar = Type::Scalar(self.editor.element(row));
        if ty.is_float() && !flags.contains(Flags::REASSOC) {
            return Ok(());
        }
        let (kept_whole, saving) = self.cheaper_when_whole(row);
        let (cost, lanes) = (|operation, ty| self.target.cost(operation, ty), i64::from(ty.lanes()));
        let one_by_one = cost(Operation::Add, scalar) * (lanes - 1) + cost(Operation::Multiply, scalar) * lanes;
        if cost(Operation::Reduce, ty) + cost(Operation::Multiply, ty) - saving > one_by_one {
            return Ok(());
        }
        // LLVM counts the saving of a load behind a transpose, but splits it all the same.
        let transposed: FxHashSet<Value> =
            kept_whole.iter().filter_map(|&value| Some(as_transpose(&self.editor, value)?.0)).collect();
        for operand in kept_whole {
            if !transposed.contains(&operand) || matches!(self.editor[operand].op, Op::Binary(_)) {
                self.keep_whole(operand)?;
            }
        }
        let editor = &mut self.editor;
        editor.write_before(value);
        let products = editor.product(Flags::empty(), [editor.arg(value, 0), editor.arg(value, 1)], "")?;
        let sum = if ty.is_float() {
            let start = editor.empty_sum(scalar, flags)?;
            editor.op(Op::Intrinsic(Intrinsic::ReduceFAdd), scalar, flags, &[start, products], "")?
        } else {
            editor.plain(Op::Intrinsic(Intrinsic::ReduceAdd), scalar, &[products], "")?
        };
        let empty = editor.poison(editor.ty(value))?;
        let result = editor.insert_lane(empty, sum, 0, "")?;
        editor.replace(value, result);
        editor.remove(value);
        self.shapes.set(result, Shape::new(1, 1));
        Ok(())
    }

    /// The instructions behind a row that are better left unsplit, and what that saves.
    fn cheaper_when_whole(&self, row: Value) -> (Vec<Value>, i64) {
        let mut work = vec![row];
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        let mut total = 0;
        while let Some(value) = work.pop().filter(|_| seen.len() < MOST_VISITED) {
            if let Some(saving) = self.saving(value).filter(|&saving| seen.insert(value) && saving > 0) {
                total += saving;
                found.push(value);
                work.extend(self.editor.args(value));
            }
        }
        (found, total)
    }

    fn saving(&self, value: Value) -> Option<i64> {
        self.shapes.get(value)?;
        let editor = &self.editor;
        let ty = editor.ty(value);
        let scalar = Type::Scalar(editor.element(value));
        let lanes = i64::from(ty.lanes());
        let operation = match (Kind::of(&editor.body, value)?, &editor[value].op) {
            (_, Op::Binary(BinaryOp::Mul | BinaryOp::FMul)) => Operation::Multiply,
            (_, Op::Binary(_)) => Operation::Add,
            _ if editor.uses(value) != 1 || lanes == 1 => return None,
            (Kind::Transpose(shape), _) if shape.is_vector() => {
                return Some((lanes - 1) * self.target.cost(Operation::Join, scalar));
            }
            (Kind::StridedLoad(_), _)
                if editor.body.splat(editor.arg(value, 1)) == Some(1) && lies_like_an_array(ty) =>
            {
                Operation::Load
            }
            (Kind::Load, _) => Operation::Load,
            _ => return None,
        };
        Some(lanes * self.target.cost(operation, scalar) - self.target.cost(operation, ty))
    }

    fn keep_whole(&mut self, value: Value) -> Result<()> {
        let whole = match Kind::of(&self.editor.body, value) {
            Some(Kind::Transpose(_)) => self.editor.arg(value, 0),
            Some(Kind::StridedLoad(shape)) => {
                self.editor.write_before(value);
                let region = self.region(value, shape)?;
                let access = Access { align: Some(region.align), volatile: region.volatile };
                self.editor.plain(Op::Load(access), self.editor.ty(value), &[region.base], "")?
            }
            Some(Kind::Load) => {
                self.flat.insert(value);
                return Ok(());
            }
            _ => {
                self.shapes.get(value).into_iter().for_each(|shape| self.shapes.set(value, shape.transposed()));
                return Ok(());
            }
        };
        self.editor.replace(value, whole);
        self.editor.remove(value);
        Ok(())
    }
}
