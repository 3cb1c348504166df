//! Variables that go from one trip to the next.

use super::code::{BOOL, I8, I16, I32, I64, Ty, Value, Variable, constant};
use super::values::{FLOAT_PREDICATES, INTEGER_PREDICATES};
use super::{Bounded, Writer};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// By this operation or intrinsic.
    Total(&'static str),
    /// Of elements of this narrower type, their products or their distances.
    WideningSum(Ty),
    /// The best value so far. The followers note more of the trip that had it.
    Contest,
    LastMatch,
    /// Whether any trip, or every trip, passed a test.
    Flag,
    Previous,
    /// Each trip needs the whole of the one before.
    Chain,
    /// The same, by constants alone.
    Affine,
    /// The least, or the greatest, of its neighbour and itself after a step, as in an edit distance.
    Distance(&'static str),
    /// The index of the best element so far in this array, which is read again on each trip.
    Index(usize),
}

#[derive(Clone)]
pub struct Carried {
    kind: Kind,
    ty: Ty,
    variable: Variable,
    followers: Vec<(Variable, Ty)>,
    /// Whether expressions use it. That makes a total a running one.
    is_read: bool,
}

impl Carried {
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.followers.iter().map(|follower| follower.0).chain([self.variable])
    }
}

impl Writer {
    /// Declares so many variables for `write` to update, and then makes their values known.
    pub(super) fn carrying(&mut self, count: usize, write: impl FnOnce(&mut Self, &[Carried])) {
        let own: Vec<Carried> = (0..count).map(|_| self.declare_carried()).collect();
        self.carry(&own, write);
    }

    /// A loop in which each of some lanes updates variables of its own.
    pub(super) fn carrying_records(&mut self, count: &Bounded, lanes: i64) {
        let each = self.pick(&[1, 1, 2]);
        self.style.branching = 0;
        let mut all = Vec::new();
        self.for_each_lane(lanes, |own, _| all.extend((0..each).map(|_| own.declare_carried())));
        self.carry(&all, |own, all| {
            own.repeat(count, 15, |own| {
                own.for_each_lane(lanes, |own, lane| {
                    let variables = &all[lane as usize * each..][..each];
                    let others = std::mem::replace(&mut own.carried, variables.to_vec());
                    variables.iter().for_each(|variable| own.update(variable));
                    own.carried = others;
                });
            });
        });
    }

    fn carry(&mut self, own: &[Carried], write: impl FnOnce(&mut Self, &[Carried])) {
        self.carried.extend_from_slice(own);
        write(self, own);
        self.carried.truncate(self.carried.len() - own.len());
        for variable in own.iter().flat_map(Carried::variables) {
            let mut value = self.code.read(variable);
            if value.ty == BOOL {
                value = self.code.cast("zext", &value, I8);
            }
            if self.levels.is_empty() {
                self.report(&value);
            } else {
                self.store_value(&value);
            }
            self.scope.push(value);
        }
    }

    fn declare_carried(&mut self) -> Carried {
        let mut ty = self.some_element();
        let kind = match self.rng.u8(..26) {
            0..4 if matches!(ty, I8 | I16) => {
                Kind::WideningSum(std::mem::replace(&mut ty, self.pick(&[I16, I32, I32, I64])))
            }
            0 if ty == I32 => Kind::WideningSum(std::mem::replace(&mut ty, I64)),
            0..9 if ty.is_float() => {
                Kind::Total(self.pick(&["fadd", "fadd", "fadd", "fsub", "fmul", "minnum", "maximum"]))
            }
            0..9 => Kind::Total(
                self.pick(&["add", "add", "add", "sub", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]),
            ),
            9..12 => Kind::Contest,
            12..14 => Kind::LastMatch,
            14 => {
                ty = BOOL;
                Kind::Flag
            }
            15..20 => Kind::Previous,
            20 | 22 if !ty.is_float() => Kind::Distance(self.pick(&["smin", "umin", "smax"])),
            21 => {
                let array = self.some_array(Some(ty), false);
                ty = self.style.index;
                Kind::Index(array)
            }
            23 if !ty.is_float() => Kind::Affine,
            _ => Kind::Chain,
        };
        let start = |own: &mut Self, ty: Ty| {
            let start = match kind {
                Kind::Flag => constant(ty, own.rng.u8(..2)),
                Kind::Distance(_) | Kind::Index(_) => constant(ty, 0),
                _ => own.invariant(ty),
            };
            own.code.declare(&start)
        };
        let variable = start(self, ty);
        let mut followers = Vec::new();
        for _ in 0..if matches!(kind, Kind::Contest | Kind::LastMatch) { self.rng.u8(..3) } else { 0 } {
            let ty = if self.chance(70) { self.style.index } else { self.some_element() };
            followers.push((start(self, ty), ty));
        }
        let is_read = match kind {
            Kind::Previous | Kind::Chain | Kind::Affine | Kind::Distance(_) => self.chance(85),
            Kind::Total(_) => self.chance(35),
            _ => ty != BOOL && self.chance(self.style.mischief),
        };
        Carried { kind, ty, variable, followers, is_read }
    }

