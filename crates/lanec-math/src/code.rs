//! Writes IR from formulas. A [`Float`] stands for a vector, and arithmetic on it appends instructions to a block.
//!
//! No instruction has fast-math flags: each formula counts on exactly the roundings that it spells.

use crate::numbers::{Format, Numbers};
use lanec_ir::{
    BinaryOp, Block, Body, Builder, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, NodeId, Op, Position,
    Scalar, Type, Value,
};
use std::cell::{Cell, RefCell};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

pub struct Code {
    pub body: RefCell<Body>,
    pub block: Cell<Block>,
    pub at: Cell<Position>,
    /// Branch weights that say that the first successor is rare.
    pub rarely: NodeId,
}

impl Code {
    pub fn build<T>(&self, write: impl FnOnce(&mut Builder) -> T) -> T {
        write(&mut Builder { body: &mut self.body.borrow_mut(), block: self.block.get(), at: self.at.get() })
    }

    fn emit(&self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.build(|b| b.emit(op, ty, Flags::empty(), args))
    }
}

/// The type of a vector, and where its instructions go.
#[derive(Clone, Copy)]
pub struct Lanes<'c> {
    pub code: &'c Code,
    pub format: Format,
    pub count: u32,
}

impl<'c> Lanes<'c> {
    fn floats(self) -> Type {
        Type::Vector(self.format.scalar(), self.count)
    }

    fn integers(self) -> Type {
        Type::Vector(Scalar::Int(self.format.width() as u16), self.count)
    }

    fn masks(self) -> Type {
        Type::Vector(Scalar::Int(1), self.count)
    }

    fn float(self, op: Op, args: &[Value]) -> Float<'c> {
        Float { lanes: self, value: self.code.emit(op, self.floats(), args) }
    }

    fn mask(self, op: Op, args: &[Value]) -> Mask<'c> {
        Mask { lanes: self, value: self.code.emit(op, self.masks(), args) }
    }
}

#[derive(Clone, Copy)]
pub struct Float<'c> {
    pub lanes: Lanes<'c>,
    pub value: Value,
}

/// The bits of floats, as integers that wrap.
#[derive(Clone, Copy)]
pub struct Bits<'c> {
    lanes: Lanes<'c>,
    value: Value,
}

#[derive(Clone, Copy)]
pub struct Mask<'c> {
    lanes: Lanes<'c>,
    value: Value,
}

/// A [`Float`], or a number for every lane.
pub trait Operand: Copy {
    fn value(self, lanes: Lanes) -> Value;
}

impl Operand for Float<'_> {
    fn value(self, _: Lanes) -> Value {
        self.value
    }
}

impl Operand for f64 {
    fn value(self, lanes: Lanes) -> Value {
        lanes.code.build(|b| b.bits(lanes.floats(), lanes.format.bits_of(self)))
    }
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident = $predicate:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: impl Operand) -> Mask<'c> {
            self.lanes.mask(Op::FCmp(FloatPredicate::$predicate), &[self.value, other.value(self.lanes)])
        }
    )*};
}

impl<'c> Float<'c> {
    comparisons! {
        equals = Oeq,
        below = Olt,
        above = Ogt,
        /// True for NaN.
        not_below = Uge,
    }

    pub fn format(self) -> Format {
        self.lanes.format
    }

    /// A constant of the same type.
    pub fn like(self, number: f64) -> Self {
        Self { value: number.value(self.lanes), ..self }
    }

