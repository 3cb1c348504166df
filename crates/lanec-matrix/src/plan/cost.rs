//! Estimates the cycles that a band takes. Every fact of the CPU comes from its `Tuning`; the numbers here count
//! instructions of the kernels.

use super::{Band, Dots, Method, Panel, Problem, Tile};
use crate::data::{Cell, element_bytes};
use lanec_target::{Target, TileTuning};

/// How much of the work on resources that are not the bottleneck still shows. It also breaks ties.
const SLACK: f32 = 0.04;
/// Two additions to addresses, and the branch.
const LOOP_INSTRUCTIONS: f32 = 3.0;
/// The terms of a small tile that overlap the tile before.
const HIDDEN_TERMS: u32 = 3;
/// The bytes within which a shuffle crosses no lane.
const LANE_BYTES: u32 = 16;

/// Instructions by the ports that they need. One that is wider than the data path counts twice.
#[derive(Clone, Copy, Default)]
struct Work {
    multiplies: f32,
    loads: f32,
    shuffles: f32,
    others: f32,
    /// The cycles for which the second cache is busy.
    far_cycles: f32,
}

impl Work {
    fn instructions(self) -> f32 {
        self.multiplies + self.loads + self.shuffles + self.others
    }
}

/// One tile: the work for each term, and what is done once.
#[derive(Default)]
struct TileWork {
    term: Work,
    stores: f32,
    set_up: f32,
}

pub struct Model<'a> {
    pub target: &'a Target,
    pub tiles: &'a TileTuning,
    pub problem: &'a Problem,
    /// The bytes of an element.
    pub size: u32,
    /// The elements in the widest register to use.
    pub lanes: u32,
    /// The cycles from one term of a sum to the next.
    latency: u32,
    /// The share of the first cache that a byte in each column of the left operand claims.
    share_per_byte: f32,
    /// The bytes of the first cache that a column claims at least. Columns that lie a power of two apart reach only
    /// some of its sets.
    column_spacing: u32,
}

fn percent(share: u8) -> f32 {
    f32::from(share) / 100.0
}

impl<'a> Model<'a> {
    pub fn new(target: &'a Target, problem: &'a Problem, vector_bytes: u32) -> Self {
        let tuning = &target.tuning;
        let size = element_bytes(problem.element);
        let has_long_step = problem.element.is_float() || problem.arithmetic.is_one_step();
        let step_bytes = problem.left_step().wrapping_mul(size.into());
        let spacing = 1 << (step_bytes | u64::from(tuning.l1_way_bytes)).trailing_zeros();
        Self {
            target,
            tiles: target.tile_tuning(),
            problem,
            size,
            lanes: vector_bytes / size,
            latency: if has_long_step { tuning.fma_latency.into() } else { 1 },
            share_per_byte: problem.depth as f32 / (f32::from(tuning.l1_data_kib) * 1024.0),
            column_spacing: if problem.groups_left { 0 } else { spacing },
        }
    }

    fn passes(&self, lanes: u32) -> f32 {
        self.target.tuning.passes(lanes * self.size) as f32
    }

    /// The independent sums that keep every port busy.
    pub fn sums_in_flight(&self) -> u32 {
        self.latency * u32::from(self.target.tuning.fma_ports)
    }

    /// The share of the first cache that this many rows of the left operand claim.
    fn panel_share(&self, rows: u32) -> f32 {
        (rows * self.size).max(self.column_spacing) as f32 * self.share_per_byte
    }

    /// Whether the panel's columns crowd into a few sets of the first cache, which has room for them side by side.
    pub fn only_copy_fits_first_cache(&self, rows: u32) -> bool {
        self.panel_share(rows) > 1.0 && (rows * self.size) as f32 * self.share_per_byte <= 0.5
    }

    fn cycles(&self, work: Work, chain: f32) -> f32 {
        let tuning = &self.target.tuning;
        let adds = if self.problem.arithmetic.is_one_step() { 0.0 } else { work.multiplies };
        let ports = f32::from(tuning.fma_ports);
        // On x86, one more port takes shuffles and additions.
        let vector_ports = if self.target.multiplies_by_lane() { ports } else { ports + 1.0 };
        let bounds = [
            work.multiplies / ports,
            work.loads / f32::from(tuning.load_ports),
            work.shuffles / f32::from(tuning.shuffle_ports),
            (work.multiplies + adds + work.shuffles) / vector_ports,
            (work.instructions() + adds) / f32::from(tuning.issue_width),
            work.far_cycles,
            chain,
        ];
        let longest = bounds.into_iter().fold(0.0, |longest, bound| if bound > longest { bound } else { longest });
        longest + SLACK * bounds.into_iter().sum::<f32>()
    }