    pub(super) fn carried_value(&mut self) -> Option<Value> {
        let readable: Vec<Variable> = self.carried.iter().filter(|own| own.is_read).map(|own| own.variable).collect();
        let variable = (!readable.is_empty()).then(|| self.pick(&readable))?;
        Some(self.code.read(variable))
    }

    pub(super) fn update(&mut self, carried: &Carried) {
        let Carried { kind, ty, variable, .. } = *carried;
        let operand = match kind {
            Kind::Contest => return self.contest(carried),
            Kind::Index(array) => return self.choose_index(carried, array),
            Kind::Distance(extreme) => return self.step_towards(carried, extreme),
            Kind::LastMatch => {
                let (matches, offer) = (self.condition(), self.offer(ty));
                return self.replace_if(&matches, true, carried, Some(&offer));
            }
            Kind::WideningSum(narrow) => self.narrow_term(narrow, ty),
            Kind::Flag => self.condition(),
            Kind::Affine => (0..self.rng.u8(1..4)).fold(self.code.read(variable), |number, _| {
                let (op, amount) = self.pick(&[("mul", 69069), ("mul", -3), ("add", 12345), ("sub", 7), ("shl", 1)]);
                self.code.with_constant(op, &number, amount)
            }),
            _ => self.unaffected_value(ty),
        };
        let old = self.code.read(variable);
        let mut new = match kind {
            Kind::Total(op) => self.fold(op, &old, &operand),
            Kind::WideningSum(_) => self.fold("add", &old, &operand),
            Kind::Flag if self.chance(30) => self.code.select(&old, &operand, &constant(BOOL, 0)),
            Kind::Flag => {
                let op = self.pick(&["and", "or", "xor"]);
                self.code.binary(op, &old, &operand)
            }
            Kind::Chain if ty.is_float() => self.code.binary("fsub", &operand, &old),
            Kind::Chain => {
                let (op, amount) = self.pick(&[("mul", 31), ("mul", 33), ("mul", 35), ("lshr", 1), ("udiv", 3)]);
                let mixed = self.code.with_constant(op, &old, amount);
                self.code.binary("add", &mixed, &operand)
            }
            _ => operand,
        };
        if let Kind::Total(op) = kind
            && self.chance(15)
        {
            let term = self.leaf(ty);
            new = self.fold(op, &new, &term);
        }
        if matches!(kind, Kind::Total(_)) && self.chance(15) {
            let counts = self.condition();
            new = if self.rng.bool() {
                self.code.select(&counts, &new, &old)
            } else {
                self.code.select(&counts, &old, &new)
            };
        }
        self.code.assign(variable, &new);
        if carried.is_read && self.chance(40) {
            let seen = if kind == Kind::Previous || self.chance(30) { old } else { new };
            self.store_value(&seen);
        }
    }

    fn step_towards(&mut self, carried: &Carried, extreme: &str) {
        let [mut above, mut beside] = [(); 2].map(|()| {
            let element = self.leaf(carried.ty);
            self.code.with_constant("and", &element, 15)
        });
        // A cell that can't be reached holds the worst number there is. It loses before a step could overflow it.
        let greatest = i64::MAX >> (64 - carried.ty.bits());
        let worst = constant(
            carried.ty,
            match extreme {
                "smin" => greatest,
                "smax" => !greatest,
                _ => -1,
            },
        );
        for cell in [&mut above, &mut beside] {
            if carried.ty.bits() >= 32 && self.chance(50) {
                let is_blocked = self.condition();
                *cell = self.code.select(&is_blocked, &worst, cell);
            }
        }
        let mut nearest = self.code.read(carried.variable);
        if self.rng.bool() {
            nearest = self.extreme(extreme, &nearest, &above);
        }
        let amount = if carried.ty.bits() >= 32 { self.pick(&[1, 1, 2, 7]) } else { 1 };
        let (op, step) = match extreme {
            "smax" => self.pick(&[("add nsw", -amount), ("sub nsw", amount)]),
            // Without the flag the step may wrap, and then wins.
            _ if self.chance(self.style.mischief) => ("add", greatest / 3),
            _ => ("add nuw nsw", amount),
        };
        let stepped = self.code.with_constant(op, &nearest, step);
        let new = self.extreme(extreme, &stepped, &beside);
        self.code.assign(carried.variable, &new);
        self.store_value(&new);
    }

    fn choose_index(&mut self, carried: &Carried, array: usize) {
        let here = self.position(&self.levels[self.levels.len() - 1].counter.clone());
        let best = Bounded { value: self.code.read(carried.variable), range: here.range };
        let [offered, kept] = [&here, &best].map(|index| self.element_at(array, index));
        let predicate = self.pick(if kept.ty.is_float() { &FLOAT_PREDICATES[..8] } else { &INTEGER_PREDICATES[..8] });
        let (wins, when) = (self.code.compare(predicate, &offered, &kept), self.chance(75));
        self.replace_if(&wins, when, carried, Some(&here.value));
    }

