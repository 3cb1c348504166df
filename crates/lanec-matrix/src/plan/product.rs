//! How a product of fixed sizes is computed.

use super::{Arithmetic, Columns, Storing, Stripes};
use crate::data::Cell;
use lanec_target::Target;
use smallvec::SmallVec;

/// The registers that a loop of the program's own needs for broadcasts, and for whatever else it does.
const SPARE_REGISTERS: u32 = 3;

#[derive(Clone, Debug)]
pub struct Plan {
    pub bands: SmallVec<[Band; 3]>,
    pub arithmetic: Arithmetic,
    /// There is no loop at all, so operands may be in registers.
    pub is_straight: bool,
    /// A right operand that is in registers is read from there. Broadcasts from the stack are cheaper for all but few.
    pub keeps_right: bool,
    pub storing: Storing,
    /// The model's estimate.
    pub cycles: f32,
}

/// Rows of the result that are all computed in one way.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    /// A step is the height of a tile.
    pub rows: Stripes,
    pub columns: Columns,
    pub method: Method,
    pub panel: Panel,
}

/// What is done to a tile's rows of the left operand before the tiles beside each other read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    AsItLies,
    /// Its columns are put side by side, where they stay in cache.
    Copied,
    /// It is transposed, to run in the direction of the band's vectors.
    Turned,
}

#[derive(Clone, Copy, Debug)]
pub enum Method {
    Tile(Tile),
    Dots(Dots),
}

#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub strips: Strips,
    /// The columns in a register. With more than one there is one strip.
    pub pack: u32,
    /// With packed columns, the terms that one register of the right operand holds.
    pub staged: u32,
    pub walk: Walk,
    /// The band's rows of the left operand are loaded once, and stay in registers for all its tiles.
    pub holds_left: bool,
    /// Each element has this many partial sums, which take the terms in turn.
    pub sets: u32,
}

/// The registers of one column of a tile. The last is no wider than the others, and may overlap the one before.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    pub count: u32,
    /// The rows in each but the last.
    pub lanes: u32,
    pub last: Cell,
}

#[derive(Clone, Copy, Debug)]
pub struct Dots {
    pub width: u32,
    /// Over the terms that fill whole registers.
    pub walk: Walk,
    pub sets: u32,
}

/// The way along the inner dimension: some terms written out, and then a loop.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    pub before_loop: u32,
    pub trips: u32,
    /// The terms in a trip.
    pub unroll: u32,
    /// The first terms stand before the loop even if they would fill a trip, so that no sum needs a start of its own.
    pub peels: bool,
}

impl Walk {
    pub fn new(depth: u32, unroll: u32, peels: bool) -> Self {
        let trips = (depth - u32::from(peels)) / unroll;
        let trips = if trips > 1 { trips } else { 0 };
        Self { before_loop: depth - trips * unroll, trips, unroll, peels }
    }

    pub fn depth(self) -> u32 {
        self.before_loop + self.trips * self.unroll
    }

    pub fn written_out(self) -> Self {
        Self::new(self.depth(), self.depth(), self.peels)
    }
}

impl Strips {
    pub fn get(&self, index: u32) -> Cell {
        if index + 1 == self.count { self.last } else { Cell::strip(index * self.lanes, self.lanes, 0) }
    }

    pub fn iter(self) -> impl Iterator<Item = Cell> + Clone {
        (0..self.count).map(move |index| self.get(index))
    }
}

impl Tile {
    /// The lanes of a strip's registers.
    pub fn width(&self, strip: u32) -> u32 {
        (self.strips.get(strip).rows * self.pack).next_power_of_two()
    }

    /// Whether some strip takes a mask to load and store.
    pub fn is_masked(&self) -> bool {
        !self.strips.last.lanes().is_power_of_two()
    }
}

impl Band {
    /// The registers of results in a tile of this many columns.
    pub fn registers(&self, columns: u32) -> u32 {
        match &self.method {
            Method::Tile(tile) => tile.strips.count * columns.div_ceil(tile.pack),
            Method::Dots(_) => self.rows.step * columns,
        }
    }

    pub fn tile(&self) -> Option<&Tile> {
        match &self.method {
            Method::Tile(tile) => Some(tile),
            Method::Dots(_) => None,
        }
    }
}

impl Plan {
    /// How many registers the result fills, if no loop runs over its tiles.
    pub fn registers(&self) -> Option<u32> {
        let mut count = 0;
        for band in &self.bands {
            for stripes in band.columns.iter() {
                let tiles = band.rows.count * stripes.count;
                if tiles > 1 && !self.is_straight {
                    return None;
                }
                count += tiles * band.registers(stripes.step);
            }
        }
        Some(count)
    }

    /// The registers of the left operand, if they fit beside `taken` others for the whole of a loop around the product.
    pub fn left_across_loop(&self, target: &Target, taken: u32) -> Option<Vec<Cell>> {
        if !self.is_straight {
            return None;
        }
        let mut cells = Vec::new();
        for band in &self.bands {
            let tile = band.tile()?;
            for row in (band.rows.first..band.rows.end()).step_by(band.rows.step as usize) {
                for term in 0..tile.walk.depth() {
                    cells.extend(tile.strips.iter().map(|strip| strip.moved(row, term)));
                }
            }
        }
        let needed = taken + cells.len() as u32 + self.registers()? + SPARE_REGISTERS;
        (needed <= target.vector_registers()).then_some(cells)
    }
}
