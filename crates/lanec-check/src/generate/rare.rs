//! Wide integers, `bfloat`, atomics, and the intrinsics that few programs use.
//!
//! Wide and `bfloat` values live only within one maker, which starts and ends with ordinary types.

use super::memory::{bytes, is_plain};
use super::values::{Value, integers_like, list, scalar, spell, width, with_lanes};
use super::{Generator, Maker};
use lanec_ir::{FloatPredicate, IntPredicate, RmwOp, Scalar, Type};

pub(super) const INTEGER_MAKERS: &[(u32, Maker)] = &[
    (8, wide_work),
    (3, bfloat_to_integers),
    (2, partial_reduction),
    (1, first_set_lane),
    (1, last_active),
    (2, compressed),
    (2, expanded),
    (1, carryless),
    (1, barrier),
];

pub(super) const FLOAT_MAKERS: &[(u32, Maker)] =
    &[(8, bfloat_to_floats), (3, wide_to_floats), (1, last_active), (2, compressed), (2, expanded), (1, split)];

/// Operations that only lanec has, so that LLVM can't give a second opinion on them.
pub(super) const OWN_MAKERS: &[(u32, Maker)] =
    &[(4, grouped), (2, high_or_average), (1, byte_lookup), (1, masked_division)];

impl Generator {
    fn some_wide_type(&mut self, shape: Type) -> Option<Type> {
        (shape.lanes() <= 4).then(|| integers_like(shape, self.pick(&[128, 128, 128, 128, 65, 96, 129, 192, 256])))
    }

    /// A firm number of any size: a word, placed anywhere, over an extended one.
    fn wide_leaf(&mut self, ty: Type) -> Value {
        let words = integers_like(ty, 64);
        if self.chance(15) {
            return self.constant_from(ty, |g| g.some_bits(words));
        }
        let [low, high] = [(); 2].map(|()| {
            let (word, is_signed) = (self.firm(words), self.chance(30));
            self.resized(&word, ty, is_signed)
        });
        if self.chance(20) {
            return low;
        }
        let place = self.rng.u64(1..width(ty).into());
        let place = self.pick(&[place, u64::from(width(ty)) - 64]);
        let high = self.with_splat("shl", &high, place);
        self.binary("xor", &low, &high)
    }

    fn wide(&mut self, ty: Type, depth: u8) -> Value {
        if depth == 0 {
            return self.wide_leaf(ty);
        }
        let a = self.wide(ty, depth - 1);
        let b = self.wide_leaf(ty);
        let never_poison = Value::new(Type::I1, false);
        match self.rng.u8(0..14) {
            0..3 => {
                let op = self.word("add sub mul and or xor");
                self.binary(op, &a, &b)
            }
            3 => {
                let count = self.below(integers_like(ty, 32), width(ty).into());
                let op = self.word("shl lshr ashr");
                let count = self.cast("zext", &count, ty);
                self.binary(op, &a, &count)
            }
            4..7 => {
                // Neither 0 nor -1.
                let even = self.with_splat("and", &b, !1);
                let variable = self.with_splat("or", &even, 2);
                let constant = Value::splat(ty, self.pick(&[1, 8, 10, 1 << 40, 1_000_000_007, -8i64 as u64]));
                let divisor = if self.chance(75) { variable } else { constant };
                let op = self.word("udiv urem sdiv srem");
                self.binary(op, &a, &divisor)
            }
            7 | 8 => match self.word("smin umax sadd.sat usub.sat abs ctlz cttz ctpop bitreverse fshl fshr clmul") {
                name @ ("abs" | "ctlz" | "cttz") => self.intrinsic(name, ty, &[a, never_poison]),
                name @ ("ctpop" | "bitreverse") => self.intrinsic(name, ty, &[a]),
                name @ ("fshl" | "fshr") => self.intrinsic(name, ty, &[a, b.clone(), b]),
                name => self.intrinsic(name, ty, &[a, b]),
            },
            9 => {
                let op = format!("icmp {}", self.pick(IntPredicate::ALL).name());
                let condition = self.binary(&op, &a, &b);
                self.select(&condition, &a, &b)
            }
            10 => {
                let name = format!("{}.with.overflow", self.word("sadd uadd ssub usub smul umul"));
                let types = [ty, integers_like(ty, 1)];
                let [result, flag] = self.pair(&name, types, &[a.clone(), b]);
                self.select(&flag, &a, &result)
            }
            11 => {
                let floats = self.some_floats(ty);
                let name = self.word("fptosi.sat fptoui.sat");
                let value = self.firm(floats);
                self.intrinsic(name, ty, &[value])
            }
            _ if ty.is_vector() && self.chance(50) => {
                let mask = (0..ty.lanes()).map(|_| Some(self.rng.u32(0..2 * ty.lanes()))).collect();
                self.shuffle(&a, &b, mask)
            }
            _ if ty.is_vector() => {
                let name = format!("vector.reduce.{}", self.word("add mul xor smin umax"));
                let total = self.intrinsic(&name, scalar(ty), &[a]);
                let index = self.below(Type::I32, ty.lanes().into());
                self.emit(ty, format_args!("insertelement {b}, {total}, {index}"))
            }
            _ => self.emit(ty, format_args!("freeze {a}")),
        }
    }

