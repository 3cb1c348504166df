//! What a check can find.

use lanec_driver::Excerpt;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FailureKind {
    /// The program doesn't verify, or has no defined meaning.
    Invalid,
    /// The program leaves nothing to compare.
    Vacuous,
    Refused,
    Panicked,
    /// The code faulted, hung or broke the calling convention.
    Crashed,
    Wrong,
    /// The assembly or the refusal isn't what the case expects.
    Unexpected,
    /// An outside program is missing or failed.
    Tool,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl FailureKind {
    pub(crate) fn because(self, message: impl fmt::Display) -> Failure {
        Failure { kind: self, message: message.to_string() }
    }

    pub(crate) fn at(self, text: &str, error: lanec_ir::Error) -> Failure {
        match Excerpt::new(text, error.at) {
            Some(excerpt) => self.because(format_args!("{error}\nline {}:\n{excerpt}", excerpt.line)),
            None => self.because(error),
        }
    }
}

impl Failure {
    /// What failures with one cause are likely to share.
    pub fn signature(&self) -> String {
        let line = self.message.lines().next().unwrap_or_default();
        let detail: String = match self.kind {
            FailureKind::Wrong | FailureKind::Crashed => String::new(),
            FailureKind::Panicked => line.split(' ').take(2).collect::<Vec<_>>().join(" "),
            _ => line.chars().filter(|c| !c.is_ascii_digit()).take(60).collect(),
        };
        format!("{:?} {detail}", self.kind)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            FailureKind::Invalid | FailureKind::Vacuous => "invalid case",
            FailureKind::Refused => "refused",
            FailureKind::Panicked => "panicked",
            FailureKind::Crashed => "crashed",
            FailureKind::Wrong => "wrong result",
            FailureKind::Unexpected => "not as expected",
            FailureKind::Tool => "a tool failed",
        };
        write!(f, "{kind}: {}", self.message)
    }
}

impl std::error::Error for Failure {}