    /// Mostly one that no carried variable goes into.
    fn unaffected_value(&mut self, ty: Ty) -> Value {
        let hidden = if self.chance(75) { std::mem::take(&mut self.carried) } else { Vec::new() };
        let value = self.value(ty);
        self.carried.extend(hidden);
        value
    }

    fn fold(&mut self, op: &str, total: &Value, term: &Value) -> Value {
        let ty = total.ty;
        let may_turn = !op.ends_with("sub") || self.chance(self.style.mischief);
        let [left, right] = if may_turn && self.rng.bool() { [term, total] } else { [total, term] };
        match op {
            "minnum" | "maximum" => self.code.intrinsic(op, ty, &[left, right]),
            "smin" | "smax" | "umin" | "umax" => self.extreme(op, left, right),
            _ if ty.is_float() && self.style.is_whole && op != "fmul" => {
                self.code.binary(&format!("{op} reassoc"), left, right)
            }
            _ if matches!(ty, I8 | I16) && self.chance(30) => {
                let [left, right] = [left, right].map(|side| self.convert(side, I32));
                let wide = self.code.binary(op, &left, &right);
                self.code.cast("trunc", &wide, ty)
            }
            _ => self.code.binary(op, left, right),
        }
    }

    fn narrow_term(&mut self, narrow: Ty, ty: Ty) -> Value {
        let working = if ty == I64 && self.rng.bool() { I32 } else { ty };
        let is_signed = self.rng.bool();
        let [left, right] = [is_signed, is_signed != self.chance(25)].map(|is_signed| {
            let element = self.leaf(narrow);
            self.code.resize(&element, working, is_signed)
        });
        let term = match self.rng.u8(..3) {
            0 if narrow == I32 => self.code.with_constant("lshr", &left, 1),
            0 => left,
            1 => self.code.binary("mul", &left, &right),
            _ => self.distance(&left, &right),
        };
        self.convert(&term, ty)
    }

    /// Often a multiple of a counter, which needs no vector of its own.
    fn offer(&mut self, ty: Ty) -> Value {
        if ty.is_float() || self.chance(35) {
            return self.leaf(ty);
        }
        let counter = self.some_counter();
        let (number, factor) = (self.convert(&counter, ty), self.pick(&[1, 1, 1, 12, -1, 0]));
        if factor == 1 { number } else { self.code.with_constant("mul", &number, factor) }
    }

    fn contest(&mut self, carried: &Carried) {
        let ty = carried.ty;
        let mut offer = self.unaffected_value(ty);
        let best = self.code.read(carried.variable);
        let mut predicate =
            self.pick(if ty.is_float() { &FLOAT_PREDICATES[..8] } else { &INTEGER_PREDICATES[..8] }).to_owned();
        if !ty.is_float() && self.chance(40) {
            offer = self.code.with_constant("and", &offer, -1i64 << (ty.bits() - 3));
        } else if ty.is_float() && self.style.is_whole && self.chance(30) {
            let number = self.leaf(I8);
            offer = self.code.cast("sitofp", &number, ty);
            predicate.insert_str(0, "nnan ");
        }
        let is_turned = self.rng.bool();
        let [left, right] = if is_turned { [&best, &offer] } else { [&offer, &best] };
        let mut wins = self.code.compare(&predicate, left, right);
        let when = self.chance(75);
        if !ty.is_float() && self.chance(25) {
            // As LLVM writes it, though not always with the extreme that goes with the test.
            let is_less = (predicate.contains('l') != is_turned) == when;
            let name = if is_less != self.chance(self.style.mischief) { "min" } else { "max" };
            let new = self.code.intrinsic(&format!("{}{name}", &predicate[..1]), ty, &[&best, &offer]);
            self.code.assign(carried.variable, &new);
            return self.replace_if(&wins, when, carried, None);
        }
        if self.chance(20) {
            let (is_eligible, op) = (self.condition(), self.pick(&["and", "and", "or"]));
            wins = self.code.binary(op, &is_eligible, &wins);
        }
        self.replace_if(&wins, when, carried, Some(&offer));
    }

    /// Replaces the followers, and the variable itself if it has an offer, where the condition has the value `when`.
    fn replace_if(&mut self, condition: &Value, when: bool, carried: &Carried, offer: Option<&Value>) {
        let mut offers: Vec<(Variable, Value)> =
            offer.map(|offer| (carried.variable, offer.clone())).into_iter().collect();
        offers.extend(carried.followers.iter().map(|&(variable, ty)| (variable, self.offer(ty))));
        if self.chance(40) {
            let [replace, join] = [(); 2].map(|()| self.code.label());
            let [yes, no] = if when { [replace, join] } else { [join, replace] };
            self.code.branch(condition, yes, no);
            self.code.place(replace);
            offers.iter().for_each(|(variable, offer)| self.code.assign(*variable, offer));
            self.code.jump(join);
            return self.code.place(join);
        }
        for (variable, offer) in offers {
            let old = self.code.read(variable);
            let new = if when {
                self.code.select(condition, &offer, &old)
            } else {
                self.code.select(condition, &old, &offer)
            };
            self.code.assign(variable, &new);
        }
    }
}
