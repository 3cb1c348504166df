//! Float arithmetic and comparisons. Halves are computed as floats and rounded after each operation.

use super::register::top_bit;
use crate::ops::Floats;
use crate::shape::{Kind, Parts, Shape, scalar_register};
use lanec_ir::{BinaryOp, Flags, Scalar};
use lanec_lir::{Binary, FloatPredicate, Op, Origin, Ty, Unary, Value};
use smallvec::SmallVec;

/// The type in which to compute a part: a lone lane is a scalar.
#[inline]
pub fn working_type(shape: Shape, part: usize) -> Ty {
    if shape.lanes_in(part) == 1 { scalar_register(shape.lane()) } else { shape.part(part) }
}

impl Floats<'_> {
    pub(crate) fn float_binary(&self, op: BinaryOp, left: &Parts, right: &Parts) -> Parts {
        let shape = left.shape;
        if shape.kind == Kind::Half {
            return self.float_resized(self.float_binary(op, &self.computable(left), &self.computable(right)), shape);
        }
        let op = Op::Binary(match op {
            BinaryOp::FAdd => Binary::Add,
            BinaryOp::FSub => Binary::Sub,
            BinaryOp::FMul => Binary::Mul,
            BinaryOp::FDiv => Binary::Div,
            _ => return self.math_library("fmod", &[left.clone(), right.clone()]),
        });
        Parts::each(shape, |_, index| self.ops.b.emit(op, working_type(shape, index), &[left[index], right[index]]))
    }

    pub(crate) fn negated(&self, operand: &Parts) -> Parts {
        match operand.shape.kind {
            Kind::Half => operand.map(|ty, part| self.ops.xor(ty, part, self.ops.number(ty, top_bit(ty)))),
            _ => operand.map(|ty, part| self.ops.b.unary(Unary::Neg, ty, part)),
        }
    }

    pub(crate) fn multiply_add(&self, a: &Parts, b: &Parts, c: &Parts) -> Parts {
        let shape = a.shape;
        if shape.kind == Kind::Half {
            // A float is too short to keep the second rounding harmless.
            let doubles = self.ops.registers.with_element(shape, Scalar::Double);
            let [a, b, c] = [a, b, c].map(|halves| self.float_resized(halves.clone(), doubles));
            return self.float_resized(self.multiply_add(&a, &b, &c), shape);
        }
        Parts::each(shape, |_, index| self.fused(working_type(shape, index), [a[index], b[index], c[index]]))
    }

    /// The value under any negation of its lanes, and whether there was one.
    #[inline]
    fn unnegated(&self, ty: Ty, value: Value) -> (Value, bool) {
        match &self.ops.b.function()[value] {
            inst if matches!(inst.op, Op::Unary(Unary::Neg)) && inst.ty.lane == ty.lane => (inst.args[0], true),
            _ => (value, false),
        }
    }

    #[inline]
    pub(crate) fn fused(&self, ty: Ty, args: [Value; 3]) -> Value {
        let ((a, negate_a), (b, negate_b)) = (self.unnegated(ty, args[0]), self.unnegated(ty, args[1]));
        let (c, negate_addend) = self.unnegated(ty, args[2]);
        let negate_product = negate_a != negate_b;
        if !negate_product
            && matches!(self.ops.b.op(c), Op::Shuffle(_) | Op::Binary(Binary::Xor))
            && let Some((c, negates_even)) = self.alternately_negated(ty, c)
        {
            let op = Op::FmaAlternating { subtract_even: negates_even != negate_addend };
            if self.ops.supports(op, ty) {
                return self.ops.b.emit(op, ty, &[a, b, c]);
            }
        }
        self.ops.b.emit(Op::Fma { negate_product, negate_addend }, ty, &[a, b, c])
    }

    /// The vector of which `value` negates every other lane, and whether those are the even ones.
    fn alternately_negated(&self, ty: Ty, value: Value) -> Option<(Value, bool)> {
        match self.ops.b.op(value) {
            _ if ty.count == 1 => None,
            Op::Shuffle(_) => {
                let lane = |lane| self.ops.b.through_shuffle(value, ty.lane.bytes(), lane);
                let origins: SmallVec<[Origin; 16]> = (0..ty.count).map(lane).collect::<Option<_>>()?;
                let [(even, negates_even), (odd, negates_odd)] =
                    alternating_sources(&origins)?.map(|source| self.unnegated(ty, source));
                (even == odd && negates_even != negates_odd).then_some((even, negates_even))
            }
            Op::Binary(Binary::Xor) => {
                let def = self.ops.b.def(value);
                let signs = self.ops.b.lanes_of(def.args[1], ty)?;
                let negates_even = signs[0] != 0;
                let pair = if negates_even { [top_bit(ty), 0] } else { [0, top_bit(ty)] };
                signs.chunks(2).all(|lanes| lanes == pair).then_some((def.args[0], negates_even))
            }
            _ => None,
        }
    }

    /// One operation for a blend of `a * b - c` and `a * b + c`. `origins` are lanes of `ty`.
    pub(crate) fn alternating_multiply_add(&self, ty: Ty, origins: &[Origin]) -> Option<Value> {
        let [even, odd] = alternating_sources(origins)?.map(|source| self.ops.b.def(source));
        let Op::Fma { negate_product: false, negate_addend: subtract_even } = even.op else { return None };
        let op = Op::FmaAlternating { subtract_even };
        let is_opposite = odd.op == Op::Fma { negate_product: false, negate_addend: !subtract_even };
        let is_alike = even.args == odd.args || even.args == [odd.args[1], odd.args[0], odd.args[2]];
        (is_opposite && is_alike && [even.ty, odd.ty] == [ty; 2] && self.ops.supports(op, ty))
            .then(|| self.ops.b.emit(op, ty, &even.args))
    }

    pub(super) fn float_test(&self, predicate: FloatPredicate, ty: Ty, left: Value, right: Value) -> Value {
        let test = self.ops.registers.test(ty);
        match predicate {
            FloatPredicate::False => self.ops.number(test, 0),
            FloatPredicate::True => self.ops.number(test, if ty.count == 1 { 1 } else { u64::MAX }),
            _ if self.ops.b.is_constant(left) => {
                self.ops.b.pure(Op::FCmp(predicate.swapped(), ty), test, &[right, left])
            }
            _ => self.ops.b.pure(Op::FCmp(predicate, ty), test, &[left, right]),
        }
    }

    pub(crate) fn float_compare(&self, predicate: FloatPredicate, flags: Flags, left: &Parts, right: &Parts) -> Parts {
        use FloatPredicate::*;
        let predicate = match predicate {
            Ueq | Ugt | Uge | Ult | Ule if flags.contains(Flags::NNAN) => FloatPredicate::ALL[predicate as usize & 7],
            _ => predicate,
        };
        let (left, right) = (self.computable(left), self.computable(right));
        let shape = left.shape;
        Parts::each(self.ops.registers.tests(shape), |_, index| {
            self.float_test(predicate, shape.part(index), left[index], right[index])
        })
    }
}

/// The two vectors that give the even and the odd lanes, each from its own place.
fn alternating_sources(origins: &[Origin]) -> Option<[Value; 2]> {
    let mut sources = [None; 2];
    for (index, &origin) in origins.iter().enumerate() {
        match origin {
            Origin::Any => {}
            Origin::Lane(value, lane)
                if usize::from(lane) == index && *sources[index % 2].get_or_insert(value) == value => {}
            _ => return None,
        }
    }
    Some([sources[0]?, sources[1]?])
}
