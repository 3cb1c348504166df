//! Values, constants and the writing of instructions.

use super::{Generator, Maker, Theme, floats, integers, isa, matrices, rare, shuffles};
use crate::data;
use lanec_interp::Lane;
use lanec_ir::bits::sign_extended;
use lanec_ir::{Intrinsic, Scalar, Type};
use std::fmt;

#[derive(Clone)]
pub(super) struct Value {
    pub ty: Type,
    /// A name, or a constant's spelling.
    pub name: String,
    pub is_loose: bool,
}

/// With its type.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", spell(self.ty), self.name)
    }
}

impl Value {
    pub fn new(ty: Type, name: impl ToString) -> Self {
        Self { ty, name: name.to_string(), is_loose: false }
    }

    pub fn poison(ty: Type) -> Self {
        Self::new(ty, "poison")
    }

    /// The same bits in every lane.
    pub fn splat(ty: Type, bits: u64) -> Self {
        let lane = spell_bits(element(ty), bits);
        Self::new(ty, if ty.is_vector() { format!("splat ({} {lane})", spell(scalar(ty))) } else { lane })
    }

    pub fn of_lanes(ty: Type, lanes: impl IntoIterator<Item = Option<u64>>) -> Self {
        let each = |bits: Option<u64>| bits.map_or("poison".into(), |bits| spell_bits(element(ty), bits));
        let lanes = lanes.into_iter().map(|bits| Self::new(scalar(ty), each(bits)));
        if ty.is_vector() { Self::new(ty, format!("<{}>", list(lanes))) } else { lanes.last().expect("a lane") }
    }
}

pub(super) fn element(ty: Type) -> Scalar {
    ty.element().expect("a scalar or a vector")
}

pub(super) fn scalar(ty: Type) -> Type {
    Type::Scalar(element(ty))
}

pub(super) fn width(ty: Type) -> u32 {
    element(ty).bits()
}

/// Integers of this width, in the shape of `ty`.
pub(super) fn integers_like(ty: Type, bits: u32) -> Type {
    ty.with_element(Scalar::Int(bits as u16))
}

pub(super) fn with_lanes(ty: Type, lanes: u32) -> Type {
    Type::Vector(element(ty), lanes)
}

pub(super) fn spell(ty: Type) -> String {
    lanec_ir::Types::default().display(ty).to_string()
}

pub(super) fn mangled(ty: Type) -> String {
    let kind = match element(ty) {
        Scalar::Ptr(_) => "p0".into(),
        Scalar::BFloat => "bf16".into(),
        element => format!("{}{}", if element.is_float() { 'f' } else { 'i' }, element.bits()),
    };
    if ty.is_vector() { format!(".v{}{kind}", ty.lanes()) } else { format!(".{kind}") }
}

pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn spell_bits(element: Scalar, bits: u64) -> String {
    match element {
        Scalar::Half => format!("0xH{:04X}", bits as u16),
        Scalar::Float => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        Scalar::Double => format!("0x{bits:016X}"),
        Scalar::Int(1) => (bits & 1 == 1).to_string(),
        _ => sign_extended(bits, element.bits().min(64)).to_string(),
    }
}

pub(super) fn float_bits(ty: Type, number: f64) -> u64 {
    Lane::from_f64(element(ty), number).expect("a float type").bits
}

impl Generator {
    pub(super) fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub(super) fn line(&mut self, text: impl fmt::Display) {
        self.budget -= 1;
        self.body.lines.push(format!("  {text}"));
    }

    /// An instruction whose result later code doesn't pick, such as an aggregate.
    pub(super) fn named(&mut self, text: impl fmt::Display) -> String {
        let name = self.name("%v");
        self.line(format_args!("{name} = {text}"));
        name
    }

    pub(super) fn emit(&mut self, ty: Type, text: impl fmt::Display) -> Value {
        let value = Value { ty, name: self.named(text), is_loose: self.is_loose };
        self.body.scope.push(value.clone());
        value
    }

    /// `op` may end in flags or a predicate.
    pub(super) fn binary(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        let ty = if op.contains("cmp") { integers_like(a.ty, 1) } else { a.ty };
        self.emit(ty, format_args!("{op} {a}, {}", b.name))
    }

    pub(super) fn with_splat(&mut self, op: &str, a: &Value, bits: u64) -> Value {
        self.binary(op, a, &Value::splat(a.ty, bits))
    }

    pub(super) fn cast(&mut self, op: &str, value: &Value, to: Type) -> Value {
        if value.ty == to { value.clone() } else { self.emit(to, format_args!("{op} {value} to {}", spell(to))) }
    }

