//! Float arithmetic, with the flags and the spellings that may and may not be fused.

use super::values::{Value, element, float_bits, integers_like, scalar, width};
use super::{Generator, Maker, integers};
use lanec_ir::{FloatPredicate, Scalar, Type};

pub(super) const MAKERS: &[(u32, Maker)] = &[
    (10, arithmetic),
    (5, multiply_add),
    (2, negation),
    (5, intrinsic),
    (1, library),
    (4, conversion),
    (3, integers::select),
    (2, extremum),
    (3, reduction),
    (1, alternating),
    (1, super::isa::portable_fma),
];

impl Generator {
    /// Floats in the shape of `ty`, mostly of one of the program's formats.
    pub(super) fn some_floats(&mut self, ty: Type) -> Type {
        match self.some_element() {
            element if element.is_float() => ty.with_element(element),
            _ => ty.with_element(self.pick(&[Scalar::Float, Scalar::Double])),
        }
    }

    /// Fast-math flags, each after a space. Only whole numbers survive those that change the rounding.
    pub(super) fn float_flags(&mut self) -> &'static str {
        match () {
            _ if self.is_whole && self.loosens(75) => {
                self.pick(&[" contract", " contract", " reassoc contract", " reassoc nsz", " fast"])
            }
            _ if self.loosens(5) => self.pick(&[" nnan", " ninf", " nsz", " nnan nsz", " contract"]),
            _ => "",
        }
    }

    pub(super) fn float_binary(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        let flags = self.float_flags();
        self.binary(&format!("{op}{flags}"), a, b)
    }

    /// In any of the ways that front ends write it.
    fn negated(&mut self, value: &Value) -> Value {
        let ty = value.ty;
        match self.rng.u8(0..8) {
            0 => self.binary("fsub", &Value::splat(ty, float_bits(ty, -0.0)), value),
            1 => self.binary("fsub", &Value::splat(ty, 0), value),
            2 => {
                let bits = self.cast("bitcast", value, integers_like(ty, width(ty)));
                let flipped = self.with_splat("xor", &bits, 1 << (width(ty) - 1));
                self.cast("bitcast", &flipped, ty)
            }
            _ => self.emit(ty, format_args!("fneg {value}")),
        }
    }

    fn maybe_negated(&mut self, value: Value) -> Value {
        if self.chance(25) { self.negated(&value) } else { value }
    }

    /// An operand that is often one number in all lanes.
    fn factor(&mut self, ty: Type) -> Value {
        let value = if ty.is_vector() && self.chance(25) {
            let number = self.variable(scalar(ty));
            self.broadcast(&number, ty)
        } else {
            self.operand(ty)
        };
        self.maybe_negated(value)
    }
}

fn arithmetic(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = if g.is_whole { g.word("fadd fsub fmul") } else { g.word("fadd fadd fsub fsub fmul fmul fdiv") };
    let (a, b) = (g.operand(ty), g.factor(ty));
    Some(g.float_binary(op, &a, &b))
}

fn multiply_add(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b, c] = [(); 3].map(|()| g.factor(ty));
    let result = if g.chance(50) {
        let name = if g.is_whole && g.loosens(50) { "fmuladd" } else { "fma" };
        let flags = g.float_flags();
        g.flagged_intrinsic(flags, name, ty, &[a, b, c])
    } else {
        let product = g.float_binary("fmul", &a, &b);
        let mut terms = [g.maybe_negated(product), c];
        let op = g.word("fadd fsub");
        g.rng.shuffle(&mut terms);
        g.float_binary(op, &terms[0], &terms[1])
    };
    Some(g.maybe_negated(result))
}

fn negation(g: &mut Generator, ty: Type) -> Option<Value> {
    let value = g.variable(ty);
    Some(g.negated(&value))
}

fn intrinsic(g: &mut Generator, ty: Type) -> Option<Value> {
    let (name, args) = if g.chance(50) {
        (g.word("sqrt fabs fabs floor ceil trunc rint nearbyint round roundeven"), vec![g.operand(ty)])
    } else {
        (g.word("copysign minnum maxnum minimum maximum minimumnum maximumnum"), g.operands::<2>(ty).into())
    };
    let flags = if g.loosens(10) { g.pick(&[" nnan", " nsz", " nnan nsz"]) } else { "" };
    Some(g.flagged_intrinsic(flags, name, ty, &args))
}

/// They round differently from one C library to the next, so they run only beside the interpreter's own.
const INEXACT_FUNCTIONS: &str = "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 pow atan2";

