//! Numbers as they lie in memory, with the shape in which they are shown.

use half::{bf16, f16};
use lanec::dynamic::Lane;

pub const MAX_BYTES: usize = 1 << 30;

/// A longer dimension is shown by its ends.
const SHOWN: usize = 32;
const SHOWN_AT_EACH_END: usize = 4;

/// An integer of 8, 16, 32 or 64 bits, or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub lane: Lane,
    pub is_unsigned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The bits of the nearest float, if the lane is one.
fn float_bits(lane: Lane, number: f64) -> Option<u64> {
    match lane {
        Lane::Half => Some(f16::from_f64_const(number).to_bits().into()),
        Lane::BFloat => Some(bf16::from_f64(number).to_bits().into()),
        Lane::Float => Some((number as f32).to_bits().into()),
        Lane::Double => Some(number.to_bits()),
        Lane::Int(_) | Lane::Address => None,
    }
}

impl Element {
    pub const BYTE: Self = Self { lane: Lane::Int(8), is_unsigned: true };

    /// The narrowest that holds a lane of this type.
    pub fn holding(lane: Lane) -> Self {
        let is_unsigned = matches!(lane, Lane::Int(1) | Lane::Address);
        Self { lane: if lane.is_float() { lane } else { Lane::Int(8 * lane.size() as u16) }, is_unsigned }
    }

    /// `kind` is `f`, `bf`, `i` or `u`.
    pub fn of_kind(kind: &str, bits: u16) -> Option<Self> {
        let lane = match (kind, bits) {
            ("f", 16) => Lane::Half,
            ("bf", 16) => Lane::BFloat,
            ("f", 32) => Lane::Float,
            ("f", 64) => Lane::Double,
            ("i" | "u", 8 | 16 | 32 | 64) => Lane::Int(bits),
            _ => return None,
        };
        Some(Self { lane, is_unsigned: kind == "u" })
    }

    pub fn kind(self) -> &'static str {
        match self.lane {
            Lane::BFloat => "bf",
            lane if lane.is_float() => "f",
            _ if self.is_unsigned => "u",
            _ => "i",
        }
    }

    pub fn name(self) -> String {
        format!("{}{}", self.kind(), self.lane.bits())
    }

    pub fn size(self) -> usize {
        self.lane.size()
    }

    pub fn decode(self, bits: u64) -> Number {
        let spare = 64 - self.lane.bits();
        match self.lane {
            Lane::Half => Number::Float(f16::from_bits(bits as u16).into()),
            Lane::BFloat => Number::Float(bf16::from_bits(bits as u16).into()),
            Lane::Float => Number::Float(f32::from_bits(bits as u32).into()),
            Lane::Double => Number::Float(f64::from_bits(bits)),
            _ if self.is_unsigned => Number::Integer(bits.into()),
            _ => Number::Integer(((bits << spare) as i64 >> spare).into()),
        }
    }
}

impl Number {
    /// The bits of the nearest float, or of this very integer, read as signed or as unsigned.
    pub fn encode(self, lane: Lane) -> Result<u64, String> {
        let (float, whole) = match self {
            Self::Integer(whole) => (whole as f64, Some(whole)),
            Self::Float(float) => (float, (float.fract() == 0.0).then_some(float as i128)),
        };
        if let Some(bits) = float_bits(lane, float) {
            return Ok(bits);
        }
        let bits = lane.bits();
        let fitting = whole.filter(|whole| (-1 << (bits - 1)..1 << bits).contains(whole));
        fitting.map(|whole| whole as u64).ok_or_else(|| format!("{float} isn't an integer of {bits} bits"))
    }
}

/// Which of a matrix's elements are neighbours in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    ColumnMajor,
    RowMajor,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub element: Element,
    /// Empty for one number. The last two dimensions are the rows and columns of a matrix.
    pub shape: Vec<usize>,
    pub order: Order,
    pub bytes: Vec<u8>,
    /// By position in memory; empty where poison isn't tracked.
    pub is_poison: Vec<bool>,
}

