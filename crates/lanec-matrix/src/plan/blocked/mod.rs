//! How a product of any size is computed: the cases that are told apart, and the tiles and blocks for each.
//!
//! A bound on a fixed size is settled here, so a product of fixed sizes has one case and tests nothing.

mod choose;

use super::Arithmetic;
use crate::data::Extent;

/// The runs of memory to read at once: few enough for any prefetcher, and for the ways of a cache.
pub const STREAMS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    Rows,
    Columns,
    Depth,
    LeftRowStep,
    LeftColumnStep,
    RightRowStep,
}

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub quantity: Quantity,
    pub least: i64,
    pub most: i64,
}

pub struct BlockedPlan {
    pub arithmetic: Arithmetic,
    /// The first whose bounds hold is run. The last has none.
    pub cases: Vec<Case>,
}

pub struct Case {
    pub bounds: Vec<Bound>,
    pub method: BlockedMethod,
}

pub enum BlockedMethod {
    Tiles(Tiles),
    Dots(DotTiles),
}

pub struct Tiles {
    /// The registers in a column of the highest tile, and of the lowest.
    pub height: u32,
    pub least_height: u32,
    /// The terms in a trip of the inner loop.
    pub unroll: u32,
    pub left: Panels,
    pub right: Panels,
    pub block_rows: u32,
    /// With none, all of them.
    pub block_columns: Option<u32>,
    pub block_depth: u32,
    /// Where these hold, the left factor is large and not packed. A block then has only [`STREAMS`] terms, whose
    /// columns are read from top to bottom.
    pub streams_left: Option<Vec<Bound>>,
    /// Sums in strict order wait outside C between blocks of terms, this many rows at a time.
    pub partial_rows: Option<u32>,
    pub prefetches_result: bool,
}

/// How tiles read one factor.
pub struct Panels {
    /// A tile's rows of the left factor, or its columns of the right.
    pub lines: u32,
    /// The last panel has at least this many, if the factor does.
    pub last: u32,
    /// The lines in a register: of a tile for the left factor, and of the copy for the right.
    pub lanes: u32,
    /// Every panel has that many.
    pub is_never_short: bool,
    /// Tiles load several lines at once, which are then known to be neighbours.
    pub is_in_vectors: bool,
    /// It is read where it lies if any one of these holds.
    pub unpacked_if: Vec<Vec<Bound>>,
    /// The groups of terms that are copied at a time.
    pub streams: u32,
    /// The elements between packed panels, which keep them out of each other's sets.
    pub gap: u32,
    pub buffer_elements: u32,
}

pub struct DotTiles {
    pub has_few_rows: bool,
    pub lanes: u32,
    /// The lines of each side in a tile. Each number of the few up to this takes its own code.
    pub many: u32,
    pub few: u32,
    pub most_few: u32,
    pub sums_in_flight: u32,
    pub block_depth: u32,
    /// The elements from one line to the next, where the few are copied.
    pub copy_step: u32,
}

impl Panels {
    pub fn cut(&self) -> (Extent, u32) {
        (self.lines.into(), self.last)
    }

    fn is_ever_packed(&self) -> bool {
        !self.unpacked_if.iter().any(Vec::is_empty)
    }

    fn reserve(&mut self, lines: u32, groups: u32) {
        if self.is_ever_packed() {
            self.buffer_elements = lines.div_ceil(self.lines) * (groups * self.lines + self.gap);
        }
    }
}

impl Tiles {
    pub fn partial_elements(&self) -> u32 {
        self.partial_rows.zip(self.block_columns).map_or(0, |(rows, columns)| rows * columns)
    }
}

impl DotTiles {
    /// The partial sums of each element, in a tile with this many of the few lines.
    pub fn sets(&self, few: u32) -> u32 {
        1 << (self.sums_in_flight / (self.many * few)).max(1).ilog2()
    }
}