    /// Whether the magnitude is `limit` or more, or NaN. Comparing integers leaves the multipliers' ports free.
    pub fn reaches(self, limit: f64) -> Mask<'c> {
        let magnitude = self.abs().bits();
        let last = magnitude.like(self.format().bits_of(limit) - 1);
        self.lanes.mask(Op::ICmp(IntPredicate::Sgt), &[magnitude.value, last.value])
    }

    pub fn is_nan(self) -> Mask<'c> {
        self.lanes.mask(Op::FCmp(FloatPredicate::Uno), &[self.value, self.value])
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Operand, addend: impl Operand) -> Self {
        let args = [self.value, factor.value(self.lanes), addend.value(self.lanes)];
        self.lanes.float(Op::Intrinsic(Intrinsic::Fma), &args)
    }

    pub fn sqrt(self) -> Self {
        self.lanes.float(Op::Intrinsic(Intrinsic::Sqrt), &[self.value])
    }

    pub fn abs(self) -> Self {
        self.lanes.float(Op::Intrinsic(Intrinsic::FAbs), &[self.value])
    }

    pub fn round(self) -> Self {
        self.lanes.float(Op::Intrinsic(Intrinsic::RoundEven), &[self.value])
    }

    /// `self` if either is NaN.
    pub fn at_most(self, limit: impl Operand) -> Self {
        let limit = Self { value: limit.value(self.lanes), ..self };
        limit.below(self).select(limit, self)
    }

    /// `self` if either is NaN.
    pub fn at_least(self, limit: impl Operand) -> Self {
        let limit = Self { value: limit.value(self.lanes), ..self };
        limit.above(self).select(limit, self)
    }

    pub fn bits(self) -> Bits<'c> {
        let value = self.lanes.code.emit(Op::Cast(CastOp::Bitcast), self.lanes.integers(), &[self.value]);
        Bits { lanes: self.lanes, value }
    }

    pub fn sign(self) -> Bits<'c> {
        self.bits() & self.format().sign_bit()
    }

    /// Negates the lanes in which `sign`, which has no other bit, is set.
    pub fn flipped_by(self, sign: Bits<'c>) -> Self {
        (self.bits() ^ sign).float()
    }

    pub fn to(self, format: Format) -> Self {
        if format == self.format() {
            return self;
        }
        Lanes { format, ..self.lanes }.float(Op::Cast(format.choose(CastOp::FpTrunc, CastOp::FpExt)), &[self.value])
    }

    /// The polynomial with these coefficients, at `self`.
    ///
    /// A long one would be one long chain of latency, so its even and odd terms are summed apart. The lowest terms
    /// decide the rounding error, and follow Horner's rule.
    pub fn polynomial(self, coefficients: &Numbers) -> Self {
        const LONGEST_CHAIN: usize = 8;
        const LOWEST_TERMS: usize = 2;
        let coefficients = self.format().list(coefficients);
        if coefficients.len() <= LONGEST_CHAIN {
            return self.horner(&coefficients);
        }
        let (lowest, rest) = coefficients.split_at(LOWEST_TERMS);
        let terms = |first| rest.iter().copied().skip(first).step_by(2).collect();
        let [even, odd] = (self * self).side_by_side([terms(0), terms(1)]);
        lowest.iter().rfold(odd.fma(self, even), |sum, &coefficient| sum.fma(self, coefficient))
    }

    pub fn polynomials(self, coefficients: [&Numbers; 2]) -> [Self; 2] {
        self.side_by_side(coefficients.map(|numbers| self.format().list(numbers)))
    }

    pub fn horner(self, coefficients: &[f64]) -> Self {
        self.side_by_side([coefficients.into()])[0]
    }

    /// Horner's rule on several polynomials in turns, so that the CPU sees all their chains at once.
    fn side_by_side<const N: usize>(self, mut polynomials: [Vec<f64>; N]) -> [Self; N] {
        let mut sums = polynomials.each_mut().map(|terms| self.like(terms.pop().expect("a coefficient")));
        while polynomials.iter().any(|terms| !terms.is_empty()) {
            for (sum, terms) in sums.iter_mut().zip(&mut polynomials) {
                *sum = terms.pop().map_or(*sum, |coefficient| sum.fma(self, coefficient));
            }
        }
        sums
    }

    /// `self + self * power * series`, which keeps the sign of a zero.
    pub fn plus_higher_terms(self, power: Self, series: Self) -> Self {
        self.fma(power.fma(series, 0.0), self)
    }
}

macro_rules! arithmetic {
    ($($trait:ident::$method:ident = $op:ident,)*) => {$(
        impl<'c, T: Operand> $trait<T> for Float<'c> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.lanes.float(Op::Binary(BinaryOp::$op), &[self.value, other.value(self.lanes)])
            }
        }

        impl<'c> $trait<Float<'c>> for f64 {
            type Output = Float<'c>;

            fn $method(self, other: Float<'c>) -> Float<'c> {
                other.like(self).$method(other)
            }
        }
    )*};
}

arithmetic! { Add::add = FAdd, Sub::sub = FSub, Mul::mul = FMul, Div::div = FDiv, }

impl Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.lanes.float(Op::FNeg, &[self.value])
    }
}

impl<'c> Bits<'c> {
    fn like(self, bits: u64) -> Self {
        Self { value: self.lanes.code.build(|b| b.bits(self.lanes.integers(), bits)), ..self }
    }

