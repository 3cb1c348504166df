//! The lowest and the highest address that a family of accesses reaches.

use crate::{Atom, Condition, Derived, Evolution, Extension, LoopId, Polynomial, Range, Ranges, Streams};

/// An index that can take more values than this says too little to be worth a check.
const MAX_INDEX_BITS: u32 = 20;

/// The bytes from `low` up to, and without, `high`.
#[derive(Clone)]
pub struct Extent {
    pub low: Polynomial,
    pub high: Polynomial,
}

impl Extent {
    /// These hold if the two share no byte, wherever in memory they lie.
    pub fn apart_from(&self, other: &Self) -> [Condition; 2] {
        [(self, other), (other, self)]
            .map(|(lower, upper)| Condition::unsigned(upper.low.clone() - &lower.low, lower.high.clone() - &lower.low))
    }
}

impl Evolution<'_> {
    /// Over the trips of the loop `id`, up to the one whose number is `last`.
    pub fn extent(
        &mut self,
        id: LoopId,
        last: &Polynomial,
        streams: &Streams,
        family: usize,
        ranges: &Ranges,
    ) -> Option<Extent> {
        let trip = self.extent_of_trip(id, streams, family, ranges)?;
        let all = self.swept(id, &trip, Atom::Trip(id), &0.into(), last)?;
        (self.is_invariant(id, &all.low) && self.is_invariant(id, &all.high)).then_some(all)
    }

    /// Over one trip of the loop `id`. The trip's number is the only atom in the result that the loop changes.
    pub(crate) fn extent_of_trip(
        &mut self,
        id: LoopId,
        streams: &Streams,
        family: usize,
        ranges: &Ranges,
    ) -> Option<Extent> {
        let (first, end) = streams.span(family);
        let family = &streams.families[family];
        let mut extent = Extent { low: family.address.clone().plus(first), high: family.address.clone().plus(end) };
        for atom in family.address.atoms() {
            if !matches!(atom, Atom::Trip(_)) && !self.is_invariant_atom(id, atom) {
                let range = self.range_of_index(atom, ranges)?;
                extent = self.swept(id, &extent, atom, &range.low.into(), &range.high.into())?;
            }
        }
        let nest = self.nest;
        for inner in nest.outward(Some(family.home)).take_while(|&inner| inner != id) {
            let trip = Atom::Trip(inner);
            if extent.low.atoms().chain(extent.high.atoms()).any(|atom| atom == trip) {
                let last = self.most_passes(inner)?;
                extent = self.swept(id, &extent, trip, &0.into(), &last)?;
            }
        }
        let is_known = |atom: Atom| atom == Atom::Trip(id) || self.is_invariant_atom(id, atom);
        let are_known = extent.low.atoms().chain(extent.high.atoms()).all(is_known);
        are_known.then_some(extent)
    }

    /// What an extent covers while an atom goes from `first` up to `last`.
    fn swept(
        &mut self,
        id: LoopId,
        extent: &Extent,
        atom: Atom,
        first: &Polynomial,
        last: &Polynomial,
    ) -> Option<Extent> {
        let mut bound = |end: &Polynomial, is_high: bool| {
            let (rest, slope) = end.split(atom);
            if let Some(slope) = slope.as_constant() {
                return Some(if (slope > 0) == is_high { last } else { first }.clone().scaled(slope) + &rest);
            }
            let travel = slope.times(&(last.clone() - first));
            if !self.is_invariant(id, &travel) {
                return None;
            }
            let rise = self.derivations.positive_part(travel.clone());
            Some(if is_high { rise } else { travel - &rise } + &slope.times(first) + &rest)
        };
        let extent = Extent { low: bound(&extent.low, false)?, high: bound(&extent.high, true)? };
        (extent.low.is_small() && extent.high.is_small()).then_some(extent)
    }

    /// The number of a trip that the loop doesn't go beyond.
    fn most_passes(&mut self, id: LoopId) -> Option<Polynomial> {
        let nest = self.nest;
        let mut counts = nest[id].exits.iter().filter_map(|&exit| self.passes(id, exit));
        counts.find(|passes| passes.is_exact && passes.assumptions.is_empty()).map(|passes| passes.count)
    }

    fn range_of_index(&self, atom: Atom, ranges: &Ranges) -> Option<Range> {
        let (signed, bits, extension) = match atom {
            Atom::Value(value, extension) if !self.body[value].ty.is_pointer() => {
                (ranges.get(self.body, value), self.body[value].ty.bits() as u32, extension)
            }
            Atom::Derived(id) => match *self.derivations.get(id) {
                Derived::Wrapped { bits, extension, .. } => (Range::full(bits), bits, extension),
                _ => return None,
            },
            _ => return None,
        };
        let is_reread = extension == Extension::Zero && !signed.is_natural();
        let range = if is_reread { Range { low: 0, ..Range::full(bits + 1) } } else { signed };
        (range.bits() <= MAX_INDEX_BITS).then_some(range)
    }
}
