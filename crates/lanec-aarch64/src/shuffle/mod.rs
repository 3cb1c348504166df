//! Finds the shortest way to a shuffle.
//!
//! Shuffles and instructions are both maps of bytes, so lane sizes and bitcasts play no part. The search runs backward:
//! given the last instruction, the wanted bytes say what each of its operands must hold. Four-lane shuffles start from
//! a table that the build script's search made.

mod search;
#[cfg(test)]
mod tests;

use crate::isa::immediate::fill;
use crate::isa::{Code, Inst};
use lanec_lir::{Pick, Shuffle};
use smallvec::SmallVec;

/// For each byte of the result, 16 times its source plus its place there, or one of the next two.
pub type Map = [u8; 16];
pub const ZERO: u8 = 0x80;
pub const ANY: u8 = 0xff;

/// An instruction that only moves bytes. Its map's sources are its operands.
struct Move {
    inst: Inst,
    /// The bytes in the largest lanes that it moves whole.
    grain: u8,
    is_destructive: bool,
    map: Map,
}

type MoveSet = [u64; MOVES.len().div_ceil(64)];

include!(concat!(env!("OUT_DIR"), "/shuffles.rs"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Source(u8),
    Zeros,
    /// The result of an earlier step.
    Step(u8),
}

/// An instruction with one operand has it as both inputs. A destructive one overwrites the first.
#[derive(Clone, Copy, Debug)]
pub struct ShuffleStep {
    number: u16,
    pub inputs: [Input; 2],
}

impl ShuffleStep {
    fn kind(self) -> &'static Move {
        &MOVES[usize::from(self.number)]
    }

    pub fn inst(self) -> Inst {
        self.kind().inst
    }
}

pub type Steps = SmallVec<[ShuffleStep; 4]>;

#[derive(Debug)]
pub enum Plan {
    Steps(Steps),
    /// No byte moves: a constant mask chooses the first source, or else the second or zero.
    Masked([u8; 16]),
    Table,
}

/// A shuffle, with what is known of the registers around it. Each set has a bit for each source.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub map: Map,
    pub lane_bytes: u8,
    /// The sources that nothing needs afterwards.
    pub spare: u8,
    /// The source in the register that the result must go to.
    pub home: Option<u8>,
    /// The sources known to be in some other register than that.
    pub misplaced: u8,
    /// In a loop, constants are made outside and cost nothing.
    pub in_loop: bool,
}

pub fn byte_map(shuffle: &Shuffle) -> Map {
    let size = shuffle.lane_bytes;
    let mut map = [ANY; 16];
    for (lane, &pick) in map.chunks_mut(size.into()).zip(&shuffle.picks) {
        for (within, byte) in (0..).zip(lane) {
            *byte = match pick {
                Pick::Any => ANY,
                Pick::Zero => ZERO,
                Pick::Lane { source, lane } => 16 * source + lane * size + within,
            };
        }
    }
    map
}

impl Request {
    pub fn new(shuffle: &Shuffle) -> Self {
        let (map, lane_bytes) = (byte_map(shuffle), shuffle.lane_bytes);
        Self { map, lane_bytes, spare: u8::MAX, home: None, misplaced: 0, in_loop: false }
    }

    fn sources(&self) -> u8 {
        self.map.iter().filter(|&&byte| byte < ZERO).map(|byte| byte / 16 + 1).max().unwrap_or(0)
    }

    /// The best plan, and how many instructions it takes.
    pub fn plan(&self) -> (Plan, u32) {
        let single = search::one_step(self, &self.map).map(|step| Steps::from_slice(&[step]));
        let mut best = single.map(|steps| (self.cost(&steps), steps));
        let (constant_cost, with_constant) = match &best {
            Some((1, steps)) => return (Plan::Steps(steps.clone()), 1),
            _ => self.with_constant(),
        };
        if constant_cost > 1 && best.as_ref().is_none_or(|best| best.0 > 2) {
            best = best.into_iter().chain(search::longer(self)).min_by_key(|best| best.0);
        }
        match best {
            Some((cost, steps)) if cost <= constant_cost => (Plan::Steps(steps), cost),
            _ => (with_constant, constant_cost),
        }
    }

    fn with_constant(&self) -> (u32, Plan) {
        let sources = self.sources();
        let in_place = (0..).zip(self.map).all(|(place, byte)| byte >= ZERO || byte % 16 == place);
        let load = if self.in_loop { 0 } else { 2 };
        if in_place && sources + u8::from(self.map.contains(&ZERO)) <= 2 {
            // A free byte copies its twin in the other half, so that `movi` can make the mask.
            let wanted = |place: usize| if self.map[place] == ANY { self.map[place ^ 8] } else { self.map[place] };
            let mask: [u8; 16] = std::array::from_fn(|place| if wanted(place) < 16 { 0xff } else { 0 });
            let pattern = u128::from_le_bytes(mask);
            let is_immediate = mask[..8] == mask[8..] && fill(pattern as u64, true).is_some();
            return (1 + if is_immediate { load / 2 } else { load }, Plan::Masked(mask));
        }
        // Each further register makes the lookup slower, and may need a copy to lie next to the others.
        let shared = (!self.spare & ((1 << sources) - 1)).count_ones();
        let extra = if self.in_loop { u32::from(sources) - 1 } else { shared.saturating_sub(1) };
        (1 + load + extra, Plan::Table)
    }

    /// The steps, the zero vector, and the register copies that destructive steps will need.
    fn cost(&self, steps: &[ShuffleStep]) -> u32 {
        let is_read_from = |start: usize, input: Input| steps[start..].iter().any(|step| step.inputs.contains(&input));
        let needs_copy = |index: usize| {
            let old = steps[index].inputs[0];
            let is_kept = match old {
                Input::Source(source) => self.spare >> source & 1 == 0,
                Input::Zeros => self.in_loop,
                Input::Step(_) => false,
            };
            steps[index].kind().is_destructive && (is_kept || is_read_from(index + 1, old))
        };
        // The step that first writes the result's register.
        let mut first = steps.len() - 1;
        while let (true, Input::Step(earlier)) = (steps[first].kind().is_destructive, steps[first].inputs[0]) {
            first = earlier.into();
        }
        let is_home_busy = |start| self.home.is_some_and(|home| is_read_from(start, Input::Source(home)));
        let ends_elsewhere = match (steps[first].kind().is_destructive, steps[first].inputs[0]) {
            (false, _) => is_home_busy(first + 1),
            (true, Input::Source(source)) if !needs_copy(first) => self.misplaced >> source & 1 == 1,
            (true, _) => is_home_busy(first),
        };
        let copies = (0..steps.len()).filter(|&index| needs_copy(index)).count() + usize::from(ends_elsewhere);
        (steps.len() + copies) as u32 + u32::from(!self.in_loop && is_read_from(0, Input::Zeros))
    }
}
