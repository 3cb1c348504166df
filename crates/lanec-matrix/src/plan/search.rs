//! Lists the ways to cover a product with tiles, and takes the one that the model finds cheapest.
//!
//! The constants here bound the search and the size of the code. They are the same for every CPU.

use super::cost::Model;
use super::{Band, Columns, Dots, Method, Panel, Plan, Problem, Stripes, Strips, Tile, Walk};
use crate::data::Cell;
use lanec_target::Target;
use smallvec::SmallVec;

/// A product of up to this many multiplying instructions is written out with no loop.
const STRAIGHT_MULTIPLIES: u64 = 128;
/// A loop over packed columns is unrolled until it has this many multiplying instructions.
const PACKED_LOOP_MULTIPLIES: u32 = 24;
/// The sums of a tile whose left operand stays in registers.
const SHALLOW_SUMS: u32 = 2;
/// The most registers in a tile's column.
const MAX_STRIPS: u32 = 8;
/// The most columns in a tile of dot products.
const MAX_DOT_COLUMNS: u32 = 6;
/// The most broadcasts for which shuffles of registers beat a trip through the stack.
const HELD_BROADCASTS: u32 = 16;
/// A copy of a panel pays once this many tiles read it.
const PANEL_READERS: u32 = 8;
/// Where the second cache holds the panel, a copy takes this many columns of results to cost as little as 2%. It gains
/// 10 to 20% if the operand is unaligned or another thread shares the core.
const NEAR_PANEL_COLUMNS: u32 = 96;
/// What one more kind of tile must gain, as a share of the time, to be worth its code.
const VARIETY: f32 = 0.02;
/// What the second kind must gain on top of that, since it doubles the code.
const SECOND_KIND: f32 = 0.01;

/// Some bands, and what the model makes of them.
#[derive(Clone, Default)]
struct Cover {
    bands: SmallVec<[Band; 3]>,
    cycles: f32,
}

/// A band, and its cycles.
type Rated = (Band, f32);

impl Cover {
    fn of(rated: impl IntoIterator<Item = Rated>) -> Self {
        let mut cover = Self::default();
        let mut kinds = 0;
        for (band, cycles) in rated {
            kinds += band.columns.kinds();
            cover.cycles += cycles;
            cover.bands.push(band);
        }
        cover.cycles = with_variety(cover.cycles, kinds);
        cover
    }

    fn keep_cheaper(&mut self, other: Self) {
        if other.cycles < self.cycles {
            *self = other;
        }
    }
}

fn with_variety(cycles: f32, kinds: u32) -> f32 {
    cycles * (1.0 + VARIETY * kinds as f32 + if kinds > 1 { SECOND_KIND } else { 0.0 })
}

pub fn choose(target: &Target, problem: &Problem) -> Plan {
    let widest = Model::new(target, problem, target.vector_bytes()).plan();
    // Where a whole register takes two passes, half of one does as much work in a cycle, and fits edges better.
    let half = target.vector_bytes() / 2;
    if half < 32 || u32::from(target.tuning.datapath_bytes) > half {
        return widest;
    }
    let narrow = Model::new(target, problem, half).plan();
    if narrow.cycles < widest.cycles { narrow } else { widest }
}

