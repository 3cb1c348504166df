//! The shuffles that one instruction does, cheapest first.

use super::map::{BLOCK, Map, Node, Supply, Take, ZERO, slide, unpack};
use super::{Planner, ShuffleStep, TABLE};
use crate::inst::{Masking, broadcast, by_size, extension, truncation};
use crate::table::Code::{self, *};
use lanec_target::Features;

impl Planner {
    /// One instruction or none, or else `None`.
    pub(super) fn single(&mut self, map: &Map) -> Option<Node> {
        let map = map.normalized();
        self.matched(&map, &map.nodes())
    }

    /// As [`Planner::single`], for a normalized map and its nodes.
    pub(super) fn matched(&mut self, map: &Map, nodes: &[Node]) -> Option<Node> {
        self.fuel = self.fuel.saturating_sub(1);
        let (has_zeros, crosses) = (map.has_zeros(), map.crosses_blocks());
        let step = match *nodes {
            [] => return Some(ZERO),
            [node] if !has_zeros && map.is_in_place() => return Some(node),
            [node] => {
                if self.loaded_bytes(node) > 0
                    && let Some(made) = self.straight_from_memory(map, node)
                {
                    return Some(made);
                }
                let within = if crosses {
                    None
                } else if has_zeros {
                    self.zeroing(map, node).or_else(|| self.by_table_within_blocks(map, node))
                } else {
                    self.permute_within_blocks(map, node)
                };
                (within.or_else(|| spread(map, node)))
                    .or_else(|| self.across_blocks(map))
                    .or_else(|| if crosses { None } else { self.by_table_within_blocks(map, node) })
                    .or_else(|| self.truncation(map))
                    .or_else(|| self.by_table(map, nodes))
            }
            [first, second] => {
                let within = if crosses { None } else { self.merge_within_blocks(map, [first, second]) };
                within.or_else(|| self.across_blocks(map)).or_else(|| self.by_table(map, nodes))
            }
            _ => None,
        };
        self.push(step?)
    }

    /// A piece of a loaded source, once or repeated, which takes only a load port.
    fn straight_from_memory(&mut self, map: &Map, node: Node) -> Option<Node> {
        let (place, first) = map.moved().next()?;
        let reach = map.moved().last()?.0 + 1;
        if let Some(start) = first.index().checked_sub(place)
            && map.operands(|place| Take::From(0, start + place)) == Some([node; 2])
            && reach * map.size >= 4
            && let Some(piece) = self.reread(node, start * map.size, reach.next_power_of_two() * map.size)
        {
            return Some(piece);
        }
        let width = (reach.next_power_of_two() * map.size).max(BLOCK);
        (0..=5).map(|shift| 1 << shift).take_while(|period| period * map.size < width).find_map(|period: usize| {
            let (start, bytes) = (first.index().checked_sub(place & (period - 1))?, period * map.size);
            (map.operands(|place| Take::From(0, start + (place & (period - 1))))? == [node; 2]).then_some(())?;
            let piece = self.reread(node, start * map.size, bytes)?;
            self.push(ShuffleStep::new(broadcast(bytes as u8, width as u8), width, &[piece]))
        })
    }

    /// One source and zeros, with no table.
    fn zeroing(&self, map: &Map, node: Node) -> Option<ShuffleStep> {
        let (place, first) = map.moved().next()?;
        let (width, is_left) = (map.width(), place > first.index());
        if width == BLOCK && map.lanes() == [Supply::of(node, 0), Supply::ZEROED] {
            return Some(ShuffleStep::new(Movq, width, &[node]));
        }
        let by = place.abs_diff(first.index());
        let shifts = [(2, PsrlwImm, PsllwImm), (4, PsrldImm, PslldImm), (8, PsrlqImm, PsllqImm), (16, Psrldq, Pslldq)];
        for (bytes, right, left) in shifts.into_iter().filter(|shift| by > 0 && by * map.size < shift.0) {
            let span = bytes / map.size;
            let found = map.operands(|place| match (place & (span - 1), is_left) {
                (index, true) if index >= by => Take::From(0, place - by),
                (index, false) if index + by < span => Take::From(0, place + by),
                _ => Take::Zero,
            });
            if found == Some([node; 2]) {
                let count = by * map.size * if bytes == BLOCK { 1 } else { 8 };
                return Some(ShuffleStep::new(if is_left { left } else { right }, width, &[node]).immediate(count));
            }
        }
        spread(map, node).or_else(|| insert(map, node)).or_else(|| {
            let table = map.table(|lane| if lane.is_moved() { u64::MAX } else { 0 });
            map.is_in_place()
                .then(|| ShuffleStep::new(self.by_domain(Pandd, Andps), width, &[node, TABLE]).table(table))
        })
    }

