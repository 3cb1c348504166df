//! The loads and stores of a stretch of a block, and how far each may move down.

use lanec_ir::{Block, Op, Type, Value};
use lanec_loops::alias::{Aliases, Footprint, Location};
use lanec_loops::{Atom, Evolution, Polynomial};
use rustc_hash::FxHashMap;

/// How many accesses one may move across.
const MAX_DISTANCE: usize = 256;
const MAX_OFFSET: u64 = 1 << 40;

#[derive(Clone, Copy)]
pub struct Access {
    pub inst: Value,
    pub is_write: bool,
    pub ty: Type,
    /// Those of one family have addresses that differ by their offsets.
    pub family: usize,
    pub offset: i64,
    location: Location,
    /// The number of the access in whose place a store is now made.
    pub turn: usize,
}

pub struct Accesses<'a> {
    aliases: &'a Aliases<'a>,
    pub list: Vec<Access>,
    numbers: FxHashMap<Value, usize>,
    /// For each instruction of the stretch.
    pub positions: FxHashMap<Value, usize>,
    /// For each family, what a trip of the innermost loop adds, and the members.
    pub families: Vec<(Option<i64>, Vec<usize>)>,
}

impl Access {
    pub fn end(&self) -> i64 {
        self.offset + self.ty.bits().div_ceil(8) as i64
    }
}

impl<'a> Accesses<'a> {
    pub fn new(evolution: &mut Evolution, aliases: &'a Aliases, block: Block, stretch: &[Value]) -> Self {
        let body = evolution.body;
        let positions = stretch.iter().copied().zip(0..).collect();
        let mut accesses =
            Self { aliases, list: Vec::new(), numbers: FxHashMap::default(), positions, families: Vec::new() };
        let mut families: FxHashMap<Polynomial, usize> = FxHashMap::default();
        for &inst in stretch {
            let (address, ty, footprint) = match body[inst].op {
                Op::Load(_) => (body[inst].args[0], body[inst].ty, aliases.reads(body, inst)),
                Op::Store(_) => (body[inst].args[1], body[body[inst].args[0]].ty, aliases.writes(body, inst)),
                _ => continue,
            };
            let Footprint::At(location) = footprint else { continue };
            let mut address = evolution.of(address, block);
            let offset =
                if address.constant.unsigned_abs() < MAX_OFFSET { std::mem::take(&mut address.constant) } else { 0 };
            let family = *families.entry(address).or_insert_with_key(|address| {
                let step = evolution.nest.innermost(block).and_then(|id| address.split(Atom::Trip(id)).1.as_constant());
                accesses.families.push((step, Vec::new()));
                accesses.families.len() - 1
            });
            let turn = accesses.list.len();
            accesses.families[family].1.push(turn);
            accesses.numbers.insert(inst, turn);
            accesses.list.push(Access {
                inst,
                is_write: body[inst].ty == Type::Void,
                ty,
                family,
                offset,
                location,
                turn,
            });
        }
        accesses
    }

    pub fn number(&self, inst: Value) -> Option<usize> {
        self.numbers.get(&inst).copied()
    }

    fn may_overlap(&self, first: &Access, second: &Access) -> bool {
        if first.family == second.family && first.ty.bits() > 0 && second.ty.bits() > 0 {
            return first.offset < second.end() && second.offset < first.end();
        }
        self.aliases.may_overlap(&first.location, &second.location)
    }

    /// Whether an access may be made in the place of a later one. A store that has moved beyond that is no obstacle.
    pub fn may_sink(&self, number: usize, to: usize) -> bool {
        let own = &self.list[number];
        let is_obstacle =
            |other: &Access| (own.is_write || other.is_write && other.turn <= to) && self.may_overlap(own, other);
        to - number <= MAX_DISTANCE && !self.list[number + 1..=to].iter().any(is_obstacle)
    }
}
