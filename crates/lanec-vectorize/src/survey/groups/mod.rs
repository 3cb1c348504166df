//! How each load and store reaches its lanes. Accesses to the fields of one record are done together.

mod irregular;

use super::Anatomy;
use super::masks::{ALL, MaskId};
use super::schedule::Step;
use crate::facts::Facts;
use lanec_ir::{Block, Type, Value};
use lanec_loops::alias::Footprint;
use lanec_loops::{Atom, Evolution, Extension, Polynomial, Stream, split_address};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// No page is smaller, so bytes between two that are read, and no further apart than this, can be read too.
pub const PAGE_BYTES: i64 = 4096;
/// Records are transposed in pieces of this size, within which shuffles are cheap on every target.
pub const CHUNK_BYTES: i64 = 16;
pub const MAX_INTERLEAVED_FIELDS: i64 = 4;
/// A record with more fields, which are narrow, is loaded as words of this size.
pub const WORD_BYTES: i64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    /// Loads move up to the first of their group, and stores down to the last.
    Joined,
    /// The same, and all loads come before all stores.
    LoadsFirst,
    Apart,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    /// One address for all lanes.
    Uniform,
    Consecutive {
        is_reversed: bool,
    },
    /// Records of a few fields, one after another.
    Interleaved {
        fields: u32,
        is_reversed: bool,
    },
    /// A chunk of neighbouring fields from each record, at any stride.
    Transposed,
    /// One element at a time, at a stride.
    Strided,
    /// The address, plus a multiple of a value of each lane's own.
    Indexed {
        index: Value,
        extension: Extension,
        scale: i64,
    },
    Table(Table),
    /// A pointer of each lane's own.
    Pointed(Value),
    /// An element of an array of which each lane has a copy. The address is the offset in one of those.
    Private {
        slot: Value,
        varies: bool,
    },
}

/// An indexed load from so few entries that they are held in registers.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub index: Value,
    pub entries: u32,
    /// Entries are looked up as words, or byte by byte. The indices are as wide.
    pub piece_bits: u32,
}

impl Table {
    /// How many entries one lookup reaches.
    pub fn chunk_entries(self) -> u32 {
        if self.piece_bits == 8 { 16 } else { 8 }
    }

    pub fn lookups(self, entry: Type) -> u32 {
        self.entries.div_ceil(self.chunk_entries()) * entry.bits() as u32 / self.piece_bits
    }
}

impl Pattern {
    /// Whether whole vectors go to and from memory as they are, or nearly.
    pub fn is_dense(&self) -> bool {
        matches!(self, Self::Uniform | Self::Consecutive { .. } | Self::Private { varies: false, .. })
    }

