//! Runs of rows or columns.

/// `count` equal runs of rows or columns, side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stripes {
    pub first: u32,
    pub step: u32,
    pub count: u32,
}

impl Stripes {
    /// A loop of no more trips than this, over a register each, is not worth its upkeep.
    pub const MOST_WRITTEN_OUT: u32 = 8;

    pub fn single(first: u32, step: u32) -> Self {
        Self { first, step, count: 1 }
    }

    pub fn end(self) -> u32 {
        self.first + self.step * self.count
    }

    /// As many whole steps as fit in a length, and then the rest.
    pub fn covering(length: u32, step: u32) -> impl Iterator<Item = Self> + Clone {
        let whole = Self { first: 0, step, count: length / step };
        [whole, Self::single(whole.end(), length % step)].into_iter().filter(|stripes| stripes.step * stripes.count > 0)
    }
}

/// A band's columns, in tiles of at most two widths, the wider first.
#[derive(Clone, Copy, Debug)]
pub struct Columns {
    pub wide: Stripes,
    pub narrow: Option<Stripes>,
}

impl Columns {
    /// Tiles of this width, and one for the rest.
    pub fn covering(columns: u32, width: u32) -> Self {
        let width = width.min(columns);
        let wide = Stripes { first: 0, step: width, count: columns / width };
        let rest = columns - wide.end();
        Self { wide, narrow: (rest > 0).then(|| Stripes::single(wide.end(), rest)) }
    }

    /// Tiles of at most `limit` groups of `pack` columns, whose widths differ little.
    pub fn balanced(columns: u32, pack: u32, limit: u32) -> Self {
        let groups = columns.div_ceil(pack);
        let tiles = groups.div_ceil(limit);
        let step = groups.div_ceil(tiles) * pack;
        if pack > 1 || columns.is_multiple_of(tiles) {
            return Self::covering(columns, step);
        }
        let wide = Stripes { first: 0, step, count: columns % tiles };
        Self { wide, narrow: Some(Stripes { first: wide.end(), step: step - 1, count: tiles - wide.count }) }
    }

    pub fn iter(self) -> impl Iterator<Item = Stripes> {
        [self.wide].into_iter().chain(self.narrow)
    }

    pub fn kinds(self) -> u32 {
        1 + u32::from(self.narrow.is_some())
    }

    pub fn tiles(self) -> u32 {
        self.wide.count + self.narrow.map_or(0, |narrow| narrow.count)
    }

    pub fn narrowest(self) -> u32 {
        self.narrow.unwrap_or(self.wide).step
    }
}
