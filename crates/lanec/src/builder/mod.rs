//! Builds functions from shaped values.
//!
//! Operators can't return errors and still read like a formula. So the builder keeps the first error, with the place
//! in the caller's code, and hands out placeholders until the function is finished.

mod function;
mod matrix;
mod node;
mod operands;
mod pointer;

pub use function::FunctionBuilder;
pub use matrix::{Mask, Matrix};
pub use operands::{Operand, Scalar, Values};
pub use pointer::Pointer;

use crate::{Element, Error};
use lanec_ir::{BinaryOp, Block, Body, Constant, Flags, IntPredicate, Type, Value};
use node::{Draft, Node, Outcome, Shape};
use operands::Parts;
use std::cell::RefCell;

/// How freely float arithmetic may be rearranged.
///
/// ```
/// let mut out = [0.0];
/// let strict = lanec::Kernel::<f64>::new(|k| {
///     k.set_float_mode(lanec::FloatMode::Strict);
///     k.output(k.input(1, 1) * 10.0 - 1.0);
/// })?;
/// strict.run(&[&[0.1]], &mut [&mut out])?;
/// assert_eq!(out, [0.1 * 10.0 - 1.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatMode {
    /// Every operation is rounded and sums run in ascending order, so results are the same on every CPU.
    Strict,
    /// A product and a sum may become one FMA: LLVM's `contract`.
    #[default]
    Fused,
    /// Sums and chains of products may also be regrouped: LLVM's `contract reassoc`.
    Reordered,
}

impl FloatMode {
    fn flags(self) -> Flags {
        match self {
            Self::Strict => Flags::empty(),
            Self::Fused => Flags::CONTRACT,
            Self::Reordered => Flags::CONTRACT | Flags::REASSOC,
        }
    }
}

/// Constants and loops. A [`KernelBuilder`](crate::KernelBuilder) and a [`FunctionBuilder`] both dereference to it.
///
/// No operation on its values fails at once. The first mistake, such as a mismatch of shapes, becomes the error of
/// the call that lent the builder.
///
/// ```
/// fn identity(builder: &lanec::Builder, n: usize) -> lanec::Matrix<'_, i32> {
///     builder.matrix(n, n, &(0..n * n).map(|i| i32::from(i % (n + 1) == 0)).collect::<Vec<_>>())
/// }
/// let mut out = [0; 4];
/// lanec::Kernel::<i32>::new(|k| k.output(k.input(2, 2) + identity(k, 2)))?.run(&[&[5; 4]], &mut [&mut out])?;
/// assert_eq!(out, [6, 5, 5, 6]);
/// # Ok::<(), lanec::Error>(())
/// ```
pub struct Builder {
    draft: RefCell<Draft>,
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

impl Builder {
    fn new() -> Self {
        let mut body = Body::new([]);
        body.values.reserve(32);
        let float_flags = FloatMode::default().flags();
        Self {
            draft: RefCell::new(Draft {
                body,
                block: Block(0),
                float_flags,
                open_loops: 0,
                is_out_of_scope: Vec::new(),
                error: None,
            }),
        }
    }

    /// Runs `step` if nothing has gone wrong yet and the nodes that it uses are this builder's to use.
    #[track_caller]
    fn attempt<T>(&self, used: &[Node], step: impl FnOnce(&mut Draft) -> Outcome<T>) -> Option<T> {
        let draft = &mut *self.draft.borrow_mut();
        if draft.error.is_some() {
            return None;
        }
        let outcome = if used.iter().any(|node| !std::ptr::eq(node.builder, self)) {
            Err("a value from another builder is used".into())
        } else if used.iter().any(|node| draft.is_out_of_scope.get(node.value.index()) == Some(&true)) {
            Err("a value from the body of `repeat` is used after it; return it as part of the loop's state".into())
        } else {
            step(draft)
        };
        match outcome {
            Ok(made) => return Some(made),
            Err(message) => draft.error = Some(Error::at_caller(message)),
        }
        None
    }

    #[track_caller]
    fn make(&self, used: &[Node], step: impl FnOnce(&mut Draft) -> Outcome<(Value, Shape)>) -> Node<'_> {
        let (value, shape) = self.attempt(used, step).unwrap_or((Value(0), Shape::Scalar));
        Node { builder: self, value, shape }
    }

    #[track_caller]
    pub(crate) fn refuse(&self, message: String) {
        self.attempt::<()>(&[], |_| Err(message));
    }

    /// For what must happen exactly once, however many trips a loop makes.
    #[track_caller]
    pub(crate) fn refuse_in_loop(&self, method: &str) {
        if self.draft.borrow().open_loops > 0 {
            self.refuse(format!(
                "`{method}` can't stand in the body of `repeat`; return the value in the loop's state"
            ));
        }
    }

