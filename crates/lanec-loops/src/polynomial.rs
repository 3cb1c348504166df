//! Integers and addresses as polynomials in the trip numbers of loops and in values that aren't looked into.
//!
//! All arithmetic wraps at 64 bits. Equal polynomials have equal spellings, so a difference shows what cancels.

use crate::LoopId;
use lanec_ir::{Value, handle};
use smallvec::{SmallVec, smallvec};
use std::ops::{Add, Sub};

/// How a narrower integer becomes one of 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Extension {
    Sign,
    Zero,
}

handle!(
    /// An entry of an [`Evolution`](crate::Evolution)'s table of [`Derived`] quantities.
    DerivedId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// An integer or a pointer. One of 64 bits always has [`Extension::Sign`].
    Value(Value, Extension),
    Derived(DerivedId),
    /// How many trips the loop has finished since it was entered.
    Trip(LoopId),
}

/// A quantity that is made from polynomials, and isn't one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Derived {
    /// The low bits of a number, extended again.
    Wrapped { number: Polynomial, bits: u32, extension: Extension },
    /// How far `high` is above `low`, or zero. They are compared as signed numbers, or as unsigned ones.
    Gap { low: Polynomial, high: Polynomial, is_signed: bool },
    /// Unsigned, and rounded down.
    Quotient { number: Polynomial, divisor: u64 },
}

impl Derived {
    pub fn operands(&self) -> impl Iterator<Item = &Polynomial> {
        let (first, second) = match self {
            Self::Wrapped { number, .. } | Self::Quotient { number, .. } => (number, None),
            Self::Gap { low, high, .. } => (low, Some(high)),
        };
        std::iter::once(first).chain(second)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// In order, and never empty.
    pub factors: SmallVec<[Atom; 2]>,
    /// Never zero.
    pub scale: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial {
    /// In the order of their factors, which differ.
    terms: Vec<Term>,
    pub constant: i64,
}

impl From<i64> for Polynomial {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![Term { factors: smallvec![atom], scale: 1 }], constant: 0 }
    }
}

impl Polynomial {
    /// The sum of terms in any order, which may have no factor.
    fn sum(mut terms: Vec<Term>, mut constant: i64) -> Self {
        terms.sort_unstable_by(|left, right| left.factors.cmp(&right.factors));
        terms.dedup_by(|later, earlier| {
            let is_alike = later.factors == earlier.factors;
            if is_alike {
                earlier.scale = earlier.scale.wrapping_add(later.scale);
            }
            is_alike
        });
        if terms.first().is_some_and(|term| term.factors.is_empty()) {
            constant = constant.wrapping_add(terms.remove(0).scale);
        }
        terms.retain(|term| term.scale != 0);
        Self { terms, constant }
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Its own atoms, with repeats, and without those inside derived ones.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.terms.iter().flat_map(|term| term.factors.iter().copied())
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    /// Whether it is small enough to be worth more than an atom. This bounds the work on any one.
    pub(crate) fn is_small(&self) -> bool {
        self.terms.len() <= 16 && self.terms.iter().all(|term| term.factors.len() <= 4)
    }

    pub fn plus(mut self, number: i64) -> Self {
        self.constant = self.constant.wrapping_add(number);
        self
    }

    pub fn scaled(mut self, factor: i64) -> Self {
        self.terms.iter_mut().for_each(|term| term.scale = term.scale.wrapping_mul(factor));
        self.terms.retain(|term| term.scale != 0);
        Self { terms: self.terms, constant: self.constant.wrapping_mul(factor) }
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut terms = self.clone().scaled(other.constant).terms;
        terms.append(&mut other.clone().scaled(self.constant).terms);
        for left in &self.terms {
            for right in &other.terms {
                let mut factors = left.factors.clone();
                factors.extend_from_slice(&right.factors);
                factors.sort_unstable();
                terms.push(Term { factors, scale: left.scale.wrapping_mul(right.scale) });
            }
        }
        Self::sum(terms, self.constant.wrapping_mul(other.constant))
    }

    /// The quotient, if the divisor divides every coefficient.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        let exact = |number: i64| (number.checked_rem(divisor)? == 0).then(|| number / divisor);
        let terms = self.terms.iter().map(|term| Some(Term { scale: exact(term.scale)?, ..term.clone() }));
        Some(Self { terms: terms.collect::<Option<_>>()?, constant: exact(self.constant)? })
    }

    /// What is left once a whole multiple of the divisor has cancelled its leading term, or made a constant small.
    /// Nothing is left of a term that is a product of the divisor with other atoms.
    pub fn remainder(&self, divisor: &Self) -> Self {
        let is_product = |term: &Term| match (&divisor.terms[..], divisor.constant) {
            ([Term { scale, factors }], 0) if factors.len() == 1 && term.factors.len() > 1 => {
                term.factors.contains(&factors[0]) && term.scale.checked_rem(*scale) == Some(0)
            }
            _ => false,
        };
        let (own, unit) = match divisor.terms.first() {
            Some(lead) => {
                (self.terms.iter().find(|term| term.factors == lead.factors).map_or(0, |term| term.scale), lead.scale)
            }
            None => (self.constant, divisor.constant),
        };
        self.partition(is_product).1 - &divisor.clone().scaled(own.checked_div_euclid(unit).unwrap_or(0))
    }

    /// `(rest, slope)`, such that it is `rest + slope * atom`. The slope still has the atom if it was squared.
    pub fn split(&self, atom: Atom) -> (Self, Self) {
        let (mut slope, rest): (Vec<Term>, Vec<Term>) =
            self.terms.iter().cloned().partition(|term| term.factors.contains(&atom));
        for term in &mut slope {
            term.factors.remove(term.factors.partition_point(|&factor| factor < atom));
        }
        (Self { terms: rest, constant: self.constant }, Self::sum(slope, 0))
    }

    /// The terms that `is_kept` picks, and the others with the constant.
    pub fn partition(&self, is_kept: impl Fn(&Term) -> bool) -> (Self, Self) {
        let (kept, others) = self.terms.iter().cloned().partition(is_kept);
        (Self { terms: kept, constant: 0 }, Self { terms: others, constant: self.constant })
    }
}

impl Add<&Polynomial> for Polynomial {
    type Output = Self;

    fn add(mut self, other: &Self) -> Self {
        if other.terms.is_empty() {
            return self.plus(other.constant);
        }
        self.terms.extend_from_slice(&other.terms);
        Self::sum(self.terms, self.constant.wrapping_add(other.constant))
    }
}

impl Sub<&Polynomial> for Polynomial {
    type Output = Self;

    fn sub(self, other: &Self) -> Self {
        other.clone().scaled(-1) + &self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_expand_and_differences_cancel() {
        let trip = Atom::Trip(LoopId(0));
        let width = Polynomial::from(Atom::Value(Value(3), Extension::Sign));
        let row = Polynomial::from(trip).plus(1).times(&width);
        let above = Polynomial::from(trip).times(&width);
        assert_eq!(row.clone() - &above, width);
        assert_eq!(row.split(trip), (width.clone(), width.clone()));
        assert_eq!(row.clone().scaled(4).divided(4), Some(row.clone()));
        assert_eq!(row.clone().scaled(4).plus(2).divided(4), None);
        assert!((row.clone() - &row).is_zero());
    }
}
