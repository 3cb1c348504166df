//! The lane-wise intrinsics on floats. What has no instruction calls libm.

use super::floats::working_type;
use super::register::top_bit;
use crate::ops::Floats;
use crate::shape::{Kind, Parts, Shape, Values, scalar_register};
use lanec_ir::{Flags, Intrinsic, Scalar};
use lanec_lir::{Binary, FloatPredicate, IntPredicate, Op, Rounding, Ty, Unary, Value, sign_extended};

/// The bits of the smallest normal number, of infinity and of the sign.
fn landmarks(bits: u32) -> [u64; 3] {
    let (normal, sign) = (1 << [10, 23, 52][bits.ilog2() as usize - 4], 1 << (bits - 1));
    [normal, sign - normal, sign]
}

impl Floats<'_> {
    pub(crate) fn float_intrinsic(&self, intrinsic: Intrinsic, flags: Flags, args: &[Parts], shape: Shape) -> Parts {
        use Intrinsic::*;
        let a = &args[0];
        let each = |op| a.zip(&args[1], |ty, left, right| self.float_op(op, flags, ty, left, right));
        match intrinsic {
            FAbs if shape.kind == Kind::Half => a.map(|ty, part| self.ops.masked(ty, part, top_bit(ty) - 1)),
            CopySign => a.zip(&args[1], |ty, size, sign| self.copy_sign(ty, size, sign)),
            IsFpClass => self.is_of_class(a, self.ops.b.splat_of(args[1][0], Ty::I32).unwrap_or(0)),
            FpToSiSat | FpToUiSat => self.float_to_int_saturating(intrinsic == FpToSiSat, a, shape),
            LRint | LLRint => self.float_to_int(true, self.round(Rounding::Current, &self.computable(a)), shape),
            LRound | LLRound => self.float_to_int(true, self.round(Rounding::NearestAway, &self.computable(a)), shape),
            _ if shape.kind == Kind::Half => {
                let floats: Vec<Parts> = args.iter().map(|arg| self.computable(arg)).collect();
                self.float_resized(self.float_intrinsic(intrinsic, flags, &floats, floats[0].shape), shape)
            }
            FAbs => a.map(|ty, part| self.ops.b.unary(Unary::Abs, ty, part)),
            Sqrt => Parts::each(shape, |_, index| self.ops.b.unary(Unary::Sqrt, working_type(shape, index), a[index])),
            ReciprocalEstimate => a.map(|ty, part| self.estimate(Unary::ReciprocalEstimate, ty, part)),
            ReciprocalRootEstimate => a.map(|ty, part| self.estimate(Unary::ReciprocalRootEstimate, ty, part)),
            Canonicalize => a.map(|ty, part| self.ops.b.binary(Binary::Mul, ty, part, self.ops.real(ty, 1.0))),
            Floor => self.round(Rounding::Down, a),
            Ceil => self.round(Rounding::Up, a),
            Trunc => self.round(Rounding::TowardZero, a),
            Rint | NearbyInt => self.round(Rounding::Current, a),
            Round => self.round(Rounding::NearestAway, a),
            RoundEven => self.round(Rounding::NearestEven, a),
            MinNum => each(Binary::MinNum),
            MaxNum => each(Binary::MaxNum),
            Minimum => each(Binary::Minimum),
            Maximum => each(Binary::Maximum),
            MinimumNum | MaximumNum => a.zip(&args[1], |ty, left, right| {
                let left = self.ops.choose(ty, self.is_nan(ty, left), right, left);
                let right = self.ops.choose(ty, self.is_nan(ty, right), left, right);
                let op = if intrinsic == MinimumNum { Binary::Minimum } else { Binary::Maximum };
                self.float_op(op, flags, ty, left, right)
            }),
            PowI => self.integer_power(a, &args[1]),
            LdExp => {
                let exponents = match &args[1] {
                    wide if wide.shape.bits > 32 => self.ops.clamped(&self.ops.exact(true, wide), true, true, 32),
                    narrow => narrow.clone(),
                };
                let ints = self.ops.registers.with_int(exponents.shape, 32);
                self.math_library("ldexp", &[a.clone(), self.ops.resized(true, exponents, ints)])
            }
            _ => self.math_library(intrinsic.name(), args),
        }
    }

    /// Without an instruction for it, an estimate is exact.
    fn estimate(&self, op: Unary, ty: Ty, operand: Value) -> Value {
        if self.ops.supports(Op::Unary(op), ty) {
            return self.ops.b.unary(op, ty, operand);
        }
        let divisor =
            if op == Unary::ReciprocalEstimate { operand } else { self.ops.b.unary(Unary::Sqrt, ty, operand) };
        self.ops.b.binary(Binary::Div, ty, self.ops.real(ty, 1.0), divisor)
    }

    /// The registers of the two results of `llvm.modf`, `llvm.sincos` or `llvm.frexp`. The second has this shape.
    pub(crate) fn float_pair(&self, intrinsic: Intrinsic, operand: &Parts, second_shape: Shape) -> Values {
        let (shape, floats) = (operand.shape, self.computable(operand));
        let rounded = |parts| self.float_resized(parts, shape);
        let (first, second) = match intrinsic {
            Intrinsic::Modf => {
                let whole = self.round(Rounding::TowardZero, &floats);
                let fraction = floats.zip(&whole, |ty, part, whole| {
                    // An infinity has no fraction, though its difference from itself is a NaN.
                    let is_whole = self.float_test(FloatPredicate::Oeq, ty, part, whole);
                    self.copy_sign(
                        ty,
                        self.ops.choose(ty, is_whole, self.ops.number(ty, 0), self.ops.sub(ty, part, whole)),
                        part,
                    )
                });
                (fraction, rounded(whole))
            }
            Intrinsic::SinCos => {
                let args = [floats];
                (self.math_library("sin", &args), rounded(self.math_library("cos", &args)))
            }
            _ => {
                let (ty, mut exponents) = (scalar_register(floats.shape.lane()), Vec::new());
                let fractions = self.ops.build(floats.shape, |lane| {
                    let args = [(self.ops.lane(&floats, lane), ty), (self.ops.memory().scratch(4).base, Ty::I64)];
                    let fraction =
                        self.ops.passing().call_library(if ty == Ty::F32 { "frexpf" } else { "frexp" }, &args, &[ty])
                            [0];
                    exponents.push(self.ops.memory().load_piece(Ty::I32, self.ops.memory().scratch(4), 4));
                    fraction
                });
                let exponents = self.ops.build(self.ops.registers.with_int(shape, 32), |lane| exponents[lane as usize]);
                (fractions, self.ops.conformed(self.ops.resized(true, exponents, second_shape), second_shape))
            }
        };
        rounded(first).values.into_iter().chain(second.values).collect()
    }

    /// A minimum or a maximum, a sum or a product, on one register.
    pub(crate) fn float_op(&self, op: Binary, flags: Flags, ty: Ty, left: Value, right: Value) -> Value {
        use Binary::*;
        let (picks, predicate) = if matches!(op, MinNum | Minimum) {
            (PickLess, FloatPredicate::Olt)
        } else {
            (PickGreater, FloatPredicate::Ogt)
        };
        // It gives `second` on a tie or a NaN.
        let pick = |first, second| match self.ops.supports(Op::Binary(picks), ty) {
            true => self.ops.b.binary(picks, ty, first, second),
            false => self.ops.choose(ty, self.float_test(predicate, ty, first, second), first, second),
        };
        let is_number = |value| {
            let [_, infinity, sign] = landmarks(ty.lane.bits());
            flags.contains(Flags::NNAN)
                || self.ops.b.lanes_of(value, ty).is_some_and(|lanes| lanes.iter().all(|lane| lane & !sign <= infinity))
        };
        match op {
            _ if matches!(op, Add | Mul) || self.ops.supports(Op::Binary(op), ty) => {
                self.ops.b.binary(op, ty, left, right)
            }
            MinNum | MaxNum if is_number(right) => pick(left, right),
            MinNum | MaxNum if is_number(left) => pick(right, left),
            MinNum | MaxNum => self.ops.choose(ty, self.is_nan(ty, left), right, pick(right, left)),
            _ if flags.contains(Flags::NNAN | Flags::NSZ) => pick(left, right),
            // The two orders differ only on a NaN, whose bits survive an or, and on zeros of both signs.
            Minimum => self.ops.or(ty, pick(left, right), pick(right, left)),
            _ => {
                let (one, other) = (pick(left, right), pick(right, left));
                self.ops.sub(ty, self.ops.or(ty, one, other), self.ops.xor(ty, one, other))
            }
        }
    }

    fn is_nan(&self, ty: Ty, value: Value) -> Value {
        self.float_test(FloatPredicate::Uno, ty, value, value)
    }

    fn copy_sign(&self, ty: Ty, size: Value, sign: Value) -> Value {
        if ty.lane.is_float() && self.ops.supports(Op::Binary(Binary::CopySign), ty) {
            return self.ops.b.binary(Binary::CopySign, ty, size, sign);
        }
        self.ops.or(ty, self.ops.masked(ty, size, top_bit(ty) - 1), self.ops.masked(ty, sign, top_bit(ty)))
    }

    fn round(&self, rounding: Rounding, operand: &Parts) -> Parts {
        operand.map(|ty, part| {
            if rounding != Rounding::NearestAway || self.ops.supports(Op::Unary(Unary::Round(rounding)), ty) {
                return self.ops.b.unary(Unary::Round(rounding), ty, part);
            }
            // With a whole half, the float just below a half would round up in the sum.
            let under_half = if ty.lane.bytes() == 4 { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
            let nudged = self.ops.add(ty, part, self.copy_sign(ty, self.ops.real(ty, under_half), part));
            self.ops.b.unary(Unary::Round(Rounding::TowardZero), ty, nudged)
        })
    }

    fn integer_power(&self, base: &Parts, exponent: &Parts) -> Parts {
        let shape = base.shape;
        let Some(bits) = self.ops.b.splat_of(exponent[0], exponent.shape.full).filter(|_| !exponent.shape.is_vector)
        else {
            // Only a double holds every exponent exactly.
            let [doubles, powers] =
                [shape, exponent.shape].map(|shape| self.ops.registers.with_element(shape, Scalar::Double));
            let exponent = self.int_to_float(true, exponent.clone(), powers);
            let exponent = if powers == doubles { exponent } else { self.ops.splat(doubles, exponent[0]) };
            let power = self.math_library("pow", &[self.float_resized(base.clone(), doubles), exponent]);
            return self.float_resized(power, shape);
        };
        let exponent = sign_extended(bits, exponent.shape.bits);
        base.map(|ty, mut square| {
            let mut product = None;
            for bit in 0..64 - exponent.unsigned_abs().leading_zeros() {
                if exponent.unsigned_abs() >> bit & 1 == 1 {
                    product =
                        Some(product.map_or(square, |product| self.ops.b.binary(Binary::Mul, ty, product, square)));
                }
                square = self.ops.b.binary(Binary::Mul, ty, square, square);
            }
            let product = product.unwrap_or(self.ops.real(ty, 1.0));
            if exponent < 0 { self.ops.b.binary(Binary::Div, ty, self.ops.real(ty, 1.0), product) } else { product }
        })
    }

    /// As unsigned integers, the floats of each class and sign form one range.
    fn is_of_class(&self, operand: &Parts, classes: u64) -> Parts {
        let ints = self.ops.bitcast(operand.clone(), self.ops.registers.with_int(operand.shape, operand.shape.bits));
        let [normal, infinity, sign] = landmarks(operand.shape.bits);
        // Where zeros, subnormals, normals, infinities, signalling NaNs and quiet NaNs begin, and their bits in
        // `classes` when positive and when negative.
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
        let wanted = [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]].map(|bits| bits.map(|bit| classes >> bit & 1 == 1));
        let is_symmetric = wanted[0] == wanted[1];
        let ints = if is_symmetric { ints.map(|ty, part| self.ops.masked(ty, part, sign - 1)) } else { ints };
        let mut found = self.ops.numbers(self.ops.registers.tests(ints.shape), 0);
        for (wanted, offset) in wanted.into_iter().zip([0, sign]).take(if is_symmetric { 1 } else { 2 }) {
            let mut class = 0;
            for run in wanted.chunk_by(|one, other| one == other) {
                let (start, end) = (starts[class], starts[class + run.len()]);
                class += run.len();
                if run[0] {
                    let distance = self.ops.each_op(Binary::Sub, &ints, &self.ops.numbers(ints.shape, start + offset));
                    // x86 compares only signed lanes, and these have no sign.
                    let below =
                        if is_symmetric && start == 0 && end < sign { IntPredicate::Slt } else { IntPredicate::Ult };
                    let is_inside = self.ops.each_compare(below, &distance, &self.ops.numbers(ints.shape, end - start));
                    found = self.ops.each_op(Binary::Or, &found, &is_inside);
                }
            }
        }
        found
    }

    /// Calls libm for each lane. `name` is that of the function on doubles.
    pub(super) fn math_library(&self, name: &str, args: &[Parts]) -> Parts {
        let shape = args[0].shape;
        let name = if shape.bits == 32 { format!("{name}f") } else { name.to_string() };
        self.ops.build(shape, |lane| {
            let scalar = |arg: &Parts| (self.ops.lane(arg, lane), scalar_register(arg.shape.lane()));
            self.ops.passing().call_library(
                &name,
                &args.iter().map(scalar).collect::<Vec<_>>(),
                &[scalar_register(shape.lane())],
            )[0]
        })
    }
}
