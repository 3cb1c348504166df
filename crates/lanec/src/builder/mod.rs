//! Builds functions from shaped values.
//!
//! Operators can't return errors and still read like a formula. So the builder keeps the first error, with the place
//! in the caller's code, and hands out placeholders until the function is finished.

mod array;
mod elementwise;
mod function;
mod graph_form;
mod ir_form;
mod matrix;
mod node;
mod operands;
mod pointer;

pub use array::{Array, Axes, Dimension, Dimensions, Keep, Size};
pub use function::FunctionBuilder;
pub use matrix::{Mask, Matrix};
pub use operands::{Operand, Scalar, Value, Values};
pub use pointer::Pointer;

pub(crate) use node::{Node, Shape};

use crate::{Element, Error, Item, Result};
use graph_form::GraphForm;
use ir_form::IrForm;
use lanec_array::{DType, Mode};
use node::{Built, Form, Outcome};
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
    /// Every operation is rounded, sums run in ascending order, and math functions are the C library's.
    Strict,
    /// A product and a sum may become one FMA, a reduction or a matrix product picks its own order of summing, and
    /// math functions are in line.
    #[default]
    Fused,
    /// Sums and chains of products may also be regrouped: LLVM's `contract reassoc`.
    Reordered,
}

impl FloatMode {
    pub(crate) fn mode(self) -> Mode {
        match self {
            Self::Strict => Mode::Strict,
            Self::Fused => Mode::Fused,
            Self::Reordered => Mode::Reordered,
        }
    }
}

/// What has been built so far.
pub(crate) enum Draft {
    Function(IrForm),
    Kernel(Box<GraphForm>),
    /// The first mistake. After it nothing more is built.
    Failed(Error),
}

impl Draft {
    fn form(&mut self) -> &mut dyn Form {
        match self {
            Self::Function(form) => form,
            Self::Kernel(form) => &mut **form,
            Self::Failed(_) => unreachable!("no step runs after a mistake"),
        }
    }

    pub(crate) fn graph(&mut self) -> Outcome<&mut GraphForm> {
        if let Self::Kernel(form) = self {
            Ok(form)
        } else {
            Err("only a `Kernel` has arrays and factorisations".into())
        }
    }

    pub(crate) fn function(&mut self) -> &mut IrForm {
        if let Self::Function(form) = self { form } else { unreachable!("only a function has pointers and calls") }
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
    fn for_function() -> Self {
        Self { draft: RefCell::new(Draft::Function(IrForm::new())) }
    }

    pub(crate) fn for_kernel() -> Self {
        Self { draft: RefCell::new(Draft::Kernel(Box::default())) }
    }

    pub(crate) fn into_graph(self) -> Result<Box<GraphForm>> {
        match self.draft.into_inner() {
            Draft::Kernel(form) => Ok(form),
            Draft::Failed(error) => Err(error),
            Draft::Function(_) => unreachable!("it is a kernel's builder"),
        }
    }

    /// For what can't go wrong, and so needs no place.
    pub(crate) fn with_graph<T>(&self, step: impl FnOnce(&mut GraphForm) -> T) -> Option<T> {
        self.draft.borrow_mut().graph().ok().map(step)
    }

    /// Runs `step` if nothing has gone wrong yet and the nodes that it uses are this builder's to use.
    #[track_caller]
    pub(crate) fn attempt<T>(&self, used: &[Node], step: impl FnOnce(&mut Draft) -> Outcome<T>) -> Option<T> {
        let draft = &mut *self.draft.borrow_mut();
        match draft {
            Draft::Failed(_) => return None,
            Draft::Kernel(form) => form.set_origin(std::panic::Location::caller()),
            Draft::Function(_) => {}
        }
        let outcome = if used.iter().any(|node| !std::ptr::eq(node.builder, self)) {
            Err("a value from another builder is used".into())
        } else if used.iter().any(|node| !draft.form().is_in_scope(node.built.id)) {
            Err("a value from the body of `repeat` is used after it; return it as part of the loop's state".into())
        } else {
            step(draft)
        };
        match outcome {
            Ok(made) => return Some(made),
            Err(message) => *draft = Draft::Failed(Error::at_caller(message)),
        }
        None
    }

    /// `step` gives the new value's number and shape.
    #[track_caller]
    pub(crate) fn make(
        &self,
        used: &[Node],
        dtype: DType,
        step: impl FnOnce(&mut Draft) -> Outcome<(u32, Shape)>,
    ) -> Node<'_> {
        let (id, shape) = self.attempt(used, step).unwrap_or((0, Shape::Scalar));
        Node { builder: self, built: Built { id, shape, dtype } }
    }

    #[track_caller]
    pub(crate) fn refuse(&self, message: String) {
        self.attempt::<()>(&[], |_| Err(message));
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
        self.attempt(&[], |draft| {
            draft.form().set_mode(mode.mode());
            Ok(())
        });
    }

    /// A constant. Most operations also take a plain number.
    ///
    /// ```
    /// let mut out = [0; 2];
    /// lanec::Kernel::<i32>::new(|k| k.output(k.scalar(10) - k.input(2, 1)))?.run(&[&[1, 2]], &mut [&mut out])?;
    /// assert_eq!(out, [9, 8]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn scalar<T: Item>(&self, number: T) -> Scalar<'_, T> {
        Scalar::new(
            self.make(&[], T::DTYPE, |draft| Ok((draft.form().literal(T::DTYPE, number.bits()), Shape::Scalar))),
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
        Matrix::new(self.make(&[], T::DTYPE, |draft| {
            let shape = Shape::matrix(rows, columns)?;
            if elements.len() != rows * columns {
                return Err(format!("{shape} has {} elements, not {}", shape.len(), elements.len()));
            }
            let bits: Vec<_> = elements.iter().map(|element| element.bits()).collect();
            Ok((draft.form().constant(T::DTYPE, shape, &bits)?, shape))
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
        let first = state.nodes();
        let count = count.node(self);
        let built = |nodes: &[Node]| nodes.iter().map(|node| node.built).collect::<Vec<_>>();
        let renumbered = |like: &[Node<'b>], ids: Vec<u32>| {
            let nodes = like.iter().zip(ids).map(|(&node, id)| Node { built: Built { id, ..node.built }, ..node });
            nodes.collect::<Vec<_>>().into_iter()
        };
        let used = [&[count], &*first].concat();
        let begin = |draft: &mut Draft| draft.form().begin_repeat(count.scalar("a loop's count")?, &built(&first));
        let Some(ids) = self.attempt(&used, begin) else { return state };
        let (index, current) = <(Scalar<i64>, S) as Parts>::from_nodes(&mut renumbered(&used, ids));
        let next = body(index, current).nodes();
        let end = |draft: &mut Draft| match first.iter().zip(&next).find(|(first, next)| first.shape() != next.shape())
        {
            Some((first, next)) => {
                Err(format!("a loop's state starts as {} and can't become {}", first.shape(), next.shape()))
            }
            None => draft.form().end_repeat(&built(&next)),
        };
        self.attempt(&next, end).map_or(state, |ids| S::from_nodes(&mut renumbered(&first, ids)))
    }
}
