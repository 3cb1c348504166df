//! What runs whenever a loop is entered, and what a loop may write.

use lanec_ir::{Block, Body};
use lanec_loops::alias::{Aliases, Footprint, Location, is_volatile};
use lanec_loops::{LoopId, Nest};
use smallvec::SmallVec;

/// A loop that writes more places than this counts as writing all of them.
const MAX_WRITTEN_PLACES: usize = 24;

pub struct Summary {
    /// The last block that is passed whenever the loop is entered.
    first_trip: Block,
    /// Whether something in it may never return, or shows how far the loop has come.
    pub may_stop: bool,
    writes: SmallVec<[Footprint; 2]>,
}

impl Summary {
    pub fn of(body: &Body, nest: &Nest, id: LoopId, aliases: &Aliases) -> Self {
        let header = nest[id].header;
        let latches = nest.cfg.predecessors(header).iter().copied().filter(|&from| nest.contains(id, from));
        let first_trip = latches.chain(nest[id].exits.iter().map(|exit| exit.from)).reduce(|mut common, end| {
            while !nest.cfg.dominates(common, end) {
                common = nest.cfg.dominator(common);
            }
            common
        });
        let mut summary = Self { first_trip: first_trip.unwrap_or(header), may_stop: false, writes: SmallVec::new() };
        for inst in nest[id].insts(body) {
            summary.may_stop |= body[inst].op.properties().may_stop() || is_volatile(body, inst);
            let write = match aliases.writes(body, inst) {
                Footprint::Nothing => continue,
                Footprint::At(location) => Footprint::At(across_trips(nest, id, location)),
                escaped => escaped,
            };
            let is_same = |known: &Footprint| match (known, &write) {
                (Footprint::At(known), Footprint::At(write)) if known.size.is_none() => {
                    known.object == write.object && known.tag == write.tag
                }
                _ => *known == write,
            };
            if summary.writes.len() <= MAX_WRITTEN_PLACES && !summary.writes.iter().any(is_same) {
                summary.writes.push(write);
            }
        }
        summary
    }

    pub fn is_sure_to_run(&self, nest: &Nest, block: Block) -> bool {
        !self.may_stop && nest.cfg.dominates(block, self.first_trip)
    }

    pub fn may_write(&self, aliases: &Aliases, location: &Location) -> bool {
        self.writes.len() > MAX_WRITTEN_PLACES || self.writes.iter().any(|write| aliases.may_touch(write, location))
    }
}

/// All that an access may reach in any trip.
pub fn across_trips(nest: &Nest, id: LoopId, location: Location) -> Location {
    if nest.is_invariant(id, location.base) { location } else { location.anywhere_in_object() }
}
