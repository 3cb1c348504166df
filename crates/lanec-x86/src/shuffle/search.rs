//! Ways to split a shuffle into simpler ones.
//!
//! Each way leaves maps with fewer sources, a narrower register, or no lane that crosses blocks, so the search ends.

use super::map::{BLOCK, Map, Node, Supply, Take, ZERO, slide, unpack};
use super::{FIRST_STEP, INSTRUCTION, Planner, ShuffleStep};
use crate::table::Code;
use smallvec::SmallVec;

type Way = fn(&mut Planner, &Map, &[Node]) -> Option<Node>;

/// Of one source, across blocks.
const PERMUTES: &[Way] = &[
    |planner, map, _| planner.coarse_then_fine(map, BLOCK),
    |planner, map, _| planner.coarse_then_fine(map, 8),
    |planner, map, _| planner.fine_then_coarse(map, 8),
    |planner, map, _| planner.by_halves(map),
    |planner, map, _| planner.zeros_last(map),
    |planner, map, _| planner.coarse_then_fine(map, 4),
    |planner, map, _| planner.fine_then_coarse(map, 4),
    |planner, map, _| planner.blocks_first(map, true),
    |planner, map, _| planner.blocks_first(map, false),
];

/// Of two sources.
const MERGES: &[Way] = &[
    |planner, map, _| planner.merge_first(map, &blended(map)?),
    |planner, map, _| planner.shufps_last(map),
    |planner, map, nodes| planner.merge_first(map, &paired(map, nodes)?),
    |planner, map, nodes| planner.merge_first(map, &unpacked(map, nodes)?),
    |planner, map, nodes| planner.merge_first(map, &slid(map, nodes[0], nodes[1])?),
    |planner, map, nodes| planner.merge_first(map, &slid(map, nodes[1], nodes[0])?),
    |planner, map, _| planner.merge_first(map, &needed_blocks(map)?),
    |planner, map, nodes| planner.unpacks_first(map, nodes),
    |planner, map, nodes| planner.blend_last(map, nodes),
    |planner, map, nodes| planner.unpack_last(map, nodes),
    |planner, map, nodes| planner.or_last(map, nodes),
    |planner, map, _| planner.blocks_first(map, false),
    |planner, map, _| planner.blocks_first(map, true),
    |planner, map, _| planner.by_halves(map),
    |planner, map, nodes| planner.one_by_one(map, nodes),
    |planner, map, nodes| planner.one_by_one(map, &[nodes[1], nodes[0]]),
];

/// Of more.
const GATHERS: &[Way] = &[
    |planner, map, _| planner.blend_first(map),
    |planner, map, nodes| planner.one_by_one(map, nodes),
    |planner, map, nodes| planner.blend_last(map, nodes),
    |planner, map, nodes| planner.unpack_last(map, nodes),
    |planner, map, _| planner.by_halves(map),
    |planner, map, _| planner.shufps_last(map),
    |planner, map, nodes| planner.or_last(map, nodes),
    |planner, map, _| planner.blocks_first(map, false),
];

impl Planner {
    /// `None` only if no plan stays under the limit.
    pub(super) fn solve(&mut self, map: &Map) -> Option<Node> {
        let map = map.normalized();
        let nodes = map.nodes();
        let half = map.count / 2;
        if map.width() > BLOCK && !nodes.is_empty() && map.moved().all(|(place, lane)| place | lane.index() < half) {
            return self.by_halves(&map);
        }
        if let Some(node) = self.matched(&map, &nodes) {
            return Some(node);
        }
        let ways = [PERMUTES, MERGES, GATHERS][nodes.len().min(3) - 1];
        let (start, cost, limit) = (self.steps.len(), self.cost, self.limit);
        // No way takes fewer instructions.
        let least = cost + INSTRUCTION * (nodes.len() as u32 - 1).max(2);
        let mut best: Option<(Node, SmallVec<[ShuffleStep; 4]>)> = None;
        for way in ways {
            if self.limit <= least + u32::from(best.is_some()) || self.fuel == 0 && self.limit != u32::MAX {
                break;
            }
            if let Some(node) = way(self, &map, &nodes) {
                self.limit = self.cost;
                best = Some((node, self.steps.drain(start..).collect()));
            }
            self.steps.truncate(start);
            self.cost = cost;
        }
        let best_cost = std::mem::replace(&mut self.limit, limit);
        let (node, steps) = best?;
        self.steps.extend(steps);
        self.cost = best_cost;
        Some(node)
    }

