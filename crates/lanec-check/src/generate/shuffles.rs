//! Everything that moves lanes: shuffles, inserts, extracts and bitcasts.

use super::values::{Value, element, list, scalar, spell, width, with_lanes};
use super::{Generator, Maker};
use lanec_ir::{Scalar, Type};

pub(super) const MAKERS: &[(u32, Maker)] = &[
    (16, shuffle),
    (5, bitcast),
    (3, insert),
    (6, extract),
    (2, rebuild),
    (2, splat),
    (2, intrinsic),
    (1, interleave),
    (1, deinterleave),
    (1, freeze),
];

impl Generator {
    /// A vector of the element of `ty`, with one of the program's lengths if it has any.
    pub(super) fn some_vector_of(&mut self, ty: Type) -> Type {
        match self.some_type() {
            Type::Vector(_, lanes) => with_lanes(ty, lanes),
            _ => with_lanes(ty, self.pick(&[2, 3, 4, 8, 16])),
        }
    }

    pub(super) fn shuffle(&mut self, a: &Value, b: &Value, mask: Vec<Option<u32>>) -> Value {
        let lanes = mask.len() as u32;
        let mask = Value::of_lanes(with_lanes(Type::I32, lanes), mask.into_iter().map(|lane| lane.map(u64::from)));
        self.emit(with_lanes(a.ty, lanes), format_args!("shufflevector {a}, {b}, {mask}"))
    }

    pub(super) fn permute(&mut self, value: &Value, lanes: impl Iterator<Item = u32>) -> Value {
        self.shuffle(value, &Value::poison(value.ty), lanes.map(Some).collect())
    }

    /// Makes a value that is partly poison, and hides it from later code.
    fn unlisted(&mut self, make: impl FnOnce(&mut Self) -> Value) -> Value {
        let listed = self.body.scope.len();
        let value = make(self);
        self.body.scope.truncate(listed);
        value
    }

    pub(super) fn broadcast(&mut self, number: &Value, ty: Type) -> Value {
        let first = self.unlisted(|g| g.emit(ty, format_args!("insertelement {} poison, {number}, i64 0", spell(ty))));
        self.permute(&first, (0..ty.lanes()).map(|_| 0))
    }

    pub(super) fn lane(&mut self, vector: &Value, index: impl std::fmt::Display) -> Value {
        self.emit(scalar(vector.ty), format_args!("extractelement {vector}, {index}"))
    }

    /// A reduction as shuffles that halve the vector, or that pair neighbours.
    pub(super) fn ladder(&mut self, mut vector: Value, step: impl Fn(&mut Self, Value, Value) -> Value) -> Value {
        let lanes = vector.ty.lanes();
        let in_pairs = self.chance(25);
        for half in (0..lanes.ilog2()).rev().map(|power| 1 << power) {
            vector = self.unlisted(|g| {
                let mut part = |lane_of: &dyn Fn(u32) -> u32| {
                    let mask = (0..lanes).map(|lane| (lane < half).then(|| lane_of(lane))).collect();
                    g.shuffle(&vector, &Value::poison(vector.ty), mask)
                };
                let (a, b) = match in_pairs {
                    true => (part(&|lane| lane * 2), part(&|lane| lane * 2 + 1)),
                    false => (vector.clone(), part(&|lane| lane + half)),
                };
                step(g, a, b)
            });
        }
        self.lane(&vector, "i32 0")
    }

    /// A constant or a computed index of a lane.
    fn lane_index(&mut self, lanes: u32) -> Value {
        let ty = self.pick(&[Type::I32, Type::I64, Type::I64, Type::I16]);
        if self.chance(25) { self.below(ty, lanes.into()) } else { Value::new(ty, self.rng.u32(0..lanes)) }
    }