    pub(super) fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.emit(a.ty, format_args!("select {condition}, {a}, {b}"))
    }

    /// The text of a call, whose callee this declares.
    pub(super) fn call_text(&mut self, flags: &str, result: &str, name: &str, args: &[Value]) -> String {
        self.declarations.insert(format!("declare {result} @{name}({})\n", list(args.iter().map(|arg| spell(arg.ty)))));
        format!("call{flags} {result} @{name}({})", list(args))
    }

    /// The same for a generic intrinsic, whose name this completes. `ty` is `Void` for an aggregate.
    pub(super) fn intrinsic_text(&mut self, flags: &str, name: &str, ty: Type, result: &str, args: &[Value]) -> String {
        let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        let intrinsic = Intrinsic::from_name(name).expect("an intrinsic's name");
        let suffix: String = intrinsic.overloaded_types(ty, &types).map(mangled).collect();
        let owner = if intrinsic.is_own() { "lanec." } else { "" };
        self.call_text(flags, result, &format!("llvm.{owner}{name}{suffix}"), args)
    }

    pub(super) fn flagged_intrinsic(&mut self, flags: &str, name: &str, ty: Type, args: &[Value]) -> Value {
        let text = self.intrinsic_text(flags, name, ty, &spell(ty), args);
        self.emit(ty, text)
    }

    pub(super) fn intrinsic(&mut self, name: &str, ty: Type, args: &[Value]) -> Value {
        self.flagged_intrinsic("", name, ty, args)
    }

    pub(super) fn effect(&mut self, name: &str, args: &[Value]) {
        let text = self.intrinsic_text("", name, Type::Void, "void", args);
        self.line(text);
    }

    /// Whether to do something that may give poison, which then marks the expression.
    pub(super) fn loosens(&mut self, percent: u8) -> bool {
        let does = !self.must_be_firm && self.chance(percent);
        self.is_loose |= does;
        does
    }

    pub(super) fn some_bits(&mut self, ty: Type) -> u64 {
        match element(ty) {
            Scalar::Int(_) if self.chance(40) => self.rng.i64(-3..=16) as u64,
            Scalar::Int(bits) => data::integer(&mut self.rng, bits.into()),
            _ if self.is_whole => float_bits(ty, self.rng.i8(-2..=2).into()),
            element => {
                let wild = self.chance(30);
                data::float(&mut self.rng, element, wild)
            }
        }
    }

    /// Lanes that `bits` gives: the same in all, in a short cycle, or each its own.
    pub(super) fn constant_from(&mut self, ty: Type, mut bits: impl FnMut(&mut Self) -> u64) -> Value {
        let period = self.pick(&[1, 1, 1, 2, 4, ty.lanes(), ty.lanes()]).min(ty.lanes()) as usize;
        let cycle: Vec<_> = (0..period).map(|_| bits(self)).collect();
        if period == 1 {
            return Value::splat(ty, cycle[0]);
        }
        Value::of_lanes(ty, cycle.into_iter().cycle().take(ty.lanes() as usize).map(Some))
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        if ty.is_vector() && self.loosens(4) {
            let bits = self.some_bits(ty);
            return Value::of_lanes(ty, (0..ty.lanes()).map(|_| self.chance(75).then_some(bits)).collect::<Vec<_>>());
        }
        if self.chance(10) { Value::splat(ty, 0) } else { self.constant_from(ty, |this| this.some_bits(ty)) }
    }

    /// A value that exists, a constant or a new one.
    pub(super) fn operand(&mut self, ty: Type) -> Value {
        if self.chance(12) { self.constant(ty) } else { self.variable(ty) }
    }

    pub(super) fn operands<const N: usize>(&mut self, ty: Type) -> [Value; N] {
        std::array::from_fn(|_| self.operand(ty))
    }

    pub(super) fn variable(&mut self, ty: Type) -> Value {
        let takes_loose = !self.must_be_firm && self.chance(50);
        let fits = |value: &&Value| value.ty == ty && (takes_loose || !value.is_loose);
        let count = self.body.scope.iter().filter(fits).count();
        if count == 0
            || self.budget > 0 && self.rng.usize(0..count + 4) < if self.depth == 0 { 3 } else { 3 + count / 2 }
        {
            return self.fresh(ty);
        }
        let value = self.body.scope.iter().filter(fits).nth(self.rng.usize(0..count)).expect("counted").clone();
        self.is_loose |= value.is_loose;
        value
    }

    /// A value that may steer the program.
    pub(super) fn firm(&mut self, ty: Type) -> Value {
        self.firmly(|this| this.variable(ty))
    }

    pub(super) fn firmly<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.must_be_firm, true), std::mem::take(&mut self.is_loose));
        let made = make(self);
        (self.must_be_firm, self.is_loose) = outer;
        made
    }

    /// A firm integer below `bound`.
    pub(super) fn below(&mut self, ty: Type, bound: u64) -> Value {
        let any = self.firm(ty);
        match bound {
            _ if width(ty) < 64 && bound >> width(ty) != 0 => any,
            _ if bound.is_power_of_two() => self.with_splat("and", &any, bound - 1),
            _ if self.chance(50) => self.with_splat("urem", &any, bound),
            _ => self.with_splat("and", &any, bound - 1),
        }
    }

    /// A new instruction.
    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        let outer = std::mem::take(&mut self.is_loose);
        let mut made = None;
        if self.depth > 0 && self.budget > 0 {
            self.depth -= 1;
            made = (0..6).find_map(|_| self.some_maker(ty)(self, ty));
            self.depth += 1;
        }
        let value = Value { is_loose: self.is_loose, ..made.unwrap_or_else(|| self.leaf(ty)) };
        self.is_loose |= outer;
        value
    }

    fn some_maker(&mut self, ty: Type) -> Maker {
        let theme = self.theme;
        let table = match theme {
            Theme::Matrices if ty.is_vector() && self.chance(92) => matrices::MAKERS,
            Theme::Rare if self.chance(45) => {
                if ty.is_float() {
                    rare::FLOAT_MAKERS
                } else {
                    rare::INTEGER_MAKERS
                }
            }
            Theme::Own if !ty.is_float() && self.chance(60) => rare::OWN_MAKERS,
            Theme::X86 if self.chance(15) => isa::X86_MAKERS,
            _ if self.chance(if theme == Theme::Shuffles { 80 } else { 20 }) => shuffles::MAKERS,
            _ if self.chance(12) => super::memory::MAKERS,
            _ if ty.is_float() => floats::MAKERS,
            _ if width(ty) == 1 && self.chance(75) => integers::MASK_MAKERS,
            _ => integers::MAKERS,
        };
        self.weighted(table)
    }
}
