//! Multiplies, in blocks of one register. Each block of the result sums its products in ascending order.

use super::{Counts, Lowering};
use crate::shapes::Shape;
use lanec_ir::{Flags, Intrinsic, Op, Result, Type, Value};

/// The operands of a multiply. With columns, the left one gives blocks and the right one scalars to scale them by.
/// With rows it is the other way round.
pub struct Factors<'a> {
    pub blocks: &'a [Value],
    pub scalars: &'a [Value],
    /// Whether `scalars` holds that operand's transpose.
    pub is_transposed: bool,
    pub flags: Flags,
}

/// What the lines of a result hold before a product goes into them.
#[derive(Clone, Copy, PartialEq)]
pub enum Before {
    Poison,
    /// Their blocks are taken out and then not used, as in LLVM.
    Zeros,
    Sums,
}

impl Lowering<'_> {
    /// `transposed` is the transpose of the operand that gives scalars, to be read in its place.
    pub(super) fn lower_multiply(
        &mut self,
        value: Value,
        left: Shape,
        right: Shape,
        transposed: Option<Value>,
    ) -> Result<()> {
        let mut operands = [(self.editor.arg(value, 0), left), (self.editor.arg(value, 1), right)];
        let scalar_side = usize::from(!self.context.options.row_major);
        if let Some(transposed) = transposed {
            operands[scalar_side] = (transposed, operands[scalar_side].1.transposed());
        }
        let shape = Shape::new(left.rows, right.columns);
        let (length, count) = self.extent(shape);
        let element = self.editor.element(value);
        self.require_room_for_multiply(length, left.columns, count, self.target.lanes(element))?;
        let lines = [self.lines(operands[0].0, operands[0].1)?, self.lines(operands[1].0, operands[1].1)?];
        let blocks = &lines[1 - scalar_side];
        let scalars = &lines[scalar_side];
        let factors = Factors { blocks, scalars, is_transposed: transposed.is_some(), flags: self.fast_math(value) };
        let mut result = vec![self.editor.poison(Type::Vector(element, length))?; count as usize];
        let compute = self.multiply(&mut result, Before::Poison, &factors)?;
        self.record(value, shape, result, Counts { compute, ..Counts::default() });
        Ok(())
    }

    /// Each step takes a block, a scalar, a splat of two instructions and at least one more.
    pub(super) fn require_room_for_multiply(&self, length: u32, depth: u32, count: u32, block: u32) -> Result<()> {
        self.editor.require_room(5 * u64::from(length.div_ceil(block)) * u64::from(depth) * u64::from(count))
    }

    /// Overwrites the lines of `result` with the product, or adds it to them. Gives the count of operations.
    pub(super) fn multiply(&mut self, result: &mut [Value], before: Before, factors: &Factors) -> Result<u64> {
        let length = self.editor.ty(result[0]).lanes();
        let mut operations = 0;
        for (index, line) in result.iter_mut().enumerate() {
            let mut start = 0;
            let mut width = self.target.lanes(self.editor.element(*line));
            while start < length {
                while start + width > length {
                    width /= 2;
                }
                let old = (before != Before::Poison).then(|| self.editor.slice(*line, start, width, "block"));
                let mut sum = old.transpose()?.filter(|_| before == Before::Sums);
                for (step, &source) in factors.blocks.iter().enumerate() {
                    let block = self.editor.slice(source, start, width, "block")?;
                    let (vector, lane) = if factors.is_transposed { (step, index) } else { (index, step) };
                    let scalar = self.editor.extract(factors.scalars[vector], lane as u32)?;
                    let splat = self.editor.splat(scalar, width)?;
                    let args = if self.context.options.row_major { [splat, block] } else { [block, splat] };
                    let (next, count) = self.multiply_add(args, sum, factors.flags)?;
                    (sum, operations) = (Some(next), operations + count * self.registers(&[block]));
                }
                let padded = self.editor.pad(sum.expect("a matrix has a line"), length)?;
                let pick = |lane| if (start..start + width).contains(&lane) { length + lane - start } else { lane };
                *line = self.editor.shuffle([*line, padded], (0..length).map(|lane| pick(lane) as i32), "")?;
                start += width;
            }
        }
        Ok(operations)
    }

    /// Gives the new sum, and how many instructions it took.
    fn multiply_add(&mut self, args: [Value; 2], sum: Option<Value>, flags: Flags) -> Result<(Value, u64)> {
        let ty = self.editor.ty(args[0]);
        let editor = &mut self.editor;
        Ok(match sum {
            None => (editor.product(flags, args, "")?, 1),
            Some(sum) if ty.is_float() && flags.contains(Flags::CONTRACT) => {
                (editor.op(Op::Intrinsic(Intrinsic::FMulAdd), ty, flags, &[args[0], args[1], sum], "")?, 1)
            }
            Some(sum) => {
                let product = editor.product(flags, args, "")?;
                (editor.sum(flags, [sum, product], "")?, 2)
            }
        })
    }
}
