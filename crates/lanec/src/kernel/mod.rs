//! Programs on arrays that are safe to call.
//!
//! Their builder offers no pointer, no call and no operation with undefined behaviour. Each access stays within one
//! argument's shape and strides, which every call checks, and Rust's borrows keep the promise of `noalias`.

#![allow(unsafe_code)]

mod binding;
mod builder;
pub mod graph;
#[cfg(any(feature = "ndarray", feature = "nalgebra", feature = "faer"))]
mod libraries;
mod view;
pub(crate) mod workspace;

pub use builder::{KernelBuilder, Layout};
pub use view::{View, ViewMut, Views};

use crate::{Compiler, Element, Error, ErrorKind, Result};
use binding::{Passed, Slot};
use graph::{Failure, Program, Role};
use std::borrow::Borrow;
use std::marker::PhantomData;
use std::panic::Location;
use view::RawView;

/// A compiled program on matrices and arrays. Its inputs hold `I` and its outputs `O`, unless they say otherwise.
///
/// ```
/// let layer = lanec::Kernel::<f32>::new(|k| {
///     let (weights, x, bias) = (k.input(2, 3), k.input(3, 1), k.input(2, 1));
///     k.output((weights * x + bias).max(0.0));
/// })?;
/// let mut y = [0.0; 2];
/// layer.run(&[&[1.0, -1.0, 2.0, -2.0, 3.0, -3.0], &[1.0; 3], &[0.5; 2]], &mut [&mut y])?;
/// assert_eq!(y, [6.5, 0.0]);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Debug)]
pub struct Kernel<I, O = I> {
    program: Program,
    inputs: Vec<Slot>,
    outputs: Vec<Slot>,
    /// The places in the closure that a failure's origin stands for.
    origins: Vec<&'static Location<'static>>,
    /// If nothing comes with the call and the types are `I` and `O`: each slot's argument and length, inputs first.
    plain_slices: Option<Vec<(usize, usize)>>,
    elements: PhantomData<(I, O)>,
}

impl<I: Element, O: Element> Kernel<I, O> {
    /// Compiles the formula that `build` writes, for this CPU.
    ///
    /// ```
    /// let error = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 3) + k.input(3, 2))).unwrap_err();
    /// assert_eq!(error.message(), "can't add a 2x3 matrix and a 3x2 matrix: their shapes differ");
    /// ```
    #[track_caller]
    pub fn new(build: impl FnOnce(&KernelBuilder<I, O>)) -> Result<Self> {
        Self::with_compiler(&Compiler::new(), build)
    }

    /// As [`Kernel::new`], for the compiler's CPU and features.
    ///
    /// ```
    /// let no_avx512 = lanec::Compiler::new().features("-avx512f");
    /// assert!(lanec::Kernel::<f32>::with_compiler(&no_avx512, |k| k.output(k.input(8, 8).t())).is_ok());
    /// ```
    #[track_caller]
    pub fn with_compiler(compiler: &Compiler, build: impl FnOnce(&KernelBuilder<I, O>)) -> Result<Self> {
        let builder = KernelBuilder::new();
        build(&builder);
        let form = builder.builder.into_graph()?;
        let program = Program::new(compiler, &form.graph)?;
        let interface = program.interface();
        let slots = (0..interface.arguments.len()).map(|number| Slot::new(interface, number));
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            slots.partition(|slot| interface.arguments[slot.argument].role == Role::Input);
        let plain = |slot: &Slot| {
            let argument = &interface.arguments[slot.argument];
            let dtype = if argument.role == Role::Input { I::DTYPE } else { O::DTYPE };
            let len = slot.len.as_ref()?.fixed()? as usize;
            (argument.dtype == dtype).then_some((slot.argument, len))
        };
        let plain_slices =
            inputs.iter().chain(&outputs).map(plain).collect::<Option<_>>().filter(|_| interface.given.is_empty());
        Ok(Self { program, inputs, outputs, origins: form.origins, plain_slices, elements: PhantomData })
    }

