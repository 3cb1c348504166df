//! Calls, once a convention has been applied to them.

use crate::{Register, SymbolId, Ty};
use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub struct Call {
    /// `None` for an indirect call.
    pub callee: Option<SymbolId>,
    /// Each with the type that it is passed as. Stack arguments are stored beforehand.
    pub arguments: SmallVec<[(Register, Ty); 8]>,
    /// What `Op::Result` counts.
    pub results: SmallVec<[(Register, Ty); 4]>,
    /// What the callee gives back as it found it.
    pub preserved: Preserved,
    /// Present if an exception stops here. The call then returns all the same, and its last two results are the
    /// exception, which is null if there was none, and the selector.
    pub landing: Option<Box<Landing>>,
}

/// The registers that survive a call, each set as a bit for each register number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Preserved {
    pub ints: u32,
    pub vectors: u32,
    /// How much of each of those vector registers survives.
    pub vector_bytes: u8,
}

/// The exceptions that a landing pad wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Landing {
    pub is_cleanup: bool,
    pub clauses: Vec<Clause>,
}

/// Its numbers count [`Function::type_infos`](crate::Function::type_infos) from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
}