impl Model<'_> {
    fn plan(&self) -> Plan {
        let problem = self.problem;
        let Cover { mut bands, cycles } = self.cheapest_cover();
        let is_packed = |band: &Band| band.tile().is_some_and(|tile| tile.pack > 1);
        let is_straight = self.multiplies(&bands) <= STRAIGHT_MULTIPLIES;
        let storing = self.storing(&bands, is_straight, cycles);
        for band in &mut bands {
            let (Method::Tile(Tile { walk, .. }) | Method::Dots(Dots { walk, .. })) = &mut band.method;
            if is_straight {
                *walk = walk.written_out();
            } else if storing.starts_from_addend {
                *walk = Walk::new(walk.depth(), walk.unroll, false);
            }
        }
        let has_few_broadcasts = problem.depth * problem.columns <= HELD_BROADCASTS || bands.iter().all(is_packed);
        let keeps_right = is_straight && (has_few_broadcasts || self.target.multiplies_by_lane());
        Plan { bands, arithmetic: problem.arithmetic, is_straight, keeps_right, storing, cycles }
    }

    fn cheapest_cover(&self) -> Cover {
        let problem = self.problem;
        let mut best = self.broadcast_cover(problem.rows);
        // Rows that fill little of a register may do better another way than the rest.
        let rest = problem.rows % self.lanes;
        let whole = problem.rows - rest;
        if rest > 0 && rest <= self.lanes / 2 {
            let main = if whole > 0 { self.broadcast_cover(whole) } else { Cover::default() };
            let packs = (0..(self.lanes / rest).ilog2()).map(|halvings| (self.lanes >> halvings) / rest);
            let packed = packs.filter_map(|pack| self.packed_band(whole, rest, pack.min(problem.columns)));
            let dots =
                (rest <= 4 && whole > 0 && self.allows_dots()).then(|| self.dot_band(Stripes::single(whole, rest)));
            for band in packed.chain(dots) {
                let cycles = main.cycles + with_variety(self.band(&band), band.columns.kinds());
                if cycles < best.cycles {
                    best = Cover { bands: main.bands.iter().copied().chain([band]).collect(), cycles };
                }
            }
        }
        if self.allows_dots() {
            let bands = Stripes::covering(problem.rows, problem.rows.min(4)).map(|rows| self.dot_band(rows));
            best.keep_cheaper(Cover::of(bands.map(|band| (band, self.band(&band)))));
        }
        best
    }

    fn multiplies(&self, bands: &[Band]) -> u64 {
        let of_band = |band: &Band| {
            let terms = match band.method {
                Method::Tile(_) => self.problem.depth,
                Method::Dots(dots) => self.problem.depth.div_ceil(dots.width) + dots.width.ilog2(),
            };
            let registers: u32 = band.columns.iter().map(|tiles| tiles.count * band.registers(tiles.step)).sum();
            u64::from(band.rows.count) * u64::from(registers) * u64::from(terms)
        };
        bands.iter().map(of_band).sum()
    }

    /// The best cover of the first rows with tiles of one column to a register.
    fn broadcast_cover(&self, rows: u32) -> Cover {
        let all = rows.div_ceil(self.lanes);
        let columns = self.problem.columns.min(3);
        let mut best = Cover { cycles: f32::INFINITY, ..Cover::default() };
        // Of two that cost the same, the higher has fewer broadcasts. Where none is needed, the lower has fewer loads
        // of pairs, which take a slot more.
        let most = all.min(MAX_STRIPS);
        for strips in (1..=most).map(|nth| if self.target.multiplies_by_lane() { nth } else { most + 1 - nth }) {
            // A tile with room for only a column or two loads too much, unless it saves a band.
            if strips != all && (strips + 1) * columns >= self.target.vector_registers() {
                continue;
            }
            let stripes = Stripes::covering(rows, (strips * self.lanes).min(rows));
            if let Some(rated) = stripes.map(|rows| self.broadcast_band(rows)).collect::<Option<SmallVec<[_; 2]>>>() {
                best.keep_cheaper(Cover::of(rated));
            }
        }
        best
    }

    /// The registers of a column of this many rows. The last is no wider than it must be.
    fn strips(&self, rows: u32) -> Strips {
        let count = rows.div_ceil(self.lanes);
        let rest = rows - (count - 1) * self.lanes;
        // A lone row would be a scalar, which can't share its neighbours' broadcasts.
        let rounded = rest.next_power_of_two().max(rows.min(2));
        let last = if rows >= rounded {
            // Overlap is better than a mask too, whose unused lanes would hold up loads from the next column.
            Cell::strip(rows - rounded, rounded, 0)
        } else {
            Cell { in_halves: !self.target.has_masks(), ..Cell::strip(rows - rest, rest, 0) }
        };
        Strips { count, lanes: self.lanes, last }
    }

    /// The registers for sums and operands.
    fn usable_registers(&self) -> u32 {
        self.target.vector_registers() - self.problem.arithmetic.spare_registers(self.problem.element)
    }

    fn sets(&self, sums: u32, room: u32, terms: u32) -> u32 {
        let wanted = if self.problem.arithmetic.may_reorder { self.sums_in_flight().div_ceil(sums) } else { 1 };
        wanted.min(room / sums).min(terms / 4).max(1)
    }

    fn stride_multiples(&self, is_dynamic: bool) -> u32 {
        self.tiles.stride_multiples.filter(|_| is_dynamic).map_or(u32::MAX, u32::from)
    }

    /// The registers of operands in a broadcast tile.
    fn operand_registers(&self, height: u32, columns: u32) -> u32 {
        if self.target.multiplies_by_lane() { height + columns } else { height.min(columns) + 1 }
    }

    fn broadcast_band(&self, rows: Stripes) -> Option<Rated> {
        let problem = self.problem;
        let strips = self.strips(rows.step);
        let height = strips.count;
        let registers = self.usable_registers();
        let fits = |&columns: &u32| height * columns + self.operand_registers(height, columns) <= registers;
        let has_strided_columns = problem.right.has_dynamic_stride && problem.right.has_contiguous_columns;
        let limit = (1..=registers / height).rev().find(fits)?.min(self.stride_multiples(has_strided_columns));

        // Narrower tiles store less at once, and if they divide the columns evenly they need the code of only one.
        let even = (limit / 2 + 1..limit).rev().find(|&width| problem.columns.is_multiple_of(width));
        let enough = self.sums_in_flight().div_ceil(height);
        let minds_surplus = self.tiles.surplus_sum.get() > 0.0;
        let just_enough = [enough, enough + 1].map(|width| (minds_surplus && width < limit).then_some(width));
        let narrower = [even, Some(limit / 2), just_enough[0], just_enough[1]];
        let narrower = narrower.into_iter().flatten().filter(|width| (1..problem.columns).contains(width));

        let mut best: Option<(f32, Rated)> = None;
        let mut consider = |band: Band| {
            let cycles = self.band(&band);
            let rating = with_variety(cycles, band.columns.kinds());
            if best.is_none_or(|(least, _)| rating < least) {
                best = Some((rating, (band, cycles)));
            }
        };
        let mut tried: SmallVec<[u32; 5]> = SmallVec::new();
        for width in narrower.chain([limit]) {
            let tiles = problem.columns.div_ceil(width);
            if !tried.contains(&tiles) {
                tried.push(tiles);
                consider(self.broadcast_tiles(rows, strips, Columns::balanced(problem.columns, 1, width)));
            }
        }
        self.shallow_band(rows, strips).map(consider);
        best.map(|(_, rated)| rated)
    }

    fn broadcast_tiles(&self, rows: Stripes, strips: Strips, columns: Columns) -> Band {
        let height = strips.count;
        let widest = columns.wide.step;
        let narrowest = columns.narrowest();
        let room = (self.usable_registers() - self.operand_registers(height, widest)) * narrowest / widest;
        let sets = self.sets(height * narrowest, room, self.problem.depth);
        let tile = Tile { strips, pack: 1, staged: 1, walk: self.walk(height, widest, sets), holds_left: false, sets };
        let evicts_itself = columns.tiles() >= PANEL_READERS && self.panel_leaves_cache(rows.step);
        let is_crowded = self.tiles.copies_crowded_panels
            && self.problem.columns >= NEAR_PANEL_COLUMNS
            && self.only_copy_fits_first_cache(rows.step);
        Band { rows, columns, method: Method::Tile(tile), panel: self.tile_panel(evicts_itself || is_crowded) }
    }

    fn tile_panel(&self, wants_copy: bool) -> Panel {
        match (self.problem.left.has_contiguous_columns, wants_copy) {
            (false, _) => Panel::Turned,
            (true, true) => Panel::Copied,
            (true, false) => Panel::AsItLies,
        }
    }

    /// If the whole panel fits in registers, small tiles cost no further loads, and their stores overlap later work.
    fn shallow_band(&self, rows: Stripes, strips: Strips) -> Option<Band> {
        let Problem { depth, columns, .. } = *self.problem;
        let room = self.usable_registers().checked_sub(strips.count * depth + 1)?;
        let width = (room / strips.count).min(SHALLOW_SUMS.div_ceil(strips.count));
        if self.target.multiplies_by_lane() || !(1..columns).contains(&width) {
            return None;
        }
        let tile = Tile { strips, pack: 1, staged: 1, walk: Walk::new(depth, depth, false), holds_left: true, sets: 1 };
        let columns = Columns::covering(columns, width);
        Some(Band { rows, columns, method: Method::Tile(tile), panel: self.tile_panel(false) })
    }

    /// With so few terms, the start of a tile's sums shows in its time, wherever they start from.
    pub(super) fn has_brief_loops(&self) -> bool {
        self.problem.depth <= self.tiles.brief_depth.into()
    }

    fn walk(&self, height: u32, width: u32, sets: u32) -> Walk {
        let sums = height * width;
        let problem = self.problem;
        let is_short = problem.depth <= self.tiles.short_depth.into();
        let multiplies = if is_short { self.tiles.short_loop_multiplies } else { self.tiles.loop_multiplies };
        let most = self.stride_multiples(problem.left.has_dynamic_stride || problem.right.has_dynamic_stride) / 2;
        // With a load for each multiply, there are no slots to spare for the upkeep of each term.
        let least = if width == 1 && !is_short { 2 } else { 1 };
        let mut unroll = u32::from(multiplies).div_ceil(sums).max(least).min(most).next_multiple_of(sets);
        if self.target.multiplies_by_lane() && problem.right.has_contiguous_columns {
            unroll = unroll.next_multiple_of(self.lanes.min(4));
        }
        let has_many_sums =
            self.tiles.costly_starts.is_some_and(|times| sums > self.sums_in_flight() * u32::from(times));
        let is_brief = self.has_brief_loops() && unroll < problem.depth;
        Walk::new(problem.depth, unroll, is_short && has_many_sums || is_brief)
    }

    /// Whether the gaps between a panel's columns spread it over so much of the second cache that it would evict
    /// itself.
    fn panel_leaves_cache(&self, rows: u32) -> bool {
        let step = self.problem.left_step();
        let bytes = step.saturating_mul((self.problem.depth * self.size).into());
        step > rows.into() && bytes > (u64::from(self.target.tuning.l2_kib) << 10) / 8
    }

    fn packed_band(&self, first: u32, rows: u32, pack: u32) -> Option<Band> {
        let problem = self.problem;
        // Without AVX-512, a shuffle of narrow lanes across a register takes several instructions.
        let bytes = (rows * pack).next_power_of_two() * self.size;
        let has_shuffle = self.size >= 4 || bytes <= 16 || self.size == 2 && self.target.permutes_two_registers();
        let least_pack = if first > 0 { self.tiles.least_edge_pack.into() } else { 2 };
        if pack < least_pack || !has_shuffle {
            return None;
        }
        let room = self.lanes.min((rows * pack).next_power_of_two().max(16 / self.size)) / pack;
        let staged = if problem.depth <= room { problem.depth } else { 1 << room.ilog2() };
        let registers = self.usable_registers() - 4;
        let limit = (registers / 2).min((self.stride_multiples(problem.right.has_dynamic_stride) / pack).max(1));
        let columns = Columns::balanced(problem.columns, pack, limit);
        let groups = columns.wide.step.div_ceil(pack);
        let sets = self.sets(groups, registers - groups, problem.depth);
        let unroll = PACKED_LOOP_MULTIPLIES.div_ceil(groups).max(sets).next_multiple_of(staged);
        let strips = Strips { count: 1, lanes: rows, last: Cell::strip(0, rows, 0) };
        let walk = Walk::new(problem.depth, unroll, false);
        let method = Method::Tile(Tile { strips, pack, staged, walk, holds_left: false, sets });
        Some(Band { rows: Stripes::single(first, rows), columns, method, panel: self.tile_panel(false) })
    }

    fn allows_dots(&self) -> bool {
        let problem = self.problem;
        problem.arithmetic.may_reorder && problem.right.has_contiguous_columns && problem.depth >= 4
    }

    fn dot_band(&self, rows: Stripes) -> Band {
        let problem = self.problem;
        let width = self.lanes.min(1 << problem.depth.ilog2());
        let registers = self.usable_registers() - rows.step - 1;
        let limit = (registers.min(self.sums_in_flight().max(8)) / rows.step).min(MAX_DOT_COLUMNS);
        let columns = Columns::covering(problem.columns, limit);
        let sets = self.sets(rows.step * columns.wide.step, registers, problem.depth / width);
        let walk = Walk::new(problem.depth / width * width, width * sets, false);
        let panel = if problem.left.has_contiguous_rows { Panel::AsItLies } else { Panel::Turned };
        Band { rows, columns, method: Method::Dots(Dots { width, walk, sets }), panel }
    }
}
