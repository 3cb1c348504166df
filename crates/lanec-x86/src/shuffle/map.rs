//! What a register should hold, lane by lane, in terms of registers that exist.

use smallvec::SmallVec;

/// One of a plan's inputs or steps, or one of the constants below.
pub type Node = u8;

/// A register of zeros.
pub const ZERO: Node = 0xFE;
const NONE: Node = 0xFF;

/// Most instructions move lanes only within blocks of this many bytes.
pub const BLOCK: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Supply {
    pub node: Node,
    index: u8,
}

impl Supply {
    pub const ANY: Self = Self { node: NONE, index: 0 };
    pub const ZEROED: Self = Self { node: ZERO, index: 0 };

    #[inline]
    pub fn of(node: Node, index: usize) -> Self {
        Self { node, index: if node < ZERO { index as u8 } else { 0 } }
    }

    #[inline]
    pub fn index(self) -> usize {
        self.index.into()
    }

    /// Whether it is neither zero nor free.
    #[inline]
    pub fn is_moved(self) -> bool {
        self.node < ZERO
    }

    /// Narrows a wish to `other`, unless they conflict.
    #[inline]
    pub fn require(&mut self, other: Self) -> Option<()> {
        if *self == Self::ANY {
            *self = other;
        }
        (*self == other || other == Self::ANY).then_some(())
    }
}

/// Where an instruction takes one lane of its result from.
#[derive(Clone, Copy)]
pub enum Take {
    /// An operand, and its lane.
    From(usize, usize),
    Zero,
}

#[derive(Clone, Debug)]
pub struct Map {
    /// The bytes of a lane.
    pub size: usize,
    pub count: usize,
    pub at: [Supply; 64],
}

impl Map {
    #[inline]
    pub fn free(size: usize, count: usize) -> Self {
        Self { size, count, at: [Supply::ANY; 64] }
    }

    #[inline]
    pub fn from_fn(size: usize, count: usize, mut lane: impl FnMut(usize) -> Supply) -> Self {
        let mut map = Self::free(size, count);
        for (place, slot) in map.at[..count].iter_mut().enumerate() {
            *slot = lane(place);
        }
        map
    }

    #[inline]
    pub fn mapped(&self, mut lane: impl FnMut(usize, Supply) -> Supply) -> Self {
        Self::from_fn(self.size, self.count, |place| lane(place, self.at[place]))
    }

    #[inline]
    pub fn lanes(&self) -> &[Supply] {
        &self.at[..self.count]
    }

    /// The lanes that come from a register, each with its place.
    #[inline]
    pub fn moved(&self) -> impl Iterator<Item = (usize, Supply)> + Clone {
        self.lanes().iter().copied().enumerate().filter(|(_, lane)| lane.is_moved())
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.size * self.count
    }

    #[inline]
    pub fn per_block(&self) -> usize {
        BLOCK >> self.size.trailing_zeros()
    }

    /// In order of first use.
    pub fn nodes(&self) -> SmallVec<[Node; 16]> {
        let mut nodes = SmallVec::new();
        for (_, lane) in self.moved() {
            if !nodes.contains(&lane.node) {
                nodes.push(lane.node);
            }
        }
        nodes
    }

    pub fn has_zeros(&self) -> bool {
        self.lanes().contains(&Supply::ZEROED)
    }

    pub fn is_in_place(&self) -> bool {
        self.moved().all(|(place, lane)| lane.index() == place)
    }

    pub fn crosses_blocks(&self) -> bool {
        self.moved().any(|(place, lane)| lane.index() ^ place >= self.per_block())
    }

    /// A bit for each place whose lane passes the test.
    pub fn bits(&self, test: impl Fn(Supply) -> bool) -> u64 {
        self.lanes().iter().rev().fold(0, |bits, &lane| bits << 1 | u64::from(test(lane)))
    }

    /// The same on lanes of another size, if it moves such lanes whole.
    pub fn resized(&self, size: usize) -> Option<Self> {
        if size <= self.size {
            let shift = (self.size / size).trailing_zeros();
            return Some(Self::from_fn(size, self.count << shift, |place| {
                let whole = self.at[place >> shift];
                Supply::of(whole.node, whole.index() << shift | place & ((1 << shift) - 1))
            }));
        }
        let shift = (size / self.size).trailing_zeros();
        let mut wider = Self::free(size, self.count >> shift);
        for (place, &lane) in self.lanes().iter().enumerate() {
            if lane.is_moved() && (lane.index() ^ place) & ((1 << shift) - 1) != 0 {
                return None;
            }
            wider.at[place >> shift].require(Supply::of(lane.node, lane.index() >> shift))?;
        }
        Some(wider)
    }