    /// The members of an intrinsic's result.
    fn pair(&mut self, name: &str, types: [Type; 2], args: &[Value]) -> [Value; 2] {
        let pair = format!("{{ {} }}", list(types.map(spell)));
        let call = self.intrinsic_text("", name, Type::Void, &pair, args);
        let both = self.named(call);
        [0, 1].map(|index| self.emit(types[index], format_args!("extractvalue {pair} {both}, {index}")))
    }

    fn bfloat(&mut self, shape: Type, depth: u8) -> Value {
        let ty = shape.with_element(Scalar::BFloat);
        if depth == 0 {
            let from = match self.rng.u8(0..6) {
                0 => self.some_integers(ty),
                1 => ty.with_element(Scalar::Double),
                _ => ty.with_element(Scalar::Float),
            };
            let value = self.variable(from);
            let op = if from.is_float() { "fptrunc" } else { self.word("sitofp uitofp") };
            return self.cast(op, &value, ty);
        }
        let a = self.bfloat(ty, depth - 1);
        let b = self.bfloat(ty, 0);
        match self.word("fadd fsub fmul fdiv fneg fma fma sqrt fabs floor round copysign minnum maximum select") {
            op @ ("fadd" | "fsub" | "fmul" | "fdiv") => self.binary(op, &a, &b),
            "fneg" => self.emit(ty, format_args!("fneg {a}")),
            "fma" => {
                let c = self.bfloat(ty, 0);
                self.intrinsic("fma", ty, &[a, b, c])
            }
            name @ ("sqrt" | "fabs" | "floor" | "round") => self.intrinsic(name, ty, &[a]),
            "select" => {
                let op = format!("fcmp {}", self.pick(FloatPredicate::ALL).name());
                let condition = self.binary(&op, &a, &b);
                self.select(&condition, &a, &b)
            }
            name => self.intrinsic(name, ty, &[a, b]),
        }
    }

    /// An atomic access, a fence, a packed store, or a slot of a run-time size.
    pub(super) fn rare_statement(&mut self) {
        let ty = self.pick(&[Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64, Type::F32, Type::F64]);
        match self.rng.u8(0..8) {
            0 => {
                let vector = self.some_vector_of(ty);
                let (value, mask) = (self.variable(vector), self.lane_mask(vector));
                let address = self.store_address(vector, bytes(vector), !value.is_loose);
                self.effect("masked.compressstore", &[value, address.pointer, mask]);
            }
            1 => self.variable_slot(ty),
            2 => {
                let ordering = self.word("acquire release acq_rel seq_cst");
                self.line(format_args!("fence {ordering}"));
            }
            _ => self.atomic_accesses(ty),
        }
    }

    fn atomic_accesses(&mut self, ty: Type) {
        let [start, operand] = [(); 2].map(|()| self.firm(ty));
        let size = bytes(ty);
        let scope = self.pick(&["", "", "", " syncscope(\"singlethread\")"]);
        let place = self.aligned_output(size);
        let ordering = self.word("unordered monotonic release seq_cst");
        self.line(format_args!("store atomic {start}, {place}{scope} {ordering}, align {size}"));
        let ordering = self.word("monotonic acquire release acq_rel seq_cst");
        let old = if !ty.is_float() && self.chance(30) {
            let expected = if self.chance(50) { start } else { self.firm(ty) };
            let both = self.named(format_args!("cmpxchg {place}, {expected}, {operand}{scope} {ordering} monotonic"));
            let pair = format!("{{ {}, i1 }} {both}", spell(ty));
            let has_swapped = self.emit(Type::I1, format_args!("extractvalue {pair}, 1"));
            self.store(&has_swapped);
            self.emit(ty, format_args!("extractvalue {pair}, 0"))
        } else {
            // The last two are LLVM 23's.
            let fits =
                |op: &&RmwOp| (op.is_float() == ty.is_float() || **op == RmwOp::Xchg) && !op.name().ends_with("mumnum");
            let op = self.rng.choice(RmwOp::ALL.iter().filter(fits).collect::<Vec<_>>()).expect("an operation").name();
            self.emit(ty, format_args!("atomicrmw {op} {place}, {operand}{scope} {ordering}, align {size}"))
        };
        if self.chance(70) {
            self.store(&old);
        }
        let ordering = self.word("unordered monotonic acquire seq_cst");
        let new = self.emit(ty, format_args!("load atomic {}, {place}{scope} {ordering}, align {size}", spell(ty)));
        self.store(&new);
    }

