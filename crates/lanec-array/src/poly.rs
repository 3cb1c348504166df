//! Polynomials with whole coefficients: the one form of every size, stride, index and address.
//!
//! They are kept in a canonical form, so two that always agree are equal, and what cancels is gone.

use smallvec::{SmallVec, smallvec};
use std::ops::{Add, Mul, Sub};

/// A number that isn't known while compiling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Symbol {
    /// A size or a stride that comes with each call.
    Given(u32),
    /// The position along one axis of the node whose operation mentions it.
    Axis(u32),
    /// A loop's counter, or a gathered index.
    Variable(u32),
    /// A value of the function that is being written.
    Value(lanec_ir::Value),
    /// The number of a vector's lane.
    Lane,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    /// Sorted, and never empty.
    pub symbols: SmallVec<[Symbol; 2]>,
    /// Never zero.
    pub factor: i64,
}

/// A number, or a sum of products of the numbers that come with each call.
///
/// Arithmetic saturates, so that an absurd size stays absurd until it is refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Poly {
    pub(crate) constant: i64,
    /// Sorted by their symbols.
    pub(crate) terms: Vec<Term>,
}

impl Poly {
    pub const ZERO: Self = Self::new(0);
    pub const ONE: Self = Self::new(1);

    pub const fn new(constant: i64) -> Self {
        Self { constant, terms: Vec::new() }
    }

    /// Its value, if that is known while compiling.
    #[inline]
    pub fn fixed(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    #[inline]
    pub fn is(&self, value: i64) -> bool {
        self.fixed() == Some(value)
    }

    /// Its value in a call with these sizes and strides, unless that overflows.
    #[inline]
    pub fn evaluate(&self, given: &[i64]) -> Option<i64> {
        let mut sum = self.constant;
        for term in &self.terms {
            let mut product = term.factor;
            for symbol in &term.symbols {
                let Symbol::Given(number) = *symbol else { return None };
                product = product.checked_mul(*given.get(number as usize)?)?;
            }
            sum = sum.checked_add(product)?;
        }
        Some(sum)
    }

    /// Where just one of its numbers is still `unknown`, sets that so that it has this value, if a whole one does.
    pub fn solve(&self, value: i64, given: &mut [i64], unknown: i64) {
        let numbers =
            self.symbols().filter_map(|symbol| if let Symbol::Given(x) = symbol { Some(x as usize) } else { None });
        let mut open = numbers.filter(|&number| given[number] == unknown);
        let Some(number) = open.next().filter(|&first| open.all(|other| other == first)) else { return };
        let mut with = |guess: i64| {
            given[number] = guess;
            self.evaluate(given)
        };
        let found = (|| {
            let at_zero = with(0)?;
            let quotient = value.checked_sub(at_zero)?.checked_div(with(1)?.checked_sub(at_zero)?)?;
            // A square matrix has its size twice.
            [quotient, quotient.max(0).isqrt()].into_iter().find(|&guess| guess >= 0 && with(guess) == Some(value))
        })();
        given[number] = found.unwrap_or(unknown);
    }

    /// The number of the size or stride that this is, if it is nothing more.
    #[inline]
    pub fn as_given(&self) -> Option<usize> {
        match self.as_symbol()? {
            Symbol::Given(number) => Some(number as usize),
            _ => None,
        }
    }

    pub fn product<'a>(factors: impl IntoIterator<Item = &'a Self>) -> Self {
        factors.into_iter().fold(Self::ONE, |product, factor| &product * factor)
    }

    pub(crate) fn axis(axis: usize) -> Self {
        Symbol::Axis(axis as u32).into()
    }

    #[inline]
    pub(crate) fn as_symbol(&self) -> Option<Symbol> {
        match (self.constant, &self.terms[..]) {
            (0, [Term { symbols, factor: 1 }]) if symbols.len() == 1 => Some(symbols[0]),
            _ => None,
        }
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol> + '_ {
        self.terms.iter().flat_map(|term| term.symbols.iter().copied())
    }

    pub(crate) fn mentions(&self, symbol: Symbol) -> bool {
        self.symbols().any(|other| other == symbol)
    }

