//! Arrays, and the loads and stores of their elements.

use super::code::{I32, I64, PTR, Ty, Value};
use super::module::{FIRST_ARRAY_NODE, GROUP_NODE, NODES_PER_ARRAY};
use super::repeat::Level;
use super::values::INTEGER_PREDICATES;
use super::{Bounded, Interval, Writer};

pub const MAX_ARRAYS: usize = 5;

pub struct Array {
    pub pointer: Value,
    pub element: Ty,
    /// The elements of one record.
    pub fields: i64,
    /// What a trip at each depth adds to the index.
    steps: Vec<Bounded>,
    pub is_output: bool,
    pub is_written: bool,
    /// Every index that an address may have.
    pub reach: Interval,
    /// The indices without what the outermost loop adds, if it always adds its step.
    row: Row,
}

#[derive(Clone, Copy)]
enum Row {
    Untouched,
    Within(Interval),
    Unknown,
}

impl Array {
    /// Whether no trip of an outermost loop touches what another writes.
    pub fn is_parallel(&self) -> bool {
        match (self.row, self.steps.first().and_then(|step| step.range.single())) {
            _ if !self.is_written => true,
            (Row::Within(row), Some(step)) => row.high - row.low < step.abs(),
            _ => false,
        }
    }
}

impl Writer {
    /// One of this type is preferred.
    pub(super) fn some_array(&mut self, element: Option<Ty>, is_output: bool) -> usize {
        let of_role: Vec<usize> = (0..self.arrays.len()).filter(|&at| self.arrays[at].is_output == is_output).collect();
        let alike: Vec<usize> =
            of_role.iter().copied().filter(|&at| Some(self.arrays[at].element) == element).collect();
        let most = if is_output { MAX_ARRAYS / 2 } else { MAX_ARRAYS.div_ceil(2) };
        // The lanes of a run must all find the same arrays.
        let may_add = of_role.len() < most && self.lane.is_none();
        if of_role.is_empty() || self.chance(if alike.is_empty() { 70 } else { 35 }) && may_add {
            let element = element.filter(|ty| self.style.elements.contains(ty)).unwrap_or_else(|| self.some_element());
            return self.add_array(element, is_output, None);
        }
        self.pick(if alike.is_empty() { &of_role } else { &alike })
    }

    pub(super) fn add_array(&mut self, element: Ty, is_output: bool, fields: Option<i64>) -> usize {
        let is_spaced = self.chance(self.style.spacing);
        let fields = fields.unwrap_or(if is_spaced { self.pick(&[1, 1, 2, 2, 3, 4, 4, 5, 6, 8]) } else { 1 });
        let steps = (0..self.counts.len()).map(|depth| self.step(depth, fields, is_output, is_spaced)).collect();
        self.arrays.push(Array {
            pointer: Value { ty: PTR, name: format!("%a{}", self.arrays.len()) },
            element,
            fields,
            steps,
            is_output,
            is_written: false,
            reach: Interval::default(),
            row: Row::Untouched,
        });
        self.arrays.len() - 1
    }

    fn step(&mut self, depth: usize, fields: i64, is_output: bool, is_spaced: bool) -> Bounded {
        let dense = self.counts[self.style.dense].clone();
        let row = dense.range.high * fields;
        if self.style.has_adjoining_rows && depth == 0 && self.chance(90) {
            return dense;
        }
        if is_output && self.style.summing == Some(depth) || !is_output && self.counts.len() > 1 && self.chance(30) {
            return self.known(0);
        }
        if depth == self.style.dense {
            return match self.rng.u8(..10) {
                0..3 if is_spaced => self.known(-fields),
                3 if is_spaced => self.unknown(-fields - 1, fields + 2),
                4 if is_spaced && fields > 1 => self.unknown(fields, fields + 2),
                5 if self.chance(self.style.mischief) => self.known(fields - 1),
                _ => self.known(fields),
            };
        }
        match self.rng.u8(..10) {
            _ if self.chance(self.style.mischief) => self.pick(&[Self::short_pitch, Self::tight_pitch])(self, row),
            0..2 if !is_output || self.style.dense > depth && self.chance(20) => self.known(fields),
            2..5 if fields == 1 => dense,
            5 => self.unknown(-row - 3, -row),
            6 | 7 => self.known(row + 1),
            _ => self.unknown(row * 3 / 4, row + 3),
        }
    }

    /// Rows overlap, or lie on top of each other.
    fn short_pitch(&mut self, row: i64) -> Bounded {
        let most = self.pick(&[2, row]);
        self.unknown(-most, most)
    }

    /// Rows just overlap, or just don't.
    fn tight_pitch(&mut self, row: i64) -> Bounded {
        self.unknown(row - 3, row + 1)
    }

    /// It may have another type than the one that is asked for.
    pub(super) fn load(&mut self, ty: Ty) -> Value {
        let is_output = self.arrays.iter().any(|array| array.is_output) && self.chance(15 + self.style.mischief);
        let array = self.some_array(Some(ty), is_output);
        let address = self.address(array, None);
        self.load_from(array, &address)
    }

