//! Which vectors are matrices, and of what shape. The intrinsics say so, and their shapes spread to users and to
//! operands through element-wise arithmetic, loads and stores.
//!
//! A value keeps the first shape that reaches it. That only chooses how it is split: a user that wants another shape
//! gets the flat vector split anew.

use lanec_ir::{BinaryOp, Body, Error, Inst, Intrinsic, Op, Result, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub rows: u32,
    pub columns: u32,
}

impl Shape {
    pub fn new(rows: u32, columns: u32) -> Self {
        Self { rows, columns }
    }

    pub fn transposed(self) -> Self {
        Self::new(self.columns, self.rows)
    }

    /// Whether transposing it leaves every lane in its place.
    pub fn is_vector(self) -> bool {
        self.rows == 1 || self.columns == 1
    }

    /// Whether transposes of these two shapes move the lanes alike.
    pub fn transposes_like(self, other: Self) -> bool {
        self == other || self.is_vector() && other.is_vector()
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.rows, self.columns)
    }
}

/// An instruction that can have a shape, with the shapes that it states.
#[derive(Clone, Copy)]
pub enum Kind {
    /// The shapes of the two operands.
    Multiply(Shape, Shape),
    /// The shape of the operand.
    Transpose(Shape),
    StridedLoad(Shape),
    StridedStore(Shape),
    ElementWise,
    Load,
    Store,
}

impl Kind {
    pub fn of(body: &Body, value: Value) -> Option<Self> {
        use BinaryOp::*;
        let Inst { op, args, ty, .. } = &body[value];
        let size = |index: usize| body.splat(args[index]).expect("a verified dimension") as u32;
        let shape = |first: usize| Shape::new(size(first), size(first + 1));
        Some(match op {
            Op::Intrinsic(Intrinsic::MatrixMultiply) => Self::Multiply(shape(2), shape(3)),
            Op::Intrinsic(Intrinsic::MatrixTranspose) => Self::Transpose(shape(1)),
            Op::Intrinsic(Intrinsic::MatrixLoad) => Self::StridedLoad(shape(3)),
            Op::Intrinsic(Intrinsic::MatrixStore) => Self::StridedStore(shape(4)),
            Op::Binary(FAdd | FSub | FMul | Add | Sub | Mul) | Op::FNeg => Self::ElementWise,
            Op::Load(_) if lies_like_an_array(*ty) => Self::Load,
            Op::Store(_) if lies_like_an_array(body[args[0]].ty) => Self::Store,
            _ => return None,
        })
    }

    fn is_intrinsic(self) -> bool {
        !matches!(self, Self::ElementWise | Self::Load | Self::Store)
    }
}

/// The lanes of a vector of `i1` or `i24` are packed in memory, so its columns have no element addresses.
pub fn lies_like_an_array(ty: Type) -> bool {
    ty.element().is_some_and(|element| element.bits() >= 8 && element.bits().is_power_of_two())
}

fn intrinsics(body: &Body) -> impl Iterator<Item = Value> {
    body.insts().filter(|&value| Kind::of(body, value).is_some_and(Kind::is_intrinsic))
}

pub fn has_matrices(body: &Body) -> bool {
    intrinsics(body).next().is_some()
}

#[derive(Default)]
pub struct Shapes(FxHashMap<Value, Shape>);

impl Shapes {
    pub fn infer(body: &Body, refuses_conflicts: bool) -> Result<Self> {
        let mut users = vec![Vec::new(); body.values.len()];
        for user in body.insts().filter(|&user| Kind::of(body, user).is_some()) {
            body[user].args.iter().for_each(|arg| users[arg.index()].push(user));
        }
        let mut inference = Inference { body, users, shapes: Self::default(), refuses_conflicts };
        let mut work: Vec<Value> = intrinsics(body).collect();
        while !work.is_empty() {
            work = inference.forward(work)?;
            work = inference.backward(work)?;
        }
        Ok(inference.shapes)
    }

    pub fn get(&self, value: Value) -> Option<Shape> {
        self.0.get(&value).copied()
    }

    pub fn set(&mut self, value: Value, shape: Shape) {
        self.0.insert(value, shape);
    }

    /// Gives a value the shape, if it can have one and has none.
    pub fn offer(&mut self, body: &Body, value: Value, shape: Shape) {
        if Kind::of(body, value).is_some() {
            self.0.entry(value).or_insert(shape);
        }
    }
}

struct Inference<'a> {
    body: &'a Body,
    users: Vec<Vec<Value>>,
    shapes: Shapes,
    refuses_conflicts: bool,
}

impl Inference<'_> {
    /// Says whether the value has just got its shape.
    fn learn(&mut self, value: Value, shape: Shape) -> Result<bool> {
        match self.shapes.get(value) {
            Some(known) if known != shape && self.refuses_conflicts => {
                let inst = &self.body[value];
                let name = inst.name().map_or_else(|| format!("this '{}'", inst.op.name()), |name| format!("%{name}"));
                Err(Error::new(inst.at, format!("Conflicting shapes ({known} vs {shape}) for {name}")))
            }
            Some(_) => Ok(false),
            None => {
                self.shapes.offer(self.body, value, shape);
                Ok(self.shapes.get(value).is_some())
            }
        }
    }

    /// Gives the values that got a shape.
    fn forward(&mut self, mut work: Vec<Value>) -> Result<Vec<Value>> {
        let mut shaped = Vec::new();
        while let Some(value) = work.pop() {
            let shape = match Kind::of(self.body, value) {
                Some(Kind::Multiply(left, right)) => Some(Shape::new(left.rows, right.columns)),
                Some(Kind::Transpose(operand)) => Some(operand.transposed()),
                Some(Kind::StridedLoad(shape) | Kind::StridedStore(shape)) => Some(shape),
                _ => self.body[value].args.iter().find_map(|&arg| self.shapes.get(arg)),
            };
            if let Some(shape) = shape
                && self.learn(value, shape)?
            {
                shaped.push(value);
                work.extend(self.users[value.index()].iter().rev().filter(|&&user| self.shapes.get(user).is_none()));
            }
        }
        Ok(shaped)
    }

    /// Gives the other users of the values that got a shape.
    fn backward(&mut self, mut work: Vec<Value>) -> Result<Vec<Value>> {
        let mut affected = Vec::new();
        while let Some(value) = work.pop() {
            let wanted = match Kind::of(self.body, value) {
                Some(Kind::Multiply(left, right)) => [Some(left), Some(right)],
                Some(Kind::Transpose(shape) | Kind::StridedStore(shape)) => [Some(shape), None],
                Some(Kind::ElementWise) => [self.shapes.get(value); 2],
                _ => continue,
            };
            for (&arg, shape) in self.body[value].args.iter().zip(wanted.into_iter().flatten()) {
                if self.learn(arg, shape)? {
                    work.push(arg);
                    affected.extend(self.users[arg.index()].iter().rev().filter(|&&user| user != value));
                }
            }
        }
        Ok(affected)
    }
}