    fn permute_within_blocks(&self, map: &Map, node: Node) -> Option<ShuffleStep> {
        let width = map.width();
        let step = |code| ShuffleStep::new(code, width, &[node]);
        if map.size == 8 && self.setting.is_float {
            let is_even = map.moved().all(|(_, lane)| lane.index() & 1 == 0);
            return Some(if is_even { step(Movddup) } else { step(PermilpdImm).immediate(map.immediate(1)) });
        }
        let Some(block) = map.repeated(BLOCK) else {
            return (map.size == 8).then(|| step(PermilpdImm).immediate(map.immediate(1)));
        };
        if map.size >= 4 {
            return Some(match block.resized(4)?.immediate(2) {
                order if !self.setting.is_float => step(Pshufd).immediate(order),
                0xA0 => step(Movsldup),
                0xF5 => step(Movshdup),
                order => step(PermilpsImm).immediate(order),
            });
        }
        for (half, code) in [(0, Pshuflw), (4, Pshufhw)].into_iter().filter(|_| map.size == 2) {
            let fits = |(place, lane): (usize, Supply)| {
                if place & 4 == half { lane.index() & 4 == half } else { lane.index() == place }
            };
            if block.moved().all(fits) {
                return Some(step(code).immediate(Map::from_fn(2, 4, |place| block.at[half + place]).immediate(2)));
            }
        }
        self.unpack(map).or_else(|| byte_slide(map)).or_else(|| self.zeroing(map, node))
    }

    fn unpack(&self, map: &Map) -> Option<ShuffleStep> {
        [false, true].into_iter().find_map(|is_high| {
            let operands = map.operands(unpack(map.per_block(), is_high))?;
            Some(ShuffleStep::new(self.unpack_code(map.size, is_high), map.width(), &operands))
        })
    }

    pub(super) fn unpack_code(&self, size: usize, is_high: bool) -> Code {
        let choices = match (is_high, self.setting.is_float) {
            (false, false) => [Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq],
            (false, true) => [Punpcklbw, Punpcklwd, Unpcklps, Unpcklpd],
            (true, false) => [Punpckhbw, Punpckhwd, Punpckhdq, Punpckhqdq],
            (true, true) => [Punpckhbw, Punpckhwd, Unpckhps, Unpckhpd],
        };
        by_size(size as u8, choices)
    }

    fn merge_within_blocks(&self, map: &Map, nodes: [Node; 2]) -> Option<ShuffleStep> {
        let width = map.width();
        let insertion = || insert(map, nodes[0]).or_else(|| insert(map, nodes[1]));
        if map.has_zeros() {
            return insertion();
        }
        // Some forms read only the bytes of a short load.
        for (short, other) in [(nodes[0], nodes[1]), (nodes[1], nodes[0])] {
            match (self.loaded_bytes(short), map.lanes()) {
                (4, _) if insert(map, other).is_some() => return insert(map, other),
                (8, &[low, high]) if width == BLOCK && [low, high] == [Supply::of(other, 0), Supply::of(short, 0)] => {
                    return Some(ShuffleStep::new(Movhps, width, &[other, short]));
                }
                (8, &[low, high]) if width == BLOCK && [low, high] == [Supply::of(short, 0), Supply::of(other, 1)] => {
                    return Some(ShuffleStep::new(Movlps, width, &[other, short]));
                }
                _ => {}
            }
        }
        (self.blend(map, nodes).or_else(|| self.unpack(map)))
            .or_else(|| {
                let operands = (map.size == 8).then(|| map.chosen_operands(|place| place & 1))??;
                Some(ShuffleStep::new(Shufpd, width, &operands).immediate(map.immediate(1)))
            })
            .or_else(|| {
                let block = (map.size >= 4).then(|| map.repeated(BLOCK))??.resized(4)?;
                Some(
                    ShuffleStep::new(Shufps, width, &block.chosen_operands(|place| place / 2)?)
                        .immediate(block.immediate(2)),
                )
            })
            .or_else(|| byte_slide(map))
            .or_else(insertion)
    }