    /// Sets the mode of the operations that follow. At first it is [`FloatMode::Fused`].
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("square", |f| {
    ///     f.set_float_mode(lanec::FloatMode::Reordered);
    ///     let x = f.scalar_param::<f32>();
    ///     f.set_result(x * x);
    /// })?;
    /// assert!(module.to_string().contains("fmul reassoc contract"));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn set_float_mode(&self, mode: FloatMode) {
        self.draft.borrow_mut().float_flags = mode.flags();
    }

    /// A constant. Most operations also take a plain number.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// lanec::Kernel::<i32>::new(|k| k.output(k.scalar(10) - k.input(2, 1)))?.run(&[&[1, 2]], &mut [&mut out])?;
    /// assert_eq!(out, [9, 8]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn scalar<T: Element>(&self, number: T) -> Scalar<'_, T> {
        Scalar::new(
            self.make(&[], |draft| Ok((draft.ir().bits(Type::Scalar(T::SCALAR), number.bits()), Shape::Scalar))),
        )
    }

    /// A constant matrix, from its elements column after column.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// let swap = lanec::Kernel::<i32>::new(|k| k.output(k.matrix(2, 2, &[0, 1, 1, 0]) * k.input(2, 1)))?;
    /// swap.run(&[&[3, 4]], &mut [&mut out])?;
    /// assert_eq!(out, [4, 3]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn matrix<T: Element>(&self, rows: usize, columns: usize, elements: &[T]) -> Matrix<'_, T> {
        Matrix::new(self.make(&[], |draft| {
            let shape = Shape::matrix(rows, columns)?;
            if elements.len() != rows * columns {
                return Err(format!("{shape} has {} elements, not {}", shape.len(), elements.len()));
            }
            let lanes = elements.iter().map(|element| Constant::Bits(element.bits())).collect();
            Ok((draft.body.add_constant(shape.of(T::SCALAR), Constant::Members(lanes)), shape))
        }))
    }

    /// A loop in the compiled code, which runs `count` times, or not at all if that isn't positive.
    ///
    /// `body` is called once, with the index and the state at the start of a trip, and gives the state for the next.
    /// The result is the state after the last trip.
    ///
    /// ```
    /// let power = lanec::Kernel::<i64>::new(|k| {
    ///     let (a, x) = (k.input(2, 2), k.input(2, 1));
    ///     k.output(k.repeat(10, x, |_, x| a * x));
    /// })?;
    /// let mut fibonacci = [0; 2];
    /// power.run(&[&[1, 1, 1, 0], &[1, 0]], &mut [&mut fibonacci])?;
    /// assert_eq!(fibonacci, [89, 55]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn repeat<'b, S: Values<'b>>(
        &'b self,
        count: impl Operand<'b, i64>,
        state: S,
        body: impl FnOnce(Scalar<'b, i64>, S) -> S,
    ) -> S {
        // The index is carried as the first part of the state, and the count follows the rest.
        let mut nodes = (self.scalar(0i64), state).nodes();
        let carried = nodes.len();
        nodes.push(count.node(self));
        let Some(open) = self.attempt(&nodes, |draft| OpenLoop::begin(draft, &nodes[..carried], nodes[carried])) else {
            return state;
        };
        let mut phis = open.phis.iter().zip(&nodes).map(|(&value, &node)| Node { value, ..node });
        let (index, current) = <(Scalar<i64>, S) as Parts>::from_nodes(&mut phis);
        let next = (index, body(index, current)).nodes();
        self.attempt(&next, |draft| open.end(draft, &nodes, &next));
        current
    }
}

/// A loop whose body is being built.
struct OpenLoop {
    header: Block,
    exit: Block,
    phis: Vec<Value>,
    first_of_body: usize,
}

impl OpenLoop {
    fn begin(draft: &mut Draft, state: &[Node], count: Node) -> Outcome<Self> {
        let count = count.scalar("a loop's count")?;
        let (before, [header, body, exit]) = (draft.block, [(); 3].map(|()| draft.body.add_block()));
        let mut ir = draft.ir();
        ir.jump(header);
        ir.block = header;
        let mut phis = Vec::new();
        for node in state {
            phis.push(ir.phi(ir.ty(node.value)));
            ir.add_incoming(phis[phis.len() - 1], before, node.value);
        }
        let goes_on = ir.icmp(IntPredicate::Slt, phis[0], count);
        ir.branch(goes_on, body, exit);
        draft.block = body;
        draft.open_loops += 1;
        Ok(Self { header, exit, phis, first_of_body: draft.body.values.len() })
    }

    fn end(&self, draft: &mut Draft, first: &[Node], next: &[Node]) -> Outcome<()> {
        if let Some((first, next)) = first.iter().zip(next).find(|(first, next)| first.shape != next.shape) {
            return Err(format!("a loop's state starts as {} and can't become {}", first.shape, next.shape));
        }
        let mut ir = draft.ir();
        let one = ir.bits(Type::I64, 1);
        let index = ir.binary(BinaryOp::Add, Flags::NUW | Flags::NSW, self.phis[0], one);
        for (&phi, value) in self.phis.iter().zip([index].into_iter().chain(next[1..].iter().map(|node| node.value))) {
            ir.add_incoming(phi, ir.block, value);
        }
        ir.jump(self.header);
        draft.block = self.exit;
        draft.open_loops -= 1;
        draft.is_out_of_scope.resize(draft.body.values.len(), false);
        for (is_out, inst) in draft.is_out_of_scope.iter_mut().zip(&draft.body.values).skip(self.first_of_body) {
            *is_out = !matches!(inst.op, lanec_ir::Op::Param(_) | lanec_ir::Op::Constant(_));
        }
        Ok(())
    }
}
