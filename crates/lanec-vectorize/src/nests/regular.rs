//! A chain of counted loops without branches, whose addresses move by fixed steps.

use crate::facts::Facts;
use crate::survey::carried::Cycle;
use crate::survey::exits::by_trip;
use lanec_ir::{Op, Value};
use lanec_loops::alias::is_volatile;
use lanec_loops::{Atom, Evolution, LoopId, Polynomial, Stream, Streams, split_address};
use rustc_hash::FxHashMap;

const MAX_INSTRUCTIONS: usize = 200;
const MAX_ACCESSES: usize = 24;

#[derive(Clone)]
pub struct Level {
    pub id: LoopId,
    /// The same on every entry.
    pub trips: Polynomial,
    /// Its instructions before the next level, counters among them, and after it.
    pub before: Vec<Value>,
    pub after: Vec<Value>,
}

pub struct Regular {
    /// From the outside in.
    pub levels: Vec<Level>,
    /// The innermost loop's phis that are no counters. The other loops have none.
    pub carried: Vec<Cycle>,
    pub counters: FxHashMap<Value, Polynomial>,
    pub streams: Streams,
}

impl Regular {
    pub fn of(facts: &Facts, evolution: &mut Evolution, chain: &[LoopId]) -> Option<Self> {
        let (body, nest, root) = (facts.body, facts.nest, chain[0]);
        if nest[root].size(body) > MAX_INSTRUCTIONS
            || !facts.live_outs(root).is_empty()
            || nest[root].preheader.is_none()
        {
            return None;
        }
        let mut regular = Self {
            levels: Vec::new(),
            carried: Vec::new(),
            counters: FxHashMap::default(),
            streams: Streams::default(),
        };
        for &id in chain {
            let hints = facts.hints(id);
            if hints.is_vectorized || hints.vectorize.is_some() || hints.unroll == Some(false) {
                return None;
            }
            let trips = evolution.trips(id).filter(|trips| evolution.is_invariant(root, trips))?;
            let level =
                regular.level(facts, evolution, root, Level { id, trips, before: Vec::new(), after: Vec::new() })?;
            regular.levels.push(level);
        }
        regular.streams = evolution.streams(root, &facts.aliases);
        let is_affine = |address: &Polynomial| {
            let moves_evenly = |term: &lanec_loops::Term| {
                let moving: Vec<Atom> =
                    term.factors.iter().copied().filter(|&atom| !evolution.is_invariant_atom(root, atom)).collect();
                matches!(moving[..], [] | [Atom::Trip(_)])
            };
            address.terms().iter().all(moves_evenly) && split_address(body, address).is_some()
        };
        let streams = &regular.streams;
        let is_plain = streams.assumptions.is_empty()
            && streams.list.len() <= MAX_ACCESSES
            && streams.families.iter().all(|family| is_affine(&family.address));
        is_plain.then_some(regular)
    }

    fn level(&mut self, facts: &Facts, evolution: &mut Evolution, root: LoopId, mut level: Level) -> Option<Level> {
        let (body, nest, own) = (facts.body, facts.nest, &facts.nest[level.id]);
        let mut is_after = false;
        for &block in &own.blocks {
            if nest.innermost(block) != Some(level.id) {
                is_after = true;
                continue;
            }
            if body.successors(block).len() != 1 + usize::from(Some(block) == own.latch) {
                return None;
            }
            let (_, work) = body[block].insts.split_last()?;
            for &value in work {
                match &body[value].op {
                    Op::Phi(_) if block != own.header => return None,
                    Op::Phi(_) if evolution.counter(value).is_some() => {
                        let number = by_trip(evolution, level.id, value)?;
                        let is_closed = number
                            .atoms()
                            .all(|atom| matches!(atom, Atom::Trip(_)) || evolution.is_invariant_atom(root, atom));
                        self.counters.insert(value, is_closed.then_some(number)?);
                    }
                    Op::Phi(_) => {
                        let (start, next) = own.start_and_next(body, value).filter(|_| own.is_innermost())?;
                        self.carried.push(Cycle { phi: value, start, next });
                        continue;
                    }
                    Op::Load(_) | Op::Store(_) if !is_volatile(body, value) => {}
                    op if op.properties().may_speculate() && body[value].ty.bits() <= 128 => {}
                    _ => return None,
                }
                if is_after { level.after.push(value) } else { level.before.push(value) }
            }
        }
        Some(level)
    }

    /// What a trip of a level adds to a stream's address.
    pub fn step(&self, stream: &Stream, level: usize) -> Polynomial {
        self.streams.families[stream.family].address.split(Atom::Trip(self.levels[level].id)).1
    }

    pub fn base(&self, facts: &Facts, stream: &Stream) -> Option<Value> {
        split_address(facts.body, &self.streams.families[stream.family].address).map(|(base, _)| base)
    }

    pub fn is_innermost(&self, stream: &Stream) -> bool {
        self.levels.last().is_some_and(|level| level.id == self.streams.families[stream.family].home)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Stream> + Clone {
        self.streams.list.iter().filter(|stream| stream.is_write)
    }

    pub fn is_same_place(&self, first: &Stream, second: &Stream) -> bool {
        first.ty == second.ty && self.streams.address(first) == self.streams.address(second)
    }
}