    fn blend(&self, map: &Map, mut nodes: [Node; 2]) -> Option<ShuffleStep> {
        if map.width() == 64 || map.size == 1 || !map.is_in_place() {
            return None;
        }
        if self.loaded_bytes(nodes[0]) > self.loaded_bytes(nodes[1]) {
            nodes.reverse();
        }
        let (code, lanes) = match map.size {
            2 => (Pblendw, map.repeated(BLOCK)?),
            _ => (self.by_domain(Pblendd, Blendps), map.resized(4)?),
        };
        Some(ShuffleStep::new(code, map.width(), &nodes).immediate(lanes.bits(|lane| lane.node == nodes[1])))
    }

    fn across_blocks(&self, map: &Map) -> Option<ShuffleStep> {
        let width = map.width();
        if width == BLOCK || map.size < 4 {
            return None;
        }
        let whole = |bytes: usize| map.resized(bytes).filter(|_| bytes < width && map.size == 8);
        let blocks = whole(BLOCK);
        (blocks.as_ref().and_then(move_one_block))
            .or_else(|| move_one_block(&whole(32)?))
            .or_else(|| {
                let span = (map.size == 8).then(|| map.repeated(32))??;
                let [node, _] = span.chosen_operands(|_| 0)?;
                Some(ShuffleStep::new(PermpdImm, width, &[node]).immediate(span.immediate(2)))
            })
            .or_else(|| {
                let blocks = blocks.as_ref()?;
                if width == 64 {
                    let operands = blocks.chosen_operands(|place| place / 2)?;
                    return Some(ShuffleStep::new(Shuff64x2, width, &operands).immediate(blocks.immediate(2)));
                }
                let nodes = blocks.nodes();
                let field = |lane: Supply| match lane.is_moved() {
                    true => usize::from(lane.node != nodes[0]) << 1 | lane.index(),
                    false => 8,
                };
                let order = field(blocks.at[0]) | field(blocks.at[1]) << 4;
                Some(ShuffleStep::new(Perm2f128, width, &[nodes[0], *nodes.last()?]).immediate(order))
            })
            .or_else(|| {
                let (place, lane) = map.moved().next().filter(|_| self.has_evex())?;
                let by = lane.index().wrapping_sub(place) & (map.count - 1);
                let [low, high] = map.operands(slide(map.count, by))?;
                Some(ShuffleStep::new(Alignd, width, &[high, low]).immediate(by * map.size / 4))
            })
    }

    fn truncation(&self, map: &Map) -> Option<ShuffleStep> {
        [2, 4, 8].into_iter().filter(|factor| self.has_evex() && map.size * factor <= 8).find_map(|factor| {
            let take = |place| if place * factor < map.count { Take::From(0, place * factor) } else { Take::Zero };
            let [node, _] = map.operands(take)?;
            Some(ShuffleStep::new(truncation((map.size * factor) as u8, map.size as u8), map.width(), &[node]))
        })
    }

    fn by_table_within_blocks(&self, map: &Map, node: Node) -> Option<ShuffleStep> {
        let (code, table) = if map.size == 4 && self.setting.is_float && !map.has_zeros() {
            (Permilps, map.table(|lane| lane.index() as u64 & 3))
        } else {
            (Pshufb, map.resized(1)?.table(|lane| if lane.is_moved() { lane.index() as u64 & 15 } else { 0x80 }))
        };
        Some(ShuffleStep::new(code, map.width(), &[node, TABLE]).table(table))
    }

