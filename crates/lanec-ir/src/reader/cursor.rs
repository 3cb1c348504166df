//! Tokens. The grammar nearly always knows what comes next, so there is no token type: the reader asks for what it
//! expects, and the cursor always rests on the first byte of a token.

use crate::{Error, Position, Result};
use std::borrow::Cow;

const IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] =
            matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

/// The bytes that matter when brackets are skipped.
const STRUCTURAL: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] =
            matches!(byte as u8, b'(' | b')' | b'{' | b'}' | b'[' | b']' | b'!' | b'"' | b';' | b'/');
        byte += 1;
    }
    table
};

pub fn is_name_byte(byte: u8) -> bool {
    IN_NAME[usize::from(byte)]
}

/// What follows `%` or `@`. `%1` and `%"1"` differ.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, str>),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => crate::printer::Quoted(text).fmt(f),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a str,
    /// The start of the next token.
    pub at: usize,
    /// The end of the previous one.
    pub end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { text, at: 0, end: 0 };
        cursor.advance(text.len() - text.trim_start_matches('\u{feff}').len());
        cursor
    }

    #[inline]
    pub fn byte(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(self.at + offset).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(0)
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn position(&self) -> Position {
        Position(self.at as u32)
    }

    /// The text from `start` to the end of the last token.
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.end.max(start)]
    }

    /// Passes a token of this length, and the space after it.
    #[inline]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.end = self.at;
        loop {
            match self.peek() {
                b' ' | b'\n' | b'\t' | b'\r' => self.at += 1,
                b';' | b'/' if self.skip_comment() => {}
                _ => return,
            }
        }
    }

    fn skip_comment(&mut self) -> bool {
        let rest = &self.text[self.at..];
        let length = if rest.starts_with(';') {
            Some(rest.bytes().position(|byte| byte == b'\n' || byte == b'\r').unwrap_or(rest.len()))
        } else {
            rest.strip_prefix("/*").and_then(|inside| inside.find("*/")).map(|length| length + 4)
        };
        self.at += length.unwrap_or(0);
        length.is_some()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Error {
        self.expected(&format!("'{}'", byte as char))
    }

    /// The keyword, number or bare name that starts this far ahead. It is not consumed.
    #[inline]
    pub fn word_at(&self, offset: usize) -> &'a str {
        let mut end = offset;
        while is_name_byte(self.byte(end)) {
            end += 1;
        }
        self.text.get(self.at + offset..self.at + end).unwrap_or("")
    }

    #[inline]
    pub fn word(&self) -> &'a str {
        self.word_at(0)
    }

    #[inline]
    pub fn take_word(&mut self) -> &'a str {
        let word = self.word();
        self.advance(word.len());
        word
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found =
            self.text.as_bytes()[self.at..].starts_with(word.as_bytes()) && !is_name_byte(self.byte(word.len()));
        if found {
            self.advance(word.len());
        }
        found
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("'{word}'"))) }
    }

    /// Consumes the next word if `meaning` knows it.
    #[inline]
    pub fn eat_as<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.word();
        let found = meaning(word)?;
        self.advance(word.len());
        Some(found)
    }

    /// Passes a comma, unless metadata follows it.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            *self = ahead;
        }
        found
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let (mut length, mut value) = (0, 0u64);
        while self.byte(length).is_ascii_digit() {
            let next = value.checked_mul(10).and_then(|tens| tens.checked_add(u64::from(self.byte(length) - b'0')));
            let Some(next) = next else { return Err(self.error("this number is too large")) };
            (length, value) = (length + 1, next);
        }
        if length == 0 {
            return Err(self.expected("a number"));
        }
        self.advance(length);
        Ok(value)
    }

    pub fn small_number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let at = self.position();
        T::try_from(self.number()?).map_err(|_| Error::new(at, "this number is too large"))
    }

    /// What stands between a pair of quotes, with its escapes.
    pub fn raw_string(&mut self) -> Result<&'a str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = &self.text[self.at + 1..];
        let length = rest.find('"').ok_or_else(|| self.error("this string never ends"))?;
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        let at = self.position();
        let raw = self.raw_string()?;
        if !raw.contains('\\') {
            return Ok(raw.into());
        }
        String::from_utf8(unescape(raw)).map(Cow::Owned).map_err(|_| Error::new(at, "this name is not valid UTF-8"))
    }

    /// A name without a sigil, as a label has it.
    #[inline]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        let word = self.word();
        if word.is_empty() {
            return if self.peek() == b'"' { self.string().map(Name::Text) } else { Err(self.expected("a name")) };
        }
        if word.bytes().all(|byte| byte.is_ascii_digit()) {
            return self.small_number().map(Name::Number);
        }
        self.advance(word.len());
        Ok(Name::Text(word.into()))
    }

    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected(&format!("a name that starts with '{}'", sigil as char)));
        }
        self.at += 1;
        self.bare_name()
    }

    /// Passes one token of any kind.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.text[self.at..].chars().next() {
            None => return Err(self.expected("more")),
            Some('"') => drop(self.raw_string()?),
            Some('/') => return Err(self.error("this comment never ends")),
            Some(first) => self.advance(self.word().len().max(first.len_utf8())),
        }
        Ok(())
    }

    /// Passes a pair of brackets and all within. `visit` sees each `!` outside strings and comments.
    pub fn skip_brackets(&mut self, mut visit: impl FnMut(&Self)) -> Result<()> {
        let start = self.position();
        let mut depth = 0u32;
        if !matches!(self.peek(), b'(' | b'{' | b'[') {
            return Err(self.expected("'('"));
        }
        loop {
            let is_plain = |byte: &&u8| !STRUCTURAL[usize::from(**byte)];
            self.at += self.text.as_bytes()[self.at..].iter().take_while(is_plain).count();
            match self.peek() {
                b'(' | b'{' | b'[' => depth += 1,
                b')' | b'}' | b']' => depth -= 1,
                b'!' => visit(self),
                b'"' => {
                    self.raw_string()?;
                    continue;
                }
                _ if self.is_done() => return Err(Error::new(start, "this bracket is never closed")),
                _ if self.skip_comment() => continue,
                _ => return Err(self.error("this comment never ends")),
            }
            self.advance(1);
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// The text inside the parentheses that come next, if any do.
    pub fn parenthesized(&mut self) -> Result<Option<&'a str>> {
        if self.peek() != b'(' {
            return Ok(None);
        }
        let start = self.at;
        self.skip_brackets(|_| {})?;
        Ok(Some(&self.text[start + 1..self.end - 1]))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.position(), message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let found = match (self.word(), self.text[self.at..].chars().next()) {
            (_, None) => "the end of the file".into(),
            ("", Some(first)) if first.is_ascii_graphic() => format!("'{first}'"),
            // Pasted text brings no-break spaces and curly quotes, which look like the right thing.
            ("", Some(first)) => format!("the character U+{:04X}", first as u32),
            (word, _) => format!("'{word:.40}'"),
        };
        self.error(format!("expected {what}, found {found}"))
    }
}

/// The bytes that the inside of a string stands for.
pub fn unescape(raw: &str) -> Vec<u8> {
    let mut rest = raw.as_bytes();
    let mut bytes = Vec::with_capacity(raw.len());
    let digit = |byte: u8| (byte as char).to_digit(16).unwrap_or(0) as u8;
    loop {
        let (byte, length) = match *rest {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