    pub fn float(self) -> Float<'c> {
        self.lanes.float(Op::Cast(CastOp::Bitcast), &[self.value])
    }

    pub fn is_negative(self) -> Mask<'c> {
        self.lanes.mask(Op::ICmp(IntPredicate::Slt), &[self.value, self.like(0).value])
    }

    /// Whether the float is outside `low..high`, which are positive. One signed comparison tests both ends, and
    /// catches NaN and negative numbers too.
    pub fn is_outside(self, low: f64, high: f64) -> Mask<'c> {
        let format = self.lanes.format;
        let offset = format.sign_bit().wrapping_sub(format.bits_of(high));
        let least = self.like(format.bits_of(low).wrapping_add(offset));
        self.lanes.mask(Op::ICmp(IntPredicate::Sgt), &[least.value, (self + offset).value])
    }

    /// The signed number in the place of the exponent.
    pub fn signed_exponent(self) -> Float<'c> {
        let format = self.lanes.format;
        let shift = u64::from(format.fraction_bits());
        if format == Format::Float {
            let args = [self.value, self.like(shift).value];
            let exponent = self.lanes.code.emit(Op::Binary(BinaryOp::AShr), self.lanes.integers(), &args);
            return self.lanes.float(Op::Cast(CastOp::SiToFp), &[exponent]);
        }
        // AVX2 has neither that shift nor that conversion for 64 bits. Flipping the sign adds 2^11.
        let bias = 1 << 11;
        (self >> shift ^ (format.bits_of(format.rounder()) | bias)).float() - (format.rounder() + bias as f64)
    }

    /// The low bits, in the place of the exponent.
    pub fn as_exponent(self) -> Self {
        self << u64::from(self.lanes.format.fraction_bits())
    }
}

macro_rules! bit_operations {
    ($($trait:ident::$method:ident = $op:ident,)*) => {$(
        impl $trait for Bits<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let args = [self.value, other.value];
                Self { value: self.lanes.code.emit(Op::Binary(BinaryOp::$op), self.lanes.integers(), &args), ..self }
            }
        }

        impl $trait<u64> for Bits<'_> {
            type Output = Self;

            fn $method(self, other: u64) -> Self {
                self.$method(self.like(other))
            }
        }
    )*};
}

bit_operations! {
    Add::add = Add, Sub::sub = Sub, BitAnd::bitand = And, BitOr::bitor = Or, BitXor::bitxor = Xor, Shl::shl = Shl,
    Shr::shr = LShr,
}

impl<'c> Mask<'c> {
    pub fn select(self, if_true: impl Operand, if_false: impl Operand) -> Float<'c> {
        self.lanes.float(Op::Select, &[self.value, if_true.value(self.lanes), if_false.value(self.lanes)])
    }

    /// `usual`, unless any lane is set: then what `repair` gives, on a cold path. So that no value depends on its
    /// neighbours, `repair` must give the bits of `usual` in the lanes that aren't set.
    pub fn rarely<const N: usize>(
        self,
        usual: [Float<'c>; N],
        repair: impl FnOnce() -> [Float<'c>; N],
    ) -> [Float<'c>; N] {
        let code = self.lanes.code;
        let hot = code.block.get();
        let any = code.emit(Op::Intrinsic(Intrinsic::ReduceOr), Type::I1, &[self.value]);
        let cold = code.build(|b| b.body.add_block());
        code.block.set(cold);
        let repaired = repair();
        let cold_end = code.block.get();
        code.build(|b| {
            let join = b.body.add_block();
            b.jump(join);
            b.block = hot;
            let branch = b.emit(Op::Branch([cold, join]), Type::Void, Flags::empty(), &[any]);
            b.body[branch].attach("prof", code.rarely);
            code.block.set(join);
        });
        std::array::from_fn(|index| {
            let Float { lanes, value } = usual[index];
            lanes.float(Op::Phi(vec![hot, cold_end]), &[value, repaired[index].value])
        })
    }
}

impl BitAnd for Mask<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.lanes.mask(Op::Binary(BinaryOp::And), &[self.value, other.value])
    }
}

impl BitOr for Mask<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.lanes.mask(Op::Binary(BinaryOp::Or), &[self.value, other.value])
    }
}

impl Not for Mask<'_> {
    type Output = Self;

    fn not(self) -> Self {
        let all = self.lanes.code.build(|b| b.bits(self.lanes.masks(), 1));
        self.lanes.mask(Op::Binary(BinaryOp::Xor), &[self.value, all])
    }
}
