//! All that the plan of a product depends on, but the CPU.

use super::Grouping;
use crate::data::{Backing, Extent, Matrix, element_bytes};
use lanec_ir::{Flags, Scalar};

/// What the product's flags and element allow.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    pub may_fuse: bool,
    pub may_reorder: bool,
    /// Each 32-bit element of the operands is really several narrow terms.
    pub grouping: Option<Grouping>,
}

impl Arithmetic {
    pub fn new(element: Scalar, flags: Flags) -> Self {
        Self {
            may_fuse: matches!(element, Scalar::Float | Scalar::Double) && flags.contains(Flags::CONTRACT),
            may_reorder: !element.is_float() || flags.contains(Flags::REASSOC),
            grouping: None,
        }
    }

    /// Whether one instruction both multiplies and adds.
    pub fn is_one_step(self) -> bool {
        self.may_fuse || self.grouping.is_some_and(|grouping| grouping.accumulates)
    }

    /// The registers for the product of one term, and for widening elements that have no multiply of their own.
    pub fn spare_registers(self, element: Scalar) -> u32 {
        match (element_bytes(element), element.is_float()) {
            _ if self.is_one_step() => 0,
            (1 | 8, false) | (2, true) => 4,
            _ => 1,
        }
    }
}

/// What the cost of reading an operand depends on.
#[derive(Clone, Copy, Debug)]
pub struct OperandLayout {
    pub has_contiguous_columns: bool,
    pub has_contiguous_rows: bool,
    pub is_dense: bool,
    pub has_dynamic_stride: bool,
    /// The elements from one column to the next, if that is known.
    pub column_step: Option<i64>,
}

impl OperandLayout {
    /// That of a panel which is made anew for each band, with aligned columns side by side.
    pub const PACKED: Self = Self {
        has_contiguous_columns: true,
        has_contiguous_rows: false,
        is_dense: false,
        has_dynamic_stride: false,
        column_step: Some(0),
    };

    pub fn of(matrix: &Matrix) -> Self {
        Self {
            has_contiguous_columns: matrix.has_contiguous_columns(),
            has_contiguous_rows: matrix.has_contiguous_rows(),
            is_dense: matrix.is_dense(),
            has_dynamic_stride: matrix.dynamic_step().is_some(),
            column_step: match (&matrix.backing, matrix.steps[1]) {
                (Backing::Splat(_), _) => Some(0),
                (_, Extent::Fixed(step)) => Some(step),
                (_, Extent::Given(_)) => None,
            },
        }
    }
}

/// What becomes of the product.
#[derive(Clone, Copy, Debug, Default)]
pub struct Update {
    /// The result is stored where one of the matrices in its formula was read.
    pub is_in_place: bool,
    /// The formula first adds a matrix, from which the sums are allowed to start.
    pub has_addend: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub rows: u32,
    pub depth: u32,
    pub columns: u32,
    pub element: Scalar,
    pub arithmetic: Arithmetic,
    pub left: OperandLayout,
    /// The left operand's narrow terms are still to be put in groups, a panel at a time.
    pub groups_left: bool,
    pub right: OperandLayout,
    pub update: Update,
}

impl Problem {
    /// `right` is in groups already, if the arithmetic has them. `left` may be.
    pub fn new(left: &Matrix, right: &Matrix, arithmetic: Arithmetic, update: Update) -> Self {
        let groups_left = left.element != right.element;
        Self {
            rows: left.rows,
            depth: right.rows,
            columns: right.columns,
            element: right.element,
            arithmetic,
            left: if groups_left { OperandLayout::PACKED } else { OperandLayout::of(left) },
            groups_left,
            right: OperandLayout::of(right),
            update,
        }
    }

    /// The elements from one column of the left operand to the next; a guess, if that is given at run time.
    pub fn left_step(&self) -> u64 {
        self.left.column_step.map_or(self.rows.into(), i64::unsigned_abs)
    }
}