    fn variable_slot(&mut self, ty: Type) {
        let last = self.below(Type::I64, 2048);
        let value = self.firm(ty);
        let count = self.with_splat("add", &last, 1);
        let call = self.intrinsic_text("", "stacksave", Type::PTR, "ptr", &[]);
        let saved = Value::new(Type::PTR, self.named(call));
        let align = self.pick(&[8, 16, 64]);
        let slot = self.named(format_args!("alloca {}, {count}, align {align}", spell(ty)));
        let place = self.named(format_args!("getelementptr {}, ptr {slot}, {last}", spell(ty)));
        self.line(format_args!("store volatile {value}, ptr {place}"));
        self.statements(2);
        self.is_loose = false;
        let again = self.emit(ty, format_args!("load volatile {}, ptr {place}", spell(ty)));
        self.store(&again);
        self.effect("stackrestore", &[saved]);
    }
}

/// All the words of a wide result, folded into one.
fn wide_work(g: &mut Generator, ty: Type) -> Option<Value> {
    let wide = g.some_wide_type(ty)?;
    let depth = g.rng.u8(1..=2);
    let value = g.wide(wide, depth);
    let words = integers_like(ty, 64);
    let mut folded = g.cast("trunc", &value, words);
    for place in (64..width(wide)).step_by(64) {
        let lowered = g.with_splat("lshr", &value, place.into());
        let word = g.cast("trunc", &lowered, words);
        let scaled = g.with_splat("mul", &folded, 3);
        folded = g.binary("xor", &scaled, &word);
    }
    Some(g.cast("trunc", &folded, ty))
}

fn wide_to_floats(g: &mut Generator, ty: Type) -> Option<Value> {
    let wide = g.some_wide_type(ty)?;
    let op = g.word("sitofp uitofp");
    let value = g.wide_leaf(wide);
    (!g.is_whole).then(|| g.cast(op, &value, ty))
}

fn bfloat_to_floats(g: &mut Generator, ty: Type) -> Option<Value> {
    if width(ty) == 16 || ty.lanes() > 32 {
        return None;
    }
    let depth = g.rng.u8(0..=2);
    let value = if !ty.is_vector() && g.chance(25) {
        let shape = with_lanes(ty, g.rng.u32(2..=5));
        let name = g.word("fadd fmul fmax fminimum");
        let lanes = g.bfloat(shape, 0);
        let start = matches!(name, "fadd" | "fmul").then(|| g.bfloat(ty, 0));
        let args: Vec<Value> = start.into_iter().chain([lanes]).collect();
        g.intrinsic(&format!("vector.reduce.{name}"), Type::Scalar(Scalar::BFloat), &args)
    } else {
        g.bfloat(ty, depth)
    };
    Some(g.cast("fpext", &value, ty))
}

fn bfloat_to_integers(g: &mut Generator, ty: Type) -> Option<Value> {
    let value = (ty.lanes() <= 32).then(|| g.bfloat(ty, 1))?;
    let name = g.word("fptosi.sat fptoui.sat");
    Some(g.intrinsic(name, ty, &[value]))
}

/// Only the total of its lanes is defined.
fn partial_reduction(g: &mut Generator, ty: Type) -> Option<Value> {
    if ty.is_vector() || width(ty) < 8 {
        return None;
    }
    let sums = with_lanes(ty, g.pick(&[1, 2, 4, 4, 8]));
    let all = with_lanes(ty, sums.lanes() * g.pick(&[1, 2, 4, 4, 8]));
    let args =
        g.firmly(|g| [g.operand(sums), super::integers::widened_terms(g, all).unwrap_or_else(|| g.variable(all))]);
    let partial = g.intrinsic_text("", "vector.partial.reduce.add", sums, &spell(sums), &args);
    let partial = Value::new(sums, g.named(partial));
    Some(g.intrinsic("vector.reduce.add", ty, &[partial]))
}

