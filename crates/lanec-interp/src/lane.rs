//! One lane of a value, and how firmly the IR fixes it.

use crate::float::Format;
use lanec_ir::Scalar;
use std::rc::Rc;

/// Ordered from the firmest to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Exact,
    /// Exact, but a rounded product that a later addition under `contract` may take unrounded.
    Fusable,
    /// A float zero of either sign.
    AnyZero,
    /// A quiet NaN with any sign and payload.
    AnyNan,
    /// One of several permitted results: `undef`, frozen poison, or a sum whose order is free.
    Arbitrary,
    Poison,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    /// Zero-extended. Floats are their bits in their own format.
    pub bits: u64,
    pub state: State,
}

pub(crate) type Lanes = Rc<[Lane]>;

impl Lane {
    pub const POISON: Self = Self { bits: 0, state: State::Poison };
    pub const UNDEF: Self = Self { bits: 0, state: State::Arbitrary };

    pub const fn exact(bits: u64) -> Self {
        Self { bits, state: State::Exact }
    }

    /// The nearest value of a `half`, `float` or `double` element.
    pub fn from_f64(element: Scalar, number: f64) -> Option<Self> {
        Some(Self::exact(Format::of(element).ok()?.encode(number)))
    }

    /// The number in a lane of a `half`, `float` or `double` element.
    pub fn to_f64(self, element: Scalar) -> Option<f64> {
        Some(Format::of(element).ok()?.decode(self.bits))
    }

    pub fn is_poison(self) -> bool {
        self.state == State::Poison
    }

    pub fn is_exact(self) -> bool {
        self.state <= State::Fusable
    }

    /// Whether correct code may give `other` in place of this lane, which is `width` bits wide.
    pub fn allows(self, other: Lane, width: u32) -> bool {
        match self.state {
            State::Poison => true,
            _ if other.is_poison() => false,
            State::Arbitrary => true,
            State::Exact | State::Fusable => self.bits == other.bits,
            State::AnyZero => other.bits & mask(width - 1) == 0,
            State::AnyNan => Format::with_width(width).decode(other.bits).is_nan(),
        }
    }

    /// These bits, computed from the bits of `inputs`.
    pub(crate) fn derived(bits: u64, inputs: &[Lane]) -> Self {
        inputs.iter().fold(Self::exact(bits), |lane, &input| lane.chosen_by(input))
    }

    /// This lane, loosened for having been picked by `selector`.
    pub(crate) fn chosen_by(self, selector: Lane) -> Self {
        if selector.is_exact() { self } else { self.loosened(selector.state.max(State::Arbitrary)) }
    }

    pub(crate) fn loosened(self, state: State) -> Self {
        Self { state: self.state.max(state), ..self }
    }

    pub(crate) fn poison_if(self, condition: bool) -> Self {
        if condition { self.loosened(State::Poison) } else { self }
    }
}

/// The low `width` bits.
pub(crate) fn mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

pub(crate) fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// A lane of an operand that may be one scalar for all lanes.
pub(crate) fn lane_or_scalar(lanes: &[Lane], index: usize) -> Lane {
    lanes[if lanes.len() == 1 { 0 } else { index }]
}
