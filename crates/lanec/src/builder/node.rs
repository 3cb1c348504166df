//! Untyped values and the operations on them. The public types only add a Rust type to a [`Node`].

use super::Builder;
use crate::Error;
use lanec_ir::{
    Access, BinaryOp, Block, Body, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Scalar, Type, Value,
    limits,
};
use std::fmt;

pub type Outcome<T> = Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    Matrix(u32, u32),
}

impl Shape {
    pub fn matrix(rows: usize, columns: usize) -> Outcome<Self> {
        match rows.checked_mul(columns) {
            Some(0) => Err(format!("a matrix can't be empty, as {rows}x{columns} is")),
            Some(len) if len <= limits::VECTOR_LANES as usize => Ok(Self::Matrix(rows as u32, columns as u32)),
            _ => Err(format!("a {rows}x{columns} matrix is past the limit of {} elements", limits::VECTOR_LANES)),
        }
    }

    pub fn size(self) -> (u32, u32) {
        if let Self::Matrix(rows, columns) = self { (rows, columns) } else { (1, 1) }
    }

    pub fn len(self) -> u32 {
        self.size().0 * self.size().1
    }

    pub fn of(self, element: Scalar) -> Type {
        if self == Self::Scalar { Type::Scalar(element) } else { Type::Vector(element, self.len()) }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar => f.write_str("a scalar"),
            Self::Matrix(rows, columns) => write!(f, "a {rows}x{columns} matrix"),
        }
    }
}

/// The function so far.
pub struct Draft {
    pub body: Body,
    pub block: Block,
    pub float_flags: Flags,
    pub open_loops: u32,
    /// By value: whether it was made in a loop that has ended.
    pub is_out_of_scope: Vec<bool>,
    /// The first one. After it nothing more is built.
    pub error: Option<Error>,
}

impl Draft {
    pub fn ir(&mut self) -> lanec_ir::Builder<'_> {
        lanec_ir::Builder::new(&mut self.body, self.block)
    }

    fn element(&self, value: Value) -> Scalar {
        self.body[value].ty.element().expect("a scalar or a vector")
    }

    fn flags(&self, value: Value) -> Flags {
        if self.body[value].ty.is_float() { self.float_flags } else { Flags::empty() }
    }

    fn dimension(&mut self, size: u32) -> Value {
        self.ir().bits(Type::I32, size.into())
    }

    /// The node as a value of this shape: itself, or a scalar in every element.
    fn spread(&mut self, node: Node, shape: Shape, verb: &str) -> Outcome<Value> {
        let ty = shape.of(self.element(node.value));
        match (node.shape, self.body.splat(node.value)) {
            _ if node.shape == shape => Ok(node.value),
            (Shape::Scalar, Some(bits)) => Ok(self.ir().bits(ty, bits)),
            (Shape::Scalar, None) => Ok(self.ir().splat(node.value, shape.len())),
            _ => Err(format!("can't {verb} {shape} and {}: their shapes differ", node.shape)),
        }
    }

    /// The shape of the first matrix, and all of the nodes in that shape.
    fn alike<const N: usize>(&mut self, nodes: [Node; N], verb: &str) -> Outcome<([Value; N], Shape)> {
        let shape = nodes.iter().map(|node| node.shape).find(|&shape| shape != Shape::Scalar).unwrap_or(Shape::Scalar);
        let mut values = [Value(0); N];
        for (value, node) in values.iter_mut().zip(nodes) {
            *value = self.spread(node, shape, verb)?;
        }
        Ok((values, shape))
    }
}

#[derive(Clone, Copy)]
pub struct Node<'b> {
    pub(crate) builder: &'b Builder,
    pub(crate) value: Value,
    pub(crate) shape: Shape,
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.shape, f)
    }
}

impl<'b> Node<'b> {
    /// The operation is the first for floats and the second for integers.
    #[track_caller]
    pub(crate) fn binary(self, right: Self, (float, integer): (BinaryOp, BinaryOp), verb: &str) -> Self {
        self.builder.make(&[self, right], |draft| {
            let ([left, right], shape) = draft.alike([self, right], verb)?;
            let (op, flags) = (if draft.element(left).is_float() { float } else { integer }, draft.flags(left));
            Ok((draft.ir().binary(op, flags, left, right), shape))
        })
    }

    #[track_caller]
    pub(crate) fn negate(self) -> Self {
        self.builder.make(&[self], |draft| {
            let (ty, flags) = (draft.body[self.value].ty, draft.flags(self.value));
            if ty.is_float() {
                return Ok((draft.ir().emit(Op::FNeg, ty, flags, &[self.value]), self.shape));
            }
            let zero = draft.ir().bits(ty, 0);
            Ok((draft.ir().binary(BinaryOp::Sub, flags, zero, self.value), self.shape))
        })
    }