    /// Forms whose table or mask must be in a register.
    fn by_table(&self, map: &Map, nodes: &[Node]) -> Option<ShuffleStep> {
        let (width, size, has_zeros) = (map.width(), map.size as u8, map.has_zeros());
        if let &[first, second] = nodes
            && !has_zeros
            && map.is_in_place()
        {
            return Some(if self.has_evex() {
                let step = ShuffleStep::new(by_size(size, [Pblendmb, Pblendmw, Pblendmd, Pblendmq]), width, nodes);
                ShuffleStep { masking: Masking::Merge, mask: map.bits(|lane| lane.node == second), ..step }
            } else {
                let table = map.table(|lane| if lane.node == second { u64::MAX } else { 0 });
                ShuffleStep::new(Pblendvb, width, &[first, second, TABLE]).table(table)
            });
        }
        let indices =
            |map: &Map| map.table(|lane| (lane.index() + usize::from(lane.node != nodes[0]) * map.count) as u64);
        // An extract and a permute fetch one lane with no table to load.
        if !self.setting.is_in_loop && size >= 4 && map.lanes()[1..].iter().all(|&lane| lane == Supply::ANY) {
            return None;
        }
        if !self.has_evex() {
            let words = (size >= 4 && nodes.len() == 1 && !has_zeros).then(|| map.resized(4))??;
            return Some(ShuffleStep::new(Permps, width, &[TABLE, nodes[0]]).table(indices(&words)));
        }
        if size == 1 && !self.setting.features.contains(Features::AVX512_VBMI) {
            return None;
        }
        let step = match *nodes {
            [node] => ShuffleStep::new(by_size(size, [Permb, Permw, Permps, Permpd]), width, &[TABLE, node]),
            _ => ShuffleStep::new(
                by_size(size, [Permt2b, Permt2w, Permt2ps, Permt2pd]),
                width,
                &[nodes[0], TABLE, nodes[1]],
            ),
        };
        let (masking, mask) = if has_zeros { (Masking::Zero, map.bits(Supply::is_moved)) } else { (Masking::None, 0) };
        Some(ShuffleStep { masking, mask, ..step.table(indices(map)) })
    }
}

/// A broadcast of the first lane, or a zero extension.
fn spread(map: &Map, node: Node) -> Option<ShuffleStep> {
    let (size, width) = (map.size as u8, map.width());
    if map.operands(|_| Take::From(0, 0)) == Some([node; 2]) {
        return Some(ShuffleStep::new(broadcast(size, width as u8), width, &[node]));
    }
    (1..=3).filter(|shift| size << shift <= 8).find_map(|shift| {
        let take =
            |place: usize| if place & ((1 << shift) - 1) == 0 { Take::From(0, place >> shift) } else { Take::Zero };
        (map.operands(take)? == [node; 2])
            .then(|| ShuffleStep::new(extension(size, size << shift, false), width, &[node]))
    })
}

/// `vinsertps`: `base` with zeros and at most one other lane.
fn insert(map: &Map, base: Node) -> Option<ShuffleStep> {
    let words = (map.width() == BLOCK && map.size >= 4).then(|| map.resized(4))??;
    let mut others = words.moved().filter(|&(place, lane)| lane != Supply::of(base, place));
    let (place, lane) = others.next().unwrap_or((0, Supply::of(base, 0)));
    let control = lane.index() << 6 | place << 4 | words.bits(|lane| lane == Supply::ZEROED) as usize;
    others.next().is_none().then(|| ShuffleStep::new(Insertps, BLOCK, &[base, lane.node]).immediate(control))
}

fn byte_slide(map: &Map) -> Option<ShuffleStep> {
    let (place, lane) = map.moved().next()?;
    let by = lane.index().wrapping_sub(place) & (map.per_block() - 1);
    let [low, high] = map.operands(slide(map.per_block(), by))?;
    Some(ShuffleStep::new(Palignr, map.width(), &[high, low]).immediate(by * map.size))
}

/// An extract or an insert, on a map whose lanes are whole blocks.
fn move_one_block(blocks: &Map) -> Option<ShuffleStep> {
    let (extract, insert) = if blocks.size == BLOCK { (Extract128, Insert128) } else { (Extract256, Insert256) };
    if let (0, only) = blocks.moved().last()? {
        return Some(match only.index() {
            0 => ShuffleStep::new(Movaps, blocks.size, &[only.node]),
            index => ShuffleStep::new(extract, blocks.width(), &[only.node]).immediate(index),
        });
    }
    (1..blocks.count).find_map(|at| {
        let operands = blocks.operands(|place| if place == at { Take::From(1, 0) } else { Take::From(0, place) })?;
        (!operands.contains(&ZERO)).then(|| ShuffleStep::new(insert, blocks.width(), &operands).immediate(at))
    })
}
