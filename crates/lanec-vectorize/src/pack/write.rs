//! Writes the trees into their blocks. Each load stands where its last scalar did, and the rest at its seed.

use super::Packing;
use super::carried::Crossings;
use super::seeds::Seed;
use super::tree::{Kind, NodeId, Operand};
use crate::lanes::{Phrases, Values, widened};
use lanec_ir::{Access, Body, Builder, Flags, Intrinsic, Op, Value};
use lanec_simplify::Replacements;
use rustc_hash::{FxHashMap, FxHashSet};

const ACCESS: Access = Access { align: Some(1), volatile: false };

/// What is written just before an instruction, with the number of its packing.
enum Job<'a> {
    Load(usize, NodeId),
    Tree(usize, &'a Seed, NodeId),
}

pub fn write(body: &mut Body, packings: &[Packing]) {
    let mut jobs: FxHashMap<Value, Vec<Job>> = FxHashMap::default();
    let mut gone = FxHashSet::default();
    let mut crossings = Crossings::default();
    for (number, packing) in packings.iter().enumerate() {
        if packing.nodes.iter().any(|node| matches!(node.kind, Kind::Carried)) {
            crossings.open(body, packing.block);
        }
        for (index, node) in packing.nodes.iter().enumerate() {
            if let Kind::Load { anchor, .. } = node.kind {
                jobs.entry(anchor).or_default().push(Job::Load(number, NodeId::new(index)));
            }
        }
        for (seed, node) in &packing.trees {
            jobs.entry(seed.anchor()).or_default().push(Job::Tree(number, seed, *node));
            gone.extend(if let Seed::Stores { stores, .. } = seed { &stores[..] } else { &[] }.iter().copied());
        }
    }
    let mut vectors: Vec<Vec<Option<Value>>> = packings.iter().map(|packing| vec![None; packing.nodes.len()]).collect();
    let mut replacements = Replacements::default();
    for same_block in packings.chunk_by(|first, second| first.block == second.block) {
        let block = same_block[0].block;
        for inst in std::mem::take(&mut body[block].insts) {
            for job in jobs.get(&inst).into_iter().flatten() {
                let (Job::Load(number, node) | Job::Tree(number, _, node)) = *job;
                let builder = Builder { at: body[inst].at, body, block };
                let (packing, vectors) = (&packings[number], &mut vectors[number]);
                let mut writer = Writer { builder, packing, vectors, crossings: &mut crossings };
                let vector = writer.vector(node);
                if let Job::Tree(_, seed, _) = job {
                    writer.finish(seed, node, vector, &mut replacements);
                }
            }
            body[block].insts.extend((!gone.contains(&inst)).then_some(inst));
        }
    }
    crossings.finish(body);
    replacements.apply(body);
}

struct Writer<'a> {
    builder: Builder<'a>,
    packing: &'a Packing,
    vectors: &'a mut [Option<Value>],
    crossings: &'a mut Crossings,
}

impl Writer<'_> {
    fn finish(&mut self, seed: &Seed, node: NodeId, vector: Value, replacements: &mut Replacements) {
        match *seed {
            Seed::Stores { offset, .. } => {
                let address = self.builder.offset(self.builder.body[seed.anchor()].args[1], offset);
                self.builder.store(vector, address, ACCESS);
            }
            Seed::Inserts(root) => replacements.set(root, vector),
            Seed::Carried { phis, .. } => {
                let (phi, block) = (self.vector(phis), self.builder.block);
                self.builder.add_incoming(phi, block, vector);
                for (node, vector) in [(phis, phi), (node, vector)] {
                    self.crossings.leave(self.builder.body, block, vector, &self.packing.nodes[node.index()].lanes);
                }
            }
            Seed::Sum { root, fold, flags, ref others } => {
                let ty = self.builder.ty(root);
                let across = fold.across_lanes();
                let start = ty
                    .element()
                    .and_then(|element| fold.identity(element))
                    .filter(|_| matches!(across, Intrinsic::ReduceFAdd | Intrinsic::ReduceFMul));
                let args: Values =
                    start.map(|start| self.builder.bits(ty, start)).into_iter().chain([vector]).collect();
                let total = self.builder.intrinsic(across, ty, flags, &args);
                replacements.set(
                    root,
                    others.iter().fold(total, |total, &other| self.builder.emit(fold.op(), ty, flags, &[other, total])),
                );
            }
        }
    }

    fn vector(&mut self, id: NodeId) -> Value {
        if let Some(vector) = self.vectors[id.index()] {
            return vector;
        }
        let node = &self.packing.nodes[id.index()];
        let (lanes, element) = (node.lanes.len() as u32, self.builder.ty(node.lanes[0]));
        let vector = match &node.kind {
            Kind::Load { anchor, offset, length, picks } => {
                let address = self.builder.offset(self.builder.body[*anchor].args[0], *offset);
                let run = self.builder.load(widened(element, *length), address, ACCESS);
                self.builder.permute(run, picks.iter().copied())
            }
            Kind::Picked { vector, picks } => self.builder.permute(*vector, picks.iter().copied()),
            Kind::Carried => self.crossings.enter(self.builder.body, self.builder.block, &node.lanes),
            Kind::Assembled if node.lanes.iter().all(|&lane| lane == node.lanes[0]) => {
                self.builder.repeat(node.lanes[0], lanes)
            }
            Kind::Assembled => self.builder.assemble(&node.lanes),
            Kind::Operation { op, flags, operands, other } => {
                let operand = |operand: &Operand| match *operand {
                    Operand::Node(node) => self.vector(node),
                    Operand::Scalar(value) => value,
                };
                let args: Values = operands.iter().map(operand).collect();
                let ty = widened(element, lanes);
                let own = if other.as_ref().is_some_and(|(twin, _)| *twin == Op::FNeg) {
                    args[0]
                } else {
                    self.builder.emit(op.clone(), ty, *flags, &args)
                };
                other.as_ref().map_or(own, |(twin, marks)| {
                    let others = self.builder.emit(twin.clone(), ty, *flags & Flags::FAST, &args);
                    self.builder.shuffle(
                        own,
                        others,
                        (0..).zip(marks).map(|(lane, &is_other)| lane + if is_other { lanes as i32 } else { 0 }),
                    )
                })
            }
        };
        *self.vectors[id.index()].insert(vector)
    }
}
