//! One loop: its header, its latch, its hints and the ways out of it.

use super::code::{I8, Label, PTR, Value, Variable};
use super::counters::{Counter, Test};
use super::{Bounded, Interval, Writer};

/// The most trips of a loop that a wrapping byte ends.
const BYTE_VALUES: i64 = 256;

/// A loop that is being written.
#[derive(Clone)]
pub struct Level {
    pub counter: Counter,
    /// A second counter, which wraps.
    pub ring: Option<Counter>,
    pub cursor: Option<Cursor>,
    pub count: Bounded,
    /// Whether it makes a trip only if the count is positive.
    pub obeys_count: bool,
    pub latch: Label,
    pub exit: Label,
}

/// A pointer that goes through an array.
#[derive(Clone)]
pub struct Cursor {
    pub array: usize,
    pub variable: Variable,
    pub range: Interval,
    /// The `getelementptr` that moves it, without its operands.
    op: String,
    step: i64,
}

/// The `llvm.loop` metadata of one loop.
pub struct Hints {
    pub entries: Vec<String>,
    pub is_outermost: bool,
}

impl Writer {
    /// `urging` is the chance that the loop asks for vectors, whatever they cost.
    pub(super) fn repeat(&mut self, count: &Bounded, urging: u8, body: impl FnOnce(&mut Self)) {
        let oddness = self.style.oddness;
        let is_roaming = self.counts.len() == 1 && self.levels.is_empty() && self.chance(oddness / 4);
        let (counter, mut test) = if is_roaming {
            let counter = self.wrapping_counter(&[1, 1, -1, 3, -3, 5, 7]);
            (counter.clone(), self.test_of_byte(&counter))
        } else {
            self.counter(count)
        };
        let most_trips = if is_roaming { BYTE_VALUES } else { count.range.high };
        let ring = self.chance(oddness / 2).then(|| self.wrapping_counter(&[1, 1, 1, -1, 2, 3]));
        let cursor = (self.counts.len() == 1 && self.chance(oddness / 2)).then(|| self.cursor(most_trips));
        if let Some(cursor) = cursor.as_ref().filter(|_| count.range.low >= 0 && !is_roaming && self.rng.bool()) {
            test = self.test_of_cursor(cursor, count);
        }

        let mut changing: Vec<Variable> = self.carried.iter().flat_map(|carried| carried.variables()).collect();
        changing.extend([&counter].into_iter().chain(&ring).map(|counter| counter.variable));
        changing.extend(cursor.as_ref().map(|cursor| cursor.variable));
        let [latch, exit] = [(); 2].map(|()| self.code.label());
        let tests_at_top = self.rng.bool();
        // A loop that counts up to an inequality may make one trip that its own test would have refused.
        let is_lax = !tests_at_top
            && test.bound.ty != PTR
            && test.predicate.starts_with(['s', 'u'])
            && test.predicate[1..].starts_with('l')
            && self.chance(20);
        if is_lax {
            self.lax_guard(&test, exit);
        } else if !tests_at_top && (count.range.low < 1 && !is_roaming || self.chance(30)) {
            self.require(&test, exit);
        }
        let header = self.code.open_loop(&changing);
        if tests_at_top {
            self.require(&test, exit);
        }
        let hints = self.choose_hints(urging);
        let level =
            Level { counter, ring, cursor, count: count.clone(), obeys_count: !is_lax && !is_roaming, latch, exit };
        self.levels.push(level.clone());
        self.scoped(body);
        self.levels.pop();

        self.code.jump(latch);
        self.code.place(latch);
        let tests_old_value = !tests_at_top && !is_lax && !is_roaming && test.bound.ty != PTR && self.chance(15);
        let old = tests_old_value.then(|| self.code.read(test.variable));
        self.advance(&level);
        if tests_at_top {
            self.code.jump(header);
        } else {
            if tests_old_value {
                let (op, amount) = &level.counter.advance;
                test.bound =
                    self.code.with_constant(if op.starts_with("add") { "sub" } else { "add" }, &test.bound, *amount);
            }
            let value = old.unwrap_or_else(|| self.code.read(test.variable));
            self.branch_on(&test, &value, [header, exit]);
        }
        self.code.attach(&format!(", !llvm.loop !{}", super::module::FIRST_LOOP_NODE + hints));
        self.code.place(exit);
        if self.levels.is_empty() && self.chance(30) {
            let last = self.code.read(level.ring.as_ref().unwrap_or(&level.counter).variable);
            self.report(&last);
        }
    }

    /// Tests a number a little before the counter's start, or against one a little beyond the bound.
    fn lax_guard(&mut self, test: &Test, exit: Label) {
        let (mut start, mut test) = (self.code.read(test.variable), test.clone());
        let slack = self.pick(&[1, 2, 3]);
        if self.rng.bool() {
            test.bound = self.code.with_constant("add", &test.bound, slack);
        } else {
            start = self.code.with_constant("sub", &start, slack);
        }
        let stay = self.code.label();
        self.branch_on(&test, &start, [stay, exit]);
        self.code.place(stay);
    }

