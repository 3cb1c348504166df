//! Replaces the calls in a function by their formulas. A cold path splits the block of its call.

use crate::code::{Code, Float, Lanes};
use crate::functions::power;
use crate::numbers::Format;
use crate::table::{Formula, formula};
use lanec_ir::{Block, Body, Builder, CastOp, Flags, Inst, Intrinsic, NodeId, Op, Position, Scalar, Type, Value};
use lanec_target::Target;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::cell::{Cell, RefCell};

/// A scalar is computed in a register of this size, where its bits need not move to the integer registers.
const NARROWEST_BYTES: u32 = 16;

/// A long vector goes in pieces of this many registers, which hide each other's latency and share a test for rare
/// lanes. More of them would spill.
const PIECE_REGISTERS: u32 = 2;

type Values = SmallVec<[Value; 2]>;

/// The intrinsic of a call that is expanded, and the format that it is computed in.
fn expandable(body: &Body, inst: &Inst) -> Option<(Intrinsic, Format)> {
    let Op::Intrinsic(intrinsic) = inst.op else { return None };
    formula(intrinsic).filter(|_| inst.flags.contains(Flags::AFN))?;
    match body[inst.args[0]].ty.element()? {
        Scalar::Half | Scalar::Float => Some((intrinsic, Format::Float)),
        Scalar::Double => Some((intrinsic, Format::Double)),
        _ => None,
    }
}

pub fn has_calls(body: &Body) -> bool {
    body.insts().any(|value| expandable(body, &body[value]).is_some())
}

pub fn expand_calls(body: &mut Body, target: &Target, rarely: NodeId) {
    let blocks: Vec<_> = body.block_ids().collect();
    let code = Code {
        body: RefCell::new(std::mem::take(body)),
        block: Cell::new(Block(0)),
        at: Cell::new(Position::NONE),
        rarely,
    };
    let mut replacements = FxHashMap::default();
    let mut block_ends = Vec::new();
    for &block in &blocks {
        code.block.set(block);
        let insts = code.build(|b| std::mem::take(&mut b.body[block].insts));
        let shared_angles = code.build(|b| shared_angles(b.body, &insts));
        let mut expander = Expander { code: &code, target, shared_angles, waves: FxHashMap::default() };
        for value in insts {
            match code.build(|b| expandable(b.body, &b.body[value])) {
                Some((intrinsic, format)) => drop(replacements.insert(value, expander.call(value, intrinsic, format))),
                None => code.build(|b| keep(b, value, block)),
            }
        }
        block_ends.push(code.block.get());
    }

    *body = code.body.into_inner();
    for arg in body.values.iter_mut().flat_map(|inst| &mut inst.args) {
        *arg = replacements.get(arg).copied().unwrap_or(*arg);
    }
    for value in blocks.iter().flat_map(|block| &body.blocks[block.index()].insts) {
        if let Op::Phi(predecessors) = &mut body.values[value.index()].op {
            predecessors.iter_mut().for_each(|block| *block = block_ends[block.index()]);
        }
    }
}

/// A stack slot of a fixed size is part of the frame only while it stands in the entry block.
fn keep(b: &mut Builder, value: Value, home: Block) {
    let Inst { op, args, .. } = &b.body[value];
    let is_slot = matches!(op, Op::Alloca { .. }) && args.iter().all(|&count| b.body.constant(count).is_some());
    if is_slot && home == Block(0) && b.block != home {
        let entry = &mut b.body[home].insts;
        entry.insert(entry.len() - 1, value);
    } else {
        b.body[b.block].insts.push(value);
    }
}

/// The angles whose sine and cosine these instructions both take.
fn shared_angles(body: &Body, insts: &[Value]) -> FxHashSet<Value> {
    let angles = |wanted| -> FxHashSet<Value> {
        let calls = insts.iter().map(|&value| &body[value]);
        let calls = calls.filter(|inst| expandable(body, inst).is_some_and(|(intrinsic, _)| intrinsic == wanted));
        calls.map(|inst| inst.args[0]).collect()
    };
    &angles(Intrinsic::Sin) & &angles(Intrinsic::Cos)
}

/// Expands the calls of one block.
struct Expander<'c> {
    code: &'c Code,
    target: &'c Target,
    shared_angles: FxHashSet<Value>,
    /// The sine and cosine of the shared angles that have been met.
    waves: FxHashMap<Value, Values>,
}

