//! Why a command stops early, and how that is shown.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    Error {
        message: String,
        /// A file's name with the line and column, or the program's name.
        origin: String,
        excerpt: Option<String>,
    },
    /// Nothing is wrong and nothing is left to do: help was shown, or the reader of the output has gone.
    Finished,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Error { message: message.into(), origin: "lanec".into(), excerpt: None }
    }

    /// An error about this file, with its place there.
    pub fn in_file(file: &str, error: &lanec::Error) -> Self {
        let origin = match error.span() {
            Some(span) => format!("{file}:{}:{}", span.line, span.column),
            None if error.kind() == lanec::ErrorKind::Target => "lanec".into(),
            None => file.into(),
        };
        Self::Error { message: error.message().into(), origin, excerpt: error.excerpt() }
    }

    pub fn advising(mut self, advice: &str) -> Self {
        if let Self::Error { message, .. } = &mut self {
            *message += &format!("; {advice}");
        }
        self
    }

    pub fn report(self) -> ExitCode {
        let Self::Error { message, origin, excerpt } = self else { return ExitCode::SUCCESS };
        let style = Style::of(&std::io::stderr());
        let lines = excerpt.map_or(String::new(), |excerpt| excerpt + "\n");
        let message = printable(&message);
        note(&format!("{}: {} {message}\n{lines}", style.bold(&printable(&origin)), style.red("error:")));
        ExitCode::FAILURE
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<lanec::Error> for Failure {
    fn from(error: lanec::Error) -> Self {
        Self::new(error.message())
    }
}

/// Keeps the control characters in the input's names away from the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub fn note(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn warn(message: &str) {
    note(&format!("lanec: {} {}\n", Style::of(&std::io::stderr()).yellow("warning:"), printable(message)));
}

/// Colours text for a terminal, and leaves it alone for anything else.
#[derive(Clone, Copy)]
pub struct Style {
    has_colour: bool,
}

impl Style {
    pub fn of(stream: &impl IsTerminal) -> Self {
        Self { has_colour: stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    fn paint(self, code: &str, text: &str) -> String {
        if self.has_colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }

    pub fn bold(self, text: &str) -> String {
        self.paint("1", text)
    }

    pub fn red(self, text: &str) -> String {
        self.paint("1;31", text)
    }

    pub fn yellow(self, text: &str) -> String {
        self.paint("1;33", text)
    }
}
