//! How integers and addresses change from trip to trip: each as a [`Polynomial`].
//!
//! A narrow integer is seen through an extension, which passes through its arithmetic only where a flag says that
//! nothing wraps. Where none does, the polynomial is exact all the same, with a [`Derived::Wrapped`] atom in it, and
//! [`Evolution::linear`] can remove that atom on a condition that is checked at run time.

use crate::counter::Step;
use crate::{Atom, Counter, Derived, DerivedId, Extension, LoopId, Nest, Polynomial};
use lanec_ir::bits::{low_bits, sign_extended};
use lanec_ir::{BinaryOp, Block, Body, CastOp, Compound, Constant, Flags, Op, Scalar, Type, Types, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many operations one question looks through.
const MAX_DEPTH: u32 = 24;

/// `None` asks only for a value's own bits, and leaves those above open.
type View = Option<Extension>;

/// A narrow number that is taken not to wrap while it moves from `start` by `step` on each trip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoWrap {
    pub start: Polynomial,
    pub step: i64,
    pub bits: u32,
    pub extension: Extension,
}

pub type Assumptions = SmallVec<[NoWrap; 1]>;

/// `start + step * trip`. The step is invariant, and the start changes only by what inner loops do or by values
/// that the loop computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear {
    pub start: Polynomial,
    pub step: Polynomial,
}

/// The table that [`Atom::Derived`] refers to. It outlives the analysis, so that code can be written from it.
#[derive(Default)]
pub struct Derivations {
    entries: Vec<Derived>,
    numbers: FxHashMap<Derived, DerivedId>,
}

impl Derivations {
    pub fn get(&self, id: DerivedId) -> &Derived {
        &self.entries[id.index()]
    }

    fn intern(&mut self, derived: Derived) -> Polynomial {
        let id = *self.numbers.entry(derived).or_insert_with_key(|derived| {
            self.entries.push(derived.clone());
            DerivedId::new(self.entries.len() - 1)
        });
        Atom::Derived(id).into()
    }

    /// Whether an atom, or any that it is derived from, passes the test.
    pub fn any_in_atom(&self, atom: Atom, test: &mut impl FnMut(Atom) -> bool) -> bool {
        match atom {
            Atom::Derived(id) => self.get(id).operands().any(|operand| self.any(operand, test)),
            _ => test(atom),
        }
    }

    pub fn any(&self, polynomial: &Polynomial, test: &mut impl FnMut(Atom) -> bool) -> bool {
        polynomial.atoms().any(|atom| self.any_in_atom(atom, test))
    }

    pub fn wrapped(&mut self, number: Polynomial, bits: u32, extension: Extension) -> Polynomial {
        match number.as_constant() {
            _ if bits >= 64 => number,
            Some(constant) => extended(constant as u64, bits, extension).into(),
            None => self.intern(Derived::Wrapped { number, bits, extension }),
        }
    }

    pub fn gap(&mut self, low: Polynomial, high: Polynomial, is_signed: bool) -> Polynomial {
        let (Some(from), Some(to)) = (low.as_constant(), high.as_constant()) else {
            return self.intern(Derived::Gap { low, high, is_signed });
        };
        let is_above = if is_signed { to > from } else { to as u64 > from as u64 };
        if is_above { to.wrapping_sub(from).into() } else { 0.into() }
    }

    /// The larger of a signed number and zero.
    pub fn positive_part(&mut self, number: Polynomial) -> Polynomial {
        self.gap(0.into(), number, true)
    }

    pub fn magnitude(&mut self, number: &Polynomial) -> Polynomial {
        self.positive_part(number.clone()).scaled(2) - number
    }

    /// The smaller of two unsigned numbers.
    pub fn least(&mut self, first: Polynomial, second: Polynomial) -> Polynomial {
        if first == second { first } else { second.clone() - &self.gap(first, second, false) }
    }

    pub fn quotient(&mut self, number: Polynomial, divisor: u64) -> Polynomial {
        match number.as_constant() {
            _ if divisor == 1 => number,
            Some(constant) => ((constant as u64 / divisor) as i64).into(),
            None => self.intern(Derived::Quotient { number, divisor }),
        }
    }
}

fn extended(bits: u64, width: u32, extension: Extension) -> i64 {
    match extension {
        Extension::Sign => sign_extended(bits & low_bits(width), width),
        Extension::Zero => (bits & low_bits(width)) as i64,
    }
}

/// Whether a polynomial can stand for values of this type.
pub fn is_countable(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::Int(1..=64)) | Type::PTR)
}

