//! Arguments as they are written on the command line.

use super::array::{Array, Element, MAX_BYTES, Number, Order};
use super::npy;
use crate::files;
use lanec::dynamic::Lane;
use std::ffi::OsStr;
use std::path::Path;

const MAX_DEPTH: usize = 32;
const FORMS: &str = "write a number, a list such as [1,2] or [[1,2],[3,4]], zeros:4x4, random:4x4 or a .npy file";

#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Zeros,
    Random,
}

pub enum Contents<'a> {
    /// With no shape, it is as large as the function needs.
    Filled(Fill, Option<Vec<usize>>),
    Literal(&'a str),
    File(&'a Path),
}

pub struct Given<'a> {
    /// From a prefix such as `f32:`.
    pub element: Option<Element>,
    pub contents: Contents<'a>,
}

impl<'a> Given<'a> {
    /// `None` for `_`, which leaves an argument out.
    pub fn parse(word: &'a OsStr) -> Result<Option<Self>, String> {
        let Some(text) = word.to_str() else {
            return Ok(Some(Self { element: None, contents: Contents::File(word.as_ref()) }));
        };
        let typed = text.split_once(':').and_then(|(name, rest)| {
            let (kind, bits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
            Some((Some(Element::of_kind(kind, bits.parse().ok()?)?), rest))
        });
        let (element, text) = typed.unwrap_or((None, text));
        let (name, lengths) = text.split_once(':').map_or((text, None), |(name, lengths)| (name, Some(lengths)));
        let shape = || {
            let lengths = lengths.map(|list| list.splitn(MAX_DEPTH, 'x').map(str::parse).collect::<Result<_, _>>());
            lengths.transpose().map_err(|_| format!("`{text}` has no size such as {name}:16 or {name}:4x4"))
        };
        let contents = match name {
            _ if text.to_lowercase().ends_with(".npy") => Contents::File(Path::new(text)),
            "_" => return Ok(None),
            "zeros" => Contents::Filled(Fill::Zeros, shape()?),
            "random" => Contents::Filled(Fill::Random, shape()?),
            _ => Contents::Literal(text),
        };
        Ok(Some(Self { element, contents }))
    }
}

/// The bits of a number in a lane of this type.
fn encode(word: &str, lane: Lane) -> Result<u64, String> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let whole = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(|whole| sign * i128::from(whole)),
        None if word == "true" || word == "false" => Some((word == "true").into()),
        // As a float, `-0` has a sign.
        None => word.parse().ok().filter(|_| !lane.is_float()),
    };
    let float = if lane == Lane::Float { word.parse::<f32>().map(f64::from) } else { word.parse() };
    let number = whole.map(Number::Integer).or(float.ok().map(Number::Float));
    number.ok_or_else(|| format!("`{word}` isn't a number; {FORMS}"))?.encode(lane)
}

/// The shape of nested lists, and their numbers in order.
fn split(text: &str) -> Result<(Vec<usize>, Vec<&str>), String> {
    const UNEVEN: &str = "its rows differ in length or in depth";
    const UNBALANCED: &str = "its brackets don't make one list";
    let is_separator = |c: char| c == ',' || c.is_whitespace();
    let (mut shape, mut open, mut words) = (Vec::<Option<usize>>::new(), Vec::new(), Vec::new());
    let mut rest = text.trim();
    while !rest.is_empty() {
        if open.is_empty() && rest.len() < text.trim().len() {
            return Err(format!("{UNBALANCED}; {FORMS}"));
        }
        if let Some(count) = open.last_mut().filter(|_| !rest.starts_with(']')) {
            *count += 1;
        }
        if let Some(after) = rest.strip_prefix('[') {
            open.push(0);
            if open.len() > shape.len() && (!words.is_empty() || open.len() > MAX_DEPTH) {
                return Err(UNEVEN.into());
            }
            shape.resize(shape.len().max(open.len()), None);
            rest = after;
        } else if let Some(after) = rest.strip_prefix(']') {
            let count = open.pop().ok_or(UNBALANCED)?;
            if *shape[open.len()].get_or_insert(count) != count {
                return Err(UNEVEN.into());
            }
            rest = after;
        } else if open.len() == shape.len() {
            let word;
            (word, rest) = rest.split_at(rest.find(|c| is_separator(c) || c == '[' || c == ']').unwrap_or(rest.len()));
            words.push(word);
        } else {
            return Err(UNEVEN.into());
        }
        rest = rest.trim_start_matches(is_separator);
    }
    if !open.is_empty() || shape.is_empty() && words.is_empty() {
        return Err(format!("{UNBALANCED}; {FORMS}"));
    }
    Ok((shape.into_iter().flatten().collect(), words))
}

/// `lane` is the type whose range the numbers must be in, and `element` holds it.
pub fn literal(text: &str, lane: Lane, element: Element, order: Order) -> Result<Array, String> {
    let (shape, words) = split(text)?;
    let mut array = Array::zeros(element, shape, order)?;
    for (index, word) in words.into_iter().enumerate() {
        array.set(index, encode(word, lane)?);
    }
    Ok(array)
}

pub fn file(path: &Path, order: Order) -> Result<Array, String> {
    let bytes = files::read_limited(path.as_os_str(), MAX_BYTES as u64).map_err(|error| error.to_string());
    bytes.and_then(|bytes| npy::read(&bytes, order)).map_err(|why| format!("can't read `{}`: {why}", path.display()))
}

pub fn convert(array: &Array, lane: Lane, element: Element) -> Result<Array, String> {
    let mut converted = Array::zeros(element, array.shape.clone(), array.order)?;
    for index in 0..array.len() {
        converted.set(index, array.element.decode(array.get(index)).encode(lane)?);
    }
    Ok(converted)
}
