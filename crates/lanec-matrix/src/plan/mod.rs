//! How a product is computed, as plain data, and the search for the cheapest way.

mod cost;
mod search;

pub use search::choose;

use crate::data::{Cell, Matrix, Place, Step};
use crate::emitter::Span;
use lanec_ir::{Flags, Scalar};
use smallvec::SmallVec;

/// What the product's flags and element allow.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    pub may_fuse: bool,
    pub may_reorder: bool,
}

impl Arithmetic {
    pub fn new(element: Scalar, flags: Flags) -> Self {
        Self {
            may_fuse: matches!(element, Scalar::Float | Scalar::Double) && flags.contains(Flags::CONTRACT),
            may_reorder: !element.is_float() || flags.contains(Flags::REASSOC),
        }
    }
}

/// What the cost of reading an operand depends on.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub has_contiguous_columns: bool,
    pub has_contiguous_rows: bool,
    pub is_dense: bool,
    pub has_dynamic_stride: bool,
    /// The elements from one column to the next, if that is known.
    pub column_step: Option<i64>,
}

impl Layout {
    pub fn of(matrix: &Matrix) -> Self {
        Self {
            has_contiguous_columns: matrix.has_contiguous_columns(),
            has_contiguous_rows: matrix.has_contiguous_rows(),
            is_dense: matrix.is_dense(),
            has_dynamic_stride: matrix.dynamic_step().is_some(),
            column_step: match (&matrix.place, matrix.steps[1]) {
                (Place::Splat(_), _) => Some(0),
                (_, Step::Fixed(step)) => Some(step),
                (_, Step::Dynamic(_)) => None,
            },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub rows: u32,
    pub depth: u32,
    pub columns: u32,
    pub element: Scalar,
    pub arithmetic: Arithmetic,
    pub left: Layout,
    pub right: Layout,
}

impl Problem {
    pub fn new(left: &Matrix, right: &Matrix, flags: Flags) -> Self {
        Self {
            rows: left.rows,
            depth: left.columns,
            columns: right.columns,
            element: left.element,
            arithmetic: Arithmetic::new(left.element, flags),
            left: Layout::of(left),
            right: Layout::of(right),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub bands: SmallVec<[Band; 3]>,
    pub arithmetic: Arithmetic,
    /// There is no loop at all, so operands may be in registers.
    pub is_straight: bool,
    /// A right operand that is in registers is read from there. Broadcasts from the stack are cheaper for all but few.
    pub keeps_right: bool,
    /// The model's estimate.
    pub cycles: f32,
}

/// Rows of the result that are all computed in one way.
#[derive(Clone, Debug)]
pub struct Band {
    /// A step is the height of a tile.
    pub rows: Span,
    /// A step is the width of a tile.
    pub columns: SmallVec<[Span; 2]>,
    pub method: Method,
    /// A tile's rows of the left operand are first copied side by side, where they stay in cache.
    pub copies_panel: bool,
}

#[derive(Clone, Debug)]
pub enum Method {
    Tile(Tile),
    Dots(Dots),
}

#[derive(Clone, Debug)]
pub struct Tile {
    /// The registers of one column, widest first. The last may overlap the one before.
    pub strips: SmallVec<[Cell; 4]>,
    /// The columns in a register. With more than one there is one strip.
    pub pack: u32,
    /// With packed columns, the terms that one register of the right operand holds.
    pub staged: u32,
    /// The terms in a trip of the inner loop.
    pub unroll: u32,
    /// The first terms stand before the loop even if they would fill a trip, so that no sum needs a start of its own.
    pub peels: bool,
    /// The band's rows of the left operand are loaded once, and stay in registers for all its tiles.
    pub holds_left: bool,
    /// Each element has this many partial sums, which take the terms in turn.
    pub sets: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Dots {
    pub width: u32,
    pub unroll: u32,
    pub sets: u32,
}

impl Tile {
    /// The lanes of a strip's registers.
    pub fn width(&self, strip: usize) -> u32 {
        (self.strips[strip].rows * self.pack).next_power_of_two()
    }

    /// Whether some strip takes a mask to load and store.
    pub fn is_masked(&self) -> bool {
        self.strips.iter().any(|strip| !strip.lanes().is_power_of_two())
    }
}

impl Band {
    /// The registers of results in a tile of this many columns.
    pub fn registers(&self, columns: u32) -> u32 {
        match &self.method {
            Method::Tile(tile) => tile.strips.len() as u32 * columns.div_ceil(tile.pack),
            Method::Dots(_) => self.rows.step * columns,
        }
    }
}

impl Plan {
    /// How many registers the result fills, if no loop runs over its tiles.
    pub fn registers(&self) -> Option<u32> {
        let mut count = 0;
        for band in &self.bands {
            for span in &band.columns {
                let tiles = band.rows.count * span.count;
                if tiles > 1 && !self.is_straight {
                    return None;
                }
                count += tiles * band.registers(span.step);
            }
        }
        Some(count)
    }
}
