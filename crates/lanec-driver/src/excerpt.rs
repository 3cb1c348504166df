//! An error's place in its source, as people read it.

use lanec_ir::Position;
use std::fmt;
use std::ops::Range;

/// A longer line is cut to this many characters on each side of the place.
const CONTEXT_CHARS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// Counted from one.
    pub line: usize,
    /// Counted from one, in characters.
    pub column: usize,
    /// The bytes of the token at the place.
    pub bytes: Range<usize>,
    before: String,
    token: String,
    after: String,
}

/// Keeps a file's control characters away from the terminal.
fn printable(text: impl Iterator<Item = char>) -> String {
    text.map(|c| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

impl Excerpt {
    /// `None` for an error with no place in this source.
    pub fn new(source: &str, at: Position) -> Option<Self> {
        let start = at.0 as usize;
        let (head, tail) = source.split_at_checked(start)?;
        let before = head.rsplit('\n').next()?.trim_start_matches('\u{feff}');
        let rest = tail.split(['\n', '\r']).next()?;
        let is_in_word = |c: char| c.is_alphanumeric() || "%@!#$._-".contains(c);
        let word_len = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
        let len = word_len.max(rest.chars().next().map_or(0, char::len_utf8));
        let column = before.chars().count() + 1;
        let ellipsis = |is_cut: bool| if is_cut { "..." } else { "" };
        let skipped = (column - 1).saturating_sub(CONTEXT_CHARS);
        let is_cut_after = rest[len..].chars().nth(CONTEXT_CHARS).is_some();
        Some(Self {
            line: head.bytes().filter(|&byte| byte == b'\n').count() + 1,
            column,
            bytes: start..start + len,
            before: printable(ellipsis(skipped > 0).chars().chain(before.chars().skip(skipped))),
            token: printable(rest[..len].chars().take(CONTEXT_CHARS)),
            after: printable(rest[len..].chars().take(CONTEXT_CHARS).chain(ellipsis(is_cut_after).chars())),
        })
    }
}

/// The line, and under it a mark at the place.
impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { before, token, after, .. } = self;
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        write!(f, "{before}{token}{after}\n{indent}^{}", "~".repeat(token.chars().count().saturating_sub(1)))
    }
}

/// Finds the lines of many places in one source.
pub struct Lines {
    ends: Vec<usize>,
}

impl Lines {
    pub fn new(source: &str) -> Self {
        Self { ends: source.match_indices('\n').map(|(end, _)| end).collect() }
    }

    /// Counted from one.
    pub fn of(&self, at: Position) -> Option<usize> {
        (at != Position::NONE).then(|| self.ends.partition_point(|&end| end < at.0 as usize) + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_stands_under_the_token() {
        let source = "; é\r\n\t%é = frob i32\r\n";
        let excerpt = Excerpt::new(source, Position(source.find("frob").unwrap() as u32)).unwrap();
        assert_eq!((excerpt.line, excerpt.column, &source[excerpt.bytes.clone()]), (2, 7, "frob"));
        assert_eq!(excerpt.to_string(), "\t%é = frob i32\n\t     ^~~~");
        assert_eq!(Excerpt::new(source, Position::NONE), None);
    }

    #[test]
    fn a_long_line_is_cut() {
        let excerpt = Excerpt::new(&"a ".repeat(50_000), Position(40_000)).unwrap();
        assert_eq!(excerpt.column, 40_001);
        assert!(excerpt.to_string().len() < 400);
    }
}