    /// How much it grows with a symbol that no term holds twice.
    pub(crate) fn step(&self, symbol: Symbol) -> Self {
        let mut step = Self::ZERO;
        for term in self.terms.iter().filter(|term| term.symbols.contains(&symbol)) {
            step.add_term(term.symbols.iter().copied().filter(|&other| other != symbol).collect(), term.factor);
        }
        step
    }

    /// Replaces each symbol for which `value` has something.
    pub(crate) fn substitute<'a>(&self, value: impl Fn(Symbol) -> Option<&'a Self>) -> Self {
        let mut sum = Self::new(self.constant);
        for term in &self.terms {
            match term.symbols[..] {
                _ if term.symbols.iter().all(|&symbol| value(symbol).is_none()) => {
                    sum.add_term(term.symbols.clone(), term.factor);
                }
                [only] => sum.add_multiple(value(only).expect("it is replaced"), term.factor),
                _ => {
                    let factors = term.symbols.iter().map(|&symbol| value(symbol).cloned().unwrap_or(symbol.into()));
                    sum.add_multiple(&factors.fold(Self::ONE, |product, factor| &product * &factor), term.factor);
                }
            }
        }
        sum
    }

    /// Replaces each axis with the position along it.
    pub(crate) fn at(&self, index: &[Self]) -> Self {
        self.substitute(|symbol| if let Symbol::Axis(axis) = symbol { Some(&index[axis as usize]) } else { None })
    }

    /// The sum of each position times its stride.
    pub(crate) fn dot(index: &[Self], strides: &[Self]) -> Self {
        let mut sum = Self::ZERO;
        for (position, stride) in index.iter().zip(strides) {
            match stride.fixed() {
                Some(stride) => sum.add_multiple(position, stride),
                None => sum.add_multiple(&(position * stride), 1),
            }
        }
        sum
    }

    fn add_multiple(&mut self, other: &Self, factor: i64) {
        self.constant = self.constant.saturating_add(other.constant.saturating_mul(factor));
        for term in &other.terms {
            self.add_term(term.symbols.clone(), term.factor.saturating_mul(factor));
        }
    }

    fn add_term(&mut self, symbols: SmallVec<[Symbol; 2]>, factor: i64) {
        if symbols.is_empty() || factor == 0 {
            self.constant = self.constant.saturating_add(factor);
            return;
        }
        match self.terms.binary_search_by(|term| term.symbols.cmp(&symbols)) {
            Ok(found) if self.terms[found].factor == factor.wrapping_neg() => drop(self.terms.remove(found)),
            Ok(found) => self.terms[found].factor = self.terms[found].factor.saturating_add(factor),
            Err(place) => self.terms.insert(place, Term { symbols, factor }),
        }
    }
}

impl From<Symbol> for Poly {
    fn from(symbol: Symbol) -> Self {
        Self { constant: 0, terms: vec![Term { symbols: smallvec![symbol], factor: 1 }] }
    }
}

impl From<usize> for Poly {
    fn from(size: usize) -> Self {
        Self::new(size.try_into().unwrap_or(i64::MAX))
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        let mut sum = self.clone();
        sum.add_multiple(other, 1);
        sum
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        let mut difference = self.clone();
        difference.add_multiple(other, -1);
        difference
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        let mut product = other * self.constant;
        for left in &self.terms {
            product.add_term(left.symbols.clone(), left.factor.saturating_mul(other.constant));
            for right in &other.terms {
                let mut symbols: SmallVec<_> = left.symbols.iter().chain(&right.symbols).copied().collect();
                symbols.sort_unstable();
                product.add_term(symbols, left.factor.saturating_mul(right.factor));
            }
        }
        product
    }
}

impl Add<i64> for &Poly {
    type Output = Poly;

    fn add(self, number: i64) -> Poly {
        Poly { constant: self.constant.saturating_add(number), terms: self.terms.clone() }
    }
}

impl Mul<i64> for &Poly {
    type Output = Poly;

    fn mul(self, number: i64) -> Poly {
        let mut product = Poly::ZERO;
        product.add_multiple(self, number);
        product
    }
}

/// The strides of an array with no gaps, whose last axis varies fastest.
pub(crate) fn row_major(shape: &[Poly]) -> Vec<Poly> {
    (0..shape.len()).map(|axis| Poly::product(&shape[axis + 1..])).collect()
}
