//! Integer arithmetic and comparisons, and the idioms that back ends look for in them.

use super::values::{Value, integers_like, scalar, spell, width, with_lanes};
use super::{Generator, Maker};
use lanec_ir::bits::low_bits;
use lanec_ir::{FloatPredicate, IntPredicate, Scalar, Type};

pub(super) const MAKERS: &[(u32, Maker)] = &[
    (12, arithmetic),
    (4, shift),
    (2, division),
    (5, resize),
    (2, from_float),
    (4, select),
    (5, intrinsic),
    (1, overflow),
    (3, reduction),
    (2, widened),
    (1, clamped),
    (2, extremum),
    (2, bit_trick),
    (1, pair_sums),
    (1, three_way),
];

pub(super) const MASK_MAKERS: &[(u32, Maker)] =
    &[(10, compare_integers), (6, compare_floats), (4, logic), (1, class), (1, lane_mask), (1, overflow_flag)];

impl Generator {
    /// Integers in the shape of `ty`, mostly of one of the program's widths.
    pub(super) fn some_integers(&mut self, ty: Type) -> Type {
        match self.some_element() {
            element @ Scalar::Int(2..) if self.chance(70) => ty.with_element(element),
            _ => integers_like(ty, self.pick(&[8, 16, 32, 64])),
        }
    }

    pub(super) fn resized(&mut self, value: &Value, to: Type, is_signed: bool) -> Value {
        let op = if width(to) < width(value.ty) { "trunc" } else { ["zext", "sext"][usize::from(is_signed)] };
        self.cast(op, value, to)
    }

    /// One `i1` for the whole of `ty`, or one for each lane.
    pub(super) fn condition_for(&mut self, ty: Type) -> Value {
        let ty = if self.chance(25) { Type::I1 } else { integers_like(ty, 1) };
        if ty.is_vector() && self.chance(15) { self.constant(ty) } else { self.variable(ty) }
    }
}

fn arithmetic(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b] = g.operands(ty);
    let op = match g.loosens(6) {
        true => g.pick(&["add nsw", "add nuw", "sub nsw", "sub nuw", "mul nsw", "mul nuw", "or disjoint"]),
        false => g.word("add add sub mul and or xor"),
    };
    Some(g.binary(op, &a, &b))
}

fn shift(g: &mut Generator, ty: Type) -> Option<Value> {
    let a = g.operand(ty);
    let bits = u64::from(width(ty));
    let count = match g.rng.u8(0..4) {
        0 => g.below(ty, bits),
        1 if ty.is_vector() => {
            let count = g.below(scalar(ty), bits);
            g.broadcast(&count, ty)
        }
        _ => g.constant_from(ty, |g| g.rng.u64(0..bits)),
    };
    let op = if g.loosens(5) {
        g.pick(&["shl nsw", "shl nuw", "lshr exact", "ashr exact"])
    } else {
        g.word("shl lshr ashr")
    };
    Some(g.binary(op, &a, &count))
}

fn division(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.word("udiv urem sdiv srem");
    let all = low_bits(width(ty));
    if width(ty) <= 2 {
        return None;
    }
    let divisor = if g.chance(60) {
        g.constant_from(ty, |g| Some(g.some_bits(ty) & all).filter(|&bits| bits != 0 && bits != all).unwrap_or(3))
    } else {
        // Neither 0 nor -1.
        let any = g.firm(ty);
        let even = g.with_splat("and", &any, !1);
        g.with_splat("or", &even, 2)
    };
    let dividend = g.operand(ty);
    Some(g.binary(op, &dividend, &divisor))
}

fn resize(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = if g.chance(20) { integers_like(ty, 1) } else { g.some_integers(ty) };
    let value = (from != ty).then(|| g.variable(from))?;
    let is_signed = g.rng.bool();
    if g.loosens(4) {
        let op = if width(ty) < width(from) { g.pick(&["trunc nuw", "trunc nsw"]) } else { "zext nneg" };
        return Some(g.cast(op, &value, ty));
    }
    Some(g.resized(&value, ty, is_signed))
}

fn from_float(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.some_floats(ty);
    let value = g.variable(from);
    Some(if !g.loosens(60) {
        let name = g.word("fptosi.sat fptoui.sat");
        g.intrinsic(name, ty, &[value])
    } else if matches!(width(ty), 32 | 64) && width(from) > 16 && g.chance(25) {
        let name = if ty.is_vector() { "lrint" } else { g.word("lrint lround") };
        g.intrinsic(name, ty, &[value])
    } else {
        let op = g.word("fptosi fptoui");
        g.cast(op, &value, ty)
    })
}

pub(super) fn select(g: &mut Generator, ty: Type) -> Option<Value> {
    let (condition, [a, b]) = (g.condition_for(ty), g.operands(ty));
    Some(g.select(&condition, &a, &b))
}