    /// The cycles of `terms` steps of this work, whose sums are split into `sets`.
    fn sum_cycles(&self, work: Work, terms: u32, sets: u32) -> f32 {
        let exposed = (work.instructions() * terms as f32 / f32::from(self.target.tuning.window)).min(1.0);
        let waits = 1.0 + percent(self.tiles.port_wait_percent);
        terms as f32 * self.cycles(work, exposed * waits * self.latency as f32 / sets as f32)
    }

    pub fn band(&self, band: &Band) -> f32 {
        let rows = band.rows.step;
        let depth = self.problem.depth;
        let (mut cycles, each) = match band.tile() {
            Some(tile) if tile.holds_left => {
                (self.tiles.tile.get() + self.tiles.held_load.get() * (tile.strips.count * depth) as f32, 0.0)
            }
            _ => (0.0, self.tiles.tile.get()),
        };
        for stripes in band.columns.iter() {
            let tile = match &band.method {
                Method::Tile(tile) => self.tile(tile, rows, stripes.step),
                Method::Dots(dots) => self.dots(dots, rows, stripes.step),
            };
            cycles += stripes.count as f32 * (each + tile);
        }
        cycles += match (band.panel, &band.method) {
            (Panel::Turned, Method::Tile(_)) => self.transpose(rows, depth),
            (Panel::Turned, Method::Dots(_)) => self.transpose(depth, rows),
            _ => 0.0,
        };
        band.rows.count as f32 * cycles
    }

    /// The cycles to make registers that run down the columns of a row-major matrix of this shape.
    fn transpose(&self, rows: u32, columns: u32) -> f32 {
        let lanes = self.lanes.min(rows.next_power_of_two());
        let run = (self.lanes / 2).max(LANE_BYTES / self.size).min(lanes).min(1 << columns.ilog2());
        let shuffles = (lanes / run + run.ilog2()) as f32 / f32::from(self.target.tuning.shuffle_ports);
        // Its stores must reach the loads that follow.
        4.0 + (rows.div_ceil(lanes) * columns) as f32 * (0.5 + 0.6 * shuffles)
    }

    fn tile(&self, tile: &Tile, rows: u32, columns: u32) -> f32 {
        let problem = self.problem;
        let groups = columns.div_ceil(tile.pack) as f32;
        let mut work = TileWork::default();
        if !tile.holds_left {
            work.term.others = LOOP_INSTRUCTIONS / tile.walk.unroll.min(problem.depth) as f32;
        }
        let last = tile.strips.count - 1;
        if last > 0 {
            self.add_strips(&mut work, tile, tile.strips.get(0), last, groups);
        }
        self.add_strips(&mut work, tile, tile.strips.last, 1, groups);
        if let Some(bytes_per_cycle) = self.tiles.l2_bytes_per_cycle
            && !tile.holds_left
            && self.panel_share(rows) > 0.75
        {
            work.term.far_cycles = (rows * self.size) as f32 / f32::from(bytes_per_cycle);
        }
        if tile.pack > 1 {
            self.add_packing(&mut work, tile, rows, columns);
        } else if self.target.multiplies_by_lane() {
            work.term.loads += groups / self.lanes as f32;
        } else {
            work.term.loads += groups;
        }
        let is_mixed = self.passes(tile.width(0)) != self.passes(tile.width(last));
        let balance = if is_mixed { 1.0 + percent(self.tiles.mixed_widths_percent) } else { 1.0 };
        if (rows, columns) != (problem.rows, problem.columns) && self.panel_share(rows) <= 0.5 {
            let sums = (tile.strips.count * tile.sets) as f32 * groups;
            // Few sums leave no slack for loads that come late.
            let weight = if self.is_misaligned(tile.width(0)) { 0.5 } else { 1.0 };
            work.set_up += weight * self.tiles.surplus_sum.get() * (sums - self.sums_in_flight() as f32).max(0.0);
        }
        work.set_up + balance * self.sum_cycles(work.term, problem.depth, tile.sets) + self.finish(work.stores, tile)
    }

