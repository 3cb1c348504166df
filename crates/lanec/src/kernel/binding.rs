//! Finds a call's sizes and strides in its arguments, and checks that every argument agrees with them.

use super::graph::{Argument, Extent, Given, Interface};
use super::view::{self, RawView};
use crate::{Error, ErrorKind, Result};

/// A number that no argument has given yet.
const UNKNOWN: i64 = i64::MIN;

/// One of a kernel's inputs or outputs.
#[derive(Debug)]
pub(super) struct Slot {
    pub argument: usize,
    /// Its elements, if they have no gaps between them, so that a plain slice can hold them.
    pub len: Option<Extent>,
}

impl Slot {
    pub fn new(interface: &Interface, number: usize) -> Self {
        let argument = &interface.arguments[number];
        let is_per_call =
            |stride: &Extent| stride.as_given().is_some_and(|given| interface.given[given] == Given::Stride);
        let is_dense = !argument.strides.iter().any(is_per_call);
        Self { argument: number, len: is_dense.then(|| Extent::product(&argument.shape)) }
    }
}

/// An argument of a call.
pub(super) struct Passed<'a> {
    pub role: &'static str,
    pub number: usize,
    pub slot: &'a Slot,
    pub view: &'a RawView,
}

/// The view's axes, with as many as the argument has. Last axes of size 1 may come and go, as a column is a vector.
fn axes<'a>(own: &'a [view::Axis], argument: &Argument) -> Option<impl Iterator<Item = view::Axis> + Clone + 'a> {
    let rank = argument.shape.len();
    let are_spare = own.iter().skip(rank).all(|&(size, _)| size == 1);
    are_spare.then(|| own.iter().copied().chain(std::iter::repeat((1, 0))).take(rank))
}

impl Passed<'_> {
    /// Takes the numbers that this argument settles.
    pub fn learn(&self, interface: &Interface, given: &mut [i64]) {
        let argument = &interface.arguments[self.slot.argument];
        match &self.view.extent {
            view::Extent::Flat(len) => self.slot.len.iter().for_each(|own| own.solve(*len as i64, given, UNKNOWN)),
            view::Extent::Shaped(own) => {
                let expected = argument.shape.iter().zip(&argument.strides);
                for ((size, stride), (own_size, own_stride)) in expected.zip(axes(own, argument).into_iter().flatten())
                {
                    size.solve(own_size as i64, given, UNKNOWN);
                    if let Some(number) = stride.as_given().filter(|&number| interface.given[number] == Given::Stride) {
                        // That of an axis with one position can be anything, and doesn't matter.
                        given[number] = if own_size > 1 { own_stride as i64 } else { 0 };
                    }
                }
            }
        }
    }

    #[inline]
    pub fn check(&self, interface: &Interface, given: &[i64]) -> Result<()> {
        let argument = &interface.arguments[self.slot.argument];
        let is = |extent: &Extent, number: i64| extent.evaluate(given) == Some(number);
        let fits = match &self.view.extent {
            view::Extent::Flat(len) => self.slot.len.as_ref().is_some_and(|own| is(own, *len as i64)),
            view::Extent::Shaped(own) => axes(own, argument).is_some_and(|own| {
                let is_empty = own.clone().any(|(size, _)| size == 0);
                argument.shape.iter().zip(&argument.strides).zip(own).all(|((size, stride), (own_size, own_stride))| {
                    is(size, own_size as i64) && (is_empty || own_size == 1 || is(stride, own_stride as i64))
                })
            }),
        };
        if fits && argument.dtype == self.view.dtype { Ok(()) } else { Err(self.mismatch(interface, given)) }
    }

    #[cold]
    fn mismatch(&self, interface: &Interface, given: &[i64]) -> Error {
        let argument = &interface.arguments[self.slot.argument];
        let values =
            |extents: &[Extent]| extents.iter().map(|x| x.evaluate(given).unwrap_or(i64::MAX)).collect::<Vec<_>>();
        let (shape, strides) = (values(&argument.shape), values(&argument.strides));
        let is_fixed = argument.shape.iter().all(|size| size.fixed().is_some());
        let described = match shape[..] {
            [rows, columns] if is_fixed && strides[0] == 1 => format!("is a {rows}x{columns} matrix"),
            _ => format!(
                "has the shape {}{}",
                interface.spell_shape(&argument.shape),
                interface.spell_sizes(&argument.shape, given)
            ),
        };
        let why = match (&self.view.extent, &self.slot.len) {
            _ if argument.dtype != self.view.dtype => format!("holds {}, not {}", argument.dtype, self.view.dtype),
            (view::Extent::Flat(_), None) => "takes its strides with the call, so it needs a view with a shape".into(),
            (view::Extent::Flat(len), Some(own)) => {
                format!("{described}, so it needs {} elements, not {len}", own.evaluate(given).unwrap_or(i64::MAX))
            }
            (view::Extent::Shaped(own), _) => {
                let (own_shape, own_strides): (Vec<_>, Vec<_>) = own.iter().copied().unzip();
                match axes(own, argument).is_some_and(|own| own.map(|(size, _)| size as i64).eq(shape.iter().copied()))
                {
                    true => {
                        format!("has the strides {own_strides:?}, not {strides:?}; build the kernel for its `Layout`")
                    }
                    false => format!("{described}, but its view has the shape {own_shape:?}"),
                }
            }
        };
        Error::new(ErrorKind::Call, format!("{} {} {why}", self.role, self.number))
    }
}

pub(super) fn count_unknown(given: &[i64]) -> usize {
    given.iter().filter(|&&number| number == UNKNOWN).count()
}

/// Strides that are still unknown belong to arguments that [`Passed::check`] will refuse.
pub(super) fn check_sizes(interface: &Interface, given: &[i64]) -> Result<()> {
    match interface.given.iter().zip(given).find(|(kind, number)| **number < 0 && **kind != Given::Stride) {
        Some((Given::Size(name), _)) => Err(Error::new(
            ErrorKind::Call,
            format!("no whole size {name} follows from the arguments; check their lengths, or pass views with shapes"),
        )),
        _ => Ok(()),
    }
}