fn intrinsic(g: &mut Generator, ty: Type) -> Option<Value> {
    let name = g.word(
        "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat abs ctlz cttz ctpop bswap \
         bitreverse fshl fshr",
    );
    let first = (name != "bswap" || width(ty).is_multiple_of(16)).then(|| g.operand(ty))?;
    let rest = match name {
        "ctpop" | "bswap" | "bitreverse" => vec![],
        "abs" | "ctlz" | "cttz" => vec![Value::new(Type::I1, g.loosens(30))],
        "sshl.sat" | "ushl.sat" => vec![g.below(ty, width(ty).into())],
        "fshl" | "fshr" => {
            let second = if g.chance(40) { first.clone() } else { g.operand(ty) };
            vec![second, if g.chance(50) { g.constant(ty) } else { g.operand(ty) }]
        }
        _ => vec![g.operand(ty)],
    };
    Some(g.intrinsic(name, ty, &[vec![first], rest].concat()))
}

/// The result and the flag.
fn with_overflow(g: &mut Generator, ty: Type) -> [Value; 2] {
    let name = format!("{}.with.overflow", g.word("sadd uadd ssub usub smul umul"));
    let types = [ty, integers_like(ty, 1)];
    let args = g.operands::<2>(ty);
    let pair = format!("{{ {}, {} }}", spell(types[0]), spell(types[1]));
    let call = g.intrinsic_text("", &name, Type::Void, &pair, &args);
    let both = g.named(call);
    [0, 1].map(|index| g.emit(types[index], format_args!("extractvalue {pair} {both}, {index}")))
}

fn overflow(g: &mut Generator, ty: Type) -> Option<Value> {
    let [result, flag] = with_overflow(g, ty);
    let other = g.operand(ty);
    Some(g.select(&flag, &other, &result))
}

fn overflow_flag(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.some_integers(ty);
    with_overflow(g, from).into_iter().last()
}

fn reduction(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = (!ty.is_vector()).then(|| g.some_vector_of(ty))?;
    let vector =
        g.firmly(|g| if g.chance(30) { widened_terms(g, from) } else { None }.unwrap_or_else(|| g.variable(from)));
    let op = g.word("add add mul and or xor smin smax umin umax");
    if from.lanes().is_power_of_two() && g.chance(30) {
        return Some(g.ladder(vector, |g, a, b| match op {
            "smin" | "smax" | "umin" | "umax" => g.intrinsic(op, from, &[a, b]),
            _ => g.binary(op, &a, &b),
        }));
    }
    Some(g.intrinsic(&format!("vector.reduce.{op}"), ty, &[vector]))
}

/// Narrow numbers extended to `ty`: alone, multiplied, or as their absolute difference.
pub(super) fn widened_terms(g: &mut Generator, ty: Type) -> Option<Value> {
    let narrow = integers_like(ty, width(ty) / g.pick(&[2, 4]));
    if width(narrow) < 4 || ty.is_float() {
        return None;
    }
    let signs = g.pick(&[[false, false], [true, true], [false, false], [true, true], [false, true]]);
    let [a, b] = signs.map(|is_signed| {
        let value = g.operand(narrow);
        g.resized(&value, ty, is_signed)
    });
    Some(match g.rng.u8(0..5) {
        0 => a,
        1 => g.binary("add nsw", &a, &b),
        2 => {
            let difference = g.binary("sub nsw", &a, &b);
            g.intrinsic("abs", ty, &[difference, Value::new(Type::I1, true)])
        }
        _ => g.binary("mul", &a, &b),
    })
}

/// Work in twice the width, as averages and high products are spelled.
fn widened(g: &mut Generator, ty: Type) -> Option<Value> {
    if g.chance(40) || width(ty) > 32 {
        return widened_terms(g, ty);
    }
    let mut wide = widened_terms(g, integers_like(ty, width(ty) * 2))?;
    let count = u64::from(g.pick(&[1, 1, width(ty), width(ty), width(ty) - 1, 0]));
    if count > 0 && g.chance(50) {
        wide = g.with_splat("add", &wide, 1 << (count - 1));
    }
    let op = g.word("lshr ashr");
    let shifted = g.with_splat(op, &wide, count);
    Some(g.cast("trunc", &shifted, ty))
}

/// A saturating truncation, or one whose bounds are off by one.
fn clamped(g: &mut Generator, ty: Type) -> Option<Value> {
    let wide = integers_like(ty, width(ty) * g.pick(&[2, 2, 4]));
    let mut value = (width(wide) <= 64).then(|| g.variable(wide))?;
    let half = 1i64 << (width(ty) - 1);
    let mut steps = match g.rng.u8(0..4) {
        0 => vec![("umin", half * 2 - 1)],
        1 => vec![("smin", half * 2 - 1), ("smax", 0)],
        2 => vec![("smax", 0), ("umin", half * 2 - 1)],
        _ => vec![("smin", half - 1), ("smax", -half)],
    };
    g.rng.shuffle(&mut steps);
    for (name, bound) in steps {
        let bound = bound + g.pick(&[0, 0, 0, 0, 0, 0, 1, -1]);
        value = g.intrinsic(name, wide, &[value, Value::splat(wide, bound as u64)]);
    }
    Some(g.cast("trunc", &value, ty))
}

