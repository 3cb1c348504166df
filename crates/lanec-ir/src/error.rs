//! The one error type of every stage: a message and a place in the source.

/// A byte offset into the source text. IR that was built in memory has [`Position::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position(pub u32);

impl Position {
    pub const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub at: Position,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(at: Position, message: impl Into<String>) -> Self {
        Self { message: message.into(), at }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
