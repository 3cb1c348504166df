//! A matrix as a view: a place, and the steps from one row or column to the next.

use super::Cell;
use crate::emitter::Emitter;
use lanec_ir::{Scalar, Value};
use lanec_loops::alias::Location;
use lanec_target::Target;
use std::rc::Rc;

/// The lane that stands for an element in memory. Vectors of odd integers are bit-packed, so temporaries widen them.
pub fn stored_element(element: Scalar) -> Scalar {
    match element {
        Scalar::Int(bits) => Scalar::Int(bits.next_power_of_two().max(8)),
        other => other,
    }
}

pub fn element_bytes(element: Scalar) -> u32 {
    stored_element(element).bits() / 8
}

/// How many such elements a register holds.
pub fn register_lanes(target: &Target, element: Scalar) -> u32 {
    target.vector_bytes() / element_bytes(element)
}

/// Whether each lane of such a vector has an address of its own.
pub fn is_addressable(element: Scalar) -> bool {
    stored_element(element) == element
}

/// A size, or a distance in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Fixed(i64),
    /// Known at run time: an `i64`, or an unsigned integer of another width.
    Given(Value),
}

/// A row or a column: a constant, plus the index of a loop if there is one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offset {
    pub fixed: u32,
    pub index: Option<Value>,
}

impl Offset {
    pub const ZERO: Self = Self::fixed(0);

    pub const fn fixed(fixed: u32) -> Self {
        Self { fixed, index: None }
    }
}

/// A column-major matrix of `rows` rows, as a kernel left it.
#[derive(Debug)]
pub struct Held {
    pub rows: u32,
    pub cells: Box<[(Cell, Value)]>,
    /// The vector and the lane of each element.
    pub lanes: Box<[(Value, u32)]>,
}

#[derive(Clone, Debug)]
pub enum Backing {
    /// At this address.
    Memory(Value),
    /// In one vector of any length.
    Flat(Value),
    Registers(Rc<Held>),
    /// Every element is this scalar.
    Splat(Value),
}

#[derive(Clone, Debug)]
pub struct Matrix {
    pub backing: Backing,
    pub element: Scalar,
    pub rows: u32,
    pub columns: u32,
    /// The first element's distance from the start of the place.
    pub start: i64,
    /// To the next row and to the next column. At most one is dynamic.
    pub steps: [Extent; 2],
    pub volatile: bool,
    /// The program's memory that this lies in; nothing for a temporary.
    pub location: Option<Location>,
}

impl Matrix {
    pub fn dense(backing: Backing, element: Scalar, rows: u32, columns: u32) -> Self {
        let steps = [Extent::Fixed(1), Extent::Fixed(rows.into())];
        Self { backing, element, rows, columns, start: 0, steps, volatile: false, location: None }
    }

    pub fn shape(&self) -> (u32, u32) {
        (self.rows, self.columns)
    }

    pub fn count(&self) -> u32 {
        self.rows * self.columns
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.backing, Backing::Memory(_))
    }

    /// Whether it is in vectors, which no loop can index.
    pub fn is_held(&self) -> bool {
        matches!(self.backing, Backing::Flat(_) | Backing::Registers(_))
    }

    pub fn has_contiguous_columns(&self) -> bool {
        self.rows == 1 || self.steps[0] == Extent::Fixed(1) || matches!(self.backing, Backing::Splat(_))
    }

    pub fn has_contiguous_rows(&self) -> bool {
        self.columns == 1 || self.steps[1] == Extent::Fixed(1) || matches!(self.backing, Backing::Splat(_))
    }

    /// Whether it is column-major with no gaps.
    pub fn is_dense(&self) -> bool {
        matches!(self.backing, Backing::Splat(_))
            || self.has_contiguous_columns() && (self.columns == 1 || self.steps[1] == Extent::Fixed(self.rows.into()))
    }

    pub fn transposed(&self) -> Self {
        Self { rows: self.columns, columns: self.rows, steps: [self.steps[1], self.steps[0]], ..self.clone() }
    }

    /// The same elements in column-major order, as another shape, if a view can show that.
    pub fn reshaped(&self, (rows, columns): (u32, u32)) -> Option<Self> {
        if self.shape() == (rows, columns) {
            Some(self.clone())
        } else if self.is_dense() {
            Some(Self { rows, columns, steps: [Extent::Fixed(1), Extent::Fixed(rows.into())], ..self.clone() })
        } else {
            (rows.min(columns) == 1 && self.shape() == (columns, rows)).then(|| self.transposed())
        }
    }

    /// An element's distance from the start of the place, as a number of dynamic steps and a constant.
    #[inline]
    pub fn slot(&self, (row, column): (u32, u32)) -> (u32, i64) {
        let along = |start: i64, count: u32, step: i64| start.wrapping_add(step.wrapping_mul(count.into()));
        match self.steps {
            [Extent::Fixed(down), Extent::Fixed(across)] => (0, along(along(self.start, row, down), column, across)),
            [Extent::Fixed(down), _] => (column, along(self.start, row, down)),
            [_, Extent::Fixed(across)] => (row, along(self.start, column, across)),
            _ => unreachable!("a matrix has one stride"),
        }
    }

    pub fn dynamic_step(&self) -> Option<Value> {
        self.steps.iter().find_map(|step| if let Extent::Given(stride) = step { Some(*stride) } else { None })
    }

    /// The address of a [`Matrix::slot`].
    pub fn address(&self, out: &mut Emitter, (strides, elements): (u32, i64)) -> Value {
        let Backing::Memory(mut base) = self.backing else { unreachable!("only memory has addresses") };
        let size = i64::from(element_bytes(self.element));
        if let Some(stride) = self.dynamic_step().filter(|_| strides != 0) {
            let bytes = out.scaled(stride, size * i64::from(strides));
            base = out.advanced(base, bytes);
        }
        out.ir.offset(base, elements.wrapping_mul(size))
    }

    /// The part with this corner and shape.
    pub fn part(&self, out: &mut Emitter, corner: [Offset; 2], (rows, columns): (u32, u32)) -> Self {
        let (strides, start) = self.slot((corner[0].fixed, corner[1].fixed));
        let mut part = Self { rows, columns, start, ..self.clone() };
        if self.is_in_memory() {
            let size = i64::from(element_bytes(self.element));
            let mut base = self.address(out, (strides, 0));
            for (offset, step) in corner.into_iter().zip(self.steps) {
                let Some(index) = offset.index else { continue };
                let bytes = match step {
                    Extent::Fixed(step) => out.scaled(index, step.wrapping_mul(size)),
                    Extent::Given(stride) => out.scaled_by(index, stride, size),
                };
                base = out.advanced(base, bytes);
            }
            part.backing = Backing::Memory(base);
        } else {
            debug_assert!(!self.is_held() || corner.iter().all(|offset| offset.index.is_none()));
        }
        part
    }
}
