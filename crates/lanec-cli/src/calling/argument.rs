//! Pairs the words of a command line with a function's parameters, and makes an array from each.

use super::array::{Array, Element, Order};
use super::given::{self, Contents, Fill, Given};
use crate::arguments::split_pair;
use crate::failure::{Result, warn};
use lanec::dynamic::{Entry, Kind, Lane, Param};
use std::ffi::OsString;
use std::path::Path;

/// A parameter with its word, while its array is made.
pub struct Argument<'a> {
    pub param: &'a Param,
    /// The bytes that a buffer needs, as far as that is known.
    pub extent: usize,
    given: Given<'a>,
    order: Order,
    seed: u64,
}

/// The shape in which `len` elements are shown: as one matrix, as several, or as a list.
pub fn arrange(len: usize, matrix: Option<(usize, usize)>) -> Vec<usize> {
    match matrix {
        Some((rows, columns)) if len == rows * columns => vec![rows, columns],
        Some((rows, columns)) if len > 0 && len.is_multiple_of(rows * columns) => {
            vec![len / (rows * columns), rows, columns]
        }
        _ => vec![len],
    }
}

impl Argument<'_> {
    fn is_pointer(&self) -> bool {
        self.param.kind() == Kind::Pointer
    }

    /// Whether only a run can show how large its buffer must be.
    pub fn needs_trial(&self) -> bool {
        self.is_pointer() && self.param.is_open_ended() && matches!(self.given.contents, Contents::Filled(_, None))
    }

    /// The type whose range the numbers must be in, and the element that holds them.
    fn element(&self) -> Option<(Lane, Element)> {
        let own = self.param.lane();
        match self.given.element {
            Some(element) if self.is_pointer() || own == Some(element.lane) => Some((element.lane, element)),
            _ => own.map(|lane| (lane, Element::holding(lane))),
        }
    }

    fn fitting_shape(&self, element: Element) -> Vec<usize> {
        match self.param.kind() {
            Kind::Pointer => {
                let len = self.extent.div_ceil(element.size());
                // With a stride, the last column's padding is never reached.
                let whole = self.param.matrix().map(|(rows, columns)| rows.saturating_mul(columns));
                vec![len.max(whole.filter(|&whole| whole / 2 <= len).unwrap_or(0))]
            }
            Kind::Vector(_, lanes) => vec![lanes],
            Kind::Number(_) => Vec::new(),
        }
    }

    fn file(&self, path: &Path) -> std::result::Result<Array, String> {
        let array = given::file(path, self.order)?;
        let Some((lane, element)) = self.element().filter(|&(lane, _)| lane != array.element.lane) else {
            return Ok(array);
        };
        if self.given.element.is_none() {
            let (from, to) = (array.element.name(), element.name());
            warn(&format!("`{}` holds {from}, which is converted to {to} for %{}", path.display(), self.param.name()));
        }
        given::convert(&array, lane, element)
    }

    fn as_given(&self) -> std::result::Result<Array, String> {
        match &self.given.contents {
            Contents::Filled(fill, shape) => {
                let element = self.element().map_or(Element::BYTE, |(_, element)| element);
                let shape = shape.clone().unwrap_or_else(|| self.fitting_shape(element));
                let mut array = Array::zeros(element, shape, self.order)?;
                if *fill == Fill::Random {
                    array.fill_at_random(self.seed);
                }
                Ok(array)
            }
            Contents::Literal(text) => {
                let (lane, element) = self.element().ok_or("its element type is unclear; give one, as in f32:[1,2]")?;
                given::literal(text, lane, element, self.order)
            }
            Contents::File(path) => self.file(path),
        }
    }

    pub fn array(&self) -> std::result::Result<Array, String> {
        let mut array = self.as_given()?;
        let is_row_major = self.order == Order::RowMajor;
        if let [.., rows, columns] = array.shape[..] {
            self.param.check_matrix((rows, columns), is_row_major).map_err(|error| error.to_string())?;
        }
        if let Some((_, lanes)) = self.param.kind().numbers().filter(|&(_, lanes)| lanes != array.len()) {
            return Err(format!("it takes {lanes} numbers, not {}", array.len()));
        }
        if self.is_pointer() && array.shape.is_empty() && matches!(self.given.contents, Contents::Literal(_)) {
            return Err(
                "a pointer takes a buffer, such as [1,2], zeros:4x4 or a .npy file, or _ for one that fits".into()
            );
        }
        if let [len] = array.shape[..] {
            // Column-major matrices read as their transposes in the other order.
            let shown = |(rows, columns)| if is_row_major { (columns, rows) } else { (rows, columns) };
            array.shape = arrange(len, self.param.matrix().map(shown));
        }
        Ok(array)
    }
}

/// Pairs each parameter with its word: `NAME=VALUE` by name, and the others in order. `fill` is for those left out.
pub fn bind<'a>(entry: &'a Entry, words: &'a [OsString], order: Order, fill: Fill) -> Result<Vec<Argument<'a>>> {
    let params = entry.params();
    let mut named = vec![None; params.len()];
    let mut unnamed = Vec::new();
    for word in words {
        let Some((key, value)) = split_pair(word).filter(|_| !Path::new(word).exists()) else {
            unnamed.push(word.as_os_str());
            continue;
        };
        let index = params.iter().position(|param| param.name() == key.trim_start_matches('%'));
        let index = index.ok_or_else(|| format!("there is no parameter `{key}`: {entry}"))?;
        if named[index].replace(value).is_some() {
            return Err(format!("the parameter `{key}` is given twice").into());
        }
    }

    let mut unnamed = unnamed.into_iter();
    let mut arguments = Vec::new();
    for (index, param) in params.iter().enumerate() {
        let name = param.name();
        let given = named[index].or_else(|| unnamed.next()).map(Given::parse).transpose();
        let can_be_filled = match param.kind() {
            Kind::Pointer => true,
            Kind::Vector(..) => fill == Fill::Random,
            Kind::Number(lane) => fill == Fill::Random && lane.is_float(),
        };
        let given = match given.map_err(|why| format!("in the argument for %{name}: {why}"))?.flatten() {
            Some(given) => given,
            None if can_be_filled => Given { element: None, contents: Contents::Filled(fill, None) },
            None => return Err(format!("%{name} needs a value, given in order or as {name}=VALUE: {entry}").into()),
        };
        let order = if param.kind() == Kind::Pointer { order } else { Order::ColumnMajor };
        arguments.push(Argument { param, extent: param.extent(), given, order, seed: index as u64 + 1 });
    }
    match unnamed.next() {
        Some(extra) => Err(format!("`{}` is one argument too many: {entry}", extra.display()).into()),
        None => Ok(arguments),
    }
}
