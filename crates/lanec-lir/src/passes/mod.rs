//! Clean-ups and loop work on legalised code.

use crate::Function;
use lanec_target::Target;

/// Rewrites a function into a faster one with the same meaning.
pub fn optimize(_function: &mut Function, _target: &Target) {}
