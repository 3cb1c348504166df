//! Where a result goes, and how a product's tiles meet the memory that they update.

use super::cost::Model;
use super::{Band, can_hold};
use lanec_target::Target;

/// How much longer than its sums a chain from one call to the next is taken to be.
const CHAIN_MARGIN: f32 = 1.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Registers,
    /// In a temporary whose columns are this many elements apart.
    Stack {
        column_step: u32,
    },
    /// In the program's memory, as each register is finished.
    Direct,
    /// There, once all of it is finished.
    AfterAllLoads,
    /// There, through a temporary if a run-time check finds that it overlaps an input.
    Checked,
}

impl Storage {
    /// For a value that other expressions read. `registers` is how many it would fill, if it can be left in them.
    /// `padding` is what its columns should be a multiple of.
    pub fn of_value(target: &Target, registers: Option<u32>, rows: u32, padding: u32) -> Self {
        if registers.is_some_and(|count| can_hold(target, count)) {
            return Self::Registers;
        }
        Self::Stack { column_step: if rows > padding { rows.next_multiple_of(padding) } else { rows } }
    }

    pub fn of_store(target: &Target, registers: Option<u32>, may_overlap_input: bool) -> Self {
        match registers {
            _ if !may_overlap_input => Self::Direct,
            Some(count) if count <= target.vector_registers() => Self::AfterAllLoads,
            _ => Self::Checked,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Storing {
    /// Every access is a plain one that overlaps no other. Only such a store hands its data straight to a load.
    pub in_pieces: bool,
    pub starts_from_addend: bool,
}

impl Model<'_> {
    /// A short kernel that updates its result in place is likely to do so again at once, and would wait for its stores.
    pub fn storing(&self, bands: &[Band], is_straight: bool, cycles: f32) -> Storing {
        let update = self.problem.update;
        // A column in two pieces takes no more accesses than one in overlapping halves.
        let is_in_halves = bands.iter().all(|band| band.tile().is_some_and(|tile| tile.strips.last.in_halves));
        let are_pieces_free = is_in_halves && self.problem.rows.count_ones() == 2;
        let brief_cycles = if are_pieces_free { self.tiles.store_drain } else { self.tiles.short_kernel };
        let is_brief = cycles < brief_cycles.get() || bands.iter().any(has_brief_masked_tiles);
        // A sum that starts from the last call's result must wait for it, so there has to be other work meanwhile.
        let tuning = &self.target.tuning;
        let sum_latency = (self.problem.depth * u32::from(tuning.fma_latency)) as f32;
        let chain = f32::from(tuning.forwarding_latency) + CHAIN_MARGIN * sum_latency;
        let spare_cycles = if update.is_in_place { cycles - chain } else { f32::INFINITY };
        let can_start = |band| self.can_start_from_addend(band, bands.len(), is_straight, spare_cycles);
        Storing {
            in_pieces: update.is_in_place && is_brief,
            starts_from_addend: update.has_addend && bands.iter().all(can_start),
        }
    }

    /// Loads that start a tile must not wait for the stores of the one before, as masked or overlapping ones would.
    fn can_start_from_addend(&self, band: &Band, bands: usize, is_straight: bool, spare_cycles: f32) -> bool {
        let Some(tile) = band.tile() else { return false };
        let rows: u32 = tile.strips.iter().map(|strip| strip.lanes()).sum();
        let is_even = band.rows.first == 0 && band.rows.end().is_multiple_of(tile.width(0)) && bands == 1;
        let is_forwarded = rows == band.rows.step && (is_straight || tile.holds_left || is_even);
        let may_start = is_straight || !self.has_brief_loops() && (!tile.walk.peels || self.tiles.prefers_addend);
        let needed_cycles = if is_forwarded { 0.0 } else { self.tiles.store_drain.get() };
        tile.pack == 1 && may_start && !tile.is_masked() && spare_cycles > needed_cycles
    }
}

/// A masked load waits for a masked store just beside it, and tiles on a held panel have no other work meanwhile.
fn has_brief_masked_tiles(band: &Band) -> bool {
    band.tile().is_some_and(|tile| tile.holds_left && tile.is_masked())
}
