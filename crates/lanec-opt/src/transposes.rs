//! The algebra of transposes. They are first sunk towards the leaves, where two may cancel, and then lifted out of
//! sums and products whose operands both still have one.
//!
//! Each rule holds only if the transposes in it agree on the shape. The new arithmetic has no flags, as in LLVM 19.

use crate::editor::Editor;
use crate::shapes::{Kind, Shape, Shapes};
use lanec_ir::{BinaryOp, Flags, Intrinsic, Op, Result, Type, Value};

/// Sinking copies a shared operand for each use, which can double the code at each level. So it stops after this
/// many steps for each value of the function.
const STEPS_PER_VALUE: usize = 8;

pub fn optimize(editor: &mut Editor, shapes: &mut Shapes) -> Result<()> {
    let mut algebra = Algebra { editor, shapes };
    let mut work = algebra.reachable();
    let mut steps_left = STEPS_PER_VALUE * algebra.editor.body.values.len();
    while let Some(value) = work.pop().filter(|_| steps_left > 0) {
        if let Some(transposes) = algebra.sink(value)? {
            work.extend(transposes);
            steps_left -= 1;
        }
    }
    algebra.editor.commit();
    for value in algebra.reachable() {
        algebra.lift(value)?;
    }
    algebra.editor.commit();
    Ok(())
}

struct Algebra<'a> {
    editor: &'a mut Editor,
    shapes: &'a mut Shapes,
}

/// The operand of a transpose, and its shape.
pub fn as_transpose(editor: &Editor, value: Value) -> Option<(Value, Shape)> {
    let Some(Kind::Transpose(shape)) = Kind::of(&editor.body, value) else { return None };
    Some((editor.arg(value, 0), shape))
}

/// The matrix that `value`, taken to have this shape, is the transpose of.
pub fn untransposed(editor: &Editor, value: Value, shape: Shape) -> Option<Value> {
    as_transpose(editor, value).filter(|(_, own)| own.transposes_like(shape.transposed())).map(|(operand, _)| operand)
}

impl Algebra<'_> {
    /// Elsewhere, a value may be its own operand.
    fn reachable(&self) -> Vec<Value> {
        let body = &self.editor.body;
        let cfg = self.editor.body.cfg();
        body.block_ids().filter(|&block| cfg.is_reachable(block)).flat_map(|block| body[block].insts.clone()).collect()
    }

    fn is_splat(&self, value: Value) -> bool {
        let inst = &self.editor[value];
        let Op::Shuffle(mask) = &inst.op else { return false };
        let width = self.editor.ty(inst.args[0]).lanes() as i32;
        mask.len() as i32 == width && [0, width].contains(&mask[0]) && mask.iter().all(|&lane| lane == mask[0])
    }

    fn transpose(&mut self, operand: Value, shape: Shape, name: &str) -> Result<Value> {
        let ty = self.editor.ty(operand);
        let sizes = [shape.rows, shape.columns];
        let result = self.editor.matrix_call(Intrinsic::MatrixTranspose, ty, &[operand], &sizes, name)?;
        self.shapes.set(result, shape.transposed());
        Ok(result)
    }

    /// The product of two matrices whose transposes have these shapes.
    fn multiply_reversed(&mut self, args: [Value; 2], left: Shape, right: Shape, name: &str) -> Result<Value> {
        let ty = Type::Vector(self.editor.element(args[0]), left.rows * right.columns);
        let sizes = [right.columns, right.rows, left.rows];
        let result = self.editor.matrix_call(Intrinsic::MatrixMultiply, ty, &args, &sizes, name)?;
        self.shapes.set(result, Shape::new(right.columns, left.rows));
        Ok(result)
    }

    /// Also removes the operands that only `old` used.
    fn replace(&mut self, old: Value, new: Value, operands: &[Value]) {
        if let Some(shape) = self.shapes.get(old) {
            self.shapes.offer(&self.editor.body, new, shape);
        }
        self.editor.replace(old, new);
        [old].iter().chain(operands).for_each(|&value| self.editor.remove_if_unused(value));
    }

    /// Gives the transposes that take this one's place.
    fn sink(&mut self, value: Value) -> Result<Option<[Value; 2]>> {
        let Some((operand, shape)) = as_transpose(self.editor, value).filter(|_| !self.editor.is_removed(value)) else {
            return Ok(None);
        };
        if let Some(original) = untransposed(self.editor, operand, shape) {
            self.replace(value, original, &[operand]);
            return Ok(None);
        }
        if self.is_splat(operand) {
            self.replace(value, operand, &[]);
            return Ok(None);
        }
        let op = self.editor[operand].op.clone();
        let arg = |index| self.editor.arg(operand, index);
        let parts = match (Kind::of(&self.editor.body, operand), &op) {
            (Some(Kind::Multiply(left, right)), _) if shape.transposes_like(Shape::new(left.rows, right.columns)) => {
                [(arg(1), right), (arg(0), left)]
            }
            (_, Op::Binary(BinaryOp::Mul | BinaryOp::FMul)) if self.is_splat(arg(0)) || self.is_splat(arg(1)) => {
                [(arg(0), shape), (arg(1), shape)]
            }
            (_, Op::Binary(BinaryOp::Add | BinaryOp::FAdd)) => [(arg(0), shape), (arg(1), shape)],
            _ => return Ok(None),
        };
        self.editor.write_before(value);
        let mut transposes = [value; 2];
        for (transpose, (part, shape)) in transposes.iter_mut().zip(parts) {
            let name = format!("{}_t", self.editor[part].name().unwrap_or(""));
            *transpose = self.transpose(part, shape, &name)?;
        }
        let result = match op {
            Op::Binary(BinaryOp::Add | BinaryOp::FAdd) => self.editor.sum(Flags::empty(), transposes, "madd")?,
            Op::Binary(_) => self.editor.product(Flags::empty(), transposes, "mmul")?,
            _ => self.multiply_reversed(transposes, parts[1].1, parts[0].1, "mmul")?,
        };
        self.replace(value, result, &[operand]);
        Ok(Some(transposes))
    }

    fn lift(&mut self, value: Value) -> Result<()> {
        let kind = Kind::of(&self.editor.body, value);
        let is_sum = self.editor[value].op == Op::Binary(BinaryOp::FAdd);
        if self.editor.is_removed(value) || !is_sum && !matches!(kind, Some(Kind::Multiply(..))) {
            return Ok(());
        }
        let operands = [0, 1].map(|index| self.editor.arg(value, index));
        let [Some((a, a_shape)), Some((b, b_shape))] = operands.map(|operand| as_transpose(self.editor, operand))
        else {
            return Ok(());
        };
        self.editor.write_before(value);
        let result = match kind {
            Some(Kind::Multiply(left, right)) => {
                if !a_shape.transposes_like(left.transposed()) || !b_shape.transposes_like(right.transposed()) {
                    return Ok(());
                }
                let product = self.multiply_reversed([b, a], left, right, "")?;
                self.transpose(product, Shape::new(right.columns, left.rows), "")?
            }
            _ if a_shape.transposes_like(b_shape) => {
                let sum = self.editor.sum(Flags::empty(), [a, b], "mfadd")?;
                self.shapes.offer(&self.editor.body, sum, a_shape);
                self.transpose(sum, a_shape, "mfadd_t")?
            }
            _ => return Ok(()),
        };
        self.replace(value, result, &operands);
        Ok(())
    }
}
