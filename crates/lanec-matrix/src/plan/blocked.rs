//! How a product of any size is computed: the cases that are told apart, and the tiles and blocks for each.
//!
//! A bound on a fixed size is settled here, so a product of fixed sizes has one case and tests nothing.

use super::{Arithmetic, Grouping};
use crate::blocked::{Factor, Gemm};
use crate::data::{Extent, element_bytes, register_lanes};
use lanec_target::Target;

/// The most registers in a tile's column. Each height up to it takes its own code.
const MAX_HEIGHT: u32 = 4;
/// The most columns in a tile. Each takes two general registers.
const MAX_WIDTH: u32 = 6;
/// The lines that dot products stream at a time.
const DOT_LINES: u32 = 4;
/// The most columns for which dot products beat turning a row-major left factor.
const DOT_COLUMNS: u32 = 12;
/// The most columns for which packing the left factor doesn't pay.
const UNPACKED_COLUMNS: u32 = 16;
/// The runs of memory to read at once: few enough for any prefetcher, and for the ways of a cache.
const STREAMS: u32 = 8;
/// Past this many terms in a block, less traffic to C gains nothing.
const MAX_BLOCK_DEPTH: u32 = 512;
const CACHE_LINE: u32 = 64;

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
    /// What takes its place where some bounds hold.
    pub other_depths: Vec<(Vec<Bound>, u32)>,
    /// The last block has at least this many terms.
    pub last_depth: u32,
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

fn between(quantity: Quantity, least: u32, most: u32) -> Bound {
    Bound { quantity, least: least.into(), most: most.into() }
}

fn at_least(quantity: Quantity, least: u32) -> Bound {
    Bound { quantity, least: least.into(), most: i64::MAX }
}

fn is_one(quantity: Quantity) -> Bound {
    between(quantity, 1, 1)
}

struct Planner<'a> {
    target: &'a Target,
    gemm: &'a Gemm,
    arithmetic: Arithmetic,
    size: u32,
    lanes: u32,
    /// The terms in an element of a panel.
    group: u32,
    cases: Vec<Case>,
}

impl BlockedPlan {
    pub fn new(target: &Target, gemm: &Gemm) -> Self {
        let grouping = Grouping::choose(target, gemm.element, [gemm.a.narrow(), gemm.b.narrow()]);
        let arithmetic = Arithmetic { grouping, ..Arithmetic::new(gemm.element, gemm.flags) };
        let mut planner = Planner {
            target,
            gemm,
            arithmetic,
            size: element_bytes(gemm.element),
            lanes: register_lanes(target, gemm.element),
            group: grouping.map_or(1, Grouping::terms),
            cases: Vec::new(),
        };
        planner.list_cases();
        Self { arithmetic, cases: planner.cases }
    }
}

