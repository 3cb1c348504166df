//! Numbers the instructions in reverse postorder, so that "between a value and its use" is a range of times.

use lanec_ir::cfg::Cfg;
use lanec_ir::{Block, Body};

/// How many loops one query looks at before it gives the safe answer.
const MAX_LOOPS: usize = 64;

pub struct Timeline {
    /// The time of each block's first instruction and of its terminator. Time starts at one.
    spans: Vec<(u32, u32)>,
    /// Each edge that leads back in time, as the times where it arrives and leaves, in order.
    returns: Vec<(u32, u32)>,
}

impl Timeline {
    pub fn new(body: &Body, cfg: &Cfg) -> Self {
        let (mut spans, mut returns, mut now) = (vec![(0, 0); body.blocks.len()], Vec::new(), 0);
        for &block in &cfg.order {
            let end = now + body[block].insts.len() as u32;
            spans[block.index()] = (now + 1, end);
            let arrivals = body.successors(block).iter().map(|next| spans[next.index()].0);
            returns.extend(arrivals.filter(|&arrival| arrival > 0).map(|arrival| (arrival, end)));
            now = end;
        }
        returns.sort_unstable();
        Self { spans, returns }
    }

    pub fn start(&self, block: Block) -> u32 {
        self.spans[block.index()].0
    }

    pub fn end(&self, block: Block) -> u32 {
        self.spans[block.index()].1
    }

    /// The latest time on any path from a definition to a use that doesn't pass the definition again.
    pub fn reach(&self, defined: u32, mut used: u32) -> u32 {
        let later = &self.returns[self.returns.partition_point(|edge| edge.0 <= defined)..];
        for (count, &(arrival, departure)) in later.iter().enumerate() {
            if arrival > used {
                break;
            } else if count == MAX_LOOPS {
                return u32::MAX;
            }
            used = used.max(departure);
        }
        used
    }
}
