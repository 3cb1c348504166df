//! Estimates the cycles that a band takes, from the CPU's ports and latencies.

use super::{Band, Dots, Method, Problem, Tile};
use crate::data::element_bytes;
use lanec_target::{Arch, Features, Target};

/// The cycles to enter and leave a tile's loops.
const TILE_CYCLES: f32 = 2.0;
/// What shows of each load of a panel that stays in registers. Most of it overlaps the first tiles.
const HELD_LOAD_CYCLES: f32 = 0.4;
/// What a register with a number of rows that is no power of two adds to its store, in masks or pieces.
const RAGGED_CYCLES: f32 = 0.5;
/// The loads that a 64-byte one costs on top of itself when it crosses a cache line.
const SPLIT_LOADS: f32 = 1.5;
/// How much of the work on resources that are not the bottleneck still shows. It also breaks ties.
const SLACK: f32 = 0.04;
/// What a tile loses when some of its instructions take two passes and others one, since ports then stand idle.
const MIXED_WIDTHS: f32 = 1.08;
/// The cycles of stores that drain while the next tile begins.
const HIDDEN_STORES: f32 = 32.0;
/// What each sum beyond those in flight adds to the change from one AVX2 tile to the next.
const SURPLUS_CYCLES: f32 = 2.0;
/// How much longer a chain of AVX2 sums takes where a term may wait for its port.
const PORT_WAITS: f32 = 1.12;
/// The bytes that the second cache delivers in a cycle, to loads that stride.
const FAR_BYTES_PER_CYCLE: f32 = 24.0;
/// The bytes after which the sets of the first cache repeat.
const CACHE_WAY: u64 = 4096;
/// The weight of an x86 shuffle within 128-bit lanes, which more ports can do.
const IN_LANE_SHUFFLE: f32 = 0.4;
/// The cycles of an AVX2 shuffle of single lanes between the halves of a register.
const CROSSING_CYCLES: f32 = 1.0;
/// The cycles that packing columns past 128 bits adds, in constants and `vzeroupper`, however small the tile.
const WIDENING_CYCLES: f32 = 2.5;
/// The instructions that a core looks ahead, within which one chain of sums overlaps the next.
const WINDOW: f32 = 96.0;

/// Instructions by the ports that they need. One that is wider than the data path counts twice.
#[derive(Clone, Copy, Default)]
struct Work {
    multiplies: f32,
    loads: f32,
    shuffles: f32,
    others: f32,
    /// The bytes that come from the second cache.
    far_bytes: f32,
}

impl Work {
    fn instructions(self) -> f32 {
        self.multiplies + self.loads + self.shuffles + self.others
    }
}

pub struct Model<'a> {
    pub target: &'a Target,
    pub problem: &'a Problem,
    /// The widest register to use.
    pub vector_bytes: u32,
}

