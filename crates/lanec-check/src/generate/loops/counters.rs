//! The counter of a loop, its test, and the index that it gives.

use super::code::{I8, I16, I32, I64, Ty, Value, Variable, constant};
use super::{Bounded, Interval, Writer};

/// A counter no further from zero than this is an index as it is.
const NEAR: i128 = 300;

#[derive(Clone)]
pub struct Counter {
    pub variable: Variable,
    /// The operation, with its flags, and the amount that lead to the next trip.
    pub advance: (String, i64),
    /// The counter, less this, is extended to make the index.
    origin: Option<Value>,
    is_signed: bool,
    range: Interval,
}

/// A loop goes on while `variable predicate bound`.
#[derive(Clone)]
pub struct Test {
    pub variable: Variable,
    pub predicate: String,
    pub bound: Value,
}

/// The numbers that a counter and its bound may be, before they are cut to its width.
#[derive(Clone, Copy)]
struct Span {
    low: i128,
    high: i128,
    bits: u32,
}

impl Span {
    fn fits(self, is_signed: bool) -> bool {
        let least = if is_signed { -1 << (self.bits - 1) } else { 0 };
        least <= self.low && self.high < least + (1 << self.bits)
    }
}

fn all_bytes(is_signed: bool) -> Interval {
    if is_signed { Interval::new(-128, 127) } else { Interval::new(0, 255) }
}

impl Writer {
    /// One that passes its test `count` times, or never if that is negative.
    pub(super) fn counter(&mut self, count: &Bounded) -> (Counter, Test) {
        let oddness = self.style.oddness;
        let stride = if self.chance(oddness / 2) { self.pick(&[2, 2, 3, 4, 5]) } else { 1 };
        let is_down = self.chance(oddness / 2);
        let is_inclusive = self.chance(oddness / 2);
        // The bound needn't be a value of the counter.
        let slack = i128::from(self.rng.i64(0..stride) + i64::from(is_inclusive));
        let below = i128::from(count.range.low.min(0) * stride) - if is_down { 0 } else { slack };
        let above = i128::from(count.range.high * stride) + if is_down { slack } else { 0 };
        let mut ty = if self.chance(oddness) { self.pick(&[I8, I8, I16, I32, I64]) } else { self.style.index };
        if ty == I8 && above - below > 120 {
            ty = I16;
        }
        let (lowest, least, most) = self.lower_end(ty, below, above, count.range.low >= 0);
        let span = Span { low: least + below, high: most + above, bits: ty.bits() };

        let mut highest = self.code.resize(&count.value, ty, true);
        if stride > 1 {
            highest = self.code.with_constant("mul", &highest, stride);
        }
        if lowest.name != "0" {
            highest = self.code.binary("add", &highest, &lowest);
        }
        let (start, end) = if is_down { (&highest, &lowest) } else { (&lowest, &highest) };
        let variable = self.code.declare(start);

        let is_signed = span.fits(true) && (!span.fits(false) || self.chance(60));
        let test = if !span.fits(is_signed) || count.range.low >= 0 && self.chance(25) {
            Test { variable, predicate: "ne".into(), bound: end.clone() }
        } else {
            let [sign, side] = [if is_signed { 's' } else { 'u' }, if is_down { 'g' } else { 'l' }];
            let op = if is_down { "add" } else { "sub" };
            let bound = if slack == 0 { end.clone() } else { self.code.with_constant(op, end, slack) };
            Test { variable, predicate: format!("{sign}{side}{}", if is_inclusive { 'e' } else { 't' }), bound }
        };

        let subtracts = is_down && self.chance(40);
        let nsw = if span.fits(true) && self.chance(95 - oddness) { " nsw" } else { "" };
        let nuw = if span.fits(false) && subtracts == is_down && self.chance(40) { " nuw" } else { "" };
        let op = format!("{}{nuw}{nsw}", if subtracts { "sub" } else { "add" });
        let advance = (op, if subtracts == is_down { stride } else { -stride });
        let (origin, is_signed, range) = match () {
            () if span.fits(is_signed) && least.abs() <= NEAR => {
                (None, is_signed, Interval::new(span.low as i64, span.high as i64))
            }
            () if ty == I8 => (None, is_signed, all_bytes(is_signed)),
            () => (Some(lowest), true, Interval::new(below as i64, above as i64)),
        };
        (Counter { variable, advance, origin, is_signed, range }, test)
    }

