//! What a program computes, with nothing said about how.
//!
//! Operations have NumPy's meaning, and broadcast as NumPy's do. Their operands must have one type: promotion is the
//! business of each face. A size that comes with the call broadcasts against a fixed 1, but never stands for one.
//!
//! The many operations on offer come down to the few of [`Operation`], and equal nodes are one node.

mod arithmetic;
mod contract;
mod elementwise;
mod gather;
mod linalg;
mod reduce;
mod repeat;
mod views;

pub use elementwise::{Binary, Unary};
pub use linalg::Triangle;
pub use reduce::Reduction;
pub use views::Slice;

pub(crate) use linalg::Factorisation;
pub(crate) use repeat::Loop;

use crate::interface::{Check, Requirement};
use crate::poly::{Symbol, row_major};
use crate::{Argument, DType, Extent, FailureKind, Given, Interface, Poly, Role};
use lanec_ir::{Flags, Op, handle};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

/// The error says what doesn't fit. The face adds where.
pub type Outcome<T = Node> = Result<T, String>;

/// The most elements in an array of fixed size, which keeps all arithmetic on addresses far from overflow.
const MAX_ELEMENTS: i64 = 1 << 44;
const MAX_RANK: usize = 64;

handle!(
    /// An array in a [`Graph`]. A number is an array with no axes.
    Node
);

/// How freely float arithmetic may be rearranged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Every operation is rounded, sums run in ascending order, and math functions are the C library's.
    Strict,
    /// A product and a sum may fuse, a reduction or a product picks its order, and math functions are in line.
    #[default]
    Fused,
    /// Sums and chains of products may also be regrouped.
    Reordered,
}

impl Mode {
    pub fn flags(self) -> Flags {
        match self {
            Self::Strict => Flags::empty(),
            Self::Fused => Flags::CONTRACT,
            Self::Reordered => Flags::CONTRACT | Flags::REASSOC,
        }
    }
}

/// Where an argument's elements lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// No gaps, and the last axis varies fastest.
    RowMajor,
    /// No gaps, and the first axis varies fastest.
    ColumnMajor,
    /// In elements: any numbers, or ones from [`Graph::stride`]. Fixed ones give faster code.
    Strides(Vec<Extent>),
}

/// Polynomials in an operation are in terms of [`Symbol::Axis`], the node's own axes unless said otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Input(usize),
    /// An index into [`Graph::constants`].
    Constant(usize),
    /// These bits everywhere.
    Literal(u64),
    /// An `i64` that depends on the position.
    Index(Poly),
    /// The argument, at this position along each of its axes.
    View(Vec<Poly>),
    /// An instruction on each element of arguments that all have the node's shape.
    Map(Op, Flags),
    /// Over the argument's last axes, which the node lacks.
    Reduce(Reduction, Mode),
    /// Along this axis.
    Scan(Reduction, usize),
    /// The first argument has one more axis, its last, along which the second gives a position within bounds.
    Gather,
    /// Each argument in turn is written at a position, which is in terms of that argument's axes.
    Assemble(Vec<Vec<Poly>>),
    /// Each axis is a run of this many of the argument's.
    Merge(Vec<usize>),
    /// Its shape is that of the batch, and its results are parts.
    Factor(Factorisation, Mode),
    /// One of the results of a factorisation or a loop.
    Part(usize),
    /// Fails with this check's number where its argument is true. It has no value.
    Check(usize),
    /// The number of this loop's trip.
    Trip(usize),
    /// A loop's state at the start of a trip. The argument is that before the first.
    State {
        repeat: usize,
        part: usize,
    },
    /// Runs a loop. The arguments are its count, its states, and their next values.
    Repeat(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeData {
    pub operation: Operation,
    pub args: Vec<Node>,
    pub dtype: DType,
    pub shape: Vec<Extent>,
    /// The innermost loop that it must be computed in.
    pub scope: Option<usize>,
}

/// A program under construction. A node's arguments come before it.
#[derive(Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Rc<NodeData>>,
    known: FxHashMap<Rc<NodeData>, Node>,
    /// Row-major bytes.
    pub(crate) constants: Vec<Arc<[u8]>>,
    pub(crate) interface: Interface,
    /// Each argument that is written, and its value.
    pub(crate) results: Vec<(usize, Node)>,
    pub(crate) loops: Vec<Loop>,
    open_loop: Option<usize>,
    mode: Mode,
    origin: u32,
}

impl Graph {
    pub fn new() -> Self {
        Self::default()
    }

    /// Applies to the operations that follow.
    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    /// Tags the operations that follow, so that a [`Failure`](crate::Failure) can be traced to its line.
    pub fn set_origin(&mut self, origin: u32) {
        self.origin = origin;
    }