    /// Makes each half in a narrower register, and joins them.
    fn by_halves(&mut self, map: &Map) -> Option<Node> {
        let (half, bytes) = (map.count / 2, map.width() / 2);
        (bytes >= BLOCK).then_some(())?;
        let mut halves = [ZERO; 2];
        let mut uppers = SmallVec::<[(Node, Node); 8]>::new();
        for (made, lanes) in halves.iter_mut().zip(map.lanes().chunks(half)) {
            let mut part = Map::from_fn(map.size, half, |place| lanes[place]);
            for lane in part.at[..half].iter_mut().filter(|lane| lane.index() >= half) {
                if !uppers.iter().any(|upper| upper.0 == lane.node) {
                    let upper = self.single(&Map::from_fn(bytes, 1, |_| Supply::of(lane.node, 1)).resized(8)?)?;
                    uppers.push((lane.node, upper));
                }
                *lane = Supply::of(uppers.iter().find(|upper| upper.0 == lane.node)?.1, lane.index() - half);
            }
            *made = self.solve(&part)?;
        }
        let step = halves[0].checked_sub(FIRST_STEP).and_then(|step| self.steps.get(usize::from(step)));
        let is_zero_above = step.is_some_and(|step| usize::from(step.written_bytes()) <= bytes);
        if halves[1] == ZERO && (is_zero_above || !map.lanes()[half..].contains(&Supply::ZEROED)) {
            return Some(halves[0]);
        }
        self.single(&Map::from_fn(bytes, 2, |place| Supply::of(halves[place], 0)).resized(8)?)
    }

    fn zeros_last(&mut self, map: &Map) -> Option<Node> {
        map.has_zeros().then_some(())?;
        let moved = self.solve(&map.mapped(|_, lane| if lane.is_moved() { lane } else { Supply::ANY }))?;
        self.single(&map.mapped(|place, lane| if lane.is_moved() { Supply::of(moved, place) } else { lane }))
    }

    /// Brings pieces of `grain` bytes into the blocks that need them, then permutes within blocks.
    fn coarse_then_fine(&mut self, map: &Map, grain: usize) -> Option<Node> {
        let (parts, room) = (grain / map.size, BLOCK / grain);
        (parts > 1).then_some(())?;
        let mut coarse = Map::free(grain, map.width() / grain);
        let mut fine = map.clone();
        for (place, lane) in map.moved() {
            let first = place / map.per_block() * room;
            let slot = claim(&mut coarse.at[first..first + room], Supply::of(lane.node, lane.index() / parts))?;
            fine.at[place] = Supply::of(0, (first + slot) * parts + lane.index() % parts);
        }
        let node = self.single(&coarse.resized(grain.min(8))?)?;
        self.single(&fine.mapped(|_, lane| if lane.is_moved() { Supply::of(node, lane.index()) } else { lane }))
    }

    /// Puts pieces of `grain` bytes together within blocks, then moves them to their places.
    fn fine_then_coarse(&mut self, map: &Map, grain: usize) -> Option<Node> {
        let (parts, room) = (grain / map.size, BLOCK / grain);
        (parts > 1).then_some(())?;
        let mut fine = Map::free(map.size, map.count);
        let mut coarse = Map::free(grain, map.width() / grain);
        for (piece, lanes) in map.lanes().chunks(parts).enumerate() {
            if lanes.iter().all(|&lane| lane == Supply::ANY) {
                continue;
            }
            let mut blocks = lanes.iter().filter(|lane| lane.is_moved()).map(|lane| lane.index() / map.per_block());
            let block = blocks.next().unwrap_or(piece / room);
            blocks.all(|other| other == block).then_some(())?;
            let fits = |slot: &usize| {
                fine.at[slot * parts..].iter().zip(lanes).all(|(&held, &lane)| { held }.require(lane).is_some())
            };
            let slot = (block * room..(block + 1) * room).find(fits)?;
            for (held, &lane) in fine.at[slot * parts..].iter_mut().zip(lanes) {
                held.require(lane)?;
            }
            coarse.at[piece] = Supply::of(0, slot);
        }
        let node = self.single(&fine)?;
        self.single(&coarse.mapped(|_, lane| if lane.is_moved() { Supply::of(node, lane.index()) } else { lane }))
    }

    /// Moves whole blocks into as many registers as it takes for no lane to cross blocks any more.
    fn blocks_first(&mut self, map: &Map, keeps_unmoved: bool) -> Option<Node> {
        map.crosses_blocks().then_some(())?;
        let (per_block, blocks) = (map.per_block(), map.width() / BLOCK);
        // For each block of the result, the block that each register has there.
        let mut held = [[Supply::ANY; BLOCK]; 4];
        let mut rest = map.clone();
        for (place, lane) in map.moved() {
            let (block, from) = (place / per_block, lane.index() / per_block);
            if !keeps_unmoved || block != from {
                let register = claim(&mut held[block], Supply::of(lane.node, from))?;
                rest.at[place] = Supply::of(ZERO - 1 - register as Node, block * per_block + lane.index() % per_block);
            }
        }
        let mut made = [ZERO; BLOCK];
        for (register, node) in made.iter_mut().enumerate() {
            if held.iter().any(|block| block[register].is_moved()) {
                *node = self.single(&Map::from_fn(BLOCK, blocks, |block| held[block][register]).resized(8)?)?;
            }
        }
        self.solve(&rest.mapped(|_, lane| match made.get(usize::from((ZERO - 1).wrapping_sub(lane.node))) {
            Some(&node) => Supply::of(node, lane.index()),
            None => lane,
        }))
    }