    /// The loops that the kernel would get, in words.
    ///
    /// ```
    /// let plan = lanec::Kernel::<f32>::explain(&lanec::Compiler::new(), |k| k.output(k.array((1000, 3, 3)).inverse()))?;
    /// assert!(plan.starts_with("for 1000 records, "));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn explain(compiler: &Compiler, build: impl FnOnce(&KernelBuilder<I, O>)) -> Result<String> {
        let builder = KernelBuilder::new();
        build(&builder);
        Program::explain(compiler, &builder.builder.into_graph()?.graph)
    }

    /// Runs it on slices, each with exactly the elements of its argument. Named sizes follow from their lengths.
    ///
    /// ```
    /// let copy = lanec::Kernel::<u8>::new(|k| k.output(k.input(2, 2)))?;
    /// let error = copy.run(&[&[1, 2, 3]], &mut [&mut [0; 4]]).unwrap_err();
    /// assert_eq!(error.message(), "input 0 is a 2x2 matrix, so it needs 4 elements, not 3");
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[inline]
    pub fn run(&self, inputs: &[&[I]], outputs: &mut [&mut [O]]) -> Result<()> {
        let has_all = (inputs.len(), outputs.len()) == (self.inputs.len(), self.outputs.len());
        let Some(plain) = self.plain_slices.as_ref().filter(|_| has_all) else {
            return self.run_checked(inputs, outputs);
        };
        let fill = |addresses: &mut [*mut u8], _: &mut [i64]| {
            let (plain_inputs, plain_outputs) = plain.split_at(inputs.len());
            let mut misfit = 0;
            for (&(argument, len), slice) in plain_inputs.iter().zip(inputs) {
                addresses[argument] = slice.as_ptr().cast_mut().cast();
                misfit |= len ^ slice.len();
            }
            for (&(argument, len), slice) in plain_outputs.iter().zip(&mut *outputs) {
                addresses[argument] = slice.as_mut_ptr().cast();
                misfit |= len ^ slice.len();
            }
            if misfit == 0 { Ok(()) } else { Err(None) }
        };
        // SAFETY: it runs only if each slice has its argument's type and length, and the outputs are borrowed alone.
        match unsafe { self.program.call_with(fill, Some) } {
            Ok(()) => Ok(()),
            Err(Some(failure)) => Err(self.error(failure)),
            Err(None) => self.run_checked(inputs, outputs),
        }
    }

    fn run_checked(&self, inputs: &[&[I]], outputs: &mut [&mut [O]]) -> Result<()> {
        let counts = [inputs.len(), outputs.len()];
        // SAFETY: the views are of borrowed slices, and those of the outputs are borrowed alone.
        unsafe {
            self.call_raw(counts, |number| match number.checked_sub(inputs.len()) {
                None => RawView::flat(inputs[number].as_ptr(), inputs[number].len()),
                Some(number) => RawView::flat(outputs[number].as_mut_ptr(), outputs[number].len()),
            })
        }
    }

    /// Runs it on [`View`]s, which may have any types, and whose shapes and strides are checked before anything runs.
    ///
    /// ```
    /// use lanec::{Layout, View};
    ///
    /// // The brightest pixel in each row of part of an image.
    /// let brightest = lanec::Kernel::<u8>::new(|k| {
    ///     let image = k.array_as::<u8>(Layout::PaddedRows, (k.size("height"), k.size("width")));
    ///     k.output_as(Layout::RowMajor, image.argmax(1));
    /// })?;
    /// let pixels: [u8; 8] = [1, 7, 3, 99, 8, 5, 6, 99];
    /// let mut columns = [0i64; 2];
    /// brightest.call([View::strided(&pixels, &[2, 3], &[4, 1])?], [&mut columns])?;
    /// assert_eq!(columns, [1, 0]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn call<'i, 'o>(&self, inputs: impl Views<View<'i>>, outputs: impl Views<ViewMut<'o>>) -> Result<()> {
        let (inputs, outputs) = (inputs.into_list(), outputs.into_list());
        let (inputs, outputs) = (inputs.as_ref(), outputs.as_ref());
        let view =
            |number: usize| number.checked_sub(inputs.len()).map_or_else(|| &inputs[number].0, |x| &outputs[x].0);
        // SAFETY: each view borrows its elements, and a mutable one has them to itself.
        unsafe { self.call_raw([inputs.len(), outputs.len()], view) }
    }

    /// `view` gives the inputs and then the outputs, by number.
    ///
    /// # Safety
    ///
    /// Each view's elements can be read. Those of an output can be written, and are no other element.
    unsafe fn call_raw<V: Borrow<RawView>>(&self, counts: [usize; 2], mut view: impl FnMut(usize) -> V) -> Result<()> {
        let roles = [("input", &self.inputs), ("output", &self.outputs)];
        if let Some(((role, slots), count)) = roles.iter().zip(counts).find(|((_, slots), count)| slots.len() != *count)
        {
            return Err(Error::new(
                ErrorKind::Call,
                format!("the kernel's {role}s number {}, not {count}", slots.len()),
            ));
        }
        let mut for_each = |visit: &mut dyn FnMut(Passed) -> Result<()>| {
            let slots = roles.iter().flat_map(|&(role, slots)| slots.iter().enumerate().map(move |slot| (role, slot)));
            slots.enumerate().try_for_each(|(at, (role, (number, slot)))| {
                visit(Passed { role, number, slot, view: view(at).borrow() })
            })
        };
        let interface = self.program.interface();
        let fill = |addresses: &mut [*mut u8], given: &mut [i64]| {
            // One size can settle another, as `m` does `n` for a slice of `n m` elements.
            let mut unknown = given.len();
            while unknown > 0 {
                for_each(&mut |passed| {
                    passed.learn(interface, given);
                    Ok(())
                })?;
                let before = std::mem::replace(&mut unknown, binding::count_unknown(given));
                if before == unknown {
                    break;
                }
            }
            binding::check_sizes(interface, given)?;
            for_each(&mut |passed| {
                addresses[passed.slot.argument] = passed.view.address;
                passed.check(interface, given)
            })
        };
        // SAFETY: each view has its argument's type, shape and strides, and the caller answers for the rest.
        unsafe { self.program.call_with(fill, |failure| self.error(failure)) }
    }

    #[cold]
    fn error(&self, failure: Box<Failure>) -> Error {
        let origin = failure.origin.map(|origin| self.origins[origin as usize]);
        Error::from_failure(failure, origin)
    }
}
