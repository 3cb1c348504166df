//! Stores, branches, runs of like statements, and arrays that live for one trip.

use super::code::{BOOL, I32, I64, PTR, Ty, Value, constant};
use super::{Bounded, Writer};

const MAX_NESTING: u32 = 2;

/// An array whose life starts anew in each trip. All its elements have values.
#[derive(Clone)]
pub struct Private {
    slot: Value,
    element: Ty,
    length: Bounded,
}

impl Writer {
    /// One that writes to memory.
    pub(super) fn statement(&mut self) {
        self.perhaps_conditional(&|own| match own.rng.u8(..20) {
            0..6 if own.private.is_some() => own.store_private(),
            6 | 7 if own.style.branching > 0 => own.guarded_division(),
            8..12 => own.accumulate(),
            14 if own.style.branching > 0 => own.optional_element(),
            15 if own.chance(50) => own.chosen_reference(),
            12 | 13 if own.style.spacing > 0 => own.short_vector(),
            _ => own.store(),
        });
    }

    /// Each arm that gets code gets its own from `write`.
    pub(super) fn perhaps_conditional(&mut self, write: &dyn Fn(&mut Self)) {
        if self.nesting == MAX_NESTING || !self.chance(self.style.branching) {
            return write(self);
        }
        self.nesting += 1;
        let join = self.code.label();
        let mut arms = vec![self.code.label()];
        if self.chance(20) {
            let selector = if self.chance(75) { self.small_datum(&[3, 7]) } else { self.unknown(0, 3) };
            arms.push(self.code.label());
            let targets = [arms[0], arms[1], join];
            let (default, extra) = (self.pick(&targets), self.pick(&targets));
            self.code.switch(&selector.value, default, &[arms[0], extra, arms[1]]);
        } else {
            let condition = self.condition();
            arms.extend(self.chance(40).then(|| self.code.label()));
            self.code.branch(&condition, arms[0], *arms.get(1).unwrap_or(&join));
        }
        for (index, &arm) in arms.iter().enumerate() {
            self.code.place(arm);
            self.scoped(|own| own.perhaps_conditional(write));
            // The first arm may fall into the second, or skip the rest of the trip.
            let next = match (self.rng.u8(..12), self.levels.last()) {
                (0, _) if index + 1 < arms.len() => arms[index + 1],
                (1, Some(level)) if index == 0 => level.latch,
                _ => join,
            };
            self.code.jump(next);
        }
        self.code.place(join);
        self.nesting -= 1;
    }

    /// To one field of a record, or to all of them.
    fn store(&mut self) {
        let array = self.some_array(None, true);
        let (element, fields) = (self.arrays[array].element, self.arrays[array].fields);
        let mut all: Vec<Option<i64>> = (0..fields).map(Some).collect();
        if fields > 5 || self.chance(30) {
            all = vec![None];
        } else if self.chance(30) {
            self.rng.shuffle(&mut all);
        }
        for field in all {
            let value = self.value(element);
            let address = self.address(array, field);
            self.store_to(array, &address, &value);
        }
    }

    pub(super) fn store_value(&mut self, value: &Value) {
        let array = self.some_array(Some(value.ty), true);
        let value = self.convert(value, self.arrays[array].element);
        let address = self.address(array, None);
        self.store_to(array, &address, &value);
    }

    /// `x[i] += ...`
    pub(super) fn accumulate(&mut self) {
        let array = self.some_array(None, true);
        let element = self.arrays[array].element;
        let term = self.value(element);
        let usual = self.style.irregularity;
        self.style.irregularity = if usual > 0 { 70 } else { 0 };
        let address = self.address(array, None);
        self.style.irregularity = usual;
        let old = self.load_from(array, &address);
        let op =
            if element.is_float() { self.pick(&["fadd", "fsub"]) } else { self.pick(&["add", "add", "sub", "xor"]) };
        // With the operands turned, the order of the trips shows.
        let new = if self.chance(30) { self.code.binary(op, &term, &old) } else { self.code.binary(op, &old, &term) };
        self.store_to(array, &address, &new);
    }