    #[track_caller]
    pub(crate) fn lanewise<const N: usize>(intrinsic: Intrinsic, nodes: [Self; N]) -> Self {
        nodes[0].builder.make(&nodes, |draft| {
            let (args, shape) = draft.alike(nodes, "compare")?;
            let (ty, flags) = (draft.body[args[0]].ty, draft.flags(args[0]));
            Ok((draft.ir().intrinsic(intrinsic, ty, flags, &args), shape))
        })
    }

    #[track_caller]
    pub(crate) fn compare(self, right: Self, float: FloatPredicate, integer: IntPredicate) -> Self {
        self.builder.make(&[self, right], |draft| {
            let (args, shape) = draft.alike([self, right], "compare")?;
            let op = if draft.element(args[0]).is_float() { Op::FCmp(float) } else { Op::ICmp(integer) };
            Ok((draft.ir().emit(op, shape.of(Scalar::Int(1)), Flags::empty(), &args), shape))
        })
    }

    #[track_caller]
    pub(crate) fn select(self, if_true: Self, if_false: Self) -> Self {
        self.builder.make(&[self, if_true, if_false], |draft| {
            let ([mask, if_true, if_false], shape) = draft.alike([self, if_true, if_false], "select with")?;
            Ok((draft.ir().select(mask, if_true, if_false), shape))
        })
    }

    #[track_caller]
    pub(crate) fn fill(self, rows: usize, columns: usize) -> Self {
        self.builder.make(&[self], |draft| {
            let shape = Shape::matrix(rows, columns)?;
            Ok((draft.spread(self, shape, "fill")?, shape))
        })
    }

    /// As Rust's `as`. Each type comes with whether it is signed.
    #[track_caller]
    pub(crate) fn cast(self, (from, is_signed): (Scalar, bool), (to, becomes_signed): (Scalar, bool)) -> Self {
        self.builder.make(&[self], |draft| {
            let (ty, widens) = (self.shape.of(to), to.bits() > from.bits());
            let op = match (from.is_float(), to.is_float()) {
                _ if from == to => return Ok((self.value, self.shape)),
                (true, true) => Op::Cast(if widens { CastOp::FpExt } else { CastOp::FpTrunc }),
                (true, false) => {
                    Op::Intrinsic(if becomes_signed { Intrinsic::FpToSiSat } else { Intrinsic::FpToUiSat })
                }
                (false, true) => Op::Cast(if is_signed { CastOp::SiToFp } else { CastOp::UiToFp }),
                (false, false) if widens => Op::Cast(if is_signed { CastOp::SExt } else { CastOp::ZExt }),
                (false, false) => Op::Cast(CastOp::Trunc),
            };
            Ok((draft.ir().emit(op, ty, Flags::empty(), &[self.value]), self.shape))
        })
    }

    /// The matrix product, or scaling if either is a scalar.
    #[track_caller]
    pub(crate) fn multiply(self, right: Self) -> Self {
        let (Shape::Matrix(rows, depth), Shape::Matrix(right_rows, columns)) = (self.shape, right.shape) else {
            return self.binary(right, (BinaryOp::FMul, BinaryOp::Mul), "multiply");
        };
        self.builder.make(&[self, right], |draft| {
            if depth != right_rows {
                let (left, right) = (self.shape, right.shape);
                return Err(format!("can't multiply {left} by {right}: {depth} columns meet {right_rows} rows"));
            }
            let shape = Shape::matrix(rows as usize, columns as usize)?;
            let [rows, depth, columns] = [rows, depth, columns].map(|size| draft.dimension(size));
            let (ty, flags) = (shape.of(draft.element(self.value)), draft.flags(self.value));
            let args = [self.value, right.value, rows, depth, columns];
            Ok((draft.ir().intrinsic(Intrinsic::MatrixMultiply, ty, flags, &args), shape))
        })
    }

    #[track_caller]
    pub(crate) fn transpose(self) -> Self {
        self.builder.make(&[self], |draft| {
            let ((rows, columns), ty) = (self.shape.size(), draft.body[self.value].ty);
            let args = [self.value, draft.dimension(rows), draft.dimension(columns)];
            let value = draft.ir().intrinsic(Intrinsic::MatrixTranspose, ty, Flags::empty(), &args);
            Ok((value, Shape::Matrix(columns, rows)))
        })
    }

    fn lane(self, (row, column): (usize, usize)) -> Outcome<u32> {
        let (rows, columns) = self.shape.size();
        if row >= rows as usize || column >= columns as usize {
            return Err(format!("{} has no row {row}, column {column}; both count from 0", self.shape));
        }
        Ok(column as u32 * rows + row as u32)
    }

