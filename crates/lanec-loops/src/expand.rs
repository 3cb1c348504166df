//! Writes the instructions that compute a polynomial.

use crate::{Atom, Condition, Derivations, Derived, Extension, LoopId, Nest, Polynomial, Term};
use lanec_ir::{BinaryOp, Body, Builder, CastOp, Flags, IntPredicate, Intrinsic, Op, Type, Value};

/// What the atoms stand for at the place where code is written.
pub trait Bindings {
    /// The trip number of a loop, as an `i64`.
    fn trip(&self, id: LoopId) -> Value;

    fn value(&self, value: Value) -> Value {
        value
    }
}

pub struct Expander<'a> {
    pub nest: &'a Nest,
    pub derivations: &'a Derivations,
    pub bindings: &'a dyn Bindings,
}

/// The pointer that an address is made from, and the bytes that it adds to that.
pub fn split_address(body: &Body, address: &Polynomial) -> Option<(Value, Polynomial)> {
    let mut pointers = address.atoms().filter_map(|atom| match atom {
        Atom::Value(value, _) if body[value].ty.is_pointer() => Some(value),
        _ => None,
    });
    let base = pointers.next().filter(|_| pointers.next().is_none())?;
    let (offset, slope) = address.split(Atom::Value(base, Extension::Sign));
    (slope.as_constant() == Some(1)).then_some((base, offset))
}