pub fn calls_inexact_function(program: &str) -> bool {
    INEXACT_FUNCTIONS.split(' ').any(|name| program.contains(&format!("@llvm.{name}.")))
}

/// What becomes a call of the C library.
fn library(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b] = (ty.lanes() <= 16).then(|| g.operands(ty))?;
    Some(match g.rng.u8(0..4) {
        0 => {
            let exponent = g.operand(integers_like(ty, 8));
            let exponent = g.cast("sext", &exponent, integers_like(ty, 32));
            g.intrinsic("ldexp", ty, &[a, exponent])
        }
        1 | 2 if g.targets == "x86" && a.name.starts_with('%') && b.name.starts_with('%') => {
            match g.word(INEXACT_FUNCTIONS) {
                name @ ("pow" | "atan2") => g.intrinsic(name, ty, &[a, b]),
                name => g.intrinsic(name, ty, &[a]),
            }
        }
        _ => g.binary("frem", &a, &b),
    })
}

pub(super) fn conversion(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = match g.rng.u8(0..20) {
        0 => integers_like(ty, 1),
        1 => ty.with_element(Scalar::Half),
        2..8 => ty.with_element(if element(ty) == Scalar::Float { Scalar::Double } else { Scalar::Float }),
        _ => g.some_integers(ty),
    };
    let value = (from != ty).then(|| g.variable(from))?;
    let op = if from.is_float() {
        ["fptrunc", "fpext"][usize::from(width(from) < width(ty))]
    } else {
        g.word("sitofp uitofp")
    };
    Some(g.cast(op, &value, ty))
}

/// A select between the things that its condition compares.
pub(super) fn extremum(g: &mut Generator, ty: Type) -> Option<Value> {
    let mut arms = [g.variable(ty), if g.chance(40) { Value::splat(ty, 0) } else { g.operand(ty) }];
    let flags = if g.loosens(15) { g.pick(&[" nnan", " nsz", " nnan nsz"]) } else { "" };
    let op = format!("fcmp{flags} {}", g.pick(FloatPredicate::ALL).name());
    let condition = g.binary(&op, &arms[0], &arms[1]);
    g.rng.shuffle(&mut arms);
    Some(g.emit(ty, format_args!("select{flags} {condition}, {}, {}", arms[0], arms[1])))
}

fn reduction(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = (!ty.is_vector()).then(|| g.some_vector_of(ty))?;
    let vector = g.firm(from);
    let op = g.word("fadd fadd fmul fmin fmax fminimum fmaximum");
    let is_arithmetic = matches!(op, "fadd" | "fmul");
    let flags = if is_arithmetic { g.float_flags() } else { "" };
    if from.lanes().is_power_of_two() && g.chance(35) {
        let step = if op.len() == 4 { format!("{}num", &op[1..]) } else { op[1..].into() };
        return Some(g.ladder(vector, |g, a, b| match is_arithmetic {
            true => g.binary(&format!("{op}{flags}"), &a, &b),
            false => g.intrinsic(&step, from, &[a, b]),
        }));
    }
    let start =
        is_arithmetic.then(|| if g.chance(50) { Value::splat(ty, float_bits(ty, -0.0)) } else { g.operand(ty) });
    let args: Vec<_> = start.into_iter().chain([vector]).collect();
    Some(g.flagged_intrinsic(flags, &format!("vector.reduce.{op}"), ty, &args))
}

/// Sums in some lanes and differences in the others, mostly in turn.
fn alternating(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b, c] = ty.is_vector().then(|| g.operands(ty))?;
    let lanes = ty.lanes();
    let pattern = g.pick(&[0x5555_5555u32, 0xaaaa_aaaa, 0x5555_5555, 0xaaaa_aaaa, 0x5555_5556]);
    let blend = |g: &mut Generator, x: &Value, y: &Value| {
        g.shuffle(x, y, (0..lanes).map(|lane| Some(lane + (pattern >> (lane % 32) & 1) * lanes)).collect())
    };
    Some(match g.rng.u8(0..3) {
        0 => {
            let negated = g.negated(&c);
            let addend = blend(g, &negated, &c);
            g.intrinsic("fma", ty, &[a, b, addend])
        }
        1 => {
            let [x, y] = [g.negated(&c), c].map(|addend| g.intrinsic("fma", ty, &[a.clone(), b.clone(), addend]));
            blend(g, &x, &y)
        }
        _ => {
            let left = if g.chance(50) { g.float_binary("fmul", &a, &b) } else { a };
            let [x, y] = ["fsub", "fadd"].map(|op| g.float_binary(op, &left, &c));
            blend(g, &x, &y)
        }
    })
}