    #[track_caller]
    pub(crate) fn shuffle(
        self,
        rows: usize,
        columns: usize,
        source: &mut dyn FnMut(usize, usize) -> (usize, usize),
    ) -> Self {
        // The user's closure runs first, since it may use the builder too.
        let plan = Shape::matrix(rows, columns).and_then(|shape| {
            let lanes = (0..rows * columns).map(|index| Ok(self.lane(source(index % rows, index / rows))? as i32));
            Ok((lanes.collect::<Outcome<Vec<_>>>()?, shape))
        });
        self.builder.make(&[self], |draft| plan.map(|(mask, shape)| (draft.ir().permute(self.value, mask), shape)))
    }

    #[track_caller]
    pub(crate) fn beside(self, right: Self) -> Self {
        self.builder.make(&[self, right], |draft| {
            let ((rows, columns), (right_rows, more)) = (self.shape.size(), right.shape.size());
            if rows != right_rows {
                return Err(format!("can't put {} beside {}: their rows differ in number", right.shape, self.shape));
            }
            let shape = Shape::matrix(rows as usize, columns as usize + more as usize)?;
            let (first, second) = (self.shape.len() as i32, right.shape.len() as i32);
            let longer = first.max(second);
            let [left, right] = [(self.value, first), (right.value, second)].map(|(value, len)| match len < longer {
                true => draft.ir().permute(value, (0..longer).map(|lane| if lane < len { lane } else { -1 })),
                false => value,
            });
            Ok((draft.ir().shuffle(left, right, (0..first).chain(longer..longer + second)), shape))
        })
    }

    #[track_caller]
    pub(crate) fn get(self, row: usize, column: usize) -> Self {
        self.builder
            .make(&[self], |draft| Ok((draft.ir().extract(self.value, self.lane((row, column))?), Shape::Scalar)))
    }

    #[track_caller]
    pub(crate) fn sum(self) -> Self {
        self.builder.make(&[self], |draft| {
            let (ty, flags) = (Type::Scalar(draft.element(self.value)), draft.flags(self.value));
            if !ty.is_float() {
                return Ok((draft.ir().intrinsic(Intrinsic::ReduceAdd, ty, flags, &[self.value]), Shape::Scalar));
            }
            let negative_zero = draft.ir().bits(ty, 1 << (ty.bits() - 1));
            Ok((draft.ir().intrinsic(Intrinsic::ReduceFAdd, ty, flags, &[negative_zero, self.value]), Shape::Scalar))
        })
    }

    /// This node is an address.
    #[track_caller]
    pub(crate) fn offset(self, element: Scalar, count: Self) -> Self {
        self.builder.make(&[self, count], |draft| {
            let args = [self.value, count.scalar("an offset")?];
            Ok((draft.ir().emit(Op::Gep(Type::Scalar(element)), Type::PTR, Flags::empty(), &args), Shape::Scalar))
        })
    }

    pub(crate) fn scalar(self, role: &str) -> Outcome<Value> {
        (self.shape == Shape::Scalar).then_some(self.value).ok_or_else(|| format!("{role} can't be {}", self.shape))
    }

    /// The arguments that a strided load or store ends in. `None` if the matrix has no gaps.
    fn stride_arguments(self, draft: &mut Draft, shape: Shape) -> Outcome<Option<[Value; 4]>> {
        let (stride, (rows, columns)) = (self.scalar("a stride")?, shape.size());
        match draft.body.splat(stride).map(u64::cast_signed) {
            Some(known) if known < rows.into() => Err(format!("the stride of {shape} can't be as small as {known}")),
            Some(known) if known == i64::from(rows) => Ok(None),
            _ => Ok(Some([stride, draft.ir().bits(Type::I1, 0), draft.dimension(rows), draft.dimension(columns)])),
        }
    }

    /// This node is an address.
    #[track_caller]
    pub(crate) fn load(self, element: Scalar, rows: usize, columns: usize, stride: Self) -> Self {
        self.builder.make(&[self, stride], |draft| {
            let shape = Shape::matrix(rows, columns)?;
            let value = match stride.stride_arguments(draft, shape)? {
                Some([stride, volatile, rows, columns]) => {
                    let args = [self.value, stride, volatile, rows, columns];
                    draft.ir().intrinsic(Intrinsic::MatrixLoad, shape.of(element), Flags::empty(), &args)
                }
                None => draft.ir().load(shape.of(element), self.value, Access::aligned(element.bits() / 8)),
            };
            Ok((value, shape))
        })
    }

    /// This node is an address.
    #[track_caller]
    pub(crate) fn store(self, matrix: Self, stride: Self) {
        self.builder.make(&[self, matrix, stride], |draft| {
            let access = Access::aligned(draft.element(matrix.value).bits() / 8);
            let value = match stride.stride_arguments(draft, matrix.shape)? {
                Some([stride, volatile, rows, columns]) => {
                    let args = [matrix.value, self.value, stride, volatile, rows, columns];
                    draft.ir().intrinsic(Intrinsic::MatrixStore, Type::Void, Flags::empty(), &args)
                }
                None => draft.ir().store(matrix.value, self.value, access),
            };
            Ok((value, Shape::Scalar))
        });
    }
}