    pub fn shape(&self, node: Node) -> &[Extent] {
        &self.data(node).shape
    }

    pub fn rank(&self, node: Node) -> usize {
        self.shape(node).len()
    }

    pub fn dtype(&self, node: Node) -> DType {
        self.data(node).dtype
    }

    /// The arguments and given numbers so far.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// The size of this name, which comes with each call. Sizes and strides are numbered as they are first asked for.
    pub fn size(&mut self, name: &str) -> Extent {
        let size = Given::Size(name.into());
        match self.interface.given.iter().position(|given| *given == size) {
            Some(number) => Symbol::Given(number as u32).into(),
            None => self.add_given(size),
        }
    }

    /// A new stride that comes with each call.
    pub fn stride(&mut self) -> Extent {
        self.add_given(Given::Stride)
    }

    fn add_given(&mut self, given: Given) -> Extent {
        self.interface.given.push(given);
        Symbol::Given(self.interface.given.len() as u32 - 1).into()
    }

    /// The next argument, which is read. A number that changes between calls is an input with no axes.
    pub fn input(&mut self, dtype: DType, shape: &[Extent], layout: Layout) -> Outcome {
        self.check_shape(shape)?;
        let argument = self.add_argument(Role::Input, dtype, shape, layout)?;
        Ok(self.add(Operation::Input(argument), &[], dtype, shape))
    }

    /// The next argument, which receives this value.
    pub fn output(&mut self, value: Node, layout: Layout) -> Outcome<()> {
        self.check_outside_loops("output")?;
        let data = self.nodes[value.index()].clone();
        let argument = self.add_argument(Role::Output, data.dtype, &data.shape, layout)?;
        self.results.push((argument, value));
        Ok(())
    }

    /// Writes a value over an input, after all reads of it. The input's node still stands for the old contents.
    pub fn update(&mut self, input: Node, value: Node) -> Outcome<()> {
        self.check_outside_loops("update")?;
        let Operation::Input(argument) = self.data(input).operation else {
            return Err("only an input can be updated".into());
        };
        if (self.shape(input), self.dtype(input)) != (self.shape(value), self.dtype(value)) {
            return Err(format!("can't update {} with {}", self.describe(input), self.describe(value)));
        }
        self.interface.arguments[argument].role = Role::Update;
        self.results.retain(|&(written, _)| written != argument);
        self.results.push((argument, value));
        Ok(())
    }

    fn add_argument(&mut self, role: Role, dtype: DType, shape: &[Extent], layout: Layout) -> Outcome<usize> {
        let strides = match layout {
            Layout::RowMajor => row_major(shape),
            Layout::ColumnMajor => (0..shape.len()).map(|axis| Poly::product(&shape[..axis])).collect(),
            Layout::Strides(strides) if strides.len() == shape.len() => strides,
            Layout::Strides(strides) => {
                return Err(format!("{} axes can't have {} strides", shape.len(), strides.len()));
            }
        };
        self.interface.arguments.push(Argument { role, dtype, shape: shape.to_vec(), strides });
        Ok(self.interface.arguments.len() - 1)
    }

    /// A constant with no axes, from its bits. See [`DType::bits_of`].
    pub fn literal(&mut self, dtype: DType, bits: u64) -> Node {
        self.add(Operation::Literal(bits & dtype.mask()), &[], dtype, &[])
    }

    /// A constant, from its elements in row-major order and this machine's byte order.
    pub fn constant(&mut self, dtype: DType, shape: &[usize], bytes: &[u8]) -> Outcome {
        let shape: Vec<Extent> = shape.iter().map(|&size| size.into()).collect();
        self.check_shape(&shape)?;
        let (needed, given) = (Poly::product(&shape).constant, bytes.len() / dtype.bytes());
        if needed as usize * dtype.bytes() != bytes.len() {
            return Err(format!("the shape {} has {needed} elements, not {given}", self.interface.spell_shape(&shape)));
        }
        let first = if bytes.is_empty() { 0 } else { element_bits(dtype, bytes, 0) };
        if (0..given).all(|index| element_bits(dtype, bytes, index) == first) {
            return Ok(self.add(Operation::Literal(first), &[], dtype, &shape));
        }
        let number = self.constants.iter().position(|known| **known == *bytes).unwrap_or_else(|| {
            self.constants.push(bytes.into());
            self.constants.len() - 1
        });
        Ok(self.add(Operation::Constant(number), &[], dtype, &shape))
    }