    /// Where a counter starts or ends, with the least and the most that it may be. The counter and its bound reach from
    /// `below` to `above` that.
    fn lower_end(&mut self, ty: Ty, below: i128, above: i128, may_wrap: bool) -> (Value, i128, i128) {
        if !self.chance(self.style.oddness) {
            return (constant(ty, 0), 0, 0);
        }
        let play = self.pick(&[0, 3]);
        let half = 1i128 << (ty.bits() - 1);
        let least = match self.rng.u8(..8) {
            0 => half - 1 - above - play,
            1 => 2 * half - 1 - above - play,
            2 => -half - below,
            3 => half - above / 2,
            4 if may_wrap => 2 * half - 1 - above / 2,
            _ => self.rng.i128(-4..=4),
        };
        let mut lowest = constant(ty, least);
        if play > 0 {
            let extra = self.parameter(ty, Some(Interval::new(0, play as i64)));
            lowest = self.code.binary("add", &extra, &lowest);
        }
        (lowest, least, least + play)
    }

    /// A byte that starts anywhere and wraps. With an odd step it takes every value.
    pub(super) fn wrapping_counter(&mut self, steps: &[i64]) -> Counter {
        let start = if self.chance(75) { self.parameter(I8, None) } else { constant(I8, self.rng.u8(..)) };
        let is_signed = self.rng.bool();
        let variable = self.code.declare(&start);
        Counter {
            variable,
            advance: ("add".into(), self.pick(steps)),
            origin: None,
            is_signed,
            range: all_bytes(is_signed),
        }
    }

    /// A test that some byte fails, though a counter may step over that and come round.
    pub(super) fn test_of_byte(&mut self, counter: &Counter) -> Test {
        let is_upward = (counter.advance.1 > 0) != self.chance(15);
        let predicate = self.pick(if is_upward {
            &["ne", "ult", "slt", "ule", "sle"]
        } else {
            &["ne", "ugt", "sgt", "uge", "sge"]
        });
        let [low, high] = match predicate {
            "ule" => [200, 254],
            "ult" => [200, 255],
            "uge" => [1, 50],
            "ugt" => [0, 50],
            "sle" => [80, 126],
            "slt" => [80, 127],
            "sge" => [-127, -80],
            "sgt" => [-128, -80],
            _ => [0, 255],
        };
        let bound = match self.rng.u8(..4) {
            0 => constant(I8, self.pick(&[low, low + 1, high - 2, high - 1, high])),
            1 | 2 if is_upward => self.parameter(I8, Some(Interval::new(high - 2, high))),
            1 | 2 => self.parameter(I8, Some(Interval::new(low, low + 2))),
            _ => self.parameter(I8, Some(Interval::new(low, high))),
        };
        Test { variable: counter.variable, predicate: predicate.into(), bound }
    }

    pub(super) fn position(&mut self, counter: &Counter) -> Bounded {
        let mut value = self.code.read(counter.variable);
        if let Some(origin) = &counter.origin {
            value = self.code.binary("sub", &value, origin);
        }
        Bounded { value: self.code.resize(&value, self.style.index, counter.is_signed), range: counter.range }
    }

    /// Goes to `stay` if a value of the counter passes the test, in any of the ways to spell that.
    pub(super) fn branch_on(&mut self, test: &Test, value: &Value, [stay, leave]: [super::code::Label; 2]) {
        let mut predicate = test.predicate.clone();
        let mut operands = [value, &test.bound];
        let mut targets = [stay, leave];
        let other = |text: &str, pair: [char; 2]| -> String {
            text.chars().map(|own| pair.iter().position(|&one| one == own).map_or(own, |at| pair[1 - at])).collect()
        };
        if self.chance(20) {
            predicate = other(&predicate, ['l', 'g']);
            operands.reverse();
        }
        if self.chance(30) {
            predicate = if predicate == "ne" { "eq".into() } else { other(&other(&predicate, ['l', 'g']), ['t', 'e']) };
            targets.reverse();
        }
        let condition = self.code.compare(&predicate, operands[0], operands[1]);
        self.code.branch(&condition, targets[0], targets[1]);
    }
}