/// Answers are remembered, so the body must not change meanwhile.
pub struct Evolution<'a> {
    pub types: &'a Types,
    pub body: &'a Body,
    pub nest: &'a Nest,
    pub derivations: Derivations,
    known: FxHashMap<(Value, View), Polynomial>,
    depth: u32,
}

impl<'a> Evolution<'a> {
    pub fn new(types: &'a Types, body: &'a Body, nest: &'a Nest) -> Self {
        Self { types, body, nest, derivations: Derivations::default(), known: FxHashMap::default(), depth: 0 }
    }

    /// A [countable](is_countable) value as the block `at` sees it. Bits above the value's own are left open.
    pub fn of(&mut self, value: Value, at: Block) -> Polynomial {
        self.viewed(value, None, at)
    }

    /// The same, extended to 64 bits.
    pub fn extended(&mut self, value: Value, extension: Extension, at: Block) -> Polynomial {
        self.viewed(value, Some(extension), at)
    }

    pub fn counter(&self, phi: Value) -> Option<Counter> {
        Counter::of(self.body, self.nest, self.nest.headed_by(self.nest.home(phi))?, phi)
    }

    /// Whether the atom is the same throughout the loop.
    pub fn is_invariant_atom(&self, id: LoopId, atom: Atom) -> bool {
        !self.derivations.any_in_atom(atom, &mut |atom| match atom {
            Atom::Trip(other) => self.nest.encloses(id, other),
            Atom::Value(value, _) => !self.nest.is_invariant(id, value),
            Atom::Derived(_) => false,
        })
    }

    pub fn is_invariant(&self, id: LoopId, polynomial: &Polynomial) -> bool {
        polynomial.atoms().all(|atom| self.is_invariant_atom(id, atom))
    }

    /// Splits off the part that grows with a loop's trips. What must be assumed for that is added to `assumptions`.
    pub fn linear(&mut self, id: LoopId, polynomial: &Polynomial, assumptions: &mut Assumptions) -> Option<Linear> {
        let mut unwrapped = polynomial.clone();
        for atom in polynomial.atoms() {
            let Atom::Derived(derived) = atom else { continue };
            if !self.derivations.any_in_atom(atom, &mut |inner| inner == Atom::Trip(id)) {
                continue;
            }
            let Derived::Wrapped { number, bits, extension } = self.derivations.get(derived).clone() else {
                return None;
            };
            let Linear { start, step } = self.linear(id, &number, assumptions)?;
            let step = extended(step.as_constant()? as u64, bits, Extension::Sign);
            if !self.is_invariant(id, &start) {
                return None;
            }
            let start = self.derivations.wrapped(start, bits, extension);
            let (rest, slope) = unwrapped.split(atom);
            unwrapped = slope.times(&(Polynomial::from(Atom::Trip(id)).scaled(step) + &start)) + &rest;
            let assumption = NoWrap { start, step, bits, extension };
            if step != 0 && !assumptions.contains(&assumption) {
                assumptions.push(assumption);
            }
        }
        let (start, step) = unwrapped.split(Atom::Trip(id));
        self.is_invariant(id, &step).then_some(Linear { start, step })
    }

    fn viewed(&mut self, value: Value, view: View, at: Block) -> Polynomial {
        let bits = self.body[value].ty.bits() as u32;
        let view = view.filter(|_| bits < 64);
        let extension = view.unwrap_or(Extension::Sign);
        if let Some(&Constant::Bits(constant)) = self.body.constant(value) {
            return extended(constant, bits, extension).into();
        }
        let opaque = || Polynomial::from(Atom::Value(value, extension));
        // After a loop, its trip number means nothing.
        let has_left = self.nest.loop_of(value).is_some_and(|id| !self.nest.contains(id, at));
        if has_left || self.body[value].args.is_empty() {
            return opaque();
        }
        if let Some(known) = self.known.get(&(value, view)) {
            return known.clone();
        }
        if self.depth == MAX_DEPTH {
            return opaque();
        }
        self.depth += 1;
        let found = self.looked_into(value, view).or_else(|| self.wrapping(value, view?));
        self.depth -= 1;
        let found = found.filter(Polynomial::is_small).unwrap_or_else(opaque);
        self.known.insert((value, view), found.clone());
        found
    }

    /// The extension of a narrow value that moves with some loop, and may wrap.
    fn wrapping(&mut self, value: Value, extension: Extension) -> Option<Polynomial> {
        let number = self.of(value, self.nest.home(value));
        self.moves(&number).then(|| self.derivations.wrapped(number, self.body[value].ty.bits() as u32, extension))
    }