impl Model<'_> {
    pub fn size(&self) -> u32 {
        element_bytes(self.problem.element)
    }

    pub fn lanes(&self) -> u32 {
        self.vector_bytes / self.size()
    }

    pub fn has_masks(&self) -> bool {
        self.target.has(Features::AVX512)
    }

    pub fn multiplies_by_lane(&self) -> bool {
        self.target.arch == Arch::AArch64
    }

    fn passes(&self, lanes: u32) -> f32 {
        (lanes * self.size()).div_ceil(self.target.tuning.datapath_bytes.into()) as f32
    }

    /// The cycles from one term of a sum to the next.
    fn latency(&self) -> f32 {
        if self.problem.element.is_float() { self.target.tuning.fma_latency.into() } else { 1.0 }
    }

    /// The independent sums that keep every port busy.
    pub fn sums_in_flight(&self) -> u32 {
        self.latency() as u32 * u32::from(self.target.tuning.fma_ports)
    }

    pub fn is_avx2(&self) -> bool {
        self.target.arch == Arch::X86 && !self.has_masks()
    }

    /// The share of the first cache that this many rows of the left operand claim. Columns that lie a power of two
    /// apart reach only some of its sets.
    fn panel_share(&self, rows: u32) -> f32 {
        let problem = self.problem;
        let step = problem.left.column_step.map_or(problem.rows.into(), i64::unsigned_abs);
        let spacing = 1 << (step.wrapping_mul(self.size().into()) | CACHE_WAY).trailing_zeros();
        self.copy_share(rows).max(self.cache_share(spacing))
    }

    /// The same for a copy of those rows with no gaps.
    fn copy_share(&self, rows: u32) -> f32 {
        self.cache_share((rows * self.size()).into())
    }

    fn cache_share(&self, column_bytes: u64) -> f32 {
        (column_bytes * u64::from(self.problem.depth)) as f32 / (f32::from(self.target.tuning.l1_data_kib) * 1024.0)
    }

    /// Whether the panel's columns crowd into a few sets of the first cache, which has room for them side by side.
    pub fn only_copy_fits_first_cache(&self, rows: u32) -> bool {
        self.is_avx2() && self.panel_share(rows) > 1.0 && self.copy_share(rows) <= 0.5
    }

    /// That takes 512-bit ports. A four-wide core runs out of issue slots first, so it needs the fewest loads.
    fn outruns_second_cache(&self) -> bool {
        self.target.tuning.datapath_bytes == 64 && self.target.tuning.issue_width > 4
    }

    fn cycles(&self, work: Work, chain: f32) -> f32 {
        let tuning = &self.target.tuning;
        let adds = if self.problem.arithmetic.may_fuse { 0.0 } else { work.multiplies };
        let ports = f32::from(tuning.fma_ports);
        let vector_ports = if self.multiplies_by_lane() { ports } else { ports + 1.0 };
        let bounds = [
            work.multiplies / ports,
            work.loads / f32::from(tuning.load_ports),
            work.shuffles / f32::from(tuning.shuffle_ports),
            (work.multiplies + adds + work.shuffles) / vector_ports,
            (work.instructions() + adds) / f32::from(tuning.issue_width),
            work.far_bytes / FAR_BYTES_PER_CYCLE,
            chain,
        ];
        bounds.into_iter().fold(0.0, f32::max) + SLACK * bounds.into_iter().sum::<f32>()
    }

    /// The cycles of `terms` steps of this work, whose sums are split into `sets`.
    fn sum_cycles(&self, work: Work, terms: u32, sets: u32) -> f32 {
        let exposed = (work.instructions() * terms as f32 / WINDOW).min(1.0);
        let waits = if self.is_avx2() && !self.target.tuning.fills_ports_evenly { PORT_WAITS } else { 1.0 };
        terms as f32 * self.cycles(work, exposed * waits * self.latency() / sets as f32)
    }

    pub fn band(&self, band: &Band) -> f32 {
        let (rows, problem) = (band.rows.step, self.problem);
        let tile = |columns| match &band.method {
            Method::Tile(tile) => self.tile(tile, rows, columns),
            Method::Dots(dots) => self.dots(*dots, rows, columns),
        };
        let (first, each) = match &band.method {
            Method::Tile(tile) if tile.holds_left => {
                (TILE_CYCLES + HELD_LOAD_CYCLES * (tile.strips.len() as u32 * problem.depth) as f32, 0.0)
            }
            _ => (0.0, TILE_CYCLES),
        };
        let tiles = first + band.columns.iter().map(|span| span.count as f32 * (each + tile(span.step))).sum::<f32>();
        let turning = match band.method {
            Method::Tile(_) if !problem.left.has_contiguous_columns => self.transpose(rows, problem.depth),
            Method::Dots(_) if !problem.left.has_contiguous_rows => self.transpose(problem.depth, rows),
            _ => 0.0,
        };
        band.rows.count as f32 * (tiles + turning)
    }

    /// The cycles to make registers that run down the columns of a row-major matrix of this shape.
    fn transpose(&self, rows: u32, columns: u32) -> f32 {
        let lanes = self.lanes().min(rows.next_power_of_two());
        let run = (self.lanes() / 2).max(16 / self.size()).min(lanes).min(1 << columns.ilog2());
        let shuffles = (lanes / run + run.ilog2()) as f32 / f32::from(self.target.tuning.shuffle_ports);
        // Its stores must reach the loads that follow.
        4.0 + (rows.div_ceil(lanes) * columns) as f32 * (0.5 + 0.6 * shuffles)
    }

    fn tile(&self, tile: &Tile, rows: u32, columns: u32) -> f32 {
        let (groups, depth) = (columns.div_ceil(tile.pack) as f32, self.problem.depth);
        let mut work =
            Work { others: if tile.holds_left { 0.0 } else { 3.0 / tile.unroll.min(depth) as f32 }, ..Work::default() };
        let (mut stores, mut set_up) = (0.0, 0.0);
        for (index, strip) in tile.strips.iter().enumerate() {
            let width = tile.width(index);
            let (passes, extra) = (self.passes(width), f32::from(u8::from(strip.in_halves)));
            work.multiplies += groups * passes;
            if !tile.holds_left {
                work.loads += self.left_loads(tile, index) + extra;
                work.shuffles += extra;
            }
            stores += groups * (passes + extra);
            if tile.pack == 1 && strip.rows != width {
                set_up += RAGGED_CYCLES * groups;
            }
        }
        if self.outruns_second_cache() && !tile.holds_left && self.panel_share(rows) > 0.75 {
            work.far_bytes = (rows * self.size()) as f32;
        }
        if tile.pack > 1 {
            let (right, passes) = (self.problem.right, self.passes(tile.width(0)));
            let stays_in_lane = [rows, tile.staged].map(|count| count * self.size()) == [16; 2];
            let crosses_lanes = tile.width(0) * self.size() > 16 && (rows != tile.staged || !rows.is_power_of_two());
            let weight = match () {
                () if stays_in_lane && !self.multiplies_by_lane() => IN_LANE_SHUFFLE,
                () if crosses_lanes && self.is_avx2() => CROSSING_CYCLES * f32::from(self.target.tuning.shuffle_ports),
                () => 1.0,
            };
            work.shuffles += (weight * groups + f32::from(u8::from(!rows.is_power_of_two()))) * passes;
            // Each term has its own vector of indices.
            work.loads += passes;
            if !right.has_contiguous_columns {
                work.loads += groups;
            } else if right.is_dense && tile.staged >= depth {
                work.loads += groups / depth as f32;
            } else {
                work.loads += columns as f32 / tile.staged.min(depth) as f32;
                work.shuffles += (columns as f32 - groups) / tile.staged.min(depth) as f32;
            }
            set_up = if tile.width(0) * self.size() > 16 { WIDENING_CYCLES } else { 0.0 };
            if rows != self.problem.rows {
                stores = 2.0 * columns as f32;
                // With no masks, each column's few rows are moved to and from their lanes by themselves.
                set_up += if self.is_avx2() { columns as f32 } else { 0.0 };
            }
        } else if self.multiplies_by_lane() {
            work.loads += groups / self.lanes() as f32;
        } else {
            work.loads += groups;
        }
        let is_mixed = self.passes(tile.width(0)) != self.passes(tile.width(tile.strips.len() - 1));
        let balance = if is_mixed { MIXED_WIDTHS } else { 1.0 };
        if self.is_avx2()
            && (rows, columns) != (self.problem.rows, self.problem.columns)
            && self.panel_share(rows) <= 0.5
        {
            let sums = (tile.strips.len() as u32 * tile.sets) as f32 * groups;
            // Few sums leave no slack for loads that come late.
            let weight = if self.is_misaligned(tile.width(0)) { 0.5 } else { 1.0 };
            set_up += weight * SURPLUS_CYCLES * (sums - self.sums_in_flight() as f32).max(0.0);
        }
        set_up + balance * self.sum_cycles(work, depth, tile.sets) + self.finish(stores, tile)
    }

    /// Whether the left operand's columns are known to start between registers of this many lanes.
    fn is_misaligned(&self, lanes: u32) -> bool {
        !self.problem.left.column_step.unwrap_or(0).unsigned_abs().is_multiple_of(lanes.into())
    }

    /// How many loads a strip of the left operand is worth, since those that cross a cache line take longer.
    fn left_loads(&self, tile: &Tile, strip: usize) -> f32 {
        let width = tile.width(strip);
        let (passes, bytes) = (self.passes(width), width * self.size());
        match self.is_misaligned(width) {
            true if self.is_avx2() => passes * (1.0 + bytes as f32 / 64.0),
            true if bytes == 64 && tile.strips[strip].rows == width => passes + SPLIT_LOADS,
            _ => passes,
        }
    }

    /// The cycles that show of adding up a tile's partial sums and storing them.
    fn finish(&self, stores: f32, tile: &Tile) -> f32 {
        let crosses_lines = !self.problem.rows.is_multiple_of(tile.width(0) / tile.pack);
        let drain = if crosses_lines { 2.0 * stores } else { stores };
        let shown = if tile.holds_left { 0.1 } else { 0.25 };
        shown * stores + 0.5 * stores * (tile.sets - 1) as f32 + (drain - HIDDEN_STORES).max(0.0)
    }

    fn dots(&self, dots: Dots, rows: u32, columns: u32) -> f32 {
        let (count, passes, depth) = ((rows * columns) as f32, self.passes(dots.width), self.problem.depth);
        let work = Work { multiplies: count * passes, loads: (rows + columns) as f32 * passes, ..Work::default() };
        let terms = depth / dots.width + (depth % dots.width).count_ones();
        self.sum_cycles(work, terms, dots.sets) + count * (0.5 * dots.sets as f32 + 0.4 * dots.width.ilog2() as f32)
    }
}
