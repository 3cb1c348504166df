//! Lists the ways to cover a product with tiles, and takes the one that the model finds cheapest.

use super::cost::Model;
use super::{Band, Dots, Method, Plan, Problem, Tile};
use crate::data::Cell;
use crate::emitter::Span;
use lanec_target::{Arch, Target};
use smallvec::{SmallVec, smallvec};

/// A product of up to this many multiplying instructions is written out with no loop.
const STRAIGHT_MULTIPLIES: u32 = 128;
/// An inner loop is unrolled until it has this many multiplying instructions, which hides its own upkeep.
const LOOP_MULTIPLIES: u32 = 24;
/// The same with AVX2, whose tiles are smaller.
const AVX2_LOOP_MULTIPLIES: u32 = 16;
/// The same for a short loop with AVX2, where the code is better spent on terms before the loop.
const SHORT_LOOP_MULTIPLIES: u32 = 12;
/// The most terms of a short loop. With many more trips, its exit is mispredicted.
const SHORT_DEPTH: u32 = 40;
/// The sums of a tile whose left operand stays in registers.
const SHALLOW_SUMS: u32 = 2;
/// The most registers in a tile's column.
const MAX_STRIPS: u32 = 8;
/// The most multiples of a run-time stride that stay in x86's general registers.
const MAX_STRIDE_MULTIPLES: u32 = 6;
/// The most broadcasts for which shuffles of registers beat a trip through the stack.
const HELD_BROADCASTS: u32 = 16;
/// A copy of a panel pays once this many tiles read it.
const PANEL_READERS: u32 = 8;
/// Where the second cache holds the panel, a copy takes this many columns of results to cost as little as 2%. It gains
/// 10 to 20% if the operand is unaligned or another thread shares the core.
const NEAR_PANEL_COLUMNS: u32 = 96;
/// What one more kind of tile must gain, as a share of the time, to be worth its code.
const VARIETY: f32 = 0.02;

type Bands = SmallVec<[Band; 3]>;

pub fn choose(target: &Target, problem: &Problem) -> Plan {
    let widest = plan(&Model { target, problem, vector_bytes: target.vector_bytes() });
    // Where a whole register takes two passes, half of one does as much work in a cycle, and fits edges better.
    let half = target.vector_bytes() / 2;
    if half < 32 || u32::from(target.tuning.datapath_bytes) > half {
        return widest;
    }
    let narrow = plan(&Model { target, problem, vector_bytes: half });
    if narrow.cycles < widest.cycles { narrow } else { widest }
}

fn plan(model: &Model) -> Plan {
    let problem = model.problem;
    let (rows, lanes) = (problem.rows, model.lanes());
    let mut best = model.cover(rows);
    let mut consider = |candidate: (f32, Bands)| {
        if candidate.0 < best.0 {
            best = candidate;
        }
    };
    // Rows that fill little of a register may do better another way than the rest.
    let (whole, rest) = (rows / lanes * lanes, rows % lanes);
    if rest > 0 && rest <= lanes / 2 {
        let main = if whole > 0 { model.cover(whole) } else { (0.0, Bands::new()) };
        let packed = (1..=(lanes / rest).ilog2()).map(|halvings| (lanes >> (halvings - 1)) / rest);
        let packed = packed.filter_map(|pack| model.packed(whole, rest, pack.min(problem.columns)));
        for band in packed.chain(model.dot_bands(whole, rest).into_iter().flatten().filter(|_| rest <= 4 && whole > 0))
        {
            let (cycles, edge) = model.rated(smallvec![band]);
            consider((main.0 + cycles, main.1.iter().cloned().chain(edge).collect()));
        }
    }
    if let Some(bands) = model.dot_bands(0, rows) {
        consider(model.rated(bands));
    }
    let (cycles, mut bands) = best;
    let is_straight = model.multiplies(&bands) <= STRAIGHT_MULTIPLIES.into();
    for band in bands.iter_mut().filter(|_| is_straight) {
        let (Method::Tile(Tile { unroll, .. }) | Method::Dots(Dots { unroll, .. })) = &mut band.method;
        *unroll = problem.depth;
    }
    let is_packed = |band: &Band| matches!(&band.method, Method::Tile(tile) if tile.pack > 1);
    let has_few_broadcasts = problem.depth * problem.columns <= HELD_BROADCASTS || bands.iter().all(is_packed);
    let keeps_right = is_straight && (has_few_broadcasts || model.multiplies_by_lane());
    Plan { bands, arithmetic: problem.arithmetic, is_straight, keeps_right, cycles }
}

