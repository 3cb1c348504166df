//! NumPy's `.npy` files, versions 1 to 3: a header that is a Python dictionary, and then the elements.

use super::array::{Array, Element, Order, little_endian};
use super::given::convert;
use lanec::dynamic::Lane;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_DIMENSIONS: usize = 64;
const BAD_HEADER: &str = "its header is damaged";

/// The text that follows a key of the header.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = header.split_once(key)?;
    Some(rest.split_once(':')?.1.trim_start())
}

fn shape(header: &str) -> Option<Vec<usize>> {
    let (list, _) = field(header, "shape")?.strip_prefix('(')?.split_once(')')?;
    let lengths = list.split(',').map(str::trim).filter(|len| !len.is_empty());
    let shape: Vec<_> = lengths.map(|len| len.trim_end_matches('L').parse().ok()).collect::<Option<_>>()?;
    (shape.len() <= MAX_DIMENSIONS).then_some(shape)
}

/// The element, and whether it is big-endian.
fn element(header: &str) -> Result<(Element, bool), String> {
    let description = field(header, "descr").ok_or(BAD_HEADER)?;
    let name = description.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next());
    let name = name.ok_or("it holds records, and only arrays of numbers are read")?;
    let element = match name.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1) {
        Some(("b", "1")) => Some(Element::BYTE),
        Some((kind, size)) => size.parse::<u8>().ok().and_then(|size| Element::of_kind(kind, u16::from(size) * 8)),
        None => None,
    };
    let element = element.ok_or_else(|| format!("its type is `{name}`, and only integers and floats are read"))?;
    Ok((element, name.starts_with('>')))
}

/// Where a Fortran-order file holds an element, given its index in C order.
fn fortran_position(shape: &[usize], mut index: usize) -> usize {
    shape.iter().rev().fold(0, |position, &len| {
        let coordinate = index % len;
        index /= len;
        position * len + coordinate
    })
}

pub fn read(file: &[u8], order: Order) -> Result<Array, String> {
    let (header_len, rest) = match file.strip_prefix(MAGIC).ok_or("it isn't a NumPy .npy file")? {
        [1, _, rest @ ..] => rest.split_at_checked(2),
        [2 | 3, _, rest @ ..] => rest.split_at_checked(4),
        _ => None,
    }
    .ok_or(BAD_HEADER)?;
    let (header, data) = rest.split_at_checked(little_endian(header_len) as usize).ok_or(BAD_HEADER)?;
    let header = String::from_utf8_lossy(header);
    let (element, is_big_endian) = element(&header)?;
    let is_fortran = field(&header, "fortran_order").ok_or(BAD_HEADER)?.starts_with("True");
    let mut array = Array::zeros(element, shape(&header).ok_or(BAD_HEADER)?, order)?;
    if data.len() != array.bytes.len() {
        return Err(format!("its header promises {} bytes of data, but it has {}", array.bytes.len(), data.len()));
    }
    let size = element.size();
    for index in 0..array.len() {
        let position = if is_fortran { fortran_position(&array.shape, index) } else { index };
        let bits = little_endian(&data[position * size..][..size]);
        array.set(index, if is_big_endian { bits.swap_bytes() >> (64 - 8 * size) } else { bits });
    }
    Ok(array)
}

pub fn write(array: &Array, is_fortran: bool) -> Result<Vec<u8>, String> {
    // NumPy lacks the type, and a float holds each of its values.
    if array.element.lane == Lane::BFloat {
        return write(&convert(array, Lane::Float, Element::holding(Lane::Float))?, is_fortran);
    }
    let size = array.element.size();
    let lengths: String = array.shape.iter().map(|len| format!("{len},")).collect();
    let mut header = format!(
        "{{'descr': '<{}{size}', 'fortran_order': {}, 'shape': ({lengths}), }}",
        array.element.kind(),
        if is_fortran { "True" } else { "False" },
    );
    // The data starts at a multiple of 64 bytes.
    let used = MAGIC.len() + 4 + header.len() + 1;
    header += &" ".repeat(used.next_multiple_of(64) - used);
    header.push('\n');
    let mut file = [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &array.bytes].concat();
    let start = file.len() - array.bytes.len();
    for index in 0..array.len() {
        let position = if is_fortran { fortran_position(&array.shape, index) } else { index };
        file[start + position * size..][..size].copy_from_slice(&array.get(index).to_le_bytes()[..size]);
    }
    Ok(file)
}