impl Expander<'_> {
    /// As an `i64`. What changes least is summed first, so that it can leave the inner loops.
    pub fn number(&self, builder: &mut Builder, polynomial: &Polynomial) -> Value {
        let mut sum = None;
        let mut constant = polynomial.constant;
        for (depth, term) in self.by_depth(polynomial) {
            if depth > 0 && constant != 0 && sum.is_some() {
                sum = Some(add_constant(builder, sum, std::mem::take(&mut constant)));
            }
            sum = Some(match sum {
                Some(sum) if term.scale < 0 => {
                    let product = self.product(builder, term, term.scale.wrapping_neg());
                    builder.binary(BinaryOp::Sub, Flags::empty(), sum, product)
                }
                Some(sum) => {
                    let product = self.product(builder, term, term.scale);
                    builder.binary(BinaryOp::Add, Flags::empty(), sum, product)
                }
                None => self.product(builder, term, term.scale),
            });
        }
        add_constant(builder, sum, constant)
    }

    /// As a value of a countable type. A pointer must be one that [`split_address`] takes.
    pub fn value(&self, builder: &mut Builder, polynomial: &Polynomial, ty: Type) -> Value {
        if ty.is_pointer() {
            return self.address(builder, polynomial);
        }
        let number = self.number(builder, polynomial);
        if ty == Type::I64 { number } else { builder.cast(CastOp::Trunc, number, ty) }
    }

    /// For an address that [`split_address`] takes. The constant comes last, where an access can absorb it.
    pub fn address(&self, builder: &mut Builder, polynomial: &Polynomial) -> Value {
        let (base, offset) = split_address(builder.body, polynomial).expect("an address has one base");
        let mut address = self.bindings.value(base);
        for (_, term) in self.by_depth(&offset) {
            let bytes = self.product(builder, term, term.scale);
            address = builder.advance(address, bytes);
        }
        builder.offset(address, offset.constant)
    }

    /// Whether all of them hold. It is never poison, though its atoms may be.
    pub fn all(&self, builder: &mut Builder, conditions: &[Condition]) -> Value {
        let mut all = None;
        for condition in conditions {
            let large = self.number(builder, &condition.large);
            let small = self.number(builder, &condition.small);
            let holds =
                builder.icmp(if condition.is_signed { IntPredicate::Sge } else { IntPredicate::Uge }, large, small);
            all = Some(all.map_or(holds, |all| builder.binary(BinaryOp::And, Flags::empty(), all, holds)));
        }
        match all {
            Some(all) => builder.emit(Op::Freeze, Type::I1, Flags::empty(), &[all]),
            None => builder.bits(Type::I1, 1),
        }
    }

    fn by_depth<'p>(&self, polynomial: &'p Polynomial) -> Vec<(u32, &'p Term)> {
        let depth_of = |term: &Term| term.factors.iter().map(|&atom| self.depth(atom)).max().unwrap_or(0);
        let mut terms: Vec<_> = polynomial.terms().iter().map(|term| (depth_of(term), term)).collect();
        terms.sort_by_key(|&(depth, term)| (depth, term.scale < 0));
        terms
    }

    /// The depth of the innermost loop in which the atom changes.
    fn depth(&self, atom: Atom) -> u32 {
        match atom {
            Atom::Trip(id) => self.nest[id].depth,
            Atom::Value(value, _) => self.nest.loop_of(value).map_or(0, |id| self.nest[id].depth),
            Atom::Derived(id) => {
                let atoms = self.derivations.get(id).operands().flat_map(Polynomial::atoms);
                atoms.map(|atom| self.depth(atom)).max().unwrap_or(0)
            }
        }
    }

    fn product(&self, builder: &mut Builder, term: &Term, scale: i64) -> Value {
        let mut factors = term.factors.clone();
        factors.sort_by_key(|&atom| self.depth(atom));
        let mut product = self.atom(builder, factors[0]);
        if scale != 1 {
            let scale = builder.bits(Type::I64, scale as u64);
            product = builder.binary(BinaryOp::Mul, Flags::empty(), product, scale);
        }
        for &factor in &factors[1..] {
            let factor = self.atom(builder, factor);
            product = builder.binary(BinaryOp::Mul, Flags::empty(), factor, product);
        }
        product
    }

    fn atom(&self, builder: &mut Builder, atom: Atom) -> Value {
        match atom {
            Atom::Trip(id) => self.bindings.trip(id),
            Atom::Value(value, extension) => widened(builder, self.bindings.value(value), extension),
            Atom::Derived(id) => match *self.derivations.get(id) {
                Derived::Wrapped { ref number, bits, extension } => {
                    let narrow = self.value(builder, number, Type::int(bits as u16));
                    widened(builder, narrow, extension)
                }
                Derived::Gap { ref low, ref high, is_signed } => {
                    let low = self.number(builder, low);
                    let high = self.number(builder, high);
                    let larger = if is_signed { Intrinsic::SMax } else { Intrinsic::UMax };
                    let top = builder.intrinsic(larger, Type::I64, Flags::empty(), &[high, low]);
                    builder.binary(BinaryOp::Sub, Flags::empty(), top, low)
                }
                Derived::Quotient { ref number, divisor } => {
                    let number = self.number(builder, number);
                    let (op, by) = match divisor.is_power_of_two() {
                        true => (BinaryOp::LShr, divisor.ilog2().into()),
                        false => (BinaryOp::UDiv, divisor),
                    };
                    let by = builder.bits(Type::I64, by);
                    builder.binary(op, Flags::empty(), number, by)
                }
            },
        }
    }
}

fn add_constant(builder: &mut Builder, sum: Option<Value>, constant: i64) -> Value {
    match sum {
        Some(sum) if constant == 0 => sum,
        Some(sum) => {
            let constant = builder.bits(Type::I64, constant as u64);
            builder.binary(BinaryOp::Add, Flags::empty(), sum, constant)
        }
        None => builder.bits(Type::I64, constant as u64),
    }
}

fn widened(builder: &mut Builder, value: Value, extension: Extension) -> Value {
    let cast = match (builder.ty(value), extension) {
        (Type::I64, _) => return value,
        (Type::PTR, _) => CastOp::PtrToInt,
        (_, Extension::Sign) => CastOp::SExt,
        (_, Extension::Zero) => CastOp::ZExt,
    };
    builder.cast(cast, value, Type::I64)
}