    /// Gets every needed lane into one register with the instruction for `merged`, then permutes that.
    fn merge_first(&mut self, map: &Map, merged: &Map) -> Option<Node> {
        let lanes = merged.resized(map.size)?;
        let node = self.single(&lanes)?;
        self.permute_merged(map, &lanes, node)
    }

    /// As that, with a blend of several sources.
    fn blend_first(&mut self, map: &Map) -> Option<Node> {
        let lanes = blended(map).filter(|_| !map.is_in_place())?;
        let node = self.solve(&lanes)?;
        self.permute_merged(map, &lanes, node)
    }

    /// Picks blocks from the low and the high unpack, which the other half of an interleave then shares.
    fn unpacks_first(&mut self, map: &Map, nodes: &[Node]) -> Option<Node> {
        (map.width() == 2 * BLOCK).then_some(())?;
        let per_block = map.per_block();
        let block = map.moved().next()?.1.index() / per_block;
        let unpacks = [false, true].map(|is_high| applied(map, [nodes[0], nodes[1]], unpack(per_block, is_high)));
        let picked = Map::from_fn(map.size, map.count, |place| {
            unpacks[place / per_block].at[block * per_block + place % per_block]
        });
        (picked.lanes() == map.lanes()).then_some(())?;
        let made = [self.single(&unpacks[0])?, self.single(&unpacks[1])?];
        self.single(&Map::from_fn(BLOCK, 2, |place| Supply::of(made[place], block)).resized(8)?)
    }

    /// Makes `map` from `node`, which holds `lanes`.
    fn permute_merged(&mut self, map: &Map, lanes: &Map, node: Node) -> Option<Node> {
        let mut rest = map.clone();
        for (place, lane) in map.moved() {
            rest.at[place] = Supply::of(node, lanes.lanes().iter().position(|&held| held == lane)?);
        }
        self.solve(&rest)
    }

    /// Makes the lanes of half of the sources, and those of the others, each in their places. `other` goes where the
    /// other half's lanes will.
    fn in_two_parts(&mut self, map: &Map, nodes: &[Node], other: Supply) -> Option<[Node; 2]> {
        let early = &nodes[..nodes.len().div_ceil(2)];
        let is_early = |lane: Supply| early.contains(&lane.node) || lane == Supply::ZEROED;
        let first =
            self.solve(&map.mapped(|_, lane| if is_early(lane) || lane == Supply::ANY { lane } else { other }))?;
        Some([first, self.solve(&map.mapped(|_, lane| if is_early(lane) { other } else { lane }))?])
    }

    fn blend_last(&mut self, map: &Map, nodes: &[Node]) -> Option<Node> {
        let [first, second] = self.in_two_parts(map, nodes, Supply::ANY)?;
        let late = &nodes[nodes.len().div_ceil(2)..];
        self.single(&map.mapped(|place, lane| match lane {
            Supply::ANY => lane,
            _ => Supply::of(if late.contains(&lane.node) { second } else { first }, place),
        }))
    }

    fn or_last(&mut self, map: &Map, nodes: &[Node]) -> Option<Node> {
        let parts = self.in_two_parts(map, nodes, Supply::ZEROED)?;
        self.push(ShuffleStep::new(Code::Pord, map.width(), &parts))
    }

    /// Makes all but the last source's lanes in their places, and adds those with one instruction if that is enough.
    fn one_by_one(&mut self, map: &Map, nodes: &[Node]) -> Option<Node> {
        let is_early = |lane: Supply| lane.is_moved() && Some(&lane.node) != nodes.last();
        let early = self.solve(&map.mapped(|_, lane| if is_early(lane) { lane } else { Supply::ANY }))?;
        let rest = map.mapped(|place, lane| if is_early(lane) { Supply::of(early, place) } else { lane });
        if nodes.len() > 2 { self.solve(&rest) } else { self.single(&rest) }
    }

