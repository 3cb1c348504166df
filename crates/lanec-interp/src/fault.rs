//! Why a run stopped.

use lanec_ir::{Error, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The program has no defined meaning, as after an access out of bounds.
    Undefined,
    /// The program stopped itself.
    Trap,
    Limit,
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub at: Position,
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), at: Position::NONE }
    }

    pub(crate) fn undefined(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Undefined, message)
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Limit, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Unsupported, message)
    }

    pub(crate) fn cannot_run(what: impl std::fmt::Display) -> Self {
        Self::unsupported(format!("the interpreter can't run {what}"))
    }

    pub(crate) fn placed(self, at: Position) -> Self {
        Self { at, ..self }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(fault.at, fault.message)
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}