    pub(super) fn load_from(&mut self, array: usize, address: &Value) -> Value {
        let element = self.arrays[array].element;
        let loaded = self.code.emit(element, format_args!("load {element}, {address}"));
        self.describe_access(array);
        loaded
    }

    pub(super) fn store_to(&mut self, array: usize, address: &Value, value: &Value) {
        self.arrays[array].is_written = true;
        self.code.line(format_args!("store {value}, {address}"));
        self.describe_access(array);
    }

    /// Of an array that is never written.
    pub(super) fn element_at(&mut self, array: usize, index: &Bounded) -> Value {
        let own = &mut self.arrays[array];
        own.reach = own.reach.union(index.range);
        let address = self
            .code
            .emit(PTR, format_args!("getelementptr [0 x {}], {}, i64 0, {}", own.element, own.pointer, index.value));
        self.load_from(array, &address)
    }

    /// Of so many elements, from the start of the current trip's record.
    pub(super) fn address_of_run(&mut self, array: usize, length: i64) -> Value {
        let address = self.address(array, Some(0));
        self.arrays[array].reach.high += length - 1;
        self.arrays[array].row = Row::Unknown;
        address
    }

    /// What these nodes promise is decided once it is known which arrays overlap.
    fn describe_access(&mut self, array: usize) {
        let node = FIRST_ARRAY_NODE + NODES_PER_ARRAY * array;
        let mut text = format!(", align 1, !llvm.access.group !{GROUP_NODE}");
        if self.style.has_types {
            text += &format!(", !tbaa !{node}");
        }
        if self.style.has_scopes {
            text += &format!(", !alias.scope !{}, !noalias !{}", node + 1, node + 2);
        }
        self.code.attach(&text);
    }

    /// Of an element in or near the current trip's record.
    pub(super) fn address(&mut self, array: usize, field: Option<i64>) -> Value {
        let mut offset = field.unwrap_or_else(|| self.field(array));
        let mut terms = Vec::new();
        let mut base = self.arrays[array].pointer.clone();
        let mut start = Interval::default();
        let mut is_regular = true;
        for (depth, level) in self.levels.clone().iter().enumerate() {
            if let Some(cursor) = level.cursor.as_ref().filter(|cursor| cursor.array == array) {
                (base, start, is_regular) = (self.code.read(cursor.variable), cursor.range, false);
                continue;
            }
            let step = self.arrays[array].steps[depth.min(self.counts.len() - 1)].clone();
            if step.range.single() == Some(0) {
                continue;
            }
            let mut position = self.position(&level.counter);
            let strays = self.chance(if self.arrays[array].is_output { self.style.mischief } else { 25 });
            let shift: i64 =
                if strays { self.pick(&[-1, -1, 1, 1, -2, 2, -3, 4, -4, -7, -8, 8, -9, -16, -33]) } else { 0 };
            let shift = if depth == self.style.dense { shift } else { shift.signum() };
            if self.chance(self.style.irregularity) {
                position =
                    if self.chance(30) { self.bordered(&position, level) } else { self.irregular_position(&position) };
                is_regular &= depth > 0;
            } else if let Some(ring) = level.ring.as_ref().filter(|_| depth == self.style.dense && self.rng.bool()) {
                position = self.position(ring);
                is_regular &= depth > 0;
            }
            match step.range.single() {
                Some(step) => offset += shift * step,
                None if shift != 0 => position = self.arithmetic("add", &position, &self.known(shift)),
                None => {}
            }
            terms.push((depth, self.arithmetic("mul", &position, &step)));
        }
        let inner = terms.iter().filter(|(depth, _)| *depth > 0);
        let row = inner.fold(offset.into(), |row: Interval, (_, term)| row.plus(term.range));
        let own = &mut self.arrays[array];
        own.row = match own.row {
            _ if self.levels.is_empty() => own.row,
            Row::Untouched if is_regular => Row::Within(row),
            Row::Within(others) if is_regular => Row::Within(others.union(row)),
            _ => Row::Unknown,
        };
        let terms = terms.into_iter().map(|(_, term)| term).chain((offset != 0).then(|| self.known(offset))).collect();
        self.subscript(array, base, start, terms)
    }

    fn field(&mut self, array: usize) -> i64 {
        let fields = self.arrays[array].fields;
        let Some((lane, lanes)) = self.lane else { return self.rng.i64(0..fields) };
        let first = self.rng.i64(0..=(fields - lanes).max(0));
        let own = match self.rng.u8(..12) {
            _ if self.lane_rng.u8(..200) < self.style.mischief => self.lane_rng.i64(0..lanes),
            0 => 0,
            1 => lanes - 1 - lane,
            2 => lane ^ 1,
            3 => 2 * lane,
            _ => lane,
        };
        (first + own) % fields
    }