    /// Leaves unless the test is passed.
    pub(super) fn require(&mut self, test: &Test, exit: Label) {
        let (value, stay) = (self.code.read(test.variable), self.code.label());
        self.branch_on(test, &value, [stay, exit]);
        self.code.place(stay);
    }

    fn advance(&mut self, level: &Level) {
        for Counter { variable, advance: (op, amount), .. } in [&level.counter].into_iter().chain(&level.ring) {
            let old = self.code.read(*variable);
            let new = self.code.with_constant(op, &old, *amount);
            self.code.assign(*variable, &new);
        }
        if let Some(Cursor { variable, op, step, .. }) = &level.cursor {
            let old = self.code.read(*variable);
            let new = self.code.emit(PTR, format_args!("{op}, {old}, i64 {step}"));
            self.code.assign(*variable, &new);
        }
    }

    fn cursor(&mut self, most_trips: i64) -> Cursor {
        let is_output = self.rng.bool();
        let array = self.some_array(None, is_output);
        let step = self.arrays[array].fields * self.pick(&[1, 1, 1, -1]);
        let range = Interval::new(0, most_trips).times(step.into());
        let inbounds = self.pick(&["", " inbounds", " inbounds"]);
        let own = &mut self.arrays[array];
        own.reach = own.reach.union(range);
        let op = format!("getelementptr{inbounds} {}", own.element);
        Cursor { array, variable: self.code.declare(&own.pointer), range, op, step }
    }

    fn test_of_cursor(&mut self, cursor: &Cursor, count: &Bounded) -> Test {
        let length = self.code.with_constant("mul", &count.value, cursor.step);
        let bound = self.code.emit(PTR, format_args!("{}, {}, {length}", cursor.op, self.arrays[cursor.array].pointer));
        let predicate = self.pick(&["ne", if cursor.step > 0 { "ult" } else { "ugt" }]);
        Test { variable: cursor.variable, predicate: predicate.into(), bound }
    }

    /// Gives their number.
    fn choose_hints(&mut self, urging: u8) -> usize {
        let mut entries = Vec::new();
        if self.chance(urging) {
            entries.push("vectorize.enable\", i1 true".into());
            if self.rng.bool() {
                entries.push(format!("vectorize.width\", i32 {}", self.pick(&[2, 4, 4, 4, 8, 8, 16, 32])));
            }
            if self.chance(15) {
                entries.push(format!("interleave.count\", i32 {}", self.pick(&[1, 2, 3])));
            }
        } else if self.chance(8) {
            entries.push("vectorize.enable\", i1 false".into());
            entries.push(format!("unroll.count\", i32 {}", self.pick(&[2, 3, 4])));
        } else if self.chance(6) {
            entries.push(self.pick(&["unroll.disable\"", "unroll.full\"", "mustprogress\""]).into());
        }
        self.hints.push(Hints { entries, is_outermost: self.levels.is_empty() });
        self.hints.len() - 1
    }

    /// Leaves the innermost loop by a counter other than the one that bounds it, or by another bound.
    pub(super) fn counted_exit(&mut self) {
        let Some(level) = self.levels.last().cloned() else { return };
        if let Some(ring) = level.ring.as_ref().filter(|_| self.rng.bool()) {
            let test = self.test_of_byte(ring);
            return self.require(&test, level.exit);
        }
        let position = self.position(&level.counter);
        let bound = self.unknown(position.range.low, position.range.high + position.range.high.abs() / 4);
        let predicate = self.pick(&["eq", "eq", "sge", "sgt", "uge", "sle"]);
        let leaves = self.code.compare(predicate, &position.value, &bound.value);
        self.jump_if(&leaves, level.exit);
    }

    /// Leaves a loop, mostly the innermost, where the data say so. `odds` is a power of two: about one trip in so many
    /// leaves.
    pub(super) fn early_exit(&mut self, odds: i64) {
        let depth = if self.chance(90) { self.levels.len() - 1 } else { 0 };
        let ty = self.some_element();
        let loaded = self.load(ty);
        let leaves = if loaded.ty.is_float() {
            let (bound, other) = (super::code::constant(loaded.ty, 1), self.load(ty));
            let other = self.convert(&other, loaded.ty);
            let [first, second] =
                [("ogt", &loaded), ("oeq", &other)].map(|(is, own)| self.code.compare(is, own, &bound));
            self.code.binary("and", &first, &second)
        } else {
            let key = self.parameter(I8, None);
            let key = self.code.resize(&key, loaded.ty, false);
            let difference = self.code.binary("xor", &loaded, &key);
            let low = self.code.with_constant("and", &difference, odds - 1);
            self.code.compare("eq", &low, &super::code::constant(low.ty, 0))
        };
        self.jump_if(&leaves, self.levels[depth].exit);
    }

    pub(super) fn jump_if(&mut self, condition: &Value, to: Label) {
        let stay = self.code.label();
        self.code.branch(condition, to, stay);
        self.code.place(stay);
    }
}
