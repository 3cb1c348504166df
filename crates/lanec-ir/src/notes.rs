//! What an instruction carries beside its operation and operands.

use crate::{Signature, Value};

/// `#dbg_value(...)` or the like. It is no use of its values: one that has been deleted is printed as `poison`.
#[derive(Clone, Debug, PartialEq)]
pub struct DebugRecord {
    /// Its text, with [`Other::VALUE`](crate::Other::VALUE) in place of each value.
    pub template: String,
    pub values: Vec<Value>,
}

/// How a call was written.
#[derive(Clone, Debug, PartialEq)]
pub struct CallSite {
    pub signature: Signature,
    /// `tail`, `musttail` or `notail`.
    pub tail: Option<&'static str>,
}

/// The parts of an instruction that most passes never look at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    pub name: Option<Box<str>>,
    /// Attachments as kind and node, such as `dbg` and `!7`.
    pub metadata: Vec<(Box<str>, Box<str>)>,
    /// An intrinsic has one only if its call has attributes or `tail`.
    pub call: Option<Box<CallSite>>,
    /// The records that stand before the instruction.
    pub records: Vec<DebugRecord>,
    /// The template of an `llvm.assume`'s operand bundles, whose values follow the condition in its arguments.
    pub bundles: Option<Box<str>>,
    /// A masked access was written as before LLVM 22, and is printed that way.
    pub had_alignment_argument: bool,
    /// The full name of an intrinsic that LLVM has renamed, as it was written.
    pub spelling: Option<Box<str>>,
}
