//! Like phis of a loop of one block, which then go from trip to trip as one vector.

use crate::facts::{is_lane_type, lane_bits};
use crate::lanes::Phrases;
use lanec_ir::{BinaryOp, Block, Body, Builder, Constant, Inst, Op, Type, Value};
use lanec_loops::split_edge;
use lanec_simplify::before_terminator;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// The most phis in a block that are looked at. More would not fit the registers.
const MAX_PHIS: usize = 512;

/// What a phi of two inputs gets from a block, and what it gets from the other.
fn inputs(body: &Body, block: Block, phi: Value) -> Option<[Value; 2]> {
    match (&body[phi].op, &body[phi].args[..]) {
        (Op::Phi(sources), &[first, second]) if sources[0] == block && sources[1] != block => Some([first, second]),
        (Op::Phi(sources), &[first, second]) if sources[1] == block && sources[0] != block => Some([second, first]),
        _ => None,
    }
}

pub fn next(body: &Body, block: Block, phi: Value) -> Option<Value> {
    inputs(body, block, phi).map(|[next, _]| next)
}

/// The groups of phis whose next values come about in the same way, each in the order in which those are computed.
pub fn like_phis(body: &Body, block: Block) -> Vec<Vec<Value>> {
    let insts = &body[block].insts;
    let is_data = |&phi: &Value| {
        let ty = body[phi].ty;
        matches!(ty, Type::Scalar(_)) && is_lane_type(ty) && lane_bits(ty) >= 8 && !ty.is_pointer()
    };
    let phis = insts.iter().map_while(|&phi| Some((phi, next(body, block, phi)?)));
    let mut phis: Vec<(Value, Value)> = phis.filter(|(phi, _)| is_data(phi)).collect();
    if !(2..=MAX_PHIS).contains(&phis.len())
        || !matches!(body[insts[insts.len() - 1]].op, Op::Branch([yes, no]) if yes != no)
    {
        return Vec::new();
    }
    // For each instruction, its position and a hash of all that leads to it, as far as loads and phis.
    let mut shapes: FxHashMap<Value, (usize, u64)> = FxHashMap::default();
    for (position, &value) in insts.iter().enumerate() {
        let Inst { op, ty, args, .. } = &body[value];
        let operands =
            args.iter().filter(|_| !matches!(op, Op::Phi(_) | Op::Load(_))).filter_map(|arg| shapes.get(arg));
        let below = operands.fold(0u64, |all, &(_, shape)| all.wrapping_add(shape));
        shapes.insert(value, (position, FxBuildHasher.hash_one((op, ty, below))));
    }
    let counts = |next: Value| {
        body[next].op == Op::Binary(BinaryOp::Add) && body[next].args.iter().any(|arg| !shapes.contains_key(arg))
    };
    phis.retain(|&(_, next)| shapes.contains_key(&next) && !counts(next));
    phis.sort_by_key(|(_, next)| (shapes[next].1, shapes[next].0));
    let groups = phis.chunk_by(|(_, first), (_, second)| shapes[first].1 == shapes[second].1);
    groups.filter(|group| group.len() > 1).map(|group| group.iter().map(|&(phi, _)| phi).collect()).collect()
}

/// Gives each packed loop a way in and a way out of its own, and leads the uses beyond it to its vectors.
#[derive(Default)]
pub struct Crossings {
    /// For each loop, the blocks before and after it.
    ways: FxHashMap<Block, [Block; 2]>,
    /// For a scalar, its loop, and the lane that stands for it elsewhere.
    results: FxHashMap<Value, (Block, Value)>,
    /// Each vector phi, with its loop and the phis that it stands for.
    entered: Vec<(Value, Block, Vec<Value>)>,
    /// Each vector that leaves a loop, with the block after that and the lanes that are taken from it there.
    leaving: Vec<(Value, Block, Vec<Value>)>,
}

impl Crossings {
    pub fn open(&mut self, body: &mut Body, block: Block) {
        let Op::Phi(sources) = &body[body[block].insts[0]].op else { unreachable!("it carries something") };
        let other = |blocks: &[Block]| *blocks.iter().find(|&&other| other != block).expect("it is no endless loop");
        let (from, to) = (other(sources), other(body.successors(block)));
        self.ways.insert(block, [split_edge(body, from, block), split_edge(body, block, to)]);
    }