    /// Reads a record as one vector, moves its lanes about, and writes it back or to another array.
    fn short_vector(&mut self) {
        let to = self.some_array(None, true);
        let element = self.arrays[to].element;
        let from = Some(self.some_array(Some(element), false)).filter(|&from| self.arrays[from].element == element);
        let lanes = self.arrays[to].fields.clamp(2, 4);
        let ty = format!("<{lanes} x {element}>");
        let source = self.address_of_run(from.unwrap_or(to), lanes);
        let loaded = self.code.emit(element, format_args!("load {ty}, {source}, align 1")).name;
        let (scalar, place) = (self.leaf(element), self.rng.i64(0..lanes));
        let changed = self.code.emit(element, format_args!("insertelement {ty} {loaded}, {scalar}, i32 {place}")).name;
        let mask: Vec<String> = (0..lanes).map(|_| format!("i32 {}", self.rng.i64(0..2 * lanes))).collect();
        let mask = format!("<{lanes} x i32> <{}>", mask.join(", "));
        let moved = self.code.emit(element, format_args!("shufflevector {ty} {loaded}, {ty} {changed}, {mask}")).name;
        let op = if element.is_float() { "fsub" } else { "sub" };
        let result = self.code.emit(element, format_args!("{op} {ty} {moved}, {changed}")).name;
        let destination = self.address_of_run(to, lanes);
        self.arrays[to].is_written = true;
        self.code.line(format_args!("store {ty} {result}, {destination}, align 1"));
        let one = self.code.emit(element, format_args!("extractelement {ty} {result}, i32 {}", lanes - 1 - place));
        self.scope.push(one);
    }

    /// As an iterator gives it: a pointer or null, which is then told apart again.
    fn optional_element(&mut self) {
        let array = self.some_array(None, false);
        let null = Value { ty: PTR, name: "null".into() };
        let (mut option, element) = (self.address(array, None), self.arrays[array].element);
        let mut result = self.leaf(element);
        for _ in 0..self.pick(&[1, 1, 2]) {
            let (condition, mut arms) = (self.condition(), [option, null.clone()]);
            self.rng.shuffle(&mut arms);
            option = self.code.select(&condition, &arms[0], &arms[1]);
            let other = self.leaf(element);
            result = self.code.select(&condition, &result, &other);
        }
        let result = self.code.declare(&result);
        let number = self.code.cast("ptrtoint", &option, I64);
        let is_null = self.code.compare("eq", &number, &constant(I64, 0));
        let tag = self.code.select(&is_null, &constant(I64, 0), &constant(I64, 1));
        let is_some = self.code.cast("trunc", &tag, BOOL);
        let [some, join] = [(); 2].map(|()| self.code.label());
        self.code.branch(&is_some, some, join);
        self.code.place(some);
        let found = self.load_from(array, &option);
        self.code.assign(result, &found);
        self.code.jump(join);
        self.code.place(join);
        let result = self.code.read(result);
        self.store_value(&result);
    }

    /// As C++'s `std::max` does it: a choice of two places that were just read. A store may come before the last load.
    fn chosen_reference(&mut self) {
        let is_output = self.rng.bool();
        let array = self.some_array(None, is_output);
        let places = [(); 2].map(|()| self.address(array, None));
        let [first, second] = [0, 1].map(|side| self.load_from(array, &places[side]));
        let holds = match self.chance(15) {
            true => self.code.compare("eq", &places[0], &places[1]),
            false => self.code.compare(if first.ty.is_float() { "olt" } else { "slt" }, &first, &second),
        };
        let place = self.code.select(&holds, &places[0], &places[1]);
        if self.chance(30) {
            self.store();
        }
        let chosen = self.load_from(array, &place);
        self.store_value(&chosen);
    }

    /// The lanes that skip it have divisors that would trap.
    fn guarded_division(&mut self) {
        let ty = Some(self.some_element()).filter(|ty| !ty.is_float()).unwrap_or(I32);
        let divisor = if self.chance(75) { self.leaf(ty) } else { self.unknown(-1, 2).value };
        let divisor = self.code.with_constant("srem", &divisor, 4);
        let (op, unsafe_if) = self.pick(&[("udiv", "eq"), ("urem", "eq"), ("sdiv", "sle"), ("srem", "sle")]);
        let skips = self.code.compare(unsafe_if, &divisor, &constant(divisor.ty, 0));
        let fallback = self.leaf(divisor.ty);
        let result = self.code.declare(&fallback);
        let join = self.code.label();
        self.jump_if(&skips, join);
        self.scoped(|own| {
            let dividend = if own.chance(75) { own.leaf(divisor.ty) } else { own.invariant(divisor.ty) };
            let quotient = own.code.binary(op, &dividend, &divisor);
            own.code.assign(result, &quotient);
        });
        self.code.jump(join);
        self.code.place(join);
        let result = self.code.read(result);
        self.store_value(&result);
    }