    /// Lanes of two sources of `from` lanes each, in a pattern that some instruction may have.
    fn pattern(&mut self, count: u32, from: u32) -> Vec<u32> {
        let both = from * 2;
        let block = 1 << self.rng.u32(1..=from.next_power_of_two().ilog2().max(1));
        let any = self.rng.u32(0..both);
        let bit = self.rng.u32(0..2);
        let factor = self.rng.u32(2..=4);
        if count.is_multiple_of(2) && from.is_multiple_of(2) && self.chance(20) {
            return self.pattern(count / 2, from / 2).into_iter().flat_map(|lane| [lane * 2, lane * 2 + 1]).collect();
        }
        let repeated: Vec<_> = (0..block).map(|_| self.rng.u32(0..block) + self.rng.u32(0..=bit) * from).collect();
        let kind = self.rng.u8(0..16);
        let each = |lane: u32| {
            let start = lane - lane % block;
            let within = lane % block;
            match kind {
                0 => any,
                1 => lane + any,
                2 => (lane + any) % from,
                3 => start + block - 1 - within,
                4 => start + within / 2 + bit * block / 2 + lane % 2 * from,
                5 => lane * factor + any % factor,
                6 => (lane & !1) + bit + lane % 2 * from,
                7 => lane + self.rng.u32(0..2) * from,
                8 if lane == block.wrapping_mul(factor).wrapping_add(bit) % count => any,
                8 => lane,
                9 => start + (within + any) % block + if within + any % block >= block { from } else { 0 },
                10 if lane.is_multiple_of(factor) => lane / factor,
                10 => from,
                11 => lane / factor + lane % factor * (both / factor),
                12 | 13 => start + repeated[within as usize],
                14 => self.rng.u32(0..from),
                _ => self.rng.u32(0..both),
            }
        };
        (0..count).map(each).map(|lane| lane % both).collect()
    }
}

fn shuffle(g: &mut Generator, ty: Type) -> Option<Value> {
    let lanes = ty.is_vector().then(|| ty.lanes())?;
    let from = match g.rng.u8(0..10) {
        0 => with_lanes(ty, lanes.div_ceil(2)),
        1 if lanes <= 32 => with_lanes(ty, lanes * g.rng.u32(2..=4)),
        2 | 3 => g.some_vector_of(ty),
        _ => ty,
    };
    let mut mask = g.pattern(lanes, from.lanes());
    let a = g.variable(from);
    let b = match g.rng.u8(0..10) {
        0 | 1 => {
            mask.iter_mut().for_each(|lane| *lane %= from.lanes());
            Value::new(from, g.word("poison undef"))
        }
        2 => Value::splat(from, 0),
        3 => a.clone(),
        _ => g.operand(from),
    };
    if g.chance(10) && b.name.starts_with('%') {
        mask[g.rng.usize(0..lanes as usize)] = g.rng.u32(0..from.lanes() * 2);
    }
    let holes = if g.loosens(25) { g.pick(&[10, 25, 50]) } else { 0 };
    let swaps = g.chance(25);
    let turn = if swaps { from.lanes() } else { 0 };
    let mask = mask.into_iter().map(|lane| (!g.chance(holes)).then_some((lane + turn) % (from.lanes() * 2))).collect();
    Some(if swaps { g.shuffle(&b, &a, mask) } else { g.shuffle(&a, &b, mask) })
}

fn bitcast(g: &mut Generator, ty: Type) -> Option<Value> {
    let element = if g.chance(60) {
        g.some_element()
    } else {
        Scalar::Int(g.pick(&[1, 8, 16, 32, 64, ty.bits().min(64) as u16]))
    };
    let lanes = ty.bits() as u32 / element.bits();
    let from = if lanes == 1 && g.chance(85) { Type::Scalar(element) } else { Type::Vector(element, lanes) };
    let value = (from.bits() == ty.bits() && from != ty && lanes <= 128).then(|| g.variable(from))?;
    Some(g.cast("bitcast", &value, ty))
}

pub(super) fn insert(g: &mut Generator, ty: Type) -> Option<Value> {
    let vector = ty.is_vector().then(|| g.operand(ty))?;
    let number = g.operand(scalar(ty));
    let index = g.lane_index(ty.lanes());
    Some(g.emit(ty, format_args!("insertelement {vector}, {number}, {index}")))
}

fn extract(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = (!ty.is_vector()).then(|| g.some_vector_of(ty))?;
    let vector = g.operand(from);
    let index = g.lane_index(from.lanes());
    Some(g.lane(&vector, index))
}

/// Lane by lane, from scalars and from up to four vectors, whose lanes may be wider.
fn rebuild(g: &mut Generator, ty: Type) -> Option<Value> {
    if !ty.is_vector() || ty.lanes() > 16 {
        return None;
    }
    let source = |g: &mut Generator| {
        let is_wider = !ty.is_float() && width(ty) <= 32 && g.chance(20);
        let from = g.some_vector_of(if is_wider { Type::int(width(ty) as u16 * 2) } else { ty });
        g.variable(from)
    };
    let sources = (0..g.rng.u8(1..=4)).map(|_| source(g)).collect::<Vec<_>>();
    let scalars = g.pick(&[0, 0, 20, 100]);
    let mut vector = Value::poison(ty);
    for at in 0..ty.lanes() {
        let number = if g.chance(scalars) {
            g.operand(scalar(ty))
        } else {
            let source = g.pick(&sources);
            let index = Value::new(Type::I32, g.rng.u32(0..source.ty.lanes()));
            let number = g.lane(&source, index);
            g.cast("trunc", &number, scalar(ty))
        };
        vector = g.unlisted(|g| g.emit(ty, format_args!("insertelement {vector}, {number}, i32 {at}")));
    }
    Some(vector)
}