    /// A vector phi that starts as these do.
    pub fn enter(&mut self, body: &mut Body, block: Block, phis: &[Value]) -> Value {
        let [before, _] = self.ways[&block];
        let starts: Vec<Value> = phis.iter().filter_map(|&phi| Some(inputs(body, block, phi)?[1])).collect();
        let start = before_terminator(body, before, |builder| builder.assemble(&starts));
        let vector = body.add(Inst::new(Op::Phi(vec![before]), body[start].ty, &[start]));
        body[block].insts.insert(0, vector);
        self.entered.push((vector, block, phis.into()));
        vector
    }

    pub fn leave(&mut self, body: &mut Body, block: Block, vector: Value, scalars: &[Value]) {
        let [_, after] = self.ways[&block];
        let extract =
            |builder: &mut Builder| (0..scalars.len() as u32).map(|lane| builder.extract(vector, lane)).collect();
        let lanes: Vec<Value> = before_terminator(body, after, extract);
        self.results.extend(scalars.iter().zip(&lanes).map(|(&scalar, &lane)| (scalar, (block, lane))));
        self.leaving.push((vector, after, lanes));
    }

    pub fn finish(&self, body: &mut Body) {
        self.redirect(body);
        for (vector, block, phis) in &self.entered {
            take_from_vector(body, *block, phis, *vector);
        }
        for (vector, after, lanes) in &self.leaving {
            meet_starts(body, *vector, *after, lanes);
        }
    }

    fn redirect(&self, body: &mut Body) {
        for block in body.block_ids().filter(|_| !self.results.is_empty()) {
            for position in 0..body[block].insts.len() {
                let inst = body[block].insts[position];
                for arg in &mut body[inst].args {
                    *arg = self.results.get(arg).filter(|(home, _)| *home != block).map_or(*arg, |&(_, lane)| lane);
                }
            }
        }
    }
}

/// Where a loop may be skipped, the phis in which its results meet other values become a vector too.
fn meet_starts(body: &mut Body, vector: Value, after: Block, lanes: &[Value]) -> Option<()> {
    let join = body.successors(after)[0];
    let meeting = |&lane: &Value| {
        let of_lane = |&phi: &Value| Some((phi, inputs(body, after, phi).filter(|&[own, _]| own == lane)?[1]));
        body[join].insts.iter().take(MAX_PHIS).find_map(of_lane)
    };
    let (phis, others): (Vec<Value>, Vec<Value>) = lanes.iter().map(meeting).collect::<Option<_>>()?;
    let Op::Phi(sources) = &body[phis[0]].op else { return None };
    let from = *sources.iter().find(|&&from| from != after)?;
    if !matches!(body[*body[from].insts.last()?].op, Op::Jump(_) | Op::Branch(_)) {
        return None;
    }
    let skipping = split_edge(body, from, join);
    let other = before_terminator(body, skipping, |builder| builder.assemble(&others));
    let met = body.add(Inst::new(Op::Phi(vec![after, skipping]), body[vector].ty, &[vector, other]));
    body[join].insts.insert(0, met);
    take_from_vector(body, join, &phis, met);
    Some(())
}

/// Turns phis into the lanes of another in their block.
fn take_from_vector(body: &mut Body, block: Block, phis: &[Value], vector: Value) {
    let is_phi = |body: &Body, inst: Value| matches!(body[inst].op, Op::Phi(_));
    let mut insts = std::mem::take(&mut body[block].insts);
    let count = insts.iter().take_while(|&&inst| is_phi(body, inst)).count();
    for (lane, &phi) in (0..).zip(phis) {
        let place = body.add_constant(Type::I32, Constant::Bits(lane));
        body[phi] = Inst { at: body[phi].at, ..Inst::new(Op::ExtractElement, body[phi].ty, &[vector, place]) };
    }
    insts[..count].sort_by_key(|&inst| !is_phi(body, inst));
    body[block].insts = insts;
}