    pub fn is_by_lane(&self) -> bool {
        !self.is_dense() && !matches!(self, Self::Interleaved { .. } | Self::Transposed | Self::Table(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub inst: Value,
    stream: usize,
    pub field: u32,
    pub mask: MaskId,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub is_write: bool,
    /// In the order of the program.
    pub members: SmallVec<[Member; 2]>,
    pub pattern: Pattern,
    /// That of field 0 in the first lane.
    pub address: Polynomial,
    pub step: Polynomial,
    /// Of a field.
    pub ty: Type,
    /// Whether every trip may touch it, so that its members' masks needn't be applied.
    pub is_unmasked: bool,
    /// For how many trips in a row an indexed load reads each element of a run, as `a[i / 2]` does for two.
    pub repeats: u32,
    /// After how many trips an indexed load reads the same element again, as `a[i % 4]` does after four.
    pub period: Option<u32>,
}

impl Group {
    /// How many of so many lanes are loaded one by one. The others are copies of those.
    pub fn distinct_lanes(&self, lanes: u32) -> u32 {
        self.period.filter(|&period| lanes.is_multiple_of(period)).unwrap_or(lanes)
    }

    /// Whether so many lanes reach two elements at most.
    pub fn is_spanned(&self, lanes: u32) -> bool {
        self.repeats > 2 && self.repeats >= lanes
    }

    /// Whether so many lanes are loaded as runs, one for each place in a repetition.
    pub fn is_repeated(&self, lanes: u32) -> bool {
        self.repeats > 1 && lanes > self.repeats && lanes.is_multiple_of(self.repeats)
    }
}

#[derive(Default)]
pub struct Groups {
    pub list: Vec<Group>,
    of_access: FxHashMap<Value, usize>,
    /// Whether some load takes in bytes of the trip after its last.
    pub reads_ahead: bool,
}

impl Groups {
    pub fn new(facts: &Facts, evolution: &mut Evolution, anatomy: &Anatomy, grouping: Grouping) -> Self {
        let mut finder = Finder { facts, evolution, anatomy, grouping, groups: Self::default() };
        for family in 0..anatomy.streams.families.len() {
            finder.family(family);
        }
        finder.groups
    }

    pub fn of_access(&self, access: Value) -> usize {
        self.of_access[&access]
    }

    /// When each stream runs, counted from one. One that isn't needed has zero.
    pub fn turns(&self, steps: &[Step]) -> Vec<u32> {
        let mut turns = vec![0; self.of_access.len()];
        for (turn, step) in (1..).zip(steps) {
            if let Step::Group(group) = step {
                self.list[*group].members.iter().for_each(|member| turns[member.stream] = turn);
            }
        }
        turns
    }
}

struct Finder<'a, 'b> {
    facts: &'a Facts<'a>,
    evolution: &'a mut Evolution<'b>,
    anatomy: &'a Anatomy,
    grouping: Grouping,
    groups: Groups,
}

/// The accesses of a family that go the same way, by their numbers among the streams.
type Batch = SmallVec<[usize; 4]>;

impl Finder<'_, '_> {
    fn stream(&self, index: usize) -> &Stream {
        &self.anatomy.streams.list[index]
    }

    fn mask(&self, index: usize) -> MaskId {
        self.anatomy.masks.of_block(self.facts.nest.home(self.stream(index).inst))
    }

    fn is_uniform(&self, polynomial: &Polynomial) -> bool {
        !self.evolution.derivations.any(polynomial, &mut |atom| match atom {
            Atom::Value(value, _) => self.anatomy.variance.varies(value),
            _ => atom == Atom::Trip(self.anatomy.id),
        })
    }

    fn family(&mut self, index: usize) {
        let family = &self.anatomy.streams.families[index];
        let (start, _) = family.address.split(Atom::Trip(self.anatomy.id));
        let is_linear =
            family.step.is_some() && self.is_uniform(&start) && split_address(self.facts.body, &start).is_some();
        if !is_linear || self.anatomy.variance.is_private(self.stream(family.members[0])) {
            family.members.iter().for_each(|&member| self.irregular(member));
            return;
        }
        for is_write in [false, true] {
            let mut rest: Batch =
                family.members.iter().copied().filter(|&member| self.stream(member).is_write == is_write).collect();
            rest.sort_by_key(|&member| self.stream(member).offset);
            while !rest.is_empty() {
                let (taken, pattern, offset) = self.first_group(&rest);
                rest.retain(|member| !taken.contains(member));
                self.add_linear(taken, pattern, offset);
            }
        }
    }

    /// The group of the lowest of these accesses, and the offset of its field 0.
    fn first_group(&mut self, sorted: &[usize]) -> (Batch, Pattern, i64) {
        let first = *self.stream(sorted[0]);
        let step = self.anatomy.streams.families[first.family].constant_step();
        let mut alone: Batch = [sorted[0]][..].into();
        if first.is_write && self.grouping != Grouping::Apart {
            alone = self.fields(sorted, first.offset, first.bytes);
        }
        match step {
            Some(0) => return ([sorted[0]][..].into(), Pattern::Uniform, first.offset),
            Some(step) if step == first.bytes || step == -first.bytes && !first.ty.is_vector() => {
                return (alone, Pattern::Consecutive { is_reversed: step < 0 }, first.offset);
            }
            _ => {}
        }
        let sorted = if self.grouping == Grouping::Apart { &sorted[..1] } else { sorted };
        let record =
            if first.ty.is_vector() { None } else { self.interleaved(sorted).or_else(|| self.transposed(sorted)) };
        record.unwrap_or(([sorted[0]][..].into(), Pattern::Strided, first.offset))
    }

    /// Those of the accesses that are whole fields, like the first, within some bytes.
    fn fields(&self, sorted: &[usize], offset: i64, bytes: i64) -> Batch {
        let first = self.stream(sorted[0]);
        let is_field = |&member: &usize| {
            let own = self.stream(member);
            let is_alike = own.ty == first.ty
                || own.bytes == first.bytes && ![own.ty, first.ty].iter().any(|ty| ty.is_vector() || ty.is_pointer());
            is_alike && (own.offset - offset) % first.bytes == 0 && (offset..offset + bytes).contains(&own.offset)
        };
        sorted.iter().copied().filter(is_field).collect()
    }

    /// Whether every trip stores to each field in some bytes.
    fn fills(&self, members: &[usize], offset: i64, bytes: i64) -> bool {
        let size = self.stream(members[0]).bytes;
        (0..bytes / size).all(|field| {
            self.is_on_every_path(
                members.iter().copied().filter(|&member| self.stream(member).offset == offset + field * size),
            )
        })
    }

    fn interleaved(&mut self, sorted: &[usize]) -> Option<(Batch, Pattern, i64)> {
        let first = *self.stream(sorted[0]);
        let step = self.anatomy.streams.families[first.family].constant_step()?;
        let (bytes, fields) = (step.abs(), step.abs() / first.bytes);
        let is_few_words = matches!(first.ty.bits(), 8 | 16)
            && bytes % WORD_BYTES == 0
            && bytes <= MAX_INTERLEAVED_FIELDS * WORD_BYTES;
        if bytes % first.bytes != 0 || fields > MAX_INTERLEAVED_FIELDS && (first.is_write || !is_few_words) {
            return None;
        }
        let members = self.fields(sorted, first.offset, bytes);
        let pattern = Pattern::Interleaved { fields: fields as u32, is_reversed: step < 0 };
        if first.is_write {
            return self.fills(&members, first.offset, bytes).then_some((members, pattern, first.offset));
        }
        // The record may start anywhere that keeps the members in it. What lies beyond them is the next trip's.
        let (low, high) = self.readable(first.family)?;
        let end = self.stream(*members.last()?).offset + first.bytes;
        let starts =
            || (0..).map(|before| first.offset - before * first.bytes).take_while(|&start| start + bytes >= end);
        let within = |low: i64, high: i64| starts().find(|&start| low <= start && start + bytes <= high);
        let offset = within(low, high).or_else(|| {
            // A trip that may leave before its end may never read them.
            let next_trip_reads = self.anatomy.streams.families[first.family].home == self.anatomy.id
                && self.facts.nest[self.anatomy.id].sole_exit().is_some();
            let offset = within(low + step.min(0), high + step.max(0)).filter(|_| next_trip_reads)?;
            self.groups.reads_ahead = true;
            Some(offset)
        })?;
        Some((members, pattern, offset))
    }

    fn transposed(&self, sorted: &[usize]) -> Option<(Batch, Pattern, i64)> {
        let first = self.stream(sorted[0]);
        if !matches!(first.bytes, 4 | 8) {
            return None;
        }
        let mut offset = first.offset;
        if !first.is_write {
            let (low, high) = self.readable(first.family)?;
            offset += (high - CHUNK_BYTES - offset).min(0).div_euclid(first.bytes) * first.bytes;
            if offset < low || offset + CHUNK_BYTES <= first.offset {
                return None;
            }
        }
        let members = self.fields(sorted, offset, CHUNK_BYTES);
        let pays = if first.is_write { self.fills(&members, offset, CHUNK_BYTES) } else { members.len() > 1 };
        pays.then_some((members, Pattern::Transposed, offset))
    }

    /// The offsets in a family between which every trip can read.
    fn readable(&self, family: usize) -> Option<(i64, i64)> {
        let members = &self.anatomy.streams.families[family].members;
        let is_sure = |&&member: &&usize| {
            self.mask(member) == ALL
                || self.is_on_every_path(members.iter().copied().filter(|&other| {
                    self.stream(other).offset == self.stream(member).offset
                        && self.stream(other).bytes >= self.stream(member).bytes
                }))
        };
        let spans = members
            .iter()
            .filter(is_sure)
            .map(|&member| self.stream(member))
            .map(|own| (own.offset, own.offset + own.bytes));
        spans.reduce(|all, own| (all.0.min(own.0), all.1.max(own.1))).filter(|(low, high)| high - low <= PAGE_BYTES)
    }

    /// Whether no trip of the vector loop can avoid all of these accesses.
    fn is_on_every_path(&self, members: impl Iterator<Item = usize> + Clone) -> bool {
        let (body, nest, id) = (self.facts.body, self.facts.nest, self.anatomy.id);
        if members.clone().any(|member| self.mask(member) == ALL) {
            return true;
        }
        let mut closed: FxHashSet<Block> = members.map(|member| nest.home(self.stream(member).inst)).collect();
        if closed.len() < 2 || closed.iter().any(|&block| nest.innermost(block) != Some(id)) {
            return false;
        }
        let mut work = vec![nest[id].header];
        while let Some(block) = work.pop() {
            if nest.contains(id, block) && closed.insert(block) {
                if Some(block) == nest[id].latch {
                    return false;
                }
                work.extend(body.successors(block));
            }
        }
        true
    }

    fn add_linear(&mut self, mut members: Batch, pattern: Pattern, offset: i64) {
        members.sort_unstable();
        let first = *self.stream(members[0]);
        let family = &self.anatomy.streams.families[first.family];
        let is_unmasked = match pattern {
            Pattern::Interleaved { .. } | Pattern::Transposed => true,
            _ if first.is_write => self.is_on_every_path(members.iter().copied()),
            _ => {
                let is_covered = |(low, high)| low <= offset && offset + first.bytes <= high;
                self.mask(members[0]) == ALL
                    || self.readable(first.family).is_some_and(is_covered)
                    || self.is_always_readable(&first)
            }
        };
        let step = family.step.clone().unwrap_or_default();
        let group = Group {
            is_write: first.is_write,
            members: SmallVec::new(),
            pattern,
            address: family.address.clone().plus(offset),
            step,
            ty: first.ty,
            is_unmasked,
            repeats: 1,
            period: None,
        };
        self.add(group, &members, offset);
    }

    fn is_always_readable(&self, load: &Stream) -> bool {
        let Facts { aliases, body, signature, .. } = self.facts;
        matches!(aliases.reads(body, load.inst), Footprint::At(place) if aliases.is_readable(signature, body, &place))
    }

    fn add(&mut self, mut group: Group, members: &[usize], offset: i64) {
        for &stream in members {
            let own = *self.stream(stream);
            group.members.push(Member {
                inst: own.inst,
                stream,
                field: ((own.offset - offset) / own.bytes) as u32,
                mask: self.mask(stream),
            });
            self.groups.of_access.insert(own.inst, self.groups.list.len());
        }
        self.groups.list.push(group);
    }
}
