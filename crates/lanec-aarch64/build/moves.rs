//! Every instruction that only moves bytes, with where each byte of its result comes from.

pub const ZERO: u8 = 0x80;

pub struct Move {
    /// The instruction, as Rust source.
    pub inst: String,
    pub is_destructive: bool,
    /// 0 to 15 for the first operand's bytes, 16 to 31 for the second's, or [`ZERO`].
    pub map: [u8; 16],
}

impl Move {
    /// The largest lanes, in bytes, that it moves whole.
    pub fn grain(&self) -> u8 {
        let is_whole = |lane: &[u8]| {
            let follows = |(index, &byte): (u8, &u8)| byte == if lane[0] == ZERO { ZERO } else { lane[0] + index };
            usize::from(lane[0]) % lane.len() == 0 && (0..).zip(lane).all(follows)
        };
        [8, 4, 2].into_iter().find(|&bytes| self.map.chunks(bytes.into()).all(is_whole)).unwrap_or(1)
    }
}

#[derive(Default)]
struct Moves(Vec<Move>);

impl Moves {
    /// `pick` gives each lane's source, counting the second operand's lanes after all 16 bytes of the first.
    fn add(&mut self, inst: String, size: u8, q: bool, pick: impl Fn(u8) -> Option<u8>) -> &mut Move {
        let map = std::array::from_fn(|byte| {
            let (lane, within) = (byte as u8 >> size, byte as u8 % (1 << size));
            (q || byte < 8).then(|| pick(lane)).flatten().map_or(ZERO, |lane| (lane << size) + within)
        });
        self.0.push(Move { inst, is_destructive: false, map });
        self.0.last_mut().expect("just pushed")
    }

    fn permutes(&mut self, size: u8, q: bool) {
        let (lanes, second) = (8 << u8::from(q) >> size, 16 >> size);
        let joined = |lane: u8| Some(if lane < lanes { lane } else { lane - lanes + second });
        for odd in 0..2 {
            let inst = |name: &str| format!("{name}{}.at({size}, {q})", odd + 1);
            self.add(inst("Zip"), size, q, |lane| Some(odd * lanes / 2 + lane / 2 + lane % 2 * second));
            self.add(inst("Uzp"), size, q, |lane| joined(2 * lane + odd));
            self.add(inst("Trn"), size, q, |lane| Some(lane - lane % 2 + odd + lane % 2 * second));
        }
        for block in size + 1..4 {
            self.add(format!("Rev{}.at({size}, {q})", 8 << block), size, q, |lane| {
                Some(lane ^ ((1 << (block - size)) - 1))
            });
        }
        for start in (1..lanes).filter(|_| size == 0) {
            let name = if q { "Ext" } else { "ExtLow" };
            self.add(format!("{name}.at(0, {q}).imm({start})"), 0, q, |lane| joined(lane + start));
        }
    }

    fn single_lanes(&mut self, size: u8) {
        let lanes = 16 >> size;
        for from in 0..lanes {
            self.add(format!("Dup.at({size}, true).aux({from})"), size, true, |_| Some(from));
            self.add(format!("DupScalar.sized({size}).aux({from})"), size, true, |lane| (lane == 0).then_some(from));
            for to in 0..lanes {
                let inst = format!("Ins.sized({size}).aux({to}).imm({from})");
                self.add(inst, size, true, |lane| Some(if lane == to { lanes + from } else { lane })).is_destructive =
                    true;
            }
        }
    }

    fn shifts(&mut self, size: u8) {
        let bytes = 1 << size;
        for by in 1..bytes {
            let inst = |name: &str| format!("{name}.at({size}, true).imm({})", 8 * by);
            let left = |byte: u8| (byte % bytes >= by).then(|| byte - by);
            let right = |byte: u8| (byte % bytes + by < bytes).then_some(byte + by);
            self.add(inst("Shl"), 0, true, left);
            self.add(inst("Ushr"), 0, true, right);
            self.add(inst("Sli"), 0, true, |byte| Some(left(byte).map_or(byte, |from| from + 16))).is_destructive =
                true;
            self.add(inst("Sri"), 0, true, |byte| Some(right(byte).map_or(byte, |from| from + 16))).is_destructive =
                true;
        }
    }

    fn widening_and_narrowing(&mut self, size: u8) {
        let (bytes, half) = (1 << size, 8 >> size);
        for (upper, first) in [(false, 0), (true, half)] {
            let spread = |odd: u8| move |lane: u8| (lane % 2 == odd).then_some(first + lane / 2);
            self.add(format!("Ushll.at({size}, {upper})"), size, true, spread(0));
            self.add(format!("Shll.at({size}, {upper})"), size, true, spread(1));
        }
        for by in 0..=bytes {
            let inst =
                |upper: bool| format!("{}.at({size}, {upper}).imm({})", if by == 0 { "Xtn" } else { "Shrn" }, 8 * by);
            let narrowed = |byte: u8| 2 * (byte - byte % bytes) + byte % bytes + by;
            self.add(inst(false), 0, false, |byte| Some(narrowed(byte)));
            self.add(inst(true), 0, true, |byte| Some(if byte < 8 { byte } else { 16 + narrowed(byte - 8) }))
                .is_destructive = true;
        }
    }
}

/// Coarsest first, so that a search among wide lanes reads only the start of the list. Of two that serve, the planner
/// takes the earlier.
pub fn all() -> Vec<Move> {
    let mut moves = Moves::default();
    for size in (0..4).rev() {
        moves.permutes(size, true);
        if size < 3 {
            moves.permutes(size, false);
        }
    }
    (0..4).rev().for_each(|size| moves.single_lanes(size));
    (0..3).for_each(|size| moves.widening_and_narrowing(size));
    (1..4).for_each(|size| moves.shifts(size));

    let mut seen = std::collections::HashSet::new();
    moves.0.retain(|step| seen.insert((step.map, step.is_destructive)));
    moves.0.sort_by_key(|step| (std::cmp::Reverse(step.grain()), step.is_destructive));
    moves.0
}