/// A select between the things that its condition compares, or their differences.
fn extremum(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b] = g.operands(ty);
    let b = if g.chance(25) { Value::splat(ty, g.pick(&[0, 0, 1, u64::MAX])) } else { b };
    let predicate = g.pick(IntPredicate::ALL).name();
    let condition = g.binary(&format!("icmp {predicate}"), &a, &b);
    let mut arms = match g.rng.u8(0..6) {
        0 => [g.binary("sub", &a, &b), g.binary("sub", &b, &a)],
        1 => [g.binary("sub", &a, &b), Value::splat(ty, 0)],
        2 => [g.binary("sub", &Value::splat(ty, 0), &a), a],
        _ => [a, b],
    };
    g.rng.shuffle(&mut arms);
    Some(g.select(&condition, &arms[0], &arms[1]))
}

fn bit_trick(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b] = g.operands(ty);
    let bits = u64::from(width(ty));
    let (count, other) = (g.rng.u64(0..bits), g.rng.u64(0..bits));
    let op = g.word("and or xor add sub");
    let shift = g.word("shl lshr ashr");
    Some(match g.rng.u8(0..6) {
        0 => {
            let inverted = g.with_splat("xor", &b, u64::MAX);
            g.binary(op, &a, &inverted)
        }
        1 => {
            let high = g.with_splat("shl", &a, count);
            let low = g.with_splat("lshr", &a, (bits - count) % bits);
            g.binary("or", &high, &low)
        }
        2 => {
            let shifted = g.with_splat(shift, &a, count);
            g.with_splat("and", &shifted, (1 << other) - 1)
        }
        3 => {
            let raised = g.with_splat("shl", &a, count);
            g.with_splat(shift, &raised, if other % 2 == 0 { count } else { other })
        }
        4 => {
            let mask = g.operand(ty);
            let inverted = g.with_splat("xor", &mask, u64::MAX);
            let kept = g.binary("and", &a, &mask);
            let taken = g.binary("and", &b, &inverted);
            g.binary("or", &kept, &taken)
        }
        _ => {
            let shifted = g.with_splat(shift, &b, if other % 2 == 0 { count % 4 } else { count });
            g.binary(op, &a, &shifted)
        }
    })
}

/// Even lanes with odd ones, as in `pmaddwd` and the pairwise instructions.
fn pair_sums(g: &mut Generator, ty: Type) -> Option<Value> {
    let double = (ty.is_vector() && ty.lanes() <= 32).then(|| with_lanes(ty, ty.lanes() * 2))?;
    let terms = widened_terms(g, double).unwrap_or_else(|| g.variable(double));
    let [even, odd] = [0, 1].map(|first| g.permute(&terms, (0..ty.lanes()).map(|lane| lane * 2 + first)));
    let op = g.word("add add sub");
    Some(g.binary(op, &even, &odd))
}

fn three_way(g: &mut Generator, ty: Type) -> Option<Value> {
    let name = g.word("scmp ucmp");
    let from = (width(ty) > 1).then(|| g.some_integers(ty))?;
    let args = g.operands::<2>(from);
    Some(g.intrinsic(name, ty, &args))
}

pub(super) fn compare_integers(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.some_integers(ty);
    let mut a = g.variable(from);
    let mut b = if g.chance(30) { g.constant(from) } else { g.operand(from) };
    // Random numbers are seldom equal.
    if g.chance(35) {
        let bits = g.pick(&[1, 3, 1 << (width(from) - 1), 1 << (width(from) / 2)]);
        a = g.with_splat("and", &a, bits);
        b = if g.chance(60) { Value::splat(from, 0) } else { g.with_splat("and", &b, bits) };
    }
    let op = format!("icmp {}{}", if g.loosens(3) { "samesign " } else { "" }, g.pick(IntPredicate::ALL).name());
    Some(g.binary(&op, &a, &b))
}

fn compare_floats(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.some_floats(ty);
    let [a, b] = g.operands(from);
    let op = format!("fcmp{} {}", if g.loosens(8) { " nnan" } else { "" }, g.pick(FloatPredicate::ALL).name());
    Some(g.binary(&op, &a, &b))
}

fn logic(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b] = g.operands(ty);
    Some(match g.word("and or xor not both either") {
        "not" => g.with_splat("xor", &a, 1),
        "both" => g.select(&a, &b, &Value::splat(ty, 0)),
        "either" => g.select(&a, &Value::splat(ty, 1), &b),
        op => g.binary(op, &a, &b),
    })
}

fn class(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.some_floats(ty);
    let any = g.rng.u32(0..1024);
    let args = [g.variable(from), Value::new(Type::I32, g.pick(&[3, 96, 144, 264, 504, 516, any, any, any]))];
    Some(g.intrinsic("is.fpclass", ty, &args))
}

fn lane_mask(g: &mut Generator, ty: Type) -> Option<Value> {
    let index = ty.is_vector().then(|| g.pick(&[Type::I32, Type::I64]))?;
    let args = [g.below(index, 8), g.below(index, u64::from(ty.lanes()) + 8)];
    Some(g.intrinsic("get.active.lane.mask", ty, &args))
}