    /// Counts `count` strips like this one, in each of `groups` registers across.
    fn add_strips(&self, work: &mut TileWork, tile: &Tile, strip: Cell, count: u32, groups: f32) {
        let width = (strip.rows * tile.pack).next_power_of_two();
        let passes = self.passes(width);
        let second_half = f32::from(u8::from(strip.in_halves));
        let count = count as f32;
        work.term.multiplies += count * groups * passes;
        if !tile.holds_left {
            work.term.loads += count * (passes + self.split_loads(strip, width) + second_half);
            work.term.shuffles += count * second_half;
        }
        work.stores += count * groups * (passes + second_half);
        if tile.pack == 1 && strip.rows != width {
            // An update in halves has to wait behind each term, since small tiles on a held panel have no other work.
            let waits = self.problem.update.is_in_place && tile.holds_left && strip.in_halves;
            let times = if waits { self.problem.depth.saturating_sub(HIDDEN_TERMS).max(1) } else { 1 };
            work.set_up += times as f32 * self.tiles.ragged_store.get() * groups;
        }
    }

    /// Counts what it takes to have several columns in each register.
    fn add_packing(&self, work: &mut TileWork, tile: &Tile, rows: u32, columns: u32) {
        let Problem { right, depth, .. } = *self.problem;
        let groups = columns.div_ceil(tile.pack) as f32;
        let passes = self.passes(tile.width(0));
        let is_wide = tile.width(0) * self.size > LANE_BYTES;
        let stays_in_lane = rows * self.size == LANE_BYTES && tile.staged == rows;
        let crosses_lanes = is_wide && (rows != tile.staged || !rows.is_power_of_two());
        let weight = match self.tiles.crossing_shuffle {
            _ if stays_in_lane => percent(self.tiles.in_lane_shuffle_percent),
            Some(cycles) if crosses_lanes => cycles.get() * f32::from(self.target.tuning.shuffle_ports),
            _ => 1.0,
        };
        work.term.shuffles += (weight * groups + f32::from(u8::from(!rows.is_power_of_two()))) * passes;
        // Each term has its own vector of indices.
        work.term.loads += passes;
        if !right.has_contiguous_columns {
            work.term.loads += groups;
        } else if right.is_dense && tile.staged >= depth {
            work.term.loads += groups / depth as f32;
        } else {
            let staged = tile.staged.min(depth) as f32;
            work.term.loads += columns as f32 / staged;
            work.term.shuffles += (columns as f32 - groups) / staged;
        }
        work.set_up = if is_wide { self.tiles.widening.get() } else { 0.0 };
        if rows != self.problem.rows {
            work.stores = 2.0 * columns as f32;
            work.set_up += self.tiles.packed_column.get() * columns as f32;
        }
    }

    /// Whether the left operand's columns are known to start between registers of this many lanes.
    fn is_misaligned(&self, lanes: u32) -> bool {
        !self.problem.left.column_step.unwrap_or(0).unsigned_abs().is_multiple_of(lanes.into())
    }

    /// The loads that a strip of the left operand costs on top of itself, since some cross a cache line.
    fn split_loads(&self, strip: Cell, width: u32) -> f32 {
        let is_masked = self.target.has_masks() && strip.rows != width;
        if is_masked || !self.is_misaligned(width) {
            return 0.0;
        }
        let class = (width * self.size).ilog2().saturating_sub(3);
        f32::from(self.tiles.split_load_permille[class as usize]) / 1000.0
    }

    /// The cycles that show of adding up a tile's partial sums and storing them.
    fn finish(&self, stores: f32, tile: &Tile) -> f32 {
        let crosses_lines = !self.problem.rows.is_multiple_of(tile.width(0) / tile.pack);
        let drain = if crosses_lines { 2.0 * stores } else { stores };
        let shown = if tile.holds_left { 0.1 } else { 0.25 };
        shown * stores + 0.5 * stores * (tile.sets - 1) as f32 + (drain - self.tiles.hidden_stores.get()).max(0.0)
    }

    fn dots(&self, dots: &Dots, rows: u32, columns: u32) -> f32 {
        let count = (rows * columns) as f32;
        let passes = self.passes(dots.width);
        let depth = self.problem.depth;
        let work = Work { multiplies: count * passes, loads: (rows + columns) as f32 * passes, ..Work::default() };
        let terms = depth / dots.width + (depth % dots.width).count_ones();
        self.sum_cycles(work, terms, dots.sets) + count * (0.5 * dots.sets as f32 + 0.4 * dots.width.ilog2() as f32)
    }
}
