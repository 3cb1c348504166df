//! Plans for all that is no product: element-wise work, copies, transposes and reductions.

use crate::data::{Backing, Extent, Matrix, element_bytes, register_lanes};
use lanec_ir::Scalar;
use lanec_target::Target;

/// The registers in one trip of a sweep's loop, or of partial results in a reduction.
const UNROLL: u32 = 4;
/// The bytes within which every target zips two registers in one instruction.
const ZIP_BYTES: u32 = 16;
/// A transpose of up to this many registers is written out with no loop, even if it can't stay in them.
const STRAIGHT_REGISTERS: u32 = 32;

/// Whether a result of this many registers leaves enough for the work that uses it.
pub fn can_hold(target: &Target, registers: u32) -> bool {
    registers <= target.vector_registers() / 2
}

/// How the elements of a matrix get into registers that run down its columns.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    /// They are there already.
    Held,
    Sweep,
    Transpose(Transpose),
}

impl Move {
    pub fn new(target: &Target, from: &Matrix, is_store_volatile: bool) -> Self {
        match &from.backing {
            // Only a sweep stores each element exactly once.
            _ if is_store_volatile => Self::Sweep,
            Backing::Registers(held)
                if from.is_dense() && from.rows == held.rows && from.count() as usize == held.lanes.len() =>
            {
                Self::Held
            }
            _ => Transpose::new(target, from).map_or(Self::Sweep, Self::Transpose),
        }
    }

    /// The most registers that the result fills, if it can be left in them. A register has at most `lanes`.
    pub fn registers(target: &Target, from: &Matrix, lanes: u32) -> Option<u32> {
        match Transpose::new(target, from) {
            Some(Transpose::Direct { columns }) => Some(from.columns.div_ceil(columns)),
            Some(Transpose::Blocks { registers, .. }) => (registers <= target.vector_registers()).then_some(registers),
            None => Sweep::registers(target, from.shape(), lanes.min(register_lanes(target, from.element))),
        }
    }
}

/// One pass down each column.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    /// The rows in one trip of a loop.
    pub step: u32,
    pub in_loops: bool,
}

impl Sweep {
    pub fn new(target: &Target, shape @ (rows, _): (u32, u32), lanes: u32, is_stored: bool) -> Self {
        Self {
            step: if rows <= 2 * UNROLL * lanes { rows } else { UNROLL * lanes },
            in_loops: is_stored && Self::registers(target, shape, lanes).is_none(),
        }
    }

    /// How many registers it fills, if it has no loop.
    pub fn registers(target: &Target, (rows, columns): (u32, u32), lanes: u32) -> Option<u32> {
        Some(rows.div_ceil(lanes) * columns).filter(|&count| can_hold(target, count))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Transpose {
    /// The matrix is so small that each register, of this many columns, is best shuffled together directly.
    Direct { columns: u32 },
    /// Blocks of `height` rows by `run` columns go through a network of zips.
    Blocks { height: u32, run: u32, registers: u32, in_loops: bool },
}

impl Transpose {
    /// Nothing unless the matrix's rows are contiguous and its columns are not.
    fn new(target: &Target, from: &Matrix) -> Option<Self> {
        let is_turned = !from.has_contiguous_columns() && from.columns > 1 && from.has_contiguous_rows();
        if !is_turned || from.steps[0] == Extent::Fixed(0) || from.volatile {
            return None;
        }
        let lanes = register_lanes(target, from.element);
        let sources = if target.permutes_two_registers() { 4 } else { 1 };
        let is_at_hand = from.is_held() || from.location.is_some() && from.transposed().is_dense();
        if is_at_hand && from.rows <= lanes && from.count() <= sources * lanes {
            return Some(Self::Direct { columns: lanes / from.rows });
        }
        let height = from.rows.min(lanes);
        let longest = (lanes / 2).max(Self::zip_lanes(from.element)).min(target.vector_registers() / 2);
        let run = longest.min(height.next_power_of_two()).min(1 << from.columns.ilog2());
        let registers = from.rows.div_ceil(height) * from.columns;
        Some(Self::Blocks { height, run, registers, in_loops: registers > STRAIGHT_REGISTERS })
    }

    pub fn zip_lanes(element: Scalar) -> u32 {
        ZIP_BYTES / element_bytes(element)
    }
}

/// The reduction of a long vector.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    /// The elements in one trip. Several registers of partial results hide the operation's latency.
    pub step: u32,
}

impl Reduction {
    pub fn new(target: &Target, element: Scalar, is_ordered: bool) -> Self {
        Self { step: register_lanes(target, element) * if is_ordered { 1 } else { UNROLL } }
    }
}