    /// An unpack of two registers that each have fewer sources.
    fn unpack_last(&mut self, map: &Map, nodes: &[Node]) -> Option<Node> {
        (0..4).map(|shift| 1 << shift).take_while(|parts| parts * map.size <= 8).find_map(|parts: usize| {
            let operands = |is_high| {
                let mut operands = [Map::free(map.size, map.count), Map::free(map.size, map.count)];
                for (place, &lane) in map.lanes().iter().enumerate() {
                    if let Take::From(operand, index) = unpack(map.per_block() / parts, is_high)(place / parts) {
                        operands[operand].at[index * parts + place % parts] = lane;
                    }
                }
                operands
            };
            let low = operands(false);
            low.iter().all(|operand| operand.nodes().len() < nodes.len()).then_some(())?;
            let high = operands(true);
            let stays = |operand: &Map| operand.moved().filter(|(place, lane)| lane.index() == *place).count();
            let is_high = high.iter().map(stays).max() > low.iter().map(stays).max();
            let [first, second] = if is_high { high } else { low };
            let made = [self.solve(&first)?, self.solve(&second)?];
            self.push(ShuffleStep::new(self.unpack_code(parts * map.size, is_high), map.width(), &made))
        })
    }

    /// A `vshufps`, after one more for each pair of lanes that has two sources.
    fn shufps_last(&mut self, map: &Map) -> Option<Node> {
        let mut block = (map.size == 4).then(|| map.repeated(BLOCK))??;
        let repeat = |lanes: [Supply; 4]| {
            Map::from_fn(4, map.count, |place| {
                Supply::of(lanes[place % 4].node, place / 4 * 4 + lanes[place % 4].index())
            })
        };
        for pair in block.at[..4].chunks_mut(2) {
            if pair[0].node != pair[1].node && !pair.contains(&Supply::ANY) {
                let both = self.single(&repeat([pair[0], Supply::ANY, pair[1], Supply::ANY]))?;
                pair.copy_from_slice(&[Supply::of(both, 0), Supply::of(both, 2)]);
            }
        }
        self.single(&repeat([block.at[0], block.at[1], block.at[2], block.at[3]]))
    }
}

/// The first of `slots` that holds `lane` or is free to.
fn claim(slots: &mut [Supply], lane: Supply) -> Option<usize> {
    slots.iter_mut().position(|slot| slot.require(lane).is_some())
}

/// The needed lanes, each where it is.
fn blended(map: &Map) -> Option<Map> {
    let mut merged = Map::free(map.size, map.count);
    map.moved().try_for_each(|(_, lane)| merged.at[lane.index()].require(lane))?;
    Some(merged)
}

/// What an instruction with this pattern makes of two nodes.
fn applied(map: &Map, nodes: [Node; 2], take: impl Fn(usize) -> Take) -> Map {
    map.mapped(|place, _| match take(place) {
        Take::From(operand, index) => Supply::of(nodes[operand], index),
        Take::Zero => Supply::ZEROED,
    })
}

fn unpacked(map: &Map, nodes: &[Node]) -> Option<Map> {
    let mut halves = map.moved().map(|(_, lane)| lane.index() & (map.per_block() / 2) != 0);
    let is_high = halves.next()?;
    halves.all(|half| half == is_high).then(|| applied(map, [nodes[0], nodes[1]], unpack(map.per_block(), is_high)))
}

/// The upper lanes of each block of `low`, then the lower ones of `high`.
fn slid(map: &Map, low: Node, high: Node) -> Option<Map> {
    let within =
        |node| map.moved().filter(move |(_, lane)| lane.node == node).map(|(_, lane)| lane.index() % map.per_block());
    let by = within(low).min()?;
    (within(high).max()? < by).then(|| applied(map, [low, high], slide(map.per_block(), by)))
}

/// Two words of each block of either node, or failing that, one half of it.
fn paired(map: &Map, nodes: &[Node]) -> Option<Map> {
    let fine = map.resized(map.size.min(4))?;
    let side = |lane: Supply| usize::from(lane.node == nodes[1]);
    let mut words = [[Supply::ANY; 2]; 2];
    let word = |lane: Supply| Supply::of(lane.node, lane.index() * fine.size / 4 % 4);
    if map.size < 8 && fine.moved().all(|(_, lane)| claim(&mut words[side(lane)], word(lane)).is_some()) {
        let words = words.as_flattened();
        return Some(Map::from_fn(4, map.width() / 4, |place| {
            Supply::of(words[place % 4].node, place / 4 * 4 + words[place % 4].index())
        }));
    }
    let mut halves = Map::free(8, map.width() / 8);
    for (_, lane) in map.moved() {
        let half = lane.index() * map.size / 8;
        halves.at[half & !1 | side(lane)].require(Supply::of(lane.node, half))?;
    }
    Some(halves)
}

/// The needed blocks, if one register holds them.
fn needed_blocks(map: &Map) -> Option<Map> {
    let mut blocks = Map::free(BLOCK, map.width() / BLOCK);
    for (_, lane) in map.moved() {
        claim(&mut blocks.at[..blocks.count], Supply::of(lane.node, lane.index() / map.per_block()))?;
    }
    Some(blocks)
}
