//! Untyped values and the operations on them. The public types only add a Rust type to a [`Node`].
//!
//! Shapes are checked here. What is then written depends on the builder's [`Form`].

use super::Builder;
use lanec_array::{Binary, DType, Mode, Unary};
use std::fmt;

pub type Outcome<T> = Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    Matrix(usize, usize),
    /// The graph knows its axes.
    Array,
}

impl Shape {
    pub fn matrix(rows: usize, columns: usize) -> Outcome<Self> {
        match rows.checked_mul(columns) {
            Some(0) => Err(format!("a matrix can't be empty, as {rows}x{columns} is")),
            Some(_) => Ok(Self::Matrix(rows, columns)),
            None => Err(format!("a {rows}x{columns} matrix is past the limit of any memory")),
        }
    }

    pub fn size(self) -> (usize, usize) {
        if let Self::Matrix(rows, columns) = self { (rows, columns) } else { (1, 1) }
    }

    pub fn len(self) -> usize {
        self.size().0 * self.size().1
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar => f.write_str("a scalar"),
            Self::Matrix(rows, columns) => write!(f, "a {rows}x{columns} matrix"),
            Self::Array => f.write_str("an array"),
        }
    }
}

/// A value of the IR or a node of the graph.
#[derive(Clone, Copy)]
pub struct Built {
    pub id: u32,
    pub shape: Shape,
    pub dtype: DType,
}

#[derive(Clone, Copy)]
pub enum Elementwise {
    Unary(Unary),
    Binary(Binary),
    Select,
    Cast,
    /// A scalar in every element.
    Fill,
}

/// What a builder writes: a function's IR, or a kernel's graph. Each operation gives the new value's number.
pub trait Form {
    fn set_mode(&mut self, mode: Mode);
    fn literal(&mut self, dtype: DType, bits: u64) -> u32;
    /// From its elements column after column.
    fn constant(&mut self, dtype: DType, shape: Shape, bits: &[u64]) -> Outcome<u32>;
    fn elementwise(&mut self, operation: Elementwise, args: &[Built], shape: Shape, dtype: DType) -> Outcome<u32>;
    fn multiply(&mut self, left: Built, right: Built, shape: Shape) -> Outcome<u32>;
    fn transpose(&mut self, matrix: Built) -> Outcome<u32>;
    /// `sources` has a row and a column for each element, column after column.
    fn shuffle(&mut self, matrix: Built, shape: Shape, sources: &[(usize, usize)]) -> Outcome<u32>;
    fn broadcast(&mut self, matrix: Built, shape: Shape) -> Outcome<u32>;
    fn beside(&mut self, left: Built, right: Built, shape: Shape) -> Outcome<u32>;
    fn get(&mut self, matrix: Built, row: usize, column: usize) -> Outcome<u32>;
    fn sum(&mut self, matrix: Built) -> Outcome<u32>;
    /// Gives the trip's number, and then its state.
    fn begin_repeat(&mut self, count: Built, first: &[Built]) -> Outcome<Vec<u32>>;
    fn end_repeat(&mut self, next: &[Built]) -> Outcome<Vec<u32>>;
    /// Whether it wasn't made in a loop that has ended.
    fn is_in_scope(&self, id: u32) -> bool;
}

#[derive(Clone, Copy)]
pub struct Node<'b> {
    pub(crate) builder: &'b Builder,
    pub(crate) built: Built,
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.shape(), f)
    }
}

impl<'b> Node<'b> {
    pub(crate) fn shape(self) -> Shape {
        self.built.shape
    }

    pub(crate) fn dtype(self) -> DType {
        self.built.dtype
    }

    /// A value of this one's type. `step` gives its number and shape.
    #[track_caller]
    fn derive(self, used: &[Self], step: impl FnOnce(&mut dyn Form) -> Outcome<(u32, Shape)>) -> Self {
        self.builder.make(used, self.dtype(), |draft| step(draft.form()))
    }

    /// Scalars stand for each element, matrices must agree, and arrays broadcast.
    #[track_caller]
    pub(crate) fn elementwise<const N: usize>(
        operation: Elementwise,
        nodes: [Self; N],
        dtype: DType,
        verb: &str,
    ) -> Self {
        nodes[0].builder.make(&nodes, dtype, |draft| {
            let mut shape = Shape::Scalar;
            let has_array = nodes.iter().any(|node| node.shape() == Shape::Array);
            for own in nodes.map(Self::shape).into_iter().filter(|&own| own != Shape::Scalar) {
                if !has_array && shape != Shape::Scalar && own != shape {
                    return Err(format!("can't {verb} {shape} and {own}: their shapes differ"));
                }
                shape = if has_array { Shape::Array } else { own };
            }
            Ok((draft.form().elementwise(operation, &nodes.map(|node| node.built), shape, dtype)?, shape))
        })
    }

