//! What is known about a parameter, and the checks of an argument against it.

use super::{Kind, Lane};
use crate::usage::Usage;
use crate::{Error, ErrorKind, Result};

/// A parameter, with what the function does with it. An opaque pointer or a flat vector doesn't say that itself.
#[derive(Clone, Debug)]
pub struct Param {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) usage: Usage,
}

impl Param {
    /// Without `%`. A parameter with no name has its number, counted from zero.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it is passed.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The type of its numbers. For a pointer, that is what is loaded and stored through it, if that is clear.
    pub fn lane(&self) -> Option<Lane> {
        self.kind.numbers().map(|(lane, _)| lane).or_else(|| Lane::of(self.usage.element?))
    }

    /// The rows and columns of the matrix that a vector is, or of the first that a buffer holds. Where a buffer is read
    /// with a stride, that stands for the rows.
    pub fn matrix(&self) -> Option<(usize, usize)> {
        self.usage.matrices.first().map(|matrix| matrix.shape)
    }

    /// Whether the function is known to write the buffer.
    pub fn is_written(&self) -> bool {
        self.usage.is_written
    }

    /// Whether it is certain that the function doesn't write the buffer.
    pub fn is_read_only(&self) -> bool {
        self.usage.is_read_only
    }

    /// Whether the function promises that no other pointer reaches what it writes through this one, and the reverse.
    pub fn is_noalias(&self) -> bool {
        self.usage.is_noalias
    }

    /// The end of the buffer's last access at a constant offset, in bytes.
    pub fn extent(&self) -> usize {
        self.usage.extent as usize
    }

    /// Whether other accesses may reach past [`Param::extent`].
    pub fn is_open_ended(&self) -> bool {
        self.usage.is_open_ended
    }

    /// The largest alignment that the function claims for the buffer.
    pub fn align(&self) -> usize {
        self.usage.align as usize
    }

    /// Refuses a matrix that the function would read as one of another shape, and so scramble.
    ///
    /// A row-major matrix lies in memory as its transpose does, and the function sees that transpose.
    pub fn check_matrix(&self, (rows, columns): (usize, usize), is_row_major: bool) -> Result<()> {
        let Some(first) = self.matrix() else { return Ok(()) };
        let in_memory = |(rows, columns)| if is_row_major { (columns, rows) } else { (rows, columns) };
        if self.usage.takes_matrix(in_memory((rows, columns))) {
            return Ok(());
        }
        let (own_rows, own_columns) = in_memory(first);
        let message = format!("it is {rows}x{columns}, but the function takes it as {own_rows}x{own_columns}");
        Err(Error::new(ErrorKind::Call, message))
    }
}

/// A function's result, or one member of a result that is a struct or an array.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Part {
    /// Never [`Kind::Pointer`].
    pub kind: Kind,
    /// The rows and columns of the matrix that it is, if it is one.
    pub matrix: Option<(usize, usize)>,
}