pub(super) fn splat(g: &mut Generator, ty: Type) -> Option<Value> {
    let number = ty.is_vector().then(|| g.variable(scalar(ty)))?;
    Some(g.broadcast(&number, ty))
}

fn intrinsic(g: &mut Generator, ty: Type) -> Option<Value> {
    let lanes = ty.is_vector().then(|| ty.lanes())?;
    let (name, args) = match g.rng.u8(0..5) {
        0 => ("vector.reverse", vec![g.variable(ty)]),
        1 => {
            let offset = Value::new(Type::I32, g.rng.i32(-(lanes as i32)..lanes as i32));
            ("vector.splice", vec![g.variable(ty), g.operand(ty), offset])
        }
        2 => {
            let part = g.rng.u32(1..=lanes);
            let at = Value::new(Type::I64, g.rng.u32(0..lanes / part) * part);
            ("vector.insert", vec![g.operand(ty), g.variable(with_lanes(ty, part)), at])
        }
        3 if lanes <= 32 => {
            let parts = g.rng.u32(1..=4);
            let at = Value::new(Type::I64, g.rng.u32(0..parts) * lanes);
            ("vector.extract", vec![g.variable(with_lanes(ty, lanes * parts)), at])
        }
        _ if matches!(element(ty), Scalar::Int(8..)) && lanes < 256 => ("stepvector", vec![]),
        _ => return None,
    };
    Some(g.intrinsic(name, ty, &args))
}

/// By the intrinsic, or by concatenating and shuffling as vectorisers do.
pub(super) fn interleave(g: &mut Generator, ty: Type) -> Option<Value> {
    let factor = g.pick(&[2, 2, 3, 3, 4, 4, 5, 6, 8]);
    let part = (ty.is_vector() && ty.lanes().is_multiple_of(factor)).then(|| with_lanes(ty, ty.lanes() / factor))?;
    let parts: Vec<_> = (0..factor).map(|_| g.operand(part)).collect();
    if factor > 4 || g.chance(30) {
        return Some(g.intrinsic(&format!("vector.interleave{factor}"), ty, &parts));
    }
    let halves: Vec<_> = match factor {
        2 => parts,
        _ => {
            let joined = |pair: &[Value]| {
                let mask = (0..part.lanes() * 2).map(|lane| (lane < part.lanes() * pair.len() as u32).then_some(lane));
                g.unlisted(|g| g.shuffle(&pair[0], pair.get(1).unwrap_or(&Value::poison(part)), mask.collect()))
            };
            parts.chunks(2).map(joined).collect()
        }
    };
    let mask = (0..ty.lanes()).map(|lane| Some(lane / factor + lane % factor * part.lanes())).collect();
    Some(g.shuffle(&halves[0], &halves[1], mask))
}

/// Takes all the parts of a wide load, so that later code can use the others.
fn deinterleave(g: &mut Generator, ty: Type) -> Option<Value> {
    let factor = (ty.is_vector() && ty.lanes() <= 32).then(|| g.pick(&[2, 2, 3, 3, 4, 4, 5, 8]))?;
    let whole = g.leaf(with_lanes(ty, ty.lanes() * factor));
    let parts: Vec<_> = if g.chance(30) {
        let all = format!("{{ {} }}", list(vec![spell(ty); factor as usize]));
        let call = g.intrinsic_text("", &format!("vector.deinterleave{factor}"), Type::Void, &all, &[whole]);
        let name = g.named(call);
        (0..factor).map(|index| g.emit(ty, format_args!("extractvalue {all} {name}, {index}"))).collect()
    } else {
        (0..factor).map(|first| g.permute(&whole, (0..ty.lanes()).map(|lane| lane * factor + first))).collect()
    };
    let [a, b] = [(); 2].map(|()| g.pick(&parts));
    Some(g.binary(if ty.is_float() { "fsub" } else { "sub" }, &a, &b))
}

fn freeze(g: &mut Generator, ty: Type) -> Option<Value> {
    let value = g.variable(ty);
    Some(g.emit(ty, format_args!("freeze {value}")))
}
