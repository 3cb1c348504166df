//! What a caller must know of a program: its arguments, the numbers that come with each call, and how it can fail.

use crate::poly::Symbol;
use crate::{DType, Extent};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    /// Every element is written, and none is read before that.
    Output,
    /// An input that is then overwritten.
    Update,
}

/// An array in the caller's memory. Its address is that of the element whose indices are all zero.
#[derive(Clone, Debug)]
pub struct Argument {
    pub role: Role,
    pub dtype: DType,
    pub shape: Vec<Extent>,
    /// In elements.
    pub strides: Vec<Extent>,
}

/// A number that comes with each call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Given {
    /// Never negative.
    Size(Box<str>),
    Stride,
}

/// What the sizes must meet before anything runs.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub not_negative: Extent,
    pub message: String,
    pub origin: u32,
}

/// Something that can go wrong at each index of a shape while the program runs.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub kind: FailureKind,
    pub shape: Vec<Extent>,
    pub origin: u32,
}

/// Why a call gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// A pivot is exactly zero.
    Singular,
    /// A Cholesky factorisation met a pivot that isn't positive.
    NotPositiveDefinite,
    /// The eigenvalues weren't found, as happens with a NaN or an infinity.
    NoConvergence,
    /// A gather's index is outside its axis.
    IndexOutOfBounds,
    /// An integer is raised to a negative power.
    NegativePower,
    /// The call's sizes don't suit an operation, for this reason. Nothing has run.
    Sizes(String),
    /// There is no memory for the temporaries. Nothing has run.
    OutOfMemory,
}

/// A call that failed. If it ran, it ran to its end, and only what depends on a failed element is meaningless.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// What went wrong.
    pub kind: FailureKind,
    /// The first place where it did: an index into the batch of matrices, or into the array of indices.
    pub index: Vec<usize>,
    /// What [`Graph::set_origin`](crate::Graph::set_origin) last said before the operation was added.
    pub origin: Option<u32>,
}

impl Failure {
    pub fn out_of_memory() -> Box<Self> {
        Box::new(Self { kind: FailureKind::OutOfMemory, index: Vec::new(), origin: None })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.index.is_empty() { String::new() } else { format!(" at {:?}", self.index) };
        match &self.kind {
            FailureKind::Singular => write!(f, "the matrix{at} is singular"),
            FailureKind::NotPositiveDefinite => write!(f, "the matrix{at} isn't positive definite"),
            FailureKind::NoConvergence => write!(f, "the eigenvalues of the matrix{at} don't converge"),
            FailureKind::IndexOutOfBounds => write!(f, "the index{at} is out of bounds"),
            FailureKind::NegativePower => write!(f, "the integer{at} is raised to a negative power"),
            FailureKind::Sizes(reason) => f.write_str(reason),
            FailureKind::OutOfMemory => f.write_str("there isn't enough memory for the temporaries"),
        }
    }
}

impl std::error::Error for Failure {}

/// A program's entry is `u64 kernel(u64 *table)`. The table holds each argument's address, each given number, and
/// the addresses of the workspace and of the scratch memory. The result goes to [`Interface::outcome`].
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub arguments: Vec<Argument>,
    pub given: Vec<Given>,
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) checks: Vec<Check>,
    /// For the temporaries whose sizes come with the call.
    pub(crate) scratch_bytes: Extent,
}

impl Interface {
    /// The entry's result is the least of all failures' codes: a check's number, above this many bits of index.
    pub(crate) const INDEX_BITS: u32 = 44;
    pub(crate) const SUCCESS: u64 = u64::MAX;

    /// Checks a call's numbers, and gives the bytes of scratch memory that it needs.
    #[inline]
    pub fn admit(&self, given: &[i64]) -> Result<usize, Box<Failure>> {
        let is_met = |requirement: &Requirement| requirement.not_negative.evaluate(given).is_some_and(|x| x >= 0);
        if let Some(unmet) = self.requirements.iter().find(|requirement| !is_met(requirement)) {
            return Err(self.unmet(unmet, given));
        }
        self.scratch_bytes.evaluate(given).and_then(|bytes| bytes.try_into().ok()).ok_or_else(Failure::out_of_memory)
    }

    #[cold]
    fn unmet(&self, requirement: &Requirement, given: &[i64]) -> Box<Failure> {
        let reason =
            requirement.message.clone() + &self.spell_sizes(std::slice::from_ref(&requirement.not_negative), given);
        Box::new(Failure { kind: FailureKind::Sizes(reason), index: Vec::new(), origin: Some(requirement.origin) })
    }

    #[inline]
    pub fn outcome(&self, code: u64, given: &[i64]) -> Result<(), Box<Failure>> {
        if code == Self::SUCCESS { Ok(()) } else { Err(self.failure(code, given)) }
    }

    #[cold]
    fn failure(&self, code: u64, given: &[i64]) -> Box<Failure> {
        let check = &self.checks[(code >> Self::INDEX_BITS) as usize];
        let mut flat = (code & ((1 << Self::INDEX_BITS) - 1)) as usize;
        let mut index = vec![0; check.shape.len()];
        for (position, extent) in index.iter_mut().zip(&check.shape).rev() {
            let extent = extent.evaluate(given).unwrap_or(1).max(1) as usize;
            *position = flat % extent;
            flat /= extent;
        }
        Box::new(Failure { kind: check.kind.clone(), index, origin: Some(check.origin) })
    }

    /// A size as the user would write it, such as `2 n + 1`.
    pub fn spell(&self, extent: &Extent) -> String {
        let mut text = String::new();
        for term in &extent.terms {
            text += if term.factor < 0 { " - " } else { " + " };
            let name = |symbol: &Symbol| match Extent::from(*symbol).as_given().map(|n| &self.given[n]) {
                Some(Given::Size(name)) => name.to_string(),
                _ => "stride".into(),
            };
            let factor = (term.factor.unsigned_abs() != 1).then(|| term.factor.unsigned_abs().to_string());
            text += &factor.into_iter().chain(term.symbols.iter().map(name)).collect::<Vec<_>>().join(" ");
        }
        match extent.constant {
            constant if text.is_empty() => return constant.to_string(),
            0 => {}
            constant => text += &format!(" {} {}", if constant < 0 { '-' } else { '+' }, constant.unsigned_abs()),
        }
        text.strip_prefix(" + ").unwrap_or(text.trim_start()).to_owned()
    }

    /// Such as `, where n is 3 and m is 2`, for the sizes that these mention.
    pub fn spell_sizes(&self, extents: &[Extent], given: &[i64]) -> String {
        let is_mentioned = |number: usize| extents.iter().any(|extent| extent.mentions(Symbol::Given(number as u32)));
        let value = |(number, kind): (usize, &Given)| match kind {
            Given::Size(name) if is_mentioned(number) => Some(format!("{name} is {}", given[number])),
            _ => None,
        };
        let values: Vec<_> = self.given.iter().enumerate().filter_map(value).collect();
        if values.is_empty() { String::new() } else { format!(", where {}", values.join(" and ")) }
    }

    /// A shape such as `(n, 3, 3)`.
    pub fn spell_shape(&self, shape: &[Extent]) -> String {
        format!("({})", shape.iter().map(|extent| self.spell(extent)).collect::<Vec<_>>().join(", "))
    }
}