    /// Nearly all the lanes make the same random choices.
    pub(super) fn for_each_lane(&mut self, lanes: i64, mut write: impl FnMut(&mut Self, i64)) {
        let mut order: Vec<i64> = (0..lanes).collect();
        if self.chance(20) {
            self.rng.shuffle(&mut order);
        }
        let shared = self.rng.fork();
        let after = self.rng.clone();
        for lane in order {
            self.rng = if self.lane_rng.u8(..40) == 0 { self.lane_rng.fork() } else { shared.clone() };
            self.lane = Some((lane, lanes));
            write(self, lane);
        }
        self.rng = after;
        self.lane = None;
    }

    /// Does nearly the same to so many neighbouring elements, and stores or sums the results.
    pub(super) fn run(&mut self, lanes: i64) {
        let array = self.some_array(None, true);
        let element = self.arrays[array].element;
        let first = self.rng.i64(0..=(self.arrays[array].fields - lanes).max(0));
        let sums = lanes >= 8 && self.chance(30);
        let stores_at_once = !sums && self.rng.bool();
        let mut results = Vec::new();
        self.for_each_lane(lanes, |own, lane| {
            let value = own.value(element);
            let address = own.address(array, Some(first + lane));
            if stores_at_once { own.store_to(array, &address, &value) } else { results.push((address, value)) }
        });
        if !sums {
            return results.iter().for_each(|(address, value)| self.store_to(array, address, value));
        }
        let op = match element.is_float() {
            true if self.style.is_whole => "fadd reassoc",
            true => "fadd",
            false => self.pick(&["add", "add", "xor", "mul", "sub"]),
        };
        let terms = results.into_iter().map(|(_, value)| value);
        if let Some(total) = terms.reduce(|total, term| self.code.binary(op, &total, &term)) {
            self.store_value(&total);
        }
    }

    /// Fills an array for `write` to use.
    pub(super) fn with_private(&mut self, write: impl FnOnce(&mut Self)) {
        let element = self.some_element();
        let length = if self.rng.bool() { self.unknown(1, 5) } else { self.known(4) };
        let slot = self.code.alloca(format_args!("[{} x {element}]", length.range.high));
        self.lifetime("start", &slot);
        let fill = |own: &mut Self, index: &Value| {
            let value = own.leaf(element);
            let address = own.code.emit(PTR, format_args!("getelementptr inbounds {element}, {slot}, {index}"));
            own.code.line(format_args!("store {value}, {address}"));
        };
        if let Some(length) = length.range.single() {
            (0..length).for_each(|index| fill(self, &constant(I32, index)));
        } else {
            let oddness = std::mem::take(&mut self.style.oddness);
            self.repeat(&length, 0, |own| {
                let counter = own.code.read(own.levels[own.levels.len() - 1].counter.variable);
                fill(own, &counter);
            });
            self.style.oddness = oddness;
        }
        self.private = Some(Private { slot: slot.clone(), element, length });
        write(self);
        self.private = None;
        self.lifetime("end", &slot);
    }

    fn lifetime(&mut self, which: &str, slot: &Value) {
        self.code.declarations.insert(format!("declare void @llvm.lifetime.{which}.p0(ptr)\n"));
        self.code.line(format_args!("call void @llvm.lifetime.{which}.p0({slot})"));
    }

    fn private_address(&mut self, private: &Private) -> Value {
        let number = match self.rng.u8(..5) {
            0 => self.known(0).value,
            1 | 2 => self.small_datum(&[7]).value,
            3 => self.unknown(0, 7).value,
            _ => self.position(&self.levels[self.levels.len() - 1].counter.clone()).value,
        };
        let index = self.code.binary("urem", &number, &private.length.value);
        self.code.emit(PTR, format_args!("getelementptr inbounds {}, {}, {index}", private.element, private.slot))
    }

    pub(super) fn private_element(&mut self) -> Option<Value> {
        let private = self.private.clone()?;
        let address = self.private_address(&private);
        Some(self.code.emit(private.element, format_args!("load {}, {address}", private.element)))
    }

    fn store_private(&mut self) {
        let Some(private) = self.private.clone() else { return };
        let (value, address) = (self.value(private.element), self.private_address(&private));
        self.code.line(format_args!("store {value}, {address}"));
    }
}
