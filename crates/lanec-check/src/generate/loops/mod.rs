//! Writes nests of scalar loops, and straight lines, for the loop optimiser and the vectoriser.
//!
//! Counts, strides and the distances between overlapping arrays are parameters with stated ranges, so each call of one
//! compiled program takes another way through its checks and tails. Every address has a known interval, from which
//! the buffers get their sizes. No value is poison.
//!
//! Most programs are tame enough to be vectorised, and have a few traps each. A [`Style`] says how many.

mod arrays;
mod carried;
mod code;
mod counters;
mod module;
mod repeat;
mod shapes;
mod statements;
mod values;

use arrays::Array;
use carried::Carried;
use code::{Code, I8, I16, I32, I64, Ty, Value, constant};
use fastrand::Rng;
use repeat::{Hints, Level};
use shapes::Shape;
use statements::Private;

pub fn program(seed: u64) -> String {
    let mut writer = Writer::new(Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    writer.shape();
    writer.module()
}

/// Both ends are included.
#[derive(Clone, Copy, Default)]
struct Interval {
    low: i64,
    high: i64,
}

impl Interval {
    fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    fn times(self, other: Self) -> Self {
        let corners = [self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high];
        corners.into_iter().map(Self::from).reduce(Self::union).unwrap_or(self)
    }

    fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    fn single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }
}

impl From<i64> for Interval {
    fn from(number: i64) -> Self {
        Self::new(number, number)
    }
}

/// A small integer of the program's index type.
#[derive(Clone)]
struct Bounded {
    value: Value,
    range: Interval,
}

/// What holds for a whole program. The percentages are chances at each place where there is a choice.
struct Style {
    shape: Shape,
    elements: Vec<Ty>,
    index: Ty,
    /// Floats are small whole numbers, so that they stay comparable under `reassoc`.
    is_whole: bool,
    /// The levels of an expression.
    depth: u32,
    /// Of an access or a use that makes one trip depend on another.
    mischief: u8,
    /// Of an index that doesn't move evenly.
    irregularity: u8,
    branching: u8,
    /// Of a counter other than `for (i = 0; i < n; i++)`.
    oddness: u8,
    /// Of an array that is read backwards, at a stride or in records.
    spacing: u8,
    has_types: bool,
    has_scopes: bool,
    /// The depth of the loop whose neighbouring trips reach neighbouring elements.
    dense: usize,
    /// The depth of a loop that moves no written address.
    summing: Option<usize>,
    /// Whether most rows start where the one before ends.
    has_adjoining_rows: bool,
}

struct Writer {
    rng: Rng,
    /// For what differs between the lanes of a run, which all get the same numbers from `rng`.
    lane_rng: Rng,
    style: Style,
    code: Code,
    /// Those that aren't arrays, each with its range if it has one.
    parameters: Vec<(Value, Option<Interval>)>,
    arrays: Vec<Array>,
    /// The usual number of trips at each depth.
    counts: Vec<Bounded>,
    levels: Vec<Level>,
    hints: Vec<Hints>,
    carried: Vec<Carried>,
    private: Option<Private>,
    /// Some of the values that dominate this place.
    scope: Vec<Value>,
    /// In a run of like statements, the number of this one and their count.
    lane: Option<(i64, i64)>,
    /// How many branches are around this place.
    nesting: u32,
    /// How many values are stored in `%out`.
    results: usize,
}

impl Style {
    fn new(rng: &mut Rng) -> Self {
        let types = [I8, I8, I16, I16, I32, I32, I32, I64, Ty::Float, Ty::Float, Ty::Float, Ty::Double];
        let shape = Shape::choose(rng);
        let elements = (0..[1, 1, 2, 2, 3][rng.usize(..5)]).map(|_| types[rng.usize(..types.len())]).collect();
        let mut percent = |options: &[u8]| options[rng.usize(..options.len())];
        Self {
            shape,
            elements,
            mischief: percent(&[0, 0, 0, 5, 15, 40]),
            irregularity: percent(&[0, 0, 0, 0, 10, 30]),
            branching: percent(&[0, 0, 0, 25, 50]),
            oddness: percent(&[0, 0, 25, 60]),
            spacing: percent(&[0, 0, 30, 80]),
            index: if rng.bool() { I32 } else { I64 },
            is_whole: rng.bool(),
            depth: [1, 1, 2, 2, 3][rng.usize(..5)],
            has_types: rng.u8(..4) == 0,
            has_scopes: rng.u8(..6) == 0,
            dense: 0,
            summing: None,
            has_adjoining_rows: false,
        }
    }
}

impl Writer {
    fn new(mut rng: Rng) -> Self {
        Self {
            style: Style::new(&mut rng),
            code: Code::new(rng.u8(..4) == 0),
            lane_rng: rng.fork(),
            rng,
            parameters: Vec::new(),
            arrays: Vec::new(),
            counts: Vec::new(),
            levels: Vec::new(),
            hints: Vec::new(),
            carried: Vec::new(),
            private: None,
            scope: Vec::new(),
            lane: None,
            nesting: 0,
            results: 0,
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn some_element(&mut self) -> Ty {
        self.style.elements[self.rng.usize(..self.style.elements.len())]
    }

    fn parameter(&mut self, ty: Ty, range: Option<Interval>) -> Value {
        let value = Value { ty, name: format!("%p{}", self.parameters.len()) };
        self.parameters.push((value.clone(), range));
        value
    }

    /// A number that each call chooses anew.
    fn unknown(&mut self, low: i64, high: i64) -> Bounded {
        let range = Interval::new(low, high);
        Bounded { value: self.parameter(self.style.index, Some(range)), range }
    }

    fn known(&self, number: i64) -> Bounded {
        Bounded { value: constant(self.style.index, number), range: number.into() }
    }

    /// Makes a value visible to the caller.
    fn report(&mut self, value: &Value) {
        let slot = self.code.emit(code::PTR, format_args!("getelementptr i64, ptr %out, i64 {}", self.results));
        self.code.line(format_args!("store {value}, {slot}"));
        self.results += 1;
    }

    /// The values that `write` makes are not used afterwards.
    fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let count = self.scope.len();
        write(self);
        self.scope.truncate(count);
    }
}