    #[track_caller]
    pub(crate) fn unary(self, operation: Unary) -> Self {
        Self::elementwise(Elementwise::Unary(operation), [self], self.dtype(), "")
    }

    #[track_caller]
    pub(crate) fn binary(self, operation: Binary, right: Self) -> Self {
        use Binary::*;
        let (verb, dtype) = match operation {
            Add => ("add", self.dtype()),
            Subtract => ("subtract", self.dtype()),
            Multiply => ("multiply the elements of", self.dtype()),
            Divide | Remainder => ("divide", self.dtype()),
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => ("compare", DType::Bool),
            MinNumber | MaxNumber => ("compare", self.dtype()),
            _ => ("combine", self.dtype()),
        };
        Self::elementwise(Elementwise::Binary(operation), [self, right], dtype, verb)
    }

    #[track_caller]
    pub(crate) fn fill(self, rows: usize, columns: usize) -> Self {
        self.derive(&[self], |form| {
            let shape = Shape::matrix(rows, columns)?;
            Ok((form.elementwise(Elementwise::Fill, &[self.built], shape, self.dtype())?, shape))
        })
    }

    /// The matrix product of two matrices, and otherwise that of the elements.
    #[track_caller]
    pub(crate) fn multiply(self, right: Self) -> Self {
        let (Shape::Matrix(rows, depth), Shape::Matrix(right_rows, columns)) = (self.shape(), right.shape()) else {
            return self.binary(Binary::Multiply, right);
        };
        self.derive(&[self, right], |form| {
            if depth != right_rows {
                let (left, right) = (self.shape(), right.shape());
                return Err(format!("can't multiply {left} by {right}: {depth} columns meet {right_rows} rows"));
            }
            let shape = Shape::matrix(rows, columns)?;
            Ok((form.multiply(self.built, right.built, shape)?, shape))
        })
    }

    #[track_caller]
    pub(crate) fn transpose(self) -> Self {
        let (rows, columns) = self.shape().size();
        self.derive(&[self], |form| Ok((form.transpose(self.built)?, Shape::Matrix(columns, rows))))
    }

    fn inside(self, (row, column): (usize, usize)) -> Outcome<(usize, usize)> {
        let (rows, columns) = self.shape().size();
        if row >= rows || column >= columns {
            return Err(format!("{} has no row {row}, column {column}; both count from 0", self.shape()));
        }
        Ok((row, column))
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
            shape.lanes()?;
            let sources = (0..shape.len()).map(|index| self.inside(source(index % rows, index / rows)));
            Ok((sources.collect::<Outcome<Vec<_>>>()?, shape))
        });
        self.derive(&[self], |form| {
            let (sources, shape) = plan?;
            Ok((form.shuffle(self.built, shape, &sources)?, shape))
        })
    }

    #[track_caller]
    pub(crate) fn broadcast(self, rows: usize, columns: usize) -> Self {
        self.derive(&[self], |form| {
            let (own_rows, own_columns) = self.shape().size();
            if own_rows != 1 && own_rows != rows || own_columns != 1 && own_columns != columns {
                return Err(format!("can't broadcast {} to {rows}x{columns}", self.shape()));
            }
            let shape = Shape::matrix(rows, columns)?;
            Ok((form.broadcast(self.built, shape)?, shape))
        })
    }

    #[track_caller]
    pub(crate) fn beside(self, right: Self) -> Self {
        self.derive(&[self, right], |form| {
            let ((rows, columns), (right_rows, more)) = (self.shape().size(), right.shape().size());
            if rows != right_rows {
                return Err(format!(
                    "can't put {} beside {}: their rows differ in number",
                    right.shape(),
                    self.shape()
                ));
            }
            let shape = Shape::matrix(rows, columns + more)?;
            Ok((form.beside(self.built, right.built, shape)?, shape))
        })
    }

    #[track_caller]
    pub(crate) fn get(self, row: usize, column: usize) -> Self {
        self.derive(&[self], |form| {
            self.inside((row, column))?;
            Ok((form.get(self.built, row, column)?, Shape::Scalar))
        })
    }

    #[track_caller]
    pub(crate) fn sum(self) -> Self {
        self.derive(&[self], |form| Ok((form.sum(self.built)?, Shape::Scalar)))
    }

    pub(crate) fn scalar(self, role: &str) -> Outcome<Built> {
        if self.shape() == Shape::Scalar { Ok(self.built) } else { Err(format!("{role} can't be {}", self.shape())) }
    }
}
