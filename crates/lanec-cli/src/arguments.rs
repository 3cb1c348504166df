//! Command lines in LLVM's style: an option takes one dash or two, and its value follows `=` or a space.
//!
//! The usual libraries read `-mcpu=native` as a run of one-letter options, so they can't stand in for this.

use crate::failure::{Failure, Result};
use crate::files;
use std::ffi::{OsStr, OsString};

/// An option's spelling, with `=VALUE` if it takes one or `[=BOOL]` if it is a switch, and its line of help. One
/// with no help isn't listed.
pub type Flag = (&'static str, &'static str);

pub struct Command<'a> {
    pub name: &'static str,
    /// The help that comes before the options.
    pub about: &'static str,
    pub flags: &'a [&'a [Flag]],
    pub examples: &'static str,
}

pub struct Arguments {
    pub positional: Vec<OsString>,
    options: Vec<(&'static str, OsString)>,
}

pub fn name_of(spelling: &str) -> &str {
    spelling.trim_start_matches('-').split(['=', ' ', '[']).next().unwrap_or_default()
}

/// `NAME=VALUE` as its two parts. The value may be a path, and so needn't be text.
#[allow(unsafe_code)]
pub fn split_pair(word: &OsStr) -> Option<(&str, &OsStr)> {
    let bytes = word.as_encoded_bytes();
    let equals = bytes.iter().position(|&byte| byte == b'=')?;
    // SAFETY: the encoding may be split right after any text, and `=` is text.
    Some((str::from_utf8(&bytes[..equals]).ok()?, unsafe { OsStr::from_encoded_bytes_unchecked(&bytes[equals + 1..]) }))
}

fn is_option(word: &[u8]) -> bool {
    let is_number = || str::from_utf8(word).is_ok_and(|text| text.parse::<f64>().is_ok() || text.starts_with("-0x"));
    word.len() > 1 && word[0] == b'-' && !is_number()
}

impl Command<'_> {
    fn all_flags(&self) -> impl Iterator<Item = &Flag> {
        self.flags.iter().copied().flatten()
    }

    fn help(&self) -> String {
        let listed = || self.all_flags().filter(|(_, help)| !help.is_empty());
        let width = listed().map(|(spelling, _)| spelling.len()).max().unwrap_or(0);
        let options: String = listed().map(|(spelling, help)| format!("  {spelling:width$}  {help}\n")).collect();
        format!("{}\nOptions:\n{options}\nExamples:\n{}", self.about, self.examples)
    }

    pub fn parse(&self, words: Vec<OsString>) -> Result<Arguments> {
        let mut arguments = Arguments { positional: Vec::new(), options: Vec::new() };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.positional.extend(words.by_ref());
                break;
            }
            if !is_option(word.as_encoded_bytes()) {
                arguments.positional.push(word);
                continue;
            }
            let whole = word.to_string_lossy();
            let (written, value) = split_pair(&word).map_or((&*whole, None), |(name, value)| (name, Some(value)));
            let name = written.trim_start_matches('-');
            let Some((spelling, _)) = self.all_flags().find(|(spelling, _)| name_of(spelling) == name) else {
                match name {
                    "h" | "help" => files::print(&self.help())?,
                    "version" => files::print(crate::VERSION)?,
                    _ => return Err(format!("unknown option `{written}` (see `lanec {} --help`)", self.name).into()),
                }
                return Err(Failure::Finished);
            };
            let value = match (spelling.contains(['=', ' ']), value) {
                (true, Some(value)) => value.to_owned(),
                (true, None) if spelling.ends_with(']') => "true".into(),
                (true, None) => words.next().ok_or_else(|| format!("`{written}` needs a value, as in {spelling}"))?,
                (false, None) => OsString::new(),
                (false, Some(_)) => return Err(format!("`{written}` takes no value").into()),
            };
            arguments.options.push((name_of(spelling), value));
        }
        Ok(arguments)
    }
}

impl Arguments {
    /// The value of each use of an option, in order.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.options.iter().filter(move |(known, _)| *known == name).map(|(_, value)| value.as_os_str())
    }

    /// The options that were given, in order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.options.iter().map(|&(name, _)| name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// The last use of an option wins.
    pub fn value(&self, name: &str) -> Option<&OsStr> {
        self.all(name).last()
    }

    pub fn text(&self, name: &str) -> Result<Option<&str>> {
        let text = self.value(name).map(|value| value.to_str().ok_or_else(|| format!("`-{name}` isn't UTF-8 text")));
        Ok(text.transpose()?)
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &str| text.parse().map_err(|_| format!("`--{name}` takes a number, not `{text}`"));
        Ok(self.text(name)?.map(parse).transpose()?)
    }

    pub fn switch(&self, name: &str, default: bool) -> Result<bool> {
        match self.text(name)? {
            None => Ok(default),
            Some("true" | "True" | "TRUE" | "1") => Ok(true),
            Some("false" | "False" | "FALSE" | "0") => Ok(false),
            Some(other) => Err(format!("`-{name}` takes true or false, not `{other}`").into()),
        }
    }

    /// All uses of an option, as one list with commas.
    pub fn list(&self, name: &str) -> String {
        self.all(name).map(OsStr::to_string_lossy).collect::<Vec<_>>().join(",")
    }

    /// The input file, for a command that takes nothing else. With none it is standard input.
    pub fn only_file(&self) -> Result<&OsStr> {
        match &self.positional[..] {
            [] => Ok(OsStr::new("-")),
            [file] => Ok(file),
            [first, second, ..] => {
                Err(format!("only one input file is taken, not `{}` and `{}`", first.display(), second.display())
                    .into())
            }
        }
    }
}
