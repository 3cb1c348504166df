//! Comparisons that a transformation rests on, and that are tested at run time unless they can be decided now.

use crate::{Derivations, Polynomial};

/// `large >= small`, in 64 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub large: Polynomial,
    pub small: Polynomial,
    pub is_signed: bool,
}

impl Condition {
    pub fn unsigned(large: Polynomial, small: Polynomial) -> Self {
        Self { large, small, is_signed: false }
    }

    pub fn signed(large: Polynomial, small: Polynomial) -> Self {
        Self { large, small, is_signed: true }
    }

    /// That a stride, of either sign, is at least this long.
    pub fn spans(derivations: &mut Derivations, stride: &Polynomial, length: Polynomial) -> Self {
        let spare = [1, -1].into_iter().find_map(|sign| (stride.clone().scaled(sign) - &length).as_constant());
        match spare.filter(|_| stride.as_constant().is_none()) {
            Some(spare) => Self::signed(spare.into(), 0.into()),
            None => Self::signed(derivations.magnitude(stride), length),
        }
    }

    /// Its outcome, if that is the same on every run.
    pub fn outcome(&self) -> Option<bool> {
        match (self.large.as_constant(), self.small.as_constant()) {
            (Some(large), Some(small)) if self.is_signed => Some(large >= small),
            (Some(large), Some(small)) => Some(large as u64 >= small as u64),
            _ => (self.large == self.small).then_some(true),
        }
    }
}

/// Conditions that must all hold. None is there twice, and none is decided.
#[derive(Clone, Debug, Default)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    /// Gives whether it can hold at all.
    #[must_use]
    pub fn require(&mut self, condition: Condition) -> bool {
        if let Some(outcome) = condition.outcome() {
            return outcome;
        }
        if !self.0.contains(&condition) {
            self.0.push(condition);
        }
        true
    }

    pub fn extend(&mut self, others: &Self) {
        let fresh: Vec<Condition> = others.iter().filter(|other| !self.0.contains(other)).cloned().collect();
        self.0.extend(fresh);
    }
}

impl std::ops::Deref for Conditions {
    type Target = [Condition];

    fn deref(&self) -> &[Condition] {
        &self.0
    }
}