    /// Adds the terms up first, or moves the pointer by each.
    fn subscript(&mut self, array: usize, mut base: Value, mut start: Interval, mut terms: Vec<Bounded>) -> Value {
        if self.chance(60) {
            terms = terms.into_iter().reduce(|sum, term| self.arithmetic("add", &sum, &term)).into_iter().collect();
        }
        let inbounds = self.pick(&["", " inbounds", " inbounds"]);
        for Bounded { mut value, range } in terms {
            if value.ty == I32 && range.single().is_none() {
                let extension = if range.low >= 0 && self.chance(4 + self.style.oddness) {
                    self.pick(&["zext", "zext nneg"])
                } else {
                    "sext"
                };
                value = self.code.cast(extension, &value, I64);
            }
            start = start.plus(range);
            let own = &mut self.arrays[array];
            own.reach = own.reach.union(start);
            base = self.code.emit(PTR, format_args!("getelementptr{inbounds} {}, {base}, {value}", own.element));
        }
        base
    }

    /// A sum or a product, with flags that hold.
    fn arithmetic(&mut self, op: &str, left: &Bounded, right: &Bounded) -> Bounded {
        if op == "mul" && right.range.single() == Some(1) {
            return left.clone();
        }
        let range = if op == "mul" { left.range.times(right.range) } else { left.range.plus(right.range) };
        let is_natural = left.range.low >= 0 && right.range.low >= 0;
        let flags = match self.rng.u8(..100) {
            odd if odd < self.style.oddness / 2 => "",
            70.. if is_natural => " nuw nsw",
            _ => " nsw",
        };
        Bounded { value: self.code.binary(&format!("{op}{flags}"), &left.value, &right.value), range }
    }

    fn irregular_position(&mut self, position: &Bounded) -> Bounded {
        match self.rng.u8(..9) {
            0 | 5 => self.low_bits(&position.value, &[1, 3, 7]),
            1 | 4 if self.counts.len() == 1 => {
                let start = self.unknown(200, 255);
                let sum = self.arithmetic("add", position, &start);
                self.low_bits(&sum.value, &[63, 255])
            }
            2 | 8 => {
                let range = position.range.union(0.into());
                let shift = if range.low >= 0 && self.rng.bool() { "lshr" } else { "ashr" };
                let places = self.pick(&[1, 1, 2, 3, 4, 5]);
                Bounded { value: self.code.with_constant(shift, &position.value, places), range }
            }
            3 => {
                let jitter = self.small_datum(&[1, 3]);
                self.arithmetic("add", position, &jitter)
            }
            _ => self.small_datum(&[3, 15]),
        }
    }

    /// A neighbour's position, which is clamped or wrapped at an end of the loop.
    fn bordered(&mut self, position: &Bounded, level: &Level) -> Bounded {
        let count = &level.count;
        let [shift, margin] = [self.rng.i64(-3..=3), self.rng.i64(-2..=1)].map(|number| self.known(number));
        let moved = self.arithmetic("add", position, &shift);
        let is_at_end = self.rng.bool();
        let limit = if is_at_end { self.arithmetic("add", count, &margin) } else { self.known(margin.range.low + 2) };
        let mut range = moved.range.union(limit.range);
        let value = match self.rng.u8(..4) {
            0 if level.obeys_count => {
                let turned = if self.rng.bool() { self.arithmetic("add", &moved, count) } else { moved };
                let (op, most) = (self.pick(&["srem", "urem"]), count.range.high.max(1));
                range = Interval::new(if op == "srem" { -most } else { 0 }, most);
                self.code.binary(op, &turned.value, &count.value)
            }
            1 => {
                let name = self.pick(&["smin", "smax", "umin", "umax"]);
                self.code.intrinsic(name, moved.value.ty, &[&moved.value, &limit.value])
            }
            _ => {
                let predicate = self.pick(&INTEGER_PREDICATES);
                let [left, right] = if self.rng.bool() { [&moved, &limit] } else { [&limit, &moved] };
                let holds = self.code.compare(predicate, &left.value, &right.value);
                let other = if self.rng.bool() { &limit } else { position };
                range = range.union(other.range);
                let [yes, no] = if self.rng.bool() { [&moved, other] } else { [other, &moved] };
                self.code.select(&holds, &yes.value, &no.value)
            }
        };
        if self.chance(25) { self.bordered(&Bounded { value, range }, level) } else { Bounded { value, range } }
    }

    fn low_bits(&mut self, value: &Value, masks: &[i64]) -> Bounded {
        let mask = self.pick(masks);
        Bounded { value: self.code.with_constant("and", value, mask), range: Interval::new(0, mask) }
    }

    /// A number from the data, up to one of these masks.
    pub(super) fn small_datum(&mut self, masks: &[i64]) -> Bounded {
        let irregularity = self.style.irregularity;
        self.style.irregularity /= 4;
        let loaded = self.load(I32);
        self.style.irregularity = irregularity;
        let number = self.convert(&loaded, self.style.index);
        self.low_bits(&number, masks)
    }
}