impl Planner<'_> {
    fn list_cases(&mut self) {
        use Quantity::*;
        let lanes = self.lanes;
        if self.arithmetic.may_reorder {
            let register_terms = lanes * self.group;
            let few_rows = [between(Rows, 1, lanes - 1), is_one(RightRowStep), at_least(Depth, register_terms)];
            self.add(&few_rows, |planner| BlockedMethod::Dots(planner.dots(true, lanes - 1)));
            let few_columns =
                [between(Columns, 1, DOT_COLUMNS), is_one(LeftColumnStep), at_least(Depth, 4 * register_terms)];
            self.add(&few_columns, |planner| BlockedMethod::Dots(planner.dots(false, DOT_COLUMNS)));
        }
        let tiles =
            |lanes, rows, columns| move |planner: &Self| BlockedMethod::Tiles(planner.tiles(lanes, rows, columns));
        if self.is_plain(self.gemm.a) {
            self.add(&[at_least(Rows, lanes), is_one(Columns), is_one(LeftRowStep)], tiles(lanes, u32::MAX, 1));
        }
        self.add(&[at_least(Rows, lanes)], tiles(lanes, u32::MAX, u32::MAX));
        // Fewer rows take narrower registers: the widest that they fill, or if that isn't known, 128 bits or scalars.
        let narrower = match self.gemm.rows {
            Extent::Fixed(rows) => 1 << rows.clamp(1, lanes.into()).ilog2(),
            Extent::Given(_) => 16 / self.size,
        };
        if narrower < lanes {
            self.add(&[at_least(Rows, narrower)], tiles(narrower, lanes - 1, u32::MAX));
        }
        self.add(&[], tiles(1, narrower - 1, u32::MAX));
    }

    fn add(&mut self, bounds: &[Bound], method: impl FnOnce(&Self) -> BlockedMethod) {
        let is_complete = self.cases.last().is_some_and(|case| case.bounds.is_empty());
        if let Some(bounds) = self.unsettled(bounds).filter(|_| !is_complete) {
            self.cases.push(Case { bounds, method: method(self) });
        }
    }

    /// The bounds that are left to test at run time; nothing if one is known to fail.
    fn unsettled(&self, bounds: &[Bound]) -> Option<Vec<Bound>> {
        let mut left = Vec::new();
        for &bound in bounds {
            match self.gemm.quantity(bound.quantity) {
                Extent::Fixed(number) if (bound.least..=bound.most).contains(&number) => {}
                Extent::Fixed(_) => return None,
                Extent::Given(_) => left.push(bound),
            }
        }
        Some(left)
    }

    /// The most that a quantity can be, where it is known to be no more than `limit`.
    fn most(&self, quantity: Quantity, limit: u32) -> u32 {
        match self.gemm.quantity(quantity) {
            Extent::Fixed(number) => number.clamp(1, limit.into()) as u32,
            Extent::Given(_) => limit,
        }
    }

    /// Whether tiles can multiply its elements as they are.
    fn is_plain(&self, factor: Factor) -> bool {
        factor.element == self.gemm.element
    }

    fn registers(&self) -> u32 {
        self.target.vector_registers() - self.arithmetic.spare_registers(self.gemm.element)
    }

    fn sums_in_flight(&self) -> u32 {
        u32::from(self.target.tuning.fma_latency) * u32::from(self.target.tuning.fma_ports)
    }

    /// The height and the width with the most multiplies for each load.
    fn tile_shape(&self, most_height: u32, most_width: u32) -> (u32, u32) {
        let operands = |height, width| height + if self.target.multiplies_by_lane() { width } else { 1 };
        let widest = |height: u32| {
            let width =
                (1..=most_width).rev().find(|&width| height * width + operands(height, width) <= self.registers());
            (height, width.unwrap_or(1))
        };
        let worth = |&(height, width): &(u32, u32)| 1000 * height * width / (height + width);
        (most_height.min(2)..=most_height).map(widest).max_by_key(worth).expect("a height")
    }

    fn tiles(&self, lanes: u32, most_rows: u32, most_columns: u32) -> Tiles {
        use Quantity::*;
        let tuning = &self.target.tuning;
        let rows = self.most(Rows, most_rows.max(1));
        let columns = self.most(Columns, most_columns);
        let most_height = rows.div_ceil(lanes).min(if lanes == self.lanes { MAX_HEIGHT } else { 2 });
        let (height, width) = self.tile_shape(most_height, columns.min(MAX_WIDTH));
        let tile_rows = height * lanes;

        // A tile's panels fill the first cache, and a block of the left factor half of the second.
        let first_cache = u32::from(tuning.l1_data_kib) * 1024 / self.size;
        let second_cache = u32::from(tuning.l2_kib) * 1024 / self.size;
        let groups =
            (first_cache / (tile_rows + width)).next_multiple_of(4 * STREAMS).clamp(4 * STREAMS, MAX_BLOCK_DEPTH);
        let block_rows = (second_cache / 2 / groups / tile_rows).max(2) * tile_rows;

        let small_side = first_cache.isqrt();
        let is_small = |lines| vec![between(lines, 1, small_side), between(Depth, 1, small_side)];
        let few_columns =
            if most_columns <= UNPACKED_COLUMNS { vec![] } else { vec![between(Columns, 1, UNPACKED_COLUMNS)] };
        let left_unpacked_if = match lanes {
            1 => vec![vec![]],
            _ if most_columns == 1 => vec![vec![]],
            _ => [few_columns, is_small(Rows)].map(|bounds| [bounds, vec![is_one(LeftRowStep)]].concat()).into(),
        };
        let right_unpacked_if = match lanes < self.lanes || columns <= width {
            true => vec![vec![]],
            false => vec![vec![is_one(RightRowStep)], is_small(Columns)],
        };
        let mut left = Panels {
            last: if height > 2 { 2 * lanes } else { lanes },
            lanes,
            is_never_short: true,
            is_in_vectors: lanes > 1,
            ..self.panels(self.gemm.a, tile_rows, &left_unpacked_if)
        };
        let mut right = self.panels(self.gemm.b, width, &right_unpacked_if);

        let block_depth = groups * self.group;
        let mut other_depths = Vec::new();
        // A large left factor that isn't packed is read down a few columns at a time.
        for bounds in left.unpacked_if.iter().filter(|_| lanes == self.lanes) {
            let is_high = self.unsettled(&[at_least(Rows, 2 * small_side)]);
            let is_for_small = bounds.iter().any(|bound| bound.quantity == Rows);
            other_depths.extend(
                is_high.filter(|_| !is_for_small).map(|is_high| ([&bounds[..], &is_high].concat(), 2 * STREAMS)),
            );
        }
        let is_one_block =
            self.most(Depth, u32::MAX) <= other_depths.iter().fold(block_depth, |least, other| least.min(other.1));
        let waits = !self.arithmetic.may_reorder && !is_one_block;
        let third_cache = u32::from(tuning.l3_kib) * 1024 / self.size;
        let block_columns = match (waits, right.is_ever_packed()) {
            (true, _) => Some(block_rows.next_multiple_of(width)),
            (false, true) => Some((third_cache / 2 / groups).min(2048).next_multiple_of(width)),
            (false, false) => None,
        };
        let block_columns = block_columns.map(|block| block.min(columns));
        let groups = groups.min(self.most(Depth, block_depth).div_ceil(self.group));
        for (panels, lines) in [(&mut left, block_rows.min(rows)), (&mut right, block_columns.unwrap_or(0))] {
            if panels.is_ever_packed() {
                panels.buffer_elements = lines.div_ceil(panels.lines) * (groups * panels.lines + panels.gap);
            }
        }
        let is_main = lanes == self.lanes && width > 1;
        Tiles {
            height,
            least_height: height.min(2),
            unroll: if is_main { 4 } else { 1 },
            prefetches_result: is_main && left.is_ever_packed() && self.most(Depth, u32::MAX) > small_side,
            left,
            right,
            block_rows,
            block_columns,
            block_depth,
            other_depths,
            last_depth: STREAMS,
            partial_rows: waits.then(|| (2 * block_rows).min(rows)),
        }
    }

    fn panels(&self, factor: Factor, lines: u32, unpacked_if: &[Vec<Bound>]) -> Panels {
        let unpacked_if = unpacked_if.iter().filter(|_| self.is_plain(factor));
        Panels {
            lines,
            last: 1,
            lanes: self.lanes.min(1 << lines.ilog2()),
            is_never_short: false,
            is_in_vectors: false,
            unpacked_if: unpacked_if.filter_map(|bounds| self.unsettled(bounds)).collect(),
            streams: STREAMS / self.group.min(2),
            gap: CACHE_LINE / self.size,
            buffer_elements: 0,
        }
    }

    fn dots(&self, has_few_rows: bool, most_few: u32) -> DotTiles {
        let (few, many) =
            if has_few_rows { (Quantity::Rows, Quantity::Columns) } else { (Quantity::Columns, Quantity::Rows) };
        let many = self.most(many, DOT_LINES);
        let most_few = self.most(few, most_few);
        // The last register of terms takes a mask and a zero as well.
        let few = ((self.registers() - 3) / (many + 1)).clamp(1, 3).min(most_few);
        let second_cache = u32::from(self.target.tuning.l2_kib) * 1024 / self.size;
        let block_depth = (1 << (second_cache / 4 / most_few).clamp(4 * self.lanes, 4096).ilog2()) * self.group;
        DotTiles {
            has_few_rows,
            lanes: self.lanes,
            many,
            few,
            most_few,
            sums_in_flight: self.sums_in_flight(),
            block_depth,
            copy_step: self.most(Quantity::Depth, block_depth).next_multiple_of(CACHE_LINE) + CACHE_LINE,
        }
    }
}