/// Tiles of at most `limit` groups of `pack` columns, in no more than two widths that differ little.
fn balanced(columns: u32, pack: u32, limit: u32) -> SmallVec<[Span; 2]> {
    let groups = columns.div_ceil(pack);
    let tiles = groups.div_ceil(limit);
    let step = groups.div_ceil(tiles) * pack;
    if pack > 1 || columns.is_multiple_of(tiles) {
        return Span::covering(columns, step.min(columns)).collect();
    }
    let wide = Span { first: 0, step, count: columns % tiles };
    smallvec![wide, Span { first: wide.end(), step: step - 1, count: tiles - wide.count }]
}

fn with_variety(cycles: f32, kinds: usize) -> f32 {
    cycles * (1.0 + VARIETY * kinds as f32)
}

impl Model<'_> {
    fn rated(&self, bands: Bands) -> (f32, Bands) {
        let kinds: usize = bands.iter().map(|band| band.columns.len()).sum();
        (with_variety(bands.iter().map(|band| self.band(band)).sum(), kinds), bands)
    }

    fn multiplies(&self, bands: &[Band]) -> u64 {
        let of_band = |band: &Band| {
            let terms = match band.method {
                Method::Tile(_) => self.problem.depth,
                Method::Dots(dots) => self.problem.depth.div_ceil(dots.width) + dots.width.ilog2(),
            };
            let registers: u32 = band.columns.iter().map(|span| span.count * band.registers(span.step)).sum();
            u64::from(band.rows.count) * u64::from(registers) * u64::from(terms)
        };
        bands.iter().map(of_band).sum()
    }

    /// The best cover of the first rows with tiles of one column to a register.
    fn cover(&self, rows: u32) -> (f32, Bands) {
        let lanes = self.lanes();
        let candidate = |strips: u32| {
            let bands = Span::covering(rows, (strips * lanes).min(rows)).map(|span| self.broadcast_band(span));
            Some(self.rated(bands.collect::<Option<_>>()?))
        };
        // A tile with room for only a column or two loads too much, unless it saves a band.
        let (all, columns) = (rows.div_ceil(lanes), self.problem.columns.min(3));
        let is_promising = |&strips: &u32| strips == all || strips * columns < self.target.vector_registers() - columns;
        let candidates = (1..=all.min(MAX_STRIPS)).filter(is_promising).filter_map(candidate);
        candidates.min_by(|a, b| a.0.total_cmp(&b.0)).expect("one strip always fits")
    }

    /// The registers of a column of this many rows. The last is no wider than it must be.
    fn strips(&self, rows: u32) -> SmallVec<[Cell; 4]> {
        let lanes = self.lanes();
        let mut strips: SmallVec<_> = (0..rows / lanes).map(|index| Cell::strip(index * lanes, lanes, 0)).collect();
        let rest = rows % lanes;
        if rest > 0 {
            // A lone row would be a scalar, which can't share its neighbours' broadcasts.
            let (exact, rounded) = (Cell::strip(rows - rest, rest, 0), rest.next_power_of_two().max(rows.min(2)));
            strips.push(match rest == rounded {
                true => exact,
                // Better than a mask too, whose unused lanes would hold up loads from the next column.
                false if rows >= rounded => Cell::strip(rows - rounded, rounded, 0),
                false => Cell { in_halves: !self.has_masks(), ..exact },
            });
        }
        strips
    }

    /// The registers for the product of one term, and for widening integers that have no multiply of their own.
    fn spare_registers(&self) -> u32 {
        let problem = self.problem;
        match self.size() {
            _ if problem.arithmetic.may_fuse => 0,
            1 | 8 if !problem.element.is_float() => 4,
            2 if problem.element.is_float() => 4,
            _ => 1,
        }
    }

    fn sets(&self, sums: u32, room: u32, terms: u32) -> u32 {
        let wanted = if self.problem.arithmetic.may_reorder { self.sums_in_flight().div_ceil(sums) } else { 1 };
        wanted.min(room / sums).min(terms / 4).max(1)
    }

    fn stride_multiples(&self, is_dynamic: bool) -> u32 {
        if is_dynamic && self.target.arch == Arch::X86 { MAX_STRIDE_MULTIPLES } else { u32::MAX }
    }

    fn broadcast_band(&self, rows: Span) -> Option<Band> {
        let (problem, strips) = (self.problem, self.strips(rows.step));
        let (height, registers) = (strips.len() as u32, self.target.vector_registers() - self.spare_registers());
        let operands =
            |columns: u32| if self.multiplies_by_lane() { height + columns } else { height.min(columns) + 1 };
        let limit =
            (1..=registers / height).rev().find(|&columns| height * columns + operands(columns) <= registers)?;
        let is_dynamic = problem.right.has_dynamic_stride && problem.right.has_contiguous_columns;
        let limit = limit.min(self.stride_multiples(is_dynamic));
        let copies_near_panel = problem.columns >= NEAR_PANEL_COLUMNS && self.only_copy_fits_first_cache(rows.step);
        let band = |limit: u32| {
            let columns = balanced(problem.columns, 1, limit);
            let (widest, narrowest) = (columns[0].step, columns[columns.len() - 1].step);
            let sets =
                self.sets(height * narrowest, (registers - operands(widest)) * narrowest / widest, problem.depth);
            let tiles: u32 = columns.iter().map(|span| span.count).sum();
            let copies_panel = tiles >= PANEL_READERS && self.panel_leaves_cache(rows.step) || copies_near_panel;
            let (unroll, peels) = (self.unroll(height * widest, sets), self.peels(height * widest));
            let tile = Tile { strips: strips.clone(), pack: 1, staged: 1, unroll, peels, holds_left: false, sets };
            Band { rows, columns, method: Method::Tile(tile), copies_panel }
        };
        // Narrower tiles store less at once, and if they divide the columns evenly they need the code of only one.
        let even = (limit / 2 + 1..limit).rev().find(|&width| problem.columns.is_multiple_of(width));
        let enough = self.sums_in_flight().div_ceil(height);
        let just_enough =
            [enough, enough + 1].map(|width| Some(width).filter(|&width| self.is_avx2() && width < limit));
        let mut narrower: SmallVec<[u32; 4]> = SmallVec::new();
        for width in [even, Some(limit / 2)].into_iter().chain(just_enough).flatten() {
            if (1..problem.columns).contains(&width) && !narrower.contains(&width) {
                narrower.push(width);
            }
        }
        let bands = narrower.into_iter().chain([limit]).map(band).chain(self.shallow_band(rows, &strips));
        let rated = bands.map(|band| (with_variety(self.band(&band), band.columns.len()), band));
        rated.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, band)| band)
    }

    /// If the whole panel fits in registers, small tiles cost no further loads, and their stores overlap later work.
    fn shallow_band(&self, rows: Span, strips: &SmallVec<[Cell; 4]>) -> Option<Band> {
        let (problem, height) = (self.problem, strips.len() as u32);
        let taken = self.spare_registers() + height * problem.depth + 1;
        let room = self.target.vector_registers().checked_sub(taken)?;
        let width = (room / height).min(SHALLOW_SUMS.div_ceil(height));
        if self.multiplies_by_lane() || !(1..problem.columns).contains(&width) {
            return None;
        }
        let tile = Tile {
            strips: strips.clone(),
            pack: 1,
            staged: 1,
            unroll: problem.depth,
            peels: false,
            holds_left: true,
            sets: 1,
        };
        let columns = Span::covering(problem.columns, width).collect();
        Some(Band { rows, columns, method: Method::Tile(tile), copies_panel: false })
    }

    fn unroll(&self, sums: u32, sets: u32) -> u32 {
        let problem = self.problem;
        let most = self.stride_multiples(problem.left.has_dynamic_stride || problem.right.has_dynamic_stride) / 2;
        let multiplies = match (self.is_avx2(), self.has_short_loop()) {
            (true, true) => SHORT_LOOP_MULTIPLIES,
            (true, false) => AVX2_LOOP_MULTIPLIES,
            (false, _) => LOOP_MULTIPLIES,
        };
        let unroll = multiplies.div_ceil(sums).min(most).next_multiple_of(sets);
        if self.multiplies_by_lane() && problem.right.has_contiguous_columns {
            return unroll.next_multiple_of(self.lanes().min(4));
        }
        unroll
    }

    fn has_short_loop(&self) -> bool {
        self.problem.depth <= SHORT_DEPTH
    }

    /// Before a short loop, starting many sums from nothing takes a share of the time that shows.
    fn peels(&self, sums: u32) -> bool {
        let many = self.sums_in_flight() * if self.is_avx2() { 1 } else { 2 };
        self.target.arch == Arch::X86 && self.has_short_loop() && sums > many
    }

    /// Whether the gaps between a panel's columns spread it over so much of the second cache that it would evict itself.
    fn panel_leaves_cache(&self, rows: u32) -> bool {
        let problem = self.problem;
        let step = problem.left.column_step.map_or(problem.rows.into(), i64::unsigned_abs);
        let span = step.saturating_mul((problem.depth * self.size()).into());
        step > rows.into() && span > (u64::from(self.target.tuning.l2_kib) << 10) / 8
    }

    fn packed(&self, first: u32, rows: u32, pack: u32) -> Option<Band> {
        let problem = self.problem;
        // Without AVX-512, a shuffle of narrow lanes across a register takes several instructions.
        let bytes = (rows * pack).next_power_of_two() * self.size();
        if pack < 2 || self.size() < 4 && bytes > 16 && !(self.has_masks() && self.size() == 2) {
            return None;
        }
        let room = self.lanes().min((rows * pack).next_power_of_two().max(16 / self.size())) / pack;
        let staged = if problem.depth <= room { problem.depth } else { 1 << room.ilog2() };
        let registers = self.target.vector_registers() - self.spare_registers() - 4;
        let limit = (registers / 2).min((self.stride_multiples(problem.right.has_dynamic_stride) / pack).max(1));
        let columns = balanced(problem.columns, pack, limit);
        let groups = columns[0].step.div_ceil(pack);
        let sets = self.sets(groups, registers - groups, problem.depth);
        let unroll = LOOP_MULTIPLIES.div_ceil(groups).max(sets).next_multiple_of(staged);
        let strips = smallvec![Cell::strip(0, rows, 0)];
        let method = Method::Tile(Tile { strips, pack, staged, unroll, peels: false, holds_left: false, sets });
        Some(Band { rows: Span::single(first, rows), columns, method, copies_panel: false })
    }

    fn dot_bands(&self, first: u32, rows: u32) -> Option<Bands> {
        let problem = self.problem;
        if !problem.arithmetic.may_reorder || !problem.right.has_contiguous_columns || problem.depth < 4 {
            return None;
        }
        let width = self.lanes().min(1 << problem.depth.ilog2());
        let band = |rows: Span| {
            let registers = self.target.vector_registers() - self.spare_registers() - rows.step - 1;
            let limit = (registers.min(self.sums_in_flight().max(8)) / rows.step).min(MAX_STRIDE_MULTIPLES);
            let columns: SmallVec<[Span; 2]> = Span::covering(problem.columns, limit.min(problem.columns)).collect();
            let sums = rows.step * columns[0].step;
            let sets = self.sets(sums, registers, problem.depth / width);
            let method = Method::Dots(Dots { width, unroll: width * sets, sets });
            Band { rows: Span { first: first + rows.first, ..rows }, columns, method, copies_panel: false }
        };
        Some(Span::covering(rows, rows.min(4)).map(band).collect())
    }
}