    /// Whether it has a trip number of its own. One that is wrapped again would let derivations grow deep.
    fn moves(&self, number: &Polynomial) -> bool {
        number.atoms().any(|atom| matches!(atom, Atom::Trip(_)))
            && !number.atoms().any(|atom| matches!(atom, Atom::Derived(_)))
    }

    fn looked_into(&mut self, value: Value, view: View) -> Option<Polynomial> {
        use BinaryOp::*;
        let body = self.body;
        let inst = &body[value];
        let at = self.nest.home(value);
        let bits = inst.ty.bits() as u32;
        let is_exact = match view {
            None => true,
            Some(Extension::Sign) => inst.flags.contains(Flags::NSW),
            Some(Extension::Zero) => inst.flags.contains(Flags::NUW),
        };
        if !inst.args.iter().all(|&arg| is_countable(body[arg].ty)) {
            return None;
        }
        let mut operand = |index: usize| self.viewed(inst.args[index], view, at);
        let constant = inst.args.get(1).and_then(|&right| body.splat(right));
        Some(match inst.op {
            Op::Binary(Add) if is_exact => operand(0) + &operand(1),
            Op::Binary(Or) if inst.flags.contains(Flags::DISJOINT) => operand(0) + &operand(1),
            Op::Binary(Sub) if is_exact => operand(0) - &operand(1),
            Op::Binary(Mul) if is_exact => operand(0).times(&operand(1)),
            Op::Binary(Shl) if is_exact => operand(0).scaled(1 << constant.filter(|&count| count < bits.into())?),
            Op::Binary(Xor) if constant == Some(low_bits(bits)) && view != Some(Extension::Zero) => {
                operand(0).scaled(-1).plus(-1)
            }
            Op::Binary(And) => {
                let kept =
                    constant.filter(|&mask| mask >= 0x3F && mask.wrapping_add(1).is_power_of_two())?.count_ones();
                let number = self.of(inst.args[0], at);
                (kept < bits && self.moves(&number)).then(|| self.derivations.wrapped(number, kept, Extension::Zero))?
            }
            Op::Cast(CastOp::Trunc) if is_exact => operand(0),
            Op::Cast(CastOp::SExt) if view != Some(Extension::Zero) => self.extended(inst.args[0], Extension::Sign, at),
            Op::Cast(CastOp::ZExt) => {
                let source = inst.args[0];
                let is_signed = inst.flags.contains(Flags::NNEG) && !body[source].flags.contains(Flags::NUW);
                self.extended(source, if is_signed { Extension::Sign } else { Extension::Zero }, at)
            }
            Op::Gep(_) => operand(0) + &self.offset(value)?,
            Op::Phi(_) => return self.counted(value, view),
            _ => return None,
        })
    }

    fn counted(&mut self, phi: Value, view: View) -> Option<Polynomial> {
        let counter = self.counter(phi)?;
        let at = self.nest.home(phi);
        let holds = match view {
            None => true,
            Some(Extension::Sign) => counter.is_signed,
            Some(Extension::Zero) => counter.is_unsigned,
        };
        if !holds {
            return None;
        }
        let mut step = Polynomial::default();
        for &part in &counter.steps {
            step = match part {
                Step::Add(amount) => step + &self.viewed(amount, view, at),
                Step::Subtract(amount) => step - &self.viewed(amount, view, at),
                Step::Advance(gep) => step + &self.offset(gep)?,
            };
        }
        let trip = Polynomial::from(Atom::Trip(self.nest.headed_by(at)?));
        Some(step.times(&trip) + &self.viewed(counter.start, view, at))
    }

    /// The bytes that a scalar `getelementptr` adds to its base.
    fn offset(&mut self, gep: Value) -> Option<Polynomial> {
        let body = self.body;
        let Op::Gep(mut ty) = body[gep].op else { return None };
        let mut offset = Polynomial::default();
        for (position, &index) in body[gep].args[1..].iter().enumerate() {
            if position > 0 {
                let Type::Compound(id) = ty else { return None };
                if let Compound::Array { element, .. } = self.types.get(id) {
                    ty = *element;
                } else {
                    let (field, place) = self.types.member(ty, body.splat(index)?)?;
                    ty = field;
                    offset = offset.plus(place as i64);
                    continue;
                }
            }
            if !is_countable(body[index].ty) {
                return None;
            }
            let index = self.extended(index, Extension::Sign, self.nest.home(gep));
            offset = offset + &index.scaled(self.types.size(ty) as i64);
        }
        Some(offset)
    }
}