    /// With the widest lanes, up to 8 bytes, and in the narrowest register that holds what is read and written.
    pub fn normalized(&self) -> Self {
        let wanted = self.lanes().iter().enumerate().filter(|(_, lane)| **lane != Supply::ANY);
        let reach = wanted.fold(0, |reach, (place, lane)| reach | place | lane.index());
        let mut map = Self { count: (reach + 1).next_power_of_two().max(self.per_block()), ..*self };
        if map.size > 8 {
            return map.resized(8).expect("lanes can always be split");
        }
        while map.size < 8
            && let Some(wider) = map.resized(map.size * 2)
        {
            map = wider;
        }
        map
    }

    /// What every span of `bytes` does, if they all do the same and no lane leaves its span.
    pub fn repeated(&self, bytes: usize) -> Option<Self> {
        let count = bytes / self.size;
        let mut span = Self::free(self.size, count);
        for (place, &lane) in self.lanes().iter().enumerate() {
            if lane.is_moved() && lane.index() ^ place >= count {
                return None;
            }
            span.at[place & (count - 1)].require(Supply::of(lane.node, lane.index() & (count - 1)))?;
        }
        Some(span)
    }

    /// The operands with which an instruction gives this map, if there are such.
    #[inline]
    pub fn operands(&self, take: impl Fn(usize) -> Take) -> Option<[Node; 2]> {
        self.operands_where(take, |wanted, index| wanted == index)
    }

    /// As [`Map::operands`], for an instruction that can take any lane of the operand for a place.
    #[inline]
    pub fn chosen_operands(&self, operand: impl Fn(usize) -> usize) -> Option<[Node; 2]> {
        self.operands_where(|place| Take::From(operand(place), 0), |_, _| true)
    }

    #[inline]
    fn operands_where(&self, take: impl Fn(usize) -> Take, fits: impl Fn(usize, usize) -> bool) -> Option<[Node; 2]> {
        let mut nodes = [NONE; 2];
        for (place, &lane) in self.lanes().iter().enumerate().filter(|(_, lane)| **lane != Supply::ANY) {
            match take(place) {
                Take::Zero if lane.node == ZERO => {}
                Take::From(operand, index)
                    if (lane.node == ZERO || fits(lane.index(), index))
                        && (nodes[operand] == NONE || nodes[operand] == lane.node) =>
                {
                    nodes[operand] = lane.node;
                }
                _ => return None,
            }
        }
        let used = nodes[0].min(nodes[1]).min(ZERO);
        Some(nodes.map(|node| if node == NONE { used } else { node }))
    }

    /// An immediate with `bits` bits for the index of each lane.
    pub fn immediate(&self, bits: usize) -> u8 {
        let field = |place: usize, lane: Supply| if lane.is_moved() { lane.index() } else { place } & ((1 << bits) - 1);
        self.lanes().iter().enumerate().fold(0, |all, (place, &lane)| all | field(place, lane) << (place * bits)) as u8
    }

    /// A vector with a number for each lane.
    pub fn table(&self, number: impl Fn(Supply) -> u64) -> [u8; 64] {
        let mut bytes = [0; 72];
        for (place, &lane) in self.lanes().iter().enumerate() {
            bytes[place * self.size..][..8].copy_from_slice(&number(lane).to_le_bytes());
        }
        std::array::from_fn(|index| bytes[index])
    }
}

/// What `unpckl` or `unpckh` takes, on lanes of which a block has `per_block`.
#[inline]
pub fn unpack(per_block: usize, is_high: bool) -> impl Fn(usize) -> Take + Copy {
    let start = usize::from(is_high) * per_block / 2;
    move |place| Take::From(place & 1, (place & !(per_block - 1)) + start + (place & (per_block - 1)) / 2)
}

/// What a shift of two operands by `by` lanes takes, in spans of `span` lanes. The first operand is the lower.
#[inline]
pub fn slide(span: usize, by: usize) -> impl Fn(usize) -> Take + Copy {
    move |place| {
        let index = (place & (span - 1)) + by;
        Take::From(usize::from(index >= span), place & !(span - 1) | index & (span - 1))
    }
}
