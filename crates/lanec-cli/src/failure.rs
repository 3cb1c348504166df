//! Why a command stops early, and how that is shown.

use lanec_driver::Excerpt;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    Error {
        message: String,
        /// A file's name, or the program's.
        origin: String,
        excerpt: Option<Box<Excerpt>>,
    },
    /// Nothing is wrong and nothing is left to do: help was shown, or the reader of the output has gone.
    Finished,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Error { message: message.into(), origin: "lanec".into(), excerpt: None }
    }

    pub fn report(self) -> ExitCode {
        let Self::Error { message, mut origin, excerpt } = self else { return ExitCode::SUCCESS };
        let style = Style::of(&std::io::stderr());
        let mut lines = String::new();
        if let Some(excerpt) = excerpt {
            origin = format!("{origin}:{}:{}", excerpt.line, excerpt.column);
            lines = format!("{excerpt}\n");
        }
        let message = printable(&message);
        note(&format!("{}: {} {message}\n{lines}", style.bold(&origin), style.red("error:")));
        ExitCode::FAILURE
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::new(message)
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