pub fn shape_name(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

impl Array {
    pub fn zeros(element: Element, shape: Vec<usize>, order: Order) -> Result<Self, String> {
        let size = shape.iter().try_fold(element.size(), |size, &len| size.checked_mul(len));
        let Some(size) = size.filter(|&size| size <= MAX_BYTES) else {
            return Err(format!("{} elements are past the limit of {} MiB", shape_name(&shape), MAX_BYTES >> 20));
        };
        Ok(Self { element, shape, order, bytes: vec![0; size], is_poison: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size()
    }

    /// Where in memory an element lies, given its index as elements are written: row after row.
    fn position(&self, index: usize) -> usize {
        match self.shape[..] {
            [.., rows, columns] if self.order == Order::ColumnMajor => {
                let within = index % (rows * columns);
                index - within + within % columns * rows + within / columns
            }
            _ => index,
        }
    }

    pub fn get(&self, index: usize) -> u64 {
        let size = self.element.size();
        little_endian(&self.bytes[self.position(index) * size..][..size])
    }

    pub fn set(&mut self, index: usize, bits: u64) {
        let (size, position) = (self.element.size(), self.position(index));
        self.bytes[position * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    /// Numbers between -1 and 1, or from 0 to 15, which depend only on the seed.
    pub fn fill_at_random(&mut self, seed: u64) {
        let mut state = seed;
        for index in 0..self.len() {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let float = float_bits(self.element.lane, (state >> 56) as f64 / 128.0 - 1.0);
            self.set(index, float.unwrap_or(state >> 60));
        }
    }

    fn cell(&self, index: usize) -> String {
        match self.element.decode(self.get(index)) {
            _ if self.is_poison.get(self.position(index)) == Some(&true) => "poison".into(),
            Number::Integer(whole) => whole.to_string(),
            Number::Float(float) if self.element.lane == Lane::Double => short(format!("{float:?}")),
            Number::Float(float) => short(format!("{:?}", float as f32)),
        }
    }

    /// As an argument is written, with each row of a matrix on its own line. Unless `is_whole`, large arrays are cut.
    pub fn text(&self, is_whole: bool) -> String {
        let is_whole = is_whole || self.len() <= SHOWN * SHOWN;
        let mut widest = 0;
        if self.shape.len() > 1 {
            self.walk((0, 0), is_whole, &mut String::new(), &mut |_, cell| widest = widest.max(cell.len()));
        }
        let mut text = String::new();
        self.walk((0, 0), is_whole, &mut text, &mut |text, cell| *text += &format!("{cell:>widest$}"));
        text
    }

    fn walk(
        &self,
        (depth, outer): (usize, usize),
        is_whole: bool,
        text: &mut String,
        put: &mut dyn FnMut(&mut String, &str),
    ) {
        let Some(&len) = self.shape.get(depth) else { return put(text, &self.cell(outer)) };
        let separator = match self.shape.len() - depth - 1 {
            0 => ", ".to_owned(),
            inner => format!(",{}{}", "\n".repeat(inner), " ".repeat(depth + 1)),
        };
        let is_cut = !is_whole && len > 2 * SHOWN_AT_EACH_END;
        let (head, tail) = if is_cut { (SHOWN_AT_EACH_END, len - SHOWN_AT_EACH_END) } else { (len, len) };
        text.push('[');
        for index in (0..head).chain(tail..len) {
            if index == tail {
                *text += &format!("{separator}...");
            }
            if index > 0 {
                *text += &separator;
            }
            self.walk((depth + 1, outer * len + index), is_whole, text, put);
        }
        text.push(']');
    }
}

fn short(float: String) -> String {
    float.strip_suffix(".0").map_or_else(|| float.to_lowercase(), str::to_owned)
}
