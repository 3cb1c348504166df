//! The comment lines that steer a case. One within a function's body holds for that function alone.

use crate::Platform;
use crate::data::Data;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    Has,
    Once,
    Lacks,
    Refused,
}

pub(crate) enum Directive {
    /// For the parameter of this name, or for all.
    Data(Option<String>, Data),
    /// The size of a pointer's buffer, which is otherwise found by trial.
    Bytes(Option<String>, usize),
    Targets(Vec<Platform>),
    Claim(Claim, Vec<Platform>, String),
}

/// Each directive, with the function in whose body it stands.
pub(crate) struct Directives(Vec<(Option<String>, Directive)>);

fn platforms<'a>(words: impl Iterator<Item = &'a str>) -> Result<Vec<Platform>, String> {
    Ok(words.map(Platform::group).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Words that are each a value for all parameters, or `name=value` for one.
fn settings(
    words: &str,
    make: impl Fn(Option<String>, &str) -> Result<Directive, String>,
) -> Result<Vec<Directive>, String> {
    let one = |word: &str| {
        word.split_once('=').map_or_else(|| make(None, word), |(name, word)| make(Some(name.into()), word))
    };
    words.split_whitespace().map(one).collect()
}

fn parse_line(head: &str, rest: &str) -> Result<Vec<Directive>, String> {
    let mut words = head.split_whitespace();
    let claim = match (words.next(), words.clone().count()) {
        (Some("data"), 0) => return settings(rest, |name, word| Ok(Directive::Data(name, word.parse()?))),
        (Some("bytes"), 0) => {
            let size = |word: &str| word.parse().map_err(|_| format!("`{word}` is no size"));
            return settings(rest, |name, word| Ok(Directive::Bytes(name, size(word)?)));
        }
        (Some("targets"), 0) => return Ok(vec![Directive::Targets(platforms(rest.split_whitespace())?)]),
        (Some("has"), 1..) => Claim::Has,
        (Some("once"), 1..) => Claim::Once,
        (Some("lacks"), 1..) => Claim::Lacks,
        (Some("refused"), 1..) => Claim::Refused,
        _ => return Ok(Vec::new()),
    };
    Ok(vec![Directive::Claim(claim, platforms(words)?, rest.into())])
}

impl Directives {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut all = Vec::new();
        let mut function = None;
        for line in text.lines().map(str::trim) {
            if let Some(header) = line.strip_prefix("define ") {
                function =
                    header.split(['@', '(']).nth(header[..header.find('@').unwrap_or(0)].matches('(').count() + 1);
            } else if line == "}" {
                function = None;
            } else if let Some((head, rest)) = line.strip_prefix(';').and_then(|comment| comment.split_once(':')) {
                let scope = function.map(|name: &str| name.trim_matches('"').to_owned());
                all.extend(parse_line(head, rest.trim())?.into_iter().map(|directive| (scope.clone(), directive)));
            }
        }
        Ok(Self(all))
    }

    /// Those that hold for a function, the last and nearest first.
    fn of<'a>(&'a self, function: &'a str) -> impl Iterator<Item = &'a Directive> {
        let within = move |scope| self.0.iter().rev().filter(move |(own, _)| own.as_deref() == scope);
        within(Some(function)).chain(within(None)).map(|(_, directive)| directive)
    }

    /// The data that is given for one parameter by name, or with `None` for all.
    pub fn data(&self, function: &str, parameter: Option<&str>) -> Option<Data> {
        self.of(function).find_map(|directive| match directive {
            Directive::Data(name, data) if name.as_deref() == parameter => Some(data.clone()),
            _ => None,
        })
    }

    pub fn bytes(&self, function: &str, parameter: Option<&str>) -> Option<usize> {
        self.of(function).find_map(|directive| match directive {
            Directive::Bytes(name, size) if name.as_deref() == parameter => Some(*size),
            _ => None,
        })
    }

    pub fn platforms(&self) -> &[Platform] {
        let listed = self.0.iter().find_map(|(_, directive)| match directive {
            Directive::Targets(platforms) => Some(&platforms[..]),
            _ => None,
        });
        listed.unwrap_or(&Platform::ALL)
    }

    /// Each claim about this platform, with its function and its text.
    pub fn claims(&self, platform: Platform) -> impl Iterator<Item = (Claim, Option<&str>, &str)> {
        self.0.iter().filter_map(move |(function, directive)| match directive {
            Directive::Claim(claim, on, text) if on.contains(&platform) => Some((*claim, function.as_deref(), &**text)),
            _ => None,
        })
    }
}
