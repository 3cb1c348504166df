//! Chooses the cases of a blocked product, and sizes their tiles to the registers and their blocks to the caches.

use super::{BlockedMethod, BlockedPlan, Bound, Case, DotTiles, Panels, Quantity, STREAMS, Tiles};
use crate::blocked::{Factor, Gemm};
use crate::data::{Extent, element_bytes, register_lanes};
use crate::plan::{Arithmetic, Grouping};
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
const UNPACKED_COLUMNS: u32 = 8;
/// Past this many terms in a block, less traffic to C gains nothing.
const MAX_BLOCK_DEPTH: u32 = 512;
const MAX_BLOCK_COLUMNS: u32 = 2048;
/// Those that step two addresses and a count, and the branch.
const LOOP_INSTRUCTIONS: u32 = 4;
const CACHE_LINE: u32 = 64;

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

    /// Whether a loop of one term to a trip would leave few issue slots to spare.
    fn is_short_of_slots(&self, height: u32, width: u32) -> bool {
        let tuning = &self.target.tuning;
        let instructions = height * width + height + width + LOOP_INSTRUCTIONS;
        let slots = height * width * u32::from(tuning.issue_width) / u32::from(tuning.fma_ports);
        4 * instructions > 3 * slots
    }

    fn cache_elements(&self, kib: u16) -> u32 {
        u32::from(kib) * 1024 / self.size
    }

    /// A factor with no longer side than this fits the first cache.
    fn small_side(&self) -> u32 {
        self.cache_elements(self.target.tuning.l1_data_kib).isqrt()
    }

    fn is_small(&self, lines: Quantity) -> Vec<Bound> {
        vec![between(lines, 1, self.small_side()), between(Quantity::Depth, 1, self.small_side())]
    }

    fn tiles(&self, lanes: u32, most_rows: u32, most_columns: u32) -> Tiles {
        use Quantity::*;
        let tuning = &self.target.tuning;
        let has_whole_registers = lanes == self.lanes;
        let rows = self.most(Rows, most_rows.max(1));
        let columns = self.most(Columns, most_columns);
        let depth = self.most(Depth, u32::MAX);
        let most_height = rows.div_ceil(lanes).min(if has_whole_registers { MAX_HEIGHT } else { 2 });
        let (height, width) = self.tile_shape(most_height, columns.min(MAX_WIDTH));
        let tile_rows = height * lanes;

        // A tile's panels fill the first cache, and a block of the left factor half of the second.
        let groups = self.cache_elements(tuning.l1_data_kib) / (tile_rows + width);
        let groups = 1 << groups.clamp(4 * STREAMS, MAX_BLOCK_DEPTH).ilog2();
        let block_rows = (self.cache_elements(tuning.l2_kib) / 2 / groups / tile_rows).max(2) * tile_rows;
        let block_depth = groups * self.group;

        let lies_well = if lanes == 1 || most_columns == 1 { vec![] } else { vec![is_one(LeftRowStep)] };
        let mut is_seldom_read = lies_well.clone();
        if has_whole_registers && most_columns > UNPACKED_COLUMNS {
            is_seldom_read.push(between(Columns, 1, UNPACKED_COLUMNS));
        }
        let mut left = Panels {
            last: if height > 2 { 2 * lanes } else { lanes },
            lanes,
            is_never_short: true,
            is_in_vectors: lanes > 1,
            ..self.panels(self.gemm.a, tile_rows, &[is_seldom_read.clone(), [lies_well, self.is_small(Rows)].concat()])
        };
        let is_large = [at_least(Rows, 2 * self.small_side()), at_least(Depth, 4 * STREAMS)];
        let streams_left = self.unsettled(&[&is_seldom_read[..], &is_large].concat());
        let streams_left = streams_left.filter(|_| has_whole_registers && self.is_plain(self.gemm.a));

        let right_unpacked_if = match has_whole_registers && columns > width {
            true => vec![vec![is_one(RightRowStep)], self.is_small(Columns)],
            false => vec![vec![]],
        };
        let mut right = self.panels(self.gemm.b, width, &right_unpacked_if);

        let waits = !self.arithmetic.may_reorder && (depth > block_depth || streams_left.is_some());
        let block_columns = match (waits, right.is_ever_packed()) {
            (true, _) => Some(block_rows),
            (false, true) => Some((self.cache_elements(tuning.l3_kib) / 2 / groups).clamp(1, MAX_BLOCK_COLUMNS)),
            (false, false) => None,
        };
        let block_columns = block_columns.map(|block| block.next_multiple_of(width).min(columns));
        let most_groups = groups.min(depth.div_ceil(self.group));
        left.reserve(block_rows.min(rows), most_groups);
        right.reserve(block_columns.unwrap_or(0), most_groups);

        let is_main = has_whole_registers && width > 1;
        Tiles {
            height,
            least_height: height.min(2),
            unroll: if is_main && self.is_short_of_slots(height, width) { 2 } else { 1 },
            prefetches_result: is_main && left.is_ever_packed() && depth > self.small_side(),
            left,
            right,
            block_rows,
            block_columns,
            block_depth,
            streams_left,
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