fn first_set_lane(g: &mut Generator, ty: Type) -> Option<Value> {
    let mask = (!ty.is_vector() && width(ty) >= 16).then(|| g.some_vector_of(Type::I1))?;
    let args = [g.lane_mask(mask), Value::new(Type::I1, false)];
    Some(g.intrinsic("experimental.cttz.elts", ty, &args))
}

fn last_active(g: &mut Generator, ty: Type) -> Option<Value> {
    let vector = (!ty.is_vector()).then(|| g.some_vector_of(ty))?;
    let args = [g.variable(vector), g.lane_mask(vector), g.operand(ty)];
    Some(g.intrinsic("experimental.vector.extract.last.active", ty, &args))
}

fn compressed(g: &mut Generator, ty: Type) -> Option<Value> {
    let args = ty.is_vector().then(|| [g.variable(ty), g.lane_mask(ty), g.operand(ty)])?;
    Some(g.intrinsic("experimental.vector.compress", ty, &args))
}

fn expanded(g: &mut Generator, ty: Type) -> Option<Value> {
    let address = (ty.is_vector() && is_plain(ty)).then(|| g.input_address(ty, bytes(ty), false))?;
    let args = [address.pointer, g.lane_mask(ty), g.operand(ty)];
    Some(g.intrinsic("masked.expandload", ty, &args))
}

fn carryless(g: &mut Generator, ty: Type) -> Option<Value> {
    let args = (ty.lanes() <= 8).then(|| g.operands::<2>(ty))?;
    Some(g.intrinsic("clmul", ty, &args))
}

fn barrier(g: &mut Generator, ty: Type) -> Option<Value> {
    let value = matches!(ty, Type::I32 | Type::I64).then(|| g.firm(ty))?;
    Some(g.emit(ty, format_args!("call {} asm sideeffect \"\", \"=r,0,~{{memory}}\"({value})", spell(ty))))
}

fn split(g: &mut Generator, ty: Type) -> Option<Value> {
    let value = (ty.lanes() <= 16).then(|| g.variable(ty))?;
    let parts = g.pair("modf", [ty, ty], &[value]);
    Some(g.pick(&parts))
}

fn grouped(g: &mut Generator, ty: Type) -> Option<Value> {
    let (name, narrow) = match (g.word("sdot udot usdot sum.of.distances ssum.groups usum.groups"), width(ty)) {
        (name @ ("sdot" | "udot" | "usdot"), 32) => (name, g.pick(&[8, 16])),
        (name @ "sum.of.distances", 16 | 32 | 64) => (name, 8),
        (name @ ("ssum.groups" | "usum.groups"), bits @ (16 | 32 | 64)) => (name, (bits / g.pick(&[2, 4, 8])).max(8)),
        _ => return None,
    };
    let narrow = ty.is_vector().then(|| Type::Vector(Scalar::Int(narrow as u16), ty.bits() as u32 / narrow))?;
    let types = match name {
        "sum.of.distances" => vec![narrow; 2],
        "ssum.groups" | "usum.groups" => vec![narrow],
        _ => vec![ty, narrow, narrow],
    };
    let args: Vec<Value> = types.into_iter().map(|ty| g.firmly(|g| g.operand(ty))).collect();
    Some(g.intrinsic(name, ty, &args))
}

fn high_or_average(g: &mut Generator, ty: Type) -> Option<Value> {
    let args = is_plain(ty).then(|| g.operands::<2>(ty))?;
    let name = g.word("smul.high umul.high saverage uaverage");
    Some(g.intrinsic(name, ty, &args))
}

fn byte_lookup(g: &mut Generator, ty: Type) -> Option<Value> {
    let any = (ty.is_vector() && width(ty) == 8).then(|| g.firm(ty))?;
    let args = [g.firmly(|g| g.operand(with_lanes(ty, 16))), g.with_splat("and", &any, 0x8f)];
    Some(g.intrinsic("byte.lookup", ty, &args))
}

/// LLVM 23's. The lanes that are off have a divisor of zero.
fn masked_division(g: &mut Generator, ty: Type) -> Option<Value> {
    let divisors = (ty.is_vector() && ty.lanes() <= 16 && width(ty) > 3).then(|| g.below(ty, 4))?;
    let mask = g.with_splat("icmp ne", &divisors, 0);
    let dividends = g.operand(ty);
    let name = g.word("masked.udiv masked.sdiv masked.urem masked.srem");
    let call = g.intrinsic_text("", name, ty, &spell(ty), &[dividends.clone(), divisors, mask.clone()]);
    let results = Value::new(ty, g.named(call));
    Some(g.select(&mask, &results, &dividends))
}