    /// A size as an `i64` with no axes.
    pub fn size_value(&mut self, size: &Extent) -> Node {
        match size.fixed() {
            Some(fixed) => self.literal(DType::I64, fixed as u64),
            None => self.add(Operation::Index(size.clone()), &[], DType::I64, &[]),
        }
    }

    /// The `i64` numbers from zero up to a size.
    pub fn arange(&mut self, size: &Extent) -> Outcome {
        let shape = std::slice::from_ref(size);
        self.check_shape(shape)?;
        Ok(self.positions(shape, 0))
    }

    /// Such as `f32 (n, 3)`.
    pub fn describe(&self, node: Node) -> String {
        format!("{} {}", self.dtype(node), self.interface.spell_shape(self.shape(node)))
    }

    pub(crate) fn data(&self, node: Node) -> &NodeData {
        &self.nodes[node.index()]
    }

    /// Each element's position along an axis.
    fn positions(&mut self, shape: &[Extent], axis: usize) -> Node {
        self.add(Operation::Index(Poly::axis(axis)), &[], DType::I64, shape)
    }

    /// This number in every element of an array like `other`.
    fn like(&mut self, other: Node, number: f64) -> Node {
        self.bits_like(other, self.dtype(other).bits_of(number))
    }

    fn bits_like(&mut self, other: Node, bits: u64) -> Node {
        let data = self.nodes[other.index()].clone();
        self.add(Operation::Literal(bits), &[], data.dtype, &data.shape)
    }

    fn add(&mut self, operation: Operation, args: &[Node], dtype: DType, shape: &[Extent]) -> Node {
        let scope = args.iter().filter_map(|&arg| self.data(arg).scope).max();
        self.add_in(scope, operation, args, dtype, shape)
    }

    fn add_in(
        &mut self,
        scope: Option<usize>,
        operation: Operation,
        args: &[Node],
        dtype: DType,
        shape: &[Extent],
    ) -> Node {
        let data = NodeData { operation, args: args.to_vec(), dtype, shape: shape.to_vec(), scope };
        if let Some(&known) = self.known.get(&data) {
            return known;
        }
        let data = Rc::new(data);
        let node = Node::new(self.nodes.len());
        self.nodes.push(data.clone());
        self.known.insert(data, node);
        node
    }

    fn check_shape(&mut self, shape: &[Extent]) -> Outcome<()> {
        let fixed_part = shape.iter().map(|extent| extent.fixed().unwrap_or(1).max(1)).fold(1, i64::saturating_mul);
        if fixed_part > MAX_ELEMENTS || shape.len() > MAX_RANK {
            let shape = self.interface.spell_shape(shape);
            return Err(format!("the shape {shape} is past the limit of 2^44 elements or {MAX_RANK} axes"));
        }
        for extent in shape {
            self.require(extent.clone(), |graph| format!("a size of {} is negative", graph.interface.spell(extent)))?;
        }
        Ok(())
    }

    fn check_axis(&self, node: Node, axis: usize) -> Outcome<()> {
        if axis >= self.rank(node) {
            return Err(format!("{} has no axis {axis}; axes count from 0", self.describe(node)));
        }
        Ok(())
    }

    /// Fails now if the number is known to be negative, and before each call in which it is.
    fn require(&mut self, not_negative: Poly, message: impl FnOnce(&Self) -> String) -> Outcome<()> {
        if not_negative.constant >= 0 && not_negative.terms.iter().all(|term| term.factor > 0) {
            return Ok(());
        }
        if not_negative.fixed().is_some() {
            return Err(message(self));
        }
        if self.interface.requirements.iter().all(|known| known.not_negative != not_negative) {
            let message = message(self);
            self.interface.requirements.push(Requirement { not_negative, message, origin: self.origin });
        }
        Ok(())
    }

    fn add_check(&mut self, kind: FailureKind, shape: &[Extent]) -> usize {
        self.interface.checks.push(Check { kind, shape: shape.to_vec(), origin: self.origin });
        self.interface.checks.len() - 1
    }

    /// Makes the call fail where `is_wrong` holds.
    fn fail_where(&mut self, is_wrong: Node, kind: FailureKind) {
        let shape = self.shape(is_wrong).to_vec();
        let check = self.add_check(kind, &shape);
        self.add_in(self.open_loop, Operation::Check(check), &[is_wrong], DType::Bool, &shape);
    }
}

/// One element of a constant.
pub(crate) fn element_bits(dtype: DType, bytes: &[u8], index: usize) -> u64 {
    let mut word = [0; 8];
    word[..dtype.bytes()].copy_from_slice(&bytes[index * dtype.bytes()..][..dtype.bytes()]);
    let bits = u64::from_le_bytes(word);
    if dtype == DType::Bool { (bits != 0).into() } else { bits }
}