impl<'c> Expander<'c> {
    fn call(&mut self, call: Value, intrinsic: Intrinsic, format: Format) -> Value {
        let Inst { ty, args, at, .. } = self.code.build(|b| b.body[call].clone());
        self.code.at.set(at);
        if matches!(intrinsic, Intrinsic::Sin | Intrinsic::Cos) && self.shared_angles.contains(&args[0]) {
            if !self.waves.contains_key(&args[0]) {
                self.waves.insert(args[0], self.results(Intrinsic::SinCos, &args, format));
            }
            return self.waves[&args[0]][usize::from(intrinsic == Intrinsic::Cos)];
        }
        let results = self.results(intrinsic, &args, format);
        if intrinsic != Intrinsic::SinCos {
            return results[0];
        }
        self.code.build(|b| {
            let empty = b.poison(ty);
            (0..).zip(results).fold(empty, |pair, (index, member)| {
                b.emit(Op::InsertValue([index].into()), ty, Flags::empty(), &[pair, member])
            })
        })
    }

    fn results(&self, intrinsic: Intrinsic, args: &[Value], format: Format) -> Values {
        let formula = formula(intrinsic).expect("an expandable intrinsic");
        let ty = self.code.build(|b| b.ty(args[0]));
        let constant = |&arg: &Value| {
            let bits = self.code.build(|b| b.body.splat(arg)).filter(|_| ty.element() == Some(format.scalar()));
            bits.map(|bits| format.number_of(bits))
        };
        let constants: SmallVec<[_; 2]> = args.iter().map(constant).collect();
        let vectors: Values = args.iter().map(|&arg| self.widened(arg, format)).collect();
        let total = self.code.build(|b| b.ty(vectors[0]).lanes());
        let piece = PIECE_REGISTERS * self.target.vector_bytes() * 8 / format.width();

        let mut results: [Vec<Value>; 2] = Default::default();
        for start in (0..total).step_by(piece as usize) {
            let lanes = Lanes { code: self.code, format, count: piece.min(total - start) };
            let part = |index: usize| Float { lanes, value: self.slice(vectors[index], start, lanes.count) };
            let parts: SmallVec<[Float; 2]> = match formula.formula {
                Formula::Unary(function) => smallvec![function(part(0))],
                Formula::Pair(function) => function(part(0)).into(),
                Formula::Binary(function) => {
                    let (x, y) = (part(0), part(1));
                    let cheaper = match constants[..] {
                        _ if intrinsic != Intrinsic::Pow => None,
                        [_, Some(exponent)] => power::with_constant_exponent(x, exponent),
                        [Some(base), _] => power::with_constant_base(base, y),
                        _ => None,
                    };
                    smallvec![cheaper.unwrap_or_else(|| function(x, y))]
                }
            };
            results.iter_mut().zip(parts).for_each(|(result, part)| result.push(part.value));
        }
        results.iter().filter(|parts| !parts.is_empty()).map(|parts| self.narrowed(self.join(parts), ty)).collect()
    }

    /// As a vector of the format, with no poison that could reach the branch to a cold path.
    fn widened(&self, mut value: Value, format: Format) -> Value {
        self.code.build(|b| {
            let ty = b.ty(value).with_element(format.scalar());
            if ty != b.ty(value) {
                value = b.cast(CastOp::FpExt, value, ty);
            }
            value = b.emit(Op::Freeze, ty, Flags::empty(), &[value]);
            if ty.is_vector() { value } else { b.splat(value, NARROWEST_BYTES * 8 / format.width()) }
        })
    }

    fn narrowed(&self, vector: Value, ty: Type) -> Value {
        self.code.build(|b| {
            let value = if ty.is_vector() { vector } else { b.extract(vector, 0) };
            if b.ty(value) == ty { value } else { b.cast(CastOp::FpTrunc, value, ty) }
        })
    }

    fn slice(&self, vector: Value, start: u32, count: u32) -> Value {
        self.code.build(|b| {
            let lanes = start as i32..(start + count) as i32;
            if count == b.ty(vector).lanes() { vector } else { b.permute(vector, lanes) }
        })
    }

    /// No part is longer than one before it.
    fn join(&self, parts: &[Value]) -> Value {
        if let [whole] = *parts {
            return whole;
        }
        let (first, second) = parts.split_at(parts.len().div_ceil(2));
        let (first, mut second) = (self.join(first), self.join(second));
        self.code.build(|b| {
            let (long, short) = (b.ty(first).lanes() as i32, b.ty(second).lanes() as i32);
            if short < long {
                second = b.permute(second, (0..long).map(|lane| if lane < short { lane } else { -1 }));
            }
            b.shuffle(first, second, 0..long + short)
        })
    }
}
